"""The chains and the sums behind a `CustomModel`."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmle.core.errors import InputError
from jaxmle.core.family import Baseline, Conditionals
from jaxmle.core.rows import Design, Enumeration, Origin, RowFamily
from jaxmle.core.xla import Held, get, put
from jaxmle.sampling.bits import uniforms
from jaxmle.sampling.stacked import filled
from jaxmle.spins.halves import all_codes
from jaxmle.spins.values import sampled_answers

MOST_STATES, MOST_CELLS = 2**20, 2**25


class CustomFamily(RowFamily):
    """A state is the codes (sites, 1). A step offers each site another value in turn."""

    values: Held
    rows: Held
    """Some rows of the data, the most typical first."""
    data: Held
    """The distinct rows of the data, padded with repeats."""
    shares: Held
    count: Held
    arguments: Any
    function: Callable[..., Any] = eqx.field(static=True)
    shape: tuple[int, ...] = eqx.field(static=True)
    length: int = eqx.field(static=True)

    @property
    def parameters(self) -> int:
        return self.length

    @property
    def observations(self) -> Array:
        return self.count

    @property
    def scalar(self) -> bool:
        return False

    @property
    def cost(self) -> int:
        return 8 * self.rows.shape[1]

    @property
    def sites(self) -> Array:
        return jnp.asarray(self.rows.shape[1], float)

    def start(self) -> Array:
        return jnp.asarray(self.rows)[0][:, None]

    def baseline(self, eta: Array) -> Baseline:
        log_normaliser = self.sites * np.log(len(self.values))
        return Baseline(self, 0 * eta, -log_normaliser, log_normaliser)

    def _of(self, codes: Array) -> Array:
        state = jnp.asarray(self.values)[codes].reshape(self.shape)
        found = self.function(state, *self.arguments)
        parts = found.values() if isinstance(found, Mapping) else [jnp.asarray(found)]
        return jnp.concatenate([jnp.ravel(jnp.asarray(part, float)) for part in parts])

    def row_statistics(self, codes: Array) -> Array:
        return jax.vmap(self._of, 1)(codes)

    def statistics(self, state: Array) -> Array:
        return self._of(state[:, 0])

    def observed(self, start: Array) -> Array:
        return self.sums(jnp.asarray(self.shares, float), jnp.asarray(self.data).T)

    def step(self, tuning: Array, state: Array, words: Array) -> Array:
        return self.swept(tuning, state, words, jnp.int32(1), None)

    def swept(self, tuning: Array, codes: Array, key: Array, sweeps: Array, free: Any) -> Array:
        count = len(self.values)

        def sweep(done: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
            offers, chances = uniforms(key, done, (2, *codes.shape))
            shifts = 1 + jnp.minimum(offers * (count - 1), count - 2).astype(jnp.int8)
            # Barker's rule, which for two values is the heat bath.
            needed = jnp.log(chances / (1 - chances))
            needed = needed if free is None else jnp.where(free, needed, jnp.inf)

            def update(site: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
                codes, statistics = carry
                old = get(codes, site)
                new = (old + get(shifts, site)) % count
                offered = self.row_statistics(put(codes, new, site))
                taken = (offered - statistics) @ tuning > get(needed, site)
                statistics = jnp.where(taken[:, None], offered, statistics)
                return put(codes, jnp.where(taken, new, old), site), statistics

            return lax.fori_loop(0, len(codes), update, carry)

        return lax.fori_loop(0, sweeps, sweep, (codes, self.row_statistics(codes)))[0]

    def conditionals(self, start: Array, key: Array) -> Conditionals:
        rows, count = jnp.asarray(self.rows), max(2048, 16 * self.parameters)
        row, site, held, other = sampled_answers(key, rows, len(self.values), count)

        def change(answer: tuple[Array, Array, Array, Array]) -> Array:
            row, site, high, low = answer
            return self._of(put(rows[row], high, site)) - self._of(put(rows[row], low, site))

        changes = row, site, jnp.maximum(held, other), jnp.minimum(held, other)
        weight = self.count * (rows.shape[1] / count)
        found = lax.map(change, changes, batch_size=256)
        return Conditionals(found, weight * (held > other), weight * (held < other))

    def data_of(self, state: Array) -> np.ndarray:
        """One chain's state on the host, as the user's function sees it."""
        return np.asarray(self.values)[np.asarray(state)[:, 0]].reshape(self.shape)


class _Listed(Enumeration):
    """The statistics of every state."""

    def __init__(self, statistics: np.ndarray) -> None:
        self.centre = statistics[0]
        self._statistics = statistics - self.centre

    def products(self, theta: np.ndarray) -> np.ndarray:
        return self._statistics @ theta

    def sums(self, weights: np.ndarray) -> np.ndarray:
        return weights @ self._statistics

    def gram(self, weights: np.ndarray) -> np.ndarray:
        return self._statistics.T @ (weights[:, None] * self._statistics)


_statistics = jax.jit(lambda family, codes: family.row_statistics(codes.T))


class CustomDesign(Design):
    """It knows nothing of the model but its statistics."""

    family: CustomFamily

    def __init__(self, family: CustomFamily) -> None:
        self.family, self.values, self._size = family, len(family.values), family.rows.shape[1]

    def statistics(self, codes: np.ndarray) -> np.ndarray:
        chunk, parts = max(2**16 // self._size, 1), [np.zeros((0, self.family.parameters))]
        with jax.enable_x64(True):
            for start in range(0, len(codes), chunk):
                rows = np.resize(codes[start : start + chunk], (chunk, self._size))
                parts.append(np.asarray(_statistics(self.family, rows))[: len(codes) - start])
        found = np.concatenate(parts)
        if not np.isfinite(found).all():
            state = self.family.data_of(codes[np.isfinite(found).all(1).argmin()][:, None])
            raise InputError(f"the statistics are not finite at the state {state.tolist()}")
        return found

    def mean(self, codes: np.ndarray) -> np.ndarray:
        return self.statistics(filled(codes)).mean(0)

    def origin(self, codes: np.ndarray) -> Origin:
        zero = np.zeros(self.family.parameters)
        return Origin(
            zero, np.full((self._size, self.values), -np.log(self.values)), zero == 0, zero
        )

    def basis(self, codes: np.ndarray) -> Any:
        from scipy.sparse import diags_array

        random = np.random.default_rng(0).integers(
            self.values, size=(256, self._size), dtype=np.int8
        )
        variance = self.statistics(filled(codes)[:2048]).var(0) + self.statistics(random).var(0) / 8
        return diags_array(np.where(variance > 0, variance, 1) ** -0.5).tocsr()

    def enumeration(self) -> Enumeration | None:
        return self._listed

    @cached_property
    def _listed(self) -> Enumeration | None:
        if self.values**self._size > min(MOST_STATES, MOST_CELLS // self.family.parameters):
            return None
        return _Listed(self.statistics(all_codes(self.values, self._size)))
