"""Families whose terms each turn their own share of θ into their share of η."""

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmle.core.family import Family
from jaxmle.networks.coefficients import Link


class LinkedFamily(Family):
    """A family with one of its `links` for each term."""

    links: eqx.AbstractVar[tuple[Link, ...]]

    @property
    def parameters(self) -> int:
        return sum(len(link.linear) for link in self.links)

    def natural(self, theta: Array) -> Array:
        shares = lax.split(theta, [len(link.linear) for link in self.links])
        return jnp.concatenate([link(x) for link, x in zip(self.links, shares, strict=True)])

    @property
    def origin(self) -> Array:
        return jnp.concatenate([link.origin for link in self.links])

    @property
    def linear(self) -> np.ndarray:
        return np.concatenate([link.linear for link in self.links])
