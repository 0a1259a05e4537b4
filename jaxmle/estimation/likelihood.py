"""The Monte Carlo log-likelihood (Geyer and Thompson 1992)."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxmle.core.family import Family
from jaxmle.core.tracing import independent_of
from jaxmle.sampling.chains import Draws


def samples(family: Family, draws: Draws, observed: ArrayLike) -> list[Array]:
    """s(Yᵢ) − s(x) for the draws Yᵢ of the model and, if some data x are missing, given the rest.

    Centring before anything else keeps the likelihood exact enough in float32.
    """
    count = 1 if family.parts()[1] is None else 2
    return [part - jnp.asarray(observed) for part in jnp.split(draws.statistics, count, axis=-1)]


def log_weights(theta: ArrayLike, family: Family, draws: Draws, observed: ArrayLike) -> Array:
    """(η(θ) − η(ψ)) · (s(Yᵢ) − s(x)) for each of those samples, which were drawn at ψ."""
    shift = family.natural(jnp.asarray(theta, float)) - family.natural(draws.psi)
    # Not (samples * shift).sum(-1): XLA 0.10 miscompiles its float32 Hessian for large samples.
    return jnp.matmul(jnp.stack(samples(family, draws, observed)), shift, precision="highest")


def log_likelihood_ratio(
    theta: ArrayLike, family: Family, draws: Draws, observed: ArrayLike
) -> Array:
    """l(θ) − l(ψ) ≈ −log (1/n) Σᵢ exp((η(θ) − η(ψ)) · (s(Yᵢ) − s(x))), from n draws at ψ.

    If the data are several independent states, `observed` is their mean statistics, and the ratio
    is that of all of them together. If some are missing, the same sum over the draws given the
    rest is added.

    >>> import jax, jaxmle as jm
    >>> model, net = jm.ERGM("edges"), jm.Network([(0, 1), (1, 2)], size=5)
    >>> family, psi = model.on(net), jax.numpy.array([-1.0])
    >>> draws = jm.sample(jax.random.key(0), family, psi)
    >>> score = jax.grad(jm.log_likelihood_ratio)(psi, family, draws, [2.0])
    >>> round(float(score[0]), 0)  # 2 ties less the 10 / (1 + e) expected
    -1.0
    """
    model, *given = (
        jax.nn.logsumexp(weights) - jnp.log(weights.size)
        for weights in log_weights(theta, family, draws, observed)
    )
    refusal = (
        "log_likelihood_ratio has no derivative with respect to a family's arrays, such as "
        "covariates. Use jaxmle.approximate."
    )
    return independent_of(family, family.observations * (sum(given) - model), refusal)


def efficiency(log_weights: Array) -> Array:
    """The effective share of a sample with these importance weights: (Σw)² / (n Σw²)."""
    return 1 / (log_weights.size * (jax.nn.softmax(log_weights.ravel()) ** 2).sum())
