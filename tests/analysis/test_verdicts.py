"""Sampled fits give the right answer or the right verdict."""

import itertools

import jax
import networkx as nx
import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp

import jaxmle as jm
from benchmarks import verdicts

TRIANGLES = jm.ERGM("edges + triangle")


def sampled(model, network, **options):
    return jm.fit(model, network, method="mcmc", **options)


def without_one_tie(nodes):
    return jm.Network(list(itertools.combinations(range(nodes), 2))[1:], size=nodes)


@pytest.mark.parametrize("seed", range(3))
def test_an_estimate_is_found_where_the_pseudo_likelihood_has_none(seed):
    fit = sampled(TRIANGLES, jm.Network([(0, 1), (0, 2), (1, 2), (2, 3)]), seed=seed)
    assert fit.status == "converged"
    assert np.abs((fit.coef - [1.27500912, -0.64683968]) / fit.stderr).max() < 0.2


@pytest.mark.parametrize("nodes", [6, 10, 14])
def test_no_finite_estimate_though_no_statistic_is_at_its_bound(nodes):
    fit = sampled(TRIANGLES, without_one_tie(nodes))
    assert fit.status == "boundary"
    assert fit.coef.tolist() == [np.inf, -np.inf]


@pytest.mark.parametrize("seed", range(3))
def test_the_rest_is_estimated_on_the_face(seed):
    fit = sampled(TRIANGLES, nx.cycle_graph(10), seed=seed)
    assert fit.status == "boundary"
    assert fit.coef["triangle"] == -np.inf
    assert abs(fit.coef["edges"] + 0.79174) < 0.2 * fit.stderr["edges"]


@pytest.mark.parametrize("nodes", [6, 20])
@pytest.mark.parametrize(("graph", "sign"), [(nx.empty_graph, -1), (nx.complete_graph, 1)])
def test_empty_and_complete_graphs_are_boundaries(graph, sign, nodes):
    fit = sampled(TRIANGLES, graph(nodes))
    assert fit.status == "boundary"
    assert fit.coef.tolist() == [sign * np.inf] * 2


def test_a_count_that_no_chain_gets_off_zero_is_at_its_bound():
    fit = sampled(jm.ERGM("edges + degree(c(1, 30))"), nx.gnm_random_graph(200, 150, seed=1))
    assert fit.coef["degree30"] == -np.inf
    assert np.isfinite(fit.coef[["edges", "degree1"]]).all()


@pytest.mark.slow
def test_a_range_of_degrees_that_covers_every_node_is_a_boundary():
    fit = sampled(jm.ERGM("edges + degree(2:5)"), nx.havel_hakimi_graph([2, 3, 4, 3] * 10))
    assert fit.status == "boundary"


@pytest.mark.slow
def test_the_decay_of_a_term_at_its_bound_could_be_anything():
    fit = sampled(jm.ERGM("edges + gwesp(0.5)"), nx.cycle_graph(20))
    assert fit.coef["gwesp"] == -np.inf
    assert np.isnan(fit.coef["gwesp.decay"])


@pytest.mark.slow
def test_chains_cross_a_degree_that_never_occurs():
    # Held to its side of the gap, the hub would give an estimate of edges that is far off.
    model = jm.ERGM("edges + degree(3:4)")
    star = jm.Network([(0, 1), (0, 2), (0, 3), (0, 4), (0, 5), (1, 2), (3, 4), (5, 6)])
    exact, fit = jm.fit(model, star), sampled(model, star)
    assert fit.coef.tolist()[1:] == [-np.inf] * 2
    assert abs(fit.coef - exact.coef)["edges"] < 0.2 * exact.stderr["edges"]
    assert fit.stderr["edges"] == pytest.approx(exact.stderr["edges"], rel=0.1)
    assert fit.loglik == pytest.approx(exact.loglik, abs=0.1)
    for draws in (
        fit.simulate(400, output="statistics"),
        jm.simulate(model, star, fit.coef, 400, output="statistics"),
    ):
        assert not draws[["degree3", "degree4"]].to_numpy().any()
        assert draws["edges"].std() == pytest.approx(1 / exact.stderr["edges"], rel=0.2)
    assert sampled(model, star, init=fit.coef).status == "boundary"


@pytest.mark.slow
def test_gaps_that_chains_cannot_cross_are_named():
    with pytest.raises(jm.DegenerateError, match="never occur in the data: degree7, degree8"):
        sampled(jm.ERGM("edges + degree(1:20)"), nx.karate_club_graph())


@pytest.mark.slow
@pytest.mark.parametrize(("term", "seed"), [("gwesp", 5), ("gwesp", 6), ("gwdegree", 3)])
def test_a_decay_stops_at_zero(term, seed):
    model, graph = jm.ERGM(f"edges + {term}(0.5)"), nx.gnp_random_graph(6, 0.5, seed=seed)
    exact, fit = jm.fit(model, graph), sampled(model, graph)
    fixed = jm.fit(jm.ERGM(f"edges + {term}(0, fixed=TRUE)"), graph)
    np.testing.assert_allclose(exact.coef, [*fixed.coef, 0], atol=1e-6)
    assert fit.coef.iloc[-1] == 0
    assert (np.abs(fit.coef - exact.coef) < 0.2 * exact.stderr).all()
    np.testing.assert_allclose(fit.stderr, exact.stderr, rtol=0.2)
    assert fit.loglik == pytest.approx(fixed.loglik, abs=0.1)


@pytest.mark.slow
def test_a_decay_that_the_data_do_not_determine_is_named():
    with pytest.raises(jm.DegenerateError, match=r"gwesp.decay went to .* fixed=TRUE"):
        sampled(jm.ERGM("edges + gwesp(0.5)"), nx.windmill_graph(6, 3))


def test_a_penalty_gives_an_estimate_where_there_was_none():
    ring = nx.cycle_graph(6)
    census = jm.exact.census(TRIANGLES, ring)
    rows = census.statistics - census.observed
    best = minimize(
        lambda theta: logsumexp(census.log_counts + rows @ theta) + theta @ theta, [0, 0]
    )
    fit = jm.fit(TRIANGLES, ring, penalty=lambda theta: theta @ theta)
    assert (np.abs(fit.coef - best.x) < 0.2 * fit.stderr).all()
    assert fit.loglik == pytest.approx(-logsumexp(census.log_counts + rows @ fit.coef), abs=0.1)


def test_offsets_alone_are_nothing_to_fit():
    with pytest.raises(jm.InputError, match="every term is an offset"):
        jm.fit(jm.ERGM("offset(triangle, coef=0.1)"), nx.cycle_graph(20))


def test_infinite_along_a_combination():
    network = jm.Network([(0, 1), (3, 4)], size=6, attributes={"group": list("aaabbb")})
    assert sampled(jm.ERGM("edges + nodematch('group')"), network).coef.tolist() == [
        -np.inf,
        np.inf,
    ]


@pytest.mark.parametrize("scale", [1, 1e-7, 1e9])
def test_collinear_terms_are_named_whatever_their_units(scale):
    network = jm.as_network(nx.florentine_families_graph())
    network = network.with_attributes(x=np.full(network.size, scale))
    with pytest.raises(jm.CollinearError, match=r"of edges and nodecov\.x are linearly dependent"):
        sampled(jm.ERGM("edges + nodecov('x') + gwesp(0.3, fixed=TRUE)"), network)


def test_the_units_and_origin_of_a_covariate_change_neither_the_answer_nor_the_effort():
    model = jm.ERGM("edges + nodecov('x') + gwesp(0.3, fixed=TRUE)")
    network = jm.as_network(nx.florentine_families_graph())
    x = np.random.default_rng(0).normal(size=network.size)
    plain = sampled(model, network.with_attributes(x=x))
    for scale, origin in [(1e9, 0), (1e-9, 0), (1, 2000)]:
        fit = sampled(model, network.with_attributes(x=scale * x + origin))
        difference = (fit.coef * [1, scale, 1] - plain.coef) / plain.stderr
        assert np.abs(difference.iloc[1:]).max() < 0.25
        assert fit.steps < 4 * plain.steps


def test_a_degenerate_model_gets_evidence_and_advice_and_a_taper_repairs_it():
    network = nx.ring_of_cliques(5, 6)
    with pytest.raises(
        jm.DegenerateError, match=r"triangle [\d,]+ \(observed 100\).*taper"
    ) as error:
        jm.fit(TRIANGLES, network)
    assert error.value.status == "degenerate"
    fit = jm.fit(jm.ERGM("edges + triangle", taper=1), network)
    draws = np.asarray(
        jm.sample(jax.random.key(0), fit.problem.family, fit.coef.to_numpy()).statistics
    )
    assert np.all(np.abs(draws.mean((0, 1)) - [80, 100]) < 0.3 * draws.std((0, 1)))


def test_a_school_network_is_degenerate_until_it_is_tapered(data):
    folder = data / "faux.mesa.high"
    network = jm.read_network(folder / "edges.csv", nodes=folder / "nodes.csv")
    with pytest.raises(jm.DegenerateError):
        jm.fit(TRIANGLES, network)
    assert jm.fit(jm.ERGM("edges + triangle", taper=1), network).status == "converged"


def test_a_metastable_mode_is_not_mistaken_for_convergence():
    """Chains stay at these data for ages, but the complete graph outweighs all other graphs."""
    network = nx.watts_strogatz_graph(200, 6, 0.6, seed=4)
    with pytest.raises(jm.DegenerateError, match="nearly all the mass is at about edges 19,900"):
        jm.fit(TRIANGLES, network)


def test_solve_gives_each_member_its_own_status():
    family = TRIANGLES.on(jm.Network([(0, 1), (0, 2), (1, 2), (2, 3), (4, 5), (5, 6)], size=7))
    observed = np.array([[10.0, 3], [7, 0]])
    keys = jax.random.split(jax.random.key(0), 2)
    solution = jax.vmap(jm.solve, (0, None, 0))(keys, family, observed)
    assert [str(solution.status[k]) for k in range(2)] == ["converged", "boundary"]
    assert np.isfinite(solution.theta[0]).all()
    assert np.isnan(solution.theta[1]).all()


@pytest.mark.slow
def test_solve_names_collinear_and_degenerate_models():
    key = jax.random.key(0)
    assert jm.solve(key, jm.ERGM("edges + kstar(1)").on(nx.cycle_graph(9))).status == "collinear"
    assert jm.solve(key, TRIANGLES.on(nx.ring_of_cliques(5, 6))).status == "degenerate"


@pytest.mark.slow
def test_a_decay_that_runs_to_infinity_is_a_boundary():
    network = jm.Network([(0, 1), (0, 2), (0, 3), (1, 2), (3, 4)], size=6)
    model = jm.ERGM("gwdegree(1)")
    assert jm.fit(model, network).status == "boundary"
    fit = sampled(model, network)
    assert fit.status == "boundary"
    assert fit.coef["gwdegree.decay"] == np.inf


@pytest.mark.slow
def test_every_observation_on_seven_nodes():
    counts = verdicts.tally(verdicts.ours, verdicts.cases(7))
    assert counts["invented"] == counts["wrong"] == 0
    assert counts["found"] >= 0.95 * (counts["found"] + counts["missed"])


@pytest.mark.slow
def test_a_sample_of_observations_on_ten_nodes(data):
    counts = verdicts.tally(verdicts.ours, verdicts.cases(10, 40))
    assert counts["invented"] == counts["wrong"] == 0
    assert counts["found"] >= 0.95 * (counts["found"] + counts["missed"])


@pytest.mark.slow
def test_intervals_cover_as_often_as_the_exact_ones():
    sampled_share, exact_share = verdicts.coverage(400)
    assert abs(sampled_share - exact_share).max() < 0.015
