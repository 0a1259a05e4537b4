"""`fit_each` on the CPU. test_devices.py has its other routes."""

import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from tqdm import tqdm

import jaxmle as jm
from jaxmle.analysis import driver, progress, routes
from jaxmle.analysis.batch import each
from jaxmle.analysis.compiling import signature
from jaxmle.analysis.threads import cores
from tests.small_graphs import all_graphs, edges_and_triangles, maximum_likelihood, pairs

EDGES, TRIANGLES = jm.ERGM("edges"), jm.ERGM("edges + triangle")
PAW = [(0, 1), (0, 2), (1, 2), (2, 3)]
SMALL = {
    "paw": jm.Network(PAW, size=5),
    "kite": jm.Network([*PAW, (3, 4)], size=5),
    "house": jm.Network([*PAW, (3, 4), (1, 4)], size=6),
}


def paths(count: int) -> list:
    """Networks whose estimates under `EDGES` are all different."""
    return [
        jm.Network([(k, k + 1) for k in range(length)], size=40) for length in range(1, count + 1)
    ]


@pytest.fixture(scope="module")
def sampled():
    return jm.fit_each(TRIANGLES, SMALL, method="mcmc")


@pytest.fixture
def calls(monkeypatch):
    """The data sets that are really fitted."""
    seen = []

    def estimate(model, data, *rest):
        seen.append(data)
        return routes.estimate(model, data, *rest)

    monkeypatch.setattr(each, "estimate", estimate)
    return seen


def test_each_member_finds_its_enumerated_estimate(sampled):
    for label, network in SMALL.items():
        observed = edges_and_triangles(network.to_sparse().toarray().astype(int))
        statistics = edges_and_triangles(all_graphs(pairs(network.size), False))
        theta, stderr = maximum_likelihood(statistics, observed)
        assert (abs(sampled.coef.loc[label] - theta) < 4 * sampled.mc_stderr.loc[label]).all()
        np.testing.assert_allclose(sampled.stderr.loc[label], stderr, rtol=0.2)
    assert (sampled.mc_stderr <= 0.05 * sampled.stderr).all(axis=None)


def test_a_result_depends_on_the_seed_and_on_no_neighbour(sampled):
    others = [None, SMALL["house"], nx.complete_graph(5), SMALL["paw"]]
    again = jm.fit_each(TRIANGLES, iter(others), method="mcmc")
    np.testing.assert_array_equal(again.coef.loc[[3, 1]], sampled.coef.loc[["paw", "house"]])
    reseeded = jm.fit_each(TRIANGLES, SMALL, method="mcmc", seed=1)
    assert (reseeded.coef != sampled.coef).all(axis=None)


def test_a_member_opens_as_a_full_fit(sampled, tmp_path):
    fit = sampled["kite"]
    np.testing.assert_array_equal(fit.coef, sampled.coef.loc["kite"])
    assert fit.loglik == pytest.approx(jm.fit(TRIANGLES, SMALL["kite"]).loglik, abs=0.1)
    assert (fit.diagnostics().to_frame()["r_hat"] < 1.1).all()
    fit.save(tmp_path / "kite.npz")
    assert jm.load(tmp_path / "kite.npz").cov.equals(fit.cov)


def test_a_member_that_outruns_its_budget_is_stopped(monkeypatch):
    monkeypatch.setattr(driver, "MEMBER_SWEEPS", 0)
    monkeypatch.setattr(driver, "MEMBER_STEPS", 100)
    fits = jm.fit_each(TRIANGLES, SMALL, method="mcmc")
    assert set(fits.status) == {"out_of_budget"}
    assert "jm.fit" in fits.messages["paw"]
    assert jm.fit(TRIANGLES, SMALL["paw"], method="mcmc").status == "converged"


def test_every_kind_of_failure_gets_a_status(monkeypatch):
    def grouped(x, ties=PAW):
        return jm.Network(ties, size=5, attributes={"x": x})

    def estimate(model, data, *rest):
        if len(data.ties) == 1:
            raise MemoryError("too large")
        return routes.estimate(model, data, *rest)

    monkeypatch.setattr(each, "estimate", estimate)
    datasets = {
        "converged": grouped([3, 1, 4, 1, 5]),
        "boundary": grouped([3, 1, 4, 1, 5], []),
        "collinear": grouped([1] * 5),
        "invalid": SMALL["paw"],
        "error": grouped([3, 1, 4, 1, 5], PAW[:1]),
    }
    fits = jm.fit_each(jm.ERGM("edges + nodecov('x')"), datasets)
    assert list(fits.status) == list(fits) == list(datasets)
    assert list(fits.messages.index) == ["collinear", "invalid", "error"]
    assert fits.coef.loc[fits.messages.index].isna().all(axis=None)
    assert list(fits.to_frame()["label"].unique()) == list(datasets)
    assert "MemoryError: too large" in repr(fits)
    with pytest.raises(jm.CollinearError, match=r"nodecov\.x"):
        fits["collinear"]
    with pytest.raises(jm.InputError, match="attribute 'x'"):
        fits["invalid"]


def test_members_may_differ_in_nodes_and_levels():
    def coloured(colours):
        graph = nx.cycle_graph(len(colours))
        return jm.Network(graph.edges, attributes={"colour": list(colours)})

    model = jm.ERGM("nodematch('colour', diff=TRUE) + edges")
    datasets = {("x", 1): coloured("aaaacccc"), ("y", 1): coloured("aaabbbbbccc")}
    fits = jm.fit_each(model, datasets)
    assert list(fits.coef.columns) == [*(f"nodematch.colour.{c}" for c in "abc"), "edges"]
    assert fits.coef.index.nlevels == 2
    for label, network in datasets.items():
        assert fits.coef.loc[label].dropna().to_dict() == jm.fit(model, network).coef.to_dict()


def test_rows_of_spins_are_members_too():
    rows = np.random.default_rng(0).integers(2, size=(3, 200, 4))
    fits = jm.fit_each(jm.Ising(), rows)
    np.testing.assert_allclose(fits.coef, [jm.fit(jm.Ising(), each).coef for each in rows])
    assert type(fits[0]) is type(jm.fit(jm.Ising(), rows[0]))


@pytest.mark.parametrize("directed", [False, True])
def test_small_networks_share_one_shape(directed):
    model = jm.ERGM("edges + gwesp(0.5, fixed=TRUE) + absdiff('x')")
    families = []
    for size in range(20, 45, 4):
        graph = nx.gnp_random_graph(size, 0.12, seed=size, directed=directed)
        nx.set_node_attributes(graph, {node: node % 5 for node in graph}, "x")
        families.append(model.on(graph))
    assert len(set(map(signature, families))) == 1


def test_an_iterator_is_read_as_members_finish_and_may_reuse_its_object(calls):
    matrix, ahead = np.zeros((40, 40), int), []

    def datasets():
        for k in range(39):
            ahead.append(k - len(calls))
            matrix[k, k + 1] = matrix[k + 1, k] = 1
            yield matrix

    ties = np.arange(1, 40)
    fits = jm.fit_each(EDGES, datasets())
    np.testing.assert_allclose(fits.coef["edges"], np.log(ties / (780 - ties)), rtol=1e-6)
    assert max(ahead) <= 2 * cores()
    assert len(fits[3].data.ties) == 4


ARROWS = np.array([[0, 1, 1, 0], [1, 0, 0, 0], [0, 1, 0, 1], [0, 0, 0, 0]])
MUTUAL = ARROWS | ARROWS.T


@pytest.mark.parametrize(
    "datasets",
    [
        lambda: [MUTUAL, ARROWS, np.triu(ARROWS), ARROWS.T],
        lambda: tqdm(iter([ARROWS, MUTUAL, np.triu(ARROWS)]), total=3, disable=True),
    ],
    ids=["list", "iterator"],
)
def test_every_matrix_of_a_directed_batch_is_directed(datasets):
    fits, ties = jm.fit_each(EDGES, datasets()), np.sum(list(datasets()), (1, 2))
    np.testing.assert_allclose(fits.coef["edges"], np.log(ties / (12 - ties)))
    np.testing.assert_allclose(fits.stderr["edges"], (12 / ties / (12 - ties)) ** 0.5)
    assert all(x.directed for x in jm.fit_pooled(EDGES, datasets()).data.values())


def test_empty_matrices_do_not_make_a_batch_undirected():
    fits = jm.fit_each(EDGES, [0 * ARROWS, 0 * ARROWS, ARROWS])
    assert list(fits.status) == ["boundary", "boundary", "converged"]


def test_one_lopsided_matrix_does_not_make_a_batch_directed():
    fits = jm.fit_each(EDGES, [ARROWS, MUTUAL, MUTUAL, nx.DiGraph(ARROWS), "no matrix"])
    assert list(fits.status) == ["invalid", *["converged"] * 3, "invalid"]
    assert "not symmetric" in fits.messages[0]
    assert [fits[k].data.directed for k in (1, 2, 3)] == [False, False, True]


def test_progress_counts_the_fits(monkeypatch, capsys):
    monkeypatch.setattr(progress, "PATIENCE", -1)
    jm.fit_each(EDGES, paths(3), progress=True)
    assert "/3 [" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("datasets", "options", "message"),
    [
        (SMALL["paw"], {}, "call jm.fit"),
        (nx.path_graph(3), {}, "call jm.fit"),
        ("networks/", {}, "not a str"),
        ([], {}, "empty"),
        (pd.Series(paths(2), ["a", "a"]), {}, "the label 'a'"),
        (SMALL, {"precision": 0}, "precision"),
        (SMALL, {"method": "fast"}, "methods are"),
        (SMALL, {"max_time": -1}, "max_time"),
        (SMALL, {"mesh": 4}, "make_mesh"),
        (SMALL, {"checkpoint": True}, "name a file"),
        (SMALL, {"penalty": 0.1}, "function"),
    ],
)
def test_a_fault_of_the_whole_call_is_raised(datasets, options, message):
    with pytest.raises(jm.InputError, match=message):
        jm.fit_each(EDGES, datasets, **options)


def test_a_checkpoint_gives_back_the_very_results(sampled, calls, tmp_path):
    path = tmp_path / "fits.sqlite"
    jm.fit_each(TRIANGLES, {"paw": SMALL["paw"], "kite": None}, method="mcmc", checkpoint=path)
    resumed = jm.fit_each(TRIANGLES, SMALL, method="mcmc", checkpoint=path)
    assert len(calls) == 3
    assert resumed.to_frame().equals(sampled.to_frame())
    assert resumed["paw"].diagnostics().to_frame().equals(sampled["paw"].diagnostics().to_frame())


def stored_batch(name: str) -> tuple:
    """What the checkpoints beside this file were made from. They are never to be made again."""
    if name == "ising":
        rows = [[0, 0]] * 4 + [[0, 1]] + [[1, 0]] * 2 + [[1, 1]] * 3
        return jm.Ising(), {"wave 1": pd.DataFrame(rows, columns=["sad", "tired"])}
    near, datasets = np.abs(np.arange(12)[:, None] - np.arange(12)), {}
    ties = [(k, (k + 1) % 12) for k in range(12)] + [(0, 2), (3, 5), (1, 7), (4, 10), (6, 8)]
    for label, groups in [("mixed", "aabbabbaabab"), (("alike", 2), "a" * 12)]:
        network = jm.Network(ties, attributes={"group": list(groups)})
        datasets[label] = network.with_covariates(near=near)
    formula = "edges + nodematch('group') + edgecov('near') + gwesp(0.25, fixed=TRUE)"
    return jm.ERGM(formula), datasets


def test_checkpoints_of_earlier_releases_are_resumed(calls, tmp_path):
    def resumed(name):
        path = shutil.copy(Path(__file__).with_name(f"checkpoint_{name}.sqlite"), tmp_path)
        return jm.fit_each(*stored_batch(name), checkpoint=path)

    networks, answers = resumed("ergm"), resumed("ising")
    assert not calls
    assert list(networks.status) == ["converged", "collinear"]
    assert networks["mixed"].coef.round(4).tolist() == [1.3265, -0.0091, -0.6115, -0.1885]
    assert answers["wave 1"].coef.iloc[-1] == pytest.approx(np.log(6))


def test_rows_that_cannot_be_matched_to_their_data_are_kept_and_fitted_again(calls, tmp_path):
    jm.fit_each(EDGES, paths(2), checkpoint=(path := tmp_path / "fits.sqlite"))
    with closing(sqlite3.connect(path)) as database:
        database.execute("ALTER TABLE fits RENAME TO members")
    jm.fit_each(EDGES, paths(2), checkpoint=path)
    with closing(sqlite3.connect(path)) as database:
        assert (len(calls), len(database.execute("SELECT * FROM members").fetchall())) == (4, 2)


def test_a_checkpoint_notices_a_change_that_leaves_the_statistics_alone(tmp_path):
    near = np.arange(25.0).reshape(5, 5) + np.arange(25.0).reshape(5, 5).T
    other = near.copy()
    other[0, 4] = other[4, 0] = 1  # not a tie

    def fit(name, term, network):
        jm.fit_each(jm.ERGM("edges" + term), [network], checkpoint=tmp_path / name)

    paw = SMALL["paw"]
    fit("model", jm.terms.edgecov(near), paw)
    fit("data", jm.terms.edgecov("near"), paw.with_covariates(near=near))
    with pytest.raises(jm.InputError, match="other data"):
        fit("model", jm.terms.edgecov(other), paw)
    with pytest.raises(jm.InputError, match="other data"):
        fit("data", jm.terms.edgecov("near"), paw.with_covariates(near=other))


def test_an_interrupted_batch_keeps_what_it_finished(calls, tmp_path):
    path, networks = tmp_path / "fits.sqlite", paths(39)

    def interrupted():
        yield from networks[:-1]
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        jm.fit_each(EDGES, interrupted(), checkpoint=path)
    assert calls
    resumed = jm.fit_each(EDGES, networks, checkpoint=path)
    assert len(calls) == len(networks)
    assert resumed.coef.equals(jm.fit_each(EDGES, networks).coef)


@pytest.mark.slow
def test_so_does_a_process_that_is_killed(calls, tmp_path):
    path = tmp_path / "fits.sqlite"
    code = f"""
import os, jaxmle as jm
from tests.analysis.test_batch import EDGES, paths
def datasets():
    yield from paths(39)
    os.kill(os.getpid(), {int(signal.SIGKILL)})
jm.fit_each(EDGES, datasets(), checkpoint={str(path)!r})
"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == -signal.SIGKILL
    resumed = jm.fit_each(EDGES, paths(39), checkpoint=path)
    assert len(calls) <= 2 * cores()
    assert resumed.coef.equals(jm.fit_each(EDGES, paths(39)).coef)


@pytest.mark.parametrize(
    ("model", "datasets", "options"),
    [
        (jm.ERGM("density"), paths(2), {}),
        (EDGES, paths(2)[::-1], {}),
        (EDGES, [jm.Network([(5, 6)], size=40)], {}),
        (EDGES, paths(2), {"seed": 1}),
        (EDGES, paths(2), {"precision": 0.01}),
        (EDGES, paths(2), {"penalty": lambda theta: theta @ theta}),
    ],
    ids=["model", "order", "ties", "seed", "precision", "penalty"],
)
def test_the_checkpoint_of_another_batch_is_refused(tmp_path, model, datasets, options):
    path = tmp_path / "fits.sqlite"
    jm.fit_each(EDGES, paths(2), checkpoint=path)
    before = path.read_bytes()
    with pytest.raises(jm.InputError, match="name another file"):
        jm.fit_each(model, datasets, checkpoint=path, **options)
    assert path.read_bytes() == before


@pytest.mark.parametrize("content", [b"x", b"from,to\n1,2\n" * 100, None])
def test_a_file_of_another_kind_is_left_alone(tmp_path, content):
    path = tmp_path / "precious"
    if content is None:
        with closing(sqlite3.connect(path)) as database:
            database.execute("CREATE TABLE batch (settings)")
    else:
        path.write_bytes(content)
    before = path.read_bytes()
    with pytest.raises(jm.InputError, match="cannot be used as a checkpoint"):
        jm.fit_each(EDGES, paths(1), checkpoint=path)
    assert path.read_bytes() == before


def test_contrasts_with_different_levels_get_different_columns():
    ties = nx.gnm_random_graph(8, 14, seed=0).edges
    nets = {x: jm.Network(ties, attributes={"g": list(x * 4)}) for x in ("ab", "ac", "bc")}
    fits = jm.fit_each(jm.ERGM("edges + nodefactor('g')"), nets)
    assert fits.coef.count().to_dict() == {
        "edges": 3,
        "nodefactor.g.b": 1,
        "nodefactor.g.c": 1,
        "nodefactor.g.c (against b)": 1,
    }
    assert "lack the level" in str(fits)
