"""The commands that judge saved fits: gof and compare."""

from pathlib import Path
from typing import Annotated, Any

import typer

import jaxmle as jm
from jaxmle.cli.fitting import frame_of, record_of
from jaxmle.cli.messages import plain_messages
from jaxmle.cli.options import Seed, option
from jaxmle.cli.output import Output, check_picture, save_picture

CRITERIA = ("loglik", "loglik_stderr", "loglik_is_relative", "df", "aic", "bic")


def gof(
    path: Annotated[str, typer.Argument(metavar="FIT", help="A file from `jaxmle fit --save`.")],
    *,
    draws: Annotated[int, option("INTEGER", "How many data sets to simulate. Default 100.")] = 100,
    feature: Annotated[
        list[str] | None, option("NAME", "Only this one, such as degree. May be repeated.")
    ] = None,
    plot: Annotated[Path | None, option("FILE", "Also draw it, as .png, .pdf or .svg.")] = None,
    seed: Seed = 0,
    out: Output,
) -> None:
    """Compare the data with simulations from a saved fit.

    \b
    Examples:
      jaxmle gof fit.npz --plot gof.png
      jaxmle gof fit.npz --feature degree --csv
    """
    import pandas as pd

    with plain_messages(out.as_json):
        out.check([path], plot)
        check_picture(plot)
        result = jm.load(path).gof(draws, seed=seed, features=feature)
        frame = pd.concat(dict(result), names=["feature", "level"]).reset_index()
        record = {name: table.to_dict("index") for name, table in result.items()}
        if plot:
            save_picture(result.plot(), plot)
        out.write(list(result.tables()), frame, record)


def compare(
    paths: Annotated[
        list[str], typer.Argument(metavar="FIT", help="Files from `jaxmle fit --save`.")
    ],
    *,
    out: Output,
) -> None:
    """Set saved fits side by side, with AIC, BIC and tests.

    \b
    Examples:
      jaxmle compare null.npz fit.npz
      jaxmle compare null.npz fit.npz --output table.tex
    """
    import pandas as pd

    from jaxmle.analysis.comparison import nested

    with plain_messages(out.as_json):
        out.check(paths)
        stems = [Path(path).stem for path in paths]
        names = stems if len(set(stems)) == len(stems) else paths
        fits = {name: jm.load(path) for name, path in zip(names, paths, strict=True)}
        table, frames, records, previous = jm.compare(fits), [], {}, None
        for name, result in fits.items():
            facts: dict[str, Any] = {each: getattr(result, each) for each in CRITERIA}
            if previous is not None and nested(previous, result):
                test = result.likelihood_ratio(previous)
                facts |= {"lr_statistic": test.statistic, "lr_df": test.df, "lr_p": test.p}
            frames.append(frame_of(result).assign(**facts))
            frames[-1].insert(0, "model", name)
            records[name], previous = record_of(result) | facts, result
        out.write([table], pd.concat(frames), {"fits": records, "notes": list(table.notes[1:])})
