"""The data sets of a batch or a study, by label."""

import warnings
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence, ValuesView
from contextlib import suppress
from itertools import islice
from typing import Any

import jax
import numpy as np
import pandas as pd
from pandas.api.typing import DataFrameGroupBy

from jaxmle.core.errors import InputError
from jaxmle.networks.arrays import is_sparse
from jaxmle.networks.convert import as_network, is_any_graph
from jaxmle.networks.network import Network

VOTERS = 100
"""How many members of a list or a dict decide whether its matrices are directed."""


def labelled(datasets: Any) -> Iterator[tuple[Hashable, Any]]:
    """Each data set after its key, or else after 0, 1, ..."""
    if isinstance(datasets, pd.Series) and datasets.index.has_duplicates:
        label = datasets.index[datasets.index.duplicated()][0]
        raise InputError(f"two data sets have the label {label!r}. Give each its own.")
    if isinstance(datasets, Mapping | pd.Series):
        return iter(datasets.items())
    if isinstance(datasets, DataFrameGroupBy):
        raise InputError(
            "pass the groups as a dict, without the column that makes them: "
            "{key: rows.drop(columns='group') for key, rows in table.groupby('group')}"
        )
    single = isinstance(datasets, pd.DataFrame | str | bytes) or is_sparse(datasets)
    if single or _has_direction(datasets) or not isinstance(datasets, Iterable):
        raise InputError(
            f"the data sets must be in a list, a dict or an iterator, not a "
            f"{type(datasets).__name__}. To fit one data set, call jm.fit."
        )
    return enumerate(datasets)


class Matrices:
    """Reads all the matrices among some data sets as directed networks, or all as undirected.

    By itself a matrix is undirected if it happens to be symmetric, which would give that member
    another model. So the majority decides; and of an iterator, which cannot be read ahead, the
    first matrix.
    """

    def __init__(self, datasets: Any, weighted: bool) -> None:
        self._weight = weighted or None
        # Having a length is not enough: a progress bar around a generator has one.
        stored = Sequence | Mapping | ValuesView | pd.Series | np.ndarray | jax.Array
        votes = []
        for _, data in islice(labelled(datasets), VOTERS * isinstance(datasets, stored)):
            if not _has_direction(data):  # its faults are reported when it has its turn
                with suppress(Exception), warnings.catch_warnings(action="ignore"):
                    network = as_network(data, weight=self._weight)
                    votes += [network.directed] * bool(len(network.ties))
        self._directed = 2 * sum(votes) >= len(votes) if votes else None

    def read(self, data: Any) -> Any:
        """The network of a matrix. A graph is returned as it is."""
        if _has_direction(data):
            return data
        network = as_network(data, self._directed or None, weight=self._weight)
        if self._directed is None:
            self._directed = network.directed
        if network.directed != self._directed:
            raise InputError(
                "this matrix is not symmetric, but the others are read as undirected. Pass each "
                "through jm.as_network, with directed=True or with symmetrise=."
            )
        return network


def _has_direction(data: Any) -> bool:
    return isinstance(data, Network) or is_any_graph(data)
