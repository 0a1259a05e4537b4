"""A normal population of coefficients, θ_k ~ N(X_k β, Σ), seen through quadratic likelihoods.

Nothing here inverts a member's information or Σ, so either may be singular. Arrays have the
members along their first axis.
"""

from typing import NamedTuple

import numpy as np


class Sites(NamedTuple):
    """l_k(centre + δ) ≈ constant + slope · δ − δ · information δ / 2."""

    centre: np.ndarray
    slope: np.ndarray
    information: np.ndarray

    def each(self) -> list["Sites"]:
        """The members' own."""
        return [Sites(*own) for own in zip(*self, strict=True)]

    def heights(self, thetas: np.ndarray) -> np.ndarray:
        """One member's quadratic at each row of `thetas`."""
        steps = thetas - self.centre
        return steps @ self.slope - (steps @ self.information * steps).sum(1) / 2

    def blended(self, other: "Sites", share: float) -> "Sites":
        """This `share` of the quadratics, and the rest of the `other` ones."""
        centre = share * self.centre + (1 - share) * other.centre
        ours, theirs = (x.slope - _times(x.information, centre - x.centre) for x in (self, other))
        information = share * self.information + (1 - share) * other.information
        return Sites(centre, share * ours + (1 - share) * theirs, information)


class Population(NamedTuple):
    """β and Σ = root rootᵀ, and what follows for each member."""

    root: np.ndarray
    beta: np.ndarray
    cov: np.ndarray
    """Of β, if Σ were known."""
    scores: np.ndarray
    weights: np.ndarray
    """The gradient and the information of each member's marginal likelihood, in X_k β."""
    means: np.ndarray
    roots: np.ndarray
    """θ_k given the data has this mean, and this root of its covariance."""
    value: float
    """The restricted log-likelihood, but for a constant."""


def _times(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return (matrices @ vectors[..., None])[..., 0]


def given(
    sites: Sites, designs: np.ndarray, root: np.ndarray, beta: np.ndarray | None = None
) -> Population:
    """The population with Σ = root rootᵀ, and by default the best β."""
    centre, slope, information = sites
    lower = np.linalg.cholesky(np.eye(root.shape[1]) + root.T @ information @ root)
    roots = root @ np.linalg.inv(lower).mT
    kept = np.eye(len(root)) - information @ roots @ roots.mT
    weights = kept @ information
    total = np.linalg.cholesky((designs.mT @ weights @ designs).sum(0))
    cov = np.linalg.inv(total).T @ np.linalg.inv(total)
    if beta is None:
        beta = cov @ _times(designs.mT @ kept, slope + _times(information, centre)).sum(0)
    away = designs @ beta - centre
    scores = _times(kept, slope - _times(information, away))
    shifts = scores @ root @ root.T
    steps = away + shifts
    height = (steps * (slope - _times(information, steps) / 2)).sum() - (scores * shifts).sum() / 2
    volume = np.log(np.diagonal(lower, axis1=1, axis2=2)).sum() + np.log(np.diag(total)).sum()
    return Population(root, beta, cov, scores, weights, centre + steps, roots, height - volume)


def rise(found: Population, designs: np.ndarray) -> np.ndarray:
    """The gradient of the restricted log-likelihood in Σ."""
    pulls = found.weights @ designs
    return (
        found.scores.T @ found.scores + (pulls @ found.cov @ pulls.mT - found.weights).sum(0)
    ) / 2


def lessened(information: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """`information` less `noise`, but in no direction below zero or a tenth of what it was."""
    unit = np.sqrt(np.abs(np.diag(information)) + np.abs(np.diag(noise))) + 1e-100
    values, vectors = np.linalg.eigh(information / np.outer(unit, unit))
    values, vectors = values[values > 1e-10], vectors[:, values > 1e-10]
    whitening = vectors / np.sqrt(values) / unit[:, None]
    lost, axes = np.linalg.eigh(whitening.T @ noise @ whitening)
    root = unit[:, None] * vectors * np.sqrt(values) @ axes
    return root * np.maximum(1 - lost, 0.1) @ root.T


def within(sites: Sites) -> np.ndarray:
    """The covariance of a typical member's own estimate."""
    return np.linalg.inv(sites.information.mean(0))


def unit_of(sites: Sites, random: np.ndarray, between: np.ndarray, share: float) -> np.ndarray:
    """A root of Σ plus a share of the noise, in the `random` coefficients alone."""
    chosen = np.eye(len(random))[:, random]
    return chosen @ np.linalg.cholesky(chosen.T @ (between + share * within(sites)) @ chosen)


def restricted(
    sites: Sites, designs: np.ndarray, random: np.ndarray, guess: np.ndarray
) -> Population:
    """Maximise the restricted likelihood (REML) over Σ, starting near the `guess` at it."""
    from scipy.optimize import minimize

    # From a singular Σ the gradient in its root would never lead out.
    unit, lower = unit_of(sites, random, guess, 0.1), np.tri(random.sum(), dtype=bool)

    def at(entries: np.ndarray) -> Population:
        factor = np.zeros(lower.shape)
        factor[lower] = entries
        return given(sites, designs, unit @ factor)

    def descent(entries: np.ndarray) -> tuple[float, np.ndarray]:
        found = at(entries)
        slope = 2 * (unit.T @ rise(found, designs) @ found.root)[lower]
        return -found.value / len(designs), -slope / len(designs)

    start = np.eye(len(lower))[lower]
    return at(minimize(descent, start, jac=True, method="BFGS", options={"gtol": 1e-7}).x)
