"""Tables with a row for each id: of nodes, of a batch's subjects, or of respondents."""

import re

import pandas as pd

from jaxmle.io.table import Table, distinct_columns
from jaxmle.networks.tie_values import key
from jaxmle.networks.wording import report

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


def with_index(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    """The DataFrame with its index as a column, which has no name if it is only row numbers."""
    frame = distinct_columns(frame, name)
    index = frame.index.name or ("" if frame.index.dtype.kind in "iu" else "id")
    return frame if index in frame.columns else frame.reset_index(names=str(index))
