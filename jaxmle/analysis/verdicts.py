"""Explain how a search ended."""

from typing import NamedTuple

import jax
import numpy as np

from jaxmle.analysis.collinear import collinear_error
from jaxmle.analysis.driver import Run
from jaxmle.core.errors import DegenerateError, EstimationError, OutOfBudgetError
from jaxmle.core.family import Problem
from jaxmle.core.status import Code
from jaxmle.estimation import probes


class Recession(NamedTuple):
    runaway: np.ndarray
    step: np.ndarray


def recession(run: Run) -> Recession | None:
    zero = np.zeros(run.family.parameters)
    return Recession(zero, zero) if run.status != Code.boundary else None


def failure(problem: Problem, run: Run) -> EstimationError:
    """The error for a search that ended without an estimate."""
    if run.status == Code.out_of_budget:
        return OutOfBudgetError(
            f"time ran out after {run.steps:,} steps. To go on, pass this error's `state` to `fit` "
            "as `init`, with a larger `max_time`.",
            run,
        )
    if run.status == Code.collinear:
        still = jax.jit(probes.unmoved)(run.family, run.task, run.search, run.melted)
        return collinear_error(list(np.array(problem.parameter_names)[_involved(run, still)]))
    return DegenerateError(f"the model is degenerate: {_evidence(problem, run)} {problem.advice}")


def _involved(run: Run, directions: np.ndarray) -> np.ndarray:
    """A mask of the parameters that take part in these directions, whatever their units."""
    share = np.linalg.norm(directions, axis=1) / np.linalg.norm(run.task.units, axis=1)
    return share > 1e-4 * share.max()


def _evidence(problem: Problem, run: Run) -> str:
    assert run.last is not None
    observed = np.asarray(run.task.centre)

    def against_data(statistics: np.ndarray) -> str:
        statistics = np.asarray(statistics)[: len(observed)]
        ratio = np.abs(statistics - observed) / (np.abs(observed) + 1)
        return " and ".join(
            f"{problem.statistic_names[k]} {statistics[k]:,.6g} (observed {observed[k]:,.6g})"
            for k in sorted(np.argsort(-ratio)[:2])
        )

    pairs = list(zip(problem.parameter_names, np.asarray(run.search.psi), strict=True))
    at = ", ".join(f"{name} = {value:.3g}" for name, value in pairs[:6]) + ", ..." * (
        len(pairs) > 6
    )
    if run.lost is not None:
        return (
            f"at {at}, chains that start at the data stay near them, but a chain that starts "
            f"elsewhere stays at {against_data(run.lost)}. That mode may hold most of the mass."
        )
    if (
        run.melted is not None
        and run.family.extreme() is not None
        and run.status == Code.degenerate
    ):
        return (
            f"at {at}, chains stay near the data for a while, but nearly all the mass is at about "
            f"{against_data(np.round(run.family.extreme()))}."
        )
    ends = np.asarray(run.last.statistics)[:, -1, : len(observed)]
    farthest = ends[np.argmax((np.abs(ends - observed) / (np.abs(observed) + 1)).max(1))]
    setbacks = int(run.search.setbacks)
    return (
        f"no coefficients made the chains resemble the data in {int(run.search.rounds)} rounds"
        + (f", and they ran away in {setbacks}" if setbacks else "")
        + f". Near {at}, one ended at {against_data(farthest)}."
    )
