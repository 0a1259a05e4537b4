"""Before a fit, memory grows with the nodes and the ties, and never with the dyads."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import jaxmle as jm
from jaxmle.networks.dyads import MOST_DENSE_NODES

FORMULA = (
    "edges + nodematch('group') + nodefactor('group') + nodemix('group') + nodecov('x')"
    " + absdiff('x') + degree(1:3) + gwdegree + gwesp"
)


def peak_bytes(size, folder):
    random, labels = np.random.default_rng(0), np.arange(size)
    ties = np.concatenate([np.stack([labels, labels + k], 1)[labels % 50 < 50 - k] for k in (1, 2)])
    pd.DataFrame(ties, columns=["source", "target"]).to_csv(folder / "edges.csv", index=False)
    nodes = {"id": labels, "group": random.choice(list("abc"), size), "x": random.random(size)}
    pd.DataFrame(nodes | {"block": labels // 50}).to_csv(folder / "nodes.csv", index=False)
    tracemalloc.start()
    try:
        network = jm.read_network(folder / "edges.csv", folder / "nodes.csv")
        jm.ERGM(FORMULA, constraints="blockdiag('block') + bd(maxout=9)").on(network)
        jm.ERGM(FORMULA).summary(network)
        for other in network.to_sparse(), network.to_networkx():
            np.testing.assert_equal(jm.as_network(other).ties, network.ties)
        network.with_ties(ties).to_frame()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_reading_converting_and_binding_take_linear_memory(tmp_path):
    peak_bytes(100, tmp_path)  # imports
    small, large = (peak_bytes(size, tmp_path) for size in (2000, 8000))
    assert large < min(6 * small, 8000**2 // 2)


def test_a_hub_does_not_give_every_node_a_row_of_its_length():
    hubs = jm.Network([(0, 1), *((hub, k) for hub in (0, 1) for k in range(2, 302))], size=50_000)
    model = jm.ERGM("gwdegree + gwesp")
    tracemalloc.start()
    model.summary(hubs)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 300 * hubs.size
    counts = jm.statistics(model, hubs).loc[lambda count: count != 0].to_dict()
    assert counts == {"gwdegree#2": 300, "gwdegree#301": 2, "esp#1": 600, "esp#300": 1}


@pytest.mark.parametrize("form", [lambda network: network, jm.Network.to_sparse])
def test_a_covariate_that_is_too_large_is_refused_before_it_is_expanded(form):
    network = jm.Network([(0, 1)], size=10 * MOST_DENSE_NODES)
    with pytest.raises(jm.InputError, match="too much memory"):
        network.with_covariates(earlier=form(network))
