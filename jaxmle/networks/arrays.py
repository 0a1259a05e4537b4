"""What kind of object the user has passed, and its numbers."""

import sys
from typing import Any

import numpy as np
import pandas as pd

from jaxmle.core.errors import InputError


def is_graph(value: object) -> bool:
    """Whether this is a networkx graph. It cannot be unless its owner has imported networkx."""
    return "networkx" in sys.modules and isinstance(value, sys.modules["networkx"].Graph)


def is_sparse(value: object) -> bool:
    """Whether this is a scipy sparse matrix, without importing scipy."""
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(value)


def is_tracer(value: object) -> bool:
    """Whether JAX is tracing this array, so that the host cannot read it, without importing JAX."""
    return "jax" in sys.modules and isinstance(value, sys.modules["jax"].core.Tracer)


def read_only(array: np.ndarray) -> np.ndarray:
    array.flags.writeable = False
    return array


def numbers(value: Any, what: str) -> np.ndarray:
    """A dense matrix of numbers, with NaN where a cell is missing or masked."""
    try:
        if isinstance(value, pd.DataFrame):
            value = value.astype(float)
        if np.ma.isMaskedArray(value):
            value = np.ma.filled(value.astype(float), np.nan)
        array = np.asarray(value)
        return array if array.dtype.kind in "biuf" else array.astype(object).astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{what} is not a matrix of numbers ({error}). A DataFrame's node labels belong in its "
            "index, and a file or an edge list is read by read_network."
        ) from error
