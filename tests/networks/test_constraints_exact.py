"""Every constraint and proposal reproduces the enumerated distribution of a small model."""

import re
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.stats import chi2

import jaxmle as jm
from jaxmle.networks.samplers.partners import Partners
from jaxmle.networks.taper import Taper
from jaxmle.sampling.bits import Bits
from jaxmle.sampling.chains import Chain, advance

CHAINS, STEPS = 4000, 2000


def network(ties, size, **options):
    pairs = [(int(i), int(j)) for i, j in ties.split()]
    attributes = {"g": [0, 1, 0, 1, 1, 0][:size], "block": [0, 0, 0, 0, 1, 1][:size]}
    return jm.Network(pairs, size=size, attributes=attributes, **options)


UNDIRECTED = network("01 02 12 23 34 45 15", 6)
BLOCKED = network("01 23 45 02", 6)
DIRECTED = network("01 10 12 23 30 24 41", 5, directed=True)
SMALL = network("01 12 20 30", 4, directed=True)
CYCLE = network("01 12 20", 3, directed=True)
TWO_MODE = network("01 03 21 24 53 51", 6, bipartite="g")
FIXED = UNDIRECTED.with_covariates(
    kept=jm.Network([(0, 1), (3, 4)], size=6), barred=jm.Network([(0, 5), (2, 4)], size=6)
)


def out(a):
    return a.sum(-1)


def into(a):
    return a.sum(-2)


def same(count):
    return lambda a, data: (count(a) == count(data)).reshape(len(a), -1).all(1)


def between(count, least, most):
    return lambda a, data: ((least <= count(a)) & (count(a) <= np.array(most))).all(1)


def cells(*pairs):
    return same(lambda a: a[(..., *np.transpose(pairs))])


EDGES = same(lambda a: a.sum((-1, -2)))
FIRST, SECOND = [0, 2, 5], [1, 3, 4]
APART = cells(*[(i, j) for i in range(4) for j in (4, 5)])


class Case(NamedTuple):
    network: jm.Network
    constraints: str
    conditions: list
    width: int | None = None
    tapered: bool = False
    offset: str = ""

    def __str__(self):
        return (
            f"{self.network}-{self.constraints}"
            + "-lists" * bool(self.width)
            + "-tapered" * self.tapered
            + self.offset
        )


QUICK = [
    Case(UNDIRECTED, "edges", [EDGES]),
    Case(UNDIRECTED, "degrees", [same(out)]),
    Case(DIRECTED, "degrees", [same(out), same(into)]),
    Case(CYCLE, "nodedegrees", [same(out), same(into)]),
    Case(DIRECTED, "odegrees", [same(out)]),
    Case(SMALL, "idegrees", [same(into)], width=16),
    Case(SMALL, "bd(maxout=2, minout=1)", [between(out, 1, 2)]),
    Case(
        UNDIRECTED,
        "bd(minout=2, maxout=c(2, 3, 3, 2, 2, 2))",
        [between(out, 2, [2, 3, 3, 2, 2, 2])],
    ),
    Case(BLOCKED, "blockdiag('block')", [APART]),
]
SLOW = [
    Case(SMALL, "edges", [EDGES], tapered=True),
    Case(UNDIRECTED, "edges", [EDGES], width=16),
    Case(UNDIRECTED, "degrees", [same(out)], width=16, tapered=True),
    Case(DIRECTED, "odegrees + idegrees", [same(out), same(into)], width=16),
    Case(BLOCKED, "degrees + blockdiag('block') + edges", [same(out), APART]),
    Case(UNDIRECTED, "bd(maxout=3)", [between(out, 0, 3)], width=16),
    Case(UNDIRECTED, "bd(minout=2)", [between(out, 2, 9)]),
    Case(UNDIRECTED, "edges + bd(maxout=3, minout=2)", [EDGES, between(out, 2, 3)]),
    Case(CYCLE, "bd(minout=1, maxout=1, minin=1, maxin=1)", [same(out), same(into)]),
    Case(SMALL, "bd(maxin=2) + bd(minout=1)", [between(into, 0, 2), between(out, 1, 9)]),
    Case(DIRECTED, "odegrees + bd(maxin=2, minin=1)", [same(out), between(into, 1, 2)]),
    Case(TWO_MODE, "b1degrees", [same(lambda a: out(a)[..., FIRST])]),
    Case(TWO_MODE, "b2degrees", [same(lambda a: out(a)[..., SECOND])]),
    Case(TWO_MODE, "degrees", [same(out)]),
    Case(SMALL, "blocks('g', levels2=2)", [cells((1, 0), (1, 2), (3, 0), (3, 2))]),
    Case(SMALL, "odegrees + blocks('g', levels2=1)", [same(out), cells((0, 2), (2, 0))]),
    Case(FIXED, "fixedas(present=kept, absent=barred)", [cells((0, 1), (3, 4), (0, 5), (2, 4))]),
    Case(FIXED, "edges + fixedas(kept)", [EDGES, cells((0, 1), (3, 4))]),
    Case(BLOCKED, "edges", [EDGES, between(out, 1, 9)], offset="+ offset(isolates, coef=-Inf)"),
    Case(UNDIRECTED, "degrees", [same(out)], offset="+ offset(degree(1), coef=-Inf)"),
]


def model(case):
    """A family whose proposals use all kinds of birth, and its parameter."""
    net = case.network
    formula = "edges + nodematch('g') + kstar(2) + gwesp(0.5, fixed=TRUE)"
    if net.directed:
        formula = "edges + nodematch('g') + mutual + gwesp(0.5, fixed=TRUE)"
    if net.first_mode is not None:
        formula = "edges + nodematch('block') + b1star(2) + b2star(2)"
    family = jm.ERGM(formula + case.offset, constraints=case.constraints).on(net)
    family = replace(family, layout=replace(family.layout, width=case.width))
    if case.tapered:
        family = replace(
            family, taper=Taper(np.array([5.0, 1, 9, 1]) / (1 + net.directed), np.full(4, 0.1))
        )
    return family, np.array([-0.6, 0.9, 0.8 if net.directed else -0.3, 0.5])


def brute_force(net, a):
    kind = net.attributes["g" if net.first_mode is None else "block"]
    alike, partners, stars = a * (kind[:, None] == kind), a @ a, out(a) * (out(a) - 1) / 2
    gwesp = a * np.exp(0.5) * (1 - (1 - np.exp(-0.5)) ** partners)
    columns = [a / 2, alike / 2, stars, gwesp / 2]
    if net.directed:
        columns = [a, alike, a * a.mT / 2, gwesp]
    if net.first_mode is not None:
        columns[2:] = stars[:, FIRST], stars[:, SECOND]
    return np.stack([column.reshape(len(a), -1).sum(1) for column in columns], 1)


def allowed_graphs(case):
    net = case.network
    side = np.arange(net.size) if net.first_mode is None else net.first_mode
    possible = side[:, None] != side
    i, j = np.nonzero(possible if net.directed else np.triu(possible))
    a = np.zeros((2 ** len(i), net.size, net.size), np.int8)
    for bit, pair in enumerate(zip(i, j, strict=True)):
        a[(slice(None), *pair)] = np.arange(len(a)) >> bit & 1
    a = a if net.directed else a + a.mT
    for condition in case.conditions:
        a = a[condition(a, net.to_sparse().toarray())]
    return a.astype(int)


def final_states(family, theta, size):
    def run(tuning, start, key):
        chain = Chain(start, Bits.seeded(key))
        chain, statistics = advance(family, tuning, chain, jnp.array([STEPS]), jnp.asarray(False))
        nodes = jnp.arange(size, dtype=jnp.int32)
        has = chain.state.settled().graph.has
        return jax.vmap(jax.vmap(has, (None, 0)), (0, None))(nodes, nodes), statistics[0, :4]

    keys = jax.random.split(jax.random.key(0), CHAINS)
    graphs, statistics = jax.vmap(partial(run, family.tune(family.natural(theta)), family.start()))(
        keys
    )
    return graphs, statistics


def p_value(case):
    """The least, over the final states of independent chains and their mean statistics."""
    family, theta = model(case)
    run = jax.jit(lambda family: final_states(family, jnp.asarray(theta), case.network.size))
    drawn, recorded = map(np.asarray, run(family))
    np.testing.assert_allclose(recorded, brute_force(case.network, drawn), atol=1e-3)

    graphs = allowed_graphs(case)
    statistics = brute_force(case.network, graphs)
    log_weight = statistics @ theta
    if case.tapered:
        log_weight -= (family.taper.strength * (statistics - family.taper.centre) ** 2).sum(1)
    expected = CHAINS * np.exp(log_weight) / np.exp(log_weight).sum()
    mean = expected @ statistics / CHAINS
    error = np.sqrt(expected @ (statistics - mean) ** 2) / CHAINS + 1e-4
    shift = (((recorded.mean(0, dtype=float) - mean) / error) ** 2).max()
    place = {graph.tobytes(): index for index, graph in enumerate(graphs)}
    seen = np.bincount(
        [place[graph.astype(int).tobytes()] for graph in drawn], minlength=len(graphs)
    )
    order = np.argsort(expected, kind="stable")
    pools = np.unique((np.cumsum(expected[order]) - 1e-6) // 60, return_inverse=True)[1]
    seen, expected = np.bincount(pools, seen[order]), np.bincount(pools, expected[order])
    return min(chi2.sf(((seen - expected) ** 2 / expected).sum(), len(seen) - 1), chi2.sf(shift, 1))


CASES = QUICK + [pytest.param(case, marks=pytest.mark.slow) for case in SLOW]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_chains_follow_the_enumerated_distribution(case):
    assert p_value(case) > 1e-4


@pytest.mark.parametrize(
    "case", [QUICK[1], pytest.param(QUICK[4], marks=pytest.mark.slow)], ids=str
)
def test_a_wrong_ratio_is_noticed(case, monkeypatch):
    monkeypatch.setattr(Partners, "chance", lambda *_: jnp.float32(1))
    jax.clear_caches()
    try:
        assert p_value(case) < 1e-8
    finally:
        jax.clear_caches()


@pytest.mark.parametrize(
    "case",
    [
        QUICK[7],
        *(pytest.param(c, marks=pytest.mark.slow) for c in (*QUICK[:3], *QUICK[4:7], *SLOW[1:4])),
    ],
    ids=str,
)
def test_the_loop_copies_no_state(case):
    family, theta = model(case)
    start, tuning = jax.eval_shape(lambda: (family.start(), family.tune(family.natural(theta))))
    chain = Chain(start, Bits.seeded(jax.random.key(0)))
    lowered = jax.jit(advance).lower(family, tuning, chain, jnp.array([1, 1]), jnp.asarray(False))
    code = lowered.compile().as_text()
    # Arguments are copied once, before the loop.
    copied = re.findall(r"= \w+\[([\d,]+)\]\S* copy\(%(?!Arg_)", code[: code.index("ENTRY")])
    assert [shape for shape in copied if np.prod(list(map(int, shape.split(",")))) >= 32] == []
