"""The separable terms of a valued model as tables on the host. All of this needs float64 on."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmle.core.xla import padded
from jaxmle.networks.dyad_tables import MOST_ENTRIES, ClassPairs, Ignored, dyad_weights
from jaxmle.networks.samplers.births import Classes
from jaxmle.networks.valued.counts import CountFamily
from jaxmle.networks.valued.engines import Separable
from jaxmle.networks.valued.family import ValuedFamily
from jaxmle.networks.valued.sizes import LOWEST

MOST_CLASSES = 1500


class Design(NamedTuple):
    """Groups of alike dyads. Those of group g weigh `values[g]` in the statistics `columns[g]`."""

    columns: np.ndarray
    values: np.ndarray
    dyads: np.ndarray
    group: np.ndarray
    """Of each of the data's ties."""
    weights: np.ndarray
    """Their values."""


def design(family: ValuedFamily, chosen: np.ndarray) -> Design | None:
    """The table of some separable terms, given by a mask, or None if it is too large."""
    terms: list[Any] = [
        term.weights if kept and isinstance(term, Separable) else Ignored(term.size)
        for term, kept in zip(family.terms, chosen, strict=True)
    ]
    ties, weights = (np.asarray(x)[: family.tie_count] for x in (family.ties, family.values))
    pairs, dyads, group = ties, np.ones(len(ties)), np.arange(len(ties))
    if isinstance(family, CountFamily):
        keys = [key for term in terms if not isinstance(term, Ignored) for key in term.node_keys()]
        mode = np.asarray(family.mode)[: family.nodes]
        two_mode = len(set(mode.tolist())) < len(mode)
        groups = ClassPairs(Classes.of(keys + [mode] * two_mode, len(mode)), family.layout.directed)
        if groups.count > MOST_CLASSES:
            return None
        numbers, pairs, dyads = groups.examples(0, groups.count**2)
        used = mode[pairs[:, 0]] != mode[pairs[:, 1]]
        pairs, dyads = pairs[used], 1.0 * dyads[used]
        group = np.searchsorted(numbers[used], groups.numbers(ties))
    found = dyad_weights(tuple(terms), (), padded(pairs.astype(np.int32), least=1024))[1:]
    columns, values = (np.asarray(array)[: len(pairs)] for array in found)
    if values.size > MOST_ENTRIES:
        return None
    return Design(columns, values, dyads, group, weights)


def distinct(table: Design) -> Design:
    """The same table, with equal groups joined."""
    keys = np.hstack([table.columns, table.values])
    rows, group = np.unique(keys, axis=0, return_inverse=True)
    columns, values = np.hsplit(rows, 2)
    dyads = np.bincount(group, table.dyads)
    return Design(columns.astype(int), values, dyads, group[table.group], table.weights)


@jax.jit
def _shapes(family: ValuedFamily, y: Array) -> tuple[Array, Array]:
    rows = [
        jnp.broadcast_to(t.shape(y) if isinstance(t, Separable) else 0.0, (t.size, len(y)))
        for t in family.terms
    ]
    return jnp.concatenate(rows), family.reference.log_weight(y)


def shapes(family: ValuedFamily, y: np.ndarray) -> list[np.ndarray]:
    """At each of these values: a row with the shape of each statistic, and log h."""
    return [np.asarray(x)[..., : len(y)] for x in _shapes(family, padded(1.0 * y, least=1024))]


def outweighing(family: CountFamily, eta: np.ndarray, observed: np.ndarray) -> float | None:
    """A weight at which the complete network is more likely than all networks like the data.

    Those are at most as many as the ways to deal out weights of the data's sizes among the dyads.
    """
    table = design(family, np.array([isinstance(term, Separable) for term in family.terms]))
    if table is None:
        return None
    dyads, sizes = table.dyads.sum(), np.abs(table.weights)
    y = LOWEST[
        (max(family.reference.bounds[0], 1) <= LOWEST) & (family.reference.bounds[1] > LOWEST)
    ]
    y = np.append(y, min(family.reference.bounds[1], 2**27))
    shape, log_weight = shapes(family, y)
    totals = np.bincount(
        table.columns.ravel(), (table.values * table.dyads[:, None]).ravel(), len(eta)
    )
    statistics, first = totals[:, None] * shape, 0
    for term, growth in zip(family.terms, family.growths, strict=False):
        if not isinstance(term, Separable):
            statistics[first] = sum(rates[-1] * y**power for (power, _), rates in growth.items())
        first += term.size
    own = shapes(family, table.weights)[1].sum()  # h(0) is 1
    gain = eta @ (statistics - observed[:, None]) + dyads * log_weight - own
    # No distribution on the counts has more entropy than a geometric one with the same mean.
    density, mean = (len(sizes) + 0.5) / (dyads + 1), (sizes.sum() + 1) / (len(sizes) + 0.5)
    each = np.log(mean) + 1 + np.log(2) * (family.reference.bounds[0] < 0)
    entropy = dyads * (density * (each - np.log(density)) - (1 - density) * np.log1p(-density))
    return float(y[gain.argmax()]) if gain.max() > entropy + 10 else None
