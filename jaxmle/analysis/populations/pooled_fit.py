"""The results of a pooled fit."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from time import monotonic
from typing import TYPE_CHECKING, Any

import jax
import numpy as np
import pandas as pd

from jaxmle.analysis.arguments import checked_seed, deadline_after, positive
from jaxmle.analysis.exact import natural
from jaxmle.analysis.populations.inference import StudentTests, cells, t_table
from jaxmle.analysis.populations.members import seeds
from jaxmle.analysis.populations.model import Pooled, PooledProblem
from jaxmle.analysis.results import Fit, Outcome
from jaxmle.analysis.tables import Table, summary
from jaxmle.core.errors import InputError
from jaxmle.estimation.joint import drawn
from jaxmle.estimation.local import Estimate
from jaxmle.estimation.sandwich import sandwich
from jaxmle.networks.covariates import listing

if TYPE_CHECKING:
    from jaxmle.analysis.diagnostics import Diagnostics
    from jaxmle.analysis.gof import GoodnessOfFit
    from jaxmle.analysis.loglik import LogLikelihood


class PooledFit(StudentTests, Fit):
    """A `Fit` to many networks, whose `data` is a dict by label.

    `stderr` and `cov` are robust unless `fit_pooled` was told otherwise. Tests and intervals use
    Student's distribution with `dof` degrees of freedom.
    """

    model: Pooled
    problem: PooledProblem

    @cached_property
    def _sandwich(self) -> tuple[np.ndarray, np.ndarray]:
        problem, (theta, cov, _) = self.problem, self.outcome.estimate
        with jax.enable_x64(True):
            eta, jacobian = natural(problem.family, theta)[:2]
            if self.outcome.trace is None:
                parts = problem.exact().tangent(eta, jacobian).parts
            else:
                samples = np.split(self.outcome.trace, self.outcome.trace.shape[2] // len(eta), 2)
                observed = self._observed
                parts = [
                    drawn(
                        [x[..., own] for x in samples], observed[own], np.zeros((1, len(own)))
                    ).transformed(jacobian[own])
                    for own in problem.positions
                ]
        scores, informations = zip(*(part.derivatives(0 * theta) for part in parts), strict=True)
        return sandwich(cov, np.array(scores), np.array(informations))

    @cached_property
    def _observed(self) -> np.ndarray:
        from jaxmle.analysis.diagnostics import matched_statistics

        return matched_statistics(self.problem)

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

    @cached_property
    def dof(self) -> pd.Series:
        """The degrees of freedom of each standard error: infinite for those of the model."""
        values = np.full(len(self.coef), np.nan)
        values[self._estimated] = self._sandwich[1] if self.model.robust else np.inf
        return pd.Series(values, self.coef.index, name="dof").where(self.stderr.notna())

    def to_frame(self, level: float = 0.95) -> pd.DataFrame:
        """Estimates, errors of both kinds, tests and intervals, with a row per coefficient."""
        other = self.model_stderr if self.model.robust else self.robust_stderr
        tests = t_table(self.coef, self.stderr, self.dof, level)
        return pd.concat([self.coef, self.stderr, other, self.mc_stderr, tests], axis=1)

    @cached_property
    def _members(self) -> dict[Hashable, Fit]:
        """Each network's model at the pooled estimate, as if that were its own fit."""
        from jaxmle.analysis.kinds import fitted

        theta, cov, mc_cov = self.outcome.estimate
        steps, members = self.steps // len(self.data), {}
        for label, own, design in zip(
            self.data, self.problem.members, self.problem.designs, strict=True
        ):
            estimate = Estimate(design @ theta, design @ cov @ design.T, design @ mc_cov @ design.T)
            outcome = Outcome(estimate, np.zeros(len(design)), steps)
            members[label] = fitted(self.model.model, own.data, own, outcome)
        return members

    def _seeded(self, seed: int) -> list[tuple[Fit, int]]:
        members = self._members.values()
        return list(zip(members, seeds(checked_seed(seed), len(members)), strict=True))

    def log_likelihood(self, precision: float | None = None, *, seed: int = 0) -> "LogLikelihood":
        """The sum over the networks. By default each gets the effort that it would get alone."""
        from jaxmle.analysis.loglik import LogLikelihood

        if precision is not None:
            precision = positive("precision", precision) / math.sqrt(len(self.data))
        if self.outcome.loglik is not None:
            return LogLikelihood(self.outcome.loglik)
        parts = [member.log_likelihood(precision, seed=own) for member, own in self._seeded(seed)]
        values, errors, relative = zip(*parts, strict=True)
        return LogLikelihood(sum(values), math.hypot(*errors), any(relative))

    @property
    def bic(self) -> float:
        """Schwarz's criterion, for the observed free dyads of all networks."""
        from jaxmle.analysis.loglik import sample_size

        size = sum(sample_size(member) for member in self._members.values())
        return self.df * math.log(size) - 2 * self.loglik

    def simulate(
        self, n: int = 1, *, seed: int = 0, output: str = "data", max_time: float | None = None
    ) -> Any:
        """Draw the whole study `n` times: a list of dicts like `data`.

        With output="statistics", a DataFrame with a row for each label and draw.
        """
        deadline = deadline_after(max_time)
        parts = [
            member.simulate(n, seed=own, output=output, max_time=max(deadline - monotonic(), 1e-9))
            for member, own in self._seeded(seed)
        ]
        if output == "statistics":
            labels = pd.Index(list(self.data), tupleize_cols=False)
            return pd.concat(parts, keys=range(len(parts)), names=["network", "draw"]).rename(
                index=dict(enumerate(labels)), level="network"
            )
        return [
            {label: x._replace(shared_levels=None) for label, x in zip(self.data, row, strict=True)}
            for row in zip(*parts, strict=True)
        ]

    def gof(
        self, n: int = 100, *, seed: int = 0, features: Any = None, network: Any = None
    ) -> "GoodnessOfFit":
        """Compare the data with `n` simulations: summed over all networks, or for one label."""
        from jaxmle.analysis.gof import GoodnessOfFit

        if network is not None:
            if network not in self.data:
                raise InputError(f"there is no network {network!r}, only {listing(self.data)}")
            return self._members[network].gof(n, seed=seed, features=features)
        parts = [each.gof(n, seed=own, features=features) for each, own in self._seeded(seed)]
        return GoodnessOfFit(
            {name: _summed([part.observed[name] for part in parts]) for name in parts[0].observed},
            {name: _summed([part.simulated[name] for part in parts]) for name in parts[0].observed},
        )

    def diagnostics(self) -> "Diagnostics":
        """Traces, effective sample sizes and R-hat of the statistics, summed over the networks."""
        trace = self.outcome.trace
        own = None if trace is None else trace[..., : len(self._observed)]
        return Fit.diagnostics(replace(self, outcome=self.outcome._replace(trace=own)))

    def _network(self, feature: str) -> Any:
        raise InputError(f"{feature} is for a fit to one network, not for a pooled fit")

    def summary(self) -> Table:
        """What `print` shows, as a table with `to_markdown`, `to_latex` and `to_html`."""
        errors = {"stderr": "robust error", "model_stderr": "model error"}
        if not self.model.robust:
            errors = {"stderr": "model error", "robust_stderr": "robust error"}
        notes = [f"Tests use the {errors['stderr']}."]
        if (self.robust_stderr.isna() & self.model_stderr.notna()).any():
            notes.append("A coefficient that rests on a single network has no robust error.")
        errors |= {"mc_stderr": "MC error"} if self.steps else {}
        # The fit's precision is in units of the model's errors.
        plain = summary(Fit(self.model, self.data, self.problem, self.outcome))
        return Table(cells(self.to_frame(), errors), plain.title, [*notes, *plain.notes])


def _summed(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """The sum of tables of counts. One with a single row adds to every row of the others."""
    widest = sorted(frames, key=lambda frame: -frame.shape[1])
    columns = list(dict.fromkeys(column for frame in widest for column in frame))
    total = sum(frame.reindex(columns=columns, fill_value=0).to_numpy() for frame in frames)
    return pd.DataFrame(total, columns=columns)
