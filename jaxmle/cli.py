"""The command line. JAX is imported only once a command runs, so that `--help` is quick."""

import json
import math
import os
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any, NoReturn

import typer
from platformdirs import user_cache_dir

import jaxmle as jm
from jaxmle.core.errors import EstimationError, InputError, OutOfBudgetError

EXIT_STATUS = {"bad_input": 2, "collinear": 3, "degenerate": 4, "out_of_budget": 5}

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback()
def main() -> None:
    """Monte Carlo maximum likelihood for exponential random graph models."""
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", user_cache_dir("jaxmle", appauthor=False))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")


def _option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text)


@app.command()
def fit(
    edges: Annotated[
        str, typer.Argument(metavar="EDGES", help="An edge list or adjacency matrix, as CSV.")
    ],
    formula: Annotated[str, _option("TERMS", "Such as 'edges + gwesp(0.5, fixed=TRUE)'.")],
    nodes: Annotated[str | None, _option("FILE", "A table of node ids and attributes.")] = None,
    directed: Annotated[bool, _option("", "Ties run from source to target.", "--directed")] = False,
    bipartite: Annotated[
        str | None, _option("ATTRIBUTE", "Two modes: the attribute's lower value marks the first.")
    ] = None,
    covariate: Annotated[
        list[str] | None, _option("NAME=FILE", "A dyadic covariate for edgecov. May be repeated.")
    ] = None,
    constraints: Annotated[str | None, _option("TERMS", "Such as 'bd(maxout=4)'.")] = None,
    taper: Annotated[
        float | None, _option("NUMBER", "Taper a degenerate model. Smaller is tighter; try 1.")
    ] = None,
    seed: Annotated[int, _option("INTEGER", "The same seed gives the same result.")] = 0,
    precision: Annotated[
        float, _option("NUMBER", "The largest Monte Carlo error, in standard errors.")
    ] = 0.05,
    max_time: Annotated[float | None, _option("SECONDS", "Give up after this long.")] = None,
    as_json: Annotated[bool, _option("", "Print JSON in place of the table.", "--json")] = False,
    weight: Annotated[
        str | None, _option("COLUMN", "The column that says whether a row is a tie.")
    ] = None,
    threshold: Annotated[float | None, _option("NUMBER", "Values above this are ties.")] = None,
    missing: Annotated[
        list[float] | None, _option("NUMBER", "A value for an unknown tie. May be repeated.")
    ] = None,
    layout: Annotated[str | None, _option("edges|matrix", "What EDGES holds.")] = None,
    header: Annotated[
        bool | None, _option("", "Whether the edge list has column names.", "--header/--no-header")
    ] = None,
    columns: Annotated[
        tuple[str, str] | None, _option("SOURCE TARGET", "The edge list's columns of nodes.")
    ] = None,
    node_id: Annotated[str | None, _option("COLUMN", "The node table's column of ids.")] = None,
    sep: Annotated[
        str | None, _option("CHARACTER", r"The character between cells; '\t' for a tab.")
    ] = None,
    decimal: Annotated[str | None, _option(".|,", "The decimal mark.")] = None,
    encoding: Annotated[str, _option("NAME", "The files' text encoding.")] = "utf-8-sig",
    na_values: Annotated[
        list[str] | None, _option("WORD", "Means missing, in place of NA. May be repeated.")
    ] = None,
) -> None:
    """Fit an ERGM to a network, and print the estimates.

    The options from --weight on are needed only if a message names them.

    Exit status: 0 estimates printed, 2 bad input, 3 collinear, 4 degenerate, 5 out of time,
    130 interrupted.
    """
    reading: dict[str, Any] = {
        "nodes": nodes,
        "directed": directed,
        "bipartite": bipartite,
        "weight": weight,
        "threshold": threshold,
        "missing": missing or (),
        "layout": layout,
        "header": header,
        "columns": columns,
        "node_id": node_id,
        "sep": "\t" if sep == r"\t" else sep,
        "decimal": decimal,
        "encoding": encoding,
        "na_values": na_values,
    }
    with _plain_messages(as_json, lambda message: _with_flags(message, list(reading))):
        given = {name: value for name, value in reading.items() if value is not None}
        network = jm.read_network(edges, covariates=_named_files(covariate or []), **given)
    with _plain_messages(as_json):
        model = jm.ERGM(formula, constraints=constraints, taper=taper)
        result = jm.fit(model, network, seed=seed, precision=precision, max_time=max_time)
        typer.echo(_json(result) if as_json else str(result))


def _named_files(pairs: Sequence[str]) -> dict[str, str]:
    files: dict[str, str] = {}
    for pair in pairs:
        name, _, file = pair.partition("=")
        if not (name and file):
            raise InputError(f"--covariate takes NAME=FILE, such as distance=km.csv, not {pair!r}.")
        if name in files:
            raise InputError(f"--covariate names {name!r} twice. Give each file its own name.")
        files[name] = file
    return files


def _with_flags(message: str, arguments: Sequence[str]) -> str:
    """A message of the library's, with options where it names Python arguments."""

    def flag(match: re.Match[str]) -> str:
        name, value = match[1].replace("_", "-"), match[2]
        if value == "False":
            return "--no-header" if name == "header" else f"no --{name}"
        return f"--{name} " if value == "" else f"--{name}"

    pattern = rf"(?<= )({'|'.join(arguments)})=(?:(True|False|\[\.\.\.\]|(?='))|(?=[ ,]|\.\B))"
    return re.sub(pattern, flag, message)


@contextmanager
def _plain_messages(as_json: bool, reworded: Callable[[str], str] = str) -> Iterator[None]:
    """Print warnings and expected errors as lines on stderr, and exit after an error."""

    def show(message: Warning | str, *_: Any, **__: Any) -> None:
        typer.echo(f"warning: {reworded(str(message))}", err=True)

    def fail(status: str, message: str) -> NoReturn:
        typer.echo(f"error: {message}", err=True)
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
            fail("bad_input", reworded(str(error)))
        except OutOfBudgetError as error:
            fail(error.status, "time ran out. Raise --max-time, or allow a larger --precision.")
        except EstimationError as error:
            fail(error.status, str(error))


def _json(result: Any) -> str:
    columns = {
        column: {name: _strict(value) for name, value in getattr(result, column).items()}
        for column in ("coef", "stderr", "mc_stderr")
    }
    return json.dumps({"status": result.status, **columns}, indent=2, allow_nan=False)


def _strict(value: float) -> float | str | None:
    """JSON has no infinity or NaN. Python's `float` and JavaScript's `Number` read these words."""
    if math.isinf(value):
        return "Infinity" if value > 0 else "-Infinity"
    return None if math.isnan(value) else value
