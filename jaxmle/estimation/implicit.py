"""Derivatives of an estimate, by the implicit function theorem.

The estimate solves ∇l(θ; φ) = 0, where φ is the observed statistics and the family's arrays. So
dθ = −(∇²l)⁻¹ ∂∇l/∂φ dφ. Both factors come from one new sample at the estimate, which is drawn only
if a derivative is asked for. The search itself is never differentiated.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxmle.core.family import Family
from jaxmle.core.status import Code
from jaxmle.core.tracing import along, perturbed
from jaxmle.core.xla import choose
from jaxmle.estimation.energies import (
    Energies,
    draw,
    gain,
    log_mean,
    observed_or_data,
    refuse_closures,
)
from jaxmle.estimation.local import Estimate
from jaxmle.sampling.chains import Chain, schedule


class End(NamedTuple):
    """Where a search ended."""

    estimate: Estimate
    """NaN unless the search converged."""
    status: Array
    steps: Array
    """What the rounds cost, in updates of a single site."""
    last: Array
    """The statistics of the last round."""
    chains: Chain
    memory: Array
    """The steps that one effective draw takes."""
    units: Array


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def differentiable(draws: int, family: Family, observed: Array | None, end: End) -> Estimate:
    """The estimate, as a function of `family` and `observed`."""
    return end.estimate


def _rule(draws: int, primals: Any, tangents: Any) -> tuple[Estimate, Estimate]:
    refuse_closures(tangents[2])
    # The estimate is itself differentiable here, so that higher derivatives are right too.
    estimate = differentiable(draws, *primals)
    return estimate, _tangent(draws, estimate, primals[:2], perturbed(tangents[:2]), primals[2])


differentiable.defjvp(_rule, symbolic_zeros=True)


@partial(jax.jit, static_argnums=0)
@jax.default_matmul_precision("highest")
def _tangent(draws: int, estimate: Estimate, inputs: Any, direction: Any, end: End) -> Estimate:
    good = end.status == Code.converged
    theta = jnp.where(good, estimate.theta, inputs[0].origin)
    units = jnp.where(good, end.units, jnp.eye(len(theta)))
    length = -(-max(draws, 16 * len(theta)) // len(end.chains.bits.key))
    intervals = good * schedule(4 * end.memory, jnp.ceil(end.memory), length)
    eta = lax.stop_gradient(inputs[0].natural(theta))

    def sampled(inputs: tuple[Family, Array | None]) -> tuple[Array, Array]:
        return draw(inputs[0], eta, end.chains, intervals)[1], observed_or_data(*inputs)

    # A failed member's numbers may be NaN, which would spread through any array that it shares.
    masked = jax.tree.map(lambda leaf: jnp.where(good, leaf, 0), direction)
    values, slopes = along(sampled, inputs, masked)
    sample, moved = (inputs[0], *values), (masked[0], *slopes)
    drawn = lax.stop_gradient(Energies.of(inputs[0], eta, *values))

    def objective(sample: Any, theta: Array, eta: Array) -> Array:
        family = sample[0]
        ratios = log_mean(Energies.of(family, eta, *sample[1:]).since(drawn))
        return family.observations * gain(ratios) - family.penalty(theta)

    def score(sample: Any, point: Array) -> Array:
        def at(point: Array) -> Array:
            return objective(
                sample, theta + units @ point, sample[0].natural(theta + units @ point)
            )

        return jax.grad(at)(point)

    def covariance(where: tuple[Any, Array]) -> Array:
        sample, theta = where

        def straight(point: Array) -> Array:  # whose curvature is the Fisher information
            eta, shift = jax.jvp(sample[0].natural, (theta,), (units @ point,))
            return objective(sample, theta + units @ point, eta + shift)

        return units @ jnp.linalg.solve(-jax.hessian(straight)(zero), units.T)

    zero = jnp.zeros_like(theta)
    free = _free(inputs[0], theta, units)
    curvature = free @ -jax.jacfwd(score, 1)(sample, zero) @ free + jnp.eye(len(zero)) - free
    pull = along(lambda sample: score(sample, zero), sample, moved)[1]
    step = units @ free @ jnp.linalg.solve(curvature, free @ pull)
    spread = along(covariance, (sample, theta), (moved, step))[1]
    # The search holds each Monte Carlo error at a fixed share of the standard error.
    growth = jnp.diag(spread) / jnp.diag(estimate.cov) / 2
    tangent = Estimate(step, spread, estimate.mc_cov * (growth[:, None] + growth))
    total = sum(leaf.sum() for leaf in jax.tree.leaves(direction)) + jnp.zeros(())
    return choose(good, tangent, Estimate(*[_undefined(total, good)] * 3))


def _free(family: Family, theta: Array, units: Array) -> Array:
    """The projection on the steps that leave alone any decay that is estimated at its bound, 0."""
    if family.linear.all():
        return jnp.eye(len(theta))
    normals = (~family.linear & (theta <= 0))[:, None] * units
    return jnp.eye(len(theta)) - lax.stop_gradient(jnp.linalg.pinv(normals) @ normals)


def _undefined(tangent: Array, good: Array) -> Array:
    """NaN, unless `tangent` is zero. The map is linear, so it does the same to a cotangent.

    A failed member thus spoils a gradient if its estimate is used, and not if that is masked.
    NaN times the tangent would spoil it either way.
    """
    huge = jnp.where(good, 0, jnp.finfo(tangent.dtype).max)
    return tangent * huge * huge + tangent * huge * -huge
