"""Exact Markov chains against closed forms, brute force and known mixing times."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax

import jaxmle as jm
from jaxmle import markov
from tests.small_graphs import all_graphs, edges_and_triangles, pairs, total

MIXING = {
    10: [16, 24, 46, 55, 138],
    15: [27, 42, 89, 110, 396],
    100: [275, 471, 1661, 3282, 41_348_576],
}
COIN = markov.two_state(0.5, 0.5)


def heat_bath(log_weights):
    """Glauber dynamics on bit strings, from its definition."""
    sites = len(log_weights).bit_length() - 1
    matrix = np.zeros((len(log_weights),) * 2)
    for state, site in product(range(len(matrix)), range(sites)):
        both = [state, state ^ 1 << site]
        matrix[state, both] += softmax(log_weights[both]) / sites
    return matrix


@pytest.mark.parametrize("size", MIXING)
def test_mixing_times_from_all_plus(size):
    chains = [markov.curie_weiss(size, theta) for theta in (0, 0.5, 1, 1.1, 1.5)]
    assert [markov.mixing_time(chain, start=size) for chain in chains] == MIXING[size]


def test_at_low_temperature_only_the_sign_is_slow():
    chain, total = markov.curie_weiss(100, 1.5), 2 * np.arange(101) - 100
    law = markov.stationary(chain)
    assert law @ total**2 / 200 == pytest.approx(36.226025, abs=1e-6)
    assert markov.mixing_time(markov.lumped(chain, abs(total)), start=50) == 217
    assert markov.mixing_time(markov.curie_weiss(100, 1.5, flip=True), start=100) == 217
    before, after = markov.distance(chain, [41_348_575, 41_348_576], start=100)
    assert before > 0.25 >= after


def test_the_stationary_law_survives_a_barrier_that_no_float_can_hold():
    law = markov.stationary(markov.curie_weiss(1500, 4.0))
    np.testing.assert_allclose(law, law[::-1], rtol=1e-8, atol=1e-300)
    assert law.sum() == pytest.approx(1)


@pytest.mark.parametrize("theta", [-1.5, 0.7, 2.0])
def test_the_count_of_plus_spins_lumps_the_full_chain(theta):
    plus = np.bitwise_count(np.arange(2**7)).astype(int)
    full, chain = heat_bath(theta * (2 * plus - 7) ** 2 / 14), markov.curie_weiss(7, theta)
    np.testing.assert_allclose(markov.lumped(full, plus), chain, atol=1e-14)
    steps = np.arange(30)
    np.testing.assert_allclose(
        markov.distance(full, steps, start=127), markov.distance(chain, steps, start=7)
    )


def test_graphs_follow_the_definition():
    log_weights = edges_and_triangles(all_graphs(pairs(4), False)) @ [0.5, -0.8]
    chain = markov.ergm(jm.ERGM("edges + triangle"), jm.Network([(0, 1)], size=4), [0.5, -0.8])
    np.testing.assert_allclose(chain, heat_bath(log_weights), atol=1e-14)
    np.testing.assert_allclose(markov.stationary(chain), softmax(log_weights))


def test_directed_graphs_with_an_offset_follow_the_definition():
    a = all_graphs(pairs(3, True), True)
    model = jm.ERGM("edges + offset(mutual)", offset_coef=[1.2])
    chain = markov.ergm(model, jm.Network([], size=3, directed=True), [-0.4])
    np.testing.assert_allclose(chain, heat_bath(0.6 * total(a * a.mT) - 0.4 * total(a)), atol=1e-14)


@pytest.mark.parametrize(("p", "q"), [(0.5, 0.5), (0.2, 0.1), (0.95, 0.7)])
def test_two_states_have_a_closed_form(p, q):
    chain, steps = markov.two_state(p, q), np.arange(20)
    np.testing.assert_allclose(markov.stationary(chain), np.array([q, p]) / (p + q))
    expected = (q + p * (1 - p - q) ** steps) / (p + q)
    np.testing.assert_allclose(markov.distribution(chain, 0, steps)[:, 0], expected)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.integers(1, 6), st.floats(0.001, 0.9))
def test_any_chain_agrees_with_stepping_one_by_one(seed, states, within):
    moves = np.random.default_rng(seed).dirichlet(np.ones(states), states)
    chain = 0.8 * np.eye(states) + 0.2 * moves
    law, laws, steps = np.linalg.matrix_power(chain, 2**16)[0], np.eye(states), 0
    np.testing.assert_allclose(markov.stationary(chain), law, rtol=1e-8)
    while np.abs(laws - law).sum(1).max() / 2 > within:
        laws, steps = laws @ chain, steps + 1
    assert markov.mixing_time(chain, within=within) == steps
    np.testing.assert_allclose(markov.distribution(chain, moves[0], steps), moves[0] @ laws)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: markov.two_state(1.5, 0.1), "between 0 and 1"),
        (lambda: markov.curie_weiss(10**6, 1.0), "size must"),
        (lambda: markov.curie_weiss(10, np.nan), "finite"),
        (lambda: markov.ergm(jm.ERGM("edges"), jm.Network([], size=6), [0]), "15 dyads"),
        (lambda: markov.ergm(jm.ERGM("edges"), jm.Network([], size=3), [0, 1]), "1 finite"),
        (lambda: markov.stationary(np.eye(2)), "not irreducible"),
        (lambda: markov.stationary([[0.5, 0.5], [0.2, 0.7]]), "row 1"),
        (lambda: markov.stationary([[0.5, 0.5]]), "square"),
        (lambda: markov.mixing_time(markov.two_state(1, 1)), "periodic"),
        (lambda: markov.mixing_time(COIN, within=0), "within"),
        (lambda: markov.distribution(COIN, 2, 1), "start must"),
        (lambda: markov.distribution(COIN, 0, -1), "steps must"),
        (lambda: markov.distance(COIN, 1.5), "steps must"),
        (lambda: markov.lumped(markov.curie_weiss(3, 1.0), [0, 0, 1, 1]), "states 0 and 1"),
        (lambda: markov.total_variation([1], [0.5, 0.5]), "shapes"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(jm.InputError, match=message):
        call()
