"""Draws that stay as they are while their statistics and weights follow θ and the covariates φ.

A state x drawn at (ψ, φ₀) has the log-weight η(θ) · s(x; φ) − η(ψ) · s(x; φ₀). The usual
(η(θ) − η(ψ)) · s has the same value at φ = φ₀, but the wrong gradient with respect to φ.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxmle.core.errors import InputError
from jaxmle.core.family import Family
from jaxmle.core.tracing import along, perturbed
from jaxmle.sampling.chains import Chain, advance


def statistics_now(family: Family, state: Any) -> Array:
    """The statistics of a state under this family's arrays, whichever it was drawn with."""
    return family.statistics(family.recounted(state))


def observed_or_data(family: Family, observed: Array | None) -> Array:
    """`observed`, or else the statistics of the data as a function of the family's arrays."""
    data = family.observed(family.recounted(lax.stop_gradient(family).start()))
    return data if observed is None else checked_observed(observed, data)


def checked_observed(observed: Array, data: Array) -> Array:
    """`observed`, unless its shape is not that of the statistics of the `data`."""
    if observed.shape != data.shape:
        raise InputError(
            f"observed has shape {observed.shape}, but the model has {len(data)} statistics."
        )
    return observed


def refuse_closures(tangents: Any) -> None:
    """Raise if something that was computed from frozen arrays alone has a derivative."""
    if jax.tree.leaves(perturbed(tangents)):
        raise InputError(
            "a function in the model closes over an array that is being differentiated. Pass the "
            "array to the function instead, as a covariate, an attribute or one of its arguments."
        )


@jax.custom_jvp
def followed(family: Family, state: Any, statistics: Array) -> Array:
    """`statistics_now` for a state whose `statistics` are up to date, so that it costs nothing."""
    return statistics


def _follow(primals: tuple[Family, Any, Array], tangents: Any) -> tuple[Array, Array]:
    family, state, _ = primals
    refuse_closures(tangents[1:])
    # Reverse mode then keeps the state of each draw, and not a value for each of its sites.
    now = jax.checkpoint(statistics_now)
    return followed(*primals), along(lambda f: now(f, state), family, perturbed(tangents[0]))[1]


followed.defjvp(_follow, symbolic_zeros=True)


def draw(family: Family, eta: Array, chains: Chain, intervals: Array) -> tuple[Chain, Array]:
    """Advance chains at a fixed `eta`. Their statistics are differentiable in the family's arrays.

    The statistics have the shape (chains, draws, statistics), and are NaN once a chain is full.
    """
    frozen, eta, chains = lax.stop_gradient((family, eta, chains))
    tuning = frozen.tune(eta)

    def one(chain: Chain, interval: Array) -> tuple[Chain, Array]:
        chain, statistics = advance(frozen, tuning, chain, interval[None], jnp.asarray(False))
        statistics = jnp.where(frozen.full(chain.state), jnp.nan, statistics[0])
        return chain, followed(family, chain.state, statistics)

    chains, statistics = lax.scan(jax.vmap(one, (0, None)), chains, intervals)
    return chains, statistics.swapaxes(0, 1)


class Energies(NamedTuple):
    """log p(Yᵢ) − log p(x) = `eta` · `centred` + `base`, for draws Yᵢ and the data x.

    The first axis has the draws of the model and, if some data are missing, those given the rest.
    """

    eta: Array
    centred: Array
    base: Array

    @staticmethod
    def of(family: Family, eta: Array, statistics: Array, observed: Array) -> "Energies":
        parts = statistics.reshape(-1, statistics.shape[-1] // len(eta), len(eta)).swapaxes(0, 1)
        base = jax.vmap(jax.vmap(family.log_base))(parts) - family.log_base(observed)
        return Energies(eta, parts - observed, base)

    def since(self, drawn: "Energies") -> Array:
        """The log-weights of draws that were made at `drawn`. No two large sums are subtracted."""
        shift = jnp.matmul(self.centred, self.eta - drawn.eta, precision="highest")
        drift = jnp.matmul(self.centred - drawn.centred, drawn.eta, precision="highest")
        return shift + drift + (self.base - drawn.base)


def log_mean(log_weights: Array) -> Array:
    """The logarithm of the mean weight, along the last axis."""
    return jax.nn.logsumexp(log_weights, -1) - jnp.log(log_weights.shape[-1])


def gain(log_ratios: Array) -> Array:
    """The change in one observation's log-likelihood, from that in each part's log Z / p(x)."""
    return log_ratios[1:].sum(0) - log_ratios[0]


def effective_draws(log_weights: Array) -> Array:
    """(Σw)² / Σw² along the last axis, at its least over the others."""
    return 1 / (jax.nn.softmax(lax.stop_gradient(log_weights)) ** 2).sum(-1).max()
