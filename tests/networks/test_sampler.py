"""The default sampler against the enumerated distributions of small models."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import chisquare

import jaxmle as jm
from jaxmle.networks.samplers.births import Births
from tests.small_graphs import adjacency, all_graphs, geometric, pairs, stored, total

CHAINS = 20_000
LEVEL = 1e-4
GROUP = np.array([0, 1, 0, 1, 1, 0])
MODE = np.array([0, 0, 0, 1, 1, 1])


class Case(NamedTuple):
    formula: str
    theta: list[float]
    statistics: Callable[[np.ndarray], list[np.ndarray]]
    dyads: np.ndarray
    directed: bool = False
    bipartite: str | None = None


def matches(a):
    group = GROUP[: a.shape[-1]]
    return total(a * (group[:, None] == group))


def gwesp(a):
    return total(a * geometric(a @ a, 0.5))


def gwdsp(a):
    return total(geometric(np.triu(a @ a, 1), 0.5))


CASES = {
    "undirected": Case(
        "edges + nodematch('group') + gwesp(0.5, fixed=TRUE)",
        [-1.5, 1.0, 0.5],
        lambda a: [total(a) / 2, matches(a) / 2, gwesp(a) / 2],
        pairs(5),
    ),
    "mutual": Case(
        "edges + nodematch('group') + mutual + gwesp(0.5, fixed=TRUE)",
        [-1.6, 0.7, 1.0, 0.4],
        lambda a: [total(a), matches(a), total(a * a.mT) / 2, gwesp(a)],
        pairs(4, directed=True),
        directed=True,
    ),
    "triples": Case(
        "edges + nodematch('group') + ttriple + ctriple",
        [-0.9, 0.6, 0.4, -0.7],
        lambda a: [total(a), matches(a), total(a @ a * a), total(a @ a * a.mT) / 3],
        pairs(4, directed=True),
        directed=True,
    ),
    "two-mode": Case(
        "edges + nodematch('group') + gwdsp(0.5, fixed=TRUE)",
        [-1.0, 1.2, 0.3],
        lambda a: [total(a) / 2, matches(a) / 2, gwdsp(a)],
        np.argwhere(MODE[:, None] < MODE),
        bipartite="mode",
    ),
}


def embedded(case: Case, spread: bool):
    """The family, its parameter and the positions of the case's nodes.

    If `spread`, these lie in three words of a row, among nodes that have no chance of a tie.
    """
    count = case.dyads.max() + 1
    places = np.array([3, 31, 32, 69, 40, 64][:count] if spread else range(count))
    attributes = {name: np.ones(places.max() + 1, int) for name in ("group", "mode", "idle")}
    for name, values in ("group", GROUP), ("mode", MODE), ("idle", 0 * MODE):
        attributes[name][places] = values[:count]
    network = jm.Network(
        places[case.dyads[:2]],
        size=places.max() + 1,
        directed=case.directed,
        attributes=attributes,
        bipartite=case.bipartite,
    )
    family = jm.ERGM(case.formula + " + nodecov('idle')" * spread).on(network)
    return family, jnp.array(case.theta + [-40.0] * spread), places


def p_value(cells: np.ndarray, probability: np.ndarray, drawn: np.ndarray) -> float:
    """Of Pearson's test on a partition of the states, with the rare cells merged."""
    cells = np.where(np.bincount(cells, probability)[cells] * len(drawn) < 8, -1, cells)
    cells = np.unique(cells, return_inverse=True)[1]
    expected = np.bincount(cells, probability) * len(drawn)
    return chisquare(np.bincount(cells[drawn], minlength=len(expected)), expected).pvalue


def least_p_value(case: Case, family, theta, places) -> float:
    """Test the chains' last graphs one by one and, with more power, by their statistics."""
    statistics = np.stack(case.statistics(all_graphs(case.dyads, case.directed)), 1)
    probability = softmax(statistics @ case.theta)
    draws = jm.sample(jax.random.key(0), family, theta, chains=CHAINS, draws=1, burn_in=300)
    graphs = np.asarray(adjacency(draws.states, places))
    drawn = graphs[:, *case.dyads.T] @ 2 ** np.arange(len(case.dyads))
    running = draws.statistics[:, 0, : len(case.theta)]
    np.testing.assert_allclose(running, statistics[drawn], atol=1e-4)
    by_statistics = np.unique(statistics.round(6), axis=0, return_inverse=True)[1]
    by_ties = statistics[:, 0].astype(int)
    partitions = np.arange(len(statistics)), by_statistics, by_ties
    return min(p_value(cells, probability, drawn) for cells in partitions)


QUICK = [
    ("undirected", "bits", False, False),
    ("undirected", "lists", True, True),
    ("mutual", "bits", True, True),
    ("mutual", "lists", False, False),
    ("triples", "bare lists", False, True),
    ("two-mode", "bits", True, False),
]
STORAGES = [("bits", False), ("bits", True), ("lists", False), ("bare lists", False)]
# Each model meets each storage, and each of them meets both precisions.
SLOW = [
    (name, *storage, (row + column) % 2 == 1)
    for (row, name), (column, storage) in product(enumerate(CASES), enumerate(STORAGES))
]


@pytest.mark.parametrize(
    ("name", "storage", "spread", "x64"),
    [*QUICK, *(pytest.param(*row, marks=pytest.mark.slow) for row in SLOW if row not in QUICK)],
)
def test_chains_reach_the_enumerated_distribution(name, storage, spread, x64):
    with jax.enable_x64(x64):
        family, theta, places = embedded(CASES[name], spread)
        assert least_p_value(CASES[name], stored(family, storage, 8), theta, places) > LEVEL


@pytest.mark.parametrize(
    ("name", "storage", "spread", "x64"),
    [QUICK[0], *(pytest.param(*QUICK[k], marks=pytest.mark.slow) for k in (3, 5))],
)
def test_chains_in_lockstep_reach_it_too(name, storage, spread, x64):
    with jm.lockstep():
        test_chains_reach_the_enumerated_distribution(name, storage, spread, x64)


class Miscounted(Births):
    """Underrates by a fifth the chance of a birth that closes a path."""

    def chance(self, graph, urn, dyad, closings, ties):
        return super().chance(graph, urn, dyad, [0.8 * closing for closing in closings], ties)


def test_a_wrong_proposal_ratio_would_be_found():
    family, theta, places = embedded(CASES["undirected"], spread=False)
    wrong = replace(family, births=Miscounted(**vars(family.births)))
    assert least_p_value(CASES["undirected"], wrong, theta, places) < LEVEL**2


@pytest.mark.parametrize(("storage", "x64"), [("bits", False), ("lists", True)])
def test_running_statistics_match_the_graph_after_millions_of_steps(storage, x64):
    model = jm.ERGM("edges + triangle + gwesp(0.5, fixed=TRUE) + gwdsp(0.5, fixed=TRUE)")
    with jax.enable_x64(x64):
        family = stored(model.on(nx.cycle_graph(70)), storage, 48)
        theta = [-2.5, -0.1, 0.4, -0.02]
        draws = jm.sample(jax.random.key(0), family, theta, chains=1, draws=1, burn_in=3_000_000)
        a = np.asarray(adjacency(draws.states, np.arange(70)))[0]
    ties, triangles, *weighted = np.asarray(draws.statistics)[0, 0]
    assert (ties, triangles) == (total(a) / 2, total(a @ a * a) / 6)
    np.testing.assert_allclose(weighted, [gwesp(a) / 2, gwdsp(a)], rtol=1e-5 if x64 else 1e-3)
