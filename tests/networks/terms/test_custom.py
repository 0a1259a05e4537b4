"""Users' own terms."""

import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pytest

import jaxmle as jm
from jaxmle import terms
from tests.networks.terms.brute_force import AGE, DISTANCE, SAME, network


def stars_change(graph, dyad):
    return graph.degree(dyad.i) + graph.degree(dyad.j) - 2 * dyad.present


def stars(adjacency):
    degrees = adjacency.sum(0)
    return (degrees * (degrees - 1)).sum() / 2


def triangles(adjacency):
    return jnp.trace(adjacency @ adjacency @ adjacency) / 6


def mixed_change(graph, dyad, age, group, distance):
    i, j = dyad.i, dyad.j
    ages = graph.sum_shared(i, j, lambda k: age[i] + age[j] + age[k])
    return [ages, (group[i] == group[j]) * distance[i, j]]


def mixed(a, age, group, distance):
    return [jnp.diag(a @ a @ a) @ age / 2, (a * (group[:, None] == group) * distance).sum() / 2]


ARRAYS = {"attributes": ["age", "group"], "covariates": "distance"}


@pytest.mark.parametrize("change", [mixed_change, None])
def test_statistics_with_attributes_and_covariates(change):
    graph = nx.gnp_random_graph(9, 0.5, seed=0)
    term = terms.custom(["ages", "near"], change, mixed, **ARRAYS)
    found = jm.statistics(jm.ERGM(term), network("undirected", list(graph.edges)))
    ages = AGE @ list(nx.triangles(graph).values())
    near = sum(SAME[tie] * DISTANCE[tie] for tie in graph.edges)
    assert found.to_dict() == pytest.approx({"ages": ages, "near": near})


def test_matrix_code_on_many_nodes():
    def statistic(a):
        degrees, paths = a.sum(0), jnp.einsum("ij,jk,ik->i", a, a, a)
        return [
            paths.sum() / 6,
            (a @ a).max(),
            degrees.min(),
            jax.nn.relu(degrees - 2).sum(),
        ]

    graph = nx.gnm_random_graph(80, 200, seed=0)
    a = nx.to_numpy_array(graph)
    found = jm.statistics(jm.ERGM(terms.custom(list("abcd"), statistic=statistic)), graph)
    np.testing.assert_allclose(found, statistic(a), rtol=1e-6)


def test_the_statistic_of_the_empty_graph_counts():
    def alone(a):
        return (a.sum(0) + a.sum(1) == 0).sum()

    model = jm.ERGM(terms.custom("alone", statistic=alone))
    assert jm.statistics(model, jm.Network([(1, 0)], size=5, directed=True))["alone"] == 3


@pytest.mark.parametrize("kind", ["undirected", "two_mode"])
def test_check_passes_a_right_term(kind):
    terms.check(terms.custom(["ages", "near"], mixed_change, mixed, **ARRAYS), network(kind))


def test_check_finds_a_change_that_forgets_the_present_tie():
    def forgetful(graph, dyad):
        return graph.degree(dyad.i) + graph.degree(dyad.j)

    with pytest.raises(jm.InputError, match=r"for the present tie .* see dyad\.present"):
        terms.check(terms.custom("stars", forgetful, stars), jm.Network([], size=40))


def test_check_finds_a_wrong_empty_statistic():
    def shifted(a):
        return stars(a) + len(a)

    nodes = jm.Network([], size=40)
    terms.check(terms.custom("stars", stars_change, shifted, empty=lambda n: n), nodes)
    with pytest.raises(jm.InputError, match="empty="):
        terms.check(terms.custom("stars", stars_change, shifted), nodes)


def test_a_fit_finds_the_enumerated_estimate_and_a_refit_traces_nothing():
    traces = []

    def change(graph, dyad):
        traces.append(dyad)
        return graph.count_shared(dyad.i, dyad.j)

    def fit(ties):
        model = jm.ERGM(terms.edges() + terms.custom("triangles", change, closes=True))
        return jm.fit(model, jm.Network(ties), method="mcmc")

    result = fit([(0, 1), (0, 2), (1, 2), (2, 3)])
    assert np.all(abs(result.coef - [1.27501, -0.64684]) < 0.2 * result.stderr)
    traces.clear()
    fit([(0, 1), (0, 3), (1, 3), (2, 3)])
    assert not traces


@pytest.mark.slow
def test_a_fit_of_a_function_of_the_adjacency_matrix():
    model = jm.ERGM(terms.edges() + terms.custom("triangles", statistic=triangles))
    result = jm.fit(model, jm.Network([(0, 1), (0, 2), (1, 2), (2, 3)]), method="mcmc")
    assert np.all(abs(result.coef - [1.27501, -0.64684]) < 0.2 * result.stderr)


def test_a_term_can_be_built_inside_jit():
    model = jm.ERGM(terms.custom("stars", statistic=lambda a: stars(a) + 7))
    assert jax.jit(lambda x: x * model.on(jm.Network([(0, 1)])).empty)(2.0) == 14


@pytest.mark.parametrize(
    ("term", "message"),
    [
        (terms.custom(["a", "b"], stars_change), "one number for each name"),
        (terms.custom("a", stars_change, empty=[1, 2]), "empty must be"),
        (terms.custom("a", stars_change, attributes="x"), "no attribute 'x'"),
        (terms.custom("a", statistic=stars), "limit is 256"),
        (terms.custom(stars_change), "name must be text"),
        ("custom('a', stars)", "must be a function"),
    ],
)
def test_errors(term, message):
    with pytest.raises(jm.InputError, match=message):
        jm.statistics(jm.ERGM(term), jm.Network([(0, 1)], size=257))


def test_operations_that_the_sampler_cannot_run_are_named():
    model = jm.ERGM(terms.custom("median", statistic=lambda a: jnp.median(a.sum(0))))
    with pytest.raises(jm.InputError, match="uses sort"):
        jm.statistics(model, jm.Network([(0, 1)], size=5))
