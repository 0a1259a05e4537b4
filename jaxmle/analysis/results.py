"""A fitted model."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from jaxmle.core.family import Model, Problem
from jaxmle.estimation.local import Estimate


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A maximum likelihood estimate, with its errors. `print` it for a summary."""

    model: Model
    data: Any
    problem: Problem
    estimate: Estimate
    status: str
    steps: int
    """The number of Markov chain steps behind the estimate."""

    def _labelled(self, values: Any, name: str) -> pd.Series:
        return pd.Series(values, self.problem.names, name=name)

    @cached_property
    def coef(self) -> pd.Series:
        """The estimates."""
        return self._labelled(self.estimate.theta, "coef")

    @cached_property
    def stderr(self) -> pd.Series:
        """The standard errors, from the Fisher information."""
        return self._labelled(np.sqrt(np.diag(self.estimate.cov)), "stderr")

    @cached_property
    def mc_stderr(self) -> pd.Series:
        """How much each estimate would vary between seeds."""
        return self._labelled(np.sqrt(np.diag(self.estimate.mc_cov)), "mc_stderr")

    @cached_property
    def cov(self) -> pd.DataFrame:
        """The covariance of the estimates."""
        return pd.DataFrame(self.estimate.cov, self.problem.names, self.problem.names)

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
