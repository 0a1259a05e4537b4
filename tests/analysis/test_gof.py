"""Goodness of fit against networkx's counts, and the plots."""

import tracemalloc
from collections import Counter

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pytest

import jaxmle as jm
from jaxmle.networks import shared_partners

EDGES = jm.ERGM("edges")


def drawn(figure):
    figure.canvas.draw()
    plt.close(figure)
    return figure


def counted(network):
    graph = network.to_networkx()
    lengths = Counter(d for _, row in nx.shortest_path_length(graph) for d in row.values() if d)
    lengths["unreachable"] = network.size * (network.size - 1) - lengths.total()
    found = {"distance": {d: count / (2 - network.directed) for d, count in lengths.items()}}
    if network.first_mode is not None:
        degrees = np.array([d for _, d in graph.degree])
        shared = [len(set(graph[i]) & set(graph[j])) for i in graph for j in graph if i < j]
        modes = {"b1degree": network.first_mode, "b2degree": ~network.first_mode}
        found["dsp"] = Counter(filter(None, shared))
        return found | {name: Counter(degrees[mode].tolist()) for name, mode in modes.items()}
    both = graph.to_directed()
    found["esp"] = Counter(len(set(both.succ[i]) & set(both.pred[j])) for i, j in graph.edges)
    census = nx.triadic_census(both)
    if network.directed:
        found["idegree"] = Counter(d for _, d in graph.in_degree)
        found["odegree"] = Counter(d for _, d in graph.out_degree)
        return found | {"triadcensus": census}
    found["triadcensus"] = {str(k): census[t] for k, t in enumerate(["003", "102", "201", "300"])}
    return found | {"degree": Counter(d for _, d in graph.degree)}


@pytest.mark.parametrize(
    "network",
    [
        pytest.param(jm.Network(list(nx.gnm_random_graph(20, 30, 0).edges), 20), id="undirected"),
        pytest.param(jm.Network([(0, 1), (1, 2)], directed=True), id="unreachable pairs"),
        pytest.param(
            jm.Network(list(nx.gnm_random_graph(14, 50, 0, True).edges), 14, directed=True),
            id="directed",
        ),
        pytest.param(
            jm.Network(
                list(nx.bipartite.gnmk_random_graph(6, 9, 20, 0).edges),
                attributes={"mode": [0] * 6 + [1] * 9},
                bipartite="mode",
            ),
            id="two-mode",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_every_count_agrees_with_networkx(network):
    fit = jm.fit(EDGES, network)
    gof = fit.gof(10, seed=2)
    assert set(gof) == {*counted(network), "model"}
    cases = [(gof.observed, 0, network)]
    cases += [(gof.simulated, k, each) for k, each in enumerate(fit.simulate(10, seed=2))]
    for tables, row, each in cases:
        assert tables["model"].iloc[row].tolist() == [len(each.ties)]
        for feature, truth in counted(each).items():
            assert +Counter(tables[feature].iloc[row].to_dict()) == +Counter(truth)
    assert len(drawn(gof.plot()).axes) == len(gof)
    assert "unreachable" in str(gof)
    drawn(fit.plot_networks(1))


@pytest.mark.parametrize("most", [20, 120, 10**6])
@pytest.mark.parametrize("directed", [False, True])
def test_partners_are_counted_alike_in_blocks(directed, most, monkeypatch):
    monkeypatch.setattr(shared_partners, "MOST_PATHS", most)
    graphs = [nx.gnm_random_graph(15, ties, 1, directed) for ties in (40, 0, 9, 30, 41)]
    ties = [np.array(graph.edges, int).reshape(-1, 2) for graph in graphs]
    pairs = ~np.eye(15, dtype=bool) if directed else np.triu_indices(15, 1)
    for edgewise in (True, False):
        found = shared_partners.partner_counts(ties, 15, directed, edgewise)
        for row, graph, own in zip(found, graphs, ties, strict=True):
            paths = np.linalg.matrix_power(nx.to_numpy_array(graph, dtype=int), 2)
            truth = np.bincount(paths[tuple(own.T) if edgewise else pairs], minlength=len(row))
            assert row.tolist() == truth.tolist()


def test_what_follows_a_fit_takes_memory_in_proportion_to_a_network_with_hubs(tmp_path):
    def peak(nodes):
        """Two tied hubs share all other nodes, so that nearly every pair has partners."""
        ties = [(0, 1), *((hub, k) for hub in (0, 1) for k in range(2, nodes))]
        fit = jm.fit(EDGES, jm.Network(ties))
        tracemalloc.start()
        gof = fit.gof(2, features=["degree", "esp", "distance", "model"])
        printed = f"{fit} {gof} {fit.bic} {fit.simulate()}"
        fit.save(tmp_path / "fit.npz")
        jm.load(tmp_path / "fit.npz")
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert gof["esp"]["observed"].loc[[1, nodes - 2]].tolist() == [2 * (nodes - 2), 1]
        assert len(printed.splitlines()) < 100
        return most

    assert peak(4200) < 4200**2 * 2  # bytes: a quarter of a table of floats for all pairs


def test_a_poor_model_is_seen_to_fail():
    graph = nx.ring_of_cliques(4, 5)
    gof = jm.fit(EDGES, graph).gof(200)
    assert gof["triadcensus"].loc["3", "p"] < 0.05
    row = gof["model"].loc["edges"]
    assert row["lower"] < row["observed"] == graph.size() < row["upper"]
    assert row["p"] > 0.5


def test_unknown_ties_are_imputed():
    fit = jm.fit(EDGES, jm.Network([(0, 1), (1, 2)], size=4, unknown=[(2, 3)]))
    gof = fit.gof(1000, features=["model", "degree"])
    assert set(gof.observed["model"]["edges"]) == {2, 3}
    assert gof["model"].loc["edges", "observed"] == pytest.approx(2.4, abs=0.06)
    assert gof["degree"]["observed"].sum() == pytest.approx(4)


def test_a_fit_to_a_target_has_only_its_statistics_to_compare():
    fit = jm.fit(EDGES, jm.Network([], size=20), target=[30])
    gof = fit.gof()
    assert (list(gof), gof["model"].loc["edges", "observed"]) == (["model"], 30)
    with pytest.raises(jm.InputError, match="It has: model"):
        fit.gof(features="degree")


def test_names_in_plots_are_not_read_as_mathematics():
    graph = nx.path_graph(4)
    nx.set_node_attributes(graph, {0: r"$\bad$", 1: "_b", 2: "_b"}, "$a_")
    fit = jm.fit(EDGES, graph)
    assert len(drawn(fit.plot_networks(color="$a_")).legends[0].texts) == 2
    with pytest.raises(jm.InputError, match="no attribute"):
        fit.plot_networks(color="age")


@pytest.mark.slow
def test_diagnostics_describe_the_fits_own_draws():
    fit = jm.fit(jm.ERGM("edges + offset(edges, coef=1)"), nx.path_graph(20), method="mcmc")
    report = fit.diagnostics()
    row = report.to_frame().loc["edges"]
    assert report.names == ("edges",)
    assert row["observed"] == 19
    assert row["sd"] == pytest.approx((19 * 0.9) ** 0.5, rel=0.15)
    assert row["r_hat"] < 1.1
    assert "R-hat" in str(report)
    drawn(report.plot())
