"""A check of a user's change statistic against the statistic itself."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmle.core.errors import InputError
from jaxmle.core.xla import bucket, native
from jaxmle.networks.convert import as_network
from jaxmle.networks.formula import Call, Formula, match_arguments
from jaxmle.networks.graphs.bit_rows import BitRows
from jaxmle.networks.graphs.graph import Dyad, Graph
from jaxmle.networks.network import Network
from jaxmle.networks.terms.catalogue import build
from jaxmle.networks.terms.custom import custom, vector
from jaxmle.networks.terms.term import Term, evaluate

NODES, ROUNDS = 12, 4


def check(term: Formula, network: Any, seed: int = 0) -> None:
    """Raise an `InputError` unless a custom term's `change` agrees with its `statistic`.

    The ties among a dozen of the network's nodes are all added and all removed, several times and
    in random order. So the change is tried at every density, with its tie absent and present.

    >>> import jaxmle as jm
    >>> def change(graph, dyad):
    ...     return graph.count_shared(dyad.i, dyad.j)
    >>> def triangles(adjacency):
    ...     return (adjacency @ adjacency * adjacency).sum() / 6
    >>> jm.terms.check(jm.terms.custom("triangles", change, triangles), jm.Network([], size=9))
    """
    network = as_network(network)
    calls = term.terms if isinstance(term, Formula) else ()
    if len(calls) != 1 or not isinstance(calls[0], Call) or calls[0].name != "custom":
        raise InputError("check takes one term made by jm.terms.custom")
    given = match_arguments(calls[0], custom)
    if not (callable(given.get("change")) and callable(given.get("statistic"))):
        raise InputError("check compares change= with statistic=. Give the term both.")
    if network.dyads == 0:
        raise InputError("the network has no pair of nodes that could be tied")
    random = np.random.default_rng(seed)
    nodes, dyads = _some_dyads(network, random)
    built: Any = build(term, network)[0]
    arrays = [array[np.ix_(*[nodes] * array.ndim)] for array in built.term.arrays]
    toggles = np.concatenate([random.permutation(dyads) for _ in range(ROUNDS)])
    adjacency, empty = np.zeros((len(nodes), len(nodes))), given.get("empty", 0)
    with jax.enable_x64(True):
        graph = BitRows.empty(bucket(len(nodes)), network.directed)
        terms = [replace(built.term, arrays=tuple(arrays))]
        changes = np.asarray(changes_along(terms, graph, toggles))

        def statistic() -> np.ndarray:
            result = given["statistic"](jnp.array(adjacency), *map(jnp.asarray, arrays))
            return np.asarray(vector(result, len(built.names)))

        before = statistic()
        if not np.allclose(before, empty(len(nodes)) if callable(empty) else empty):
            raise InputError(
                f"{len(nodes)} nodes without ties have the statistic {before.tolist()}. "
                "Say so with empty=, as a number or as a function of the number of nodes."
            )
        for (i, j), change in zip(toggles, changes, strict=True):
            present, ties = adjacency[i, j], adjacency.copy()
            adjacency[(i, j) if network.directed else ([i, j], [j, i])] = 1 - present
            after = statistic()
            expected = before - after if present else after - before
            if not np.all(np.abs(change - expected) <= 1e-6 * (abs(before) + abs(after)) + 1e-12):
                ends = np.argwhere(ties if network.directed else np.triu(ties))
                pairs = [tuple(network.labels[nodes[pair]].tolist()) for pair in [[i, j], *ends]]
                raise InputError(
                    f"for the {'present' if present else 'absent'} tie {pairs[0]}, change gives "
                    f"{change.tolist()}, but the statistic changes by {expected.tolist()}. "
                    + "Degrees and shared partners include a present tie: see dyad.present. "
                    * int(present)
                    + f"The graph's ties are {pairs[1:]}."
                )
            before = after


def _some_dyads(network: Network, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A few random nodes, and their dyads as positions among them."""
    first = network.first_mode
    modes = [np.ones(network.size, bool)] if first is None else [first, ~first]
    drawn = [random.permutation(np.flatnonzero(mode))[: NODES // len(modes)] for mode in modes]
    nodes = np.sort(np.concatenate(drawn))
    side = nodes if first is None else first[nodes]
    possible = side[:, None] != side
    return nodes, np.argwhere(possible if network.directed else np.triu(possible)).astype(np.int32)


@jax.jit
@native
def changes_along(terms: Sequence[Term], graph: Graph, toggles: Array) -> Array:
    """Toggle these dyads in turn. Row t holds the terms' changes just before toggle t."""

    def toggle(graph: Graph, ends: Array) -> tuple[Graph, Array]:
        dyad = Dyad(ends[0], ends[1], graph.has(ends[0], ends[1]))
        change = evaluate(terms, graph, dyad)[0].added([jnp.zeros(t.size) for t in terms], 1)
        after = graph.after(graph.toggle(dyad.i, dyad.j, 1 - 2 * dyad.present))
        return after, jnp.concatenate(change)

    return lax.scan(toggle, graph, toggles)[1]
