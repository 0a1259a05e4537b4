"""Errors that hold even if independent clusters of data differ more than their model allows."""

import numpy as np

ALONE = 1e-6
"""A cluster that leaves less than this share of the information to the others stands alone."""


def sandwich(
    cov: np.ndarray, scores: np.ndarray, informations: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The robust covariance of a maximum likelihood estimate, and each variance's freedom.

    This is the bias-reduced sandwich of Bell and McCaffrey (2002), with their degrees of freedom.
    It takes the model's own `cov`, and each cluster's score and information near the estimate.
    Both results are NaN for a coefficient that depends on what a single cluster determines.
    """
    unit = np.sqrt(np.where(np.diag(cov) > 0, np.diag(cov), 1))
    root = unit[:, None] * _power(cov / np.outer(unit, unit), 0.5, 1e-12)
    root = root @ _power(root.T @ informations.sum(0) @ root, -0.5, ALONE)
    leverages, pulls = root.T @ informations @ root, scores @ root
    pulls = pulls - leverages @ pulls.sum(0)  # as they are at the estimate itself
    rest = np.eye(len(cov)) - leverages
    weights = root @ _power(rest, -0.5, ALONE)
    influences = np.einsum("kij,kj->ki", weights, pulls)

    # Satterthwaite's (tr G)² / tr G², for the covariance G of the clusters' influences.
    shares = weights @ leverages
    own, common = (shares * weights).sum(2), (shares**2).sum(2)
    across = (np.einsum("kia,kib->iab", shares, shares) ** 2).sum((1, 2))
    mean, spread = (own - common).sum(0), (own**2 - 2 * own * common).sum(0) + across
    # Under the model the sandwich is unbiased, but for the parts that single clusters determine.
    known = np.where(mean > (1 - 1e-4) * (root**2).sum(1), 1, np.nan)
    dof = known * mean**2 / np.where(spread > 0, spread, np.nan)
    return influences.T @ influences * np.outer(known, known), dof


def _power(matrices: np.ndarray, exponent: float, least: float) -> np.ndarray:
    """A power of symmetric matrices, in which eigenvalues below `least` count as none."""
    values, vectors = np.linalg.eigh(matrices)
    powers = np.where(values > least, np.maximum(values, least) ** exponent, 0)
    return vectors * powers[..., None, :] @ vectors.swapaxes(-1, -2)
