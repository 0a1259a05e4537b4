"""`solve` against the enumerated estimates of a model on six nodes."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import optax
import pytest

import jaxmle as jm
from tests.small_graphs import all_graphs, edges_and_triangles, maximum_likelihood, pairs

STATISTICS = edges_and_triangles(all_graphs(pairs(6), directed=False))
TIES = [(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (4, 5), (0, 5)]
FAMILY = jm.ERGM("edges + triangle").on(jm.Network(TIES))
KEY = jax.random.key(0)
slow = pytest.mark.slow


def assert_right(solution, observed):
    """Within four times the Monte Carlo error that the default precision allows."""
    theta, stderr = maximum_likelihood(STATISTICS, np.array(observed))
    assert solution.status == "converged"
    np.testing.assert_array_less(np.abs(solution.theta - theta), 4 * 0.05 * stderr)
    np.testing.assert_allclose(np.sqrt(np.diag(solution.cov)), stderr, rtol=0.15)
    np.testing.assert_array_less(np.diag(solution.mc_cov), 0.05**2 * np.diag(solution.cov))


@pytest.mark.parametrize("x64", [False, pytest.param(True, marks=slow)])
def test_under_jit_and_vmap_each_member_gets_its_own_estimate_or_status(x64):
    targets = [[7.0, 1.0], [8.0, 3.0], [4.0, 0.5], [5.0, 0.0]]
    with jax.enable_x64(x64):
        many = jax.jit(jax.vmap(jm.solve, (0, None, 0)))
        arguments = jax.random.split(KEY, len(targets)), FAMILY, jnp.array(targets)
        solutions, again = jax.device_get((many(*arguments), many(*arguments)))
    assert solutions.theta.dtype == (np.float64 if x64 else np.float32)
    np.testing.assert_array_equal(solutions.theta, again.theta)
    for member, observed in enumerate(targets[:3]):
        assert_right(jax.tree.map(lambda leaf, k=member: leaf[k], solutions), observed)
    assert solutions.status[3] == "boundary"
    assert np.isnan(solutions.theta[3]).all()


@slow
@pytest.mark.parametrize(
    ("optimizer", "x64"),
    [(optax.adam(0.1), False), (optax.sgd(0.3), True), (optax.lbfgs(), False)],
    ids=["adam", "sgd", "lbfgs"],
)
def test_an_optax_optimiser_finds_the_same_estimate(optimizer, x64):
    with jax.enable_x64(x64):
        solution = jax.device_get(jm.solve(KEY, FAMILY, optimizer=optimizer))
    assert_right(solution, [7.0, 1.0])


@slow
def test_too_few_rounds_give_a_status_and_no_numbers():
    solution = jm.solve(KEY, FAMILY, precision=0.001, max_rounds=2)
    assert solution.status == "out_of_budget"
    assert np.isnan(solution.theta).all()


@slow
def test_too_little_room_gives_a_status_and_no_numbers():
    family = jm.ERGM("edges + kstar(2)").on(nx.gnm_random_graph(30, 60, seed=0))
    most = np.bincount(family.ties[:60].ravel()).max()
    solution = jm.solve(KEY, replace(family, layout=replace(family.layout, width=int(most))))
    assert solution.status == "out_of_room"
    assert np.isnan(solution.theta).all()


@pytest.mark.parametrize("argument", ["observed", "init"])
def test_an_argument_of_the_wrong_length_is_refused(argument):
    with pytest.raises(jm.InputError, match=f"{argument} has shape"):
        jm.solve(KEY, FAMILY, **{argument: [1.0, 2.0, 3.0]})
