"""Estimation by sampling, from the start to an outcome or an error."""

from typing import Any

import jax
import numpy as np

from jaxmle.analysis import driver
from jaxmle.analysis.driver import Run
from jaxmle.analysis.exact import natural
from jaxmle.analysis.progress import Progress
from jaxmle.analysis.results import Outcome
from jaxmle.analysis.threads import is_member
from jaxmle.analysis.verdicts import Recession, explained, failure, recession
from jaxmle.core.errors import InputError
from jaxmle.core.family import Family, Problem
from jaxmle.core.status import Code
from jaxmle.estimation.local import Estimate
from jaxmle.networks.gaps import CLOSED, Crossing, crossing
from jaxmle.networks.packing import Packing, packed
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
    # A penalty takes θ as users know it, and the members of a batch share their code as they are.
    as_given = penalty is not None or is_member()
    packing = Packing(problem.family) if as_given else packed(problem.family)
    target = None if problem.target is None else packing.eta(problem.target)
    if penalty is not None:
        family: Family = Penalised(packing.family, penalty)
    else:
        family = crossing(packing.family, target=target)

    def begin(family: Family, init: np.ndarray | None) -> Run:
        return driver.begin(family, seed, target, init, precision, optimizer)

    if isinstance(start, Run):
        run = _resumed(start, family, problem.names, precision)
    else:
        run = begin(family, None if start is None else packing.theta(start))
    run = driver.finish(run, optimizer, deadline, progress)
    direction = recession(run)
    unsettled = run.status == Code.degenerate or direction is None
    if unsettled and not explained(run) and temperable(run.family):
        hotter = begin(Tempered(run.family), np.asarray(run.task.refuge))
        run = driver.finish(hotter._replace(steps=run.steps), optimizer, deadline, progress)
        direction = recession(run)
    if run.status not in (Code.converged, Code.boundary) or direction is None:
        raise failure(problem, packing, run)
    return _outcome(packing, run, direction)


def _outcome(packing: Packing, run: Run, direction: Recession) -> Outcome:
    assert run.last is not None
    family, own = run.family, packing.parameters
    theta, cov, mc_cov = map(np.asarray, run.search.estimate)
    theta = theta + direction.step
    if isinstance(family, Crossing):
        closed = natural(family, theta)[1][family.closed].any(0)
        theta[closed], direction.runaway[closed] = CLOSED, -1
    trace = np.asarray(run.last.statistics)[..., : len(run.task.observed)][..., packing.statistics]
    plain = type(family) is type(packing.family.parts()[0])
    return Outcome(
        Estimate(theta[own], cov[own][:, own], mc_cov[own][:, own]),
        direction.runaway[own],
        run.steps,
        trace,
        penalised=family.penalised,
        span=plain * trace.shape[1] * run.interval,
    )


def _resumed(run: Run, family: Family, names: tuple[str, ...], precision: float) -> Run:
    ours, theirs = jax.tree.leaves(family), jax.tree.leaves(run.family)
    if run.names != names or len(ours) != len(theirs) or not all(map(np.array_equal, ours, theirs)):
        raise InputError("init is the state of a run on another model or other data")
    return run._replace(task=run.task._replace(precision=np.float64(precision)))
