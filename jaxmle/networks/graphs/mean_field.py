"""A stand-in for a large random graph, in which every count is its expectation."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from jaxmle.core.xla import Write
from jaxmle.networks.graphs.graph import TWO_PATH, Graph, Merge, Path, Side, Value, plus


class MeanField(Graph):
    """Ties are independent, and one `witness` node speaks for all in a sum. It can only be read.

    A term's change here costs the same for any number of nodes.
    """

    nodes: Array
    density: Array
    witness: Array
    dice: Array
    """Uniform on [0, 1]. It settles every question about a single tie."""

    @property
    def spare(self) -> int:
        return 0

    def _share(self, *sides: Side) -> Array:
        density = self.density
        shares = (density, density, density**2, 1 - (1 - density) ** 2)
        return jnp.prod(jnp.stack([shares[side * self.directed] for side in sides]))

    def _count(self, *sides: Side) -> Array:
        return ((self.nodes - 2) * self._share(*sides) + self.dice).astype(jnp.int32)

    def degree(self, i: Array, side: Side = Side.OUT) -> Array:
        return self._count(side)

    def has(self, i: Array, j: Array) -> Array:
        turn = ((3 * i + 7 * j if self.directed else 5 * (i + j)) % 17) / 17
        return ((self.dice + turn) % 1 < self.density).astype(jnp.int32)

    def count_shared(self, i: Array, j: Array, path: Path = TWO_PATH) -> Array:
        return self._count(*path)

    def sum_neighbours(
        self, i: Array, function: Callable[[Array], Value], side: Side = Side.OUT
    ) -> Value:
        return jax.tree.map(lambda value: self._count(side) * value, function(self.witness))

    def sum_shared(
        self,
        i: Array,
        j: Array,
        function: Callable[[Array], Value],
        path: Path = TWO_PATH,
        merge: Merge = plus,
    ) -> Value:
        count = self._count(*path) if merge is plus else jnp.minimum(self._count(*path), 1)
        return jax.tree.map(lambda value: count * value, function(self.witness))

    def pick(self, i: Array, side: Array, word: Array, skip: Array, other: Array) -> Array:
        raise TypeError("no chain runs on a mean-field graph")

    def _entry(self, row: Array, k: Array, sign: Array) -> Write:
        raise TypeError("no chain runs on a mean-field graph")
