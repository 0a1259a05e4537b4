"""The search of `search.py` for many rows and many parameters, without a dense Newton step.

As there, a round draws at ψ and maximises the logsumexp where the importance weights can be
trusted, and rounds near the maximum are pooled until the Monte Carlo error is small enough.
The information is formed once, at the end, for the standard errors.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jax import Array

from jaxmle.core.rows import Design, Origin, Penalty
from jaxmle.estimation.proximal import maximise
from jaxmle.estimation.reweighted import Reweighted, Sample
from jaxmle.estimation.search import MOST_MISSES
from jaxmle.estimation.summed import Found
from jaxmle.sampling import lanes
from jaxmle.sampling.lanes import GROUPS, Lanes

KEPT = 20
"""Draws that a round keeps, for each parameter or row, whichever are more."""
MOST_KEPT_BYTES = 2**26
FAR = 25.0
"""The log-odds against a combination of answers that the data lack."""
LONG_ROUNDS = 5


class NoMaximumError(Exception):
    """The search found no finite maximum. The parameters at `positions` are most in doubt."""

    def __init__(self, positions: np.ndarray) -> None:
        self.positions = positions


class _Round(NamedTuple):
    samples: list[Sample]
    slope: np.ndarray
    """Of the log-likelihood of a row, at ψ."""
    noise: np.ndarray
    """Rows whose Gram matrix is the Monte Carlo covariance of the slope."""
    draws: int


def on_faces(origin: Origin, faces: np.ndarray) -> Origin:
    """The start far out along these directions, with as many parameters held as they span."""
    if not len(faces):
        return origin
    from scipy.linalg import qr

    involved = np.flatnonzero(faces.any(0) & origin.free)[::-1]
    triangle, pivots = qr(faces[:, involved], mode="r", pivoting=True)
    free = origin.free.copy()
    free[involved[pivots[: (np.abs(np.diag(triangle)) > 1e-9).sum()]]] = False
    up, down = (faces > 0).any(0), (faces < 0).any(0)
    runaway = np.where(up & down, np.nan, 1.0 * up - down)
    runaway = np.where(origin.runaway == 0, runaway, origin.runaway)
    return origin._replace(theta=origin.theta + FAR * faces.sum(0), free=free, runaway=runaway)


class RowSearch:
    """Chains that persist, and the parameter `theta` at which they are."""

    def __init__(
        self,
        design: Design,
        codes: np.ndarray,
        origin: Origin,
        random: np.random.Generator,
        watch: Callable[[int], None],
    ) -> None:
        self.origin, self.theta, self.rows = origin, origin.theta, len(codes)
        whole = (codes >= 0).all(1)
        self.model = Lanes(design.family, codes, design.values, random, watch)
        self.given = None
        if not whole.all():
            self.given = Lanes(design.family, codes[~whole], design.values, random, watch, True)
        self.observed = whole.mean() * design.mean(codes[whole]) if whole.any() else 0 * self.theta
        """The complete rows' part of the mean statistics."""
        self._design, self._codes = design, codes
        wanted = min(KEPT * max(len(self.theta), self.rows), MOST_KEPT_BYTES / codes.shape[1])
        self._kept = math.ceil(wanted / self.model.block_size)

    def _round(self, blocks: int, patient: bool) -> _Round:
        """Draw at θ. Blocks beyond the first few only add to the slope."""
        kept: list[Array] = []
        model, totals = self.model, np.zeros((GROUPS, len(self.theta)))
        model.settle(self.theta, patient)
        for _ in range(blocks):
            block = model.block(self.theta)
            totals += lanes.group_sums(model.family, model.weights, block)
            kept += [block] * (len(kept) < self._kept)
        draws = blocks * model.block_size
        samples, slope = [Sample(model, kept, -1.0)], self.observed - totals.sum(0) / draws
        noise = (totals - totals.mean(0)) / (draws * math.sqrt(1 - 1 / GROUPS))
        if (given := self.given) is not None:
            kept, halves = [], np.zeros((2, *totals.shape))
            each = math.ceil(draws / self.rows / given.draws / 2)
            each = min(each, 4 * blocks)
            given.spacing = model.spacing
            given.settle(self.theta)
            for count in range(2 * each):
                block = given.block(self.theta)
                halves[count // each] += lanes.group_sums(given.family, given.weights, block)
                kept += [block] * (count % each == 0)
            halves /= 2 * each * given.draws * self.rows
            samples.append(Sample(given, kept, given.weights.astype(float) / self.rows))
            slope, noise = slope + halves.sum((0, 1)), noise + halves[0] - halves[1]
        return _Round(samples, slope, noise, draws)

    def _climb(self, penalty: Penalty, likelihood: Reweighted, tolerance: float) -> bool:
        """Move toward the maximum, and say whether it was found with most of the draws."""
        self.theta, found = maximise(
            likelihood, penalty, self.theta, self.origin.free, tolerance, 12
        )
        return found and likelihood.efficiency(self.theta) > 0.6

    def approach(self, penalty: Penalty) -> np.ndarray:
        """Short rounds, until one finds the maximum within its reach. Returns the slope there."""
        basis, start = self._design.basis(self._codes), self.theta
        blocks = math.ceil(self._kept / 2)
        for misses in range(MOST_MISSES):
            samples, slope, *_ = self._round(blocks if misses < 20 else self._kept, misses >= 20)
            likelihood = Reweighted(samples, self.theta, slope, basis)
            if self._climb(penalty, likelihood, 2e-3):
                return likelihood.gradient(self.theta)
            start = self.theta if misses == MOST_MISSES // 2 else start
        raise NoMaximumError(np.argsort(-np.abs(self.theta - start))[:4])

    def estimate(self, penalty: Penalty, precision: float) -> Found:
        """The maximum, to within `precision` standard errors in every coefficient."""
        for _ in range(4):
            self.approach(penalty)
            start = self.theta
            if (found := self._pooled(penalty, precision)) is not None:
                return found
        raise NoMaximumError(np.argsort(-np.abs(self.theta - start))[:4])

    def _pooled(self, penalty: Penalty, precision: float) -> Found | None:
        """Long rounds. None if the maximum slips away."""
        basis, size = self._design.basis(self._codes), self.model.block_size
        self.model.restart()
        wanted, held, slope = self.rows / (0.75 * precision) ** 2, 0, 0 * self.theta
        noises, recent, cov = [], [], None
        while True:
            blocks = min(wanted - held, wanted / LONG_ROUNDS) / size
            round_ = self._round(max(math.ceil(blocks), self._kept), patient=True)
            held += round_.draws
            # The slope of the earlier rounds was carried to here by their importance weights.
            slope += round_.draws / held * (round_.slope - slope)
            likelihood = Reweighted(round_.samples, self.theta, slope, basis)
            last = held >= wanted
            tolerance = 0.3 * precision**2 * max(self.origin.free.sum() / 100, 1) / self.rows
            if not self._climb(penalty, likelihood, tolerance if last else 2e-3):
                return None
            slope = likelihood.gradient(self.theta)
            noises.append(np.float32(round_.draws * round_.noise))
            recent.append(round_.samples)
            if not last:
                continue
            if cov is None:
                # Under a lasso, those that are nearly in the model count too.
                kept = self.origin.free & (
                    (self.theta != 0) | (np.abs(slope) >= 0.9 * penalty.slopes)
                )
                cov = self._covariance(recent, penalty, kept)
            errors = np.concatenate(noises)[:, kept] @ cov * (self.rows / held)
            inaccuracy = ((errors**2).sum(0) / np.diag(cov)).max(initial=0)
            if inaccuracy <= precision**2:
                cov = _spread(cov, kept)
                return Found(self.theta, cov, _spread(errors.T @ errors, kept), self.origin.runaway)
            wanted, recent = 1.1 * held * inaccuracy / precision**2, []

    def _covariance(
        self, rounds: list[list[Sample]], penalty: Penalty, kept: np.ndarray
    ) -> np.ndarray:
        """The inverse information of all rows, from as many of the last rounds as are cheap."""
        from scipy.linalg.lapack import dpotrf, dpotri

        size = int(kept.sum())
        if not size:
            return np.zeros((0, 0))
        draws = len(rounds[-1][0].blocks) * self.model.block_size
        rounds = rounds[-max(int(3e11 / (draws * (size + 100) ** 2)), 1) :]
        information = np.zeros((size, size), order="F")
        for samples in zip(*rounds, strict=True):
            blocks = [block for sample in samples for block in sample.blocks]
            samples[0]._replace(blocks=blocks).add_information(information, kept)
        # The inverse of a covariance of N draws is too large by N / (N − size).
        information /= 1 - size / (draws * len(rounds))
        information[np.diag_indices(size)] += penalty.curvatures[kept]
        diagonal = np.diag(information).copy()
        root, failed = dpotrf(information, lower=True, overwrite_a=True)
        weak = [failed - 1] if failed else np.flatnonzero(np.diag(root) ** 2 < 1e-6 * diagonal)
        if len(weak):
            raise NoMaximumError(np.flatnonzero(kept)[weak][:4])
        cov = dpotri(root, lower=True, overwrite_c=True)[0]
        for column in range(size):
            cov[column, column:] = cov[column:, column]
        cov /= self.rows
        return cov.T


def _spread(matrix: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """A matrix over the `kept` parameters as one over all."""
    if kept.all():
        return matrix
    whole = np.zeros((len(kept), len(kept)))
    whole[np.ix_(kept, kept)] = matrix
    return whole
