import numpy as np
import pytest
from scipy.special import logsumexp, softmax

from jaxmle.estimation.normaliser import Visit, log_ratio


@pytest.mark.parametrize(
    ("energy", "log_prior"),
    [
        pytest.param(np.arange(20.0), -((np.arange(20.0) - 5) ** 2) / 8, id="smooth"),
        pytest.param(-100 * np.arange(5.0), np.zeros(5), id="steep start"),
        pytest.param(np.array([0, 1, 200.0]), np.array([0, 0, -87.0]), id="jump"),
    ],
)
def test_the_integral_is_right_however_the_slope_bends(energy, log_prior):
    rng = np.random.default_rng(0)

    def visit(t, steps):
        draws = 64 + int(steps / 4)
        return Visit(rng.choice(energy, (4, draws), p=softmax(log_prior + t * energy)), 4 * draws)

    found = log_ratio(visit, precision=0.02)
    assert found.stderr <= 0.02
    assert found.value == pytest.approx(
        logsumexp(log_prior + energy) - logsumexp(log_prior), abs=0.07
    )


def test_a_budget_ends_the_run_and_the_error_says_so():
    rng, spent = np.random.default_rng(0), []

    def visit(t, steps):
        spent.append(max(int(steps), 256) // 4 * 4)
        return Visit(rng.normal(100 * t, 10, (4, spent[-1] // 4)), spent[-1])

    found = log_ratio(visit, precision=1e-3, budget=20_000)
    assert sum(spent) <= 20_000
    assert found.stderr == pytest.approx(10 / np.sqrt(18_000), rel=0.25)
