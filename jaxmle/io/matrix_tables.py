"""A table as a matrix of numbers, with labels on both sides, one or none."""

import numpy as np
import pandas as pd

from jaxmle.core.errors import InputError
from jaxmle.io.table import NUMBER, Table, as_floats, counts_rows
from jaxmle.networks.wording import report


def matrix_of(table: Table, rows: pd.DataFrame, square: bool, of_ties: bool) -> pd.DataFrame:
    """A matrix of numbers with the labels that the file gives it, on either side or both."""
    has_top, has_side = _labelled_sides(table, rows, square)
    top = rows.iloc[0].tolist()
    if has_side:
        top = top[1:] if top[-1] else top[:-1]
    body = rows.iloc[int(has_top) :, int(has_side) :]
    cells = pd.Series(body.to_numpy().ravel(), body.index.repeat(body.shape[1]), dtype=object)
    # Printed matrices often have a dash on the diagonal.
    values = as_floats(table.values(cells.mask(cells == "-", "")))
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


def _labelled_sides(table: Table, rows: pd.DataFrame, square: bool) -> tuple[bool, bool]:
    """Whether a matrix's first row holds labels, and whether its first column does."""
    height, width = rows.shape
    top, side = rows.iloc[0].tolist(), rows.iloc[1:, 0].tolist()
    top_words, side_words = (not all(map(table.is_number, x)) for x in (top[1:], side))
    if has_labels_twice(rows):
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


def has_labels_twice(rows: pd.DataFrame) -> bool:
    """Whether the first row and the first column list the same ids."""
    top, side = rows.iloc[0].tolist(), rows.iloc[1:, 0]
    if len(top) != len(rows) or not side.is_unique or (side == "").any():
        return False
    if not top[-1]:  # R's write.table leaves out the corner
        return set(side) == set(top[:-1])
    return set(side) == set(top[1:]) and not NUMBER.fullmatch(top[0])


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
