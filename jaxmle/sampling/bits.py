"""Random bits for the inside of a chain.

JAX's generator costs more per call than the rest of a step. So a chain draws its words in blocks,
from Threefry-2x32 with 13 rounds, the fewest with which it passes BigCrush (Salmon et al. 2011).
Written out like this it compiles to one vectorised loop.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxmle.core.xla import Held, once

BLOCK = 128
"""The number of random 32-bit words in a block."""
CHUNK = 1024
"""XLA hands larger pieces of work to its threads, in code that takes four times as long."""


def threefry(key: Array, left: Array, right: Array, rounds: int = 13) -> tuple[Array, Array]:
    """Encrypt the counters (left, right)."""
    keys = (key[0], key[1], key[0] ^ key[1] ^ np.uint32(0x1BD11BDA))
    left, right = left + keys[0], right + keys[1]
    for done in range(1, rounds + 1):
        by = (13, 15, 26, 6, 17, 29, 16, 24)[(done - 1) % 8]
        left += right
        right = left ^ ((right << by) | (right >> (32 - by)))
        if done % 4 == 0:
            left += keys[done // 4 % 3]
            right += keys[(done // 4 + 1) % 3] + np.uint32(done // 4)
    return left, right


class Bits(NamedTuple):
    """A stream of blocks."""

    key: Held
    position: Held

    @staticmethod
    def seeded(key: Array, shape: tuple[int, ...] = ()) -> "Bits":
        return Bits(jax.random.bits(key, (*shape, 2), jnp.uint32), jnp.zeros(shape, jnp.uint32))

    @staticmethod
    def of(key: Array) -> "Bits":
        """A key's own stream. Unlike `seeded`, it has nothing to compile."""
        return Bits(jax.random.key_data(key)[-2:], jnp.uint32(0))

    def words(self, count: int = BLOCK) -> Array:
        """The block at this position."""
        return threefry(self.key, self.position, jnp.arange(count, dtype=jnp.uint32))[1]

    def advanced(self) -> "Bits":
        return self._replace(position=self.position + 1)


def below(word: Array, bound: ArrayLike) -> Array:
    """A uniform integer in [0, bound) from a word's high bits; 0 if the bound is 0."""
    # Not lax.mulhi, which JAX 0.10 cannot compile for more than one device.
    bound = jnp.asarray(bound).astype(jnp.uint32)
    if jax.config.jax_enable_x64:  # type: ignore[attr-defined]
        return (word.astype(jnp.uint64) * bound.astype(jnp.uint64) >> 32).astype(jnp.int32)
    (a, b), (c, d) = ((x >> 16, x & 0xFFFF) for x in (word, bound))
    middle = a * d + (b * d >> 16)
    return (a * c + (middle >> 16) + (b * c + (middle & 0xFFFF) >> 16)).astype(jnp.int32)


def uniform(word: Array) -> Array:
    """A uniform float32 in (0, 1], with steps of 2⁻³¹ near 0 so that rare moves stay rare."""
    return ((word >> 1).astype(jnp.int32).astype(jnp.float32) + 0.5) * np.float32(2**-31)


def uniforms(
    key: Array, stream: Any, shape: tuple[int, ...], then: Callable[[Array], Array] = jnp.asarray
) -> Array:
    """`then` of numbers strictly between 0 and 1. Each `stream` gives others."""
    count, stream = math.prod(shape), jnp.asarray(stream).astype(jnp.uint32)

    def chunk(start: Any) -> Array:
        counters = start + jnp.arange(min(count, CHUNK), dtype=jnp.uint32)
        words = once(threefry(key, stream, counters)[1])
        return once(then(jnp.minimum(uniform(words), np.float32(1 - 2**-24))))

    starts = np.arange(0, count, CHUNK, dtype=np.uint32)
    found = lax.map(chunk, starts) if len(starts) > 4 else jnp.stack(list(map(chunk, starts)))
    return once(found).ravel()[:count].reshape(shape)
