"""Parallel tempering, for small models whose modes are far apart."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmle.core.family import Family
from jaxmle.core.xla import get
from jaxmle.sampling.bits import Bits, uniform
from jaxmle.sampling.chains import Chain, advance
from jaxmle.sampling.wrapper import Wrapper

HEAT = np.linspace(1, 0, 12) ** 2
"""The share of θ at each rung of the ladder."""
STEPS = 64
"""Of each replica, between swaps."""
MOST_SITES = 128


@jax.jit
def temperable(family: Family) -> Array:
    """Whether the model is so small that tempering joins its modes within seconds."""
    return family.sites <= MOST_SITES


class Ladder(NamedTuple):
    replicas: Any
    """The model's states, stacked from the coldest to the hottest."""
    parity: Array


class Tempered(Wrapper):
    """The same model, sampled by replicas at shares of θ from all to none, which swap states.

    Even and odd pairs of neighbours take turns to swap (Okabe et al. 2001). A step is as costly
    as hundreds of plain ones, but passes between modes that a plain chain never leaves.

    >>> import jax, jaxmle as jm
    >>> family = jm.Tempered(jm.ERGM("edges + triangle").on(jm.Network([], size=10)))
    >>> jm.sample(jax.random.key(0), family, [-4.0, 1.5], draws=10).statistics.shape
    (8, 10, 2)
    """

    @property
    def words(self) -> int:
        return 16

    @property
    def sweep(self) -> Array:
        return jnp.int32(4)

    @property
    def cost(self) -> int:
        return STEPS * len(HEAT) * self.model.cost

    @property
    def sites(self) -> Array:
        """Unbounded, since more tempering would not help."""
        return jnp.full((), jnp.inf)

    def start(self) -> Ladder:
        state = jax.tree.map(lambda leaf: jnp.stack([leaf] * len(HEAT)), self.model.start())
        return Ladder(state, jnp.int32(0))

    def main(self, state: Ladder) -> Any:
        return jax.tree.map(lambda leaf: leaf[0], state.replicas)

    def tune(self, eta: Array) -> tuple[Any, Array]:
        offsets = self.natural(jnp.where(self.linear, 0, self.origin))
        return jax.vmap(self.model.tune)(offsets + HEAT[:, None] * (eta - offsets)), eta - offsets

    def step(self, tuning: tuple[Any, Array], state: Ladder, words: Array) -> Ladder:
        tunings, eta = tuning
        rungs = jnp.arange(len(HEAT), dtype=jnp.int32)

        def run(rung: tuple[Array, Any, Any]) -> tuple[Any, Array]:
            chain = Chain(rung[2], Bits(words[-2:], rung[0].astype(jnp.uint32) << 16))
            steps = jnp.full(1, STEPS, jnp.int32)
            chain, statistics = advance(self.model, rung[1], chain, steps, jnp.asarray(False))
            return chain.state, (statistics[0, : len(eta)] * eta).sum()

        replicas, energy = lax.map(run, (rungs, tunings, state.replicas))
        gain = -np.diff(HEAT) * jnp.diff(energy)
        swaps = (rungs[:-1] % 2 == state.parity) & (jnp.log(uniform(words[: len(gain)])) < gain)
        source = rungs + jnp.pad(swaps, (0, 1)) - jnp.pad(swaps, (1, 0))
        replicas = lax.map(lambda k: jax.tree.map(lambda leaf: get(leaf, k), replicas), source)
        return Ladder(replicas, 1 - state.parity)

    def recounted(self, state: Ladder) -> Ladder:
        return state._replace(replicas=lax.map(self.model.recounted, state.replicas))

    def full(self, state: Ladder) -> Array:
        return jax.vmap(self.model.full)(state.replicas).any()
