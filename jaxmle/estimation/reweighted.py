"""The Monte Carlo log-likelihood of `likelihood.py`, for draws that are kept as states.

It needs only θ · s(Y) and weighted sums of s(Y), so neither the draws' statistics nor the Hessian
is ever formed. Its slope at ψ may come from many more draws than are kept to give its shape.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from jax import Array

from jaxmle.estimation.local import LEAST_EFFICIENCY
from jaxmle.estimation.proximal import Derivatives
from jaxmle.sampling import lanes
from jaxmle.sampling.lanes import Lanes

CHUNK = 2048
"""Draws whose statistics are formed at a time, for the standard errors."""


class Sample(NamedTuple):
    """Draws at ψ. Those of the model count against a θ, and those given a row of data for it."""

    chains: Lanes
    blocks: Sequence[Array]
    factor: Any
    """−1 for the model. Given the data, each lane's share of all rows."""

    @property
    def axis(self) -> Any:
        """The draws that are from one distribution."""
        return None if self.chains.free is None else 0

    def tilts(self, direction: np.ndarray) -> np.ndarray:
        """direction · s(Y) less its mean, shaped (draws, lanes)."""
        family, direction = self.chains.family, direction.astype(np.float32)
        tilts = np.concatenate(
            [lanes.products(family, direction, x) for x in self.blocks], dtype=float
        )
        return tilts - tilts.mean(self.axis)

    def sums(self, weights: np.ndarray) -> np.ndarray:
        """Σ factor · weight · s(Y)."""
        parts = zip(
            np.split(np.float32(self.factor * weights), len(self.blocks)), self.blocks, strict=True
        )
        return np.sum([lanes.sums(self.chains.family, *part) for part in parts], 0, dtype=float)

    def add_information(self, matrix: np.ndarray, kept: np.ndarray) -> None:
        """Add this sample's part of the information to the lower triangle of a Fortran array."""
        from scipy.linalg.blas import ssyrk

        codes, family = np.concatenate(self.blocks), self.chains.family
        if self.axis is None:
            codes = np.moveaxis(codes, 1, 0).reshape(1, codes.shape[1], -1)
            width, factor = CHUNK, 1 / codes.shape[2]
        else:
            width, factor = max(CHUNK // len(codes), 1), -self.factor[0] / (len(codes) - 1)
            codes = np.pad(
                codes * (self.factor > 0), ((0, 0), (0, 0), (0, -codes.shape[2] % width))
            )
        total, sums, first = np.zeros(matrix.shape, np.float32, "F"), 0, None
        for start in range(0, codes.shape[2], width):
            chunk = np.moveaxis(codes[..., start : start + width], 1, 0).reshape(codes.shape[1], -1)
            rows = np.asarray(lanes.statistics(family, chunk))
            rows = rows if kept.all() else rows[:, kept]
            if self.axis is None:
                # Whole numbers stay whole, and float32 then adds them up exactly.
                first = rows[0].copy() if first is None else first
                rows = rows - first
                sums += rows.sum(0, dtype=float)
            else:
                rows = rows.reshape(len(codes), width, -1)
                rows = (rows - rows.mean(0)).reshape(-1, len(matrix))
            total = ssyrk(1.0, rows.T, 1.0, total, lower=True, overwrite_c=True)
        mean = factor * sums * np.ones(len(matrix))
        for column in range(len(matrix)):
            matrix[:, column] += np.float64(factor) * total[:, column] - mean[column] * mean


class Reweighted:
    """l(θ) − l(ψ) = (θ − ψ) · `slope` − log mean exp((θ − ψ) · (s(Y) − its mean)), per row.

    For each incomplete row, the same sum over the draws given its answers is added.
    """

    accuracy = 3e-3

    def __init__(
        self, samples: Sequence[Sample], psi: np.ndarray, slope: np.ndarray, basis: Any
    ) -> None:
        self.samples, self.psi, self.slope, self.basis = samples, psi, slope, basis
        self._last: Any = None, None

    def _weights(self, theta: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each sample, the importance weights and the logarithm of their mean."""
        if not np.array_equal(theta, self._last[0]):
            found = []
            for sample in self.samples:
                tilts = sample.tilts(theta - self.psi)
                weights = np.exp(tilts - tilts.max(sample.axis))
                logs = np.log(weights.mean(sample.axis)) + tilts.max(sample.axis)
                found.append((weights / weights.sum(sample.axis), logs))
            self._last = theta.copy(), found
        return self._last[1]

    def efficiency(self, theta: np.ndarray) -> float:
        """The effective share of the model's draws."""
        weights = self._weights(theta)[0][0]
        return 1 / (weights.size * (weights**2).sum())

    def value(self, theta: np.ndarray) -> float:
        if self.efficiency(theta) < LEAST_EFFICIENCY:
            return -np.inf
        parts = zip(self.samples, self._weights(theta), strict=True)
        return (theta - self.psi) @ self.slope + sum(
            np.sum(x.factor * logs) for x, (_, logs) in parts
        )

    def gradient(self, theta: np.ndarray) -> np.ndarray:
        parts = zip(self.samples, self._weights(theta), strict=True)
        return self.slope + sum(x.sums(weights - weights.mean()) for x, (weights, _) in parts)

    def derivatives(self, theta: np.ndarray) -> Derivatives:
        parts = list(zip(self.samples, self._weights(theta), strict=True))

        def times(vector: np.ndarray) -> np.ndarray:
            product = np.zeros(len(vector))
            for sample, (weights, _) in parts:
                pulls = weights * sample.tilts(vector)
                product -= sample.sums(pulls - weights * pulls.sum(sample.axis))
            return product

        def solve(vector: np.ndarray, mask: np.ndarray, diagonal: np.ndarray) -> np.ndarray:
            damping = mask / (1 + self.basis.diagonal() ** 2 * diagonal)
            return _conjugate_gradients(
                lambda v: mask * (times(v) + diagonal * v),
                lambda v: mask * (self.basis @ (damping * (v @ self.basis))),
                mask * vector,
            )

        return Derivatives(self.gradient(theta), times, solve)

    def reach(self, step: np.ndarray) -> float:
        return float(np.abs(self.samples[0].tilts(step)).max())


def _conjugate_gradients(
    times: Callable[[np.ndarray], np.ndarray],
    precondition: Callable[[np.ndarray], np.ndarray],
    residual: np.ndarray,
) -> np.ndarray:
    """H⁻¹ residual, roughly. It stops early where the step has left any trust region (Steihaug)."""
    step, direction = 0 * residual, precondition(residual)
    size, gains = residual @ direction, [0.0]
    while size > 0 and len(gains) < 200:
        image = times(direction)
        curvature = direction @ image
        if curvature <= 1e-7 * size:  # no draw differs in this direction, so the length is unknown
            return step + direction / np.abs(direction).max()
        step, residual = step + size / curvature * direction, residual - size / curvature * image
        gains.append(gains[-1] + size**2 / curvature)
        if gains[-1] > 8 or (len(gains) > 3 and gains[-1] - gains[-4] < 0.03 * gains[-1]):
            break
        size, old = residual @ (preconditioned := precondition(residual)), size
        direction = preconditioned + size / old * direction
    return step
