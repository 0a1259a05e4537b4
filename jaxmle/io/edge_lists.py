"""What a table lists: ties one by one, each node's choices, or a matrix."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxmle.core.errors import InputError
from jaxmle.io import layout as layouts
from jaxmle.io.matrix_tables import matrix_of
from jaxmle.io.nominations import header_and_rows, nominated, refuse_nominations
from jaxmle.io.table import (
    NA_VALUES,
    Spelling,
    Table,
    as_floats,
    distinct_columns,
    ids,
    with_header,
)
from jaxmle.networks.labels import is_numbering, node_labels
from jaxmle.networks.listed import MODE, Listed, two_modes
from jaxmle.networks.tie_values import WEIGHT_NAMES, key
from jaxmle.networks.wording import listing, report


class EdgeList(NamedTuple):
    """The ids at the two ends of each row, its numeric columns, and its line in the file."""

    name: str
    ends: np.ndarray
    values: dict[str, np.ndarray]
    lines: pd.Index
    directed: bool | None
    """What the table itself says, as Gephi's column Type does."""
    sources: np.ndarray = np.empty(0, object)
    """Ids that are nodes even if they have no tie."""


def read_dyads(
    source: Any,
    two_mode: bool,
    layout: str | None = None,
    header: bool | None = None,
    columns: Sequence[str] | None = None,
    is_covariate: bool = False,
) -> Any:
    """A table as an EdgeList or a matrix. A covariate is a list only if its header says so."""
    if isinstance(source, np.ndarray) and source.ndim == 2 and layout in ("edges", "nominations"):
        source = pd.DataFrame(source).rename(columns=lambda i: f"column{i + 1}")
    if isinstance(source, pd.DataFrame):
        if is_covariate and not layouts.named_ends(source.columns, None):
            return source
        return _frame_dyads(source, layout, columns, two_mode)
    if not isinstance(source, Table):
        return source
    if layout == "nominations":
        header, rows = header_and_rows(source, header, columns)
        frame = _named(rows, header, source.name)
        return _nominations(frame, columns, source.name, source.spelling.na_values)
    rows = source.below_title(lambda row: bool(layouts.named_ends(row, columns)))
    named = columns is not None or bool(layouts.named_ends(rows.iloc[0], None))
    if layout is None and not named and (is_covariate or layouts.is_matrix(source, rows, two_mode)):
        layout = "matrix"
    if layout == "matrix":
        return matrix_of(source, rows, square=not two_mode, of_ties=not is_covariate)
    if layout is None and not named:
        refuse_nominations(source, rows)
    if header is None:
        header = named or rows.shape[1] < 2 or layouts.has_header(source, rows)
    return _edge_list(_named(rows, header, source.name), columns, source.name, source.attribute)


def _named(rows: pd.DataFrame, header: bool, name: str) -> pd.DataFrame:
    unnamed = [f"column{i + 1}" for i in range(rows.shape[1])]
    return with_header(rows, name) if header else rows.set_axis(unnamed, axis=1)


def _frame_dyads(
    frame: pd.DataFrame, layout: str | None, columns: Sequence[str] | None, two_mode: bool
) -> EdgeList | pd.DataFrame:
    if layout is None and columns is None and not layouts.named_ends(frame.columns, None):
        height, width = frame.shape
        numbers = sum(dtype.kind in "biuf" for dtype in frame.dtypes)
        same_labels = set(map(str, frame.columns)) == set(map(str, frame.index[: width + 1]))
        incidence = two_mode and width > 2 and numbers == width
        if incidence or (same_labels and not is_numbering(frame.index)):
            layout = "matrix"
        elif numbers > 3 or (width > 2 and width - height in (0, 1) and numbers >= height):
            raise InputError(
                "The DataFrame may be an edge list or a matrix, and has no columns source and "
                "target. Pass layout='edges', or layout='matrix' with the labels in its index."
            )
    if layout == "matrix":
        return frame
    if layout == "nominations":
        name = "The nomination list"
        return _nominations(distinct_columns(frame, name), columns, name, NA_VALUES)
    name = "The edge list"
    return _edge_list(distinct_columns(frame, name), columns, name, pd.Series.to_numpy)


def _nominations(
    frame: pd.DataFrame, columns: Sequence[str] | None, name: str, na_values: Sequence[str]
) -> EdgeList:
    choosers, rows, chosen = nominated(frame, columns, name, na_values)
    ends = np.stack([choosers[rows], chosen], axis=1)
    return EdgeList(name, ends, {}, frame.index[rows], True, choosers)


def _edge_list(
    edges: pd.DataFrame,
    columns: Sequence[str] | None,
    name: str,
    parse: Callable[[pd.Series], np.ndarray],
) -> EdgeList:
    end_columns = layouts.end_columns(edges, columns, name)
    ends = np.stack([ids(edges[column]) for column in end_columns], axis=1)
    if (blank := (ends == "").any(axis=1)).any():
        raise InputError(
            f"{name}: the rows {listing(edges.index[blank])} lack a source or a target. "
            "Complete or remove them. Nodes without ties belong in the table given as nodes=."
        )
    if (repeated := (ends == np.array(end_columns, object)).all(axis=1)).any():
        raise InputError(f"{name}: row {edges.index[repeated][0]} repeats the header. Remove it.")
    values, directed = {}, None
    for column in edges.columns.difference([*end_columns, ""], sort=False):
        if (numbers := as_floats(parse(edges[column]))) is not None:
            values[column] = numbers
        elif key(column) == "type" and set(edges[column]) in ({"Directed"}, {"Undirected"}):
            directed = edges[column].iloc[0] == "Directed"
        else:
            report(f"{name}: left out the column {column!r}, which is not all numbers.")
    return EdgeList(name, ends, values, edges.index, directed)


def list_edges(edges: EdgeList, directed: bool, two_mode: bool) -> Listed:
    """The rows as ties among the nodes that they name. With two modes, each column holds one."""
    if not two_mode:
        labels, pairs = _numbered(edges.ends, edges.sources)
        return Listed(edges.name, labels, pairs, edges.values, directed)
    first, i = _numbered(edges.ends[:, 0], edges.sources)
    second, j = _numbered(edges.ends[:, 1], edges.sources[:0])
    labels, modes = two_modes(first, second, ("source", "target"))
    pairs = np.stack([i, len(first) + j], axis=1)
    return replace(Listed(edges.name, labels, pairs, edges.values, directed, modes), bipartite=MODE)


def _numbered(ends: np.ndarray, others: np.ndarray) -> tuple[pd.Index, np.ndarray]:
    """The distinct ids, with these `others`, and each end's position among them.

    Their order is one that the order of the rows cannot change: 2 before 10, then words.
    """

    def rank(label: str) -> tuple[bool, int, str]:
        digits = label.lstrip("0") if label.isdecimal() else ""
        return not label.isdecimal(), len(digits), f"{digits} {label}"

    codes, named = pd.factorize(np.append(ends, others))
    labels = node_labels(sorted(named.tolist(), key=rank))
    return labels, labels.get_indexer(named)[codes[: ends.size]].reshape(ends.shape)


def check_rows_are_ties(edges: EdgeList) -> None:
    """Every row is about to be read as a tie. A row whose weight is 0 or blank may be none."""
    for column, values in edges.values.items():
        if key(column) == "id" or (values > 0).all() or np.isnan(values).all():
            continue
        message = (
            f"{edges.name}: {column!r} is zero, negative or blank in the rows "
            f"{listing(edges.lines[~(values > 0)])}. Pass weight={column!r} to count only "
            "positive values as ties, and blanks as unknown"
        )
        if key(column) in WEIGHT_NAMES:
            raise InputError(f"{message}; or rename the column if every row is a tie.")
        report(f"{message}. As it is, every row is a tie.")


def report_doubtful_ids(named: pd.Index, name: str, spelling: Spelling) -> None:
    """Without a node table to check against, a second spelling of an id makes a second node."""
    words = [label for label in named.tolist() if not (label.isascii() and label.isdecimal())]
    if len(words) < len(named) and words and set(words) <= set(spelling.na_values):
        report(f"{name}: {listing(words)} is read as a node's id, though the others are numbers.")
    if not words:
        return
    plain = named.str.normalize("NFKC").str.casefold().str.removesuffix(".")
    # R and pandas may write the id 100000 as 1e+05 or 100000.0 in one column only.
    floats = plain[plain.str.fullmatch(r"\d+(\.0+|(\.\d+)?e\+?\d\d?)")]
    whole = {label: f"{float(label):.0f}" for label in floats}
    plain = pd.Index([whole.get(label, label) for label in plain.tolist()])
    if plain.has_duplicates:
        alike = named[plain == plain[plain.duplicated()][0]]
        report(f"{name}: ids are text, so {listing(alike)} are read as different nodes.")
