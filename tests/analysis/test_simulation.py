"""Simulated draws against enumeration and closed forms."""

import math

import networkx as nx
import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logit, softmax

import jaxmle as jm

TRIANGLE, EDGES = jm.ERGM("edges + triangle"), jm.ERGM("edges")


def test_draws_are_independent_and_from_the_model():
    empty, theta, n = jm.Network([], size=6), [-0.8, 0.5], 2000
    census = jm.exact.census(TRIANGLE, empty)
    chances = softmax(census.log_counts + census.statistics @ theta)
    expected = n * np.bincount(census.statistics[:, 0].round().astype(int), chances)
    edges = jm.simulate(TRIANGLE, empty, theta, n, output="statistics")["edges"].astype(int)
    seen, common = np.bincount(edges, minlength=len(expected)), expected > 10
    pooled = [np.append(x[common], x[~common].sum()) for x in (seen, expected)]
    assert stats.chisquare(*pooled).pvalue > 1e-3
    assert max(abs(edges.autocorr(lag)) for lag in range(1, 33)) < 0.15


@pytest.mark.slow
def test_a_mode_that_plain_chains_never_reach_gets_its_share():
    # The empty and the complete graph weigh alike: each has 0.487 of the mass.
    drawn = jm.simulate(TRIANGLE, jm.Network([], size=7), [-6.0, 3.6], 2000, output="statistics")
    assert (drawn["edges"] == 21).mean() == pytest.approx(0.487, abs=0.1)


def test_networks_are_the_draws_behind_the_statistics():
    network = jm.Network([("a", "b")], labels="abcdef", attributes={"age": range(6)})
    coef = {"triangle": 0.3, "edges": -0.5}
    drawn = jm.simulate(TRIANGLE, network, coef, 21, seed=4)
    table = jm.simulate(TRIANGLE, network, coef, 21, seed=4, output="statistics")
    graphs = [each.to_networkx() for each in drawn]
    counted = [[graph.size(), sum(nx.triangles(graph).values()) / 3] for graph in graphs]
    assert counted == table.to_numpy().tolist()
    assert graphs[0].nodes["f"] == {"age": 5}
    assert not table.equals(jm.simulate(TRIANGLE, network, coef, 21, seed=5, output="statistics"))


def test_chains_far_from_the_model_get_there_and_grow_their_arrays():
    nodes, p = 400, 0.06  # the empty graph's neighbour lists are too short for this
    drawn = jm.simulate(EDGES, jm.Network([], size=nodes), [logit(p)], 16)
    dyads = math.comb(nodes, 2)
    scores = [(len(each.ties) - p * dyads) / math.sqrt(dyads * p * (1 - p)) for each in drawn]
    assert abs(np.mean(scores)) < 1
    assert max(map(abs, scores)) < 4


@pytest.mark.slow
@pytest.mark.parametrize("directed", [False, True])
def test_networks_are_read_from_neighbour_lists(directed):
    start, model = jm.Network([], size=2000, directed=directed), jm.ERGM("edges + isolates")
    drawn = jm.simulate(model, start, [-8, 0], 3)
    table = jm.simulate(model, start, [-8, 0], 3, output="statistics")
    counted = [[len(each.ties), 2000 - len(np.unique(each.ties))] for each in drawn]
    assert counted == table.to_numpy().tolist()
    assert table["edges"].mean() == pytest.approx(start.dyads * expit(-8), rel=0.15)


@pytest.mark.slow
def test_a_curved_terms_statistics_are_those_that_users_know():
    model, start = jm.ERGM("edges + gwesp(0.5)"), jm.Network([], size=12)
    drawn = jm.simulate(model, start, [-1, 0.2, 0.5], 3)
    table = jm.simulate(model, start, [-1, 0.2, 0.5], 3, output="statistics")
    assert table.iloc[2].to_dict() == jm.statistics(model, drawn[2]).to_dict()


def test_spins_come_as_rows_and_have_no_network_features():
    fit = jm.fit(jm.CurieWeiss(), [1] * 12 + [-1] * 3)
    spins = fit.simulate(2000)
    alignment = spins.sum(1) ** 2 / 30
    assert spins.shape == (2000, 15)
    assert alignment.mean() == pytest.approx(81 / 30, abs=4 * alignment.std() / math.sqrt(2000))
    for feature in (fit.tie_probabilities, fit.marginal_effects, fit.plot_networks):
        with pytest.raises(jm.InputError, match="for networks"):
            feature()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"coef": [1.0]}, "coef needs one finite number"),
        ({"coef": [0, math.nan]}, "nan for triangle"),
        ({"coef": {"edge": 0}}, "Did you mean 'edges'"),
        ({"n": 0}, "number of draws"),
        ({"n": 2.5}, "number of draws"),
        ({"seed": -1}, "seed"),
        ({"output": "statistic"}, "Did you mean 'statistics'"),
        ({"max_time": 0}, "max_time"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(jm.InputError, match=message):
        jm.simulate(TRIANGLE, jm.Network([], size=6), **{"coef": [0, 0]} | options)


def test_it_gives_up_when_time_is_out():
    with pytest.raises(jm.OutOfBudgetError):
        jm.simulate(TRIANGLE, jm.Network([], size=6), [0, 0], max_time=1e-9)


def test_draws_from_a_passing_state_are_refused():
    # Chains stay sparse for ever, in practice, but the complete graph outweighs them by e^2000.
    with pytest.raises(jm.DegenerateError, match="complete graph"):
        jm.simulate(TRIANGLE, jm.Network([], size=50), [-3.5, 0.35])


def test_a_limit_that_coefficients_do_not_define_is_refused():
    with pytest.raises(jm.InputError, match=r"inf for triangle.*its own `simulate`"):
        jm.simulate(TRIANGLE, jm.Network([], size=6), [-np.inf, np.inf])
