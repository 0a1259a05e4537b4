"""The family behind Ising and Potts models: p(x) ∝ exp(Σ hᵢ · xᵢ + Σ Jᵢⱼ xᵢ · xⱼ)."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmle.core.family import Baseline, Conditionals
from jaxmle.core.rows import RowFamily
from jaxmle.core.xla import Held, column_sums, get, once, repeat
from jaxmle.sampling.bits import uniforms
from jaxmle.spins.layouts import Dense, Layout, Tuning
from jaxmle.spins.values import Binary, Values, sampled_answers

REVERSAL = 2**31
"""Added to a sweep's number, it gives the stream of random numbers for reversing all spins."""


class PairwiseFamily(RowFamily):
    """θ holds the fields and then the couplings. A step is a sweep over all sites."""

    values: Values
    layout: Layout
    order: Held
    """The item at each site."""
    rows: Held
    """Some rows of the data, as codes (rows, sites). The first is the most typical."""
    count: Held
    """The number of rows in the data."""
    matched: Held
    """Their mean statistics."""
    ridge: Held
    """The curvature of the penalty on each coupling, or None."""
    channels: int = eqx.field(static=True)
    """How many of a site's features have a field. They are the last ones."""
    shared: bool = eqx.field(static=True)
    """Whether all sites have the same fields, and all pairs the same coupling."""

    @property
    def size(self) -> int:
        return len(self.order)

    @property
    def fields(self) -> int:
        """How many of the parameters are fields."""
        return self.channels * (1 if self.shared else self.size)

    @property
    def parameters(self) -> int:
        return len(self.matched)

    @property
    def observations(self) -> Array:
        return self.count

    @property
    def independent(self) -> np.ndarray:
        return np.arange(self.parameters) < self.fields

    @property
    def penalised(self) -> bool:
        return self.ridge is not None

    @property
    def scalar(self) -> bool:
        return (
            isinstance(self.layout, Dense) and isinstance(self.values, Binary) and not self.shared
        )

    @property
    def cost(self) -> int:
        return max(self.size // 4, 1)  # a site takes far less time than a tie does

    @property
    def sites(self) -> Array:
        return jnp.asarray(self.size, float)

    def penalty(self, theta: Array) -> Array:
        if self.ridge is None:
            return jnp.zeros(())
        return self.count * self.ridge * (theta[self.fields :] ** 2).sum() / 2

    def start(self) -> Array:
        return self.values.features(jnp.asarray(self.rows)[0][:, None])

    def baseline(self, eta: Array) -> Baseline:
        eta = jnp.where(self.independent, eta, 0)
        fields = eta[: self.fields].reshape(1 if self.shared else self.size, self.channels)
        table = self.values.table[:, self.values.table.shape[1] - self.channels :]
        log_normaliser = self.size * jax.nn.logsumexp(fields @ table.T, 1).mean()
        return Baseline(self, eta, eta @ self.matched - log_normaliser, log_normaliser)

    def observed(self, start: Array) -> Array:
        return jnp.asarray(self.matched, float)

    def _joined(self, by_site: Array, by_pair: Array) -> Array:
        """Statistics along the first axis, from features (sites, features, ...) and pairs."""
        by_site = by_site[:, by_site.shape[1] - self.channels :]
        if self.shared:
            return jnp.concatenate([column_sums(by_site), column_sums(by_pair)[None]])
        if not isinstance(self.layout, Dense):
            by_site = by_site[jnp.argsort(self.order)]
        return jnp.concatenate([by_site.reshape(self.fields, *by_pair.shape[1:]), by_pair])

    def statistics(self, state: Array) -> Array:
        return self._joined(state, self.layout.agreements(state))[:, 0].astype(float)

    def row_statistics(self, codes: Array) -> Array:
        spins = self.values.features(codes)
        return self._joined(spins, self.layout.agreements(spins)).T

    def products(self, theta: Array, codes: Array) -> Array:
        tuning, spins = self.tune(theta), self.values.features(codes)
        return ((tuning.fields + self.layout.pull(tuning.couplings, spins) / 2) * spins).sum((0, 1))

    def sums(self, weights: Array, codes: Array) -> Array:
        spins = self.values.features(codes)
        by_site = jnp.matmul(spins, weights, precision="highest")
        return self._joined(by_site, self.layout.pair_sums(weights, spins))

    def tune(self, eta: Array) -> Tuning:
        eta, pairs = eta.astype(jnp.float32), self.layout.pairs.shape[1]
        fields = eta[: self.fields].reshape(1 if self.shared else self.size, self.channels)
        fields = jnp.broadcast_to(fields, (self.size, self.channels))[self.order]
        fields = jnp.pad(fields, ((0, 0), (self.values.table.shape[1] - self.channels, 0)))
        couplings = jnp.pad(jnp.broadcast_to(eta[self.fields :], pairs), (0, 1))
        couplings = couplings[self.layout.slots]
        return Tuning(fields[..., None], couplings, couplings.sum(1))

    def _noise(self, key: Array, stream: Any, spins: Array) -> Array:
        return uniforms(key, stream, spins.shape, self.values.noise)

    def _reversed(self, tuning: Tuning, spins: Array, key: Array, stream: Any) -> Array:
        """Offer to reverse all spins at once. That joins the two phases of a ferromagnet."""
        if not isinstance(self.values, Binary):
            return spins
        middle = (1 + self.values.low) / 2
        tilt = tuning.fields + middle * tuning.pull[:, None, None]
        terms = -2 * tilt * (spins - middle)
        if self.scalar and spins.shape[-1] == 1:
            gain = repeat(self.size, lambda i, total: total + get(terms, i), 0 * terms[0])
        else:
            gain = column_sums(terms)
        chance = uniforms(key, np.uint32(REVERSAL) + stream, gain.shape)
        return jnp.where(once(chance < jax.nn.sigmoid(gain)), 2 * middle - spins, spins)

    def step(self, tuning: Tuning, state: Array, words: Array) -> Array:
        noise = self._noise(words, 0, state)
        if self.scalar:
            assert isinstance(self.layout, Dense)
            state = self.layout.cached_sweep(self.values, tuning, state, noise)
        else:
            state = self.layout.sweep(self.values, tuning, state, noise, None)
        return self._reversed(tuning, state, words, np.uint32(0))

    def swept(self, tuning: Tuning, codes: Array, key: Array, sweeps: Array, free: Any) -> Array:
        def sweep(done: Array, spins: Array) -> Array:
            return self.layout.sweep(
                self.values, tuning, spins, self._noise(key, done, spins), free
            )

        spins = lax.fori_loop(0, sweeps, sweep, self.values.features(codes))
        if free is None:
            spins = self._reversed(tuning, spins, key, np.uint32(0))
        return self.values.codes(spins)

    def conditionals(self, start: Array, key: Array) -> Conditionals:
        rows, table = jnp.asarray(self.rows), jnp.asarray(self.values.table, float)
        count = max(4096, 16 * self.parameters)
        row, site, held, other = sampled_answers(key, rows, len(table), count)
        change = table[jnp.maximum(held, other)] - table[jnp.minimum(held, other)]

        neighbours, slots = (
            jnp.asarray(x)[site] for x in (self.layout.neighbours, self.layout.slots)
        )
        by_slot = (table[rows[row[:, None], neighbours]] * change[:, None]).sum(2)
        by_slot *= slots < self.layout.pairs.shape[1]
        by_field = change[:, table.shape[1] - self.channels :]
        if self.shared:
            change = jnp.hstack([by_field, by_slot.sum(1, keepdims=True)])
        else:
            fields = jnp.asarray(self.order)[site, None] * self.channels + np.arange(self.channels)
            places = np.arange(count)[:, None], jnp.hstack([fields, self.fields + slots])
            change = jnp.zeros((count, self.parameters))
            change = change.at[places].add(jnp.hstack([by_field, by_slot]), mode="drop")
        weight = self.count * (self.size / count)
        return Conditionals(change, weight * (held > other), weight * (held < other))

    def data_of(self, state: Array) -> np.ndarray:
        """One chain's state on the host: its spins, or the positions of its categories."""
        spins = np.asarray(state)[np.argsort(self.order), :, 0]
        return spins[:, 0].astype(int) if isinstance(self.values, Binary) else spins.argmax(1)
