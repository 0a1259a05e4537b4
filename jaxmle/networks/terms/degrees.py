"""Terms that sum a function of each node's degree."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from jaxmle.core.errors import InputError
from jaxmle.core.xla import bucket, padded
from jaxmle.networks.expressions import number
from jaxmle.networks.formula import source
from jaxmle.networks.network import Network
from jaxmle.networks.terms.arguments import (
    check_count,
    flag,
    groups,
    numbers,
    real,
    unused,
    whole_numbers,
)
from jaxmle.networks.terms.catalogue import BOTH, HEADS, MODES, TAILS, Built, Ends, forms, named
from jaxmle.networks.terms.engines import Degree, DegreeProducts, Within
from jaxmle.networks.terms.geometric import geometric

LARGEST_STAR = 50
MOST_DENSE = 8
"""With more ranges than this, it is faster to update only those that a node enters or leaves."""


class Table(NamedTuple):
    """A function f of the degree, with a value for each of some statistics."""

    at_zero: np.ndarray
    gain: np.ndarray
    statistic: np.ndarray | None = None
    """With `gain`, as in `Degree`."""

    @staticmethod
    def of(values: np.ndarray) -> "Table":
        """From f itself, with a row per degree."""
        values = np.asarray(values, float).reshape(len(values), -1)
        return Table(values[0], np.diff(values, axis=0))

    @staticmethod
    def ranges(network: Network, lower: Any, upper: Any) -> "Table":
        """Whether lower ≤ degree < upper, for each pair of bounds."""
        bounds, count = np.concatenate([lower, upper]), len(lower)
        reached = np.flatnonzero((bounds > 0) & (bounds < 2 * network.size))
        reached = reached[np.argsort(bounds[reached], kind="stable")]
        degree, statistic = bounds[reached].astype(int) - 1, reached % count
        dense = count <= MOST_DENSE
        column = statistic if dense else np.arange(len(degree)) - np.searchsorted(degree, degree)
        shape = (
            bucket(int(degree.max(initial=0)) + 2),
            count if dense else column.max(initial=0) + 1,
        )
        gain, statistics = np.zeros(shape), np.zeros(shape, np.int32)
        gain[degree, column] = np.where(reached < count, 1, -1)
        statistics[degree, column] = statistic
        return Table(1.0 * (bounds[:count] == 0), gain, None if dense else statistics)


def counts(network: Network) -> np.ndarray:
    """Every degree or number of partners that a node can have, and a few more."""
    return np.arange(bucket(network.size) + 1.0)


def _sum(
    network: Network, ends: Ends, names: Sequence[str], table: Table, place: Any = None
) -> Built:
    """Σ f(degree) over the nodes, or over each group of them, given each node's `place`."""
    among, (at_zero, gain, statistic) = ends.among(network), table
    if place is None and among is not None:
        place = among - 1
    if place is None:
        term = Degree(gain, statistic, None, ends.sides, len(names))
        return Built(names, term, network.size * at_zero)
    if statistic is None and len(names) > len(at_zero):
        statistic = np.indices(gain.shape, np.int32)[1]
    start = padded(np.maximum(place * len(at_zero), -1).astype(np.int32))
    sizes = np.bincount(place + 1, minlength=2)[1:]
    term = Degree(gain, statistic, start, ends.sides, len(names))
    return Built(names, term, np.outer(sizes, at_zero).ravel())


def _by_level(
    network: Network, ends: Ends, stems: Sequence[str], table: Table, by: Any, levels: Any, dot: str
) -> Built:
    """The statistics for the nodes of each level."""
    if by is None:
        unused("without an attribute", levels=levels)
        return _sum(network, ends, stems, table)
    chosen = groups(network, by, levels, among=ends.among(network))
    check_count(len(stems) * len(chosen.levels))
    names = [f"{stem}.{chosen.name}{dot}{level}" for level in chosen.levels for stem in stems]
    return _sum(network, ends, names, table, chosen.place)


def _within(
    network: Network, ends: Ends, stems: Sequence[str], table: Table, attr: Any, levels: Any
) -> Built:
    """The statistics of the ties within a level."""
    if attr is None:
        raise InputError("homophily=TRUE needs an attribute, as in by='group'")
    chosen, among = groups(network, attr, levels), ends.among(network)
    whole = _sum(network, ends, [f"{stem}.{chosen.name}" for stem in stems], table)
    nodes = np.count_nonzero((chosen.place >= 0) & (True if among is None else among))
    return Built(whole.names, Within(whole.term, padded(chosen.place)), nodes * table.at_zero)


@forms("{}degree", BOTH, HEADS, TAILS)
def _degree(
    ends: Ends,
    network: Network,
    d: Any,
    by: Any = None,
    homophily: bool = False,
    levels: Any = None,
) -> Built:
    """For each d, the number of {nodes} of that {degree}.

    `by` counts each level apart. With `homophily`, only ties within a level count instead.
    """
    wanted = whole_numbers(d, "d")
    table = Table.ranges(network, wanted, np.add(wanted, 1))
    stems = [f"{ends.prefix}{'degree' if by is None else 'deg'}{k}" for k in wanted]
    if flag(homophily, "homophily"):
        return _within(network, ends, [f"{stem}.homophily" for stem in stems], table, by, levels)
    return _by_level(network, ends, stems, table, by, levels, ".")


@forms("{}degree", *MODES)
def _mode_degree(ends: Ends, network: Network, d: Any, by: Any = None, levels: Any = None) -> Built:
    """For each d, the number of {nodes} of that degree. `by` counts each level apart."""
    return _degree(ends, network, d, by, levels=levels)


@forms("{}degrange", BOTH, HEADS, TAILS, *MODES)
def _degrange(
    ends: Ends,
    network: Network,
    from_: Any,
    to: Any = np.inf,
    by: Any = None,
    homophily: bool = False,
    levels: Any = None,
) -> Built:
    """For each range, the number of {nodes} with from ≤ {degree} < to. `by` is as in degree."""
    lower, upper = np.array(whole_numbers(from_, "from")), numbers(to, "to")
    if len(lower) != len(upper) and 1 not in (len(lower), len(upper)):
        raise InputError(f"from has {len(lower)} values, and to has {len(upper)}")
    lower, upper = np.broadcast_arrays(lower, upper)
    if np.any((upper <= lower) | (upper != np.floor(upper))):
        raise InputError(f"to must be whole numbers above from, or Inf, not {source(to)}")
    stems = [
        f"{ends.prefix}deg{a}" + ("+" if b > network.size else f"to{b:.0f}")
        for a, b in zip(lower, upper, strict=True)
    ]
    table = Table.ranges(network, lower, upper)
    if flag(homophily, "homophily"):
        return _within(network, ends, [f"{stem}.homophily" for stem in stems], table, by, levels)
    return _by_level(network, ends, stems, table, by, levels, "")


@forms("{}concurrent", BOTH, *MODES)
def _concurrent(ends: Ends, network: Network, by: Any = None, levels: Any = None) -> Built:
    """The number of {nodes} with two ties or more. `by` counts each level apart."""
    table = Table.ranges(network, [2], [np.inf])
    return _by_level(network, ends, [f"{ends.prefix}concurrent"], table, by, levels, "")


@named()
def isolates(network: Network) -> Built:
    """The number of nodes without a tie."""
    return _sum(network, BOTH, ["isolates"], Table.ranges(network, [0], [1]))


@named("undirected")
def isolatededges(network: Network) -> Built:
    """The number of ties whose ends have no other tie."""
    alone = np.array([0.0, 1.0, 0.0])
    return Built(["isolatededges"], DegreeProducts(alone, alone))


@forms("{}degree1.5", BOTH, HEADS, TAILS)
def _popularity(ends: Ends, network: Network) -> Built:
    """The sum over nodes of the {degree} to the power 1.5."""
    return _sum(network, ends, [f"{ends.prefix}degree1.5"], Table.of(counts(network) ** 1.5))


@forms("{}star", BOTH._replace(prefix="k"), HEADS, TAILS, *MODES)
def stars(ends: Ends, network: Network, k: Any, attr: Any = None, levels: Any = None) -> Built:
    """For each k, the sum over {nodes} of C({degree}, k). With `attr`, of ties within a level."""
    sizes, degrees = whole_numbers(k, "k", 1, LARGEST_STAR), counts(network)
    if not sizes or len(set(sizes)) < len(sizes):
        raise InputError(f"k must be one or more distinct numbers, not {source(k)}")
    binomials = [np.ones(len(degrees))]
    for size in range(1, max(sizes)):
        binomials.append(binomials[-1] * np.maximum(degrees - size + 1, 0) / size)
    table = Table(np.zeros(len(sizes)), np.stack([binomials[size - 1] for size in sizes], 1))
    stems = [f"{ends.prefix}star{size}" for size in sizes]
    if attr is None:
        return _by_level(network, ends, stems, table, None, levels, "")
    return _within(network, ends, stems, table, attr, levels)


@named("undirected", instead="gwidegree or gwodegree")
def altkstar(network: Network, lambda_: Any, fixed: bool = False) -> Built:
    """kstar(2) − kstar(3)/λ + kstar(4)/λ² − ... It needs `fixed=TRUE`."""
    if not flag(fixed, "fixed"):
        raise InputError("lambda cannot be estimated. Add fixed=TRUE, or use gwdegree, which can.")
    weight = real(lambda_, "lambda", 0.5)  # below that, the sum grows exponentially with the degree
    gain = weight * (1 - (1 - 1 / weight) ** counts(network))
    return _sum(network, BOTH, [f"altkstar.{number(weight)}"], Table(np.zeros(1), gain[:, None]))


@forms("gw{}degree", BOTH, HEADS, TAILS, *MODES)
def _weighted(
    ends: Ends,
    network: Network,
    decay: Any = None,
    fixed: bool = False,
    attr: Any = None,
    cutoff: Any = None,
    levels: Any = None,
) -> Built:
    """The sum over {nodes} of the geometrically weighted {degree}. `attr` sums each level apart."""
    stem = f"gw{ends.prefix}deg"
    if attr is not None and not flag(fixed, "fixed"):
        raise InputError("the decay cannot be estimated together with attr. Add fixed=TRUE.")

    def make(names: Sequence[str], values: np.ndarray) -> Built:
        stems = names if attr is None else [f"{stem}{number(decay)}"]
        return _by_level(network, ends, stems, Table.of(values), attr, levels, ".")

    return geometric((stem, f"{stem}ree", f"{stem}ree"), decay, fixed, len(counts(network)), make)
