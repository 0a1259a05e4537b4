"""The Monte Carlo log-likelihood (Geyer and Thompson 1992)."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxmle.core.family import Family
from jaxmle.sampling.chains import Draws


def log_weights(theta: ArrayLike, family: Family, draws: Draws, observed: ArrayLike) -> Array:
    """(η(θ) − η(ψ)) · (s(Yᵢ) − s(x)) for each draw Yᵢ at ψ, and the data x.

    Centring on s(x) before anything else keeps this exact enough in float32.
    """
    shift = family.natural(jnp.asarray(theta, float)) - family.natural(draws.psi)
    return ((draws.statistics - jnp.asarray(observed)) * shift).sum(-1)


def log_likelihood_ratio(
    theta: ArrayLike, family: Family, draws: Draws, observed: ArrayLike
) -> Array:
    """l(θ) − l(ψ) ≈ −log (1/n) Σᵢ exp((η(θ) − η(ψ)) · (s(Yᵢ) − s(x))), from n draws at ψ.

    If the data are several independent states, `observed` is their mean statistics, and the ratio
    is that of all of them together.

    >>> import jax, jaxmle as jm
    >>> model, net = jm.ERGM("edges"), jm.Network([(0, 1), (1, 2)], size=5)
    >>> family, psi = model.on(net), jax.numpy.array([-1.0])
    >>> draws = jm.sample(jax.random.key(0), family, psi)
    >>> score = jax.grad(jm.log_likelihood_ratio)(psi, family, draws, [2.0])
    >>> round(float(score[0]), 0)  # 2 ties less the 10 / (1 + e) expected
    -1.0
    """
    weights = log_weights(theta, family, draws, observed)
    return -family.observations * (jax.nn.logsumexp(weights) - jnp.log(weights.size))


def efficiency(log_weights: Array) -> Array:
    """The effective share of a sample with these importance weights: (Σw)² / (n Σw²)."""
    return 1 / (log_weights.size * (jax.nn.softmax(log_weights.ravel()) ** 2).sum())
