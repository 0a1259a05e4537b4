"""Forms of a likelihood that need no sampling. `Problem.exact` returns one."""

from typing import NamedTuple

import numpy as np


class Census(NamedTuple):
    """All states of a family, grouped by their statistics.

    log Z(η) = log Σₖ exp(`log_counts`ₖ + η · `statistics`ₖ).

    >>> coin = Census(np.array([[0], [1], [2]]), np.log([1, 2, 1]), observed=np.array([1]))
    """

    statistics: np.ndarray
    """Shaped (groups, statistics)."""
    log_counts: np.ndarray
    """The logarithm of the number of states in each group."""
    observed: np.ndarray | None = None
    """The statistics of the data: the mean over the family's independent observations."""
    completions: "Census | None" = None
    """If some data are missing: the states that agree with the rest, in place of `observed`."""
    log_weight: float = 0.0
    """log h(data), if states do not weigh alike and `log_counts` are of their summed weights."""
