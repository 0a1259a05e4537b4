"""Constraints on the graphs that a model ranges over, by the names that statnet gives them."""

from collections.abc import Callable, Mapping, Sequence, Sized
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array

from jaxmle.core.errors import InputError, suggestion
from jaxmle.core.xla import get, padded
from jaxmle.networks import reading
from jaxmle.networks.attributes import categories, numeric
from jaxmle.networks.bounds import Bounds
from jaxmle.networks.expressions import Expression
from jaxmle.networks.formula import AsIs, Call, Formula, match_arguments, source
from jaxmle.networks.graphs.graph import Side
from jaxmle.networks.labels import node_values
from jaxmle.networks.network import Network
from jaxmle.networks.rules import DyadicRule, Listed, Rule
from jaxmle.networks.samplers.birth_death import BirthDeath
from jaxmle.networks.samplers.exchange import Exchange
from jaxmle.networks.samplers.mixture import Mixture
from jaxmle.networks.samplers.sampler import GraphSampler
from jaxmle.networks.samplers.swaps import Rewire, Swap
from jaxmle.networks.terms.dyadic import nodemix
from jaxmle.networks.terms.term import At, DyadicTerm
from jaxmle.networks.wording import listing

UNBOUNDED = 2**31 - 1


class Constrained(NamedTuple):
    """What constraints come to on one network."""

    rules: tuple[Rule, ...] = ()
    sampler: GraphSampler | None = None
    """A sampler whose moves keep the constraints that no single toggle can keep."""


class Kept(NamedTuple):
    """The number of ties is kept, and so are the degrees at these of their two ends.

    End 0 is the tail or the first mode, and end 1 the head or the second mode.
    """

    ends: tuple[int, ...]


class Range(NamedTuple):
    """The least and the most ties of each node, with a column for each of the sides OUT and IN."""

    least: np.ndarray
    most: np.ndarray


class Within(DyadicRule):
    """Ties join nodes of one block."""

    block: Array

    def frees(self, i: Array, j: Array) -> Array:
        return get(self.block, i) == get(self.block, j)

    def node_keys(self) -> Sequence[np.ndarray]:
        return [np.asarray(self.block)]


class Uncounted(DyadicRule):
    """Only the dyads that a term does not count may change."""

    term: DyadicTerm

    def frees(self, i: Array, j: Array) -> Array:
        values = [part.value if isinstance(part, At) else part for part in self.term.weight(i, j)]
        return jnp.stack([(value == 0).all() for value in values]).all()

    def node_keys(self) -> Sequence[np.ndarray]:
        return self.term.node_keys()


Limit = Kept | Range | DyadicRule | None


def constrain(formula: Formula, network: Network) -> Constrained:
    """Check the network against the constraints, and say how to keep them."""
    limits = [_limit(call, network) for call in formula.terms]
    rules: list[Rule] = [limit for limit in limits if isinstance(limit, DyadicRule)]
    kept = [limit for limit in limits if isinstance(limit, Kept)]
    ends = {end for limit in kept for end in limit.ends}
    if len(ends) == 2:
        if not all(isinstance(rule, Within) for rule in rules):
            raise InputError(
                f"constraints={str(formula)!r}: with all degrees kept and some dyads fixed, the "
                "sampler might not reach every graph. Leave out blocks and fixedas, or keep fewer "
                "degrees."
            )
        return Constrained(tuple(rules), Exchange())
    moves: list[tuple[GraphSampler, float]] = [(_rewire(network, end), 1) for end in ends]
    if kept and not ends:
        moves = [(Swap(), 1)]
    ranges = [limit for limit in limits if isinstance(limit, Range)]
    if ranges:
        least, most = np.max([r.least for r in ranges], 0), np.min([r.most for r in ranges], 0)
        rules.append(Bounds(padded(least), padded(most)))
        # Under upper bounds alone, single toggles lead everywhere, among the unknown dyads too.
        if kept or least.any() or not len(network.unknown):
            moves = (moves or [(BirthDeath(), 1)]) + _detours(network, Range(least, most), ends)
    if len(moves) <= 1:
        return Constrained(tuple(rules), moves[0][0] if kept else None)
    samplers, weights = zip(*moves, strict=True)
    thresholds = (np.cumsum(weights)[:-1] / sum(weights)).astype(np.float32)
    return Constrained(tuple(rules), Mixture(samplers, thresholds))


def _rewire(network: Network, end: int) -> Rewire:
    if network.first_mode is None:
        return Rewire(Side(end))
    return Rewire(held=padded(network.first_mode == (end == 0)))


def _detours(network: Network, bounds: Range, kept: set[int]) -> list[tuple[GraphSampler, float]]:
    """The moves that get past nodes at their bounds, weighted by how many ties have such an end."""
    bounded = (bounds.least > 0) | (bounds.most < network.size - 1)
    degrees = _degrees(network)
    tight = bounded & ((degrees <= bounds.least) | (degrees >= bounds.most))
    stuck = (degrees * tight).sum(0) / np.maximum(degrees.sum(0), 1)
    if network.directed:
        ends = {end for end in (0, 1) if bounded[:, end].any()}
        rewires = [(Rewire(Side(end)), 0.1 + 2 * stuck[end]) for end in sorted(ends)]
    else:
        ends = {0, 1} if bounded.any() else set()
        rewires = [(Rewire(), 0.1 + 2 * stuck[0])] if ends else []
    moves: list[tuple[GraphSampler, float]] = [] if kept else [*rewires]
    if len(ends | kept) == 2:
        # An accepted exchange has to search the list of ties.
        weight = 0.02 + (stuck.max() if kept else stuck.prod())
        moves.append((Exchange(), weight * min(1, 2048 / max(len(network.ties), 1))))
    return moves


def _limit(call: Any, network: Network) -> Limit:
    try:
        name = call.name if isinstance(call, Call) else str(call)
        if name not in CONSTRAINTS:
            raise InputError(
                f"there is no such constraint.{suggestion(name, CONSTRAINTS)} "
                f"The constraints are: {', '.join(CONSTRAINTS)}"
            )
        return CONSTRAINTS[name](network, **match_arguments(call, CONSTRAINTS[name]))
    except InputError as error:
        raise InputError(f"{call}: {error}") from None


def _degrees(network: Network) -> np.ndarray:
    """Each node's ties on the sides OUT and IN."""
    sides = reading.degrees(network.ties, network.size, network.directed)
    return np.broadcast_to(sides.T, (network.size, 2))


def _one_end(end: int, kind: str) -> Callable[[Network], Kept]:
    def construct(network: Network) -> Kept:
        if not (network.directed if kind == "directed" else network.first_mode is not None):
            raise InputError(f"this constraint is for {kind} networks. Use degrees.")
        return Kept((end,))

    return construct


def _bd(
    network: Network,
    attribs: Any = None,
    maxout: Any = None,
    maxin: Any = None,
    minout: Any = None,
    minin: Any = None,
) -> Range:
    if attribs is not None:
        raise InputError(
            "the first argument, attribs, is not supported. Name the bound, as in bd(maxout=4)."
        )
    if not network.directed and not (maxin is None and minin is None):
        raise InputError("an undirected network has no in-degrees. Use maxout and minout.")
    degrees, columns = _degrees(network), {}
    given = {"minout": minout, "minin": minin, "maxout": maxout, "maxin": maxin}
    for name, value in given.items():
        upper, degree = name.startswith("max"), degrees[:, int(name.endswith("in"))]
        bound = columns[name] = _per_node(network, name, value, UNBOUNDED * upper)
        broken = np.flatnonzero(degree > bound if upper else degree < bound)
        if len(broken):
            raise InputError(
                f"{name} is {bound[broken[0]]} for the node {listing(network.labels[broken[:1]])}, "
                f"which has {degree[broken[0]]} such ties. The nodes that break it are "
                f"{listing(network.labels[broken])}. Loosen the bound, or correct the data."
            )
    other = "in" if network.directed else "out"
    return Range(*(np.stack([columns[f"{m}out"], columns[m + other]], 1) for m in ("min", "max")))


def _per_node(network: Network, name: str, value: Any, absent: int) -> np.ndarray:
    """A bound for each node, from numbers or an attribute. NA sets none."""
    if isinstance(value, str | Expression | AsIs):
        value = numeric(network, value)[1]
    elif isinstance(value, Mapping | pd.Series):
        value = node_values(name, value, network.labels)
    values = np.atleast_1d(np.nan if value is None else value)
    if values.dtype.kind not in "iuf" or (values < 0).any() or (values > np.floor(values)).any():
        raise InputError(f"{name} must be whole numbers from 0 up, or NA, not {source(value)}")
    if values.shape not in ((1,), (network.size,)):
        raise InputError(f"{name} has {values.size} values for {network.size} nodes")
    values = np.where(np.isnan(values), absent, np.minimum(values.astype(float), UNBOUNDED))
    return np.broadcast_to(values, network.size).astype(np.int32)


def _blockdiag(network: Network, attr: Any, noncontig: str = "merge") -> Within:
    if noncontig not in ("merge", "split"):
        raise InputError(f"noncontig must be 'merge' or 'split', not {source(noncontig)}")
    block = categories(network, attr).codes
    if noncontig == "split":
        if network.first_mode is not None:
            raise InputError("noncontig='split' is for one-mode networks. Name each block apart.")
        block = np.cumsum(np.diff(block, prepend=block[0]) != 0, dtype=np.int32)
    across = network.ties[block[network.ties[:, 0]] != block[network.ties[:, 1]]]
    _refuse(network, across, "are ties between different blocks")
    return Within(padded(block))


def _blocks(
    network: Network,
    attr: Any,
    levels: Any = None,
    levels2: Any = False,
    b1levels: Any = None,
    b2levels: Any = None,
) -> Uncounted | None:
    if levels2 is False:
        categories(network, attr)
        return None
    cells = nodemix(network, attr, None, b1levels, b2levels, levels, levels2)
    return Uncounted(cells.term)


def _fixedas(
    network: Network, fixed_dyads: Any = None, present: Any = None, absent: Any = None
) -> Listed:
    if fixed_dyads is None and present is None and absent is None:
        raise InputError("name the dyads, as fixed.dyads, present or absent")
    fixed, tied, untied = (_dyads(network, given) for given in (fixed_dyads, present, absent))
    keys = network.space.keys
    ties = keys(network.ties)
    _refuse(network, tied[~np.isin(keys(tied), ties)], "are fixed as present, but are not ties")
    _refuse(network, untied[np.isin(keys(untied), ties)], "are fixed as absent, but are ties")
    return Listed.of(np.unique(np.vstack([fixed, tied, untied]), axis=0), network.size, False)


def _dyads(network: Network, given: Any) -> np.ndarray:
    """Pairs of positions, from pairs of labels or from anything that can be a dyadic covariate."""
    if given is None:
        return network.ties[:0]
    shape = getattr(given, "shape", ())
    rectangle = network.first_mode is not None and shape == (network.size - 2, 2)
    listed = isinstance(given, list | tuple | set) and all(
        isinstance(row, Sized) and len(row) == 2 for row in given
    )
    if listed or (shape[1:] == (2,) and not rectangle):
        return Network(given, labels=network.labels, directed=network.directed).ties
    matrix = network.covariate(given)
    if not np.isin(matrix, (0, 1)).all():
        raise InputError(f"{source(given)} must hold 1 for the fixed dyads and 0 for the others")
    return np.argwhere(matrix if network.directed else np.triu(matrix))


def _refuse(network: Network, dyads: np.ndarray, fault: str) -> None:
    if len(dyads):
        raise InputError(
            f"the dyads {network.space.named(dyads)} {fault}. Change the constraint or the data."
        )


CONSTRAINTS: dict[str, Callable[..., Limit]] = {
    "bd": _bd,
    "edges": lambda network: Kept(()),
    "degrees": lambda network: Kept((0, 1)),
    "nodedegrees": lambda network: Kept((0, 1)),
    "odegrees": _one_end(0, "directed"),
    "idegrees": _one_end(1, "directed"),
    "b1degrees": _one_end(0, "two-mode"),
    "b2degrees": _one_end(1, "two-mode"),
    "blocks": _blocks,
    "blockdiag": _blockdiag,
    "fixedas": _fixedas,
    ".": lambda network: None,
}
