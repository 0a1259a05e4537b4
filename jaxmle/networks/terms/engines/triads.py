"""The engine that sums a function of each triad's ties."""

import functools
import itertools
from collections.abc import Sequence

import equinox as eqx
import numpy as np
from jax import Array

from jaxmle.core.xla import Held, get
from jaxmle.networks.graphs.graph import Dyad, Graph, Path, Side
from jaxmle.networks.terms.term import Part, Term

DIRECTED_TYPES = {
    "003": "",
    "012": "ab",
    "102": "ab ba",
    "021D": "ab ac",
    "021U": "ba ca",
    "021C": "ab bc",
    "111D": "ab ba ca",
    "111U": "ab ba ac",
    "030T": "ab bc ac",
    "030C": "ab bc ca",
    "201": "ab ba ac ca",
    "120D": "ab ba ca cb",
    "120U": "ab ba ac bc",
    "120C": "ab ba ac cb",
    "210": "ab ba ac ca bc",
    "300": "ab ba ac ca bc cb",
}
"""Davis and Leinhardt's types, each with the ties of an example."""

_SIDES = (None, Side.OUT, Side.IN, Side.MUTUAL)


class Triads(Term):
    """Σ f(type of triad) over all sets of three nodes.

    What a tie i → j changes in the triad with k is a polynomial in the four ties of k. Summed
    over k, each monomial is a degree or a count of shared partners, so no third node is visited.
    """

    coefficients: Held
    """By the reverse tie, the monomial and the statistic."""
    nodes: Held
    monomials: tuple[tuple[Side | None, Side | None], ...] = eqx.field(static=True)
    """The side on which i has k and on which j has k. None asks for nothing."""

    @staticmethod
    def of(values: np.ndarray, nodes: int, directed: bool) -> "Triads":
        """From f, with a row per directed type, or else per number of ties."""
        if directed:
            gain = np.diff(values[_types()], axis=0)[0]
        else:
            gain = np.diff(values, axis=0)[np.indices((1, 2, 2)).sum(0)]
        for axis in range(1, gain.ndim - 1):
            gain = np.diff(gain, axis=axis, prepend=0)
        sides = _SIDES if directed else _SIDES[:2]
        gain = gain.reshape(len(gain), len(sides) ** 2, -1)
        used = gain.any((0, 2))
        monomials = itertools.compress(itertools.product(sides, sides), used)
        return Triads(gain[:, used].astype(float), np.int32(nodes), tuple(monomials))

    @property
    def size(self) -> int:
        return self.coefficients.shape[2]

    @property
    def closes(self) -> tuple[Path, ...]:
        return tuple((a, b) for a, b in self.monomials if a is not None and b is not None)

    @property
    def reciprocates(self) -> bool:
        return len(self.coefficients) == 2

    def change(self, graph: Graph, dyad: Dyad) -> Sequence[Part]:
        i, j, present = dyad
        answered = graph.has(j, i) if graph.directed else present

        def others(node: Array, side: Side, sent: Array, received: Array) -> Array:
            """The neighbours of one end of the dyad, without the other end."""
            return graph.degree(node, side) - (sent, received, sent * received)[side]

        def count(mine: Side | None, yours: Side | None) -> Array:
            if mine is None:
                return self.nodes - 2 if yours is None else others(j, yours, answered, present)
            if yours is None:
                return others(i, mine, present, answered)
            return graph.count_shared(i, j, (mine, yours))

        coefficients = get(self.coefficients, answered if graph.directed else 0)
        return [count(*sides) * coefficients[at] for at, sides in enumerate(self.monomials)]


@functools.cache
def _types() -> np.ndarray:
    """The type of a triad, by whether it has the ties ij, ji, ki, ik, kj and jk."""
    types = np.zeros((2,) * 6, int)
    for index, example in enumerate(DIRECTED_TYPES.values()):
        for i, j, k in itertools.permutations("abc"):
            ties = (i + j, j + i, k + i, i + k, k + j, j + k)
            types[tuple(int(tie in example.split()) for tie in ties)] = index
    return types
