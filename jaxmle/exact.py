"""Exact likelihoods: of Curie-Weiss models, and of ERGMs that are small or dyad-independent.

Each function takes a model and its data, or a `Census` in place of both. With a census, θ has an
entry for every statistic. Where a function takes θ, it also takes an array of them, one per row.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd

from jaxmle.analysis.arguments import checked_model, in_order
from jaxmle.analysis.exact import named, natural, out_of_reach, solved
from jaxmle.core.errors import InputError
from jaxmle.core.exact import Census, Form, Logistic
from jaxmle.core.family import Model, Problem
from jaxmle.estimation import hull
from jaxmle.estimation.exact import Supremum
from jaxmle.estimation.exact_likelihoods import INFINITE, likelihood, log_sum_exp
from jaxmle.networks.dyad_tables import conditional_rows, logistic
from jaxmle.networks.enumeration import enumerated
from jaxmle.networks.family import GraphFamily

__all__ = [
    "Census",
    "Maximum",
    "census",
    "expected_statistics",
    "log_likelihood",
    "log_normaliser",
    "mle",
    "probability_of_no_mle",
    "pseudo_likelihood",
]


class Maximum(NamedTuple):
    """Where a likelihood is highest. On a boundary, some of `coef` are ±inf or NaN."""

    coef: pd.Series
    stderr: pd.Series
    cov: pd.DataFrame
    loglik: float
    status: str
    """"converged" or "boundary"."""


def census(model: Model, data: Any) -> Census:
    """All states of the model, grouped by their statistics.

    >>> import jaxmle as jm
    >>> table = census(jm.ERGM("edges + triangle"), jm.Network([], size=4))
    >>> len(table.statistics), round(np.exp(table.log_counts).sum())
    (9, 64)
    """
    with jax.enable_x64(True):
        return _census(_Source.of(model, data))


def log_normaliser(model: Model | Census, data: Any = None, theta: Any = None) -> Any:
    """log Z(θ) = log Σ exp(η(θ) · s(x)) over all states x.

    >>> import jaxmle as jm
    >>> round(log_normaliser(jm.ERGM("edges"), jm.Network([], size=4), [0]), 4)
    4.1589
    """
    with jax.enable_x64(True):
        source = _Source.of(model, data)
        return source.over(data, theta, lambda eta: _distribution(source.form, eta)[0])


def expected_statistics(model: Model | Census, data: Any = None, theta: Any = None) -> np.ndarray:
    """The mean of the statistics at θ, which is the gradient of log Z in η.

    >>> import jaxmle as jm
    >>> expected_statistics(jm.ERGM("edges + triangle"), jm.Network([], size=4), [0, 0]).round(9)
    array([3. , 0.5])
    """
    with jax.enable_x64(True):
        source = _Source.of(model, data)
        return source.over(data, theta, lambda eta: _distribution(source.form, eta)[1])


def log_likelihood(model: Model | Census, data: Any = None, theta: Any = None) -> Any:
    """The log-probability of the data at θ. Unknown ties are summed over.

    >>> import jaxmle as jm
    >>> net = jm.Network([(0, 1), (0, 2), (1, 2), (2, 3)])
    >>> round(log_likelihood(jm.ERGM("edges + triangle"), net, [1.27500912, -0.64683968]), 6)
    -3.760406
    """
    with jax.enable_x64(True):
        source = _Source.of(model, data)
        form, rows = source.form, source.observations
        return source.over(data, theta, lambda eta: likelihood(form, eta, rows).value(0 * eta))


def mle(model: Model | Census, data: Any = None, *, observed: Any = None) -> Maximum:
    """The maximum likelihood estimate for the data, or for any `observed` statistics.

    >>> coin = Census(np.array([[0], [1], [2]]), np.log([1, 2, 1]), names=("heads",))
    >>> mle(coin, observed=[1.5]).coef.round(4).to_dict()
    {'heads': 1.0986}
    >>> mle(coin, observed=[2]).coef.to_dict()
    {'heads': inf}
    """
    with jax.enable_x64(True):
        source = _Source.of(model, data)
        form, problem, names = source.form, source.problem, source.names
        if observed is not None:
            observed = in_order("observed", observed, problem.statistic_names if problem else names)
        if problem is not None:
            return _labelled(solved(problem.family, form, names, observed), names)
    size = len(names)
    found = named(
        lambda eta: likelihood(form, eta, 1, observed), np.zeros(size), np.ones(size, bool), names
    )
    return _labelled(found, names)


def probability_of_no_mle(model: Model | Census, data: Any = None, theta: Any = None) -> Any:
    """The chance that data drawn at θ lie on the boundary of the statistics' convex hull.

    >>> import jaxmle as jm
    >>> round(probability_of_no_mle(jm.CurieWeiss(), np.ones(15), 1.1), 6)
    0.180115
    """
    with jax.enable_x64(True):
        source = _Source.of(model, data)
        table, rows, size = _census(source), source.observations, len(source.names)
        if source.problem is not None and not source.problem.family.linear.all():
            raise InputError("the probability needs a model without curved terms. Set fixed=TRUE.")
        if rows > 1 and size > 1:
            raise InputError("with several statistics, the probability needs data of one row")
        eta, jacobian = source.natural(np.zeros(size))
        possible = _distribution(table, np.where(np.abs(eta) > INFINITE, eta, 0))[2] > -np.inf
        points = table.statistics[possible] @ jacobian
        if hull.span(points - points[0])[1].size:
            raise InputError("the statistics are linearly dependent, so there never is an MLE")
        edge = hull.on_boundary(points)
        # The mean of several rows is at an end of the range only if all rows are at that end.
        ends = np.unique(points[edge], axis=0, return_inverse=True)[1].ravel()

        def chance(eta: np.ndarray) -> float:
            weights = np.exp(_distribution(table, eta)[2][possible][edge])
            return (np.bincount(ends, weights) ** rows).sum()

        return source.over(data, theta, chance)


def pseudo_likelihood(model: Model, data: Any) -> Maximum:
    """The maximum pseudo-likelihood estimate of an ERGM, over all known dyads and unpenalised.

    Its standard errors treat the dyads as independent, and are often far too small. In the
    change statistics of the known dyads, unknown ties count as absent.

    >>> import jaxmle as jm, networkx as nx
    >>> found = pseudo_likelihood(jm.ERGM("edges + triangle"), nx.karate_club_graph())
    >>> found.coef.round(4).tolist()
    [-2.6352, 0.6877]
    """
    problem = checked_model(model).bind(data)
    family = problem.family.parts()[0]
    if not isinstance(family, GraphFamily):
        raise InputError(f"pseudo_likelihood needs an ERGM of binary ties, not {model!r}")
    if family.taper is not None or family.sampler.keeps_counts:
        raise InputError(
            "pseudo_likelihood needs a model with no taper and no constraint on counts"
        )
    with jax.enable_x64(True):
        form = logistic(conditional_rows(family, problem.data.unknown), family.empty)
        if form is None:
            raise InputError("the dyads' change statistics take too many distinct values to hold")
        return _labelled(solved(family, form, problem.parameter_names), problem.parameter_names)


class _Source(NamedTuple):
    """An exact form, with the problem that it came from unless it is the user's own census."""

    form: Form
    problem: Problem | None
    names: tuple[str, ...]
    observations: float = 1

    @staticmethod
    def of(model: Model | Census, data: Any) -> "_Source":
        if isinstance(model, Census):
            table = _checked(model)
            return _Source(table, None, table.names)
        problem = checked_model(model).bind(data)
        form = problem.exact()
        if form is None:
            raise out_of_reach(problem)
        return _Source(form, problem, problem.parameter_names, float(problem.family.observations))

    def natural(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.problem is None:
            return theta, np.eye(len(theta))
        return natural(self.problem.family, theta)

    def over(self, data: Any, theta: Any, function: Callable[[np.ndarray], Any]) -> Any:
        """`function` of η, for one θ or an array of them. After a census, `data` is θ."""
        theta = data if theta is None and self.problem is None else theta
        if isinstance(theta, pd.DataFrame):
            theta = [in_order("theta", row, self.names) for _, row in theta.iterrows()]
        grid_of_scalars = len(self.names) == 1 and np.ndim(theta) == 1 and len(theta) > 1
        if not isinstance(theta, Mapping | pd.Series) and (np.ndim(theta) > 1 or grid_of_scalars):
            return np.array([self.over(data, each, function) for each in theta])
        result = function(self.natural(in_order("theta", theta, self.names))[0])
        return result if np.ndim(result) else float(result)


def _checked(table: Census) -> Census:
    """A user's census, with float arrays and names."""
    statistics, log_counts = (
        np.asarray(table.statistics, float),
        np.asarray(table.log_counts, float),
    )
    if statistics.ndim != 2 or log_counts.shape != statistics.shape[:1]:
        raise InputError(
            "a census needs statistics shaped (groups, statistics) and log_counts shaped "
            f"(groups,), not {statistics.shape} and {log_counts.shape}"
        )
    if not (statistics.size and np.isfinite(statistics).all() and np.isfinite(log_counts).all()):
        raise InputError("a census needs finite numbers. Leave out the groups with a count of 0.")
    names = tuple(table.names) or tuple(f"s{k + 1}" for k in range(statistics.shape[1]))
    if len(names) != statistics.shape[1]:
        raise InputError(f"the census has {statistics.shape[1]} statistics but {len(names)} names")
    observed = None if table.observed is None else in_order("observed", table.observed, names)
    return Census(statistics, log_counts, observed, table.completions, table.log_weight, names)


def _census(source: _Source) -> Census:
    form, problem = source.form, source.problem
    if problem is None:
        return form  # type: ignore[return-value]
    if isinstance(form, Logistic):
        form = enumerated(problem.family.parts()[0], problem.data)  # type: ignore[arg-type, assignment]
    if not isinstance(form, Census):
        raise InputError(f"there are too many states to list ({problem.description})")
    return form._replace(names=problem.statistic_names)


def _distribution(form: Form, eta: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """log Z, the mean statistics, and each group's log-probability or each site's log-odds."""
    if isinstance(form, Logistic):
        sites, log_odds = form.on + form.off + form.unknown, form.change @ eta
        total = np.logaddexp(0, log_odds)
        mean = form.frozen + (sites * np.exp(-np.logaddexp(0, -log_odds))) @ form.change
        return eta @ form.frozen + sites @ total, mean, log_odds
    infinite = np.where(np.abs(eta) > INFINITE, eta, 0)
    forced = form.statistics @ infinite
    weights = form.log_counts + form.statistics @ (eta - infinite)
    weights = np.where(np.isclose(forced, forced.max(), 1e-10, 0), weights, -np.inf)
    total = log_sum_exp(weights)
    return total + forced.max(), np.exp(weights - total) @ form.statistics, weights - total


def _labelled(found: Supremum, names: tuple[str, ...]) -> Maximum:
    finite = found.runaway == 0
    coef = np.where(finite, found.theta, np.where(finite, 1, found.runaway) * np.inf)
    cov = np.where(np.outer(finite, finite), found.cov, np.nan)
    return Maximum(
        pd.Series(coef, names, name="coef"),
        pd.Series(np.sqrt(np.diag(cov)), names, name="stderr"),
        pd.DataFrame(cov, names, names),
        float(found.value),
        "converged" if finite.all() else "boundary",
    )
