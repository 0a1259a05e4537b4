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
from jaxmle.estimation.mixed import Population, Sites, lessened, restricted, within

REACH = 1.0
"""Beyond this many standard errors from where it was drawn, a sample is extrapolated."""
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


def _normaliser(rows: np.ndarray, base: np.ndarray, steps: np.ndarray, sampled: bool) -> Values:
    """log Σ exp(base + rows · step). For a sample it goes on as a parabola beyond `REACH`."""
    rows, base = rows[base > -np.inf], base[base > -np.inf]
    tilts = steps @ rows.T
    beyond = 1 - REACH / np.maximum(sampled * tilts.std(1, keepdims=True), REACH)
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


def _summed(own: Summed, steps: np.ndarray, sampled: bool) -> Values:
    model = _normaliser(own.rows, own.base, steps, sampled)
    if own.seen is None:
        return Values(-model.heights, -model.slopes, model.information)
    given = _normaliser(own.rows, own.seen, steps, sampled)
    return Values(
        given.heights - model.heights,
        given.slopes - model.slopes,
        lambda weights: model.information(weights) - given.information(weights),
    )


@cache
def _nodes(count: int, size: int) -> np.ndarray:
    """Evenly spread points of a normal distribution, with exactly its first three moments."""
    from scipy.special import ndtri
    from scipy.stats import qmc

    half = ndtri(qmc.Sobol(size, seed=0).random(count // 2))
    points = np.vstack([half, -half])
    return points @ np.linalg.inv(np.linalg.cholesky(points.T @ points / count)).T


def _efficiency(log_weights: np.ndarray) -> float:
    return np.exp(2 * log_sum_exp(log_weights) - log_sum_exp(2 * log_weights)) / len(log_weights)


class Known(NamedTuple):
    """What is known of a member's log-likelihood, as a function of the step from `origin`."""

    origin: np.ndarray
    likelihood: Likelihood
    sampled: bool

    def _at(self, thetas: np.ndarray) -> Values:
        own, steps = self.likelihood, thetas - self.origin
        return _logit(own, steps) if isinstance(own, Logit) else _summed(own, steps, self.sampled)

    def efficiency(self, theta: np.ndarray) -> float:
        """The share of the draws that their importance weights keep at θ."""
        own = self.likelihood
        if not self.sampled or isinstance(own, Logit):
            return 1.0
        tilt = own.rows @ (theta - self.origin)
        return min(
            _efficiency(tilt[base == 0]) for base in (own.base, own.seen) if base is not None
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
        count = max(min(2**17 // (len(self.likelihood.rows) + 1), 256), 8 * root.shape[1], 32)
        nodes = _nodes(1 << (count - 1).bit_length(), root.shape[1])
        thetas = mean + nodes @ root.T
        found = self._at(thetas)
        log_weights = found.heights - old.heights(thetas)
        while _efficiency(log_weights) < 0.2:  # the old one is far off, so go part of the way
            log_weights = 0.7 * log_weights
        weights = np.exp(log_weights - log_sum_exp(log_weights))
        slope, scale = weights @ found.slopes, np.sqrt(weights)[:, None]
        line = np.linalg.qr(scale * (nodes - weights @ nodes))[0]
        residuals = scale * (found.slopes - slope)
        residuals -= line @ (line.T @ residuals)
        information = lessened(found.information(weights), residuals.T @ residuals)
        return Sites(weights @ thetas, slope, information)

    def toward(self, site: Sites, aim: np.ndarray) -> np.ndarray:
        """As much of the way to `aim` as the quadratic and the draws can be trusted for."""
        thetas = site.centre + np.outer([0, *0.5 ** np.arange(3)], aim - site.centre)
        while True:
            heights, expected = self._at(thetas).heights, site.heights(thetas)
            slack = 1 + np.abs(expected) / 2
            for theta in thetas[heights - heights[0] > expected - slack][1:]:
                if self.efficiency(theta) > min(LEAST_EFFICIENCY, 0.9 * self.efficiency(thetas[0])):
                    return theta
            thetas = site.centre + (thetas - site.centre) / 8


def _stacked(sites: Sequence[Sites]) -> Sites:
    return Sites(*map(np.array, zip(*sites, strict=True)))


def renewed(members: Sequence[Known], sites: Sites, means: np.ndarray, roots: np.ndarray) -> Sites:
    """Every member's `site`."""
    each = zip(members, sites.each(), means, roots, strict=True)
    return _stacked([member.site(*own) for member, *own in each])


def settled(
    members: Sequence[Known],
    centres: np.ndarray,
    designs: np.ndarray,
    random: np.ndarray,
    tolerance: float,
) -> tuple[Sites, Population] | None:
    """Go on until no member moves by `tolerance` standard errors. None if that never happens."""
    sites = _stacked([own.tangent(centre) for own, centre in zip(members, centres, strict=True)])
    between, pace, previous = within(sites), 1.0, 0 * centres
    for count in range(MOST_ITERATIONS):
        try:
            found = restricted(sites, designs, random, between)
        except np.linalg.LinAlgError:  # the spread has grown until no member has any weight
            return None
        between = found.root @ found.root.T
        each = zip(members, sites.each(), found.means, strict=True)
        aims = np.array([member.toward(*own) for member, *own in each])
        steps, centres = aims - centres, aims
        metric = sites.information + sites.information.mean(0)
        lengths, turns, before = (
            np.einsum("ki,kij,kj->k", first, metric, second)
            for first, second in ((steps, steps), (steps, previous), (previous, previous))
        )
        if count > 1 and lengths.max() < (pace * tolerance) ** 2:
            return sites, found
        swinging = count > 1 and turns.sum() < -0.5 * before.sum()
        pace, previous = max(pace / 2, 0.1) if swinging else min(1.2 * pace, 1), steps
        sites = renewed(members, sites, aims, found.roots).blended(sites, pace)
    return None
