"""Terms that weigh a tie by its ends, one at a time."""

from typing import Any

import numpy as np

from jaxmle.core.xla import padded
from jaxmle.networks.attributes import numeric
from jaxmle.networks.levels import select
from jaxmle.networks.network import Network
from jaxmle.networks.terms.arguments import (
    ALL_BUT_FIRST,
    check_count,
    groups,
    places,
    unused,
    without_base,
)
from jaxmle.networks.terms.catalogue import (
    BOTH,
    CATALOGUE,
    HEADS,
    MODES,
    TAILS,
    Built,
    Ends,
    forms,
    named,
)
from jaxmle.networks.terms.engines import Match, NodeEffects, Product

_ENDS = (
    BOTH._replace(prefix="node", kind="any"),
    HEADS._replace(prefix="nodei"),
    TAILS._replace(prefix="nodeo"),
    *MODES,
)


def tie_ends(place: np.ndarray, count: int, ends: Ends = BOTH) -> NodeEffects:
    """Each node adds its degree to the statistic `place`, unless that is negative."""
    statistic, value = padded(np.maximum(place, 0)), padded(1.0 * (place >= 0))
    return NodeEffects(statistic, value, count, ends.sides)


@forms("{}cov", *_ENDS)
def _cov(ends: Ends, network: Network, attr: Any) -> list[Built]:
    """The sum over {nodes} of a numeric attribute times the {degree}."""
    built, zero = [], padded(np.zeros(network.size, np.int32))
    for one in attr if isinstance(attr, tuple | list) else [attr]:
        name, values = numeric(network, one, ends.among(network))
        term = NodeEffects(zero, padded(values), 1, ends.sides)
        built.append(Built([f"{ends.prefix}cov.{name}"], term))
    return built


CATALOGUE["nodemain"] = CATALOGUE["nodecov"]


@forms("{}factor", *_ENDS)
def _factor(
    ends: Ends, network: Network, attr: Any, base: Any = 1, levels: Any = ALL_BUT_FIRST
) -> Built:
    """For each level, the total {degree} of its {nodes}."""
    chosen = groups(network, attr, without_base(base, levels), among=ends.among(network))
    term = tie_ends(chosen.place, len(chosen.levels), ends)
    return Built(chosen.names(f"{ends.prefix}factor"), term)


def _each_node(network: Network, name: str, ends: Ends, nodes: Any) -> tuple[list[str], Any]:
    labels = [str(label) for label in network.labels.tolist()]
    chosen = select(labels, nodes)
    check_count(len(chosen))
    term = tie_ends(places(chosen, network.size), len(chosen), ends)
    return [f"{name}{k + 1}" for k in chosen], term


@named("directed", instead="sociality")
def sender(network: Network, base: Any = 1, nodes: Any = ALL_BUT_FIRST) -> Built:
    """Each node's out-degree. Nodes are numbered from 1, in the network's order."""
    return Built(*_each_node(network, "sender", TAILS, without_base(base, nodes)))


@named("directed", instead="sociality")
def receiver(network: Network, base: Any = 1, nodes: Any = ALL_BUT_FIRST) -> Built:
    """Each node's in-degree. Nodes are numbered from 1, in the network's order."""
    return Built(*_each_node(network, "receiver", HEADS, without_base(base, nodes)))


@named("undirected", instead="sender or receiver")
def sociality(
    network: Network,
    attr: Any = None,
    base: Any = 1,
    levels: Any = None,
    nodes: Any = ALL_BUT_FIRST,
) -> Built:
    """Each node's degree. With `attr`, only ties within a level count."""
    names, term = _each_node(network, "sociality", BOTH, without_base(base, nodes))
    if attr is None:
        unused("without attr", levels=levels)
        return Built(names, term)
    chosen = groups(network, attr, levels)
    within = Product((term,), (Match(padded(chosen.place), 1),))
    return Built([f"{name}.{chosen.name}" for name in names], within)
