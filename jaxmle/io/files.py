"""What a file holds, by its suffix: a table of text, a DataFrame, an array or a graph."""

import datetime
import os
import re
import warnings
import zipfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeGuard

import numpy as np
import pandas as pd

from jaxmle.core.errors import InputError, suggestion
from jaxmle.io.graph_files import read_gml, read_graphml, read_pajek
from jaxmle.io.r_files import read_r
from jaxmle.io.table import Spelling, Table, read_table, read_text, sheet_table
from jaxmle.networks.listed import Listed
from jaxmle.networks.wording import listing, report


def _read_delimited(path: Path, spelling: Spelling) -> Table | pd.DataFrame:
    text = read_text(path, spelling)
    if re.match(r"\S+ \S+ \{.*\}\n", text):  # as networkx.write_edgelist writes by default
        import networkx

        lines = text.splitlines()
        graph = networkx.parse_edgelist(lines, comments=None, create_using=networkx.MultiDiGraph)
        return networkx.to_pandas_edgelist(graph)
    return read_table(text, str(path), spelling)


def _read_xlsx(path: Path, spelling: Spelling) -> dict[str, Table]:
    """calamine reads an error such as #DIV/0! as an empty cell. The slower openpyxl keeps it."""
    with zipfile.ZipFile(path) as book:
        parts = (book.read(name) for name in book.namelist() if "/worksheets/" in name)
        if not any(b' t="e"' in part for part in parts):
            return _read_workbook(path, spelling)
    import openpyxl

    # It warns of styles and extensions, which hold no data.
    with warnings.catch_warnings(action="ignore"), open(path, "rb") as file:
        sheets = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
        for sheet in sheets:
            sheet.reset_dimensions()  # some programs state them wrongly
        cells = {sheet.title: pd.DataFrame(list(sheet.values), dtype=object) for sheet in sheets}
    return _tables(cells, path, spelling)


def _read_workbook(path: Path, spelling: Spelling) -> dict[str, Table]:
    as_written = {"header": None, "dtype": object, "na_filter": False}
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # meant for pandas
        cells = pd.read_excel(path, sheet_name=None, engine="calamine", **as_written)
    return _tables(cells, path, spelling)


def _tables(sheets: dict[str, pd.DataFrame], path: Path, spelling: Spelling) -> dict[str, Table]:
    def text(cell: Any) -> str:
        if cell is None or cell != cell:
            return ""
        if isinstance(cell, float):
            written = str(int(cell)) if cell.is_integer() else repr(cell)
            return written.replace(".", spelling.decimal or ".")
        return str(cell).removesuffix(" 00:00:00" if isinstance(cell, datetime.date) else "")

    texts = {name: sheet.map(text) for name, sheet in sheets.items()}
    filled = {name: sheet for name, sheet in texts.items() if (sheet != "").any(axis=None)}
    return {name: sheet_table(x, f"{path}#{name}", spelling) for name, x in filled.items()}


def _read_npy(path: Path, spelling: Spelling) -> np.ndarray:
    with open(path, "rb") as file:
        return np.lib.format.read_array(file, allow_pickle=False)


def _read_npz(path: Path, spelling: Spelling) -> Any:
    from scipy.sparse import load_npz

    with open(path, "rb") as file:
        arrays = dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
    if "jaxmle_format" in arrays:
        raise InputError(f"{path} is a saved fit, not data.")
    return load_npz(path) if {"format", "shape", "data"} <= arrays.keys() else arrays


def _read_mat(path: Path, spelling: Spelling) -> dict[str, Any]:
    from scipy.io import loadmat

    def converted(value: Any) -> Any:
        if isinstance(value, list) or getattr(value, "dtype", None) == np.dtype(object):
            value = dict(enumerate(np.atleast_1d(value) if hasattr(value, "dtype") else value, 1))
        if isinstance(value, dict):
            return {str(name): converted(part) for name, part in value.items()}
        return value

    with open(path, "rb") as file:
        try:
            return converted(loadmat(file, simplify_cells=True))
        except NotImplementedError as error:
            raise InputError(
                f"{path} is in MATLAB's format 7.3. Save it again with save(..., '-v7')."
            ) from error


_FORMATS: dict[str, tuple[str, Callable[[Path, Spelling], Any]]] = {
    suffix: (name, reader)
    for suffixes, name, reader in [
        (".csv .tsv .tab .txt .dat .edgelist .edges", "a table", _read_delimited),
        (".xlsx .xlsm", "a workbook", _read_xlsx),
        (".xlsb .xls .ods", "a workbook", _read_workbook),
        (".graphml", "GraphML", read_graphml),
        (".gml", "GML", read_gml),
        (".net .paj", "a Pajek network", read_pajek),
        (".npy", "a NumPy array", _read_npy),
        (".npz", "NumPy arrays", _read_npz),
        (".mat", "a MATLAB file", _read_mat),
        (".rda .rdata .rds", "an R file", read_r),
    ]
    for suffix in suffixes.split()
}
SUFFIXES = tuple(_FORMATS)
_UNREAD = re.compile(
    r"\.(gexf|xml|json|dl|dot|gv|mtx|adjlist|pkl|pickle|parquet|dta|sav|zip|gz|bz2|xz)"
)


def is_path(source: object) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(source, str | os.PathLike)


def split_name(source: str | os.PathLike[str]) -> tuple[Path, str]:
    """A path such as data.mat#sc as the file, and the name of the sheet or variable in it."""
    ends = "|".join(map(re.escape, SUFFIXES))
    match = re.fullmatch(rf"(.*(?:{ends}))#([^/\\]+)", os.fspath(source), re.IGNORECASE)
    file, name = match.groups() if match else (source, "")
    return Path(file).expanduser(), str(name)


def contents(source: str | os.PathLike[str], spelling: Spelling) -> dict[str, Any]:
    """The graphs, tables and matrices in a file, by name. `file#name` gives those under a name."""
    path, wanted = split_name(source)
    if _UNREAD.fullmatch(path.suffix.lower()):
        raise InputError(
            f"{path} is in a format that is not read. Unpack it or save it as CSV, or load it "
            "with networkx or pandas and pass the result."
        )
    kind, reader = _FORMATS.get(path.suffix.lower(), _FORMATS[".csv"])
    try:
        with open(path, "rb"):
            found = dict(_flattened(reader(path, spelling), ""))
    except (InputError, Warning):
        raise
    except Exception as error:  # each library fails in its own ways on a damaged file
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from error
        cause = str(error).strip() or type(error).__name__
        raise InputError(f"{path} cannot be read as {kind}: {cause}") from error
    if not found:
        raise InputError(f"{path} holds no network, table or matrix.")
    if not wanted:
        return found
    if wanted in found:
        return {wanted: found[wanted]}
    under = {x.removeprefix(f"{wanted}."): found[x] for x in found if x.startswith(f"{wanted}.")}
    if not under:
        names = f" It holds {listing(found, 10)}." if any(found) else ""
        raise InputError(f"{path} holds no {wanted!r}.{suggestion(wanted, found)}{names}")
    return under


def _flattened(value: Any, name: str) -> list[tuple[str, Any]]:
    if isinstance(value, dict):
        prefix = f"{name}." if name else ""
        return [item for each, part in value.items() for item in _flattened(part, prefix + each)]
    usable = isinstance(value, Listed | Table) or getattr(value, "ndim", 0) >= 2
    return [(name, value)] if usable else []


def load(source: Any, spelling: Spelling) -> Any:
    """The one thing that a file holds. Anything but a path is returned as it is."""
    if not is_path(source):
        return source
    found = contents(source, spelling)
    # Notes on a sheet of their own fill one column.
    notes = [name for name, x in found.items() if isinstance(x, Table) and x.cells.shape[1] == 1]
    if len(notes) == len(found) - 1 > 0:
        report(f"{source}: left out the sheets {listing(notes)}, which have only one column.")
        found = {name: part for name, part in found.items() if name not in notes}
    if len(found) > 1:
        path, within = split_name(source)
        first = ".".join(filter(None, [within, next(iter(found))]))
        raise InputError(
            f"{source} holds {listing(found, 10)}. Add the name of one to the path, as in "
            f"'{path}#{first}'."
        )
    (value,) = found.values()
    return replace(value, name=os.fspath(source)) if isinstance(value, Listed) else value
