import jax
import jax.numpy as jnp
import numpy as np
from scipy.special import logsumexp

import jaxmle as jm
from tests.small_graphs import all_graphs, edges_and_triangles, moments, pairs

STATISTICS = edges_and_triangles(all_graphs(pairs(5), directed=False))
OBSERVED = np.array([4.0, 1.0])
FAMILY = jm.ERGM("edges + triangle").on(jm.Network([(0, 1), (0, 2), (1, 2), (2, 3)], size=5))


@jax.jit
def derivatives(theta, draws, observed):
    def ratio(theta):
        return jm.log_likelihood_ratio(theta, FAMILY, draws, observed)

    return ratio(theta), jax.grad(ratio)(theta), jax.hessian(ratio)(theta)


def exact(theta, psi, statistics, observed):
    """The ratio, the score and minus the Fisher information, in float64."""
    centred = statistics - observed
    mean, covariance = moments(centred, theta)
    return logsumexp(centred @ psi) - logsumexp(centred @ theta), -mean, -covariance


def one_chain(statistics, psi):
    return jm.Draws(
        jnp.asarray(statistics, float)[None], jnp.asarray(psi), None, jnp.zeros(1, bool)
    )


def test_it_is_exact_if_the_draws_are_all_graphs_at_zero():
    theta, psi = np.array([-0.7, 0.4]), np.zeros(2)
    with jax.enable_x64(True):
        found = derivatives(theta, one_chain(STATISTICS, psi), OBSERVED)
    for ours, truth in zip(found, exact(theta, psi, STATISTICS, OBSERVED), strict=True):
        np.testing.assert_allclose(ours, truth, rtol=1e-10)


def test_it_approaches_the_enumerated_ratio_with_draws_from_the_sampler():
    theta, psi = np.array([-0.7, 0.4]), np.array([-0.5, 0.2])
    draws = jm.sample(jax.random.key(0), FAMILY, psi, draws=8192)
    value, gradient, hessian = derivatives(theta, draws, OBSERVED)
    truth = exact(theta, psi, STATISTICS, OBSERVED)
    # About five standard errors of 65,536 independent draws.
    np.testing.assert_allclose(value, truth[0], atol=0.005)
    np.testing.assert_allclose(gradient, truth[1], atol=0.04)
    np.testing.assert_allclose(hessian, truth[2], rtol=0.06)


def test_float32_suffices_with_large_counts():
    observed, psi = np.array([200_000.0, 180_000.0]), np.array([-5.0, 1.0])
    spread = np.random.default_rng(0).multivariate_normal([5, 3], [[900, 500], [500, 400]], 1024)
    statistics, shift = observed + spread.round(), np.array([2**-6, -(2**-7)])
    found = derivatives(psi + shift, one_chain(statistics, psi), observed)
    assert found[0].dtype == jnp.float32
    for ours, truth in zip(found, exact(shift, 0 * psi, statistics, observed), strict=True):
        np.testing.assert_allclose(ours, truth, rtol=1e-4)
