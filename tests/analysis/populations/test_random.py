"""Random effects, against quadrature, the analysis of variance, and simulation."""

import networkx as nx
import numpy as np
import pytest
from scipy import stats
from scipy.optimize import approx_fprime, minimize
from scipy.special import expit, logsumexp

import jaxmle as jm
from tests.small_graphs import pairs

EDGES, TRIANGLES = jm.ERGM("edges"), jm.ERGM("edges + triangle")


def with_ties(size, counts):
    return [jm.Network(pairs(size)[:count], size) for count in counts]


def test_large_networks_give_a_t_test_of_their_own_estimates():
    counts = np.array([4000, 9000, 6500, 5000, 12000, 9500, 14000, 8000])
    own = np.log(counts / (19900 - counts))
    fit = jm.fit_random(EDGES, with_ties(200, counts), {"group": list("aaaabbbb")})
    test, row = stats.ttest_ind(own[4:], own[:4]), fit.to_frame().loc["edges:group.b"]
    assert [row["t"], row["dof"], row["p"]] == pytest.approx([test[0], 6, test[1]], rel=0.01)
    np.testing.assert_allclose(fit.subject_coef["edges"], own, atol=0.002)


def test_it_maximises_the_marginal_likelihood_of_networks_without_estimates():
    random = np.random.default_rng(0)
    counts = random.binomial(6, expit(random.normal(-1.5, 1.5, 300)))
    assert np.isin(counts, [0, 6]).mean() > 0.3
    nodes, weights = np.polynomial.hermite_e.hermegauss(80)

    def logs(point):
        theta = point[0] + point[1] * nodes
        return np.log(weights) + counts[:, None] * theta - 6 * np.logaddexp(0, theta)

    def loss(point):
        return -logsumexp(logs(point), 1).sum()

    found = minimize(loss, [0, 1])
    curvature = approx_fprime(found.x, lambda point: approx_fprime(point, loss, 1e-4), 1e-4)
    fit = jm.fit_random(EDGES, with_ties(4, counts))
    # REML moves the spread by about 1 / 300 of itself.
    assert [fit.coef["edges"], fit.between_sd["edges"]] == pytest.approx(found.x, abs=0.02)
    assert fit.stderr["edges"] == pytest.approx(np.linalg.inv(curvature)[0, 0] ** 0.5, rel=0.03)
    posterior = np.exp(logs(found.x) - logsumexp(logs(found.x), 1, keepdims=True))
    means = posterior @ (found.x[0] + found.x[1] * nodes)
    np.testing.assert_allclose(fit.subject_coef["edges"], means, atol=0.03)


@pytest.mark.slow
def test_sampling_agrees_with_exact_likelihoods():
    nets = [nx.gnp_random_graph(5, p, seed=k) for k, p in enumerate(np.linspace(0.05, 0.9, 12))]
    exact, fit = (
        jm.fit_random(TRIANGLES, nets, random="edges", method=method) for method in ("auto", "mcmc")
    )
    assert (exact.steps, list(fit.between_sd.index)) == (0, ["edges"])
    assert (fit.mc_stderr < 0.05 * fit.stderr).all()
    assert ((fit.coef - exact.coef).abs() < 0.15 * exact.stderr).all()
    assert ((fit.subject_coef - exact.subject_coef).abs() < 0.25 * exact.subject_stderr).all(
        axis=None
    )


@pytest.mark.slow
def test_sampling_copes_with_lacking_levels_and_unknown_ties():
    random, every, nets = np.random.default_rng(0), pairs(20), []
    for k in range(9):
        ties = every[3:][random.random(187) < 0.08 + 0.03 * k]
        colours = {"colour": list(("ab", "bc", "ac")[k % 3] * 10)}
        nets.append(jm.Network(ties, 20, attributes=colours, unknown=every[: 3 * (k % 2)]))
    model = jm.ERGM("edges + nodefactor('colour')")
    exact, fit = (jm.fit_random(model, nets, random="edges", method=x) for x in ("auto", "mcmc"))
    assert ((fit.coef - exact.coef).abs() < 0.15 * exact.stderr).all()
    np.testing.assert_allclose(fit.stderr, exact.stderr, rtol=0.1)


def test_verdicts_and_bad_input():
    rings = [nx.cycle_graph(size) for size in (4, 5, 5, 4)]
    with pytest.raises(jm.EstimationError, match="no finite estimate of 'triangle'") as raised:
        jm.fit_random(TRIANGLES, rings)
    assert raised.value.status == "boundary"
    with pytest.raises(jm.EstimationError, match="no usable estimate"):
        jm.fit_random(EDGES, with_ties(4, [0, 6, 0, 6, 6]))
    with pytest.raises(jm.CollinearError, match="edges:x and edges:y"):
        jm.fit_random(EDGES, rings * 2, {"x": range(8), "y": range(0, 16, 2)})
    with pytest.raises(jm.InputError, match="too few"):
        jm.fit_random(EDGES, rings[:3], {"x": [0, 1, 1]})
    with pytest.raises(jm.InputError, match="Did you mean 'edges'"):
        jm.fit_random(EDGES, rings, random="edge")
    with pytest.raises(jm.InputError, match="fixed decays"):
        jm.fit_random(jm.ERGM("edges + gwesp"), rings)


def check_coverage(studies, truth, spread):
    """Intervals cover as they claim, and estimates are unbiased, within simulation error."""
    fits, thetas = zip(*studies, strict=True)
    errors = np.array([fit.coef - truth for fit in fits])
    covered = np.mean(
        [fit.confint().eval("lower < @truth < upper", local_dict={"truth": truth}) for fit in fits]
    )
    subjects = np.mean(
        [
            np.abs(fit.subject_coef - x) < 1.96 * fit.subject_stderr
            for fit, x in zip(fits, thetas, strict=True)
        ]
    )
    found = np.mean([fit.between_sd**2 for fit in fits], 0) ** 0.5
    print(f"coverage {covered:.3f}, of subjects {subjects:.3f}; sd {found} for {spread}")
    print(
        f"bias {errors.mean(0)}, sd {errors.std(0)}, stderr {np.mean([x.stderr for x in fits], 0)}"
    )
    assert covered > 0.95 - 3 * (0.95 * 0.05 / errors.size) ** 0.5
    assert 0.92 < subjects < 0.99
    assert (np.abs(errors.mean(0)) < 3.5 * stats.sem(errors)).all()
    assert np.mean(np.array([fit.stderr for fit in fits]) / errors.std(0)) < 1.3
    return found


@pytest.mark.slow
def test_recovery_and_coverage_with_exact_likelihoods():
    random, every = np.random.default_rng(0), pairs(12)
    side, group = np.arange(12) % 2, np.arange(16) % 2
    same = side[every[:, 0]] == side[every[:, 1]]
    truth, spread = np.array([-2.5, 1, 0.5, 0]), np.array([0.6, 0.5])

    def study():
        thetas = truth[:2] + np.outer(group, truth[2:]) + spread * random.normal(size=(16, 2))
        tied = random.random((16, len(every))) < expit(thetas[:, :1] + thetas[:, 1:] * same)
        nets = [jm.Network(every[x], 12, attributes={"side": side}) for x in tied]
        return jm.fit_random(jm.ERGM("edges + nodematch('side')"), nets, {"group": group}), thetas

    found = check_coverage([study() for _ in range(100)], truth, spread)
    np.testing.assert_allclose(found, spread, rtol=0.25)


TRUTH, SPREAD = np.array([-2.6, 0.4, 0.4, 0]), np.array([0.3, 0.2])


def sampled_study(random, count, seed):
    """A fit to two groups of networks with 30 nodes, and the networks' true coefficients."""
    model, nodes = jm.ERGM("edges + gwesp(0.25, fixed=TRUE)"), jm.Network([], 30)
    group = np.arange(count) % 2
    thetas = TRUTH[:2] + np.outer(group, TRUTH[2:]) + SPREAD * random.normal(size=(count, 2))
    nets = [jm.simulate(model, nodes, x, seed=count * seed + k)[0] for k, x in enumerate(thetas)]
    return jm.fit_random(model, nets, {"group": group}, precision=0.1), thetas


@pytest.mark.slow
def test_coverage_by_sampling():
    random = np.random.default_rng(0)
    check_coverage([sampled_study(random, 12, seed) for seed in range(16)], TRUTH, SPREAD)


@pytest.mark.slow
def test_recovery_by_sampling():
    # With few networks a small variance is too large on average, since it cannot be negative.
    fit, _ = sampled_study(np.random.default_rng(0), 300, 0)
    print(fit)
    assert ((fit.coef - TRUTH).abs() < 3.5 * fit.stderr).all()
    np.testing.assert_allclose(fit.between_sd, SPREAD, rtol=0.3)


def test_it_is_saved_and_checked_like_any_fit(tmp_path):
    counts = [5, 9, 12, 20, 26, 40]
    fit = jm.fit_random(jm.ERGM("edges + offset(edges, coef=1)"), with_ties(12, counts))
    fit.save(tmp_path / "fit.npz")
    loaded = jm.load(tmp_path / "fit.npz")
    assert repr(loaded) == repr(fit)
    assert "Random-effects" in repr(fit)
    for table in ("cov", "between_cov", "subject_coef", "subject_stderr"):
        assert getattr(loaded, table).equals(getattr(fit, table))
    drawn = loaded.simulate(200, output="statistics")["edges"].groupby("network").mean()
    np.testing.assert_allclose(drawn, 66 * expit(fit.subject_coef["edges"] + 1), atol=1.2)
    for lacking in (lambda: fit.aic, fit.diagnostics, lambda: jm.bootstrap(fit)):
        with pytest.raises(jm.InputError):
            lacking()
