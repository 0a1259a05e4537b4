"""The results of a bootstrap and of a power analysis."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from jaxmle.analysis.arguments import checked_level
from jaxmle.analysis.batch.results import Fits
from jaxmle.analysis.tables import Summarised, Table, figure


@dataclass(frozen=True, eq=False, repr=False)
class Refits(Summarised):
    """The `fits` to many data sets that came from the coefficients `origin`."""

    origin: pd.Series
    fits: Fits

    @cached_property
    def coef(self) -> pd.DataFrame:
        """A row of estimates per data set. A failure leaves NaN or ±inf."""
        return self.fits.coef.reindex(columns=self.origin.index)

    @property
    def status(self) -> pd.Series:
        """How each fit ended."""
        return self.fits.status

    @property
    def failed(self) -> int:
        """The number of data sets without a finite estimate of every coefficient."""
        return int((self.status != "converged").sum())

    @cached_property
    def _finite(self) -> pd.DataFrame:
        return self.coef.where(np.isfinite(self.coef))

    @cached_property
    def bias(self) -> pd.Series:
        """The mean of the finite estimates, less `origin`."""
        return (self._finite.mean() - self.origin).rename("bias")

    def _table(self, frame: pd.DataFrame, title: str, consequence: str) -> Table:
        rows = [["", *frame.columns]]
        rows += [
            [str(name), *map(figure, values), str(failed)]
            for name, *values, failed in frame.itertuples()
        ]
        counts = self.status[self.status != "converged"].value_counts()
        kinds = ", ".join(f"{count:,} {status}" for status, count in counts.items())
        notes = [f"{self.failed:,} of {len(self.fits):,} fits failed" + f" ({kinds})" * any(kinds)]
        notes[0] += f". {consequence}" if self.failed else "."
        notes += [f"For example: {text}" for text in self.fits.messages[:1]]
        return Table(rows, title, notes)


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap(Refits):
    """Estimates from resampled data. `print` it for a summary."""

    kind: str

    @cached_property
    def stderr(self) -> pd.Series:
        """The standard deviation of the finite estimates."""
        return self._finite.std().rename("stderr")

    def confint(self, level: float = 0.95) -> pd.DataFrame:
        """Percentile intervals. A resample without an estimate counts as beyond both ends."""
        tail, values = (1 - checked_level(level)) / 2, self.coef.to_numpy(float)
        lowest, highest = (np.where(np.isnan(values), x, values) for x in (-np.inf, np.inf))
        ends = {
            "lower": np.quantile(lowest, tail, axis=0, method="lower"),
            "upper": np.quantile(highest, 1 - tail, axis=0, method="higher"),
        }
        return pd.DataFrame(ends, self.origin.index)

    def to_frame(self, level: float = 0.95) -> pd.DataFrame:
        """A row per coefficient. `failed` counts the resamples in which it was not finite."""
        failed = self._finite.isna().sum().rename("failed")
        return pd.concat([self.origin, self.bias, self.stderr, self.confint(level), failed], axis=1)

    def summary(self) -> Table:
        name = "Parametric bootstrap" if self.kind == "parametric" else "Bootstrap of rows"
        return self._table(
            self.to_frame(),
            f"{name} of {self.fits.model!r}, with 95% intervals",
            "They widen the intervals, and are left out of bias and stderr.",
        )


@dataclass(frozen=True, eq=False, repr=False)
class Power(Refits):
    """How tests and intervals fared on simulated data. `print` it for a summary."""

    alpha: float

    @cached_property
    def _tests(self) -> dict[str, pd.DataFrame]:
        """The columns p, lower and upper of every fit, with a row per data set."""
        labels = self.status.index.difference(self.fits.messages.index)
        frames = [self.fits[label].to_frame(1 - self.alpha) for label in labels]
        return {
            column: pd.DataFrame([frame[column] for frame in frames], labels, dtype=float).reindex(
                index=self.status.index, columns=self.origin.index
            )
            for column in ("p", "lower", "upper")
        }

    @cached_property
    def power(self) -> pd.Series:
        """The share of all data sets, failures included, in which the test rejected zero."""
        return (self._tests["p"] < self.alpha).mean().rename("power")

    def to_frame(self) -> pd.DataFrame:
        """A row per coefficient. `failed` counts the data sets in which it had no test."""
        covered = self._tests["lower"].le(self.origin) & self._tests["upper"].ge(self.origin)
        columns = {
            "coef": self.origin,
            "power": self.power,
            "power_stderr": (self.power * (1 - self.power) / len(self.fits)) ** 0.5,
            "coverage": covered.mean(),
            "bias": self.bias,
            "failed": self._tests["p"].isna().sum(),
        }
        return pd.DataFrame(columns)

    def summary(self) -> Table:
        return self._table(
            self.to_frame(),
            f"Power of {self.fits.model!r} at the level {self.alpha:g}",
            "Where they have no test, they count as neither rejecting nor covering.",
        )
