from collections import Counter

import networkx as nx
import numpy as np
import pytest

from jaxmle.networks.distances import distance_counts


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("nodes", [2, 7, 70, 600])
def test_counts_agree_with_networkx(nodes, directed):
    graphs = [nx.gnm_random_graph(nodes, k * nodes // 2, k, directed) for k in (0, 1, 4)]
    graphs.append(nx.star_graph(nodes - 1).to_directed() if directed else nx.path_graph(nodes))
    arrays = [np.array(list(graph.edges), int).reshape(-1, 2) for graph in graphs]
    counts = distance_counts(arrays * 8, nodes, directed)
    for k, graph in enumerate(graphs):
        truth = Counter(d for _, row in nx.shortest_path_length(graph) for d in row.values() if d)
        for row in counts[k::4] * (2 - directed):
            assert {d + 1: count for d, count in enumerate(row) if count} == truth


def test_a_large_sparse_graph_needs_no_table_of_pairs():
    assert distance_counts([np.array([[0, 69_999]])], 70_000, False).tolist() == [[1]]


def test_a_large_component_is_estimated_and_small_ones_are_counted():
    ring = np.arange(5000)
    ties = np.concatenate(
        [np.c_[ring, (ring + step) % 5000] for step in (1, 70)] + [[[5000, 5001]]]
    )
    lengths = nx.single_source_shortest_path_length(nx.Graph(ties.tolist()), 0)
    expected = np.bincount(list(lengths.values()))[1:] * 2500  # all nodes of the ring are alike
    expected[0] += 1
    np.testing.assert_allclose(distance_counts([ties], 5002, False)[0], expected, atol=1)
