"""Censuses and dyad tables, against statistics of adjacency matrices."""

import re
import subprocess
import sys

import jax
import numpy as np
import pytest
from scipy.special import logsumexp

import jaxmle as jm
from jaxmle.core.exact import Census, Logistic
from jaxmle.networks import dyad_tables
from jaxmle.networks.exact import independent_log_normaliser
from jaxmle.networks.terms.term import DyadicTerm
from tests.small_graphs import all_graphs, edges_and_triangles, geometric, pairs, total
from tests.statnet.cases import CASES, synthetic

X = np.array([0.3, 1.7, 1.7, 4.1, 0.3, 2.9])
GROUP = np.array([0, 0, 0, 1, 1, 1])
NODES = {"x": X, "group": GROUP}
TIES = [(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (1, 5)]
NET = jm.Network(TIES, attributes=NODES)
DYADIC = "edges + absdiff('x') + nodematch('group', diff=TRUE)"


def form_of(model, network):
    with jax.enable_x64(True):
        return model.bind(network).exact()


def dyadic_statistics(a):
    within = [np.outer(level == GROUP, level == GROUP) for level in (0, 1)]
    return np.stack([total(a * w) / 2 for w in (1, abs(X[:, None] - X), *within)], -1)


def assert_counts(census, statistics):
    """Equal generating functions at a few points mean equal tables."""
    for theta in np.random.default_rng(0).normal(size=(5, statistics.shape[1])):
        found = logsumexp(census.log_counts + census.statistics @ theta)
        assert found == pytest.approx(logsumexp(statistics @ theta), abs=1e-9)


def test_a_census_of_real_valued_statistics():
    a = all_graphs(pairs(6), False)
    truth = np.column_stack([dyadic_statistics(a), total(a * geometric(a @ a, 0.7)) / 2])
    census = form_of(jm.ERGM(DYADIC + " + gwesp(0.7, fixed=TRUE)"), NET)
    assert_counts(census, truth)
    assert len(census.statistics) < 1.05 * len(np.unique(truth.round(9), axis=0))


def test_a_directed_census_of_several_walks():
    a = all_graphs(pairs(5, True), True).astype(np.int8)
    truth = np.stack([total(a), total(a * a.mT) / 2, total(a @ a * a)], -1)
    network = jm.Network([(0, 1), (1, 0), (4, 2), (2, 3), (4, 3)], directed=True)
    census = form_of(jm.ERGM("edges + mutual + ttriple"), network)
    assert_counts(census, truth)
    assert census.observed.tolist() == [5, 1, 1]


def test_a_two_mode_census():
    network = jm.Network([(0, 3), (1, 3)], attributes=NODES, bipartite="group")
    a = all_graphs(np.argwhere(np.outer(GROUP == 0, GROUP == 1)), False)
    degrees = a.sum(-1)[:, 3:]
    truth = np.stack([total(a) / 2, (degrees * (degrees - 1)).sum(-1) / 2], -1)
    assert_counts(form_of(jm.ERGM("edges + b2star(2)"), network), truth)


@pytest.mark.parametrize(
    ("formula", "statistics"),
    [("edges + triangle", edges_and_triangles), (DYADIC, dyadic_statistics)],
)
def test_frozen_dyads_keep_their_ties(formula, statistics):
    a, data = all_graphs(pairs(6), False), np.zeros((6, 6))
    data[tuple(np.transpose(TIES))] = 1
    frozen = np.triu(GROUP[:, None] != GROUP) & (X[:, None] == 1.7)
    truth = statistics(a[(a[:, frozen] == data[frozen]).all(1)])
    dyads = np.argwhere(frozen)
    present, absent = dyads[data[frozen] == 1].tolist(), dyads[data[frozen] == 0].tolist()
    network = NET.with_covariates(p=matrix(present), a=matrix(absent))
    model = jm.ERGM(formula, constraints="fixedas(present='p', absent='a')")
    theta = np.linspace(-0.5, 0.7, truth.shape[1])
    assert jm.exact.log_normaliser(model, network, theta) == pytest.approx(logsumexp(truth @ theta))
    assert_counts(jm.exact.census(model, network), truth)
    dyadic = theta * [1, 0] if len(theta) == 2 else theta
    with jax.enable_x64(True):
        found = independent_log_normaliser(model.on(network), theta)
    assert found == pytest.approx(logsumexp(truth @ dyadic))


def matrix(dyads):
    result = np.zeros((6, 6))
    result[tuple(np.transpose(dyads))] = 1
    return result + result.T


@pytest.mark.parametrize("directed", [False, True])
def test_a_table_of_several_chunks_counts_every_dyad_once(directed):
    rng, size = np.random.default_rng(1), 400
    x, level = rng.integers(1000, size=size) / 7, rng.integers(40, size=size)
    dyads = pairs(size, directed)
    state = rng.choice(3, len(dyads), p=[0.9, 0.07, 0.03])
    network = jm.Network(
        dyads[state == 1],
        directed=directed,
        attributes={"x": x, "level": level},
        unknown=dyads[state == 2],
    )
    form = form_of(jm.ERGM("absdiff('x') + nodefactor('level', levels=TRUE)"), network)
    change = np.column_stack([abs(np.diff(x[dyads])), np.eye(40)[level[dyads]].sum(1)])
    theta = rng.normal(0, 0.01, 41)
    assert not isinstance(form.change, np.ndarray)
    for k, counts in enumerate([form.off, form.on, form.unknown]):
        assert counts @ np.exp(form.change @ theta) == pytest.approx(
            np.exp(change[state == k] @ theta).sum(), rel=1e-10
        )


def test_the_route_follows_the_model(monkeypatch):
    assert isinstance(form_of(jm.ERGM(DYADIC), NET), Logistic)
    assert isinstance(form_of(jm.ERGM("edges + triangle"), jm.Network([], size=7)), Census)
    assert form_of(jm.ERGM("edges + triangle"), jm.Network([], size=8)) is None
    for constraints in ("edges", "degrees", "bd(maxout=3)"):
        assert form_of(jm.ERGM("absdiff('x')", constraints=constraints), NET) is None
    monkeypatch.setattr(dyad_tables, "MOST_ENTRIES", 10)
    assert form_of(jm.ERGM(DYADIC), NET) is None


def test_an_interior_fit_needs_no_scipy_solver():
    code = (
        "import sys, jaxmle as jm; jm.fit(jm.ERGM('edges'), jm.Network([(0, 1)], size=70000));"
        "assert 'scipy.optimize' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*not symmetric")
@pytest.mark.parametrize("name", ["undirected", "directed", "two_mode"])
def test_every_dyadic_term_treats_the_nodes_of_a_class_alike(name):
    """A table that reads one dyad per pair of classes must add up to statnet's statistics."""
    network = synthetic(name)
    for case in CASES:
        # Given levels, statnet's sociality departs from its own definition.
        if case.network != name or re.search(r"sociality\(.*levels=", case.formula):
            continue
        try:
            model = jm.ERGM(case.formula)
            terms = model.on(network).terms
        except jm.InputError:
            continue
        if all(isinstance(term, DyadicTerm) for term in terms):
            form = form_of(model, network)
            assert form.frozen + form.on @ form.change == pytest.approx(case.values), case
