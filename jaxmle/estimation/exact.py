"""Maximise an exact likelihood, or find the face on which it has its supremum."""

from typing import Any, NamedTuple

import numpy as np

from jaxmle.estimation import hull
from jaxmle.estimation.exact_likelihoods import NEGLIGIBLE, Likelihood, scaled

VANISHED = -30.0
"""The log of an expected count that no simulation will notice."""


class Supremum(NamedTuple):
    """Where a likelihood is highest. `theta` is finite, if far out; `runaway` gives its limit."""

    theta: np.ndarray
    cov: np.ndarray
    runaway: np.ndarray
    value: float
    face: np.ndarray
    """The likelihood's rows that keep their weight."""


class DependentError(Exception):
    """The likelihood is flat along a combination of the parameters at these `positions`."""

    def __init__(self, flat: np.ndarray) -> None:
        # Eliminate until one dependency is left, which is the easiest to act on.
        while flat.shape[1] > 1:
            last = np.flatnonzero(hull.lengths(flat) > hull.SLACK)[-1]
            flat = flat @ hull.span(flat[last : last + 1])[1]
        self.positions = np.flatnonzero(np.abs(flat[:, 0]) > hull.SLACK).tolist()


class Standard(NamedTuple):
    """A likelihood of β, in which no statistic has units: θ = scales · (mixing β)."""

    likelihood: Likelihood
    scales: np.ndarray
    mixing: np.ndarray
    flat: np.ndarray
    """The directions of θ / scales that change no probability, which β leaves out."""

    @staticmethod
    def of(likelihood: Likelihood) -> "Standard":
        length = hull.lengths(likelihood.differences().T)
        scales = np.sqrt(max(likelihood.rows.shape[0], 1)) / np.where(length > 0, length, 1)
        likelihood = likelihood.transformed(np.diag(scales))
        values, vectors = hull.axes(likelihood.differences())
        flat, kept = vectors[:, values == 0], values > 0
        if kept.all() and not isinstance(likelihood.rows, np.ndarray):
            return Standard(likelihood, scales, np.eye(len(scales)), flat)
        mixing = vectors[:, kept] / values[kept] * values.max(initial=0)
        return Standard(likelihood.transformed(mixing), scales, mixing, flat)

    def moved(self, directions: np.ndarray) -> np.ndarray:
        """An orthonormal basis of θ / scales for these directions of β and the flat ones."""
        return np.linalg.qr(np.hstack([self.flat, self.mixing @ directions]))[0]

    def errors(self, face: Likelihood, basis: np.ndarray, beta: np.ndarray) -> tuple[Any, Any]:
        """The inverse information on a face, and the directions in it that missing data hide."""
        values, vectors = np.linalg.eigh(basis.T @ face.derivatives(beta)[1] @ basis)
        vectors, hidden = basis @ vectors, values <= face.resolution()
        root = self.scales[:, None] * (self.mixing @ vectors[:, ~hidden]) / np.sqrt(values[~hidden])
        return root @ root.T, self.moved(vectors[:, hidden])


def maximise(standard: Standard) -> Supremum:
    """The supremum of a likelihood, over the parameters that it depends on.

    Those that it does not determine have a `runaway` of NaN.
    """
    size, mixing = standard.mixing.shape[1], standard.mixing
    top = _climb(standard.likelihood, np.eye(size))
    cov, hidden = standard.errors(top.likelihood, top.basis, top.beta)
    runaway = np.zeros(len(mixing))
    if top.cones:
        flat = hull.span(top.basis.T)[1]
        moving = hull.lengths(np.linalg.qr(mixing @ flat)[0]) > hull.SLACK
        cone, inside = np.vstack([hull.within(rows, flat) for rows, _ in top.cones]), np.zeros(size)
        for rows, direction in top.cones:
            inside += (1 + 2 * ((rows @ inside) / -(rows @ direction)).max(initial=0)) * direction
        runaway[moving] = hull.limits(cone, inside @ flat, (mixing @ flat)[moving])
    runaway[(hull.lengths(hidden) > hull.SLACK**0.5) & (runaway == 0)] = np.nan
    value = top.likelihood.value(top.beta)
    return Supremum(standard.scales * (mixing @ top.beta), cov, runaway, value, top.face)


class _Top(NamedTuple):
    beta: np.ndarray
    likelihood: Likelihood
    """The limit on the face."""
    basis: np.ndarray
    """The directions in which that varies."""
    face: np.ndarray
    cones: list[tuple[Any, np.ndarray]]
    """The steps from face to face, last first: the signed rows left behind, and the direction."""


def _climb(likelihood: Likelihood, basis: np.ndarray) -> _Top:
    """Newton's method. Unless that proves a maximum, look for a face and go on there."""
    everything = np.ones(likelihood.rows.shape[0], bool)
    beta, proved = _newton(likelihood, basis, likelihood.guess(basis), patient=False)
    if proved:
        return _Top(beta, likelihood, basis, everything, [])
    anchored = likelihood.anchored(beta)
    signs = anchored.signs()
    # The linear program is far smaller if the rows that kept their weight are known to stay.
    for guess in (signs * (anchored.log_surplus(beta, everything) < np.log(NEGLIGIBLE)), signs):
        direction, face = hull.recession(anchored.rows, guess)
        if not face.all():
            break
    else:
        beta = _newton(likelihood, basis, beta, patient=True)[0]
        return _Top(beta, likelihood, basis, everything, [])
    limit = anchored.on_face(face)
    top = _climb(limit, hull.span(limit.rows)[0])
    left = scaled(anchored.rows[~face], signs[~face])
    surplus = anchored.log_surplus(top.beta, face)[~face] + np.log(left.shape[0])
    beta = top.beta + ((surplus - VANISHED) / -(left @ direction)).max(initial=0) * direction
    face[face.copy()] = top.face
    return top._replace(beta=beta, face=face, cones=[*top.cones, (left, direction)])


def _newton(
    likelihood: Likelihood, basis: np.ndarray, beta: np.ndarray, patient: bool
) -> tuple[np.ndarray, bool]:
    """The point reached, and whether a maximum is proved to exist.

    It does if a step changes no log-probability by 1: to first order that step gives every state
    a positive weight, under which the statistics have the observed mean.
    """
    if not basis.size:
        return beta, True
    value, previous = likelihood.value(beta), np.inf
    for _ in range(500 if patient else 80):
        gradient, information = likelihood.derivatives(beta)
        values, vectors = np.linalg.eigh(basis.T @ information @ basis)
        largest = np.abs(values).max()
        curvature = np.maximum(np.abs(values), 1e-14 * largest + 1e-40)
        step = basis @ (vectors @ (gradient @ basis @ vectors / curvature))
        promise, reach = gradient @ step, np.abs(likelihood.rows @ step).max()
        at_noise = promise < 1e-18 or previous <= promise < 1e-10
        if reach < 1e-6 or (patient and at_noise):
            return beta + step * (reach < 1), values[0] > 1e-10 * largest + 1e-30
        if previous / 100 < promise < 1e-7 and not patient:
            break
        share, noise = 1.0, 1e-13 * (1 + abs(value))
        while (new := likelihood.value(beta + share * step)) < value + share * promise / 4 - noise:
            share /= 2
        beta, value, previous = beta + share * step, new, promise
    return beta, False
