"""statnet's statistics for each term, as make_statistics.R stored them."""

import functools
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from jaxmle.networks.network import Network


class Case(NamedTuple):
    """What `summary(network ~ formula)` gives in R."""

    network: str
    formula: str
    names: tuple[str, ...]
    values: tuple[float, ...]

    def __str__(self) -> str:
        return f"{self.network} ~ {self.formula}"


_STORED = json.loads(Path(__file__).with_name("statistics.json").read_text(encoding="utf-8"))

STATNET_TERMS: list[str] = _STORED["terms"]
CASES = [
    Case(case["network"], case["formula"], tuple(case["names"]), tuple(case["values"]))
    for case in _STORED["cases"]
]


def network_of(case: Case, request: pytest.FixtureRequest) -> Network:
    """The case's network. The test is skipped if it is a real one and the data are absent."""
    if "ties" in _STORED["networks"][case.network]:
        return synthetic(case.network)
    return _real(request.getfixturevalue("data") / case.network)


@functools.cache
def synthetic(name: str) -> Network:
    """The stored network "undirected", "directed" or "two_mode"."""
    stored = _STORED["networks"][name]
    size, first_mode = stored["size"], stored["first_mode"]
    modes = {"mode": np.arange(size) >= first_mode} if first_mode else {}
    network = Network(
        stored["ties"],
        size=size,
        directed=stored["directed"],
        attributes=stored["attributes"] | modes,
        bipartite="mode" if first_mode else None,
    )
    return network.with_covariates(**{k: np.array(x) for k, x in stored["covariates"].items()})


@functools.cache
def _real(folder: Path) -> Network:
    nodes = pd.read_csv(folder / "nodes.csv", index_col="id")
    directed = _STORED["networks"][folder.name]["directed"]
    ties = pd.read_csv(folder / "edges.csv")[["source", "target"]]
    return Network(ties, labels=nodes.index, directed=directed, attributes=nodes)
