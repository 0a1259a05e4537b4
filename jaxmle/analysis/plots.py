"""The pictures of a fit to a network, and what other pictures share with them."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from jaxmle.analysis.gof import TITLES, GoodnessOfFit
from jaxmle.core.errors import InputError, suggestion
from jaxmle.networks.network import Network

OBSERVED, SIMULATED, BAND = "#c2410c", "#1d4e89", "#b9cde5"
COUNTED = {
    "weight": "ties",
    "esp": "ties",
    "dsp": "pairs",
    "distance": "pairs",
    "triadcensus": "triads",
}
MOST_TRACES = 24


def plain_text(name: object) -> str:
    """Text that matplotlib will not read as mathematics."""
    return str(name).replace("$", r"\$")


def panels_of(count: int, width: float, height: float) -> tuple[Figure, list[Axes]]:
    """A figure with this many panels, each of this size in inches."""
    columns = 2 if count == 4 else min(count, 3)
    rows = math.ceil(count / columns)
    figure = plt.figure(figsize=(width * columns, height * rows + 0.3), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, k + 1) for k in range(count)]


def plot_gof(gof: GoodnessOfFit, panel: Callable[[Axes, str, pd.DataFrame], None]) -> Figure:
    """A panel for each table. `panel` draws any but that of the model's statistics."""
    figure, panels = panels_of(len(gof), 4.0, 3.1)
    for axes, (feature, table) in zip(panels, gof.items(), strict=True):
        axes.set_title(TITLES[feature], fontsize=11)
        axes.spines[["top", "right"]].set_visible(False)
        if feature == "model":
            _standardised(axes, table, gof.simulated[feature].to_numpy().std(0))
        else:
            panel(axes, feature, table)
    keys = {
        "observed": Line2D([], [], color=OBSERVED, marker="o", markersize=4),
        "simulated: mean": Line2D([], [], color=SIMULATED),
        "simulated: central 95%": Patch(color=BAND),
    }
    columns = min(len(panels) + 1, 3)
    figure.legend(keys.values(), keys, loc="outside upper center", ncols=columns, frameon=False)
    return figure


def network_panel(axes: Axes, feature: str, table: pd.DataFrame) -> None:
    """One feature of a network."""
    axes.set_ylabel(COUNTED.get(feature, "nodes"))
    if feature == "triadcensus":
        _census(axes, table)
        axes.set_xlabel("ties in the triad" * (len(table) <= 4))
    elif feature == "weight" or feature.endswith("strength"):
        _census(axes, table)
    else:
        distribution(axes, table)


def distribution(axes: Axes, table: pd.DataFrame) -> None:
    """A table whose rows are numbers in order, as lines."""
    if "unreachable" in table.index:
        # They would dwarf the other counts.
        far, table = table.loc["unreachable"], table.drop("unreachable")
        simulated = f"{far['lower']:,.0f} to {far['upper']:,.0f}"
        axes.set_xlabel(f"unreachable: {far['observed']:,.0f} (simulated: {simulated})", fontsize=9)
    shown = np.flatnonzero(table["observed"] + table["upper"]).max(initial=0)
    table = table.iloc[: shown + 2]
    x = table.index.to_numpy(float)
    axes.fill_between(x, table["lower"], table["upper"], color=BAND, linewidth=0)
    axes.plot(x, table["mean"], color=SIMULATED, linewidth=1.2)
    axes.plot(x, table["observed"], "o-", color=OBSERVED, markersize=4 if len(x) < 40 else 1.5)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _census(axes: Axes, table: pd.DataFrame) -> None:
    x = np.arange(len(table))
    axes.bar(x, table["upper"] - table["lower"], 0.6, table["lower"], color=BAND)
    axes.hlines(table["mean"], x - 0.3, x + 0.3, color=SIMULATED, linewidth=1.2)
    axes.plot(x, table["observed"], "o", color=OBSERVED, markersize=4, clip_on=False)
    axes.set_yscale("symlog", linthresh=1, linscale=0.3)
    counts = table[["observed", "lower", "upper"]].to_numpy()
    axes.set_ylim(counts.min() // 2, 2 * counts.max() + 1)
    axes.set_xticks(x, table.index, rotation=90 * (len(x) > 4), fontsize=9)


def _standardised(axes: Axes, table: pd.DataFrame, spread: np.ndarray) -> None:
    scaled = table.sub(table["mean"], axis=0).div(np.where(spread > 0, spread, 1), axis=0)
    y, axes.use_sticky_edges = np.arange(len(table)), False
    axes.barh(y, scaled["upper"] - scaled["lower"], 0.6, scaled["lower"], color=BAND)
    axes.axvline(0, color=SIMULATED, linewidth=1.2)
    axes.plot(scaled["observed"], y, "o", color=OBSERVED, markersize=4)
    axes.set_yticks(y, map(plain_text, table.index), fontsize=min(9, 150 / max(len(y), 1)))
    axes.invert_yaxis()
    axes.set_xlabel("standard deviations from the mean")


def plot_traces(trace: np.ndarray, table: pd.DataFrame) -> Figure:
    """A row for each statistic, or for those that mix worst if there are too many."""
    shown = np.sort(np.argsort(table["ess"].to_numpy())[:MOST_TRACES])
    figure, rows = plt.subplots(
        len(shown),
        2,
        figsize=(9, 0.6 + 1.5 * len(shown)),
        width_ratios=[5, 1],
        sharey="row",
        squeeze=False,
        layout="constrained",
    )
    for (left, right), k in zip(rows, shown, strict=True):
        row, values = table.iloc[k], trace[..., k]
        left.plot(values.T, linewidth=0.5, alpha=0.7)
        width = 1 + np.ptp(values) // 30  # bins that hold equally many whole numbers
        whole = (values == values.round()).all()
        bins = np.arange(values.min() - 0.5, values.max() + width, width) if whole else 30
        right.hist(values.ravel(), bins, orientation="horizontal", color=BAND)
        mixing = f"ESS {row['ess']:.0f}, R-hat {row['r_hat']:.3f}"
        left.set_title(plain_text(row.name), loc="left", fontsize=10)
        left.set_title("constant" if np.isnan(row["ess"]) else mixing, loc="right", fontsize=9)
        left.margins(x=0)
        right.set_axis_off()
        for axes in (left, right):
            axes.axhline(row["observed"], color="black", linewidth=1)
    line = "; the black line is the observed value" * bool(table["observed"].notna().any())
    rows[-1, 0].set_xlabel(f"draw (a colour per chain{line})")
    if len(shown) < len(table):
        figure.suptitle(f"The {len(shown)} of {len(table)} statistics that mix worst")
    return figure


def plot_networks(networks: Sequence[Network], titles: Sequence[str], color: str | None) -> Figure:
    """Each network in its own spring layout, with its nodes coloured by an attribute."""
    first = networks[0]
    if color is not None and color not in first.attributes:
        hint = suggestion(str(color), first.attributes)
        raise InputError(f"color={color!r}: the nodes have no attribute {color!r}.{hint}")
    modes = np.zeros(first.size) if first.first_mode is None else 2 - first.first_mode
    level, levels = pd.factorize(modes if color is None else first.attributes[color], sort=True)
    palette = plt.get_cmap("tab10" if len(levels) <= 10 else "viridis")
    shades = palette(np.arange(len(levels)) / max(len(levels) - 1, 9))
    colors = np.vstack([shades, [0.8, 0.8, 0.8, 1]])[level]  # a missing value is level −1

    figure, panels = panels_of(len(networks), 3.4, 3.4)
    for axes, network, title in zip(panels, networks, titles, strict=True):
        graph = nx.empty_graph(network.size)
        graph.add_edges_from(network.ties.tolist())
        places = _places(graph)
        ends = places[network.ties]
        if network.directed:
            along = 0.96 * (ends[:, 1] - ends[:, 0])
            style: Any = {"angles": "xy", "scale_units": "xy", "scale": 1, "headwidth": 7}
            axes.quiver(*ends[:, 0].T, *along.T, color="0.55", width=0.002, headlength=10, **style)
        else:
            axes.add_collection(LineCollection(ends, colors="0.55", linewidths=0.6, zorder=1))
        area = np.clip(1500 / network.size, 2, 45)
        axes.scatter(places[:, 0], places[:, 1], s=area, c=colors, linewidths=0)
        axes.set_title(f"{title}: {len(network.ties):,} ties", fontsize=11)
        axes.set_axis_off()
    if color is not None and len(levels) <= 10:
        keys = [Line2D([], [], color=shade, marker="o", linestyle="") for shade in shades]
        names = [f"{plain_text(color)}: {plain_text(name)}" for name in levels]
        figure.legend(keys, names, loc="outside lower center", ncols=3, frameon=False)
    return figure


def _places(graph: nx.Graph) -> np.ndarray:
    """A spring layout, with a weak pull to the centre so that isolates stay in the picture."""
    hub = len(graph)
    graph.add_weighted_edges_from((hub, node, 0.08) for node in range(hub))
    layout = nx.spring_layout(graph, seed=0, iterations=150 if hub < 500 else 50)
    return np.array([layout[node] for node in range(hub)])
