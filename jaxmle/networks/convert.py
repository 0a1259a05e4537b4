"""Networks from other libraries' graphs and from matrices."""

import sys
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from jaxmle.core.errors import InputError
from jaxmle.networks.arrays import is_graph
from jaxmle.networks.labels import node_labels
from jaxmle.networks.listed import Coding, Listed
from jaxmle.networks.matrices import list_matrix
from jaxmle.networks.network import Network
from jaxmle.networks.tie_values import weights_of
from jaxmle.networks.wording import listing, report


def as_network(
    obj: Any,
    directed: bool | None = None,
    bipartite: str | bool | None = None,
    *,
    weight: str | bool | None = None,
    threshold: float | None = None,
    density: float | None = None,
    missing: float | Sequence[float] = (),
    combine: str | None = None,
    symmetrise: str | None = None,
) -> Network:
    """Make a Network of a graph or a matrix. A Network is returned as it is.

    Args:
        obj: A networkx or igraph graph, or a NumPy, JAX or sparse array, nested list or DataFrame.
            NaN marks a dyad whose state is unknown. Without `weight`, `threshold` or `density`,
            a matrix may hold only 0, 1 and NaN.
        directed: By default a graph says for itself, and a matrix is undirected if it is
            symmetric or if only one of its triangles is filled.
        bipartite: The node attribute whose lower value marks the first mode. True says that a
            matrix has the first mode in its rows and the second in its columns.
        weight: True reads a matrix's cells, or the obvious edge attribute, as weights, and any
            that is not 0 as a tie. A name chooses the attribute, whose positive values are then
            the ties of a binary model.
        threshold: Weights above this are ties.
        density: The strongest ties are kept, up to this share of the dyads.
        missing: Values that mean "unknown", such as 9.
        combine: "sum", "mean", "max" or "min" of the weights of a tie that is listed more than
            once. If there are no weights, "sum" counts the repeats.
        symmetrise: "sum", "mean", "max" or "min" of a dyad's two directions, for an undirected
            network. Without weights, "max" keeps a tie in either direction and "min" in both.

    Example:
        >>> as_network([[0, 1, 9], [1, 0, 0], [9, 0, 0]], missing=9)
        Network(3 nodes, 1 tie, 1 unknown dyad, undirected)
        >>> as_network([[0, 2], [5, 0]], weight=True, symmetrise="mean").weights
        array([3.5])
    """
    coding = Coding(weight, threshold, density, missing, combine, symmetrise)
    if is_any_graph(obj):
        network = coded(list_graph(obj), directed, bipartite, coding).network(bipartite, coding)
        return network if coding.is_given else network.binary()
    if not isinstance(obj, Network):
        return coded(obj, directed, bipartite, coding).network(bipartite, coding)
    if (coding.is_given and coding != Coding(True)) or directed not in (None, obj.directed):
        raise InputError(f"{obj!r} cannot be read another way. Convert its source again.")
    if bipartite and obj.first_mode is None:
        raise InputError(f"{obj!r} has one mode. Pass bipartite= where it is made or read.")
    return _signed(obj) if weight else obj


def _signed(network: Network) -> Network:
    """The network in which the dyads of negative weight are ties too."""
    space, held = network.space, weights_of(network.covariates)[1]
    if held is None or not (held.values < 0).any():
        return network
    keys = np.union1d(space.keys(network.ties), space.keys(held.dyads[held.values < 0]))
    parts = space.pairs(keys), network.unknown, network.attributes, network.covariates
    return Network.of_parts(space, *parts).with_shared_levels(network.shared_levels)


def coded(
    source: Any, directed: bool | None, bipartite: str | bool | None, coding: Coding
) -> Listed:
    """The ties of a listed graph or of a matrix, as the arguments of `as_network` choose them."""
    if directed and coding.symmetrise:
        raise InputError("symmetrise= gives an undirected network, so leave out directed=True.")
    if not isinstance(source, Listed):
        return list_matrix(source, directed, bipartite is True, coding)
    if not coding.is_given and (source.values.get("weight", np.ones(1)) <= 0).any():
        report(
            "Edges whose weight is zero or less are read as ties. "
            "Pass threshold=0 to leave them out."
        )
    return source.in_direction(None if coding.symmetrise else directed).coded(coding)


def is_any_graph(value: object) -> bool:
    """Whether this is a graph of networkx or igraph. Neither is imported to find out."""
    return is_graph(value) or (
        "igraph" in sys.modules and isinstance(value, sys.modules["igraph"].Graph)
    )


def list_graph(graph: Any, name: str = "The graph") -> Listed:
    """The nodes and edges of a networkx or igraph graph."""
    if is_graph(graph):
        position = {node: i for i, node in enumerate(graph)}
        edges = list(graph.edges(data=True))
        labels, ends = node_labels(position), [(position[u], position[v]) for u, v, _ in edges]
        attributes = columns_of([data for _, data in graph.nodes(data=True)])
        columns = columns_of([data for _, _, data in edges])
    else:
        attributes = {each: graph.vs[each] for each in graph.vs.attributes()}
        columns = {each: graph.es[each] for each in graph.es.attributes()}
        labels = labels_among(attributes, ["name"], pd.RangeIndex(graph.vcount()))
        ends = graph.get_edgelist()
    pairs = np.array(ends, np.int64).reshape(-1, 2)
    return Listed(name, labels, pairs, numeric(columns, name), graph.is_directed(), attributes)


def columns_of(records: Sequence[Mapping[Any, Any]]) -> dict[str, list[Any]]:
    """Records as columns, with None where a record lacks a name."""
    names = dict.fromkeys(name for record in records for name in record)
    return {str(name): [record.get(name) for record in records] for name in names}


def numeric(columns: Mapping[str, list[Any]], source: str) -> dict[str, np.ndarray]:
    """The edge attributes that hold numbers. The others are reported."""
    kept = {
        name: np.array(column, float)
        for name, column in columns.items()
        if all(issubclass(kind, Real | np.bool_ | None) for kind in set(map(type, column)))
    }
    if others := [name for name in columns if name not in (*kept, "id")]:
        report(f"{source}: left out the edge attributes {listing(others)}, which are not numbers.")
    return kept


def labels_among(attributes: dict[str, Any], names: Sequence[str], otherwise: pd.Index) -> pd.Index:
    """Take out the first of these attributes that tells all nodes apart, to be their labels."""
    for name in names:
        labels = pd.Index(attributes.get(name, [None]), tupleize_cols=False)
        if labels.is_unique and not labels.hasnans:
            del attributes[name]
            return labels
    return otherwise
