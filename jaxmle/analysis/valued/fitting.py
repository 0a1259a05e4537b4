"""Estimate a valued model, or the two parts of a hurdle model one after the other."""

from typing import Any

import numpy as np

from jaxmle.analysis import exact, sampled
from jaxmle.analysis.driver import Run
from jaxmle.analysis.progress import Progress
from jaxmle.analysis.results import Outcome
from jaxmle.analysis.valued.exact import Submodel, proper, solved, stated
from jaxmle.core.errors import DegenerateError, InputError
from jaxmle.core.family import Problem, observed_statistics
from jaxmle.estimation.local import Estimate
from jaxmle.networks.ergm import ERGM
from jaxmle.networks.valued.counts import CountFamily
from jaxmle.networks.valued.family import ValuedFamily
from jaxmle.networks.valued.hurdle import LogWeights
from jaxmle.networks.valued.tables import outweighing


def parts(model: ERGM, problem: Problem) -> tuple[Problem, Problem]:
    """A hurdle model's problems of which ties there are, and of their log weights."""
    return model.presence.bind(problem.data._binary()), model.weights_on(problem.data)


def estimate(
    model: Any,
    problem: Problem,
    method: str,
    seed: int,
    precision: float,
    start: Run | np.ndarray | None,
    optimizer: Any,
    deadline: float,
    progress: Progress,
) -> Outcome:
    """As `sampled.estimate`, but exact where `method` allows and it can be. Needs float64 on."""

    def one(part: Problem, start: Run | np.ndarray | None, seed: int) -> Outcome:
        found = None if method == "mcmc" else exactly(part)
        if found is None and method == "exact":
            raise InputError(
                f"the exact likelihood is out of reach ({problem.description}). It needs terms "
                "that leave the dyads independent, and not too many kinds of dyad or values. Use "
                "fit with method='auto'."
            )
        if found is None:
            found = sampled.estimate(part, seed, precision, start, optimizer, deadline, progress)
            check_proper(part, found.estimate.theta)
            _check_complete(part, found)
        return found

    if not problem.family.parameters:
        raise InputError("every term is an offset, so there is nothing to fit. Use jm.simulate.")
    if not model.is_hurdle:
        return one(problem, start, seed)
    if not len(problem.data.ties):
        raise InputError("the network has no tie, so it has no weight to fit a hurdle model to")
    ties, weights = parts(model, problem)
    starts: Any = [None, None]
    if isinstance(start, Run):
        starts = [None, start] if isinstance(start.family, LogWeights) else [start, None]
    elif start is not None:
        starts = np.split(start, [ties.family.parameters])
    return _joined([one(ties, starts[0], seed), one(weights, starts[1], seed ^ 1)], ties, weights)


def exactly(problem: Problem) -> Outcome | None:
    """The exact estimate of a valued model or of a part of a hurdle model, if it is in reach."""
    family = problem.family
    if not isinstance(family, ValuedFamily):
        form = problem.exact()
        return None if form is None else exact.estimate(problem, form)
    if not family.separable:
        return None
    offsets, free = np.zeros(len(problem.names)), np.ones(len(problem.names), bool)
    offsets[list(problem.offsets)], free[list(problem.offsets)] = list(problem.offsets.values()), 0
    terms, basis = np.ones(len(family.terms), bool), np.eye(len(free))[:, free]
    try:
        found = solved(family, Submodel(terms, offsets, basis, problem.parameter_names))
    except DegenerateError as error:
        raise DegenerateError(
            f"{error} {problem.advice * family.reference.whole}".strip()
        ) from None
    if found is None:
        return None
    errors = Estimate(found.theta, found.cov, np.zeros_like(found.cov))
    return Outcome(errors, found.runaway, loglik=float(found.value))


def check_proper(problem: Problem, theta: np.ndarray) -> None:
    """Raise a `DegenerateError` if a valued model is shown to have no distribution at θ."""
    family = problem.family
    if isinstance(family, ValuedFamily) and not proper(family, exact.natural(family, theta)[0]):
        raise DegenerateError(
            f"there is no such distribution: at {stated(problem.parameter_names, theta)}, ever "
            f"larger weights do not grow less likely. {problem.advice}"
        )


def _check_complete(problem: Problem, found: Outcome) -> None:
    """Raise a `DegenerateError` if a complete network, which no chain reaches, has the mass."""
    family, theta = problem.family, found.estimate.theta
    if not isinstance(family, CountFamily) or family.separable or found.runaway.any():
        return
    eta = exact.natural(family, theta)[0]
    weight = outweighing(family, eta, observed_statistics(family))
    if weight is not None:
        raise DegenerateError(
            f"the model is degenerate: at {stated(problem.parameter_names, theta)}, chains stay "
            "near the data for a while, but nearly all the mass is on networks in which every "
            f"pair of nodes has a weight of about {weight:,.0f}. {problem.advice}"
        )


def _joined(found: list[Outcome], *problems: Problem) -> Outcome:
    """The outcome of two independent parts. The trace of an exact one is NaN."""
    from scipy.linalg import block_diag

    first, second = (outcome.estimate for outcome in found)
    theta = np.concatenate([first.theta, second.theta])
    errors = (block_diag(a, b) for a, b in zip(first[1:], second[1:], strict=True))
    runaway = np.concatenate([outcome.runaway for outcome in found])
    whole = Outcome(Estimate(theta, *errors), runaway, sum(outcome.steps for outcome in found))
    traces = [outcome.trace for outcome in found if outcome.trace is not None]
    if not traces:
        return whole._replace(loglik=sum(outcome.loglik or 0.0 for outcome in found))
    chains, draws = len(traces[0]), min(trace.shape[1] for trace in traces)
    columns = [
        np.full((chains, draws, len(problem.statistic_names)), np.nan)
        if outcome.trace is None
        else outcome.trace[:, :draws]
        for outcome, problem in zip(found, problems, strict=True)
    ]
    return whole._replace(trace=np.concatenate(columns, axis=-1))
