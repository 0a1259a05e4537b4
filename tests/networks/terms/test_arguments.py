"""Hard inputs, errors, and terms as Python objects."""

import inspect
import re
from dataclasses import replace

import jax
import networkx as nx
import numpy as np
import pandas as pd
import pytest

import jaxmle as jm
from jaxmle import terms
from jaxmle.networks.graphs.graph import Dyad
from jaxmle.networks.graphs.layout import Layout
from jaxmle.networks.parser import parse
from jaxmle.networks.terms.catalogue import CATALOGUE, build
from jaxmle.networks.terms.term import At, evaluate
from jaxmle.sampling.bits import Bits
from jaxmle.sampling.chains import Chain, advance, schedule
from tests.networks.terms.brute_force import network


def values(formula, data):
    return jm.statistics(jm.ERGM(formula), data).tolist()


def built(formula, data):
    return build(parse(formula), data)


def test_zero_decay():
    assert values("gwdegree(0, fixed=TRUE)", jm.Network([(0, 1), (1, 2)], size=5)) == [3]


def test_many_shared_partners_whatever_the_cutoff():
    book = jm.Network([(0, 1)] + [(end, k) for end in (0, 1) for k in range(2, 42)])
    found = values("gwesp(3, fixed=TRUE, cutoff=5) + esp(c(1, 40, 1e9)) + transitiveties", book)
    assert found == pytest.approx([97.48106, 80, 1, 0, 81], abs=1e-5)


def test_degrees_past_the_end_of_a_short_table():
    found = values("degree(1) + concurrent + degrange(2, 70) + isolatededges", nx.star_graph(70))
    assert found == [70, 1, 0, 0]


def test_covariates_are_matched_by_label():
    ties = jm.Network([("b", "c"), ("a", "b")], labels=list("bca"))
    table = pd.DataFrame([[0, 1, 10], [1, 0, 100], [10, 100, 0]], list("abc"), list("abc"))
    formula = (
        terms.edgecov(table)
        + terms.edgecov(np.tril(table.loc[list("bca"), list("bca")]), "lower")
        + terms.edgecov(nx.from_pandas_adjacency(table), "weight")
        + "edgecov(x)"
    )
    assert jm.statistics(jm.ERGM(formula), ties.with_covariates(x=table)).to_dict() == {
        f"edgecov{suffix}": 101 for suffix in ("", ".lower", ".weight", ".x")
    }


def test_one_mode_needs_no_attribute_of_the_other():
    columns = {"mode": [2, 1, 1], "age": [None, 3, 4], "sex": [None, "f", "f"]}
    data = jm.Network([(0, 1), (0, 2)], attributes=columns, bipartite="mode")
    assert values("b1cov('age') + b1nodematch('sex') + b1factor('sex', 0)", data) == [7, 1, 2]
    with pytest.raises(jm.InputError, match=r"'age' is missing .* \[?0"):
        built("b2cov('age')", data)


@pytest.mark.parametrize("term", ["nodematch", "nodemix", "nodefactor", "triangle"])
def test_missing_values_never_match(term):
    data = jm.Network([(1, 2)], size=3, attributes={"x": ["a", None, None]})
    with pytest.raises(jm.InputError, match=r"'x' is missing .* 1, 2"):
        built(f"{term}('x')", data)


@pytest.mark.parametrize(
    ("kind", "formula", "parameters", "counted"),
    [
        ("directed", "dgwesp(0.5, type='ITP')", "gwesp.ITP", "esp.ITP#1"),
        ("directed", "gwnsp", "gwnsp.OTP", "nsp.OTP#1"),
        ("directed", "gwidegree", "gwidegree", "gwidegree#1"),
        ("undirected", "gwdsp(0.5)", "gwdsp", "dsp#1"),
        ("two_mode", "gwb1degree(0.5)", "gwb1degree", "gwb1degree#1"),
        ("two_mode", "gwb2dsp(0.5)", "gwb2dsp", "b2dsp#1"),
    ],
)
def test_curved_terms_have_statnets_names(kind, formula, parameters, counted):
    (part,) = built(formula, network(kind))
    assert list(part.parameters) == [parameters, f"{parameters}.decay"]
    assert part.shown(3).names[0] == counted


def test_offsets_share_out_their_coefficients():
    parts = built(
        "offset(edges + degree(1:2), c(1, -Inf, 3)) + offset(kstar(2:3), coef=4) + offset(edges)",
        network("undirected"),
    )
    eta = np.concatenate([part.link.eta for part in parts])
    np.testing.assert_array_equal(eta, [1, -np.inf, 3, 4, 4, np.nan])


@pytest.mark.parametrize(
    "formula",
    ["sender + receiver", "nodemix(~x %% 20)", "idegree(0:9, ~x %% 40)", "odegree(0:399)"],
)
def test_a_proposal_touches_few_of_many_statistics(formula):
    data = jm.Network([], size=400, directed=True, attributes={"x": np.arange(400)})
    for part in built(formula, data):
        parts = jax.eval_shape(part.term.change, Layout.of(data).empty(), Dyad(0, 1, 0))
        assert len(part.names) >= 399
        assert len(parts) <= 2
        assert all(isinstance(each, At) for each in parts)


def test_a_chain_does_not_copy_its_statistics():
    data = jm.Network([], size=40, attributes={"x": np.arange(40)})
    family = jm.ERGM("edges + degree(0:24, 'x')").on(data)
    start = jax.eval_shape(lambda: Chain(family.start(), Bits.seeded(jax.random.key(0))))
    tuning = jax.eval_shape(lambda eta: family.tune(eta), np.zeros(1001))
    program = jax.jit(advance).lower(family, tuning, start, schedule(0, 9, 2), False)
    copies = re.findall(r"\[1000\]\S* copy\(", program.compile().as_text())
    assert len(copies) <= 1  # that of the argument, before the loop


def test_gradients_reach_the_values_of_a_term():
    (part,) = built("nodefactor('group')", network("undirected"))

    def total(value):
        change, _ = evaluate([replace(part.term, value=value)], graph, Dyad(1, 4, 0))
        return change.added([jax.numpy.zeros(2)], 1)[0] @ np.array([2.0, 3.0])

    graph = Layout.of(network("undirected")).empty()
    gradients = jax.vmap(jax.grad(total))(part.term.value[None])
    assert gradients[0, :5].tolist() == [0, 2, 0, 0, 3]


def test_tables_grow_with_the_nodes_and_are_shared_by_similar_sizes():
    formula = "degree(0:3000) + kstar(2:3) + esp(0:9) + gwdsp(1, TRUE) + triadcensus + threetrail"

    def shapes(size):
        engines = [part.term for part in built(formula, jm.Network([], size=size))]
        return jax.tree.map(np.shape, engines), sum(x.nbytes for x in jax.tree.leaves(engines))

    assert shapes(100_000) == shapes(110_000)
    assert shapes(100_000)[1] < 100 * 100_000


@pytest.mark.parametrize(
    "formula",
    [
        "sociality",
        "nodefactor('x')",
        "nodemix('x')",
        "nodemix(~x %% 101)",
        "absdiffcat('x')",
        "degree(0:5000)",
        "degree(0:99, ~x %% 99)",
        "degree(0:2999) + dsp(0:2999)",
        "nodefactor(~x %% 99):nodefactor(~x %% 98)",
    ],
)
def test_too_many_statistics(formula):
    data = jm.Network([], size=6000, attributes={"x": np.arange(6000)})
    with pytest.raises(jm.InputError, match="limit is"):
        built(formula, data)


@pytest.mark.parametrize(
    ("kind", "formula", "message"),
    [
        ("undirected", "edges + trangle", "trangle: there is no such term. Did you mean 'triangle"),
        ("undirected", "nodematch('Group')", "Did you mean 'group'"),
        ("undirected", "mutual", "for directed networks, and this one is undirected"),
        ("directed", "degree(1)", "Use idegree or odegree"),
        ("undirected", "b1star(2)", "for two-mode networks, and this one is one-mode. Use kstar"),
        ("two_mode", "gwesp(0.5)", "Use gwb1dsp or gwb2dsp"),
        ("undirected", "edges:triangle", "triangle depends on other ties"),
        ("undirected", "edges:offset(edges)", "around the whole interaction"),
        ("undirected", ":".join(["edges"] * 7), "at most 6 factors"),
        ("undirected", "offset(gwesp(0.5))", "fixed=TRUE"),
        ("undirected", "offset(degree(1:3), 1:2)", "2 values for 3 statistics"),
        ("undirected", "offset(edges, NA)", "must be numbers"),
        ("undirected", "altkstar(2)", "use gwdegree"),
        ("undirected", "gwdegree(1, attr='group')", "Add fixed=TRUE"),
        ("undirected", "degree(1.5)", "whole numbers"),
        ("undirected", "degree(1, homophily=TRUE)", "needs an attribute"),
        ("undirected", "degree(1, levels=2)", "levels=2 has no meaning without an attribute"),
        ("undirected", "degrange(3, 2)", "above from"),
        ("undirected", "degrange(1:2, 4:6)", "from has 2 values, and to has 3"),
        ("undirected", "cycle(2)", "from 3 to 7"),
        ("undirected", "nodefactor(~age > 0)", "no level is left of the 1"),
        ("undirected", "diff('age', 0.5)", "no power 0.5"),
        ("undirected", "hamming(distance)", "0 or 1"),
        ("undirected", "edgecov('earlier', 'weight')", "Write edgecov('weight')"),
        ("directed", "esp(1, 'OTQ')", "one of OTP, ITP"),
        ("directed", "mutual('group', 'group')", "beside by"),
        ("directed", "triadcensus(16)", "from 0 to 15"),
        ("two_mode", "b1nodematch('group', alpha=0.5, beta=0.5)", "not both"),
    ],
)
def test_errors(kind, formula, message):
    with pytest.raises(jm.InputError, match=re.escape(message)):
        built(formula, network(kind))


@pytest.mark.parametrize("name", sorted(set(CATALOGUE) - {"offset"}))
def test_odd_arguments_give_a_term_or_an_input_error(name):
    odd = ["c()", "NULL", "NA", "Inf", "-1", "0", "2.5", "TRUE", "'x'", "'group'", "~age", "I(1)"]
    usual = {"attr": "'age'", "d": "1", "k": "3", "from_": "1", "x": "distance", "lambda_": "2"}
    kind = {"directed": "directed", "two-mode": "two_mode"}.get(CATALOGUE[name].kind, "undirected")
    data, arguments = network(kind), inspect.signature(getattr(terms, name.replace(".", "_")))
    given = {key: usual[key] for key in arguments.parameters if key in usual}
    for key in arguments.parameters:
        for value in [*odd, "list(1, 'a')", "c(1, 1)"]:
            text = ", ".join(f"{k}={v}" for k, v in (given | {key: value}).items())
            try:
                parts = built(f"{name}({text})", data)
            except jm.InputError:
                continue
            assert all(part.term.size == len(part.names) for part in parts), text


def test_python_terms_equal_their_text():
    formula = (
        terms.gwesp(np.float32(0.5), fixed=True)
        + terms.degree(np.arange(3), by="~age > 3")
        + terms.degree1_5()
        + terms.offset("edges", -np.inf)
        + terms.nodecov("age") * terms.nodefactor("group", levels=range(1, 3))
    )
    assert formula == parse(
        "gwesp(0.5, fixed=TRUE) + degree(0:2, by=~age > 3) + degree1.5 + offset(edges, -Inf)"
        " + nodecov('age') * nodefactor('group', levels=1:2)"
    )
    assert parse(str(formula)) == formula


def test_python_terms_report_mistakes_at_once():
    with pytest.raises(jm.InputError, match="Did you mean 'fixed'"):
        terms.gwesp(0.5, fxed=True)
    with pytest.raises(AttributeError, match="Did you mean 'gwesp'"):
        terms.gwespp()


def test_a_decimal_comma_in_a_decay_is_not_taken_for_a_cutoff():
    with pytest.raises(jm.InputError, match="decimal point"):
        jm.ERGM("gwesp(0,5, fixed=TRUE)").bind(network("undirected"))
    assert jm.ERGM("gwesp(0, fixed=TRUE, cutoff=5)").bind(network("undirected")).names == (
        "gwesp.fixed.0",
    )
