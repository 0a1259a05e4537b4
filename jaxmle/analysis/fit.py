"""Fit a model to data."""

import math
import time
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import jax
import numpy as np
import pandas as pd

from jaxmle.analysis.driver import Run
from jaxmle.analysis.progress import Progress
from jaxmle.analysis.results import Fit
from jaxmle.analysis.sampled import estimate
from jaxmle.core.errors import InputError, suggestion
from jaxmle.core.family import Model, Problem

_observed = jax.jit(lambda family: family.observed(family.start()))


def statistics(model: Model, data: Any) -> pd.Series:
    """The model's statistics of the data.

    >>> import jaxmle as jm
    >>> jm.statistics(jm.ERGM("edges + kstar(2)"), jm.Network([(0, 1), (1, 2)])).to_dict()
    {'edges': 2.0, 'kstar2': 1.0}
    """
    problem = _model(model).summary(data)
    with jax.enable_x64(True):
        return pd.Series(np.array(_observed(problem.family)), problem.statistic_names)


def fit(
    model: Model,
    data: Any,
    *,
    seed: int = 0,
    precision: float = 0.05,
    init: Any = None,
    optimizer: Any = None,
    max_time: float | None = None,
    progress: bool | None = None,
) -> Fit:
    """Find the maximum likelihood estimate, or raise an `EstimationError` that says why not.

    Args:
        seed: The same seed gives the same result.
        precision: The largest Monte Carlo error of a coefficient, in standard errors.
        init: Starting coefficients, in order or by name; or the `state` of an `OutOfBudgetError`.
        optimizer: An optax optimiser, to use in place of Newton's method.
        max_time: Seconds after which to give up.
        progress: Whether a long run shows a bar. By default, at a terminal or in a notebook.

    >>> import jaxmle as jm, networkx as nx
    >>> result = jm.fit(jm.ERGM("edges + gwesp(0.2, fixed=TRUE)"), nx.karate_club_graph())
    >>> result.status, list(result.coef.index)
    ('converged', ['edges', 'gwesp.fixed.0.2'])
    """
    deadline = time.monotonic() + _positive("max_time", math.inf if max_time is None else max_time)
    if not 1e-4 <= _positive("precision", precision) <= 1:
        raise InputError(f"precision must lie between 0.0001 and 1, not {precision!r}")
    if not isinstance(seed, Integral) or not 0 <= int(seed) < 2**63:
        raise InputError(f"seed must be a whole number from 0 to 2**63 - 1, not {seed!r}")
    problem = _model(model).bind(data)
    start = init if isinstance(init, Run) else _coefficients(init, problem)
    with jax.enable_x64(True), Progress(progress) as bar:
        outcome = estimate(problem, int(seed), precision, start, optimizer, deadline, bar)
    return Fit(model, data, problem, outcome)


def _model(model: Model) -> Model:
    if not isinstance(model, Model):
        advice = f"jm.ERGM({model!r})" if isinstance(model, str) else "jm.ERGM('edges')"
        raise InputError(f"the first argument must be a model, such as {advice}")
    return model


def _positive(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not float(value) > 0:
        raise InputError(f"{name} must be a positive number, not {value!r}")
    return float(value)


def _coefficients(given: Any, problem: Problem) -> np.ndarray | None:
    """A value for each parameter, from a sequence or by name."""
    if given is None:
        return None
    names = problem.parameter_names
    if isinstance(given, Mapping | pd.Series):
        for name in dict(given):
            if name not in names:
                raise InputError(
                    f"the model has no coefficient {name!r}.{suggestion(str(name), names)}"
                )
        given = [given.get(name, np.nan) for name in names]
    values = np.atleast_1d(given)
    if (
        values.dtype.kind not in "iuf"
        or values.shape != (len(names),)
        or not np.isfinite(values).all()
    ):
        raise InputError(f"init needs one finite number for each of: {', '.join(names)}")
    return values.astype(float)
