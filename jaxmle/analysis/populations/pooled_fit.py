"""The results of a pooled fit."""

import math
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import jax
import numpy as np
import pandas as pd

from jaxmle.analysis.exact import natural
from jaxmle.analysis.populations.study_fit import StudyFit
from jaxmle.analysis.results import Fit
from jaxmle.analysis.tables import Table
from jaxmle.core.family import observed_statistics
from jaxmle.estimation.joint import drawn
from jaxmle.estimation.sandwich import sandwich

if TYPE_CHECKING:
    from jaxmle.analysis.diagnostics import Diagnostics
    from jaxmle.analysis.loglik import LogLikelihood


class PooledFit(StudyFit):
    """One set of coefficients for many networks. `print` it for a summary.

    `stderr` and `cov` are robust unless `fit_pooled` was told otherwise. Then `dof` is infinite.
    """

    @cached_property
    def _sandwich(self) -> tuple[np.ndarray, np.ndarray]:
        problem, (theta, cov, _) = self.problem, self.outcome.estimate
        with jax.enable_x64(True):
            eta, jacobian = natural(problem.family, theta)
            if self.outcome.trace is None:
                parts = problem.exact().tangent(eta, jacobian).parts
            else:
                samples = np.split(self.outcome.trace, self.outcome.trace.shape[2] // len(eta), 2)
                observed = observed_statistics(problem.family)
                parts = [
                    drawn(
                        [x[..., own] for x in samples], observed[own], np.zeros((1, len(own)))
                    ).transformed(jacobian[own])
                    for own in problem.positions
                ]
        scores, informations = zip(*(part.derivatives(0 * theta) for part in parts), strict=True)
        return sandwich(cov, np.array(scores), np.array(informations))

    @property
    def _freedom(self) -> np.ndarray | float:
        return self._sandwich[1] if self.model.robust else np.inf

    @property
    def _thetas(self) -> np.ndarray:
        return self.problem.designs @ self.outcome.estimate.theta

    @cached_property
    def model_stderr(self) -> pd.Series:
        """The standard errors from the Fisher information, which hold if the model does."""
        return self._errors(self.outcome.estimate.cov, "model_stderr")

    @cached_property
    def robust_stderr(self) -> pd.Series:
        """Standard errors from the spread among networks. NaN where one network alone decides."""
        return self._errors(self._sandwich[0], "robust_stderr")

    @cached_property
    def stderr(self) -> pd.Series:
        """The standard errors that tests and intervals use."""
        return (self.robust_stderr if self.model.robust else self.model_stderr).rename("stderr")

    @cached_property
    def cov(self) -> pd.DataFrame:
        """The covariance of the estimates, of the same kind as `stderr`."""
        of_theta = self._sandwich[0] if self.model.robust else self.outcome.estimate.cov
        return pd.DataFrame(self._covariance(of_theta), self.coef.index, self.coef.index)

    def to_frame(self, level: float = 0.95) -> pd.DataFrame:
        """Estimates, errors of both kinds, tests and intervals, with a row per coefficient."""
        other = self.model_stderr if self.model.robust else self.robust_stderr
        frame = super().to_frame(level)
        frame.insert(frame.columns.get_loc("mc_stderr"), other.name, other)
        return frame

    def _sampled_likelihood(self, precision: float | None, seed: int) -> "LogLikelihood":
        """The sum over the networks. By default each gets the effort that it would get alone."""
        from jaxmle.analysis.loglik import total

        each = None if precision is None else precision / math.sqrt(len(self.data))
        return total([member.log_likelihood(each, seed=own) for member, own in self._seeded(seed)])

    @property
    def sample_size(self) -> float:
        return sum(member.sample_size for member in self._members.values())

    @property
    def is_testable(self) -> bool:
        return not self.outcome.penalised and all(x.is_testable for x in self._members.values())

    def diagnostics(self) -> "Diagnostics":
        """Traces, effective sample sizes and R-hat of the statistics, summed over the networks."""
        trace, size = self.outcome.trace, sum(map(len, self.problem.positions))
        own = None if trace is None else trace[..., :size]
        return Fit.diagnostics(replace(self, outcome=self.outcome._replace(trace=own)))

    def summary(self) -> Table:
        """What `print` shows, as a table with `to_markdown`, `to_latex` and `to_html`."""
        errors = {"stderr": "robust error", "model_stderr": "model error"}
        if not self.model.robust:
            errors = {"stderr": "model error", "robust_stderr": "robust error"}
        notes = [f"Tests use the {errors['stderr']}."]
        if (self.robust_stderr.isna() & self.model_stderr.notna()).any():
            notes.append("A coefficient that rests on a single network has no robust error.")
        # The fit's precision is in units of the model's errors.
        plain = Fit(self.model, self.data, self.problem, self.outcome).summary()
        return Table(self._cells(errors), plain.title, [*notes, *plain.notes])
