"""Estimation without sampling. All of this needs float64 on."""

from collections.abc import Callable, Sequence

import jax
import numpy as np

from jaxmle.analysis.collinear import collinear_error
from jaxmle.analysis.results import Outcome
from jaxmle.core.errors import InputError
from jaxmle.core.exact import Form
from jaxmle.core.family import Family, Problem
from jaxmle.estimation.exact import DependentError, Supremum
from jaxmle.estimation.exact_curved import supremum
from jaxmle.estimation.exact_likelihoods import Likelihood, likelihood
from jaxmle.estimation.joint import Separate
from jaxmle.estimation.local import Estimate


def out_of_reach(problem: Problem) -> InputError:
    """The error for a problem that has no exact form."""
    return InputError(
        f"the exact likelihood is out of reach ({problem.description}). An ERGM needs at most 21 "
        "free dyads, or independent dyads and at most a few thousand kinds of node; and "
        "constraints may only fix dyads. Use fit with method='auto'."
    )


def estimate(problem: Problem, form: Form) -> Outcome:
    """The maximum likelihood estimate for the data, or for the problem's target."""
    found = solved(problem.family, form, problem.parameter_names, problem.target)
    errors = Estimate(found.theta, found.cov, np.zeros_like(found.cov))
    return Outcome(errors, found.runaway, loglik=float(found.value))


@jax.jit
def _natural(family: Family, theta: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
    return family.natural(theta), jax.jacfwd(family.natural)(theta), family.origin


def natural(family: Family, theta: np.ndarray) -> list[np.ndarray]:
    """η(θ), its Jacobian and the family's origin, from one compiled function."""
    return [np.asarray(array, float) for array in _natural(family, theta)]


def solved(
    family: Family, form: Form, names: Sequence[str], target: np.ndarray | None = None
) -> Supremum:
    """The supremum over θ of the likelihood that `form` gives for the family's η."""

    def tangent(theta: np.ndarray) -> Likelihood:
        eta, jacobian, _ = natural(family, theta)
        if isinstance(form, Separate) and target is None:
            return form.tangent(eta, jacobian)
        return likelihood(form, eta, float(family.observations), target).transformed(jacobian)

    return named(tangent, natural(family, np.zeros(len(names)))[2], family.linear, names)


def named(
    tangent: Callable[[np.ndarray], Likelihood],
    origin: np.ndarray,
    linear: np.ndarray,
    names: Sequence[str],
) -> Supremum:
    """`supremum`, with the names of any collinear parameters in its error."""
    try:
        return supremum(tangent, origin, linear)
    except DependentError as error:
        raise collinear_error([names[k] for k in error.positions]) from None
