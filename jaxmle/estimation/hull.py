"""Where the data lie in the convex hull of the statistics (Geyer 2009).

On a face of the hull the likelihood never falls along some directions, which form a cone.
"""

from typing import Any

import numpy as np

from jaxmle.estimation.exact_likelihoods import gram, scaled

SLACK = 1e-7
"""Unit vectors with a product below this count as perpendicular."""
BATCH = 500


def lengths(rows: Any) -> np.ndarray:
    """The length of each row of a dense or a sparse matrix."""
    return np.sqrt((rows * rows) @ np.ones(rows.shape[1]))


def _unit(rows: Any) -> Any:
    length = lengths(rows)
    return scaled(rows, 1 / np.where(length > 0, length, np.inf))


def axes(rows: Any) -> tuple[np.ndarray, np.ndarray]:
    """The singular values of the rows' directions, 0 where they are noise, and their axes."""
    rows, size = _unit(rows), rows.shape[1]
    if isinstance(rows, np.ndarray):
        square = np.linalg.qr(np.vstack([rows, np.zeros((size, size))]), "r")
        _, values, vectors = np.linalg.svd(square)
        return np.where(values > 1e-10 * values.max(initial=0), values, 0), vectors.T
    values, vectors = np.linalg.eigh(gram(rows, np.ones(rows.shape[0])))
    return np.sqrt(np.where(values > 1e-13 * values.max(initial=0), values, 0)), vectors


def span(rows: Any) -> tuple[np.ndarray, np.ndarray]:
    """Orthonormal bases of the space that the rows span, and of the rest."""
    values, vectors = axes(rows)
    return vectors[:, values > 0], vectors[:, values == 0]


def within(rows: Any, basis: np.ndarray) -> np.ndarray:
    """The directions of the rows in an orthonormal basis, or 0 for those perpendicular to it."""
    projected = _unit(rows) @ basis
    return _unit(projected * (lengths(projected) > SLACK)[:, None])


def _furthest(cone: np.ndarray, aim: np.ndarray) -> np.ndarray:
    """Maximise aim · δ subject to cone δ ≤ 0 and |δ| ≤ 1, adding constraints as they are broken."""
    from scipy.optimize import linprog

    active = np.arange(0, len(cone), len(cone) // BATCH + 1)
    options = {"primal_feasibility_tolerance": SLACK / 100}
    while True:
        best = linprog(-aim, cone[active], np.zeros(len(active)), bounds=(-1, 1), options=options).x
        excess = cone @ best
        excess[active] = 0
        broken = np.flatnonzero(excess > SLACK / 100)
        if not len(broken):
            return best
        active = np.concatenate([active, broken[np.argsort(-excess[broken])[:BATCH]]])


def recession(rows: Any, signs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A δ with sign · row δ < 0 for as many rows as can be, and a mask of the others: the face.

    For those row δ = 0, as it must be wherever the sign is 0.
    """
    free, face = span(rows[signs == 0])[1], np.ones(len(signs), bool)
    cone = within(scaled(rows[signs != 0], signs[signs != 0]), free)
    direction, level = np.zeros(free.shape[1]), np.ones(len(cone), bool)
    while cone[level].any():
        further = _furthest(cone, -cone[level].mean(0))
        below = level & (cone @ further < -SLACK)
        if not below.any():
            break
        direction, level = direction + further, level & ~below
    face[signs != 0] = level
    return free @ direction, face


def limits(cone: np.ndarray, inside: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """The sign of each coefficient · δ, if it is the same for all δ with cone δ < 0; else NaN.

    `inside` is one such δ. A coefficient that can run away alone keeps the sign with which it does.
    """
    coefficients, cone = _unit(coefficients), np.unique(cone.round(12), axis=0)
    signs = np.where(coefficients @ inside > 0, 1.0, -1.0)
    against = -signs[:, None] * coefficients
    # A coefficient that is itself a side of the cone needs no linear program.
    for k in np.flatnonzero([(cone @ aim).max() < 1 - 1e-14 for aim in against]):
        if against[k] @ _furthest(cone, against[k]) > SLACK:
            signs[k] = _sign_alone(cone, coefficients, int(k))
    return signs


def _sign_alone(cone: np.ndarray, coefficients: np.ndarray, k: int) -> float:
    """The sign with which coefficient k can move in the cone while the others stay, or NaN."""
    wanted = np.arange(len(coefficients)) == k
    direction = np.linalg.lstsq(coefficients, wanted.astype(float))[0]
    if np.abs(coefficients @ direction - wanted).max() < SLACK:
        for sign in (1.0, -1.0):
            if (sign * cone @ direction).max() < SLACK * np.linalg.norm(direction):
                return sign
    return np.nan


def on_boundary(points: np.ndarray) -> np.ndarray:
    """Which points lie on the boundary of their convex hull, which must have full dimension."""
    if points.shape[1] == 1:
        return (points[:, 0] == points.min()) | (points[:, 0] == points.max())
    from scipy.spatial import ConvexHull

    points = np.linalg.qr(points - points.mean(0))[0] * len(points) ** 0.5
    found = np.zeros(len(points), bool)
    for facet in np.unique(ConvexHull(points).equations.round(12), axis=0):
        found |= points @ facet[:-1] + facet[-1] > -1e-9
    return found
