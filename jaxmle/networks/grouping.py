"""Merge the equal rows of a table."""

import numpy as np
import pandas as pd


def merged(keys: np.ndarray, *weights: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """The position of one of each distinct row of `keys`, and the sums of `weights` over each."""
    group, groups = np.zeros(len(keys), np.int64), min(len(keys), 1)
    for column in keys.T:
        if groups < len(keys) and (column != column[0]).any():
            codes, values = pd.factorize(column, use_na_sentinel=False)
            group, values = pd.factorize(group * len(values) + codes)
            groups = len(values)
    chosen = np.zeros(groups, np.int64)
    chosen[group] = np.arange(len(keys))
    return chosen, [np.bincount(group, weight, groups) for weight in weights]
