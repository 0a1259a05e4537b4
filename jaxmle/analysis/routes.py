"""Estimate a problem: by a route of its own kind if there is one, else by the general search."""

from typing import Any

import jax

from jaxmle.analysis import exact, sampled
from jaxmle.analysis.arguments import Options, parameters, target_statistics
from jaxmle.analysis.driver import Run
from jaxmle.analysis.kinds import KINDS, fitted, imported
from jaxmle.analysis.progress import Progress
from jaxmle.analysis.results import Fit
from jaxmle.core.errors import InputError
from jaxmle.core.family import Model, Problem
from jaxmle.core.xla import make_room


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
    if penalty is not None and method == "exact":
        raise InputError("a fit with penalty= always samples, so method cannot be 'exact'")
    if start is not None and not isinstance(start, Run):
        start = parameters("init", start, problem)
    if target is not None:
        target = target_statistics(target, problem)
        problem = model.with_target(data, target)
    options = options._replace(init=start, target=target)
    make_room()
    with jax.enable_x64(True):
        outcome = imported(KINDS[problem.kind].estimator)(problem, options, seed, deadline, bar)
        if outcome is None:
            if method == "exact":
                raise exact.out_of_reach(problem)
            if target is not None:
                problem = model.aim(data, target, seed)
            outcome = sampled.estimate(
                problem, seed, precision, start, optimizer, deadline, bar, penalty
            )
    return fitted(model, data, problem, outcome)
