"""Families whose terms each turn their own share of θ into their share of η."""

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmle.core.family import Family
from jaxmle.core.tracing import is_traced
from jaxmle.core.xla import Held
from jaxmle.networks.coefficients import Link


class LinkedFamily(Family):
    """A family with one of its `links` for each term."""

    links: eqx.AbstractVar[tuple[Link, ...]]

    @property
    def parameters(self) -> int:
        return sum(len(link.linear) for link in self.links)

    @property
    def idle(self) -> Held:
        masks = [link.idle for link in self.links]
        return (jnp if is_traced(masks) else np).concatenate(masks)

    def natural(self, theta: Array) -> Array:
        shares = lax.split(theta, [len(link.linear) for link in self.links])
        return jnp.concatenate([link(x) for link, x in zip(self.links, shares, strict=True)])

    @property
    def origin(self) -> Array:
        return jnp.concatenate([link.origin for link in self.links])

    @property
    def linear(self) -> np.ndarray:
        return np.concatenate([link.linear for link in self.links])
