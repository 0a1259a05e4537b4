"""The hurdle model: a binary ERGM for which ties there are, and normal log weights given those.

Its likelihood is the product of the two. The parts share no parameter, so the unit of the weights
has no bearing on the binary coefficients.
"""

from dataclasses import replace
from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.linalg import block_diag

from jaxmle.core.family import Conditionals, Family
from jaxmle.networks.coefficients import Link
from jaxmle.networks.valued.reals import RealFamily

MOST_LOG = 700.0
"""A float holds no weight whose logarithm is much larger."""


class Spread(Link):
    """η = −1 / (2σ²), the coefficient of the sum of squares."""

    @property
    def origin(self) -> np.ndarray:
        return np.ones(1)

    @property
    def linear(self) -> np.ndarray:
        return np.zeros(1, bool)

    def __call__(self, theta: Array) -> Array:
        return -0.5 / theta**2


class LogWeights(RealFamily):
    """p(z) ∝ exp((β · s(z) − Σ z² / 2) / σ²), with θ = (β, σ). So β is on the scale of z."""

    def natural(self, theta: Array) -> Array:
        eta = super().natural(theta)
        return jnp.append(eta[:-1] / theta[-1] ** 2, eta[-1])

    @property
    def origin(self) -> Array:
        return jnp.asarray(self.guess, float)

    def unleashed(self) -> Self:
        return replace(self, leash=np.float64(MOST_LOG))


class Hurdle(Family):
    """Two chains side by side: of the ties, and of the log weights of the observed ties."""

    presence: Family
    weights: LogWeights

    @property
    def parameters(self) -> int:
        return self.presence.parameters + self.weights.parameters

    def natural(self, theta: Array) -> Array:
        first, second = jnp.split(theta, [self.presence.parameters])
        return jnp.concatenate([self.presence.natural(first), self.weights.natural(second)])

    @property
    def linear(self) -> np.ndarray:
        return np.concatenate([self.presence.linear, self.weights.linear])

    @property
    def independent(self) -> np.ndarray:
        return np.concatenate([self.presence.independent, self.weights.independent])

    @property
    def origin(self) -> Array:
        return jnp.concatenate([self.presence.origin, self.weights.origin])

    @property
    def words(self) -> int:
        return 2 * max(self.presence.words, self.weights.words)

    @property
    def sweep(self) -> Array:
        return jnp.maximum(self.presence.sweep, self.weights.sweep)

    def start(self) -> tuple[Any, Any]:
        return self.presence.start(), self.weights.start()

    def statistics(self, state: tuple[Any, Any]) -> Array:
        parts = self.presence.statistics(state[0]), self.weights.statistics(state[1])
        return jnp.concatenate(parts)

    def recounted(self, state: tuple[Any, Any]) -> tuple[Any, Any]:
        return self.presence.recounted(state[0]), self.weights.recounted(state[1])

    def log_base(self, statistics: Array) -> Array:
        return self.presence.log_base(statistics[: -len(self.weights.empty)])

    def tune(self, eta: Array) -> tuple[Any, Any]:
        first, second = jnp.split(eta, [len(eta) - len(self.weights.empty)])
        return self.presence.tune(first), self.weights.tune(second)

    def step(self, tuning: Any, state: tuple[Any, Any], words: Array) -> tuple[Any, Any]:
        return (
            self.presence.step(tuning[0], state[0], words[: self.presence.words]),
            self.weights.step(tuning[1], state[1], words[-self.weights.words :]),
        )

    def conditionals(self, start: tuple[Any, Any], key: Array) -> Conditionals:
        first = self.presence.conditionals(start[0], key)
        second = self.weights.conditionals(start[1], key)
        centre = jnp.where(self.presence.linear, 0, self.presence.origin)
        return Conditionals(
            block_diag(first.change, second.change),
            jnp.concatenate([first.on, second.on]),
            jnp.concatenate([first.off, second.off]),
            centre=jnp.concatenate([centre, self.weights.origin]),
        )

    def escaped(self, state: tuple[Any, Any]) -> Array:
        return self.presence.escaped(state[0]) | self.weights.escaped(state[1])

    def full(self, state: tuple[Any, Any]) -> Array:
        return self.presence.full(state[0]) | self.weights.full(state[1])

    def enlarged(self) -> "Hurdle":
        weights = self.weights if self.weights.separable else self.weights.enlarged()
        return replace(self, presence=self.presence.enlarged(), weights=weights)
