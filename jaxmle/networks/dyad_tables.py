"""A network as a logistic regression: the change statistics of its dyads, alike ones merged."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmle.core.exact import Logistic
from jaxmle.core.xla import bucket, native, padded
from jaxmle.networks.family import GraphFamily
from jaxmle.networks.graphs.graph import Dyad, Graph
from jaxmle.networks.grouping import merged
from jaxmle.networks.rules import DyadicRule, Rule
from jaxmle.networks.samplers.births import Classes
from jaxmle.networks.terms.term import At, DyadicTerm, Term, evaluate

CHUNK = 2**16
MOST_ENTRIES = 16_000_000
"""The values and counts that a table may hold."""

Entries = tuple[Array, Array, Array]
"""Whether a dyad may change; and the statistics that its tie adds to, and how much."""


class Rows(NamedTuple):
    """Groups of alike dyads. A tie in group g adds `values[g]` to the statistics `columns[g]`."""

    free: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    dyads: np.ndarray
    ties: np.ndarray
    unknown: np.ndarray

    def distinct(self) -> "Rows":
        chosen, counts = merged(np.vstack([self.free, self.columns.T, self.values.T]).T, *self[3:])
        return Rows(self.free[chosen], self.columns[chosen], self.values[chosen], *counts)


def are_free(rules: Sequence[Rule], pairs: np.ndarray) -> np.ndarray:
    """Which of these pairs of nodes the dyadic rules let change."""
    if not rules:
        return np.ones(len(pairs), bool)
    return np.asarray(dyad_weights((), rules, padded(pairs, least=1024))[0])[: len(pairs)]


def alike_nodes(family: GraphFamily) -> Classes:
    """The classes of nodes that no dyadic term or rule tells apart."""
    guides = [g for g in (*family.terms, *family.rules) if isinstance(g, DyadicTerm | DyadicRule)]
    return Classes.of([key for guide in guides for key in guide.node_keys()], int(family.nodes))


def independent_rows(family: GraphFamily, classes: Classes, unknown: np.ndarray) -> Iterator[Rows]:
    """The dyadic terms' weights for each pair of classes, in chunks."""
    terms = tuple(t if isinstance(t, DyadicTerm) else Ignored(t.size) for t in family.terms)
    return _chunks(family, classes, unknown, partial(dyad_weights, terms, family.rules))


def conditional_rows(family: GraphFamily, unknown: np.ndarray) -> Iterator[Rows]:
    """The change statistics of each dyad given the rest of the data, in chunks."""
    nodes, graph = int(family.nodes), _graph(family)
    classes = Classes.of([np.arange(nodes)], nodes)
    return _chunks(family, classes, unknown, partial(_changes, family, graph))


def logistic(chunks: Iterable[Rows], empty: Array) -> Logistic | None:
    """The chunks as one regression, or None if that is too large. `empty` is s(no ties)."""
    kept, entries = [], 0
    for chunk in chunks:
        kept.append(chunk.distinct())
        entries += kept[-1].values.size + 3 * len(kept[-1].free)
        if entries > MOST_ENTRIES:
            return None
    rows = Rows(*map(np.concatenate, zip(*kept, strict=True)))
    if len(kept) > 1 and len(rows.free) < 4 * CHUNK:
        rows = rows.distinct()
    free = rows.free
    added = rows.values[~free] * rows.ties[~free, None]
    return Logistic(
        as_matrix(rows.columns[free], rows.values[free], len(empty)),
        rows.ties[free],
        (rows.dyads - rows.ties - rows.unknown)[free],
        rows.unknown[free],
        np.asarray(empty) + np.bincount(rows.columns[~free].ravel(), added.ravel(), len(empty)),
    )


def as_matrix(columns: np.ndarray, values: np.ndarray, statistics: int) -> Any:
    """A row for each group and a column for each statistic: sparse if it is large."""
    groups, width = values.shape
    if groups * statistics <= max(2 * values.size, 2**18):
        cells = columns + statistics * np.arange(groups)[:, None]
        dense = np.bincount(cells.ravel(), values.ravel(), groups * statistics)
        return dense.reshape(groups, statistics)
    from scipy.sparse import csr_array

    starts = width * np.arange(groups + 1)
    sparse = csr_array((values.ravel(), columns.ravel(), starts), (groups, statistics))
    sparse.sum_duplicates()
    return sparse


class ClassPairs:
    """The dyads by the classes of their ends. The pair a, b has the number a · count + b."""

    def __init__(self, classes: Classes, directed: bool) -> None:
        self._of_node, self._members, self._start, self._size = (
            np.asarray(array, np.int64) for array in classes
        )
        self.count, self._directed = int(np.count_nonzero(self._size)), directed

    def numbers(self, dyads: np.ndarray) -> np.ndarray:
        """The pair that each dyad belongs to."""
        ends = self._of_node[dyads]
        return (ends if self._directed else np.sort(ends)) @ [self.count, 1]

    def examples(self, first: int, end: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The numbers in this range that have dyads, one dyad of each, and how many it has."""
        numbers = np.arange(first, min(end, self.count**2))
        a, b = np.divmod(numbers, self.count)
        dyads = self._size[a] * (self._size[b] - (a == b))
        if not self._directed:
            dyads = np.where(a == b, dyads // 2, dyads * (a < b))
        numbers, a, b, dyads = (array[dyads > 0] for array in (numbers, a, b, dyads))
        i, j = self._members[self._start[a]], self._members[self._start[b] + (a == b)]
        ends = (i, j) if self._directed else (np.minimum(i, j), np.maximum(i, j))
        return numbers, np.stack(ends, 1).astype(np.int32), dyads


def _chunks(
    family: GraphFamily, classes: Classes, unknown: np.ndarray, entries: Callable[[Any], Entries]
) -> Iterator[Rows]:
    """Evaluate one dyad of each pair of classes."""
    groups = ClassPairs(classes, family.layout.directed)
    ties = np.asarray(family.ties)[: int(family.tie_count)]
    if len(unknown):
        key = [int(family.nodes), 1]
        ties = ties[~np.isin(ties @ key, unknown @ key)]
    listed = [np.sort(groups.numbers(each)) for each in (ties, unknown)]
    length = min(bucket(groups.count**2, 1024), CHUNK)
    for first in range(0, groups.count**2, length):
        numbers, pairs, dyads = groups.examples(first, first + length)
        found = entries(np.pad(pairs, ((0, length - len(pairs)), (0, 0))))
        free, columns, values = (np.asarray(array)[: len(pairs)] for array in found)
        within = [
            np.split(each, np.searchsorted(each, [first, first + length]))[1] for each in listed
        ]
        on, hidden = (np.bincount(x - first, minlength=length)[numbers - first] for x in within)
        yield Rows(free, columns, values, dyads, on, hidden)


@jax.tree_util.register_static
class Ignored(int):
    """Keeps the place of a term's statistics, and adds nothing to them."""

    @property
    def size(self) -> int:
        return int(self)

    def weight(self, i: Array, j: Array) -> Sequence[Array | At]:
        return []


def _entries(terms: Sequence[Any], changes: Sequence[Sequence[Array | At]]) -> tuple[Array, Array]:
    columns, values, first = [jnp.zeros(0, jnp.int32)], [jnp.zeros(0)], 0
    for term, parts in zip(terms, changes, strict=True):
        for part in parts:
            at, value = part if isinstance(part, At) else (np.arange(term.size), part)
            columns.append(first + jnp.atleast_1d(jnp.asarray(at, jnp.int32)))
            values.append(jnp.broadcast_to(jnp.asarray(value, float), columns[-1].shape))
        first += term.size
    return jnp.concatenate(columns), jnp.concatenate(values)


@jax.jit
def dyad_weights(terms: Sequence[Any], rules: Sequence[Rule], pairs: Array) -> Entries:
    """The entries of each pair of nodes under dyadic terms and rules."""

    def row(i: Array, j: Array) -> Entries:
        free = jnp.array([rule.frees(i, j) for rule in rules if isinstance(rule, DyadicRule)], bool)
        return free.all(), *_entries(terms, [term.weight(i, j) for term in terms])

    return jax.vmap(row)(pairs[:, 0], pairs[:, 1])


_graph = jax.jit(lambda family: family.start().graph)


@jax.jit
@native
def _changes(family: GraphFamily, graph: Graph, pairs: Array) -> Entries:
    terms: Sequence[Term] = family.terms

    def row(pair: Array) -> Entries:
        dyad = Dyad(pair[0], pair[1], graph.has(pair[0], pair[1]))
        change = evaluate(terms, graph, dyad, needed=dyad.i != dyad.j)[0]
        return family.allows(graph, dyad), *_entries(terms, change.parts)

    return lax.map(row, pairs)
