"""A graph of at most 32 nodes as one scalar per node, for chains that run in lockstep."""

from dataclasses import replace
from functools import reduce
from typing import Any, Self

import jax.numpy as jnp
from jax import Array

from jaxmle.networks.graphs.bit_rows import BitRows, bit
from jaxmle.networks.graphs.graph import Graph, Side

MOST_NODES = 32


class Registers(BitRows):
    """Undirected bit rows that are read and written by masks, never by index. Keeps no degrees.

    A toggle is the mask of its two ends, or 0. It must be made exactly once.
    """

    @staticmethod
    def of(graph: Graph, nodes: int) -> "Registers":
        """The first `nodes` of a graph in bit rows."""
        rows: Any = tuple(graph.rows[:nodes, 0])
        return Registers(rows, jnp.zeros(0, jnp.int32), directed=False)

    def _words(self, i: Array, side: Side, *word: Array) -> Array:
        row = reduce(jnp.bitwise_or, [jnp.where(i == k, row, 0) for k, row in enumerate(self.rows)])
        return row if word else row[None]

    def toggle(self, i: Array, j: Array, sign: Array) -> Any:
        return jnp.where(sign != 0, bit(i) | bit(j), 0)

    def after(self, toggle: Any) -> Self:
        ends = [jnp.uint32(1 << k) for k in range(len(self.rows))]
        flips = [jnp.where(toggle & end != 0, toggle ^ end, 0) for end in ends]
        rows: Any = tuple(row ^ flip for row, flip in zip(self.rows, flips, strict=True))
        return replace(self, rows=rows)
