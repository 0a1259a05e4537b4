"""Fit a normal population to its members' likelihoods, by expectation propagation.

Each likelihood is replaced by the quadratic that gives its member the same posterior mean and
covariance, and the population is fitted to those, in turn. Where that comes to rest, the equations
of the marginal likelihood hold. No member needs a maximum of its own, or a normal shape.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from jaxmle.estimation.exact_likelihoods import Likelihood, Logit, Summed, gram, log_sum_exp
from jaxmle.estimation.mixed import Population, Sites, given, lessened, restricted, unit_of

LEAST_EFFICIENCY = 0.3
MOST_ITERATIONS = 400


class Values(NamedTuple):
    """A log-likelihood at many points."""

    heights: np.ndarray
    slopes: np.ndarray
    information: Callable[[np.ndarray], np.ndarray]
    """Its mean over the points, given their weights."""


def _logit(own: Logit, steps: np.ndarray) -> Values:
    log_odds, sites = own.base + steps @ own.rows.T, own.on + own.off
    softplus = np.logaddexp(0, log_odds)
    chances = np.exp(log_odds - softplus)
    return Values(
        log_odds @ own.on - softplus @ sites,
        (own.on - sites * chances) @ own.rows,
        lambda weights: gram(own.rows, sites * (weights @ (chances * np.exp(-softplus)))),
    )


def _normaliser(rows: np.ndarray, base: np.ndarray, steps: np.ndarray, reach: float) -> Values:
    """log Σ exp(base + rows · step). It goes on as a parabola beyond `reach`."""
    rows, base = rows[base > -np.inf], base[base > -np.inf]
    tilts = steps @ rows.T
    weights = np.exp(base - log_sum_exp(base))
    lengths = np.sqrt((steps @ gram(rows - weights @ rows, weights) * steps).sum(1).clip(0))
    beyond = 1 - 1 / np.maximum(lengths[:, None] / reach, 1)
    logs = base + (1 - beyond) * tilts
    top = logs.max(1, keepdims=True)
    chances = np.exp(logs - top)
    total = chances.sum(1, keepdims=True)
    chances /= total
    means = chances @ rows
    bends = beyond * ((chances * tilts) @ rows - (means * steps).sum(1, keepdims=True) * means)
    return Values(
        (top + np.log(total))[:, 0] + (beyond * steps * (means + bends / 2)).sum(1),
        means + bends,
        lambda weights: gram(rows, weights @ chances) - gram(means, weights),
    )


def _summed(own: Summed, steps: np.ndarray, reach: float) -> Values:
    model = _normaliser(own.rows, own.base, steps, reach)
    if own.seen is None:
        return Values(-model.heights, -model.slopes, model.information)
    seen = _normaliser(own.rows, own.seen, steps, reach)
    return Values(
        seen.heights - model.heights,
        seen.slopes - model.slopes,
        lambda weights: model.information(weights) - seen.information(weights),
    )


@cache
def _nodes(count: int, size: int) -> np.ndarray:
    """Evenly spread points of a normal distribution, with exactly its first three moments."""
    from scipy.special import ndtri
    from scipy.stats import qmc

    half = ndtri(qmc.Sobol(size, seed=0).random(count // 2))
    points = np.vstack([half, -half])
    return points @ np.linalg.inv(np.linalg.cholesky(points.T @ points / count)).T


def _worth(log_weights: np.ndarray) -> float:
    return np.exp(2 * log_sum_exp(log_weights) - log_sum_exp(2 * log_weights))


class Known(NamedTuple):
    """What is known of a member's log-likelihood, as a function of the step from `origin`."""

    origin: np.ndarray
    likelihood: Likelihood
    sample: Summed | None = None
    """The draws one by one, if the likelihood comes from draws."""
    draws: int = 0
    """How many of them are from each point at which they were drawn."""
    reach: float = np.inf
    """In standard errors from the origin. Beyond it, the likelihood is extrapolated."""

    @staticmethod
    def of(origin: np.ndarray, sample: Summed, draws: int, reach: float) -> "Known":
        """From draws, of which equal ones are summed as one."""
        size = np.abs(sample.rows).max(0) + 1e-300
        keys = np.rint(sample.rows / size * 1e9)
        _, first, group = np.unique(keys, axis=0, return_index=True, return_inverse=True)

        def merged(logs: np.ndarray) -> np.ndarray:
            total = np.full(len(first), -np.inf)
            np.logaddexp.at(total, group, logs)
            return total

        seen = None if sample.seen is None else merged(sample.seen)
        summed = sample._replace(rows=sample.rows[first], base=merged(sample.base), seen=seen)
        return Known(origin, summed, sample, draws, reach)

    def _at(self, thetas: np.ndarray) -> Values:
        own, steps = self.likelihood, thetas - self.origin
        return _logit(own, steps) if isinstance(own, Logit) else _summed(own, steps, self.reach)

    def efficiency(self, theta: np.ndarray) -> float:
        """What the sample is worth at θ, as a share of one that was drawn there."""
        if (own := self.sample) is None:
            return 1.0
        tilt = own.rows @ (theta - self.origin)
        return (
            min(_worth(base + tilt) for base in (own.base, own.seen) if base is not None)
            / self.draws
        )

    def tangent(self, centre: np.ndarray) -> Sites:
        """The Taylor expansion at a point."""
        found = self._at(centre[None])
        information = found.information(np.ones(1))
        return Sites(centre, found.slopes[0], lessened(information, 0 * information))

    def site(self, old: Sites, mean: np.ndarray, root: np.ndarray) -> Sites:
        """A better quadratic, given the posterior mean and covariance root of the `old` one.

        By Stein's identity its slope is the posterior mean of the likelihood's, and its
        information the mean information less the variance of the slope around a straight line.
        """
        # A likelihood with many terms is dear, but also nearly quadratic.
        count = max(min(2**16 // (len(self.likelihood.rows) + 1), 256), 8 * root.shape[1], 64)
        nodes = _nodes(1 << (count - 1).bit_length(), root.shape[1])
        thetas = mean + nodes @ root.T
        found = self._at(thetas)
        log_weights = found.heights - old.heights(thetas)
        while _worth(log_weights) < 0.2 * len(
            nodes
        ):  # the old one is far off, so go part of the way
            log_weights = 0.7 * log_weights
        weights = np.exp(log_weights - log_sum_exp(log_weights))
        slope, scale = weights @ found.slopes, np.sqrt(weights)[:, None]
        line = np.linalg.qr(scale * (nodes - weights @ nodes))[0]
        residuals = scale * (found.slopes - slope)
        residuals -= line @ (line.T @ residuals)
        information = lessened(found.information(weights), residuals.T @ residuals)
        return Sites(weights @ thetas, slope, information)

    def toward(self, site: Sites, aim: np.ndarray) -> np.ndarray:
        """As much of the way to `aim` as the quadratic can be trusted for."""
        for _ in range(40):
            thetas = np.array([site.centre, aim])
            expected = site.heights(thetas)[1]
            if np.diff(self._at(thetas).heights) > expected - 1 - abs(expected) / 2:
                break
            aim = (aim + site.centre) / 2
        return aim


def _stacked(sites: Sequence[Sites]) -> Sites:
    return Sites(*map(np.array, zip(*sites, strict=True)))


def renewed(members: Sequence[Known], sites: Sites, means: np.ndarray, roots: np.ndarray) -> Sites:
    """Every member's `site`."""
    each = zip(members, sites.each(), means, roots, strict=True)
    return _stacked([member.site(old, mean, root) for member, old, mean, root in each])


def settled(
    members: Sequence[Known],
    centres: np.ndarray,
    roots: np.ndarray,
    designs: np.ndarray,
    random: np.ndarray,
    tolerance: float,
) -> tuple[Sites, Population] | None:
    """Go on until members move by less than `tolerance` of their mean's error; or return None.

    It starts from posteriors with these means and covariance roots, which may have no columns.
    It stops short once a member leaves the region that its draws cover.
    """
    sites = _stacked([own.tangent(centre) for own, centre in zip(members, centres, strict=True)])
    if roots.size:
        sites = renewed(members, sites, centres, roots)
    root, pace, previous = unit_of(sites, random, np.zeros(()), 1), 1.0, 0 * centres
    for count in range(MOST_ITERATIONS):
        try:
            best = restricted(sites, designs, random, root @ root.T).root
            mixed = np.hstack([(1 - pace) ** 0.5 * root, pace**0.5 * best])
            upper = np.linalg.qr(mixed[random].T).R
            root[random] = upper.T * np.where(np.diag(upper) < 0, -1, 1)
            found = given(sites, designs, root.copy())
        except np.linalg.LinAlgError:  # the spread has grown until no member has any weight
            return None
        if min(map(Known.efficiency, members, found.means)) < LEAST_EFFICIENCY:
            return sites, found
        each = zip(members, sites.each(), found.means, strict=True)
        aims = np.array([member.toward(site, mean) for member, site, mean in each])
        steps, centres = aims - centres, aims
        metric = sites.information + sites.information.mean(0)
        lengths, turns, before = (
            np.einsum("ki,kij,kj->k", first, metric, second)
            for first, second in ((steps, steps), (steps, previous), (previous, previous))
        )
        if count > 1 and len(members) * lengths.max() < tolerance**2:
            return sites, found
        if count > 2 and turns.sum() < -0.5 * before.sum():  # it swings around its rest
            pace *= 0.7
        sites, previous = renewed(members, sites, aims, found.roots).blended(sites, pace), steps
    return None
