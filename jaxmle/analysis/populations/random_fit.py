"""The results of a fit with random effects."""

from dataclasses import replace
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from jaxmle.analysis.populations.study_fit import StudyFit
from jaxmle.analysis.results import Fit, Outcome
from jaxmle.analysis.simulation import simulated
from jaxmle.analysis.tables import Table, figure
from jaxmle.core.errors import InputError
from jaxmle.estimation.local import Estimate
from jaxmle.estimation.mixed import Population
from jaxmle.estimation.mixed_errors import Errors


def outcome_of(
    population: Population, varying: np.ndarray, errors: Errors, mc_cov: np.ndarray, steps: int
) -> Outcome:
    """What a `RandomFit` keeps, and saves."""
    details = {
        "varying": varying,
        "between": population.root[varying] @ population.root[varying].T,
        "dof": errors.dof,
        "means": population.means,
        "squared_errors": errors.members,
    }
    estimate = Estimate(population.beta, errors.cov, mc_cov)
    return Outcome(estimate, np.zeros(len(mc_cov)), steps, details=details)


class RandomFit(StudyFit):
    """A population of networks, and each network's place in it. `print` it for a summary.

    `coef` holds the population's mean where all covariates are 0, and the effects of the
    covariates. `stderr` allows for the spread being estimated too.
    """

    @property
    def _freedom(self) -> np.ndarray:
        return self.outcome.details["dof"]

    @property
    def _thetas(self) -> np.ndarray:
        return self.outcome.details["means"]

    def _by_subject(self, values: np.ndarray) -> pd.DataFrame:
        labels = pd.Index(self.model.labels, tupleize_cols=False)
        return pd.DataFrame(values, labels, self.problem.members[0].parameter_names, copy=True)

    @cached_property
    def between_cov(self) -> pd.DataFrame:
        """The covariance of the random coefficients among networks with the same covariates."""
        names = self.subject_coef.columns[self.outcome.details["varying"]]
        return pd.DataFrame(self.outcome.details["between"], names, names, copy=True)

    @cached_property
    def between_sd(self) -> pd.Series:
        """Their standard deviations."""
        return pd.Series(np.diag(self.between_cov) ** 0.5, self.between_cov.index, name="sd")

    @cached_property
    def subject_coef(self) -> pd.DataFrame:
        """Each network's coefficients, shrunk toward what its covariates predict."""
        return self._by_subject(self._thetas)

    @cached_property
    def subject_stderr(self) -> pd.DataFrame:
        """Their root mean squared errors, the uncertainty about the population included."""
        return self._by_subject(self.outcome.details["squared_errors"] ** 0.5)

    def simulate(
        self, n: int = 1, *, seed: int = 0, output: str = "data", max_time: float | None = None
    ) -> Any:
        """Draw the same subjects again `n` times, each at its row of `subject_coef`."""
        problem = replace(self.problem, designs=self._thetas[..., None])
        return simulated(self.model, problem, [1.0], n, seed, output, max_time)

    def _sampled_likelihood(self, precision: float | None, seed: int) -> NoReturn:
        raise InputError("a fit with random effects has no log-likelihood. Use its t tests.")

    def diagnostics(self) -> NoReturn:
        """There are none: the draws are not kept."""
        raise InputError("a fit with random effects keeps no draws. See its mc_stderr and gof.")

    def summary(self) -> Table:
        """What `print` shows, as a table with `to_markdown`, `to_latex` and `to_html`."""
        added = ["sd between", *map(figure, self.between_sd.reindex(self.coef.index).round(12))]
        cells = self._cells({"stderr": "std. error"})
        rows = [[*row, sd] for row, sd in zip(cells, added, strict=True)]
        plain = Fit(self.model, self.data, self.problem, self.outcome).summary()
        notes = plain.notes if self.steps else ["The networks' likelihoods are exact."]
        return Table(rows, plain.title, notes)
