"""What pooled fits and random effects share: t tests, and checks over all the networks."""

import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from jaxmle.analysis.arguments import checked_level, checked_seed
from jaxmle.analysis.populations.members import seeds
from jaxmle.analysis.populations.model import Pooled, PooledProblem
from jaxmle.analysis.results import Fit, Outcome
from jaxmle.analysis.tables import coefficient, figure, p_value
from jaxmle.core.errors import InputError
from jaxmle.estimation.local import Estimate
from jaxmle.networks.wording import listing

if TYPE_CHECKING:
    from jaxmle.analysis.gof import GoodnessOfFit


class StudyFit(Fit, ABC):
    """A `Fit` to many networks, whose `data` is a dict by label.

    Its errors rest on a limited number of networks, so tests and intervals use Student's
    distribution. `simulate` gives a list of such dicts.
    """

    model: Pooled
    problem: PooledProblem

    @property
    @abstractmethod
    def _freedom(self) -> np.ndarray | float:
        """The degrees of freedom, over θ."""

    @property
    @abstractmethod
    def _thetas(self) -> np.ndarray:
        """Each network's own parameter."""

    @cached_property
    def dof(self) -> pd.Series:
        """The degrees of freedom of each standard error."""
        values = np.full(len(self.coef), np.nan)
        values[self._estimated] = self._freedom
        return pd.Series(values, self.coef.index, name="dof").where(self.stderr.notna())

    @cached_property
    def p_values(self) -> pd.Series:
        """Two-sided t tests that each coefficient is zero."""
        from scipy.special import stdtr

        return pd.Series(2 * stdtr(self.dof, -self.z.abs()), name="p")

    def confint(self, level: float = 0.95) -> pd.DataFrame:
        """Confidence intervals, as the columns `lower` and `upper`."""
        from scipy.special import stdtrit

        margin = stdtrit(self.dof, (1 + checked_level(level)) / 2) * self.stderr
        margin = margin.where(self.stderr != 0, 0)
        return pd.DataFrame({"lower": self.coef - margin, "upper": self.coef + margin})

    def to_frame(self, level: float = 0.95) -> pd.DataFrame:
        """Estimates, errors, t tests and confidence intervals, with a row per coefficient."""
        frame = super().to_frame(level).rename(columns={"z": "t"})
        frame.insert(frame.columns.get_loc("p"), "dof", self.dof)
        return frame

    def _cells(self, errors: dict[str, str]) -> list[list[str]]:
        """The rows of a summary. `errors` gives the heading of each column of errors to show."""
        errors = errors | ({"mc_stderr": "MC error"} if self.steps else {})
        rows = [["", "estimate", *errors.values(), "t", "dof", "p"]]
        for position, (name, row) in enumerate(self.to_frame().iterrows()):
            shown = [figure(row[column]) for column in errors]
            if position in self.problem.offsets:
                shown = ["fixed", *[""] * (len(errors) - 1)]
            test = ["", ""] if math.isnan(row["t"]) else [f"{row['t']:.2f}", f"{row['dof']:.1f}"]
            rows.append([str(name), coefficient(row["coef"]), *shown, *test, p_value(row["p"])])
        return rows

    @cached_property
    def _members(self) -> dict[Hashable, Fit]:
        """Each network's model at its own parameter, as if that were its own fit."""
        problem, steps, members = self.problem, self.steps // len(self.data), {}
        for label, own, design, theta in zip(
            self.data, problem.members, problem.designs, self._thetas, strict=True
        ):
            errors = (design @ cov @ design.T for cov in self.outcome.estimate[1:])
            outcome = Outcome(Estimate(theta, *errors), np.zeros(len(theta)), steps)
            members[label] = Fit(self.model.model, own.data, own, outcome)
        return members

    def _seeded(self, seed: int) -> list[tuple[Fit, int]]:
        members = self._members.values()
        return list(zip(members, seeds(checked_seed(seed), len(members)), strict=True))

    @property
    def event(self) -> list[Any]:
        return [fact for member in self._members.values() for fact in member.event]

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

    def _network(self, feature: str) -> None:
        raise InputError(f"{feature} is for a fit to one network, not to many")


def _summed(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """The sum of tables of counts. One with a single row adds to every row of the others."""
    widest = sorted(frames, key=lambda frame: -frame.shape[1])
    columns = list(dict.fromkeys(column for frame in widest for column in frame))
    total = sum(frame.reindex(columns=columns, fill_value=0).to_numpy() for frame in frames)
    return pd.DataFrame(total, columns=columns)
