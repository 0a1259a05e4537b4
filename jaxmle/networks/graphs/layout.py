"""How to store a network on the device, and how much room to leave it."""

from dataclasses import dataclass, replace

import numpy as np

from jaxmle.core.xla import bucket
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

    @staticmethod
    def of(network: Network) -> "Layout":
        nodes = bucket(network.size)
        ends = network.ties.T if network.directed else [network.ties.ravel()]
        degrees = np.concatenate([np.bincount(end, minlength=1) for end in ends])
        # Bit rows cost by the node; lists by the degree at the end of a typical tie.
        typical = (degrees**2).sum() / max(degrees.sum(), 1)
        sparse = nodes > min(256 + 32 * typical, MOST_NODES)
        least = 512 if nodes == 32 else 1024 * (1 + network.directed)
        return Layout(
            nodes,
            network.directed,
            bucket(min(network.dyads + 1, max(4 * len(network.ties) + 1024, 2**15)), least),
            bucket(2 * int(degrees.max()) + 8, 16) if sparse else None,
        )

    def enlarged(self) -> "Layout":
        width = None if self.width is None or self.nodes <= MOST_NODES else 4 * self.width
        return replace(
            self,
            ties=min(4 * self.ties, max(self.nodes**2, self.ties)),
            width=width and min(width, self.nodes),
        )

    def empty(self) -> Graph:
        if self.width is None:
            return BitRows.empty(self.nodes, self.directed)
        return NeighbourLists.empty(self.nodes, self.directed, self.width)
