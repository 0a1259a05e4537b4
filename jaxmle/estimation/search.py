"""The solver's one step: draw at ψ, examine the draws, and choose the next ψ and a status.

Rounds are short while the maximum is out of reach. Once it is near they are long, and their
estimates are averaged until the Monte Carlo error is small enough. `solve` and `fit` both run
`begin`, then `run_chains`, `examined` and `update` until the status changes.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxmle.core.family import Family
from jaxmle.core.status import Code
from jaxmle.core.xla import Held, bucket, choose, firm
from jaxmle.estimation.local import Estimate, Local, admissible, examine
from jaxmle.estimation.start import start
from jaxmle.estimation.strides import Stride, first_stride, overshot, retreat, stride
from jaxmle.sampling.bits import Bits
from jaxmle.sampling.chains import Chain, Draws, advance

MARGIN = 0.8
"""Long rounds aim at this share of the error allowed. One then nearly always suffices, and the
search does not favour the rounds whose error happens to be underestimated."""
LEAST_LAGS = 4
"""The chains agree if each has this many effective draws even in the slowest direction."""
FAR = 2
"""In standard deviations per parameter."""
SURE = 0.025
"""The error, in standard errors, of an average that no single round should overturn."""
GROWTH = 1.12
MOST_SETBACKS = 12
MOST_MISSES = 60


class Task(NamedTuple):
    """What the search aims at, and what it knows of the data beforehand."""

    observed: Array
    centre: Array
    """The statistics of the data, with any missing part filled in by the latest draws. Under a
    penalty the model need not match the data, and this is the mean of those draws."""
    refuge: Array
    units: Array
    rise: Array
    entropy: Held
    """Roughly the logarithm of the number of states like those of the latest draws."""
    order: Array
    """Its share of the family's bound on it, as judged from the data."""
    precision: Held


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
    burn_in: Array
    interval: Array
    """The steps of the coming round: before its first draw, and between its draws."""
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

    statistics: Held
    escaped: Held
    full: Held
    entropy: Held


def begin(
    key: Array,
    family: Family,
    observed: Array | None,
    init: Array | None,
    precision: Array,
    chains: int,
) -> tuple[Task, Search, Any, Bits]:
    """Find the starting point. Also returns the state at the data, and each chain's bits."""
    state = family.start()
    guess, refuge, units, rise, entropy = start(family, family.conditionals(state, key))
    observed = family.observed(state) if observed is None else observed
    psi = guess if init is None else admissible(family, init)
    zero, count, square = jnp.zeros(()), jnp.int32(0), jnp.zeros_like(units)
    search = Search(
        psi,
        first_stride(family, refuge),
        near=jnp.asarray(False),
        restart=jnp.asarray(True),
        memory=zero + 3 * family.sweep,
        lag=zero + 3 * family.sweep,
        burn_in=zero,
        interval=zero,
        estimate=Estimate(psi, square, square),
        weight=zero,
        flat=square,
        rounds=count,
        misses=count,
        setbacks=count,
        status=jnp.int32(Code.out_of_budget),
    )
    order = jnp.clip((entropy + 1) / (family.entropy(state) + 1), 0, 1)
    task = Task(observed, observed, refuge, units, rise, entropy, order, precision)
    keys = Bits.of(key).advanced().words(2 * chains)  # the conditionals may use the first block
    bits = Bits(keys.reshape(chains, 2), jnp.zeros(chains, jnp.uint32))
    return *firm((task, _planned(family, task, search, chains))), state, bits


def draws_per_chain(family: Family, chains: int) -> int:
    """A round has many more draws than parameters, and enough for the default precision."""
    return bucket(max(2048, 16 * family.parameters) // chains, 16)


def _planned(family: Family, task: Task, search: Search, chains: int) -> Search:
    """The search with the length of its coming round."""
    draws = chains * draws_per_chain(family, chains)
    needed = family.observations / (MARGIN * task.precision) ** 2
    held = jnp.where(search.weight > 0, family.observations / search.estimate.inaccuracy(), 0)
    rough = jnp.maximum(4 * chains, 24 + 4 * family.dimension)
    # Unless it is cheap, the first long round is a part of the whole: it corrects the `memory`.
    first = jnp.clip(3e5 / (family.cost * search.memory), needed / 4, needed)
    wanted = jnp.clip(jnp.where(held > 0, needed - held, first), 3 * rough, draws / 2)
    steps = jnp.where(search.near, wanted, rough) * search.memory
    steps = jnp.maximum(steps, jnp.where(search.near, 1.5 * LEAST_LAGS, 2) * chains * search.lag)
    return search._replace(
        burn_in=jnp.minimum(jnp.maximum(search.memory, 0.7 * search.lag), 2**30),
        interval=jnp.clip(jnp.ceil(steps / draws), 1, 2**24),
    )


def tune(family: Family, theta: Array) -> Any:
    """The sampler's tuning at θ."""
    return family.tune(family.natural(theta))


def run_chain(family: Family, tuning: Any, chain: Chain, intervals: Array) -> tuple[Chain, Round]:
    """Advance a chain until it has taken these steps, escaped or run out of room."""
    chain, statistics = advance(family, tuning, chain, intervals, jnp.asarray(True))
    ends = family.escaped(chain.state), family.full(chain.state), family.entropy(chain.state)
    return chain, firm(Round(statistics, *ends))


def run_chains(family: Family, tuning: Any, chains: Chain, intervals: Array) -> tuple[Chain, Round]:
    """The same for a batch of chains, each with its own row of `intervals`."""
    return jax.vmap(partial(run_chain, family, tuning))(chains, intervals)


def examined(family: Family, task: Task, search: Search, round_: Round, optimizer: Any) -> Local:
    """What a round of all chains says about the likelihood."""
    draws = Draws(round_.statistics, search.psi, None, round_.full)
    return examine(family, draws, task.observed, task.units, optimizer)


def update(
    family: Family, task: Task, search: Search, round_: Round, local: Local
) -> tuple[Task, Search]:
    """The search after that round."""
    chains, draws, _ = round_.statistics.shape
    steps = chains * draws * search.interval

    def revised(old: Array, measured: Array) -> Array:
        return jnp.clip(measured, jnp.maximum(0.7 * old, family.sweep / 2), 4 * old)

    # A very precise fit averages many rounds. On a curved ridge one of them can lack a maximum by
    # chance, or be imprecise however far apart its draws are. Neither says that the search is lost.
    sure = (task.precision < SURE) & (search.weight > 0) & (search.estimate.inaccuracy() < SURE**2)
    memory = revised(search.memory, steps * local.estimate.inaccuracy() / family.observations)
    onward = search._replace(
        memory=jnp.where(sure & (local.correlation < 2), search.memory, memory),
        lag=revised(search.lag, search.interval * local.correlation),
        restart=jnp.asarray(False),
    )
    missed = onward._replace(near=jnp.asarray(False), weight=jnp.zeros(()))
    psi, last = stride(family, search.stride, search.psi, local)
    # Chains far from the data may be in another mode, which says nothing of the way to the maximum.
    far = (local.slope**2 / (local.curvature + 0.1)).sum() > FAR**2 * family.dimension
    ahead = missed._replace(psi=psi, stride=last, restart=far, misses=search.misses + 1)
    # What they measured is then only their drift. But rounds that keep missing are too short,
    # unless their draws are independent already.
    costly = (search.misses >= 8) & (family.cost * search.lag > 2e5)  # then a few rounds must do
    longer = jnp.where(local.correlation > 2, GROWTH ** (1 + 2 * costly), 1) * search.lag
    ahead = ahead._replace(
        memory=jnp.where(far, search.memory, ahead.memory),
        lag=jnp.where(far, longer, jnp.maximum(ahead.lag, longer)),
    )
    ahead = choose(sure & ~far, search._replace(misses=search.misses + 1), ahead)
    psi, last = retreat(search.stride, search.psi, task.refuge)
    back = missed._replace(
        psi=psi,
        stride=last,
        restart=jnp.asarray(True),
        memory=search.memory,
        lag=search.lag,
        setbacks=search.setbacks + 1,
    )
    agree = draws > LEAST_LAGS * local.correlation
    astray = overshot(search.stride, search.psi, local) | (round_.escaped | round_.full).any()
    search = choose(
        astray, back, choose(local.found, _home_in(task, onward, local, steps, agree), ahead)
    )

    # Chains that still disagree after many misses get less time than those that are merely slow.
    adrift = ~agree & ~search.near & (search.misses >= 12)
    sweeps = jnp.where(adrift, jnp.clip(5e5 / (family.cost * family.sweep), 100, 500), 500)
    patience = jnp.maximum(sweeps * family.sweep, 2e5 / family.cost**0.5)
    stuck = jnp.maximum(search.memory, search.lag / 2) > patience
    hopeless = stuck | (search.setbacks >= MOST_SETBACKS) | (search.misses >= MOST_MISSES)
    failure = jnp.where(round_.full.any(), Code.out_of_room, Code.degenerate)
    status = jnp.where((search.status == Code.out_of_budget) & hopeless, failure, search.status)
    task = task._replace(entropy=task.order * round_.entropy.mean())
    if family.penalised:
        task = task._replace(centre=round_.statistics[..., : len(task.observed)].mean((0, 1)))
    elif family.parts()[1] is not None:
        task = task._replace(centre=round_.statistics[..., len(task.observed) :].mean((0, 1)))
    search = search._replace(rounds=search.rounds + 1, status=status.astype(jnp.int32))
    return firm((task, _planned(family, task, search, chains)))


def _home_in(task: Task, search: Search, local: Local, steps: Array, agree: Array) -> Search:
    """Move to the maximum that a round found, averaged with those of earlier long rounds."""
    weight = steps * local.efficiency
    earlier = jnp.where((local.flat == search.flat.any(0)).all(), search.weight, 0)
    new = weight / (earlier + weight)
    old, fresh = search.estimate, local.estimate
    estimate = Estimate(
        (1 - new) * old.theta + new * fresh.theta,
        (1 - new) * old.cov + new * fresh.cov,
        (1 - new) ** 2 * old.mc_cov + new**2 * fresh.mc_cov,
    )
    # An error estimated from few effective draws cannot be trusted, whatever was asked for.
    precise = estimate.inaccuracy() <= jnp.minimum(task.precision, 0.125) ** 2
    near = local.efficiency > 0.4
    done = search.near & near & agree & precise
    verdict = jnp.where(local.flat.any(), Code.boundary, Code.converged)
    return search._replace(
        psi=estimate.theta,
        stride=search.stride._replace(
            origin=search.psi, slope=jnp.full((), jnp.inf), doubtful=jnp.asarray(False)
        ),
        near=near,
        estimate=estimate,
        weight=jnp.where(search.near, earlier + weight, 0),
        flat=local.axes * local.flat,
        misses=search.misses + (~near | (earlier < search.weight)),
        status=jnp.where(done, verdict, search.status).astype(jnp.int32),
    )
