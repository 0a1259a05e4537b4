"""Valued terms against statnet's stored results and against their definitions."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from scipy.special import gammaln

import jaxmle as jm
from jaxmle.networks.valued.references import log_factorial
from jaxmle.networks.valued.sizes import BINS, LOWEST, WIDTHS, bin_of
from tests.networks.valued import brute_force as brute

STORED = json.loads((Path(__file__).parents[2] / "statnet" / "valued.json").read_text("utf-8"))
CASES = [
    pytest.param(case, id=f"{case['network']}-{k}", marks=[pytest.mark.slow] * (k in (1, 3)))
    for k, case in enumerate(STORED["statistics"])
]


@pytest.mark.parametrize("case", CASES)
def test_statistics_and_names_are_those_of_statnet(case):
    matrix, directed = np.array(STORED["matrices"][case["network"]]), "undir" not in case["network"]
    net = brute.network_of(matrix, directed, attributes=STORED["attributes"])
    reference = "StdNormal" if case["network"].startswith("real") else "Poisson"
    model = jm.ERGM(case["formula"], reference=reference)
    found = jm.statistics(model, net.with_covariates(distance=np.array(STORED["distance"])))
    assert list(found.index) == case["names"]
    np.testing.assert_allclose(found, case["values"], rtol=1e-8, atol=1e-8)


def random_matrices(directed, values, size=8, count=10):
    for seed in range(count):
        y = np.random.default_rng(seed).choice(values, (size, size)) * (1 - np.eye(size))
        yield y if directed else np.triu(y) + np.triu(y).T


@pytest.mark.slow
@pytest.mark.parametrize("directed", [False, True])
def test_every_kind_of_closed_path_is_its_definition(directed):
    kinds = list(itertools.product(["min", "geomean"], ["max", "sum"], ["min", "geomean"]))
    names = ["transitiveweights", "cyclicalweights"][: 1 + directed]
    model = jm.ERGM(" + ".join(f"{x}{kind}" for x in names for kind in kinds), reference="Poisson")
    for y in random_matrices(directed, [0, 0, 1, 2, 3, 9]):
        truth = [brute.closed(y, directed, *kind, x != names[0]) for x in names for kind in kinds]
        np.testing.assert_allclose(jm.statistics(model, brute.network_of(y, directed)), truth)


def test_a_hurdle_model_counts_ties_and_sums_their_log_weights():
    model = jm.ERGM(
        "edges + mutual + sum + nodeocov('x', form='sum') + mutual('nabsdiff') + mutual('sum') "
        "+ nodeocovar(TRUE) + transitiveweights",
        reference="LogNormal",
    )
    x = np.arange(8.0)
    for y in random_matrices(True, [0, 0, 0.3, 1, 2, 5e6]):
        tied, z = y > 0, np.log(np.where(y > 0, y, 1))
        truth = {
            "edges": tied.sum(),
            "mutual": (tied & tied.T).sum() / 2,
            "sum": z.sum(),
            "nodeocov.sum.x": x @ z.sum(1),
            "mutual.nabsdiff": brute.mutual(z, lambda a, b: -abs(a - b), tied),
            "mutual.sum": brute.mutual(z, np.add, tied),
            "nodeocovar": brute.covariance(z, True, True, tied),
            "transitiveweights.min.max.min": brute.closed(z, True),
            "sum2": (z**2).sum(),
        }
        found = jm.statistics(model, brute.network_of(y, True, attributes={"x": x}))
        assert found.to_dict() == pytest.approx(truth)


def test_symmetric_weights_count_once():
    model = jm.ERGM("sum + nonzero", reference="Poisson")
    assert jm.statistics(model, [[0, 2, 0], [2, 0, 5], [0, 5, 0]]).to_dict() == {
        "sum": 7,
        "nonzero": 2,
    }


def test_the_logarithm_of_a_factorial():
    y = np.array([0, 1, 5, 31, 32, 33, 1000, 8.6e6])
    np.testing.assert_allclose(log_factorial(y), gammaln(y + 1), rtol=1e-6)


def test_bins_of_sizes_tile_the_whole_numbers():
    assert (LOWEST[1:] == LOWEST[:-1] + WIDTHS[:-1]).all()
    for ends in (LOWEST, LOWEST.astype(int) + WIDTHS.astype(int) - 1):
        assert np.array_equal(bin_of(ends.astype(np.int32)), np.arange(BINS))
    assert bin_of(np.float32(1e12)) == BINS


def weighted(*weights, directed=False):
    return jm.Network([(0, 1), (1, 2)], size=4, weights=weights, directed=directed)


@pytest.mark.parametrize(
    ("formula", "reference", "net", "message"),
    [
        ("sum", "Poisson", weighted(2, -1), r"below 0, but the ties \(1, 2\) do: the first is -1"),
        ("sum", "Geometric", weighted(2.5, 1), "not whole numbers.*2.5.*LogNormal"),
        ("sum", "Binomial(3)", weighted(4, 1), r"Binomial\(3\) reference has no weights above 3"),
        ("sum", "DiscUnif(1, 5)", weighted(4, 1), "no weight 0, but 4 pairs"),
        ("edges + sum", "LogNormal", weighted(2, -1), "below 0"),
        ("edges + sum", "LogNormal", [[0, np.inf, 1], [np.inf, 0, 0], [1, 0, 0]], "are infinite"),
        ("sum", "StdNormal", [[0, -np.inf, 1], [-np.inf, 0, 0], [1, 0, 0]], "are infinite"),
        ("sum", "Poisson", jm.Network([(0, 1)]), "have no weights"),
        ("sum", "Poisson", [[0, 2, np.nan], [2, 0, 1], [np.nan, 1, 0]], "are unknown"),
        ("sum", "Poison", None, "Did you mean 'Poisson'"),
        ("sum", "Binomial", None, "'trials' is missing"),
        ("sum", "Binomial(2.5)", None, "whole number"),
        ("sum", "DiscUnif(3, 3)", None, "b must be at least 4"),
        ("edges + sum", None, weighted(1, 1), "sum: .*needs a reference"),
        ("sum + triangle", "Poisson", weighted(1, 2), "triangle: this term is for binary"),
        ("sum + nonzro", "Poisson", weighted(1, 2), "Did you mean 'nonzero'"),
        ("sum + mutual", "Poisson", weighted(1, 2), "for directed networks"),
        ("nodecovar", "Poisson", weighted(1, 2, directed=True), "nodeicovar or nodeocovar"),
        ("sum + nonzero", "StdNormal", weighted(1, 2), "no weight is 0"),
        ("CMP", "StdNormal", weighted(1, 2), "never negative"),
        ("sum + offset(nonzero, -Inf)", "Poisson", weighted(1, 2), "must be finite"),
        ("edges", "LogNormal", weighted(1, 2), "needs binary terms.*and valued ones"),
        ("edges + sum + atleast(1)", "LogNormal", weighted(1, 2), "sigma"),
        ("sum + nodecovar", "Poisson", jm.Network([], size=5000), "limit is 4,096"),
    ],
)
def test_bad_input_is_explained(formula, reference, net, message):
    with pytest.raises(jm.InputError, match=message):
        jm.ERGM(formula, reference=reference).bind(net)


def test_constraints_are_for_ties():
    with pytest.raises(jm.InputError, match="Poisson cannot have them"):
        jm.ERGM("sum", reference="Poisson", constraints="edges")
    assert jm.ERGM("edges", reference="~Bernoulli") == jm.ERGM("edges")


def test_a_binary_model_says_that_it_ignores_weights(recwarn):
    with pytest.warns(UserWarning, match="ignores the weights"):
        assert "weights ignored" in jm.ERGM("edges").bind(weighted(2, 3)).description
    jm.ERGM("edges").bind(weighted(2, 3).threshold(0))
    jm.ERGM("edges + sum", reference="LogNormal").bind(weighted(2, 3))
    assert not recwarn


def test_valued_terms_are_python_functions_too():
    terms = jm.terms.sum(pow=0.5) + jm.terms.mutual("nabsdiff") + jm.terms.nodecov("x", form="sum")
    assert str(terms) == "sum(pow=0.5) + mutual('nabsdiff') + nodecov('x', form='sum')"
    with pytest.raises(jm.InputError, match="no argument 'centre'"):
        jm.terms.nodecovar(centre=True)
