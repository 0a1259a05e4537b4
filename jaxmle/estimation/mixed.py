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


def within(sites: Sites) -> np.ndarray:
    """The covariance of a typical member's own estimate."""
    return np.linalg.inv(sites.information.mean(0))


def _unit(sites: Sites, random: np.ndarray, between: np.ndarray, share: float) -> np.ndarray:
    """A root of Σ plus a share of the noise, in the `random` coefficients alone."""
    chosen = np.eye(len(random))[:, random]
    return chosen @ np.linalg.cholesky(chosen.T @ (between + share * within(sites)) @ chosen)


def restricted(
    sites: Sites, designs: np.ndarray, random: np.ndarray, guess: np.ndarray
) -> Population:
    """Maximise the restricted likelihood (REML) over Σ, starting near the `guess` at it."""
    from scipy.optimize import minimize

    # From a singular Σ the gradient in its root would never lead out.
    unit, lower = _unit(sites, random, guess, 0.1), np.tri(random.sum(), dtype=bool)

    def at(entries: np.ndarray) -> Population:
        factor = np.zeros(lower.shape)
        factor[lower] = entries
        return given(sites, designs, unit @ factor)

    def descent(entries: np.ndarray) -> tuple[float, np.ndarray]:
        found = at(entries)
        pulls = found.weights @ designs
        rise = found.scores.T @ found.scores + (pulls @ found.cov @ pulls.mT - found.weights).sum(0)
        return -found.value / len(designs), -(unit.T @ rise @ found.root)[lower] / len(designs)

    start = np.eye(len(lower))[lower]
    return at(minimize(descent, start, jac=True, method="BFGS", options={"gtol": 1e-7}).x)


class Errors(NamedTuple):
    cov: np.ndarray
    """Of β."""
    dof: np.ndarray
    members: np.ndarray
    """The mean squared error of each entry of `Population.means`."""


def errors(sites: Sites, designs: np.ndarray, random: np.ndarray, found: Population) -> Errors:
    """Errors that allow for Σ being estimated.

    Those of β are Kenward and Roger's (1997), and those of the members Prasad and Rao's (1990).
    """
    between, cov, weights = found.root @ found.root.T, found.cov, found.weights
    unit = _unit(sites, random, between, 1)
    first, second = np.tril_indices(unit.shape[1])
    basis = np.einsum("ia,ja->aij", unit[:, first], unit[:, second])
    basis, pulls = basis + basis.mT, weights @ designs
    moved = np.stack([(pulls.mT @ direction @ pulls).sum(0) for direction in basis])

    # The information about Σ, in that basis, and its inverse.
    leaning = weights - 2 * pulls @ cov @ pulls.mT
    products = np.einsum("kij,kmn->ijmn", leaning, weights, optimize=True)
    information = np.einsum("ijmn,ajm,bni->ab", products, basis, basis, optimize=True)
    information += np.einsum("aij,bji->ab", cov @ moved, cov @ moved)
    spread = np.linalg.inv(information / 2 + 1e-9 * np.eye(len(basis)))

    wobble = np.einsum("ab,aij,bmn->ijmn", spread, basis, basis, optimize=True)
    wobble = np.einsum("ijmn,kjm->kin", wobble, weights, optimize=True)
    excess = (pulls.mT @ wobble @ pulls).sum(0)
    excess -= np.einsum("ab,aij,bjm->im", spread, moved @ cov, moved, optimize=True)
    changes = np.diagonal(cov @ moved @ cov, axis1=1, axis2=2)
    dof = 2 * np.diag(cov) ** 2 / np.maximum((changes * (spread @ changes)).sum(0), 1e-300)

    left = np.eye(len(between)) - between @ weights
    squares = found.roots @ found.roots.mT
    squares += left @ (designs @ cov @ designs.mT + 2 * wobble) @ left.mT
    return Errors(cov + 2 * cov @ excess @ cov, dof, np.diagonal(squares, axis1=1, axis2=2))
