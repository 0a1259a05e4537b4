"""The solver's one step: draw at ψ, examine the draws, and choose the next ψ and a status.

Rounds are short while the maximum is out of reach. Once it is near they are long, and their
estimates are averaged until the Monte Carlo error is small enough. `solve` and `fit` both run
`begin`, then `plan`, `run_chains` and `update` until the status changes.
"""

import os
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxmle.core.family import Family
from jaxmle.core.status import Code
from jaxmle.core.xla import bucket, choose
from jaxmle.estimation.local import Estimate, Local, examine
from jaxmle.estimation.start import start
from jaxmle.sampling.bits import Bits
from jaxmle.sampling.chains import Chain, Draws, advance, schedule

X = eval(os.environ.get("X", "0.7,2,0.7,0.7"))
MARGIN = 0.75
"""Long rounds aim at this share of the error allowed. One then nearly always suffices, and the
search does not favour the rounds whose error happens to be underestimated."""
MOST_SETBACKS = 10
MOST_MISSES = 60


class Task(NamedTuple):
    """What stays the same during a search."""

    start: Any
    observed: Array
    units: Array
    precision: Array


class Stride(NamedTuple):
    """The last long step, kept so that it can be taken back."""

    origin: Array
    slope: Array
    """Of the log-likelihood at the origin, along the whole step. Infinite if it is unknown."""
    promise: Array
    """The gain that the draws at the origin predicted."""
    length: Array
    radius: Array
    """The longest step allowed. Like `length`, in the units of `Start.units`."""


class Search(NamedTuple):
    """The state of a search between rounds."""

    psi: Array
    stride: Stride
    near: Array
    """Whether ψ is near the maximum, so that the next round is a long one."""
    restart: Array
    """Whether the chains must go back to the data."""
    memory: Array
    """The steps that one effective draw takes, for the slowest coefficient."""
    lag: Array
    """The same for the slowest combination of statistics, which is how long a change takes."""
    estimate: Estimate
    weight: Array
    """The steps behind `estimate`, discounted by their importance weights."""
    flat: Array
    """The directions in which the statistics did not vary, as columns among columns of zeros."""
    rounds: Array
    misses: Array
    setbacks: Array
    status: Array


class Round(NamedTuple):
    """What the chains saw in a round. Each array has the chains along its first axis."""

    statistics: Array
    escaped: Array
    full: Array


def begin(
    key: Array,
    family: Family,
    observed: Array | None,
    init: Array | None,
    precision: Array,
    chains: int,
) -> tuple[Task, Search, Bits]:
    """Find the starting point, and seed the chains."""
    state = family.start()
    guess, refuge, units = start(family, family.conditionals(state, key))
    task = Task(state, family.observed(state) if observed is None else observed, units, precision)
    psi = guess if init is None else init
    zero, count, square = jnp.zeros(()), jnp.int32(0), jnp.zeros_like(units)
    search = Search(
        psi,
        Stride(refuge, zero + jnp.inf, zero + 1, zero + 2, zero + X[0] * family.parameters**0.5),
        near=jnp.asarray(False),
        restart=jnp.asarray(True),
        memory=zero + 3 * family.sweep,
        lag=zero + 3 * family.sweep,
        estimate=Estimate(psi, square, square),
        weight=zero,
        flat=square,
        rounds=count,
        misses=count,
        setbacks=count,
        status=jnp.int32(Code.out_of_budget),
    )
    return task, search, Bits.seeded(jax.random.fold_in(key, 1), (chains,))


def _draws(family: Family, chains: int) -> int:
    """Draws per chain and round: many more than parameters, and enough for the default precision."""
    return bucket(max(2048, 16 * family.parameters) // chains, 16)


def _interval(family: Family, task: Task, search: Search, chains: int) -> Array:
    """The steps between draws in the coming round."""
    draws = chains * _draws(family, chains)
    needed = family.observations / (MARGIN * task.precision) ** 2
    held = jnp.where(search.weight > 0, family.observations / search.estimate.inaccuracy(), 0)
    rough = max(4 * chains, 24 + 4 * family.parameters)
    # The first long round is a part of the whole, since it corrects the estimate of the memory.
    wanted = jnp.where(held > 0, needed - held, jnp.clip(2e5 / search.memory, needed / 4, needed))
    effective = jnp.where(search.near, jnp.clip(wanted, 3 * rough, draws / 2), rough)
    steps = jnp.maximum(effective * search.memory, X[1] * chains * search.lag)
    return jnp.clip(jnp.ceil(steps / draws), 1, 2**24)


def plan(family: Family, task: Task, search: Search, chains: int) -> tuple[Any, Array]:
    """The sampler's tuning for the coming round, and the steps before each draw."""
    burn_in = jnp.minimum(jnp.maximum(search.memory, X[2] * search.lag), 2**30)
    intervals = schedule(burn_in, _interval(family, task, search, chains), _draws(family, chains))
    return family.tune(family.natural(search.psi)), intervals


def run_chains(family: Family, tuning: Any, chains: Chain, intervals: Array) -> tuple[Chain, Round]:
    """Advance a batch of chains through a round, or through a part of one."""

    def run(chain: Chain) -> tuple[Chain, Round]:
        chain, statistics = advance(family, tuning, chain, intervals, jnp.asarray(True))
        return chain, Round(statistics, family.escaped(chain.state), family.full(chain.state))

    return jax.vmap(run)(chains)


def update(family: Family, task: Task, search: Search, round_: Round, optimizer: Any) -> Search:
    """The search after a round of all chains."""
    chains, draws, _ = round_.statistics.shape
    sample = Draws(round_.statistics, search.psi, None, round_.full)
    local = examine(family, sample, task.observed, task.units, optimizer)
    steps = chains * draws * _interval(family, task, search, chains)
    memory = steps * local.estimate.inaccuracy() / family.observations
    onward = search._replace(
        memory=jnp.clip(
            memory, jnp.maximum(X[3] * search.memory, family.sweep / 2), 4 * search.memory
        ),
        lag=jnp.clip(
            steps / (chains * draws) * local.correlation, X[3] * search.lag, 4 * search.lag
        ),
        restart=jnp.asarray(False),
    )
    # The slopes at both ends of the last step tell what it gained, by the trapezoid rule.
    stride = search.stride
    slope = local.slope @ jnp.linalg.solve(local.axes, search.psi - stride.origin)
    gain = (stride.slope + slope) / 2
    growth = jnp.where(
        gain > 0.6 * stride.promise, 2, jnp.where(gain > 0.2 * stride.promise, 1, 0.5)
    )
    radius = jnp.where(
        jnp.isinf(gain),
        stride.radius,
        jnp.minimum(growth * stride.length, 2 + 2 * family.parameters**0.5),
    )
    onward = choose(
        local.found, _home_in(task, onward, local, steps), _stride(onward, local, radius)
    )
    astray = ~(gain > -stride.promise - 1) & ~local.found | (round_.escaped | round_.full).any()
    search = choose(astray, _retreat(search), onward)._replace(rounds=search.rounds + 1)

    stuck = search.memory > jnp.maximum(500.0 * family.sweep, 2e5)
    hopeless = stuck | (search.setbacks >= MOST_SETBACKS) | (search.misses >= MOST_MISSES)
    failure = jnp.where(round_.full.any(), Code.out_of_room, Code.degenerate)
    undecided = search.status == Code.out_of_budget
    return search._replace(
        status=jnp.where(undecided & hopeless, failure, search.status).astype(jnp.int32)
    )


def _home_in(task: Task, search: Search, local: Local, steps: Array) -> Search:
    """Move to the maximum that a round found, averaged with those of earlier long rounds."""
    weight = steps * local.efficiency
    same = (local.flat == search.flat.any(0)).all()
    earlier = jnp.where(same, search.weight, 0)
    new = weight / (earlier + weight)
    old, fresh = search.estimate, local.estimate
    estimate = Estimate(
        (1 - new) * old.theta + new * fresh.theta,
        (1 - new) * old.cov + new * fresh.cov,
        (1 - new) ** 2 * old.mc_cov + new**2 * fresh.mc_cov,
    )
    # An error estimated from few effective draws cannot be trusted, whatever was asked for.
    done = search.near & (estimate.inaccuracy() <= jnp.minimum(task.precision, 0.125) ** 2)
    verdict = jnp.where(local.flat.any(), Code.boundary, Code.converged)
    return search._replace(
        psi=estimate.theta,
        stride=search.stride._replace(origin=search.psi, slope=jnp.full((), jnp.inf)),
        near=local.efficiency > 0.4,
        estimate=estimate,
        weight=jnp.where(search.near, earlier + weight, 0),
        flat=local.axes * local.flat,
        status=jnp.where(done, verdict, search.status).astype(jnp.int32),
    )


def _stride(search: Search, local: Local, radius: Array) -> Search:
    """Step beyond the draws, as if the statistics were Gaussian (Levenberg and Marquardt)."""
    curvature = jnp.maximum(local.curvature, 0) + 1e-3 * local.flat
    damping = jnp.linalg.norm(local.slope) / radius * 0.8 ** jnp.arange(48)
    steps = local.slope / (curvature + damping[:, None] + 1e-20)
    step = steps[jnp.maximum((jnp.linalg.norm(steps, axis=1) <= radius).sum() - 1, 0)]
    slope = local.slope @ step
    promise = slope - (curvature * step**2).sum() / 2
    return search._replace(
        psi=search.psi + local.axes @ step,
        stride=Stride(search.psi, slope, promise, jnp.linalg.norm(step), radius),
        near=jnp.asarray(False),
        weight=jnp.zeros(()),
        misses=search.misses + 1,
    )


def _retreat(search: Search) -> Search:
    """Take back most of the last step, and put the chains back at the data."""
    origin, slope, promise, length, radius = search.stride
    return search._replace(
        psi=origin + 0.4 * (search.psi - origin),
        stride=Stride(origin, 0.4 * slope, 0.4 * promise, 0.4 * length, 0.4 * radius),
        near=jnp.asarray(False),
        restart=jnp.asarray(True),
        weight=jnp.zeros(()),
        setbacks=search.setbacks + 1,
    )
