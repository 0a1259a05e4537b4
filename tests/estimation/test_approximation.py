"""Values and gradients of the likelihood, log Z and the mean statistics, against enumeration."""

from copy import deepcopy

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from scipy.special import logsumexp

import jaxmle as jm
from tests.estimation.enumerated import GRAPHS, INPUTS, TIES, Case, assert_near, differences
from tests.small_graphs import edges_and_triangles, maximum_likelihood

KEY = jax.random.key(0)
POINT = INPUTS | {"theta": np.array([-0.8, 0.9, 0.4])}
NAMES = "log_likelihood", "log_normaliser", "expected_statistics"
PLAIN = jm.ERGM("edges + triangle").on(jm.Network(TIES))
CENTRED = edges_and_triangles(GRAPHS) - [5, 1]
slow = pytest.mark.slow


@pytest.mark.parametrize(
    ("case", "x64"),
    [
        (Case(), False),
        pytest.param(Case(unknown=((0, 3), (3, 4))), False, marks=slow),
        pytest.param(Case(taper=1.5), True, marks=slow),
    ],
    ids=["complete", "missing", "tapered"],
)
def test_values_and_gradients_beside_the_point_of_the_draws(case, x64):
    # Copies, since JAX remembers the precision in which it first saw an array.
    inputs = deepcopy(POINT) | ({"taper": 1.0} if case.taper else {})

    def values(inputs):
        near = jm.approximate(KEY, case.family(inputs), inputs["theta"] + 0.1, draws=4096)
        found = {name: getattr(near, name)(inputs["theta"]) for name in NAMES}
        return found, (found, near.mc_stderr)

    with jax.enable_x64(x64):
        slopes, (found, stderr) = jax.device_get(jax.jit(jax.jacrev(values, has_aux=True))(inputs))
    assert 0 < stderr < 0.01
    for name in NAMES:  # the errors of 2¹⁵ draws are about 0.01
        exact = getattr(case, name)
        np.testing.assert_allclose(found[name], exact(inputs), atol=0.05)
        assert_near(slopes[name], differences(exact, inputs), 0.06)


def test_far_from_the_draws_values_and_gradients_are_nan():
    near = jm.approximate(KEY, PLAIN, [0.0, 0.0])
    far = jnp.array([6.0, -6.0])
    assert near.effective_draws(far) < 32
    value, gradient = jax.value_and_grad(near.log_likelihood)(far)
    assert np.isnan([value, *gradient]).all()
    near.check(np.zeros((100, 2)))
    with pytest.raises(jm.InputError, match=r"2\.0% of the parameters"):
        near.check(np.r_[np.zeros((98, 2)), [far, far]])


@slow
def test_several_rows_of_psi_cover_the_region_between_them():
    rows = np.array([[a, b] for a in (0, -1.5, 1.5) for b in (0, -1.5, 1.5)])
    near = jm.approximate(KEY, PLAIN, rows, draws=1024)  # which leave errors of up to 0.027
    thetas = np.random.default_rng(0).uniform(-1.5, 1.5, (50, 2))
    exact = -logsumexp(thetas @ CENTRED.T, 1)
    np.testing.assert_allclose(jax.vmap(near.log_likelihood)(thetas), exact, atol=0.1)

    apart = [[-6.0, 0.0], [6.0, 0.0]]
    assert np.isnan(jm.approximate(KEY, PLAIN, apart, rungs=0).log_likelihood(apart[-1]))


@slow
def test_infinite_offsets_and_frozen_dyads():
    net = jm.Network([(0, 1), (1, 2), (2, 3), (3, 4)]).with_attributes(g=list("aabbb"))
    model = jm.ERGM("edges + offset(triangle, coef=-Inf)", constraints="blocks('g', levels2=1)")
    near = jm.approximate(KEY, model.on(net), [0.3], draws=2048)
    allowed = (CENTRED[:, 1] == -1) & (GRAPHS[:, 0, 1] == 1)
    exact = logsumexp(0.3 * (CENTRED[allowed, 0] + 5))
    np.testing.assert_allclose(near.log_normaliser([0.3]), exact, atol=4 * near.mc_stderr)
    np.testing.assert_allclose(near.log_likelihood([0.3]), 1.2 - exact, atol=4 * near.mc_stderr)


def test_a_model_without_a_baseline_is_refused():
    family = jm.ERGM("triangle", constraints="edges").on(jm.Network(TIES))
    with pytest.raises(jm.InputError, match="rungs=0"):
        jm.log_normaliser(KEY, family, [0.2])


@slow
@pytest.mark.parametrize("go_on", [jm.sample, jm.approximate])
def test_chains_go_on_rightly_after_the_covariates_change(go_on):
    case, other = Case(), POINT | {"w": 3 - POINT["w"], "x": 2 * POINT["x"]}
    states = jm.sample(KEY, case.family(POINT), POINT["theta"], draws=2048).states
    draws = go_on(KEY, case.family(other), other["theta"], draws=2048, states=states)
    statistics = np.reshape(draws.statistics, (-1, 4))
    error = statistics.std(0) / np.sqrt(len(statistics) / 2)
    np.testing.assert_array_less(
        abs(statistics.mean(0) - case.expected_statistics(other)), 4 * error
    )


@slow
def test_training_with_a_line_search():
    theta, stderr = maximum_likelihood(CENTRED, np.zeros(2))
    trained = jm.train(
        KEY, lambda x: (PLAIN, x), np.array([1, -1]), optax.lbfgs(), steps=50, chains=256
    )
    np.testing.assert_array_less(np.abs(trained.parameters - theta), 4 * stderr / np.sqrt(256))


@slow
def test_training_learns_a_covariate_and_the_coefficients():
    case, optimizer = Case(unknown=((0, 3),)), optax.adam(optax.cosine_decay_schedule(0.1, 500))

    def inputs(p):
        return POINT | {"w": POINT["w"] * (1 + p["bend"] * POINT["w"]), "theta": p["theta"]}

    def penalty(p, theta):
        return (theta @ theta) / 2 + p["bend"] ** 2

    def build(p):
        return jm.Penalised(case.family(inputs(p)), lambda theta: penalty(p, theta)), p["theta"]

    start = {"bend": 1.0, "theta": np.array([1.0, -1.0, 1.0])}
    half = jm.train(KEY, build, start, optimizer, steps=250, chains=32)
    end = jax.device_get(jm.train(KEY, build, half, optimizer, steps=250, chains=32).parameters)
    slopes = differences(
        lambda p: case.log_likelihood(inputs(p)) - penalty(p, p["theta"]),
        jax.tree.map(np.float64, end),
    )
    assert np.abs(np.append(slopes["theta"], slopes["bend"])).max() < 0.2
