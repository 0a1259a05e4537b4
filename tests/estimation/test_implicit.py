"""Derivatives of `solve`, against finite differences of enumerated estimates."""

from copy import deepcopy

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.optimize import root
from scipy.special import softmax

import jaxmle as jm
from tests.estimation.enumerated import (
    GRAPHS,
    INPUTS,
    PAIRS,
    SPREAD,
    TIES,
    Case,
    assert_near,
    differences,
)
from tests.small_graphs import geometric, total

KEY = jax.random.key(0)
PRECISE = {"precision": 0.01, "derivative_draws": 2**15}
SHARE = 0.06
"""An estimate that is off by 0.01 standard errors, and covariances from 2¹⁵ draws, give most
derivatives an error of one or two per cent. Small ones have up to 7%, and are `averaged`."""
slow = pytest.mark.slow


def averaged(function):
    """The mean of eight runs."""
    runs = [function(key) for key in jax.random.split(KEY, 8)]
    return jax.tree.map(lambda *leaves: np.mean(leaves, 0), *runs)


def solve(case, key, inputs):
    def ridge(theta):
        return inputs["ridge"] * (theta @ theta) / 2

    penalty = ridge if "ridge" in inputs else None
    return jm.solve(key, case.family(inputs), inputs.get("observed"), penalty=penalty, **PRECISE)


@slow
def test_under_jit_and_vmap_each_member_gets_its_own_gradient():
    """At the defaults. The spread over keys gives the Monte Carlo error."""
    case, repeats = Case(), 12
    members = [INPUTS | {"ridge": 0.5}, INPUTS | {"w": INPUTS["w"][::-1], "ridge": 2.0}]

    def loss(key, inputs):
        solution = jm.solve(key, case.family(inputs), penalty=lambda x: inputs["ridge"] * x @ x / 2)
        return solution.theta.sum()

    batch = jax.tree.map(lambda *leaves: jnp.array(leaves * repeats), *members)
    found = jax.jit(jax.vmap(jax.grad(loss, 1)))(jax.random.split(KEY, 2 * repeats), batch)
    for k, inputs in enumerate(members):
        for name, exact in differences(lambda x: case.estimate(x).sum(), inputs).items():
            values = np.asarray(found[name])[k::2]
            error = values.std(0, ddof=1) / np.sqrt(repeats)
            np.testing.assert_array_less(np.abs(values.mean(0) - exact), 5 * error)
            assert error.max() < 0.1 * np.abs(exact).max()


@slow
@pytest.mark.parametrize(
    ("case", "more", "jacobian", "x64"),
    [
        (Case(), {"observed": np.array([5.0, 1.5, 0.5, 4.0])}, jax.jacfwd, False),
        (Case(unknown=((0, 3), (3, 4))), {"ridge": 0.5}, jax.jacrev, False),
        (Case(taper=1.5), {"taper": 1.0, "ridge": 0.5}, jax.jacrev, True),
    ],
    ids=["observed", "missing", "tapered"],
)
def test_the_jacobians_of_the_estimate_and_of_its_covariance(case, more, jacobian, x64):
    inputs = deepcopy(INPUTS | more)  # JAX remembers the precision in which it first saw an array
    with jax.enable_x64(x64):
        derivatives = jax.jit(jacobian(lambda key, inputs: solve(case, key, inputs)[:2], 1))
        theta, cov = averaged(lambda key: derivatives(key, inputs))
    assert_near(theta, differences(case.estimate, inputs), SHARE)
    # Third moments are noisier.
    assert_near(cov, differences(case.covariance, inputs, 1e-3), 3 * SHARE)


@slow
def test_the_derivative_for_a_decay_and_the_second_derivative():
    curved = jm.ERGM("edges + gwesp").on(jm.Network(TIES))

    def exact(decay):
        statistics = np.c_[total(GRAPHS), total(GRAPHS * geometric(GRAPHS @ GRAPHS, decay))] / 2
        centred = statistics - statistics[Case().like_data]
        return root(lambda theta: softmax(centred @ theta) @ centred, np.zeros(2), tol=1e-13).x

    def estimate(decay, key):
        family = jm.Fixed(curved, {2: decay})
        return jm.solve(key, family, **PRECISE).theta

    @jax.jit
    def derivatives(key):
        return jax.jvp(lambda decay: jax.jacfwd(estimate)(decay, key), (0.3,), (1.0,))

    first, second = averaged(derivatives)
    down, here, up = map(exact, (0.299, 0.3, 0.301))
    np.testing.assert_allclose(first, (up - down) / 0.002, rtol=SHARE)
    np.testing.assert_allclose(second, (up - 2 * here + down) / 1e-6, rtol=3 * SHARE)


@slow
def test_a_failed_member_spoils_a_shared_gradient_only_if_its_estimate_is_used():
    fine, boundary, void = [5.0, 1.5, 0.5, 4.0], [5.0, 0.0, 0.5, 4.0], [5.0, np.nan, 0.5, 4.0]

    @jax.jit
    @jax.grad
    def gradient(w, targets, used):
        family = Case().family(INPUTS | {"w": w})
        thetas = jax.vmap(lambda observed: jm.solve(KEY, family, observed).theta)(targets)
        return (jnp.where(used[:, None], thetas, 0) ** 2).sum()

    targets, first = np.array([fine, boundary, void]), np.array([True, False, False])
    alone = gradient(INPUTS["w"], np.array([fine] * 3), first)
    assert np.abs(alone).min() > 0
    np.testing.assert_array_equal(gradient(INPUTS["w"], targets, first), alone)
    assert np.isnan(gradient(INPUTS["w"], targets, np.array([True, True, False]))).all()


def test_many_observations_of_spins():
    spins = np.where(np.random.default_rng(0).random((40, 12)) < 0.7, 1, -1)
    family = jm.CurieWeiss().on(spins)
    values = (2.0 * np.bitwise_count(np.arange(2**12)) - 12) ** 2 / 24

    def exact(inputs):
        def score(theta):
            return 40 * (inputs["s"] - softmax(theta * values) @ values) - inputs["ridge"] * theta

        return root(score, 0.5, tol=1e-13).x[0]

    def estimate(inputs):
        ridge = jax.tree_util.Partial(lambda weight, x: weight * (x @ x) / 2, inputs["ridge"])
        return jm.solve(KEY, family, inputs["s"][None], penalty=ridge, **PRECISE).theta[0]

    inputs = {"s": np.array(1.5), "ridge": np.array(30.0)}
    assert_near(jax.grad(estimate)(inputs), differences(exact, inputs), SHARE)


@slow
def test_a_valued_model():
    """Independent Poisson counts, so that the estimate is a Poisson regression's."""
    counts = np.array([3, 1, 0, 2, 5, 0, 1, 1, 4, 2])
    net = jm.Network(PAIRS, weights=counts)

    def exact(inputs):
        design = np.c_[np.ones(10), inputs["w"]]
        return root(lambda theta: (counts - np.exp(design @ theta)) @ design, [0, 0], tol=1e-13).x

    def estimate(inputs):
        model = jm.ERGM("sum + nonzero + edgecov('w')", reference="Poisson")
        family = jm.Fixed(model.on(net.with_covariates(w=SPREAD @ inputs["w"])), {1: 0.0})
        return jm.solve(KEY, family, **PRECISE).theta

    inputs = {"w": INPUTS["w"]}
    assert_near(jax.jit(jax.jacrev(estimate))(inputs), differences(exact, inputs), SHARE)


def test_the_arguments_of_a_custom_model_have_gradients_but_its_closure_is_refused():
    rows, weights = np.array([[0, 1, 1], [1, 1, 0], [0, 1, 0]]), jnp.array([0.5, 1.0, -1.0])

    def log_likelihood(model):
        return jm.log_likelihood(KEY, model.on(rows), [1.0], draws=2048, rungs=0)

    passed = jax.grad(lambda w: log_likelihood(jm.CustomModel(jnp.dot, arguments=(w,))))(weights)
    np.testing.assert_allclose(passed, rows.sum(0) - 3 * jax.nn.sigmoid(weights), atol=0.05)
    with jm.lockstep(), pytest.raises(jm.InputError, match="closes over"):  # else JAX refuses
        jax.jacfwd(lambda w: log_likelihood(jm.CustomModel(lambda x: x @ w)))(weights)


class Coin(jm.Family):
    """A family that does not say how its statistic depends on its array."""

    worth: jax.Array
    parameters = 1
    sweep = 1

    def start(self):
        return self.worth

    def statistics(self, state):
        return state[None]

    def step(self, tuning, state, words):
        return self.worth * (words[0] / 2.0**32 < jax.nn.sigmoid(tuning[0] * self.worth))

    def conditionals(self, start, key):
        raise NotImplementedError


def test_what_cannot_be_differentiated_is_refused():
    def mean(worth, theta):
        return jm.expected_statistics(KEY, Coin(worth), theta)[0]

    with pytest.raises(jm.InputError, match="no derivative with respect to the arrays of a Coin"):
        jax.jit(jax.grad(mean))(2.0, jnp.zeros(1))
    variance = jax.jit(jax.grad(mean, 1))(2.0, jnp.zeros(1))
    np.testing.assert_allclose(variance, 1, atol=0.01)


def test_the_plain_likelihood_ratio_refuses_covariates():
    family = jm.ERGM("edges").on(jm.Network(TIES))
    draws = jm.Draws(jnp.ones((2, 3, 1)), jnp.zeros(1), None, None)

    def ratio(value):
        scaled = eqx.tree_at(lambda f: f.terms[0].value, family, value)
        return jm.log_likelihood_ratio(jnp.ones(1), scaled, draws, jnp.ones(1))

    with pytest.raises(jm.InputError, match=r"jaxmle\.approximate"):
        jax.grad(ratio)(1.0)
