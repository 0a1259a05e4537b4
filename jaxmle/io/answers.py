"""Tables of answers, with a row for each respondent and a column for each item."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from jaxmle.core.errors import InputError, suggestion
from jaxmle.io.files import load
from jaxmle.io.id_tables import below_title, names_ids, report_footer
from jaxmle.io.table import NA_VALUES, NUMBER, Spelling, Table, distinct_columns, ids, with_header
from jaxmle.networks.arrays import is_sparse, numbers
from jaxmle.networks.wording import listing, report

WORDS = dict.fromkeys(["yes", "y", "true", "ja", "oui", "sí"], 1)
WORDS |= dict.fromkeys(["no", "n", "false", "nein", "nee", "non"], 0)


def read_answers(
    path: Any,
    items: Sequence[str] | None = None,
    *,
    missing: float | Sequence[float] = (),
    header: bool | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
    na_values: Sequence[str] = NA_VALUES,
) -> pd.DataFrame:
    """Read a table of answers for a spin model, from any file of tables that `read_network` takes.

    Yes and no, or true and false, become 1 and 0, unless most such items have a third answer.
    An empty cell becomes NaN. A column of ids, such as `id` or `participant_id`, becomes the index,
    as text. Other columns stay as they are.

    Args:
        path: A file or a DataFrame, with a row for each respondent.
        items: The columns to keep. By default, all.
        missing: Numbers that mean "no answer", such as 9 or -99.
        header: Whether the table starts with the items' names, if those could be answers.
        sep, decimal, encoding, na_values: How the file is written, as for `read_network`.

    Example:
        >>> table = pd.DataFrame({"id": ["01", "1"], "sad": ["Yes", "no"], "tired": [9, 1]})
        >>> read_answers(table, missing=9).to_dict("index")
        {'01': {'sad': 1, 'tired': nan}, '1': {'sad': 0, 'tired': 1.0}}
    """
    source = load(path, Spelling.of(sep, decimal, encoding, na_values))
    name, parse = "The table", pd.Series.to_numpy
    if isinstance(source, Table):
        name, parse = source.name, source.values
        frame = _under_header(source, header)
    elif isinstance(source, pd.DataFrame):
        frame = distinct_columns(source, name)
    elif getattr(source, "ndim", 0) == 2:
        frame = _numbered(
            pd.DataFrame(numbers(source.toarray() if is_sparse(source) else source, name))
        )
    else:
        raise InputError(f"{path} is not a table with a row for each respondent.")
    if frame.empty:
        raise InputError(f"{name} has no answers.")
    index = frame.index if isinstance(source, pd.DataFrame) else pd.RangeIndex(len(frame))
    id_column = next((column for column in frame if _holds_ids(column, frame[column])), None)
    if id_column is not None:
        index = pd.Index(ids(frame[id_column]).tolist(), name=id_column or None)
        report_footer(frame, id_column, name, "respondent")
        if index.has_duplicates:
            twice = listing(index[index.duplicated()].unique())
            report(f"{name}: the ids {twice} have several rows, each read as a respondent.")
    columns = [column for column in frame if column != id_column]
    for item in (items := [items] if isinstance(items, str) else items) or ():
        if item not in columns:
            raise InputError(f"{name} has no item {item!r}.{suggestion(str(item), columns)}")
    codes = numbers(missing, "missing=")
    answers = _coded({item: _known(parse(frame[item]), codes) for item in items or columns})
    _report_spellings(answers, name)
    return pd.DataFrame({item: column.to_numpy() for item, column in answers.items()}, index)


def _under_header(table: Table, header: bool | None) -> pd.DataFrame:
    rows = table.cells if table.cells.shape[1] == 1 else below_title(table)
    first, body = rows.iloc[0].tolist(), rows.iloc[1:]
    if header is None:
        is_answer = [table.is_number(cell) or cell.casefold() in WORDS for cell in first]
        distinct = len(set(first)) == len(first)
        recurs = [(body[column] == cell).any() for column, cell in zip(body, first, strict=True)]
        if not all(is_answer[1:] or is_answer) and not any(recurs[1:]):
            header = True
        elif all(is_answer[1:]) and (not distinct or all(recurs[1:])):
            header = False
        else:
            raise InputError(
                f"{table.name}, line {rows.index[0]}: {listing(first)} may be names or answers, or "
                "a header that is repeated below. Pass header=True or header=False."
            )
    if not header:
        return _numbered(rows)
    if (repeated := (body == first).all(axis=1)).any():
        raise InputError(f"{table.name}: row {repeated.idxmax()} repeats the header. Remove it.")
    if not first[-1] and all(first[:-1]) and body.iloc[:, 0].is_unique and len(body) > 2:
        rows = rows.copy()
        rows.iloc[0] = ["", *first[:-1]]  # R's write.table gives the row names no header
    return with_header(rows, table.name)


def _numbered(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.set_axis([f"item{i + 1}" for i in range(frame.shape[1])], axis=1)


def _holds_ids(name: str, column: pd.Series) -> bool:
    """Whether a column has the name of ids or is all distinct words, and cannot be an item."""
    values = set(ids(column))
    if all(value.casefold() in (*WORDS, "0", "1", "-1", "") for value in values):
        return False
    words = len(values) == len(column) > 2 and not any(map(NUMBER.fullmatch, values))
    return words or name in ("", "Unnamed: 0") or names_ids(name)


def _known(values: np.ndarray, missing: np.ndarray) -> pd.Series:
    """The answers without the codes for none, which may also stand among words."""
    column = pd.Series(values)
    return column.mask(pd.to_numeric(column, errors="coerce").isin(np.ravel(missing)))


def _coded(answers: dict[str, pd.Series]) -> dict[str, pd.Series]:
    """Yes and no as numbers. Items on a scale such as yes, no, maybe must all keep its words."""
    binary, on_a_scale = {}, 0
    for item, column in answers.items():
        if column.dtype.kind not in "iuf":
            words = column.dropna().map(lambda word: WORDS.get(str(word).casefold(), word))
            values = pd.to_numeric(words, errors="coerce")
            if values.notna().all():
                binary[item] = values.reindex(column.index)
            else:
                on_a_scale += {0, 1} <= set(values)
    return answers if on_a_scale > len(binary) else answers | binary


def _report_spellings(answers: dict[str, pd.Series], name: str) -> None:
    spellings: dict[str, set[str]] = {}
    for column in answers.values():
        for word in column.unique():
            if isinstance(word, str):
                spellings.setdefault(word.casefold(), set()).add(word)
    if alike := next((words for words in spellings.values() if len(words) > 1), None):
        report(f"{name}: {listing(sorted(alike))} are read as different answers.")
