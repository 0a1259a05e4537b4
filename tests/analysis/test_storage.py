"""Saved fits: all comes back, and nothing is lost when saving fails."""

import datetime
import os
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import jaxmle as jm
from jaxmle.networks.formula import Call, Formula

FORMAT_1 = Path(__file__).parent / "format_1.npz"
EDGES = jm.ERGM("edges")


def again(fit, folder):
    fit.save(folder / "fit")
    return jm.load(folder / "fit")


@pytest.mark.filterwarnings("ignore:This binary model ignores the weights")
def test_a_file_of_format_1_still_loads():
    fit = jm.load(FORMAT_1)
    assert fit.model == jm.ERGM(
        "edges + nodecov(~log(age + 1)) + offset(edgecov(weight), coef=0.1) + triangle"
    )
    assert repr(fit.data) == (
        "Network(6 nodes, 7 ties, 1 unknown dyad, undirected; attributes: age, group; "
        "covariates: weight)"
    )
    assert fit.steps > 0
    assert fit.diagnostics().to_frame().shape == (3, 5)
    exact = jm.fit(fit.model, fit.data, method="exact")
    assert ((fit.coef - exact.coef).abs() <= 0.2 * exact.stderr).all()
    assert fit.loglik == pytest.approx(exact.loglik, abs=0.1)


def test_files_of_format_2_still_load():
    ising, pooled = (jm.load(FORMAT_1.with_name(f"format_2_{x}.npz")) for x in ("ising", "pooled"))
    assert ising.model == jm.Ising(lasso="ebic")
    assert list(ising.couplings) == ["a", "b", "c"]
    pd.testing.assert_series_equal(ising.coef, jm.fit(ising.model, ising.data).coef, atol=1e-5)
    assert len(ising.path.table) == 25
    assert pooled.coef["edges"] == pytest.approx(np.log(7 / 9))
    assert list(pooled.data) == ["x", "y"]


def test_the_network_comes_back_whole(tmp_path):
    graph = nx.Graph()
    graph.add_node(("a", 1), side=0, name="é", born=datetime.date(2000, 1, 2), tags={"x": [1]})
    graph.add_node(7, side=0, name=None, flag=True)
    graph.add_nodes_from(["7", 2.5], side=1, name="x")
    graph.add_weighted_edges_from([(("a", 1), "7", 0.1), (7, "7", 3)])
    network = jm.as_network(graph, bipartite="side").with_covariates(near=np.eye(2))
    fit = jm.fit(EDGES, network)
    loaded = again(fit, tmp_path)
    assert nx.utils.graphs_equal(loaded.data.to_networkx(), network.to_networkx())
    assert repr(loaded.data) == repr(network)
    np.testing.assert_array_equal(loaded.data.covariate("near"), network.covariate("near"))
    assert str(loaded) == str(fit)
    assert loaded.simulate()[0].ties.tolist() == fit.simulate()[0].ties.tolist()
    assert [path.name for path in tmp_path.iterdir()] == ["fit"]


@pytest.mark.parametrize("form", [np.array, pd.DataFrame, sparse.csr_array, nx.from_numpy_array])
@pytest.mark.filterwarnings("ignore:.*counts 1 for each edge")
def test_a_formula_may_hold_a_covariate(form, tmp_path):
    matrix = nx.to_numpy_array(nx.gnm_random_graph(8, 14, seed=1))
    model = jm.ERGM(Formula((Call("edges"), Call("edgecov", (form(matrix),)))))
    fit = jm.fit(model, nx.gnm_random_graph(8, 12, seed=2))
    loaded = again(fit, tmp_path)
    pd.testing.assert_series_equal(jm.fit(loaded.model, loaded.data).coef, fit.coef)


def test_a_model_with_the_users_code_is_passed_back_in(tmp_path):
    def model(scale):
        return jm.ERGM(jm.terms.custom("ties", lambda graph, dyad: scale))

    fit, path = jm.fit(model(2.0), nx.path_graph(4)), tmp_path / "fit.npz"
    fit.save(path)
    assert str(jm.load(path, model(2.0))) == str(fit)
    with pytest.raises(jm.InputError, match=r"cannot hold.*jm.load\(path, model\)"):
        jm.load(path)
    with pytest.raises(jm.InputError, match="other statistics"):
        jm.load(path, model(3.0))
    with pytest.raises(jm.InputError, match="Leave out `model`"):
        jm.load(FORMAT_1, EDGES)


def test_a_family_of_ones_own_is_passed_back_in(tmp_path):
    model = jm.CustomModel(lambda x: {"sum": x.sum(), "first": x[0]}, [0, 1])
    fit = jm.fit(model, [[0, 1, 1], [1, 0, 0], [0, 0, 1], [1, 1, 0]])
    fit.save(tmp_path / "fit.npz")
    assert str(jm.load(tmp_path / "fit.npz", model)) == str(fit)


def test_targets_boundaries_and_spins_come_back(tmp_path):
    fits = [
        jm.fit(EDGES, jm.Network([], size=9), target=[5]),
        jm.fit(EDGES, jm.Network([], size=9)),
        jm.fit(jm.CurieWeiss(sampler="glauber"), [[1, 1, -1, 1], [1, 1, 1, 1]]),
    ]
    for fit in fits:
        loaded = again(fit, tmp_path)
        pd.testing.assert_frame_equal(loaded.to_frame(), fit.to_frame())
        assert (loaded.model, loaded.status, loaded.bic) == (fit.model, fit.status, fit.bic)
        np.testing.assert_array_equal(loaded.problem.target, fit.problem.target)


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    fit, path = jm.fit(EDGES, nx.path_graph(4)), tmp_path / "fit.npz"
    path.write_bytes(b"old")
    graph = nx.path_graph(4)
    nx.set_node_attributes(graph, lambda: 0, "code")
    with pytest.raises(jm.InputError, match=r"'code'.* Python function"):
        jm.fit(EDGES, graph).save(path)

    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space.*fit\.npz"):
        fit.save(path)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]


def test_damage_is_reported_or_harmless(tmp_path):
    path, rng = tmp_path / "fit.npz", np.random.default_rng(0)
    fit = jm.fit(EDGES, nx.path_graph(4))
    fit.save(path)
    whole = path.read_bytes()
    for content in (b"", b"source,target", whole[: len(whole) // 2], whole[:-3]):
        path.write_bytes(content)
        with pytest.raises(jm.InputError, match="damaged"):
            jm.load(path)
    for position in rng.integers(len(whole), size=300):
        path.write_bytes(whole[:position] + bytes([whole[position] ^ 0x55]) + whole[position + 1 :])
        try:
            found = str(jm.load(path))
        except jm.InputError:
            continue
        assert found == str(fit)


def test_newer_files_other_archives_and_pickles_are_refused(tmp_path):
    path = tmp_path / "fit.npz"
    cases = [({"jaxmle_format": 99}, "format 99"), ({"x": 1}, "not a saved fit")]
    cases.append(({"jaxmle_format": 1, "contents": np.array([{}])}, "allow_pickle"))
    for arrays, message in cases:
        np.savez(path, **arrays)
        with pytest.raises(jm.InputError, match=message):
            jm.load(path)
