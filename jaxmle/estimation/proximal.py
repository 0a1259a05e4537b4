"""Newton's method under a lasso and a ridge, for likelihoods whose Hessian may never be formed.

A lasso is linear as long as no coefficient changes its sign. So each step is Newton's for the
coefficients that are not zero or are about to leave it, and one that would cross zero stops there.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from jaxmle.core.rows import Penalty

Vector = np.ndarray


class Derivatives(NamedTuple):
    """Of the log-likelihood of one row. H is minus its Hessian."""

    gradient: Vector
    times: Callable[[Vector], Vector]
    """H v."""
    solve: Callable[[Vector, Vector, Vector], Vector]
    """(v, mask, diagonal) ↦ (H + diagonal)⁻¹ v, for the parameters in the mask."""


class RowLikelihood(Protocol):
    """The mean log-likelihood of a row."""

    def value(self, theta: Vector) -> float:
        """−inf outside the region in which it can be trusted."""

    def derivatives(self, theta: Vector) -> Derivatives: ...

    def reach(self, step: Vector) -> float:
        """The most by which a step changes the log-probability of a state."""


class Ascent(NamedTuple):
    theta: Vector
    found: bool
    """Whether it is a maximum. Toward the edge of the hull the gain vanishes too, but Newton's
    steps go on changing some log-probability by 1."""


def maximise(
    likelihood: RowLikelihood,
    penalty: Penalty,
    theta: Vector,
    free: Vector,
    tolerance: float,
    iterations: int,
) -> Ascent:
    """Move the `free` parameters until a step promises to gain less than `tolerance`."""
    value = likelihood.value(theta) - penalty.of(theta)
    for _ in range(iterations):
        step, promise, longest = _step(
            likelihood.derivatives(theta), penalty, theta, free, tolerance
        )
        if promise < tolerance:
            found = likelihood.reach(step) < 0.5
            return Ascent(_moved(theta, step, longest * found, penalty), found)
        share, walled = longest, False
        while True:
            trial = _moved(theta, step, share, penalty)
            new = likelihood.value(trial) - penalty.of(trial)
            if new >= value + share * promise / 8 - 1e-14 * (1 + abs(value)):
                break
            share, walled = share / 2, walled or new == -np.inf
            if share < 1e-9:
                return Ascent(theta, False)
        theta, value = trial, new
        if walled:
            break
    return Ascent(theta, False)


def _moved(theta: Vector, step: Vector, share: float, penalty: Penalty) -> Vector:
    """A coefficient that reaches zero under a lasso must do so exactly."""
    moved = theta + share * step
    return np.where((penalty.slopes > 0) & (np.abs(moved) <= 1e-12 * np.abs(theta)), 0.0, moved)


def _step(
    local: Derivatives, penalty: Penalty, theta: Vector, free: Vector, tolerance: float
) -> tuple[Vector, float, float]:
    """A direction, the slope along it, and the share of it after which a sign would change."""
    gradient, kinked = local.gradient - penalty.curvatures * theta, penalty.slopes > 0
    signs = np.sign(np.where(theta == 0, gradient, theta)) * kinked
    slope = gradient - penalty.slopes * signs
    moving = free & ((theta != 0) | (np.abs(gradient) > penalty.slopes) | ~kinked)
    first = local.solve(slope, moving, penalty.curvatures)

    def crossing(step: Vector) -> Vector:
        return (theta + step) * signs < 0

    def held(stopped: Vector) -> Vector:
        """The step if these coefficients go to zero."""
        fixed = -theta * stopped
        rest = slope - local.times(fixed) if fixed.any() else slope
        return fixed + local.solve(rest, moving & ~stopped, penalty.curvatures)

    step, stopped = first, np.zeros(len(theta), bool)
    for _ in range(4):
        if crossing(step).any():
            stopped |= crossing(step)
            step = held(stopped)
    step = np.where(crossing(step), -theta, step)
    if not stopped.any() or slope @ step > max(tolerance, 0.05 * slope @ first):
        return step, slope @ step, 1.0

    # Stopping many at once can go downhill. Stopping at the first never does.
    step, stopped = first, np.zeros(len(theta), bool)
    while (wrong := crossing(step) & (theta == 0)).any():
        stopped |= wrong
        step = held(stopped)
    return step, slope @ step, (-theta[crossing(step)] / step[crossing(step)]).min(initial=1)
