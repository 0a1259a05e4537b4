"""Maximise a concave function inside a trust region, from zero.

Callers choose coordinates in which the curvature is about 1, so tolerances have no units.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.scipy.linalg import cho_factor, cho_solve

from jaxmle.core.xla import choose

Objective = Callable[[Array], Array]

LONGEST_STEP = 8
"""Where the curvature all but vanishes, no few halvings would bring a full step back."""


class Maximum(NamedTuple):
    """The best point found, with the gradient and minus the Hessian there."""

    point: Array
    value: Array
    gradient: Array
    curvature: Array

    def step(self) -> Array:
        """Newton's step from here."""
        return cho_solve(cho_factor(self.curvature), self.gradient)


def _at(objective: Objective, point: Array) -> Maximum:
    """`jax.hessian`, which here keeps the value and the gradient that it passes on its way."""

    def slope(point: Array) -> tuple[Array, tuple[Array, Array]]:
        value, gradient = jax.value_and_grad(objective)(point)
        return gradient, (value, gradient)

    hessian, (value, gradient) = jax.jacfwd(slope, has_aux=True)(point)
    return Maximum(point, value, gradient, -hessian)


def newton(objective: Objective, trusted: Objective, size: int, iterations: int = 30) -> Maximum:
    """Newton's method. A step is halved until it stays `trusted` and does not go down."""

    def attempt(carry: tuple[Maximum, Array, Array, Array]) -> tuple[Maximum, Array, Array, Array]:
        best, step, scale, count = carry
        trial = _at(objective, best.point + scale * step)
        noise = 64 * jnp.finfo(trial.value.dtype).eps * (1 + jnp.abs(best.value))
        better = (count == 0) | (trusted(trial.point) & (trial.value >= best.value - noise))
        best = choose(better, trial, best)
        step = best.step()
        step /= jnp.maximum(jnp.abs(step).max() / LONGEST_STEP, 1)
        return best, step, jnp.where(better, jnp.minimum(2 * scale, 1), scale / 2), count + 1

    def going(carry: tuple[Maximum, Array, Array, Array]) -> Array:
        _, step, scale, count = carry
        return (count == 0) | (count < iterations) & (scale > 0.01) & (jnp.abs(step).max() > 1e-4)

    zero = jnp.zeros(size)
    nothing = Maximum(zero, jnp.zeros(()), zero, jnp.eye(size))
    return lax.while_loop(going, attempt, (nothing, zero, jnp.ones(()), jnp.int32(0)))[0]


def first_order(objective: Objective, trusted: Objective, size: int, optimizer: Any) -> Maximum:
    """The best trusted point that an optax optimiser visits on its way down from −objective."""
    import optax

    optimizer = optax.with_extra_args_support(optimizer)

    def loss(point: Array) -> Array:
        return -objective(point)

    def descend(carry: tuple[Array, Any, Array, Array, Array]) -> tuple[Any, ...]:
        point, state, best, least, count = carry
        value, gradient = jax.value_and_grad(loss)(point)
        slope = jnp.linalg.norm(gradient)
        better = trusted(point) & (slope < least)
        updates, state = optimizer.update(
            gradient, state, point, value=value, grad=gradient, value_fn=loss
        )
        best, least = jnp.where(better, point, best), jnp.where(better, slope, least)
        return optax.apply_updates(point, updates), state, best, least, count + 1

    zero = jnp.zeros(size)
    best = lax.while_loop(
        lambda carry: (carry[4] < 5000) & (carry[3] > 1e-4) & (jnp.abs(carry[0]).max() < 10),
        descend,
        (zero, optimizer.init(zero), zero, jnp.full((), jnp.inf), jnp.int32(0)),
    )[2]
    return _at(objective, best)
