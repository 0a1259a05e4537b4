"""Sums over all states of a pairwise model, as matrix products.

Split the sites in two. Each term xᵢ or xᵢxⱼ is a function of the left half times a function of
the right, and few such functions occur. So with the states as a left × right matrix P, all
moments are entries of Uᵀ P V. For 20 spins that takes milliseconds.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from jaxmle.core.rows import Enumeration


def all_codes(values: int, sites: int) -> np.ndarray:
    """Every possible row, in order."""
    return np.indices((values,) * sites, np.int8).reshape(sites, -1).T


class _Side(NamedTuple):
    functions: np.ndarray
    """The distinct functions of one half, shaped (its states, functions)."""
    which: np.ndarray
    """The function for each term, or for each pair of terms."""

    @staticmethod
    def of(columns: np.ndarray) -> "_Side":
        # Sums of small integers are exact, so equal columns have equal marks.
        marks = np.random.default_rng(0).integers(2**40, size=len(columns)) @ columns.astype(int)
        _, first, which = np.unique(marks, return_index=True, return_inverse=True)
        return _Side(columns[:, first].astype(float), which)

    def squared(self) -> "_Side":
        count, small = self.functions.shape[1], self.functions.astype(np.int8)
        products = _Side.of((small[:, :, None] * small[:, None, :]).reshape(len(small), -1))
        which = products.which.reshape(count, count)[np.ix_(self.which, self.which)]
        return _Side(products.functions, which)


class Halves(Enumeration):
    """For terms that multiply two features, given as (site, feature); site −1 stands for 1.

    `fold` is a sparse matrix that adds the terms up to the statistics.
    """

    def __init__(self, table: np.ndarray, size: int, terms: np.ndarray, fold: Any) -> None:
        def side(start: int, end: int) -> _Side:
            features = table[all_codes(len(table), end - start)].astype(np.int8)
            inside = (start <= terms[..., 0]) & (terms[..., 0] < end)
            factors = features[:, np.where(inside, terms[..., 0] - start, 0), terms[..., 1]]
            return _Side.of(np.where(inside, factors, 1).prod(-1))

        self._sides, self._fold = (side(0, size // 2), side(size // 2, size)), fold

    @cached_property
    def _squares(self) -> tuple[_Side, _Side]:
        return self._sides[0].squared(), self._sides[1].squared()

    def products(self, theta: np.ndarray) -> np.ndarray:
        left, right = self._sides
        matrix = np.zeros((left.functions.shape[1], right.functions.shape[1]))
        np.add.at(matrix, (left.which, right.which), self._fold.T @ theta)
        return (left.functions @ matrix @ right.functions.T).ravel()

    def sums(self, weights: np.ndarray) -> np.ndarray:
        return self._fold @ _moments(*self._sides, weights)

    def gram(self, weights: np.ndarray) -> np.ndarray:
        return self._fold @ (self._fold @ _moments(*self._squares, weights)).T


def _moments(left: _Side, right: _Side, weights: np.ndarray) -> np.ndarray:
    matrix = left.functions.T @ weights.reshape(len(left.functions), -1) @ right.functions
    return matrix[left.which, right.which]
