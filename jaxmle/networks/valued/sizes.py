"""A distribution of whole numbers from 1 up, from which a sampler draws the size of a tie.

It is uniform within bins: one for each number below 16, and then eight for each doubling.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmle.core.xla import get
from jaxmle.sampling.bits import below

BINS, TICKETS = 200, 4096
_SHIFTS = np.maximum(np.arange(BINS) // 8 - 1, 0)
# In float32, which holds them exactly: JAX mixes up a float64 constant's types between precisions.
WIDTHS = (2**_SHIFTS).astype(np.float32)
LOWEST = (np.arange(BINS) - 8 * _SHIFTS).astype(np.float32) * WIDTHS


def bin_of(size: Array) -> Array:
    """The bin of a size, or `BINS` for one beyond the last."""
    whole = jnp.minimum(size, 2**27).astype(jnp.int32)
    shift = jnp.maximum(28 - lax.clz(whole), 0)
    return 8 * shift + (whole >> shift)


class Sizes(NamedTuple):
    """A uniform one of the first `total` tickets names a bin."""

    tickets: Array
    total: Array
    log_chances: Array
    """Of one given size, by its bin."""

    @staticmethod
    def of(shares: Array, possible: Array) -> "Sizes":
        """Tickets in proportion to the bins' shares, and at least one for each possible bin."""
        shares = jnp.where(possible, shares + 1e-30, 0)
        held = (possible * (1 + shares / shares.sum() * (TICKETS - BINS - 2))).astype(jnp.int32)
        total = held.sum(dtype=jnp.int32)
        tickets = jnp.repeat(jnp.arange(BINS, dtype=jnp.int32), held, total_repeat_length=TICKETS)
        chances = jnp.append(held / (total * WIDTHS), 0)
        return Sizes(tickets, total, jnp.log(chances).astype(jnp.float32))

    def draw(self, first: Array, second: Array) -> Array:
        """A size, from the high bits of one word and the low 23 of another."""
        chosen = get(self.tickets, below(first, self.total))
        shift = jnp.maximum((chosen >> 3) - 1, 0)
        within = (second & 0x7FFFFF).astype(jnp.int32) & ((1 << shift) - 1)
        return (((chosen - 8 * shift) << shift) + within).astype(float)

    def log_chance(self, size: Array) -> Array:
        return get(self.log_chances, bin_of(size))
