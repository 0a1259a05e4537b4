"""Exact log-likelihoods of β, where η = η₀ + Jβ, in NumPy so that no table is compiled for."""

from typing import Any, NamedTuple

import numpy as np

from jaxmle.core.errors import InputError
from jaxmle.core.exact import Census, Form, Logistic

INFINITE = 1e17
"""An entry of η beyond this stands for infinity."""
NEGLIGIBLE = 1e-5
"""An expected count below this, where Newton's method stalls, may be on its way to zero."""


def unattainable() -> InputError:
    """The error for a target outside the convex hull of the statistics."""
    return InputError(
        "no state, and no average of states, has the target's statistics. "
        "Choose a target inside their range."
    )


def log_sum_exp(values: np.ndarray) -> float:
    """log Σ exp(values)."""
    largest = values.max()
    return largest + np.log(np.exp(values - largest).sum())


def scaled(rows: Any, weights: np.ndarray) -> Any:
    """Each row times its weight, for a dense or a sparse matrix."""
    if isinstance(rows, np.ndarray):
        return rows * weights[:, None]
    return rows.multiply(weights[:, None]).tocsr()


def gram(rows: Any, weights: np.ndarray) -> np.ndarray:
    """Σ weight · row rowᵀ."""
    product = rows.T @ scaled(rows, weights)
    return product if isinstance(product, np.ndarray) else product.toarray()


def difference(statistics: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """`statistics` − `centre`, with exact zeros where only rounding sets them apart."""
    gap = statistics - centre
    return np.where(np.abs(gap) <= 1e-12 * np.abs(centre), 0.0, gap)


class Summed(NamedTuple):
    """l(β) = n [constant − log Σ exp(base + rows β)], where rows are statistics less the data's.

    If data are missing, log Σ exp(seen + rows β) joins the constant, and any centre will do.
    """

    rows: np.ndarray
    base: np.ndarray
    seen: np.ndarray | None
    constant: float
    observations: float

    def value(self, beta: np.ndarray) -> float:
        tilt = self.rows @ beta
        seen = 0 if self.seen is None else log_sum_exp(self.seen + tilt)
        return self.observations * (self.constant + seen - log_sum_exp(self.base + tilt))

    def derivatives(self, beta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gradient and minus the Hessian."""
        tilt = self.rows @ beta
        mean, variance = _moments(self.rows, self.base + tilt)
        given = (0, 0) if self.seen is None else _moments(self.rows, self.seen + tilt)
        return self.observations * (given[0] - mean), self.observations * (variance - given[1])

    def guess(self, basis: np.ndarray) -> np.ndarray:
        return np.zeros(len(basis))

    def resolution(self) -> float:
        """Information below this is none: with missing data it is a difference of variances."""
        return 0.0 if self.seen is None else 1e-8

    def differences(self) -> np.ndarray:
        """Vectors that span the directions in which the statistics vary."""
        return difference(self.rows, self.rows[0])

    def transformed(self, matrix: np.ndarray) -> "Summed":
        return self._replace(rows=self.rows @ matrix)

    def anchored(self, beta: np.ndarray) -> "Summed":
        """The same likelihood, centred on the completions that keep some probability at β."""
        if self.seen is None:
            return self
        weights = self.seen + self.rows @ beta
        centre = self.rows[weights - log_sum_exp(weights) > np.log(NEGLIGIBLE)].mean(0)
        return self._replace(rows=difference(self.rows, centre))

    def signs(self) -> np.ndarray:
        """l never falls along δ if sign · row δ ≤ 0 for all rows, and row δ = 0 where sign is 0."""
        return np.ones(len(self.rows))

    def log_surplus(self, beta: np.ndarray, face: np.ndarray) -> np.ndarray:
        """For each row, the log of the expected count that vanishes if it is off the `face`."""
        weights = self.base + self.rows @ beta
        return weights - log_sum_exp(weights[face]) + np.log(self.observations)

    def on_face(self, face: np.ndarray) -> "Summed":
        """The limit of the likelihood as all but these rows lose their weight."""
        if not face.any():
            raise unattainable()
        seen = None if self.seen is None else self.seen[face]
        return self._replace(rows=self.rows[face], base=self.base[face], seen=seen)


def _moments(rows: np.ndarray, log_weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    weights = np.exp(log_weights - log_weights.max())
    weights /= weights.sum()
    mean = weights @ rows
    return mean, gram(rows - mean, weights)


class Logit(NamedTuple):
    """l(β) = Σ [on log p + off log(1 − p)] with logit p = base + rows β. Methods as in `Summed`.

    A target adds `excess` · β, where that is what the sites that are `on` fall short of it.
    """

    rows: Any
    base: np.ndarray
    on: np.ndarray
    off: np.ndarray
    excess: np.ndarray
    constant: float = 0.0

    def value(self, beta: np.ndarray) -> float:
        log_odds = self.base + self.rows @ beta
        shared = (self.on + self.off) @ np.log1p(np.exp(-np.abs(log_odds)))
        misfit = self.off @ np.maximum(log_odds, 0) - self.on @ np.minimum(log_odds, 0)
        return self.constant + self.excess @ beta - shared - misfit

    def derivatives(self, beta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        log_odds = self.base + self.rows @ beta
        odds, sites = np.exp(-np.abs(log_odds)), self.on + self.off
        rarer = sites * odds / (1 + odds)
        residuals = np.where(log_odds < 0, self.on - rarer, rarer - self.off)
        return self.excess + residuals @ self.rows, gram(self.rows, rarer / (1 + odds))

    def guess(self, basis: np.ndarray) -> np.ndarray:
        """The β that best gives every group the same odds, by least squares."""
        wanted = np.log((self.on.sum() + 0.5) / (self.off.sum() + 0.5)) - self.base
        normal = basis.T @ gram(self.rows, np.ones(len(wanted))) @ basis
        return basis @ np.linalg.lstsq(normal, wanted @ self.rows @ basis)[0]

    def resolution(self) -> float:
        return 0.0

    def differences(self) -> Any:
        return self.rows

    def transformed(self, matrix: np.ndarray) -> "Logit":
        factor = matrix if isinstance(self.rows, np.ndarray) else type(self.rows)(matrix)
        return self._replace(rows=self.rows @ factor, excess=self.excess @ matrix)

    def anchored(self, beta: np.ndarray) -> "Logit":
        """The same likelihood without an excess: from fractional data that meet the target."""
        if not self.excess.any():
            return self
        from scipy.optimize import linprog

        bounds = np.stack([-self.on, self.off], 1)
        moved = linprog(0 * self.on, A_eq=self.rows.T, b_eq=self.excess, bounds=bounds).x
        if moved is None:
            raise unattainable()
        on, off = (np.where(n < 1e-7, 0, n) for n in (self.on + moved, self.off - moved))
        return Logit(self.rows, self.base, on, off, 0 * beta, self.constant - moved @ self.base)

    def signs(self) -> np.ndarray:
        return 1.0 * (self.on == 0) - (self.off == 0)

    def log_surplus(self, beta: np.ndarray, face: np.ndarray) -> np.ndarray:
        return np.log(self.on + self.off) + self.signs() * (self.base + self.rows @ beta)

    def on_face(self, face: np.ndarray) -> "Logit":
        base, on, off = self.base[face], self.on[face], self.off[face]
        return self._replace(rows=self.rows[face], base=base, on=on, off=off)


Likelihood = Summed | Logit


def likelihood(
    form: Form, eta: np.ndarray, observations: float = 1, target: np.ndarray | None = None
) -> Likelihood:
    """The log-likelihood at `eta` + β, of the data or of a `target` for the statistics."""
    infinite = np.where(np.abs(eta) > INFINITE, np.sign(eta), 0.0)
    finite = np.where(infinite == 0, eta, 0.0)
    if isinstance(form, Logistic):
        return _logit(form, finite, infinite, target)
    if target is not None:
        form = Census(form.statistics, form.log_counts, target)
    if form.completions is None and form.observed is None:
        raise InputError("the census has no observed statistics: pass them as observed=")
    centre = form.statistics[0] if form.observed is None else form.observed
    rows = difference(form.statistics, centre)
    forced = rows @ infinite
    kept = forced >= forced.max() - 1e-10 * np.abs(forced).max()
    rows = rows[kept]
    base = form.log_counts[kept] + rows @ finite
    seen = None if form.completions is None else form.completions[kept] + rows @ finite
    if target is None and (forced.max() != 0 if seen is None else seen.max() == -np.inf):
        raise _forbidden()
    return Summed(rows, base - base.max(), seen, form.log_weight - base.max(), observations)


def _logit(
    form: Logistic, finite: np.ndarray, infinite: np.ndarray, target: np.ndarray | None
) -> Logit:
    forced, on, off = form.change @ infinite, form.on, form.off
    excess = np.zeros_like(finite)
    if target is not None:
        sites = on + off + form.unknown
        on = np.where(forced > 0, sites, 0.0)
        off, excess = sites - on, target - form.frozen - on @ form.change
    if on[forced < 0].any() or off[forced > 0].any():
        raise _forbidden()
    kept = (forced == 0) & (on + off > 0)
    rows = form.change if kept.all() else form.change[kept]
    return Logit(rows, rows @ finite, on[kept], off[kept], excess, excess @ finite)


def _forbidden() -> InputError:
    return InputError("an infinite offset gives the data probability 0. Make it finite.")
