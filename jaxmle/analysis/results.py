"""A fitted model. All but its coefficients is worked out, and imported, on first use."""

import math
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from statistics import NormalDist
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from jaxmle.analysis.tables import Table, summary
from jaxmle.core.errors import InputError
from jaxmle.core.family import Model, Problem
from jaxmle.estimation.local import Estimate

if TYPE_CHECKING:
    from os import PathLike

    from matplotlib.figure import Figure

    from jaxmle.analysis.diagnostics import Diagnostics
    from jaxmle.analysis.gof import GoodnessOfFit
    from jaxmle.analysis.loglik import LikelihoodRatio, LogLikelihood


class Outcome(NamedTuple):
    """What an estimation found, by sampling or exactly. Its arrays are NumPy's, over θ."""

    estimate: Estimate
    """Always finite. On a boundary, θ is so far out that simulating from it gives the limit."""
    runaway: np.ndarray
    """0 for a finite coefficient, ±1 for an infinite one, NaN for one that could be anything."""
    steps: int = 0
    """The Markov chain steps taken: 0 for an exact fit."""
    trace: np.ndarray | None = None
    """The statistics of the last round of draws, shaped (chains, draws, statistics)."""
    loglik: float | None = None
    """The log-likelihood of an exact fit."""


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A maximum likelihood estimate, with its errors. `print` it for a summary.

    >>> import jaxmle as jm, networkx as nx
    >>> fit = jm.fit(jm.ERGM("edges"), nx.florentine_families_graph())
    >>> fit.to_frame().round(2)
           coef  stderr  mc_stderr     z    p  lower  upper
    edges -1.45    0.25        0.0 -5.82  0.0  -1.93  -0.96
    >>> round(fit.loglik, 2), round(fit.aic, 2), round(fit.bic, 2)
    (-51.13, 104.25, 106.91)
    """

    model: Model
    data: Any
    problem: Problem
    outcome: Outcome

    def __post_init__(self) -> None:
        # The user may go on to change a graph that they passed. The problem's copy is immutable.
        if getattr(self.problem, "data", None) is not None:
            object.__setattr__(self, "data", self.problem.data)

    @property
    def status(self) -> str:
        """ "converged", or "boundary" if some coefficients are not finite."""
        return "boundary" if self.outcome.runaway.any() else "converged"

    @property
    def steps(self) -> int:
        """The number of Markov chain steps behind the estimate."""
        return self.outcome.steps

    @cached_property
    def _estimated(self) -> list[int]:
        """The position of each entry of θ among the coefficients."""
        return [k for k in range(len(self.problem.names)) if k not in self.problem.offsets]

    def _covariance(self, of_theta: np.ndarray) -> np.ndarray:
        known = np.where(self.outcome.runaway == 0, 1, np.nan)
        matrix = np.zeros((len(self.problem.names),) * 2)
        matrix[np.ix_(self._estimated, self._estimated)] = of_theta * np.outer(known, known)
        return matrix

    def _errors(self, of_theta: np.ndarray, name: str) -> pd.Series:
        return pd.Series(np.diag(self._covariance(of_theta)) ** 0.5, self.coef.index, name=name)

    @cached_property
    def coef(self) -> pd.Series:
        """The estimates and offsets. On a boundary some are ±inf, or NaN if any value would do."""
        runaway, offsets = self.outcome.runaway, self.problem.offsets
        values = np.empty(len(self.problem.names))
        values[list(offsets)] = list(offsets.values())
        values[self._estimated] = self.outcome.estimate.theta
        for k in np.flatnonzero(runaway):
            values[self._estimated[k]] = runaway[k] * math.inf
        return pd.Series(values, self.problem.names, name="coef")

    @cached_property
    def stderr(self) -> pd.Series:
        """The standard errors, from the Fisher information: 0 for an offset, NaN on a boundary."""
        return self._errors(self.outcome.estimate.cov, "stderr")

    @cached_property
    def mc_stderr(self) -> pd.Series:
        """How much each estimate would vary between seeds."""
        return self._errors(self.outcome.estimate.mc_cov, "mc_stderr")

    @cached_property
    def cov(self) -> pd.DataFrame:
        """The covariance of the estimates."""
        names = self.coef.index
        return pd.DataFrame(self._covariance(self.outcome.estimate.cov), names, names)

    @cached_property
    def z(self) -> pd.Series:
        """Each estimate in standard errors. NaN for offsets and coefficients that are not finite."""
        return (self.coef / self.stderr.where(self.stderr > 0)).rename("z")

    @cached_property
    def p_values(self) -> pd.Series:
        """Two-sided Wald tests that each coefficient is zero."""
        return self.z.map(lambda z: math.erfc(abs(z) / math.sqrt(2))).rename("p")

    def confint(self, level: float = 0.95) -> pd.DataFrame:
        """Wald confidence intervals, as the columns `lower` and `upper`."""
        return interval(self.coef, self.stderr, level)

    def to_frame(self, level: float = 0.95) -> pd.DataFrame:
        """Estimates, errors, tests and confidence intervals, with a row per coefficient."""
        columns = [self.coef, self.stderr, self.mc_stderr, self.z, self.p_values]
        return pd.concat([*columns, self.confint(level)], axis=1)

    def summary(self) -> Table:
        """What `print` shows, as a table with `to_markdown`, `to_latex` and `to_html`."""
        return summary(self)

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary().to_html()


def interval(estimate: pd.Series, stderr: pd.Series, level: float) -> pd.DataFrame:
    """The normal confidence interval around each estimate."""
    if not isinstance(level, Real) or not 0 < level < 1:
        raise InputError(f"level must lie between 0 and 1, such as 0.95, not {level!r}")
    margin = NormalDist().inv_cdf((1 + level) / 2) * stderr
    return pd.DataFrame({"lower": estimate - margin, "upper": estimate + margin})
