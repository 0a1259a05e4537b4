"""Long steps, for when the maximum lies beyond what the draws can show.

Lengths are in the units of `Start.units`, which bound the change in any site's log-odds.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxmle.core.family import Family
from jaxmle.estimation.local import Local, admissible


class Stride(NamedTuple):
    """The last step, kept so that it can be judged and taken back."""

    origin: Array
    slope: Array
    """Of the log-likelihood at the origin, along the whole step. Infinite if it is unknown."""
    promise: Array
    """The gain that the draws at the origin predicted."""
    length: Array
    radius: Array
    """The longest step allowed."""
    doubtful: Array
    """Whether the step is the first, or what is left of one that failed."""


def first_stride(family: Family, refuge: Array) -> Stride:
    """The starting point counts as a step from the refuge."""
    radius = jnp.full((), 0.7 * family.dimension**0.5)
    return Stride(refuge, jnp.full((), jnp.inf), jnp.ones(()), radius, radius, jnp.asarray(True))


def _gain(last: Stride, psi: Array, local: Local) -> Array:
    """What the last step gained, by the trapezoid rule on the slopes at its two ends."""
    return (last.slope + local.slope @ jnp.linalg.solve(local.axes, psi - last.origin)) / 2


def overshot(last: Stride, psi: Array, local: Local) -> Array:
    """Whether the last step clearly went down."""
    return ~local.found & ~(_gain(last, psi, local) > -last.promise - 1)


def stride(family: Family, last: Stride, psi: Array, local: Local) -> tuple[Array, Stride]:
    """Step as if the statistics were Gaussian (Levenberg and Marquardt), or toward an edge."""
    gain, noise = _gain(last, psi, local), 0.2 * jnp.sqrt(last.promise)
    radius = jnp.where(
        gain > 0.6 * last.promise, jnp.maximum(2 * last.length, last.radius), last.radius
    )
    radius = jnp.where(gain < 0.2 * last.promise - noise, last.length / 2, radius)
    radius = jnp.where(
        jnp.isinf(gain), last.radius, jnp.minimum(radius, 2 + 2 * family.dimension**0.5)
    )

    curvature = jnp.maximum(local.curvature, 0) + 1e-3 * local.flat
    damping = jnp.linalg.norm(local.slope) / radius * 0.8 ** jnp.arange(48)
    steps = local.slope / (curvature + damping[:, None] + 1e-20)
    step = steps[jnp.maximum((jnp.linalg.norm(steps, axis=1) <= radius).sum() - 1, 0)]
    slope = local.slope @ step
    promise = slope - (curvature * step**2).sum() / 2

    # Toward an edge the likelihood levels off, and Gaussian steps would creep.
    outward = local.best * jnp.minimum(1, 2 * radius / jnp.linalg.norm(local.best))
    step, slope = jnp.where(local.edge, outward, step), jnp.where(local.edge, 1, slope)
    promise = jnp.where(local.edge, 0.5, promise)
    onward = psi + local.axes @ step
    if not family.linear.all():  # stop where a decay reaches zero
        room = jnp.where(~family.linear & (psi > 0) & (onward < 0), psi / (psi - onward), 1)
        share = room.min()
        onward = jnp.where((room == share) & (share < 1), 0, psi + share * (onward - psi))
        onward, slope, promise = admissible(family, onward), share * slope, share * promise
    return onward, Stride(psi, slope, promise, jnp.linalg.norm(step), radius, jnp.asarray(False))


def retreat(last: Stride, psi: Array, refuge: Array) -> tuple[Array, Stride]:
    """Take back most of the last step. If that has failed before, its origin is in doubt too."""
    again = last.doubtful
    origin = jnp.where(again, 0.75 * last.origin + 0.25 * refuge, last.origin)
    slope = jnp.where(again, jnp.inf, 0.4 * last.slope)
    shorter = 0.4 * jnp.minimum(last.radius, 2 * last.length)
    radius = jnp.where(again, jnp.maximum(last.radius, 0.7), shorter)  # the way back may be long
    return origin + 0.4 * (psi - origin), Stride(
        origin, slope, 0.4 * last.promise, 0.4 * last.length, radius, jnp.asarray(True)
    )
