"""Engines that count the partners which two nodes share."""

from collections.abc import Sequence

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from jaxmle.core.xla import Held, choose, get
from jaxmle.networks.graphs.graph import TWO_PATH, Dyad, Graph, Path, Side
from jaxmle.networks.terms.term import At, Part, Shared, Term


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

    value: Held
    gain: Held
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


class MatchedPairs(Term):
    """In a two-mode graph, counts the two-paths whose ends are of one mode and share a `level`.

    It sums f(number of paths) over the pairs of ends if `pairwise`, and else f(number of ends)
    over the centres, given `gain[c]` = f(c + 1) − f(c). Centres of each level count by themselves.
    A path adds to the statistic `start[end] + start[centre]`.
    """

    is_end: Held
    level: Held
    """Negative for a node that does not count."""
    start: Held
    gain: Held
    count: int = eqx.field(static=True)
    pairwise: bool = eqx.field(static=True)
    split: bool = eqx.field(static=True)
    """Whether the centres have more than one level."""

    @property
    def size(self) -> int:
        return self.count

    def change(self, graph: Graph, dyad: Dyad) -> Sequence[Part]:
        end, centre = choose(get(self.is_end, dyad.i), (dyad.i, dyad.j), (dyad.j, dyad.i))

        def alike(k: Array, node: Array) -> Array:
            return (get(self.level, k) == get(self.level, node)).astype(jnp.int32)

        def paths(k: Array) -> Array:
            if self.split:
                return graph.sum_shared(end, k, lambda other: alike(other, centre))
            return graph.count_shared(end, k)

        def gain(k: Array) -> Array:
            matched = alike(k, end) * (k != end)
            return matched * get(self.gain, paths(k) - dyad.present) if self.pairwise else matched

        total = graph.sum_neighbours(centre, gain)
        value = total if self.pairwise else get(self.gain, total)
        value = jnp.where(get(self.level, end) >= 0, value, 0)
        if self.count == self.gain[0].size:
            return [value]
        return [At(get(self.start, end) + get(self.start, centre), value)]


class Cycles(Term):
    """Counts the cycles of one length, from 3 up. With the side EITHER, directions are ignored."""

    length: int = eqx.field(static=True)
    side: Side = eqx.field(static=True)

    @property
    def size(self) -> int:
        return 1

    @property
    def closes(self) -> tuple[Path, ...]:
        return ((self.side.reverse, self.side),) if self.length == 3 else ()

    def change(self, graph: Graph, dyad: Dyad) -> Sequence[Part]:
        def leads(a: Array, b: Array) -> Array:
            return (
                graph.has(a, b) | graph.has(b, a) if self.side == Side.EITHER else graph.has(a, b)
            )

        def paths(*visited: Array) -> Array:
            """The ways to go on from the last visited node to i, through new nodes."""
            last = visited[-1]
            if len(visited) == self.length - 2:
                again = sum(leads(last, k) * leads(k, dyad.i) for k in visited[:-1])
                ways = graph.count_shared(last, dyad.i, (self.side, self.side.reverse)) - again
                return ways.astype(float)

            def through(k: Array) -> Array:
                new = k != dyad.i
                for earlier in visited[:-1]:
                    new &= k != earlier
                return jnp.where(new, paths(*visited, k), 0)

            return graph.sum_neighbours(last, through, self.side)

        joins = 1 - graph.has(dyad.j, dyad.i) if self.side == Side.EITHER else 1
        return [joins * paths(dyad.j)]
