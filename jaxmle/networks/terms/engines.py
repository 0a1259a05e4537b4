"""The few kinds of change statistic that the named terms are built from.

Arrays with an entry per node, degree or partner count are padded to a bucket by their
constructors, so that networks of similar size share compiled code.
"""

from collections.abc import Sequence

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmle.core.xla import get
from jaxmle.networks.graphs.graph import TWO_PATH, Dyad, Graph, Path, Side
from jaxmle.networks.terms.term import At, DyadicTerm, Part, Shared, Term


class Constant(DyadicTerm):
    """The same weight for every tie."""

    value: Array

    @property
    def size(self) -> int:
        return 1

    def weight(self, i: Array, j: Array) -> Sequence[Array | At]:
        return [self.value]

    def node_keys(self) -> Sequence[np.ndarray]:
        return []


class NodeEffects(DyadicTerm):
    """Node i adds `value[i]` to the statistic `statistic[i]` for each tie that it is an end of."""

    statistic: Array
    value: Array
    count: int = eqx.field(static=True)
    sides: tuple[Side, ...] = eqx.field(static=True, default=(Side.OUT, Side.IN))

    @property
    def size(self) -> int:
        return self.count

    def weight(self, i: Array, j: Array) -> Sequence[Array | At]:
        ends = [i if side == Side.OUT else j for side in self.sides]
        if self.count == 1:
            return [get(self.value, end) for end in ends]
        return [At(get(self.statistic, end), get(self.value, end)) for end in ends]

    def node_keys(self) -> Sequence[np.ndarray]:
        return [np.asarray(self.statistic), np.asarray(self.value)]


class Match(DyadicTerm):
    """Counts ties whose ends have the same `level`, unless it is negative.

    With several statistics, the level says which.
    """

    level: Array
    count: int = eqx.field(static=True)

    @property
    def size(self) -> int:
        return self.count

    def weight(self, i: Array, j: Array) -> Sequence[Array | At]:
        level = get(self.level, i)
        match = ((level == get(self.level, j)) & (level >= 0)).astype(float)
        return [match if self.count == 1 else At(jnp.maximum(level, 0), match)]

    def node_keys(self) -> Sequence[np.ndarray]:
        return [np.asarray(self.level)]


class Distance(DyadicTerm):
    """|value[i] − value[j]| to a power."""

    value: Array
    power: float = eqx.field(static=True)

    @property
    def size(self) -> int:
        return 1

    def weight(self, i: Array, j: Array) -> Sequence[Array | At]:
        return [jnp.abs(get(self.value, i) - get(self.value, j)) ** self.power]

    def node_keys(self) -> Sequence[np.ndarray]:
        return [np.asarray(self.value)]


class Covariate(DyadicTerm):
    """A weight for each dyad."""

    matrix: Array

    @property
    def size(self) -> int:
        return 1

    def weight(self, i: Array, j: Array) -> Sequence[Array | At]:
        return [get(self.matrix, i, j)]

    def node_keys(self) -> Sequence[np.ndarray]:
        return [np.arange(len(self.matrix))]


class Mutual(Term):
    """Counts pairs that are tied both ways."""

    @property
    def size(self) -> int:
        return 1

    @property
    def reciprocates(self) -> bool:
        return True

    def change(self, graph: Graph, dyad: Dyad) -> Sequence[Part]:
        return [graph.has(dyad.j, dyad.i).astype(float)]


class Degree(Term):
    """Σ f(degree of i) over nodes, given `gain[d]` = f(d + 1) − f(d).

    With both sides in a directed graph, the degree is the in-degree plus the out-degree.
    """

    gain: Array
    sides: tuple[Side, ...] = eqx.field(static=True)

    @property
    def size(self) -> int:
        return self.gain.shape[1]

    def change(self, graph: Graph, dyad: Dyad) -> Sequence[Part]:
        ends = [dyad.i if side == Side.OUT else dyad.j for side in self.sides]
        counted = self.sides if graph.directed else (Side.OUT,)
        return [
            get(self.gain, sum(graph.degree(end, side) for side in counted) - dyad.present)
            for end in ends
        ]


class Triangles(Term):
    """A tie adds one for each shared partner of the given kinds."""

    paths: tuple[Path, ...] = eqx.field(static=True)

    @property
    def size(self) -> int:
        return 1

    @property
    def closes(self) -> tuple[Path, ...]:
        return self.paths

    def change(self, graph: Graph, dyad: Dyad) -> Sequence[Part]:
        return [graph.count_shared(dyad.i, dyad.j, path).astype(float) for path in self.paths]


class SharedPartners(Term):
    """Σ f(number of shared partners) over pairs of nodes, or over ties alone if `edgewise`.

    `value[c]` is f(c), and `gain[c]` is f(c + 1) − f(c). Directed pairs are ordered.
    """

    value: Array
    gain: Array
    edgewise: bool = eqx.field(static=True)
    path: Path = eqx.field(static=True, default=TWO_PATH)

    @property
    def size(self) -> int:
        return self.gain.shape[1]

    @property
    def closes(self) -> tuple[Path, ...]:
        if not self.edgewise:
            return ()
        return (self.path, *(self._walk(*leg) for leg in self._legs()))

    @property
    def reciprocates(self) -> bool:
        return Side.MUTUAL in self.path

    def _legs(self) -> list[tuple[Side, bool]]:
        """The ways in which a tie makes one of its ends a partner of the other, its owner.

        The owner is the tie's tail (OUT) or its head (IN), and comes first or second in the
        pairs that gain the partner.
        """
        return [
            (owner, first)
            for first, side in zip((True, False), self.path, strict=True)
            for owner in (Side.OUT, Side.IN)
            if side in (owner, Side.MUTUAL)
        ]

    def _reach(self, first: bool) -> Side:
        """The side on which the new partner has the other node of those pairs."""
        return self.path[first].reverse

    def _walk(self, owner: Side, first: bool) -> Path:
        """The kind of partner of the tie with which the owner forms a pair that is itself tied."""
        path = (Side.OUT if first else Side.IN, self._reach(first))
        return path if owner == Side.OUT else path[::-1]

    def change(self, graph: Graph, dyad: Dyad) -> Sequence[Part]:
        parts = [self._through(graph, dyad, *leg) for leg in self._legs()]
        if self.edgewise:
            parts.append(get(self.value, graph.count_shared(dyad.i, dyad.j, self.path)))
        return parts

    def _through(self, graph: Graph, dyad: Dyad, end: Side, first: bool) -> Part:
        """The change from the pairs that gain a partner in one way."""
        owner, partner = (dyad.i, dyad.j) if end == Side.OUT else (dyad.j, dyad.i)
        counts = graph.has(dyad.j, dyad.i) == 1 if self.reciprocates else True

        def gain(k: Array) -> Array:
            pair = (owner, k) if first else (k, owner)
            value = get(self.gain, graph.count_shared(*pair, self.path) - dyad.present)
            return jnp.where(counts & (k != owner), value, 0)

        if self.edgewise:
            return Shared(self._walk(end, first), gain)
        return graph.sum_neighbours(partner, gain, self._reach(first))
