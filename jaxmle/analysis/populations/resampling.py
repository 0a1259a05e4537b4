"""Refit a model to simulated or resampled data: the bootstrap, and power analysis."""

from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from jaxmle.analysis.arguments import checked_model, checked_seed, coefficients
from jaxmle.analysis.batch.each import fit_each
from jaxmle.analysis.fit import check_options
from jaxmle.analysis.kinds import fitted
from jaxmle.analysis.populations.members import seeds
from jaxmle.analysis.populations.random_fit import RandomFit
from jaxmle.analysis.populations.resamples import Bootstrap, Power
from jaxmle.analysis.results import Fit, Outcome
from jaxmle.core.errors import InputError, suggestion
from jaxmle.core.family import Model
from jaxmle.estimation.local import Estimate
from jaxmle.networks.network import Network

KINDS = ("parametric", "rows")


def bootstrap(
    fit: Fit,
    n: int = 200,
    *,
    kind: str = "parametric",
    seed: int = 0,
    precision: float = 0.1,
    progress: bool | None = None,
) -> Bootstrap:
    """Refit the model to `n` new data sets, for errors and intervals that need no normality.

    Args:
        kind: "parametric" simulates from the fit, and hides what the data have missing. "rows"
            draws rows of the data with replacement, and so does not rest on the model.
        precision: As for `fit`. The default widens the errors by about half a percent at most.

    >>> import jaxmle as jm, networkx as nx
    >>> fit = jm.fit(jm.ERGM("edges"), nx.florentine_families_graph())
    >>> resamples = jm.bootstrap(fit, 50)
    >>> resamples.coef.shape, resamples.failed
    ((50, 1), 0)
    """
    if not isinstance(fit, Fit) or isinstance(fit, RandomFit):
        raise InputError(
            f"bootstrap takes the result of jm.fit or jm.fit_pooled, not a {type(fit).__name__}"
        )
    if kind not in KINDS:
        raise InputError(f"kind is one of {KINDS}, not {kind!r}.{suggestion(str(kind), KINDS)}")
    if fit.has_own_penalty:
        raise InputError(
            "a fit does not keep the function given as penalty=, so it cannot be repeated. "
            "Loop over fit.simulate(n) with jm.fit."
        )
    n, seed = _checked(n, seed, precision)
    datasets = _simulated(fit, n, seed) if kind == "parametric" else _resampled(fit.data, n, seed)
    fits = fit_each(fit.model, datasets, seed=seed, precision=precision, progress=progress)
    return Bootstrap(fit.coef, fits, kind)


def power(
    model: Model,
    data: Any,
    coef: Any,
    n: int = 200,
    *,
    alpha: float = 0.05,
    seed: int = 0,
    precision: float = 0.1,
    progress: bool | None = None,
) -> Power:
    """How often each coefficient's test rejects zero at the level `alpha`, if `coef` is the truth.

    `data` and `coef` are as for `simulate`; rows of spins also give the number of rows. For a study
    of many networks, pass the `model` and `data` of a pooled fit.

    >>> import jaxmle as jm
    >>> found = jm.power(jm.ERGM("edges"), jm.Network([], size=15), [-1.5], 20)
    >>> found.power.to_dict()
    {'edges': 1.0}
    """
    if not isinstance(alpha, Real) or not 0 < alpha < 1:
        raise InputError(f"alpha must lie between 0 and 1, such as 0.05, not {alpha!r}")
    n, seed = _checked(n, seed, precision)
    problem = checked_model(model).bind(data)
    theta = coefficients(coef, problem)
    certain = Estimate(theta, *np.zeros((2, len(theta), len(theta))))
    truth = fitted(model, data, problem, Outcome(certain, np.zeros(len(theta))))
    fits = fit_each(
        model, _simulated(truth, n, seed), seed=seed, precision=precision, progress=progress
    )
    return Power(truth.coef[list(problem.parameter_names)], fits, alpha)


def _checked(n: Any, seed: Any, precision: Any) -> tuple[int, int]:
    if not isinstance(n, Integral) or int(n) < 2:
        raise InputError(f"the number of data sets must be a whole number, 2 or more, not {n!r}")
    check_options(precision, "auto")
    return int(n), checked_seed(seed)


def _simulated(fit: Fit, n: int, seed: int) -> Iterator[Any]:
    """Data sets of the same extent as the fit's, with the same parts missing."""
    data = fit.data
    if isinstance(data, Network):
        return (_hidden(draw, data) for draw in fit.simulate(n, seed=seed))
    if isinstance(data, dict):
        studies = fit.simulate(n, seed=seed)
        return ({label: _hidden(each[label], data[label]) for label in data} for each in studies)
    if np.ndim(data) == 1:
        return iter(fit.simulate(n, seed=seed))
    return (_blanked(fit.simulate(len(data), seed=own), data) for own in seeds(seed, n))


def _hidden(draw: Network, data: Network) -> Network:
    if not len(data.unknown):
        return draw
    seen = ~np.isin(data.space.keys(draw.ties), data.space.keys(data.unknown))
    weights = None if draw.weight_name is None else draw.weights[seen]
    known = draw.with_ties(draw.ties[seen], weights)
    return Network.of_parts(
        data.space, known.ties, data.unknown, known.attributes, known.covariates
    )


def _blanked(draws: Any, data: Any) -> Any:
    missing = np.asarray(pd.isna(data))
    if not missing.any():
        return draws
    return (
        draws.mask(missing) if isinstance(draws, pd.DataFrame) else np.where(missing, np.nan, draws)
    )


def _resampled(data: Any, n: int, seed: int) -> Iterator[Any]:
    if isinstance(data, Network | dict) or np.ndim(data) < 2 or len(data) < 2:
        raise InputError(
            "kind='rows' is for data that are independent rows, such as people's answers. "
            "For networks or a single state, use kind='parametric'."
        )
    random, rows = np.random.default_rng(seed), getattr(data, "iloc", data)
    return (rows[random.integers(len(data), size=len(data))] for _ in range(n))
