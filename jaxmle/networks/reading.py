"""Move graphs between chain states and the host."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import jax
import numpy as np
import pandas as pd
from jax import Array

from jaxmle.core.family import Model
from jaxmle.core.xla import bucket
from jaxmle.networks.family import GraphFamily
from jaxmle.networks.graphs.neighbour_lists import NeighbourLists
from jaxmle.networks.network import Network
from jaxmle.networks.samplers.glauber import Glauber
from jaxmle.networks.samplers.sampler import GraphState


def ties_of(states: GraphState) -> list[np.ndarray]:
    """The ties of each of a batch of states, as pairs of node positions in no order."""
    graph, directed = states.graph, states.graph.directed
    rows, lengths = np.array(graph.rows), np.array(graph.degrees)
    for array, writes in zip((rows, lengths), states.pending, strict=False):
        for write in writes:
            array[np.arange(len(array)), *map(np.asarray, write.position)] = write.value
    outgoing = slice(None, None, 1 + directed)
    found = []
    for chain, degree in enumerate(lengths[:, outgoing]):
        tails = np.repeat(np.arange(len(degree)), degree)
        if isinstance(graph, NeighbourLists):
            starts = np.arange(lengths.shape[1]) * graph.width
            starts = starts if graph.starts is None else np.asarray(graph.starts)[chain, :-1]
            shifts = starts[outgoing] - (np.cumsum(degree) - degree)
            heads = rows[chain, np.arange(len(tails)) + shifts[tails]]
        else:
            row = rows[chain, outgoing]
            bits = np.unpackbits(row[row != 0].view(np.uint8), bitorder="little").nonzero()[0]
            heads = 32 * row.nonzero()[1][bits >> 5] + (bits & 31)
        pairs = np.stack([tails, heads], axis=1).astype(np.int32)
        found.append(pairs if directed else pairs[tails < heads])
    return found


def _rows(ties: np.ndarray, room: int) -> tuple[np.ndarray, np.int32]:
    rows = np.zeros((room, 2), np.int32)
    rows[: len(ties)] = ties
    return rows, np.int32(len(ties))


@jax.jit
def _start(family: GraphFamily, ties: Array, count: Array) -> GraphState:
    return replace(family, ties=ties, tie_count=count).start()


def replay(family: GraphFamily, graphs: Sequence[np.ndarray]) -> Iterator[GraphState]:
    """The state of a chain at each array of ties. Call it with float64 on."""
    room, layout = bucket(max(map(len, graphs)), 1024), family.layout
    if layout.width is not None:
        most = max(int(degrees(ties, 1, layout.directed).max()) for ties in graphs)
        layout = replace(layout, width=max(layout.width, bucket(most, 16)))
    # Glauber dynamics keep no list of ties, which would need room of its own.
    family = jax.device_put(replace(family, layout=layout, sampler=Glauber()))
    return (_start(family, *_rows(ties, room)) for ties in graphs)


def degrees(ties: np.ndarray, nodes: int, directed: bool) -> np.ndarray:
    """A row with each node's degree, or rows of out-degrees and in-degrees."""
    nodes = max(nodes, int(ties.max(initial=0)) + 1)
    ends = ties.T if directed else [ties.ravel()]
    return np.array([np.bincount(end, minlength=nodes) for end in ends])


def statistics_of(model: Model, network: Network, graphs: Sequence[np.ndarray]) -> pd.DataFrame:
    """The model's statistics for each array of ties among the network's nodes."""
    problem = model.summary(network.with_ties(network.ties))
    assert isinstance(problem.family, GraphFamily)
    with jax.enable_x64(True):
        rows = [np.concatenate(state.statistics) for state in replay(problem.family, graphs)]
    return pd.DataFrame(np.array(rows), columns=problem.statistic_names)
