"""Run Markov chains: `lax.scan` over draws, `vmap` over chains."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.sharding import Mesh
from jax.typing import ArrayLike

from jaxmle.core.family import Family
from jaxmle.core.xla import (
    Held,
    choose,
    get,
    in_lockstep,
    in_turn,
    native,
    once,
    repeat,
    repeat_while,
)
from jaxmle.sampling.bits import BLOCK, Bits
from jaxmle.sampling.mesh import across


class Chain(NamedTuple):
    """All that a chain needs to go on."""

    state: Any
    bits: Bits


class Draws(NamedTuple):
    """A sample from a family at the parameter `psi`."""

    statistics: Array
    """Shape (chains, draws, statistics). NaN for a chain that is `full`."""
    psi: Array
    states: Any
    """Each chain's last state. Pass it to `sample` as `states` to go on."""
    full: Array
    """Whether each chain outgrew its arrays. `family.enlarged()` has more room."""


def advance(
    family: Family, tuning: Any, chain: Chain, intervals: Array, leashed: Array
) -> tuple[Chain, Array]:
    """Take `intervals[k]` steps and record the statistics, for each k in turn.

    A chain stands still once it is full or, if `leashed`, once it has escaped.
    """
    run = _natively if family.scalar else in_turn(_advance)
    return run(family, tuning, chain, intervals, leashed)


def _advance(
    family: Family, tuning: Any, chain: Chain, intervals: Array, leashed: Array
) -> tuple[Chain, Array]:
    per_block = BLOCK // family.words

    def going(left: Array, state: Any) -> Array:
        return (left > 0) & ~family.full(state) & ~(leashed & family.escaped(state))

    def stepped(chain: Chain, first: ArrayLike, steps: ArrayLike) -> Any:
        """The state after some of the steps that a block of random words drives."""
        words = once(chain.bits.words()).reshape(-1, family.words)
        return repeat(
            steps, lambda k, state: family.step(tuning, state, get(words, first + k)), chain.state
        )

    def alone(chain: Chain, interval: Array) -> Chain:
        def block(carry: tuple[Array, Chain]) -> tuple[Array, Chain]:
            left, chain = carry
            steps = jnp.minimum(left, per_block)
            return left - steps, Chain(stepped(chain, 0, steps), chain.bits.advanced())

        return repeat_while(lambda c: going(c[0], c[1].state), block, (interval, chain))[1]

    def together(chain: Chain, interval: Array) -> Chain:
        """The same steps in whole blocks, and then singly.

        A loop whose length differs between chains copies their states at every trip.
        """

        def block(steps: Array, carry: tuple[Array, Chain]) -> tuple[Array, Chain]:
            left, chain = carry
            first = (interval - left) % per_block
            spent = (first + steps == per_block) | (left == steps)
            bits = choose(spent, chain.bits.advanced(), chain.bits)
            return left - steps, Chain(stepped(chain, first, steps), bits)

        def blocks(carry: tuple[Array, Chain], steps: Array) -> tuple[Any, None]:
            trip = partial(block, steps)
            return repeat_while(lambda c: going(c[0] - steps + 1, c[1].state), trip, carry), None

        return lax.scan(blocks, (interval, chain), jnp.int32([per_block, 1]))[0][1]

    def draw(chain: Chain, interval: Array) -> tuple[Chain, Array]:
        chain = (together if in_lockstep() else alone)(chain, interval)
        return chain, family.statistics(chain.state)

    return lax.scan(draw, chain, intervals)


_natively = native(_advance)


def schedule(burn_in: Held, interval: Held, draws: int) -> Held:
    """The steps to take before each draw. Numbers on the host give an array on the host."""
    return ((np.arange(draws) == 0) * burn_in + interval).astype(np.int32)


def spread(steps: ArrayLike, draws: int) -> Array:
    """The steps to take before each draw, so that they come to `steps` in all."""
    marks = jnp.ceil(jnp.arange(draws + 1) * (jnp.asarray(steps, float) / draws))
    return jnp.diff(marks).astype(jnp.int32)


@partial(jax.jit, static_argnames=("chains", "draws", "mesh"))
def sample(
    key: Array,
    family: Family,
    psi: ArrayLike,
    *,
    chains: int = 8,
    draws: int = 256,
    interval: ArrayLike | None = None,
    burn_in: ArrayLike | None = None,
    states: Any = None,
    mesh: Mesh | None = None,
) -> Draws:
    """Draw statistics from `family` at the parameter `psi`.

    Each chain starts at the family's data, or at its entry of `states`, takes `burn_in` steps
    (default: 64 sweeps) and then `interval` steps (default: 4 sweeps) before each draw. Neither
    count is part of the compiled code. No gradient flows through the draws. With a `mesh`, its
    devices share the chains.

    >>> import jax, jaxmle as jm
    >>> family = jm.ERGM("edges + triangle").on(jm.Network([], size=10))
    >>> jm.sample(jax.random.key(0), family, [-1.0, 0.2], chains=4, draws=100).statistics.shape
    (4, 100, 2)
    """
    psi = jnp.asarray(psi, float)
    family, psi, states = lax.stop_gradient((family, family.checked(psi, "psi"), states))
    tuning = family.tune(family.natural(psi))
    intervals = schedule(
        64 * family.sweep if burn_in is None else burn_in,
        4 * family.sweep if interval is None else interval,
        draws,
    )

    def run(shared: Any, own: tuple[Array, Any]) -> tuple[Array, Any, Array]:
        family, tuning, intervals, start = shared
        state = family.recounted(own[1]) if start is None else start
        chain = Chain(state, Bits.seeded(own[0]))
        chain, statistics = advance(family, tuning, chain, intervals, jnp.asarray(False))
        full = family.full(chain.state)
        return jnp.where(full, jnp.nan, statistics), chain.state, full

    shared = family, tuning, intervals, family.start() if states is None else None
    statistics, states, full = across(mesh, run, shared, (jax.random.split(key, chains), states))
    return Draws(statistics, psi, states, full)
