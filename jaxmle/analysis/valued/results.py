"""The results of valued models and of hurdle models."""

import math
from functools import cached_property
from typing import Any, NoReturn

import jax
import numpy as np
import pandas as pd

from jaxmle.analysis.diagnostics import Diagnostics, by_parameter, matched_statistics
from jaxmle.analysis.gof import GoodnessOfFit
from jaxmle.analysis.loglik import LogLikelihood, total
from jaxmle.analysis.results import Fit, Outcome
from jaxmle.analysis.simulation import Request
from jaxmle.analysis.valued import hurdle, simulation
from jaxmle.analysis.valued.fitting import exactly
from jaxmle.analysis.valued.gof import gof
from jaxmle.analysis.valued.loglik import log_likelihood
from jaxmle.core.errors import InputError
from jaxmle.estimation.local import Estimate
from jaxmle.networks.ergm import ERGM
from jaxmle.networks.network import Network
from jaxmle.networks.valued.model import HurdleProblem


class ValuedFit(Fit):
    """The fit of an ERGM with a reference.

    >>> import jaxmle as jm
    >>> net = jm.Network([(0, 1), (0, 2), (1, 2)], weights=[1, 2, 3])
    >>> fit = jm.fit(jm.ERGM("sum", reference="Poisson"), net)
    >>> round(float(fit.coef["sum"]), 4), round(fit.loglik, 4)
    (0.6931, -4.326)
    """

    model: ERGM

    def _sampled_likelihood(self, precision: float | None, seed: int) -> LogLikelihood:
        return log_likelihood(self, precision, seed)

    @property
    def sample_size(self) -> float:
        """The N of BIC: the number of dyads."""
        return self.data.dyads

    @property
    def event(self) -> list[Any]:
        return [*super().event, str(self.model.reference), self.data.weights]

    def gof(self, n: int = 100, *, seed: int = 0, features: Any = None) -> GoodnessOfFit:
        """Compare the weights, the nodes' strengths and the ties with `n` simulated networks."""
        return gof(self, self._drawn, n, seed, features)

    def _drawn(self, request: Request) -> tuple[pd.DataFrame, list[Network]]:
        """The model's statistics of the data and then of each draw; and the draws."""
        statistics, networks = simulation.drawn(self.problem, request)
        rows = by_parameter(self, np.vstack([matched_statistics(self.problem), statistics]))
        return pd.DataFrame(rows, columns=self.problem.parameter_names), networks

    def _binary_only(self, feature: str) -> NoReturn:
        raise InputError(
            f"{feature} is about whether there is a tie, and this model is about weights. Average "
            "over the networks of `simulate`, or fit a hurdle model: reference='LogNormal'."
        )

    def odds_ratios(self, level: float = 0.95) -> pd.DataFrame:
        self._binary_only("odds_ratios")

    def marginal_effects(self, level: float = 0.95, *, seed: int = 0) -> pd.DataFrame:
        self._binary_only("marginal_effects")

    def tie_probabilities(self, pairs: Any = None, **options: Any) -> Any:
        self._binary_only("tie_probabilities")


class HurdleFit(ValuedFit):
    """The fit of a hurdle model. Its odds, effects and probabilities are those of its ties."""

    problem: HurdleProblem

    @cached_property
    def _parts(self) -> list[Fit]:
        problems, whole, outcomes = (self.problem.presence, self.problem.weights), self.outcome, []
        own, seen = problems[0].family.parameters, len(problems[0].statistic_names)
        shares = (slice(own), slice(seen)), (slice(own, None), slice(seen, None))
        for problem, (share, columns) in zip(problems, shares, strict=True):
            if whole.trace is None or np.isnan(whole.trace[..., columns]).all():
                with jax.enable_x64(True):
                    outcomes.append(exactly(problem))
                continue
            theta, cov, mc_cov = whole.estimate
            estimate = Estimate(theta[share], cov[share, share], mc_cov[share, share])
            trace = whole.trace[..., columns]
            outcomes.append(
                whole._replace(estimate=estimate, runaway=whole.runaway[share], trace=trace)
            )
        first, second = (outcome for outcome in outcomes if isinstance(outcome, Outcome))
        return [
            Fit(self.model.presence, problems[0].data, problems[0], first),
            ValuedFit(self.model, self.data, problems[1], second),
        ]

    @property
    def presence(self) -> Fit:
        """The fit of the binary part alone."""
        return self._parts[0]

    def _sampled_likelihood(self, precision: float | None, seed: int) -> LogLikelihood:
        """That of the ties, plus the log-density of their weights."""
        each = precision and precision / math.sqrt(2)
        return total([part.log_likelihood(each, seed=seed) for part in self._parts])

    def _drawn(self, request: Request) -> tuple[pd.DataFrame, list[Network]]:
        statistics, networks = hurdle.drawn(self.problem, request)
        rows = np.vstack([matched_statistics(self.problem), statistics])
        ties, names = self.problem.presence.parameter_names, self.problem.weights.statistic_names
        # The weights' parameters are divided by σ², which would hide what their statistics are.
        rows = np.hstack([by_parameter(self, rows)[:, : len(ties)], rows[:, -len(names) :]])
        return pd.DataFrame(rows, columns=ties + names), networks

    def diagnostics(self) -> Diagnostics:
        """Traces, effective sample sizes and R-hat of the parts that were sampled."""
        sampled = [part for part in self._parts if part.outcome.trace is not None]
        found = [part.diagnostics() for part in sampled or self._parts]
        return Diagnostics(
            sum((each.names for each in found), ()),
            np.concatenate([each.trace for each in found], axis=-1),
            np.concatenate([each.observed for each in found]),
        )

    def odds_ratios(self, level: float = 0.95) -> pd.DataFrame:
        return self.presence.odds_ratios(level)

    def marginal_effects(self, level: float = 0.95, *, seed: int = 0) -> pd.DataFrame:
        return self.presence.marginal_effects(level, seed=seed)

    def tie_probabilities(self, pairs: Any = None, **options: Any) -> Any:
        return self.presence.tie_probabilities(pairs, **options)
