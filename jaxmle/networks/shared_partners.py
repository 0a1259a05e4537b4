"""Count ties and pairs by their shared partners, on the host.

The terms `esp` and `dsp` need a table with a row and a column for each number of partners, and a
hub would make that as large as an adjacency matrix. Here memory is linear in nodes and ties.
"""

from collections.abc import Sequence

import numpy as np

MOST_PATHS = 2**18
"""The two-paths that are held at once, beyond those of a single node."""


def partner_counts(
    graphs: Sequence[np.ndarray], nodes: int, directed: bool, edgewise: bool
) -> np.ndarray:
    """A row per array of ties. Entry k: the pairs i, j with k paths i → · → j, or the ties.

    Pairs are ordered if the graph is directed.

    >>> paw = np.array([[0, 1], [0, 2], [1, 2], [2, 3]])
    >>> partner_counts([paw, paw[1:]], nodes=4, directed=False, edgewise=True).tolist()
    [[1, 3], [3, 0]]
    """
    together = max(MOST_PATHS // (nodes + max(map(len, graphs))), 1)
    parts = [
        _side_by_side(graphs[k : k + together], nodes, directed, edgewise)
        for k in range(0, len(graphs), together)
    ]
    width = max(part.shape[1] for part in parts)
    counts = np.concatenate([np.pad(part, ((0, 0), (0, width - part.shape[1]))) for part in parts])
    counts //= 1 if directed else 2
    pairs = nodes * (nodes - 1) // (1 if directed else 2)
    counts[:, 0] = (np.array([len(ties) for ties in graphs]) if edgewise else pairs) - counts.sum(1)
    return counts


def _side_by_side(
    graphs: Sequence[np.ndarray], nodes: int, directed: bool, edgewise: bool
) -> np.ndarray:
    """The counts of ordered pairs with partners. Small graphs are quicker as parts of one."""
    from scipy.sparse import csr_array

    ties = np.concatenate([ties + k * nodes for k, ties in enumerate(graphs)])
    arcs, size = ties if directed else np.concatenate([ties, ties[:, ::-1]]), len(graphs) * nodes
    matrix = csr_array((np.ones(len(arcs), np.int32), tuple(arcs.T)), shape=(size, size))
    block = np.cumsum(matrix @ np.diff(matrix.indptr).astype(np.int64)) // MOST_PATHS
    starts = np.flatnonzero(np.diff(block, prepend=-1))
    counts = np.zeros((nodes, len(graphs)), np.int64)
    for start, end in zip(starts, [*starts[1:], size], strict=True):
        rows = matrix[start:end]
        paths = ((rows @ matrix).multiply(rows) if edgewise else rows @ matrix).tocoo()
        cells = paths.data * len(graphs) + paths.col // nodes
        found = np.bincount(cells[paths.row + start != paths.col])
        counts.ravel()[: len(found)] += found
    return counts[: np.flatnonzero(counts.any(1)).max(initial=0) + 1].T
