"""The chains of valued models against enumeration, and against normal theory."""

import re

import jax
import numpy as np
import pytest
from scipy.special import gammaln, softmax
from scipy.stats import chi2

import jaxmle as jm
from jaxmle.networks.valued.counts import CountFamily
from jaxmle.sampling.bits import Bits
from jaxmle.sampling.chains import Chain, advance, schedule
from tests.networks.valued import brute_force as brute

CHAINS = 4000
slow = pytest.mark.slow


def count(y, directed):
    return brute.total(y, directed, lambda y: 1.0 * (y != 0))


# The reference, directed, nodes, the values to enumerate; each term's definition and coefficient
MODELS = {
    "binomial": (
        *("Binomial(3)", False, 4, range(4)),
        {
            "sum": (brute.total, -0.4),
            "nonzero": (count, -1.2),
            "nodecovar(TRUE, 'sqrt')": (lambda y, d: brute.covariance(y**0.5, d, True), 0.8),
            "transitiveweights": (brute.closed, 0.4),
        },
    ),
    "poisson": (
        *("Poisson", True, 3, range(9)),
        {
            "sum": (brute.total, -1.3),
            "mutual": (lambda y, d: brute.mutual(y, np.minimum), 0.6),
            "mutual('threshold', 1)": (lambda y, d: brute.mutual(1.0 * (y > 1), np.minimum), -1),
            "transitiveweights": (brute.closed, 0.4),
            "cyclicalweights": (lambda y, d: brute.closed(y, d, cyclical=True), -0.5),
            "nodeocovar": (lambda y, d: brute.covariance(y, d, False), -0.1),
        },
    ),
    "geometric": (
        *("Geometric", False, 3, range(110)),
        {
            "sum": (brute.total, -0.1),
            "nonzero": (count, -2),
            "CMP": (lambda y, d: brute.total(y, d, lambda y: gammaln(y + 1)), -0.01),
            "atleast(20)": (lambda y, d: brute.total(y, d, lambda y: 1.0 * (y >= 20)), 1.5),
        },
    ),
    "signed": (
        *("DiscUnif(-2, 1)", False, 4, range(-2, 2)),
        {
            "sum": (brute.total, 0.3),
            "transitiveweights('min', 'sum')": (lambda y, d: brute.closed(y, d, "min", "sum"), 0.4),
        },
    ),
    "no zeros": (
        *("DiscUnif(1, 6)", False, 3, range(1, 7)),
        {
            "sum": (brute.total, -0.3),
            "nodecovar(TRUE)": (lambda y, d: brute.covariance(y, d, True), 0.1),
        },
    ),
}


def p_value(name, changed=lambda family: family):
    """Of Pearson's test of the last states of independent chains, binned by their statistics."""
    reference, directed, size, values, terms = MODELS[name]
    y = brute.every_network(size, directed, values)
    exact = np.stack([define(y, directed) for define, _ in terms.values()], 1)
    theta = np.array([coefficient for _, coefficient in terms.values()], float)
    chances = softmax(exact @ theta + brute.log_reference(y, directed, reference))
    start = brute.network_of(y[np.argmin(np.abs(y - 1).sum((1, 2)))], directed)
    family = changed(jm.ERGM(" + ".join(terms), reference=reference).on(start))
    draws = jm.sample(jax.random.key(0), family, theta, chains=CHAINS, draws=1, burn_in=1000)

    # A chain's running statistics must be those of its network.
    states = jax.device_get(draws.states)
    found = np.zeros((CHAINS, size, size))
    for k in range(CHAINS):
        i, j, value = family.data_of(jax.tree.map(lambda leaf: leaf[k], states)).T  # noqa: B023
        found[k, i.astype(int), j.astype(int)] = value
    found = found if directed else found + found.swapaxes(1, 2)
    seen = np.stack([define(found, directed) for define, _ in terms.values()], 1)
    np.testing.assert_allclose(draws.statistics[:, 0], seen, atol=5e-3)

    worst = 1.0
    for population, sample in zip(exact.T.round(6), seen.T.round(6), strict=True):
        order = np.argsort(population)
        deciles = np.searchsorted(np.cumsum(chances[order]), np.arange(1, 10) / 10)
        edges = np.unique(population[order][deciles]) + 1e-4
        expected = CHAINS * np.bincount(np.digitize(population, edges), chances, len(edges) + 1)
        observed = np.bincount(np.digitize(sample, edges), minlength=len(edges) + 1)
        kept = expected > 0
        pearson = ((observed - expected)[kept] ** 2 / expected[kept]).sum()
        worst = min(worst, chi2.sf(pearson, kept.sum() - 1))
    return worst * len(terms)


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[slow] * (name != "binomial")) for name in MODELS]
)
def test_chains_of_counts_have_the_enumerated_distribution(name):
    assert p_value(name) > 1e-3


@slow
def test_that_test_sees_a_wrong_ratio():
    class Wrong(CountFamily):
        def propose(self, *arguments):
            proposal = super().propose(*arguments)
            return proposal._replace(log_ratio=0.8 * proposal.log_ratio)

    assert p_value("binomial", lambda family: Wrong(**vars(family))) < 1e-6


def test_the_chain_of_real_weights_is_normal():
    """With mutual('product'), each pair's two values have a known bivariate normal law."""
    model = jm.ERGM("sum + sum(pow=2) + mutual('product')", reference="StdNormal")
    family = model.on(jm.Network([], size=3, directed=True))
    draws = jm.sample(jax.random.key(0), family, [1.0, -0.5, 0.8], chains=CHAINS, draws=1)
    cov = np.linalg.inv([[2, -0.8], [-0.8, 2]])
    mean = cov.sum(1)[0]
    expected = 3 * np.array([2 * mean, 2 * (cov[0, 0] + mean**2), cov[0, 1] + mean**2])
    sample = np.asarray(draws.statistics[:, 0])
    assert (np.abs(sample.mean(0) - expected) < 4 * sample.std(0) / CHAINS**0.5).all()
    assert sample[:, 0].var() == pytest.approx(3 * cov.sum(), rel=4 * (2 / CHAINS) ** 0.5)
    # Here there is no distribution to draw from.
    draws = jm.sample(jax.random.key(0), family, [1.0, -0.5, 2.1], chains=CHAINS, draws=1)
    assert np.isnan(draws.statistics).all()


@slow
@pytest.mark.parametrize("reference", ["Poisson", "StdNormal"])
def test_the_compiled_loop_holds_no_copy_of_the_state(reference):
    model = jm.ERGM("sum + mutual + nodeocovar(TRUE) + transitiveweights", reference=reference)
    family = model.on(jm.Network([(0, 1)], size=60, directed=True, weights=[2]))
    state, tuning = jax.eval_shape(lambda f: (f.start(), f.tune(np.zeros(4))), family)
    chain = Chain(state, Bits.seeded(jax.random.key(0)))
    text = (
        jax.jit(advance).lower(family, tuning, chain, schedule(0, 1, 4), False).compile().as_text()
    )
    entry = text.index("\nENTRY")
    shapes = re.findall(r"= \w+\[([\d,]+)\]\S* copy\(", text[:entry])
    large = [shape for shape in shapes if np.prod(list(map(int, shape.split(",")))) > 32]
    # The loop as a whole may copy what it is given, once.
    assert len(large) <= sum(leaf.size > 32 for leaf in jax.tree.leaves(state))
