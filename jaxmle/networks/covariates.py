"""Values on all dyads, matched to the nodes."""

from typing import Any

import numpy as np
import pandas as pd

from jaxmle.core.errors import InputError
from jaxmle.networks.arrays import is_sparse, is_tracer, numbers, read_only
from jaxmle.networks.dyads import DyadSpace, check_dense
from jaxmle.networks.labels import axis_labels, places


def dyad_values(value: Any, space: DyadSpace, what: str) -> np.ndarray:
    """A finite (size, size) matrix in node order: zero where no tie can be, and symmetric if the
    network is undirected."""
    check_dense(space.size)
    labels, directed, first_mode = space
    side = np.arange(len(labels)) if first_mode is None else first_mode
    if is_tracer(value):
        from jaxmle.networks.traced import traced_dyad_values

        _check_shape(value.shape, len(labels), first_mode, what)
        return traced_dyad_values(value, side, directed)
    matrix, written = _aligned(value, labels, first_mode, what)
    possible = side[:, None] != side
    matrix[~possible] = 0
    if not directed:
        # Either triangle, as it was written, may be left out. So may a block of a two-mode matrix.
        halves = [(order[:, None] > order) & possible for order in (*written, side)]
        matrix = _mirrored(matrix, halves)
    if not np.isfinite(matrix).all():
        bad = np.argwhere(~np.isfinite(matrix))
        raise InputError(
            f"{what} is {matrix[tuple(bad[0])]} for the dyad {tuple(labels[bad[0]].tolist())}. "
            "It needs one finite value for every pair of nodes: fill in those that are missing."
        )
    if directed or np.array_equal(matrix, matrix.T):
        return read_only(matrix)
    # Correlations and distances are often symmetric only up to rounding.
    differs = np.abs(matrix - matrix.T) > 1e-6 * np.abs(matrix) + 1e-12 * np.abs(matrix).max()
    if differs.any():
        i, j = np.argwhere(differs)[0]
        raise InputError(
            f"{what} is {matrix[i, j]:g} for the dyad {tuple(labels[[i, j]].tolist())} and "
            f"{matrix[j, i]:g} the other way, but the network is undirected. Make it symmetric, "
            "for example as (x + x.T) / 2."
        )
    return read_only((matrix + matrix.T) / 2)


def _aligned(
    value: Any, labels: pd.Index, first_mode: np.ndarray | None, what: str
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The matrix in node order, and where the nodes stood in the rows and columns as given."""
    size = len(labels)
    given: Any = value if is_sparse(value) else numbers(value, what)
    _check_shape(given.shape, size, first_mode, what)
    matrix = (given.toarray() if is_sparse(given) else given).astype(float)
    if matrix.shape == (size, size):
        if not isinstance(value, pd.DataFrame):
            return matrix, [np.arange(size)]
        written = [places(labels, axis, what) for axis in axis_labels(value)]
        return matrix[np.ix_(*written)], written
    assert first_mode is not None
    if isinstance(value, pd.DataFrame):
        rows = places(labels[first_mode], value.index, f"{what}, in its rows for the first mode,")
        matrix = matrix[np.ix_(rows, places(labels[~first_mode], value.columns, what))]
    whole = np.zeros((size, size))
    whole[np.ix_(first_mode, ~first_mode)] = matrix
    return whole + whole.T, []


def _check_shape(
    shape: tuple[int, ...], size: int, first_mode: np.ndarray | None, what: str
) -> None:
    shapes = [(size, size)]
    if first_mode is not None:
        shapes.append((int(first_mode.sum()), int((~first_mode).sum())))
    if shape not in shapes:
        needed = " or ".join(map(str, shapes))
        raise InputError(f"{what} has shape {shape}, but a network of {size} nodes needs {needed}.")


def _mirrored(matrix: np.ndarray, halves: list[np.ndarray]) -> np.ndarray:
    """Fill a half of the matrix that was left all NaN or all zero from the other half."""
    for blank in (np.isnan(matrix), matrix == 0):
        for half in [*halves, *(half.T for half in halves)]:
            if blank[half].all():
                return np.where(half, matrix.T, matrix)
    return matrix
