"""Forms of a likelihood that need no sampling. `Problem.exact` returns one."""

from typing import Any, NamedTuple

import numpy as np


class Census(NamedTuple):
    """All states of a family, grouped by their statistics.

    log Z(η) = log Σₖ exp(log_countsₖ + η · statisticsₖ).

    >>> coin = Census(np.array([[0], [1], [2]]), np.log([1, 2, 1]), observed=np.array([1]))
    """

    statistics: np.ndarray
    """Shaped (groups, statistics)."""
    log_counts: np.ndarray
    """The logarithm of the number of states in each group."""
    observed: np.ndarray | None = None
    """The statistics of the data: the mean over the family's independent observations."""
    completions: np.ndarray | None = None
    """If some data are missing: `log_counts` of the states that agree with the rest."""
    log_weight: float = 0.0
    """log h(data), if states do not weigh alike and `log_counts` are of their summed weights."""
    names: tuple[str, ...] = ()
    """The names of the statistics, for the results of `jaxmle.exact`."""


class Logistic(NamedTuple):
    """Independent sites in groups of alike ones: P(site on) = sigmoid(η · its row of `change`)."""

    change: Any
    """Shaped (groups, statistics): a NumPy array, or a SciPy sparse one if it is mostly zero."""
    on: np.ndarray
    """How many sites of each group are on in the data."""
    off: np.ndarray
    unknown: np.ndarray
    frozen: np.ndarray
    """The statistics when all sites that can change are off."""


Form = Census | Logistic
