"""A fit's labelled results and their tables."""

import math
import re
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pytest
from scipy import stats

import jaxmle as jm
from jaxmle.analysis.results import Outcome
from jaxmle.analysis.tables import Table
from jaxmle.core.family import Problem
from jaxmle.estimation.local import Estimate

CLUB = nx.karate_club_graph()
AWKWARD = ["<b>x</b>", "a & b_c", "a|b", "=1+1", "$x$ 5% #", "[1]\\ {~^}", "two\nlines"]


def made_up(runaway, offsets, steps=1000):
    """A sampled fit that has no family, so that any attempt to sample fails."""
    size = len(runaway)
    names = tuple("abcdef"[: size + len(offsets)])
    estimate = Estimate(np.arange(1.0, size + 1), 4 * np.eye(size) + 0.5, 0.01 * np.eye(size))
    problem = Problem(None, names, names, "made up", offsets)
    return jm.Fit(None, None, problem, Outcome(estimate, np.array(runaway, float), steps))


def test_offsets_are_listed_without_an_error_a_test_or_a_degree_of_freedom():
    fit = made_up([0, 0], {1: -math.inf})
    assert fit.coef.to_dict() == {"a": 1, "b": -math.inf, "c": 2}
    assert fit.cov.to_numpy().tolist() == [[4.5, 0, 0.5], [0, 0, 0], [0.5, 0, 4.5]]
    assert (fit.df, fit.status, fit.stderr["b"]) == (2, "converged", 0)
    assert math.isnan(fit.p_values["b"])
    assert re.search(r"^b +-inf +fixed$", str(fit), re.MULTILINE)


def test_runaway_coefficients_have_no_error_and_no_test():
    fit = made_up([1, 0, -1, math.nan], {})
    np.testing.assert_array_equal(fit.coef, [math.inf, 2, -math.inf, math.nan])
    assert fit.to_frame().drop(columns="coef").notna().sum(axis=1).tolist() == [0, 6, 0, 0]
    lines = [line.split() for line in str(fit).splitlines()]
    assert all(line in lines for line in (["a", "inf"], ["c", "-inf"], ["d", "undetermined"]))
    assert fit.status == "boundary"
    assert "keeps rising" in fit._repr_html_()


def test_intervals_and_p_values_are_the_normal_ones():
    fit = made_up([0, 0], {})
    law = stats.norm([1, 2], math.sqrt(4.5))
    np.testing.assert_allclose(fit.confint(0.9).T, law.interval(0.9))
    np.testing.assert_allclose(fit.p_values, 2 * law.cdf(0))
    for level in (95, 0, "high"):
        with pytest.raises(jm.InputError, match="level"):
            fit.confint(level)


def test_an_exact_fit_has_statnets_criteria():
    fit = jm.fit(jm.ERGM("edges + offset(edges, coef=2)"), jm.Network([(0, 1), (1, 2), (3, 4)]))
    assert "Exact" in str(fit)
    assert (fit.loglik, fit.loglik_stderr) == (pytest.approx(-6.10864, abs=1e-5), 0)
    assert fit.aic == pytest.approx(2 + 2 * 6.10864, abs=1e-4)
    assert fit.bic == pytest.approx(math.log(10) + 2 * 6.10864, abs=1e-4)
    with pytest.raises(jm.InputError, match="no chains"):
        fit.diagnostics()


def test_a_fit_keeps_its_data_when_the_graph_changes():
    graph = CLUB.copy()
    fit = jm.fit(jm.ERGM("edges"), graph)
    graph.clear()
    assert len(fit.data.ties) == 78


def test_nested_fits_get_the_g_test_of_their_table():
    small, large = (jm.fit(jm.ERGM(f), CLUB) for f in ("edges", "edges + nodematch('club')"))
    counts = [[67, 2 * 136 - 67], [11, 17 * 17 - 11]]
    truth = stats.chi2_contingency(counts, correction=False, lambda_="log-likelihood")
    test = large.likelihood_ratio(small)
    assert test == pytest.approx((truth.statistic, 1, truth.pvalue, 0))
    ratio = large.odds_ratios().loc["nodematch.club", "odds_ratio"]
    assert ratio == pytest.approx(stats.contingency.odds_ratio(counts, kind="sample").statistic)
    table = str(jm.compare({"null": small, "club": large}))
    assert f"{truth.statistic:.2f} on 1 df" in table
    with pytest.raises(jm.InputError, match="only some"):
        small.likelihood_ratio(large)

    other = jm.fit(jm.ERGM("edges"), nx.cycle_graph(34))
    assert "cannot be compared" in str(jm.compare(other, large))
    assert "LR" not in str(jm.compare(other, large))
    for wrong in ((), ([small, large],), (small, "edges")):
        with pytest.raises(jm.InputError, match="compare takes"):
            jm.compare(*wrong)


def test_only_an_offset_is_shown_as_fixed():
    fit = jm.fit(jm.ERGM("edges + offset(nodematch('club'), coef=1)"), CLUB)
    certain = fit.outcome.estimate._replace(cov=np.zeros((1, 1)))
    rows = jm.compare(replace(fit, outcome=fit.outcome._replace(estimate=certain))).rows
    assert (rows[2][1], rows[4][1]) == ("(0.000)", "(fixed)")


def test_a_penalised_fit_is_not_tested_against_another():
    small, large = (jm.fit(jm.ERGM(f), CLUB) for f in ("edges", "edges + nodematch('club')"))
    penalised = replace(large, outcome=large.outcome._replace(penalised=True))
    assert (large.has_own_penalty, penalised.has_own_penalty) == (False, True)
    with pytest.raises(jm.InputError, match="penalty"):
        penalised.likelihood_ratio(small)


def test_a_binary_fit_imports_no_other_kind_of_model():
    code = (
        "import sys, jaxmle as jm; str(jm.fit(jm.ERGM('edges'), jm.Network([(0, 1)], size=3))); "
        "print(*sys.modules)"
    )
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    assert not re.findall(rb"jaxmle\S*\.(?:spins|valued|populations)|matplotlib|optax", modules)


def test_infinite_coefficients_get_no_stars():
    network = jm.Network([(0, 1), (3, 4)], attributes={"club": list("aaabbb")})
    rows = jm.compare(jm.fit(jm.ERGM("edges + nodematch('club')"), network)).rows
    assert [row[1] for row in rows[1:5]] == ["-inf", "", "inf", ""]


def test_names_stay_text_in_every_format():
    table = Table([["", "<x>"], *([name, "-1.5*"] for name in AWKWARD)], "a < b", ["c & d"])
    names = [name.replace("\n", " ") for name in AWKWARD]

    root = ElementTree.fromstring(f"<div>{table.to_html()}</div>")
    assert ["".join(row[0].itertext()) for row in root.find("table/tbody")] == names

    lines = table.to_markdown().splitlines()[4:-2]
    cells = [re.split(r"(?<!\\)\|", line) for line in lines]
    assert {len(row) for row in cells} == {4}
    assert [re.sub(r"\\(.)", r"\1", row[1].strip()) for row in cells] == names
    assert not any(re.search(r"[<_*$&\[]", re.sub(r"\\.", "", line)) for line in lines)

    lines = table.to_latex().splitlines()[6:-4]
    bare = [re.sub(r"\\[&%$#_{}]|\$-\$|\\\\$", "", line) for line in lines]
    assert [line.count("&") for line in bare] == [1] * len(names)
    assert not any(re.search(r"[<>|%$#_~^]|^\[", line) for line in bare)
