"""Path sampling against enumeration."""

import itertools
import math
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from scipy.special import logsumexp

import jaxmle as jm
from jaxmle.analysis import loglik

TIES = [(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (2, 4), (4, 5)]
SIX, TRIANGLE = jm.Network(TIES), jm.ERGM("edges + triangle")
slow = pytest.mark.slow


def as_sampled(fit, theta=None):
    """An exact fit that has forgotten its log-likelihood."""
    estimate = fit.outcome.estimate
    estimate = estimate if theta is None else estimate._replace(theta=np.array(theta))
    return replace(fit, outcome=fit.outcome._replace(estimate=estimate, loglik=None, steps=1))


@pytest.mark.parametrize(
    ("model", "network"),
    [
        pytest.param(TRIANGLE, SIX, id="plain"),
        pytest.param(TRIANGLE, jm.Network([(k, (k + 1) % 6) for k in range(6)]), id="boundary"),
        pytest.param(TRIANGLE, jm.Network(TIES, unknown=[(0, 3), (1, 5)]), id="unknown"),
        pytest.param(jm.ERGM("edges + triangle", taper=1), SIX, id="taper", marks=slow),
        pytest.param(
            jm.ERGM("edges + offset(triangle, coef=-Inf)"),
            jm.Network(TIES[1:5], size=6),
            id="forbidden triangles",
            marks=slow,
        ),
        pytest.param(
            jm.ERGM("edges + triangle + offset(nodematch('x'), coef=Inf)"),
            SIX.with_attributes(x=list("aabcdd")),
            id="forced ties",
            marks=slow,
        ),
        pytest.param(
            jm.ERGM("edges + mutual + gwesp(0.5, fixed=TRUE)"),
            jm.Network([*TIES[:6], (1, 0)], directed=True),
            id="directed",
            marks=slow,
        ),
    ],
)
def test_path_sampling_finds_the_enumerated_value(model, network):
    exact = jm.fit(model, network, method="exact")
    sampled = as_sampled(exact)
    assert sampled.loglik == pytest.approx(exact.loglik, abs=0.1)
    assert 0 < sampled.loglik_stderr <= 0.025
    assert not sampled.loglik_is_relative
    assert sampled.bic - sampled.aic == pytest.approx(
        sampled.df * (math.log(network.dyads - len(network.unknown)) - 2)
    )


def test_a_covariate_too_fine_to_sum_joins_the_path(monkeypatch):
    exact = jm.fit(jm.ERGM("edges + absdiff('x')"), SIX.with_attributes(x=[0, 1, 3, 4, 7, 9]))
    summed = as_sampled(exact).likelihood
    monkeypatch.setattr(loglik, "PAIRS_PER_STEP", 0)
    sampled = as_sampled(exact).likelihood
    assert summed.value == pytest.approx(exact.loglik, abs=1e-5)
    assert sampled.value == pytest.approx(exact.loglik, abs=0.1)
    assert summed.stderr < 1e-5 < sampled.stderr <= 0.025


@slow
def test_the_path_may_cross_a_phase_transition():
    theta = [-3.0, 2.4]  # most of the mass is on the complete graph
    truth = jm.exact.log_likelihood(TRIANGLE, SIX, theta)
    found = as_sampled(jm.fit(TRIANGLE, SIX), theta).log_likelihood()
    assert found.value == pytest.approx(truth, abs=3 * found.stderr)
    assert found.stderr < 0.15


def test_any_precision_can_be_reached():
    theta = [-1.5, 0.9]
    found = as_sampled(jm.fit(TRIANGLE, SIX), theta).log_likelihood(0.004)
    assert found.stderr <= 0.004
    assert found.value == pytest.approx(jm.exact.log_likelihood(TRIANGLE, SIX, theta), abs=0.016)


def test_the_stated_error_is_the_actual_one():
    theta = [-1.5, 0.9]
    fit, truth = (
        as_sampled(jm.fit(TRIANGLE, SIX), theta),
        jm.exact.log_likelihood(TRIANGLE, SIX, theta),
    )
    found = [fit.log_likelihood(0.02, seed=seed) for seed in range(30)]
    scores = np.array([(each.value - truth) / each.stderr for each in found])
    assert abs(scores.mean()) < 3.5 / math.sqrt(30)
    assert 0.6 < scores.std() < 1.45
    assert fit.log_likelihood(0.02, seed=3) == found[3]


@slow
def test_it_is_relative_to_the_null_under_a_fixed_number_of_ties():
    fit = jm.fit(jm.ERGM("triangle", constraints="edges"), SIX)
    graphs = itertools.combinations(itertools.combinations(range(6), 2), len(TIES))
    triangles = np.array([sum(nx.triangles(nx.Graph(ties)).values()) / 3 for ties in graphs])
    truth = math.log(len(triangles)) - logsumexp(fit.coef.iloc[0] * (triangles - 2))
    assert fit.loglik == pytest.approx(truth, abs=0.1)
    assert fit.loglik_is_relative
    assert "relative to the null" in str(jm.compare(fit))


@slow
def test_a_large_model_of_independent_pairs_has_its_closed_form():
    graph = nx.gnp_random_graph(150, 0.02, seed=0, directed=True)
    graph.add_edges_from([(j, i) for i, j in list(graph.edges)[::2]])
    fit = jm.fit(jm.ERGM("edges + mutual"), graph)
    edges, mutual = fit.coef
    log_z = math.comb(150, 2) * math.log(1 + 2 * math.exp(edges) + math.exp(2 * edges + mutual))
    truth = fit.coef @ jm.statistics(fit.model, graph) - log_z
    assert fit.loglik_stderr < 1
    assert fit.loglik == pytest.approx(truth, abs=3.5 * fit.loglik_stderr)


def test_a_sampled_fit_of_spins_gets_the_exact_value():
    exact = jm.fit(jm.CurieWeiss(), [[1] * 12 + [-1] * 3, [1] * 7 + [-1] * 8])
    assert as_sampled(exact).loglik == pytest.approx(exact.loglik)
    assert exact.bic == pytest.approx(math.log(30) - 2 * exact.loglik)
