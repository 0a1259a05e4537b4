"""A network as the objects of pandas, networkx and scipy."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from jaxmle.core.errors import InputError
from jaxmle.networks.dyads import check_dense
from jaxmle.networks.wording import count, report

if TYPE_CHECKING:
    from jaxmle.networks.network import Network


def to_frame(network: Network, layout: str, weights: bool) -> pd.DataFrame:
    labels = network.labels
    if layout == "nodes":
        return pd.DataFrame(dict(network.attributes), labels.rename("id"))
    if layout == "matrix":
        check_dense(network.size)
        frame = pd.DataFrame(to_sparse(network, weights).toarray(), labels, labels)
        first = network.first_mode
        return frame if first is None else frame.loc[first, ~first]
    if layout != "edges":
        raise InputError(f"layout must be 'edges', 'nodes' or 'matrix', not {layout!r}.")
    _warn_of_unknown(network)
    ends = {"source": labels[network.ties[:, 0]], "target": labels[network.ties[:, 1]]}
    return pd.DataFrame(ends | {k: v for k, v in network.tie_values.items() if k not in ends})


def to_networkx(network: Network) -> Any:
    import networkx

    _warn_of_unknown(network)
    graph = networkx.DiGraph() if network.directed else networkx.Graph()
    labels = network.labels.tolist()
    edges = [(labels[i], labels[j]) for i, j in network.ties.tolist()]
    graph.add_nodes_from(labels)
    graph.add_edges_from(edges)
    for name, column in network.attributes.items():
        networkx.set_node_attributes(graph, dict(zip(labels, column.tolist(), strict=True)), name)
    for name, column in network.tie_values.items():
        networkx.set_edge_attributes(graph, dict(zip(edges, column.tolist(), strict=True)), name)
    return graph


def to_sparse(network: Network, weights: bool) -> Any:
    from scipy.sparse import csr_array

    cells = tuple(np.concatenate([network.ties, network.unknown]).T)
    known = network.weights if weights else np.ones(len(network.ties))
    values = np.append(known, np.full(len(network.unknown), np.nan))
    matrix = csr_array((values, cells), shape=(network.size, network.size))
    return matrix if network.directed else matrix + matrix.T


def _warn_of_unknown(network: Network) -> None:
    if len(network.unknown):
        unknown = count(len(network.unknown), "unknown dyad")
        report(f"Left out {unknown}, which only to_sparse and to_frame('matrix') can show.")
