"""The exact log-likelihood of independent sites that each take one of many values."""

from typing import Any, NamedTuple

import numpy as np

from jaxmle.estimation.exact_likelihoods import gram


class Tabled(NamedTuple):
    """l(β) = constant − Σ sites · log Σ exp(base + rows β), over groups of alike sites.

    A group has a row for each value: its statistics, less their mean in the group's data. Methods
    as in `Summed`, which is the case of one group.
    """

    rows: Any
    base: np.ndarray
    group: np.ndarray
    """Of each row, in ascending order."""
    sites: np.ndarray
    constant: float

    def log_sums(self, weights: np.ndarray) -> np.ndarray:
        """log Σ exp(weights) for each group."""
        starts = np.searchsorted(self.group, np.arange(len(self.sites)))
        largest = np.maximum.reduceat(weights, starts)
        return largest + np.log(np.add.reduceat(np.exp(weights - largest[self.group]), starts))

    def value(self, beta: np.ndarray) -> float:
        return self.constant - self.sites @ self.log_sums(self.base + self.rows @ beta)

    def derivatives(self, beta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        from scipy.sparse import csr_array

        weights = self.base + self.rows @ beta
        chances = np.exp(weights - self.log_sums(weights)[self.group])
        means = csr_array((chances, (self.group, np.arange(len(chances))))) @ self.rows
        squares = gram(self.rows, chances * self.sites[self.group])
        return -self.sites @ means, squares - gram(means, self.sites)

    def guess(self, basis: np.ndarray) -> np.ndarray:
        return np.zeros(len(basis))

    def resolution(self) -> float:
        return 0.0

    def differences(self) -> Any:
        return self.rows

    def transformed(self, matrix: np.ndarray) -> "Tabled":
        factor = matrix if isinstance(self.rows, np.ndarray) else type(self.rows)(matrix)
        return self._replace(rows=self.rows @ factor)

    def anchored(self, beta: np.ndarray) -> "Tabled":
        return self

    def signs(self) -> np.ndarray:
        return np.ones(len(self.base))

    def log_surplus(self, beta: np.ndarray, face: np.ndarray) -> np.ndarray:
        weights = self.base + self.rows @ beta
        totals = self.log_sums(np.where(face, weights, -np.inf)) - np.log(self.sites)
        return weights - totals[self.group]

    def on_face(self, face: np.ndarray) -> "Tabled":
        return self._replace(rows=self.rows[face], base=self.base[face], group=self.group[face])
