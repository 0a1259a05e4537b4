"""`fit` on the routes that need no sampling."""

import tracemalloc

import numpy as np
import pytest
from scipy.optimize import brentq, minimize
from scipy.special import expit, logit, logsumexp, softmax

import jaxmle as jm
from tests.small_graphs import (
    all_graphs,
    edges_and_triangles,
    geometric,
    maximum_likelihood,
    pairs,
    total,
)

INF, NAN = np.inf, np.nan
TRIANGLES = jm.ERGM("edges + triangle")
GROUPS = {"group": list("aaabbb")}


def network(ties, size=None, **options):
    return jm.Network([(int(i), int(j)) for i, j in ties.split()], size, **options)


def assert_fit(fit, coef, loglik=None, tolerance=1e-5):
    assert fit.steps == 0
    assert fit.status == ("converged" if np.isfinite(coef).all() else "boundary")
    assert fit.coef.tolist() == pytest.approx(coef, abs=tolerance, nan_ok=True)
    assert np.isfinite(fit.outcome.estimate.theta).all()
    assert not fit.outcome.estimate.mc_cov.any()
    if loglik is not None:
        assert fit.outcome.loglik == pytest.approx(loglik, abs=tolerance)


def test_the_graphs_of_the_thesis():
    four = jm.fit(TRIANGLES, network("01 02 12 23"))
    assert_fit(four, [1.27500912, -0.64683968], -3.76040615, 1e-8)
    errors = maximum_likelihood(edges_and_triangles(all_graphs(pairs(4), False)), np.array([4, 1]))[
        1
    ]
    assert four.stderr.tolist() == pytest.approx(errors, rel=1e-3)
    seven = jm.fit(TRIANGLES, network("01 02 12 23 24 34 45 46 56 06"), method="exact")
    assert_fit(seven, [0.38497931, -0.45038130], -14.36500140, 1e-8)


@pytest.mark.parametrize(
    ("size", "negative", "theta"),
    [
        (15, 3, 1.11870355),
        (10, 1, 1.49196162),
        (10, 2, 1.02541577),
        (10, 3, 0.44458715),
        (10, 4, -1.56075225),
        (10, 0, INF),
        (10, 5, -INF),
        (15, 7, -INF),
    ],
)
def test_curie_weiss(size, negative, theta):
    spins = np.where(np.arange(size) < negative, -1, 1)
    one, many = jm.fit(jm.CurieWeiss(), spins), jm.fit(jm.CurieWeiss(), np.tile(spins, (9, 1)))
    assert_fit(one, [theta], tolerance=1e-8)
    assert_fit(many, [theta], 9 * one.outcome.loglik, 1e-8)
    if negative == 3 and size == 15:
        assert one.outcome.loglik == pytest.approx(-8.69583465)
        assert [one.stderr.item(), 3 * many.stderr.item()] == pytest.approx(
            [0.442493] * 2, abs=1e-6
        )


def test_a_million_spins_obey_the_mean_field_equation():
    spins = np.where(np.arange(10**6) < 200_000, -1, 1)
    assert_fit(jm.fit(jm.CurieWeiss(), spins), [np.arctanh(0.6) / 0.6])


def test_boundaries_of_small_graphs():
    assert_fit(jm.fit(TRIANGLES, network("", 6)), [-INF, -INF], 0)
    assert_fit(jm.fit(TRIANGLES, 1 - np.eye(6)), [INF, INF], 0)
    statistics = edges_and_triangles(all_graphs(pairs(6), False))
    free = statistics[statistics[:, 1] == 0, 0]
    ring = jm.fit(TRIANGLES, network("01 12 23 34 45 05"))
    edges = brentq(lambda theta: softmax(theta * free) @ free - 6, -5, 5)
    assert_fit(ring, [edges, -INF])
    assert ring.stderr["edges"] == pytest.approx((softmax(edges * free) @ (free - 6) ** 2) ** -0.5)


def test_boundaries_of_independent_dyads():
    fit = jm.fit(jm.ERGM("edges + nodematch('group')"), network("01 34", attributes=GROUPS))
    assert_fit(fit, [-INF, INF], 2 * np.log(1 / 3) + 4 * np.log(2 / 3))
    model = jm.ERGM("edges + nodematch('group', diff=TRUE)")
    assert_fit(
        jm.fit(model, network("01 03 14 25", attributes=GROUPS)), [logit(1 / 3), 0, -INF], -7.63817
    )


def test_hundreds_of_node_effects_with_some_infinite():
    rng, size = np.random.default_rng(0), 200
    a = (rng.random((size, size)) < 0.015) & ~np.eye(size, dtype=bool)
    a[0, 1] = a[1, 0] = True
    fit = jm.fit(
        jm.ERGM("edges + sender + receiver"), jm.Network(np.argwhere(a), size, directed=True)
    )
    degrees = np.concatenate([a.sum(1)[1:], a.sum(0)[1:]])
    assert fit.outcome.runaway.tolist() == [0, *(-1.0 * (degrees == 0))]
    theta = fit.outcome.estimate.theta
    chance = expit(theta[0] + np.r_[0, theta[1:size]][:, None] + np.r_[0, theta[size:]]) * (
        1 - np.eye(size)
    )
    assert np.r_[chance.sum(0), chance.sum(1)] == pytest.approx(np.r_[a.sum(0), a.sum(1)], abs=1e-7)


@pytest.mark.parametrize("unit", [1e-12, 1, 1e9])
def test_units_do_not_matter(unit):
    net = network("01 12 03", attributes={"x": np.arange(5) * unit, "one": np.full(5, unit)})
    fit = jm.fit(jm.ERGM("edges + absdiff('x')"), net)
    assert (fit.coef * [1, unit]).tolist() == pytest.approx([0.15603, -0.53085], abs=1e-5)
    with pytest.raises(jm.CollinearError, match=r"of edges and nodecov\.one are"):
        jm.fit(jm.ERGM("edges + nodecov('x') + nodecov('one')"), net)


def test_the_origin_of_a_covariate_does_not_matter():
    near, far = (
        jm.fit(
            jm.ERGM("edges + nodecov('x')"),
            network("01 12 03", attributes={"x": np.arange(5) + origin}),
        )
        for origin in (0, 1e8)
    )
    assert far.coef.iloc[1] == pytest.approx(near.coef.iloc[1], rel=1e-6)
    assert far.stderr.iloc[1] == pytest.approx(near.stderr.iloc[1], rel=1e-6)


def test_collinear_terms_are_named():
    with pytest.raises(jm.CollinearError, match="of edges and kstar1 are"):
        jm.fit(jm.ERGM("edges + triangle + kstar(1)"), network("01 12 03"))
    with pytest.raises(jm.CollinearError, match="of triangle is the same"):
        jm.fit(TRIANGLES, network("01"))


def test_offsets():
    fit = jm.fit(jm.ERGM("edges + offset(edges, coef=2)"), network("01 12 03", 5))
    assert fit.outcome.estimate.theta.tolist() == pytest.approx([logit(0.3) - 2])
    assert fit.outcome.loglik == pytest.approx(-6.10864, abs=1e-5)


@pytest.mark.parametrize(
    ("coef", "ties", "chance"), [(-INF, "03 14", 2 / 9), (INF, "01 02 12 34 35 45 03", 1 / 9)]
)
def test_an_infinite_offset_fixes_dyads(coef, ties, chance):
    model = jm.ERGM("edges + offset(nodematch('group'))", offset_coef=[coef])
    found = jm.fit(model, network(ties, attributes=GROUPS)).outcome
    assert found.estimate.theta.tolist() == pytest.approx([logit(chance)])
    assert found.loglik == pytest.approx(
        9 * (chance * np.log(chance) + (1 - chance) * np.log1p(-chance))
    )
    aimed = jm.fit(model, network("", attributes=GROUPS), target=[len(ties.split())])
    assert aimed.outcome.estimate.theta == pytest.approx(found.estimate.theta)
    with pytest.raises(jm.InputError, match=r"forbids|probability 0"):
        jm.fit(model, network("01 03", attributes=GROUPS))


def test_an_infinite_offset_removes_graphs():
    ring = network("01 12 23 34 45 05")
    limit = jm.fit(TRIANGLES, ring).outcome
    found = jm.fit(jm.ERGM("edges + offset(triangle)", offset_coef=[-INF]), ring).outcome
    assert (found.estimate.theta[0], found.loglik) == pytest.approx(
        (limit.estimate.theta[0], limit.loglik)
    )


def test_billions_of_dyads_take_little_memory():
    net = jm.Network([(0, 1)], size=70_000)
    tracemalloc.start()
    fit = jm.fit(jm.ERGM("edges"), net)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_fit(fit, [logit(1 / (35_000 * 69_999))], tolerance=1e-9)
    assert peak < 50e6


def test_unknown_ties_are_summed_over():
    assert_fit(jm.fit(jm.ERGM("edges"), network("01 12", 4, unknown=[(2, 3)])), [logit(0.4)])
    a = all_graphs(pairs(5), False)
    statistics, known = edges_and_triangles(a), ~np.isin(pairs(5) @ [10, 1], [13, 34])
    data = np.isin(pairs(5) @ [10, 1], [1, 2, 12, 23])
    agrees = (a[:, *pairs(5)[known].T] == data[known]).all(1)
    best = minimize(
        lambda t: logsumexp(statistics @ t) - logsumexp(statistics[agrees] @ t), [0, 0], tol=1e-9
    )
    fit = jm.fit(TRIANGLES, network("01 02 12 23", 5, unknown=[(1, 3), (3, 4)]))
    assert_fit(fit, best.x, -best.fun)


def test_a_taper_weighs_the_graphs():
    statistics = edges_and_triangles(all_graphs(pairs(5), False))
    log_weights = -((statistics[:, 1] - 2) ** 2) / (1.5**2 * 2)
    best = minimize(lambda t: logsumexp(log_weights + (statistics - [6, 2]) @ t), [0, 0], tol=1e-9)
    model = jm.ERGM("edges + triangle", taper=1.5)
    assert_fit(jm.fit(model, network("01 02 12 23 24 34")), best.x, -best.fun)
    assert_fit(jm.fit(model, network("", 5), target=[6, 2]), best.x, -best.fun)


def curved_log_likelihood(ties):
    a = all_graphs(pairs(6), False)
    counts = np.stack([total(a * (a @ a == k)) / 2 for k in range(5)], -1)
    code = (np.isin(pairs(6) @ [10, 1], list(map(int, ties.split()))) << np.arange(15)).sum()
    rows, number = np.unique(counts - counts[code], axis=0, return_counts=True)
    return lambda t: -logsumexp(rows @ (t[0] + t[1] * geometric(np.arange(5), t[2])), b=number)


@pytest.mark.parametrize("ties", ["01 02 12 23 34", "01 02 12 23 13 45"])
def test_a_decay_is_estimated(ties):
    truth = curved_log_likelihood(ties)
    bounds = [(None, None), (None, None), (0, None)]
    peaks = [minimize(lambda t: -truth(t), [0, 1, x], tol=1e-13, bounds=bounds) for x in (0, 2)]
    best = min(peaks, key=lambda peak: peak.fun)
    fit = jm.fit(jm.ERGM("edges + gwesp"), network(ties, 6))
    assert_fit(fit, best.x, -best.fun)
    assert (fit.stderr > 0.1).all()


@pytest.mark.parametrize(
    ("ties", "runaway"),
    [
        ("01 12 23", [0, -1, NAN]),
        ("01 03 04 12 23 34", [0, 0, 1]),
        ("01 04 12 14 15 23 34", [0, 0, 1]),
        ("01 02 12 34 35 45 03 13", [-1, 1, NAN]),
    ],
)
def test_curved_boundaries(ties, runaway):
    truth = curved_log_likelihood(ties)
    found = jm.fit(jm.ERGM("edges + gwesp"), network(ties, 6)).outcome
    np.testing.assert_array_equal(found.runaway, runaway)
    assert found.loglik == pytest.approx(
        truth(np.minimum(found.estimate.theta, [INF, INF, 18])), abs=1e-5
    )


def test_targets():
    nodes = network("", 7)
    for target in ([10, 3], {"triangle": 3, "edges": 10}):
        assert_fit(jm.fit(TRIANGLES, nodes, target=target), [0.38497931, -0.45038130], -14.36500140)
    model, nodes = jm.ERGM("edges + nodematch('group')"), network("", attributes=GROUPS)
    assert_fit(
        jm.fit(model, nodes, target=[3.5, 2]), [logit(1.5 / 9), logit(2 / 6) - logit(1.5 / 9)]
    )
    assert_fit(jm.fit(model, nodes, target=[3, 3]), [-INF, INF], 6 * np.log(0.5))


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("edges + triangle", {"target": [3, 5]}, "no average of states"),
        ("edges + nodematch('group')", {"target": [3, 4]}, "no average of states"),
        ("edges", {"target": [16]}, "no average of states"),
        ("edges", {"target": [1, 2]}, "target needs one finite number for each of: edges"),
        ("edges", {"target": [NAN]}, "finite number"),
        ("edges", {"target": {"edge": 1}}, "Did you mean 'edges'"),
        ("edges + gwesp", {"target": [3, 1]}, "fixed=TRUE"),
        ("edges", {"method": "MPLE"}, "pseudo_likelihood"),
        ("edges", {"method": "exakt"}, "Did you mean 'exact'"),
    ],
)
def test_bad_arguments(formula, options, message):
    with pytest.raises(jm.InputError, match=message):
        jm.fit(jm.ERGM(formula), network("", attributes=GROUPS), **options)


def test_insisting_on_an_exact_fit_explains_the_limits():
    with pytest.raises(jm.InputError, match=r"out of reach.*21"):
        jm.fit(TRIANGLES, network("01", 8), method="exact")


def test_sampling_can_be_forced():
    fit = jm.fit(TRIANGLES, network("01 02 12 23"), method="mcmc")
    assert fit.steps > 0
    assert (abs(fit.coef - [1.27500912, -0.64683968]) < 0.25 * fit.stderr).all()
