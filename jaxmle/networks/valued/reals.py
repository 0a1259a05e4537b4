"""Real weights on a fixed set of dyads, which take random steps in turn."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmle.core.xla import Held, Write, get
from jaxmle.networks.valued.engines import Move, Power, Separable
from jaxmle.networks.valued.family import Proposal, ValuedFamily, ValuedState, listed_values
from jaxmle.networks.valued.growth import falls
from jaxmle.networks.valued.references import SQUARE
from jaxmle.sampling.bits import uniform


class Tuning(NamedTuple):
    eta: tuple[Array, ...]
    proper: Array
    spread: Array
    """Roughly a value's standard deviation, given the others."""


class RealFamily(ValuedFamily):
    """The model of real values on the family's `ties`, even where such a value is 0."""

    rays: Held
    """Which of the rays lie within the ties."""
    spread: Held
    """The standard deviation of the data's values."""

    @property
    def sweep(self) -> Array:
        return 2 * self.tie_count + 16

    def start(self) -> ValuedState:
        known = 1.0 * (jnp.arange(len(self.ties)) < self.tie_count)
        spans = jnp.stack([jnp.bincount(x, known, length=self.layout.nodes) for x in self.ties.T])
        spans = spans if self.layout.directed else spans + spans[::-1]
        return self.replayed(spans.astype(float), jnp.int32(0), len(self.values))

    def data_of(self, state: ValuedState) -> np.ndarray:
        return np.column_stack([np.asarray(self.ties)[: state.ties], listed_values(state)])

    def proper(self, eta: Array) -> Array:
        return (falls(self.weighed(self.split(eta)), least=SQUARE) | ~self.rays).all()

    def tune(self, eta: Array) -> Tuning:
        shares = self.split(eta)
        squares = [
            share[0]
            for term, share in zip(self.terms, shares, strict=True)
            if isinstance(term, Separable) and term.shape == Power(2.0)
        ]
        bend = -2 * sum(squares, jnp.asarray(self.reference.growth.get(SQUARE, 0.0)))
        spread = jnp.where(bend > 0, jnp.abs(bend) ** -0.5, self.spread)
        return Tuning(shares, self.proper(eta), spread.astype(float))

    def at_data(self) -> Tuning:
        return Tuning((), jnp.asarray(True), jnp.asarray(self.spread / 2, float))

    def propose(self, tuning: Tuning, state: ValuedState, words: Array) -> Proposal:
        slot = state.listed
        old = get(state.values, slot)
        # Steps that are seldom short mix best (Yang and Rodríguez 2013). A few are, in case other
        # terms hold the value more tightly than `spread` says.
        length = jnp.where(words[1] & 7 == 0, 0, 1.5) + 1.5 * uniform(words[0])
        new = old + jnp.where(words[1] >> 31 == 1, length, -length) * tuning.spread
        move = Move(get(self.ties, slot, 0), get(self.ties, slot, 1), old, new)
        return Proposal(move, slot, slot < state.ties, jnp.zeros(()))

    def recorded(self, state: ValuedState, proposal: Proposal, accepted: Array) -> ValuedState:
        move, slot = proposal.move, proposal.slot
        return state._replace(
            value=Write(jnp.where(accepted, move.new, move.old), (slot,)),
            listed=jnp.where(slot + 1 < state.ties, slot + 1, 0),
        )
