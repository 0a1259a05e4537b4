"""The log-probability ratio of a move that toggles several dyads."""

from typing import TYPE_CHECKING, NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxmle.networks.coefficients import INFINITY
from jaxmle.networks.graphs.graph import Dyad
from jaxmle.networks.samplers.sampler import GraphState
from jaxmle.networks.terms.term import Change

if TYPE_CHECKING:
    from jaxmle.networks.family import GraphFamily


class Balance(NamedTuple):
    """A log-odds, or a sum of them, as `finite` + `infinite` · ∞.

    A move may pass through graphs that an infinite offset forbids. Those terms cancel, and in one
    sum would take the finite part with them.
    """

    finite: Array
    infinite: Array

    def plus(self, times: Array | int, other: "Balance") -> "Balance":
        return Balance(self.finite + times * other.finite, self.infinite + times * other.infinite)

    def odds(self) -> Array:
        return jnp.exp(self.finite + INFINITY * self.infinite)


class Scales(NamedTuple):
    """η, split by term: its finite entries, and the signs of the others."""

    finite: tuple[Array, ...]
    infinite: tuple[Array, ...]

    @staticmethod
    def of(family: "GraphFamily", eta: Array) -> "Scales":
        infinite = jnp.abs(eta) > INFINITY / 2
        finite = jnp.where(infinite, 0, eta)
        return Scales(family.split(finite), family.split(infinite * jnp.sign(eta)))

    def weigh(
        self, family: "GraphFamily", state: GraphState, dyad: Dyad, change: Change
    ) -> Balance:
        """The log-odds of a tie given the rest of the graph."""
        infinite = change.dot(self.infinite).astype(jnp.float32)
        return Balance(family.log_odds(self.finite, state, dyad, change), infinite)
