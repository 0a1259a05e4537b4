"""Moves that put one tie in the place of another."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from jaxmle.core.xla import choose, get, once
from jaxmle.networks.bounds import Bounds
from jaxmle.networks.graphs.graph import Dyad, Graph, Side
from jaxmle.networks.samplers.balance import Scales
from jaxmle.networks.samplers.birth_death import BirthDeath, Queue
from jaxmle.networks.samplers.births import Urn
from jaxmle.networks.samplers.partners import Menu, Partners, relative_log_odds
from jaxmle.networks.samplers.sampler import GraphSampler, GraphState, dyad_of
from jaxmle.networks.terms.term import Shared, evaluate
from jaxmle.sampling.bits import below, uniform

if TYPE_CHECKING:
    from jaxmle.networks.family import GraphFamily


class Offer(NamedTuple):
    """A pair of nodes proposed in a graph that has just lost a tie."""

    pair: tuple[Array, Array]
    closings: Sequence[Shared]
    chance: Callable[[Dyad, Sequence[Array]], Array]
    """Of proposing this or the lost tie, given its sums of the `closings`."""


class Replacement(GraphSampler):
    """Removes the tie at the front of the queue, proposes another, and puts one at the back.

    In the graph that has neither, each has odds and a chance q of being proposed. The new one is
    accepted with probability min(1, r), where r is its odds / q over those of the old one.
    """

    keeps_counts: ClassVar[bool] = True

    def memory(self, family: "GraphFamily") -> Queue:
        return BirthDeath().memory(family)

    def sweep(self, family: "GraphFamily") -> Array:
        return family.tie_count + 8

    @abstractmethod
    def offer(
        self, family: "GraphFamily", source: Any, state: GraphState, old: Array, words: Array
    ) -> Offer:
        """What to propose for the `old` tie, which the state has lost, from five words."""

    def step(
        self, family: "GraphFamily", tuning: Any, state: GraphState, words: Array
    ) -> GraphState:
        (scales, source), queue, some = tuning, state.memory.settled(), state.ties > 0
        tie = once(queue.tie(0))
        old, sign = Dyad(tie[0], tie[1], jnp.int32(0)), -some.astype(jnp.int32)
        graph = state.graph.after(once(state.graph.toggle(old.i, old.j, sign)))
        state = state._replace(graph=graph, ties=state.ties + sign, memory=queue.popped(some))

        offer = self.offer(family, source, state, tie, words)
        new = once(dyad_of(graph, *offer.pair))
        useful = some & (new.i != new.j) & (new.present == 0)
        useful &= family.allows(graph, old) & family.allows(graph, new)
        for rule in family.rules:
            if isinstance(rule, Bounds):
                useful &= rule.restored(graph, old, new)
        useful = once(useful)

        lost, old_closings = evaluate(family.terms, graph, old, offer.closings, some)
        gained, new_closings = evaluate(family.terms, graph, new, offer.closings, useful)
        state = state._replace(statistics=lost.added(state.statistics, sign))
        gain = scales.weigh(family, state, new, gained)
        gain = gain.plus(-1, scales.weigh(family, state, old, lost))
        back, forth = offer.chance(old, old_closings), offer.chance(new, new_closings)
        accepted = once(useful & (uniform(words[7]) * forth < gain.odds() * back))

        kept, change = choose(accepted, (new, gained), (old, lost))
        queue = state.memory.offered(state.ties, kept)
        return state.moved(kept, change, some)._replace(memory=queue)


class Swap(Replacement):
    """Replaces a tie by a birth anywhere, which keeps the number of ties."""

    def tune(self, family: "GraphFamily", eta: Array) -> Any:
        log_odds = relative_log_odds(family, eta)
        return Scales.of(family, eta), Urn.by_odds(family.classes, log_odds, family.layout.directed)

    def offer(
        self, family: "GraphFamily", source: Urn, state: GraphState, old: Array, words: Array
    ) -> Offer:
        graph, births, others = state.graph, family.births, state.ties
        tie = once(jnp.where(others > 0, state.memory.tie(below(words[4], others)), 0))
        return Offer(
            births.propose(graph, source, tie, words),
            births.closings(graph),
            lambda dyad, closings: births.chance(graph, source, dyad, closings, others),
        )


class Rewire(Replacement):
    """Moves one end of a tie, which keeps the degree at the other end."""

    side: Side = eqx.field(static=True, default=Side.OUT)
    """OUT keeps the tail and IN the head. An undirected tie keeps either end, by a coin."""
    held: Array | None = None
    """For a two-mode network: the nodes of the mode whose end is always the one kept."""

    def tune(self, family: "GraphFamily", eta: Array) -> Any:
        return Scales.of(family, eta), Menu.by_odds(family, eta, self.side)

    def _node(self, graph: Graph, tie: Array, word: Array) -> Array:
        if graph.directed:
            return tie[int(self.side)]
        first = word >> 31 == 0 if self.held is None else get(self.held, tie[0])
        return jnp.where(first, tie[0], tie[1])

    def offer(
        self, family: "GraphFamily", source: Menu, state: GraphState, old: Array, words: Array
    ) -> Offer:
        graph, partners = state.graph, Partners(family.births, self.side, source)
        node = self._node(graph, old, words[4])
        return Offer(
            partners.pair(node, partners.propose(graph, node, words)),
            partners.closings(graph, node),
            lambda dyad, closings: partners.chance(graph, node, dyad.i + dyad.j - node, closings),
        )
