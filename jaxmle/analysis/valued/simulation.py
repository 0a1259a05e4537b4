"""Draw weighted networks from a valued model."""

from functools import partial
from typing import Any

import jax
import numpy as np
import pandas as pd

from jaxmle.analysis.simulation import Request, draw
from jaxmle.analysis.valued.fitting import check_proper
from jaxmle.core.errors import DegenerateError
from jaxmle.core.family import Model, Problem
from jaxmle.networks.network import Network
from jaxmle.networks.valued.family import ValuedFamily


def simulated(model: Model, problem: Problem, request: Request) -> Any:
    """The simulator of valued networks."""
    statistics, networks = drawn(problem, request)
    if request.statistics:
        return pd.DataFrame(statistics, columns=problem.statistic_names)
    return networks


def drawn(problem: Problem, request: Request) -> tuple[np.ndarray, list[Network]]:
    """The statistics of the draws, and the networks unless only statistics are asked for."""
    family, (theta, n, seed, *_) = unleashed(problem, request.theta), request
    keep = None if request.statistics else partial(_weighted_ties, family)
    statistics, rows = draw(family, theta, n, seed, keep, request.deadline)
    check_bounded(problem, statistics)
    return statistics, [problem.data.with_ties(x[:, :2].astype(int), x[:, 2]) for x in rows]


def _weighted_ties(family: ValuedFamily, states: Any) -> list[np.ndarray]:
    leaves, tree = jax.tree.flatten(jax.device_get(states))
    return [family.data_of(jax.tree.unflatten(tree, one)) for one in zip(*leaves, strict=True)]


def check_bounded(problem: Problem, statistics: Any) -> None:
    """Raise a `DegenerateError` if a chain ran away, which leaves its statistics NaN."""
    if np.isnan(statistics).any():
        raise DegenerateError(f"the simulated weights grow beyond all bounds. {problem.advice}")


def unleashed(problem: Problem, theta: np.ndarray) -> Any:
    """The family, with chains that may go anywhere the model takes them, if it is one at θ."""
    family: Any = problem.family
    with jax.enable_x64(True):
        check_proper(problem, theta)
    return family.unleashed()
