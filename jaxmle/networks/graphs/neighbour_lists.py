"""A list of neighbours per node: the form for large sparse graphs."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from jaxmle.core.xla import Write, choose, find, get, in_lockstep, repeat, repeat_while, written
from jaxmle.networks.graphs.bit_rows import bit, flip
from jaxmle.networks.graphs.graph import (
    TWO_PATH,
    Graph,
    Merge,
    Path,
    Side,
    Toggle,
    Value,
    masked_sum,
    plus,
    zero_of,
)
from jaxmle.sampling.bits import below

MOST_INDEXED = 8192
"""Up to this many nodes, a bit per dyad spares the search of a list. It takes 8 MB per chain."""


class NeighbourLists(Graph):
    """Row r is `degrees[r]` nodes in no order, from position `start(r)` of `rows`."""

    index: Array | None
    """Bit j % 32 of `index[i, j // 32]` says whether there is a tie i → j."""
    starts: Array | None
    """Where each row's room begins, and the last one's ends. Without it each has `width`."""
    width: int = eqx.field(static=True)
    """The room of the longest row."""

    @staticmethod
    def empty(
        nodes: int, directed: bool, width: int, room: Array | None = None, total: int = 0
    ) -> "NeighbourLists":
        """With `room` for each row, which comes to at most `total`, hubs cost only their own."""
        rows = nodes * (1 + directed)
        index = jnp.zeros((nodes, nodes // 32), jnp.uint32) if nodes <= MOST_INDEXED else None
        starts = None
        if room is not None:
            starts = jnp.cumulative_sum(room, dtype=jnp.int32, include_initial=True)
        slots = jnp.zeros(rows * width if room is None else total + 1, jnp.int32)
        return NeighbourLists(slots, jnp.zeros(rows, jnp.int32), directed, index, starts, width)

    def _start(self, row: Array) -> Array:
        return row * self.width if self.starts is None else get(self.starts, row)

    def _reader(self, row: Array) -> Callable[[Array], Array]:
        """The node at each position of a row."""
        start = self._start(row)
        return lambda at: get(self.rows, start + at)

    def _find(self, row: Array, wanted: Callable[[Array], Array], at: Array, end: Array) -> Array:
        """The first position in [at, end) of a row that holds a wanted node, or `end`."""
        node = self._reader(row)
        return find(lambda at: wanted(node(at)), at, end, self.width)

    def slots(self) -> tuple[Array, Array]:
        """For each entry of `rows`, its row and whether it holds a neighbour."""
        starts = jax.vmap(self._start)(jnp.arange(len(self.degrees), dtype=jnp.int32))
        position = jnp.arange(len(self.rows), dtype=jnp.int32)
        row = jnp.searchsorted(starts, position, side="right").astype(jnp.int32) - 1
        return row, position - starts[row] < self.degrees[row]

    def has(self, i: Array, j: Array) -> Array:
        if self.index is not None:
            return (get(self.index, i, j >> 5) & bit(j) != 0).astype(jnp.int32)
        swap = self.degree(j, Side.IN) < self.degree(i, Side.OUT)
        row, k = choose(swap, (self._row(j, Side.IN), i), (self._row(i, Side.OUT), j))
        end = get(self.degrees, row)
        return (self._find(row, lambda node: node == k, jnp.int32(0), end) < end).astype(jnp.int32)

    def _holds(self, i: Array, side: Side, k: Array) -> Array:
        """Whether k is a neighbour of i."""
        if self._plain(side):
            return (self.has(k, i) if self.directed and side == Side.IN else self.has(i, k)) == 1
        return self.has(i, k) + self.has(k, i) >= (2 if side == Side.MUTUAL else 1)

    def _shorter(self, i: Array, j: Array, path: Path) -> tuple[Array, Callable[[Array], Array]]:
        """The shorter of two rows, so that a hub costs little, and a test for the other."""
        mine, yours = self._row(i, path[0]), self._row(j, path[1])
        swap = get(self.degrees, yours) < get(self.degrees, mine)
        other, incoming = jnp.where(swap, i, j), jnp.where(swap, path[0], path[1]) == Side.IN

        def also(k: Array) -> Array:
            pair = choose(incoming, (k, other), (other, k)) if self.directed else (other, k)
            return self.has(*pair) == 1

        return jnp.where(swap, yours, mine), also

    def count_shared(self, i: Array, j: Array, path: Path = TWO_PATH) -> Array:
        if not (self._plain(path[0]) and self._plain(path[1])):
            return self.sum_shared(i, j, lambda k: jnp.int32(1), path)
        row, also = self._shorter(i, j, path)
        return self._sum_row(row, lambda k: also(k).astype(jnp.int32))

    def sum_neighbours(
        self, i: Array, function: Callable[[Array], Value], side: Side = Side.OUT
    ) -> Value:
        if self._plain(side):
            return self._sum_row(self._row(i, side), function)
        return self._sum_side(i, side, lambda k: jnp.asarray(True), function)

    def sum_shared(
        self,
        i: Array,
        j: Array,
        function: Callable[[Array], Value],
        path: Path = TWO_PATH,
        merge: Merge = plus,
    ) -> Value:
        if self._plain(path[0]) and self._plain(path[1]):
            return self._sum_wanted(*self._shorter(i, j, path), function, merge)
        return self._sum_side(i, path[0], lambda k: self._holds(j, path[1], k), function, merge)

    def _sum_row(self, row: Array, function: Callable[[Array], Value]) -> Value:
        if in_lockstep():
            return self._sum_wanted(row, lambda k: jnp.asarray(True), function)
        (function, zero), node = zero_of(function), self._reader(row)
        return repeat(
            get(self.degrees, row), lambda at, total: plus(total, function(node(at))), zero
        )

    def _sum_wanted(
        self,
        row: Array,
        wanted: Callable[[Array], Array],
        function: Callable[[Array], Value],
        merge: Merge = plus,
    ) -> Value:
        end, node = get(self.degrees, row), self._reader(row)
        if in_lockstep():
            nodes = jax.vmap(node)(jnp.arange(self.width, dtype=jnp.int32))
            listed = jnp.arange(len(nodes)) < end
            return masked_sum(function, nodes, listed & jax.vmap(wanted)(nodes), merge)
        function, zero = zero_of(function)

        def visit(carry: tuple[Array, Any]) -> tuple[Array, Any]:
            at, total = carry
            total = merge(total, function(node(at)))
            return self._find(row, wanted, at + 1, end), total

        first = self._find(row, wanted, jnp.int32(0), end)
        return repeat_while(lambda carry: carry[0] < end, visit, (first, zero))[1]

    def _sum_side(
        self,
        i: Array,
        side: Side,
        wanted: Callable[..., Array],
        function: Callable[[Array], Value],
        merge: Merge = plus,
    ) -> Value:
        def over(stored: Side, also: Callable[[Array], Array]) -> Value:
            return self._sum_wanted(
                self._row(i, stored), lambda k: also(k) & wanted(k), function, merge
            )

        if self._plain(side):
            return self._sum_wanted(self._row(i, side), wanted, function, merge)
        if side == Side.MUTUAL:
            return over(Side.OUT, lambda k: self.has(k, i) == 1)
        sent = self._sum_side(i, Side.OUT, wanted, function, merge)
        return merge(sent, over(Side.IN, lambda k: self.has(i, k) == 0))

    def pick(self, i: Array, side: Array, word: Array, skip: Array, other: Array) -> Array:
        row = self._row(i, side)
        candidates, node = get(self.degrees, row) - skip, self._reader(row)
        k = node(below(word, candidates))
        k = jnp.where((skip == 1) & (k == other), node(candidates), k)
        return jnp.where(candidates > 0, k, other)

    def _entry(self, row: Array, k: Array, sign: Array) -> Write:
        """Append k, or move the row's last node into its place."""
        degree = get(self.degrees, row)
        found = self._find(row, lambda node: node == k, jnp.int32(0), degree * (sign < 0))
        at = jnp.where(sign > 0, degree, found)
        kept = self._reader(row)(jnp.where(sign < 0, degree - 1, 0))
        return Write(jnp.where(sign > 0, k, kept), (self._start(row) + at,))

    def toggle(self, i: Array, j: Array, sign: Array) -> Toggle:
        toggle = super().toggle(i, j, sign)
        if self.index is None:
            return toggle
        ends = [(i, j)] if self.directed else [(i, j), (j, i)]
        return (*toggle, [flip(self.index, *end, sign) for end in ends])

    def after(self, toggle: Toggle) -> Self:
        graph = super().after(toggle)
        return graph if self.index is None else replace(graph, index=written(self.index, toggle[2]))

    def has_room(self, i: Array, j: Array) -> Array:
        if self.starts is None:
            return jnp.maximum(self.degree(i, Side.OUT), self.degree(j, Side.IN)) < self.width
        first, second = (
            self._start(row) + get(self.degrees, row) < self._start(row + 1)
            for row in (self._row(i, Side.OUT), self._row(j, Side.IN))
        )
        return first & second
