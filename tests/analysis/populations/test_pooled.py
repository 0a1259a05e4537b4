"""Pooled fits, against sums over all graphs and against one block-diagonal network."""

import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp

import jaxmle as jm
from tests.small_graphs import all_graphs, edges_and_triangles, moments, pairs

EDGES, TRIANGLES = jm.ERGM("edges"), jm.ERGM("edges + triangle")
GRAPHS = [nx.gnp_random_graph(4 + k % 2, 0.15 + k / 20, seed=k) for k in range(14)]
GROUP = {"group": ["a", "a", "b", "b"] * 3 + ["a", "b"]}
EVERY = {size: edges_and_triangles(all_graphs(pairs(size), False)) for size in (4, 5)}


def enumerated():
    """The estimate of edges, triangle and edges:group.b, its covariance, and the likelihood."""
    designs = [np.array([[1, 0, group == "b"], [0, 1, 0]]) for group in GROUP["group"]]
    rows = [
        (EVERY[len(graph)] - edges_and_triangles(nx.to_numpy_array(graph))) @ design
        for graph, design in zip(GRAPHS, designs, strict=True)
    ]
    found = minimize(lambda theta: sum(logsumexp(x @ theta) for x in rows), np.zeros(3), tol=1e-9)
    return found.x, np.linalg.inv(sum(moments(x, found.x)[1] for x in rows)), -found.fun


def pooled(**options):
    return jm.fit_pooled(TRIANGLES, GRAPHS, GROUP, effects={"group": "edges"}, **options)


def test_three_triangles_are_nine_ties_on_nine_dyads():
    nets = [nx.complete_graph(3)] * 3
    fit = jm.fit_pooled(EDGES, nets)
    assert fit.coef["edges"] == np.inf
    assert np.exp(fit.bic + 2 * fit.loglik) == pytest.approx(9)
    problem = fit.model.__class__(TRIANGLES, (0, 1, 2), (), True).bind(nets)
    totals = np.reshape(problem.family.observed(problem.family.start()), (3, 2)).sum(0)
    assert totals.tolist() == [9, 3]


def test_tiny_networks_are_fitted_exactly_though_many_have_no_estimate_of_their_own():
    theta, cov, loglik = enumerated()
    fit = pooled(robust=False)
    assert (jm.fit_each(TRIANGLES, GRAPHS).status == "boundary").sum() > 5
    assert list(fit.coef.index) == ["edges", "triangle", "edges:group.b"]
    np.testing.assert_allclose(fit.coef, theta, atol=1e-5)
    np.testing.assert_allclose(fit.cov, cov, atol=1e-5)
    assert (fit.steps, fit.loglik) == (0, pytest.approx(loglik))


def test_sampling_agrees_with_the_exact_fit():
    exact, fit = pooled(), pooled(method="mcmc")
    assert (fit.mc_stderr < 0.05 * fit.model_stderr).all()
    assert ((fit.coef - exact.coef).abs() < 4 * fit.mc_stderr).all()
    np.testing.assert_allclose(fit.model_stderr, exact.model_stderr, rtol=0.1)
    np.testing.assert_allclose(fit.stderr, exact.stderr, rtol=0.15)
    assert fit.diagnostics().to_frame()["r_hat"].max() < 1.1


def test_robust_errors_of_equal_networks_are_those_of_a_t_test():
    ties = np.array([3, 9, 4, 20, 11])
    fit = jm.fit_pooled(EDGES, [nx.gnm_random_graph(10, count) for count in ties])
    share = ties.mean() / 45
    expected = (ties / 45).std(ddof=1) / 5**0.5 / (share * (1 - share))
    assert (fit.stderr["edges"], fit.dof["edges"]) == pytest.approx((expected, 4))
    assert np.diff(fit.confint().to_numpy()).item() == pytest.approx(2 * 2.776445 * expected)


def test_a_coefficient_that_rests_on_one_network_has_no_robust_error():
    nets = [nx.gnm_random_graph(10, count) for count in (3, 9, 4, 20)]
    fit = jm.fit_pooled(EDGES, nets, {"group": list("aaab")})
    assert fit.stderr.isna().tolist() == [False, True]
    assert fit.model_stderr.notna().all()
    assert "single network" in repr(fit)


def coloured(colours, seed):
    ties = list(nx.gnp_random_graph(len(colours), 0.5, seed=seed).edges)
    return jm.Network(ties, len(colours), attributes={"colour": list(colours)})


def test_networks_that_lack_levels_match_a_block_diagonal_fit():
    nets = [coloured(x, k) for k, x in enumerate(["aaabbbb", "bbbcccc", "aacccccc", "bbbbb"])]
    starts = np.cumsum([0] + [net.size for net in nets])
    whole = jm.Network(
        np.vstack([net.ties + start for net, start in zip(nets, starts, strict=False)]),
        int(starts[-1]),
        attributes={
            "colour": np.concatenate([net.attributes["colour"] for net in nets]),
            "net": np.repeat(range(4), np.diff(starts)),
        },
    )
    formula = "edges + nodefactor('colour') + nodematch('colour')"
    expected = jm.fit(jm.ERGM(formula, constraints="blockdiag('net')"), whole)
    fit = jm.fit_pooled(jm.ERGM(formula), nets, robust=False)
    pd.testing.assert_series_equal(fit.coef, expected.coef)
    pd.testing.assert_series_equal(fit.stderr, expected.stderr)
    assert fit.bic == pytest.approx(expected.bic)


def test_covariates_are_matched_by_label_and_a_file_keeps_them(tmp_path):
    nets = {name: nx.gnm_random_graph(10, 5 * k + 5) for k, name in enumerate("wxyz")}
    table = pd.DataFrame({"group": list("bbaab")}, list("zyxwv"))
    fit = jm.fit_pooled(EDGES, nets, table)
    assert fit.coef.cumsum().tolist() == pytest.approx([np.log(15 / 75), np.log(35 / 55)])
    fit.save(tmp_path / "fit.npz")
    pd.testing.assert_frame_equal(jm.load(tmp_path / "fit.npz").to_frame(), fit.to_frame())
    assert fit.likelihood_ratio(jm.fit_pooled(EDGES, nets)).df == 1


def test_simulations_and_goodness_of_fit_cover_every_network():
    fit = pooled()
    assert [net.size for net in fit.simulate(2)[1].values()] == list(map(len, GRAPHS))
    totals = fit.simulate(200, output="statistics").groupby("draw").sum()
    observed = sum(edges_and_triangles(nx.to_numpy_array(graph)) for graph in GRAPHS)
    assert ((totals.mean() - observed).abs() < 4 * totals.sem()).all()
    degrees = fit.gof(20, features="degree")["degree"]
    assert degrees["observed"].sum() == sum(map(len, GRAPHS))


@pytest.mark.parametrize("method", ["auto", pytest.param("mcmc", marks=pytest.mark.slow)])
def test_verdicts(method):
    rings = [nx.cycle_graph(size) for size in (4, 5, 5)]
    fit = jm.fit_pooled(TRIANGLES, rings, method=method)
    assert (fit.status, fit.coef["triangle"]) == ("boundary", -np.inf)
    assert np.isfinite(fit.coef["edges"])
    with pytest.raises(jm.CollinearError, match=r"edges:x and edges:y"):
        jm.fit_pooled(EDGES, rings, {"x": [1, 2, 4], "y": [2, 4, 8]}, method=method)


@pytest.mark.slow
def test_a_degenerate_model_is_refused():
    with pytest.raises(jm.DegenerateError, match="of network"):
        jm.fit_pooled(TRIANGLES, [nx.ring_of_cliques(k, 6) for k in (4, 5, 5)])


def test_chains_that_a_forbidden_degree_would_confine_are_refused():
    nets = [nx.disjoint_union(nx.complete_graph(k), nx.path_graph(2)) for k in (6, 7)]
    with pytest.raises(jm.DegenerateError, match="cannot pass through"):
        jm.fit_pooled(jm.ERGM("edges + degree(2)"), nets)
    # So are such studies when a bootstrap or a power analysis refits them.
    small = jm.fit_pooled(jm.ERGM("edges + degree(2)"), [nx.path_graph(4), nx.star_graph(3)])
    assert "cannot pass through" in jm.fit_each(small.model, [nets]).messages[0]


@pytest.mark.slow
def test_an_estimated_decay_is_that_of_one_copy():
    model, club = jm.ERGM("edges + gwdegree"), nx.gnm_random_graph(7, 9, seed=1)
    one, exact = jm.fit(model, club), jm.fit_pooled(model, [club] * 4, robust=False)
    np.testing.assert_allclose(exact.coef, one.coef, atol=1e-4)
    np.testing.assert_allclose(exact.stderr, one.stderr / 2, rtol=1e-3)


@pytest.mark.slow
def test_unknown_ties_and_offsets_by_sampling():
    model = jm.ERGM("edges + triangle + offset(kstar(2), coef=-0.1)")
    nets = [
        jm.Network(set(graph.edges) - {(0, 1)}, len(graph), unknown=[(0, 1)]) if k % 3 else graph
        for k, graph in enumerate(GRAPHS)
    ]
    exact, fit = (jm.fit_pooled(model, nets, method=method) for method in ("exact", "mcmc"))
    assert ((fit.coef - exact.coef).abs() <= 4 * fit.mc_stderr).all()
    np.testing.assert_allclose(fit.stderr, exact.stderr, rtol=0.15)
    assert fit.loglik == pytest.approx(exact.loglik, abs=4 * fit.loglik_stderr)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((GRAPHS[0],), {}, "a list, a dict"),
        (([],), {}, "empty"),
        (([GRAPHS[0], nx.DiGraph([(0, 1)])],), {}, "of one kind"),
        (({"x": "text"},), {}, "network 'x'"),
        ((GRAPHS, {"age": [1, 2]}), {}, "one value for each"),
        ((GRAPHS[:2], {"age": [1, None]}), {}, "missing or infinite for the networks 1"),
        ((GRAPHS[:2], {"age": [1, 1]}), {}, "the same for all"),
        ((GRAPHS[:2], pd.DataFrame({"age": [1, 2]}, [1, 0])), {}, "reset_index"),
        (({"x": GRAPHS[0]}, pd.DataFrame({"age": [1]})), {}, "no row for the networks 'x'"),
        ((GRAPHS, GROUP), {"effects": "grop"}, "Did you mean 'group'"),
        ((GRAPHS, GROUP), {"effects": {"group": "edge"}}, "Did you mean 'edges'"),
    ],
)
def test_bad_input(arguments, options, message):
    with pytest.raises(jm.InputError, match=message):
        jm.fit_pooled(EDGES, *arguments, **options)


@pytest.mark.parametrize("fit", [jm.fit_pooled, jm.fit_random])
def test_other_models_are_refused_before_their_data_are_read_as_networks(fit):
    with pytest.raises(jm.InputError, match="ERGMs of binary ties"):
        fit(jm.Ising(), [np.ones((5, 3))] * 3)


def test_coefficients_that_depend_on_the_size_are_refused():
    with pytest.raises(jm.InputError, match="other coefficients for network 1"):
        jm.fit_pooled(jm.ERGM("sociality"), GRAPHS)


@pytest.mark.slow
def test_a_pool_is_differentiable_in_its_members_covariates():
    nets = [jm.as_network(nx.gnm_random_graph(8, 9 + k, seed=k)) for k in range(3)]
    distance = np.abs(np.arange(8.0)[:, None] - np.arange(8))
    model, theta = jm.ERGM("edges + edgecov('near')"), np.array([-1.0, 1.5])

    def study(scale):
        return [net.with_covariates(near=jnp.exp(-distance / scale)) for net in nets]

    def exact(scale):
        return sum(jm.exact.log_likelihood(model, net, theta) for net in study(scale))

    pooled = jm.fit_pooled(model, study(3.0)).model

    def sampled(scale):
        family = pooled.on(study(scale))
        return jm.log_likelihood(jax.random.key(0), family, theta, rungs=0, draws=1024)

    slope = (exact(3.01) - exact(2.99)) / 0.02
    # The estimate's standard error is 0.008.
    assert jax.jit(jax.grad(sampled))(3.0) == pytest.approx(slope, abs=0.03)
    assert abs(slope) > 0.3


def test_a_pooled_model_simulates_studies_at_any_coefficients():
    nets = {"a": nx.gnm_random_graph(10, 9, seed=0), "b": nx.gnm_random_graph(10, 30, seed=0)}
    fit = jm.fit_pooled(jm.ERGM("edges"), nets, {"group": list("xy")}, robust=False)
    drawn = jm.simulate(fit.model, nets, [0, -np.log(4)], 200, output="statistics")
    np.testing.assert_allclose(drawn["edges"].groupby("network").mean(), [22.5, 9], atol=1)
