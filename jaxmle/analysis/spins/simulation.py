"""Draw rows from a model."""

from typing import Any

import jax
import numpy as np
import pandas as pd

from jaxmle.analysis.simulation import Request
from jaxmle.analysis.spins.estimate import SPLIT, Watch
from jaxmle.core.errors import DegenerateError
from jaxmle.core.rows import RowProblem
from jaxmle.sampling.lanes import MOST_CORRELATION, Lanes, SplitError


def draw(problem: RowProblem, theta: np.ndarray, n: int, seed: int, watch: Watch) -> np.ndarray:
    """The codes of n rows: independent ones if the states can be listed, else nearly so."""
    design, random = problem.design, np.random.default_rng(seed)
    if (states := design.enumeration()) is not None:
        logs = states.products(theta)
        weights = np.exp(logs - logs.max())
        index = random.choice(len(weights), n, p=weights / weights.sum())
        shape = (design.values,) * problem.codes.shape[1]
        return np.array(np.unravel_index(index, shape), np.int8).T
    with jax.enable_x64(True):
        chains = Lanes(design.family, problem.codes, design.values, random, watch)
        try:
            chains.settle(theta)
        except SplitError:
            raise DegenerateError(SPLIT) from None
        parts: list[np.ndarray] = []
        while sum(map(len, parts)) < n:
            block = np.asarray(chains.block(theta))[:: -2 * int(MOST_CORRELATION)]
            parts.extend(block.swapaxes(1, 2)[:, random.permutation(block.shape[2])])
    return np.concatenate(parts)[:n]


def simulated(model: Any, problem: RowProblem, request: Request) -> Any:
    """The simulator of rows."""
    codes = draw(problem, request.theta, request.n, request.seed, Watch(request.deadline))
    if request.statistics:
        return pd.DataFrame(problem.design.statistics(codes), columns=problem.statistic_names)
    return model.decode(problem.data, problem.design.in_order(codes))
