import re
from dataclasses import replace

import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pytest

import jaxmle as jm
from jaxmle.core.xla import get, put, repeat
from jaxmle.sampling.bits import Bits
from jaxmle.sampling.chains import Chain, advance, schedule
from tests.small_graphs import stored

KEY = jax.random.key(0)
SPARSE, DENSE = jnp.array([-3.0]), jnp.array([1.0])


@pytest.fixture(scope="module")
def family():
    return jm.ERGM("edges").on(nx.cycle_graph(40))


def test_the_key_decides_the_draws_and_every_chain_has_its_own(family):
    first, again, other = (jm.sample(jax.random.key(k), family, SPARSE) for k in (0, 0, 1))
    np.testing.assert_array_equal(first.statistics, again.statistics)
    assert len(np.unique([*first.statistics, *other.statistics], axis=0)) == 16


def test_chains_go_on_from_given_states(family):
    before = jm.sample(KEY, family, SPARSE)
    after = jm.sample(KEY, family, SPARSE, burn_in=0, interval=0, states=before.states)
    np.testing.assert_array_equal(after.statistics[:, 0], before.statistics[:, -1])


def test_sampling_under_vmap_equals_sampling_one_by_one(family):
    psi = jnp.array([[-3.0], [-2.0]])
    together = jax.vmap(lambda psi: jm.sample(KEY, family, psi).statistics)(psi)
    np.testing.assert_array_equal(together, [jm.sample(KEY, family, p).statistics for p in psi])


def test_a_parameter_of_the_wrong_length_is_refused(family):
    with pytest.raises(jm.InputError, match="psi has shape"):
        jm.sample(KEY, family, [0.0, 0.0])


@pytest.mark.parametrize("narrow", [{"width": 16}, {"ties": 512}], ids=["neighbours", "ties"])
def test_a_chain_that_outgrows_an_array_is_flagged(family, narrow):
    cramped = replace(family, layout=replace(family.layout, **narrow))
    assert not jm.sample(KEY, cramped, SPARSE).full.any()
    draws = jm.sample(KEY, cramped, DENSE)
    assert draws.full.all()
    assert np.isnan(draws.statistics).all()

    draws = jm.sample(KEY, cramped.enlarged(), DENSE)
    assert not draws.full.any()
    assert draws.statistics.mean() == pytest.approx(780 / (1 + np.exp(-1)), abs=2)


def copies_in_loops(function, *arguments) -> list[str]:
    """The shapes of the arrays of over 128 numbers that the compiled code copies inside a loop."""
    text = jax.jit(function).lower(*arguments).compile().as_text()
    computations = dict(re.findall(r"^(?:ENTRY )?(%\S+) .*?\{\n(.*?)^\}", text, re.M | re.S))
    inside = list(set(re.findall(r"(?:body|condition)=(%[\w.-]+)", text)))
    assert inside
    for name in inside:
        called = set(re.findall(r"%[\w.-]+", computations[name])) & computations.keys()
        inside += called - set(inside)
    shapes = re.findall(r"= \w+\[([\d,]+)\]\S* copy\(", "".join(map(computations.get, inside)))
    return [shape for shape in shapes if np.prod(list(map(int, shape.split(",")))) > 128]


@pytest.mark.parametrize("storage", ["bits", "lists", "bare lists"])
@pytest.mark.parametrize(
    ("directed", "x64"),
    [
        (False, True),
        (True, False),
        pytest.param(False, False, marks=pytest.mark.slow),
        pytest.param(True, True, marks=pytest.mark.slow),
    ],
)
def test_the_compiled_loop_holds_no_copy_of_the_state(storage, directed, x64):
    graph = nx.cycle_graph(200, nx.DiGraph if directed else nx.Graph)
    nx.set_node_attributes(graph, {node: node % 3 for node in graph}, "group")
    extra = "mutual + gwidegree(0.5, fixed=TRUE)" if directed else "gwdsp(0.5, fixed=TRUE)"
    model = jm.ERGM(f"edges + nodematch('group') + gwesp(0.5, fixed=TRUE) + {extra}")
    with jax.enable_x64(x64):
        family = stored(model.on(graph), storage)
        tuning, chain = jax.eval_shape(
            lambda family: (
                family.tune(jnp.zeros(family.parameters)),
                Chain(family.start(), Bits.seeded(KEY)),
            ),
            family,
        )
        assert copies_in_loops(advance, family, tuning, chain, schedule(0, 1, 4), False) == []


def test_a_copy_would_be_found():
    def keeping_the_old(k, carry):
        return put(carry[0], get(carry[1], k + 1), k), carry[0]

    arrays = jnp.zeros(1000), jnp.ones(1000)
    assert "1000" in copies_in_loops(lambda n, a: repeat(n, keeping_the_old, a), 5, arrays)
