"""Engines that are functions of degrees."""

from collections.abc import Sequence

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from jaxmle.core.xla import Held, get
from jaxmle.networks.graphs.graph import Dyad, Graph, Side
from jaxmle.networks.terms.term import At, Part, Term


class Degree(Term):
    """Σ f(degree of i) over nodes, given `gain[d]` = f(d + 1) − f(d).

    With both sides in a directed graph, the degree is the in-degree plus the out-degree.
    """

    gain: Held
    statistic: Held | None
    """The statistic that each gain goes to. Without it, `gain` has a column for each."""
    start: Held | None
    """The first statistic of each node's group, or -1 for a node that does not count."""
    sides: tuple[Side, ...] = eqx.field(static=True)
    count: int = eqx.field(static=True)

    @property
    def size(self) -> int:
        return self.count

    def change(self, graph: Graph, dyad: Dyad) -> Sequence[Part]:
        counted = self.sides if graph.directed else (Side.OUT,)
        parts: list[Part] = []
        for end in map(dyad.__getitem__, self.sides):
            degree = sum(graph.degree(end, side) for side in counted) - dyad.present
            start = jnp.int32(0) if self.start is None else get(self.start, end)
            gain = jnp.where(start >= 0, get(self.gain, degree), 0)
            if self.statistic is None:
                parts.append(gain)
            else:
                parts += map(At, jnp.maximum(start, 0) + get(self.statistic, degree), gain)
        return parts


class DegreeProducts(Term):
    """Σ tail[degree of u] · head[degree of v] over the ties u → v, with degrees on `sides`."""

    tail: Held
    head: Held
    sides: tuple[Side, Side] = eqx.field(static=True, default=(Side.OUT, Side.IN))

    @property
    def size(self) -> int:
        return 1

    def change(self, graph: Graph, dyad: Dyad) -> Sequence[Part]:
        def factor(role: Side, node: Array, tied: int) -> Array:
            """A node's factor as a tie's tail (OUT) or head (IN), with the dyad `tied` or not."""
            side = self.sides[role]
            degree = graph.degree(node, side) + (node == dyad[side]) * (tied - dyad.present)
            return get((self.tail, self.head)[role], degree)

        def others(role: Side) -> Array:
            """The change in the other ties, of the node whose factor in this role moves."""
            node = dyad[self.sides[role]]
            gain = factor(role, node, 1) - factor(role, node, 0)

            def other_end(k: Array) -> Array:
                # Tails move first, so a tie both of whose factors move is counted right.
                value = factor(role.reverse, k, int(role == Side.IN))
                return jnp.where((node == dyad[role]) & (k == dyad[role.reverse]), 0, value)

            walker = jnp.where(gain != 0, node, graph.spare)
            return gain * graph.sum_neighbours(walker, other_end, role)

        own = factor(Side.OUT, dyad.i, 1) * factor(Side.IN, dyad.j, 1)
        return [own, others(Side.OUT), others(Side.IN)]
