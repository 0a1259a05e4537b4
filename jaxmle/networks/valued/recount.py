"""The statistics of a chain's weighted network as a differentiable function of the covariates."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxmle.core.tracing import independent_of
from jaxmle.core.xla import written
from jaxmle.networks.recount import total_change
from jaxmle.networks.valued.engines import Move, Separable

if TYPE_CHECKING:
    from jaxmle.networks.valued.family import ValuedFamily, ValuedState

_start = jax.jit(lambda family: family.start())


def recounted(family: "ValuedFamily", state: "ValuedState") -> "ValuedState":
    """See `Family.recounted`. Only separable terms hold covariates, and they are plain sums."""
    ties = state.listed.settled() if family.reference.whole else jnp.asarray(family.ties)
    values = written(state.values, [state.value])
    here = replace(family, ties=ties, values=values, tie_count=state.ties)
    replayed = _start(lax.stop_gradient(here)).statistics

    def statistics(term: Any, empty: Array, value: Array) -> Array:
        if not isinstance(term, Separable):
            refusal = f"there is no derivative with respect to the arrays of {type(term).__name__}"
            return independent_of((term, empty), value, refusal)
        moves = Move(ties[:, 0], ties[:, 1], jnp.zeros_like(values), values)
        changes = jax.vmap(partial(term.change, state.network, None))(moves)
        return empty + total_change(changes, jnp.arange(len(values)) < state.ties, term.size)

    empty = family.split(jnp.asarray(family.empty, float))
    return state._replace(statistics=tuple(map(statistics, family.terms, empty, replayed)))
