"""One fit of each kind of model agrees with a long statnet run, stored by make_fits.R."""

import json
from pathlib import Path

import numpy as np
import pytest

import jaxmle as jm

STORED = json.loads(Path(__file__).with_name("fits.json").read_text(encoding="utf-8"))


def network(name):
    stored = STORED["networks"][name]
    size, first_mode = stored["size"], stored["first_mode"]
    net = jm.Network(
        stored["ties"],
        size=size,
        directed=stored["directed"],
        attributes=stored["attributes"] | {"mode": np.arange(size) >= first_mode},
        bipartite="mode" if first_mode else None,
        unknown=stored["unknown"],
    )
    if name != "undirected":
        return net
    return net.with_covariates(**{k: jm.Network(x, size=size) for k, x in STORED["dyads"].items()})


@pytest.mark.slow
@pytest.mark.parametrize("name", STORED["cases"])
def test_fit_agrees_with_statnet(name):
    case = STORED["cases"][name]
    model = jm.ERGM(
        case["formula"], constraints=case["constraints"], offset_coef=case.get("offset_coef", ())
    )
    options = {"target": case["target"]} if "target" in case else {}
    # On this ridge the standard errors change by 4% for each 0.01 of them that the estimate moves.
    precision = 0.006 if name == "curved_gwdegree" else 0.03
    fit = jm.fit(model, network(case["network"]), precision=precision, **options)

    assert list(fit.coef.index) == case["names"]
    coef, stderr = np.array(case["coef"]), np.array(case["stderr"])
    free = stderr > 0
    assert np.array_equal(fit.coef[~free], coef[~free])
    assert (np.abs(fit.coef - coef)[free] / stderr[free]).max() < 0.2
    np.testing.assert_allclose(fit.stderr[free], stderr[free], rtol=0.15)
