"""A hurdle model in two steps: which ties there are, and then their log weights."""

import time
from typing import Any

import jax
import numpy as np
import pandas as pd

from jaxmle.analysis.arguments import Options
from jaxmle.analysis.driver import Run
from jaxmle.analysis.ensemble import with_ensemble
from jaxmle.analysis.exact import natural
from jaxmle.analysis.progress import Progress
from jaxmle.analysis.results import Outcome
from jaxmle.analysis.simulation import Request, draw
from jaxmle.analysis.valued import fitting
from jaxmle.analysis.valued.simulation import check_bounded, unleashed
from jaxmle.core.errors import InputError, OutOfBudgetError
from jaxmle.core.family import Problem, observed_statistics
from jaxmle.estimation.local import Estimate
from jaxmle.networks.dyad_tables import as_matrix
from jaxmle.networks.ergm import ERGM
from jaxmle.networks.network import Network
from jaxmle.networks.reading import statistics_of
from jaxmle.networks.valued.assembly import moved_to
from jaxmle.networks.valued.hurdle import MOST_LOG, LogWeights
from jaxmle.networks.valued.model import HurdleProblem
from jaxmle.networks.valued.tables import design
from jaxmle.sampling.chains import sample

BURN_IN = 8
"""Of the log weights on new ties, in autocorrelation times."""


def estimate(
    problem: HurdleProblem, options: Options, seed: int, deadline: float, progress: Progress
) -> Outcome | None:
    """Each part by itself, unless a penalty may join them. Needs float64 on."""
    if options.target is not None or options.penalty is not None:
        return None
    if not len(problem.data.ties):
        raise InputError("the network has no tie, so it has no weight to fit a hurdle model to")
    parts, start = (problem.presence, problem.weights), options.init
    starts: Any = [None, None]
    if isinstance(start, Run):
        starts = [None, start] if isinstance(start.family, LogWeights) else [start, None]
    elif start is not None:
        starts = np.split(start, [problem.presence.family.parameters])
    found: list[Any] = [
        fitting.estimate(part, options._replace(init=starts[k]), seed ^ k, deadline, progress)
        for k, part in enumerate(parts)
    ]
    return _joined(found, *parts)


def _joined(found: list[Outcome], *problems: Problem) -> Outcome:
    """The outcome of two independent parts. The trace of an exact one is NaN."""
    from scipy.linalg import block_diag

    first, second = (outcome.estimate for outcome in found)
    theta = np.concatenate([first.theta, second.theta])
    errors = (block_diag(a, b) for a, b in zip(first[1:], second[1:], strict=True))
    runaway = np.concatenate([outcome.runaway for outcome in found])
    whole = Outcome(Estimate(theta, *errors), runaway, sum(outcome.steps for outcome in found))
    traces = [outcome.trace for outcome in found if outcome.trace is not None]
    if not traces:
        return whole._replace(loglik=sum(outcome.loglik or 0.0 for outcome in found))
    chains, draws = len(traces[0]), min(trace.shape[1] for trace in traces)
    columns = [
        np.full((chains, draws, len(problem.statistic_names)), np.nan)
        if outcome.trace is None
        else outcome.trace[:, :draws]
        for outcome, problem in zip(found, problems, strict=True)
    ]
    return whole._replace(trace=np.concatenate(columns, axis=-1))


def simulated(model: ERGM, problem: HurdleProblem, request: Request) -> Any:
    """The simulator of hurdle models."""
    statistics, networks = drawn(problem, request)
    if not request.statistics:
        return networks
    # A curved term's chains track other statistics than those that users know.
    ties = statistics_of(model.presence, problem.presence.data, [x.ties for x in networks])
    names = problem.weights.statistic_names
    return ties.join(pd.DataFrame(statistics[:, -len(names) :], columns=names))


def drawn(problem: HurdleProblem, request: Request) -> tuple[np.ndarray, list[Network]]:
    """The statistics of the draws, and the networks."""
    ties, weights, network = problem.presence, problem.weights, problem.data
    theta, n, seed, _, deadline, _ = request
    first, second = np.split(theta, [ties.family.parameters])
    if not second[-1] > 0:
        raise InputError(f"sigma must be positive, not {second[-1]:g}")
    family = unleashed(weights, second)
    counts, graphs = draw(ties.family, first, n, seed, deadline=deadline)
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
            check_bounded(weights, totals if np.abs(values).max(initial=0) < MOST_LOG else np.nan)
            sums.append(totals)
            networks.append(each.with_ties(each.ties, np.exp(values)))
    return np.hstack([counts, sums]), networks


def _at_random(
    family: LogWeights, network: Network, theta: np.ndarray, room: int, random: np.random.Generator
) -> LogWeights:
    """The family on these ties, at a draw from the separable terms alone."""
    family = moved_to(family, network, np.zeros(len(network.ties)), room)
    table = design(family, np.arange(len(family.terms)) < len(family.terms) - 1)
    assert table is not None
    slopes = natural(family, theta)[0] * theta[-1] ** 2
    means = as_matrix(table.columns, table.values, len(slopes)) @ slopes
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
