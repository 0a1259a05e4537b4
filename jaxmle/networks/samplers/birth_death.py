"""The default sampler: births and deaths of ties, as in Metropolis-Hastings but not reversible."""

from typing import TYPE_CHECKING, NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxmle.core.xla import either, get, once, put
from jaxmle.networks.graphs.graph import Dyad
from jaxmle.networks.samplers.births import Urn
from jaxmle.networks.samplers.sampler import GraphSampler, GraphState, dyad_of
from jaxmle.networks.terms.term import evaluate
from jaxmle.sampling.bits import below, uniform

if TYPE_CHECKING:
    from jaxmle.networks.family import GraphFamily


class TieList(NamedTuple):
    """The ties in no order, once the pending `pair` is written to its `slot`."""

    pairs: Array
    slot: Array
    pair: Array

    def settled(self) -> Array:
        return once(put(self.pairs, self.pair, self.slot))


class Queue(NamedTuple):
    """The ties in a ring of slots, from the `front` on. Every order is equally likely."""

    ring: TieList
    front: Array
    dying: Array
    """Whether deaths, and not births, are being proposed."""

    def settled(self) -> "Queue":
        return self._replace(ring=self.ring._replace(pairs=self.ring.settled()))

    def slot(self, place: Array | int) -> Array:
        slot, length = self.front + place, len(self.ring.pairs)
        return jnp.where(slot >= length, slot - length, slot)

    def tie(self, place: Array | int) -> Array:
        """The tie at this place of a settled queue."""
        return get(self.ring.pairs, self.slot(place))

    def popped(self, count: Array) -> "Queue":
        return self._replace(front=self.slot(count.astype(jnp.int32)))

    def offered(self, length: Array, dyad: Dyad) -> "Queue":
        """With the dyad just past the first `length` ties, where it counts if it becomes a tie."""
        pair = jnp.stack([dyad.i, dyad.j])
        return self._replace(ring=TieList(self.ring.pairs, self.slot(length), pair))


class Tuning(NamedTuple):
    eta: tuple[Array, ...]
    urn: Urn


class BirthDeath(GraphSampler):
    """Accepts the birth of a tie with probability min(1, r), and its death with min(1, 1/r).

    Here r = odds / (m q), for a tie that is one of m, and whose birth is proposed with chance q.

    Two things spare it a random walk. Ties wait in a queue: the one at the front may die, and
    a survivor or a newborn goes to the back. And births follow births, and deaths deaths, until
    one is rejected. The model stays invariant: if d is the chance that the tie at the back would
    die, a state that awaits a birth is entered by that tie's birth at the rate d, and by its
    survival at the rate 1 − d. Rejected births and accepted deaths add up in the same way.
    """

    def memory(self, family: "GraphFamily") -> Queue:
        pairs = jnp.pad(family.ties, ((0, family.layout.ties - len(family.ties)), (0, 0)))
        return Queue(TieList(pairs, jnp.int32(0), pairs[0]), jnp.int32(0), jnp.asarray(False))

    def tune(self, family: "GraphFamily", eta: Array) -> Tuning:
        urn = Urn.by_odds(family.classes, family.dyadic_log_odds(eta), family.layout.directed)
        return Tuning(family.split(eta), urn)

    def sweep(self, family: "GraphFamily") -> Array:
        return family.tie_count + family.tie_count // 4 + 12

    def step(
        self, family: "GraphFamily", tuning: Tuning, state: GraphState, words: Array
    ) -> GraphState:
        graph, queue, births = state.graph, state.memory.settled(), family.births
        death = queue.dying ^ (words[5] >> 27 == 0)  # a rare turn, or a tiny model could cycle
        place = jnp.where(death, 0, below(words[6], state.ties))
        tie = once(jnp.where(state.ties > 0, queue.tie(place), 0))
        i, j = either(
            death, lambda: (tie[0], tie[1]), lambda: births.propose(graph, tuning.urn, tie, words)
        )
        dyad = once(dyad_of(graph, i, j))
        useful = (dyad.i != dyad.j) & (death == (dyad.present == 1)) & family.allows(graph, dyad)

        change, closings = evaluate(family.terms, graph, dyad, births.closings(graph), useful)
        others = state.ties - dyad.present
        odds = jnp.exp(family.log_odds(tuning.eta, state, dyad, change))
        flow = (others + 1).astype(jnp.float32) * births.chance(
            graph, tuning.urn, dyad, closings, others
        )
        u = uniform(words[7])
        accepted = once(useful & jnp.where(death, u * odds < flow, u * flow < odds))

        queue = queue.offered(state.ties, dyad).popped(death & (state.ties > 0))
        state = state.moved(dyad, change, accepted)
        full = state.full | (state.ties >= len(queue.ring.pairs))
        return state._replace(memory=queue._replace(dying=death == accepted), full=full)
