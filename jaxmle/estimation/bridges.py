"""Ratios of normalising constants from draws at several parameters, as pure functions."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxmle.core.family import Baseline, Family
from jaxmle.estimation.energies import Energies, draw, effective_draws, gain, log_mean
from jaxmle.estimation.maximise import newton
from jaxmle.sampling.chains import Chain

LEAST_DRAWS = 32
"""With fewer effective draws than this, a mean of importance weights is not to be trusted."""


def least_draws(count: int) -> float:
    """The effective draws that must be left of a sample of this size."""
    return min(LEAST_DRAWS, count / 4)


class Level(NamedTuple):
    """The values at one parameter."""

    log_likelihood: Array
    """Of one observation."""
    log_normaliser: Array
    stderr: Array
    """The Monte Carlo error of the first."""


def annealed(
    family: Family,
    base: Baseline,
    eta: Array,
    observed: Array,
    chains: Chain,
    intervals: Array,
    rungs: int,
) -> Level:
    """Walk the chains from `eta` to the baseline and back, and bridge each pair of rungs.

    The bridge is the geometric one of Meng and Wong (1996). Chains lag behind a moving parameter,
    and the errors of the two directions cancel. All is NaN if two rungs have too little in common.
    """

    def visit(chains: Chain, share: Array) -> tuple[Chain, Array]:
        def between(start: Any, end: Any) -> Any:
            if not jnp.issubdtype(jnp.result_type(end), jnp.floating):
                return end
            return jnp.where(start == end, end, start + share * (end - start))

        rung = jax.tree.map(between, base.family, family)
        chains, statistics = draw(rung, between(base.eta, eta), chains, intervals)
        ends = [(family, eta), (base.family, base.eta)]
        top, bottom = (Energies.of(*end, statistics, observed) for end in ends)
        return chains, top.since(bottom).reshape(-1, *statistics.shape[:2])

    shares = jnp.linspace(0, 1, rungs + 1)
    down, up = jnp.split(lax.scan(visit, chains, jnp.append(shares[::-1], shares))[1], 2)
    halves = jnp.stack([down[::-1], up], 2) / (2 * rungs)  # rung, part, direction, chain, draw

    def bridged(halves: Array) -> Array:
        halves = halves.reshape(*halves.shape[:2], -1)
        return (log_mean(halves[:-1]) - log_mean(-halves[1:])).sum(0)

    ratios = bridged(halves)
    by_direction, by_chain = (gain(jax.vmap(bridged, axis, 1)(halves)) for axis in (2, 3))
    stderr = jnp.maximum(
        by_chain.std() / max(len(by_chain) - 1, 1) ** 0.5, jnp.abs(jnp.diff(by_direction))[0] / 2
    )
    pooled = halves.reshape(*halves.shape[:2], -1)
    held = effective_draws(jnp.stack([pooled[:-1], -pooled[1:]])) >= least_draws(pooled.shape[-1])
    rise = (eta - base.eta) @ observed + family.log_base(observed)
    level = base.log_likelihood + gain(ratios), base.log_normaliser + ratios[0] + rise, stderr
    return Level(*(jnp.where(held, value, jnp.nan) for value in level))


def pooled_weights(log_weights: Array) -> Array:
    """Log-weights that turn equal samples at several parameters into one sample at the first.

    Row k holds every draw's log-weight for parameter k, as if drawn at the first. This is reverse
    logistic regression (Geyer 1994). The result is NaN if the samples fall into groups that do
    not overlap, whose normalising constants then cannot be compared.
    """
    count, total = log_weights.shape
    means = log_weights.reshape(count, count, -1).mean(2)
    guess = (means[:, 0] + jnp.diag(means)) / 2

    def mixture(point: Array) -> Array:
        return log_mean(log_weights.T - guess - point)

    def objective(point: Array) -> Array:
        return -count * (mixture(point).mean() + point.mean() + point.mean() ** 2 / 2)

    best = newton(objective, lambda _: jnp.asarray(True), count, 100)
    shared = jnp.linalg.eigvalsh(best.curvature)[0] * total / count
    held = (shared >= least_draws(total // count) / 4) & (jnp.abs(best.step()).max() < 0.01)
    weights = -mixture(best.point)
    return jnp.where(held, weights - log_mean(weights), jnp.nan)
