"""The exact likelihood of independent rows, from sums over all possible rows.

Unlike a census, it never lists the statistics of all states, and each row may lack other answers.
"""

from typing import Any, NamedTuple

import numpy as np

from jaxmle.core.rows import Design, Enumeration, Origin, Penalty
from jaxmle.estimation import hull
from jaxmle.estimation.exact import DependentError
from jaxmle.estimation.exact_likelihoods import gram
from jaxmle.estimation.proximal import LONGEST, Derivatives, maximise

MOST_CELLS = 2**25
"""Of the statistics of all ways to complete the rows."""
FLAT = 1e-8
"""Less information than this per row, in standardised units, is none."""
MOST_FACETS = 3000


class Found(NamedTuple):
    """An estimate, exact or sampled. On a boundary θ is finite, if far out."""

    theta: np.ndarray
    cov: np.ndarray
    mc_cov: np.ndarray
    runaway: np.ndarray


def within_reach(design: Design, codes: np.ndarray) -> bool:
    """Whether an `ExactRows` can be made."""
    if design.enumeration() is None:
        return False
    unknown = (np.unique(codes, axis=0) < 0).sum(1)
    completions = (float(design.values) ** unknown[unknown > 0]).sum()
    return completions * design.family.parameters <= MOST_CELLS


def _completed(patterns: np.ndarray, values: int) -> tuple[np.ndarray, np.ndarray]:
    """All ways to fill in these rows, row by row, and the row that each comes from."""
    source = np.arange(len(patterns))
    for site in range(patterns.shape[1]):
        ways = np.where(patterns[:, site] < 0, values, 1)
        patterns, source = patterns.repeat(ways, 0), source.repeat(ways)
        open_ = patterns[:, site] < 0
        patterns[open_, site] = np.arange(open_.sum()) % values
    return patterns, source


class ExactRows:
    """l(θ) = mean over rows of log Σ exp(θ · s) over its completions, less that over all states."""

    accuracy = 1e-7

    def __init__(self, design: Design, codes: np.ndarray) -> None:
        self.basis = design.basis(codes)
        enumeration = design.enumeration()
        assert enumeration is not None
        self.states: Enumeration = enumeration
        self.rows, self.size = len(codes), design.values ** codes.shape[1]
        whole = (codes >= 0).all(1)
        index = np.ravel_multi_index(codes[whole].T, (design.values,) * codes.shape[1])
        self._observed = self.states.sums(np.bincount(index, minlength=self.size) / self.rows)
        patterns, counts = np.unique(codes[~whole], axis=0, return_counts=True)
        completions, self._source = _completed(patterns, design.values)
        self._completions = design.statistics(completions) - self.states.centre
        self._shares = counts / self.rows
        self._starts = np.searchsorted(self._source, np.arange(len(patterns)))
        self._last: Any = None, None, None

        uniform = self.moments(np.full(self.size, 1 / self.size))[1]
        self.scales = np.where(np.diag(uniform) > 0, np.diag(uniform), 1) ** -0.5
        """Each parameter's unit: what changes θ · s by about 1 between two random states."""
        self.dependent = _flat(self.standardised(uniform), 1e-12)

    def standardised(self, information: np.ndarray) -> np.ndarray:
        return information * np.outer(self.scales, self.scales)

    def moments(self, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the covariance of the statistics."""
        mean = self.states.sums(probabilities)
        return mean, self.states.gram(probabilities) - np.outer(mean, mean)

    def model(self, theta: np.ndarray) -> tuple[float, np.ndarray]:
        """log Z, and the probability of each state."""
        if not np.array_equal(theta, self._last[0]):
            weights = self.states.products(theta)
            weights -= (largest := weights.max())
            total = np.exp(weights, out=weights).sum()
            self._last = theta.copy(), largest + np.log(total), weights / total
        return self._last[1:]

    def _given(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The same for each incomplete row, over its completions."""
        logs = self._completions @ theta
        totals = np.logaddexp.reduceat(logs, self._starts)
        return totals, np.exp(logs - totals[self._source])

    def value(self, theta: np.ndarray) -> float:
        return self._observed @ theta + self._shares @ self._given(theta)[0] - self.model(theta)[0]

    def information(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gradient and minus the Hessian (Louis 1982)."""
        mean, variance = self.moments(self.model(theta)[1])
        weights = self._given(theta)[1]
        means = np.add.reduceat(weights[:, None] * self._completions, self._starts)
        hidden = gram(self._completions, weights * self._shares[self._source])
        hidden -= gram(means, self._shares)
        return self._observed + self._shares @ means - mean, variance - hidden

    def derivatives(self, theta: np.ndarray) -> Derivatives:
        gradient, information = self.information(theta)

        def solve(vector: np.ndarray, mask: np.ndarray, diagonal: np.ndarray) -> np.ndarray:
            matrix = self.standardised(information + np.diag(diagonal))[np.ix_(mask, mask)]
            values, axes = np.linalg.eigh(matrix)
            axes, step = self.scales[mask, None] * axes, np.zeros(len(mask))
            step[mask] = axes @ (vector[mask] @ axes / np.maximum(np.abs(values), 1e-12))
            # Far from the maximum, a rare state's curvature says little of how far to go.
            return step / max(np.abs(step / self.scales).max() / LONGEST, 1)

        return Derivatives(gradient, information.__matmul__, solve)

    def reach(self, step: np.ndarray) -> float:
        return float(np.ptp(self.states.products(step)))

    def maximised(
        self, penalty: Penalty, theta: np.ndarray, free: np.ndarray, tolerance: float
    ) -> np.ndarray:
        """The maximum, or a point so far toward the supremum that it is as good."""
        return maximise(self, penalty, theta, free, tolerance, 300).theta

    def estimate(self, penalty: Penalty, origin: Origin, start: np.ndarray) -> Found:
        """The maximum with its covariance, or the face on which the likelihood has its supremum."""
        if self.dependent.size and not penalty.ridge:
            raise DependentError(self.dependent)
        theta = self.maximised(penalty, start, origin.free, 1e-11)
        kept = origin.free & ((theta != 0) | (penalty.slopes == 0))
        information = self.information(theta)[1] + np.diag(penalty.curvatures)
        values, axes = np.linalg.eigh(self.standardised(information)[np.ix_(kept, kept)])
        root = np.zeros((len(theta), (values > FLAT).sum()))
        root[kept] = axes[:, values > FLAT] / np.sqrt(self.rows * values[values > FLAT])
        root *= self.scales[:, None]
        runaway = np.zeros(len(theta))
        runaway[np.flatnonzero(kept)[hull.lengths(axes[:, values <= FLAT]) > 1e-3]] = np.nan
        if runaway.any() and not penalty.lasso:
            limits = self._limits(theta, kept)
            runaway = np.where(limits != 0, limits, runaway)
        runaway = np.where(origin.runaway == 0, runaway, origin.runaway)
        return Found(theta, root @ root.T, np.zeros_like(information), runaway)

    def _limits(self, theta: np.ndarray, kept: np.ndarray) -> np.ndarray:
        """Which way each parameter runs, judged by the likeliest states off the face."""

        def flat(probabilities: np.ndarray, floor: float) -> np.ndarray:
            variance = self.standardised(self.moments(probabilities)[1])
            axes = _flat(variance[np.ix_(kept, kept)], floor)
            return np.eye(len(theta))[:, kept] @ axes

        def heights(direction: np.ndarray) -> np.ndarray:
            products = self.states.products(self.scales * direction)
            return products - products[probabilities.argmax()]

        probabilities, random = self.model(theta)[1], np.random.default_rng(0)
        # States with an answer that nobody gave are gone already, whatever these parameters do.
        possible = self.states.products(np.where(kept, 0, theta))
        possible = possible > possible.max() - 20
        axes, limits = flat(probabilities, FLAT), np.zeros(len(theta))
        if not axes.size:
            return limits
        probes = [heights(axes @ random.normal(size=axes.shape[1])) for _ in range(3)]
        face = possible & (np.abs(probes).max(0) < 1e-3)
        axes = flat(face / face.sum(), 1e-11)  # the same, without the noise
        marks = heights(axes @ random.normal(size=axes.shape[1])).round(8)
        off = np.flatnonzero(possible & ~face)
        off = off[np.argsort(-probabilities[off])]
        off = off[np.sort(np.unique(marks[off], return_index=True)[1])[:MOST_FACETS]]
        if not axes.size or not off.size:
            return limits
        cone = hull.within(
            np.stack([heights(axis)[off] for axis in axes.T], 1), np.eye(axes.shape[1])
        )
        inside, level = hull.recession(cone, np.ones(len(cone)))
        moving = hull.lengths(axes) > 1e-6
        limits[moving] = np.nan if level.any() else hull.limits(cone, inside, axes[moving])
        return limits


def _flat(matrix: np.ndarray, floor: float) -> np.ndarray:
    values, axes = np.linalg.eigh(matrix)
    return axes[:, values <= floor]
