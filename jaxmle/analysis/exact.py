"""Estimation without sampling. All of this needs float64 on."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from jaxmle.analysis.arguments import Options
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


def attempt(problem: Problem, options: Options, *_: Any) -> Outcome | None:
    """The estimate for the data or the target, if the options allow it and it is within reach."""
    form = None if options.method == "mcmc" or options.penalty is not None else problem.exact()
    return None if form is None else estimate(problem, form)


def estimate(problem: Problem, form: Form | Separate) -> Outcome:
    """The same, given the problem's exact form."""
    return outcome_of(solved(problem.family, form, problem.parameter_names, problem.target))


def outcome_of(found: Supremum) -> Outcome:
    """An exact estimate has no Monte Carlo error."""
    errors = Estimate(found.theta, found.cov, np.zeros_like(found.cov))
    return Outcome(errors, found.runaway, loglik=float(found.value))


@jax.jit
def _natural(family: Family, theta: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
    return family.natural(theta), jax.jacfwd(family.natural)(theta), family.origin


def natural(family: Family, theta: Any) -> tuple[np.ndarray, np.ndarray]:
    """η(θ) and its Jacobian, in float64 on the host."""
    with jax.enable_x64(True):
        eta, jacobian, _ = _natural(family, np.asarray(theta, float))
    return np.asarray(eta, float), np.asarray(jacobian, float)


def solved(
    family: Family, form: Form | Separate, names: Sequence[str], target: np.ndarray | None = None
) -> Supremum:
    """The supremum over θ of the likelihood that `form` gives for the family's η."""
    if isinstance(form, Separate) and target is not None:
        raise InputError("a pooled model cannot have a target. Pass its networks.")

    def tangent(theta: np.ndarray) -> Any:
        eta, jacobian = natural(family, theta)
        if isinstance(form, Separate):
            return form.tangent(eta, jacobian)
        return likelihood(form, eta, float(family.observations), target).transformed(jacobian)

    origin = np.asarray(_natural(family, np.zeros(len(names)))[2], float)
    return named(tangent, origin, family.linear, names)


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
