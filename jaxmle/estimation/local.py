"""What one round of draws says about the likelihood near the point where they were made."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmle.core.family import Family
from jaxmle.core.xla import Held
from jaxmle.estimation.likelihood import efficiency, log_likelihood_ratio, log_weights, samples
from jaxmle.estimation.maximise import first_order, newton
from jaxmle.sampling.chains import Draws
from jaxmle.sampling.diagnostics import covariance_of_mean, variance_of_mean

LEAST_EFFICIENCY = 0.25
"""The trust region: where the importance weights keep this share of the draws."""


class Estimate(NamedTuple):
    theta: Held
    cov: Held
    """The inverse of the Fisher information."""
    mc_cov: Held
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
    """The variance of the statistics, in ascending order."""
    flat: Array
    """The axes along which the statistics did not vary."""
    best: Array
    """The highest point that was reached inside the trust region."""
    found: Array
    """Whether that is a maximum. If so, the data lie inside the hull of the draws."""
    edge: Array
    """Whether instead the data seem to lie on the edge of that hull."""
    efficiency: Array
    correlation: Array
    """The draws that one effective draw takes, along the slowest axis."""
    estimate: Estimate
    """The maximum if `found`, else ψ."""


def resolution(variances: Array) -> Array:
    """The variance, in the units of `Start.units`, below which there is only rounding error."""
    return 64 * jnp.finfo(variances.dtype).eps * variances.max() + 1e-10


def _covariance(values: Array, weights: Array) -> Array:
    deviations = values - weights @ values
    return deviations.T @ (weights[:, None] * deviations)


def _spread(series: Array) -> Array:
    """The covariance of (chains, draws, columns), without any trend that all chains share.

    Chains that are still on their way from the data then show how θ bears on where they get to.
    """
    chains, draws, columns = series.shape
    axes, freedom = ((0,), (chains - 1) * draws) if chains >= 4 else ((0, 1), chains * draws)
    deviations = (series - series.mean(axes)).reshape(-1, columns)
    return deviations.T @ deviations / freedom


def admissible(family: Family, theta: Array) -> Array:
    """`theta`, with any negative decay raised to zero."""
    return theta if family.linear.all() else jnp.where(family.linear, theta, jnp.maximum(theta, 0))


def _pinned(at_zero: Array, units: Array, variance: Array, slope: Array) -> tuple[Any, Any]:
    """The parameters `at_zero` that press against it, and the projection on their normals."""
    identity = jnp.eye(len(units))

    def among(mask: Array, matrix: Array, right: Array) -> Array:
        return jnp.linalg.solve(jnp.where(jnp.outer(mask, mask), matrix, identity), right)

    normals = units / jnp.linalg.norm(units, axis=1, keepdims=True)
    moves = jnp.linalg.solve(variance + resolution(variance) * identity, normals.T)
    pinned = at_zero & (among(at_zero, normals @ moves, slope @ moves) < 0)  # Lagrange multipliers
    normals *= pinned[:, None]
    return pinned, normals.T @ among(pinned, normals @ normals.T, normals)


def examine(family: Family, draws: Draws, observed: Array, units: Array, optimizer: Any) -> Local:
    """Maximise the Monte Carlo likelihood inside the trust region, and find the errors."""
    size, psi = family.parameters, draws.psi
    chains, length, _ = draws.statistics.shape
    count = chains * length
    centred = [sample.reshape(count, -1) for sample in samples(family, draws, observed)]
    signs = (-1, 1)[: len(centred)]  # the model's draws count against; those given the data, for

    def scores(theta: Array, basis: Array) -> list[Array]:
        return [sample @ (jax.jacfwd(family.natural)(theta) @ basis) for sample in centred]

    def signed(values: list[Array]) -> Array:
        return jnp.stack([sign * value for sign, value in zip(signs, values, strict=True)]).sum(0)

    def stiffness(theta: Array, basis: Array) -> Array:
        return basis.T @ jax.hessian(family.penalty)(theta) @ basis / family.observations

    plain = scores(psi, units)
    variance, drift = _spread(plain[0].reshape(chains, length, size)), signed(plain)
    variance += jnp.diag(1.0 * family.idle)
    if family.penalised:
        values, vectors = jnp.linalg.eigh(stiffness(psi, units))
        variance += (vectors * jnp.abs(values)) @ vectors.T
        drift -= jax.grad(family.penalty)(psi) @ units / family.observations
    pinned, held = np.zeros(size, bool), np.zeros((size, size))
    if not family.linear.all():
        pinned, held = _pinned(~family.linear & (psi <= 0), units, variance, drift.mean(0))
        free = jnp.eye(size) - held
        variance, drift = free @ variance @ free + held, drift @ free
    curvature, rotation = jnp.linalg.eigh(variance)
    axes, drift = units @ rotation, drift @ rotation
    flat = curvature < resolution(curvature)
    scale = jnp.where(flat, 0, jnp.maximum(curvature, resolution(curvature)) ** -0.5)
    basis, held = axes * scale, rotation.T @ held @ rotation
    whole, fixed = basis, jnp.diag(1.0 * flat) + rotation.T @ (family.idle[:, None] * rotation)
    if not family.linear.all():
        basis = jnp.where(pinned[:, None], 0, basis - basis @ held)

    def objective(point: Array) -> Array:
        ratio = log_likelihood_ratio(psi + basis @ point, family, draws, observed)
        ratio -= family.penalty(psi + basis @ point) - family.penalty(psi)
        return ratio / family.observations - point @ (fixed + held) @ point / 2

    def share(point: Array) -> Array:
        weights = log_weights(psi + basis @ point, family, draws, observed)
        return jnp.stack([efficiency(sample) for sample in weights]).min()

    def trusted(point: Array) -> Array:
        return share(point) > LEAST_EFFICIENCY

    if optimizer is None:
        best = newton(objective, trusted, size)
    else:
        best = first_order(objective, trusted, size, optimizer)

    # Toward the edge of the hull the gradient vanishes too, but so does the curvature.
    curved = jnp.isfinite(jnp.linalg.cholesky(best.curvature - 0.02 * jnp.eye(size))).all()
    reached = ~(flat & (drift.mean(0) ** 2 > resolution(curvature))).any()
    found = curved & reached & (jnp.abs(best.step()).max() < 0.003)
    slack = 0.02 * jnp.linalg.norm(basis, axis=1) / family.observations**0.5
    found &= (family.linear | (psi + basis @ best.point >= -slack)).all()
    edge = ~curved & reached & (jnp.abs(best.gradient).max() < 0.01)
    point = jnp.where(found, best.point, 0)
    theta = admissible(family, psi + basis @ point)

    # Each draw's influence on the maximum gives the Monte Carlo error.
    weights = [jax.nn.softmax(w.ravel()) for w in log_weights(theta, family, draws, observed)]
    final = list(zip(scores(theta, basis), weights, strict=True))
    pulls = signed([count * w[:, None] * (score - w @ score) for score, w in final])
    inverse = jnp.linalg.inv(jnp.where(found, best.curvature, jnp.eye(size)))
    mc_cov = covariance_of_mean((pulls @ (inverse @ basis.T)).reshape(chains, length, size))
    if not family.linear.all():  # then the curvature is not the Fisher information
        final = list(zip(scores(theta, whole), weights, strict=True))
        information = fixed - signed([_covariance(*pair) for pair in final])
        information += stiffness(theta, whole) + 1e-6 * held
        inverse = jnp.linalg.inv(jnp.where(found, information, jnp.eye(size)))
    return Local(
        axes,
        drift.mean(0),
        curvature,
        flat,
        scale * best.point,
        found,
        edge,
        share(point),
        count * variance_of_mean((drift * scale).reshape(chains, length, size)).max(),
        Estimate(theta, whole @ inverse @ whole.T / family.observations, mc_cov),
    )
