"""The thesis's estimator against exact laws, SciPy's maximum and SciPy's hull."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.spatial import ConvexHull
from scipy.stats import chisquare

import jaxmle as jm
from jaxmle import markov, thesis
from tests.small_graphs import all_graphs, edges_and_triangles, maximum_likelihood, pairs

CHAINS = 40_000
LEVEL = 1e-4
SLOW = pytest.mark.slow
KEY = jax.random.key(0)
KEYS = jax.random.split(KEY, 30)
THREE_DOWN = [1] * 12 + [-1] * 3
FIGURE_1 = jm.Network([(0, 1), (0, 2), (1, 2), (2, 3)])
EMPTY = jm.Network([], size=10)


def p_value(draws, statistics, law):
    """Of Pearson's test, given each state's statistics and probability."""
    drawn = np.asarray(draws.statistics[:, 0], float)
    both = np.concatenate([statistics, drawn]).round(3)
    cells = np.unique(both, axis=0, return_inverse=True)[1]
    expected = np.bincount(cells[: len(law)], law, cells.max() + 1) * len(drawn)
    counts = np.bincount(cells[len(law) :], minlength=len(expected))
    assert not counts[expected == 0].any()
    return chisquare(counts[expected > 0], expected[expected > 0]).pvalue


@pytest.mark.parametrize(
    ("lockstep", "x64"), [(True, False), pytest.param(True, True, marks=SLOW), (False, False)]
)
def test_short_chains_on_graphs_have_the_exact_law(lockstep, x64):
    model, psi = jm.ERGM("edges + triangle", sampler="glauber"), [0.5, -0.5]
    chain = markov.ergm(model, FIGURE_1, psi)
    statistics = edges_and_triangles(all_graphs(pairs(4), False))
    with jax.enable_x64(x64):
        family = thesis.edges_triangles(FIGURE_1) if lockstep else model.on(FIGURE_1)
        for steps in (1, 5, 200):
            draws = thesis.draw(KEY, family, psi, n=CHAINS, steps=steps)
            assert p_value(draws, statistics, markov.distribution(chain, 0b101011, steps)) > LEVEL
        draws = thesis.draw(KEY, family, psi, n=CHAINS, steps=4)
        assert p_value(draws, statistics, markov.distribution(chain, 0b101011, 5)) < LEVEL


@SLOW
def test_lockstep_reaches_the_last_of_32_nodes():
    family = thesis.edges_triangles(jm.Network([], size=32))
    draws = thesis.draw(KEY, family, [30.0, 0.0], n=3, steps=20_000)
    np.testing.assert_array_equal(draws.statistics[:, 0], [[496, 4960]] * 3)


@pytest.mark.parametrize(("sampler", "steps"), [("glauber", 40), ("exact", 1)])
def test_short_chains_of_spins_have_the_exact_law(sampler, steps):
    chain, statistics = markov.curie_weiss(15, 1.1), (2 * np.arange(16)[:, None] - 15) ** 2 / 30
    law = markov.distribution(chain, 12, 10**6 if sampler == "exact" else steps)
    family = jm.CurieWeiss(sampler=sampler).on(THREE_DOWN)
    assert p_value(thesis.draw(KEY, family, [1.1], n=CHAINS, steps=steps), statistics, law) > LEVEL


@pytest.mark.parametrize(
    ("family", "psi", "exact"),
    [
        (jm.CurieWeiss(sampler="glauber").on(THREE_DOWN), [0.8], [1.11870355]),
        pytest.param(
            thesis.edges_triangles(FIGURE_1), [1.0, -0.5], [1.27500912, -0.64683968], marks=SLOW
        ),
    ],
)
def test_replicates_centre_on_the_exact_estimate(family, psi, exact):
    found = jax.jit(jax.vmap(lambda key: thesis.estimate(key, family, psi, n=2000, steps=300)))(
        KEYS
    )
    assert found.inside.all()
    error = found.theta.std(0, ddof=1) / np.sqrt(len(KEYS))
    assert (np.abs(found.theta.mean(0) - np.array(exact)) < 4 * error).all()
    assert (error < 0.03).all()


@pytest.mark.parametrize(("psi", "steps"), [(0.6, 500), (1.1, 20)])
def test_replicates_scatter_as_the_limit_says(psi, steps):
    model, keys = jm.CurieWeiss(sampler="glauber"), jax.random.split(KEY, 400)
    folded = markov.lumped(markov.curie_weiss(15, psi), abs(2 * np.arange(16) - 15))
    law = markov.distribution(folded, 7, steps)
    limit = thesis.limit(jm.exact.census(model, [1] * 15), [psi], [2.7], law=law)
    assert (abs(limit.theta[0] - 1.11870355) < 1e-6) == (steps == 500)
    family, spread = model.on([1] * 15), np.sqrt(limit.cov[0, 0] / 2000)
    found = jax.vmap(lambda k: thesis.estimate(k, family, [psi], [2.7], n=2000, steps=steps))(keys)
    assert found.theta.mean() == pytest.approx(limit.theta[0], abs=4 * spread / 400**0.5)
    assert found.theta.std() == pytest.approx(spread, rel=4 / 800**0.5)


def test_the_limit_needs_a_maximum_and_a_law():
    census = jm.exact.census(jm.CurieWeiss(), [1] * 15)
    assert np.isnan(thesis.limit(census, [1.0], [7.5]).theta).all()
    with pytest.raises(jm.InputError, match="8 probabilities"):
        thesis.limit(census, [1.0], [2.7], law=[0.5, 0.5])


def test_the_maximum_is_that_of_the_monte_carlo_likelihood():
    family, psi = thesis.edges_triangles(EMPTY), np.array([0.5, -0.5])
    draws = thesis.draw(KEY, family, psi, n=1000, steps=500)
    shift, _ = maximum_likelihood(np.asarray(draws.statistics[:, 0], float), np.array([21, 9]))
    np.testing.assert_allclose(
        thesis.maximise(family, draws, [21, 9]).theta, psi + shift, atol=1e-4
    )


@pytest.mark.parametrize(
    ("psi", "x64"),
    [
        ((0.5, 0.5), False),
        *(pytest.param(psi, False, marks=SLOW) for psi in [(0.5, -0.5), (-1, -1), (-1, 0.4)]),
        *(pytest.param(psi, True, marks=SLOW) for psi in [(0.5, 0.5), (0, 0)]),
    ],
)
def test_inside_means_strictly_inside_the_hull(psi, x64):
    with jax.enable_x64(x64):
        family = thesis.edges_triangles(EMPTY)
        draws = thesis.draw(KEY, family, psi, n=1000, steps=500)
        hull = ConvexHull(np.asarray(draws.statistics[:, 0], float))
        corners = hull.points[hull.vertices]
        near = np.random.default_rng(0).dirichlet(np.full(len(corners), 0.2), 200) @ corners
        observed = np.concatenate([near.round(), (30 * near).round() / 30])
        found = jax.vmap(lambda one: thesis.maximise(family, draws, one))(jnp.array(observed))
    inside = (observed @ hull.equations[:, :2].T + hull.equations[:, 2]).max(1) < -1e-9
    np.testing.assert_array_equal(found.inside, inside)
    np.testing.assert_array_equal(np.isfinite(found.theta).all(1), inside)


def test_draws_on_a_line_have_no_inside():
    family = thesis.edges_triangles(EMPTY)
    draws = thesis.draw(KEY, family, [-1.0, -40.0], n=1000, steps=500)
    assert not thesis.maximise(family, draws, [10, 0]).inside


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"n": 0}, "n must"),
        ({"steps": 1.5}, "steps must"),
        ({"steps": -1}, "steps must"),
        ({"psi": [0.0]}, "psi has shape"),
        ({"observed": [1.0]}, "observed has shape"),
    ],
)
def test_bad_arguments_are_named(changed, message):
    arguments = {"psi": [0.0, 0.0], "n": 1000, "steps": 5} | changed
    with pytest.raises(jm.InputError, match=message):
        thesis.estimate(KEY, thesis.edges_triangles(EMPTY), **arguments)


@pytest.mark.parametrize("network", [jm.Network([], size=33), jm.Network([(0, 1)], directed=True)])
def test_other_networks_are_sent_to_the_general_model(network):
    with pytest.raises(jm.InputError, match="use ERGM"):
        thesis.edges_triangles(network)
