"""Tests and intervals for errors that are estimated from a limited number of networks."""

import math
from abc import ABC, abstractmethod
from functools import cached_property
from numbers import Real

import numpy as np
import pandas as pd

from jaxmle.analysis.tables import figure, p_value
from jaxmle.core.errors import InputError


def checked_level(level: float) -> float:
    """`level`, unless it is no confidence level."""
    if not isinstance(level, Real) or not 0 < level < 1:
        raise InputError(f"level must lie between 0 and 1, such as 0.95, not {level!r}")
    return level


def t_table(coef: pd.Series, stderr: pd.Series, dof: pd.Series, level: float) -> pd.DataFrame:
    """The columns t, dof, p, lower and upper, from Student's distribution."""
    from scipy.special import stdtr, stdtrit

    t = coef / stderr.where(stderr > 0)
    margin = stdtrit(dof, (1 + checked_level(level)) / 2) * stderr
    margin = margin.where(stderr != 0, 0)
    columns = {"t": t, "dof": dof, "p": 2 * stdtr(dof, -np.abs(t))}
    return pd.DataFrame(columns | {"lower": coef - margin, "upper": coef + margin})


class StudentTests(ABC):
    """A result whose `to_frame` includes a `t_table`."""

    @abstractmethod
    def to_frame(self, level: float = 0.95) -> pd.DataFrame: ...

    @cached_property
    def p_values(self) -> pd.Series:
        """Two-sided t tests that each coefficient is zero."""
        return self.to_frame()["p"]

    def confint(self, level: float = 0.95) -> pd.DataFrame:
        """Confidence intervals, as the columns `lower` and `upper`."""
        return self.to_frame(level)[["lower", "upper"]]


def cells(frame: pd.DataFrame, errors: dict[str, str]) -> list[list[str]]:
    """The rows of a summary. `errors` gives the heading of each column of errors to show."""
    rows = [["", "estimate", *errors.values(), "t", "dof", "p"]]
    for name, row in frame.iterrows():
        estimate = "undetermined" if math.isnan(row["coef"]) else figure(row["coef"])
        shown = [figure(row[column]) for column in errors]
        if row["stderr"] == 0 and math.isnan(row["dof"]):
            shown = ["fixed", *[""] * (len(errors) - 1)]
        test = ["", ""] if math.isnan(row["t"]) else [f"{row['t']:.2f}", f"{row['dof']:.1f}"]
        rows.append([str(name), estimate, *shown, *test, p_value(row["p"])])
    return rows
