"""Count geodesic distances, by breadth-first search from hundreds of nodes at once.

Each source is one bit in a node's row of words, so a step of all searches is an OR over the
node's neighbours. Components never meet, so they reuse the same bits, and many small graphs are
searched as one. Memory is linear in nodes and ties.
"""

from collections.abc import Sequence

import numpy as np

SOURCES = 512
MOST_EXACT = 4096
"""With more nodes, a large component's counts are estimated from `SOURCES` random sources."""
BATCH = 2**14
"""Nodes that are searched together: few enough to stay in the processor's cache."""


def distance_counts(graphs: Sequence[np.ndarray], nodes: int, directed: bool) -> np.ndarray:
    """Row g, column d − 1: the pairs at distance d in the g-th array of ties.

    Pairs are ordered if the graphs are directed. Those that no path joins are not counted.

    >>> distance_counts([np.array([[0, 1], [1, 2]])], nodes=3, directed=True).tolist()
    [[2, 1]]
    """
    each = max(BATCH // nodes, 1)
    parts = [_search(graphs[k : k + each], nodes, directed, k) for k in range(0, len(graphs), each)]
    longest = max(part.shape[1] for part in parts)
    counts = np.concatenate(
        [np.pad(part, ((0, 0), (0, longest - part.shape[1]))) for part in parts]
    )
    return counts // (1 if directed else 2)


def _search(graphs: Sequence[np.ndarray], nodes: int, directed: bool, seed: int) -> np.ndarray:
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    arcs = np.concatenate([ties + k * nodes for k, ties in enumerate(graphs)])
    arcs = arcs if directed else np.concatenate([arcs, arcs[:, ::-1]])
    matrix = csr_array((np.ones(len(arcs)), tuple(arcs.T)), shape=(len(graphs) * nodes,) * 2)
    component = connected_components(matrix, connection="weak")[1]
    size = np.bincount(component)[component]

    # With large components first, those that still have sources left are always a prefix.
    sampled = nodes > MOST_EXACT
    order = np.lexsort((np.random.default_rng(seed).permutation(len(size)), component, -size))
    matrix, size, owner = matrix[order][:, order], size[order], order // nodes
    first = np.flatnonzero(np.diff(component[order], prepend=-1))
    rank = np.arange(len(order)) - np.repeat(first, size[first])
    bands = _bands(matrix.indptr, matrix.indices)

    weight = np.maximum(size / SOURCES, 1) if sampled else np.ones(len(size))

    totals: list[np.ndarray] = []
    for low in range(0, (size[0] > 1) * (1 if sampled else size[0]), SOURCES):
        active, words = int((size > max(low, 1)).sum()), -(-min(size[0] - low, SOURCES) // 64)
        sources = np.flatnonzero((low <= rank[:active]) & (rank[:active] < low + SOURCES))
        word, bit = np.divmod(rank[sources] - low, 64)
        frontier = np.zeros((active, words), np.uint64)
        frontier[sources, word] = np.uint64(1) << bit.astype(np.uint64)
        unseen = ~frontier
        live = [(rows[rows < active], others[:, rows < active]) for rows, others in bands]
        for distance in range(active):
            reached = np.zeros_like(frontier)
            for rows, others in live:
                reached[rows] = np.bitwise_or.reduce(frontier.take(others, axis=0), axis=0)
            frontier = reached & unseen
            unseen ^= frontier
            found = np.bitwise_count(frontier) @ np.ones(words, np.float32)
            if not found.any():
                break
            totals += [np.zeros(len(graphs))] * (distance == len(totals))
            totals[distance] += np.bincount(owner[:active], found * weight[:active], len(graphs))
    return np.rint(totals).astype(np.int64).reshape(-1, len(graphs)).T


def _bands(starts: np.ndarray, heads: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Nodes of similar degree, with a column of neighbours each. The last pads the column."""
    degree = np.diff(starts)
    level = np.where(degree > 0, np.ceil(np.log2(np.maximum(degree, 1))), -1).astype(int)
    bands = []
    for power in np.unique(level[level >= 0]):
        rows = np.flatnonzero(level == power)
        place = np.minimum(np.arange(degree[rows].max())[:, None], degree[rows] - 1)
        bands.append((rows, heads[starts[rows] + place].astype(np.intp)))
    return bands
