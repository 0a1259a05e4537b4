"""The exact solver on plain tables, against one large linear program and a general optimiser."""

import numpy as np
import pytest
from scipy.optimize import linprog, minimize
from scipy.sparse import csr_array
from scipy.special import expit, log_expit, logsumexp, softmax

from jaxmle.core.errors import InputError
from jaxmle.core.exact import Census, Logistic
from jaxmle.estimation import hull
from jaxmle.estimation.exact import DependentError
from jaxmle.estimation.exact_curved import supremum
from jaxmle.estimation.exact_likelihoods import likelihood
from tests.small_graphs import all_graphs, edges_and_triangles, pairs


def solve(form, size, target=None):
    return supremum(
        lambda eta: likelihood(form, eta, 1, target), np.zeros(size), np.ones(size, bool)
    )


def true_runaway(cone):
    """Which signs each coordinate takes among the δ with cone δ ≤ 0, or takes alone."""
    signs = []
    for aim in np.eye(cone.shape[1]):
        up, down = (
            linprog(-s * aim, cone, 0 * cone[:, 0], bounds=(-1, 1)).fun < -1e-9 for s in (1, -1)
        )
        alone = [sign for sign in (1.0, -1.0) if (sign * cone @ aim).max() <= 1e-12]
        signs.append([*alone, np.nan][0] if up and down else float(up) - float(down))
    return np.array(signs)


def highest(function, starts):
    return max(-minimize(lambda t: -function(t), s, options={"gtol": 1e-9}).fun for s in starts)


@pytest.fixture(scope="module")
def five_nodes():
    """Edges, triangles and two-stars of every graph."""
    graphs = all_graphs(pairs(5), False)
    degrees = graphs.sum(-1)
    return np.column_stack([edges_and_triangles(graphs), (degrees * (degrees - 1)).sum(-1) / 2])


def test_every_observation_gets_the_right_verdict_in_any_units(five_nodes):
    statistics, counts = np.unique(five_nodes, axis=0, return_counts=True)
    units = np.array([1e-9, 0.1, 1e11])
    for observed in statistics:
        found = solve(Census(statistics * units, np.log(counts), observed * units), 3)
        theta = found.theta * units
        np.testing.assert_array_equal(found.runaway, true_runaway(statistics - observed))
        # The supremum is where the mean is the observation, and θ is that far out.
        weights = softmax(five_nodes @ theta)
        assert weights @ five_nodes == pytest.approx(observed, abs=1e-8)
        assert found.value == pytest.approx(-logsumexp((five_nodes - observed) @ theta), abs=1e-8)
        if not found.runaway.any():
            information = np.cov(five_nodes.T, aweights=weights, ddof=0)
            assert found.cov * np.outer(units, units) == pytest.approx(np.linalg.inv(information))


def random_regression(seed):
    rng = np.random.default_rng(seed)
    size = rng.integers(2, 7)
    change = rng.integers(-2, 3, (3 * size, size)) * (rng.random((3 * size, size)) < 0.6)
    change = np.vstack([np.tri(size), change])
    sites = rng.integers(1, 3, len(change))
    on = rng.binomial(sites, expit(change @ rng.normal(0, 2, size)))
    return change, 1.0 * on, 1.0 * (sites - on)


@pytest.mark.parametrize("storage", [np.asarray, csr_array])
@pytest.mark.parametrize("as_target", [False, True])
def test_regressions_get_the_right_verdict(storage, as_target):
    kinds = set()
    for seed in range(50):
        change, on, off = random_regression(seed)
        size = change.shape[1]
        form = Logistic(storage(change), on, off, 0 * on, np.zeros(size))
        found = solve(form, size, on @ change if as_target else None)
        truth = true_runaway(np.vstack([change[off > 0], -change[on > 0]]))
        np.testing.assert_array_equal(found.runaway, truth)
        log_odds = change @ found.theta
        assert (on + off) * expit(log_odds) @ change == pytest.approx(on @ change, abs=1e-8)
        assert found.value == pytest.approx(
            on @ log_expit(log_odds) + off @ log_expit(-log_odds), abs=1e-8
        )
        weights = (on + off) * expit(log_odds) * expit(-log_odds)
        cov = np.linalg.pinv(change.T @ (weights[:, None] * change), 1e-10)
        assert np.diag(found.cov)[truth == 0] == pytest.approx(np.diag(cov)[truth == 0], rel=1e-5)
        kinds |= set(map(str, truth))
    assert kinds == {"0.0", "1.0", "-1.0", "nan"}


def test_missing_data_reach_the_supremum(five_nodes):
    statistics, rng, codes = five_nodes[:, :2], np.random.default_rng(0), np.arange(1024)
    distinct, group, counts = np.unique(statistics, axis=0, return_inverse=True, return_counts=True)
    kinds = set()
    for _ in range(60):
        unknown = (1 << rng.choice(10, rng.integers(1, 4), replace=False)).sum()
        agrees = (codes ^ rng.integers(1024)) & ~unknown == 0
        with np.errstate(divide="ignore"):
            completions = np.log(np.bincount(group.ravel(), agrees))
        found = solve(Census(distinct, np.log(counts), completions=completions), 2)

        def truth(theta, agrees=agrees):
            return logsumexp(statistics[agrees] @ theta) - logsumexp(statistics @ theta)

        assert found.value == pytest.approx(truth(found.theta), abs=1e-8)
        assert found.value > highest(truth, [np.zeros(2)]) - 1e-7
        assert found.runaway.any() == (np.abs(found.theta).max() > 10)
        kinds.add(bool(found.runaway.any()))
    assert kinds == {False, True}


@pytest.mark.parametrize("target", [[3, 5, 3], [-1, 0, 0], [10.001, 10, 30]])
def test_a_target_outside_the_hull_is_refused(five_nodes, target):
    with pytest.raises(InputError, match="no average of states"):
        solve(Census(five_nodes, np.zeros(1024)), 3, np.array(target, float))


@pytest.mark.parametrize("storage", [np.asarray, csr_array])
def test_one_smallest_dependency_is_reported_in_any_units(storage):
    a, b, c = np.random.default_rng(0).normal(size=(3, 30))
    change = np.column_stack([1e12 * a, b, c, 1e-9 * (a - c), 3 * b])
    with pytest.raises(DependentError) as error:
        solve(Logistic(storage(change), np.ones(30), np.ones(30), np.zeros(30), np.zeros(5)), 5)
    assert error.value.positions == [0, 2, 3]


@pytest.mark.parametrize("offset", [-700.0, -40.0, 700.0])
def test_a_large_offset_is_undone(five_nodes, offset):
    plain = solve(Census(five_nodes, np.zeros(1024), five_nodes.mean(0) + 0.1), 3)
    moved = solve(Census(five_nodes, offset * five_nodes[:, 1], five_nodes.mean(0) + 0.1), 3)
    assert moved.theta + np.array([0, offset, 0]) == pytest.approx(plain.theta, abs=1e-7)
    assert not moved.runaway.any()


def test_a_cone_of_many_rows_is_searched_in_full():
    """One row among thousands decides whether the classes can be separated."""
    x = np.linspace(-1, 1, 5000)
    rows, signs = np.column_stack([np.ones_like(x), x]), np.where(x < 0.3, 1.0, -1.0)
    assert not hull.recession(rows, signs)[1].any()
    signs[1234] = -1
    assert hull.recession(rows, signs)[1].all()
