"""Which absent tie to propose.

A uniform choice is nearly always rejected in a sparse graph. So births follow the model: some by
its dyad-independent odds, some closing a path that a term rewards, some answering a tie.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmle.core.xla import Held, choose, either, get, padded, repeated, tabulated
from jaxmle.networks.graphs.graph import TWO_PATH, Dyad, Graph, Path, Side
from jaxmle.networks.terms.term import Shared, Term
from jaxmle.sampling.bits import below, uniform

CLOSING_SHARE = 0.4
ANSWERING_SHARE = 0.15


class Classes(NamedTuple):
    """Nodes grouped so that the dyadic terms treat a class's members alike, or nearly so."""

    of_node: Held
    members: Held
    """The nodes in order of class."""
    start: Held
    size: Held

    @staticmethod
    def of(keys: Sequence[np.ndarray], nodes: int, most: float = np.inf) -> "Classes":
        """At most `most` classes. To get there, the finest keys are binned by rank.

        Numbers go first: bins still tell near values from far ones, but they blur categories.
        """
        ranks = [np.unique(key[:nodes], return_inverse=True)[1] for key in keys]
        numeric = np.array([key.dtype.kind == "f" for key in keys])
        if most < nodes:
            ranks = [rank * min(int(most), rank.max() + 1) // (rank.max() + 1) for rank in ranks]
        while True:
            of_node = np.zeros(nodes, int)
            for rank in ranks:
                of_node = np.unique(of_node * nodes + rank, return_inverse=True)[1]
            if of_node.max() < most:
                break
            levels = np.array([rank.max() + 1 for rank in ranks])
            finest = int(np.argmax(levels + nodes * (numeric & (levels > 3))))
            ranks[finest] = ranks[finest] * 2 // 3
        size = np.bincount(of_node)
        per_node = (of_node, np.argsort(of_node, kind="stable"))
        per_class = (np.cumsum(size) - size, size)
        return Classes(
            *(padded(array.astype(np.int32)) for array in per_node),
            *(padded(array.astype(np.int32), least=8) for array in per_class),
        )

    def with_room(self, room: int) -> "Classes":
        """With empty classes added, up to `room` in all."""
        start, size = (np.pad(array, (0, room - len(array))) for array in (self.start, self.size))
        return self._replace(start=start, size=size)

    def pairs(self) -> Array:
        """The number of ordered pairs of distinct nodes, for each pair of classes."""
        size = jnp.asarray(self.size, float)
        return size[:, None] * (size - jnp.eye(len(size)))

    def pair(self, a: Array, b: Array, first: Array, second: Array) -> tuple[Array, Array]:
        """A uniform pair of distinct nodes from classes a and b, given two random words."""
        i = below(first, get(self.size, a))
        j = below(second, get(self.size, b) - (a == b))
        j += (a == b) & (j >= i)
        return get(self.members, get(self.start, a) + i), get(self.members, get(self.start, b) + j)


class Urn(NamedTuple):
    """A distribution over dyads. A uniform one of the first `total` tickets names two classes."""

    classes: Classes
    tickets: Array
    total: Array
    probability: Array
    """Of one given dyad, by the classes of its ends."""

    @staticmethod
    def by_odds(classes: Classes, log_odds: Callable[..., Array], directed: bool) -> "Urn":
        """Tickets in proportion to the expected ties, and at least one per pair of classes."""
        count = np.int32(len(classes.size))
        spread = (np.array([[1, 5], [3, 1], [5, 7], [7, 3]]) << 29).astype(np.uint32)

        def chance(k: Array) -> Array:
            """Of the tie of one of four dyads of a pair of classes."""
            a, b, words = lax.div(k >> 2, count), lax.rem(k >> 2, count), get(spread, k & 3)
            return jax.nn.sigmoid(log_odds(*classes.pair(a, b, words[0], words[1])))

        rows = (classes.size > 0).sum(dtype=jnp.int32)
        chances = tabulated(chance, 4 * count * rows, 4 * int(count) ** 2).reshape(-1, 4)
        pairs = classes.pairs().ravel()
        mass = pairs * jnp.nan_to_num(chances.mean(1) + 1e-30, nan=1.0)
        spare = jnp.maximum(4 * rows**2, 4096) - rows**2 - 2
        held = jnp.where(pairs > 0, 1 + mass / mass.sum() * spare, 0)
        held = held.astype(jnp.int32)
        total = held.sum(dtype=jnp.int32)
        probability = (held / (total * jnp.maximum(pairs, 1))).reshape(count, count)
        names = lax.broadcasted_iota(jnp.int32, (count, count), 0) << 16 | np.arange(count)
        room = jnp.zeros(max(4 * int(count) ** 2, 4096), jnp.int32)
        tickets = repeated(names.ravel().astype(jnp.int32), held, room)
        probability = probability if directed else probability + probability.T
        return Urn(classes, tickets, total, probability.astype(jnp.float32))

    @staticmethod
    def even(nodes: Array, room: int, directed: bool) -> "Urn":
        """Every dyad alike."""
        zero, size = jnp.zeros(1, jnp.int32), jnp.asarray(nodes, jnp.int32)[None]
        classes = Classes(jnp.zeros(room, jnp.int32), jnp.arange(room, dtype=jnp.int32), zero, size)
        return Urn(classes, zero, zero[0] + 1, (2 - directed) / classes.pairs())

    def draw(self, words: Array) -> tuple[Array, Array]:
        ticket = get(self.tickets, below(words[0], self.total))
        return self.classes.pair(ticket >> 16, ticket & 0xFFFF, words[1], words[2])

    def chance(self, dyad: Dyad) -> Array:
        of_node = self.classes.of_node
        return get(self.probability, get(of_node, dyad.i), get(of_node, dyad.j))


class Births(eqx.Module):
    """The mixture of the three kinds of birth."""

    paths: tuple[Path, ...] = eqx.field(static=True)
    answering: float = eqx.field(static=True)

    @staticmethod
    def of(terms: Sequence[Term], directed: bool) -> "Births":
        paths = {
            path if directed and max(path) <= Side.IN else TWO_PATH
            for term in terms
            for path in term.closes
        }
        return Births(tuple(sorted(paths)), ANSWERING_SHARE * any(t.reciprocates for t in terms))

    @property
    def closing(self) -> float:
        return CLOSING_SHARE * bool(self.paths)

    def propose(self, graph: Graph, urn: Urn, tie: Array, words: Array) -> tuple[Array, Array]:
        """A pair of nodes, given a uniform `tie` and four random words. It may be no use."""

        def closing() -> tuple[Array, Array]:
            sides = jnp.asarray(self.paths if graph.directed else [(0, 0), (1, 1)], jnp.int32)
            mine, yours = get(sides, below(words[2], len(sides)))
            tail, partner = get(tie, mine), get(tie, 1 - mine)
            skip = (mine == yours).astype(jnp.int32)
            return tail, graph.pick(partner, 1 - yours, words[1], skip, tail)

        kind = uniform(words[3])
        if self.paths:
            i, j = either(kind <= self.closing, closing, lambda: urn.draw(words))
        else:
            i, j = urn.draw(words)
        if self.answering:
            i, j = choose(kind > 1 - self.answering, (tie[1], tie[0]), (i, j))
        return i, j

    def closings(self, graph: Graph) -> list[Shared]:
        """For each kind of path: the chance of reaching a dyad from each tie that leads to it."""

        def through(path: Path) -> Shared:
            skipped = int(path[0] == path[1] or not graph.directed)
            return Shared(
                path, lambda k: 1 / (graph.degree(k, path[1].reverse) - skipped).astype(jnp.float32)
            )

        return [through(path) for path in self.paths]

    def chance(
        self, graph: Graph, urn: Urn, dyad: Dyad, closings: Sequence[Array], ties: Array
    ) -> Array:
        """The chance of proposing this birth, in the graph without it, which has `ties` ties."""
        from_ties = self.closing / max(len(self.paths), 1) * sum(closings, jnp.float32(0))
        if self.answering:
            from_ties += self.answering * graph.has(dyad.j, dyad.i).astype(jnp.float32)
        from_urn = (1 - self.closing - self.answering) * urn.chance(dyad)
        return from_urn + from_ties / jnp.maximum(ties, 1).astype(jnp.float32)
