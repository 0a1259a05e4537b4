"""What a term may ask of a graph."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from enum import IntEnum
from typing import Any, NamedTuple, Self, TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from jaxmle.core.xla import Write, get, written

Value = TypeVar("Value")


class Side(IntEnum):
    """Which neighbours k of a node i are meant. In an undirected graph all four are the same."""

    OUT = 0  # i → k
    IN = 1  # k → i
    MUTUAL = 2  # both
    EITHER = 3  # one or both

    @property
    def reverse(self) -> "Side":
        """The side on which k has i."""
        return Side(1 - self) if self <= Side.IN else self


Path = tuple[Side, Side]
"""A kind of partner k that i and j share: the side on which i has k, and on which j has k."""

TWO_PATH: Path = (Side.OUT, Side.IN)
"""i → k → j."""


class Dyad(NamedTuple):
    """The pair whose tie is in question. In an undirected graph i < j."""

    i: Array
    j: Array
    present: Array
    """1 if the graph holds the tie i → j now, else 0."""


Toggle = tuple[list[Write], ...]
"""The writes that add or remove a tie, for each of the graph's arrays."""


Merge = Callable[[Any, Any], Any]
"""Joins two results in place of `plus`. It is associative, and joining zeros changes nothing."""


def plus(total: Value, value: Value) -> Value:
    """The sum of two pytrees."""
    return jax.tree.map(jnp.add, total, value)


class Graph(eqx.Module):
    """A graph without loops. Nodes are int32 scalars, and so are all counts.

    Each node has a row of out-neighbours and, if the graph is directed, a row of in-neighbours.
    """

    rows: Array
    degrees: Array
    """The length of each row."""
    directed: bool = eqx.field(static=True)

    @property
    def spare(self) -> int:
        """The last node, which is nearly always padding without ties."""
        return len(self.degrees) // (1 + self.directed) - 1

    def _row(self, i: Array, side: Side | Array) -> Array:
        return 2 * i + jnp.int32(side) if self.directed else i

    def _plain(self, side: Side) -> bool:
        """Whether the neighbours on this side are one stored row."""
        return not self.directed or side <= Side.IN

    def degree(self, i: Array, side: Side = Side.OUT) -> Array:
        """The number of neighbours of i."""
        if self._plain(side):
            return get(self.degrees, self._row(i, side))
        return self.sum_neighbours(i, lambda k: jnp.int32(1), side)

    @abstractmethod
    def has(self, i: Array, j: Array) -> Array:
        """1 if there is a tie i → j, else 0."""

    @abstractmethod
    def count_shared(self, i: Array, j: Array, path: Path = TWO_PATH) -> Array:
        """The number of partners that i and j share."""

    @abstractmethod
    def sum_neighbours(
        self, i: Array, function: Callable[[Array], Value], side: Side = Side.OUT
    ) -> Value:
        """The sum of `function(k)`, an array or a pytree, over the neighbours k of i."""

    @abstractmethod
    def sum_shared(
        self,
        i: Array,
        j: Array,
        function: Callable[[Array], Value],
        path: Path = TWO_PATH,
        merge: Merge = plus,
    ) -> Value:
        """The sum of `function(k)` over the partners k that i and j share, or their `merge`."""

    @abstractmethod
    def pick(self, i: Array, side: Array, word: Array, skip: Array, other: Array) -> Array:
        """A random OUT or IN neighbour of i, or `other` if there is none.

        If `skip` is 1, `other` must be a neighbour, and is not a candidate.
        """

    @abstractmethod
    def _entry(self, row: Array, k: Array, sign: Array) -> Write:
        """The write to `rows` that adds k to a row (sign 1), removes it (-1) or does nothing."""

    def toggle(self, i: Array, j: Array, sign: Array) -> Toggle:
        """How to add the tie i → j (sign 1), remove it (-1) or leave it as it is (0)."""
        ends = (self._row(i, Side.OUT), j), (self._row(j, Side.IN), i)
        return (
            [self._entry(row, k, sign) for row, k in ends],
            [Write(get(self.degrees, row) + sign, (row,)) for row, _ in ends],
        )

    def after(self, toggle: Toggle) -> Self:
        """The graph with a toggle made. Making it twice changes nothing more."""
        rows, degrees = written(self.rows, toggle[0]), written(self.degrees, toggle[1])
        return replace(self, rows=rows, degrees=degrees)

    def has_room(self, i: Array, j: Array) -> Array:
        """Whether the tie i → j could be added."""
        return jnp.asarray(True)


def zero_of(function: Callable[[Array], Value]) -> tuple[Callable[[Array], Value], Value]:
    """`function`, traced once for all later calls, and a zero in the shape of its result."""
    function = jax.jit(function, inline=True)
    shapes = jax.eval_shape(function, jnp.int32(0))
    return function, jax.tree.map(lambda shape: jnp.zeros(shape.shape, shape.dtype), shapes)


def masked_sum(
    function: Callable[[Array], Value], nodes: Array, mask: Array, merge: Merge
) -> Value:
    """The sum of `function` over some of the `nodes`, worked out for all of them at once."""

    def masked(k: Array, counts: Array) -> Value:
        return jax.tree.map(lambda x: jnp.where(counts, x, jnp.zeros_like(x)), function(k))

    values = jax.vmap(masked)(nodes, mask)
    if merge is plus:
        return jax.tree.map(lambda x: x.sum(0, dtype=x.dtype), values)
    return jax.tree.map(lambda x: x[-1], jax.lax.associative_scan(jax.vmap(merge), values))
