"""Goodness of fit: do simulated networks resemble the observed one? (Hunter et al. 2008)"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from jaxmle.analysis.diagnostics import by_parameter, matched_statistics
from jaxmle.analysis.simulation import draw
from jaxmle.analysis.tables import Table
from jaxmle.core.errors import InputError, suggestion
from jaxmle.networks.distances import distance_counts
from jaxmle.networks.ergm import ERGM
from jaxmle.networks.network import Network
from jaxmle.networks.reading import degrees, statistics_of
from jaxmle.networks.shared_partners import partner_counts

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from jaxmle.analysis.results import Fit

TITLES = {
    "weight": "Weight",
    "strength": "Strength",
    "istrength": "In-strength",
    "ostrength": "Out-strength",
    "degree": "Degree",
    "idegree": "In-degree",
    "odegree": "Out-degree",
    "b1degree": "Degree in the first mode",
    "b2degree": "Degree in the second mode",
    "esp": "Edgewise shared partners",
    "dsp": "Dyadwise shared partners",
    "distance": "Geodesic distance",
    "triadcensus": "Triad census",
    "means": "Means",
    "correlations": "Correlations",
    "sum": "Distribution of the sum",
    "agreement": "Items with the commonest answer",
    "model": "Model statistics",
}


@dataclass(frozen=True, eq=False, repr=False)
class GoodnessOfFit(Mapping[str, pd.DataFrame]):
    """A table for each feature, such as `gof["degree"]`. `print` shows them all.

    A table has the `observed` count, the `mean` and the central 95% (`lower`, `upper`) of the
    simulated counts, and a two-sided Monte Carlo `p`.
    """

    observed: dict[str, pd.DataFrame]
    """A row for the data or, if some ties are unknown, for each imputation of them."""
    simulated: dict[str, pd.DataFrame]
    """A row for each simulated network."""

    @classmethod
    def of(cls, counts: Mapping[str, pd.DataFrame], data: int, wanted: Sequence[str]) -> Self:
        """From tables whose first `data` rows are observed, and the others simulated."""
        return cls(
            {name: counts[name][:data] for name in wanted},
            {name: counts[name][data:].reset_index(drop=True) for name in wanted},
        )

    def __iter__(self) -> Iterator[str]:
        return iter(self.simulated)

    def __len__(self) -> int:
        return len(self.simulated)

    def __getitem__(self, feature: str) -> pd.DataFrame:
        frame = self.simulated[feature]
        observed, simulated = self.observed[feature].to_numpy(), frame.to_numpy()
        slack = 1e-9 * np.abs(simulated).max(0)  # equal sums may differ by their rounding
        above = np.mean([(simulated >= row - slack).mean(0) for row in observed], axis=0)
        below = np.mean([(simulated <= row + slack).mean(0) for row in observed], axis=0)
        lower, upper = np.quantile(simulated, [0.025, 0.975], axis=0)
        columns = {"observed": observed.mean(0), "mean": simulated.mean(0)}
        columns |= {
            "lower": lower,
            "upper": upper,
            "p": np.minimum(2 * np.minimum(above, below), 1),
        }
        return pd.DataFrame(columns, frame.columns)

    def tables(self) -> Iterator[Table]:
        """What `print` shows, with `to_markdown`, `to_latex` and `to_html`."""
        for feature, frame in self.items():
            # A hub leaves a long run of degrees that no node has.
            occurs = self.observed[feature].any() | self.simulated[feature].any()
            yield as_table(frame if feature == "model" else frame[occurs], TITLES[feature])

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self.tables()))

    def _repr_html_(self) -> str:
        return "".join(table.to_html() for table in self.tables())

    def plot(self) -> "Figure":
        """A panel per feature: the observed counts over the range of the simulated ones."""
        from jaxmle.analysis.plots import network_panel, plot_gof

        return plot_gof(self, network_panel)


def as_table(frame: pd.DataFrame, title: str) -> Table:
    """One feature's table, for printing."""
    rows = [
        [str(name), *(f"{x:.6g}" if abs(x) < 1 else f"{x:,.1f}" for x in counts), f"{p:.2f}"]
        for name, *counts, p in frame.itertuples()
    ]
    return Table([["", *frame.columns], *rows], title)


def gof(fit: "Fit", n: int, seed: int, features: Sequence[str] | str | None) -> GoodnessOfFit:
    """Compare n networks drawn from a fit with its data."""
    network = fit.data
    known = ["model"] if fit.problem.target is not None else binary_features(network)
    wanted = chosen_features(known, features)

    theta, (model, given) = fit.outcome.estimate.theta, fit.problem.family.parts()
    statistics, graphs = draw(model, theta, n, seed, memory=fit.outcome.memory())
    if given is None:
        actual, data = matched_statistics(fit.problem)[None], [network.ties]
    else:
        actual, data = draw(given, theta, n, seed + 1)

    counts = binary_counts(network, [*data, *graphs], wanted)
    own = by_parameter(fit, np.concatenate([actual, statistics]))
    counts["model"] = pd.DataFrame(own, columns=fit.problem.parameter_names)
    return GoodnessOfFit.of(counts, len(data), wanted)


def chosen_features(known: Sequence[str], features: Sequence[str] | str | None) -> Sequence[str]:
    """The features asked for, or all that are known."""
    wanted = known if features is None else [features] if isinstance(features, str) else features
    for feature in wanted or [""]:
        if feature not in known:
            raise InputError(
                f"gof has no feature {feature!r} for this fit.{suggestion(str(feature), known)} "
                f"It has: {', '.join(known)}."
            )
    return wanted


def binary_features(network: Network) -> list[str]:
    """What can be compared of which ties there are."""
    if network.first_mode is not None:
        return ["b1degree", "b2degree", "dsp", "distance", "model"]
    degree = ["idegree", "odegree"] if network.directed else ["degree"]
    return [*degree, "esp", "distance", "triadcensus", "model"]


def binary_counts(
    network: Network, graphs: Sequence[np.ndarray], wanted: Sequence[str]
) -> dict[str, pd.DataFrame]:
    """For each feature but the model's own statistics, a row of counts per graph."""
    nodes, directed, first = network.size, network.directed, network.first_mode
    ends: dict[str, Any] = {"degree": 0, "odegree": 0, "idegree": 1}
    if first is not None:
        ends = {"b1degree": (0, first), "b2degree": (0, ~first)}
    counts = {
        name: _stacked([np.bincount(degrees(ties, nodes, directed)[end]) for ties in graphs])
        for name, end in ends.items()
        if name in wanted
    }
    if "esp" in wanted:
        counts["esp"] = pd.DataFrame(partner_counts(graphs, nodes, directed, edgewise=True))
    if "dsp" in wanted:
        pairs = pd.DataFrame(partner_counts(graphs, nodes, directed, edgewise=False))
        counts["dsp"] = pairs.reindex(columns=range(1, max(pairs.shape[1], 2)), fill_value=0)
    if "triadcensus" in wanted:
        census = statistics_of(ERGM(f"triadcensus(0:{15 if directed else 3})"), network, graphs)
        counts["triadcensus"] = census.round().rename(columns=lambda name: name.split(".")[-1])
    if "distance" in wanted:
        joined = distance_counts(graphs, nodes, directed)
        counts["distance"] = pd.DataFrame(joined, columns=np.arange(joined.shape[1]) + 1)
        counts["distance"]["unreachable"] = math.comb(nodes, 2) * (1 + directed) - joined.sum(1)
    return counts


def _stacked(rows: Sequence[np.ndarray]) -> pd.DataFrame:
    """Rows of counts from 0 up, filled with zeros to one length."""
    longest = max(map(len, rows))
    return pd.DataFrame(np.array([np.pad(row, (0, longest - len(row))) for row in rows]))
