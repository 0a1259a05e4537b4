"""A ratio of normalising constants, by path sampling (Gelman and Meng 1998).

Along the path pₜ(x) ∝ p₀(x) exp(t U(x)), the slope of log Z(t) is the mean of U under pₜ, and its
curvature is the variance. Draws at a point give both, so each interval of length h is integrated
by Hermite's rule, h (m₀ + m₁) / 2 + h² (v₀ − v₁) / 12, which is exact for a cubic slope.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from jaxmle.sampling.diagnostics import effective_size

FIRST_POINTS, MOST_POINTS = 7, 96


class Visit(NamedTuple):
    """Draws at one point of the path."""

    energy: np.ndarray
    """U, shaped (chains, draws)."""
    steps: float
    """What they cost."""


class Integral(NamedTuple):
    value: float
    stderr: float


class _Point(NamedTuple):
    mean: float
    variance: float
    errors: np.ndarray
    """The Monte Carlo covariance of the mean and the variance."""
    steps: float

    @staticmethod
    def of(visit: Visit) -> "_Point":
        mean = visit.energy.mean()
        series = np.stack([visit.energy - mean, (visit.energy - mean) ** 2], axis=2)
        sizes = np.nan_to_num(effective_size(series), nan=visit.energy.size)
        errors = np.cov(series.reshape(-1, 2).T) / np.sqrt(np.outer(sizes, sizes))
        return _Point(mean, series[..., 1].mean(), errors, visit.steps)

    def joined(self, other: "_Point") -> "_Point":
        steps = self.steps + other.steps
        ours, theirs = self.steps / steps, other.steps / steps
        return _Point(
            ours * self.mean + theirs * other.mean,
            ours * self.variance + theirs * other.variance,
            ours**2 * self.errors + theirs**2 * other.errors,
            steps,
        )


def _rule(points: dict[float, _Point]) -> tuple[float, dict[float, float]]:
    """The integral, and what each point adds to its Monte Carlo variance."""
    weights = {t: np.zeros(2) for t in points}
    for a, b in pairwise(sorted(points)):
        weights[a] += (b - a) / 2, (b - a) ** 2 / 12
        weights[b] += (b - a) / 2, -((b - a) ** 2) / 12
    value = sum(weights[t] @ (point.mean, point.variance) for t, point in points.items())
    return float(value), {t: max(w @ points[t].errors @ w, 0) for t, w in weights.items()}


def _coarse(points: dict[float, _Point], tolerance: float) -> list[float]:
    """The midpoints of the intervals in which the slope bends too sharply for the rule."""
    found = []
    for a, b in pairwise(sorted(points)):
        h, left, right = b - a, points[a], points[b]
        # Zero for a parabola. The rule's error is a few per cent of it, unless the slope jumps.
        gap = h * abs(right.mean - left.mean - h * (left.variance + right.variance) / 2)
        first, second = np.array([1, h / 2]), np.array([1, -h / 2])
        noise = h * np.sqrt(abs(first @ left.errors @ first + second @ right.errors @ second))
        # The variance of a steep end is itself too noisy to show the gap.
        steep = h * h * abs(left.variance - right.variance) > 4 * tolerance and (
            max(left.variance, right.variance) > 4 * min(left.variance, right.variance)
        )
        if gap > 4 * tolerance + 3 * noise or steep:
            found.append((a + b) / 2)
    return found


def log_ratio(
    visit: Callable[[float, float], Visit], precision: float, budget: float = np.inf
) -> Integral:
    """log Z(1) − log Z(0), with a Monte Carlo error of `precision` if `budget` steps allow.

    `visit(t, steps)` draws at t for at least that many steps. It is called in passes of falling t.

    >>> rng = np.random.default_rng(0)  # U is normal, so log Z(t) = t² / 2
    >>> visit = lambda t, steps: Visit(rng.normal(t, size=(4, 250 + int(steps))), 250 + steps)
    >>> round(log_ratio(visit, precision=0.005).value, 1)
    0.5
    """
    points: dict[float, _Point] = {}
    wanted = dict.fromkeys(np.linspace(0, 1, FIRST_POINTS).tolist(), 0.0)
    while True:
        for t in sorted(wanted, reverse=True):
            new = _Point.of(visit(t, wanted[t]))
            points[t] = points[t].joined(new) if t in points else new
        value, variances = _rule(points)
        wanted = dict.fromkeys(_coarse(points, precision), 0.0) if len(points) < MOST_POINTS else {}
        if not wanted and sum(variances.values()) > precision**2:
            # Neyman's allocation: steps in proportion to the error that one step leaves.
            unit = {t: np.sqrt(variances[t] * point.steps) for t, point in points.items()}
            total = sum(unit.values())
            scale = min(1.15 * total / precision**2, budget / total)
            more = {t: scale * u - points[t].steps for t, u in unit.items()}
            spent = sum(point.steps for point in points.values())
            if spent < 0.9 * budget:
                wanted = {t: steps for t, steps in more.items() if steps > 0.1 * points[t].steps}
        if not wanted:
            return Integral(value, float(np.sqrt(sum(variances.values()))))
