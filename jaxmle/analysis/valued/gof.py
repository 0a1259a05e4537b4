"""Goodness of fit for weighted networks: their weights and strengths, and then their ties."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from jaxmle.analysis.arguments import checked_count, checked_seed
from jaxmle.analysis.gof import GoodnessOfFit, binary_counts, binary_features, chosen_features
from jaxmle.analysis.simulation import Request
from jaxmle.networks.network import Network

MOST_BINS = 14


def gof(
    fit: Any,
    drawn: Callable[[Request], tuple[pd.DataFrame, list[Network]]],
    n: int,
    seed: int,
    features: Sequence[str] | str | None,
) -> GoodnessOfFit:
    """Compare the data with simulated networks. `drawn` gives the model's table, and those."""
    network = fit.data
    sides = {"istrength": [1], "ostrength": [0]} if network.directed else {"strength": [0, 1]}
    of_ties = ["model"] if str(fit.model.reference) == "StdNormal" else binary_features(network)
    wanted = chosen_features(["weight", *sides, *of_ties], features)

    request = Request(fit.outcome.estimate.theta, checked_count(n), checked_seed(seed))
    own, simulated = drawn(request)
    networks = [network, *simulated]
    counts = binary_counts(network, [each.ties for each in networks], wanted)
    counts["weight"] = _binned([each.weights for each in networks])
    for name, ends in sides.items():
        counts[name] = _binned([_strengths(each, ends) for each in networks])
    return GoodnessOfFit.of(counts | {"model": own}, 1, wanted)


def _strengths(network: Network, ends: list[int]) -> Any:
    return sum(np.bincount(network.ties[:, end], network.weights, network.size) for end in ends)


def _binned(samples: Sequence[np.ndarray]) -> pd.DataFrame:
    """How many values of each sample fall into each bin. The first sample sets the bins.

    If it holds whole numbers, the others count as the nearest ones.
    """
    seen = samples[0] if len(samples[0]) else np.ones(1)
    positive = seen[seen > 0]
    if (seen < 0).any() or not len(positive):
        edges = np.histogram_bin_edges(seen, MOST_BINS - 2)
    else:
        edges = np.geomspace(positive.min(), positive.max(), MOST_BINS - 1)
    whole = bool((seen % 1 == 0).all())
    if whole:
        edges = np.append(np.ceil(edges[:-1] - 1e-9), seen.max() + 1)
    edges = np.unique([x if whole and abs(x) < 1e3 else float(f"{x:.2g}") for x in edges])
    rows = np.array(
        [np.bincount(np.digitize(x, edges - whole / 2), minlength=len(edges) + 1) for x in samples]
    )
    inner = [
        f"{a:g}" if whole and b == a + 1 else f"{a:g} to {b - (whole and b <= 1e3):g}"
        for a, b in pairwise(edges)
    ]
    frame = pd.DataFrame(rows, columns=[f"below {edges[0]:g}", *inner, f"from {edges[-1]:g}"])
    return frame.iloc[:, int(not rows[:, 0].any()) :]
