"""The Curie-Weiss model against the enumeration of its states."""

from dataclasses import replace
from itertools import product

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import binom, chisquare, kstest

import jaxmle as jm
from jaxmle.estimation.start import pseudo_log_likelihood
from jaxmle.spins.magnetisation import HeatBath

CHAINS = 40_000
LEVEL = 1e-4
KEY = jax.random.key(0)
THREE_DOWN = [1] * 12 + [-1] * 3


def states_of(size):
    return np.array(list(product([-1, 1], repeat=size)))


def statistic(spins):
    return np.sum(spins, -1) ** 2 / (2 * np.shape(spins)[-1])


def final_states(family, theta, steps, chains=CHAINS):
    return jm.sample(KEY, family, [theta], chains=chains, draws=1, burn_in=0, interval=steps)


def p_value(family, theta):
    spins = states_of(family.size)
    law = np.bincount((spins == 1).sum(1), softmax(theta * statistic(spins)))
    draws = final_states(family, theta, 500)
    total = np.asarray(family.magnetisation(draws.states))
    np.testing.assert_allclose(draws.statistics[:, 0, 0], total**2 / (2 * family.size), rtol=1e-6)
    counts = np.bincount((total + family.size) // 2, minlength=len(law))
    return chisquare(counts, CHAINS * law).pvalue


@pytest.mark.parametrize("sampler", ["exact", "glauber", "glauber-flip"])
@pytest.mark.parametrize(("size", "x64"), [(6, False), (7, True)])
def test_chains_reach_the_enumerated_distribution(sampler, size, x64):
    with jax.enable_x64(x64):
        family = jm.CurieWeiss(sampler=sampler).on([1] * size)
        assert min(p_value(family, theta) for theta in (-0.8, 0.0, 1.1, 1.6)) > LEVEL


class CountsItself(HeatBath):
    """The thesis's sampler: tanh(θ M / d), with the updated spin left in M."""

    def tune(self, size, theta, field):
        share = jnp.arange(size + 1) / size
        on = (1 + jnp.tanh(theta * (2 * share - 1))) / 2
        return (jnp.stack([share * (1 - on), (1 - share) * on], 1) * 2.0**31).astype(jnp.uint32)


def test_a_wrong_kernel_would_be_found():
    family = replace(jm.CurieWeiss().on([1] * 6), sampler=CountsItself(flip=False))
    assert p_value(family, 1.1) < LEVEL**2


def test_spins_are_placed_at_random():
    family = jm.CurieWeiss().on([1] * 6)
    states = jax.device_get(final_states(family, 0.8, 1).states)
    spins = np.array([family.data_of(type(states)(*one)) for one in zip(*states, strict=True)])
    np.testing.assert_array_equal(spins.sum(1), family.magnetisation(states))
    counts = np.bincount((spins == 1) @ 2 ** np.arange(6)[::-1])
    assert chisquare(counts, CHAINS * softmax(0.8 * statistic(states_of(6)))).pvalue > LEVEL


@pytest.mark.parametrize(("sampler", "share"), [("glauber", 0), ("glauber-flip", 0.5)])
def test_only_the_flip_changes_the_sign_at_low_temperature(sampler, share):
    family = jm.CurieWeiss(sampler=sampler).on([1] * 100)
    draws = final_states(family, 1.5, 1000, chains=4000)
    assert (family.magnetisation(draws.states) < 0).mean() == pytest.approx(share, abs=0.03)
    assert draws.statistics.mean() == pytest.approx(36.226025, abs=0.4)


def test_a_million_spins_are_drawn_exactly_in_float32():
    size = 10**6
    family, plus = jm.CurieWeiss().on(np.ones(size, np.int8)), np.arange(size + 1)
    jitter = np.random.default_rng(0).random(CHAINS)
    for theta in (-3.0, 0.5, 1.0, 1.5, 5.0):
        law = softmax(binom.logpmf(plus, size, 0.5) + theta * (2.0 * plus - size) ** 2 / (2 * size))
        drawn = np.asarray(final_states(family, theta, 1).states.plus)
        assert kstest(law.cumsum()[drawn] - jitter * law[drawn], "uniform").pvalue > LEVEL


@pytest.mark.parametrize("size", [2, 7, 8])
def test_the_census_gives_the_enumerated_normaliser(size):
    census = jm.CurieWeiss().bind([1] * size).exact()
    for theta in (-2.0, 0.0, 1.3):
        found = logsumexp(census.log_counts + theta * census.statistics[:, 0])
        assert found == pytest.approx(logsumexp(theta * statistic(states_of(size))))


def test_rows_give_their_mean_and_their_pseudo_likelihood():
    rows = np.random.default_rng(0).choice([-1, 1], (40, 5))
    problem = jm.CurieWeiss().bind(pd.DataFrame(rows))
    assert problem.family.observations == 40
    assert problem.exact().observed == pytest.approx(statistic(rows).mean())
    assert jm.statistics(jm.CurieWeiss(), rows).to_numpy() == pytest.approx(statistic(rows).mean())
    flipped = rows[:, None] * (1 - 2 * np.eye(5))
    expected = -np.logaddexp(0, 0.7 * (statistic(flipped) - statistic(rows)[:, None])).sum()
    conditionals = problem.family.conditionals(problem.family.start(), KEY)
    assert pseudo_log_likelihood(jnp.array([0.7]), conditionals) == pytest.approx(expected, 1e-5)


@pytest.mark.parametrize(
    ("negative", "size", "theta"),
    [
        (3, 15, 1.11870355),
        (1, 10, 1.49196162),
        (2, 10, 1.02541577),
        (3, 10, 0.44458715),
        (4, 10, -1.56075225),
    ],
)
def test_fit_is_exact_by_default(negative, size, theta):
    fit = jm.fit(jm.CurieWeiss(), [-1] * negative + [1] * (size - negative))
    assert fit.coef["theta"] == pytest.approx(theta, abs=1e-7)


@pytest.mark.parametrize(
    ("sampler", "spins"),
    [
        ("exact", THREE_DOWN),
        ("exact", [THREE_DOWN] * 20 + [[1] * 8 + [-1] * 7] * 30),
        pytest.param("glauber", THREE_DOWN, marks=pytest.mark.slow),
        *(
            pytest.param("exact", np.repeat([-1, 1], [down, 10**6 - down]), marks=pytest.mark.slow)
            for down in (1_000, 70_000, 480_000, 499_300)
        ),
    ],
)
def test_sampling_agrees_with_the_exact_fit(sampler, spins):
    exact = jm.fit(jm.CurieWeiss(), spins)
    fit = jm.fit(jm.CurieWeiss(sampler=sampler), spins, method="mcmc")
    assert fit.steps > 0
    assert abs(fit.coef["theta"] - exact.coef["theta"]) < 4 * 0.05 * exact.stderr["theta"]
    assert fit.stderr["theta"] == pytest.approx(exact.stderr["theta"], rel=0.15)


@pytest.mark.slow
def test_solve_works_at_low_temperature_in_float32():
    spins = np.repeat([-1, 1], [700, 9300])
    exact, solution = jm.fit(jm.CurieWeiss(), spins), jm.solve(KEY, jm.CurieWeiss().on(spins))
    assert solution.status == "converged"
    assert abs(solution.theta[0] - exact.coef["theta"]) < 4 * 0.05 * exact.stderr["theta"]


@pytest.mark.parametrize("spins", [[1] * 15, [[1] * 15, [-1] * 15] * 7, [[1] * 8 + [-1] * 7] * 7])
def test_extreme_data_have_no_finite_estimate(spins):
    assert jm.fit(jm.CurieWeiss(), spins).status == "boundary"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([1, 0, 1], r"entry \[1\] is 0. For 0/1 data"),
        ([True, False], r"2 \* x - 1"),
        ([[1, -1], [1, np.nan]], r"entry \[1, 1\] is nan"),
        ([1, None], "is nan"),
        ([1, 0.5], "is 0.5"),
        ([[1, -1], [1]], "not such an array"),
        (["1", "-1"], "not values of type"),
        ([], "shape"),
        ([1], "at least two"),
        ([[1], [-1], [1]], "flat vector"),
        (np.ones((2, 2, 2)), "shape"),
        (np.ma.array([1, 1, -1], mask=[0, 1, 0]), "masked"),
        (jm.Network([(0, 1)]), "not such an array"),
    ],
)
def test_bad_data_are_named(data, message):
    with pytest.raises(jm.InputError, match=message):
        jm.CurieWeiss().on(data)


def test_a_misspelt_sampler_is_named():
    with pytest.raises(jm.InputError, match="Did you mean 'glauber'"):
        jm.CurieWeiss(sampler="Glauber")
