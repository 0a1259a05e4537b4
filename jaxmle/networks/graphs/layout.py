"""How to store a network on the device, and how much room to leave it."""

from dataclasses import dataclass, replace

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmle.core.xla import Held, bucket
from jaxmle.networks.graphs import indexed_lists
from jaxmle.networks.graphs.bit_rows import MOST_NODES, BitRows
from jaxmle.networks.graphs.graph import Graph
from jaxmle.networks.graphs.neighbour_lists import NeighbourLists
from jaxmle.networks.network import Network


@dataclass(frozen=True)
class Layout:
    """The shapes of a chain's arrays."""

    nodes: int
    directed: bool
    ties: int
    width: int | None
    """The length of a neighbour list, or None for bit rows."""
    spare: int | None = None
    """If there are hubs: a list is only this much longer than twice its length in the data."""

    @staticmethod
    def of(network: Network) -> "Layout":
        nodes = bucket(network.size)
        ends = network.ties.T if network.directed else [network.ties.ravel()]
        degrees = np.concatenate([np.bincount(end, minlength=1) for end in ends])
        # Bit rows cost by the node; lists by the degree at the end of a typical tie.
        typical = (degrees**2).sum() / max(degrees.sum(), 1)
        sparse = nodes > min(256 + 32 * typical, MOST_NODES)
        least = 512 if nodes == 32 else 1024 * (1 + network.directed)
        width = bucket(2 * int(degrees.max()) + 8, 16) if sparse else None
        spare = bucket(6 * len(network.ties) // network.size + 32, 16)
        return Layout(
            nodes,
            network.directed,
            bucket(min(network.dyads + 1, max(4 * len(network.ties) + 1024, 2**15)), least),
            width,
            spare if width and width > 2 * spare else None,
        )

    def enlarged(self) -> "Layout":
        width = None if self.width is None or self.nodes <= MOST_NODES else 4 * self.width
        return replace(
            self,
            ties=min(4 * self.ties, max(self.nodes**2, self.ties)),
            width=width and min(width, self.nodes),
            spare=self.spare and 4 * self.spare,
        )

    def empty(self, ties: Array | None = None, count: Held = 0) -> Graph:
        """A graph without ties. Hubs get their room from the first `count` of `ties`."""
        if self.width is None:
            return BitRows.empty(self.nodes, self.directed)
        lists = self._lists(self.width, ties, count)
        return (
            indexed_lists.IndexedLists.of(lists)
            if self.nodes <= indexed_lists.MOST_NODES
            else lists
        )

    def _lists(self, width: int, ties: Array | None, count: Held) -> NeighbourLists:
        if self.spare is None or ties is None:
            return NeighbourLists.empty(self.nodes, self.directed, width)
        rows = self.nodes * (1 + self.directed)
        ends = 2 * ties + np.array([0, 1], np.int32) if self.directed else ties
        counted = (jnp.arange(len(ties)) < count)[:, None].astype(jnp.int32)
        degrees = jnp.zeros(rows, jnp.int32).at[ends].add(counted)
        room = jnp.minimum(2 * degrees + self.spare, width)
        total = rows * self.spare + 4 * len(ties)
        return NeighbourLists.empty(self.nodes, self.directed, width, room, total)
