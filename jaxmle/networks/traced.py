"""A dyadic covariate that JAX is tracing, read as `dyad_values` reads one on the host."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array


def traced_dyad_values(value: Array, side: np.ndarray, directed: bool) -> Any:
    """A square matrix that is zero between nodes of one `side`, and symmetric unless `directed`.

    Traced values cannot raise errors, so two halves that disagree are averaged.
    """
    matrix, order = value.astype(float), np.arange(len(side))
    if matrix.shape != (len(side), len(side)):
        matrix = jnp.zeros((len(side), len(side))).at[np.ix_(side, ~side)].set(matrix)
        return matrix + matrix.T
    possible = side[:, None] != side
    matrix = jnp.where(possible, matrix, 0)
    if directed:
        return matrix
    for key in (order, side) if side.dtype == bool else (order,):
        half = (key[:, None] > key) & possible
        for blank in (jnp.isnan(matrix), matrix == 0):
            lower, upper = blank.all(where=half), blank.all(where=half.T)
            matrix = jnp.where(
                (lower & ~upper & half) | (upper & ~lower & half.T), matrix.T, matrix
            )
    return (matrix + matrix.T) / 2
