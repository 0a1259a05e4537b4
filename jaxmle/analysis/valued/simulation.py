"""Draw weighted networks from a valued model."""

import math
import time
from dataclasses import replace
from typing import Any

import jax
import numpy as np
import pandas as pd

from jaxmle.analysis.ensemble import natural, with_ensemble
from jaxmle.analysis.simulation import draw
from jaxmle.analysis.valued.fitting import check_proper, parts
from jaxmle.core.errors import DegenerateError, InputError, OutOfBudgetError
from jaxmle.core.family import Problem, observed_statistics
from jaxmle.networks.dyad_tables import _matrix
from jaxmle.networks.ergm import ERGM
from jaxmle.networks.network import Network
from jaxmle.networks.reading import statistics_of
from jaxmle.networks.valued.assembly import LARGEST, moved_to
from jaxmle.networks.valued.counts import CountFamily
from jaxmle.networks.valued.hurdle import LogWeights
from jaxmle.networks.valued.tables import design
from jaxmle.sampling.chains import sample

BURN_IN = 8
"""Of the log weights on new ties, in autocorrelation times."""
MOST_LOG = 700.0
"""A float holds no weight whose logarithm is much larger."""


def simulated(
    model: Any, problem: Problem, theta: Any, n: int, seed: int, output: str, deadline: float
) -> Any:
    """`jaxmle.simulate`, for an ERGM with a reference."""
    keep = output != "statistics"
    statistics, networks = drawn(model, problem, theta, n, seed, keep, deadline)
    if keep:
        return networks
    if not model.is_hurdle:
        return pd.DataFrame(statistics, columns=problem.statistic_names)
    # A curved term's chains track other statistics than those that users know.
    ties = statistics_of(model.presence, problem.data._binary(), [x.ties for x in networks])
    names = model.weights_on(problem.data).statistic_names
    return ties.join(pd.DataFrame(statistics[:, -len(names) :], columns=names))


def drawn(
    model: ERGM,
    problem: Problem,
    theta: np.ndarray,
    n: int,
    seed: int,
    keep: bool = True,
    deadline: float = math.inf,
) -> tuple[np.ndarray, list[Network]]:
    """The statistics of n draws and, if `keep` or the model is a hurdle, the networks."""
    network = problem.data
    if not model.is_hurdle:
        family = _unleashed(problem, theta)
        statistics, rows = draw(family, theta, n, seed, keep, deadline)
        _check_bounded(problem, statistics)
        return statistics, [network.with_ties(x[:, :2].astype(int), x[:, 2]) for x in rows]
    ties, weights = parts(model, problem)
    first, second = np.split(np.asarray(theta), [ties.family.parameters])
    if not second[-1] > 0:
        raise InputError(f"sigma must be positive, not {second[-1]:g}")
    family = _unleashed(weights, second)
    counts, graphs = draw(ties.family, first, n, seed, True, deadline)
    bare, room = [network.with_ties(graph) for graph in graphs], max(map(len, graphs))
    random, networks = np.random.default_rng([seed, 1]), []
    sums: list[np.ndarray] = []
    with jax.enable_x64(True):
        sweeps = None
        if not family.separable:
            densest = max(bare, key=lambda each: len(each.ties))
            start = _at_random(family, densest, second, room, random)
            sweeps = _memory(start, second, seed, deadline)
        for each in bare:
            if time.monotonic() > deadline:
                raise OutOfBudgetError(f"time ran out after {len(sums)} draws. Raise `max_time`.")
            here = _at_random(family, each, second, room, random)
            if sweeps is None:
                values, totals = here.values[: here.tie_count], observed_statistics(here)
            else:
                values, totals = _burnt_in(here, second, sweeps, random)
            _check_bounded(weights, totals if np.abs(values).max(initial=0) < MOST_LOG else np.nan)
            sums.append(totals)
            networks.append(each.with_ties(each.ties, np.exp(values)))
    return np.hstack([counts, sums]), networks


def _check_bounded(problem: Problem, statistics: Any) -> None:
    if np.isnan(statistics).any():
        raise DegenerateError(f"the simulated weights grow beyond all bounds. {problem.advice}")


def _unleashed(problem: Problem, theta: np.ndarray) -> Any:
    """The family, with chains that may go anywhere the model takes them."""
    with jax.enable_x64(True):
        check_proper(problem, np.asarray(theta, float))
    return unleashed(problem.family)


def unleashed(family: Any) -> Any:
    """The same family, with nothing to keep its chains near the data."""
    if not isinstance(family, CountFamily):
        return replace(
            family, leash=np.float64(MOST_LOG if isinstance(family, LogWeights) else LARGEST)
        )
    reach = np.float64(min(max(map(abs, family.reference.bounds)), LARGEST))
    return replace(family, leash=np.float64(LARGEST), reach=reach, most_ties=np.int32(2**31 - 1))


def _at_random(
    family: LogWeights, network: Network, theta: np.ndarray, room: int, random: np.random.Generator
) -> LogWeights:
    """The family on these ties, at a draw from the separable terms alone."""
    family = moved_to(family, network, np.zeros(len(network.ties)), room)
    table = design(family, np.arange(len(family.terms)) < len(family.terms) - 1)
    assert table is not None
    slopes = natural(family, theta)[0] * theta[-1] ** 2
    means = _matrix(table.columns, table.values, len(slopes)) @ slopes
    return moved_to(family, network, random.normal(means, theta[-1]), room)


def _memory(family: LogWeights, theta: np.ndarray, seed: int, deadline: float) -> float:
    """The sweeps that one effective draw takes."""

    def work(ensemble: Any) -> float:
        ensemble.aim(natural(family, theta)[0])
        return ensemble.settle().memory / ensemble.sweep

    return with_ensemble(work, family, seed, deadline)


def _burnt_in(
    family: LogWeights, theta: np.ndarray, sweeps: float, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The log weights after one chain has forgotten its start, and their statistics."""
    steps = min(int(BURN_IN * (sweeps + 2) * family.sweep), 2**30)
    key = jax.random.key(random.integers(2**32))
    draws = sample(key, family, theta, chains=1, draws=1, interval=1, burn_in=steps)
    state = jax.tree.map(lambda leaf: leaf[0], jax.device_get(draws.states))
    return family.data_of(state)[:, 2], np.asarray(draws.statistics)[0, 0]
