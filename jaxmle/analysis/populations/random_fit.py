"""The results of a fit with random effects."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from jaxmle.analysis.populations.inference import StudentTests, cells, t_table
from jaxmle.analysis.populations.model import PooledProblem
from jaxmle.analysis.tables import Table, figure
from jaxmle.core.family import Model
from jaxmle.estimation.mixed import Population
from jaxmle.estimation.mixed_errors import Errors


@dataclass(frozen=True, eq=False, repr=False)
class RandomFit(StudentTests):
    """A population of networks, and each network's place in it. `print` it for a summary.

    Offsets are left out of its tables.
    """

    model: Model
    problem: PooledProblem
    varying: np.ndarray
    population: Population
    errors: Errors
    mc_cov: np.ndarray
    steps: int
    """The Markov chain steps taken: 0 if the networks' likelihoods are exact."""
    status = "converged"

    def _series(self, values: np.ndarray, name: str) -> pd.Series:
        return pd.Series(values, self.problem.parameter_names, name=name)

    def _by_subject(self, values: np.ndarray) -> pd.DataFrame:
        labels = pd.Index(list(self.problem.data), tupleize_cols=False)
        return pd.DataFrame(values, labels, self.problem.members[0].parameter_names)

    @cached_property
    def coef(self) -> pd.Series:
        """The population's mean where all covariates are 0, and the effects of the covariates."""
        return self._series(self.population.beta, "coef")

    @cached_property
    def cov(self) -> pd.DataFrame:
        """The covariance of `coef`."""
        return pd.DataFrame(self.errors.cov, self.coef.index, self.coef.index)

    @cached_property
    def stderr(self) -> pd.Series:
        """The standard errors, which allow for the spread being estimated too."""
        return self._series(np.diag(self.errors.cov) ** 0.5, "stderr")

    @cached_property
    def mc_stderr(self) -> pd.Series:
        """How much each estimate would vary between seeds."""
        return self._series(np.diag(self.mc_cov) ** 0.5, "mc_stderr")

    @cached_property
    def dof(self) -> pd.Series:
        """The degrees of freedom of each standard error."""
        return self._series(self.errors.dof, "dof")

    def to_frame(self, level: float = 0.95) -> pd.DataFrame:
        """Estimates, errors, tests and confidence intervals, with a row per coefficient."""
        tests = t_table(self.coef, self.stderr, self.dof, level)
        return pd.concat([self.coef, self.stderr, self.mc_stderr, tests], axis=1)

    @cached_property
    def between_cov(self) -> pd.DataFrame:
        """The covariance of the random coefficients among networks with the same covariates."""
        root, names = self.population.root[self.varying], self.subject_coef.columns[self.varying]
        return pd.DataFrame(root @ root.T, names, names)

    @cached_property
    def between_sd(self) -> pd.Series:
        """Their standard deviations."""
        return pd.Series(np.diag(self.between_cov) ** 0.5, self.between_cov.index, name="sd")

    @cached_property
    def subject_coef(self) -> pd.DataFrame:
        """Each network's coefficients, shrunk toward what its covariates predict."""
        return self._by_subject(self.population.means)

    @cached_property
    def subject_stderr(self) -> pd.DataFrame:
        """Their root mean squared errors, the uncertainty about the population included."""
        return self._by_subject(self.errors.members**0.5)

    def summary(self) -> Table:
        """What `print` shows, as a table with `to_markdown`, `to_latex` and `to_html`."""
        errors = {"stderr": "std. error"} | ({"mc_stderr": "MC error"} if self.steps else {})
        spread: Any = self.between_sd.reindex(self.coef.index).round(12)
        added = ["sd between", *map(figure, spread)]
        rows = [[*row, sd] for row, sd in zip(cells(self.to_frame(), errors), added, strict=True)]
        note = "The networks' likelihoods are exact."
        if self.steps:
            note = (
                f"Converged after {self.steps:,} steps. Monte Carlo error: at most "
                f"{(self.mc_stderr / self.stderr).max():.3f} standard errors."
            )
        return Table(rows, self.problem.description.replace("Pooled", "Random-effects", 1), [note])

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary().to_html()
