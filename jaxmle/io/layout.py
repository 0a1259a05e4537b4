"""What a table is (an edge list or a matrix), and where an edge list's header and ends are."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from jaxmle.core.errors import InputError, suggestion
from jaxmle.io.matrix_tables import has_labels_twice
from jaxmle.io.table import NUMBER, Table, counts_rows
from jaxmle.networks.tie_values import key
from jaxmle.networks.wording import listing, report

END_NAMES = [
    ("source", "target"),
    ("from", "to"),
    ("sender", "receiver"),
    ("ego", "alter"),
    ("tail", "head"),
    ("src", "dst"),
    ("origin", "destination"),
    ("sourceid", "targetid"),
    ("fromid", "toid"),
    ("fromnodeid", "tonodeid"),
    ("node1", "node2"),
    ("id1", "id2"),
]


def named_ends(header: Sequence[object], columns: Sequence[str] | None) -> list[str] | None:
    """The columns of the ties' two ends, if their names say so."""
    names = list(map(str, header))
    if columns is not None:
        return list(columns) if set(columns) <= set(names) else None
    by_key = {key(name): name for name in reversed(names)}
    found = (pair for pair in END_NAMES if set(pair) <= by_key.keys())
    return next(([by_key[name] for name in pair] for pair in found), None)


def end_columns(edges: pd.DataFrame, columns: Sequence[str] | None, name: str) -> list[str]:
    """The columns of the ties' two ends: by name, or else the first two."""
    if ends := named_ends(edges.columns, columns):
        return ends
    names = [column for column in edges.columns if column]  # row numbers have no name
    if columns is not None:
        absent = next(str(column) for column in columns if column not in names)
        raise InputError(f"{name} has no column {absent!r}.{suggestion(absent, names)}")
    if len(names) < 2:
        raise InputError(
            f"{name} has one column, {listing(names)}, but an edge list needs two. "
            "If its cells were not split, pass the character between them as sep=."
        )
    if len(names) > 2 and names[0] != "column1":
        report(f"{name}: ties are read from {listing(names[:2])}. columns= chooses others.")
    return names[:2]


def is_matrix(table: Table, rows: pd.DataFrame, two_mode: bool) -> bool:
    """Whether a table whose header does not name two ends is a matrix rather than an edge list."""
    height, width = rows.shape
    if height < 2 or width < 2:
        return False
    top, body = rows.iloc[0].tolist(), rows.iloc[1:]
    contents = [body[column].unique().tolist() for column in body]
    numbers = [all(map(table.is_number, cells)) for cells in contents]
    binary = [_is_binary(table, cells) for cells in contents]
    near_square = abs(height - width) <= 1
    shaped = (height > 2 and near_square) or two_mode
    if width > 2 and (has_labels_twice(rows) or (shaped and all(binary[1:]))):
        return True
    # An edge list has ids in two columns and few columns of numbers, and its first row does not
    # list the nodes. A table that fails any of these may be a matrix with something added.
    row_numbers = not top[0] and counts_rows(contents[0])
    if width == 2:
        doubtful = height <= 3 and _is_binary(table, rows.iloc[-2:].to_numpy().ravel())
    else:
        words = {cell for cell in top if not table.is_number(cell)}
        doubtful = (
            (near_square and all(numbers[1:]) and (height >= width or not words - {top[0]}))
            or sum(numbers) - row_numbers > 3
            or (height > 2 and binary[1])
            or any(len(words.intersection(cells)) > 2 for cells in contents)
        )
    if doubtful:
        raise InputError(
            f"{table.name} may be an edge list or a matrix: it has {height} rows and {width} "
            "columns, and no header source,target. Pass layout='edges' or layout='matrix'. "
            "If each row holds a node and its choices, pass layout='nominations'."
        )
    return False


def _is_binary(table: Table, cells: Iterable[str]) -> bool:
    return set(cells) <= {"0", "1", "0.0", "1.0", "TRUE", "FALSE", *table.blanks}


def has_header(table: Table, rows: pd.DataFrame) -> bool:
    """Whether an edge list's first row, whose names are not known ones, is a header."""
    first, body = rows.iloc[0].tolist(), rows.iloc[1:]
    if not first[0] and all(first[1:3]) and len(first) > 2:
        return True
    if all(map(NUMBER.fullmatch, first[:2])) or body.iloc[:, :2].isin(first[:2]).any(axis=None):
        return False
    numbers = [all(map(table.is_number, body[column].unique())) for column in body]
    words = [not table.is_number(cell) for cell in first]
    above_numbers = np.logical_and(numbers, words) & (len(body) > 0)
    if above_numbers[:2].all() or above_numbers[2:].any():
        return True
    raise InputError(
        f"{table.name}, line {rows.index[0]}: {listing(first[:2])} may be a header or a tie. "
        "Pass header=True or header=False, or name the columns source and target."
    )
