"""The command line. JAX is imported only once a command runs, so that `--help` is quick."""

import os
from importlib.metadata import version
from typing import Annotated

import typer
from platformdirs import user_cache_dir

from jaxmle.cli.checking import compare, gof
from jaxmle.cli.fitting import fit, stats
from jaxmle.cli.options import flattened
from jaxmle.cli.simulating import simulate
from jaxmle.cli.terms import terms

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"jaxmle {version('jaxmle')}")
        raise typer.Exit


@app.callback()
def main(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Monte Carlo maximum likelihood for exponential random graph and Ising models.

    \b
    Examples:
      jaxmle fit edges.csv --nodes nodes.csv --formula "edges + nodematch('Grade')" --save fit.npz
      jaxmle gof fit.npz --plot gof.png

    Exit status: 0 done, 2 bad input, 3 collinear, 4 degenerate, 5 out of time, 6 an infinite
    estimate (with --strict), 7 some fits of a batch failed, 130 interrupted.
    """
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", user_cache_dir("jaxmle", appauthor=False))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    os.environ["MPLBACKEND"] = "agg"  # plots only go to files


for _command in (fit, stats, gof, simulate, compare, terms):
    app.command()(flattened(_command))
