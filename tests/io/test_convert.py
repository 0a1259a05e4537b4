import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from jaxmle.core.errors import InputError
from jaxmle.io import as_network

pytestmark = pytest.mark.filterwarnings("error")

RING = nx.to_numpy_array(nx.cycle_graph(4))
RING_TIES = [[0, 1], [0, 3], [1, 2], [2, 3]]
FORMS = [np.array, np.ndarray.tolist, pd.DataFrame, sparse.csr_array, sparse.coo_matrix]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("directed", [False, True])
def test_a_matrix_gives_the_ties_of_its_graph(form, directed):
    graph = nx.gnp_random_graph(9, 0.3, seed=0, directed=directed)
    for network in as_network(form(nx.to_numpy_array(graph))), as_network(graph):
        assert network.directed == directed
        assert list(map(tuple, network.ties.tolist())) == sorted(graph.edges)
        assert as_network(network) is network


def test_the_karate_club_keeps_its_attributes_and_weights():
    graph = nx.karate_club_graph()
    network = as_network(graph)
    np.testing.assert_equal(network.covariate("weight"), nx.to_numpy_array(graph))
    graph.graph.clear()
    assert nx.utils.graphs_equal(network.to_networkx(), graph)


def test_graphs_of_other_kinds():
    grid = nx.grid_2d_graph(2, 2)
    nx.set_node_attributes(grid, {(0, 0): (0.5, 1.5)}, "place")
    network = as_network(grid)
    assert network.labels.tolist() == list(grid)
    assert network.attributes["place"].tolist() == [(0.5, 1.5), None, None, None]
    assert network.covariate(grid).sum() == 8
    assert len(as_network(grid, directed=True).ties) == 8
    assert as_network(nx.davis_southern_women_graph(), bipartite="bipartite").dyads == 18 * 14
    with pytest.warns(UserWarning, match="Merged 1"):
        as_network(nx.MultiGraph([(0, 1), (0, 1)]))


def test_edges_of_weight_zero():
    graph = nx.Graph([(0, 1, {"weight": 0}), (1, 2, {"weight": 2})])
    with pytest.warns(UserWarning, match="threshold=0"):
        as_network(graph)
    assert as_network(graph, threshold=0).ties.tolist() == [[1, 2]]


def test_columns_are_matched_to_rows_by_label():
    table = pd.DataFrame(RING, list("abcd"), list("abcd"))[list("bdac")]
    assert as_network(table).ties.tolist() == RING_TIES


@pytest.mark.parametrize("half", [np.triu, np.tril])
def test_half_a_matrix(half):
    assert as_network(half(RING), directed=False).ties.tolist() == RING_TIES
    assert as_network(half(RING), directed=True).directed
    with pytest.warns(UserWarning, match="one triangle"):
        assert as_network(half(RING)).ties.tolist() == RING_TIES
    network = as_network(np.where(half(np.ones((4, 4))), RING, np.nan))
    assert (network.ties.tolist(), len(network.unknown)) == (RING_TIES, 0)


@pytest.mark.parametrize("absent", range(4))
def test_a_non_respondent_has_unknown_dyads(absent):
    matrix = RING.copy()
    matrix[absent] = np.nan
    np.fill_diagonal(matrix, np.nan)
    others = [node for node in range(4) if node != absent]
    network = as_network(matrix, directed=True)
    assert (network.unknown.tolist(), len(network.ties)) == ([[absent, j] for j in others], 6)
    with pytest.warns(UserWarning, match="one direction only"):
        by_row = as_network(matrix)
    matrix[:, absent] = np.nan
    for network in by_row, as_network(matrix), as_network(np.ma.masked_invalid(matrix)):
        assert network.unknown.tolist() == [sorted([absent, j]) for j in others]
        assert network.ties.tolist() == [tie for tie in RING_TIES if absent not in tie]


def test_codes_are_not_ties():
    matrix = [[0, 9, 1], [9, 0, 10], [1, 10, 0]]
    with pytest.raises(InputError, match=r"9, 10 besides 0 and 1.*missing=.*threshold="):
        as_network(matrix)
    network = as_network(matrix, missing=[9, 10])
    assert (network.ties.tolist(), network.unknown.tolist()) == ([[0, 2]], [[0, 1], [1, 2]])


def test_symmetric_weights_count_once():
    weights = as_network([[0, 2, 0], [2, 0, 5], [0, 5, 0]], threshold=0).to_frame()["weight"]
    assert (weights.sum(), len(weights)) == (7, 2)
    with pytest.warns(UserWarning, match="two different weights"):
        as_network([[0, 2], [3, 0]], threshold=0)


def test_the_diagonal_is_reported():
    with pytest.warns(UserWarning, match="4 loops"):
        assert as_network(RING + 9 * np.eye(4)).ties.tolist() == RING_TIES


@pytest.mark.parametrize(
    ("value", "arguments", "message"),
    [
        ([(0, 1), (1, 2), (2, 3)], {}, r"shape \(3, 2\)"),
        ([[0, 1], [1]], {}, "not a matrix"),
        ("edges.csv", {}, "read_network"),
        (None, {}, "square"),
        (np.roll(np.eye(3), 1, axis=1), {"directed": False}, "directed=True"),
        (RING, {"threshold": -1}, "0 means no tie"),
        (RING, {"threshold": "high"}, "must be a number"),
        (as_network(RING), {"directed": True}, "another way"),
    ],
)
def test_what_is_no_network_is_refused(value, arguments, message):
    with pytest.raises(InputError, match=message):
        as_network(value, **arguments)
