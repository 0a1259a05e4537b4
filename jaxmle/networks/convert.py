"""Networks from other libraries' graphs and from adjacency matrices."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from jaxmle.core.errors import InputError
from jaxmle.networks.covariates import (
    axis_labels,
    is_graph,
    is_sparse,
    listing,
    node_labels,
    numbers,
    places,
    report,
)
from jaxmle.networks.network import Network


def as_network(
    obj: Any,
    directed: bool | None = None,
    bipartite: str | None = None,
    *,
    threshold: float | None = None,
    missing: float | Sequence[float] = (),
) -> Network:
    """Make a Network of a networkx graph or an adjacency matrix. A Network is returned as it is.

    Args:
        obj: A graph, or a square array, nested list, DataFrame or sparse matrix. NaN marks a dyad
            whose state is unknown.
        directed: By default a graph says for itself, and a matrix is undirected if it is
            symmetric or if only one of its triangles is filled.
        bipartite: The node attribute whose lower value marks the first mode.
        threshold: Values above this are ties, and are kept as the covariate "weight". Without it,
            a matrix may hold only 0, 1 and NaN. For a graph it applies to the attribute "weight".
        missing: Values that mean "unknown", such as 9.

    Example:
        >>> as_network([[0, 1, 9], [1, 0, 0], [9, 0, 0]], missing=9)
        Network(3 nodes, 1 tie, 1 unknown dyad, undirected)
    """
    if isinstance(obj, Network):
        recoded = threshold is not None or np.size(missing)
        if recoded or directed not in (None, obj.directed):
            raise InputError(f"{obj!r} cannot be read another way. Convert its source again.")
        if bipartite is None or obj.first_mode is not None:
            return obj
        raise InputError(f"{obj!r} has one mode. Pass bipartite= where it is made or read.")
    if is_graph(obj):
        return _from_graph(obj, directed, bipartite, threshold, missing)
    return from_matrix(obj, None, directed, {}, bipartite, threshold, missing)


def tie_states(values: np.ndarray, threshold: float | None, missing: Any) -> np.ndarray:
    """1 for a tie, 0 for none and NaN for unknown. With no threshold, positive values are ties."""
    if threshold is not None and not (isinstance(threshold, Real) and threshold == threshold):
        raise InputError(f"threshold must be a number, not {threshold!r}.")
    unknown = np.isnan(values) | np.isin(values, numbers(missing, "missing="))
    return np.where(unknown, np.nan, values > (threshold or 0))


def _from_graph(
    graph: Any, directed: bool | None, bipartite: str | None, threshold: float | None, missing: Any
) -> Network:
    position = {node: i for i, node in enumerate(graph)}
    edges = list(graph.edges(data=True))
    pairs = np.array([(position[u], position[v]) for u, v, _ in edges], np.int64).reshape(-1, 2)
    values = {
        name: np.array(column, float)
        for name, column in _columns([data for _, _, data in edges]).items()
        if all(kind is type(None) or issubclass(kind, Real) for kind in set(map(type, column)))
    }
    if directed and not graph.is_directed():
        pairs = np.concatenate([pairs, pairs[:, ::-1]])
        values = {name: np.tile(column, 2) for name, column in values.items()}
    states = np.ones(len(pairs))
    if threshold is not None or np.size(missing):
        if "weight" not in values:
            raise InputError("threshold= and missing= need a numeric edge attribute 'weight'.")
        states = tie_states(values["weight"], threshold, missing)
    elif "weight" in values and (values["weight"] <= 0).any():
        report(
            "Edges whose weight is zero or less are read as ties. "
            "as_network(graph, threshold=0) leaves them out."
        )
    return Network._from_positions(
        node_labels(position),
        pairs[states == 1],
        graph.is_directed() if directed is None else directed,
        _columns([data for _, data in graph.nodes(data=True)]),
        bipartite,
        pairs[np.isnan(states)],
        {name: column[states == 1] for name, column in values.items()},
    )


def _columns(records: list[dict[Any, Any]]) -> dict[str, list[Any]]:
    names = dict.fromkeys(name for record in records for name in record)
    return {str(name): [record.get(name) for record in records] for name in names}


def from_matrix(
    matrix: Any,
    nodes: pd.Index | None,
    directed: bool | None,
    attributes: Mapping[str, Any],
    bipartite: str | None,
    threshold: float | None,
    missing: Any,
) -> Network:
    """The network of an adjacency matrix, by the rules of `as_network`, in the order of `nodes`."""
    labels, cells, values = _cells(matrix)
    if tie_states(np.zeros(1), threshold, missing)[0] != 0:
        raise InputError("In a matrix 0 means no tie: threshold= and missing= cannot change that.")
    states = tie_states(values, threshold, missing)
    off_diagonal = cells[:, 0] != cells[:, 1]
    coded = off_diagonal & ~np.isnan(states) & (values != 1)
    if threshold is None and coded.any():
        found = [int(x) if x.is_integer() else x for x in np.unique(values[coded]).tolist()]
        raise InputError(
            f"The adjacency matrix holds {listing(found)} besides 0 and 1, first for the dyad "
            f"{tuple(labels[cells[coded][0]].tolist())}. Pass missing=[...] to as_network or "
            "read_network for codes that mean unknown, or threshold=0 to count values above 0 "
            "as ties."
        )
    tied, unknown = states == 1, np.isnan(states) & off_diagonal
    if not directed:
        folded = _fold(labels, cells, tied & off_diagonal, unknown, directed is None)
        directed = folded is None
        if folded is not None:
            tied, unknown = folded[0] | (tied & ~off_diagonal), folded[1]
    weights = {}
    if threshold is not None:
        weights["weight"] = values[tied] if directed else _agreed(cells, values, tied, len(labels))
    if nodes is not None:  # only now, since another order would scatter a triangle
        labels, cells = nodes, np.argsort(places(nodes, labels, "The matrix"))[cells]
    return Network._from_positions(
        labels, cells[tied], directed, attributes, bipartite, cells[unknown], weights
    )


def _cells(matrix: Any) -> tuple[pd.Index, np.ndarray, np.ndarray]:
    """The node labels, and the places and values of the cells that are not zero."""
    array = matrix if is_sparse(matrix) else numbers(matrix, f"This {type(matrix).__name__}")
    if array.ndim != 2 or array.shape[0] != array.shape[1]:
        raise InputError(
            f"An adjacency matrix is square, but this has shape {array.shape}. "
            "For an edge list, use Network(ties) or read_network."
        )
    labels = pd.RangeIndex(array.shape[0])
    if isinstance(matrix, pd.DataFrame):
        side, top = axis_labels(matrix)
        labels = node_labels(side)
        array = array[:, places(labels, top, "The matrix's header")]
    if is_sparse(array):
        from scipy.sparse import find

        rows, columns, values = find(array.copy())
    else:
        rows, columns = np.nonzero(array)
        values = array[rows, columns]
    return labels, np.stack([rows, columns], axis=1).astype(np.int64), values.astype(float)


def _fold(
    labels: pd.Index, cells: np.ndarray, tied: np.ndarray, unknown: np.ndarray, may_direct: bool
) -> tuple[np.ndarray, np.ndarray] | None:
    """The cells that give an undirected network's ties and unknown dyads, or None if directed."""
    size = len(labels)
    i, j = cells.T
    for half in (i < j, i > j):
        if (unknown & half).sum() == size * (size - 1) // 2:
            return tied, unknown & ~half
    keys, mirror = i * size + j, j * size + i
    mirror_unknown = np.isin(mirror, keys[unknown])
    one_way = tied & ~mirror_unknown & ~np.isin(mirror, keys[tied])
    if not one_way.any():
        tied = tied & (i < j)
    elif (i < j)[tied].all() or (i > j)[tied].all():
        if may_direct:
            report(
                "Only one triangle of the matrix is filled, so it is read as undirected. "
                "as_network(matrix, directed=...) says which is meant."
            )
    elif may_direct:
        return None
    else:
        raise InputError(
            f"The matrix has the tie {tuple(labels[cells[one_way][0]].tolist())} but not its "
            "reverse. Pass directed=True, or make the matrix symmetric."
        )
    if (unknown & ~mirror_unknown).any():
        report(
            f"{(unknown & ~mirror_unknown).sum():,} dyads are missing in one direction only. The "
            "network is read as undirected, with those dyads unknown. directed=True keeps both."
        )
    return tied & ~mirror_unknown, unknown


def _agreed(cells: np.ndarray, values: np.ndarray, tied: np.ndarray, size: int) -> np.ndarray:
    """The weights of undirected ties, or NaN where the two halves give different ones."""
    i, j = cells.T
    other = pd.Series(values, j * size + i).reindex((i * size + j)[tied]).to_numpy()
    differs = ~np.isnan(other) & ~np.isclose(values[tied], other, rtol=1e-6, atol=0)
    if differs.any():
        report(
            f"{differs.sum():,} ties have two different weights, so 'weight' is NaN for them. "
            "Pass directed=True, or make the matrix symmetric."
        )
    return np.where(differs, np.nan, values[tied])
