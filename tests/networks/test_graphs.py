"""Every accessor of every kind of graph against an adjacency matrix."""

from dataclasses import replace
from itertools import product

import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pytest

import jaxmle as jm
from jaxmle.networks.graphs.bit_rows import BitRows
from jaxmle.networks.graphs.graph import Side
from jaxmle.networks.graphs.indexed_lists import IndexedLists
from jaxmle.networks.graphs.neighbour_lists import NeighbourLists
from jaxmle.networks.reading import ties_of

SPREAD = np.array([0, 5, 30, 31, 32, 63, 64, 70, 95], np.int32)
PACKED = np.array([0, 1, 2, 7, 15, 16, 17, 30, 31], np.int32)
KINDS = {
    "one word": (lambda directed: BitRows.empty(32, directed), PACKED),
    "two words": (lambda directed: BitRows.empty(64, directed), 2 * PACKED + 1),
    "three words": (lambda directed: BitRows.empty(96, directed), SPREAD),
    "indexed lists": (
        lambda directed: IndexedLists.of(NeighbourLists.empty(96, directed, 8)),
        SPREAD,
    ),
    "ragged lists": (
        lambda directed: NeighbourLists.empty(
            96, directed, 12, 8 + jnp.arange(96 * (1 + directed)) % 5, 2400
        ),
        SPREAD,
    ),
    "bare lists": (
        lambda directed: NeighbourLists.empty(96, directed, 8),
        SPREAD,
    ),
}
COUNT = len(SPREAD)
WORDS = ((np.arange(840) + 0.5) / 840 * 2**32).astype(np.uint32)
"""Evenly spread, and divisible among any number of candidates up to 8."""
QUICK = [
    ("one word", False),
    ("three words", True),
    ("ragged lists", False),
    ("indexed lists", True),
]


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(
            (*kind, on),
            id=f"{kind[0]}-{kind[1]}{'-lockstep' * on}",
            marks=[pytest.mark.slow] * (on or kind not in QUICK),
        )
        for on, kinds in [(False, product(KINDS, [False, True])), (True, QUICK[1:])]
        for kind in kinds
    ],
)
def history(request):
    """Nodes, and the graphs and their matrices along a run of random toggles and refusals."""
    kind, directed, lockstep = request.param
    empty, nodes = KINDS[kind]
    random, a = np.random.default_rng(0), np.zeros((COUNT, COUNT), int)
    moves, matrices = [], []
    for density in np.repeat([0.1, 0.5, 1.0, 0.7, 0.2, 0.0], 200):
        i, j = random.choice(COUNT, 2, replace=False)
        sign = int(random.random() < density) - a[i, j]
        a[i, j] += sign
        a[j, i] += sign * (not directed)
        moves.append((nodes[i], nodes[j], sign))
        matrices.append(a.copy())

    def move(graph, move):
        toggle = graph.toggle(*move)
        return (graph.after(toggle).after(toggle),) * 2

    graphs = jax.lax.scan(move, empty(directed), np.array(moves, np.int32))[1]
    with jm.lockstep(lockstep):
        yield nodes, jax.tree.map(lambda x: np.asarray(x)[::40], graphs), np.array(matrices[::40])


def asked(history, question):
    """`question(graph, i, j)` for all graphs and pairs of nodes."""
    nodes, graphs, _ = history

    def of(graph):
        return jax.lax.map(lambda i: jax.lax.map(lambda j: question(graph, i, j), nodes), nodes)

    return jax.tree.map(np.asarray, jax.lax.map(of, graphs))


def neighbours(a, side):
    return {Side.OUT: a, Side.IN: a.mT, Side.MUTUAL: a & a.mT, Side.EITHER: a | a.mT}[side]


def mark(k):
    """A value whose sums tell sets of nodes apart."""
    return (k + 1) ** 3


def test_ties_degrees_and_sums_over_neighbours(history):
    nodes, _, a = history

    def question(graph, i, j):
        sums = [(graph.degree(i, side), graph.sum_neighbours(i, mark, side)) for side in Side]
        return graph.has(i, j), sums

    has, sums = asked(history, question)
    np.testing.assert_array_equal(has, a)
    for side, (degree, marks) in zip(Side, sums, strict=True):
        np.testing.assert_array_equal(degree[..., 0], neighbours(a, side).sum(-1))
        np.testing.assert_array_equal(marks[..., 0], neighbours(a, side) @ mark(nodes))


def test_shared_partners(history):
    nodes, graphs, a = history
    paths = [*product([Side.OUT, Side.IN], repeat=2), (Side.MUTUAL,) * 2, (Side.EITHER,) * 2]
    paths += [(Side.IN, Side.MUTUAL), (Side.EITHER, Side.OUT)]
    paths = paths if graphs.directed else paths[1::4]

    def question(graph, i, j):
        return [(graph.count_shared(i, j, p), graph.sum_shared(i, j, mark, p)) for p in paths]

    for path, (count, marks) in zip(paths, asked(history, question), strict=True):
        mine, yours = (neighbours(a, side) for side in path)
        np.testing.assert_array_equal(count, mine @ yours.mT)
        np.testing.assert_array_equal(marks, mine * mark(nodes) @ yours.mT)


def test_shared_partners_can_be_merged_by_their_maximum(history):
    nodes, _, a = history
    found = asked(history, lambda graph, i, j: graph.sum_shared(i, j, mark, merge=jnp.maximum))
    np.testing.assert_array_equal(found, (a[:, :, None] * a.mT[:, None] * mark(nodes)).max(-1))


def test_pick_is_uniform_over_the_neighbours_but_the_one_skipped(history):
    nodes, _, a = history

    def question(graph, i, other):
        side = (i + other) % 2
        skip = jnp.where(side == Side.OUT, graph.has(i, other), graph.has(other, i))
        picks = jax.lax.map(lambda word: graph.pick(i, side, word, skip, other), WORDS)
        return (picks[:, None] == nodes).sum(0)

    incoming = (nodes[:, None, None] + nodes[:, None]) % 2 == Side.IN
    candidates = np.where(incoming, a.mT[:, :, None], a[:, :, None]) * (1 - np.eye(COUNT))
    candidates = np.where(candidates.any(-1, keepdims=True), candidates, np.eye(COUNT))
    expected = len(WORDS) * candidates / candidates.sum(-1, keepdims=True)
    np.testing.assert_array_equal(asked(history, question), expected)


@pytest.mark.parametrize("indexed", [False, True])
def test_lists_of_any_length_after_births_and_deaths(indexed):
    random, size = np.random.default_rng(0), 64
    a = random.random((size, size)) < np.linspace(0, 1, size)[:, None] ** 2
    a &= ~np.eye(size, dtype=bool)
    born = random.permutation(np.argwhere(a))
    dead = born[random.random(len(born)) < 0.3]
    a[*dead.T] = False
    moves = np.concatenate([np.c_[born, np.ones(len(born))], np.c_[dead, -np.ones(len(dead))]])
    graph = NeighbourLists.empty(size, True, size)
    graph = IndexedLists.of(graph) if indexed else graph
    graph = jax.lax.scan(lambda g, m: (g.after(g.toggle(*m)), None), graph, np.int32(moves))[0]

    def question(graph, i, j):
        path = Side.OUT, Side.OUT
        return graph.has(i, j), graph.count_shared(i, j, path), graph.sum_shared(i, j, mark, path)

    nodes, a = np.arange(size, dtype=np.int32), a.astype(int)
    found = asked((nodes, jax.tree.map(lambda x: x[None], graph), None), question)
    for ours, truth in zip(found, (a, a @ a.T, a * mark(nodes) @ a.T), strict=True):
        np.testing.assert_array_equal(ours[0], truth)


@pytest.mark.parametrize("directed", [False, True])
def test_a_hub_costs_only_its_own_room(directed):
    nodes, random = 3000, np.random.default_rng(0)
    spokes = [(k, 0) for k in range(1, 600)] + [(k, k + 1) for k in range(1, nodes - 1)]
    order = random.permutation(nodes)
    net = jm.Network(order[spokes], size=nodes, directed=directed)
    model = jm.ERGM("edges + triangle")
    family = model.on(net)
    family = replace(family, layout=replace(family.layout, width=1536, spare=32))
    draws = jm.sample(
        jax.random.key(0), family, [-7.0, 0.5], chains=1, draws=1, burn_in=0, interval=2000
    )
    assert draws.states.graph.rows.size < 100 * nodes
    drawn = nx.DiGraph(ties_of(draws.states)[0].tolist())
    assert max(degree for _, degree in drawn.degree) > 100
    a = nx.to_scipy_sparse_array(drawn)
    triangles = (a @ a * a).sum() + (a @ a * a.T).sum() / 3
    assert draws.statistics.ravel().tolist() == [len(drawn.edges), triangles]


def test_a_list_has_room_until_either_end_is_full():
    graph = NeighbourLists.empty(32, True, 2)
    for tie in np.array([(0, 1, 1), (0, 2, 1), (3, 2, 1)], np.int32):
        graph = jax.jit(lambda graph, tie: graph.after(graph.toggle(*tie)))(graph, tie)
    room = [bool(graph.has_room(*dyad)) for dyad in jnp.int32([(0, 4), (4, 2), (2, 0), (3, 1)])]
    assert room == [False, False, True, True]
