import warnings

import numpy as np
import pytest
from scipy.signal import lfilter

from jaxmle.sampling.diagnostics import effective_size, r_hat

with warnings.catch_warnings():
    warnings.simplefilter("ignore", FutureWarning)
    import arviz


def series():
    """Columns that are independent, slow, discrete, off in one chain, and drifting."""
    noise = np.random.default_rng(0).normal(size=(8, 500, 5))
    noise[..., 1] = lfilter([1], [1, -0.9], noise[..., 1])
    noise[..., 2] = lfilter([1], [1, -0.5], noise[..., 2]).round()
    noise[0, :, 3] += 2
    noise[..., 4] += np.linspace(0, 3, 500)
    return noise


def test_they_agree_with_arviz():
    columns = np.moveaxis(series(), 2, 0)
    sizes = [arviz.ess(column, method="mean") for column in columns]
    np.testing.assert_allclose(effective_size(series()), sizes, rtol=0.02)
    np.testing.assert_allclose(r_hat(series()), [arviz.rhat(column) for column in columns])


@pytest.mark.parametrize("diagnostic", [effective_size, r_hat])
def test_rounding_is_not_taken_for_slow_mixing(diagnostic):
    drift = 1e-14 * series().cumsum(1)
    assert np.isnan(diagnostic(50 + drift)).all()
    assert np.isnan(diagnostic(np.zeros((2, 10, 1)))).all()
