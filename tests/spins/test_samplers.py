"""Every kernel reproduces the enumerated distribution, and the lattice Onsager's solution."""

import jax
import numpy as np
import pytest
from scipy.special import ellipk
from scipy.stats import chisquare

import jaxmle as jm
from jaxmle.sampling.lanes import Lanes
from tests.spins.truth import Truth, coefficients

RING = [(0, 1), (0, 8), *((k, k + 1) for k in range(1, 8))]
PRISM = [(0, 1), (2, 3), (4, 5), (0, 2), (2, 4), (0, 4), (1, 3), (3, 5), (1, 5)]
CASES = {
    "dense": (jm.Ising(), Truth(4)),
    "dense ±1": (jm.Ising(), Truth(4, (-1, 1))),
    "coloured": (jm.Ising(graph=RING, shared=True), Truth(9, (0, 1), RING, True)),
    "lattice": (jm.Potts(lattice=(3, 2), periodic=True), Truth(6, (0, 1, 2), PRISM, True)),
    "potts": (jm.Potts(), Truth(3, (0, 1, 2))),
    "custom": (
        jm.CustomModel(
            lambda x: [(x == 1).sum(), (x == 2).sum(), (x[1:] == x[:-1]).sum()], range(3)
        ),
        Truth(3, (0, 1, 2), [(0, 1), (1, 2)], True),
    ),
}


def p_value(rows, states, probabilities):
    counts = (rows[:, None] == states).all(2).sum(0)
    expected = len(rows) * probabilities
    cells = np.where(expected < 5, 0, np.arange(len(counts)))
    counts, expected = (np.bincount(cells, x) for x in (counts, expected))
    return chisquare(counts[expected > 0], expected[expected > 0]).pvalue


@pytest.mark.parametrize("case", CASES)
def test_a_chain_reaches_the_distribution(case):
    model, truth = CASES[case]
    theta, family = coefficients(truth) - 0.4, model.on(truth.states)
    draws = jm.sample(jax.random.key(0), family, theta, chains=6000, draws=1, burn_in=20)
    rows = np.array([family.data_of(state) for state in np.asarray(draws.states)])
    assert p_value(rows, truth.states, truth.probabilities(theta)) > 1e-3
    assert p_value(rows, truth.states, truth.probabilities(1.5 * theta)) < 1e-3
    assert np.array_equal(draws.statistics[:, 0], truth.statistics(rows))


@pytest.mark.slow
@pytest.mark.parametrize("given", [False, True])
@pytest.mark.parametrize("case", ["dense", "coloured", "lattice", "potts", "custom"])
def test_chains_side_by_side_reach_the_distribution(case, given):
    model, truth = CASES[case]
    theta, problem = coefficients(truth) - 0.4, model.bind(truth.states)
    design, probabilities = problem.design, truth.probabilities(theta)
    codes = np.full((1024, truth.size), -1 if given else 0, np.int8)
    codes[:, 1] = 1
    if given:
        probabilities *= truth.states[:, design.in_order(codes)[0].argmax()] == 1
    chains = Lanes(design.family, codes, design.values, np.random.default_rng(0), int, given)
    chains.settle(theta)
    rows = design.in_order(np.concatenate([chains.block(theta)[-1].T for _ in range(8)]))
    assert p_value(rows, truth.states, probabilities / probabilities.sum()) > 1e-3


@pytest.mark.slow
def test_separate_modes_are_joined_by_tempering():
    # Two magnets: reversing all spins at once does not take one past the other.
    pairs = [(i, j) for i in range(12) for j in range(i + 1, 12) if (i < 6) == (j < 6)]
    truth = Truth(12, (-1, 1), pairs)
    theta = np.array([0.08] * 6 + [-0.03] * 6 + [1.0] * len(pairs))
    problem = jm.Ising(graph=pairs).bind([[1] * 12, [-1] * 12])
    chains = Lanes(problem.design.family, problem.codes, 2, np.random.default_rng(0), int)
    chains.settle(theta)
    rows = 2 * np.concatenate([chains.block(theta)[-1].T for _ in range(4)]) - 1
    assert p_value(rows, truth.states, truth.probabilities(theta)) > 1e-3

    draws = jm.sample(jax.random.key(0), jm.Tempered(problem.family), theta, draws=200, interval=20)
    expected = truth.probabilities(theta) @ truth.table
    assert np.abs(draws.statistics.mean((0, 1)) - expected).max() < 4.5 / 1600**0.5


def onsager(coupling):
    """The mean product of neighbours on the infinite square lattice."""
    modulus = 2 * np.sinh(2 * coupling) / np.cosh(2 * coupling) ** 2
    factor = 2 * np.tanh(2 * coupling) ** 2 - 1
    return (1 + 2 / np.pi * factor * ellipk(modulus**2)) / (2 * np.tanh(2 * coupling))


SQUARE = jm.Ising(lattice=(32, 32), periodic=True)


@pytest.mark.parametrize("coupling", [0.3, 0.55])
def test_the_lattice_has_onsagers_energy_and_yangs_magnetisation(coupling):
    family = SQUARE.on(np.where(np.arange(1024).reshape(32, 32), 1, -1))
    draws = jm.sample(jax.random.key(0), family, [0, coupling], draws=500).statistics / 1024
    assert draws[..., 1].mean() / 2 == pytest.approx(onsager(coupling), abs=0.002)
    if coupling > 0.44:
        spontaneous = (1 - np.sinh(2 * coupling) ** -4) ** (1 / 8)
        assert np.abs(draws[..., 0]).mean() == pytest.approx(spontaneous, abs=0.002)
        assert abs(draws[..., 0].mean()) < 0.08  # both phases are visited alike


@pytest.mark.slow
@pytest.mark.parametrize("coupling", [0.3, 0.55])
def test_a_lattice_fit_inverts_onsagers_energy(coupling):
    from scipy.integrate import quad
    from scipy.optimize import brentq

    model = jm.Ising(lattice=(32, 32), periodic=True, field=False)
    spins = jm.simulate(model, -np.ones((32, 32)), [coupling])[0]
    energy = np.mean([spins * np.roll(spins, 1, axis) for axis in (0, 1)])
    expected = brentq(lambda j: onsager(j) - energy, 0.1, 1)
    fit = jm.fit(model, spins)
    assert abs(fit.coef["coupling"] - expected) < 0.2 * fit.stderr["coupling"]
    slope = (onsager(expected + 1e-5) - onsager(expected - 1e-5)) / 2e-5
    assert fit.stderr["coupling"] == pytest.approx((2048 * slope) ** -0.5, rel=0.1)
    if coupling < 0.44:
        loglik = 2048 * (expected * energy - quad(onsager, 0, expected)[0]) - 1024 * np.log(2)
        assert abs(fit.loglik - loglik) < 4 * fit.loglik_stderr + 0.02 < 0.5
