"""A fitted model. All but its coefficients is worked out, and imported, on first use."""

import math
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np
import pandas as pd

from jaxmle.analysis.arguments import checked_level, checked_seed, positive
from jaxmle.analysis.tables import Summarised, Table, summary
from jaxmle.core.family import Model, Problem
from jaxmle.estimation.local import Estimate
from jaxmle.sampling.diagnostics import memory_of

if TYPE_CHECKING:
    from os import PathLike

    from matplotlib.figure import Figure

    from jaxmle.analysis.comparison import LikelihoodRatio
    from jaxmle.analysis.diagnostics import Diagnostics
    from jaxmle.analysis.gof import GoodnessOfFit
    from jaxmle.analysis.loglik import LogLikelihood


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
    penalised: bool = False
    """Whether a penalty moved the estimate. Its curvature is then part of `estimate.cov`."""
    details: Any = None
    """What a kind of model adds, as data that can be saved: the path of a lasso, say."""
    span: int = 0
    """The steps of each chain that `trace` spans, if they were plain steps of the family."""

    def memory(self) -> float | None:
        """The steps that one effective draw took, for the slowest statistic, if that is known."""
        if self.trace is None or not self.span or self.runaway.any():
            return None
        return memory_of(self.trace, self.span)


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Summarised):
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
        # The user may go on to change the graph or the array that they passed.
        data = np.array(self.data) if self.problem.data is None else self.problem.data
        object.__setattr__(self, "data", data)

    @property
    def status(self) -> str:
        """ "converged", or "boundary" if some coefficients are not finite."""
        return "boundary" if self.outcome.runaway.any() else "converged"

    @property
    def steps(self) -> int:
        """The number of Markov chain steps behind the estimate."""
        return self.outcome.steps

    @property
    def has_own_penalty(self) -> bool:
        """Whether `fit` was given a `penalty`. That function is not kept."""
        return self.outcome.penalised

    @cached_property
    def _estimated(self) -> list[int]:
        """The position of each entry of θ among the coefficients."""
        return [k for k in range(len(self.problem.names)) if k not in self.problem.offsets]

    def _covariance(self, of_theta: Any) -> np.ndarray:
        known = np.where(self.outcome.runaway == 0, 1, np.nan)
        matrix = np.zeros((len(self.problem.names),) * 2)
        matrix[np.ix_(self._estimated, self._estimated)] = of_theta * np.outer(known, known)
        return matrix

    def _errors(self, of_theta: Any, name: str) -> pd.Series:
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
        """Each estimate in standard errors. NaN for offsets and on a boundary."""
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

    def odds_ratios(self, level: float = 0.95) -> pd.DataFrame:
        """exp(coefficient): the factor on a tie's odds for one more unit of each statistic.

        A decay is no such factor, and is left out.
        """
        frame = pd.concat([self.coef.rename("odds_ratio"), self.confint(level)], axis=1)
        kept = np.ones(len(frame), bool)
        kept[self._estimated] = self.problem.family.linear
        with np.errstate(over="ignore"):
            return np.exp(frame[kept])

    def marginal_effects(self, level: float = 0.95, *, seed: int = 0) -> pd.DataFrame:
        """What one more unit of each statistic adds to a tie's probability, on average.

        This is θ · mean(p (1 − p)) over the conditional probabilities p of the free dyads
        (Duxbury 2023). `seed` matters only if unknown ties must be imputed.
        """
        from jaxmle.analysis.effects import marginal_effects

        self._network("marginal_effects")
        return marginal_effects(self, level, seed)

    def tie_probabilities(
        self, pairs: Any = None, *, kind: str = "conditional", n: int = 100, seed: int = 0
    ) -> Any:
        """The probability of each tie: a node-by-node DataFrame, or a Series for some `pairs`.

        A "conditional" probability is given all other ties as observed. A "marginal" one is under
        the model alone, averaged over `n` simulated networks.
        """
        from jaxmle.analysis.effects import tie_probabilities

        self._network("tie_probabilities")
        return tie_probabilities(self, pairs, kind, n, seed)

    def log_likelihood(self, precision: float | None = None, *, seed: int = 0) -> "LogLikelihood":
        """The log-likelihood at the estimate, and its Monte Carlo error.

        By default it aims at an error of 0.025, but settles for more rather than take much longer
        than the fit. With `precision`, it samples until the error is that small.
        """
        from jaxmle.analysis.loglik import LogLikelihood

        precision = None if precision is None else positive("precision", precision)
        if self.outcome.loglik is not None:
            return LogLikelihood(self.outcome.loglik)
        return self._sampled_likelihood(precision, checked_seed(seed))

    def _sampled_likelihood(self, precision: float | None, seed: int) -> "LogLikelihood":
        from jaxmle.analysis.loglik import log_likelihood

        return log_likelihood(self, precision, seed)

    @cached_property
    def likelihood(self) -> "LogLikelihood":
        """`log_likelihood()`, worked out once and saved with the fit."""
        return self.log_likelihood()

    @property
    def loglik(self) -> float:
        """The log-likelihood. For a sampled fit, its first use samples again."""
        return self.likelihood.value

    @property
    def loglik_stderr(self) -> float:
        """The Monte Carlo error of `loglik`."""
        return self.likelihood.stderr

    @property
    def loglik_is_relative(self) -> bool:
        """Whether `loglik`, `aic` and `bic` are relative to the model with all coefficients 0.

        They are under constraints that tie dyads together, whose graphs cannot be counted.
        """
        return self.likelihood.relative

    @property
    def df(self) -> int:
        """The number of estimated coefficients."""
        return len(self._estimated)

    @property
    def aic(self) -> float:
        """Akaike's criterion, 2 df − 2 loglik."""
        return 2 * self.df - 2 * self.loglik

    @property
    def sample_size(self) -> float:
        """The N of BIC: the number of free dyads that were observed."""
        from jaxmle.analysis.loglik import sample_size

        return sample_size(self)

    @property
    def bic(self) -> float:
        """Schwarz's criterion, df log N − 2 loglik, for N the `sample_size`."""
        return self.df * math.log(self.sample_size) - 2 * self.loglik

    @property
    def event(self) -> list[Any]:
        """The data and their sample space. Likelihoods can be compared only if these agree."""
        network, constraints = self.data, cast(Any, self.model).constraints
        facts = [self.problem.target, str(constraints), network.directed, network.dyads]
        return [*facts, network.ties, network.unknown]

    @property
    def is_testable(self) -> bool:
        """Whether likelihood-ratio tests hold. Under a penalty or a taper they do not."""
        return not self.outcome.penalised and cast(Any, self.model).taper is None

    def likelihood_ratio(self, smaller: "Fit") -> "LikelihoodRatio":
        """Test this fit against one to the same data that has only some of its terms."""
        from jaxmle.analysis.comparison import likelihood_ratio

        return likelihood_ratio(smaller, self)

    def simulate(
        self, n: int = 1, *, seed: int = 0, output: str = "data", max_time: float | None = None
    ) -> Any:
        """Draw from the fitted model. See `jaxmle.simulate`."""
        from jaxmle.analysis.simulation import simulated

        theta, memory = self.outcome.estimate.theta, self.outcome.memory()
        return simulated(self.model, self.problem, theta, n, seed, output, max_time, memory)

    def gof(self, n: int = 100, *, seed: int = 0, features: Any = None) -> "GoodnessOfFit":
        """Compare the network with `n` simulated ones, in all features or those named."""
        from jaxmle.analysis.gof import gof

        return gof(self, n, seed, features)

    def diagnostics(self) -> "Diagnostics":
        """Traces, effective sample sizes and R-hat of the fit's last round of draws."""
        from jaxmle.analysis.diagnostics import diagnostics

        return diagnostics(self)

    def plot_networks(self, n: int = 2, *, color: str | None = None, seed: int = 0) -> "Figure":
        """Draw the observed network beside `n` simulated ones, coloured by a node attribute."""
        from jaxmle.analysis.plots import plot_networks

        self._network("plot_networks")
        observed = [self.data] if self.problem.target is None else []
        networks = observed + self.simulate(n, seed=seed)
        return plot_networks(networks, ["Observed"] * len(observed) + ["Simulated"] * n, color)

    def save(self, path: "str | PathLike[str]") -> None:
        """Write the model, the data and the results to one file, which `jaxmle.load` reads."""
        from jaxmle.analysis.storage import save

        save(self, path)

    def _network(self, feature: str) -> None:
        """A fit whose data are not one network raises here."""

    def summary(self) -> Table:
        """What `print` shows, as a table with `to_markdown`, `to_latex` and `to_html`."""
        return summary(self)


def interval(estimate: pd.Series, stderr: pd.Series, level: float) -> pd.DataFrame:
    """The normal confidence interval around each estimate."""
    margin = NormalDist().inv_cdf((1 + checked_level(level)) / 2) * stderr
    return pd.DataFrame({"lower": estimate - margin, "upper": estimate + margin})
