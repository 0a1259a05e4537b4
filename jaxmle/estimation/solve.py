"""The whole search as one pure function."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxmle.core.errors import InputError
from jaxmle.core.family import Family
from jaxmle.core.status import Code, Status
from jaxmle.core.xla import choose
from jaxmle.estimation.search import Search, begin, plan, run_chains, update
from jaxmle.sampling.chains import Chain


class Solution(NamedTuple):
    """A maximum likelihood estimate. Its numbers are NaN unless the status is "converged"."""

    theta: Array
    cov: Array
    mc_cov: Array
    status: Status


@partial(jax.jit, static_argnames=("optimizer", "chains"))
def _solve(
    key: Array,
    family: Family,
    observed: Array | None,
    init: Array | None,
    precision: Array,
    max_rounds: Array,
    optimizer: Any,
    chains: int,
) -> Solution:
    task, search, bits = begin(key, family, observed, init, precision, chains)
    if observed is not None and observed.shape != family.statistics(task.start).shape:
        raise InputError(
            f"observed has shape {observed.shape}, "
            f"but the model has {len(family.statistics(task.start))} statistics."
        )

    def step(carry: tuple[Search, Chain]) -> tuple[Search, Chain]:
        search, ensemble = carry
        tuning, intervals = plan(family, task, search, chains)
        # Under `vmap` a finished search goes through this step until the last one has finished.
        intervals = jnp.where(going(carry), intervals, 0)
        ensemble = ensemble._replace(state=choose(search.restart, task.start, ensemble.state))
        ensemble, round_ = run_chains(family, tuning, ensemble, intervals)
        return update(family, task, search, round_, optimizer), ensemble

    def going(carry: tuple[Search, Chain]) -> Array:
        return (carry[0].status == Code.out_of_budget) & (carry[0].rounds < max_rounds)

    ensemble = jax.vmap(lambda bits: Chain(task.start, bits))(bits)
    search, _ = lax.while_loop(going, step, (search, ensemble))
    converged = search.status == Code.converged
    return Solution(
        *(jnp.where(converged, x, jnp.nan) for x in search.estimate), Status(search.status)
    )


def solve(
    key: Array,
    family: Family,
    observed: ArrayLike | None = None,
    *,
    init: ArrayLike | None = None,
    precision: ArrayLike = 0.05,
    optimizer: Any = None,
    chains: int = 8,
    max_rounds: ArrayLike = 1000,
) -> Solution:
    """Find the θ at which the expected statistics are `observed` (default: the family's data).

    It stops when each coefficient's Monte Carlo error is at most `precision` of its standard
    error. Each round maximises `log_likelihood_ratio` by Newton's method, or by an optax
    `optimizer`, which sees coordinates in which the curvature is 1. It works under `jit` and
    `vmap`, in the caller's precision, and reports a failure through `status` alone.

    >>> import jax, jaxmle as jm
    >>> family = jm.ERGM("edges + triangle").on(jm.Network([(0, 1), (0, 2), (1, 2), (2, 3)]))
    >>> print(jm.solve(jax.random.key(0), family).status)
    converged
    """
    init = None if init is None else family.checked(jnp.asarray(init, float), "init")
    observed = None if observed is None else jnp.asarray(observed, float)
    precision, max_rounds = jnp.asarray(precision, float), jnp.asarray(max_rounds)
    return _solve(key, family, observed, init, precision, max_rounds, optimizer, chains)
