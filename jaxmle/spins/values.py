"""What one site of a pairwise model can hold, and how it is drawn given the others.

Compiled code holds a value as float32 features along the last axis but one, and rows along the
last. Two sites interact through the inner product of their features.
"""

from abc import abstractmethod
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmle.core.xla import Held

CAUTION = 1 / 3
"""1 is the heat bath. 0 is Metropolis's rule, which is twice as fast where couplings are strong,
but where they are weak flips every spin in every sweep, and so never changes a product."""


def sampled_answers(key: Array, rows: Array, values: int, count: int) -> tuple[Array, ...]:
    """Random rows and sites, the codes there, and for each another code that it could have been.

    The choice between the two is a logistic regression, which serves as a pseudo-likelihood.
    """
    bounds = np.array([*rows.shape, values - 1])[:, None]
    row, site, shift = jax.random.randint(key, (3, count), 0, bounds, jnp.int32)
    held = rows[row, site].astype(jnp.int32)
    return row, site, held, (held + 1 + shift) % values


class Values(eqx.Module):
    """The values of a site."""

    @property
    @abstractmethod
    def table(self) -> Any:
        """The features of each code, as rows."""

    @abstractmethod
    def features(self, codes: Array) -> Array: ...

    @abstractmethod
    def codes(self, features: Array) -> Array: ...

    @abstractmethod
    def noise(self, uniforms: Array) -> Array:
        """What `pick` needs, worked out for all sites at once."""

    @abstractmethod
    def pick(self, field: Array, noise: Array, old: Array) -> Array:
        """The next features, by a move that keeps the odds exp(field · features) invariant."""


class Binary(Values):
    """One feature: `low` for code 0, and 1 for code 1.

    A flip with odds r is made with probability r / (max(r, 1) + `CAUTION` · min(r, 1)).
    """

    low: Held

    @property
    def table(self) -> Any:
        return np.array([[0], [1]], np.float32) + self.low * np.array([[1], [0]], np.float32)

    def features(self, codes: Array) -> Array:
        return jnp.where(codes[..., None, :] > 0, np.float32(1), self.low)

    def codes(self, features: Array) -> Array:
        return (features[..., 0, :] > 0.5).astype(jnp.int8)

    def noise(self, uniforms: Array) -> Array:
        """The log-odds above which a flip is made."""
        uphill = uniforms * (1 + CAUTION) > 1
        above = uniforms * jnp.where(uphill, np.float32(CAUTION), 1)
        return jnp.log(above / (1 - uniforms * jnp.where(uphill, 1, np.float32(CAUTION))))

    def pick(self, field: Array, noise: Array, old: Array) -> Array:
        other = 1 + self.low - old
        return jnp.where(field * (other - old) > noise, other, old)


class Categories(Values):
    """A feature for each category, which is 1 for the one held and 0 for the others."""

    count: int = eqx.field(static=True)

    @property
    def table(self) -> Any:
        return np.eye(self.count, dtype=np.float32)

    def features(self, codes: Array) -> Array:
        categories = np.arange(self.count, dtype=np.int8)[:, None]
        return (codes[..., None, :] == categories).astype(jnp.float32)

    def codes(self, features: Array) -> Array:
        return jnp.argmax(features, -2).astype(jnp.int8)

    def noise(self, uniforms: Array) -> Array:
        return -jnp.log(-jnp.log(uniforms))

    def pick(self, field: Array, noise: Array, old: Array) -> Array:
        scores = field + noise  # the largest of these is a draw (Gumbel 1954)
        best, code = scores[..., 0, :], jnp.zeros(scores[..., 0, :].shape, jnp.int8)
        for category in range(1, self.count):
            code = jnp.where(scores[..., category, :] > best, np.int8(category), code)
            best = jnp.maximum(best, scores[..., category, :])
        return self.features(code)
