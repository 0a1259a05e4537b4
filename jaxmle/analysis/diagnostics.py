"""How well a fit's chains mixed."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from jaxmle.analysis.exact import natural
from jaxmle.analysis.tables import Summarised, Table, figure
from jaxmle.core.errors import InputError
from jaxmle.core.family import Problem, observed_statistics
from jaxmle.sampling.diagnostics import effective_size, r_hat

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from jaxmle.analysis.results import Fit


def matched_statistics(problem: Problem) -> np.ndarray:
    """The statistics that a fit matches. Unknown ties count as absent."""
    if problem.target is not None:
        return np.asarray(problem.target, float)
    return observed_statistics(problem.family)


def by_parameter(fit: "Fit", statistics: np.ndarray) -> np.ndarray:
    """The statistics that the likelihood equations match, one per parameter: s · ∂η/∂θ.

    But for curved terms and offsets, these are the model's statistics themselves.
    """
    return statistics @ natural(fit.problem.family.parts()[0], fit.outcome.estimate.theta)[1]


@dataclass(frozen=True, eq=False, repr=False)
class Diagnostics(Summarised):
    """The last round of a fit's draws. `print` it for a table."""

    names: tuple[str, ...]
    trace: np.ndarray
    """The statistics, shaped (chains, draws, parameters)."""
    observed: np.ndarray
    """NaN if some data are missing."""

    def to_frame(self) -> pd.DataFrame:
        """Each statistic's mean and spread over the draws, effective sample size and R-hat."""
        columns = {"observed": self.observed, "mean": self.trace.mean((0, 1))}
        columns |= {"sd": self.trace.std((0, 1)), "ess": effective_size(self.trace)}
        return pd.DataFrame(columns | {"r_hat": r_hat(self.trace)}, self.names)

    def summary(self) -> Table:
        rows = [["", "observed", "mean", "sd", "ESS", "R-hat"]]
        for name, *moments, ess, agreement in self.to_frame().itertuples():
            mixing = ["constant", ""] if np.isnan(ess) else [f"{ess:.0f}", f"{agreement:.3f}"]
            rows.append([name, *(figure(x, 2) for x in moments), *mixing])
        chains, draws, _ = self.trace.shape
        notes = [
            "The draws were made near the estimate, not at it, so a mean may be a little off.",
            f"Chains that agree have an R-hat near 1 + {chains} / ESS.",
        ]
        return Table(rows, f"The last round: {chains} chains of {draws} draws", notes)

    def plot(self) -> "Figure":
        """Each statistic's trace in every chain, beside its distribution."""
        from jaxmle.analysis.plots import plot_traces

        return plot_traces(self.trace, self.to_frame())


def diagnostics(fit: "Fit") -> Diagnostics:
    """The diagnostics of a sampled fit."""
    if fit.outcome.trace is None:
        raise InputError("this fit is exact: it ran no chains, so there are none to diagnose")
    observed = by_parameter(fit, matched_statistics(fit.problem))
    if fit.problem.family.parts()[1] is not None:
        observed = np.full_like(observed, np.nan)
    return Diagnostics(fit.problem.parameter_names, by_parameter(fit, fit.outcome.trace), observed)
