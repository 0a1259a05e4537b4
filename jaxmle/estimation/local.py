"""What one round of draws says about the likelihood near the point where they were made."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxmle.core.family import Family
from jaxmle.estimation.likelihood import efficiency, log_likelihood_ratio, log_weights
from jaxmle.estimation.maximise import first_order, newton
from jaxmle.sampling.chains import Draws
from jaxmle.sampling.diagnostics import covariance_of_mean, variance_of_mean

LEAST_EFFICIENCY = 0.25
"""The trust region: where the importance weights keep this share of the draws."""


class Estimate(NamedTuple):
    theta: Array
    cov: Array
    """The inverse of the Fisher information."""
    mc_cov: Array
    """The covariance of `theta` over repeated runs on the same data."""

    def inaccuracy(self) -> Array:
        """The largest squared Monte Carlo error of a coefficient, in standard errors."""
        variance = jnp.diag(self.cov)
        return (jnp.diag(self.mc_cov) / jnp.where(variance > 0, variance, jnp.inf)).max()


class Local(NamedTuple):
    """The likelihood of one observation near ψ, along the principal `axes` of the draws."""

    axes: Array
    """Columns in the space of θ, each one unit long in the sense of `Start.units`."""
    slope: Array
    curvature: Array
    flat: Array
    """The axes along which the statistics did not vary."""
    found: Array
    """Whether the likelihood has a maximum in the trust region.

    If so, the data lie inside the hull of the draws, but for the flat axes.
    """
    efficiency: Array
    correlation: Array
    """The draws that one effective draw takes, along the slowest axis."""
    estimate: Estimate
    """The maximum if `found`, else ψ."""


def examine(family: Family, draws: Draws, observed: Array, units: Array, optimizer: Any) -> Local:
    """Maximise the Monte Carlo likelihood inside the trust region, and find the errors."""
    size, psi = family.parameters, draws.psi
    chains, length, _ = draws.statistics.shape
    scores = (observed - draws.statistics).reshape(chains * length, -1)
    scores = scores @ (jax.jacfwd(family.natural)(psi) @ units)
    slope = scores.mean(0)
    curvature, rotation = jnp.linalg.eigh((scores - slope).T @ (scores - slope) / len(scores))
    axes, slope, scores = units @ rotation, slope @ rotation, scores @ rotation
    rounding = 64 * jnp.finfo(curvature.dtype).eps * curvature[-1] + 1e-10
    flat = curvature < rounding
    scale = jnp.where(flat, 0, jnp.maximum(curvature, rounding) ** -0.5)

    def theta(point: Array) -> Array:
        return psi + axes @ (scale * point)

    def objective(point: Array) -> Array:
        ratio = log_likelihood_ratio(theta(point), family, draws, observed)
        return ratio / family.observations - (flat * point**2).sum() / 2

    def trusted(point: Array) -> Array:
        return efficiency(log_weights(theta(point), family, draws, observed)) > LEAST_EFFICIENCY

    if optimizer is None:
        best = newton(objective, trusted, size)
    else:
        best = first_order(objective, trusted, size, optimizer)

    # Toward the edge of the hull the gradient vanishes too, but so does the curvature.
    curved = jnp.isfinite(jnp.linalg.cholesky(best.curvature - 0.02 * jnp.eye(size))).all()
    reached = ~(flat & (slope**2 > rounding)).any()
    found = curved & reached & (jnp.abs(best.step()).max() < 0.003)
    point = jnp.where(found, best.point, 0)
    basis = axes * scale
    inverse = jnp.linalg.inv(jnp.where(found, best.curvature, jnp.eye(size)))

    weights = log_weights(theta(point), family, draws, observed).ravel()
    influence = len(weights) * jax.nn.softmax(weights)[:, None] * (scores * scale)
    mc_cov = covariance_of_mean((influence @ (inverse @ basis.T)).reshape(chains, length, size))
    cov = basis @ inverse @ basis.T / family.observations
    estimate = Estimate(theta(point), cov, mc_cov)
    slowest = variance_of_mean((scores * scale).reshape(chains, length, size)).max() * len(scores)
    return Local(axes, slope, curvature, flat, found, efficiency(weights), slowest, estimate)
