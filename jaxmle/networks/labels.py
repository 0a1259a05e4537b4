"""Node labels, and values on nodes matched to them."""

from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from jaxmle.core.errors import InputError
from jaxmle.networks.arrays import is_tracer, read_only
from jaxmle.networks.wording import listing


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


def axis_labels(frame: pd.DataFrame) -> tuple[pd.Index, pd.Index]:
    """The labels of a square table's rows and columns. A side with none follows the other."""
    rows, columns = frame.index, frame.columns
    if set(rows.astype(str)) == set(columns.astype(str)):
        return rows, columns
    return columns if is_numbering(rows) else rows, rows if is_numbering(columns) else columns


def node_columns(attributes: Mapping[Any, Any], labels: pd.Index) -> dict[str, np.ndarray]:
    """Node attributes by name, each in the order of the labels."""
    return {str(name): node_values(name, each, labels) for name, each in attributes.items()}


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
