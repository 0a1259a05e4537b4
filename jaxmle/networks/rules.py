"""Rules that keep a chain from toggling some dyads."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmle.core.xla import Held, bucket, get, padded, repeat
from jaxmle.networks.graphs.graph import Dyad, Graph


class Rule(eqx.Module):
    """Says whether a dyad may be toggled. If a toggle is allowed, so must its undoing be."""

    @abstractmethod
    def allows(self, graph: Graph, dyad: Dyad) -> Array: ...


class DyadicRule(Rule):
    """Keeps some dyads as they are in the data, whatever the rest of the graph is."""

    blockwise: ClassVar[bool] = True
    """Whether it treats whole blocks of dyads alike, so that proposals should go by it."""

    @abstractmethod
    def frees(self, i: Array, j: Array) -> Array:
        """Whether the dyad may change. In an undirected graph i < j."""

    @abstractmethod
    def node_keys(self) -> Sequence[np.ndarray]:
        """Host arrays with a value per node. Nodes that agree in all of them are alike."""

    def allows(self, graph: Graph, dyad: Dyad) -> Array:
        return self.frees(dyad.i, dyad.j)


class Across(DyadicRule):
    """Ties join the two modes of a two-mode network."""

    mode: Array

    def frees(self, i: Array, j: Array) -> Array:
        return get(self.mode, i) != get(self.mode, j)

    def node_keys(self) -> Sequence[np.ndarray]:
        return [np.asarray(self.mode)]


class Listed(DyadicRule):
    """Only the listed dyads may change if `free`; otherwise all but those."""

    blockwise: ClassVar[bool] = False

    starts: Held
    """The dyads of node i are i → `heads[starts[i]:starts[i + 1]]`, in ascending order."""
    heads: Array
    free: Held

    @staticmethod
    def of(dyads: np.ndarray, nodes: int, free: bool) -> "Listed":
        """From pairs of positions in lexicographic order, as a `Network` holds them."""
        starts = np.searchsorted(dyads[:, 0], np.arange(bucket(nodes) + 1)).astype(np.int32)
        return Listed(starts, padded(dyads[:, 1].astype(np.int32)), np.bool_(free))

    def frees(self, i: Array, j: Array) -> Array:
        first, end = get(self.starts, i), get(self.starts, i + 1)
        rounds = 32 - lax.clz(end - first)

        def halve(done: Array, at: Array) -> Array:
            further = at + (jnp.int32(1) << (rounds - 1 - done))
            return jnp.where((further < end) & (get(self.heads, further) <= j), further, at)

        at = repeat(rounds, halve, first, most=len(self.starts).bit_length())
        return ((at < end) & (get(self.heads, at) == j)) == self.free

    def node_keys(self) -> Sequence[np.ndarray]:
        starts, key = np.asarray(self.starts), np.arange(1, len(self.starts))
        involved = np.diff(starts) > 0
        involved[np.asarray(self.heads)[: starts[-1]]] = True
        return [key * involved]
