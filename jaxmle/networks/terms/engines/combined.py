"""Engines made of other engines."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import cast

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from jaxmle.core.xla import Held, get
from jaxmle.networks.graphs.graph import TWO_PATH, Dyad, Graph, Path, Side, Value
from jaxmle.networks.terms.term import At, Part, Term, evaluate


class Sum(Term):
    """The sum of terms of one size."""

    terms: tuple[Term, ...]

    @property
    def size(self) -> int:
        return self.terms[0].size

    @property
    def closes(self) -> tuple[Path, ...]:
        return tuple(path for term in self.terms for path in term.closes)

    @property
    def reciprocates(self) -> bool:
        return any(term.reciprocates for term in self.terms)

    def change(self, graph: Graph, dyad: Dyad) -> Sequence[Part]:
        return [part for term in self.terms for part in term.change(graph, dyad)]


class Within(Term):
    """A term of the ties whose ends have the same `level`, unless it is negative.

    If the term has one statistic, each of `levels` levels may get its own.
    """

    term: Term
    level: Held
    levels: int = eqx.field(static=True, default=1)

    @property
    def size(self) -> int:
        return self.term.size * self.levels

    @property
    def closes(self) -> tuple[Path, ...]:
        return self.term.closes

    def change(self, graph: Graph, dyad: Dyad) -> Sequence[Part]:
        level = get(self.level, dyad.i)
        match = (level == get(self.level, dyad.j)) & (level >= 0)
        induced = cast(Graph, _Induced(graph, lambda k: get(self.level, k) == level))
        parts: list[Part] = []
        for part in evaluate([self.term], induced, dyad, needed=match)[0].parts[0]:
            if isinstance(part, At):
                parts.append(At(part.statistic, jnp.where(match, part.value, 0)))
            else:
                value = jnp.where(match, part, 0)
                parts.append(value if self.levels == 1 else At(jnp.maximum(level, 0), value.sum()))
        return parts


@dataclass(frozen=True)
class _Induced:
    """The accessors of the subgraph on some nodes. Only its own nodes may be asked about."""

    graph: Graph
    holds: Callable[[Array], Array]

    @property
    def directed(self) -> bool:
        return self.graph.directed

    @property
    def spare(self) -> int:
        return self.graph.spare

    def degree(self, i: Array, side: Side = Side.OUT) -> Array:
        return self.graph.sum_neighbours(i, self._masked(lambda k: jnp.int32(1)), side)

    def count_shared(self, i: Array, j: Array, path: Path = TWO_PATH) -> Array:
        return self.sum_shared(i, j, lambda k: jnp.int32(1), path)

    def sum_shared(
        self, i: Array, j: Array, function: Callable[[Array], Value], path: Path = TWO_PATH
    ) -> Value:
        return self.graph.sum_shared(i, j, self._masked(function), path)

    def _masked(self, function: Callable[[Array], Value]) -> Callable[[Array], Value]:
        return lambda k: jax.tree.map(lambda x: jnp.where(self.holds(k), x, 0), function(k))
