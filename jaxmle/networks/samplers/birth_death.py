"""The default sampler: Metropolis-Hastings, with half births and half deaths of a random tie."""

from typing import TYPE_CHECKING, NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxmle.core.xla import either, get, once, put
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


class Tuning(NamedTuple):
    eta: tuple[Array, ...]
    urn: Urn


class BirthDeath(GraphSampler):
    """Accepts the birth of a tie with probability min(1, r), and its death with min(1, 1/r).

    Here r = odds / (m q), for a tie that is one of m, and whose birth is proposed with chance q.
    """

    def memory(self, family: "GraphFamily") -> TieList:
        pairs = jnp.pad(family.ties, ((0, family.layout.ties - len(family.ties)), (0, 0)))
        return TieList(pairs, jnp.int32(0), pairs[0])

    def tune(self, family: "GraphFamily", eta: Array) -> Tuning:
        urn = Urn.by_odds(family.classes, family.dyadic_log_odds(eta), family.layout.directed)
        return Tuning(family.split(eta), urn)

    def sweep(self, family: "GraphFamily") -> Array:
        return 2 * family.tie_count + 16

    def step(
        self, family: "GraphFamily", tuning: Tuning, state: GraphState, words: Array
    ) -> GraphState:
        graph, pairs, births = state.graph, state.memory.settled(), family.births
        death = words[5] >> 31 == 1
        slot = below(words[6], state.ties)
        tie = once(jnp.where(state.ties > 0, get(pairs, slot), 0))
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

        # A death moves the last tie into its slot. Anything else is written just past the end.
        gone = accepted & death
        memory = TieList(
            pairs,
            jnp.where(gone, slot, state.ties),
            jnp.where(gone, get(pairs, state.ties - 1), jnp.stack([dyad.i, dyad.j])),
        )
        state = state.moved(dyad, change, accepted)
        return state._replace(memory=memory, full=state.full | (state.ties >= len(pairs)))
