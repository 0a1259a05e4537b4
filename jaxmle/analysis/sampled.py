"""Estimation by sampling, from the start to an outcome or an error."""

from typing import Any

import jax
import numpy as np

from jaxmle.analysis import driver
from jaxmle.analysis.driver import Run
from jaxmle.analysis.exact import natural
from jaxmle.analysis.progress import Progress
from jaxmle.analysis.results import Outcome
from jaxmle.analysis.verdicts import failure, recession, strayed
from jaxmle.core.errors import InputError
from jaxmle.core.family import Family, Problem
from jaxmle.core.status import Code
from jaxmle.estimation.local import Estimate
from jaxmle.networks.gaps import CLOSED, Crossing, crossing
from jaxmle.sampling.penalised import Penalised
from jaxmle.sampling.tempering import Tempered, temperable


def estimate(
    problem: Problem,
    seed: int,
    precision: float,
    start: Run | np.ndarray | None,
    optimizer: Any,
    deadline: float,
    progress: Progress,
    penalty: Any = None,
) -> Outcome:
    """Search from `start`: coefficients, or a run that ran out of time. Needs float64 on."""
    if not problem.family.parameters:
        raise InputError("every term is an offset, so there is nothing to fit. Use jm.simulate.")
    if penalty is not None:
        family: Family = Penalised(problem.family, penalty)
    else:
        family = crossing(problem.family, target=problem.target)
    if isinstance(start, Run):
        run = _resumed(start, family, problem.names, precision)
    else:
        run = driver.begin(family, seed, problem.target, start, precision, optimizer)
    run = driver.finish(run, optimizer, deadline, progress)
    direction = recession(run)
    unsettled = run.status == Code.degenerate or direction is None
    explained = isinstance(family, Crossing) or strayed(run).any()
    if unsettled and not explained and temperable(run.family):
        refuge = np.asarray(run.task.refuge)
        hotter = driver.begin(
            Tempered(run.family), seed, problem.target, refuge, precision, optimizer
        )
        run = driver.finish(hotter._replace(steps=run.steps), optimizer, deadline, progress)
        direction = recession(run)
    if run.status not in (Code.converged, Code.boundary) or direction is None:
        raise failure(problem, run)
    assert run.last is not None
    found = Estimate(*map(np.array, run.search.estimate))
    found = found._replace(theta=found.theta + direction.step)
    if isinstance(family, Crossing):
        closed = natural(family, found.theta)[1][family.closed].any(0)
        found.theta[closed], direction.runaway[closed] = CLOSED, -1
    trace = np.asarray(run.last.statistics)[..., : len(problem.statistic_names)]
    plain = type(run.family) is type(problem.family.parts()[0])
    span = plain * trace.shape[1] * int(run.search.interval)
    return Outcome(
        found, direction.runaway, run.steps, trace, penalised=family.penalised, span=span
    )


def _resumed(run: Run, family: Family, names: tuple[str, ...], precision: float) -> Run:
    ours, theirs = jax.tree.leaves(family), jax.tree.leaves(run.family)
    if run.names != names or len(ours) != len(theirs) or not all(map(np.array_equal, ours, theirs)):
        raise InputError("init is the state of a run on another model or other data")
    return run._replace(task=run.task._replace(precision=np.float64(precision)))
