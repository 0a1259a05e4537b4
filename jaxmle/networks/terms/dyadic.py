"""Terms that weigh a tie by its pair of nodes, and by the reverse tie."""

from typing import Any

import numpy as np
import pandas as pd

from jaxmle.core.errors import InputError
from jaxmle.core.xla import padded
from jaxmle.networks.arrays import is_graph, is_tracer
from jaxmle.networks.attributes import numeric
from jaxmle.networks.convert import as_network
from jaxmle.networks.expressions import number
from jaxmle.networks.levels import select
from jaxmle.networks.network import Network
from jaxmle.networks.terms.arguments import (
    ALL_BUT_FIRST,
    check_count,
    flag,
    groups,
    one_of,
    places,
    real,
    unused,
    without_base,
)
from jaxmle.networks.terms.catalogue import Built, named
from jaxmle.networks.terms.engines import (
    Constant,
    Covariate,
    Difference,
    DyadStates,
    Match,
    Mixing,
    Mutual,
)
from jaxmle.networks.terms.engines.weights import SIGN_ACTIONS
from jaxmle.networks.terms.nodal import tie_ends
from jaxmle.networks.wording import report

MOST_LEVELS = 1000
"""Of a term that keeps a table of all pairs of levels."""

_DIRECTIONS = {"t-h": 1, "tail-head": 1, "b1-b2": 1, "h-t": -1, "head-tail": -1, "b2-b1": -1}
_ONE = Constant(np.float64(1))


@named()
def edges(network: Network) -> Built:
    """The number of ties."""
    return Built(["edges"], _ONE)


@named()
def density(network: Network) -> Built:
    """The share of the possible ties that are there."""
    return Built(["density"], Constant(np.float64(1 / max(network.dyads, 1))))


@named()
def meandeg(network: Network) -> Built:
    """The mean degree. In a directed network, the mean out-degree."""
    return Built(["meandeg"], Constant(np.float64((2 - network.directed) / max(network.size, 1))))


@named(also=["match"])
def nodematch(
    network: Network, attr: Any, diff: bool = False, keep: Any = None, levels: Any = None
) -> Built:
    """Homophily: the number of ties within a level, in all or for each level if `diff`."""
    chosen = groups(network, attr, levels, keep)
    names = chosen.names("nodematch", flag(diff, "diff"))
    return Built(names, Match(padded(chosen.place), len(names)))


@named()
def nodemix(
    network: Network,
    attr: Any,
    base: Any = None,
    b1levels: Any = None,
    b2levels: Any = None,
    levels: Any = None,
    levels2: Any = ALL_BUT_FIRST,
) -> Built:
    """The number of ties for each pair of levels. `levels2` chooses among the pairs."""
    first = network.first_mode
    if first is None:
        unused("in a one-mode network", b1levels=b1levels, b2levels=b2levels)
        tails = heads = groups(network, attr, levels)
        level, shift = tails.place, 0
    else:
        tails = groups(network, attr, b1levels, levels, first)
        heads = groups(network, attr, b2levels, levels, ~first)
        shift = len(tails.levels)
        level = np.where(heads.place >= 0, shift + heads.place, tails.place)
    count = _few_levels(shift + len(heads.levels))
    column, row = np.indices((len(heads.levels), len(tails.levels))).reshape(2, -1)
    if first is None and not network.directed:
        column, row = column[row <= column], row[row <= column]
    pairs = [f"{tails.levels[a]}.{heads.levels[b]}" for a, b in zip(row, column, strict=True)]
    chosen = select(pairs, without_base(1 if base is None else base, levels2))
    check_count(len(chosen))
    cell = np.full((count + 1, count + 1), -1, np.int32)
    cell[row, shift + column] = places(chosen, len(pairs))
    cell = cell if network.directed else np.maximum(cell, cell.T)
    names = [f"mix.{tails.name}.{pairs[k]}" for k in chosen]
    return _mixing(names, np.where(level < 0, count, level), cell)


@named()
def absdiffcat(network: Network, attr: Any, base: Any = None, levels: Any = None) -> Built:
    """The number of ties for each distance but 0 between the ends' attributes."""
    name, values = numeric(network, attr)
    distinct, level = np.unique(values, return_inverse=True)
    _few_levels(len(distinct))
    digits = 12 - int(np.log10(np.abs(values).max() or 1))  # so that 0.3 − 0.2 is 0.2 − 0.1
    gaps, gap = np.unique(np.abs(distinct[:, None] - distinct).round(digits), return_inverse=True)
    labels = [number(value) for value in gaps[1:].tolist()]
    chosen = select(labels, without_base(base, ALL_BUT_FIRST if levels is None else levels))
    check_count(len(chosen))
    cell = places(np.array(chosen, int) + 1, len(gaps))[gap]
    return _mixing([f"absdiff.{name}.{labels[k]}" for k in chosen], level, cell)


def _few_levels(count: int) -> int:
    if count > MOST_LEVELS:
        raise InputError(
            f"the attribute has {count:,} values, and this term's limit is {MOST_LEVELS:,}. "
            "Group them, as in ~floor(age/10)."
        )
    return count


def _mixing(names: list[str], level: np.ndarray, cell: np.ndarray) -> Built:
    term = Mixing(padded(level.astype(np.int32)), padded(cell, axes=2, least=8), len(names))
    return Built(names, term)


@named()
def absdiff(network: Network, attr: Any, pow: float = 1) -> Built:
    """The sum over ties of the distance between the ends' attributes, to a power."""
    name, values = numeric(network, attr)
    if real(pow, "pow", 0) == 0:
        raise InputError("with pow=0 this term is edges. Use that, or a positive power.")
    term = Difference(padded(values), padded(values), "abs", float(pow))
    return Built([f"absdiff{_power(pow)}.{name}"], term)


@named()
def diff(
    network: Network, attr: Any, pow: float = 1, dir: str = "t-h", sign_action: str = "identity"
) -> Built:
    """The sum over ties of the tail's attribute less the head's, to a power; its sign if `pow=0`.

    `dir='h-t'` turns it round, and `sign.action` may be 'abs', 'posonly' or 'negonly'. Without
    directions, the tail is the first-mode node, or else the earlier node.
    """
    name, values = numeric(network, attr)
    power, action = real(pow, "pow", 0), one_of(sign_action, "sign.action", SIGN_ACTIONS)
    if power % 1 and action in ("identity", "negonly"):
        raise InputError(f"a negative difference has no power {power:g}. Use sign.action='abs'.")
    tail = head = values * _DIRECTIONS[one_of(dir, "dir", _DIRECTIONS)]
    if network.first_mode is not None:
        tail = tail * np.where(network.first_mode, 1, -1)
        head = -tail
    how = {"identity": dir, "abs": "abs"}.get(action, f"{action}.{dir}")
    by_order = not network.directed and network.first_mode is None and action != "abs"
    term = Difference(padded(tail), padded(head), action, power, by_order)
    return Built([f"diff{_power(power)}.{how}.{name}"], term)


def _power(power: float) -> str:
    return "" if power == 1 else number(power)


def _covariate(network: Network, term: str, x: Any, attrname: Any) -> tuple[str, np.ndarray]:
    """A statistic's name and its matrix."""
    if isinstance(x, str):
        unused(f"beside a name. Write {term}({attrname!r}).", attrname=attrname)
        return f"{term}.{x}", network.covariate(x)
    if attrname is None:
        return term, network.covariate(x)
    if isinstance(x, Network) or is_graph(x):
        other = as_network(x)
        x = pd.DataFrame(other.covariate(str(attrname)), other.labels, other.labels)
    return f"{term}.{attrname}", network.covariate(x)


@named()
def edgecov(network: Network, x: Any, attrname: Any = None) -> Built:
    """The sum over ties of a dyadic covariate, given by its name in the network.

    In Python, `x` may also be an array, DataFrame or graph. `attrname` then names the statistic,
    and the values on a graph's ties.
    """
    name, matrix = _covariate(network, "edgecov", x, attrname)
    return Built([name], Covariate(padded(matrix, axes=2)))


@named()
def dyadcov(network: Network, x: Any, attrname: Any = None) -> Built:
    """Sums of a symmetric covariate over the mutual pairs and the two kinds of one-way pair.

    In an undirected network this is edgecov.
    """
    name, matrix = _covariate(network, "dyadcov", x, attrname)
    if not network.directed:
        return Built([name], Covariate(padded(matrix, axes=2)))
    if not is_tracer(matrix) and not np.allclose(matrix, matrix.T):
        report(f"The covariate of {name} is not symmetric. Only its upper triangle is used.")
    names = [f"{name}.{state}" for state in ("mutual", "utri", "ltri")]
    return Built(names, DyadStates(padded(matrix, axes=2)))


@named()
def hamming(network: Network, x: Any = None, cov: Any = None, attrname: Any = None) -> Built:
    """The number of dyads that differ from the network `x`, or the sum of `cov` over them."""
    name, other = _covariate(network, "hamming", network if x is None else x, None)
    if is_tracer(other) or not np.isin(other, (0, 1)).all():
        raise InputError("x must hold 0 or 1 for each dyad. Weights belong in cov=.")
    if cov is None:
        unused("without cov", attrname=attrname)
        weight: Any = 1.0
    else:
        name, weight = _covariate(network, f"{name}.wt", cov, attrname)
    empty = (weight * other).sum() / (2 - network.directed)
    return Built([name], Covariate(padded(weight * (1 - 2 * other), axes=2)), empty)


@named("directed")
def mutual(
    network: Network,
    same: Any = None,
    by: Any = None,
    diff: bool = False,
    keep: Any = None,
    levels: Any = None,
) -> Built:
    """Reciprocity: the number of pairs that are tied both ways.

    `same` counts those within a level, and `by` counts their members at each level.
    """
    if by is None:
        name = "mutual.same" if flag(diff, "diff") else "mutual"
        return _pairs(network, name, same, diff, keep, levels, asymmetric=False)
    unused("beside by", same=same)
    chosen = groups(network, by, levels, keep)
    return Built(chosen.names("mutual.by"), Mutual(tie_ends(chosen.place, len(chosen.levels))))


@named("directed")
def asymmetric(
    network: Network, attr: Any = None, diff: bool = False, keep: Any = None, levels: Any = None
) -> Built:
    """The number of pairs that are tied one way only. With `attr`, those within a level."""
    return _pairs(network, "asymmetric", attr, diff, keep, levels, asymmetric=True)


def _pairs(
    network: Network, name: str, attr: Any, diff: Any, keep: Any, levels: Any, asymmetric: bool
) -> Built:
    if attr is None:
        unused("without an attribute", diff=diff, keep=keep, levels=levels)
        return Built([name], Mutual(_ONE, asymmetric))
    chosen = groups(network, attr, levels, keep)
    names = chosen.names(name, flag(diff, "diff"))
    return Built(names, Mutual(Match(padded(chosen.place), len(names)), asymmetric))
