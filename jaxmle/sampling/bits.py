"""Random bits for the inside of a chain.

JAX's generator costs more per call than the rest of a step, so a key only seeds eight parallel
copies of xoshiro128++ (Blackman and Vigna 2021), which need nothing wider than 32 bits.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

WORDS = 8
"""The number of random 32-bit words that each step receives."""


def _rotate(word: Array, by: int) -> Array:
    return (word << by) | (word >> (32 - by))


class Bits(NamedTuple):
    """The generator's state."""

    a: Array
    b: Array
    c: Array
    d: Array

    @staticmethod
    def seeded(key: Array, shape: tuple[int, ...] = ()) -> "Bits":
        return Bits(*jax.random.bits(key, (4, *shape, WORDS), jnp.uint32))

    def words(self) -> Array:
        """The output for this state."""
        return _rotate(self.a + self.d, 23) + self.a

    def advanced(self) -> "Bits":
        """The next state."""
        c, d = self.c ^ self.a, self.d ^ self.b
        return Bits(self.a ^ d, self.b ^ c, c ^ (self.b << 9), _rotate(d, 11))


def below(word: Array, bound: ArrayLike) -> Array:
    """A uniform integer in [0, bound) from a word's high bits; 0 if the bound is 0."""
    return lax.mulhi(word, jnp.asarray(bound).astype(jnp.uint32)).astype(jnp.int32)


def uniform(word: Array) -> Array:
    """A uniform float32 in (0, 1], with steps of 2⁻³¹ near 0 so that rare moves stay rare."""
    return ((word >> 1).astype(jnp.int32).astype(jnp.float32) + 0.5) * np.float32(2**-31)
