"""Terms that give each dyad a weight."""

from typing import Any

import numpy as np

from jaxmle.core.xla import padded
from jaxmle.networks.attributes import categories, number, numeric, select
from jaxmle.networks.network import Network
from jaxmle.networks.terms.arguments import flag, real
from jaxmle.networks.terms.catalogue import Built, named
from jaxmle.networks.terms.engines import Constant, Covariate, Distance, Match, NodeEffects


def _chosen(network: Network, attr: Any, levels: Any) -> tuple[str, list[str], np.ndarray]:
    """An attribute's name, its chosen levels, and each node's place among them or -1."""
    attribute = categories(network, attr)
    chosen = select(attribute.levels, levels)
    place = np.full(len(attribute.levels), -1, np.int32)
    place[chosen] = np.arange(len(chosen))
    return attribute.name, [attribute.levels[k] for k in chosen], place[attribute.codes]


@named()
def edges(network: Network) -> Built:
    """The number of ties."""
    return Built(["edges"], Constant(np.float64(1)))


@named()
def nodecov(network: Network, attr: Any) -> Built:
    """The sum over ties of the attribute at both ends."""
    name, values = numeric(network, attr)
    term = NodeEffects(padded(np.zeros(network.size, np.int32)), padded(values), 1)
    return Built([f"nodecov.{name}"], term)


@named()
def nodefactor(network: Network, attr: Any, *, levels: Any = -1) -> Built:
    """For each level, the number of tie ends at its nodes."""
    name, kept, place = _chosen(network, attr, levels)
    term = NodeEffects(padded(np.maximum(place, 0)), padded(1.0 * (place >= 0)), len(kept))
    return Built([f"nodefactor.{name}.{level}" for level in kept], term)


@named()
def nodematch(network: Network, attr: Any, diff: bool = False, *, levels: Any = None) -> Built:
    """The number of ties within a level: in all, or for each level if `diff`."""
    name, kept, place = _chosen(network, attr, levels)
    suffixes = [f".{level}" for level in kept] if flag(diff, "diff") else [""]
    names = [f"nodematch.{name}{suffix}" for suffix in suffixes]
    return Built(names, Match(padded(place), len(names)))


@named()
def absdiff(network: Network, attr: Any, pow: float = 1) -> Built:
    """The sum over ties of the distance between the ends' attributes, to a power."""
    name, values = numeric(network, attr)
    power = real(pow, "pow", 0)
    label = "" if power == 1 else number(power)
    return Built([f"absdiff{label}.{name}"], Distance(padded(values), power))


@named()
def edgecov(network: Network, x: Any) -> Built:
    """The sum over ties of a dyadic covariate."""
    name = f"edgecov.{x}" if isinstance(x, str) else "edgecov"
    return Built([name], Covariate(padded(network.covariate(x), axes=2)))
