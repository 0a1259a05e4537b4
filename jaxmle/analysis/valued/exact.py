"""Valued models whose dyads are independent, without sampling. All of this needs float64 on."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxmle.analysis.collinear import collinear_error
from jaxmle.analysis.exact import named
from jaxmle.core.errors import DegenerateError
from jaxmle.estimation import hull
from jaxmle.estimation.exact import VANISHED, DependentError, Supremum
from jaxmle.estimation.exact_likelihoods import Logit, difference, gram
from jaxmle.estimation.exact_tables import Tabled
from jaxmle.networks.dyad_tables import as_matrix
from jaxmle.networks.valued.engines import Power, Separable
from jaxmle.networks.valued.family import ValuedFamily
from jaxmle.networks.valued.hurdle import LogWeights
from jaxmle.networks.valued.references import Binomial, Poisson
from jaxmle.networks.valued.tables import Design, design, distinct, shapes

MOST_CELLS = 2**21
"""Of a table with a row for each value in each group of dyads."""
MANY = 1e30
"""A Poisson count is a binomial one with this many trials, to every digit."""

proper = jax.jit(lambda family, eta: family.proper(eta))


class Submodel(NamedTuple):
    """Some separable terms, given by a mask, with η = `offsets` + `basis` θ."""

    terms: np.ndarray
    offsets: np.ndarray
    basis: np.ndarray
    names: Sequence[str]


def solved(family: ValuedFamily, model: Submodel) -> Supremum | None:
    """The supremum of the likelihood, or None if that takes sampling.

    For log weights, θ is on their scale and has σ last, and `offsets` is on their scale too.
    """
    table = design(family, model.terms)
    if table is None:
        return None
    used = {
        t.shape
        for t, x in zip(family.terms, model.terms, strict=True)
        if x and isinstance(t, Separable)
    }
    if not family.reference.whole:
        return _normal(family, table, model) if used <= {Power(1.0), Power(2.0)} else None
    if used <= {Power(1.0)} and isinstance(family.reference, Poisson | Binomial):
        return _maximum(_regression(family, table, model), model)
    lowest, highest = family.reference.bounds
    table = distinct(table)
    top = highest if highest < math.inf else 3 * table.weights.max(initial=0) + 32
    unbounded = False
    while (top - lowest + 1) * len(table.dyads) * max(table.values.shape[1], 8) <= 8 * MOST_CELLS:
        values = np.arange(lowest, top + 1)
        likelihood = _tabled(family, table, model, values)
        found = _maximum(likelihood, model)
        unbounded = not proper(family, model.offsets + model.basis @ found.theta)
        everything = np.ones(len(likelihood.base), bool)
        last = likelihood.log_surplus(found.theta, everything)[len(values) - 1 :: len(values)]
        if top == highest or last.max() + math.log(top) < VANISHED / 1.5:
            if not unbounded:
                return found
            break
        if unbounded and top > 1000 * table.weights.max(initial=1):
            break
        top *= 4
    if unbounded:
        raise DegenerateError(
            f"the model is degenerate: the data draw it toward {stated(model.names, found.theta)}, "
            "which has no distribution."
        )
    return None


def stated(names: Sequence[str], theta: np.ndarray) -> str:
    """The first few coefficients, for a message."""
    pairs = [f"{name} = {value:.3g}" for name, value in zip(names, theta, strict=True)]
    return ", ".join(pairs[:6]) + ", ..." * (len(pairs) > 6)


def _maximum(likelihood: Any, model: Submodel) -> Supremum:
    size = len(model.names)
    return named(lambda _: likelihood, np.zeros(size), np.ones(size, bool), model.names)


def _regression(family: ValuedFamily, table: Design, model: Submodel) -> Logit:
    """Poisson or binomial regression."""
    rows = as_matrix(table.columns, table.values, len(model.offsets))
    totals = np.bincount(table.group, table.weights, len(table.dyads))
    trials = min(family.reference.bounds[1], MANY)
    shift = -math.log(MANY) * (trials == MANY)
    constant = shapes(family, table.weights)[1].sum() - shift * totals.sum()
    base, off = rows @ model.offsets + shift, trials * table.dyads - totals
    return Logit(rows, base, totals, off, 0 * model.offsets, constant).transformed(model.basis)


def _tabled(family: ValuedFamily, table: Design, model: Submodel, values: np.ndarray) -> Tabled:
    groups, (shape, log_weight) = len(table.dyads), shapes(family, values)
    counts = np.zeros((groups, len(values)))
    np.add.at(counts, (table.group, (table.weights - values[0]).astype(int)), 1)
    counts += np.outer(table.dyads - counts.sum(1), values == 0)
    cells = table.values[:, None] * shape[table.columns].swapaxes(1, 2)
    means = (counts / table.dyads[:, None])[:, None] @ cells
    cells = difference(cells, means).reshape(counts.size, -1)
    rows = as_matrix(np.repeat(table.columns, len(values), axis=0), cells, len(model.offsets))
    base = np.tile(log_weight, groups) + rows @ model.offsets
    group = np.repeat(np.arange(groups), len(values))
    constant = counts.sum(0) @ log_weight
    return Tabled(rows, base, group, table.dyads, constant).transformed(model.basis)


def _normal(family: ValuedFamily, table: Design, model: Submodel) -> Supremum | None:
    """Least squares. The variance is 1, unless the sum of squares has a coefficient."""
    logs, size, y = isinstance(family, LogWeights), len(model.names), table.weights
    squares: Any = [isinstance(t, Separable) and t.shape == Power(2.0) for t in family.terms]
    spread = np.repeat(squares, [term.size for term in family.terms]) @ model.basis != 0
    if spread.sum() > 1 or (model.offsets.any() and not logs):
        return None
    rows = as_matrix(table.columns, table.values, len(model.offsets))
    basis = model.basis[:, ~spread]
    basis = basis if isinstance(rows, np.ndarray) else type(rows)(basis)
    centred, rows = y - rows @ model.offsets, rows @ basis
    # Where there is no tie to have a weight, any coefficient will do.
    length = hull.lengths(rows.T)
    seen = (length > 0) | (not logs)
    rows, scales = rows[:, seen], 1 / np.where(length > 0, length, 1)[seen]
    places = np.flatnonzero(~spread)[seen]
    normal = gram(rows, np.ones(len(y))) * np.outer(scales, scales)
    values, vectors = np.linalg.eigh(normal)
    if (flat := values <= 1e-13 * values.max(initial=0)).any():
        involved = DependentError(vectors[:, flat]).positions
        raise collinear_error([model.names[places[k]] for k in involved])
    inverse = (vectors / values) @ vectors.T * np.outer(scales, scales)
    slopes = inverse @ (centred @ rows)
    misfit = ((centred - rows @ slopes) ** 2).sum()
    if spread.any() and misfit <= 1e-20 * (y @ y):
        raise DegenerateError(
            "the model is degenerate: its terms give every weight exactly, so nothing is left to "
            "vary. If the weights are all alike, fit a binary model."
        )
    variance = misfit / len(y) if spread.any() else 1.0
    theta, cov, runaway = np.zeros(size), np.zeros((size, size)), np.where(spread, 0, np.nan)
    theta[places], cov[np.ix_(places, places)], runaway[places] = slopes, variance * inverse, 0
    theta[spread], cov[spread, spread] = variance**0.5, variance / (2 * len(y))
    if spread.any() and not logs:  # θ is then β / σ², and 1/2 − 1 / (2σ²)
        jacobian = np.eye(size) / variance
        jacobian[:, spread] = np.where(spread, 1, -2 * theta)[:, None] / variance**1.5
        theta, cov = (
            np.where(spread, variance / 2 - 0.5, theta) / variance,
            jacobian @ cov @ jacobian.T,
        )
    value = -(misfit / variance + len(y) * math.log(2 * math.pi * variance)) / 2 - logs * y.sum()
    return Supremum(theta, cov, runaway, value, np.ones(len(y), bool))
