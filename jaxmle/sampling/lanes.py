"""Many chains of rows side by side, which find their own spacing and temper themselves if need be.

Their draws are kept as codes, a byte a site, since the statistics may be far more than the sites.
"""

import math
from collections.abc import Callable
from functools import partial
from itertools import combinations_with_replacement
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmle.core.rows import RowFamily
from jaxmle.sampling.bits import threefry, uniform
from jaxmle.sampling.stacked import filled
from jaxmle.sampling.tempering import HEAT

GROUPS = 64
"""Lanes come in this many groups, whose means are independent and so show the error."""
DRAWS = 32
"""Of each lane, in a block."""
MOST_CORRELATION = 4.0
"""Draws per effective draw, for the slowest of the series that are watched."""
MOST_SPACING = 64
MOST_WATCHED = 160
"""Sites."""


class SplitError(Exception):
    """The chains stay in separate modes, even with tempering."""


@partial(jax.jit, static_argnames="draws")
def _block(
    family: RowFamily,
    theta: Array,
    ladder: Array,
    free: Any,
    key: Array,
    spacing: Array,
    draws: int,
) -> tuple[Array, Array]:
    """The ladder (rungs, sites, lanes) after some draws, and those (draws, sites, lanes)."""
    rungs, _, lanes = ladder.shape
    heat = HEAT[:rungs].astype(np.float32)
    tunings = jax.vmap(family.tune)(jnp.outer(heat, theta))

    def swept(tuning: Any, codes: Array, key: Array) -> Array:
        return family.swept(tuning, codes, key, spacing, free)

    def draw(ladder: Array, count: Array) -> tuple[Array, Array]:
        keys = jnp.stack(threefry(key, count, jnp.arange(rungs + 1, dtype=jnp.uint32)), 1)
        ladder = lax.map(lambda rung: swept(*rung), (tunings, ladder, keys[1:]))
        if rungs > 1:
            energy = lax.map(partial(family.products, theta), ladder)
            pairs = jnp.arange((rungs - 1) * lanes, dtype=jnp.uint32).reshape(-1, lanes)
            chance = uniform(threefry(keys[0], jnp.uint32(0), pairs)[1])
            swaps = jnp.log(chance) < -np.diff(heat)[:, None] * jnp.diff(energy, axis=0)
            swaps &= (np.arange(rungs - 1) % 2 == count % 2)[:, None]
            up, down = (jnp.pad(swaps, (ends, (0, 0)))[:, None] for ends in ((0, 1), (1, 0)))
            ladder = jnp.select([up, down], [jnp.roll(ladder, k, 0) for k in (-1, 1)], ladder)
        return ladder, ladder[0]

    return lax.scan(draw, ladder, jnp.arange(draws, dtype=jnp.uint32))


@jax.jit
def products(family: RowFamily, theta: Array, block: Array) -> Array:
    """θ · s(x) for each draw and lane of a block."""
    return lax.map(partial(family.products, theta), block)


@jax.jit
def sums(family: RowFamily, weights: Array, block: Array) -> Array:
    """Σ weight · s(x) over a block."""
    return lax.map(lambda draw: family.sums(*draw), (weights, block)).sum(0)


@jax.jit
def group_sums(family: RowFamily, weights: Array, block: Array) -> Array:
    """The same for each group of lanes, with a weight for each lane."""
    draws, sites, _ = block.shape
    groups = (
        block.reshape(draws, sites, GROUPS, -1).transpose(2, 1, 0, 3).reshape(GROUPS, sites, -1)
    )
    weights = jnp.tile(weights.reshape(GROUPS, -1), draws)
    return lax.map(lambda group: family.sums(*group), (weights, groups))


statistics = jax.jit(lambda family, codes: family.row_statistics(codes))


class Lanes:
    """Chains of the model or, one for each row, of the model `given` the answers in `codes`.

    `watch` is told of the steps in each block, and may raise to stop the run.
    """

    def __init__(
        self,
        family: RowFamily,
        codes: np.ndarray,
        values: int,
        random: np.random.Generator,
        watch: Callable[[int], None],
        given: bool = False,
    ) -> None:
        self.family, self.spacing = jax.device_put(family), 2
        self._codes, self._values, self._random, self._watch = codes, values, random, watch
        lanes = GROUPS * int(np.clip(2**11 // codes.shape[1], 1, 16))
        self.free, self.draws = None, DRAWS
        if given:
            lanes = GROUPS << (-(-len(codes) // GROUPS) - 1).bit_length()
            lanes = lanes * 3 // 4 if lanes > 256 and lanes * 3 // 4 >= len(codes) else lanes
            self.free = jnp.asarray(codes[np.arange(lanes) % len(codes)].T < 0)
            self.draws = DRAWS // 4
        self.weights = (np.arange(lanes) < (len(codes) if given else lanes)).astype(np.float32)
        """0 for the lanes that only fill up the shape."""
        self._ladder = np.zeros((1, codes.shape[1], lanes), np.int8)
        self.restart()

    @property
    def block_size(self) -> int:
        """The draws in a block."""
        return self.draws * len(self.weights)

    def restart(self) -> None:
        """Start at the data. Some chains of the model start far away, to find any other mode."""
        lanes, codes = len(self.weights), filled(self._codes)
        rows = codes[np.arange(lanes) % len(codes)]
        if self.free is None:
            rows = codes[self._random.integers(len(codes), size=lanes)]
            rows[0::8] = self._random.integers(self._values, size=rows[0::8].shape)
            rows[1::8] = self._random.integers(self._values, size=(len(rows[1::8]), 1))
        self._ladder = np.broadcast_to(rows.T, self._ladder.shape).copy()

    def block(self, theta: np.ndarray) -> Array:
        """The next draws."""
        key = self._random.integers(2**32, size=2, dtype=np.uint32)
        self._ladder, block = _block(
            self.family,
            np.float32(theta),
            self._ladder,
            self.free,
            key,
            np.int32(self.spacing),
            self.draws,
        )
        self._watch(self._ladder.size * self.draws * self.spacing)
        return block.block_until_ready()

    def settle(self, theta: np.ndarray, patient: bool = True) -> Array:
        """Draw until a block shows the chains to forget fast, and return that block.

        Unless `patient`, it does not go beyond a few sweeps between draws, and never fails.
        """
        while True:
            if self.free is not None:  # few answers of a row are free, and the rest hold them
                return [self.block(theta) for _ in range(2)][-1]
            block = self.block(theta)
            correlation = self._correlation(theta, block)
            if correlation < MOST_CORRELATION / 3 and self.spacing > 1:
                self.spacing //= 2
            if correlation < MOST_CORRELATION or (not patient and self.spacing >= 8):
                return block
            self.spacing *= 4 if correlation > 4 * MOST_CORRELATION else 2
            if self.spacing > MOST_SPACING * (1 + len(self._codes[0]) // 256):
                if len(self._ladder) > 1:
                    raise SplitError
                self._ladder, self.spacing = np.repeat(self._ladder, len(HEAT), 0), 1

    def _correlation(self, theta: np.ndarray, block: Array) -> float:
        """The largest among some telling series, from the variance between the lanes' means."""
        codes = np.asarray(block)
        totals = [(codes == code).sum(1) for code in range(self._values)]
        sites = codes[:, :: math.ceil(codes.shape[1] / MOST_WATCHED)].astype(np.float32)
        sites -= sites[-1].mean(1, keepdims=True)
        # Modes lie along the principal axes. Products show those that reversing all spins hides.
        axes = np.linalg.eigh(sites[-1] @ sites[-1].T)[1][:, -4:]
        scores = np.moveaxis(axes.T @ sites, 1, 0)
        watched = [products(self.family, np.float32(theta), block), *totals, *scores]
        watched += [first * second for first, second in combinations_with_replacement(scores, 2)]
        series = np.concatenate([np.stack(watched, 1), sites], 1, dtype=np.float32)
        series -= series.mean((0, 2), keepdims=True)
        # A site that hardly ever changes has too few changes to judge by.
        variance = (series**2).mean((0, 2)) + 20 / self.block_size
        return float((self.draws * (series.mean(0) ** 2).mean(1) / variance).max())
