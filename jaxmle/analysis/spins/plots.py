"""The pictures of a fit to rows of answers."""

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from jaxmle.analysis.plots import BAND, OBSERVED, SIMULATED, distribution, panels_of, plain_text

POSITIVE, NEGATIVE = SIMULATED, OBSERVED


def row_panel(axes: Axes, feature: str, table: pd.DataFrame) -> None:
    """One feature of a table of answers."""
    if not pd.api.types.is_numeric_dtype(table.index):
        _against(axes, table)
        return
    distribution(axes, table)
    xlabel = {"correlations": "distance", "sum": "sum", "agreement": "items"}[feature]
    axes.set(xlabel=xlabel, ylabel="rows" * (feature != "correlations"))


def _against(axes: Axes, table: pd.DataFrame) -> None:
    ends = [table[["mean", "observed"]].min(axis=None), table[["mean", "observed"]].max(axis=None)]
    axes.vlines(table["mean"], table["lower"], table["upper"], color=BAND, linewidth=3)
    axes.plot(ends, ends, color=SIMULATED, linewidth=1.2)
    size = np.clip(30 / len(table) ** 0.5, 1, 4)
    axes.plot(table["mean"], table["observed"], "o", color=OBSERVED, markersize=size)
    axes.set(xlabel="mean of the simulations", ylabel="value")


def plot_network(couplings: pd.DataFrame, least: float, seed: int) -> Figure:
    """Items that pull together are drawn close. An infinite coupling is dashed."""
    first, second = np.nonzero(np.triu(couplings.abs() > least, 1))
    values, size = couplings.to_numpy()[first, second], len(couplings)
    finite = np.isfinite(values)
    strongest = np.abs(values[finite]).max(initial=0) or 1.0
    shares = np.where(finite, np.abs(values) / strongest, 0.3)

    graph = nx.complete_graph(size)
    nx.set_edge_attributes(graph, 3.5, "length")
    for i, j, share in zip(first[values > 0], second[values > 0], shares[values > 0], strict=True):
        graph[i][j]["length"] = 2 - share**0.5
    start = np.random.default_rng(seed).normal(size=(size, 2))
    layout = nx.kamada_kawai_layout(graph, pos=dict(enumerate(start)), weight="length")
    places = np.array([layout[item] for item in range(size)])

    figure, axes = plt.subplots(figsize=(6.5, 6), layout="constrained")
    lines = LineCollection(
        np.stack([places[first], places[second]], 1),  # type: ignore[arg-type]
        colors=np.where(values > 0, POSITIVE, NEGATIVE).tolist(),
        linewidths=0.3 + 5 * shares,
        linestyles=np.where(finite, "solid", "dashed").tolist() or "solid",
        alpha=0.15 + 0.75 * shares if len(shares) else None,
    )
    axes.add_collection(lines)
    box = {"boxstyle": "round,pad=0.35", "facecolor": "white", "edgecolor": "0.5"}
    for (x, y), item in zip(places, couplings.index, strict=True):
        axes.text(
            x,
            y,
            plain_text(item),
            ha="center",
            va="center",
            bbox=box,
            size=np.clip(45 / size**0.5, 5, 10),
        )
    axes.update_datalim(1.1 * places)
    axes.autoscale_view()
    axes.set_axis_off()
    keys = {
        "positive": (values > 0, {"color": POSITIVE}),
        "negative": (values < 0, {"color": NEGATIVE}),
        "infinite": (~finite, {"color": "0.4", "linestyle": "dashed"}),
    }
    shown = {name: Line2D([], [], **style) for name, (some, style) in keys.items() if some.any()}  # type: ignore[arg-type]
    title = f"{len(values):,} couplings" + f"; the widest is {strongest:.2f}" * bool(finite.any())
    figure.legend(
        shown.values(), shown, title=title, loc="outside lower center", ncols=3, frameon=False
    )
    return figure


def plot_path(table: pd.DataFrame, couplings: pd.DataFrame) -> Figure:
    """Two panels, with the chosen strength marked in both."""
    figure, (left, right) = panels_of(2, 4.4, 3.3)
    criterion = table.iloc[:, -1]
    left.plot(
        couplings.index,
        couplings.loc[:, couplings.any()],
        color=SIMULATED,
        linewidth=0.7,
        alpha=0.5,
    )
    right.plot(criterion, "o-", color=SIMULATED, markersize=3)
    name = "EBIC" if criterion.name == "ebic" else "−2 × held-out log-likelihood"
    for axes, label in ((left, "coupling"), (right, name)):
        axes.axvline(criterion.idxmin(), color=OBSERVED, linewidth=1.2, label="chosen")
        axes.set(xscale="log", xlabel=table.index.name, ylabel=label)
        axes.invert_xaxis()
        axes.spines[["top", "right"]].set_visible(False)
    right.legend(frameon=False)
    return figure
