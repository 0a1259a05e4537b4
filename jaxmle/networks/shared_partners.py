"""Count ties and pairs by their shared partners, on the host.

The terms `esp` and `dsp` need a table with a row and a column for each number of partners, and a
hub would make that as large as an adjacency matrix. Here memory is linear in nodes and ties.
"""

import numpy as np

MOST_PATHS = 2**18
"""The two-paths that are held at once, beyond those of a single node."""


def partner_counts(ties: np.ndarray, nodes: int, directed: bool, edgewise: bool) -> np.ndarray:
    """Entry k: the pairs i, j with k paths i → · → j, or the ties if `edgewise`.

    Pairs are ordered if the graph is directed.

    >>> paw = np.array([[0, 1], [0, 2], [1, 2], [2, 3]])
    >>> partner_counts(paw, nodes=4, directed=False, edgewise=True).tolist()
    [1, 3]
    """
    from scipy.sparse import csr_array

    arcs = ties if directed else np.concatenate([ties, ties[:, ::-1]])
    matrix = csr_array((np.ones(len(arcs), np.int32), tuple(arcs.T)), shape=(nodes, nodes))
    block = np.cumsum(matrix @ np.diff(matrix.indptr).astype(np.int64)) // MOST_PATHS
    starts, counts = np.flatnonzero(np.diff(block, prepend=-1)), np.zeros(nodes, np.int64)
    for start, end in zip(starts, [*starts[1:], nodes], strict=True):
        rows = matrix[start:end]
        paths = ((rows @ matrix).multiply(rows) if edgewise else rows @ matrix).tocoo()
        found = np.bincount(paths.data[paths.row + start != paths.col])
        counts[: len(found)] += found
    counts[0] = (len(arcs) if edgewise else nodes * (nodes - 1)) - counts[1:].sum()
    return counts[: np.flatnonzero(counts).max(initial=0) + 1] // (1 if directed else 2)
