"""What a table is (an edge list or a matrix), and where its header and its node ids are."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from jaxmle.core.errors import InputError, suggestion
from jaxmle.io.table import NUMBER, TOP_ROWS, Table, ids, with_header
from jaxmle.networks.covariates import listing, report
from jaxmle.networks.tie_values import key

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
ID_NAMES = ("id", "nodeid", "vertexid", "node", "vertex")
LABEL_NAMES = ("name", "names", "label", "vertexnames", "nodes", "ids")
SUBJECT_NAMES = (
    "subject",
    "participant",
    "respondent",
    "person",
    "case",
    "patient",
    "record",
    "file",
)


def names_ids(name: str) -> bool:
    """Whether a column's name says that it holds the ids of subjects."""
    ends_in_id = re.search(r"(\b|_)(?i:id)$|[a-z]I[dD]$", name)
    return bool(ends_in_id) or key(name).removesuffix("id") in (*SUBJECT_NAMES, *LABEL_NAMES)


def below_title(table: Table) -> pd.DataFrame:
    """The rows of a table of subjects. A title has one cell, and headings of groups have gaps."""
    rows = table.below_title(lambda row: sum(map(bool, row)) > 1 and not row[0].startswith("#"))
    if len(rows) > 1 and not all(rows.iloc[0, 1:]) and any(map(names_ids, rows.iloc[1, :1])):
        report(f"{table.name}: skipped what is above line {rows.index[1]} as a title.")
        return rows.iloc[1:]
    return rows


def report_footer(rows: pd.DataFrame, column: str, name: str, kind: str) -> None:
    """Warn if the last row looks like a total, or like a note under the table."""
    last = rows.iloc[-1]
    is_note = len(last) > 1 and all(str(cell) == "" for cell in last.drop(column))
    if is_note or key(last[column]) in ("total", "sum"):
        report(
            f"{name}: the last row, {last[column]!r}, is read as a {kind}. Remove it if it is none."
        )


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
    if width > 2 and (_has_labels_twice(rows) or (shaped and all(binary[1:]))):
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
            "columns, and no header source,target. Pass layout='edges' or layout='matrix'."
        )
    return False


def _is_binary(table: Table, cells: Iterable[str]) -> bool:
    return set(cells) <= {"0", "1", "0.0", "1.0", "", "TRUE", "FALSE", *table.spelling.na_values}


def counts_rows(cells: list[str]) -> bool:
    return any(cells == list(map(str, range(start, start + len(cells)))) for start in (0, 1))


def _has_labels_twice(rows: pd.DataFrame) -> bool:
    """Whether the first row and the first column list the same ids."""
    top, side = rows.iloc[0].tolist(), rows.iloc[1:, 0]
    if len(top) != len(rows) or not side.is_unique or (side == "").any():
        return False
    if not top[-1]:  # R's write.table leaves out the corner
        return set(side) == set(top[:-1])
    return set(side) == set(top[1:]) and not NUMBER.fullmatch(top[0])


def _labelled_sides(table: Table, rows: pd.DataFrame, square: bool) -> tuple[bool, bool]:
    """Whether a matrix's first row holds labels, and whether its first column does."""
    height, width = rows.shape
    top, side = rows.iloc[0].tolist(), rows.iloc[1:, 0].tolist()
    top_words, side_words = (not all(map(table.is_number, x)) for x in (top[1:], side))
    if _has_labels_twice(rows):
        # A symmetric matrix of distinct values with a blank diagonal looks just like this.
        blank_diagonal = table.is_number(top[0]) and set(np.diag(rows)) == {top[0]}
        plain = top_words or (len(side) > 2 and counts_rows(side))
        if blank_diagonal and not plain:
            raise InputError(
                f"{table.name}: the first row and column may be labels or values. Write id in "
                "the top left cell if they are labels, and 0 if they are values."
            )
        return True, True
    if not square and not top[0] and all(top[1:]) and all(side):
        return True, True
    has_top = top_words or (square and height == width + 1)
    has_side = side_words or (square and width == height + 1)
    if table.has_gaps and not (has_top or has_side):
        raise InputError(
            f"{table.name} has empty rows and columns and no labels, so its nodes cannot be "
            "counted. Remove them, or fill them with 0 or NA if they are nodes."
        )
    return has_top, has_side or (has_top and (not top[0] or (square and height == width)))


def matrix_of(table: Table, rows: pd.DataFrame, square: bool, of_ties: bool) -> pd.DataFrame:
    """A matrix of numbers with the labels that the file gives it, on either side or both."""
    has_top, has_side = _labelled_sides(table, rows, square)
    top = rows.iloc[0].tolist()
    if has_side:
        top = top[1:] if top[-1] else top[:-1]
    body = rows.iloc[int(has_top) :, int(has_side) :]
    cells = pd.Series(body.to_numpy().ravel(), body.index.repeat(body.shape[1]), dtype=object)
    # Printed matrices often have a dash on the diagonal.
    values = numeric(table.values(cells.mask(cells == "-", "")))
    if values is None:
        words = cells[~cells.map(table.is_number)]
        where = f", line {words.index[0]}: {words.iloc[0]!r} is" if len(words) else ": a cell is"
        raise InputError(f"{table.name}{where} not a number. na_values= lists words for missing.")
    values, blank = values.reshape(body.shape), body.to_numpy() == ""
    if of_ties and _has_blanks_for_zeros(values, blank, square):
        report(
            f"{table.name} has blank cells and no 0, so a blank is read as 0. If it means "
            "unknown, write NA there."
        )
        values[blank] = 0
    matrix = pd.DataFrame(
        values,
        rows.iloc[int(has_top) :, 0].tolist() if has_side else None,
        top if has_top else None,
    )
    if has_side:
        _refuse_totals(matrix, table.name, "row")
    if has_top:
        _refuse_totals(matrix.T, table.name, "column")
    return matrix


def _has_blanks_for_zeros(values: np.ndarray, blank: np.ndarray, square: bool) -> bool:
    """Whether only the ties or counts are filled in, as by hand or in a pivot table."""
    i, j = np.ogrid[: values.shape[0], : values.shape[1]]
    dyads = (i != j) | (not square)
    for half in (i < j, i > j):
        if square and blank[half].all():
            dyads &= ~half
    filled = values[dyads & ~np.isnan(values)]
    is_count = (filled >= 1) & (filled == np.floor(filled))
    return bool(blank[dyads].any() and len(filled) and is_count.all())


def _refuse_totals(matrix: pd.DataFrame, name: str, kind: str) -> None:
    """A pivot table ends in sums, under a name that depends on the spreadsheet's language."""
    if min(matrix.shape) < 3:
        return
    # The corner is often left blank.
    others, last = np.split(np.nan_to_num(matrix.to_numpy()[:, :-1]), [-1])
    if (others != 0).sum(0).max() > 1 and last.any() and np.allclose(others.sum(0), last, atol=0):
        raise InputError(
            f"{name}: the last {kind}, {matrix.index[-1]!r}, holds the sums of the others. "
            "Remove the totals, or move it to another place if it is a node."
        )


def numeric(values: np.ndarray) -> np.ndarray | None:
    """The values as floats, or None if they are not all numbers and truth values."""
    kind = pd.api.types.infer_dtype(values)
    if kind not in ("integer", "floating", "mixed-integer-float", "boolean", "empty"):
        return None
    return np.where(pd.isna(values), np.nan, values).astype(float)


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


def node_rows(table: Table, named: pd.Index, node_id: str | None) -> pd.DataFrame:
    """A node table under its header. A plain list of ids needs none."""

    def is_header(row: list[str]) -> bool:
        if node_id:
            return node_id in row
        return not NUMBER.fullmatch(row[0]) and any(key(cell) in ID_NAMES for cell in row)

    # A value such as the state ID is no header: that comes before the first node.
    holds_node = table.cells.head(TOP_ROWS).isin(named).any(axis=1).to_numpy()
    rows = table.below_title(is_header, holds_node.argmax() if holds_node.any() else TOP_ROWS)
    first = rows.iloc[0].tolist()
    if is_header(first) or key(first[0]) in (*ID_NAMES, *LABEL_NAMES):
        return with_header(rows, table.name)
    is_node = first[0] in named or NUMBER.fullmatch(first[0])
    if is_node and len(first) == 1:
        return rows.set_axis(["id"], axis=1)
    if is_node or len(first) == 1:
        raise InputError(
            f"{table.name}, line {rows.index[0]}: {first[0]!r} may be a node rather than a "
            "column's name. Start the file with a header in which the ids are called id."
        )
    return with_header(rows, table.name)


def id_column(nodes: pd.DataFrame, named: pd.Index, node_id: str | None, name: str) -> str:
    """The node table's column of ids: the likeliest one that holds every node that ties name."""
    columns = nodes.columns.tolist()
    if node_id is not None:
        if node_id not in columns:
            raise InputError(f"{name} has no column {node_id!r}.{suggestion(node_id, columns)}")
        return node_id
    labelled = [column for column in columns if key(column) in LABEL_NAMES]
    declared = [column for wanted in ID_NAMES for column in columns if key(column) == wanted]
    first = [column for column in columns if column][:1]
    # Row numbers hold every small id by accident, so they stand in only if no column says "id".
    candidates = [*declared, *labelled] if declared else [*first, *labelled, columns[0]]
    for column in candidates:
        values = pd.Index(ids(nodes[column]))
        if values.is_unique and named.isin(values).all():
            if declared and column not in declared:
                report(f"{name}: ties match {column!r}, not {declared[0]!r}. node_id= chooses.")
            return str(column)
    return str(candidates[0])
