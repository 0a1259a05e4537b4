"""Explain how a search ended."""

from typing import Any, NamedTuple

import jax
import numpy as np

from jaxmle.analysis.collinear import collinear_error
from jaxmle.analysis.driver import Run
from jaxmle.core.errors import DegenerateError, EstimationError, OutOfBudgetError
from jaxmle.core.family import Problem
from jaxmle.core.status import Code
from jaxmle.estimation import hull, probes
from jaxmle.networks.gaps import Crossing
from jaxmle.networks.packing import Packing

FAR = 20.0
"""How far θ is moved toward an infinite estimate, in the units of `Start.units`."""

_departures = jax.jit(probes.departures)
_unmoved = jax.jit(probes.unmoved)


class Recession(NamedTuple):
    runaway: np.ndarray
    """As in `Outcome`."""
    step: np.ndarray
    """A long step along which the likelihood rises."""


def recession(run: Run) -> Recession | None:
    """Which way the likelihood rises without end, if it does.

    None if states lie on all sides of the data after all, so that the chains were only stuck.
    """
    runaway = np.zeros(run.family.parameters)
    if run.status != Code.boundary:
        return Recession(runaway, 0 * runaway)
    flat = np.asarray(run.search.flat)
    rows = np.asarray(_departures(run.family, run.task, run.search, run.pushed))[:, flat.any(0)]
    flat, length = flat[:, flat.any(0)], hull.lengths(rows)
    cone = (rows / np.maximum(length, 1e-300)[:, None])[length > 1e-6 * length.max()]
    inside, face = hull.recession(cone, np.ones(len(cone)))
    if face.any():
        return None
    involved = _involved(run, flat)
    runaway[involved] = hull.limits(cone, inside, flat[involved])
    # A decay that never ran anywhere is flat only because its term has dropped out.
    travelled = np.abs(np.asarray(run.search.estimate.theta) - np.asarray(run.family.origin))
    runaway[involved & ~run.family.linear & (travelled < 3)] = np.nan
    # Where a sign is open, the draws may not show all that bounds the cone.
    far = 0 if np.isnan(runaway).any() else FAR / np.linalg.norm(inside)
    return Recession(runaway, far * flat @ inside)


def failure(problem: Problem, packing: Packing, run: Run) -> EstimationError:
    """The error for a search that ended without an estimate."""
    if run.status == Code.out_of_budget:
        return OutOfBudgetError(
            f"time ran out after {run.steps:,} steps. To go on, pass this error's `state` to `fit` "
            "as `init`, with a larger `max_time`.",
            run._replace(names=problem.names),
        )
    if run.status == Code.collinear:
        still = _unmoved(run.family, run.task, run.search, run.pushed)
        involved = _involved(run, still)[packing.parameters]
        return collinear_error(list(np.array(problem.parameter_names)[involved]))
    evidence, advice = _evidence(problem, packing, run), _advice(problem, packing, run)
    return DegenerateError(f"the model is degenerate: {evidence} {advice}")


def explained(run: Run) -> bool:
    """Whether a failure has a likely cause other than modes that lie far apart."""
    return isinstance(run.family, Crossing) or bool(_strayed(run).any())


def _advice(problem: Problem, packing: Packing, run: Run) -> str:
    if isinstance(run.family, Crossing):
        names = np.array(problem.statistic_names)[np.asarray(run.family.closed)[packing.statistics]]
        listed = ", ".join(names[:8]) + ", ..." * (len(names) > 8)
        return f"First leave out the counts that never occur in the data: {listed}."
    psi = np.asarray(run.search.psi)[packing.parameters]
    for k in np.flatnonzero(_strayed(run)[packing.parameters]):
        return (
            f"{problem.parameter_names[k]} went to {psi[k]:.3g}, so the data may not "
            f"determine it. First fix the decay, with fixed=TRUE. If that fails: {problem.advice}"
        )
    return problem.advice


def _strayed(run: Run) -> np.ndarray:
    """A mask of the decays that a failed search has driven toward zero or far upward."""
    if run.status != Code.degenerate or run.pushed is not None or run.family.linear.all():
        return np.zeros(run.family.parameters, bool)
    psi, origin = np.asarray(run.search.psi), np.asarray(run.family.origin)
    return ~run.family.linear & ((psi < 0.2) | (psi > origin + 2))


def _involved(run: Run, directions: np.ndarray) -> np.ndarray:
    """A mask of the parameters that take part in these directions, whatever their units."""
    share = np.linalg.norm(directions, axis=1) / np.linalg.norm(run.task.units, axis=1)
    return share > 1e-4 * share.max()


def _evidence(problem: Problem, packing: Packing, run: Run) -> str:
    assert run.last is not None

    def own(statistics: Any) -> np.ndarray:
        return np.asarray(statistics)[..., : len(run.task.centre)][..., packing.statistics]

    observed, psi = own(run.task.centre), np.asarray(run.search.psi)[packing.parameters]

    def against_data(statistics: np.ndarray) -> str:
        ratio = np.abs(statistics - observed) / (np.abs(observed) + 1)
        return " and ".join(
            f"{problem.statistic_names[k]} {statistics[k]:,.6g} (observed {observed[k]:,.6g})"
            for k in sorted(np.argsort(-ratio, kind="stable")[:2])
        )

    pairs = list(zip(problem.parameter_names, psi, strict=True))
    at = ", ".join(f"{name} = {value:.3g}" for name, value in pairs[:6]) + ", ..." * (
        len(pairs) > 6
    )
    if run.lost is not None:
        return (
            f"at {at}, chains that start at the data stay near them, but a chain that starts "
            f"elsewhere stays at {against_data(own(run.lost))}. That mode may hold most of the "
            "mass."
        )
    if run.dominated:
        return (
            f"at {at}, chains stay near the data for a while, but nearly all the mass is at about "
            f"{against_data(own(run.family.extreme()).round())}."
        )
    if run.pushed is not None:
        return f"at {at}, chains that start at the data cannot get away from them to other states."
    ends = own(run.last.statistics)[:, -1]
    farthest = ends[np.argmax((np.abs(ends - observed) / (np.abs(observed) + 1)).max(1))]
    setbacks = int(run.search.setbacks)
    return (
        f"no coefficients made the chains resemble the data in {int(run.search.rounds)} rounds"
        + (f", and they ran away in {setbacks}" if setbacks else "")
        + f". Near {at}, one ended at {against_data(farthest)}."
    )
