"""The bootstrap and power analysis, against binomial sums."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

import jaxmle as jm

EDGES = jm.ERGM("edges")


def test_the_bootstrap_has_the_exact_spread_and_hides_unknown_ties_again():
    unknown = [(i, j) for i in range(10) for j in range(10, 20)]
    ties = [(i, j) for i in range(10) for j in range(i)][:30]
    found = jm.bootstrap(jm.fit(EDGES, jm.Network(ties, 20, unknown=unknown)), 200)
    counts = np.arange(1, 90)
    variance = np.cov(np.log(counts / (90 - counts)), aweights=binom.pmf(counts, 90, 1 / 3), ddof=0)
    assert found.stderr["edges"] == pytest.approx(variance**0.5, rel=3 / 400**0.5)
    assert len(found.fits[0].data.unknown) == 100


def test_failed_resamples_are_counted_and_widen_the_interval():
    found = jm.bootstrap(jm.fit(EDGES, jm.Network([(0, 1)], 5)), 60)
    assert (
        found.failed == found.to_frame().loc["edges", "failed"] == np.isinf(found.coef).sum().item()
    )
    assert found.failed == pytest.approx(60 * 0.9**10, abs=12)
    assert found.confint().loc["edges", "lower"] == -np.inf
    assert f"{found.failed} of 60 fits failed" in repr(found)


@pytest.mark.parametrize("kind", ["rows", "parametric"])
def test_resamples_with_a_constant_item_are_counted(kind):
    answers = pd.DataFrame({"rare": [1, 1] + [0] * 18, "common": [0, 1] * 10})
    found = jm.bootstrap(jm.fit(jm.Ising(), answers), 40, kind=kind)
    assert found.coef.shape == (40, 3)
    assert found.failed == (~np.isfinite(found.coef)).any(axis=1).sum() > 10


def test_power_is_that_of_the_wald_test():
    counts = np.arange(1, 45)
    z = np.log(counts / (45 - counts)) * (counts * (45 - counts) / 45) ** 0.5
    expected = binom.pmf(counts, 45, 1 / (1 + np.exp(0.6))) @ (np.abs(z) > 1.959964)
    row = jm.power(EDGES, jm.Network([], 10), [-0.6], 200).to_frame().loc["edges"]
    assert row["power"] == pytest.approx(expected, abs=3.5 * row["power_stderr"])
    assert row["coverage"] > 0.9


def test_whole_studies_are_resampled():
    nets = [nx.gnm_random_graph(10, count) for count in (8, 9, 11, 30, 33, 28)]
    fit = jm.fit_pooled(EDGES, nets, {"group": list("aaabbb")}, robust=False)
    assert jm.power(fit.model, fit.data, fit.coef, 10).power.tolist() == [1, 1]
    np.testing.assert_allclose(jm.bootstrap(fit, 40).stderr, fit.stderr, rtol=0.4)


def test_bad_input():
    fit = jm.fit(EDGES, nx.path_graph(4))
    for options, message in [({"kind": "rows"}, "independent rows"), ({"n": 1}, "2 or more")]:
        with pytest.raises(jm.InputError, match=message):
            jm.bootstrap(fit, **options)
    with pytest.raises(jm.InputError, match=r"result of jm\.fit"):
        jm.bootstrap(EDGES)
    with pytest.raises(jm.InputError, match="alpha"):
        jm.power(EDGES, fit.data, [0], alpha=5)
