"""The results of models whose data are rows of answers."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import jax
import numpy as np
import pandas as pd

from jaxmle.analysis.arguments import checked_count, checked_seed
from jaxmle.analysis.gof import chosen_features
from jaxmle.analysis.loglik import Effort, LogLikelihood
from jaxmle.analysis.results import Fit
from jaxmle.analysis.spins.estimate import SPLIT, Watch, searcher
from jaxmle.analysis.spins.gof import Feature, Items, RowGoodnessOfFit, gof
from jaxmle.analysis.spins.simulation import draw
from jaxmle.analysis.tables import Table, figure
from jaxmle.core.errors import DegenerateError, InputError
from jaxmle.core.rows import RowProblem
from jaxmle.estimation.paths import log_likelihood_gain
from jaxmle.estimation.summed import ExactRows, within_reach
from jaxmle.sampling.lanes import SplitError

if TYPE_CHECKING:
    from jaxmle.analysis.diagnostics import Diagnostics

LEAST_BUDGET = 1e8
"""The updates of single sites that the default precision of a log-likelihood may take."""


class SpinFit(Fit):
    """A fit whose data are an array or a table, not a network."""

    @property
    def event(self) -> list[Any]:
        return [self.problem.target, self.data]

    @property
    def is_testable(self) -> bool:
        return not self.outcome.penalised

    def _wanted(self, usual: Iterable[str], extra: Iterable[str], features: Any) -> Sequence[str]:
        """The features that `gof` is to compare."""
        if self.problem.target is not None:
            raise InputError(
                "a fit to target statistics has no data to compare. Compare the target with "
                "simulate(n, output='statistics')."
            )
        return list(usual) if features is None else chosen_features([*usual, *extra], features)

    def _network(self, feature: str) -> None:
        raise InputError(
            f"{feature} is for networks, not for {self.model!r}. To check this fit, call its `gof`."
        )


class RowFit(SpinFit):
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

    @property
    def has_own_penalty(self) -> bool:
        return self.outcome.penalised and not self.outcome.details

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
    def sample_size(self) -> float:
        """The N of BIC: the number of rows, or of sites if there is one row."""
        rows, sites = self.problem.codes.shape
        return rows if rows > 1 else sites

    def _sampled_likelihood(self, precision: float | None, seed: int) -> LogLikelihood:
        problem, theta = self.problem, self.outcome.estimate.theta
        design, codes = problem.design, problem.codes
        if within_reach(design, codes):
            return LogLikelihood(float(len(codes) * ExactRows(design, codes).value(theta)))
        effort = Effort.of(precision, max(LEAST_BUDGET, self.steps) / 2 / codes.shape[1])
        origin = design.origin(codes)
        try:
            with jax.enable_x64(True):
                search = searcher(problem, seed, Watch())(codes, origin)
                gain = log_likelihood_gain(search, theta, *effort)
        except SplitError:
            raise DegenerateError(SPLIT) from None
        return LogLikelihood(float(origin.log_likelihood(codes) + gain.value), gain.stderr)

    def gof(self, n: int = 100, *, seed: int = 0, features: Any = None) -> RowGoodnessOfFit:
        """Compare the data with `n` simulated data sets that lack the same answers.

        The features are "means", "correlations", "sum", "agreement" and "model", where they apply.
        """
        known, extra = self._features(), self._extra_features()
        wanted = self._wanted(known, extra, features)
        problem, theta, n = self.problem, self.outcome.estimate.theta, checked_count(n)
        drawn = draw(problem, theta, n * len(problem.codes), checked_seed(seed), Watch())
        drawn = np.where(problem.codes < 0, -1, drawn.reshape(n, *problem.codes.shape))
        return gof(
            [problem.design.in_order(x) for x in (problem.codes, *drawn)], known | extra, wanted
        )

    @cached_property
    def _items(self) -> Items:
        labelled = isinstance(self.data, pd.DataFrame)
        labels = self.data.columns if labelled else range(self.problem.codes.shape[1])
        return Items(labels, np.array(self.problem.possible))

    def _features(self) -> dict[str, Feature]:
        design, (rows, size) = self.problem.design, self.problem.codes.shape
        item_of = np.argsort(design.in_order(np.arange(size)[None])[0])

        def statistics(codes: np.ndarray) -> pd.Series:
            return pd.Series(design.mean(codes[:, item_of]), self.problem.statistic_names)

        return self._items.features(rows) | {"model": statistics}

    def _extra_features(self) -> dict[str, Feature]:
        """Those that are worked out only if they are asked for."""
        return {}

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
