"""Goodness of fit: do simulated tables of answers resemble the observed one?"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from jaxmle.analysis.arguments import checked_count
from jaxmle.analysis.gof import GoodnessOfFit, as_table, chosen_features
from jaxmle.analysis.spins.estimate import Watch
from jaxmle.analysis.spins.simulation import draw
from jaxmle.analysis.tables import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from jaxmle.analysis.spins.results import RowFit

TITLES = {
    "means": "Means",
    "correlations": "Correlations",
    "sum": "Distribution of the sum",
    "model": "Model statistics",
}
MOST_SHOWN = 25
MOST_ITEMS = 200
"""For the correlations of all pairs."""

Feature = Callable[[np.ndarray], pd.Series]
"""Of codes in the order of the items, with −1 for a missing answer."""


class RowGoodnessOfFit(GoodnessOfFit):
    """A table for each feature, such as `gof["sum"]`. `print` shows the worst rows of long ones."""

    def _tables(self) -> Iterator[Table]:
        for feature, frame in self.items():
            worst = np.sort(np.argsort(frame["p"].to_numpy(), kind="stable")[:MOST_SHOWN])
            table = as_table(frame.iloc[worst], TITLES[feature])
            note = f"The {MOST_SHOWN} of {len(frame):,} that fit worst."
            yield replace(table, notes=[note] * (len(frame) > MOST_SHOWN))

    def plot(self) -> "Figure":
        """A panel per feature: the observed values against the simulated ones."""
        from jaxmle.analysis.spins.plots import plot_gof

        return plot_gof(self, TITLES)


def gof(fit: "RowFit", n: int, seed: int, features: Sequence[str] | str | None) -> RowGoodnessOfFit:
    """Compare n data sets drawn from a fit with its data."""
    problem, known = fit.problem, _features(fit)
    wanted = chosen_features(list(known), features)
    design, shape = problem.design, problem.codes.shape
    drawn = draw(problem, fit.outcome.estimate.theta, checked_count(n) * shape[0], seed, Watch())
    tables = [problem.codes, *np.where(problem.codes < 0, -1, drawn.reshape(n, *shape))]
    frames = {
        name: pd.DataFrame([known[name](design.in_order(codes)) for codes in tables]).fillna(0)
        for name in wanted
    }
    if "sum" in frames:
        frames["sum"] = frames["sum"].sort_index(axis=1)
    return RowGoodnessOfFit.of(frames, 1, wanted)


def _features(fit: "RowFit") -> dict[str, Feature]:
    problem, lattice = fit.problem, getattr(fit.model, "lattice", None)
    (rows, size), possible = problem.codes.shape, problem.possible
    items = list(map(str, getattr(fit.data, "columns", range(size))))
    numeric = all(isinstance(value, int | float) for value in possible)
    scores = np.append(possible if numeric else np.arange(len(possible)), 0).astype(float)
    # Categories have no order, so each is a yes-or-no item of its own.
    categorical = hasattr(fit.model, "categories")
    table = np.eye(len(scores))[:, :-1] if categorical else scores[:, None]
    labels = [f"{item}.{value}" for item in items for value in possible] if categorical else items
    first, second = np.triu_indices(min(size, MOST_ITEMS), 1)
    pairs = pd.Index([f"{items[i]}.{items[j]}" for i, j in zip(first, second, strict=True)])

    def mean(codes: np.ndarray) -> np.ndarray:
        return table[codes].sum(0) / np.maximum((codes >= 0).sum(0), 1)[:, None]

    def correlations(codes: np.ndarray) -> pd.Series:
        given = (codes >= 0).astype(float)
        centred = (table[codes] - mean(codes)) * given[..., None]
        cov = np.tensordot(centred, centred, ((0, 2), (0, 2))) / np.maximum(given.T @ given, 1)
        spread = np.sqrt(np.maximum(np.diag(cov), 1e-20))
        return pd.Series((cov / np.outer(spread, spread))[first, second], pairs)

    def by_distance(codes: np.ndarray) -> pd.Series:
        assert lattice is not None
        centred = (table[codes] - table[codes][codes >= 0].mean(0)) * (codes >= 0)[..., None]
        centred, found = centred.reshape(rows, *lattice, -1), {}
        for distance in range(1, min(max(lattice) // 2, 12) + 1):
            lines = [
                centred.swapaxes(0, k + 1) for k, side in enumerate(lattice) if side > distance
            ]
            product = np.mean([(line[distance:] * line[:-distance]).mean() for line in lines])
            found[distance] = product / max((centred**2).mean(), 1e-20)
        return pd.Series(found)

    def model(codes: np.ndarray) -> pd.Series:
        whole = np.empty_like(codes)
        whole[:, problem.design.in_order(np.arange(size)[None])[0]] = codes
        return pd.Series(problem.design.mean(whole), problem.statistic_names)

    found: dict[str, Feature] = {}
    if rows > 1:
        found["means"] = lambda codes: pd.Series(mean(codes).ravel(), labels)
    if lattice is not None or (rows > 1 and size <= MOST_ITEMS):
        found["correlations"] = correlations if lattice is None else by_distance
    if rows > 1 and numeric:
        found["sum"] = lambda codes: pd.Series(_whole(scores[codes].sum(1))).value_counts()
    # With a coupling for each pair, the statistics are those means and correlations again.
    if rows == 1 or getattr(fit.model, "shared", True):
        found["model"] = model
    return found


def _whole(values: np.ndarray) -> np.ndarray:
    return values.astype(int) if (values == values.round()).all() else values.round(9)
