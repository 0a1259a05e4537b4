"""Fit a model to data."""

from collections.abc import Sized
from dataclasses import replace
from typing import Any

import jax
import numpy as np
import pandas as pd

from jaxmle.analysis import exact, sampled
from jaxmle.analysis.arguments import (
    checked_model,
    checked_seed,
    deadline_after,
    in_order,
    parameters,
    positive,
)
from jaxmle.analysis.driver import Run
from jaxmle.analysis.kinds import fitted
from jaxmle.analysis.progress import Progress
from jaxmle.analysis.results import Fit
from jaxmle.analysis.spins import estimate as rows
from jaxmle.analysis.valued import fitting as valued
from jaxmle.core.errors import InputError, suggestion
from jaxmle.core.exact import Form
from jaxmle.core.family import Model, Problem, observed_statistics
from jaxmle.core.rows import RowProblem
from jaxmle.networks.ergm import ERGM

METHODS = ("auto", "exact", "mcmc")


def statistics(model: Model, data: Any) -> pd.Series:
    """The model's statistics of the data.

    >>> import jaxmle as jm
    >>> jm.statistics(jm.ERGM("edges + kstar(2)"), jm.Network([(0, 1), (1, 2)])).to_dict()
    {'edges': 2.0, 'kstar2': 1.0}
    """
    problem = checked_model(model).summary(data)
    return pd.Series(observed_statistics(problem.family), problem.statistic_names)


def check_options(precision: float, method: str) -> None:
    """Raise an `InputError` unless `fit` can use these."""
    if not 1e-4 <= positive("precision", precision) <= 1:
        raise InputError(f"precision must lie between 0.0001 and 1, not {precision!r}")
    if method not in METHODS:
        hint = suggestion(str(method), METHODS)
        if str(method).lower() == "mple":
            hint = " For that estimate, call jm.exact.pseudo_likelihood(model, data)."
        raise InputError(f"the methods are {list(METHODS)}, not {method!r}.{hint}")


def fit(
    model: Model,
    data: Any,
    *,
    seed: int = 0,
    precision: float = 0.05,
    method: str = "auto",
    target: Any = None,
    init: Any = None,
    optimizer: Any = None,
    penalty: Any = None,
    max_time: float | None = None,
    progress: bool | None = None,
) -> Fit:
    """Find the maximum likelihood estimate, or raise an `EstimationError` that says why not.

    Args:
        seed: The same seed gives the same result.
        precision: The largest Monte Carlo error of a coefficient, in standard errors.
        method: "auto" uses the exact likelihood where it is within reach, and samples otherwise.
            "exact" and "mcmc" insist on one of the two.
        target: Statistics to match in place of the data's, in order or by name. The data then
            only supply the nodes and their attributes.
        init: Starting coefficients, in order or by name; or the `state` of an `OutOfBudgetError`.
        optimizer: An optax optimiser, to use in place of Newton's method.
        penalty: A smooth JAX function of the coefficients, taken off the log-likelihood: minus a
            log prior, say. Such a fit always samples.
        max_time: Seconds after which to give up.
        progress: Whether a long run shows a bar. By default, at a terminal or in a notebook.

    >>> import jaxmle as jm, networkx as nx
    >>> result = jm.fit(jm.ERGM("edges + gwesp(0.2, fixed=TRUE)"), nx.karate_club_graph())
    >>> result.status, list(result.coef.index)
    ('converged', ['edges', 'gwesp.fixed.0.2'])
    >>> jm.fit(jm.ERGM("edges"), jm.Network([], size=50), target=[60]).coef.round(4).to_dict()
    {'edges': -2.9661}
    """
    deadline = deadline_after(max_time)
    check_options(precision, method)
    seed = checked_seed(seed)
    problem = checked_model(model).bind(data)
    start = init
    if init is not None and not isinstance(init, Run):
        start = parameters("init", init, problem)
    if target is not None:
        target = _target(target, problem)
    if penalty is not None and method == "exact":
        raise InputError("a fit with penalty= always samples, so method cannot be 'exact'")
    if (
        isinstance(model, ERGM)
        and model.reference is not None
        and target is None
        and penalty is None
    ):
        with jax.enable_x64(True), Progress(progress) as bar:
            outcome = valued.estimate(
                model, problem, method, seed, precision, start, optimizer, deadline, bar
            )
        return fitted(model, data, problem, outcome)
    if isinstance(problem, RowProblem):
        # These need the few long chains of the general search, which knows no lasso.
        general = target is not None or penalty is not None or optimizer is not None
        if general and (problem.choice or problem.penalty.lasso):
            raise InputError(f"{model!r} cannot be combined with target=, penalty= or optimizer=")
        summed = rows.is_exact(problem, method)
        if not general and (summed or problem.side_by_side):
            with jax.enable_x64(True), Progress(progress) as bar:
                watch = rows.Watch(deadline, bar)
                outcome = rows.estimate(problem, summed, seed, precision, start, watch)
            return fitted(model, data, problem, outcome)
    with jax.enable_x64(True):
        form = None if method == "mcmc" or penalty is not None else problem.exact()
        if form is not None and target is not None:
            problem, form = _aimed(model, data, problem, form, target)
        if form is not None:
            return fitted(model, data, problem, exact.estimate(problem, form))
    if method == "exact":
        raise exact.out_of_reach(problem)
    with jax.enable_x64(True), Progress(progress) as bar:
        if target is not None:
            problem = model.aim(data, target, seed)
        outcome = sampled.estimate(
            problem, seed, precision, start, optimizer, deadline, bar, penalty
        )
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
