"""Default fits of real networks against precise estimates, over several seeds."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2

import jaxmle as jm

pytestmark = pytest.mark.slow

SEEDS = {
    "flo_triangle": 40,
    "sampson_gwesp": 40,
    "kapferer_gwdsp": 20,
    "mesa_gwesp": 12,
    "ecoli_degree": 8,
    "magnolia_gwesp": 6,
    "dixon_gwesp": 4,
}


@pytest.mark.parametrize("name", SEEDS)
def test_estimates_and_both_kinds_of_error_are_right(data, name):
    case = json.loads((data.parent / "reference" / "fits.json").read_text())[name]
    folder, model = data / case["network"], jm.ERGM(case["formula"])
    network = jm.read_network(folder / "edges.csv", folder / "nodes.csv", case["directed"])
    fits = [jm.fit(model, network, seed=seed) for seed in range(SEEDS[name])]
    coef, stderr, mc_stderr = (
        pd.DataFrame([getattr(fit, column) for fit in fits])
        for column in ("coef", "stderr", "mc_stderr")
    )
    assert list(coef) == case["names"]
    assert np.sqrt(np.mean(((coef - case["coef"]) / case["stderr"]) ** 2)) <= 0.06
    np.testing.assert_allclose(stderr / case["stderr"], 1, atol=0.1)

    # Coefficients err together, so each seed is counted as no more than two degrees of freedom.
    freedom = 2 * (len(fits) - 1)
    low, high = np.array(chi2.interval(0.999, freedom)) / freedom
    assert low < (coef.var() / (mc_stderr**2).mean()).mean() < high
