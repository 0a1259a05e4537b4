"""Neighbour lists with a bit per dyad besides, so that nobody has to search a hub's list."""

from collections.abc import Callable
from dataclasses import replace
from typing import Self

import jax.numpy as jnp
from jax import Array

from jaxmle.core.xla import choose, either, get, written
from jaxmle.networks.graphs.bit_rows import bit, count, flip
from jaxmle.networks.graphs.graph import Merge, Side, Toggle, Value
from jaxmle.networks.graphs.neighbour_lists import NeighbourLists

MOST_NODES = 8192
"""The bits then take 8 MB per chain, and twice that if the graph is directed."""


class IndexedLists(NeighbourLists):
    """Row r holds node k if bit k % 32 of `index[r, k // 32]` is set."""

    index: Array

    @staticmethod
    def of(empty: NeighbourLists) -> "IndexedLists":
        index = jnp.zeros((len(empty.degrees), (empty.spare + 1) // 32), jnp.uint32)
        return IndexedLists(**vars(empty), index=index)

    def _marked(self, row: Array, k: Array) -> Array:
        return get(self.index, row, k >> 5) & bit(k) != 0

    def _shorter_first(self, first: Array, second: Array) -> tuple[Array, Array]:
        """Two rows. Going through the shorter one, a hub costs little."""
        swap = get(self.degrees, second) < get(self.degrees, first)
        return choose(swap, (second, first), (first, second))

    def has(self, i: Array, j: Array) -> Array:
        return self._marked(self._row(i, Side.OUT), j).astype(jnp.int32)

    def _count_common(self, first: Array, second: Array) -> Array:
        shorter, other = self._shorter_first(first, second)
        words = self.index.shape[1]

        def by_words() -> Array:
            both = get(self.index, first) & get(self.index, second)
            return count(both.reshape(-1, min(words & -words, 32))).sum(dtype=jnp.int32)

        def by_nodes() -> Array:
            return self._sum_row(shorter, lambda k: self._marked(other, k).astype(jnp.int32))

        long = 4 + words // 8
        if 4 * long > self.width:  # hardly any list is long
            return by_nodes()
        return either(get(self.degrees, shorter) > long, by_words, by_nodes)

    def _sum_common(
        self, first: Array, second: Array, function: Callable[[Array], Value], merge: Merge
    ) -> Value:
        shorter, other = self._shorter_first(first, second)
        return self._sum_wanted(shorter, lambda k: self._marked(other, k), function, merge)

    def toggle(self, i: Array, j: Array, sign: Array) -> Toggle:
        ends = (self._row(i, Side.OUT), j), (self._row(j, Side.IN), i)
        return (*super().toggle(i, j, sign), [flip(self.index, *end, sign) for end in ends])

    def after(self, toggle: Toggle) -> Self:
        return replace(super().after(toggle), index=written(self.index, toggle[2]))
