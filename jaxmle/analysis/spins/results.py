"""The results of models whose data are rows of answers."""

import math
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import jax
import numpy as np
import pandas as pd

from jaxmle.analysis.arguments import checked_seed, positive
from jaxmle.analysis.loglik import PRECISION, LikelihoodRatio, LogLikelihood
from jaxmle.analysis.results import Fit
from jaxmle.analysis.spins.estimate import SPLIT, Watch, is_exact, searcher
from jaxmle.analysis.tables import Table, figure
from jaxmle.core.errors import DegenerateError, InputError
from jaxmle.core.rows import RowProblem
from jaxmle.estimation.paths import log_likelihood_gain
from jaxmle.estimation.summed import Summed
from jaxmle.sampling.lanes import SplitError

if TYPE_CHECKING:
    from jaxmle.analysis.diagnostics import Diagnostics
    from jaxmle.analysis.spins.gof import RowGoodnessOfFit

LEAST_BUDGET = 1e8
"""The updates of single sites that the default precision of a log-likelihood may take."""


class RowFit(Fit):
    """A fit to independent rows. `simulate(n)` draws n rows."""

    problem: RowProblem

    @property
    def lasso(self) -> float:
        """The strength of the lasso, as given or as chosen."""
        return (self.outcome.details or {}).get("lasso", 0.0)

    @property
    def ridge(self) -> float:
        """The strength of the ridge, as given or as chosen."""
        return (self.outcome.details or {}).get("ridge", self.problem.penalty.ridge)

    def _errors(self, of_theta: Any, name: str) -> pd.Series:
        # Only the diagonal is read, since the matrix may take a gigabyte.
        variances = np.where(self.outcome.runaway == 0, np.diag(of_theta), np.nan)
        return pd.Series(variances**0.5, self.coef.index, name=name)

    @cached_property
    def _nominal(self) -> pd.Series:
        """The standard errors, were the model not chosen by the data."""
        errors = self._errors(self.outcome.estimate.cov, "stderr")
        return errors.where(errors > 0)

    @cached_property
    def stderr(self) -> pd.Series:
        """The standard errors. NaN on a boundary, and after a lasso: use `jaxmle.bootstrap`."""
        return self._nominal * (np.nan if self.lasso else 1)

    @cached_property
    def cov(self) -> pd.DataFrame:
        """The covariance of the estimates, with NaN where `stderr` has it."""
        known, names = (self.stderr / self.stderr).to_numpy(), self.coef.index
        return pd.DataFrame(self.outcome.estimate.cov * known * known[:, None], names, names)

    @cached_property
    def z(self) -> pd.Series:
        """Each estimate in standard errors. NaN under a penalty, whose bias voids the test."""
        return (self.coef / self.stderr * (np.nan if self.lasso or self.ridge else 1)).rename("z")

    @property
    def df(self) -> Any:
        """The number of coefficients; under a penalty, the effective number."""
        if not self.lasso and not self.ridge:
            return len(self.coef)
        penalty, estimate = self.problem.penalty._replace(ridge=self.ridge), self.outcome.estimate
        count = int(((estimate.theta != 0) | (penalty.weights == 0)).sum())
        shrunk = len(self.problem.codes) * penalty.curvatures @ np.diag(estimate.cov)
        return count - float(shrunk) if self.ridge else count

    @property
    def bic(self) -> float:
        """Schwarz's criterion, df log N − 2 loglik, for N rows, or N sites if there is one row."""
        rows, sites = self.problem.codes.shape
        return self.df * math.log(rows if rows > 1 else sites) - 2 * self.loglik

    def log_likelihood(self, precision: float | None = None, *, seed: int = 0) -> LogLikelihood:
        """The log-likelihood without any penalty, and its Monte Carlo error.

        By default it aims at an error of 0.025, but settles for more rather than take much longer
        than the fit. With `precision`, it samples until the error is that small.
        """
        problem, theta = self.problem, self.outcome.estimate.theta
        design, codes = problem.design, problem.codes
        budget = (
            max(LEAST_BUDGET, self.steps) / 2 / codes.shape[1] if precision is None else math.inf
        )
        precision = PRECISION if precision is None else positive("precision", precision)
        if self.outcome.loglik is not None:
            return LogLikelihood(self.outcome.loglik)
        if is_exact(problem, "auto"):
            return LogLikelihood(float(len(codes) * Summed(design, codes).value(theta)))
        origin = design.origin(codes)
        try:
            with jax.enable_x64(True):
                search = searcher(problem, checked_seed(seed), Watch())(codes, origin)
                gain = log_likelihood_gain(search, theta, precision, budget)
        except SplitError:
            raise DegenerateError(SPLIT) from None
        return LogLikelihood(float(origin.log_likelihood(codes) + gain.value), gain.stderr)

    def likelihood_ratio(self, smaller: Fit) -> LikelihoodRatio:
        """Test this fit against one to the same data that has only some of its terms."""
        if self.outcome.penalised or smaller.outcome.penalised:
            raise InputError("the test does not hold under a penalty. Compare the fits by BIC.")
        return super().likelihood_ratio(smaller)

    def gof(self, n: int = 100, *, seed: int = 0, features: Any = None) -> "RowGoodnessOfFit":
        """Compare the data with `n` simulated data sets that lack the same answers.

        The features are "means", "correlations", "sum" and "model", where they apply.
        """
        from jaxmle.analysis.spins.gof import gof

        return gof(self, n, seed, features)

    def diagnostics(self) -> "Diagnostics":
        """Traces, effective sample sizes and R-hat, for a fit by a few long chains."""
        if self.steps and self.outcome.trace is None:
            raise InputError(
                "this fit ran hundreds of short chains and kept no trace. It checked that they "
                "mixed; `mc_stderr` has the errors that remain, and `gof` checks the model."
            )
        return super().diagnostics()

    def _notes(self) -> list[str]:
        return []

    def summary(self) -> Table:
        """What `print` shows, as a table with `to_markdown`, `to_latex` and `to_html`."""
        table = super().summary()
        rows, notes = table.rows, list(table.notes)
        if self.lasso or self.ridge:
            rows = [row[:-2] for row in rows]
            notes += [self._penalty_note()]
        if self.lasso:
            shown = (self.coef != 0).tolist()
            rows = [
                [row[0], row[1], *row[3:]] for row, x in zip(rows, [True, *shown], strict=True) if x
            ]
            notes = [note for note in notes if "curvature" not in note]
            if self.steps:
                notes[0] += f" Monte Carlo error: at most {figure(self.mc_stderr.max())}."
        return replace(table, rows=rows, notes=notes + self._notes())

    def _penalty_note(self) -> str:
        choice, parts = self.problem.choice, []
        for name, strength in (("lasso", self.lasso), ("ridge", self.ridge)):
            chosen = ""
            if choice is not None and choice.strength == name:
                chosen = (
                    f" (chosen by {'EBIC' if choice.criterion == 'ebic' else 'cross-validation'})"
                )
            parts += [f"{name} {strength:.3g}{chosen}"] * bool(strength)
        note = f"Penalty: {', '.join(parts)}."
        if not self.lasso:
            return f"{note} It pulls couplings toward zero, so there are no tests."
        couplings = self.coef[self.problem.penalty.weights > 0]
        return (
            f"{note} It set {(couplings == 0).sum()} of {len(couplings)} couplings to zero, "
            "which are not shown. Standard errors do not hold after a lasso: use jm.bootstrap."
        )
