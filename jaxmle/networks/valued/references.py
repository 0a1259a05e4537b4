"""Reference measures: the values that a dyad may take, and the weight h(y) of each."""

import math
from abc import abstractmethod
from typing import Any, ClassVar

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmle.core.errors import InputError, suggestion
from jaxmle.networks.formula import Call, Formula, match_arguments
from jaxmle.networks.network import Network
from jaxmle.networks.terms.arguments import real

Order = tuple[float, int]
"""How a function grows with t: as t to the first power times log t to the second."""
LINEAR, FACTORIAL, SQUARE = (1.0, 0), (1.0, 1), (2.0, 0)

_LOG_FACTORIALS = [math.lgamma(k + 1) for k in range(32)]


def log_factorial(y: Any) -> Array:
    """log y!, from a table or Stirling's series. `lgamma` would cost more than a whole step."""
    x = jnp.maximum(y, len(_LOG_FACTORIALS))
    series = (1 / 12 - (1 / 360 - 1 / (1260 * x * x)) / (x * x)) / x
    large = (x + 0.5) * jnp.log(x) - x + math.log(2 * math.pi) / 2 + series
    index = jnp.clip(y, 0, len(_LOG_FACTORIALS) - 1).astype(jnp.int32)
    return jnp.where(y < x, jnp.asarray(_LOG_FACTORIALS, float)[index], large)


class Reference(eqx.Module):
    """What a dyad's value is distributed like when all coefficients are zero."""

    whole: ClassVar[bool] = True
    """Whether the values are whole numbers."""
    growth: ClassVar[dict[Order, float]] = {}
    """Of log h(y), for large y."""

    @property
    def bounds(self) -> tuple[float, float]:
        return 0, math.inf

    @abstractmethod
    def log_weight(self, y: Array) -> Array:
        """log h(y), for y within the bounds."""

    def guess(self, mean: float) -> tuple[float, float]:
        """Roughly the coefficient of `sum` that gives this mean, and then log Σ h(y) exp(θ y)."""
        return 0.0, math.log(self.bounds[1] - self.bounds[0] + 1)

    def values(self, network: Network, name: str) -> np.ndarray:
        """The network's weights, unless a dyad cannot have them."""
        weights, (lowest, highest) = network.weights, self.bounds
        continuous = "For positive weights of any size, use reference='LogNormal'."
        for wrong, fault, advice in (
            (np.isinf(weights), "that are infinite", "Give them finite ones, or 0 for no tie."),
            (weights < lowest, f"below {lowest:g}", "Use reference='StdNormal' or 'DiscUnif'."),
            (weights > highest, f"above {highest:g}", "Raise that bound, or use 'Poisson'."),
            (self.whole & (weights != np.floor(weights)), "that are not whole numbers", continuous),
        ):
            if wrong.any():
                raise InputError(
                    f"the {name} reference has no weights {fault}, but the ties "
                    f"{network.space.named(network.ties[wrong])} do: the first is "
                    f"{weights[wrong][0]:g}. {advice}"
                )
        if not lowest <= 0 <= highest and len(weights) < network.dyads:
            raise InputError(
                f"the {name} reference has no weight 0, but {network.dyads - len(weights):,} pairs "
                "of nodes have no tie. Widen its bounds to take in 0."
            )
        return weights


class Poisson(Reference):
    """h(y) = 1 / y!."""

    growth: ClassVar[dict[Order, float]] = {FACTORIAL: -1.0, LINEAR: 1.0}

    def log_weight(self, y: Array) -> Array:
        return -log_factorial(y)

    def guess(self, mean: float) -> tuple[float, float]:
        return math.log(mean), mean


class Geometric(Reference):
    """h(y) = 1 on 0, 1, 2, ..."""

    def log_weight(self, y: Array) -> Array:
        return jnp.zeros_like(y)

    def guess(self, mean: float) -> tuple[float, float]:
        return -math.log1p(1 / mean), math.log1p(mean)


class Binomial(Reference):
    """h(y) = C(trials, y)."""

    trials: int = eqx.field(static=True)

    @property
    def bounds(self) -> tuple[float, float]:
        return 0, self.trials

    def log_weight(self, y: Array) -> Array:
        return math.lgamma(self.trials + 1) - log_factorial(y) - log_factorial(self.trials - y)

    def guess(self, mean: float) -> tuple[float, float]:
        odds = mean / max(self.trials - mean, 0.5)
        return math.log(odds), self.trials * math.log1p(odds)


class DiscUnif(Reference):
    """h(y) = 1 on a, ..., b."""

    a: int = eqx.field(static=True)
    b: int = eqx.field(static=True)

    @property
    def bounds(self) -> tuple[float, float]:
        return self.a, self.b

    def log_weight(self, y: Array) -> Array:
        return jnp.zeros_like(y)


class StdNormal(Reference):
    """h(y) is the standard normal density."""

    whole: ClassVar[bool] = False
    growth: ClassVar[dict[Order, float]] = {SQUARE: -0.5}

    @property
    def bounds(self) -> tuple[float, float]:
        return -math.inf, math.inf

    def log_weight(self, y: Array) -> Array:
        return -(y * y + math.log(2 * math.pi)) / 2


class LogNormal(Reference):
    """The weights of a hurdle model. Its values are the logarithms of those that are not zero."""

    whole: ClassVar[bool] = False

    def log_weight(self, y: Array) -> Array:
        return jnp.zeros_like(y)

    def values(self, network: Network, name: str) -> np.ndarray:
        return np.log(super().values(network, name))


def _whole(value: Any, name: str, least: float) -> int:
    if real(value, name, least, 2**24) % 1:
        raise InputError(f"{name} must be a whole number, not {value}")
    return int(value)


def _uniform(a: Any, b: Any) -> DiscUnif:
    lowest = _whole(a, "a", -(2**24))
    return DiscUnif(lowest, _whole(b, "b", lowest + 1))


_REFERENCES: dict[str, Any] = {
    "Poisson": lambda: Poisson(),
    "Geometric": lambda: Geometric(),
    "Binomial": lambda trials: Binomial(_whole(trials, "trials", 1)),
    "DiscUnif": _uniform,
    "StdNormal": lambda: StdNormal(),
    "LogNormal": lambda: LogNormal(),
}


def reference_of(formula: Formula) -> Reference:
    """The reference that a formula such as `Binomial(3)` names."""
    call = formula.terms[0]
    if len(formula.terms) > 1 or not isinstance(call, Call) or call.name not in _REFERENCES:
        raise InputError(
            "the references are Poisson, Geometric, Binomial(trials), DiscUnif(a, b), StdNormal "
            f"and LogNormal, not {formula}.{suggestion(str(formula), _REFERENCES)}"
        )
    construct = _REFERENCES[call.name]
    try:
        return construct(**match_arguments(call, construct, skip=0))
    except InputError as error:
        raise InputError(f"reference {call}: {error}") from None
