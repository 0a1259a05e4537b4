"""Fit a normal population to its members' likelihoods, by expanding each where its mass is.

A member's likelihood is expanded at its posterior mean, and not at its own maximum, which may be
far off or infinite. The slope is averaged over the posterior to second order, as in Laplace's
method, which removes the bias that skewed likelihoods would give.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxmle.estimation.exact_likelihoods import Likelihood, Summed, log_sum_exp
from jaxmle.estimation.mixed import Population, Sites, restricted, within

REACH = 0.5
"""The posterior standard deviations over which the skew is measured."""
LEAST_EFFICIENCY = 0.3
MOST_ITERATIONS = 200


class Known(NamedTuple):
    """What is known of a member's log-likelihood, as a function of the step from `origin`."""

    origin: np.ndarray
    likelihood: Likelihood
    sampled: bool

    def efficiency(self, theta: np.ndarray) -> float:
        """The share of the draws that their importance weights keep at θ."""
        own = self.likelihood
        if not self.sampled or not isinstance(own, Summed):
            return 1.0
        tilt = own.rows @ (theta - self.origin)
        samples = [tilt[base == 0] for base in (own.base, own.seen) if base is not None]
        return min(np.exp(2 * log_sum_exp(x) - log_sum_exp(2 * x)) / len(x) for x in samples)

    def site(self, centre: np.ndarray, root: np.ndarray) -> tuple[np.ndarray, ...]:
        """The expansion for a posterior with this mean and this root of its covariance."""
        step = centre - self.origin
        slope, information = self.likelihood.derivatives(step)
        around = [step + sign * REACH * column for column in root.T for sign in (1, -1)]
        skew = sum(self.likelihood.derivatives(point)[0] - slope for point in around)
        if self.likelihood.resolution():  # with missing data, a likelihood may curve upward
            unit = np.sqrt(np.abs(np.diag(information))) + 1e-100
            values, vectors = np.linalg.eigh(information / np.outer(unit, unit))
            information = (vectors * np.maximum(values, 0)) @ vectors.T * np.outer(unit, unit)
        return centre, slope + skew / (2 * REACH**2), information

    def toward(self, site: Sites, aim: np.ndarray) -> np.ndarray:
        """As much of the way to `aim` as the expansion and the draws can be trusted for."""
        step, start = aim - site.centre, site.centre - self.origin
        here = self.likelihood.value(start)
        for _ in range(40):
            bend = step @ site.information @ step / 2
            miss = self.likelihood.value(start + step) - here - site.slope @ step + bend
            if miss > -0.5 - bend / 2 and self.efficiency(site.centre + step) > LEAST_EFFICIENCY:
                break
            step = step / 2
        return site.centre + step


def expanded(members: Sequence[Known], centres: np.ndarray, roots: np.ndarray) -> Sites:
    """Every member's `site`."""
    sites = [member.site(*own) for member, *own in zip(members, centres, roots, strict=True)]
    return Sites(*map(np.array, zip(*sites, strict=True)))


def settled(
    members: Sequence[Known],
    centres: np.ndarray,
    designs: np.ndarray,
    random: np.ndarray,
    tolerance: float,
) -> tuple[Sites, Population] | None:
    """Expand and fit in turn, until no member moves by `tolerance` standard errors; else None."""
    sites = expanded(members, centres, np.zeros((*centres.shape, 0)))
    between, pace, previous = within(sites), 1.0, np.inf
    for count in range(MOST_ITERATIONS):
        found = restricted(sites, designs, random, between)
        between = found.root @ found.root.T
        aims = zip(members, zip(*sites, strict=True), found.means, strict=True)
        steps = np.array([own.toward(Sites(*site), aim) for own, site, aim in aims]) - sites.centre
        metric = sites.information + sites.information.mean(0)
        longest = np.sqrt(np.einsum("ki,kij,kj->k", steps, metric, steps).max())
        if count and longest < tolerance:
            return sites, found
        pace = max(pace / 2, 0.1) if longest > previous else min(1.2 * pace, 1)
        sites, previous = expanded(members, sites.centre + pace * steps, found.roots), longest
    return None
