"""Warnings and errors as plain lines on stderr, and the exit status that goes with each."""

import json
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

import typer

from jaxmle.core.errors import EstimationError, InputError, OutOfBudgetError

EXIT_STATUS = {
    "bad_input": 2,
    "collinear": 3,
    "degenerate": 4,
    "out_of_budget": 5,
    "boundary": 6,
    "incomplete": 7,
}
_PHRASES = {
    "weight=True": "--weighted",
    "bipartite=True": "--two-mode",
    "header=False": "--no-header",
    "by read_network with": "with",
    "by read_networks": "with --each",
    "network.threshold(0)": "--threshold 0",
    "give the ERGM a reference=": "pass --reference",
    "with combine='sum'": "with --combine sum",
    "with weight=": "with --weight",
}


def with_flags(message: str, arguments: Sequence[str]) -> str:
    """A message of the library's, with options where it names these Python arguments."""
    for phrase, replacement in _PHRASES.items():
        message = message.replace(phrase, replacement)
    if not arguments:
        return message

    def flag(match: re.Match[str]) -> str:
        name, value = match[1].replace("_", "-"), match[2]
        if value == "False":
            return f"no --{name}"
        return f"--{name} " if value == "" else f"--{name}"

    value = r"(True|False|\[\.\.\.\]|(?=['\d]))|(?=[ ,]|\.\B)"
    return re.sub(rf"(?<![^ ])({'|'.join(arguments)})=(?:{value})", flag, message)


def say(kind: str, message: str) -> None:
    # Names come from files, and a control character in one must not reach the terminal.
    typer.echo(f"{kind}: " + re.sub(r"[\x00-\x09\x0b-\x1f\x7f]", " ", message), err=True)


@contextmanager
def plain_messages(as_json: bool, arguments: Sequence[str] = ()) -> Iterator[None]:
    """Print warnings and expected errors as lines on stderr, and exit after an error."""

    def show(message: Warning | str, *_: Any, **__: Any) -> None:
        say("warning", with_flags(str(message), arguments))

    def fail(status: str, message: str) -> NoReturn:
        say("error", message)
        if as_json:
            typer.echo(json.dumps({"status": status, "message": message}, indent=2))
        raise typer.Exit(EXIT_STATUS[status])

    with warnings.catch_warnings():
        warnings.showwarning = show
        # JAX goes on without a cache that it cannot use, but says so at every compilation.
        warnings.filterwarnings("ignore", "Error .* persistent compilation cache")
        try:
            yield
        except InputError as error:
            fail("bad_input", with_flags(str(error), arguments))
        except OSError as error:
            if error.filename is None:
                raise
            fail("bad_input", f"{error.filename}: {error.strerror}.")
        except OutOfBudgetError as error:
            fail(error.status, "time ran out. Raise --max-time, or allow a larger --precision.")
        except EstimationError as error:
            fail(error.status, str(error))
