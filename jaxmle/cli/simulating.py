"""The command that draws data from a model."""

from pathlib import Path
from typing import Annotated, Any

import typer

import jaxmle as jm
from jaxmle.cli.inputs import DataOptions, ModelOptions
from jaxmle.cli.messages import plain_messages
from jaxmle.cli.options import MaxTime, Seed, flag, option
from jaxmle.cli.output import Output, check_picture, save_picture
from jaxmle.core.errors import InputError

MOST_DRAWN = 5


def simulate(
    path: Annotated[
        str,
        typer.Argument(
            metavar="FIT|DATA", help="A saved fit; or, with a model and --coef, data for its nodes."
        ),
    ],
    *,
    draws: Annotated[int, option("INTEGER", "How many networks or rows. Default 1.")] = 1,
    statistics: Annotated[bool, flag("--statistics", "Give each draw's statistics.")] = False,
    plot: Annotated[
        Path | None, option("FILE", "Also draw the first networks, as .png, .pdf or .svg.")
    ] = None,
    seed: Seed = 0,
    max_time: MaxTime = None,
    out: Output,
    coef: Annotated[str | None, option("NUMBER,NUMBER", "The coefficients, in order.")] = None,
    model: ModelOptions,
    data: DataOptions,
) -> None:
    """Draw networks or answers from a fit or a model, as CSV.

    \b
    Examples:
      jaxmle simulate fit.npz --output drawn.csv --plot drawn.png
      jaxmle simulate fit.npz --draws 100 --statistics
      jaxmle simulate edges.csv --formula "edges + triangle" --coef=-2,0.1

    Several networks make one edge list, with a column `draw`. A pooled fit adds `network`.
    """
    output = "statistics" if statistics else "data"
    options: dict[str, Any] = {"seed": seed, "max_time": max_time, "output": output}
    with plain_messages(out.as_json):
        out.check([path, *data.files], plot)
        check_picture(plot)
        if model.is_given or data.is_given or coef:
            chosen, numbers = model.model(), _numbers(coef)
            given = data.read(path, model, out.as_json)
            drawn = jm.simulate(chosen, given, numbers, draws, **options)
        else:
            drawn = jm.load(path).simulate(draws, **options)
        if plot:
            save_picture(_picture(drawn), plot)
        out.write([], _frame(drawn))


def _numbers(text: str | None) -> list[float]:
    try:
        return [float(number) for number in (text or "").split(",")]
    except ValueError:
        raise InputError(
            "without a saved fit, give a number for each term, as in --coef=-2,0.5."
        ) from None


def _are_networks(drawn: Any) -> bool:
    return isinstance(drawn, list) and isinstance(drawn[0], jm.Network)


def _picture(drawn: Any) -> Any:
    from jaxmle.analysis.plots import plot_networks

    if not _are_networks(drawn):
        raise InputError("--plot draws single networks, not whole studies, statistics or answers.")
    shown = drawn[:MOST_DRAWN]
    return plot_networks(shown, [f"Draw {k + 1}" for k in range(len(shown))], None)


def _frame(drawn: Any) -> Any:
    import pandas as pd

    from jaxmle.networks.tie_values import weights_of

    if isinstance(drawn, pd.DataFrame):  # a pooled fit's statistics are by network and draw
        is_pooled = "network" in drawn.index.names
        return drawn.reset_index().assign(draw=lambda x: x["draw"] + 1) if is_pooled else drawn
    if not isinstance(drawn, list):
        return pd.DataFrame(drawn.reshape(len(drawn), -1)).rename(columns=lambda k: f"item{k + 1}")
    if isinstance(drawn[0], dict):
        parts = {label: _frame([study[label] for study in drawn]) for label in drawn[0]}
        return pd.concat(parts, names=["network"]).reset_index("network")
    frames = {}
    for number, network in enumerate(drawn, 1):
        # The other columns are the observed ties' covariates, and were not drawn.
        name, held = weights_of(network.covariates)
        weights = [] if held is None or held.is_cut else [name]
        frames[number] = network.to_frame()[["source", "target", *weights]]
    return frames[1] if len(drawn) == 1 else pd.concat(frames, names=["draw"]).reset_index("draw")
