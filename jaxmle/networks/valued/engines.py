"""The kinds of change statistic that valued terms are built from."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmle.core.xla import Write, get, once, written
from jaxmle.networks.graphs.graph import TWO_PATH, Graph, Path, Side
from jaxmle.networks.terms.term import At, DyadicTerm
from jaxmle.networks.valued.growth import COMPLETE, Growth, Rays
from jaxmle.networks.valued.references import FACTORIAL, LINEAR, SQUARE, log_factorial


class Move(NamedTuple):
    """The value of the dyad i → j goes from `old` to `new`. In an undirected network i < j."""

    i: Array
    j: Array
    old: Array
    new: Array


class Weighted(NamedTuple):
    """What a term may ask of a network: its ties, and the value of any dyad."""

    graph: Graph
    matrix: Array

    def value(self, i: Array, j: Array) -> Array:
        return get(self.matrix, i, j)


class ValuedTerm(eqx.Module):
    """One or more statistics of a weighted network."""

    @property
    def size(self) -> int:
        return 1

    @abstractmethod
    def change(self, network: Weighted, memory: Any, move: Move) -> Sequence[Array | At]:
        """s(after the move) − s(before it)."""

    @abstractmethod
    def growth(self, rays: Rays) -> Growth:
        """How the statistic grows along each ray."""

    def memory(self, spans: Array) -> Any:
        """What the term keeps in a chain's state, while all values are 0.

        `spans` counts the dyads with a value that each node sends, and that it receives.
        """
        return None

    def settled(self, memory: Any) -> Any:
        """The memory with its pending writes made."""
        return memory

    def moved(self, memory: Any, move: Move) -> Any:
        """A settled memory after the move."""
        return memory

    @property
    def closes(self) -> tuple[Path, ...]:
        """As for a binary term."""
        return ()

    @property
    def reciprocates(self) -> bool:
        return False


class Shape(eqx.Module):
    """A function of one dyad's value."""

    @abstractmethod
    def __call__(self, y: Array) -> Array: ...

    @property
    def growth(self) -> Growth:
        return {}


class Power(Shape):
    power: float = eqx.field(static=True)

    def __call__(self, y: Array) -> Array:
        if self.power == 0.5:
            return jnp.sqrt(y)
        return y ** (self.power if self.power % 1 else int(self.power))

    @property
    def growth(self) -> Growth:
        return {(self.power, 0): 1.0}


class NonZero(Shape):
    def __call__(self, y: Array) -> Array:
        return (y != 0).astype(float)


class Interval(Shape):
    """1 between two values, each of which is included unless it is `open`."""

    lower: float = eqx.field(static=True)
    upper: float = eqx.field(static=True)
    open: tuple[bool, bool] = eqx.field(static=True, default=(False, False))

    def holds(self, y: Any) -> Any:
        above = y > self.lower if self.open[0] else y >= self.lower
        return above & (y < self.upper if self.open[1] else y <= self.upper)

    def __call__(self, y: Array) -> Array:
        return self.holds(y).astype(float)


class LogFactorial(Shape):
    def __call__(self, y: Array) -> Array:
        return log_factorial(y)

    @property
    def growth(self) -> Growth:
        return {FACTORIAL: 1.0, LINEAR: -1.0}


class Separable(ValuedTerm):
    """Σ weight(i, j) · shape(yᵢⱼ), with the weights of a binary term. Dyads stay independent."""

    weights: DyadicTerm
    shape: Shape

    @property
    def size(self) -> int:
        return self.weights.size

    def times(self, i: Array, j: Array, factor: Array) -> Sequence[Array | At]:
        return [
            At(part.statistic, factor * part.value) if isinstance(part, At) else factor * part
            for part in self.weights.weight(i, j)
        ]

    def change(self, network: Weighted, memory: Any, move: Move) -> Sequence[Array | At]:
        return self.times(move.i, move.j, self.shape(move.new) - self.shape(move.old))

    def growth(self, rays: Rays) -> Growth:
        """Left to the family for the value itself, the only shape whose weights may differ."""
        if self.shape == Power(1.0):
            return {}
        return {order: rate * rays.dyads for order, rate in self.shape.growth.items()}


def _geometric(a: Array, b: Array) -> Array:
    return jnp.sqrt(a * b)


PAIRS: dict[str, Callable[[Array, Array], Array]] = {
    "min": jnp.minimum,
    "nabsdiff": lambda a, b: -jnp.abs(a - b),
    "product": jnp.multiply,
    "geometric": _geometric,
    "sum": jnp.add,
    "threshold": jnp.minimum,
}


class Mutual(ValuedTerm):
    """Σ form(yᵢⱼ, yⱼᵢ) over all pairs or, if `tied`, over those with a tie each way."""

    form: str = eqx.field(static=True)
    shape: Shape
    tied: bool = eqx.field(static=True)

    @property
    def reciprocates(self) -> bool:
        return True

    def change(self, network: Weighted, memory: Any, move: Move) -> Sequence[Array | At]:
        pair, back = PAIRS[self.form], self.shape(network.value(move.j, move.i))
        gain = pair(self.shape(move.new), back) - pair(self.shape(move.old), back)
        return [gain * network.graph.has(move.j, move.i) if self.tied else gain]

    def growth(self, rays: Rays) -> Growth:
        if self.form == "nabsdiff":
            return {LINEAR: 2 * rays.mutual - rays.dyads}
        order = SQUARE if self.form == "product" else LINEAR
        return {} if self.form == "threshold" else {order: rays.mutual}


class Totals(NamedTuple):
    """Sums of the values: at each node, over all dyads, and over the nodes that have two."""

    at: Array
    pending: list[Write]
    whole: Array
    paired: Array
    shares: Array
    """For each node, 1 / (its dyads − 1), or 0."""
    dyads: Array
    ends: Array
    """The dyads of the nodes that have two."""


class NodeCovariance(ValuedTerm):
    """Σᵢ Σⱼ≠ₖ (xᵢⱼ − m)(xᵢₖ − m) / (dᵢ − 1), where x = shape(y) and m is its mean or 0.

    Node i has dᵢ dyads with a value on these `sides`. If those are two, each pair counts once.
    """

    shape: Power
    sides: tuple[Side, ...] = eqx.field(static=True)
    centred: bool = eqx.field(static=True)

    def memory(self, spans: Array) -> Totals:
        own, zero = spans[self.sides[0]], jnp.zeros(())
        nothing = [Write(zero, (jnp.int32(0),)) for _ in self.sides]
        shares = (own > 1) / jnp.maximum(own - 1, 1)
        dyads = jnp.maximum(own.sum() / len(self.sides), 1)
        return Totals(0 * own, nothing, zero, zero, shares, dyads, (own * (own > 1)).sum())

    def settled(self, memory: Totals) -> Totals:
        return memory._replace(at=written(memory.at, memory.pending))

    def _ends(self, move: Move) -> list[Array]:
        return [move.i if side == Side.OUT else move.j for side in self.sides]

    def change(self, network: Weighted, memory: Totals, move: Move) -> Sequence[Array | At]:
        old, after = self.shape(move.old), self.moved(memory, move)
        others = sum(get(memory.shares, k) * (get(memory.at, k) - old) for k in self._ends(move))
        rise = self.shape(move.new) - old
        gain = 2 * rise * others
        if self.centred:  # the mean adds m² · ends − 2 m · paired
            before, shift = memory.whole / memory.dyads, rise / memory.dyads
            gain += shift * ((2 * before + shift) * memory.ends - 2 * after.paired)
            gain -= 2 * before * rise * self._paired(memory, move)
        return [gain / len(self.sides)]

    def _paired(self, memory: Totals, move: Move) -> Any:
        return sum(jnp.sign(get(memory.shares, end)) for end in self._ends(move))

    def moved(self, memory: Totals, move: Move) -> Totals:
        rise = self.shape(move.new) - self.shape(move.old)
        return memory._replace(
            pending=[Write(get(memory.at, end) + rise, (end,)) for end in self._ends(move)],
            whole=memory.whole + rise,
            paired=memory.paired + rise * self._paired(memory, move),
        )

    def growth(self, rays: Rays) -> Growth:
        ends, mean = rays.sent if self.sides[0] == Side.OUT else rays.received, 0 * rays.dyads
        if self.centred:
            mean = rays.dyads / rays.dyads[-1]
        squares = ((ends - mean[:, None] * ends[-1]) ** 2).sum(1) / len(self.sides)
        return {(2 * self.shape.power, 0): (squares - rays.dyads * (1 - mean)) / (ends[-1, 0] - 1)}


JOINS: dict[str, Callable[[Array, Array], Array]] = {"min": jnp.minimum, "geomean": _geometric}
COMBINATIONS: dict[str, Callable[[Array, Array], Array]] = {"max": jnp.maximum, "sum": jnp.add}


class ClosedPaths(ValuedTerm):
    """Σ affect(y, combineₖ twopath(yᵢₖ, yₖⱼ)), where y is yᵢⱼ or, if `cyclical`, yⱼᵢ.

    A two-path is never weaker than none.
    """

    twopath: str = eqx.field(static=True)
    combine: str = eqx.field(static=True)
    affect: str = eqx.field(static=True)
    cyclical: bool = eqx.field(static=True)

    @property
    def closes(self) -> tuple[Path, ...]:
        if self.cyclical:
            return ((Side.IN, Side.OUT),)
        return TWO_PATH, (Side.OUT, Side.OUT), (Side.IN, Side.IN)

    def change(self, network: Weighted, memory: Any, move: Move) -> Sequence[Array | At]:
        (i, j, old, new), graph, y = move, network.graph, network.value
        combine, affect = COMBINATIONS[self.combine], JOINS[self.affect]
        zero = jnp.zeros((), old.dtype)

        def path(first: Array, second: Array) -> Array:
            return jnp.maximum(JOINS[self.twopath](first, second), 0)

        def leg(a: Array, b: Array, middle: Array, other: Array) -> Array:
            """The gain of the tie that closes a → middle → b, whose `other` leg stays as it is."""
            closing = y(b, a) if self.cyclical else y(a, b)
            before, after = path(old, other), path(new, other)
            if self.affect == "min":  # what exceeds the closing tie adds nothing
                before, after = jnp.minimum(before, closing), jnp.minimum(after, closing)
            # Many moves leave this path as strong as it was, and then the others do not matter.
            start = once(jnp.where(before == after, graph.spare, a))
            rest = graph.sum_shared(
                start,
                b,
                lambda k: jnp.where(k == middle, 0, path(y(a, k), y(k, b))),
                TWO_PATH,
                combine,
            )
            return affect(closing, combine(rest, after)) - affect(closing, combine(rest, before))

        def first(k: Array) -> Array:
            return leg(i, k, j, y(j, k))

        def second(k: Array) -> Array:
            return leg(k, j, i, y(k, i))

        if graph.directed and not self.cyclical:
            own = graph.sum_shared(i, j, lambda k: path(y(i, k), y(k, j)), TWO_PATH, combine)
            legs = graph.sum_shared(i, j, first, (Side.OUT, Side.OUT))
            legs += graph.sum_shared(i, j, second, (Side.IN, Side.IN))
        else:
            own, legs = graph.sum_shared(
                i,
                j,
                lambda k: (path(y(j, k), y(k, i)), zero + first(k) + second(k)),
                (Side.IN, Side.OUT),
                lambda a, b: (combine(a[0], b[0]), a[1] + b[1]),
            )
        return [affect(new, own) - affect(old, own) + legs]

    def growth(self, rays: Rays) -> Growth:
        paths = rays.sent.shape[1] - 2
        many = self.combine == "sum" and self.affect == "geomean"
        return {LINEAR: COMPLETE * rays.dyads * np.sqrt(paths if many else min(paths, 1))}
