"""A family whose likelihood is maximised under a penalty or a prior."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from jaxmle.core.errors import InputError
from jaxmle.core.family import Family
from jaxmle.sampling.wrapper import Wrapper


class Penalised(Wrapper):
    """The same chains, for an estimator that maximises the log-likelihood less `function(θ)`.

    The function must be smooth. Arrays that it holds as a `jax.tree_util.Partial` or an
    `equinox.Module` are leaves of the family, so that other values compile nothing.
    """

    function: Callable[[Array], Array]

    def __init__(self, model: Family, function: Callable[[Array], Array]) -> None:
        if not callable(function):
            raise InputError(
                f"penalty must be a function of the coefficients, not {function!r}. "
                "A ridge is lambda theta: 0.5 * (theta**2).sum()."
            )
        is_tree = isinstance(function, eqx.Module | jax.tree_util.Partial)
        self.model, self.function = model, function if is_tree else jax.tree_util.Partial(function)

    @property
    def penalised(self) -> bool:
        return True

    def penalty(self, theta: Array) -> Array:
        value = jnp.asarray(self.function(theta), theta.dtype)
        if value.shape:
            raise InputError(f"penalty must return one number, not an array of shape {value.shape}")
        return value + self.model.penalty(theta)

    def main(self, state: Any) -> Any:
        return state

    @property
    def words(self) -> int:
        return self.model.words

    @property
    def cost(self) -> int:
        return self.model.cost

    def start(self) -> Any:
        return self.model.start()

    def tune(self, eta: Array) -> Any:
        return self.model.tune(eta)

    def step(self, tuning: Any, state: Any, words: Array) -> Any:
        return self.model.step(tuning, state, words)

    def enlarged(self) -> "Penalised":
        return Penalised(self.model.enlarged(), self.function)

    def full(self, state: Any) -> Array:
        return self.model.full(state)
