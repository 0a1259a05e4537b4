"""A family whose likelihood is maximised under a penalty or a prior."""

from collections.abc import Callable

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from jaxmle.core.errors import InputError
from jaxmle.core.family import Family
from jaxmle.core.tracing import with_closure
from jaxmle.sampling.wrapper import Transparent


class Penalised(Transparent):
    """The same chains, for an estimator that maximises the log-likelihood less `function(θ)`.

    The function must be smooth. Arrays that it holds as a `jax.tree_util.Partial` or an
    `equinox.Module` are leaves of the family, so that other values compile nothing.

    >>> import jaxmle as jm
    >>> family = jm.ERGM("edges").on(jm.Network([], size=5))
    >>> float(jm.Penalised(family, lambda theta: theta @ theta).penalty(jnp.array([3.0])))
    9.0
    """

    function: Callable[[Array], Array]

    def __init__(self, model: Family, function: Callable[[Array], Array]) -> None:
        if not callable(function):
            raise InputError(
                f"penalty must be a function of the coefficients, not {function!r}. "
                "A ridge is lambda theta: 0.5 * (theta**2).sum()."
            )
        is_tree = isinstance(function, eqx.Module | jax.tree_util.Partial)
        function = function if is_tree else jax.tree_util.Partial(function)
        self.model, self.function = model, with_closure(function, jnp.zeros(model.parameters))

    @property
    def penalised(self) -> bool:
        return True

    def penalty(self, theta: Array) -> Array:
        value = jnp.asarray(self.function(theta), theta.dtype)
        if value.shape:
            raise InputError(f"penalty must return one number, not an array of shape {value.shape}")
        return value + self.model.penalty(theta)
