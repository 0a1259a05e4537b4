"""How an estimation ended."""

from enum import IntEnum
from typing import Any

import equinox as eqx
import numpy as np
from jax import Array

from jaxmle.core.errors import InputError, suggestion


class Code(IntEnum):
    """The statuses as numbers. A search is `out_of_budget` until it has a better answer."""

    converged = 0
    boundary = 1
    collinear = 2
    degenerate = 3
    out_of_budget = 4
    out_of_room = 5


class Status(eqx.Module):
    """A status, or an array of them, that passes through `jit` and `vmap`.

    >>> Status(np.array([0, 3])) == "converged"
    array([ True, False])
    """

    code: Array

    def __eq__(self, other: object) -> Any:
        if isinstance(other, Status):
            return self.code == other.code
        if other not in Code.__members__:
            hint = suggestion(str(other), Code.__members__)
            raise InputError(f"there is no status {other!r}.{hint}")
        return self.code == int(Code[str(other)])

    def __ne__(self, other: object) -> Any:
        return ~(self == other)

    def __getitem__(self, index: Any) -> "Status":
        return Status(self.code[index])

    def __str__(self) -> str:
        return str(np.array(list(Code.__members__))[np.asarray(self.code)])

    def __repr__(self) -> str:
        return f"Status({self})" if not hasattr(self.code, "_trace") else "Status(traced)"
