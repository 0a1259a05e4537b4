"""What follows a fit to rows of answers."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import jaxmle as jm
from tests.spins.truth import Truth, coefficients

TRUTH = Truth(4)
ANSWERS = pd.DataFrame(TRUTH.draw(coefficients(TRUTH, scale=1), 400), columns=list("abcd"))
HOLED = ANSWERS.mask(np.random.default_rng(0).random(ANSWERS.shape) < 0.1)
WORDS = HOLED.add(HOLED.shift(1)).map({0: "no", 1: "maybe", 2: "yes"}.get)
FITS = {
    "plain": (jm.Ising(graph=[("a", "b"), ("c", "b")]), 2 * HOLED - 1),
    "lasso": (jm.Ising(lasso="ebic"), ANSWERS),
    "ridge": (jm.Ising(ridge=0.01), HOLED),
    "potts": (jm.Potts(), WORDS),
    "lattice": (jm.Ising(lattice=(2, 2)), ANSWERS.to_numpy().reshape(-1, 2, 2)),
}


@pytest.mark.parametrize("case", FITS)
def test_a_saved_fit_comes_back(case, tmp_path):
    fit = jm.fit(*FITS[case])
    fit.save(tmp_path / "fit.npz")
    loaded = jm.load(tmp_path / "fit.npz")
    assert (type(loaded), str(loaded), loaded.bic) == (type(fit), str(fit), fit.bic)
    assert loaded.couplings.equals(fit.couplings)
    assert np.array_equal(loaded.simulate(5), fit.simulate(5))
    if case == "lasso":
        assert loaded.path.table.equals(fit.path.table)


@pytest.mark.parametrize("case", FITS)
def test_simulated_rows_can_be_fitted_again(case):
    fit = jm.fit(*FITS[case])
    unpenalised = jm.Ising() if fit.outcome.penalised else fit.model
    again = jm.fit(unpenalised, fit.simulate(20_000))
    assert ((again.coef - fit.coef).abs() < 4 * again.stderr).all()


@pytest.mark.parametrize("rows", [True, pytest.param(False, marks=pytest.mark.slow)])
@pytest.mark.parametrize("case", ["plain", "potts", "lattice", "custom"])
def test_the_bootstrap_gives_the_standard_errors(case, rows):
    custom = jm.CustomModel(lambda x: [x.sum(), x[0] * x[1]]), ANSWERS.to_numpy()
    fit = jm.fit(*FITS.get(case, custom))
    result = jm.bootstrap(fit, 60, kind="rows" if rows else "parametric")
    assert_allclose(result.stderr, fit.stderr, rtol=0.4)


def test_a_resample_with_a_constant_item_is_counted():
    answers = ANSWERS[:40].assign(d=np.arange(40) == 0)
    result = jm.bootstrap(jm.fit(jm.Ising(ridge=0.05), answers), 40, kind="rows")
    assert 5 < result.failed == (result.fits.status == "boundary").sum() < 25  # a share of 1 / e


def test_goodness_of_fit_shows_the_data_and_what_a_model_misses():
    full, empty = (jm.fit(jm.Ising(graph=graph), ANSWERS).gof() for graph in (None, []))
    assert_allclose(full["means"]["observed"], ANSWERS.mean())
    assert full["correlations"].loc["a.c", "observed"] == pytest.approx(
        ANSWERS.corr().loc["a", "c"]
    )
    assert full["sum"]["observed"].to_dict() == ANSWERS.sum(axis=1).value_counts().to_dict()
    assert min(full["means"]["p"].min(), full["correlations"]["p"].min()) > 0.5
    assert empty["correlations"]["p"].min() == 0
    with pytest.raises(jm.InputError, match="Did you mean 'sum'"):
        jm.fit(jm.Ising(), ANSWERS).gof(features="sums")


@pytest.mark.parametrize("case", FITS)
def test_everything_prints_and_draws(case):
    fit = jm.fit(*FITS[case])
    gof = fit.gof(20)
    assert "Correlations" in str(gof)
    assert len(gof.plot().axes) == len(gof)
    if case != "lattice":
        lines = fit.plot_network().axes[0].collections[0].get_segments()
        assert len(lines) == np.count_nonzero(fit.couplings) / 2
    if case == "lasso":
        assert len(fit.path.plot().axes) == 2
        assert "std. error" not in str(fit)
    plt.close("all")


def test_categories_are_checked_in_ways_that_ignore_their_codes():
    codes = (ANSWERS + ANSWERS[::-1].to_numpy()).astype(int)
    fit = jm.fit(jm.Potts(), codes)
    gof = fit.gof(20)
    assert list(gof) == ["means", "correlations", "agreement"]
    commonest = codes.apply(lambda row: row.value_counts().max(), axis=1)
    assert gof["agreement"]["observed"].to_dict() == commonest.value_counts().to_dict()
    sums = fit.gof(20, features="sum")["sum"]["observed"]
    assert sums[sums > 0].to_dict() == codes.sum(axis=1).value_counts().to_dict()


def test_curie_weiss_is_seen_to_miss_spins_that_differ():
    rows = 2 * (np.random.default_rng(0).random((300, 5)) < [0.2, 0.8, 0.5, 0.5, 0.5]) - 1
    fit = jm.fit(jm.CurieWeiss(), rows)
    gof = fit.gof()
    assert_allclose(gof["means"]["observed"], rows.mean(0))
    assert gof["means"]["p"].iloc[:2].max() == 0
    assert_allclose(gof["model"]["observed"], jm.statistics(fit.model, rows))
    assert gof["model"]["p"].min() > 0.5
    assert len(gof.plot().axes) == 4
    plt.close("all")
    assert list(jm.fit(jm.CurieWeiss(), [1] * 12 + [-1] * 3).gof()) == ["model"]
    with pytest.raises(jm.InputError, match="no data to compare"):
        jm.fit(jm.CurieWeiss(), rows, target=[1.0]).gof()


@pytest.mark.parametrize("theta", [(1.5, 0.1), (-2.0, 0.4), (-np.inf, 0.3)])
def test_curie_weiss_is_simulated_from_its_enumerated_law(theta):
    states = 2 * np.indices((2,) * 5).reshape(5, -1).T - 1
    total = states.sum(1)
    weights = np.exp(max(theta[0], -500) * (total**2 - 1) / 10 + theta[1] * total)
    rows = jm.simulate(jm.CurieWeiss(field=True), states, theta, 20_000)
    counts = np.bincount((rows > 0) @ 2 ** np.arange(5)[::-1], minlength=32)
    kept = weights > 1e-100
    assert stats.chisquare(counts[kept], 20_000 * weights[kept] / weights.sum()).pvalue > 1e-3


def test_only_unpenalised_fits_are_tested_against_each_other():
    small, large = jm.fit(jm.Ising(graph=[]), HOLED), jm.fit(jm.Ising(), HOLED)
    assert large.likelihood_ratio(small).df == 6
    assert "LR test" in str(jm.compare(small, large))
    assert "LR test" not in str(jm.compare(small, jm.fit(jm.Ising(lasso=0.01), HOLED)))


@pytest.mark.parametrize("sampler", ["exact", "glauber", "glauber-flip"])
def test_curie_weiss_in_a_field_is_the_ising_model_with_one_coupling(sampler):
    import jax

    truth, model = Truth(6, (-1, 1), shared=True), jm.CurieWeiss(field=True, sampler=sampler)
    rows = truth.draw(np.array([0.15, 0.2]), 200)
    (field, coupling), _, loglik = truth.fit(rows)
    fit = jm.fit(model, rows)
    assert_allclose(fit.coef, [6 * coupling, field], atol=1e-6)
    assert fit.loglik == pytest.approx(loglik)
    draws = jm.sample(
        jax.random.key(0), model.on(rows), fit.coef.to_numpy(), draws=4000, interval=60
    )
    assert_allclose(draws.statistics.mean((0, 1)), jm.statistics(model, rows), atol=0.08)
