"""A fitted model."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxmle.core.family import Model, Problem
from jaxmle.estimation.local import Estimate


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
    """A maximum likelihood estimate, with its errors. `print` it for a summary."""

    model: Model
    data: Any
    problem: Problem
    outcome: Outcome

    @property
    def status(self) -> str:
        """ "converged", or "boundary" if some coefficients are not finite."""
        return "boundary" if self.outcome.runaway.any() else "converged"

    @property
    def steps(self) -> int:
        """The number of Markov chain steps behind the estimate."""
        return self.outcome.steps

    def _labelled(self, values: Any, name: str) -> pd.Series:
        return pd.Series(values, self.problem.parameter_names, name=name)

    @cached_property
    def coef(self) -> pd.Series:
        """The estimates."""
        return self._labelled(self.outcome.estimate.theta, "coef")

    @cached_property
    def stderr(self) -> pd.Series:
        """The standard errors, from the Fisher information."""
        return self._labelled(np.sqrt(np.diag(self.outcome.estimate.cov)), "stderr")

    @cached_property
    def mc_stderr(self) -> pd.Series:
        """How much each estimate would vary between seeds."""
        return self._labelled(np.sqrt(np.diag(self.outcome.estimate.mc_cov)), "mc_stderr")

    @cached_property
    def cov(self) -> pd.DataFrame:
        """The covariance of the estimates."""
        return pd.DataFrame(
            self.outcome.estimate.cov, self.problem.parameter_names, self.problem.parameter_names
        )

    def __repr__(self) -> str:
        z = self.coef / self.stderr
        table = pd.DataFrame(
            {
                "estimate": self.coef.map(_figure),
                "std. error": self.stderr.map(_figure),
                "MC error": self.mc_stderr.map(_figure),
                "z": z.map("{:.2f}".format),
                "p": z.map(_p_value),
            }
        )
        reached = (self.mc_stderr / self.stderr).max()
        return (
            f"{self.problem.description}\n\n{table.to_string(col_space=10)}\n\n"
            f"Converged after {self.steps:,} steps. "
            f"Monte Carlo error: at most {reached:.3f} standard errors."
        )


def _figure(value: float) -> str:
    return f"{value:.4f}" if value == 0 or 1e-3 <= abs(value) < 1e5 else f"{value:.2e}"


def _p_value(z: float) -> str:
    p = math.erfc(abs(z) / math.sqrt(2))
    return "<0.0001" if p < 1e-4 else f"{p:.4f}"
