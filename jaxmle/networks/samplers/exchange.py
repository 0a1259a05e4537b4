"""A move that keeps every node's degree."""

from typing import TYPE_CHECKING, Any, ClassVar

import jax.numpy as jnp
from jax import Array

from jaxmle.core.xla import choose, either, find, get, once, put, repeat
from jaxmle.networks.graphs.graph import Dyad, Graph, Side
from jaxmle.networks.rules import DyadicRule
from jaxmle.networks.samplers.balance import Balance, Scales
from jaxmle.networks.samplers.birth_death import Queue, TieList
from jaxmle.networks.samplers.partners import Menu, Partners
from jaxmle.networks.samplers.sampler import GraphSampler, GraphState, dyad_of
from jaxmle.networks.terms.term import evaluate
from jaxmle.sampling.bits import below, uniform

if TYPE_CHECKING:
    from jaxmle.networks.family import GraphFamily

TRIPLE_SHARE = 1 / 16
"""How often three ties take part. Only that can reverse a directed cycle of three."""


class Exchange(GraphSampler):
    """Two ties exchange their heads, or three pass them round.

    The move is a closed walk, tail, head, tail, head, ..., whose dyads are in turn added and
    removed. Its first head is a proposed partner of its first tail. The same tail undoes it, by
    proposing the last head.
    """

    keeps_counts: ClassVar[bool] = True

    @property
    def words(self) -> int:
        return 16

    def tune(self, family: "GraphFamily", eta: Array) -> Any:
        return Scales.of(family, eta), Menu.by_odds(family, eta, Side.OUT)

    def sweep(self, family: "GraphFamily") -> Array:
        return family.tie_count + 8

    def step(
        self, family: "GraphFamily", tuning: Any, state: GraphState, words: Array
    ) -> GraphState:
        scales, partners = tuning[0], Partners(family.births, Side.OUT, tuning[1])
        walk, length, skew = once(_walk(family, partners, state.graph, words))
        before, node = state.statistics, walk[0]

        def toggle(index: Array, carry: tuple[GraphState, Balance]) -> tuple[GraphState, Balance]:
            state, log_ratio = carry[0].settled(), carry[1]
            graph, dyad = state.graph, _dyad(state.graph, walk, index)
            paths = partners.closings(graph, node, dyad.present)
            change, closings = evaluate(family.terms, graph, dyad, paths)
            weight = scales.weigh(family, state, dyad, change)
            # The first toggle sees the paths of the old graph, and the last those of the new one.
            partner, last = dyad.i + dyad.j - node, index == length - 1
            chance = partners.chance(graph, node, partner, closings)
            proposal = jnp.where((index == 0) | last, jnp.log(chance), 0)
            weight = weight._replace(finite=weight.finite - proposal)
            log_ratio = log_ratio.plus(1 - 2 * dyad.present, weight)
            return state.moved(dyad, change, jnp.asarray(True)), log_ratio

        even = Balance(jnp.float32(0), jnp.float32(0))
        state, log_ratio = repeat(length, toggle, (state, even), most=6)
        accepted = once((length > 0) & (uniform(words[10]) < skew * log_ratio.odds()))

        # The last toggle is still pending, so it needs no undoing.
        def undo(index: Array, state: GraphState) -> GraphState:
            dyad = _dyad(state.graph, walk, length - 2 - index)
            pending = once(state.graph.toggle(dyad.i, dyad.j, 2 * dyad.present - 1))
            return state._replace(pending=pending).settled()

        state = repeat(jnp.where(accepted, 0, length - 1), undo, state, most=5)
        state = state._replace(statistics=choose(accepted, state.statistics, before))
        if state.memory is None:
            return state
        return state._replace(memory=_relisted(state, walk, accepted * length // 2))


def _dyad(graph: Graph, walk: Array, index: Array) -> Dyad:
    """A step of the walk, as it is before the move."""
    present = index & 1
    i, j = get(walk, index + present), get(walk, index + 1 - present)
    if not graph.directed:
        i, j = jnp.minimum(i, j), jnp.maximum(i, j)
    return Dyad(i, j, present)


def _walk(
    family: "GraphFamily", partners: Partners, graph: Graph, words: Array
) -> tuple[Array, Array, Array]:
    """A walk, its length, and the chance of picking its ties after the move over that before.

    The length is 0 if the move cannot be made.
    """

    def neighbour(node: Array, side: Side, word: Array) -> Array:
        return graph.pick(node, jnp.int32(side), word, jnp.int32(0), node)

    def degree(node: Array, side: Side) -> Array:
        return graph.degree(node, side).astype(jnp.float32)

    # Mostly a node is picked by its degree in the data, but every node has a chance.
    end = 0 if graph.directed else words[5] >> 31
    anyone, triple = below(words[6], family.nodes), uniform(words[7]) <= TRIPLE_SHARE
    busy = get(family.ties, below(words[4], family.tie_count), end)
    tail = once(jnp.where(words[5] & 15 == 0, below(words[4], family.nodes), busy))
    head = once(partners.propose(graph, tail, words))
    second, last = neighbour(head, Side.IN, words[8]), neighbour(tail, Side.OUT, words[9])
    third, turn = either(
        triple, lambda: (anyone, neighbour(anyone, Side.OUT, words[11])), lambda: (tail, last)
    )
    second, last, third, turn = once((second, last, third, turn))
    valid = _is(family, graph, tail, head, 0) & _is(family, graph, second, head, 1)
    valid &= _is(family, graph, second, turn, 0) & _is(family, graph, third, turn, 1)
    valid &= ~triple | _is(family, graph, third, last, 0) & _is(family, graph, tail, last, 1)
    skew = degree(head, Side.IN) / degree(last, Side.IN)
    skew *= jnp.where(triple, degree(third, Side.OUT) / degree(second, Side.OUT), 1)
    walk = jnp.stack([tail, head, second, turn, third, last, tail])
    return walk, jnp.where(valid, jnp.int32(4) + 2 * triple, 0), skew


def _is(family: "GraphFamily", graph: Graph, tail: Array, head: Array, present: int) -> Array:
    """Whether these are two nodes whose dyad is in this state, and free to change."""
    dyad = dyad_of(graph, tail, head)
    found = (tail != head) & (dyad.present == present)
    for rule in family.rules:
        if isinstance(rule, DyadicRule):
            found &= rule.allows(graph, dyad)
    return found


def _relisted(state: GraphState, walk: Array, count: Array) -> Queue:
    """The queue of ties that other moves keep, after the walk has replaced `count` of them."""
    queue = state.memory.settled()

    def replace(index: Array, pairs: Array) -> Array:
        new, old = (_dyad(state.graph, walk, 2 * index + step) for step in (0, 1))

        def holds(place: Array) -> Array:
            slot = queue.slot(place)
            return (get(pairs, slot, 0) == old.i) & (get(pairs, slot, 1) == old.j)

        place = find(holds, jnp.int32(0), state.ties, len(pairs))
        return put(pairs, jnp.stack([new.i, new.j]), queue.slot(place))

    pairs = repeat(count, replace, queue.ring.pairs, most=3)
    return queue._replace(ring=TieList(pairs, queue.slot(state.ties), walk[:2]))
