"""Where the search starts, and in which units it measures, both from the pseudo-likelihood."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.scipy.linalg import solve_triangular

from jaxmle.core.family import Conditionals, Family
from jaxmle.estimation.maximise import newton


class Start(NamedTuple):
    guess: Array
    """The maximum pseudo-likelihood estimate, kept finite."""
    refuge: Array
    """The fit with independent sites, at which no chain runs away."""
    units: Array
    """A step `units @ u` with |u| = 1 changes no site's log-odds by much more than 1."""
    rise: Array
    """The step that comes nearest to adding 1 to every site's log-odds."""
    entropy: Array
    """Roughly the logarithm of the number of states that are like the data."""


def pseudo_log_likelihood(eta: Array, rows: Conditionals) -> Array:
    """Σ log P(site as observed | the rest), over all sites (Besag 1975)."""
    log_odds = rows.base + rows.change @ eta
    return (rows.on * log_odds - (rows.on + rows.off) * jax.nn.softplus(log_odds)).sum()


def _inverse_root(matrix: Array) -> Array:
    """R with Rᵀ matrix R = 1, nearly. Where the matrix is singular, its diagonal sets the scale."""
    diagonal = jnp.diag(matrix)
    tiny = jnp.finfo(matrix.dtype).eps ** 0.7
    lower = jnp.linalg.cholesky(matrix + jnp.diag(jnp.where(diagonal > 0, tiny * diagonal, 1)))
    root = solve_triangular(lower, jnp.eye(len(matrix)), lower=True).T
    singular = tiny * diagonal @ root**2 > 0.98
    return root * jnp.where(singular, tiny**0.5, 1)


def _units(change: Array) -> Array:
    """Coordinates in which the largest rows of `change` have length about 1.

    These are the first iterations for the smallest ellipsoid around the rows (Titterington 1976).
    The result does not depend on the scale or the origin of any covariate.
    """

    def reweight(_: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        root = _inverse_root(change.T @ (carry[0][:, None] * change))
        return carry[0] * ((change @ root) ** 2).sum(1), root

    return lax.fori_loop(0, 4, reweight, (jnp.ones(len(change)), jnp.eye(change.shape[1])))[1]


def start(family: Family, rows: Conditionals) -> Start:
    """Fit the pseudo-likelihood, first with independent sites and then in full.

    A weak prior keeps both finite: that the pseudo-likelihood has no maximum says nothing about
    the likelihood.
    """
    size = family.parameters
    change = rows.change @ jax.jacfwd(family.natural)(family.origin)
    units = _units(change)

    def fit(centre: Array, stage: tuple[Array, Array]) -> tuple[Array, tuple[Array, Array]]:
        free, firmness = stage
        basis = free[:, None] * _inverse_root(jnp.outer(free, free) * metric)

        def objective(point: Array) -> Array:
            theta = centre + basis @ point
            prior = family.penalty(theta) + firmness * (point @ point) / 2
            return pseudo_log_likelihood(family.natural(theta), rows) - prior

        theta = centre + basis @ newton(objective, lambda _: jnp.asarray(True), size, 60).point
        return theta, (theta, -pseudo_log_likelihood(family.natural(theta), rows))

    inverse = solve_triangular(units, jnp.eye(size))
    metric = inverse.T @ inverse
    stages = jnp.stack([family.independent, family.linear]), jnp.array([0.01, 0.1])
    first = jnp.where(family.linear, 0, family.origin) if rows.centre is None else rows.centre
    (refuge, guess), (most, least) = lax.scan(fit, first, stages)[1]
    scaled = (change * family.linear) @ units
    root = _inverse_root(scaled.T @ scaled + 1e-6 * jnp.eye(size))
    rise = family.linear * (units @ root @ root.T @ scaled.sum(0))
    # Sites taken alone overstate the entropy. Given all others, they understate it, by less.
    return Start(guess, refuge, units, rise, (0.25 * most + 0.75 * least) / family.observations)
