"""Networks from edge lists, adjacency matrices and node tables."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxmle.core.errors import InputError, suggestion
from jaxmle.io import layout as layouts
from jaxmle.io.table import (
    NA_VALUES,
    Source,
    Spelling,
    distinct_columns,
    ids,
    key,
    read_table,
    with_header,
)
from jaxmle.networks.convert import from_matrix, tie_states
from jaxmle.networks.covariates import (
    axis_labels,
    is_numbering,
    listing,
    node_labels,
    positions,
    report,
)
from jaxmle.networks.network import Network

WEIGHT_NAMES = ("weight", "weights", "value", "count", "strength", "tie", "edge", "column3")


class EdgeList(NamedTuple):
    """The ids at the two ends of each row, its numeric columns, and its line in the file."""

    name: str
    ends: np.ndarray
    values: dict[str, np.ndarray]
    lines: pd.Index


def read_network(
    path: Source,
    nodes: Source | None = None,
    directed: bool = False,
    bipartite: str | None = None,
    *,
    covariates: Mapping[str, Any] | None = None,
    weight: str | None = None,
    threshold: float | None = None,
    missing: float | Sequence[float] = (),
    layout: str | None = None,
    header: bool | None = None,
    columns: Sequence[str] | None = None,
    node_id: str | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
    na_values: Sequence[str] = NA_VALUES,
) -> Network:
    """Read a network from a CSV or TSV file, or from a DataFrame. Node ids are read as text.

    The arguments from `layout` on are needed only where a file is ambiguous, and then the error
    names the one that settles it.

    Args:
        path: An edge list or an adjacency matrix. An edge list's other numeric columns become
            dyadic covariates, zero off the ties.
        nodes: A table of node ids and attributes. It gives the nodes' order, and the isolates.
        directed: Whether a tie runs from source to target, or from row to column.
        bipartite: The node attribute whose lower value marks the first mode.
        covariates: Dyadic covariates by name: files holding a matrix or a list of dyads with one
            column of values, or anything that `Network.covariate` takes.
        weight: The edge list's column that says whether a row is a tie. Blank means unknown.
        threshold: Weights or matrix cells above this are ties.
        missing: Weights or matrix cells that mean "unknown", such as 9.
        layout: "edges" or "matrix".
        header: Whether the edge list starts with a row of column names.
        columns: The names of the edge list's source and target columns.
        node_id: The node table's column of ids.
        sep: The character between cells.
        decimal: The decimal mark, "." or ",".
        encoding: The files' text encoding.
        na_values: Words that mean a missing value, besides an empty cell. They never apply to ids.

    Example:
        >>> ties = pd.DataFrame({"From": ["Ann", "Bo"], "To": ["Bo", "Cy"]})
        >>> people = pd.DataFrame({"id": ["Ann", "Bo", "Cy", "Di"], "age": [9, 8, 9, 7]})
        >>> read_network(ties, nodes=people)
        Network(4 nodes, 2 ties, undirected; attributes: age)
    """
    if layout not in (None, "edges", "matrix"):
        raise InputError(f"layout must be 'edges' or 'matrix', not {layout!r}.")
    if decimal not in (None, ".", ","):
        raise InputError(f"decimal must be '.' or ',', not {decimal!r}.")
    if columns is not None and (isinstance(columns, str) or len(set(columns)) != 2):
        raise InputError(f"columns must name two columns, source and target, not {columns!r}.")
    words = [na_values] if isinstance(na_values, str) else list(map(str, na_values))
    spelling = Spelling(sep, decimal, encoding, words)
    ties = _read_dyads(path, spelling, layout, header, columns)
    if isinstance(ties, EdgeList):
        named = pd.Index(pd.unique(ties.ends.ravel()))
        if nodes is None:
            _report_doubtful_ids(named, ties.name, spelling)
        labels, attributes = _read_nodes(nodes, named, node_id, spelling)
        states = _states(ties, weight, threshold, missing)
        network = _from_edges(ties, labels, directed, attributes, bipartite, states)
    else:
        if weight is not None:
            raise InputError("weight= names a column of an edge list. For a matrix use threshold=.")
        order, attributes = _matrix_nodes(ties, nodes, node_id, spelling)
        network = from_matrix(ties, order, directed, attributes, bipartite, threshold, missing)
    return network.with_covariates(
        **{name: _covariate(x, network, spelling) for name, x in (covariates or {}).items()}
    )


def _read_dyads(
    source: Source,
    spelling: Spelling,
    layout: str | None = None,
    header: bool | None = None,
    columns: Sequence[str] | None = None,
    covariate_of: Network | None = None,
) -> EdgeList | pd.DataFrame:
    """An edge list or a matrix. A covariate is a list only if its header says so."""
    if isinstance(source, pd.DataFrame):
        return _frame_dyads(source, layout, columns)
    table = read_table(source, spelling)
    rows = table.below_title(lambda row: bool(layouts.named_ends(row, columns)))
    named = columns is not None or bool(layouts.named_ends(rows.iloc[0], None))
    if layout is None and not named and (covariate_of or layouts.is_matrix(table, rows)):
        layout = "matrix"
    if layout == "matrix":
        square = covariate_of is None or covariate_of.first_mode is None
        return layouts.matrix_of(table, rows, square)
    if header is None:
        header = named or rows.shape[1] < 2 or layouts.has_header(table, rows)
    unnamed = [f"column{i + 1}" for i in range(rows.shape[1])]
    edges = with_header(rows, table.name) if header else rows.set_axis(unnamed, axis=1)
    return _edge_list(edges, columns, table.name, table.values)


def _frame_dyads(
    frame: pd.DataFrame, layout: str | None, columns: Sequence[str] | None
) -> EdgeList | pd.DataFrame:
    if layout is None and columns is None and not layouts.named_ends(frame.columns, None):
        height, width = frame.shape
        numbers = sum(dtype.kind in "biuf" for dtype in frame.dtypes)
        same_labels = set(map(str, frame.columns)) == set(map(str, frame.index[: width + 1]))
        if same_labels and not is_numbering(frame.index):
            layout = "matrix"
        elif numbers > 3 or (width > 2 and width - height in (0, 1) and numbers >= height):
            raise InputError(
                "The DataFrame may be an edge list or a matrix, and has no columns source and "
                "target. Pass layout='edges', or layout='matrix' with the labels in its index."
            )
    if layout == "matrix":
        return frame
    name = "The edge list"
    return _edge_list(distinct_columns(frame, name), columns, name, pd.Series.to_numpy)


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
    values = {}
    for column in edges.columns.difference([*end_columns, ""], sort=False):
        if (numbers := layouts.numeric(parse(edges[column]))) is not None:
            values[column] = numbers
        else:
            report(f"{name}: left out the column {column!r}, which is not all numbers.")
    return EdgeList(name, ends, values, edges.index)


def _states(
    edges: EdgeList, weight: str | None, threshold: float | None, missing: Any
) -> np.ndarray:
    """For each row, 1 if it is a tie, 0 if not, and NaN if that is unknown."""
    weights = [column for column in edges.values if key(column) in WEIGHT_NAMES]
    if weight is None and threshold is None and not np.size(missing):
        for column, values in edges.values.items():
            if (values > 0).all() or np.isnan(values).all():
                continue
            message = (
                f"{edges.name}: {column!r} is zero, negative or blank in the rows "
                f"{listing(edges.lines[~(values > 0)])}. Pass weight={column!r} to count only "
                "positive values as ties, and blanks as unknown"
            )
            if column in weights:
                raise InputError(f"{message}; or rename the column if every row is a tie.")
            report(f"{message}. As it is, every row is a tie.")
        return np.ones(len(edges.ends))
    if weight is None:
        if len(candidates := weights or list(edges.values)) != 1:
            raise InputError(f"{edges.name}: name a numeric column of weights with weight=.")
        weight = candidates[0]
    if weight not in edges.values:
        hint = suggestion(str(weight), edges.values)
        raise InputError(f"{edges.name} has no numeric column {weight!r}.{hint}")
    return tie_states(edges.values[weight], threshold, missing)


def _from_edges(
    edges: EdgeList,
    labels: pd.Index,
    directed: bool,
    attributes: dict[str, np.ndarray],
    bipartite: str | None,
    states: np.ndarray,
) -> Network:
    if labels.empty:
        raise InputError(f"{edges.name} has no ties. For an empty network, pass nodes= as well.")
    pairs, tied = positions(edges.ends, labels), states == 1
    values = {name: column[tied] for name, column in edges.values.items()}
    return Network._from_positions(
        labels, pairs[tied], directed, attributes, bipartite, pairs[np.isnan(states)], values
    )


def _in_order(named: pd.Index) -> pd.Index:
    """Ids in an order that the order of the rows cannot change: 2 before 10, then words."""

    def rank(label: str) -> tuple[bool, int, str]:
        digits = label.lstrip("0") if label.isdecimal() else ""
        return not label.isdecimal(), len(digits), f"{digits} {label}"

    return node_labels(sorted(named.tolist(), key=rank))


def _report_doubtful_ids(named: pd.Index, name: str, spelling: Spelling) -> None:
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


def _read_nodes(
    source: Source | None, named: pd.Index, node_id: str | None, spelling: Spelling
) -> tuple[pd.Index, dict[str, np.ndarray]]:
    if source is None:
        return _in_order(named), {}
    if isinstance(source, pd.DataFrame):
        name, parse = "The node table", pd.Series.to_numpy
        frame = distinct_columns(source, name)
        if source.index.name not in frame.columns:
            index = source.index.name or ("" if source.index.dtype.kind in "iu" else "id")
            frame = frame if index in frame.columns else frame.reset_index(names=str(index))
    else:
        table = read_table(source, spelling)
        name, parse = table.name, table.values
        frame = layouts.node_rows(table, named, node_id)
    column = layouts.id_column(frame, named, node_id, name)
    labels = ids(frame[column])
    if (labels == "").any():
        rows = listing(frame.index[labels == ""])
        raise InputError(f"{name}: the rows {rows} have no id. Complete or remove them.")
    if not (known := named.isin(labels)).all():
        absent = named[~known]
        raise InputError(
            f"{name} lacks {listing(absent)}, which the ties name. Its ids, in {column!r}, are "
            f"{listing(labels)}. Add the nodes, correct the ids, or choose a column with node_id=."
        )
    if len(labels) and key(labels[-1]) in ("total", "sum") and labels[-1] not in named:
        report(f"{name}: the last row, {labels[-1]!r}, is read as a node. Remove it if it is none.")
    others = frame.columns.difference([column, ""], sort=False)
    return node_labels(labels), {other: parse(frame[other]) for other in others}


def _matrix_nodes(
    matrix: pd.DataFrame, nodes: Source | None, node_id: str | None, spelling: Spelling
) -> tuple[pd.Index | None, dict[str, np.ndarray]]:
    """The ids and attributes in an adjacency matrix's node table."""
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(
            f"An adjacency matrix is square, but this has shape {matrix.shape}. "
            "Save a two-mode network as an edge list, and pass nodes= and bipartite=."
        )
    if nodes is None:
        return None, {}
    rows, _ = axis_labels(matrix)
    named = pd.Index([]) if is_numbering(rows) else rows.astype(str)
    labels, attributes = _read_nodes(nodes, named, node_id, spelling)
    if len(labels) != len(matrix):
        raise InputError(f"The matrix has {len(matrix)} nodes, but the node table {len(labels)}.")
    return labels, attributes


def _covariate(source: Any, network: Network, spelling: Spelling) -> Any:
    """A covariate's file or list of dyads as a matrix. Any other value passes through."""
    is_list = isinstance(source, pd.DataFrame) and layouts.named_ends(source.columns, None)
    if not is_list and not isinstance(source, str | os.PathLike):
        return source
    dyads = _read_dyads(source, spelling, covariate_of=network)
    if not isinstance(dyads, EdgeList):
        return dyads
    if len(dyads.values) > 1:
        raise InputError(f"{dyads.name} has the columns {listing(dyads.values)}. Keep only one.")
    values = next(iter(dyads.values.values()), np.ones(len(dyads.ends)))
    listed = dyads._replace(values={"value": values})
    labels = network.labels.astype(str)
    carrier = _from_edges(listed, labels, network.directed, {}, None, np.ones(len(values)))
    return carrier.covariate("value")
