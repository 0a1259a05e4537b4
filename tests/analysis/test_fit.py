"""How a sampled fit behaves: seeds, budgets, interruption, room and JAX's settings."""

import json
import signal
import subprocess
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path

import jax
import networkx as nx
import numpy as np
import optax
import pandas as pd
import pytest

import jaxmle as jm
from tests.small_graphs import stored

FORMULA = "edges + nodematch('club') + gwesp(0.25, fixed=TRUE)"
MODEL, KARATE = jm.ERGM(FORMULA), nx.karate_club_graph()


@pytest.fixture(scope="module")
def precise():
    return jm.fit(MODEL, KARATE, precision=0.015)


def assert_agrees(fit, precise):
    error = np.hypot(fit.mc_stderr, precise.mc_stderr)
    assert ((fit.coef - precise.coef).abs() < 4 * error).all()


def test_the_precision_asked_for_is_reached(precise):
    assert precise.status == "converged"
    assert (precise.mc_stderr <= 0.015 * precise.stderr).all()


def test_the_seed_decides_the_result(precise):
    first, again, other = (jm.fit(MODEL, KARATE, seed=seed) for seed in (1, 1, 2))
    pd.testing.assert_series_equal(first.coef, again.coef, check_exact=True)
    pd.testing.assert_frame_equal(first.cov, again.cov, check_exact=True)
    assert (first.coef != other.coef).all()
    assert_agrees(other, precise)


def test_a_fit_that_runs_out_of_time_goes_on_to_the_same_result(precise):
    with pytest.raises(jm.OutOfBudgetError, match="time ran out") as stopped:
        jm.fit(MODEL, KARATE, precision=0.015, max_time=1e-9)
    assert stopped.value.status == "out_of_budget"
    state, fit, seconds = stopped.value.state, None, 0.01
    while fit is None:
        try:
            fit = jm.fit(MODEL, KARATE, precision=0.015, init=state, max_time=seconds)
        except jm.OutOfBudgetError as error:
            state, seconds = error.state, 2 * seconds
    pd.testing.assert_series_equal(fit.coef, precise.coef, check_exact=True)

    other = nx.restricted_view(KARATE, [], [(0, 1)])
    with pytest.raises(jm.InputError, match="another model or other data"):
        jm.fit(MODEL, other, init=stopped.value.state)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs an alarm signal")
def test_an_interrupt_stops_a_long_fit_and_leaves_no_thread(precise):
    interrupted = []

    def interrupt(*_):
        interrupted.append(time.process_time())
        raise KeyboardInterrupt

    threads, handler = set(threading.enumerate()), signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, 0.5)
    try:
        with pytest.raises(KeyboardInterrupt):
            jm.fit(MODEL, KARATE, precision=1e-4, max_time=60)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)
    # Work done, not time passed, so that a busy machine cannot fail this.
    assert time.process_time() - interrupted[0] < 5
    assert set(threading.enumerate()) == threads
    assert not jax.config.jax_enable_x64
    assert_agrees(jm.fit(MODEL, KARATE), precise)


class Cramped(jm.ERGM):
    """Leaves no room for a node with more ties than the data's most."""

    def bind(self, data):
        problem = super().bind(data)
        most = max(degree for _, degree in data.degree)
        return replace(problem, family=stored(problem.family, "lists", width=most))


@pytest.mark.slow
def test_a_fit_makes_room_when_an_array_is_full():
    graph = nx.watts_strogatz_graph(34, 6, 0.3, seed=0)
    nx.set_node_attributes(graph, dict(KARATE.nodes(data="club")), "club")
    roomy = jm.fit(MODEL, graph, precision=0.015)
    assert jm.sample(jax.random.key(0), Cramped(FORMULA).on(graph), roomy.coef.values).full.any()
    assert_agrees(jm.fit(Cramped(FORMULA), graph), roomy)


@pytest.mark.slow
def test_a_poor_start_and_another_optimiser_lead_to_the_same_estimate(precise):
    assert_agrees(jm.fit(MODEL, KARATE, init=[0, 0, 0], optimizer=optax.adam(0.1)), precise)


@pytest.mark.slow
def test_importing_and_fitting_leave_the_settings_of_jax_alone():
    code = f"""
import json, os, jax, networkx
def settings():
    return {{name: repr(value) for name, value in (jax.config.values | dict(os.environ)).items()}}
jax.devices()
before = settings()
import jaxmle as jm
[getattr(jm, name) for name in jm.__all__]
jm.fit(jm.ERGM({FORMULA!r}), networkx.karate_club_graph())
print(json.dumps([before, settings(), str(jax.numpy.zeros(()).dtype)]))
"""
    before, after, dtype = json.loads(subprocess.check_output([sys.executable, "-c", code]))
    assert {name: after[name] for name in before} == before
    assert not [name for name in after.keys() - before.keys() if name.startswith(("JAX", "XLA"))]
    assert dtype == "float32"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"seed": -1}, "seed must be"),
        ({"seed": 0.5}, "seed must be"),
        ({"precision": 0}, "precision must"),
        ({"precision": float("nan")}, "precision must"),
        ({"max_time": -1}, "max_time must"),
        ({"init": [0.0]}, "one finite number for each"),
        ({"init": {"edge": 0.0}}, "Did you mean 'edges'"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(jm.InputError, match=message):
        jm.fit(MODEL, KARATE, **arguments)


def test_another_seed_or_decay_compiles_nothing(caplog):
    network = nx.karate_club_graph()
    jm.fit(jm.ERGM("edges + gwesp(0.2, fixed=TRUE)"), network)
    with jax.log_compiles():
        for seed in range(1, 6):
            jm.fit(jm.ERGM(f"edges + gwesp(0.{seed}, fixed=TRUE)"), network, seed=seed)
    assert [line for line in caplog.messages if line.startswith("Compiling")] == []


@pytest.mark.slow
@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="the limit is Linux's")
def test_old_code_is_dropped_before_the_process_runs_out_of_memory_maps(monkeypatch):
    def maps_after(formula):
        jm.fit(jm.ERGM(formula), nx.gnm_random_graph(70, 150, seed=0))
        return Path("/proc/self/maps").read_bytes().count(b"\n")

    maps_after("edges + gwdsp(0.3, fixed=TRUE)")
    crowded = maps_after("edges + gwesp(0.3, fixed=TRUE)")
    monkeypatch.setattr("jaxmle.core.xla.MOST_MAPS", 0)
    monkeypatch.setattr("jaxmle.core.xla._room.next_look", 0.0)
    assert maps_after("edges + gwdegree(0.3, fixed=TRUE)") < crowded - 300
