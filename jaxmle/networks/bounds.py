"""Bounds on the nodes' degrees."""

import jax.numpy as jnp
from jax import Array

from jaxmle.core.xla import get
from jaxmle.networks.graphs.graph import Dyad, Graph, Side
from jaxmle.networks.rules import Rule


class Bounds(Rule):
    """Node i has from `least[i, side]` to `most[i, side]` neighbours, for the sides OUT and IN.

    In an undirected graph the two columns are the same.
    """

    least: Array
    most: Array

    def allows(self, graph: Graph, dyad: Dyad) -> Array:
        def at(node: Array, side: Side) -> Array:
            degree = graph.degree(node, side)
            above, under = degree > get(self.least, node, side), degree < get(self.most, node, side)
            return jnp.where(dyad.present == 1, above, under)

        return at(dyad.i, Side.OUT) & at(dyad.j, Side.IN)

    def restored(self, graph: Graph, old: Dyad, new: Dyad) -> Array:
        """Whether the ends of `old`, just removed from the graph, have enough ties with `new`."""

        def at(node: Array, side: Side, same: Array, opposite: Array) -> Array:
            regained = (node == same) | ((node == opposite) & (not graph.directed))
            return graph.degree(node, side) + regained >= get(self.least, node, side)

        return at(old.i, Side.OUT, new.i, new.j) & at(old.j, Side.IN, new.j, new.i)
