"""Goodness of fit: do simulated networks resemble the observed one? (Hunter et al. 2008)"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from jaxmle.analysis.diagnostics import by_parameter, matched_statistics
from jaxmle.analysis.simulation import draw
from jaxmle.analysis.tables import Table
from jaxmle.core.errors import InputError, suggestion
from jaxmle.core.xla import bucket
from jaxmle.networks.distances import distance_counts
from jaxmle.networks.ergm import ERGM
from jaxmle.networks.network import Network
from jaxmle.networks.reading import degrees, statistics_of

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

    def _tables(self) -> Iterator[Table]:
        return (as_table(frame, TITLES[feature]) for feature, frame in self.items())

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self._tables()))

    def _repr_html_(self) -> str:
        return "".join(table.to_html() for table in self._tables())

    def plot(self) -> "Figure":
        """A panel per feature: the observed counts over the range of the simulated ones."""
        from jaxmle.analysis.plots import plot_gof

        return plot_gof(self, TITLES)


def as_table(frame: pd.DataFrame, title: str) -> Table:
    """One feature's table, for printing."""
    rows = [
        [str(name), *(f"{x:.6g}" if abs(x) < 1 else f"{x:,.1f}" for x in counts), f"{p:.2f}"]
        for name, *counts, p in frame.itertuples()
    ]
    return Table([["", *frame.columns], *rows], title)


def gof(fit: "Fit", n: int, seed: int, features: Sequence[str] | str | None) -> GoodnessOfFit:
    """Compare n networks drawn from a fit with its data."""
    network = fit._network("gof")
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
    nodes, first = network.size, network.first_mode
    degree = np.array([degrees(ties, nodes, network.directed) for ties in graphs])
    parts = {"degree": degree[:, 0], "odegree": degree[:, 0], "idegree": degree[:, -1]}
    if first is not None:
        parts = {"b1degree": degree[:, 0, first], "b2degree": degree[:, 0, ~first]}
    counts = {
        name: pd.DataFrame([np.bincount(row, minlength=part.max() + 1) for row in part])
        for name, part in parts.items()
        if name in wanted
    }

    # Two nodes share no more partners than the lesser of them has. Rounding up shares code.
    most = bucket(int(np.sort(degree.max(1), axis=1)[:, -2].max()) + 1, 16) - 1
    terms = {"esp": f"esp(0:{most})", "dsp": f"dsp(1:{most})"}
    terms["triadcensus"] = f"triadcensus(0:{15 if network.directed else 3})"
    terms = {name: text for name, text in terms.items() if name in wanted}
    if terms:
        frame = statistics_of(ERGM(" + ".join(terms.values())), network, graphs).round()
        for name in terms:
            part = frame.loc[:, frame.columns.str.startswith(name)]
            if name == "triadcensus":
                counts[name] = part.rename(columns=lambda label: label.split(".")[-1])
            else:
                used = np.flatnonzero(part.any()).max(initial=0) + 1
                labels = np.arange(used) + (name == "dsp")
                counts[name] = pd.DataFrame(part.to_numpy()[:, :used], columns=labels)

    if "distance" in wanted:
        joined = distance_counts(graphs, nodes, network.directed)
        counts["distance"] = pd.DataFrame(joined, columns=np.arange(joined.shape[1]) + 1)
        pairs = nodes * (nodes - 1) // (1 if network.directed else 2)
        counts["distance"]["unreachable"] = pairs - joined.sum(1)
    return counts
