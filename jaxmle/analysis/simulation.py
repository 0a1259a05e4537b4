"""Draw data from a model."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxmle.analysis.arguments import (
    checked_count,
    checked_model,
    checked_seed,
    coefficients,
    deadline_after,
)
from jaxmle.analysis.ensemble import Ensemble, with_ensemble
from jaxmle.analysis.exact import natural
from jaxmle.analysis.kinds import KINDS, imported
from jaxmle.core.errors import InputError, suggestion
from jaxmle.core.family import Family, Model, Problem
from jaxmle.core.xla import make_room
from jaxmle.networks.reading import statistics_of, ties_of

SPACING = 1.5
"""Between draws, in autocorrelation times. It leaves a correlation of about 0.05."""
OUTPUTS = ("data", "networks", "statistics")


class Request(NamedTuple):
    """What a kind's simulator is asked for."""

    theta: np.ndarray
    n: int
    seed: int
    statistics: bool = False
    """Whether to return a table of statistics in place of the data sets."""
    deadline: float = math.inf
    memory: float | None = None
    """The autocorrelation time, if a fit has measured it and found no other mode."""


def simulate(
    model: Model,
    data: Any,
    coef: Any,
    n: int = 1,
    *,
    seed: int = 0,
    output: str = "data",
    max_time: float | None = None,
) -> Any:
    """Draw `n` nearly independent data sets from the model at the coefficients `coef`.

    The burn-in and the spacing of the draws follow from the chains' measured autocorrelation.

    Args:
        data: It gives the nodes, their attributes, what the constraints keep, and where the
            chains start. An empty network will do.
        coef: In order or by name.
        output: "data" or "networks" for a list of `Network`s, or an array with a row of spins per
            draw. "statistics" for a DataFrame with a row per draw, as `statistics` names them.
        max_time: Seconds after which to give up.

    >>> import jaxmle as jm
    >>> nodes = jm.Network([], size=20)
    >>> draws = jm.simulate(jm.ERGM("edges"), nodes, [0.0], 1000, output="statistics")
    >>> round(float(draws["edges"].mean()) / 190, 2)
    0.5
    """
    make_room()
    problem = checked_model(model).bind(data)
    theta = coefficients(coef, problem)
    return simulated(model, problem, theta, n, seed, output, max_time)


def simulated(
    model: Model,
    problem: Problem,
    theta: Any,
    n: int,
    seed: int,
    output: str,
    max_time: float | None,
    memory: float | None = None,
) -> Any:
    """`simulate`, for a problem that is at hand. `memory` is as in a `Request`."""
    if output not in OUTPUTS:
        raise InputError(f"output is one of {OUTPUTS}.{suggestion(str(output), OUTPUTS)}")
    n, seed, deadline = checked_count(n), checked_seed(seed), deadline_after(max_time)
    request = Request(np.asarray(theta, float), n, seed, output == "statistics", deadline, memory)
    return imported(KINDS[problem.kind].simulator)(model, problem, request)


def of_networks(model: Model, problem: Problem, request: Request) -> Any:
    """The simulator of binary networks."""
    family, (theta, n, seed, *_) = problem.family.parts()[0], request
    # A curved term's chains track other statistics than those that users know.
    tracked = request.statistics and family.linear.all()
    keep = None if tracked else ties_of
    statistics, graphs = draw(family, theta, n, seed, keep, request.deadline, request.memory)
    if tracked:
        return pd.DataFrame(statistics, columns=problem.statistic_names)
    if request.statistics:
        return statistics_of(model, problem.data, graphs)
    return [problem.data.with_ties(ties) for ties in graphs]


def draw(
    family: Family,
    theta: Any,
    n: int,
    seed: int,
    keep: Callable[[Any], list[np.ndarray]] | None = ties_of,
    deadline: float = math.inf,
    memory: float | None = None,
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The statistics of n draws, and what `keep` reads from each batch of their states."""
    n, eta = checked_count(n), natural(family, theta)[0]

    def work(ensemble: Ensemble) -> tuple[np.ndarray, list[np.ndarray]]:
        ensemble.aim(eta)
        known = memory or ensemble.settle().memory
        spacing = SPACING * max(known, 2 * ensemble.sweep)
        if memory:
            ensemble.spaced(1, spacing)
        else:
            ensemble.check_mass()
        each, parts, kept = math.ceil(n / ensemble.chains), [], []
        for count in [1] * each if keep else [each]:
            parts.append(ensemble.spaced(count, spacing))
            if keep:
                kept += [each for states in ensemble.current() for each in keep(states)]
        statistics = np.concatenate(parts, axis=1).swapaxes(0, 1)
        return statistics.reshape(-1, len(eta))[:n], kept[:n]

    return with_ensemble(work, family, seed, deadline, eta)
