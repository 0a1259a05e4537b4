import dataclasses
import pickle
import warnings

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from jaxmle.core.errors import InputError
from jaxmle.networks.network import Network

pytestmark = pytest.mark.filterwarnings("error")

FULL = np.array([[0, 1, 10], [1, 0, 100], [10, 100, 0]], float)
ABC = list("abc")
PATH = Network([("b", "c"), ("a", "b")], labels=["b", "c", "a"])
TWO_MODE = Network(
    [("ann", "club"), ("pub", "bo")],
    labels=["ann", "club", "bo", "pub", "cy"],
    attributes={"mode": ["actor", "Event", "actor", "Event", "actor"]},
    bipartite="mode",
)


def edgecov(network, value):
    return network.covariate(value)[tuple(network.ties.T)].sum()


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5))), st.booleans())
def test_ties_are_the_sorted_distinct_pairs(pairs, directed):
    warnings.filterwarnings("ignore", "Merged|Left out")
    expected = sorted({(i, j) if directed or i < j else (j, i) for i, j in pairs if i != j})
    made = Network(pairs, size=6, directed=directed)
    for network in made, Network([], size=6, directed=directed).with_ties(np.array(pairs)):
        assert network.ties.dtype == np.int32
        assert network.ties.shape == (len(expected), 2)
        assert list(map(tuple, network.ties.tolist())) == expected
    assert sorted(made.to_networkx().edges) == expected
    assert (made.to_sparse().toarray() == nx.to_numpy_array(made.to_networkx())).all()


def test_one_row_is_one_tie_and_the_isolates_stay():
    network = Network([(0, 2)], size=4)
    assert (network.size, network.ties.tolist(), network.dyads) == (4, [[0, 2]], 6)
    assert Network([(0, 1)], attributes={"x": [1, 2, 3]}).size == 3


def test_many_nodes_do_not_overflow():
    network = Network([(69_999, 69_998)], size=70_000, directed=True)
    assert network.ties.tolist() == [[69_999, 69_998]]
    assert network.dyads == 4_899_930_000


def test_repeats_and_loops_are_reported():
    with pytest.warns(UserWarning, match="Merged 1 repeated tie.*directed=True"):
        Network([(0, 1), (1, 0)])
    with pytest.warns(UserWarning, match="1 loop, at the nodes 'a'"):
        assert Network([("a", "a")]).size == 1


def test_unknown_dyads():
    network = Network([(0, 1)], size=4, unknown=[(3, 2), (2, 3)])
    assert network.unknown.tolist() == [[2, 3]]
    assert np.isnan(network.to_sparse()[3, 2])
    assert network.with_ties([(2, 3)]).unknown.shape == (0, 2)
    with pytest.warns(UserWarning, match="1 unknown dyad"):
        network.to_networkx()


def test_a_network_cannot_change_and_can_be_pickled():
    ages = np.array([1, 2])
    network = Network([(0, 1)], attributes={"age": ages})
    ages[0] = 5
    with pytest.raises(dataclasses.FrozenInstanceError):
        network.directed = True
    with pytest.raises(TypeError):
        network.attributes["x"] = ages
    with pytest.raises(ValueError, match="read-only"):
        network.ties[0, 0] = 1
    network.with_attributes(other=ages)
    assert list(network.attributes) == ["age"]
    assert pickle.loads(pickle.dumps(network)).attributes["age"].tolist() == [1, 2]


def test_attributes_keep_their_kind_and_their_gaps():
    attributes = PATH.with_attributes(
        text=["a", None, np.nan],
        number=[1, None, 2],
        flag=[True, False, True],
        nullable=pd.array([1, None, 3]),
        by_label=pd.Series([1, 2, 3], ABC),
    ).attributes
    assert attributes["text"].tolist() == ["a", None, None]
    np.testing.assert_equal(attributes["number"], [1, np.nan, 2])
    np.testing.assert_equal(attributes["nullable"], [1, np.nan, 3])
    assert attributes["flag"].dtype == bool
    assert attributes["by_label"].tolist() == [2, 3, 1]


@pytest.mark.parametrize(
    ("ties", "arguments", "message"),
    [
        ([(0, 4)], {"size": 4}, "name 4, not among"),
        ([(0, -1)], {"size": 4}, "name -1"),
        ([(0, 1.5)], {"size": 4}, "name 1.5"),
        ([(0, None)], {}, "id is missing"),
        ([(0, 1, 2)], {}, "pairs of nodes"),
        (["ab"], {}, "pairs of nodes"),
        ("edges.csv", {}, "read_network"),
        ([], {"size": -1}, "whole number"),
        ([], {"labels": "aba"}, "'a' appear more than once"),
        ([], {"size": 2, "directed": "no"}, "True or False"),
        ([], {"size": 2, "attributes": {"x": [1]}}, "1 values for 2 nodes"),
        ([(0, 1)], {"unknown": [(1, 0)]}, "both as ties and as unknown"),
        ([(0, 1)], {"attributes": {"m": [0, 0, 1]}, "bipartite": "m"}, r"\(0, 1\) join nodes"),
        ([], {"attributes": {"m": [0, 1, 2]}, "bipartite": "m"}, "needs two values"),
        ([], {"attributes": {"m": [0, 1, None]}, "bipartite": "m"}, "nodes 2 have no value"),
        ([], {"attributes": {"Mode": [0, 1]}, "bipartite": "mode"}, "Did you mean 'Mode'"),
        ([], {"attributes": {"m": [0, 1]}, "bipartite": "m", "directed": True}, "undirected"),
    ],
)
def test_bad_networks_are_refused(ties, arguments, message):
    with pytest.raises(InputError, match=message):
        Network(ties, **arguments)


@pytest.mark.parametrize(
    "matrix",
    [FULL, np.triu(FULL), np.tril(FULL)]
    + [np.where(half(FULL) > 0, FULL, np.nan) for half in (np.triu, np.tril, np.abs)],
)
def test_a_covariate_is_matched_by_label_whichever_half_is_given(matrix):
    table = pd.DataFrame(matrix, ABC, ABC)
    for value in table, table[["c", "a", "b"]], table.reset_index(drop=True):
        assert edgecov(PATH, value) == 101
        assert edgecov(PATH.with_covariates(x=value).with_ties([(1, 2)]), "x") == 10


def test_covariates_of_other_kinds():
    np.testing.assert_equal(PATH.covariate(sparse.csr_array(FULL)), FULL)
    other = Network([("a", "b")], labels=ABC)
    for value in other, other.to_networkx():
        assert PATH.covariate(value).tolist() == [[0, 0, 1], [0, 0, 0], [1, 0, 0]]
    text_ids = Network([("2", "0")], labels=["2", "0", "1"])
    assert edgecov(text_ids, pd.DataFrame(FULL)) == 10
    directed = Network([], size=3, directed=True)
    np.testing.assert_equal(directed.covariate(np.triu(FULL) + np.eye(3)), np.triu(FULL))
    with pytest.warns(UserWarning, match="counts 1 for each edge"):
        Network([], size=34).covariate(nx.karate_club_graph())


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (np.zeros((5, 5)), r"shape \(5, 5\).*\(3, 3\)"),
        (np.where(FULL == 10, np.nan, FULL), r"nan for the dyad \('b', 'a'\)"),
        (np.arange(9).reshape(3, 3), "undirected"),
        (pd.DataFrame(FULL, list("abx"), list("abx")), "lacks the nodes 'c'"),
        ([["a"] * 3] * 3, "not a matrix of numbers"),
        ("distanse", "Did you mean 'distance'"),
    ],
)
def test_bad_covariates_are_refused(value, message):
    with pytest.raises(InputError, match=message):
        PATH.with_covariates(distance=FULL).covariate(value)


def test_two_modes():
    assert TWO_MODE.first_mode.tolist() == [True, False, True, False, True]
    assert TWO_MODE.dyads == 6
    table = pd.DataFrame([[1, 2], [4, 8], [16, 32]], ["cy", "bo", "ann"], ["pub", "club"])
    assert edgecov(TWO_MODE, table) == 32 + 4
    assert edgecov(TWO_MODE, table.to_numpy()) == 1 + 8
    assert edgecov(TWO_MODE, table.reindex(TWO_MODE.labels, columns=TWO_MODE.labels)) == 32 + 4
