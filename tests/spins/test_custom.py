"""Users' own families."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import jaxmle as jm
from tests.spins.truth import Truth

CHAIN = Truth(6, (-1, 1), [(k, k + 1) for k in range(5)], shared=True)
THETA = np.array([0.2, 0.4])


def chain(x, weights=np.ones(5, np.float32)):  # noqa: B008
    return {"sum": x.sum(), "agreement": (x[1:] * x[:-1]) @ weights}


MODEL = jm.CustomModel(chain, (-1, 1))


@pytest.mark.parametrize("missing", [0, 0.2])
@pytest.mark.parametrize("method", ["exact", pytest.param("mcmc", marks=pytest.mark.slow)])
def test_the_fit_is_the_brute_force_one(method, missing):
    rows = CHAIN.draw(THETA, 100, missing=missing)
    theta, stderr, loglik = CHAIN.fit(rows)
    fit = jm.fit(MODEL, rows, method=method)
    assert list(fit.coef.index) == ["sum", "agreement"]
    assert (np.abs(fit.coef - theta) < 1e-6 + 4 * fit.mc_stderr).all()
    assert_allclose(fit.stderr, stderr, rtol=1e-4 if method == "exact" else 0.05)
    assert fit.loglik == pytest.approx(loglik, abs=0.02)


@pytest.mark.slow
def test_one_large_array_is_fitted_by_sampling():
    def image(x):
        return [jnp.sort(x.ravel()).sum(), (x @ jnp.ones(8)) @ (jnp.arange(8) < 4)]

    pixels = np.random.default_rng(0).random((1, 8, 8)) < 0.4
    fit = jm.fit(jm.CustomModel(image), pixels)
    top, bottom = (np.log(x.mean() / (1 - x.mean())) for x in (pixels[0, :4], pixels[0, 4:]))
    assert (np.abs(fit.coef - [bottom, top - bottom]) < 0.2 * fit.stderr).all()
    assert fit.simulate(3).shape == (3, 8, 8)
    assert list(fit.gof(20)) == ["model"]


@pytest.mark.slow
def test_fits_are_batched_and_differentiated():
    rows, key = CHAIN.draw(THETA, 30), jax.random.key(0)
    family, observed = MODEL.on(rows), CHAIN.statistics(rows).mean(0)
    targets = observed + np.array([[0, 0], [0.5, -0.5]])
    thetas = jax.vmap(lambda target: jm.solve(key, family, target).theta)(targets)
    for theta, target in zip(np.asarray(thetas), targets, strict=True):
        assert_allclose(CHAIN.probabilities(theta) @ CHAIN.table, target, atol=0.1)

    def estimate(weights):
        return jm.solve(key, jm.CustomModel(chain, (-1, 1), arguments=(weights,)).on(rows)).theta

    def exact(weights):
        return jm.fit(jm.CustomModel(chain, (-1, 1), arguments=(weights,)), rows).coef

    differences = [(exact(1 + h) - exact(1 - h)) / 2e-4 for h in 1e-4 * np.eye(5)]
    assert_allclose(jax.jacrev(estimate)(jnp.ones(5)).T, differences, atol=0.015)


def test_units_do_not_matter_and_dependence_is_named():
    rows = CHAIN.draw(THETA, 100)
    scaled = jm.CustomModel(lambda x: [1e9 * x.sum(), 1e6 + 1e-2 * (x[1:] @ x[:-1])], (-1, 1))
    assert_allclose(jm.fit(scaled, rows).coef * [1e9, 1e-2], jm.fit(MODEL, rows).coef, rtol=1e-6)
    doubled = jm.CustomModel(lambda x: chain(x) | {"twice": 2 * x.sum()}, (-1, 1))
    with pytest.raises(jm.CollinearError, match="sum and twice"):
        jm.fit(doubled, rows)


def test_extreme_data_are_a_boundary():
    fit = jm.fit(MODEL, [[1] * 6, [1] * 6, [-1] * 6])
    assert fit.coef.tolist() == [pytest.approx(np.log(2) / 12), np.inf]


@pytest.mark.parametrize(
    ("function", "values", "message"),
    [
        (chain, (0, 1), "value -1 in row"),
        (chain, (1, 1), "different numbers"),
        ("sum", (-1, 1), "must be a function"),
        (lambda x: 1 if x[0] > 0 else 0, (-1, 1), "jnp.where"),
        (lambda x: jnp.log(x.sum()), (-1, 1), "not finite at the state"),
    ],
)
def test_bad_input_is_named(function, values, message):
    with pytest.raises(jm.InputError, match=message):
        jm.fit(jm.CustomModel(function, values), CHAIN.draw(THETA, 10))
