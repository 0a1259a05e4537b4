"""The code that an accelerator runs. tests/networks/test_sampler.py checks its distribution."""

import re

import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pytest

import jaxmle as jm
from tests.small_graphs import stored

KEY = jax.random.key(0)
CLOSURE = "gwesp(0.5, fixed=TRUE) + gwdsp(0.5, fixed=TRUE)"
CASES = {
    "undirected": (
        f"edges + {CLOSURE} + cycle(4) + gwdegree(0.5, fixed=TRUE)",
        None,
        False,
        "bits",
    ),
    "directed": (f"edges + mutual + {CLOSURE} + triadcensus(3)", None, True, "bits"),
    "lists": (f"edges + mutual + {CLOSURE} + triadcensus(3)", None, True, "lists"),
    "bare lists": (f"edges + {CLOSURE}", None, False, "bare lists"),
    "fixed edges": (CLOSURE, "edges", False, "bits"),
    "fixed degrees": (CLOSURE, "degrees", True, "bits"),
    "fixed out-degrees": (CLOSURE, "odegrees", True, "lists"),
    "bounded degrees": (f"edges + {CLOSURE}", "bd(minout=1, maxout=6)", False, "bits"),
    "unknown ties": ("edges + triangle", None, False, "bits"),
}


def family_of(name: str):
    formula, constraints, directed, storage = CASES[name]
    graph = nx.circulant_graph(70, [1, 2], nx.DiGraph if directed else nx.Graph)
    model = jm.ERGM(formula, constraints=constraints)
    if name == "unknown ties":
        return model.on(jm.Network(graph.edges, unknown=[(0, k) for k in range(5, 30)]))
    return stored(model.on(graph), storage)


def loops_in_a_step(family) -> int:
    def arguments(family):
        tuning = family.tune(family.natural(family.origin))
        return tuning, family.start(), jnp.zeros(family.words, jnp.uint32)

    step = jax.make_jaxpr(lambda family, *rest: family.step(*rest))
    return len(re.findall(r"\bwhile\[", str(step(family, *jax.eval_shape(arguments, family)))))


@pytest.mark.parametrize("name", CASES)
def test_a_step_has_no_loop_whose_length_depends_on_the_data(name):
    with jm.lockstep():
        assert loops_in_a_step(family_of(name)) == 0


def test_such_a_loop_would_be_found():
    assert loops_in_a_step(family_of("undirected")) > 0


@pytest.mark.slow
@pytest.mark.parametrize("name", ["lists", "fixed degrees", "bounded degrees", "unknown ties"])
def test_chains_take_the_very_steps_that_they_take_alone(name):
    family = family_of(name)
    theta = np.full(family.parameters, 0.01)
    theta[0] = -3 if CASES[name][0].startswith("edges") else 0.3

    def run():
        draws = jm.sample(KEY, family, theta, chains=3, draws=8, interval=37, burn_in=11)
        return np.asarray(draws.statistics)

    alone = run()
    with jm.lockstep():
        np.testing.assert_allclose(run(), alone, rtol=1e-4, atol=1e-4)
    assert alone.std(1).any()


@pytest.mark.slow
def test_a_fit_in_lockstep_finds_the_exact_estimate():
    model = jm.ERGM("edges + triangle")
    network = jm.Network([(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (4, 5)])
    exact = jm.fit(model, network)
    with jm.lockstep():
        fit = jm.fit(model, network, method="mcmc")
    assert ((fit.coef - exact.coef).abs() < 4 * fit.mc_stderr).all()
    np.testing.assert_allclose(fit.stderr, exact.stderr, rtol=0.2)
