"""Terms that sum a function of each node's degree."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxmle.core.xla import bucket
from jaxmle.networks.graphs.graph import Side
from jaxmle.networks.network import Network
from jaxmle.networks.terms.arguments import whole_numbers
from jaxmle.networks.terms.catalogue import Built, named
from jaxmle.networks.terms.engines import Degree
from jaxmle.networks.terms.geometric import geometric

BOTH, IN, OUT = (Side.OUT, Side.IN), (Side.IN,), (Side.OUT,)


def _degrees(network: Network) -> np.ndarray:
    return np.arange((1 + network.directed) * bucket(network.size) + 1)


def _sum(network: Network, names: Sequence[str], values: Any, sides: tuple[Side, ...]) -> Built:
    """Σ values[degree of i] over the nodes i."""
    values = np.asarray(values, float).reshape(-1, len(names))
    return Built(names, Degree(np.diff(values, axis=0), sides), network.size * values[0])


def _exactly(network: Network, name: str, d: Any, sides: tuple[Side, ...]) -> Built:
    wanted = whole_numbers(d, "d")
    values = _degrees(network)[:, None] == wanted
    return _sum(network, [f"{name}{k}" for k in wanted], values, sides)


def _geometric(
    network: Network, name: str, decay: Any, fixed: Any, sides: tuple[Side, ...]
) -> Built:
    names = (name, f"{name}ree", f"{name}ree")
    return geometric(
        names, decay, fixed, len(_degrees(network)), lambda *table: _sum(network, *table, sides)
    )


@named("undirected", instead="idegree or odegree")
def degree(network: Network, d: Any) -> Built:
    """For each d, the number of nodes of that degree."""
    return _exactly(network, "degree", d, BOTH)


@named("directed", instead="degree")
def idegree(network: Network, d: Any) -> Built:
    """For each d, the number of nodes of that in-degree."""
    return _exactly(network, "idegree", d, IN)


@named("directed", instead="degree")
def odegree(network: Network, d: Any) -> Built:
    """For each d, the number of nodes of that out-degree."""
    return _exactly(network, "odegree", d, OUT)


@named()
def isolates(network: Network) -> Built:
    """The number of nodes without a tie."""
    return _sum(network, ["isolates"], _degrees(network) == 0, BOTH)


@named("undirected", instead="istar or ostar")
def kstar(network: Network, k: Any) -> Built:
    """For each k, the number of ways to choose a node and k of its ties."""
    sizes = whole_numbers(k, "k", 1)
    values = [[math.comb(d, size) for size in sizes] for d in _degrees(network).tolist()]
    return _sum(network, [f"kstar{size}" for size in sizes], values, BOTH)


@named("undirected", instead="gwidegree or gwodegree")
def gwdegree(network: Network, decay: Any = None, fixed: bool = False) -> Built:
    """The geometrically weighted count of degrees."""
    return _geometric(network, "gwdeg", decay, fixed, BOTH)


@named("directed", instead="gwdegree")
def gwidegree(network: Network, decay: Any = None, fixed: bool = False) -> Built:
    """The geometrically weighted count of in-degrees."""
    return _geometric(network, "gwideg", decay, fixed, IN)


@named("directed", instead="gwdegree")
def gwodegree(network: Network, decay: Any = None, fixed: bool = False) -> Built:
    """The geometrically weighted count of out-degrees."""
    return _geometric(network, "gwodeg", decay, fixed, OUT)
