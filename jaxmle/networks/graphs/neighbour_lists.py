"""A list of neighbours per node: the form for large sparse graphs."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmle.core.xla import Write, get, repeat, repeat_while
from jaxmle.networks.graphs.graph import TWO_PATH, Graph, Path, Side, Value, plus, zero_of
from jaxmle.sampling.bits import below

BLOCK = 8
"""Lists are searched a block at a time, which is one vector comparison and usually one trip."""


class NeighbourLists(Graph):
    """Row r holds the first `degrees[r]` nodes of `rows[r]`, in no order; the rest is -1."""

    @staticmethod
    def empty(nodes: int, directed: bool, width: int) -> "NeighbourLists":
        rows = nodes * (1 + directed)
        return NeighbourLists(
            jnp.full((rows, width), -1, jnp.int32), jnp.zeros(rows, jnp.int32), directed
        )

    def _sum_blocks(self, row: Array, function: Callable[[Array, Array], Array]) -> Array:
        """The sum of `function(nodes, their positions)` over the blocks of a row."""

        def visit(block: Array, total: Array) -> Array:
            corner = (row, BLOCK * block)
            nodes = lax.dynamic_slice(self.rows, corner, (1, BLOCK), allow_negative_indices=False)
            positions = BLOCK * block + jnp.arange(BLOCK, dtype=jnp.int32)
            return total + function(nodes[0], positions).sum(dtype=jnp.int32)

        blocks = lax.div(get(self.degrees, row) + (BLOCK - 1), np.int32(BLOCK))
        return repeat(jnp.maximum(blocks, 1), visit, jnp.int32(0))

    def _holds(self, i: Array, side: Side, k: Array) -> Array:
        if self._plain(side):
            return self._sum_blocks(self._row(i, side), lambda nodes, _: nodes == k)
        sent, received = self._holds(i, Side.OUT, k), self._holds(i, Side.IN, k)
        return sent & received if side == Side.MUTUAL else sent | received

    def has(self, i: Array, j: Array) -> Array:
        return self._holds(i, Side.OUT, j)

    def count_shared(self, i: Array, j: Array, path: Path = TWO_PATH) -> Array:
        if not (self._plain(path[0]) and self._plain(path[1])):
            return self.sum_shared(i, j, lambda k: jnp.int32(1), path)

        def matches(mine: Array, _: Array) -> Array:
            mine = jnp.where(mine < 0, -2, mine)
            return self._sum_blocks(self._row(j, path[1]), lambda yours, _: mine[:, None] == yours)

        return self._sum_blocks(self._row(i, path[0]), matches)

    def sum_neighbours(
        self, i: Array, function: Callable[[Array], Value], side: Side = Side.OUT
    ) -> Value:
        return self._walk(i, side, lambda k: True, function)

    def sum_shared(
        self, i: Array, j: Array, function: Callable[[Array], Value], path: Path = TWO_PATH
    ) -> Value:
        if not (self._plain(path[0]) and self._plain(path[1])):
            return self._walk(i, path[0], lambda k: self._holds(j, path[1], k) == 1, function)
        function, zero = zero_of(function)
        row = self._row(i, path[0])

        # Counting first spares the search in the many cases that have no partner at all.
        def visit(_: Array, carry: tuple[Array, Any]) -> tuple[Array, Any]:
            at = repeat_while(
                lambda at: self._holds(j, path[1], get(self.rows, row, at)) == 0,
                lambda at: at + 1,
                carry[0],
            )
            return at + 1, plus(carry[1], function(get(self.rows, row, at)))

        count = self.count_shared(i, j, path)
        return repeat(count, visit, (jnp.int32(0), zero))[1]

    def _walk(
        self, i: Array, side: Side, keep: Callable[[Array], Any], function: Callable[[Array], Value]
    ) -> Value:
        """Sum over the neighbours k of i for which `keep(k)`."""
        if self._plain(side):
            function, zero = zero_of(function)
            row = self._row(i, side)

            def visit(at: Array, total: Any) -> Any:
                k = get(self.rows, row, at)
                kept = keep(k)
                return plus(total, jax.tree.map(lambda x: jnp.where(kept, x, 0), function(k)))

            return repeat(get(self.degrees, row), visit, zero)
        if side == Side.MUTUAL:
            return self._walk(i, Side.OUT, lambda k: keep(k) & (self.has(k, i) == 1), function)
        return plus(
            self._walk(i, Side.OUT, keep, function),
            self._walk(i, Side.IN, lambda k: keep(k) & (self.has(i, k) == 0), function),
        )

    def pick(self, i: Array, side: Array, word: Array, skip: Array, other: Array) -> Array:
        row = self._row(i, side)
        candidates = get(self.degrees, row) - skip
        k = get(self.rows, row, below(word, candidates))
        k = jnp.where((skip == 1) & (k == other), get(self.rows, row, candidates), k)
        return jnp.where(candidates > 0, k, other)

    def _entries(self, row: Array, k: Array, sign: Array) -> list[Write]:
        """Append k, or move the row's last node into its place."""
        last = jnp.minimum(get(self.degrees, row) - (sign < 0), self.rows.shape[1] - 1)
        found = self._sum_blocks(row, lambda nodes, at: jnp.where(nodes == k, at, 0))
        moved = get(self.rows, row, last)
        return [
            Write(moved, (row, jnp.where(sign < 0, found, last))),
            Write(jnp.where(sign < 0, -1, jnp.where(sign > 0, k, moved)), (row, last)),
        ]

    def has_room(self, i: Array, j: Array) -> Array:
        return jnp.maximum(self.degree(i, Side.OUT), self.degree(j, Side.IN)) < self.rows.shape[1]
