"""How constraints are read, and what they refuse."""

import numpy as np
import pandas as pd
import pytest

import jaxmle as jm
from jaxmle.networks.constraints import constrain
from jaxmle.networks.formula import Call, Formula
from jaxmle.networks.parser import parse

ATTRIBUTES = {"g": ["x", "y", "x", "y"], "limit": [1, 2, 3, 1]}
TIES = [("a", "b"), ("b", "c"), ("c", "d")]
PATH = jm.Network(TIES, labels=list("abcd"), attributes=ATTRIBUTES)
ARCS = jm.Network(TIES, labels=list("abcd"), attributes=ATTRIBUTES, directed=True)
MODES = jm.Network(TIES, labels=list("abcd"), attributes=ATTRIBUTES, bipartite="g")
UNKNOWN = jm.Network(TIES, labels=list("abcd"), unknown=[("a", "d")])


def call(name, **arguments):
    return Formula((Call(name, (), arguments),))


def fixed(formula, network):
    """The dyads that the constraints keep as they are, by their labels."""
    rules = constrain(parse(formula) if isinstance(formula, str) else formula, network).rules
    pairs = [(i, j) for i in range(4) for j in range(4) if (i != j if network.directed else i < j)]
    return " ".join(
        "abcd"[i] + "abcd"[j]
        for i, j in np.array(pairs, np.int32)
        if not all(rule.frees(i, j) for rule in rules)
    )


@pytest.mark.parametrize(
    ("constraints", "network", "message"),
    [
        ("degres", PATH, "no such constraint. Did you mean 'degrees'"),
        ("edges:degrees", PATH, "no such constraint"),
        ("edges(2)", PATH, "one argument too many"),
        ("odegrees", PATH, "for directed networks"),
        ("b1degrees", ARCS, "for two-mode networks"),
        ("bd(4)", PATH, r"as in bd\(maxout=4\)"),
        ("bd(maxin=2)", PATH, "Use maxout and minout"),
        ("bd(maxout=1)", PATH, "maxout is 1 for the node 'b', which has 2.*'b', 'c'"),
        ("bd(minin=1)", ARCS, "minin is 1 for the node 'a', which has 0"),
        ("bd(maxout=c(1, 2))", PATH, "2 values for 4 nodes"),
        ("bd(maxout=2.5)", PATH, "whole numbers"),
        ("bd(maxout=-1)", PATH, "whole numbers"),
        ("bd(maxout=TRUE)", PATH, "whole numbers"),
        ("blockdiag('g')", PATH, r"\('a', 'b'\).* between different blocks"),
        ("blockdiag('G')", PATH, "Did you mean 'g'"),
        ("blockdiag('g', 'stop')", PATH, "'merge' or 'split'"),
        ("blocks('g', levels2=9)", PATH, r"^blocks\('g', levels2=9\): there is no level"),
        ("fixedas", PATH, "name the dyads"),
        ("fixedas(present=known)", PATH, "no dyadic covariate 'known'"),
        (call("fixedas", present=[("d", "a")]), PATH, r"\('a', 'd'\) are fixed as present"),
        (call("fixedas", absent=[("c", "b")]), PATH, r"\('b', 'c'\) are fixed as absent"),
        (call("fixedas", absent=[("a", "z")]), PATH, "'z', not among the nodes"),
        (call("fixedas", absent=np.full((4, 4), 2)), PATH, "must hold 1"),
        ("degrees + blocks('g', levels2=1)", PATH, "might not reach every graph"),
        ("edges", UNKNOWN, "unknown ties"),
        ("bd(minout=1)", UNKNOWN, "unknown ties"),
    ],
)
def test_refusals(constraints, network, message):
    with pytest.raises(jm.InputError, match=message):
        jm.ERGM("edges", constraints=constraints).bind(network)


@pytest.mark.parametrize("constraints", [".", "~.", "blocks('g')"])
def test_constraints_that_do_nothing(constraints):
    assert constrain(parse(constraints), PATH) == ((), None)


@pytest.mark.parametrize(
    "formula",
    [
        parse("bd(maxout=c(1, 2, 3, 1))"),
        parse("bd(maxout='limit')"),
        parse("bd(maxout=c(1, NA, Inf, 1)) + bd(maxout=~limit + 1 - (limit > 1))"),
        call("bd", maxout=np.array([1, 2, 3, 1])),
        call("bd", maxout=pd.Series({"d": 1, "c": 3, "b": 2, "a": 1})),
    ],
    ids=str,
)
def test_a_bound_for_each_node(formula):
    (bounds,) = constrain(formula, PATH).rules
    assert bounds.most[:4].T.tolist() == [[1, 2, 3, 1]] * 2


@pytest.mark.parametrize(
    ("constraints", "network", "expected"),
    [
        ("blocks('g', levels2=TRUE)", PATH, "ab ac ad bc bd cd"),
        ("blocks('g', levels2=-2)", PATH, "ac bd"),
        ("blocks('g', levels2=2)", ARCS, "ba bc da dc"),
        ("blocks('g', levels='y', levels2=TRUE)", ARCS, "bd db"),
        ("blockdiag('g')", PATH.with_ties([(0, 2)]), "ab ad bc cd"),
        ("blockdiag(I(c(1, 1, 2, 1)), 'split')", PATH.with_ties([]), "ac ad bc bd cd"),
        (call("fixedas", present=[("b", "a")], absent={("a", "d")}), PATH, "ab ad"),
        (call("fixedas", absent=np.array([["b", "a"]])), ARCS, "ba"),
        (call("fixedas", absent=[]), ARCS, ""),
        (call("fixedas", fixed_dyads=np.eye(4, k=2)), PATH, "ac bd"),
        (call("fixedas", fixed_dyads=np.array([[1, 0], [0, 0]])), MODES, "ab"),
        (call("fixedas", present=jm.Network([("c", "b")], labels=list("dcba"))), PATH, "bc"),
    ],
)
def test_fixed_dyads(constraints, network, expected):
    assert fixed(constraints, network) == expected


@pytest.mark.slow
def test_a_statistic_that_the_constraint_keeps_is_collinear():
    ring = jm.Network([(i, (i + step) % 20) for i in range(20) for step in (1, 2 + i % 3)])
    with pytest.raises(jm.EstimationError, match="edges") as caught:
        jm.fit(jm.ERGM("edges + gwesp(0.5, fixed=TRUE)", constraints="edges"), ring)
    assert caught.value.status == "collinear"
