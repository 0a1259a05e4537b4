"""A family with some of its parameters held at given values."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxmle.core.errors import InputError
from jaxmle.core.family import Conditionals, Family
from jaxmle.core.xla import Held
from jaxmle.sampling.wrapper import Transparent


class Fixed(Transparent):
    """The same chains, with the entries of θ at some positions given and the others left to fit.

    The values may be traced, so this is how to differentiate with respect to an offset or a decay.

    >>> import jaxmle as jm
    >>> curved = jm.ERGM("edges + gwesp").on(jm.Network([(0, 1), (0, 2), (1, 2), (2, 3)]))
    >>> curved.parameters, jm.Fixed(curved, {2: 0.5}).parameters
    (3, 2)
    """

    values: dict[int, Array]

    def __init__(self, model: Family, values: Mapping[int, ArrayLike]) -> None:
        size = model.parameters
        known = [
            int(k) % size for k in values if isinstance(k, Integral) and -size <= int(k) < size
        ]
        if len(set(known)) < len(values) or len(known) == size:
            raise InputError(
                f"Fixed needs distinct positions among the {size} parameters, counted from 0, that "
                f"leave one free, but got {list(values)}."
            )
        if any(map(np.ndim, values.values())):
            raise InputError("Fixed needs one number for each position, as in {2: 0.5}.")
        self.model = model
        self.values = {
            k: jnp.asarray(x, float) for k, x in zip(known, values.values(), strict=True)
        }

    @property
    def _free(self) -> np.ndarray:
        return np.delete(np.arange(self.model.parameters), np.array(list(self.values), int))

    def whole(self, theta: Array) -> Array:
        """The θ of the `model`."""
        given = jnp.array(list(self.values.values()))
        return jnp.append(theta, given)[np.argsort([*self._free, *self.values])]

    @property
    def parameters(self) -> int:
        return len(self._free)

    @property
    def idle(self) -> Held:
        return self.model.idle[self._free]

    @property
    def linear(self) -> np.ndarray:
        return self.model.linear[self._free]

    @property
    def independent(self) -> np.ndarray:
        return self.model.independent[self._free]

    @property
    def origin(self) -> Array:
        return self.model.origin[self._free]

    def natural(self, theta: Array) -> Array:
        return self.model.natural(self.whole(theta))

    def penalty(self, theta: Array) -> Array:
        return self.model.penalty(self.whole(theta))

    def conditionals(self, start: Any, key: Array) -> Conditionals:
        rows = self.model.conditionals(start, key)
        return rows if rows.centre is None else rows._replace(centre=rows.centre[self._free])
