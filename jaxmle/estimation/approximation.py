"""The log-likelihood, log Z and expected statistics, as differentiable functions."""

from functools import partial
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxmle.core.errors import InputError
from jaxmle.core.family import Family
from jaxmle.estimation.bridges import Level, annealed, least_draws, pooled_weights
from jaxmle.estimation.energies import (
    Energies,
    draw,
    effective_draws,
    gain,
    log_mean,
    observed_or_data,
)
from jaxmle.sampling.bits import Bits
from jaxmle.sampling.chains import Chain, schedule

MOST_AT_EDGE = 0.01
"""The share of a posterior sample that may lie where under four times the least draws are left."""


class Approximation(eqx.Module):
    """A model's likelihood near the parameters `psi`, from one sample. `approximate` makes one.

    Its methods draw nothing. They are differentiable in θ, and in whatever the family was built
    from. Where too few `effective_draws` are left, their values and gradients are NaN.
    """

    family: Family
    psi: Array
    """A row for each parameter at which draws were made."""
    statistics: Array
    """Shape (chains, draws, statistics), with the chains of one row of `psi` after another."""
    observed: Array
    states: Any
    """Each chain's last state. Pass it to `approximate` as `states` to go on."""
    pooling: Array
    level: Level

    @property
    def mc_stderr(self) -> Array:
        """The Monte Carlo error of the log-likelihood at the first `psi`."""
        return self.family.observations * self.level.stderr

    def log_likelihood(self, theta: ArrayLike) -> Array:
        """log p(data | θ), for all observations together and without any penalty."""
        weights = self._log_weights(theta)
        value = self.family.observations * (self.level.log_likelihood + gain(log_mean(weights)))
        return self._guarded(value, weights)

    def log_normaliser(self, theta: ArrayLike) -> Array:
        """log Z(θ) = log Σ h(x) exp(η(θ) · s(x))."""
        weights, family = self._log_weights(theta), self.family
        data = Energies(self._natural(theta), self.observed, family.log_base(self.observed))
        rise = data.since(lax.stop_gradient(data._replace(eta=self._natural(self.psi[0]))))
        return self._guarded(self.level.log_normaliser + log_mean(weights[0]) + rise, weights)

    def expected_statistics(self, theta: ArrayLike) -> Array:
        """The mean of the statistics under the model at θ."""
        weights, centred = self._log_weights(theta), self._energies(theta).centred[0]
        mean = jnp.matmul(jax.nn.softmax(weights[0]), centred, precision="highest")
        return self._guarded(self.observed + mean, weights)

    def effective_draws(self, theta: ArrayLike) -> Array:
        """(Σw)² / Σw² for the importance weights w at θ. The guard asks for 32."""
        return effective_draws(self._log_weights(theta))

    def check(self, thetas: ArrayLike) -> None:
        """Raise an error if a posterior sample, with a row per draw, presses against the guard.

        A sampler rejects every θ at which the log-likelihood is NaN, and so cuts the posterior off
        there. That is harmless only if it seldom comes near. This method cannot be compiled.
        """
        thetas = jnp.asarray(thetas, float)
        thetas = thetas.reshape(-1, *thetas.shape[-1:])
        left = np.asarray(lax.map(self.effective_draws, thetas, batch_size=64))
        share = np.mean(~(left >= 4 * self._least))
        if share > MOST_AT_EDGE:
            raise InputError(
                f"{share:.1%} of the parameters lie where the importance weights leave fewer than "
                f"{4 * self._least:g} effective draws, so the posterior is cut off. Call "
                "approximate again with more rows in psi, spread as widely as these parameters "
                "and close enough to overlap."
            )

    @property
    def _least(self) -> float:
        return least_draws(self.pooling.shape[-1] // len(self.psi))

    def _natural(self, theta: ArrayLike) -> Array:
        return self.family.natural(self.family.checked(jnp.asarray(theta, float), "theta"))

    def _energies(self, theta: ArrayLike) -> Energies:
        return Energies.of(self.family, self._natural(theta), self.statistics, self.observed)

    def _log_weights(self, theta: ArrayLike) -> Array:
        drawn = lax.stop_gradient(self._energies(self.psi[0]))
        return self._energies(theta).since(drawn) + self.pooling

    def _guarded(self, value: Array, log_weights: Array) -> Array:
        # A product, so that the gradient is NaN as well.
        return value * jnp.where(effective_draws(log_weights) >= self._least, 1, jnp.nan)


def approximate(
    key: Array,
    family: Family,
    psi: ArrayLike,
    observed: ArrayLike | None = None,
    *,
    chains: int = 8,
    draws: int = 256,
    interval: ArrayLike | None = None,
    burn_in: ArrayLike | None = None,
    states: Any = None,
    rungs: int = 32,
) -> Approximation:
    """Draw at `psi`, and keep the draws as an `Approximation` of the likelihood nearby.

    To cover a wider region, such as a posterior, give `psi` several rows, with `chains` for each.
    `observed` replaces the statistics of the family's data. Values are made absolute by annealing
    over `rungs` steps to a model with independent sites. With `rungs=0` that is left out, and the
    log-likelihood and log Z are less their values at the first `psi`; gradients are the same. The
    other arguments are those of `sample`.

    >>> import jax, jaxmle as jm
    >>> family = jm.ERGM("edges + triangle").on(jm.Network([(0, 1), (0, 2), (1, 2), (2, 3)]))
    >>> near = jm.approximate(jax.random.key(0), family, [1.0, -0.5])
    >>> round(float(near.log_likelihood([0.48, -0.5])), 1)
    -4.0
    >>> float(near.log_likelihood([-9.0, 0.0]))
    nan
    """
    psi = jnp.atleast_2d(jnp.asarray(psi, float))
    family.checked(psi[0], "psi")
    if min(chains, draws) < 1 or rungs < 0:
        raise InputError(
            f"chains and draws must be positive and rungs not negative, but they are {chains}, "
            f"{draws} and {rungs}."
        )
    held = {len(leaf) for leaf in jax.tree.leaves(states)} - {chains * len(psi)}
    if held:
        raise InputError(f"states holds {held.pop()} chains, but {chains * len(psi)} are needed.")
    observed = None if observed is None else jnp.asarray(observed, float)
    spacing = burn_in, interval
    return _approximate(key, family, psi, observed, spacing, states, chains, draws, rungs)


@partial(jax.jit, static_argnames=("chains", "draws", "rungs"))
@jax.default_matmul_precision("highest")
def _approximate(
    key: Array,
    family: Family,
    psi: Array,
    observed: Array | None,
    spacing: tuple[Any, Any],
    states: Any,
    chains: int,
    draws: int,
    rungs: int,
) -> Approximation:
    frozen, psi, states = lax.stop_gradient((family, psi, states))
    bits = Bits.seeded(key, (len(psi), chains))
    if states is None:
        start = frozen.start()
        states = jax.vmap(jax.vmap(lambda _: start))(bits)
    else:
        states = lax.map(frozen.recounted, states)
        states = jax.tree.map(lambda leaf: leaf.reshape(len(psi), chains, *leaf.shape[1:]), states)
    burn_in = 64 * family.sweep if spacing[0] is None else spacing[0]
    interval = 4 * family.sweep if spacing[1] is None else spacing[1]
    etas = jax.vmap(frozen.natural)(psi)
    ends, statistics = jax.vmap(draw, (None, 0, 0, None))(
        family, etas, Chain(states, bits), schedule(burn_in, interval, draws)
    )
    states, statistics = jax.tree.map(lambda x: lax.collapse(x, 0, 2), (ends.state, statistics))
    observed = observed_or_data(family, observed)

    drawn = lax.stop_gradient(Energies.of(family, etas[0], statistics, observed))
    pooling = jnp.zeros_like(drawn.base)
    if len(psi) > 1:
        rows = jax.vmap(lambda eta: drawn._replace(eta=eta).since(drawn), out_axes=1)(etas)
        pooling = lax.map(pooled_weights, rows)
    level = Level(*jnp.zeros(3))
    if rungs:
        first = jax.tree.map(lambda leaf: leaf[0], ends)
        intervals = schedule(8 * interval, interval, max(draws // 16, 8))
        level = _level(frozen, etas[0], lax.stop_gradient(observed), first, intervals, rungs)
    return Approximation(family, psi, statistics, observed, states, pooling, level)


def _level(
    family: Family, eta: Array, observed: Array, chains: Chain, intervals: Array, rungs: int
) -> Level:
    base = family.baseline(eta)
    if base is None:
        raise InputError(
            "this model has no exactly known form to anneal to, as under a constraint on degrees. "
            "Pass rungs=0 for values relative to psi, with the same gradients."
        )
    if family.parts()[1] is None:
        other = base.eta @ (observed - family.observed(family.start()))
        base = base._replace(log_likelihood=base.log_likelihood + other)
    return annealed(family, base, eta, observed, chains, intervals, rungs)


def log_likelihood(
    key: Array, family: Family, theta: ArrayLike, observed: ArrayLike | None = None, **options: Any
) -> Array:
    """log p(data | θ), from a new sample at θ. The `options` are those of `approximate`.

    >>> import jax, jaxmle as jm
    >>> family = jm.ERGM("edges + triangle").on(jm.Network([(0, 1), (0, 2), (1, 2), (2, 3)]))
    >>> round(float(jm.log_likelihood(jax.random.key(0), family, [0.0, 0.0])), 3)  # −6 log 2
    -4.159
    """
    return approximate(key, family, theta, observed, **options).log_likelihood(theta)


def log_normaliser(key: Array, family: Family, theta: ArrayLike, **options: Any) -> Array:
    """log Z(θ), from a new sample at θ. The `options` are those of `approximate`.

    >>> import jax, jaxmle as jm
    >>> family = jm.ERGM("edges + triangle").on(jm.Network([], size=4))
    >>> round(float(jm.log_normaliser(jax.random.key(0), family, [0.0, 0.0])), 3)  # 6 log 2
    4.159
    """
    return approximate(key, family, theta, **options).log_normaliser(theta)


def expected_statistics(key: Array, family: Family, theta: ArrayLike, **options: Any) -> Array:
    """The mean statistics at θ, from a new sample. The `options` are those of `approximate`.

    >>> import jax, jaxmle as jm
    >>> family = jm.ERGM("edges + triangle").on(jm.Network([], size=4))
    >>> round(float(jm.expected_statistics(jax.random.key(0), family, [0.0, 0.0])[0]))
    3
    """
    return approximate(key, family, theta, rungs=0, **options).expected_statistics(theta)
