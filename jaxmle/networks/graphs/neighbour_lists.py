"""A list of neighbours per node: the form for large sparse graphs."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmle.core.xla import Write, choose, find, get, in_lockstep, repeat, repeat_while, window
from jaxmle.networks.graphs.bit_rows import lowest
from jaxmle.networks.graphs.graph import (
    TWO_PATH,
    Graph,
    Merge,
    Path,
    Side,
    Value,
    masked_sum,
    plus,
    zero_of,
)
from jaxmle.sampling.bits import below

TILE = 8
"""Lists are searched this many nodes at a time. One vector comparison then nearly always does,
where a loop over the nodes would end in a branch that the processor cannot foresee."""
PLACES = np.arange(TILE, dtype=np.int32)


class NeighbourLists(Graph):
    """Row r is `degrees[r]` nodes in no order, from position `start(r)` of `rows`."""

    starts: Array | None
    """Where each row's room begins, and the last one's ends. Without it each has `width`."""
    width: int = eqx.field(static=True)
    """The room of the longest row."""

    @staticmethod
    def empty(
        nodes: int, directed: bool, width: int, room: Array | None = None, total: int = 0
    ) -> "NeighbourLists":
        """With `room` for each row, which comes to at most `total`, hubs cost only their own."""
        rows, starts = nodes * (1 + directed), None
        if room is not None:
            starts = jnp.cumulative_sum(room, dtype=jnp.int32, include_initial=True)
        slots = jnp.zeros((rows * width if room is None else total) + TILE, jnp.int32)
        return NeighbourLists(slots, jnp.zeros(rows, jnp.int32), directed, starts, width)

    def _start(self, row: Array) -> Array:
        return row * self.width if self.starts is None else get(self.starts, row)

    def _reader(self, row: Array) -> Callable[[Array], Array]:
        """The node at each position of a row."""
        start = self._start(row)
        return lambda at: get(self.rows, start + at)

    def slots(self) -> tuple[Array, Array]:
        """For each entry of `rows`, its row and whether it holds a neighbour."""
        starts = jax.vmap(self._start)(jnp.arange(len(self.degrees), dtype=jnp.int32))
        position = jnp.arange(len(self.rows), dtype=jnp.int32)
        row = jnp.searchsorted(starts, position, side="right").astype(jnp.int32) - 1
        return row, position - starts[row] < self.degrees[row]

    def _over_tiles(
        self,
        row: Array,
        function: Callable[[Array, Array, Value], Value],
        total: Value,
        filler: int = -1,
        needed: Array | bool = True,
    ) -> Value:
        """Fold `function(position, nodes, total)` over a row's tiles, filled up at its end."""
        start, end = self._start(row), get(self.degrees, row)

        def visit(tile: Array, total: Value) -> Value:
            at = TILE * tile
            beyond = (end - at - 1 - PLACES) >> 31  # all bits or none: `where` would branch
            return function(at, window(self.rows, start + at, TILE) | beyond & filler, total)

        tiles = 1 + (jnp.maximum(end * needed - 1, 0) >> 3)
        return repeat(tiles, visit, total, most=-(-self.width // TILE))

    def _place(self, row: Array, k: Array, needed: Array | bool = True) -> Array:
        """The position of k in a row, or -1."""

        def look(at: Array, nodes: Array, place: Array) -> Array:
            found = jnp.where(nodes == k, PLACES + 1, 0).sum(dtype=jnp.int32)
            return place + found + at * (found > 0)

        return self._over_tiles(row, look, jnp.int32(-1), needed=needed)

    def _among(self, nodes: Array, row: Array, weights: np.ndarray) -> Array:
        """The sum of the weights of those of a tile's nodes that are in a row."""

        def look(_: Array, others: Array, total: Array) -> Array:
            return total + jnp.where(others[:, None] == nodes, weights, 0).sum(dtype=jnp.int32)

        return self._over_tiles(row, look, jnp.int32(0), filler=-(2**31))

    def has(self, i: Array, j: Array) -> Array:
        swap = self.degree(j, Side.IN) < self.degree(i, Side.OUT)
        row, k = choose(swap, (self._row(j, Side.IN), i), (self._row(i, Side.OUT), j))
        return (self._place(row, k) >= 0).astype(jnp.int32)

    def _holds(self, i: Array, side: Side, k: Array) -> Array:
        """Whether k is a neighbour of i."""
        if self._plain(side):
            return (self.has(k, i) if self.directed and side == Side.IN else self.has(i, k)) == 1
        return self.has(i, k) + self.has(k, i) >= (2 if side == Side.MUTUAL else 1)

    def _stored(self, path: Path) -> bool:
        """Whether the partners of this kind are those that two rows have in common."""
        return self._plain(path[0]) and self._plain(path[1]) and not in_lockstep()

    def count_shared(self, i: Array, j: Array, path: Path = TWO_PATH) -> Array:
        if not self._stored(path):
            return self.sum_shared(i, j, lambda k: jnp.int32(1), path)
        return self._count_common(self._row(i, path[0]), self._row(j, path[1]))

    def _count_common(self, first: Array, second: Array) -> Array:
        ones = np.ones(TILE, np.int32)
        return self._over_tiles(
            first, lambda _, nodes, total: total + self._among(nodes, second, ones), jnp.int32(0)
        )

    def sum_neighbours(
        self, i: Array, function: Callable[[Array], Value], side: Side = Side.OUT
    ) -> Value:
        if self._plain(side) and not in_lockstep():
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
        if self._stored(path):
            return self._sum_common(self._row(i, path[0]), self._row(j, path[1]), function, merge)
        return self._sum_side(i, path[0], lambda k: self._holds(j, path[1], k), function, merge)

    def _sum_common(
        self, first: Array, second: Array, function: Callable[[Array], Value], merge: Merge
    ) -> Value:
        (function, zero), node = zero_of(function), self._reader(first)

        def tile(at: Array, nodes: Array, total: Any) -> Any:
            def visit(carry: tuple[Array, Any]) -> tuple[Array, Any]:
                marks, total = carry
                return marks & (marks - 1), merge(total, function(node(at + lowest(marks))))

            marks = self._among(nodes, second, 1 << PLACES)
            return repeat_while(lambda carry: carry[0] != 0, visit, (marks, total))[1]

        return self._over_tiles(first, tile, zero)

    def _sum_row(self, row: Array, function: Callable[[Array], Value]) -> Value:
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

        def following(at: Array) -> Array:
            return find(lambda at: wanted(node(at)), at, end, self.width)

        def visit(carry: tuple[Array, Any]) -> tuple[Array, Any]:
            at, total = carry
            return following(at + 1), merge(total, function(node(at)))

        return repeat_while(lambda c: c[0] < end, visit, (following(jnp.int32(0)), zero))[1]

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
        at = jnp.where(sign > 0, degree, jnp.where(sign < 0, self._place(row, k, sign < 0), 0))
        kept = self._reader(row)(jnp.where(sign < 0, degree - 1, 0))
        return Write(jnp.where(sign > 0, k, kept), (self._start(row) + at,))

    def has_room(self, i: Array, j: Array) -> Array:
        if self.starts is None:
            return jnp.maximum(self.degree(i, Side.OUT), self.degree(j, Side.IN)) < self.width
        first, second = (
            self._start(row) + get(self.degrees, row) < self._start(row + 1)
            for row in (self._row(i, Side.OUT), self._row(j, Side.IN))
        )
        return first & second
