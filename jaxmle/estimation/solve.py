"""The whole search as one pure function."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxmle.core.family import Family
from jaxmle.core.status import Code, Status
from jaxmle.core.xla import choose
from jaxmle.estimation import probes
from jaxmle.estimation.energies import checked_observed
from jaxmle.estimation.implicit import End, differentiable
from jaxmle.estimation.local import Estimate
from jaxmle.estimation.probes import Watch
from jaxmle.estimation.search import (
    Round,
    Search,
    Task,
    begin,
    draws_per_chain,
    examined,
    run_chain,
    run_chains,
    tune,
    update,
)
from jaxmle.sampling.chains import Chain, schedule
from jaxmle.sampling.penalised import Penalised


class Solution(NamedTuple):
    """A maximum likelihood estimate. Its numbers are NaN unless the status is "converged"."""

    theta: Array
    cov: Array
    mc_cov: Array
    status: Status


class _Run(NamedTuple):
    task: Task
    search: Search
    ensemble: Chain
    steps: Array
    last: Array
    affordable: Array


@jax.default_matmul_precision("highest")  # accelerators would round float32 to ten bits
def searched(
    key: Array,
    family: Family,
    observed: Array | None,
    init: Array | None,
    precision: Array,
    max_rounds: Array,
    max_steps: ArrayLike,
    optimizer: Any,
    chains: int,
) -> End:
    """Search until there is a verdict. A round that would pass `max_steps` is not begun."""
    draws = draws_per_chain(family, chains)
    task, search, start, bits = begin(key, family, observed, init, precision, chains)
    checked_observed(task.observed, family.observed(start))

    def going(run: _Run) -> Array:
        undecided = run.search.status == Code.out_of_budget
        return undecided & (run.search.rounds < max_rounds) & run.affordable

    def step(run: _Run) -> _Run:
        task, search, ensemble = run[:3]
        intervals = schedule(search.burn_in, search.interval, draws)
        steps = run.steps + chains * family.cost * intervals.sum(dtype=float)
        affordable = ~(steps > max_steps)
        # Under `vmap` a finished search goes through this step until the last one has finished.
        intervals = jnp.tile(intervals * (going(run) & affordable), (chains, 1))
        ensemble = ensemble._replace(state=choose(search.restart, start, ensemble.state))
        ensemble, round_ = run_chains(family, tune(family, search.psi), ensemble, intervals)
        local = examined(family, task, search, round_, optimizer)
        after = *update(family, task, search, round_, local), steps, round_.statistics
        task, search, steps, last = choose(affordable, after, (task, search, run.steps, run.last))
        return _Run(task, search, ensemble, steps, last, affordable)

    ensemble = jax.vmap(lambda bits: Chain(start, bits))(bits)
    last = jnp.zeros((chains, draws, len(family.statistics(start))))
    first = _Run(task, search, ensemble, jnp.zeros(()), last, jnp.asarray(True))
    task, search, ensemble, steps, last, _ = lax.while_loop(going, step, first)
    found = (search.status == Code.converged) | (search.status == Code.boundary)
    lost, pushed = _probe(family, task, search, ensemble, found, last.shape[2])
    status = jnp.where(found, probes.verdict(family, task, search, lost, pushed), search.status)
    estimate = Estimate(*(jnp.where(status == Code.converged, x, jnp.nan) for x in search.estimate))
    return End(estimate, status, steps, last, ensemble, search.memory, task.units)


_searched = jax.jit(searched, static_argnames=("optimizer", "chains"))


def _probe(
    family: Family, task: Task, search: Search, ensemble: Chain, wanted: Array, statistics: int
) -> tuple[Array, Array]:
    """Push chains away and wait. Returns whether the search is lost, and the pushes' draws."""
    plan = probes.probes(family, task, search, len(ensemble.bits.key))
    pushes = np.arange(6) % 3
    ensemble = jax.tree.map(lambda leaf: leaf[np.arange(6) % len(leaf)], ensemble)
    active = wanted & ((pushes < 2) | search.flat.any())

    def step(carry: tuple[Array, Chain, Watch]) -> tuple[Array, Chain, Watch]:
        """The push or a wait. In one loop they share their compiled code."""
        pushing, ensemble, watch = carry
        thetas = jnp.where(pushing, plan.thetas[pushes], search.estimate.theta)
        intervals = watch.away[:, None] * jnp.where(pushing, plan.push, plan.wait)
        tunings = jax.vmap(partial(tune, family))(thetas)
        ensemble, seen = jax.vmap(partial(run_chain, family))(tunings, ensemble, intervals)
        reviewed = probes.review(family, task, search, watch, seen)
        return jnp.asarray(False), ensemble, choose(pushing, Watch.of(seen, active), reviewed)

    no = jnp.zeros(6, bool)
    nothing = Round(jnp.zeros((6, len(plan.push), statistics)), no, no, jnp.zeros(6))
    first = jnp.asarray(True), ensemble, Watch.of(nothing, active)
    watch = lax.while_loop(lambda carry: carry[2].undecided(), step, first)[2]
    return watch.lost().any() | plan.dominated, watch.pushed.statistics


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
    penalty: Callable[[Array], Array] | None = None,
    derivative_draws: int = 1024,
) -> Solution:
    """Find the θ at which the expected statistics are `observed` (default: the family's data).

    It stops when each coefficient's Monte Carlo error is at most `precision` of its standard
    error. Each round maximises `log_likelihood_ratio` by Newton's method, or by an optax
    `optimizer`, which sees coordinates in which the curvature is 1. It works under `jit` and
    `vmap`, in the caller's precision, and reports a failure through `status` alone. A
    `penalty`, any smooth JAX function of θ, is taken off the log-likelihood.

    The solution is differentiable in `observed`, in what the family was built from and in what the
    penalty closes over, from at least `derivative_draws` new draws at the estimate. A failed
    search has the derivative NaN, unless `jnp.where` masks its estimate.

    >>> import jax, jaxmle as jm
    >>> family = jm.ERGM("edges + triangle").on(jm.Network([(0, 1), (0, 2), (1, 2), (2, 3)]))
    >>> print(jm.solve(jax.random.key(0), family).status)
    converged
    """
    init = None if init is None else family.checked(jnp.asarray(init, float), "init")
    observed = None if observed is None else jnp.asarray(observed, float)
    precision, max_rounds = jnp.asarray(precision, float), jnp.asarray(max_rounds)
    family = family if penalty is None else Penalised(family, penalty)
    arguments = lax.stop_gradient((key, family, observed, init, precision, max_rounds))
    end = _searched(*arguments, np.inf, optimizer, chains)
    return Solution(*differentiable(derivative_draws, family, observed, end), Status(end.status))
