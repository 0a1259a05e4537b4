"""The tapered ERGM (Fellows and Handcock 2017)."""

import equinox as eqx
from jax import Array

from jaxmle.core.xla import Held


class Taper(eqx.Module):
    """Multiplies a graph's probability by exp(−Σ strength · (s − centre)²)."""

    centre: Held
    strength: Held

    def log_weight(self, statistics: Array) -> Array:
        return -(self.strength * (statistics - self.centre) ** 2).sum(-1)

    def change(self, without: Array, change: Array) -> Array:
        """What a tie adds to the log-weight, given the statistics of the graph `without` it."""
        return -(self.strength * change * (2 * (without - self.centre) + change)).sum()
