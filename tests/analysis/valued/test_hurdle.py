"""The hurdle model against its two parts, each worked out another way."""

import jax
import numpy as np
import pytest
from scipy import stats
from scipy.optimize import minimize

import jaxmle as jm
from tests.networks.valued import brute_force as brute

PLAIN = jm.ERGM("edges + nodematch('g') + sum + nodematch('g', form='sum')", reference="LogNormal")
ANSWERED = jm.ERGM("edges + mutual + sum + mutual('product')", reference="LogNormal")
GROUP = np.arange(24) % 2
SAME = GROUP[:, None] == GROUP


@pytest.fixture(scope="module")
def y():
    """Weights up to the millions, which are alike in the two directions."""
    random = np.random.default_rng(0)
    shared, tied = random.normal(size=(2, 24, 24))
    z = 9 + SAME + shared + shared.T + random.normal(size=(24, 24))
    return np.exp(z) * (tied + tied.T / 2 + SAME > 0.7) * (1 - np.eye(24))


def network(y):
    return brute.network_of(y, True, attributes={"g": GROUP})


def test_it_is_a_binary_fit_and_a_regression_of_log_weights(y):
    fit = jm.fit(PLAIN, network(y))
    ties = jm.fit(jm.ERGM("edges + nodematch('g')"), network(y).threshold(0))
    x, z = 1.0 * SAME[y > 0], np.log(y[y > 0])
    line = stats.linregress(x, z)
    means = line.intercept + line.slope * x
    sigma = (z - means).std()
    assert list(fit.coef.index) == ["edges", "nodematch.g", "sum", "nodematch.sum.g", "sigma"]
    np.testing.assert_allclose(fit.coef, [*ties.coef, line.intercept, line.slope, sigma])
    unbiased = np.array([line.intercept_stderr, line.stderr]) * (1 - 2 / len(z)) ** 0.5
    np.testing.assert_allclose(fit.stderr[:4], [*ties.stderr, *unbiased])
    density = stats.lognorm.logpdf(y[y > 0], sigma, scale=np.exp(means)).sum()
    assert fit.loglik == pytest.approx(ties.loglik + density)
    assert fit.odds_ratios().equals(ties.odds_ratios())
    assert fit.presence.loglik == ties.loglik


def test_the_unit_of_the_weights_moves_only_their_intercept(y):
    first, second = (jm.fit(PLAIN, network(y * unit)).coef for unit in (1, 1e-9))
    np.testing.assert_allclose(second - first, [0, 0, np.log(1e-9), 0, 0], atol=1e-8)


def test_simulation_draws_ties_and_then_their_weights(y, tmp_path):
    jm.fit(PLAIN, network(y)).save(tmp_path / "fit.npz")
    fit = jm.load(tmp_path / "fit.npz")
    drawn = np.array([brute.matrix_of(each) for each in fit.simulate(60, seed=1)])
    assert len({(each > 0).tobytes() for each in drawn}) == 60
    assert (drawn > 0).sum((1, 2)).mean() == pytest.approx((y > 0).sum(), rel=0.03)
    within = np.log(drawn[(drawn > 0) & SAME])
    law = stats.norm(fit.coef["sum"] + fit.coef["nodematch.sum.g"], fit.coef["sigma"])
    assert stats.kstest(within, law.cdf).pvalue > 1e-3
    gof = fit.gof(60, seed=1, features=["weight", "ostrength", "model"])
    assert gof["weight"]["observed"].sum() == (y > 0).sum()
    np.testing.assert_allclose(gof["model"]["observed"], jm.statistics(PLAIN, network(y)))
    sums = np.log(np.where(drawn > 0, drawn, 1)).sum((1, 2))
    np.testing.assert_allclose(gof.simulated["model"]["sum"], sums)
    with pytest.raises(jm.InputError, match="sigma must be positive"):
        jm.simulate(PLAIN, network(y), [0, 0, 0, 0, -1])


def test_a_level_without_ties_has_no_weight_to_estimate(y):
    fit = jm.fit(PLAIN, network(y * ~SAME))
    assert fit.status == "boundary"
    assert fit.coef["nodematch.g"] == -np.inf
    assert np.isnan(fit.coef["nodematch.sum.g"])
    assert fit.coef["sum"] == pytest.approx(np.log(y[(y > 0) & ~SAME]).mean())


def test_equal_weights_get_a_verdict(y):
    with pytest.raises(jm.DegenerateError, match="fit a binary model"):
        jm.fit(PLAIN, network(3.0 * (y > 0)))


def normal_theory(y):
    """The weights' estimate under ANSWERED, in which a mutual pair's are bivariate normal."""
    both = (y > 0) & (y.T > 0)
    alone, upper = np.log(y[(y > 0) & ~both]), np.triu(both)
    pairs = np.log([y[upper], y.T[upper]]).T

    def loss(theta):
        mean, rho, sigma = theta
        cov = sigma**2 * np.linalg.inv([[1, -rho], [-rho, 1]])
        law = stats.multivariate_normal([mean / (1 - rho)] * 2, cov)
        return -law.logpdf(pairs).sum() - stats.norm.logpdf(alone, mean, sigma).sum()

    best = minimize(
        loss, [alone.mean(), 0, 1], bounds=[(-20, 20), (-0.9, 0.9), (0.1, 9)], tol=1e-12
    )
    return best.x, -best.fun - np.log(y[y > 0]).sum()


@pytest.mark.slow
def test_weights_that_depend_on_each_other(y):
    y = y / np.exp(9)
    fit, (theta, loglik) = jm.fit(ANSWERED, network(y)), normal_theory(y)
    assert theta[1] > 0.2
    assert (np.abs(fit.coef[2:] - theta) < 0.2 * fit.stderr[2:]).all()
    # The default precision would leave an error of half the tolerance.
    whole, ties = fit.log_likelihood(0.03 * 2**0.5), fit.presence.log_likelihood(0.03)
    assert whole.value - ties.value == pytest.approx(loglik, abs=0.15)
    assert list(fit.diagnostics().to_frame().index) == list(fit.coef.index)
    drawn = fit.simulate(200, output="statistics")
    observed = jm.statistics(ANSWERED, network(y))
    assert list(drawn.columns) == list(observed.index)
    assert (np.abs(drawn.mean() - observed) < 0.35 * drawn.std()).all()
    with pytest.raises(jm.DegenerateError, match="no such distribution"):
        jm.simulate(ANSWERED, network(y), [0, 0, 0, 1.01, 1])


@pytest.mark.slow
def test_the_functional_core_solves_both_parts_at_once(y):
    fit, solution = jm.fit(PLAIN, network(y)), jm.solve(jax.random.key(0), PLAIN.on(network(y)))
    assert solution.status == "converged"
    assert (np.abs(solution.theta - fit.coef.to_numpy()) < 0.2 * fit.stderr).all()
    np.testing.assert_allclose(np.diag(solution.cov) ** 0.5, fit.stderr, rtol=0.15)


@pytest.mark.slow
def test_simulation_from_no_ties():
    nodes = jm.Network([], size=24, directed=True)
    drawn = jm.simulate(ANSWERED, nodes, [-1, 1, 3, 0.5, 0.5], 60)
    y = np.array([brute.matrix_of(each) for each in drawn])
    both = (y > 0) & (y.swapaxes(1, 2) > 0)
    assert np.log(y[(y > 0) & ~both]).mean() == pytest.approx(3, abs=0.03)
    assert np.log(y[both]).mean() == pytest.approx(3 / (1 - 0.5), abs=0.05)
