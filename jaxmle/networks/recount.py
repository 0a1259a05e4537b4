"""The statistics of a chain's graph as a differentiable function of the terms' arrays.

A chain keeps running sums, which know nothing of the covariates that they were summed with. Both
the value and the derivative here add the graph's ties one by one to an empty graph. The value takes
the sampler's fast loops. Reverse mode cannot pass through those, so the derivative takes masked
sums over all nodes, which XLA drops for every term that is not being differentiated.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, cast

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxmle.core.tracing import along, perturbed
from jaxmle.networks.graphs.graph import TWO_PATH, Dyad, Graph, Path, Side, Value
from jaxmle.networks.graphs.neighbour_lists import NeighbourLists
from jaxmle.networks.samplers.birth_death import BirthDeath
from jaxmle.networks.samplers.glauber import Glauber
from jaxmle.networks.samplers.sampler import GraphState
from jaxmle.networks.terms.custom import Custom
from jaxmle.networks.terms.term import At, Term, evaluate

if TYPE_CHECKING:
    from jaxmle.networks.family import GraphFamily


def recounted(family: "GraphFamily", state: GraphState) -> GraphState:
    """See `Family.recounted`."""
    statistics = _statistics(family, state.settled())
    return state._replace(
        statistics=statistics, full=state.full | (state.ties > family.layout.ties)
    )


def _candidates(graph: Graph) -> tuple[Array, Array, Array]:
    """Pairs of nodes among which is each tie once, and a mask of those ties."""
    nodes = graph.spare + 1
    if isinstance(graph, NeighbourLists):
        row, tied = graph.slots()
        i, incoming = jnp.divmod(row, 1 + graph.directed)
        j, tied = graph.rows, tied & (incoming == 0)
    else:
        i, j = jnp.indices((nodes, nodes), jnp.int32)
        tied = jax.vmap(jax.vmap(graph.has))(i, j) == 1
    return i.ravel(), j.ravel(), (tied if graph.directed else tied & (i < j)).ravel()


@jax.jit
def _replayed(family: "GraphFamily", state: GraphState) -> tuple[Array, ...]:
    if isinstance(family.sampler, BirthDeath):
        queue = state.memory.settled()
        pairs = jnp.roll(queue.ring.pairs, -queue.front, 0)
    else:
        i, j, tied = _candidates(state.graph)
        pairs = jnp.stack([i, j], axis=1)[jnp.flatnonzero(tied, size=family.layout.ties)]
    count = jnp.minimum(state.ties, len(pairs))
    # Glauber dynamics keep no list of ties, which would need room of its own.
    return replace(family, ties=pairs, tie_count=count, sampler=Glauber()).start().statistics


_statistics = jax.custom_jvp(lambda family, state: _replayed(family, state))


def _derivative(primals: tuple["GraphFamily", GraphState], tangents: Any) -> tuple[Any, Any]:
    family, graph, moving = primals[0], primals[1].graph, perturbed(tangents[0])

    def summed(point: tuple[Any, Array]) -> tuple[Array, ...]:
        return tuple(
            empty + _sum_over_ties(term, graph) if jax.tree.leaves(direction) else empty
            for term, empty, direction in zip(
                point[0], family.split(point[1]), moving.terms, strict=True
            )
        )

    point = family.terms, jnp.asarray(family.empty, float)
    return _statistics(*primals), along(summed, point, (moving.terms, moving.empty))[1]


_statistics.defjvp(_derivative, symbolic_zeros=True)


def _sum_over_ties(term: Term, graph: Graph) -> Array:
    if isinstance(term, Custom) and term.nodes is not None:
        adjacency = term.adjacency(graph)
        return term.of(adjacency, *term.arrays) - term.of(0 * adjacency, *term.arrays)

    def change(i: Array, j: Array) -> Sequence[Array | At]:
        earlier = cast(Graph, _Earlier(graph, i, j))
        return evaluate([term], earlier, Dyad(i, j, jnp.int32(0)))[0].parts[0]

    i, j, tied = _candidates(graph)
    return total_change(jax.vmap(change)(i, j), tied, term.size)


def total_change(parts: Sequence[Array | At], counted: Array, size: int) -> Array:
    """The sum of a batch of changes in `size` statistics, over those that are `counted`."""
    total = jnp.zeros(size)
    for part in parts:
        if isinstance(part, At):
            total = total.at[part.statistic].add(jnp.where(counted, part.value, 0))
        else:
            total += jnp.where(counted, part.T, 0).sum(-1)
    return total


@dataclass(frozen=True)
class _Earlier:
    """The accessors of the subgraph of the ties that come before `tail` → `head`, without loops."""

    graph: Graph
    tail: Array
    head: Array

    @property
    def directed(self) -> bool:
        return self.graph.directed

    @property
    def spare(self) -> int:
        return self.graph.spare

    def has(self, i: Array, j: Array) -> Array:
        if not self.directed:
            i, j = jnp.minimum(i, j), jnp.maximum(i, j)
        return self.graph.has(i, j) * ((i < self.tail) | ((i == self.tail) & (j < self.head)))

    def degree(self, i: Array, side: Side = Side.OUT) -> Array:
        return self._row(i, side).sum(dtype=jnp.int32)

    def count_shared(self, i: Array, j: Array, path: Path = TWO_PATH) -> Array:
        return (self._row(i, path[0]) & self._row(j, path[1])).sum(dtype=jnp.int32)

    def sum_neighbours(
        self, i: Array, function: Callable[[Array], Value], side: Side = Side.OUT
    ) -> Value:
        return self._sum(self._row(i, side), function)

    def sum_shared(
        self, i: Array, j: Array, function: Callable[[Array], Value], path: Path = TWO_PATH
    ) -> Value:
        return self._sum(self._row(i, path[0]) & self._row(j, path[1]), function)

    def _row(self, i: Array, side: Side) -> Array:
        nodes = lax.iota(jnp.int32, self.spare + 1)
        sent = jax.vmap(self.has, (None, 0))(i, nodes)
        received = jax.vmap(self.has, (0, None))(nodes, i)
        return (sent, received, sent & received, sent | received)[side]

    def _sum(self, row: Array, function: Callable[[Array], Value]) -> Value:
        def masked(k: Array, counts: Array) -> Value:
            return jax.tree.map(lambda value: jnp.where(counts, value, 0), function(k))

        values = jax.vmap(masked)(lax.iota(jnp.int32, len(row)), row == 1)
        return jax.tree.map(lambda value: value.sum(0, dtype=value.dtype), values)
