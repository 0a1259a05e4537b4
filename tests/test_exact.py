"""The public functions of `jaxmle.exact`."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog
from scipy.special import expit, logsumexp, softmax

import jaxmle as jm
from jaxmle import exact
from tests.small_graphs import all_graphs, edges_and_triangles, pairs

TRIANGLES = jm.ERGM("edges + triangle")
NET = jm.Network([(0, 1), (0, 2), (1, 2), (2, 3)], size=5)
STATISTICS = edges_and_triangles(all_graphs(pairs(5), False))


def test_functions_of_theta_agree_with_brute_force():
    grid = np.random.default_rng(0).normal(size=(2, 3, 2))
    log_z = logsumexp(grid @ STATISTICS.T, -1)
    for source in ((TRIANGLES, NET), (exact.census(TRIANGLES, NET),)):
        assert exact.log_normaliser(*source, grid) == pytest.approx(log_z)
        assert exact.log_likelihood(*source, grid) == pytest.approx(grid @ [4, 1] - log_z)
        mean = softmax(grid @ STATISTICS.T, -1) @ STATISTICS
        assert exact.expected_statistics(*source, grid) == pytest.approx(mean)
        by_name = {"triangle": grid[0, 0, 1], "edges": grid[0, 0, 0]}
        assert exact.log_normaliser(*source, theta=by_name) == pytest.approx(log_z[0, 0])


def test_independent_dyads_at_any_size():
    model, net = jm.ERGM("edges"), jm.Network([(0, 1)], size=1000, unknown=[(2, 3)])
    assert exact.log_normaliser(model, net, -3) == pytest.approx(499_500 * np.logaddexp(0, -3))
    assert exact.expected_statistics(model, net, -3) == pytest.approx([499_500 * expit(-3)])
    assert exact.log_likelihood(model, net, -3) == pytest.approx(
        -3 - 499_499 * np.logaddexp(0, -3), abs=1e-7
    )
    with pytest.raises(jm.InputError, match="too many states"):
        exact.census(model, net)


def test_an_infinite_offset_leaves_graphs_out():
    model, free = (
        jm.ERGM("edges + offset(triangle)", offset_coef=[-np.inf]),
        STATISTICS[STATISTICS[:, 1] == 0, 0],
    )
    net = jm.Network([], size=5)
    assert exact.log_normaliser(model, net, 0.3) == pytest.approx(logsumexp(0.3 * free))
    assert exact.probability_of_no_mle(model, net, 0) == pytest.approx(np.isin(free, [0, 6]).mean())


@pytest.mark.parametrize(
    ("size", "chances"),
    [
        (10, [0.248047, 0.194760, 0.233810, 0.720980]),
        (15, [0.392822, 0.288344, 0.180115, 0.662519]),
        (100, [0.079589, 0.056415, 0.008176, 0.127322]),
    ],
)
def test_curie_weiss_without_an_mle(size, chances):
    found = exact.probability_of_no_mle(jm.CurieWeiss(), np.ones(size), [0, 0.5, 1.1, 2])
    assert found == pytest.approx(chances, abs=1e-6)


def test_several_rows_lack_an_mle_only_at_one_end():
    found = exact.probability_of_no_mle(jm.CurieWeiss(), np.ones((3, 4)), 0)
    assert found == pytest.approx((2 / 16) ** 3 + (6 / 16) ** 3)


def test_curie_weiss_mean():
    assert exact.expected_statistics(jm.CurieWeiss(), np.ones(100), 1.5) == pytest.approx(
        [36.226025]
    )


def test_graphs_without_an_mle():
    def on_boundary(point):
        cone = np.unique(STATISTICS, axis=0) - point
        return linprog(cone.sum(0), cone, 0 * cone[:, 0], bounds=(-1, 1)).fun < -1e-9

    points, counts = np.unique(STATISTICS, axis=0, return_counts=True)
    chance = softmax(np.log(counts) + points @ [0.2, -0.4]) @ [on_boundary(p) for p in points]
    assert exact.probability_of_no_mle(TRIANGLES, NET, [0.2, -0.4]) == pytest.approx(chance)


def test_a_census_from_a_table(data):
    path = data.parent / "reference" / "edges-triangles-10-nodes.csv"
    if not path.exists():
        pytest.skip("the table of all graphs on 10 nodes is absent")
    table = pd.read_csv(path)
    census = exact.Census(table[["edges", "triangles"]], np.log(table["count"]))
    assert exact.log_normaliser(census, [0.5, 0.5]) == pytest.approx(83.02890101, abs=1e-8)
    chances = exact.probability_of_no_mle(census, [[0.5, 0.5], [0, 0], [-1, -1]])
    assert chances == pytest.approx([0.93222, 0.00055, 0.62184], abs=1e-5)
    found = exact.mle(census, observed=[22, 15])
    assert [*found.coef, found.loglik] == pytest.approx(
        [-0.28145437, 0.12172248, -31.11884713], abs=1e-8
    )
    assert exact.mle(census, observed=[10, 0]).coef.tolist() == pytest.approx(
        [-0.79174, -np.inf], abs=1e-5
    )
    assert exact.mle(census, observed=[44, 112]).status == "boundary"


def test_mle_inverts_the_mean():
    mean = exact.expected_statistics(TRIANGLES, NET, [0.4, -0.7])
    found = exact.mle(TRIANGLES, NET, observed=mean)
    assert found.coef.to_dict() == pytest.approx({"edges": 0.4, "triangle": -0.7})
    assert exact.mle(TRIANGLES, NET).coef.equals(jm.fit(TRIANGLES, NET).coef)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: exact.mle(exact.Census([[0], [1]], [0, 0])), "observed="),
        (lambda: exact.mle(exact.Census([0, 1], [0, 0])), "shaped"),
        (lambda: exact.mle(exact.Census([[0], [1]], [0, -np.inf])), "count of 0"),
        (lambda: exact.log_normaliser(TRIANGLES, NET, [0]), "each of: edges, triangle"),
        (lambda: exact.log_normaliser(TRIANGLES, NET), "theta needs"),
        (lambda: exact.census(TRIANGLES, jm.Network([], size=9)), "out of reach"),
        (lambda: exact.pseudo_likelihood(jm.CurieWeiss(), [1, -1]), "needs an ERGM"),
        (
            lambda: exact.pseudo_likelihood(jm.ERGM("triangle", constraints="edges"), NET),
            "constraint",
        ),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(jm.InputError, match=message):
        call()


def test_the_pseudo_likelihood_is_a_logistic_regression():
    a = nx.to_numpy_array(nx.karate_club_graph(), weight=None)
    upper = np.triu_indices(34, 1)
    change = np.column_stack([np.ones(561), (a @ a)[upper]])
    found = exact.pseudo_likelihood(TRIANGLES, a)
    chance = expit(change @ found.coef)
    assert (a[upper] - chance) @ change == pytest.approx([0, 0], abs=1e-8)
    information = change.T @ ((chance * (1 - chance))[:, None] * change)
    assert found.cov.to_numpy() == pytest.approx(np.linalg.inv(information))


def test_no_pseudo_likelihood_estimate_though_there_is_an_mle():
    found = exact.pseudo_likelihood(TRIANGLES, jm.Network([(0, 1), (0, 2), (1, 2), (2, 3)]))
    assert found.coef.tolist() == [np.inf, -np.inf]


@pytest.mark.parametrize(
    ("name", "formula", "coef"),
    [
        (
            "faux.mesa.high",
            "edges + nodematch('Grade') + gwesp(0.5, fixed=TRUE)",
            [-6.306394746, 2.061227553, 1.360718886],
        ),
        ("samplike", "edges + mutual + ttriple", [-2.5373265030, 2.2301511904, 0.1909419991]),
    ],
)
def test_the_pseudo_likelihood_agrees_with_statnet(data, name, formula, coef):
    """The values are those of ergm(net ~ formula, estimate="MPLE") in ergm 4.12."""
    net = jm.read_network(
        data / name / "edges.csv", nodes=data / name / "nodes.csv", directed=name == "samplike"
    )
    assert exact.pseudo_likelihood(jm.ERGM(formula), net).coef.tolist() == pytest.approx(
        coef, abs=1e-5
    )
