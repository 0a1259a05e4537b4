"""The pairs of nodes that can be tied, and the limits on their number."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from jaxmle.core.errors import InputError, suggestion
from jaxmle.networks.arrays import read_only
from jaxmle.networks.wording import listing

MOST_NODES = 10_000_000
MOST_DENSE_NODES = 20_000  # a matrix of this size takes 3.2 GB


def check_size(size: int) -> None:
    if size > MOST_NODES:
        raise InputError(f"The network has {size:,} nodes, and the limit is {MOST_NODES:,}.")


def check_dense(size: int) -> None:
    if size > MOST_DENSE_NODES:
        raise InputError(
            f"A value for every dyad of {size:,} nodes takes too much memory. "
            f"The limit is {MOST_DENSE_NODES:,} nodes."
        )


class DyadSpace(NamedTuple):
    """A network's nodes, without its ties. A pair is a row of two node positions."""

    labels: pd.Index
    directed: bool
    first_mode: np.ndarray | None

    @classmethod
    def of(
        cls,
        labels: pd.Index,
        directed: bool,
        attributes: Mapping[str, np.ndarray],
        bipartite: str | None,
    ) -> Self:
        """From the arguments of `Network`."""
        if not isinstance(directed, bool | np.bool_):
            raise InputError(f"directed must be True or False, not {directed!r}.")
        check_size(len(labels))
        if bipartite is None:
            return cls(labels, bool(directed), None)
        if directed:
            raise InputError("A two-mode network is undirected. Pass directed=False.")
        return cls(labels, False, _first_mode(labels, attributes, bipartite))

    @property
    def size(self) -> int:
        """The number of nodes."""
        return len(self.labels)

    def possible(self, pairs: np.ndarray) -> np.ndarray:
        """Which pairs are neither loops nor within one of two modes."""
        sides = pairs if self.first_mode is None else self.first_mode[pairs]
        return sides[:, 0] != sides[:, 1]

    def keys(self, pairs: np.ndarray) -> np.ndarray:
        """One integer per dyad, which sorts as the dyads do."""
        i, j = pairs.astype(np.int64).T
        if not self.directed:
            i, j = np.minimum(i, j), np.maximum(i, j)
        return i * self.size + j

    def pairs(self, keys: np.ndarray) -> np.ndarray:
        """The dyads that have these keys."""
        return read_only(np.stack(np.divmod(keys, self.size), axis=1).astype(np.int32))

    def named(self, pairs: np.ndarray) -> str:
        """The first few pairs by their labels, for a message."""
        ends = self.labels[pairs[:, 0]].tolist(), self.labels[pairs[:, 1]].tolist()
        return listing(zip(*ends, strict=True), most=3)


def _first_mode(labels: pd.Index, attributes: Mapping[str, np.ndarray], name: str) -> np.ndarray:
    if name not in attributes:
        hint = suggestion(str(name), attributes)
        raise InputError(f"bipartite={name!r}: the nodes have no attribute {name!r}.{hint}")
    values = attributes[name]
    if pd.isna(values).any():
        nodes = listing(labels[pd.isna(values)])
        raise InputError(f"bipartite={name!r}: the nodes {nodes} have no value. Give them one.")
    levels = pd.unique(values).tolist()
    if len(levels) != 2:
        raise InputError(f"bipartite={name!r} needs two values, but has {listing(levels)}.")
    if values.dtype == object:
        levels.sort(key=lambda level: (str(level).casefold(), str(level).swapcase()))
    return read_only(values == (levels[0] if values.dtype == object else min(levels)))
