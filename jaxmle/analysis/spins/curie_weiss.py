"""What follows a fit of the Curie-Weiss model. None of it needs a chain."""

from typing import Any

import numpy as np
import pandas as pd

from jaxmle.analysis.arguments import checked_count
from jaxmle.analysis.loglik import LogLikelihood
from jaxmle.analysis.simulation import Request
from jaxmle.analysis.spins.gof import Items, RowGoodnessOfFit, gof
from jaxmle.analysis.spins.results import SpinFit
from jaxmle.estimation.exact_likelihoods import likelihood
from jaxmle.spins.curie_weiss import CurieWeiss, statistics_of


def simulated(model: CurieWeiss, problem: Any, request: Request) -> Any:
    """Independent draws: the number of plus spins, and then their places."""
    from scipy.special import gammaln, softmax

    size, random = problem.family.size, np.random.default_rng(request.seed)
    plus = np.arange(size + 1)
    statistics = statistics_of(plus, size, model.field)
    # Measured from the most likely state, so that a coefficient of -inf leaves some digits.
    centred = statistics - statistics[np.argmax(statistics @ request.theta)]
    logs = centred @ request.theta - gammaln(plus + 1) - gammaln(size - plus + 1)
    drawn = random.choice(plus, request.n, p=softmax(logs))
    if request.statistics:
        return pd.DataFrame(statistics[drawn], columns=problem.statistic_names)
    return np.where(random.permuted(plus[:-1] < drawn[:, None], axis=1), 1, -1)


class CurieWeissFit(SpinFit):
    """A fitted Curie-Weiss model. `simulate(n)` draws n rows of spins.

    >>> import jaxmle as jm
    >>> fit = jm.fit(jm.CurieWeiss(), [[1] * 12 + [-1] * 3, [1] * 5 + [-1] * 10])
    >>> list(fit.gof())
    ['means', 'correlations', 'sum', 'model']
    """

    model: CurieWeiss

    @property
    def sample_size(self) -> float:
        """The N of BIC: the number of spins."""
        return self.data.size

    def _sampled_likelihood(self, precision: float | None, seed: int) -> LogLikelihood:
        problem, theta = self.problem, self.outcome.estimate.theta
        rows = float(problem.family.observations)
        exact = likelihood(problem.exact(), theta, rows, problem.target)
        return LogLikelihood(float(exact.value(0 * theta)))

    def gof(self, n: int = 100, *, seed: int = 0, features: Any = None) -> RowGoodnessOfFit:
        """Compare the spins with `n` simulated data sets. One row has only the feature "model"."""
        codes, n = (np.atleast_2d(self.data) == 1).astype(np.int8), checked_count(n)
        (rows, size), names = codes.shape, self.problem.statistic_names

        def statistics(codes: np.ndarray) -> pd.Series:
            return pd.Series(statistics_of(codes.sum(1), size, self.model.field).mean(0), names)

        known = Items(range(size), np.array([-1, 1])).features(rows) | {"model": statistics}
        wanted = self._wanted(known, (), features)
        drawn = (self.simulate(n * rows, seed=seed) == 1).astype(np.int8).reshape(n, rows, size)
        return gof([codes, *drawn], known, wanted)
