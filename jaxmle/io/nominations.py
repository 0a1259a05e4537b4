"""Nomination lists: each row holds a node, and then the nodes that it chose."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from jaxmle.core.errors import InputError, suggestion
from jaxmle.io.table import FAILED_FORMULAS, NUMBER, Table, ids
from jaxmle.networks.wording import listing, report


def _stem(name: str) -> str:
    """What names such as friend1 and friend2 share."""
    return re.sub(r"[\W\d_]", "", name.casefold())


def _is_series(names: Sequence[str]) -> bool:
    stems = set(map(_stem, names))
    return len(set(names)) == len(names) > 1 and len(stems) == 1 and stems != {""}


def _several(cell: str, choosers: set[str]) -> list[str]:
    """The choices in one cell. It is split only into known ids, since a name may hold a comma."""
    parts = [part.strip() for part in re.split("[,;|]", cell) if part.strip()]
    return parts if cell not in choosers and parts and choosers.issuperset(parts) else [cell]


def refuse_nominations(table: Table, rows: pd.DataFrame) -> None:
    """Read as an edge list, a nomination list would lose all but each node's first choice."""
    if rows.shape[1] < 2 or not rows.iloc[:, 0].is_unique:
        return
    choosers = set(rows.iloc[:, 0])
    further = [cell for cell in rows.iloc[1:, 2:3].to_numpy().ravel() if cell]
    named = choosers.union(rows.iloc[:, 1])
    are_ids = 2 * sum(cell in named for cell in further) > len(further)
    # Small weights are among numeric ids by accident.
    no_weights = _is_series(rows.iloc[0, 1:3].tolist()) or not all(map(table.is_number, further))
    if (are_ids and no_weights) or any(len(_several(x, choosers)) > 1 for x in rows.iloc[:, 1]):
        raise InputError(
            f"{table.name} seems to list each node with the nodes that it chose. Pass "
            "layout='nominations' if so, or layout='edges' if each row is one tie."
        )


def header_and_rows(
    table: Table, header: bool | None, columns: Sequence[str] | None
) -> tuple[bool, pd.DataFrame]:
    """Whether there is a header, and the rows from it on.

    Without one nothing is a title, since a node that chose nobody also fills one cell.
    """
    top = [cell for cell in table.cells.iloc[0].tolist() if cell]
    are_ids = all(map(NUMBER.fullmatch, top)) or table.cells.iloc[1:].isin(top).any(axis=None)
    if header is False or (are_ids and not (header or columns)):
        return False, table.cells
    rows = table.below_title(lambda row: columns[0] in row if columns else any(row[1:]))
    first = [cell for cell in rows.iloc[0].tolist() if cell]
    if header or columns or (_is_series(first[1:]) and not _is_series(first)):
        return True, rows
    raise InputError(
        f"{table.name}, line {rows.index[0]}: {listing(first)} may be a header or a node with its "
        "choices. Pass header=True or header=False, or name the columns with columns=."
    )


def nominated(
    frame: pd.DataFrame, columns: Sequence[str] | None, name: str, na_values: Sequence[str]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's node; and for each choice, the position of its row and the chosen node."""
    chooser, choices = _columns([column for column in frame if column], columns, name)
    choosers = ids(frame[chooser])
    if (faulty := (choosers == "") | frame[choices].isin(FAILED_FORMULAS).any(axis=1)).any():
        raise InputError(
            f"{name}: the rows {listing(frame.index[faulty])} have no {chooser!r}, or hold an "
            "error such as #REF!. Complete or remove them."
        )
    known = set(choosers)
    nobody = {"", *na_values} - known
    cells = [(row, cell) for x in choices for row, cell in enumerate(ids(frame[x]))]
    found = [(row, x) for row, cell in cells if cell not in nobody for x in _several(cell, known)]
    chosen = np.array([node for _, node in found], object)
    if silent := sorted(set(chosen) - known):
        report(
            f"{name}: {listing(silent)} have no row, and are read as nodes that chose nobody. "
            "na_values= lists words for no choice."
        )
    return choosers, np.array([row for row, _ in found], int), chosen


def _columns(names: list[str], columns: Sequence[str] | None, name: str) -> tuple[str, list[str]]:
    """The column of the nodes, and those of their choices."""
    if len(names) < 2:
        raise InputError(f"{name} has one column. If its cells were not split, pass sep=.")
    if columns is None:
        # A column without a header is called column3 or the like.
        if len({_stem(column) for column in names[1:]} - {"column"}) > 1:
            raise InputError(
                f"{name} has the columns {listing(names, 10)}, and some may not hold choices. Pass "
                "columns= with the column of the nodes, and a word in all the choices' names."
            )
        return names[0], names[1:]
    chooser, word = map(str, columns)
    choices = [x for x in names if x != chooser and word.casefold() in x.casefold()]
    if chooser not in names or not choices:
        absent = word if chooser in names else chooser
        raise InputError(f"{name} has no column {absent!r}.{suggestion(absent, names)}")
    return chooser, choices
