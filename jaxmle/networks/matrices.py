"""The ties of adjacency and incidence matrices."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from jaxmle.core.errors import InputError
from jaxmle.networks.arrays import is_sparse, numbers
from jaxmle.networks.dyads import check_size
from jaxmle.networks.labels import axis_labels, is_numbering, node_labels, places
from jaxmle.networks.listed import MODE, Coding, Listed, two_modes
from jaxmle.networks.wording import listing, report

_ASYMMETRIC = "Pass directed=True, or symmetrise='mean' (or 'sum', 'max', 'min')."


def list_matrix(matrix: Any, directed: bool | None, incidence: bool, coding: Coding) -> Listed:
    """The ties of a matrix, by the rules of `as_network`."""
    listed, values = _cells(matrix, incidence)
    cells, values = listed.pairs, coding.known(values)
    if np.isnan(coding.known(np.zeros(1))[0]) or (coding.threshold or 0) < 0:
        raise InputError("In a matrix 0 means no tie: threshold= and missing= cannot change that.")
    off_diagonal = cells[:, 0] != cells[:, 1]
    if not coding.has_weights:
        _refuse_codes(listed, np.where(off_diagonal, values, 1))
    name = coding.weight if isinstance(coding.weight, str) else "weight"
    if coding.symmetrise and not incidence:
        return replace(listed, values={name: values}).coded(replace(coding, missing=()))
    tied, unknown = coding.tied(values), np.isnan(values) & off_diagonal
    if incidence:
        directed = bool(directed)
    elif not directed:
        folded = _fold(listed.labels, cells, tied & off_diagonal, unknown, directed is None)
        if folded is not None and coding.has_weights:
            differs = folded[0] & _differs(cells, values, len(listed.labels))
            if differs.any():
                message = f"{differs.sum():,} ties have two different weights"
                if coding.threshold is not None and not coding.weight:
                    report(f"{message}, so {name!r} is NaN for them. {_ASYMMETRIC}")
                    values = np.where(differs, np.nan, values)
                elif directed is None:
                    folded = None
                else:
                    raise InputError(f"{message}, one in each direction. {_ASYMMETRIC}")
        directed = folded is None
        if folded is not None:
            tied, unknown = folded[0] | (tied & ~off_diagonal), folded[1]
    weights = {name: values[tied]} if coding.has_weights else {}
    ties = replace(listed, pairs=cells[tied], unknown=cells[unknown], directed=directed)
    return replace(ties, values=weights, weight=name)


def _refuse_codes(listed: Listed, values: np.ndarray) -> None:
    if (coded := ~np.isnan(values) & (values != 1)).any():
        found = [int(x) if x.is_integer() else x for x in np.unique(values[coded]).tolist()]
        raise InputError(
            f"The matrix holds {listing(found)} besides 0 and 1, first for the dyad "
            f"{tuple(listed.labels[listed.pairs[coded][0]].tolist())}. Read it with missing=[...] "
            "for codes that mean unknown, threshold=0 to count values above 0 as ties, or "
            "weight=True for a valued model."
        )


def _cells(matrix: Any, incidence: bool) -> tuple[Listed, np.ndarray]:
    """The cells that are not zero, as directed pairs, and their values."""
    array = matrix if is_sparse(matrix) else numbers(matrix, f"This {type(matrix).__name__}")
    if array.ndim != 2 or not (incidence or array.shape[0] == array.shape[1]):
        raise InputError(
            f"An adjacency matrix is square, but this has shape {array.shape}. If its rows and "
            "columns are two modes, pass bipartite=True. An edge list is read by read_network "
            "with layout='edges', and a stack of matrices by read_networks."
        )
    height, width = array.shape
    check_size(height + width * incidence)
    labels = pd.RangeIndex(height)
    modes: dict[str, np.ndarray] = {}
    if incidence:
        second = pd.RangeIndex(height, height + width)
        if isinstance(matrix, pd.DataFrame):
            labels = labels if is_numbering(matrix.index) else node_labels(matrix.index)
            second = second if is_numbering(matrix.columns) else node_labels(matrix.columns)
        labels, modes = two_modes(labels, second, ("row", "column"))
    elif isinstance(matrix, pd.DataFrame):
        side, top = axis_labels(matrix)
        labels = labels if is_numbering(side) else node_labels(side)
        array = array[:, places(labels, top, "The matrix's header")]
    if is_sparse(array):
        from scipy.sparse import find

        rows, columns, values = find(array.copy())
    else:
        rows, columns = np.nonzero(array)
        values = array[rows, columns]
    cells = np.stack([rows, columns + height * incidence], axis=1).astype(np.int64)
    listed = Listed("The matrix", labels, cells, {}, True, modes)
    return replace(listed, bipartite=MODE if incidence else None), values.astype(float)


def _fold(
    labels: pd.Index, cells: np.ndarray, tied: np.ndarray, unknown: np.ndarray, may_direct: bool
) -> tuple[np.ndarray, np.ndarray] | None:
    """The cells that give an undirected network's ties and unknown dyads, or None if directed."""
    size = len(labels)
    i, j = cells.T
    for half in (i < j, i > j):
        if (unknown & half).sum() == size * (size - 1) // 2:
            return tied, unknown & ~half
    keys, mirror = i * size + j, j * size + i
    mirror_unknown = np.isin(mirror, keys[unknown])
    one_way = tied & ~mirror_unknown & ~np.isin(mirror, keys[tied])
    if not one_way.any():
        tied = tied & (i < j)
    elif (i < j)[tied].all() or (i > j)[tied].all():
        if may_direct:
            report(
                "Only one triangle of the matrix is filled, so it is read as undirected. "
                "as_network(matrix, directed=...) says which is meant."
            )
    elif may_direct:
        return None
    else:
        raise InputError(
            f"The matrix has the tie {tuple(labels[cells[one_way][0]].tolist())} but not its "
            f"reverse. {_ASYMMETRIC}"
        )
    if (unknown & ~mirror_unknown).any():
        report(
            f"{(unknown & ~mirror_unknown).sum():,} dyads are missing in one direction only. The "
            "network is read as undirected, with those dyads unknown. directed=True keeps both."
        )
    return tied & ~mirror_unknown, unknown


def _differs(cells: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    """Whether each cell's mirror image holds another number that is not zero."""
    i, j = cells.T
    other = pd.Series(values, j * size + i).reindex(i * size + j).to_numpy()
    return ~np.isnan(other) & ~np.isclose(values, other, rtol=1e-6, atol=0)
