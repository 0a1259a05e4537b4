"""Terms that count reciprocated ties, triangles and shared partners."""

from typing import Any

import numpy as np

from jaxmle.core.xla import bucket
from jaxmle.networks.graphs.graph import TWO_PATH, Side
from jaxmle.networks.network import Network
from jaxmle.networks.terms.catalogue import Built, named
from jaxmle.networks.terms.engines import Mutual, SharedPartners, Triangles
from jaxmle.networks.terms.geometric import geometric

TRANSITIVE = (TWO_PATH, (Side.OUT, Side.OUT), (Side.IN, Side.IN))
CYCLIC = ((Side.IN, Side.OUT),)


@named("directed")
def mutual(network: Network) -> Built:
    """The number of pairs that are tied both ways."""
    return Built(["mutual"], Mutual())


@named()
def triangle(network: Network) -> Built:
    """The number of triangles. In a directed network, ttriple + ctriple."""
    return Built(["triangle"], Triangles(TRANSITIVE + CYCLIC if network.directed else (TWO_PATH,)))


@named("directed", instead="triangle")
def ttriple(network: Network) -> Built:
    """The number of transitive triples i → j → k, i → k."""
    return Built(["ttriple"], Triangles(TRANSITIVE))


@named("directed", instead="triangle")
def ctriple(network: Network) -> Built:
    """The number of cycles i → j → k → i."""
    return Built(["ctriple"], Triangles(CYCLIC))


def _geometric(network: Network, name: str, decay: Any, fixed: Any, edgewise: bool) -> Built:
    def make(names: Any, values: np.ndarray) -> Built:
        values = values.astype(float)
        return Built(names, SharedPartners(values[:-1], np.diff(values, axis=0), edgewise))

    kind = ".OTP" * network.directed
    names = (name + kind, name + kind, name[2:] + kind)
    return geometric(names, decay, fixed, bucket(network.size) + 1, make)


@named()
def gwesp(network: Network, decay: Any = None, fixed: bool = False) -> Built:
    """The geometrically weighted count of the partners that the ends of a tie share."""
    return _geometric(network, "gwesp", decay, fixed, edgewise=True)


@named()
def gwdsp(network: Network, decay: Any = None, fixed: bool = False) -> Built:
    """The geometrically weighted count of the partners that any two nodes share."""
    return _geometric(network, "gwdsp", decay, fixed, edgewise=False)
