"""Engines that read the reverse tie, and nothing else of the graph."""

from collections.abc import Sequence

import equinox as eqx
import jax.numpy as jnp

from jaxmle.core.xla import Held, get
from jaxmle.networks.graphs.graph import Dyad, Graph
from jaxmle.networks.terms.term import At, DyadicTerm, Part, Term


class Mutual(Term):
    """Sums a symmetric weight over the pairs that are tied both ways, or else one way only."""

    weights: DyadicTerm
    asymmetric: bool = eqx.field(static=True, default=False)

    @property
    def size(self) -> int:
        return self.weights.size

    @property
    def reciprocates(self) -> bool:
        return True

    def change(self, graph: Graph, dyad: Dyad) -> Sequence[Part]:
        answered = graph.has(dyad.j, dyad.i).astype(float)
        times = 1 - 2 * answered if self.asymmetric else answered
        return [
            At(part.statistic, times * part.value) if isinstance(part, At) else times * part
            for part in self.weights.weight(dyad.i, dyad.j)
        ]


class DyadStates(Term):
    """Sums `matrix[i, j]` over the pairs i < j with both ties, with i → j alone and j → i alone."""

    matrix: Held

    @property
    def size(self) -> int:
        return 3

    @property
    def reciprocates(self) -> bool:
        return True

    def change(self, graph: Graph, dyad: Dyad) -> Sequence[Part]:
        i, j, answered = dyad.i, dyad.j, graph.has(dyad.j, dyad.i)
        alone = [jnp.where(own, 1 - answered, -answered) for own in (i < j, i > j)]
        weight = get(self.matrix, jnp.minimum(i, j), jnp.maximum(i, j))
        return [weight * jnp.stack([answered, *alone])]
