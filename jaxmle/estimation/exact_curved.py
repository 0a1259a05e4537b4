"""Maximise an exact likelihood of θ, in which η(θ) may have offsets and be curved."""

from collections.abc import Callable

import numpy as np

from jaxmle.estimation import hull
from jaxmle.estimation.exact import DependentError, Standard, Supremum, maximise
from jaxmle.estimation.exact_likelihoods import Likelihood

LOW, FAR = -10.0, 30.0
"""Here a parameter in which η is not linear, such as a decay, is as good as infinite."""
HUGE = 50.0
"""A coefficient this large, for a statistic of size 1, only cancels another."""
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

    start, options = origin[~linear], {"ftol": 1e-15, "gtol": 1e-10}
    bounds = [(LOW, FAR)] * len(start)
    bent = minimize(descent, start, jac=True, bounds=bounds, options=options).x
    level, limits = profile(bent).value - NEAR, np.zeros(len(bent))
    for k in range(len(bent)):
        ends = [np.where(np.arange(len(bent)) == k, end, bent) for end in (LOW, start[k], FAR)]
        down, here, up = (profile(end).value >= level for end in ends)
        if here and (up or down):
            bent, limits[k] = ends[1], np.nan
        elif up or down:
            bent, limits[k] = (ends[2], 1) if up else (ends[0], -1)
    found = profile(bent)
    found.runaway[~linear] = limits
    return _with_errors(found, tangent(found.theta), linear)


def _with_errors(found: Supremum, tangent: Likelihood, linear: np.ndarray) -> Supremum:
    """Add the covariance, in which the curved parameters that are finite take part."""
    taking_part = np.eye(len(linear))[:, linear | (found.runaway == 0)]
    standard = Standard.of(tangent.transformed(taking_part))
    face = standard.likelihood.on_face(found.face)
    basis, flat = hull.span(face.differences())
    cov, _ = standard.errors(face, basis, np.zeros(len(basis)))
    loose = hull.lengths(taking_part @ standard.moved(flat)) > hull.SLACK
    runaway = np.where(loose & (found.runaway == 0), np.nan, found.runaway)
    cov = taking_part @ cov @ taking_part.T
    slope = tangent.derivatives(0 * found.theta)[0]
    if (rising := ~linear & (runaway == 0) & (slope**2 * np.diag(cov) > NEAR)).any():
        # The supremum lies at the end of a curved ridge, along which coefficients cancel.
        huge = linear & (np.abs(found.theta) > HUGE * taking_part @ standard.scales)
        runaway = np.where(rising, np.nan, np.where(huge, np.sign(found.theta), runaway))
    return found._replace(cov=cov, runaway=runaway)
