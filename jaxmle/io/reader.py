"""Networks from files and tables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from jaxmle.core.errors import InputError
from jaxmle.io.edge_lists import (
    EdgeList,
    check_rows_are_ties,
    list_edges,
    read_dyads,
    report_doubtful_ids,
)
from jaxmle.io.files import load
from jaxmle.io.node_tables import with_nodes
from jaxmle.io.table import NA_VALUES, Spelling, ids
from jaxmle.networks.arrays import is_sparse
from jaxmle.networks.convert import coded, is_any_graph, list_graph
from jaxmle.networks.labels import is_numbering, node_labels, places, positions
from jaxmle.networks.listed import Coding, Listed
from jaxmle.networks.network import Network
from jaxmle.networks.wording import listing, report


def read_network(
    path: Any,
    nodes: Any = None,
    directed: bool | None = None,
    bipartite: str | bool | None = None,
    *,
    covariates: Mapping[str, Any] | None = None,
    weight: str | bool | None = None,
    threshold: float | None = None,
    density: float | None = None,
    missing: float | Sequence[float] = (),
    combine: str | None = None,
    symmetrise: str | None = None,
    layout: str | None = None,
    header: bool | None = None,
    columns: Sequence[str] | None = None,
    node_id: str | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
    na_values: Sequence[str] = NA_VALUES,
) -> Network:
    """Read a network from a file or a DataFrame. Node ids are read as text.

    The suffix gives the format: delimited text, Excel, GraphML, GML, Pajek, .npy, .npz, .mat,
    .rda or .rds. Where a file holds several sheets or variables, "data.mat#sc" names one.
    The arguments from `weight` to `symmetrise` are those of `as_network`. Those from `layout` on
    are needed only where a file is ambiguous, and then the error names the one that settles it.

    Args:
        path: An edge list, a matrix or a graph. An edge list's other numeric columns become
            dyadic covariates, zero off the ties.
        nodes: A table of node ids and attributes, or the ids alone. It gives the nodes' order,
            and the isolates.
        directed: Whether a tie runs from source to target, or from row to column. By default a
            graph file or Gephi's column Type says, and anything else is undirected.
        bipartite: The node attribute whose lower value marks the first mode. True says that the
            first mode is in the rows of a matrix, or in the sources of an edge list.
        covariates: Dyadic covariates by name: files holding a matrix or a list of dyads with one
            column of values, or anything that `Network.covariate` takes.
        layout: "edges", "matrix", or "nominations" if each row holds a node and the nodes that it
            chose. Nominations are directed.
        header: Whether the edge list starts with a row of column names.
        columns: The names of the edge list's source and target columns. For nominations, the
            second is a word in the name of each column of choices.
        node_id: The node table's column of ids.
        sep: The character between cells.
        decimal: The decimal mark, "." or ",".
        encoding: The files' text encoding.
        na_values: Words that mean a missing value, besides an empty cell. They never apply to ids.

    Example:
        >>> import pandas as pd
        >>> ties = pd.DataFrame({"From": ["Ann", "Bo"], "To": ["Bo", "Cy"]})
        >>> people = pd.DataFrame({"id": ["Ann", "Bo", "Cy", "Di"], "age": [9, 8, 9, 7]})
        >>> read_network(ties, nodes=people)
        Network(4 nodes, 2 ties, undirected; attributes: age)
    """
    if layout not in (None, "edges", "matrix", "nominations"):
        raise InputError(f"layout must be 'edges', 'matrix' or 'nominations', not {layout!r}.")
    if columns is not None and (isinstance(columns, str) or len(set(columns)) != 2):
        raise InputError(f"columns must name two columns, source and target, not {columns!r}.")
    spelling = Spelling.of(sep, decimal, encoding, na_values)
    coding = Coding(weight, threshold, density, missing, combine, symmetrise)
    source = read_dyads(load(path, spelling), bipartite is True, layout, header, columns)
    if isinstance(source, EdgeList):
        is_directed = source.directed if directed is None and not bipartite else directed
        listed = list_edges(source, bool(is_directed or symmetrise), bipartite is True)
        if not coding.is_given:
            check_rows_are_ties(source)
        if nodes is None:
            if listed.labels.empty:
                raise InputError(f"{source.name} has no ties. For an empty network, pass nodes=.")
            report_doubtful_ids(listed.labels, source.name, spelling)
        source = listed
    elif is_any_graph(source):
        source = list_graph(source)
    if is_list := isinstance(source, Listed):
        source = replace(source, labels=node_labels(ids(source.labels.to_series())))
    elif directed is None:
        directed = False
    listed = coded(source, directed, bipartite, coding)
    is_bare = not is_list and is_numbering(listed.labels)
    if nodes is not None:  # only now, since another order would scatter a matrix's triangle
        listed = with_nodes(listed, nodes, node_id, spelling, isolates=is_list)
    network = listed.network(bipartite, coding)
    given = {name: load(each, spelling) for name, each in (covariates or {}).items()}
    if is_bare:
        given = {name: _in_node_order(each, network) for name, each in given.items()}
    return network.with_covariates(
        **{name: _covariate(name, each, network, bool(symmetrise)) for name, each in given.items()}
    )


def _in_node_order(value: Any, network: Network) -> Any:
    """An array beside a matrix without labels has its order, which a node table may change."""
    is_array = isinstance(value, np.ndarray) or is_sparse(value)
    if not is_array or value.shape != (network.size, network.size):
        return value
    rows = places(network.labels, pd.RangeIndex(network.size), "The matrix")
    return (value.tocsr() if is_sparse(value) else value)[rows][:, rows]


def _covariate(name: str, source: Any, network: Network, symmetrise: bool) -> Any:
    """A covariate's table or graph file as something that `Network.covariate` takes."""
    dyads = read_dyads(source, network.first_mode is not None, is_covariate=True)
    if isinstance(dyads, EdgeList):
        dyads = list_edges(dyads, network.directed or symmetrise, two_mode=False)
    if isinstance(dyads, Listed):
        if len(dyads.values) > 1:
            raise InputError(f"{dyads.name} has the columns {listing(dyads.values)}. Keep one.")
        labels = network.labels.astype(str)
        pairs = positions(dyads.labels.astype(str).to_numpy()[dyads.pairs], labels)
        values = {"value": next(iter(dyads.values.values()), np.ones(len(pairs)))}
        carrier = Listed(dyads.name, labels, pairs, values, dyads.directed)
        dyads = carrier.network().covariate("value")
    if symmetrise and getattr(dyads, "shape", None) == (network.size, network.size):
        return _mean_of_directions(name, dyads, network)
    return dyads


def _mean_of_directions(name: str, matrix: Any, network: Network) -> np.ndarray:
    """A covariate of a symmetrised network. Where one direction is 0, the other counts alone."""
    both = Network([], labels=network.labels, directed=True).covariate(matrix)
    given = (both != 0).astype(int) + (both != 0).T
    if (both != both.T)[given == 2].any():
        report(f"The covariate {name!r} differs by direction, so the mean of the two is taken.")
    return (both + both.T) / np.maximum(given, 1)
