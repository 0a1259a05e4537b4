"""Fits of valued models against enumeration, regression and statnet."""

import json
from pathlib import Path

import jax
import numpy as np
import pytest
from scipy import stats
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

import jaxmle as jm
from jaxmle.networks.valued.tables import outweighing
from tests.networks.valued import brute_force as brute

STORED = json.loads((Path(__file__).parents[2] / "statnet" / "valued.json").read_text("utf-8"))
slow = pytest.mark.slow


def enumerated(statistics, log_weights, row):
    """The estimate, its standard errors and the log-likelihood, if state `row` is observed."""
    centred = statistics - statistics[row]

    def loss(theta):
        energy = log_weights + centred @ theta
        return logsumexp(energy) - log_weights[row], softmax(energy) @ centred

    best = minimize(loss, np.zeros(centred.shape[1]), jac=True, options={"gtol": 1e-9})
    cov = np.cov(centred.T, aweights=softmax(log_weights + centred @ best.x), ddof=0)
    return best.x, np.diag(np.linalg.inv(np.atleast_2d(cov))) ** 0.5, -best.fun


def test_three_counts():
    net = jm.Network([(0, 1), (0, 2), (1, 2)], weights=[1, 2, 3])
    fit = jm.fit(jm.ERGM("sum", reference="Poisson"), net)
    assert (fit.coef["sum"], fit.loglik) == pytest.approx((0.6931, -4.3260), abs=1e-4)
    assert fit.stderr["sum"] == pytest.approx(6**-0.5)
    assert fit.bic == pytest.approx(np.log(3) - 2 * fit.loglik)


@pytest.mark.parametrize(
    ("reference", "values"),
    [
        ("Poisson", range(45)),
        pytest.param("Geometric", range(110), marks=slow),
        ("Binomial(6)", range(7)),
        ("DiscUnif(-1, 6)", range(-1, 7)),
    ],
)
def test_exact_fits_are_those_of_enumeration(reference, values):
    y = brute.every_network(3, False, values)
    data = np.array([[0, 2, 0], [2, 0, 5], [0, 5, 0]])
    row, x = np.flatnonzero((y == data).all((1, 2)))[0], np.array([0.0, 1.0, 0.5])
    total, ties = brute.total(y, False), brute.total(y, False, lambda y: 1.0 * (y != 0))
    log_weights = brute.log_reference(y, False, reference)
    for formula, columns, shift in [
        ("sum + nonzero", [total, ties], 0),
        ("sum + offset(nodecov('x'), 0.1)", [total], 0.1 * y.sum(2) @ x),
    ]:
        net = brute.network_of(data, False, attributes={"x": x})
        fit = jm.fit(jm.ERGM(formula, reference=reference), net, method="exact")
        theta, stderr, loglik = enumerated(np.stack(columns, 1), log_weights + shift, row)
        np.testing.assert_allclose(fit.coef[: len(theta)], theta, atol=1e-5)
        np.testing.assert_allclose(fit.stderr[: len(theta)], stderr, rtol=1e-4)
        assert fit.loglik == pytest.approx(loglik, abs=1e-6)


def test_counts_in_the_millions_and_two_modes():
    ties, weights = [(0, 2), (0, 3), (1, 2), (1, 4)], [8e6, 3, 2e6, 5e5]
    net = jm.Network(ties, weights=weights, attributes={"m": [0, 0, 1, 1, 1]}, bipartite="m")
    fit, mean = jm.fit(jm.ERGM("sum", reference="Poisson"), net), sum(weights) / 6
    assert fit.coef["sum"] == pytest.approx(np.log(mean))
    assert fit.loglik == pytest.approx(stats.poisson.logpmf([*weights, 0, 0], mean).sum())


@pytest.mark.parametrize("formula", ["sum + nodematch('g')", "sum + nodematch('g') + nonzero"])
def test_a_group_without_weight_is_on_the_boundary(formula):
    net = jm.Network([(0, 2), (1, 3), (0, 3)], weights=[1, 4, 2], attributes={"g": list("aabb")})
    fit = jm.fit(jm.ERGM(formula, reference="Poisson"), net)
    assert fit.status == "boundary"
    assert fit.coef["nodematch.sum.g"] == -np.inf
    assert np.isfinite(fit.coef.drop("nodematch.sum.g")).all()


def test_collinear_terms_are_named():
    net = jm.Network([(0, 1), (1, 2)], size=4, weights=[1, 3], attributes={"x": [2] * 4})
    for formula, reference in [("sum", "Geometric"), ("edges + sum", "LogNormal")]:
        with pytest.raises(jm.CollinearError, match=r"sum.*nodecov\.sum\.x"):
            jm.fit(jm.ERGM(f"{formula} + nodecov('x', form='sum')", reference=reference), net)


def test_normal_weights_are_a_regression():
    random = np.random.default_rng(0)
    x = random.normal(size=9)
    y = random.normal(x[:, None] - 1, 2, (9, 9)) * (1 - np.eye(9))
    net, off = brute.network_of(y, True, attributes={"x": x}), ~np.eye(9, dtype=bool)
    line = stats.linregress((x[:, None] + 0 * y)[off], y[off])
    means = line.intercept + line.slope * x[:, None] + 0 * y
    variance = ((y - means)[off] ** 2).mean()
    fit = jm.fit(jm.ERGM("sum + nodeocov('x') + sum(pow=2)", reference="StdNormal"), net)
    natural = [line.intercept / variance, line.slope / variance, 0.5 - 0.5 / variance]
    np.testing.assert_allclose(fit.coef, natural)
    assert fit.loglik == pytest.approx(stats.norm.logpdf(y, means, variance**0.5)[off].sum())
    draws = random.normal(means[off], variance**0.5, (40_000, 72))
    cov = np.cov([draws.sum(1), draws @ (x[:, None] + 0 * y)[off], (draws**2).sum(1)])
    np.testing.assert_allclose(fit.stderr, np.diag(np.linalg.inv(cov)) ** 0.5, rtol=0.02)


BINOMIAL = jm.ERGM("sum + nonzero + transitiveweights", reference="Binomial(3)")
SMALL = np.array([[0, 2, 3, 0], [2, 0, 1, 0], [3, 1, 0, 2], [0, 0, 2, 0]])


@pytest.fixture(scope="module")
def truth():
    y = brute.every_network(4, False, range(4))
    ties = brute.total(y, False, lambda y: 1.0 * (y != 0))
    statistics = np.stack([brute.total(y, False), ties, brute.closed(y, False)], 1)
    row = np.flatnonzero((y == SMALL).all((1, 2)))[0]
    return enumerated(statistics, brute.log_reference(y, False, "Binomial(3)"), row)


@pytest.fixture(scope="module")
def sampled():
    return jm.fit(BINOMIAL, SMALL)


def test_a_sampled_fit_is_that_of_enumeration(sampled, truth):
    theta, stderr, loglik = truth
    assert (np.abs(sampled.coef - theta) < 4 * sampled.mc_stderr).all()
    np.testing.assert_allclose(sampled.stderr, stderr, rtol=0.1)
    assert sampled.loglik == pytest.approx(loglik, abs=0.1)
    assert sampled.diagnostics().to_frame()["r_hat"].max() < 1.1


def test_simulated_networks_have_the_statistics_of_the_data(sampled):
    networks = sampled.simulate(400, seed=3)
    y = np.array([brute.matrix_of(each) for each in networks])
    listed = sampled.simulate(400, seed=3, output="statistics")
    np.testing.assert_array_equal(listed["sum"], brute.total(y, False))
    np.testing.assert_array_equal(listed.iloc[:, 2], brute.closed(y, False))
    gap = listed.mean() - jm.statistics(BINOMIAL, SMALL)
    assert (np.abs(gap) < 0.25 * listed.std()).all()


def test_goodness_of_fit(sampled):
    gof = sampled.gof(50, features=["weight", "strength", "degree", "model"])
    assert gof["weight"]["observed"].to_dict() == {"1": 1, "2": 2, "3": 1, "from 4": 0}
    assert gof["strength"]["observed"].sum() == pytest.approx(gof["strength"]["mean"].sum())
    assert gof["degree"]["observed"].tolist() == [0, 1, 2, 1]
    assert gof["model"]["observed"].tolist() == [8, 4, 3]
    assert "Strength" in repr(gof)
    assert len(gof.plot().axes) == 4


def test_it_is_saved_whole(sampled, tmp_path):
    sampled.save(tmp_path / "fit.npz")
    again = jm.load(tmp_path / "fit.npz")
    assert (type(again), again.model, repr(again)) == (type(sampled), BINOMIAL, repr(sampled))
    assert np.array_equal(brute.matrix_of(again.data), SMALL)


def test_what_is_about_ties_alone_is_refused(sampled):
    for method in (sampled.odds_ratios, sampled.marginal_effects, sampled.tie_probabilities):
        with pytest.raises(jm.InputError, match="this model is about weights"):
            method()
    with pytest.raises(jm.InputError, match="cannot have a target"):
        jm.fit(BINOMIAL, SMALL, target=[8, 4, 3])
    with pytest.raises(jm.InputError, match="out of reach"):
        jm.fit(BINOMIAL, SMALL, method="exact")


def test_a_batch_of_weighted_networks():
    fits = jm.fit_each(jm.ERGM("sum", reference="Poisson"), [SMALL, 2 * SMALL, SMALL / 2])
    np.testing.assert_allclose(fits.coef["sum"][:2], np.log([8 / 6, 16 / 6]))
    assert fits.status.tolist() == ["converged", "converged", "invalid"]
    assert fits[1].bic == pytest.approx(np.log(6) - 2 * fits[1].loglik)


@slow
def test_the_functional_core(truth):
    solution = jm.solve(jax.random.key(0), BINOMIAL.on(SMALL))
    assert solution.status == "converged"
    assert (np.abs(solution.theta - truth[0]) < 0.2 * truth[1]).all()


@pytest.mark.parametrize(
    ("formula", "reference", "coef"),
    [
        ("sum", "Geometric", [0.0]),
        ("sum + nodeocov('x')", "Geometric", [-1.0, 0.34]),
        ("sum + mutual", "Geometric", [-1.0, 2.1]),
        ("sum + transitiveweights", "Geometric", [-1.0, 1.1]),
        ("sum + CMP", "Poisson", [-5.0, 1.01]),
        ("sum + mutual('product')", "Poisson", [-5.0, 0.001]),
        ("sum + nodeocovar(TRUE)", "Poisson", [-5.0, 0.001]),
        ("sum + sum(pow=2)", "StdNormal", [0.0, 0.5]),
    ],
)
def test_simulation_refuses_what_cannot_be_normalised(formula, reference, coef):
    net = jm.Network([], size=4, directed=True, attributes={"x": [0, 1, 2, 3]})
    with pytest.raises(jm.DegenerateError, match="no such distribution"):
        jm.simulate(jm.ERGM(formula, reference=reference), net, coef)


@slow
@pytest.mark.parametrize(
    ("formula", "reference", "coef", "mean"),
    [
        ("sum", "Poisson", [np.log(1e6)], 1e6),
        ("sum", "Geometric", [-0.001], 1 / np.expm1(0.001)),
    ],
)
def test_simulation_finds_large_counts_from_no_ties(formula, reference, coef, mean):
    model = jm.ERGM(formula, reference=reference)
    totals = jm.simulate(model, jm.Network([], size=10), coef, 200, output="statistics")["sum"]
    assert abs(totals.mean() - 45 * mean) < 4 * totals.std() / 200**0.5


@slow
def test_an_exact_fit_that_leaves_the_space_gets_a_verdict():
    net = jm.Network([(0, 1), (1, 2), (2, 3), (0, 4)], size=8, weights=[1, 1, 1, 60])
    with pytest.raises(jm.DegenerateError, match=r"CMP = 1\.\d.*no distribution"):
        jm.fit(jm.ERGM("sum + CMP", reference="Poisson"), net)


@slow
def test_a_sampled_fit_that_leaves_the_space_gets_a_verdict():
    y = np.random.default_rng(0).poisson(2, (12, 12)) * (1 - np.eye(12))
    model = jm.ERGM("sum + mutual('product')", reference="Poisson")
    net = brute.network_of(y + np.minimum(y, y.T), True)
    with pytest.raises(jm.DegenerateError, match=r"cannot be normalised.*mutual\.product"):
        jm.fit(model, net)


def test_a_complete_network_that_outweighs_the_data_is_found():
    model = jm.ERGM("sum + nonzero + transitiveweights", reference="DiscUnif(0, 100)")
    ring = jm.Network([(k, (k + 1) % 12) for k in range(12)], weights=[1, 2, 3] * 4)
    family, observed = model.on(ring), jm.statistics(model, ring).to_numpy()
    with jax.enable_x64(True):
        # A complete network of weight y has the log-odds (transitive − 1) y − 3 for each dyad.
        assert outweighing(family, np.array([-1, -3, 1.1]), observed) == 100
        assert outweighing(family, np.array([-1, -3, 1.02]), observed) is None


@slow
def test_sampling_agrees_with_an_exact_fit_of_many_zeros_and_large_counts():
    random = np.random.default_rng(0)
    y = np.triu(random.poisson(300, (20, 20)) * (random.random((20, 20)) < 0.3), 1)
    model = jm.ERGM("sum + nonzero", reference="Poisson")
    exact, fit = (jm.fit(model, y + y.T, method=method) for method in ("exact", "mcmc"))
    assert exact.coef["sum"] == pytest.approx(np.log(y[y > 0].mean()))
    assert (np.abs(fit.coef - exact.coef) < 0.2 * exact.stderr).all()
    assert fit.loglik == pytest.approx(exact.loglik, abs=0.1)


@slow
@pytest.mark.parametrize("name", STORED["fits"])
def test_the_karate_club_agrees_with_a_long_run_of_statnet(name, data):
    case, folder = STORED["fits"][name], data / "zach"
    net = jm.read_network(folder / "edges.csv", nodes=folder / "nodes.csv", weight="contexts")
    fit = jm.fit(jm.ERGM(case["formula"], reference=case["reference"]), net)
    assert list(fit.coef.index) == case["names"]
    assert (np.abs(fit.coef - case["coef"]) / case["stderr"]).max() < 0.2
    np.testing.assert_allclose(fit.stderr, case["stderr"], rtol=0.15)
