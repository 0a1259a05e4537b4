"""Weights, thresholds, repeats, directions and two modes, against arithmetic on dense matrices."""

import warnings

import igraph
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse

from jaxmle.core.errors import InputError
from jaxmle.io import as_network, read_network
from jaxmle.networks.network import Network

pytestmark = pytest.mark.filterwarnings("error")

counts = arrays(int, (5, 5), elements=st.integers(0, 4), fill=st.nothing()).map(
    lambda x: x * (1 - np.eye(5))
)
quick = settings(max_examples=20, derandomize=True, deadline=None)


def edge_list(matrix):
    i, j = np.nonzero(matrix)
    return pd.DataFrame({"from": i, "to": j, "calls": matrix[i, j]})


def dense(network):
    return network.to_sparse(weights=True).toarray()


@quick
@given(counts, st.sampled_from(["sum", "mean", "max", "min"]))
def test_symmetrising_joins_the_two_directions_before_a_threshold(matrix, rule):
    matrix[0, 1] = 3
    expected = getattr(np, rule)([matrix, matrix.T], axis=0)
    for source in matrix, nx.DiGraph(matrix), edge_list(matrix):
        network = read_network(source, range(5), symmetrise=rule, threshold=1)
        np.testing.assert_equal(dense(network), expected * (expected > 1))


@pytest.mark.parametrize(("rule", "expected"), [("max", [[0, 1], [1, 2]]), ("min", [[0, 1]])])
def test_symmetrising_binary_ties(rule, expected):
    graph = nx.DiGraph([(0, 1), (1, 0), (1, 2)])
    for source in graph, nx.to_numpy_array(graph), nx.to_pandas_edgelist(graph):
        assert read_network(source, symmetrise=rule).ties.tolist() == expected


def test_a_dyad_unknown_in_one_direction_stays_unknown():
    network = as_network([[0, 9, 1], [1, 0, 0], [0, 0, 0]], missing=9, symmetrise="max")
    assert (network.ties.tolist(), network.unknown.tolist()) == ([[0, 2]], [[0, 1]])
    with pytest.raises(InputError, match="9 besides 0 and 1"):
        as_network([[0, 9], [1, 0]], symmetrise="max")


@quick
@given(counts, counts)
def test_repeats_are_summed_before_a_threshold(first, second):
    first[0, 1] = 3
    rows, total = pd.concat([edge_list(first), edge_list(second)]), first + second
    for directed, expected in (True, total), (False, total + total.T):
        network = read_network(rows, range(5), directed, combine="sum", threshold=2)
        np.testing.assert_equal(dense(network), expected * (expected > 2))


def test_a_log_of_events_is_counted():
    log = pd.DataFrame({"from": list("aaba"), "to": list("bbac")})
    assert read_network(log, directed=True, combine="sum").weights.tolist() == [2, 1, 1]
    with pytest.raises(InputError, match=r"weight=.*'year'"):
        read_network(log.assign(year=2024), combine="sum")


def test_weights_that_differ_by_direction_are_not_merged():
    assert as_network([[0, 2], [3, 0]], weight=True).directed
    with pytest.raises(InputError, match="symmetrise="):
        read_network(np.array([[0, 2], [3, 0]]), density=1)


def test_negative_weights_are_kept_for_a_valued_model():
    rows = pd.DataFrame({"from": [0, 1], "to": [1, 2], "liking": [-2, 3], "km": [5, 6]})
    binary = read_network(rows, weight="liking")
    assert (binary.ties.tolist(), binary.is_valued) == ([[1, 2]], False)
    assert as_network(binary, weight=True).weights.tolist() == [-2, 3]
    assert as_network([[0, -2], [-2, 0]], weight=True).weights.tolist() == [-2]


@quick
@given(counts, st.floats(0, 1))
def test_a_density_keeps_the_strongest_ties_and_treats_equal_ones_alike(matrix, share):
    network = as_network(matrix, directed=True, weight=True)
    wanted = int(share * len(network.ties))
    ranked = np.sort(matrix, axis=None)[::-1]
    drawn = network.threshold(density=wanted / 20, seed=0)
    np.testing.assert_equal(np.sort(drawn.weights)[::-1], ranked[:wanted])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        kept = network.threshold(density=wanted / 20)
    cuts = [matrix * (matrix > cut) for cut in range(5)]
    assert any(np.array_equal(dense(kept), cut) for cut in cuts)
    assert abs(len(kept.ties) - wanted) == min(abs((cut > 0).sum() - wanted) for cut in cuts)
    assert len(caught) == (len(kept.ties) != wanted)


def test_a_threshold_keeps_what_is_unknown_and_counts_only_known_dyads():
    network = Network([(0, 1), (1, 2)], weights=[5, 2], unknown=[(0, 2)])
    for kept in network.threshold(2), network.threshold(density=0.5):
        assert (kept.ties.tolist(), kept.unknown.tolist()) == ([[0, 1]], [[0, 2]])
        assert network.is_valued
        assert not kept.is_valued


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "either"),
        ({"value": 1, "density": 0.1}, "either"),
        ({"value": "high"}, "must be a number"),
        ({"density": 10}, "0.1 for 10%"),
        ({"density": 1}, "only 2, a density of 0.6667"),
    ],
)
def test_an_impossible_threshold_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        Network([(0, 1), (1, 2)], weights=[5, 2]).threshold(**arguments)


def test_other_ties_bring_their_own_weights():
    network = read_network(pd.DataFrame({"from": [0, 1], "to": [1, 2], "calls": [4, 5]}))
    other = network.with_ties([(2, 1), (0, 2), (0, 1)], weights=[7, 8, 0])
    assert other.to_frame()["calls"].tolist() == other.weights.tolist() == [8, 7]
    with pytest.raises(InputError, match="no weights"):
        Network([(0, 1)]).threshold(1)
    with pytest.raises(InputError, match="each of the 1 ties"):
        network.with_ties([(0, 1)], weights=[1, 2])


def test_igraph_graphs_and_jax_arrays():
    graph = igraph.Graph(3, [(2, 0), (0, 1)], directed=True)
    graph.vs["name"], graph.vs["age"], graph.es["weight"] = list("cba"), [7, None, 9], [4, 5]
    network = as_network(graph)
    assert network.to_frame().to_numpy().tolist() == [["c", "b", 5], ["a", "c", 4]]
    np.testing.assert_equal(network.attributes["age"], [7, np.nan, 9])
    assert as_network(igraph.Graph.Full_Bipartite(2, 3), bipartite=True).dyads == 6
    assert as_network(jnp.array([[0, 1], [1, 0]])).ties.tolist() == [[0, 1]]


def test_edge_attributes_that_are_left_out_are_reported():
    with pytest.warns(UserWarning, match="left out the edge attributes 'kind'"):
        as_network(nx.Graph([(0, 1, {"kind": "foe"})]))


@pytest.mark.parametrize("shape", [(2, 4), (3, 3), (6, 3)])
def test_an_incidence_matrix_in_every_form(tmp_path, shape):
    cells = np.random.default_rng(0).integers(0, 2, shape) | np.eye(*shape, dtype=int)
    table = pd.DataFrame(cells).rename("p{}".format).rename(columns="e{}".format)
    table.to_csv(labelled := tmp_path / "a.csv")
    np.savetxt(bare := tmp_path / "a.txt", cells, "%d")
    for source in cells, sparse.csr_array(cells), pd.DataFrame(cells), bare, labelled, table:
        network = read_network(source, bipartite=True)
        assert network.first_mode.tolist() == [True] * shape[0] + [False] * shape[1]
        np.testing.assert_equal(network.to_frame("matrix").to_numpy(), cells)
    pd.testing.assert_frame_equal(network.to_frame("matrix"), table, check_dtype=False)


def test_an_edge_list_with_a_mode_in_each_column():
    with pytest.warns(UserWarning, match="Both modes have the ids '1'"):
        network = read_network(pd.DataFrame({"person": [1, 2], "film": [1, 1]}), bipartite=True)
    assert network.labels.tolist() == ["source 1", "source 2", "target 1"]
    assert network.ties.tolist() == [[0, 2], [1, 2]]


@pytest.mark.parametrize("directed", [False, True])
def test_a_network_comes_back_from_each_of_its_forms(directed):
    network = Network(
        [("b", "a"), ("a", "01")],
        labels=["b", "1", "a", "01"],
        directed=directed,
        attributes={"age": [1, 2, 3, 4]},
        weights=[2.5, 7],
    )
    nodes = network.to_frame("nodes")
    for form in (
        network.to_frame(),
        network.to_frame("matrix", weights=True),
        network.to_sparse(weights=True),
        network.to_networkx(),
    ):
        table = None if isinstance(form, nx.Graph) else nodes
        again = read_network(form, table, directed, weight=True)
        pd.testing.assert_frame_equal(again.to_frame(), network.to_frame())
        pd.testing.assert_frame_equal(again.to_frame("nodes"), nodes)


def test_sizes_past_the_limits_are_refused_before_memory_is_taken():
    for make in (
        lambda: Network([], size=10**9),
        lambda: Network([], labels=range(10**9)),
        lambda: as_network(sparse.coo_array((10**9, 10**9))),
        lambda: read_network(pd.DataFrame({"from": [0], "to": [1]}), range(10**9)),
        lambda: Network([(0, 1)], size=10**6, weights=[2]).covariate("weight"),
        lambda: Network([(0, 1)], size=10**6).to_frame("matrix"),
    ):
        with pytest.raises(InputError, match=r"10,000,000|20,000"):
            make()
