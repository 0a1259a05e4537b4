"""A term is its change statistic: s(tie on) − s(tie off)."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmle.core.xla import Held, get, once, put
from jaxmle.networks.graphs.graph import TWO_PATH, Dyad, Graph, Path


class At(NamedTuple):
    """A change in one statistic of a term. It costs the same however many the term has."""

    statistic: Held
    value: Held


class Shared(NamedTuple):
    """The sum of `value(k)` over the dyad's shared partners k of one kind.

    It is left to the caller, so that all terms and the proposal share one walk.
    """

    path: Path
    value: Callable[[Array], Array]


Part = Array | At | Shared
"""A change is a sum of parts. An array holds a change for each of the term's statistics."""


class Term(eqx.Module):
    """One or more statistics of a graph."""

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of statistics."""

    @abstractmethod
    def change(self, graph: Graph, dyad: Dyad) -> Sequence[Part]:
        """s(graph with the tie) − s(graph without it), whichever of the two `graph` is."""

    @property
    def closes(self) -> tuple[Path, ...]:
        """The kinds of shared partner that bear on a tie. The sampler proposes such ties more."""
        return ()

    @property
    def reciprocates(self) -> bool:
        """Whether the reverse tie bears on a tie. The sampler proposes such ties more."""
        return False


class DyadicTerm(Term):
    """A term whose change does not depend on the graph."""

    @abstractmethod
    def weight(self, i: Array, j: Array) -> Sequence[Array | At]:
        """What the tie i → j adds to the statistics."""

    @abstractmethod
    def node_keys(self) -> Sequence[np.ndarray]:
        """Host arrays with a value per node. Nodes that agree in all of them are alike."""

    @property
    def tabular(self) -> bool:
        """Whether `weight` also takes NumPy vectors of nodes, and then needs no JAX."""
        return False

    def change(self, graph: Graph, dyad: Dyad) -> Sequence[Part]:
        return self.weight(dyad.i, dyad.j)


class Change(NamedTuple):
    """The changes of several terms, each a list of parts with the walks done."""

    parts: Sequence[Sequence[Array | At]]

    def dot(self, eta: Sequence[Array]) -> Array:
        """η · change, the tie's conditional log-odds, given each term's share of η."""
        total = jnp.zeros(())
        for parts, coefficients in zip(self.parts, eta, strict=True):
            for part in parts:
                if isinstance(part, At):
                    total += get(coefficients, part.statistic) * part.value
                else:
                    total += (coefficients * part).sum()
        return total

    def added(self, statistics: Sequence[Array], times: Array | int) -> tuple[Array, ...]:
        """Each term's statistics plus `times` its change."""
        result = []
        for parts, total in zip(self.parts, statistics, strict=True):
            for earlier, part in enumerate(parts):
                if isinstance(part, At):
                    total = once(total) if earlier else total  # or XLA copies it to write again
                    value = get(total, part.statistic) + times * part.value
                    total = put(total, value, part.statistic)
                else:
                    total += times * part
            result.append(total)
        return tuple(result)


def evaluate(
    terms: Sequence[Term],
    graph: Graph,
    dyad: Dyad,
    also: Sequence[Shared] = (),
    needed: Array | bool = True,
) -> tuple[Change, Sequence[Array]]:
    """The terms' changes, and the sums in `also`, in one walk per kind of shared partner.

    The sums come in the order of the walks, not of `also`. A result that is not `needed` is
    garbage, got cheaply: from the last, unused node.
    """
    spare = graph.spare
    dyad = Dyad(jnp.where(needed, dyad.i, spare), jnp.where(needed, dyad.j, spare), dyad.present)
    owners = [*(term.change(graph, dyad) for term in terms), also]
    done = [[part for part in parts if not isinstance(part, Shared)] for parts in owners]
    walks: dict[Path, list[tuple[int, Shared]]] = {}
    for owner, parts in enumerate(owners):
        for part in parts:
            if isinstance(part, Shared):
                path = part.path if graph.directed else TWO_PATH
                walks.setdefault(path, []).append((owner, part))
    for path, waiting in walks.items():
        sums = graph.sum_shared(dyad.i, dyad.j, _all_of([part for _, part in waiting]), path)
        for (owner, _), total in zip(waiting, sums, strict=True):
            done[owner].append(total)
    return Change(done[:-1]), done[-1]  # type: ignore[return-value]


def _all_of(parts: Sequence[Shared]) -> Callable[[Array], list[Array]]:
    return lambda k: [part.value(k) for part in parts]
