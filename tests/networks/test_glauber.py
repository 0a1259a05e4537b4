"""Glauber dynamics on graphs against enumerated distributions."""

from dataclasses import replace

import jax.numpy as jnp
import pytest

from jaxmle.networks.samplers.glauber import Glauber
from tests.networks.test_sampler import CASES, LEVEL, embedded, least_p_value


@pytest.mark.parametrize(
    "name", ["undirected", "mutual", pytest.param("two-mode", marks=pytest.mark.slow)]
)
def test_chains_reach_the_enumerated_distribution(name):
    family, theta, places = embedded(CASES[name], spread=False)
    assert least_p_value(CASES[name], replace(family, sampler=Glauber()), theta, places) > LEVEL


class Tepid(Glauber):
    """Takes the log-odds a twentieth too small."""

    def tune(self, family, eta):
        return super().tune(family, jnp.multiply(eta, 0.95))


def test_wrong_odds_would_be_found():
    family, theta, places = embedded(CASES["undirected"], spread=False)
    wrong = replace(family, sampler=Tepid())
    assert least_p_value(CASES["undirected"], wrong, theta, places) < LEVEL**2
