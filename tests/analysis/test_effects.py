"""Tie probabilities and marginal effects against brute force."""

import itertools

import networkx as nx
import numpy as np
import pytest
from scipy.special import expit, softmax

import jaxmle as jm

NETWORK = jm.Network(zip("aabcd", "bccde", strict=True))
MODEL = jm.ERGM("edges + triangle")
ABOVE = np.triu_indices(5, 1)


def conditional(theta, network=NETWORK):
    adjacency = network.to_sparse().toarray()
    return expit(theta[0] + theta[1] * adjacency @ adjacency)


def test_conditional_probabilities_follow_the_change_statistics():
    fit = jm.fit(MODEL, NETWORK)
    table, truth = fit.tie_probabilities(), conditional(fit.coef.to_numpy())
    np.fill_diagonal(truth, np.nan)
    np.testing.assert_allclose(table, truth, rtol=1e-6)
    chosen = fit.tie_probabilities([("e", "c"), ("a", "b")])
    assert chosen.to_dict() == {("e", "c"): table.loc["c", "e"], ("a", "b"): table.loc["a", "b"]}
    for pairs in ([("a", "a")], [("a", "z")], []):
        with pytest.raises(jm.InputError):
            fit.tie_probabilities(pairs)


def test_marginal_probabilities_are_those_of_the_enumerated_model():
    network = NETWORK.with_attributes(x=[0, 0, 1, 1, 1])
    fit = jm.fit(
        jm.ERGM("edges + triangle + nodematch('x')"),
        network.with_ties([(0, 1), (0, 2), (1, 2), (2, 3), (1, 4)]),
    )
    graphs = np.zeros((1024, 5, 5))
    graphs[:, *ABOVE] = list(itertools.product([0, 1], repeat=10))
    graphs += graphs.swapaxes(1, 2)
    same = np.equal.outer(*[network.attributes["x"]] * 2)
    triangles = np.einsum("gij,gjk,gki->g", graphs, graphs, graphs) / 6
    statistics = [graphs.sum((1, 2)) / 2, triangles, (graphs * same).sum((1, 2)) / 2]
    truth = softmax(fit.coef.to_numpy() @ statistics) @ graphs[:, *ABOVE]
    found = fit.tie_probabilities(kind="marginal", n=1000).to_numpy()[ABOVE]
    np.testing.assert_allclose(found, truth, atol=0.02)


def test_marginal_effects_and_their_errors_follow_the_delta_method():
    fit = jm.fit(MODEL, NETWORK)

    def effects(theta):
        p = conditional(theta)[ABOVE]
        return theta * (p * (1 - p)).mean()

    theta = fit.coef.to_numpy()
    slopes = np.array([effects(theta + h) - effects(theta - h) for h in 1e-5 * np.eye(2)]).T / 2e-5
    table = fit.marginal_effects()
    np.testing.assert_allclose(table["effect"], effects(theta), rtol=1e-5)
    np.testing.assert_allclose(
        table["stderr"] ** 2, np.diag(slopes @ fit.cov.values @ slopes.T), 1e-5
    )


def test_a_two_mode_network_has_no_probabilities_within_a_mode():
    graph = nx.davis_southern_women_graph()
    fit = jm.fit(jm.ERGM("edges"), jm.as_network(graph, bipartite="bipartite"))
    values = fit.tie_probabilities(kind="marginal").to_numpy()
    assert np.isfinite(values).sum() == 2 * 18 * 14
    np.testing.assert_allclose(values[np.isfinite(values)], 89 / (18 * 14), rtol=1e-6)


@pytest.mark.slow
def test_fixed_degrees_leave_only_marginal_probabilities():
    graph = nx.gnm_random_graph(16, 34, seed=0)
    fit = jm.fit(jm.ERGM("triangle", constraints="degrees"), graph)
    degrees = fit.tie_probabilities(kind="marginal").sum()
    assert degrees.to_dict() == pytest.approx(dict(graph.degree))
    with pytest.raises(jm.InputError, match="marginal"):
        fit.tie_probabilities()
