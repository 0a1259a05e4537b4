"""Node labels, and values on nodes and on dyads matched to them."""

import sys
import warnings
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from jaxmle.core.errors import InputError


def listing(items: Iterable[Any], most: int = 5) -> str:
    """The first few items and a count of the rest, for a message."""
    shown = items.tolist() if isinstance(items, np.ndarray | pd.Index) else list(items)
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(map(repr, shown[:most])) + rest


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


def report(message: str) -> None:
    """Tell the user what was done to their data."""
    warnings.warn(message, stacklevel=2)


def positions(pairs: np.ndarray, labels: pd.Index) -> np.ndarray:
    """Pairs of node labels as pairs of node positions."""
    ends = pd.Index(pairs.ravel(), dtype=pairs.dtype, tupleize_cols=False)
    found = labels.get_indexer(ends)
    if (found < 0).any():
        raise InputError(
            f"The ties name {listing(ends[found < 0].unique())}, not among the nodes "
            f"({listing(labels)}). Add the missing nodes, or correct the ids."
        )
    return found.reshape(-1, 2)


def node_labels(labels: Iterable[Any]) -> pd.Index:
    """Node ids as an index, checked to be present and distinct."""
    index = pd.Index(labels if type(labels) is pd.Index else list(labels), tupleize_cols=False)
    if index.hasnans:
        raise InputError("A node's id is missing. Give every node one.")
    if index.has_duplicates:
        repeated = listing(index[index.duplicated()].unique())
        raise InputError(f"The node ids {repeated} appear more than once. List each node once.")
    return index


def is_numbering(index: pd.Index) -> bool:
    """Whether this is the 0, 1, 2, ... that pandas gives to rows and columns without labels."""
    return isinstance(index, pd.RangeIndex) and index.equals(pd.RangeIndex(len(index)))


def places(labels: pd.Index, among: pd.Index, what: str) -> np.ndarray:
    """Where each node's label stands in `among`, which must hold those labels and no others."""
    if among.has_duplicates:
        raise InputError(f"{what} repeats the labels {listing(among[among.duplicated()])}.")
    found = among.get_indexer(labels)
    if (found < 0).any() and is_numbering(among) and len(among) == len(labels):
        # Ids read from a file are text, so 0, 1, 2, ... may still be labels.
        found = among.astype(str).get_indexer(labels)
        return found if (found >= 0).all() else np.arange(len(labels))
    if (found < 0).any() and among.astype(str).is_unique:
        found = among.astype(str).get_indexer(labels.astype(str))
    if (found < 0).any():
        raise InputError(
            f"{what} lacks the nodes {listing(labels[found < 0])}. It has {listing(among)}. "
            "Label it with the network's node ids."
        )
    if len(among) > len(labels):
        raise InputError(
            f"{what} has the nodes {listing(among.delete(found))}, which the network lacks. "
            "Remove them, or add them to the network as isolates."
        )
    return found


def node_values(name: str, values: Any, labels: pd.Index) -> np.ndarray:
    """One value per node: numbers, booleans or objects, with NaN or None where missing."""
    what = f"The attribute {name!r}"
    if is_tracer(values):
        if values.shape != labels.shape:
            raise InputError(f"{what} has shape {values.shape}, for {len(labels)} nodes.")
        return values.astype(float)
    if isinstance(values, Mapping):
        values = pd.Series(list(values.values()), pd.Index(list(values), tupleize_cols=False))
    if isinstance(values, pd.Series):
        values = values.to_numpy()[places(labels, values.index, what)]
    if hasattr(values, "__array__"):
        values = np.array(values)
        if values.ndim != 1:
            raise InputError(f"{what} has shape {values.shape}. Give one value per node.")
    elif isinstance(values, str) or not isinstance(values, Iterable):
        raise InputError(f"{what} is the single value {values!r}. Give one value per node.")
    else:
        values = np.fromiter(values, object)
    if len(values) != len(labels):
        raise InputError(f"{what} has {len(values)} values for {len(labels)} nodes.")
    return read_only(values if values.dtype.kind in "biufmM" else _narrowed(values.astype(object)))


def _narrowed(values: np.ndarray) -> np.ndarray:
    missing = pd.isna(values)
    values[missing] = None
    kinds = set(map(type, values[~missing]))
    if kinds <= {bool, np.bool_}:
        return values if missing.any() else values.astype(bool)
    if all(issubclass(kind, Integral) for kind in kinds) and not missing.any():
        return np.array(values.tolist())
    return values.astype(float) if all(issubclass(kind, Real) for kind in kinds) else values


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


def axis_labels(frame: pd.DataFrame) -> tuple[pd.Index, pd.Index]:
    """The labels of a square table's rows and columns. A side with none follows the other."""
    rows, columns = frame.index, frame.columns
    if set(rows.astype(str)) == set(columns.astype(str)):
        return rows, columns
    return columns if is_numbering(rows) else rows, rows if is_numbering(columns) else columns


def dyad_values(
    value: Any, labels: pd.Index, directed: bool, first_mode: np.ndarray | None, what: str
) -> np.ndarray:
    """A finite (size, size) matrix in node order: zero where no tie can be, and symmetric if the
    network is undirected."""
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
    matrix = numbers(value.toarray() if is_sparse(value) else value, what).astype(float)
    size = len(labels)
    _check_shape(matrix.shape, size, first_mode, what)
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
