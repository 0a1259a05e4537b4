"""Newton's method under a lasso and a ridge, for likelihoods whose Hessian may never be formed.

A lasso is linear as long as no coefficient changes its sign. So each step is Newton's for the
coefficients that are not zero or are about to leave it, with zero as a bound.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from jaxmle.core.rows import Penalty

Vector = np.ndarray
LONGEST = 4.0
"""Of a step in one parameter, in standard deviations of its statistic."""


class Derivatives(NamedTuple):
    """Of the log-likelihood of one row. H is minus its Hessian."""

    gradient: Vector
    times: Callable[[Vector], Vector]
    """H v."""
    solve: Callable[[Vector, Vector, Vector], Vector]
    """(v, mask, diagonal) ↦ (H + diagonal)⁻¹ v, for the parameters in the mask."""


class RowLikelihood(Protocol):
    """The mean log-likelihood of a row."""

    basis: Any
    """See `Design.basis`."""
    accuracy: float
    """The share of a step's gain that is not worth another product with the Hessian."""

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
        step, promise = _step(likelihood, penalty, theta, free)
        if promise < tolerance:
            found = likelihood.reach(step) < 0.5
            return Ascent(_moved(theta, step, 1.0 * found, penalty), found)
        share, walled = 1.0, False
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
    likelihood: RowLikelihood, penalty: Penalty, theta: Vector, free: Vector
) -> tuple[Vector, float]:
    """A step that changes no sign under the lasso, and the slope along it."""
    local, kinked = likelihood.derivatives(theta), penalty.slopes > 0
    gradient = local.gradient - penalty.curvatures * theta
    signs = np.sign(np.where(theta == 0, gradient, theta)) * kinked
    slope = gradient - penalty.slopes * signs
    entering = free & kinked & (theta == 0) & (np.abs(gradient) > penalty.slopes)
    moving = entering | free & ((theta != 0) | ~kinked)
    if not entering.any():
        step = local.solve(slope, moving, penalty.curvatures)
        if ((theta + step) * signs >= 0).all():
            return step, slope @ step

    from scipy.optimize import Bounds, minimize

    basis = likelihood.basis[:, moving]
    units = likelihood.basis.diagonal()[moving]
    damping = (1 + units**2 * penalty.curvatures[moving]) ** -0.5
    scale = 1e-3 * np.sum((damping * ((moving * slope) @ basis)) ** 2) + 1e-300

    def loss(point: Vector) -> tuple[float, Vector]:
        """Minus the quadratic model. It is scaled beyond 1, where the tolerance is relative."""
        step = moving * (basis @ (damping * point))
        bend = local.times(step) + penalty.curvatures * step if point.any() else step
        return step @ (bend / 2 - slope) / scale, damping * (
            (moving * (bend - slope)) @ basis
        ) / scale

    zero, signs = -theta[moving] / (units * damping), signs[moving]
    bounds = Bounds(
        np.where(signs > 0, np.maximum(zero, -LONGEST), -LONGEST),
        np.where(signs < 0, np.minimum(zero, LONGEST), LONGEST),
    )
    options = {"ftol": likelihood.accuracy, "gtol": 0, "maxiter": 500, "maxcor": 20}
    best = minimize(loss, 0 * zero, jac=True, bounds=bounds, method="L-BFGS-B", options=options)
    step = moving * (basis @ (damping * best.x))
    return step, slope @ step
