"""How a term's parameters give the coefficients η of its statistics."""

from abc import abstractmethod

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmle.core.xla import Held

INFINITY = 1e18
"""Stands for an infinite offset, so that 0 · ∞ = 0."""


class Link(eqx.Module):
    """A map from one term's share of θ to its share of η."""

    @property
    @abstractmethod
    def origin(self) -> Array | np.ndarray:
        """Parameters at which the map has full rank."""

    @property
    def linear(self) -> np.ndarray:
        """A mask of the parameters in which η is linear."""
        return np.ones(len(self.origin), bool)

    @property
    def idle(self) -> Held:
        """See `Family.idle`."""
        return np.zeros(len(self.origin), bool)

    @abstractmethod
    def __call__(self, theta: Array) -> Array: ...


class Free(Link):
    """η = θ."""

    size: int = eqx.field(static=True)

    @property
    def origin(self) -> np.ndarray:
        return np.zeros(self.size)

    def __call__(self, theta: Array) -> Array:
        return theta


class Offset(Link):
    """η is given. NaN marks a value that is yet to be given."""

    eta: Held

    @property
    def origin(self) -> np.ndarray:
        return np.zeros(0)

    def __call__(self, theta: Array) -> Array:
        return jnp.clip(self.eta, -INFINITY, INFINITY)


class Decay(Link):
    """η = θ₁ (1 − exp(−θ₂))^power, for each of `whole` powers 0, 1, ... and then `further` ones."""

    start: Held
    further: Held
    whole: int = eqx.field(static=True)

    @property
    def origin(self) -> Array:
        return jnp.stack([1.0, self.start])

    @property
    def linear(self) -> np.ndarray:
        return np.array([True, False])

    def __call__(self, theta: Array) -> Array:
        ratio = -jnp.expm1(-theta[1])
        first = jnp.cumprod(jnp.where(jnp.arange(self.whole) == 0, 1, ratio))
        return theta[0] * jnp.concatenate([first, jnp.maximum(ratio, 1e-30) ** self.further])
