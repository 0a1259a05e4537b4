"""Covariates that JAX traces give the statistics, and the slopes, that they give on the host."""

import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pytest

import jaxmle as jm
from jaxmle.core.family import observed_statistics
from jaxmle.estimation.energies import observed_or_data
from jaxmle.networks.covariates import dyad_values
from jaxmle.networks.dyads import DyadSpace
from tests.small_graphs import stored

RNG = np.random.default_rng(0)
W, X = RNG.normal(size=(8, 8)), RNG.normal(size=8)
MODE = np.arange(8) % 3 == 0


def closed(graph, dyad, x):
    """The change in the sum over triangles of the product of their nodes' values."""
    return x[dyad.i] * x[dyad.j] * graph.sum_shared(dyad.i, dyad.j, lambda k: x[k])


def network(kind):
    graph = nx.gnp_random_graph(8, 0.5, seed=1, directed=kind == "directed")
    ties = [(i, j) for i, j in graph.edges if kind != "two-mode" or MODE[i] != MODE[j]]
    options = {"bipartite": "m"} if kind == "two-mode" else {"directed": kind == "directed"}
    return jm.Network(ties, size=8, attributes={"m": ~MODE, "g": list("abcabcaa")}, **options)


CASES = {
    "undirected": "edgecov('w') + nodecov('x') + absdiff('x', pow=0.5) + gwesp(0.5, fixed=TRUE) "
    "+ edgecov('w'):nodefactor('g')"
    + jm.terms.custom("closed", change=closed, attributes="x")
    + jm.terms.custom("walks", statistic=lambda a, w: (a @ a * w**2).sum(), covariates="w"),
    "directed": "nodeicov('x') + diff('x', pow=2, sign.action='posonly') + dyadcov('w') "
    "+ hamming(cov='w')",
    "two-mode": "b1cov('x') + diff('x') + edgecov('w')",
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "storage"), [("undirected", "bits"), ("directed", "lists"), ("two-mode", "lists")]
)
def test_statistics_and_their_slopes(kind, storage):
    def family(scale, w, x):
        net = network(kind).with_covariates(w=w + w.T + scale * np.outer(X, X))
        return jm.ERGM(CASES[kind]).on(net.with_attributes(x=x + scale * X[::-1]))

    def traced(scale):
        statistics = observed_or_data(stored(family(scale, W, X), storage), None)
        return statistics, statistics

    with jax.enable_x64(True):
        slopes, values = jax.device_get(jax.jit(jax.jacrev(traced, has_aux=True))(0.1))
    down, here, up = (observed_statistics(family(0.1 + h, W, X)) for h in (-1e-6, 0, 1e-6))
    np.testing.assert_allclose(values, here, atol=1e-10)
    np.testing.assert_allclose(slopes, (up - down) / 2e-6, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize(
    ("matrix", "mode", "directed"),
    [
        (W, None, True),
        (W + W.T + np.diag(np.full(8, np.nan)), None, False),
        (np.triu(W), None, False),
        (np.where(np.tri(8), W, np.nan), None, False),
        (W[:3, :5], MODE, False),
        (W * np.outer(MODE, ~MODE), MODE, False),
    ],
)
def test_a_matrix_is_read_as_on_the_host(matrix, mode, directed):
    def read(value):
        return dyad_values(value, DyadSpace(network("undirected").labels, directed, mode), "w")

    np.testing.assert_allclose(jax.jit(read)(matrix), read(matrix), atol=1e-6)


@pytest.mark.parametrize(
    ("formula", "size", "message"),
    [
        ("edgecov('w')", 7, r"has shape \(7, 7\)"),
        ("nodematch('x')", 8, "traced by JAX"),
        ("nodecov(~log(x))", 8, "traced by JAX"),
        ("hamming('w')", 8, "0 or 1"),
    ],
)
def test_what_needs_the_values_is_refused(formula, size, message):
    def build(w):
        net = network("undirected").with_covariates(w=w)
        return jm.ERGM(formula).on(net.with_attributes(x=w[0]))

    with pytest.raises(jm.InputError, match=message):
        jax.eval_shape(build, jnp.ones((size, size)))


@pytest.mark.parametrize("values", [{3: 1.0}, {0: 1.0, -3: 2.0}, {"a": 1.0}, {0: [1.0, 2.0]}])
def test_fixed_refuses_what_is_no_parameter(values):
    with pytest.raises(jm.InputError, match="Fixed needs"):
        jm.Fixed(jm.ERGM("edges + gwesp").on(network("undirected")), values)


def test_a_forbidden_tie_is_refused_beside_a_traced_covariate():
    model = jm.ERGM("edgecov('w') + offset(nodematch('g'), coef=-Inf)")
    with pytest.raises(jm.InputError, match="forbids it"):
        jax.eval_shape(lambda w: model.on(network("directed").with_covariates(w=w)), W)
