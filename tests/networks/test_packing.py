"""A table of the dyadic terms is the same model, and models that differ in them share code."""

import jax
import networkx as nx
import numpy as np
import pytest

import jaxmle as jm
from jaxmle.networks.packing import packed
from jaxmle.networks.terms.term import At
from tests.statnet.cases import CASES, synthetic

pytestmark = pytest.mark.filterwarnings("ignore:The covariate of dyadcov")


def weights(terms, i, j):
    """By the compiled route, which the brute-force tests hold to the definitions."""

    def of_dyad(i, j):
        rows = [jax.numpy.zeros(term.size) for term in terms]
        for k, term in enumerate(terms):
            for part in term.weight(i, j):
                at = isinstance(part, At)
                rows[k] = rows[k].at[part.statistic].add(part.value) if at else rows[k] + part
        return jax.numpy.concatenate(rows)

    return np.asarray(jax.jit(jax.vmap(of_dyad))(i, j))


def with_twins(network):
    """Each node twice, in a random order and without ties, so that classes have several members."""
    order = np.random.default_rng(0).permutation(2 * network.size) // 2
    twins = jm.Network(
        [],
        directed=network.directed,
        attributes={name: np.asarray(x)[order] for name, x in network.attributes.items()},
        size=len(order),
        bipartite=None if network.first_mode is None else "mode",
    )
    return twins.with_covariates(
        **{name: network.covariate(name)[np.ix_(order, order)] for name in network.covariates}
    )


@pytest.mark.parametrize("name", ["undirected", "directed", "two_mode"])
def test_the_table_holds_each_dyads_weights(name):
    network, terms, tables, labels = with_twins(synthetic(name)), [], [], []
    i, j = np.indices((network.size, network.size), np.int32).reshape(2, -1)
    kept = i != j if network.directed else i < j
    if network.first_mode is not None:
        kept &= network.first_mode[i] != network.first_mode[j]
    i, j = i[kept], j[kept]
    for case in CASES:
        if case.network == name and "offset" not in case.formula:
            problem = jm.ERGM(case.formula).bind(network)
            packing = packed(problem.family)
            if packing.family is not problem.family and problem.family.dyadic.all():
                table = packing.family.terms[0]
                tables.append(table.weight(i, j)[0][:, packing.statistics])
                terms += problem.family.terms
                labels += problem.statistic_names
    assert len(tables) >= 15
    with jax.enable_x64(True):
        truth = weights(terms, i, j)
    for ours, theirs, label in zip(np.hstack(tables).T, truth.T, labels, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-12, err_msg=label)


def test_results_come_back_in_the_order_of_the_formula():
    attributes = {"side": [0, 0, 1, 1, 0, 1, 0], "age": [1.0, 2, 4, 3, 2, 5, 1]}
    ties = [(0, 1), (0, 2), (1, 2), (2, 3), (3, 5), (4, 6), (0, 4), (2, 5)]
    network = jm.Network(ties, attributes=attributes)
    model = jm.ERGM("nodematch('side') + offset(nodecov('age'), coef=0.1) + triangle + edges")
    exact = jm.fit(model, network, method="exact")
    for options in ({}, {"init": exact.coef.iloc[[0, 2, 3]]}):
        fit = jm.fit(model, network, method="mcmc", **options)
        free = exact.stderr > 0
        assert (abs(fit.coef - exact.coef)[free] < 0.2 * exact.stderr[free]).all()
        np.testing.assert_allclose(fit.stderr[free], exact.stderr[free], rtol=0.15)
        means = fit.outcome.trace.mean((0, 1))[[0, 2, 3]]
        np.testing.assert_allclose(means, jm.statistics(model, network).iloc[[0, 2, 3]], atol=0.4)


def test_a_similar_network_decay_or_dyadic_term_compiles_nothing():
    def fit(formula, nodes):
        ties = list(nx.gnm_random_graph(nodes, 2 * nodes, seed=nodes).edges)
        attributes = {"group": np.arange(nodes) % 3, "age": np.sqrt(np.arange(nodes))}
        jm.fit(jm.ERGM(formula), jm.Network(ties, size=nodes, attributes=attributes))

    def record(event, seconds, **labels):
        if event == "/jax/core/compile/jaxpr_to_mlir_module_duration":
            lowered.append(labels["fun_name"])

    lowered = []
    fit("edges + gwesp(0.5, fixed=TRUE)", 40)
    jax.monitoring.register_event_duration_secs_listener(record)
    try:
        fit("edges + gwesp(0.2, fixed=TRUE)", 37)
        fit("edges + nodematch('group') + gwesp(0.5, fixed=TRUE)", 40)
        fit("edges + gwesp(0.5, fixed=TRUE) + absdiff('age') + nodefactor('group')", 45)
        assert lowered == []
        jax.jit(lambda x: x)(0)
        assert len(lowered) == 1
    finally:
        jax.monitoring.unregister_event_duration_listener(record)


@pytest.mark.parametrize("method", ["exact", "mcmc"])
def test_equal_nodes_are_not_alike_to_a_term_that_goes_by_their_order(method):
    age = np.random.default_rng(0).integers(3, size=30).astype(float)
    ties = np.array(nx.gnm_random_graph(30, 90, seed=0).edges)
    i, j = np.triu_indices(30, 1)
    rows = np.c_[np.ones(len(i)), age[i] - age[j]]
    network = jm.Network(ties, size=30, attributes={"age": age})
    model = jm.ERGM("edges + diff('age')")
    fit = jm.fit(model, network, method=method)
    chance = 1 / (1 + np.exp(-rows @ fit.coef.to_numpy()))
    information = rows.T @ (rows * (chance * (1 - chance))[:, None])
    miss = np.linalg.solve(information, jm.statistics(model, network) - chance @ rows)
    assert (abs(miss) < (1e-6 if method == "exact" else 0.2) * fit.stderr).all()
