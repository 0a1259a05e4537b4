"""Every term's change is the difference of its brute-force statistic."""

import functools
from dataclasses import replace

import jax
import numpy as np
import pytest

from jaxmle.networks.formula import Call
from jaxmle.networks.graphs.layout import Layout
from jaxmle.networks.parser import parse
from jaxmle.networks.terms.catalogue import CATALOGUE, build
from jaxmle.networks.terms.checking import changes_along
from tests.networks.terms.brute_force import CASES, SIZE, network, possible
from tests.small_graphs import unindexed


@functools.cache
def walk(kind):
    """Toggles that fill the graph and empty it again, and each case's values along the way."""
    random, dyads = np.random.default_rng(0), np.argwhere(possible(kind))
    rounds = 2 if kind == "directed" else 4
    toggles = np.concatenate([random.permutation(dyads) for _ in range(rounds)]).astype(np.int32)
    graphs = [np.zeros((SIZE, SIZE))]
    for i, j in toggles:
        graphs.append(graphs[-1].copy())
        graphs[-1][(i, j) if kind == "directed" else ([i, j], [j, i])] = 1 - graphs[-1][i, j]
    signs = np.array([1 - 2 * a[i, j] for a, (i, j) in zip(graphs, toggles, strict=False)])
    values = {
        formula: np.array([np.ravel(statistic(a)) for a in graphs], float)
        for formula, statistic in CASES[kind].items()
    }
    return toggles, signs[:, None], values


@pytest.mark.parametrize("kind", CASES)
@pytest.mark.parametrize(
    "storage", ["bit rows", "indexed lists", pytest.param("lists", marks=pytest.mark.slow)]
)
def test_changes_equal_differences_of_brute_force(kind, storage):
    nodes = network(kind)
    graph = replace(Layout.of(nodes), width=None if storage == "bit rows" else 16).empty()
    graph = unindexed(graph) if storage == "lists" else graph
    toggles, signs, values = walk(kind)
    built = {formula: build(parse(formula), nodes) for formula in values}
    terms = [part.term for parts in built.values() for part in parts]
    with jax.enable_x64(True):
        changes = np.hstack(
            [changes_along(terms[k : k + 16], graph, toggles) for k in range(0, len(terms), 16)]
        )
    for formula, parts in built.items():
        empty = np.concatenate([np.zeros(len(part.names)) + part.empty for part in parts])
        change, changes = np.split(changes, [len(empty)], axis=1)
        expected = signs * np.diff(values[formula], axis=0)
        np.testing.assert_allclose(empty, values[formula][0], atol=1e-9, err_msg=formula)
        np.testing.assert_allclose(change, expected, atol=1e-9, err_msg=formula)


def test_every_term_has_a_brute_force_case():
    terms = [term for cases in CASES.values() for text in cases for term in parse(text).terms]
    covered = [CATALOGUE[term.name] for term in terms if isinstance(term, Call)]
    # test_custom.py checks the one term that cannot be written as text.
    assert [name for name, entry in CATALOGUE.items() if entry not in covered] == ["custom"]
