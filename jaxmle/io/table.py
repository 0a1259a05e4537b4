"""Tables as people save them: the separator, a title above the header, the spelling of values."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from jaxmle.core.errors import InputError
from jaxmle.networks.wording import report

NA_VALUES = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>")
FAILED_FORMULAS = ("#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!")
TOP_ROWS = 50  # how far down a file its separator and its header are looked for
SPELLING = ("sep", "decimal", "encoding", "na_values")
TYPESET = str.maketrans({"−": "-", "\xa0": "", "\u202f": ""})  # the minus, and thin thousands
NUMBER = re.compile(r"[-+]?((\d[\d.,]*|[.,]\d+)(e[-+]?\d+)?|inf)", re.IGNORECASE | re.ASCII)


@dataclass(frozen=True)
class Spelling:
    """What the user has said about how the files are written."""

    sep: str | None
    decimal: str | None
    encoding: str
    na_values: Sequence[str]

    @classmethod
    def of(
        cls,
        sep: str | None = None,
        decimal: str | None = None,
        encoding: str = "utf-8-sig",
        na_values: Sequence[str] = NA_VALUES,
    ) -> Self:
        if decimal not in (None, ".", ","):
            raise InputError(f"decimal must be '.' or ',', not {decimal!r}.")
        words = [na_values] if isinstance(na_values, str) else list(map(str, na_values))
        return cls(sep, decimal, encoding, words)


@dataclass(frozen=True)
class Table:
    """A file's cells as text, without empty rows and columns, indexed by line number."""

    name: str
    cells: pd.DataFrame
    sep: str | None  # a spreadsheet has none
    spelling: Spelling
    has_gaps: bool  # a row and a column of empty cells were left out

    def below_title(
        self, is_header: Callable[[list[str]], bool], within: int = TOP_ROWS
    ) -> pd.DataFrame:
        """The rows from the header on, or from the first row of data if there is no header."""
        rows = self.cells.head(TOP_ROWS).to_numpy().tolist()
        header = next((i for i, row in enumerate(rows[:within]) if is_header(row)), None)
        titles = next((i for i, row in enumerate(rows) if not self._is_title(row)), 0)
        start = titles if header is None else header
        if not start:
            return self.cells
        # Above a known header, a lone cell is surely a title. Anything else may have been data.
        if header is None or header > titles:
            report(f"{self.name}: skipped what is above line {self.cells.index[start]} as a title.")
        return _filled(self.cells.iloc[start:])

    def _is_title(self, row: list[str]) -> bool:
        is_comment = re.match(r"[#%]+ ", " ".join(row))
        return bool(is_comment) or not (any(row[1:]) or self.is_number(row[0]))

    @cached_property
    def blanks(self) -> set[str]:
        """The cells that hold no value."""
        return {"", *FAILED_FORMULAS, *self.spelling.na_values}

    def is_number(self, cell: str) -> bool:
        """Whether this cell holds a number, a truth value or nothing."""
        return (
            cell in self.blanks
            or cell.upper() in ("TRUE", "FALSE")
            or bool(NUMBER.fullmatch(cell.translate(TYPESET)))
        )

    def values(self, column: pd.Series) -> np.ndarray:
        """A column as booleans, numbers or text, with NaN or None where a value is missing."""
        failed = column[column.isin(set(FAILED_FORMULAS) - set(self.spelling.na_values))]
        if len(failed):
            report(
                f"{self.name}, line {failed.index[0]}: {failed.iloc[0]} is read as a missing value "
                f"({len(failed):,} such in all). Repair the formula, or write NA."
            )
        codes, words = pd.factorize(column.mask(column.isin(self.blanks)))
        parsed = self._parse(words.tolist(), column)
        if (codes < 0).any():
            parsed = np.append(parsed, np.array([np.nan if parsed.dtype.kind in "if" else None]))
        return parsed[codes]

    def attribute(self, column: pd.Series) -> np.ndarray:
        """A column's `values`, with a warning if a few words keep it from being numbers."""
        values = self.values(column)
        if values.dtype == object and not re.search("name|label", str(column.name), re.I):
            is_number = {cell: self.is_number(cell) for cell in column.unique()}
            words = column[~column.map(is_number).astype(bool)]
            if 0 < 4 * len(words) < pd.notna(values).sum():
                report(
                    f"{self.name}: {column.name!r} is read as text, for {words.iloc[0]!r} in line "
                    f"{words.index[0]}. na_values= lists words for missing."
                )
        return values

    def _parse(self, words: list[str], column: pd.Series) -> np.ndarray:
        if words and all(word.upper() in ("TRUE", "FALSE") for word in words):
            return np.array([word.upper() == "TRUE" for word in words])
        text = np.array(words, object)
        plain = [word if word.isascii() else word.translate(TYPESET) for word in words]
        if not all(map(NUMBER.fullmatch, plain)):
            return text
        if "," in (joined := "".join(plain)) or "." in joined:
            decimal = self.spelling.decimal or self._decimal(plain, column)
            group = "." if decimal == "," else ","
            grouped = re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{group}\d{{3}})+(\{decimal}\d*)?")
            if not all(grouped.fullmatch(word) for word in plain if group in word):
                return text
            plain = [word.replace(group, "").replace(decimal, ".") for word in plain]
        try:
            parsed = np.array(plain, float if re.search("[.,a-zA-Z]", joined) else np.int64)
        except (ValueError, OverflowError):
            return text
        # Codes such as 01 and 1, which differ only as text, must not become one level.
        return text if joined.isdigit() and len(pd.unique(parsed)) < len(words) else parsed

    def _decimal(self, words: list[str], column: pd.Series) -> str:
        """The decimal mark of a column, from any value that can be read only one way."""
        if self.sep is None and any("." in word for word in words):
            return "."  # a sheet's true numbers are written so, whatever is typed beside them
        marked = (word for word in words if "," in word or "." in word)
        for word in marked:
            mark = word[max(word.rfind(","), word.rfind("."))]
            if word.count(mark) > 1:
                return "." if mark == "," else ","
            if not re.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", word):
                return mark
            doubtful = word
        if (mark == ",") == (self.sep == ";"):
            return mark
        raise InputError(
            f"{self.name}, line {column.str.translate(TYPESET).eq(doubtful).idxmax()}: the "
            f"{mark!r} in {doubtful} may mark decimals or thousands. Pass decimal='.' or ','."
        )


def read_text(path: Path, spelling: Spelling) -> str:
    try:
        # An accented letter has two spellings in Unicode, which must be one id.
        return unicodedata.normalize("NFC", path.read_text(spelling.encoding))
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"{path} cannot be read as {spelling.encoding} text ({error}). Save it in UTF-8, or "
            "pass encoding=, such as 'cp1252' or 'utf-16'."
        ) from error


def read_table(text: str, path: str, spelling: Spelling) -> Table:
    """Split delimited text into cells."""
    others = r"\s*(<[?!]|<graphml|[{\[]\s*[\"{\[]|\*vertices|graph\s*\[|dl[\s,]+n\w*\s*=)|.*\0"
    if re.match(others, text, re.IGNORECASE):
        raise InputError(
            f"{path} is not a table. If it is GraphML, GML or Pajek, give it the suffix .graphml, "
            ".gml or .net. If it is in another format, save it as CSV."
        )
    try:
        top = [line for line in text.split("\n", 20 * TOP_ROWS)[: 20 * TOP_ROWS] if line.strip()]
        sep = spelling.sep or _separator(top[:TOP_ROWS])
        width = max(map(len, _split(top, sep)), default=1)
        cells = pd.read_csv(
            io.StringIO(text),
            sep=r"\s+" if sep == " " else sep,
            names=range(width),
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except (ValueError, TypeError, csv.Error) as error:
        raise InputError(
            f"{path} is not a regular table ({str(error).strip()}). Check its quotes, or pass the "
            "character between its cells as sep=."
        ) from error
    cells = _stripped(cells, path)
    has_gaps = cells.shape[1] < width and any(not line.strip(f'{sep}" ') for line in top)
    return Table(path, cells, sep, spelling, has_gaps)


def sheet_table(cells: pd.DataFrame, name: str, spelling: Spelling) -> Table:
    """A spreadsheet's cells, given as text."""
    filled = _stripped(cells.map(lambda cell: unicodedata.normalize("NFC", cell)), name)
    # A sheet ends at its last value, so the blank edge of a triangle shows only at the start.
    has_gaps = (filled.index[0] > 1) != (filled.columns[0] > 0)
    return Table(name, filled, None, spelling, has_gaps)


def _stripped(cells: pd.DataFrame, name: str) -> pd.DataFrame:
    stripped = {column: list(map(str.strip, cells[column].tolist())) for column in cells}
    cells = _filled(pd.DataFrame(stripped, pd.RangeIndex(1, len(cells) + 1), dtype=object))
    if cells.empty:
        raise InputError(f"{name} is empty.")
    return cells


def _split(lines: list[str], sep: str) -> list[list[str]]:
    lines = [" ".join(line.split()) for line in lines] if sep == " " else lines
    return list(csv.reader(lines, delimiter=sep, skipinitialspace=True))


def _separator(lines: list[str]) -> str:
    """The separator that splits most lines. Commas and spaces also occur inside cells, so they
    come last."""
    splits = {sep: sum(len(row) > 1 for row in _split(lines, sep)) for sep in "\t;|, "}
    best = max("\t;|,", key=splits.__getitem__)
    return " " if 2 * splits[best] < splits[" "] == len(lines) else best


def _filled(cells: pd.DataFrame) -> pd.DataFrame:
    filled = cells.to_numpy() != ""
    return cells.loc[filled.any(axis=1), filled.any(axis=0)]


def with_header(rows: pd.DataFrame, name: str) -> pd.DataFrame:
    """Name the columns by the first row."""
    return distinct_columns(rows.iloc[1:].set_axis(rows.iloc[0].tolist(), axis=1), name)


def distinct_columns(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    """The table with text for column names, each used once. Only the first may be empty."""
    names = pd.Index([str(x) or (f"column{i + 1}" if i else "") for i, x in enumerate(frame)])
    if names.has_duplicates:
        raise InputError(f"{name} has two columns {names[names.duplicated()][0]!r}. Rename one.")
    return frame.set_axis(names, axis=1)


def ids(column: pd.Series) -> np.ndarray:
    """Node ids as text, and empty where there is none."""
    if column.dtype.kind == "f":
        column = column.convert_dtypes()  # pandas turns the id 1 into 1.0 beside a missing value
    text = np.array(list(map(str, column.tolist())), object)
    text[(column.isna() | column.isin([*FAILED_FORMULAS, "#N/A"])).to_numpy()] = ""
    return text


def counts_rows(cells: list[str]) -> bool:
    """Whether these are row numbers, from 0 or from 1."""
    return any(cells == list(map(str, range(start, start + len(cells)))) for start in (0, 1))


def as_floats(values: np.ndarray) -> np.ndarray | None:
    """The values as floats, or None if they are not all numbers and truth values."""
    kind = pd.api.types.infer_dtype(values)
    if kind not in ("integer", "floating", "mixed-integer-float", "boolean", "empty"):
        return None
    return np.where(pd.isna(values), np.nan, values).astype(float)
