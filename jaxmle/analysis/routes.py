"""Choose how to estimate a problem: exactly or by sampling, and by which form of the search."""

from collections.abc import Sized
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxmle.analysis import exact, sampled
from jaxmle.analysis.arguments import in_order, parameters
from jaxmle.analysis.driver import Run
from jaxmle.analysis.kinds import fitted
from jaxmle.analysis.progress import Progress
from jaxmle.analysis.results import Fit
from jaxmle.analysis.spins import estimate as rows
from jaxmle.analysis.valued import fitting as valued
from jaxmle.core.errors import InputError
from jaxmle.core.exact import Form
from jaxmle.core.family import Model, Problem
from jaxmle.core.rows import RowProblem
from jaxmle.networks.ergm import ERGM


class Options(NamedTuple):
    """The arguments of `fit` that say what to estimate, and how."""

    precision: float
    method: str
    init: Any = None
    penalty: Any = None
    target: Any = None
    optimizer: Any = None


def estimate(
    model: Model,
    data: Any,
    problem: Problem,
    options: Options,
    seed: int,
    deadline: float,
    bar: Progress,
) -> Fit:
    """The fit of `problem`, which is `model` bound to `data`."""
    precision, method, start, penalty, target, optimizer = options
    if start is not None and not isinstance(start, Run):
        start = parameters("init", start, problem)
    if target is not None:
        target = _target(target, problem)
    if penalty is not None and method == "exact":
        raise InputError("a fit with penalty= always samples, so method cannot be 'exact'")
    plain = target is None and penalty is None
    with jax.enable_x64(True):
        if isinstance(model, ERGM) and model.reference is not None and plain:
            outcome = valued.estimate(
                model, problem, method, seed, precision, start, optimizer, deadline, bar
            )
            return fitted(model, data, problem, outcome)

        if isinstance(problem, RowProblem):
            # The rest need the few long chains of the general search, which knows no lasso.
            plain, summed = plain and optimizer is None, rows.is_exact(problem, method)
            if plain and (summed or problem.side_by_side):
                watch = rows.Watch(deadline, bar)
                outcome = rows.estimate(problem, summed, seed, precision, start, watch)
                return fitted(model, data, problem, outcome)
            if not plain and (problem.choice or problem.penalty.lasso):
                raise InputError(
                    f"{model!r} cannot be combined with target=, penalty= or optimizer="
                )

        form = None if method == "mcmc" or penalty is not None else problem.exact()
        if form is not None and target is not None:
            problem, form = _aimed(model, data, problem, form, target)
        if form is not None:
            return fitted(model, data, problem, exact.estimate(problem, form))
        if method == "exact":
            raise exact.out_of_reach(problem)

        if target is not None:
            problem = model.aim(data, target, seed)
        outcome = sampled.estimate(
            problem, seed, precision, start, optimizer, deadline, bar, penalty
        )
        valued.check_proper(problem, outcome.estimate.theta)
    if penalty is not None:
        problem = replace(problem, description=f"{problem.description}; penalised")
    return fitted(model, data, problem, outcome)


def _target(given: Any, problem: Problem) -> np.ndarray:
    if not problem.family.linear.all():
        raise InputError("a model with a curved term cannot have a target. Set fixed=TRUE.")
    names, free = problem.statistic_names, problem.parameter_names
    if not problem.offsets or (isinstance(given, Sized) and len(given) == len(names)):
        return in_order("target", given, names)
    # The statistics of offsets bear on no estimate, and may be left out.
    target = np.zeros(len(names))
    target[[k not in problem.offsets for k in range(len(names))]] = in_order("target", given, free)
    return target


def _aimed(
    model: Model, data: Any, problem: Problem, form: Form, target: np.ndarray
) -> tuple[Problem, Form]:
    """An exact problem with a target. A taper is centred on that, which changes the family."""
    if getattr(model, "taper", None):
        problem = model.aim(data, target, 0)
        return problem, problem.exact()
    description = f"{problem.description}; fitted to target statistics"
    return replace(problem, target=target, description=description), form
