"""The commands that take data and a model: fit and stats."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

import jaxmle as jm
from jaxmle.cli.inputs import DataOptions, ModelOptions
from jaxmle.cli.messages import EXIT_STATUS, plain_messages, say
from jaxmle.cli.options import MaxTime, Seed, flag, option
from jaxmle.cli.output import Output, check_picture, save_picture, table_of
from jaxmle.core.errors import InputError

ESTIMATES = ("coef", "stderr", "mc_stderr")

Paths = Annotated[
    list[str],
    typer.Argument(
        metavar="DATA",
        help="A network or a table of answers. Several files, a folder or a pattern are a batch.",
    ),
]


@dataclass(frozen=True)
class BatchOptions:
    subjects: Annotated[
        str | None, option("FILE", "A table of a batch's subjects, to join to its results.")
    ] = None
    each: Annotated[
        bool, flag("--each", "A batch, even of one file: a stack of matrices, say.")
    ] = False

    def applies(self, paths: list[str]) -> bool:
        is_pattern = re.search(r"[*?[]", paths[0]) and not os.path.exists(paths[0].split("#")[0])
        several = len(paths) > 1 or os.path.isdir(paths[0]) or is_pattern
        return bool(several or self.subjects or self.each)


def fit(
    paths: Paths,
    *,
    model: ModelOptions,
    seed: Seed = 0,
    precision: Annotated[
        float, option("NUMBER", "The largest Monte Carlo error, in standard errors. Default 0.05.")
    ] = 0.05,
    max_time: MaxTime = None,
    save: Annotated[
        Path | None, option("FILE", "Keep the fit, for gof, simulate and compare.")
    ] = None,
    plot: Annotated[
        Path | None, option("FILE", "Draw the network beside simulated ones, or the couplings.")
    ] = None,
    checkpoint: Annotated[
        Path | None, option("FILE", "Keep a batch's fits as they end, and go on from them.")
    ] = None,
    strict: Annotated[bool, flag("--strict", "Exit with 6 if an estimate is infinite.")] = False,
    out: Output,
    batch: BatchOptions,
    data: DataOptions,
) -> None:
    """Fit an ERGM or an Ising model to one file or to a batch.

    \b
    Examples:
      jaxmle fit edges.csv --nodes nodes.csv --formula "edges + nodematch('Grade')" --save fit.npz
      jaxmle fit counts.csv --formula "sum + nonzero" --reference Poisson
      jaxmle fit answers.csv --ising --json
      jaxmle fit brains --subjects people.csv --density 0.2 --formula edges --output fits.csv

    The options from --layout on are needed only if a message names them.
    """
    options: dict[str, Any] = {"seed": seed, "precision": precision, "max_time": max_time}
    with plain_messages(out.as_json):
        out.check([*paths, batch.subjects, *data.files], save, plot, checkpoint)
        check_picture(plot)
        chosen = model.model()
        if batch.applies(paths) or checkpoint:
            if save or plot:
                raise InputError("--save and --plot are for one fit. A batch has --checkpoint.")
            datasets = data.read_batch(paths, batch.subjects, model, out.as_json)
            fits = jm.fit_each(chosen, datasets, checkpoint=checkpoint, **options)
            status = _write_batch(fits, datasets.subjects, out)
        else:
            result = jm.fit(chosen, data.read(paths[0], model, out.as_json), **options)
            if save:
                result.save(save)
            if plot:
                save_picture(result.plot_network() if model.ising else result.plot_networks(), plot)
            out.write([result.summary()], frame_of(result), record_of(result))
            status = result.status
    if status == "incomplete" or (strict and status == "boundary"):
        raise typer.Exit(EXIT_STATUS[status])


def frame_of(result: Any) -> Any:
    return result.to_frame().rename_axis("term").reset_index()


def record_of(result: Any) -> dict[str, Any]:
    return {"status": result.status} | {name: getattr(result, name) for name in ESTIMATES}


def _write_batch(fits: Any, subjects: Any, out: Output) -> str:
    """Write the results and return the status of the whole, unless no member has estimates."""
    if len(fits.messages) == len(fits):
        fits[fits.labels[0]]  # raises that member's error
    frame, members = fits.to_frame(), {}
    for label, rows in frame.groupby("label", sort=False):
        member = members[label] = {"status": fits.status[label]}
        if label in fits.messages:
            member["message"] = fits.messages[label]
        else:
            member |= {name: rows.set_index("term")[name] for name in ESTIMATES}
        if subjects is not None:
            member["subject"] = subjects.loc[[label]].to_dict("records")[0]
    status = "boundary" if (fits.status == "boundary").any() else "converged"
    status = "incomplete" if len(fits.messages) else status
    out.write([fits.summary()], _joined(frame, subjects), {"status": status, "fits": members})
    if status == "incomplete":
        say("warning", f"{len(fits.messages):,} of {len(fits):,} fits failed.")
    return status


def _joined(frame: Any, subjects: Any) -> Any:
    if subjects is None:
        return frame
    clashes = {name: f"{name}_of_subject" for name in subjects if name in frame}
    return frame.join(subjects.rename(columns=clashes), on="label")


def stats(
    paths: Paths, *, model: ModelOptions, out: Output, batch: BatchOptions, data: DataOptions
) -> None:
    """Print a model's statistics of the data, without fitting it.

    \b
    Examples:
      jaxmle stats edges.csv --formula "edges + triangle + degree(0:3)"
      jaxmle stats brains --density 0.2 --formula "edges + triangle" --csv
    """
    import pandas as pd

    with plain_messages(out.as_json):
        out.check([*paths, batch.subjects, *data.files])
        chosen = model.model()
        if not batch.applies(paths):
            values = jm.statistics(chosen, data.read(paths[0], model, out.as_json))
            frame = values.rename_axis("statistic").to_frame("value")
            out.write([table_of(frame)], frame.reset_index(), values)
            return
        datasets = data.read_batch(paths, batch.subjects, model, out.as_json)
        rows = {}
        for label, each in datasets.items():
            try:
                rows[label] = jm.statistics(chosen, each)
            except InputError as error:
                raise InputError(f"{label!r}: {error}") from error
        frame = pd.concat(rows, axis=1, names=["label"], sort=False).T
        out.write([table_of(frame)], _joined(frame.reset_index(), datasets.subjects), rows)
