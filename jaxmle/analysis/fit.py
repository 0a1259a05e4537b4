"""Fit a model to data."""

from typing import Any

import pandas as pd

from jaxmle.analysis.arguments import Options, checked_model, checked_seed, deadline_after, positive
from jaxmle.analysis.progress import Progress
from jaxmle.analysis.results import Fit
from jaxmle.analysis.routes import estimate
from jaxmle.core.errors import InputError, suggestion
from jaxmle.core.family import Model, observed_statistics
from jaxmle.core.xla import make_room

METHODS = ("auto", "exact", "mcmc")


def statistics(model: Model, data: Any) -> pd.Series:
    """The model's statistics of the data.

    >>> import jaxmle as jm
    >>> jm.statistics(jm.ERGM("edges + kstar(2)"), jm.Network([(0, 1), (1, 2)])).to_dict()
    {'edges': 2.0, 'kstar2': 1.0}
    """
    make_room()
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
    options = Options(precision, method, init, penalty, target, optimizer)
    with Progress(progress) as bar:
        return estimate(model, data, problem, options, seed, deadline, bar)
