"""Ising and Potts fits that sum over all states."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import jaxmle as jm
from tests.spins.truth import Truth, coefficients

RING = [(0, 1), (0, 4), (1, 2), (2, 3), (3, 4)]
TWO = np.array(4 * [[0, 0]] + [[0, 1]] + 2 * [[1, 0]] + 3 * [[1, 1]])
CASES = {
    "0/1": (jm.Ising(), Truth(5)),
    "±1": (jm.Ising(), Truth(6, (-1, 1))),
    "graph": (jm.Ising(graph=RING), Truth(5, pairs=RING)),
    "shared": (jm.Ising(shared=True), Truth(5, (-1, 1), shared=True)),
    "lattice": (jm.Ising(lattice=5, periodic=True), Truth(5, (-1, 1), RING, True)),
    "potts": (jm.Potts(), Truth(4, (0, 1, 2))),
    "potts lattice": (jm.Potts(lattice=5, periodic=True), Truth(5, (1, 2, 5), RING, True)),
}


@pytest.mark.parametrize("missing", [0, 0.15])
@pytest.mark.parametrize("case", CASES)
def test_the_fit_is_the_brute_force_one(case, missing):
    model, truth = CASES[case]
    rows = truth.draw(coefficients(truth, scale=0.3), 400, missing=missing)
    theta, stderr, loglik = truth.fit(rows)
    fit = jm.fit(model, rows)
    assert (fit.status, fit.steps) == ("converged", 0)
    assert_allclose(fit.coef, theta, atol=1e-5)
    assert_allclose(fit.stderr, stderr, rtol=1e-4)
    assert fit.loglik == pytest.approx(loglik, abs=1e-6)
    if not missing:
        assert_allclose(jm.statistics(model, rows), truth.statistics(rows).mean(0), atol=1e-12)
        assert fit.bic == pytest.approx(len(theta) * np.log(400) - 2 * loglik)


def test_the_coupling_is_in_the_coding_of_the_data():
    for rows, coupling in [(TWO, 1.7918), (TWO == 1, 1.7918), (2 * TWO - 1, 0.4479)]:
        assert jm.fit(jm.Ising(), rows).couplings.loc[0, 1] == pytest.approx(coupling, abs=5e-5)


@pytest.mark.parametrize(
    "model",
    [jm.Ising(), jm.Ising(graph=RING[:3]), jm.Ising(lattice=5, periodic=True), jm.Ising(ridge=0.1)],
)
def test_recoding_a_fit_is_fitting_the_recoded_data(model):
    rows = Truth(5).draw(coefficients(Truth(5)), 300, missing=0.05)
    fits = {"0/1": jm.fit(model, rows), "±1": jm.fit(model, 2 * rows - 1)}
    for coding, other in [("0/1", "±1"), ("±1", "0/1")]:
        recoded = fits[other].recoded(coding)
        assert recoded.coding == coding
        assert recoded.data.equals(fits[coding].data)
        assert_allclose(recoded.coef, fits[coding].coef, atol=1e-6)
        assert_allclose(recoded.cov, fits[coding].cov, atol=1e-7)


def test_infinities_may_cancel_in_the_other_coding():
    rows = TWO[TWO.sum(1) < 2]
    recoded = jm.fit(jm.Ising(), 2 * rows - 1).recoded("0/1")
    assert_allclose(recoded.coef, [np.log(2 / 4), np.log(1 / 4), -np.inf])


def test_a_model_that_the_other_coding_lacks_is_not_recoded():
    rows = Truth(5).draw(np.zeros(15), 50)
    for model in (jm.Ising(lattice=5), jm.Ising(field=False)):
        with pytest.raises(jm.InputError, match="field of its own"):
            jm.fit(model, rows).recoded("±1")


def test_a_graph_is_matched_by_labels_in_any_form():
    frame = pd.DataFrame(Truth(4).draw(coefficients(Truth(4)), 200), columns=list("dcba"))
    graph = nx.Graph([("a", "b"), ("d", "b")])
    lower = np.zeros((4, 4))
    lower[3, 2] = lower[2, 0] = 1
    forms = [graph, [("b", "a"), ("d", "b"), ("b", "d")], nx.to_pandas_adjacency(graph), lower]
    fits = [jm.fit(jm.Ising(graph=form), frame) for form in [*forms, jm.as_network(graph)]]
    assert all(fit.coef.equals(fits[0].coef) for fit in fits)
    assert list(fits[0].coef.index[4:]) == ["coupling.d.b", "coupling.b.a"]
    assert fits[0].couplings.loc["a", "b"] == fits[0].coef["coupling.b.a"]
    assert fits[0].couplings.loc["a", "c"] == 0


def test_missing_answers_may_be_written_in_any_way():
    plain = np.vstack([TWO, [[np.nan, 1], [0, np.nan], [np.nan, np.nan]]])
    frame = pd.DataFrame(plain)
    nones = [[None if np.isnan(x) else int(x) for x in row] for row in plain]
    forms = [frame.astype("Int64"), frame.astype("boolean"), nones, np.ma.masked_invalid(plain)]
    for form in forms:
        assert jm.fit(jm.Ising(), form).coef.equals(jm.fit(jm.Ising(), plain).coef)


@pytest.mark.parametrize("low", [0, -1])
def test_a_constant_item_is_named_and_the_rest_estimated(low):
    rows = np.where(TWO, 1, low)
    fit = jm.fit(jm.Ising(), pd.DataFrame(rows, columns=["a", "b"]).assign(never=low))
    rest = jm.fit(jm.Ising(), pd.DataFrame(rows, columns=["a", "b"]))
    assert (fit.status, fit.coef["field.never"]) == ("boundary", -np.inf)
    assert fit.couplings["never"][:2].isna().all()
    assert "Every answer to never is the same" in str(fit)
    assert_allclose(fit.to_frame().loc[rest.coef.index], rest.to_frame(), atol=1e-7)
    assert fit.loglik == pytest.approx(rest.loglik)
    assert (fit.simulate(50)["never"] == low).all()


@pytest.mark.parametrize("seed", range(12))
def test_a_boundary_is_the_one_that_a_census_finds(seed):
    truth = Truth(5, (-1, 1) if seed % 2 else (0, 1))
    rows = truth.draw(coefficients(truth, seed, 0.3), 12 + seed, seed)
    fit = jm.fit(jm.Ising(), rows)
    census = jm.fit(jm.Ising(), rows, target=truth.statistics(rows).mean(0))
    assert_allclose(fit.coef, census.coef, atol=1e-5)
    assert_allclose(fit.stderr, census.stderr, atol=1e-5)


@pytest.mark.filterwarnings("ignore:invalid value")  # brute force has no errors on a boundary
def test_a_category_that_an_item_lacks_has_an_infinite_field():
    truth = Truth(3, (0, 1, 2))
    rows = truth.draw(coefficients(truth), 500)
    rows = rows[(rows[:, 0] != 0) & (rows[:, 1] != 2)]
    fit = jm.fit(jm.Potts(), np.array(list("abc"))[rows])
    assert fit.fields.loc[0].tolist() == [0, np.inf, np.inf]
    assert fit.fields.loc[1, "c"] == -np.inf
    assert_allclose(fit.coef[-3:], truth.fit(rows)[0][-3:], atol=1e-4)
    assert set(fit.simulate(200)[:, 0]) == {"b", "c"}


@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize(("lasso", "ridge"), [(0.02, 0), (0, 0.05), (0.01, 0.02), (5, 0)])
@pytest.mark.parametrize("case", ["0/1", "±1", "potts"])
def test_a_penalised_fit_meets_the_conditions_for_a_maximum(case, lasso, ridge, missing):
    model, truth = CASES[case]
    rows = truth.draw(coefficients(truth), 150, missing=missing)
    rows = rows[~np.isnan(rows).all(1)]
    fit = jm.fit(type(model)(lasso=lasso, ridge=ridge), rows)
    theta, unit = fit.coef.to_numpy(), 4 if case == "±1" else 1
    weights = unit * fit.coef.index.str.startswith("coupling")
    slope = truth.likelihood(rows)(theta)[1] / len(rows) - ridge * weights**2 * theta
    assert_allclose(slope[theta != 0], (lasso * weights * np.sign(theta))[theta != 0], atol=1e-8)
    assert (np.abs(slope) <= lasso * weights + 1e-8).all()
    assert fit.p_values.isna().all()
    assert fit.stderr.isna().all() == bool(lasso)


@pytest.mark.parametrize("criterion", ["ebic", "cv"])
def test_a_chosen_lasso_finds_a_sparse_network(criterion):
    ring = Truth(5, pairs=RING[:3])
    rows = ring.draw(np.array([-0.5] * 5 + [1.5] * 3), 2000)
    fit = jm.fit(jm.Ising(lasso=criterion), rows)
    table = fit.path.table
    assert {f"coupling.{i}.{j}" for i, j in RING[:3]} <= set(fit.coef.index[fit.coef != 0])
    assert np.sort(fit.coef[5:].abs())[-4] < 0.25  # two standard errors of a plain fit
    assert table["couplings"].iloc[0] == 0 < table["couplings"].iloc[1]
    assert fit.lasso == table[criterion].idxmin()
    assert_allclose(fit.coef, jm.fit(jm.Ising(lasso=fit.lasso), rows).coef, atol=1e-6)
    logliks = [Truth(5).likelihood(rows)(theta)[0] for theta in fit.path.coef.to_numpy()]
    assert_allclose(table["loglik"], logliks)
    if criterion == "ebic":
        cost = np.log(2000) + np.log(5)
        assert_allclose(table["ebic"], cost * table["couplings"] - 2 * table["loglik"])


def test_cross_validation_shrinks_noise_and_spares_signal():
    truth = Truth(6)
    noise, signal = truth.draw(np.zeros(21), 100), truth.draw(coefficients(truth, scale=1), 3000)
    assert jm.fit(jm.Ising(ridge="cv"), noise).ridge > 0.05
    assert jm.fit(jm.Ising(ridge="cv"), signal).ridge < 0.005


@pytest.mark.slow
def test_the_controls_have_no_plain_estimate_but_a_penalised_one(data):
    children = pd.read_csv(data / "adhd" / "ADHD.csv")
    controls = children[children.pop("group") == 0]
    plain = jm.fit(jm.Ising(), controls)
    tables = {(a, b): pd.crosstab(controls[a], controls[b]) for a in controls for b in controls}
    empty = {
        pair for pair, table in tables.items() if pair[0] != pair[1] and not table.all(axis=None)
    }
    assert (plain.status, len(empty)) == ("boundary", 2 * 18)
    assert not any(np.isfinite(plain.couplings.loc[pair]) for pair in empty)
    for model in (jm.Ising(ridge=0.01), jm.Ising(lasso="ebic")):
        fit = jm.fit(model, controls)
        assert fit.status == "converged"
        assert np.isfinite(fit.coef).all()
        assert fit.loglik < plain.loglik
    assert jm.fit(jm.Ising(), children).status == "converged"


def test_twenty_items_are_exact():
    chain = [(k, k + 1) for k in range(19)]
    flips = np.random.default_rng(0).random((500, 20)) < 0.3
    rows = np.cumsum(flips, 1) % 2
    fit = jm.fit(jm.Ising(graph=chain), rows)
    cells = np.array([np.bincount(2 * rows[:, i] + rows[:, j]) for i, j in chain])
    assert fit.steps == 0
    assert_allclose(fit.coef[20:], np.log(cells) @ [1, -1, -1, 1], atol=1e-7)  # as on any tree
    assert_allclose(fit.stderr[20:], (1 / cells).sum(1) ** 0.5, atol=1e-6)


@pytest.mark.parametrize(
    ("model", "rows", "message"),
    [
        (jm.Ising(), [[0, 1], [9, 1]], "item 0 has the value 9 in row 1"),
        (jm.Ising(), [[0, 0], [-1, 1]], "value -1 in row 1 .* value 0 in row 0"),
        (jm.Ising(), [[-1, 1], [-1, 0]], "value -1 in row 0 .* value 0 in row 1"),
        (jm.Ising(), [["yes", "no"]], "value 'yes'"),
        (jm.Ising(), [[0, 1], [1]], "differ in length"),
        (jm.Ising(), "answers.csv", "read_answers"),
        (jm.Ising(), np.zeros((0, 3)), r"shape \(0, 3\)"),
        (jm.Ising(), np.zeros((3, 500)), "500 items"),
        (jm.Ising(), pd.DataFrame(TWO, columns=["a", "a"]), "named 'a'"),
        (jm.Ising(), [[0, 1, None], [1, 0, None]], "item '2' has no answers"),
        (jm.Ising(), [[0, None], [None, 1]], "no row answers both"),
        (jm.Ising(graph=[("a", "B")]), pd.DataFrame(TWO, columns=["a", "b"]), "mean 'b'"),
        (jm.Ising(graph=[(0, 0)]), TWO, "to itself"),
        (jm.Ising(lattice=(3, 4)), np.ones((4, 3)), r"shape \(4, 3\), but the lattice \(3, 4\)"),
        (jm.Ising(lasso="cv"), TWO[:5], "at least 10 rows"),
        (jm.Potts(), [[1, "a"], [2, "b"]], "mix numbers and text"),
        (jm.Potts(), np.arange(200).reshape(100, 2), "200 different values"),
        (jm.Potts(categories=[0, 2]), TWO, r"categories are \[0, 2\]"),
    ],
)
def test_bad_data_are_named(model, rows, message):
    with pytest.raises(jm.InputError, match=message):
        jm.fit(model, rows)


@pytest.mark.parametrize(
    "arguments",
    [
        {"lasso": -1},
        {"lasso": True},
        {"lasso": "EBIC"},
        {"ridge": "ebic"},
        {"ridge": np.nan},
        {"ridge": "cv", "lasso": "cv"},
        {"lattice": (0, 3)},
        {"lattice": 4, "graph": RING},
        {"lattice": 4, "ridge": 1},
        {"periodic": True},
        {"graph": 3},
        {"graph": ["ab"]},
        {"field": 0.5},
    ],
)
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(jm.InputError):
        jm.Ising(**arguments)
