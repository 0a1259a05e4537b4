"""Estimate a valued model, or one part of a hurdle model. All of this needs float64 on."""

import numpy as np

from jaxmle.analysis import exact, sampled
from jaxmle.analysis.arguments import Options
from jaxmle.analysis.progress import Progress
from jaxmle.analysis.results import Outcome
from jaxmle.analysis.valued.exact import Submodel, proper, solved, stated
from jaxmle.core.errors import DegenerateError, InputError
from jaxmle.core.family import Problem, observed_statistics
from jaxmle.networks.valued.counts import CountFamily
from jaxmle.networks.valued.family import ValuedFamily
from jaxmle.networks.valued.tables import outweighing


def estimate(
    problem: Problem, options: Options, seed: int, deadline: float, progress: Progress
) -> Outcome | None:
    """Exactly where the options allow it and it can be done, and else by sampling."""
    precision, method, start, penalty, target, optimizer = options
    if target is not None:
        return None
    found = None if method == "mcmc" or penalty is not None else exactly(problem)
    if found is not None:
        return found
    if method == "exact":
        raise InputError(
            f"the exact likelihood is out of reach ({problem.description}). It needs terms that "
            "leave the dyads independent, and not too many kinds of dyad or values. Use fit with "
            "method='auto'."
        )
    found = sampled.estimate(
        problem, seed, precision, start, optimizer, deadline, progress, penalty
    )
    check(problem, found)
    return found


def exactly(problem: Problem) -> Outcome | None:
    """The exact estimate of a valued model or of a part of a hurdle model, if it is in reach."""
    family = problem.family
    if not isinstance(family, ValuedFamily):
        form = problem.exact()
        return None if form is None else exact.estimate(problem, form)
    if not (family.separable and family.parameters):
        return None
    offsets, free = np.zeros(len(problem.names)), np.ones(len(problem.names), bool)
    offsets[list(problem.offsets)], free[list(problem.offsets)] = list(problem.offsets.values()), 0
    terms, basis = np.ones(len(family.terms), bool), np.eye(len(free))[:, free]
    try:
        found = solved(family, Submodel(terms, offsets, basis, problem.parameter_names))
    except DegenerateError as error:
        advice = problem.advice * family.reference.whole
        raise DegenerateError(f"{error} {advice}".strip()) from None
    return None if found is None else exact.outcome_of(found)


def check_proper(problem: Problem, theta: np.ndarray) -> None:
    """Raise a `DegenerateError` if a valued model is shown to have no distribution at θ."""
    family = problem.family
    if isinstance(family, ValuedFamily) and not proper(family, exact.natural(family, theta)[0]):
        raise DegenerateError(
            f"there is no such distribution: at {stated(problem.parameter_names, theta)}, ever "
            f"larger weights do not grow less likely. {problem.advice}"
        )


def check(problem: Problem, found: Outcome) -> None:
    """The same for a sampled estimate, or if a complete network, out of reach, has the mass."""
    family, theta = problem.family, found.estimate.theta
    check_proper(problem, theta)
    # Under a penalty the model need not be like the data.
    matched = not found.penalised and not found.runaway.any()
    if not isinstance(family, CountFamily) or family.separable or not matched:
        return
    eta = exact.natural(family, theta)[0]
    weight = outweighing(family, eta, observed_statistics(family))
    if weight is not None:
        raise DegenerateError(
            f"the model is degenerate: at {stated(problem.parameter_names, theta)}, chains stay "
            "near the data for a while, but nearly all the mass is on networks in which every "
            f"pair of nodes has a weight of about {weight:,.0f}. {problem.advice}"
        )
