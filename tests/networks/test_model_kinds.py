"""Missing ties, tapers, offsets, curved terms and targets, against enumeration in NumPy."""

import itertools

import jax
import numpy as np
import pytest
from scipy import optimize, special, stats

import jaxmle as jm
from jaxmle.networks.coefficients import Decay
from jaxmle.networks.rules import Listed
from jaxmle.networks.terms.geometric import _basis

NODES = 6
DYADS = list(itertools.combinations(range(NODES), 2))
TIES = [(0, 1), (0, 2), (1, 2), (1, 3), (2, 3), (3, 4), (4, 5)]
NETWORK = jm.Network(TIES, size=NODES)

STATES = (np.arange(2 ** len(DYADS))[:, None] >> np.arange(len(DYADS))) & 1
ADJACENCY = np.zeros((len(STATES), NODES, NODES))
ADJACENCY[:, *np.transpose(DYADS)] = STATES
ADJACENCY += ADJACENCY.transpose(0, 2, 1)
PARTNERS = (ADJACENCY @ ADJACENCY)[:, *np.transpose(DYADS)]
COUNTS = np.column_stack([STATES.sum(1), (STATES * PARTNERS).sum(1) / 3])
DATA = np.array([dyad in TIES for dyad in DYADS])
IS_DATA = (STATES == DATA).all(1)


def maximum(energy, start, agrees=IS_DATA):
    """The MLE of p ∝ exp(energy(θ)), given that the graph is one that `agrees`."""
    found = optimize.minimize(
        lambda theta: special.logsumexp(energy(theta)) - special.logsumexp(energy(theta)[agrees]),
        start,
    )
    assert np.abs(found.jac).max() < 1e-4
    return found.x


def assert_near(fit, expected):
    assert fit.status == "converged"
    assert fit.steps > 0
    free = fit.stderr > 0
    assert np.abs((fit.coef[free] - expected) / fit.stderr[free]).max() < 0.2


def test_unknown_ties_are_summed_over():
    unknown = [(0, 3), (2, 4), (0, 5), (1, 4)]
    known = [dyad not in unknown for dyad in DYADS]
    agrees = (STATES == DATA)[:, known].all(1)
    expected = maximum(lambda theta: COUNTS @ theta, [0, 0], agrees)
    network = jm.Network(TIES, size=NODES, unknown=unknown)
    fit = jm.fit(jm.ERGM("edges + triangle"), network, method="mcmc")
    assert_near(fit, expected)
    weights = special.softmax(COUNTS @ expected)
    information = np.cov(COUNTS.T, aweights=weights, bias=True)
    information -= np.cov(COUNTS.T, aweights=weights * agrees, bias=True)
    np.testing.assert_allclose(fit.stderr, np.diag(np.linalg.inv(information)) ** 0.5, rtol=0.1)


def test_a_taper_holds_dependent_statistics_near_the_data():
    penalty = (COUNTS[:, 1] - 2) ** 2 / (0.8**2 * 2)
    fit = jm.fit(jm.ERGM("edges + triangle", taper=0.8), NETWORK, method="mcmc")
    assert_near(fit, maximum(lambda theta: COUNTS @ theta - penalty, [0, 0]))


def test_an_offset_is_no_parameter():
    fit = jm.fit(jm.ERGM("edges + offset(triangle)", offset_coef=0.7), NETWORK, method="mcmc")
    assert fit.coef["offset(triangle)"] == 0.7
    assert_near(fit, maximum(lambda theta: COUNTS @ [theta[0], 0.7], [0]))


def test_a_decay_is_estimated():
    degrees = ADJACENCY.sum(2)

    def energy(theta):
        weights = np.exp(theta[2]) * (1 - (1 - np.exp(-theta[2])) ** degrees)
        return theta[0] * COUNTS[:, 0] + theta[1] * weights.sum(1)

    ties = [*itertools.combinations(range(4), 2), (0, 4)]
    agrees = ([dyad in ties for dyad in DYADS] == STATES).all(1)
    fit = jm.fit(jm.ERGM("edges + gwdegree(0.5)"), jm.Network(ties, size=NODES), method="mcmc")
    assert list(fit.coef.index) == ["edges", "gwdegree", "gwdegree.decay"]
    assert_near(fit, maximum(energy, [0, -1, 0.5], agrees))


@pytest.mark.parametrize("nodes", [20, 300, 100_000])
@pytest.mark.parametrize("decay", [0, 0.3, 1, 2, 4])
def test_a_curved_term_has_no_cutoff(nodes, decay):
    powers = np.arange(nodes)
    further, basis = _basis(powers)
    link = Decay(np.float64(decay), further, basis.shape[1] - len(further))
    with jax.enable_x64(True):
        eta = np.asarray(link(np.array([1.0, decay])))
    assert np.abs(basis @ eta - (1 - np.exp(-decay)) ** powers).max() < 2e-3


def test_target_statistics_need_no_network():
    target = [6.5, 1.5]
    expected = optimize.minimize(lambda theta: special.logsumexp((COUNTS - target) @ theta), [0, 0])
    empty = jm.Network([], size=NODES)
    assert_near(
        jm.fit(jm.ERGM("edges + triangle"), empty, target=target, method="mcmc"), expected.x
    )


@pytest.mark.parametrize(
    ("term", "message"),
    [("nodematch('x')", "between 0 and 1 is observed"), ("degree(1)", "in which it is 1")],
)
def test_data_that_an_offset_forbids_are_refused(term, message):
    network = NETWORK.with_attributes(x=list("aabcde"))
    with pytest.raises(jm.InputError, match=message):
        jm.fit(jm.ERGM(f"edges + offset({term}, coef=-Inf)"), network)


def test_tempering_joins_two_modes():
    """At these coefficients the graph is nearly empty or nearly complete."""
    theta = np.array([-4.0, 3.0])
    family = jm.Tempered(jm.ERGM("edges + triangle").on(NETWORK))
    draws = jm.sample(jax.random.key(0), family, theta, chains=400, draws=1, burn_in=60)
    classes = np.digitize(COUNTS[:, 0], [1, 2, 15])
    expected = np.bincount(classes, special.softmax(COUNTS @ theta))
    seen = np.bincount(np.digitize(draws.statistics[:, 0, 0], [1, 2, 15]), minlength=4)
    assert min(expected[0], expected[3]) > 0.3
    assert stats.chisquare(seen, 400 * expected).pvalue > 1e-3


def test_a_list_of_dyads_is_searched_rightly():
    listed = np.triu(np.random.default_rng(0).random((32, 32)) < np.linspace(1, 0, 32)[:, None], 1)
    rule = jax.device_put(Listed.of(np.argwhere(listed), 32, free=True))
    pairs = np.argwhere(np.triu(np.ones((32, 32)), 1)).astype(np.int32)
    found = jax.jit(lambda pairs: jax.lax.map(lambda pair: rule.frees(*pair), pairs))(pairs)
    np.testing.assert_array_equal(found, listed[*pairs.T])


def test_the_extreme_state_is_the_complete_graph():
    model = jm.ERGM("edges + triangle + kstar(2) + gwesp(0.5, fixed=TRUE)")
    complete = jm.statistics(model, np.ones((120, 120)) - np.eye(120))
    extreme = jax.jit(lambda family: family.extreme())(model.on(jm.Network([], size=120)))
    np.testing.assert_allclose(extreme, complete, rtol=0.05)
