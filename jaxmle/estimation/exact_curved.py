"""Maximise an exact likelihood of θ, in which η(θ) may have offsets and be curved."""

from collections.abc import Callable, Sequence

import numpy as np

from jaxmle.estimation import hull
from jaxmle.estimation.exact import DependentError, Standard, Supremum, maximise
from jaxmle.estimation.exact_likelihoods import Likelihood

FAR = 30.0
"""Here a parameter in which η is not linear, such as a decay, is as good as infinite."""
SCAN = (0, 1e-4, 0.1, 0.25, 1, 1.5, 2, 3, 6)
"""Where to look first, because the likelihood may have several peaks along such a parameter."""
HUGE = 20.0
"""A coefficient that grew by this factor along a ridge runs away. The square shows a ridge."""
NEAR = 1e-8
"""Log-likelihoods that differ by less than this count as equal."""


def supremum(
    tangent: Callable[[np.ndarray], Likelihood], origin: np.ndarray, linear: np.ndarray
) -> Supremum:
    """The supremum of the likelihood. Raises a `DependentError` if no data could determine it.

    `tangent(θ)` is the likelihood of a step from θ, with η taken to be linear there.
    """
    standard = Standard.of(tangent(np.zeros_like(origin) if linear.all() else origin))
    if standard.flat.size:
        raise DependentError(standard.flat)
    if linear.all():
        return maximise(standard)

    def profile(bent: np.ndarray) -> Supremum:
        """The supremum over the linear parameters, given the others."""
        theta = np.zeros_like(origin)
        theta[~linear] = bent
        found = maximise(Standard.of(tangent(theta).transformed(np.eye(len(theta))[:, linear])))
        theta[linear] = found.theta
        runaway = np.zeros_like(theta)
        runaway[linear] = found.runaway
        return found._replace(theta=theta, runaway=runaway)

    def descent(bent: np.ndarray) -> tuple[float, np.ndarray]:
        found = profile(bent)
        return -found.value, -tangent(found.theta).derivatives(0 * origin)[0][~linear]

    from scipy.optimize import minimize

    def tried(bent: np.ndarray, k: int, values: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
        """`bent` with each of these values in place k, and the profile there."""
        points = np.where(np.arange(len(bent)) == k, np.array(values)[:, None], bent)
        return points, np.array([profile(point).value for point in points])

    bent = start = origin[~linear]
    for k in range(len(bent)):
        points, heights = tried(bent, k, (start[k], *SCAN))
        bent = points[np.argmax(heights >= heights.max() - NEAR)]
    bounds, options = [(0, FAR)] * len(bent), {"ftol": 1e-15, "gtol": 1e-10, "maxfun": 50}
    bent = minimize(descent, bent, jac=True, bounds=bounds, options=options).x
    level, limits = profile(bent).value - NEAR, np.zeros(len(bent))
    for k in range(len(bent)):
        ends, heights = tried(bent, k, (0, start[k], FAR))
        down, here, up = heights >= level
        if here and (up or (down and start[k] > 0)):
            bent, limits[k] = ends[1], np.nan
        elif up or down:
            bent, limits[k] = (ends[2], 1) if up else (ends[0], 0)
    found = profile(bent)
    found.runaway[~linear] = limits
    found = _with_errors(found, tangent(found.theta), linear)

    # The supremum may lie at the end of a curved ridge, along which coefficients cancel.
    ordinary = profile(start)
    usual = np.abs(ordinary.theta) + standard.scales
    lost = linear & (found.runaway != 0) & (ordinary.runaway == 0)
    huge = linear & (found.runaway == 0) & (np.abs(found.theta) > HUGE * usual)
    open_ended = ~linear & (found.runaway == 0)
    fall = descent(bent)[1]
    rising = (fall**2 * np.diag(found.cov)[~linear] > NEAR) & ((bent > 0) | (fall < 0))
    vast = (np.abs(found.theta) > HUGE**2 * usual)[huge].any()
    if open_ended[~linear][rising].any() or vast or lost.any():
        found.runaway[open_ended] = np.nan
        found.runaway[huge] = np.sign(found.theta[huge])
    return found


def _with_errors(found: Supremum, tangent: Likelihood, linear: np.ndarray) -> Supremum:
    """Add the covariance, in which the curved parameters that are finite take part."""
    taking_part = np.eye(len(linear))[:, linear | (found.runaway == 0)]
    standard = Standard.of(tangent.transformed(taking_part))
    face = standard.likelihood.on_face(found.face)
    basis, flat = hull.span(face.differences())
    cov, _ = standard.errors(face, basis, np.zeros(len(basis)))
    loose = hull.lengths(taking_part @ standard.moved(flat)) > hull.SLACK
    runaway = np.where(loose & (found.runaway == 0), np.nan, found.runaway)
    return found._replace(cov=taking_part @ cov @ taking_part.T, runaway=runaway)
