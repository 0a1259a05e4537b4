"""Which pairs of items are coupled."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from jaxmle.core.errors import InputError, suggestion


def labelled_pairs(graph: Any) -> tuple[tuple[Any, Any], ...]:
    """The ties of a networkx graph, a `Network`, a square matrix or a list of pairs."""
    if hasattr(graph, "ties"):
        return tuple((graph.labels[i], graph.labels[j]) for i, j in graph.ties)
    if hasattr(graph, "edges"):
        return tuple(graph.edges())
    if hasattr(graph, "toarray"):
        graph = graph.toarray()
    if isinstance(graph, np.ndarray | pd.DataFrame) and graph.shape == 2 * graph.shape[:1]:
        matrix = pd.DataFrame(graph)
        if len(matrix) > 2 or matrix.isin([0, 1]).all(axis=None):
            return _adjacent(matrix)
    try:
        rows = graph.to_numpy().tolist() if isinstance(graph, pd.DataFrame) else list(graph)
        if not any(isinstance(row, str) for row in rows):
            return tuple((first, second) for first, second in rows)
    except (TypeError, ValueError):
        pass
    raise InputError(
        "graph must be a list of pairs of items, a networkx graph, or a square array or "
        f"DataFrame that is nonzero for coupled items; not this {type(graph).__name__}"
    )


def _adjacent(matrix: pd.DataFrame) -> tuple[tuple[Any, Any], ...]:
    rows = matrix.columns if isinstance(matrix.index, pd.RangeIndex) else matrix.index
    cells = matrix.apply(pd.to_numeric, errors="coerce").to_numpy(float)
    apart = rows.to_numpy(object)[:, None] != matrix.columns.to_numpy(object)
    if np.isnan(cells[apart]).any():
        raise InputError("the matrix given as graph has cells that are not numbers. Use 0 and 1.")
    return tuple((rows[i], matrix.columns[j]) for i, j in np.argwhere(apart & (cells != 0)))


def graph_pairs(pairs: tuple[tuple[Any, Any], ...], items: pd.Index) -> np.ndarray:
    """The pairs as positions. Where no item is named by a number, numbers are positions."""
    position = {label: k for k, label in enumerate(items)}
    if not any(isinstance(label, Integral) for label in items):
        position |= {k: k for k in range(len(items))}
    for label in (label for pair in pairs for label in pair):
        if label not in position:
            hint = suggestion(str(label), map(str, items))
            raise InputError(
                f"the graph has the node {label!r}, which is no item of the data.{hint}"
            )
    found = np.array([[position[label] for label in pair] for pair in pairs], int).reshape(-1, 2)
    if (loops := found[:, 0] == found[:, 1]).any():
        raise InputError(f"the graph couples {items[found[loops][0, 0]]!r} to itself. Drop that.")
    return np.unique(np.sort(found), axis=0)


def lattice_shape(lattice: Any) -> tuple[int, ...]:
    """The sides of a lattice. A single number is a chain."""
    sides = tuple(lattice) if isinstance(lattice, tuple | list) else (lattice,)
    if not sides or not all(isinstance(side, Integral) and side > 0 for side in sides):  # type: ignore[operator]
        raise InputError(f"lattice must be its sides, such as (64, 64), not {lattice!r}")
    return tuple(map(int, sides))


def lattice_pairs(shape: tuple[int, ...], periodic: bool) -> np.ndarray:
    """The nearest neighbours among sites in row-major order."""
    sites, found = np.arange(np.prod(shape)).reshape(shape), []
    for axis, side in enumerate(shape):
        line = np.moveaxis(sites, axis, 0)
        pairs = np.stack([line, np.roll(line, -1, 0)], -1)
        found.append((pairs if periodic and side > 2 else pairs[:-1]).reshape(-1, 2))
    return np.unique(np.sort(np.concatenate(found)), axis=0)
