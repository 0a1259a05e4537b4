"""Sampled fits, against the exact ones and against the truth behind simulated data."""

import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import jaxmle as jm
from tests.spins.truth import Truth, coefficients

slow = pytest.mark.slow
TRUTH = Truth(8)
THETA = coefficients(TRUTH, scale=0.7)


def assert_alike(sampled, exact):
    finite = exact._nominal.notna()
    assert sampled.steps > 0
    assert_allclose(sampled.coef[~finite], exact.coef[~finite], atol=0.02)
    assert ((sampled.coef - exact.coef) / exact._nominal)[finite].abs().max() < 0.2
    assert (sampled.mc_stderr / sampled._nominal).max() <= 0.05
    if not exact.lasso:
        assert_allclose(sampled.stderr, exact.stderr, rtol=0.06)


@pytest.mark.parametrize("missing", [0, pytest.param(0.2, marks=slow)])
@pytest.mark.parametrize("model", [jm.Ising(), jm.Ising(ridge=0.02), jm.Ising(lasso=0.01)])
def test_sampling_finds_the_exact_fit(model, missing):
    rows = TRUTH.draw(THETA, 300, missing=missing)
    assert_alike(jm.fit(model, rows, method="mcmc"), jm.fit(model, rows))


@slow
def test_sampling_finds_the_exact_potts_fit():
    truth = Truth(5, (0, 1, 2))
    rows = truth.draw(coefficients(truth), 300, missing=0.2)
    assert_alike(jm.fit(jm.Potts(), rows, method="mcmc"), jm.fit(jm.Potts(), rows))


@slow
@pytest.mark.parametrize("missing", [0, 0.2])
def test_the_monte_carlo_error_is_as_stated(missing):
    rows = TRUTH.draw(THETA, 300, missing=missing)
    exact = jm.fit(jm.Ising(), rows)
    fits = [jm.fit(jm.Ising(), rows, method="mcmc", seed=seed) for seed in range(32)]
    errors = np.array([(fit.coef - exact.coef) / fit.mc_stderr for fit in fits])
    assert 0.85 < np.sqrt(np.mean(errors**2)) < 1.15


@pytest.mark.parametrize("low", [0, -1])
def test_an_empty_cell_and_a_constant_item_are_the_exact_boundary(low):
    rows = TRUTH.draw(THETA, 600)
    rows = rows[(rows[:, 0] & rows[:, 1] == 0) & (rows[:, 2] <= rows[:, 3])]
    rows[:, 7] = 1
    rows = np.where(rows, 1, low)
    fit = jm.fit(jm.Ising(), rows, method="mcmc")
    assert (fit.status, fit.coef["coupling.0.1"]) == ("boundary", -np.inf)
    assert_alike(fit, jm.fit(jm.Ising(), rows))


@slow
def test_a_boundary_that_no_pair_shows_is_not_called_converged():
    rows = TRUTH.draw(THETA / 2, 600)
    rows = rows[rows[:, :3].sum(1) % 3 > 0]
    assert jm.fit(jm.Ising(), rows).status == "boundary"
    with pytest.raises(jm.DegenerateError, match=r"no single finite maximum.*ridge"):
        jm.fit(jm.Ising(), rows, method="mcmc")


def test_a_run_that_is_out_of_time_can_go_on():
    rows = TRUTH.draw(THETA, 300)
    with pytest.raises(jm.OutOfBudgetError) as error:
        jm.fit(jm.Ising(), rows, method="mcmc", max_time=1e-6)
    fit = jm.fit(jm.Ising(), rows, method="mcmc", init=error.value.state)
    assert_alike(fit, jm.fit(jm.Ising(), rows))
    assert fit.coef.equals(jm.fit(jm.Ising(), rows, method="mcmc", init=error.value.state).coef)


@slow
@pytest.mark.parametrize(("criterion", "missing"), [("ebic", 0), ("ebic", 0.1), ("cv", 0)])
def test_a_sampled_path_follows_the_exact_one(criterion, missing):
    rows, model = TRUTH.draw(THETA, 300, missing=missing), jm.Ising(lasso=criterion)
    sampled, exact = jm.fit(model, rows, method="mcmc"), jm.fit(model, rows).path.table
    path = sampled.path
    logliks = [TRUTH.likelihood(rows)(theta)[0] for theta in path.coef.to_numpy()]
    assert_allclose(path.table["loglik"], logliks, atol=1)
    assert exact[criterion][sampled.lasso] < exact[criterion].min() + 10


@slow
@pytest.mark.parametrize("missing", [0, 0.03])
def test_a_long_chain_has_the_closed_form_of_a_tree(missing):
    random, chain = np.random.default_rng(0), [(k, k + 1) for k in range(69)]
    rows = np.cumsum(random.random((400, 70)) < 0.3, 1) % 2
    cells = np.array([np.bincount(2 * rows[:, i] + rows[:, j]) for i, j in chain])
    rows = np.where(random.random(rows.shape) < missing, np.nan, rows)
    fit = jm.fit(jm.Ising(graph=chain), rows)
    if not missing:
        errors = (fit.coef[70:] - np.log(cells) @ [1, -1, -1, 1]) / fit.stderr[70:]
        assert errors.abs().max() < 0.2
        assert_allclose(fit.stderr[70:], (1 / cells).sum(1) ** 0.5, rtol=0.05)

    def log_sum(row):  # by transfer matrices
        allowed = np.exp(fit.fields.to_numpy()[:, None] * [0, 1]) * (row[:, None] != [1, 0])
        vector = allowed[0]
        for coupling, weights in zip(fit.coef[70:], allowed[1:], strict=True):
            vector = vector @ [[1, 1], [1, np.exp(coupling)]] * weights
        return np.log(vector.sum())

    loglik = sum(map(log_sum, rows)) - 400 * log_sum(np.full(70, np.nan))
    assert abs(fit.loglik - loglik) < 4 * fit.loglik_stderr < 8


@slow
def test_sixty_independent_spins_have_couplings_near_zero():
    fit = jm.fit(jm.Ising(), np.random.default_rng(0).choice([-1, 1], (5000, 60)))
    assert fit.status == "converged"
    assert fit.coef.abs().max() < 0.07
    assert_allclose(fit.stderr, 5000**-0.5, rtol=0.05)


@slow
def test_simulated_couplings_are_recovered():
    random, items = np.random.default_rng(0), [f"item{k}" for k in range(30)]
    theta = np.append(random.normal(-1, 0.3, 30), (random.random(435) < 0.1) * 0.9)
    rows = jm.simulate(jm.Ising(), pd.DataFrame(0, [0], items), theta, 1500)
    fit = jm.fit(jm.Ising(), rows)
    errors = (fit.coef - theta) / fit.stderr
    assert abs(errors.mean()) < 0.15
    assert 0.9 < errors.std() < 1.15
    selected = jm.fit(jm.Ising(lasso="ebic"), rows).coef[30:] != 0
    assert selected[theta[30:] > 0].mean() > 0.9
    assert selected[theta[30:] == 0].mean() < 0.1


@slow
@pytest.mark.parametrize(
    ("model", "missing"), [(jm.Ising(ridge=0.1), 0), (jm.Potts(lattice=4), 0.2)]
)
def test_the_functional_core_finds_the_exact_fit(model, missing):
    truth = Truth(4, (0, 1, 2) if isinstance(model, jm.Potts) else (-1, 1))
    rows = truth.draw(coefficients(truth, scale=0.3), 60, missing=missing)
    exact, solution = jm.fit(model, rows), jm.solve(jax.random.key(0), model.on(rows))
    assert solution.status == "converged"
    assert (np.abs(solution.theta - exact.coef.to_numpy()) / exact.stderr.to_numpy()).max() < 0.2
    assert_allclose(np.diag(solution.cov) ** 0.5, exact.stderr, rtol=0.1)
    assert_alike(jm.fit(model, rows, method="mcmc"), exact)
