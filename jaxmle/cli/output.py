"""Results as text, CSV or JSON, on stdout or in a file that appears whole or not at all."""

import csv
import glob
import json
import math
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from jaxmle.cli.options import flag, option
from jaxmle.core.errors import InputError
from jaxmle.core.files import replacing

MARKUP = {".md": "to_markdown", ".tex": "to_latex", ".html": "to_html"}
PICTURES = (".png", ".pdf", ".svg")


@dataclass(frozen=True)
class Output:
    as_json: Annotated[bool, flag("--json", "Give JSON in place of the table.")] = False
    as_csv: Annotated[bool, flag("--csv", "Give CSV in place of the table.")] = False
    output: Annotated[
        Path | None,
        option("FILE", "Write to a .csv, .json, .txt, .md, .tex or .html file.", "--output", "-o"),
    ] = None

    def check(self, inputs: Sequence[Any], *others: Path | None) -> None:
        """Refuse at once what could not be written at the end, or would destroy an input."""
        if self.as_json and self.as_csv:
            raise InputError("pass --json or --csv, not both.")
        if self._format not in (".csv", ".json", ".txt", *MARKUP):
            raise InputError(
                f"{self.output}: end the name in .csv, .json, .txt, .md, .tex or .html."
            )
        taken = {os.path.realpath(str(each).partition("#")[0]) for each in inputs if each}
        if self.output and self.output.suffix.lower() in (".csv", ".txt"):  # a batch reads these
            taken |= {os.path.realpath(file) for each in inputs if each for file in _batch(each)}
        for path in filter(None, [self.output, *others]):
            if not path.resolve().parent.is_dir():
                raise InputError(f"cannot write {path}: there is no folder {path.parent}.")
            if path.exists() and not path.is_file():
                raise InputError(f"cannot write {path}, which is not a file.")
            if not os.access(path.resolve().parent, os.W_OK):
                raise InputError(f"cannot write {path}: its folder is read-only.")
            if os.path.realpath(path) in taken:
                raise InputError(f"this command already uses {path}. Write to another file.")
            taken.add(os.path.realpath(path))

    @property
    def _format(self) -> str:
        if self.as_json or self.as_csv:
            return ".json" if self.as_json else ".csv"
        return self.output.suffix.lower() if self.output else ".txt"

    def write(self, tables: Sequence[Any], frame: Any, record: Any = None) -> None:
        """Give `tables` to people, `frame` as CSV, or as JSON `record` or else the frame's rows."""
        if self._format == ".json":
            record = frame.to_dict("records") if record is None else record
            text = json.dumps(_strict(record), indent=2, allow_nan=False) + "\n"
        elif self._format in MARKUP and tables:
            text = "\n\n".join(getattr(table, MARKUP[self._format])() for table in tables) + "\n"
        elif self._format in MARKUP:
            raise InputError(f"{self.output}: these results are data. Write them as .csv or .json.")
        else:
            plain = self._format == ".txt" and tables
            text = "\n\n".join(map(repr, tables)) + "\n" if plain else _csv(frame)
        if self.output is None:
            typer.echo(text, nl=False)
        else:
            with replacing(self.output) as draft:
                draft.write_text(text, "utf-8")


def _batch(path: str) -> list[str]:
    """The files of a folder or a pattern."""
    return glob.glob(f"{glob.escape(path)}/*" if os.path.isdir(path) else path, recursive=True)


def table_of(frame: Any) -> Any:
    """A DataFrame of numbers as a Table."""
    from jaxmle.analysis.tables import Table

    rows = [[str(name), *(f"{x:.10g}" for x in row)] for name, *row in frame.itertuples()]
    return Table([["", *map(str, frame.columns)], *rows])


def check_picture(path: Path | None) -> None:
    if path and path.suffix.lower() not in PICTURES:
        raise InputError(f"{path}: end the name of a plot in {', '.join(PICTURES)}.")


def save_picture(figure: Any, path: Path) -> None:
    with replacing(path) as draft:
        figure.savefig(draft, dpi=150)


def _csv(frame: Any) -> str:
    def inert(cell: Any) -> Any:
        """A spreadsheet would run text that starts like a formula, unless an apostrophe leads."""
        risky = isinstance(cell, str) and re.match(r"\s*(?![-+][\d.]+\Z)[-+=@]|[\t\r]", cell)
        return f"'{cell}" if risky else cell

    frame = frame.apply(lambda column: column if column.dtype.kind != "O" else column.map(inert))
    options = {"index": False, "quoting": csv.QUOTE_NONNUMERIC, "lineterminator": "\n"}
    return frame.rename(columns=inert).to_csv(**options)


def _strict(value: Any) -> Any:
    """JSON has no infinity or NaN. Python's `float` and JavaScript's `Number` read these words."""
    if hasattr(value, "to_dict"):
        value = value.to_dict()
    elif hasattr(value, "item"):
        value = value.item()
    if isinstance(value, Mapping):
        return {str(name): _strict(part) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_strict, value))
    if isinstance(value, float) and math.isinf(value):
        return "Infinity" if value > 0 else "-Infinity"
    if isinstance(value, float) and math.isnan(value):
        return None
    return value if isinstance(value, str | int | float | None) else str(value)
