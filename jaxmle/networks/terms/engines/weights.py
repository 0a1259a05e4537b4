"""Engines that give each dyad a weight, whatever the rest of the graph is."""

from collections.abc import Callable, Sequence

import equinox as eqx
import numpy as np
from jax import Array

from jaxmle.core.tracing import is_traced
from jaxmle.core.xla import Held, get
from jaxmle.networks.graphs.graph import Side
from jaxmle.networks.terms.term import At, DyadicTerm


def _sign(x: Array) -> Array:
    return (x > 0) * 1.0 - (x < 0)


SIGN_ACTIONS: dict[str, Callable[[Array], Array]] = {
    "identity": lambda x: x,
    "abs": lambda x: x * _sign(x),  # unlike abs, flat at zero, so that equal ends stay alike
    "posonly": lambda x: x.clip(min=0),
    "negonly": lambda x: x.clip(max=0),
}


def _key(values: Held) -> np.ndarray:
    """The nodes' values on the host. Traced ones may all differ."""
    return np.arange(len(values)) if is_traced(values) else np.asarray(values)


class _Tabular(DyadicTerm):
    """Written with `get`, operators and array methods, which NumPy has too."""

    @property
    def tabular(self) -> bool:
        return True


class Constant(_Tabular):
    """The same weight for every tie."""

    value: Held

    @property
    def size(self) -> int:
        return 1

    def weight(self, i: Array, j: Array) -> Sequence[Array | At]:
        return [self.value]

    def node_keys(self) -> Sequence[np.ndarray]:
        return []


class NodeEffects(_Tabular):
    """Node i adds `value[i]` to the statistic `statistic[i]` for each tie that it is an end of."""

    statistic: Held
    value: Held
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
        return [np.asarray(self.statistic), _key(self.value)]


class Match(_Tabular):
    """Counts ties whose ends have the same `level`, unless it is negative.

    With several statistics, the level says which.
    """

    level: Held
    count: int = eqx.field(static=True)

    @property
    def size(self) -> int:
        return self.count

    def weight(self, i: Array, j: Array) -> Sequence[Array | At]:
        level = get(self.level, i)
        match = ((level == get(self.level, j)) & (level >= 0)).astype(float)
        return [match if self.count == 1 else At(level.clip(min=0), match)]

    def node_keys(self) -> Sequence[np.ndarray]:
        return [np.asarray(self.level)]


class Covariate(_Tabular):
    """A weight for each dyad."""

    matrix: Held

    @property
    def size(self) -> int:
        return 1

    def weight(self, i: Array, j: Array) -> Sequence[Array | At]:
        return [get(self.matrix, i, j)]

    def node_keys(self) -> Sequence[np.ndarray]:
        return [np.arange(len(self.matrix))]


class Mixing(_Tabular):
    """A tie adds one to the statistic `cell[level[i], level[j]]`, unless that is negative."""

    level: Held
    cell: Held
    count: int = eqx.field(static=True)

    @property
    def size(self) -> int:
        return self.count

    def weight(self, i: Array, j: Array) -> Sequence[Array | At]:
        cell = get(self.cell, get(self.level, i), get(self.level, j))
        return [At(cell.clip(min=0), (cell >= 0).astype(float))]

    def node_keys(self) -> Sequence[np.ndarray]:
        return [np.asarray(self.level)]


class Difference(_Tabular):
    """action(tail[i] − head[j]) to a power, or its sign if the power is 0."""

    tail: Held
    head: Held
    action: str = eqx.field(static=True)
    power: float = eqx.field(static=True)
    by_order: bool = eqx.field(static=True, default=False)
    """Whether the tail is just the earlier node, so that no two nodes are alike."""

    @property
    def size(self) -> int:
        return 1

    def weight(self, i: Array, j: Array) -> Sequence[Array | At]:
        difference = SIGN_ACTIONS[self.action](get(self.tail, i) - get(self.head, j))
        if self.power % 1:  # the slope of a root at zero would be infinite, even for a loop
            return [(difference + (difference == 0)) ** self.power * (difference != 0)]
        power = int(self.power)  # a few products, not a call
        return [difference**power if power else _sign(difference)]

    def node_keys(self) -> Sequence[np.ndarray]:
        return [np.arange(len(self.tail)) if self.by_order else _key(self.tail)]


class Product(_Tabular):
    """Each weight on the left times each on the right. The left one varies fastest."""

    left: tuple[DyadicTerm, ...]
    right: tuple[DyadicTerm, ...]

    @property
    def size(self) -> int:
        return sum(term.size for term in self.left) * sum(term.size for term in self.right)

    @property
    def tabular(self) -> bool:
        return all(term.tabular for term in self.left + self.right)

    def weight(self, i: Array, j: Array) -> Sequence[Array | At]:
        rows = sum(term.size for term in self.left)
        left, right = numbered_weights(self.left, i, j), numbered_weights(self.right, i, j)
        parts = [
            At(a.statistic + rows * b.statistic, a.value * b.value) for a in left for b in right
        ]
        return [part.value for part in parts] if self.size == 1 else parts

    def node_keys(self) -> Sequence[np.ndarray]:
        return [key for term in self.left + self.right for key in term.node_keys()]


def numbered_weights(terms: Sequence[DyadicTerm], i: Array, j: Array) -> list[At]:
    """The weights of several terms, with their statistics numbered in one run."""
    parts, first = [], 0
    for term in terms:
        for part in term.weight(i, j):
            statistic, value = part if isinstance(part, At) else (np.int32(0), part)
            parts.append(At(first + statistic, value))
        first += term.size
    return parts
