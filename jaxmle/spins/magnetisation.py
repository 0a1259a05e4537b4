"""Markov chains on the number of plus spins, which is all that the Curie-Weiss model sees."""

from abc import abstractmethod
from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmle.core.xla import get, repeat
from jaxmle.sampling.bits import uniform


def change(others: Any, size: int) -> Any:
    """s(a spin is +1) − s(it is −1), if the other spins sum to `others`."""
    return 2 * others / size


def glauber_moves(plus: Any, size: int, theta: Any, field: Any = 0.0) -> tuple[Any, Any]:
    """The chances that a heat-bath update of a random spin lowers and raises the count `plus`.

    The spin becomes +1 with probability (1 + tanh[θ (M − xᵥ) / d + h]) / 2. Takes NumPy or JAX
    arrays.
    """
    exp, total = plus.__array_namespace__().exp, 2 * plus - size
    down = plus / size / (1 + exp(theta * change(total - 1, size) + 2 * field))
    up = (size - plus) / size / (1 + exp(-theta * change(total + 1, size) - 2 * field))
    return down, up


def _log_cosh(value: Array) -> Array:
    return jnp.logaddexp(value, -value) - np.log(2)


def _flipped(plus: Array, size: int, word: Array) -> Array:
    """Flip every spin with probability ½, by the bit that `uniform` leaves unused."""
    return jnp.where(word & 1 == 1, size - plus, plus)


class SpinSampler(eqx.Module):
    """A transition of the count of plus spins that leaves the Curie-Weiss model invariant."""

    flip: eqx.AbstractVar[bool]
    """Whether it ends with a fair draw of the sign of M. In a field, that must be drawn again."""

    @abstractmethod
    def sweep(self, size: int) -> int:
        """Roughly how many steps renew the spins once."""

    @abstractmethod
    def tune(self, size: int, theta: Array, field: Any) -> Any:
        """Whatever `step` needs that depends on θ and the field alone."""

    @abstractmethod
    def step(self, size: int, tuning: Any, plus: Array, word: Array) -> Array:
        """The next count, from one random uint32."""


class HeatBath(SpinSampler):
    """Glauber dynamics: picks a spin uniformly, and draws it afresh given the others.

    With `flip`, each update is followed by a flip of every spin with probability ½.
    """

    flip: bool = eqx.field(static=True)

    def sweep(self, size: int) -> int:
        return size

    def tune(self, size: int, theta: Array, field: Any) -> Array:
        chances = jnp.stack(glauber_moves(jnp.arange(size + 1), size, theta, field), axis=1)
        return jnp.round(chances * 2.0**31).astype(jnp.uint32)

    def step(self, size: int, tuning: Array, plus: Array, word: Array) -> Array:
        down, up = word >> 1 < get(tuning, plus, 0), ~word >> 1 < get(tuning, plus, 1)
        plus += up.astype(jnp.int32) - down.astype(jnp.int32)
        return _flipped(plus, size, word) if self.flip else plus


class Exact(SpinSampler):
    """Independent draws: the size of the majority by its inverse distribution, then its sign."""

    flip: bool = eqx.field(static=True, default=True)

    def sweep(self, size: int) -> int:
        return 1

    def tune(self, size: int, theta: Array, field: Any) -> Array:
        """The distribution function of the majority's size, from the smallest."""
        majority = jnp.arange((size + 1) // 2, size)
        total = 2 * majority - size
        rises = jnp.log((size - majority) / (majority + 1)) + theta * change(total + 1, size)
        rises += jnp.diff(_log_cosh(field * jnp.append(total, size)))
        # A tie is one count; any other majority is two.
        rises = jnp.append(0, rises + np.log(2) * (total == 0))
        # Log-weights are of order d. Summed outward from the mode they stay exact in float32.
        beyond = jnp.arange(len(rises)) > jnp.argmax(jnp.cumsum(rises))
        ahead = jnp.append(jnp.where(beyond, 0, rises)[1:], 0)
        weights = jnp.exp(jnp.cumsum(beyond * rises) - jnp.cumsum(ahead[::-1])[::-1])
        weights /= weights.sum()
        # Each tail is summed from its own end, so that rounding gives no far count a chance.
        above = jnp.append(jnp.cumsum(weights[:0:-1])[::-1], 0)
        return jnp.where(above > 0.5, jnp.cumsum(weights), 1 - above)

    def step(self, size: int, tuning: Array, plus: Array, word: Array) -> Array:
        target, last = uniform(word), len(tuning) - 1

        def halve(done: Array, passed: Array) -> Array:
            further = passed + (jnp.int32(1) << (last.bit_length() - 1 - done))
            below = (further <= last) & (get(tuning, further - 1) < target)
            return jnp.where(below, further, passed)

        majority = (size + 1) // 2 + repeat(last.bit_length(), halve, jnp.int32(0))
        return _flipped(majority, size, word)
