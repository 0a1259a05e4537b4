"""Fits side by side, and the likelihood-ratio test of one against another."""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxmle.analysis.results import Fit
from jaxmle.analysis.tables import Table, boundary_note, coefficient, figure, p_value
from jaxmle.core.errors import InputError


class LikelihoodRatio(NamedTuple):
    statistic: float
    """Twice the gain in log-likelihood."""
    df: int
    p: float
    """From the chi-square distribution."""
    mc_stderr: float
    """Of the statistic."""


def same_data(first: Fit, second: Fit) -> bool:
    """Whether two fits give probabilities to the same event in the same sample space."""

    def equal(a: Any, b: Any) -> bool:
        return a.equals(b) if isinstance(a, pd.DataFrame) else np.array_equal(a, b)

    ours, theirs = first.event, second.event
    return len(ours) == len(theirs) and all(map(equal, ours, theirs))


def _offsets(fit: Fit) -> dict[str, float]:
    return {fit.problem.names[k]: value for k, value in fit.problem.offsets.items()}


def nested(smaller: Fit, larger: Fit) -> bool:
    """Whether `larger` is `smaller` with more terms, so that a likelihood-ratio test holds."""
    return (
        type(smaller) is type(larger)
        and smaller.is_testable
        and larger.is_testable
        and set(smaller.problem.parameter_names) < set(larger.problem.parameter_names)
        and _offsets(smaller) == _offsets(larger)
        and same_data(smaller, larger)
    )


def likelihood_ratio(smaller: Fit, larger: Fit) -> LikelihoodRatio:
    """See `Fit.likelihood_ratio`."""
    from scipy.special import chdtrc

    if not nested(smaller, larger):
        raise InputError(
            "the test needs a fit with only some of this one's terms, and with the same data, "
            "constraints and offsets. It does not hold under a penalty or a taper. Compare other "
            "fits by their AIC or BIC."
        )
    statistic, df = 2 * (larger.loglik - smaller.loglik), larger.df - smaller.df
    error = 2 * math.hypot(larger.loglik_stderr, smaller.loglik_stderr)
    return LikelihoodRatio(statistic, df, float(chdtrc(df, max(statistic, 0))), error)


def compare(*fits: Fit | Mapping[str, Fit]) -> Table:
    """Several fits side by side, with their log-likelihoods, AIC and BIC.

    Pass the fits, or one dict from column names to fits. Where a fit's terms include those of
    the fit to its left, on the same data, the table gives their likelihood-ratio test.

    >>> import jaxmle as jm, networkx as nx
    >>> club = nx.karate_club_graph()
    >>> fits = [jm.fit(jm.ERGM(f), club) for f in ("edges", "edges + nodematch('club')")]
    >>> print(jm.compare(*fits).to_markdown().splitlines()[2])
    | edges | -1.823\\*\\*\\* | -3.230\\*\\*\\* |
    """
    given = fits[0] if len(fits) == 1 and isinstance(fits[0], Mapping) else None
    labels = list(map(str, given or (f"Model {k + 1}" for k in range(len(fits)))))
    found = list(fits if given is None else given.values())
    columns = [fit for fit in found if isinstance(fit, Fit)]
    if not columns or len(columns) < len(found):
        raise InputError("compare takes fits, or one dict of them: compare(first, second)")

    frames, rows = [fit.to_frame() for fit in columns], [["", *labels]]
    for name in dict.fromkeys(name for frame in frames for name in frame.index):
        cells = [_cell(fit, frame, name) for fit, frame in zip(columns, frames, strict=True)]
        rows += [[name, *(cell[0] for cell in cells)], ["", *(cell[1] for cell in cells)]]
    rows.append(["Log-likelihood", *(f"{fit.loglik:.2f}" for fit in columns)])
    if any(fit.loglik_stderr for fit in columns):
        rows.append(["MC error", *(f"{fit.loglik_stderr:.2f}" for fit in columns)])
    rows.append(["AIC", *(f"{fit.aic:.2f}" for fit in columns)])
    rows.append(["BIC", *(f"{fit.bic:.2f}" for fit in columns)])
    notes = ["Standard errors in parentheses; * p < 0.05, ** p < 0.01, *** p < 0.001."]

    tests = [b.likelihood_ratio(a) if nested(a, b) else None for a, b in pairwise(columns)]
    if any(tests):
        rows.append(
            ["LR test", "", *(f"{t.statistic:.2f} on {t.df} df" if t else "" for t in tests)]
        )
        rows.append(["LR p", "", *(p_value(test.p) if test else "" for test in tests)])
        notes.append("The likelihood-ratio (LR) test is against the model to the left.")
    for label, fit in zip(labels, columns, strict=True):
        if fit.loglik_is_relative:
            notes.append(f"{label}: log-likelihood, AIC and BIC are relative to the null model.")
        notes += [f"{label}: {note}" for note in boundary_note(fit)]
    if not all(same_data(columns[0], fit) for fit in columns[1:]):
        notes.append("The data or constraints differ, so the likelihoods cannot be compared.")
    return Table(rows, notes=notes)


def _cell(fit: Fit, frame: pd.DataFrame, name: str) -> tuple[str, str]:
    """An estimate with its stars, and its standard error."""
    if name not in frame.index:
        return "", ""
    row = frame.loc[[name]].iloc[0]
    stars = "*" * sum(bool(row["p"] < level) for level in (0.05, 0.01, 0.001))
    error = "fixed" if name not in fit.problem.parameter_names else figure(row["stderr"], 3)
    return coefficient(row["coef"], 3) + stars, f"({error})" if error else ""
