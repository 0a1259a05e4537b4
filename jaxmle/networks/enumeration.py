"""Visit every graph on a few dyads."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmle.core.exact import Census
from jaxmle.core.xla import get, native, put, repeat
from jaxmle.networks.dyad_tables import are_free
from jaxmle.networks.family import GraphFamily
from jaxmle.networks.graphs.graph import Dyad
from jaxmle.networks.graphs.layout import Layout
from jaxmle.networks.grouping import merged
from jaxmle.networks.network import Network
from jaxmle.networks.rules import Across
from jaxmle.networks.terms.term import Term, evaluate

MOST_DYADS = 21
MOST_NODES = 32
WALKED = 15
"""One walk covers this many dyads. Short walks bound the memory and the drift of float sums."""
LONGEST = 2**WALKED + MOST_NODES**2


def enumerated(family: GraphFamily, network: Network) -> Census | None:
    """The census of all graphs that the family's dyadic rules allow, or None if too many."""
    unconstrained = all(isinstance(rule, Across) for rule in family.rules)
    if network.size > MOST_NODES or (unconstrained and network.dyads > MOST_DYADS):
        return None
    square = ~np.eye(network.size, dtype=bool)
    pairs = np.argwhere(square if network.directed else np.triu(square)).astype(np.int32)
    free = are_free(family.rules, pairs)
    if free.sum() > MOST_DYADS:
        return None
    tied = _among(pairs, np.asarray(family.ties)[: int(family.tie_count)])
    known = ~_among(pairs, network.unknown)
    statistics, graphs, agreeing = _tally(
        family, pairs[free], pairs[tied & ~free], tied[free], known[free]
    )
    log_weights = np.zeros(len(graphs))
    if family.taper is not None:
        log_weights = np.asarray(family.taper.log_weight(statistics))  # type: ignore[arg-type]
    census, seen = Census(statistics, np.log(graphs) + log_weights), np.flatnonzero(agreeing)
    if known[free].all():
        return census._replace(observed=statistics[seen[0]], log_weight=log_weights[seen[0]])
    completions = np.full(len(graphs), -np.inf)
    completions[seen] = np.log(agreeing[seen]) + log_weights[seen]
    return census._replace(completions=completions)


def _among(pairs: np.ndarray, listed: np.ndarray) -> np.ndarray:
    return np.isin(pairs @ [MOST_NODES, 1], listed @ [MOST_NODES, 1])


def _tally(
    family: GraphFamily, dyads: np.ndarray, frozen: np.ndarray, tied: np.ndarray, known: np.ndarray
) -> list[np.ndarray]:
    """The distinct statistics, how many graphs have them, and how many that agree with the data.

    A graph is a number with a bit for each dyad. In a Gray code each differs from the last in one.
    """
    bits, low = 1 << np.arange(len(dyads)), min(len(dyads), WALKED)
    index = np.arange(2**low)
    gray = index ^ (index >> 1)
    flips = dyads[np.bitwise_count((gray[1:] ^ gray[:-1]) - 1)]
    terms, empty, blocks = jax.device_put(family.terms), jax.device_put(family.empty), []
    for high in range(0, 2 ** len(dyads), 2**low):
        path = np.concatenate([frozen, dyads[high & bits != 0], flips])
        toggles = np.zeros((LONGEST, 2), np.int32)
        toggles[: len(path)] = path
        visited = np.asarray(_walk(family.layout, terms, empty, toggles, np.int32(len(path))))
        agrees = ((high | gray) ^ bits @ tied) & bits @ known == 0
        blocks.append(_grouped(visited[len(path) - len(flips) : len(path) + 1], index >= 0, agrees))
    return _grouped(*map(np.concatenate, zip(*blocks, strict=True)))


def _grouped(statistics: np.ndarray, *counts: np.ndarray) -> list[np.ndarray]:
    """Merge the rows that differ by no more than rounding errors."""
    columns = np.ascontiguousarray(statistics.T)
    exponent = np.frexp(np.abs(columns).max(1, keepdims=True))[1]
    keys = np.rint(columns * 2.0 ** (40 - exponent)).astype(np.int64).T
    chosen, sums = merged(keys, *counts)
    return [np.where(keys[chosen] == 0, 0.0, statistics[chosen]), *sums]


@partial(jax.jit, static_argnums=0)
def _walk(
    layout: Layout, terms: tuple[Term, ...], empty: Array, toggles: Array, count: Array
) -> Array:
    """The statistics of the empty graph, and after each of the first `count` toggles."""

    @native
    def walk(terms: tuple[Term, ...], empty: Array, toggles: Array, count: Array) -> Array:
        def step(index: Array, carry: tuple[Any, ...]) -> tuple[Any, ...]:
            graph, pending, statistics, visited = carry
            graph, i, j = graph.after(pending), get(toggles, index, 0), get(toggles, index, 1)
            dyad = Dyad(i, j, graph.has(i, j))
            sign = 1 - 2 * dyad.present
            visited = put(visited, jnp.concatenate(statistics), index)
            statistics = evaluate(terms, graph, dyad)[0].added(statistics, sign)
            return graph, graph.toggle(i, j, sign), statistics, visited

        graph, zero = layout.empty(), jnp.int32(0)
        statistics = tuple(jax.lax.split(empty, [term.size for term in terms]))
        start = graph, graph.toggle(zero, zero, zero), statistics, jnp.zeros((LONGEST, len(empty)))
        *_, statistics, visited = repeat(count, step, start)
        return put(visited, jnp.concatenate(statistics), count)

    return walk(terms, empty, toggles, count)
