"""Fit one set of coefficients to many networks."""

from typing import Any

import jax
import numpy as np

from jaxmle.analysis import exact, sampled
from jaxmle.analysis.arguments import Options
from jaxmle.analysis.fit import fit
from jaxmle.analysis.populations.design import study
from jaxmle.analysis.populations.members import seeds
from jaxmle.analysis.populations.model import Pooled, PooledProblem, poolable
from jaxmle.analysis.populations.pooled_fit import PooledFit
from jaxmle.analysis.populations.random_fit import RandomFit
from jaxmle.analysis.progress import Progress
from jaxmle.analysis.results import Fit, Outcome
from jaxmle.analysis.simulation import draw
from jaxmle.core.errors import DegenerateError, InputError
from jaxmle.core.family import Model
from jaxmle.networks.gaps import Crossing, crossing

DRAWS = 256
GAP = (
    "pooled chains cannot pass through a count at -inf. Leave out the degrees and numbers of "
    "partners that never occur."
)


def fit_pooled(
    model: Model,
    networks: Any,
    covariates: Any = None,
    *,
    effects: Any = None,
    robust: bool = True,
    seed: int = 0,
    precision: float = 0.05,
    method: str = "auto",
    init: Any = None,
    max_time: float | None = None,
    progress: bool | None = None,
) -> PooledFit:
    """Maximise the summed log-likelihood of independent networks.

    They may differ in size and in the levels of their attributes. A network that has no estimate
    of its own still counts. The verdicts are those of `fit`.

    Args:
        networks: A dict from labels to networks, or a list.
        covariates: Facts about whole networks: a DataFrame indexed by label, or a dict of columns.
            Text and categoricals are compared with their first level, and numbers are used as they
            are. If only `effects` is given, it is the `subjects` that `read_networks` found.
        effects: The covariates that modify the coefficients; by default all. A list of names
            modifies every term, and `{"group": ["edges", "gwesp"]}` only some. "log_size", the
            logarithm of the number of nodes, is always at hand.
        robust: Whether `stderr`, tests and intervals allow for networks that differ more than the
            model says. They then rest on the number of networks. The fit shows both errors.
        seed, precision, method, init, max_time, progress: As for `fit`.

    >>> import jaxmle as jm
    >>> nets = [jm.Network([(0, k) for k in range(1, size)]) for size in (4, 5, 6, 8)]
    >>> jm.fit_pooled(jm.ERGM("edges"), nets, effects="log_size").coef.round(2).to_dict()
    {'edges': 2.09, 'edges:log_size': -1.54}
    """
    model = poolable(model)
    if not isinstance(robust, bool):
        raise InputError(f"robust must be True or False, not {robust!r}")
    data, found = study(networks, covariates, effects)
    result = fit(
        Pooled(model, tuple(data), found, robust),
        data,
        seed=seed,
        precision=precision,
        method=method,
        init=init,
        max_time=max_time,
        progress=progress,
    )
    assert isinstance(result, PooledFit)
    return result


def estimate(
    problem: PooledProblem, options: Options, seed: int, deadline: float, progress: Progress
) -> Outcome | None:
    """Exactly if that can be done. Else by the general search, with checks of single networks."""
    precision, method, start, penalty, target, optimizer = options
    found = exact.attempt(problem, options)
    if found is not None or method == "exact" or target is not None:
        return found
    _check_gaps(problem)
    found = sampled.estimate(
        problem, seed, precision, start, optimizer, deadline, progress, penalty
    )
    _check_modes(problem, found, seed)
    return found


def results(model: Pooled, data: Any, problem: PooledProblem, outcome: Outcome) -> Fit:
    """Only random effects add details to an outcome."""
    return (PooledFit if outcome.details is None else RandomFit)(model, data, problem, outcome)


def _check_gaps(problem: PooledProblem) -> None:
    """Refuse to sample if no network has some count that chains would have to pass through."""
    closed: Any = True
    for member in problem.members:
        gaps = crossing(member.family)
        closed = closed & (isinstance(gaps, Crossing) and gaps.closed)
        if not np.any(closed):
            return
    raise DegenerateError(GAP)


_extreme = jax.jit(lambda family: family.extreme())


def _check_modes(problem: PooledProblem, found: Outcome, seed: int) -> None:
    """Refuse a fit whose chains missed a part of some network's graphs.

    The solver looks for modes of the pool as a whole. Here a member whose complete graph may
    matter is simulated by itself, which searches its modes.
    """
    (theta, cov, _), trace = found.estimate, found.trace
    assert trace is not None
    (eta, jacobian), means = exact.natural(problem.family, theta), trace.mean((0, 1))
    misses, own_seeds = {}, seeds(seed, len(problem.members))
    for k, (label, own) in enumerate(zip(problem.data, problem.positions, strict=True)):
        family = problem.members[k].family.parts()[0]
        gaps = crossing(family)
        if isinstance(gaps, Crossing) and (eta[own][gaps.closed] < -10).any():
            raise DegenerateError(GAP)
        extreme = _extreme(family)
        if extreme is None or (np.asarray(extreme) - means[own]) @ eta[own] < 0:
            continue
        try:
            draws = draw(family, problem.designs[k] @ theta, DRAWS, own_seeds[k], keep=None)[0]
        except DegenerateError as error:
            raise DegenerateError(f"for network {label!r}, {error}") from None
        misses[label] = (draws.mean(0) - means[own]) @ jacobian[own]
    miss = sum(misses.values(), 0 * theta)
    # By chance this is a chi-square over the effective draws of both, which may be as few as 64.
    if miss @ cov @ miss > (2 * len(theta) + 20) / 50:
        worst = max(misses, key=lambda label: misses[label] @ cov @ misses[label])
        raise DegenerateError(
            f"the model is degenerate: network {worst!r} has a mode that the pooled chains "
            f"missed. {problem.advice}"
        )
