"""One bit per dyad: the fastest form for small or dense graphs."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmle.core.xla import Write, get, in_lockstep, repeat_while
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

MOST_NODES = 1024
"""A walk keeps one bit for each word of a row, in one word."""


def count(words: Array) -> Array:
    """The set bits of each word."""
    return lax.population_count(words).astype(jnp.int32)


def bit(position: Array) -> Array:
    """The mask of a node within its word."""
    return np.uint32(1) << (position & 31).astype(jnp.uint32)


def lowest(word: Array) -> Array:
    """The position of the lowest set bit."""
    return count(~word & (word - 1))


def flip(rows: Array, row: Array, k: Array, sign: Array) -> Write:
    """The write that flips node k in a row of bits, unless the sign is 0."""
    return Write(get(rows, row, k >> 5) ^ jnp.where(sign != 0, bit(k), 0), (row, k >> 5))


class BitRows(Graph):
    """Row r holds node k if bit k % 32 of `rows[r, k // 32]` is set."""

    @staticmethod
    def empty(nodes: int, directed: bool) -> "BitRows":
        rows = nodes * (1 + directed)
        return BitRows(
            jnp.zeros((rows, nodes // 32), jnp.uint32), jnp.zeros(rows, jnp.int32), directed
        )

    def _words(self, i: Array, side: Side, *word: Array) -> Array:
        """The neighbours of i as a row of words, or as one `word` of that row."""
        if self._plain(side):
            return get(self.rows, self._row(i, side), *word)
        sent, received = self._words(i, Side.OUT, *word), self._words(i, Side.IN, *word)
        return sent & received if side == Side.MUTUAL else sent | received

    def has(self, i: Array, j: Array) -> Array:
        return (self._words(i, Side.OUT, j >> 5) & bit(j) != 0).astype(jnp.int32)

    def count_shared(self, i: Array, j: Array, path: Path = TWO_PATH) -> Array:
        return count(self._words(i, path[0]) & self._words(j, path[1])).sum(dtype=jnp.int32)

    def sum_neighbours(
        self, i: Array, function: Callable[[Array], Value], side: Side = Side.OUT
    ) -> Value:
        return self._walk(lambda *word: self._words(i, side, *word), function)

    def sum_shared(
        self,
        i: Array,
        j: Array,
        function: Callable[[Array], Value],
        path: Path = TWO_PATH,
        merge: Merge = plus,
    ) -> Value:
        return self._walk(
            lambda *word: self._words(i, path[0], *word) & self._words(j, path[1], *word),
            function,
            merge,
        )

    def _walk(
        self, words: Callable[..., Array], function: Callable[[Array], Value], merge: Merge = plus
    ) -> Value:
        """Sum over the set bits of a row, in one trip per bit however many words are empty."""
        if in_lockstep():
            row = words()
            nodes = jnp.arange(32 * len(row), dtype=jnp.int32)
            return masked_sum(function, nodes, (row[:, None] & bit(nodes[:32]) != 0).ravel(), merge)
        function, zero = zero_of(function)

        def visit(carry: tuple[Array, Array, Any]) -> tuple[Array, Array, Any]:
            occupied, seen, total = carry
            at = lowest(occupied)
            left = words(at) & ~seen
            last = left & (left - 1) == 0
            total = merge(total, function(32 * at + lowest(left)))
            seen = jnp.where(last, 0, left ^ (left - 1))
            return jnp.where(last, occupied & (occupied - 1), occupied), seen, total

        flags = bit(jnp.arange(self.rows.shape[1], dtype=jnp.int32))
        occupied = jnp.where(words() != 0, flags, 0).sum(dtype=jnp.uint32)
        return repeat_while(lambda carry: carry[0] != 0, visit, (occupied, jnp.uint32(0), zero))[2]

    def pick(self, i: Array, side: Array, word: Array, skip: Array, other: Array) -> Array:
        row = self._row(i, side)
        candidates = get(self.degrees, row) - skip
        rank = below(word, candidates)

        def word_at(at: Array) -> Array:
            return get(self.rows, row, at) ^ jnp.where(
                (at == other >> 5) & (skip == 1), bit(other), 0
            )

        at, length = jnp.int32(0), self.rows.shape[1]
        if in_lockstep() or length <= 2:
            for earlier in range(length - 1):
                held = count(word_at(jnp.int32(earlier)))
                passed = (at == earlier) & (held <= rank)
                at, rank = at + passed, rank - passed * held
        else:
            at, rank = repeat_while(
                lambda carry: (count(word_at(carry[0])) <= carry[1]) & (candidates > 0),
                lambda carry: (carry[0] + 1, carry[1] - count(word_at(carry[0]))),
                (at, rank),
            )
        found, position = word_at(at), jnp.int32(0)
        for half in (16, 8, 4, 2, 1):
            beyond = count(found & (bit(position + half) - 1)) <= rank
            position += jnp.where(beyond, jnp.int32(half), 0)
        return jnp.where(candidates > 0, 32 * at + position, other)

    def _entry(self, row: Array, k: Array, sign: Array) -> Write:
        return flip(self.rows, row, k, sign)
