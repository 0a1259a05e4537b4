"""The pairs, weights and nodes that a Network is given."""

from collections.abc import Iterable, Mapping, Sized
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from jaxmle.core.errors import InputError
from jaxmle.networks.arrays import numbers
from jaxmle.networks.dyads import MOST_NODES, check_size
from jaxmle.networks.labels import node_labels


def as_pairs(ties: Any) -> np.ndarray:
    """Pairs of node labels as an array with two columns."""
    if isinstance(ties, str) or not isinstance(ties, Iterable):
        raise InputError(f"Ties are pairs of nodes, not {ties!r}. read_network reads a file.")
    rows: Any = np.asarray(ties) if hasattr(ties, "__array__") else list(ties)
    if not len(rows):
        return np.empty((0, 2), np.int64)
    if isinstance(rows, np.ndarray) and rows.shape[1:] == (2,):
        return rows if rows.dtype.kind in "iu" else rows.astype(object)
    for row in rows:
        if isinstance(row, str) or not isinstance(row, Sized) or len(row) != 2:
            raise InputError(
                f"Ties are pairs of nodes, as in [(0, 1)], but one is {row!r}. "
                "as_network reads an adjacency matrix or a graph."
            )
    return np.fromiter((end for pair in rows for end in pair), object).reshape(-1, 2)


def weighted(ties: np.ndarray, weights: Any, name: str) -> tuple[np.ndarray, dict[str, Any]]:
    """The pairs whose weight is not zero, and their weights under this name."""
    if weights is None:
        return ties, {}
    values = numbers(weights, "weights=")
    if values.shape != (len(ties),) or not np.isfinite(values).all():
        raise InputError(f"weights= takes one finite number for each of the {len(ties):,} ties.")
    return ties[values != 0], {name: values[values != 0]}


def nodes_of(
    size: Any, labels: Iterable[Any] | None, attributes: dict[str, Any], pairs: list[np.ndarray]
) -> pd.Index:
    """The labels, by the rules of `Network`."""
    if size is not None and not (isinstance(size, int | np.integer) and 0 <= size <= MOST_NODES):
        raise InputError(f"size must be a whole number from 0 to {MOST_NODES:,}, not {size!r}.")
    if labels is not None:
        check_size(len(labels) if isinstance(labels, Sized) else 0)
        nodes = node_labels(labels)
        if size not in (None, len(nodes)):
            raise InputError(f"size is {size}, but there are {len(nodes)} labels. Give only one.")
        return nodes
    if size is not None:
        return pd.RangeIndex(size)
    named = pd.unique(np.concatenate(pairs).ravel()).tolist()
    column: Any = next(iter(attributes.values()), None)
    if isinstance(column, Mapping | pd.Series):
        return node_labels(column.keys())
    if np.ndim(column) and not any(isinstance(label, str) for label in named):
        return pd.RangeIndex(np.shape(column)[0])
    return node_labels(sorted(named, key=lambda x: ("", x) if isinstance(x, Real) else (str(x), 0)))
