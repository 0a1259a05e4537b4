"""An ERGM's dyad-independent part, whose likelihood is a product over dyads."""

from dataclasses import replace
from typing import TYPE_CHECKING

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxmle.core.family import Baseline
from jaxmle.networks.rules import DyadicRule
from jaxmle.networks.samplers.sampler import dyad_of
from jaxmle.networks.taper import Taper

if TYPE_CHECKING:
    from jaxmle.networks.family import GraphFamily


def baseline(family: "GraphFamily", eta: Array) -> Baseline | None:
    """See `Family.baseline`."""
    if family.sampler.keeps_counts or not all(isinstance(r, DyadicRule) for r in family.rules):
        return None
    eta = jnp.where(family.dyadic, eta, 0)
    graph, weigh = family.start().graph, replace(family, rules=()).dyadic_log_odds(eta)
    nodes = jnp.arange(family.layout.nodes, dtype=jnp.int32)

    def shares(i: Array, j: Array) -> Array:
        dyad, log_odds = dyad_of(graph, i, j), weigh(i, j)
        exists = (jnp.maximum(i, j) < family.nodes) & (i != j if graph.directed else i < j)
        free = [-jax.nn.softplus((1 - 2 * dyad.present) * log_odds), jax.nn.softplus(log_odds)]
        frozen = [0, dyad.present * log_odds]
        both = jnp.where(family.allows(graph, dyad), jnp.array(free), jnp.array(frozen))
        return jnp.where(exists, both, 0)

    # Without the checkpoint, a gradient would keep a value for every dyad.
    rows = lax.map(jax.checkpoint(lambda i: jax.vmap(shares, (None, 0))(i, nodes).sum(0)), nodes)
    log_likelihood, log_normaliser = rows.sum(0)
    if family.taper is not None:
        family = replace(family, taper=Taper(family.taper.centre, 0 * family.taper.strength))
    return Baseline(family, eta, log_likelihood, log_normaliser + eta @ family.empty)
