"""Goodness of fit: do simulated tables of answers resemble the observed one?"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from jaxmle.analysis.gof import TITLES, GoodnessOfFit, as_table
from jaxmle.analysis.tables import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_SHOWN = 25
MOST_ITEMS = 200
"""For the correlations of all pairs."""

Feature = Callable[[np.ndarray], pd.Series]
"""Of codes in the order of the items, with −1 for a missing answer."""


class RowGoodnessOfFit(GoodnessOfFit):
    """A table for each feature, such as `gof["sum"]`. `print` shows the worst rows of long ones."""

    def tables(self) -> Iterator[Table]:
        for feature, frame in self.items():
            worst = np.sort(np.argsort(frame["p"].to_numpy(), kind="stable")[:MOST_SHOWN])
            table = as_table(frame.iloc[worst], TITLES[feature])
            note = f"The {MOST_SHOWN} of {len(frame):,} that fit worst."
            yield replace(table, notes=[note] * (len(frame) > MOST_SHOWN))

    def plot(self) -> "Figure":
        """A panel per feature: the observed values against the simulated ones."""
        from jaxmle.analysis.plots import plot_gof
        from jaxmle.analysis.spins.plots import row_panel

        return plot_gof(self, row_panel)


def gof(
    tables: Sequence[np.ndarray], known: Mapping[str, Feature], wanted: Sequence[str]
) -> RowGoodnessOfFit:
    """Compare the first table of codes with the others, which were simulated."""
    frames = {name: pd.DataFrame(list(map(known[name], tables))).fillna(0) for name in wanted}
    for name in {"sum", "agreement"} & set(frames):
        frames[name] = frames[name].sort_index(axis=1)
    return RowGoodnessOfFit.of(frames, 1, wanted)


class Items:
    """The features of tables with these items. `scores` has a row of numbers for each code.

    An answer that is a number has one score. A category has one for each of the `suffixes`.
    """

    def __init__(
        self, labels: Iterable[object], scores: np.ndarray, suffixes: Sequence[str] = ("",)
    ) -> None:
        self._labels, self._suffixes = list(map(str, labels)), suffixes
        self._scores = np.pad(1.0 * scores.reshape(-1, len(suffixes)), ((0, 1), (0, 0)))

    def features(self, rows: int) -> dict[str, Feature]:
        """Those that so many rows can show."""
        if rows == 1:
            return {}
        found: dict[str, Feature] = {"means": self.means}
        if len(self._labels) <= MOST_ITEMS:
            found["correlations"] = self.correlations
        if len(self._suffixes) == 1:
            return found | {"sum": self.sums}
        return found | {"agreement": self.agreement}

    def _means(self, codes: np.ndarray) -> np.ndarray:
        return self._scores[codes].sum(0) / np.maximum((codes >= 0).sum(0), 1)[:, None]

    def means(self, codes: np.ndarray) -> pd.Series:
        names = [item + suffix for item in self._labels for suffix in self._suffixes]
        return pd.Series(self._means(codes).ravel(), names)

    @cached_property
    def _pairs(self) -> pd.Index:
        return pd.Index([f"{first}.{second}" for first, second in combinations(self._labels, 2)])

    def correlations(self, codes: np.ndarray) -> pd.Series:
        given = (codes >= 0).astype(float)
        centred = (self._scores[codes] - self._means(codes)) * given[..., None]
        cov = np.tensordot(centred, centred, ((0, 2), (0, 2))) / np.maximum(given.T @ given, 1)
        spread = np.sqrt(np.maximum(np.diag(cov), 1e-20))
        return pd.Series(
            (cov / np.outer(spread, spread))[np.triu_indices(len(cov), 1)], self._pairs
        )

    def by_distance(self, lattice: tuple[int, ...], codes: np.ndarray) -> pd.Series:
        """The correlation of sites that lie 1, 2, ... apart along an axis."""
        scores = self._scores[codes]
        centred = (scores - scores[codes >= 0].mean(0)) * (codes >= 0)[..., None]
        centred, found = centred.reshape(len(codes), *lattice, -1), {}
        for distance in range(1, min(max(lattice) // 2, 12) + 1):
            lines = [
                centred.swapaxes(0, k + 1) for k, side in enumerate(lattice) if side > distance
            ]
            product = np.mean([(line[distance:] * line[:-distance]).mean() for line in lines])
            found[distance] = product / max((centred**2).mean(), 1e-20)
        return pd.Series(found)

    def sums(self, codes: np.ndarray) -> pd.Series:
        """The rows by the sum of their answers."""
        sums = self._scores[codes, 0].sum(1)
        whole = (sums == sums.round()).all()
        return pd.Series(sums.astype(int) if whole else sums.round(9)).value_counts()

    def agreement(self, codes: np.ndarray) -> pd.Series:
        """The rows by how many of their items have the row's commonest category."""
        return pd.Series(self._scores[codes].sum(1).max(1).astype(int)).value_counts()
