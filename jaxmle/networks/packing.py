"""An ERGM's dyadic terms as one table, so that models which differ in them share compiled code.

The table has a vector of weights for each pair of classes of alike nodes. It is worked out on the
host, and padded to a fixed number of classes and to a bucket of statistics.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array

from jaxmle.core.family import Family
from jaxmle.core.xla import Held, bucket, get
from jaxmle.networks.coefficients import Free
from jaxmle.networks.dyad_tables import ClassPairs, alike_nodes
from jaxmle.networks.family import GraphFamily
from jaxmle.networks.samplers.births import Classes
from jaxmle.networks.terms.engines.weights import numbered_weights
from jaxmle.networks.terms.term import At, DyadicTerm

MOST_CLASSES = 64
MOST_STATISTICS = 16


class Table(DyadicTerm):
    """A tie adds `weights[a, b]` to the statistics, if its ends are of the classes a and b."""

    of_node: Held
    weights: Held

    @property
    def size(self) -> int:
        return self.weights.shape[2]

    def weight(self, i: Array, j: Array) -> Sequence[Array | At]:
        return [get(self.weights, get(self.of_node, i), get(self.of_node, j))]

    def node_keys(self) -> Sequence[np.ndarray]:
        return [np.asarray(self.of_node)]


class Padded(Free):
    """η = θ, of which some entries are `unused`."""

    unused: Held

    @property
    def idle(self) -> Held:
        return self.unused


class Packing(NamedTuple):
    """A family, and where the entries of the one that it stands for are among its own."""

    family: Family
    parameters: Any = slice(None)
    statistics: Any = slice(None)
    idle: int = 0
    """How many more of each it has."""

    def theta(self, original: np.ndarray) -> np.ndarray:
        """Coefficients in their new places."""
        return _placed(original, self.parameters, self.idle)

    def eta(self, original: np.ndarray) -> np.ndarray:
        """The same for a vector with an entry per statistic."""
        return _placed(original, self.statistics, self.idle)


def packed(family: Family) -> Packing:
    """The family with its dyadic terms in a table, or as it is if they do not fit into one."""
    if type(family) is not GraphFamily or family.taper is not None:
        return Packing(family)
    pairs = list(zip(family.terms, family.links, strict=True))
    taken = [isinstance(t, DyadicTerm) and t.tabular and type(link) is Free for t, link in pairs]
    terms: list[Any] = [term for term, take in zip(family.terms, taken, strict=True) if take]
    count = sum(term.size for term in terms)
    if not 0 < count <= MOST_STATISTICS:
        return Packing(family)
    classes, room = alike_nodes(family), min(family.layout.nodes, MOST_CLASSES)
    if len(classes.size) > room:
        return Packing(family)

    size = bucket(count, 4)
    weights = _weights(jax.device_get(terms), classes, family.layout.directed, room, size)
    parameters = _places(np.repeat(taken, [len(link.linear) for link in family.links]), size)
    statistics = _places(np.repeat(taken, [term.size for term in family.terms]), size)
    kept = [pair for pair, take in zip(pairs, taken, strict=True) if not take]
    family = replace(
        family,
        terms=(Table(classes.of_node, weights), *(term for term, _ in kept)),
        links=(Padded(size, np.arange(size) >= count), *(link for _, link in kept)),
        empty=_placed(family.empty, statistics, size - count),
        classes=classes.with_room(room),
    )
    return Packing(family, parameters, statistics, size - count)


def _weights(
    terms: Sequence[DyadicTerm], classes: Classes, directed: bool, room: int, size: int
) -> np.ndarray:
    """Those of one dyad of each pair of classes, in an array of (`room`, `room`, `size`)."""
    pairs = ClassPairs(classes, directed)
    numbers, dyads, _ = pairs.examples(0, pairs.count**2)
    a, b = np.divmod(numbers, pairs.count)
    ends: Held = dyads.T
    table = np.zeros((room, room, size))
    for statistic, value in numbered_weights(terms, *ends):
        table[a, b, statistic] += value
    if not directed:
        table[b, a] = table[a, b]
    return table


def _places(taken: np.ndarray, size: int) -> np.ndarray:
    """New positions: the `taken` entries come first, and the others after `size` places."""
    return np.where(taken, np.cumsum(taken), size + np.cumsum(~taken)) - 1


def _placed(values: np.ndarray, places: Any, more: int) -> np.ndarray:
    result = np.zeros(len(values) + more)
    result[places] = values
    return result
