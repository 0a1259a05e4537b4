"""A network on the host: its nodes, its ties, and what is known about both."""

import copy
from collections.abc import Iterable, Mapping, Sized
from dataclasses import dataclass
from numbers import Real
from types import MappingProxyType
from typing import Any, Self

import numpy as np
import pandas as pd

from jaxmle.core.errors import InputError, suggestion
from jaxmle.networks.covariates import (
    dyad_values,
    is_graph,
    listing,
    node_labels,
    node_values,
    numbers,
    positions,
    read_only,
    report,
)
from jaxmle.networks.tie_values import TieValues, check_number, combined, strongest, weight_among

MOST_NODES = 2**31 - 1  # positions are int32


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Network:
    """An immutable network, with or without weights on its ties.

    Args:
        ties: Pairs of node labels. Repeats are merged and loops left out, with a warning.
        size: The number of nodes, which are then labelled 0, 1, 2, ...
        labels: The node ids, in order. Without `size`, `labels` or `attributes`, the nodes are
            those that the ties name, sorted.
        directed: Whether a tie runs from its first node to its second.
        attributes: Node attributes by name. A Series or dict is matched by label, and any other
            sequence by position.
        bipartite: The attribute whose lower value marks the first mode of a two-mode network.
        unknown: Pairs of node labels for which it is not known whether there is a tie.
        weights: A number for each pair in `ties`. A pair whose weight is 0 is no tie.

    Attributes:
        ties: Node positions, int32 of shape (m, 2), sorted, with i < j if undirected.
        unknown: The dyads of unknown state, in the same form.
        first_mode: Whether each node is of the first mode, or None for a one-mode network.

    Example:
        >>> Network([(0, 2)], size=4)
        Network(4 nodes, 1 tie, undirected)
        >>> Network([("b", "c"), ("a", "b")], directed=True).ties.tolist()
        [[0, 1], [1, 2]]
    """

    labels: pd.Index
    directed: bool
    ties: np.ndarray
    unknown: np.ndarray
    first_mode: np.ndarray | None
    _attributes: dict[str, np.ndarray]
    _covariates: dict[str, np.ndarray | TieValues]

    def __init__(
        self,
        ties: Any,
        size: int | None = None,
        *,
        labels: Iterable[Any] | None = None,
        directed: bool = False,
        attributes: Mapping[str, Any] | pd.DataFrame | None = None,
        bipartite: str | None = None,
        unknown: Any = (),
        weights: Any = None,
    ) -> None:
        ties, unknown = _pairs(ties), _pairs(unknown)
        columns = {} if attributes is None else dict(attributes.items())
        nodes = _nodes(size, labels, columns, [ties, unknown])
        ties, unknown = positions(ties, nodes), positions(unknown, nodes)
        ties, values = _weighted(ties, weights, "weight")
        self._build(nodes, ties, directed, columns, bipartite, unknown, values, "weight", None)

    @classmethod
    def _from_positions(
        cls,
        labels: pd.Index,
        ties: np.ndarray,
        directed: bool,
        attributes: Mapping[str, Any],
        bipartite: str | None,
        unknown: np.ndarray,
        values: Mapping[str, np.ndarray],
        weight: str | None = None,
        combine: str | None = None,
    ) -> Self:
        """The readers' way in. `values` holds numbers for each row of `ties`."""
        network = cls.__new__(cls)
        network._build(
            labels, ties, directed, attributes, bipartite, unknown, values, weight, combine
        )
        return network

    def _build(
        self,
        labels: pd.Index,
        ties: np.ndarray,
        directed: bool,
        attributes: Mapping[str, Any],
        bipartite: str | None,
        unknown: np.ndarray,
        values: Mapping[str, np.ndarray],
        weight: str | None,
        combine: str | None,
    ) -> None:
        if not isinstance(directed, bool | np.bool_):
            raise InputError(f"directed must be True or False, not {directed!r}.")
        columns = {str(name): node_values(name, each, labels) for name, each in attributes.items()}
        vars(self).update(labels=labels, directed=bool(directed), _attributes=columns)
        vars(self).update(first_mode=None if bipartite is None else self._modes(bipartite))
        merged, covariates = self._merged(ties, values, weight, combine)
        unknown = unknown[self._possible(unknown)]
        unknown_keys = np.unique(self._keys(unknown)) if len(unknown) else np.empty(0, np.int64)
        both = np.intersect1d(unknown_keys, self._keys(merged)) if len(unknown) else unknown_keys
        if len(both):
            raise InputError(
                f"The dyads {self._named(self._dyads(both))} are given both as ties and as "
                "unknown. Keep one of the two."
            )
        vars(self).update(ties=merged, unknown=self._dyads(unknown_keys), _covariates=covariates)

    @property
    def size(self) -> int:
        """The number of nodes."""
        return len(self.labels)

    @property
    def attributes(self) -> Mapping[str, np.ndarray]:
        """Node attributes by name, with NaN or None where a value is missing."""
        return MappingProxyType(self._attributes)

    @property
    def dyads(self) -> int:
        """The number of possible ties, unknown dyads included."""
        if self.first_mode is not None:
            first = int(self.first_mode.sum())
            return first * (self.size - first)
        return self.size * (self.size - 1) // (1 if self.directed else 2)

    @property
    def weight_name(self) -> str | None:
        """The covariate that holds the ties' weights, or None if there are none.

        It is the one chosen with `weight=` when the network was read. Failing that, it is the one
        called weight, value, count or the like, or the only number that came with the ties.
        """
        held = {name: x for name, x in self._covariates.items() if isinstance(x, TieValues)}
        return next((name for name, x in held.items() if x.is_weight), None) or weight_among(held)

    @property
    def weights(self) -> np.ndarray:
        """The weight of each row of `ties`. It is an error if any is lacking.

        >>> Network([(1, 2), (0, 1)], weights=[5, 2]).weights
        array([2., 5.])
        """
        values, name = self._tie_values(), self.weight_name
        if name is None:
            among = f", one of {listing(values)}" if values else ""
            raise InputError(f"The ties have no weights. Read the network with weight={among}.")
        if (lacking := np.isnan(values[name])).any():
            raise InputError(
                f"The ties {self._named(self.ties[lacking])} have no {name!r}. Fill it in, or, if "
                "they were given twice with different values, read the network with combine='sum'."
            )
        return values[name]

    def threshold(
        self, value: float | None = None, *, density: float | None = None, seed: int | None = None
    ) -> Self:
        """A copy with only the strongest ties, which keep their weights.

        Args:
            value: Keep the ties whose weight is above this.
            density: Keep as many ties as make this share of the known dyads. Ties of equal weight
                at the cut are all kept or all left out, whichever comes nearer, and a warning
                gives the density that results.
            seed: Draw among the ties of equal weight at the cut, to meet `density` exactly.

        >>> net = Network([(0, 1), (1, 2), (0, 2)], weights=[5, 2, 9])
        >>> net.threshold(2).ties.tolist(), net.threshold(density=1 / 3).ties.tolist()
        ([[0, 1], [0, 2]], [[0, 2]])
        """
        if (value is None) == (density is None):
            raise InputError("threshold takes either value= or density=.")
        weights = self.weights
        if density is None:
            check_number("value", value)
            kept = weights > value
        else:
            kept = strongest(weights, density, self.dyads - len(self.unknown), seed)
        return self.with_ties(self.ties[kept], weights[kept])._replace(unknown=self.unknown)

    def covariate(self, value: Any) -> np.ndarray:
        """A dyadic covariate as a read-only (size, size) matrix, in the order of the nodes.

        `value` is the name of a covariate that the network holds, or an array, DataFrame, sparse
        matrix, Network or networkx graph. Whatever has labels is matched by label. A graph counts
        1 for each tie. The result is symmetric for an undirected network, and zero on the diagonal.

        >>> distance = pd.DataFrame([[0, 7], [0, 0]], index=["b", "a"], columns=["b", "a"])
        >>> Network([("a", "b")]).covariate(distance).tolist()
        [[0.0, 7.0], [7.0, 0.0]]
        """
        if not isinstance(value, str):
            return self._aligned(value, "The covariate")
        if value not in self._covariates:
            hint = suggestion(value, self._covariates) or " Add it with with_covariates."
            raise InputError(f"The network has no dyadic covariate {value!r}.{hint}")
        held = self._covariates[value]
        if not isinstance(held, TieValues):
            return held
        return self._aligned(self._dense(held), f"The covariate {value!r}")

    def with_covariates(self, /, **matrices: Any) -> Self:
        """A copy that also holds these dyadic covariates, in any form that `covariate` takes.

        >>> Network([(0, 1)]).with_covariates(distance=[[0, 3], [3, 0]])
        Network(2 nodes, 1 tie, undirected; covariates: distance)
        """
        added = {name: self._aligned(x, f"The covariate {name!r}") for name, x in matrices.items()}
        return self._replace(_covariates=self._covariates | added)

    def with_attributes(self, /, **columns: Any) -> Self:
        """A copy that also holds these node attributes.

        >>> Network([("a", "b")]).with_attributes(age={"b": 9, "a": 7}).attributes["age"]
        array([7, 9])
        """
        added = {name: node_values(name, each, self.labels) for name, each in columns.items()}
        return self._replace(_attributes=self._attributes | added)

    def with_ties(self, ties: Any, weights: Any = None) -> Self:
        """The same nodes and covariates with other ties, given as pairs of node positions.

        `weights`, one for each pair, take the place of the network's own.

        >>> Network([("a", "b"), ("b", "c")]).with_ties([(2, 0)]).to_frame().to_numpy().tolist()
        [['a', 'c']]
        """
        name = self.weight_name or "weight"
        pairs, values = _weighted(positions(_pairs(ties), pd.RangeIndex(self.size)), weights, name)
        merged, held = self._merged(pairs, values, name, None)
        covariates = self._covariates | held
        return self._replace(ties=merged, unknown=self.unknown[:0], _covariates=covariates)

    def to_frame(self) -> pd.DataFrame:
        """The ties as an edge list: source, target, and the values that came with the ties.

        >>> Network([("a", "b")]).to_frame()
          source target
        0      a      b
        """
        self._warn_of_unknown()
        ends = {"source": self.labels[self.ties[:, 0]], "target": self.labels[self.ties[:, 1]]}
        return pd.DataFrame(ends | {k: v for k, v in self._tie_values().items() if k not in ends})

    def to_networkx(self) -> Any:
        """A networkx Graph or DiGraph with the node attributes and the ties' values.

        >>> list(Network([(0, 2)], size=3).to_networkx().degree)
        [(0, 1), (1, 0), (2, 1)]
        """
        import networkx

        self._warn_of_unknown()
        graph = networkx.DiGraph() if self.directed else networkx.Graph()
        labels = self.labels.tolist()
        edges = [(labels[i], labels[j]) for i, j in self.ties.tolist()]
        graph.add_nodes_from(labels)
        graph.add_edges_from(edges)
        for name, column in self._attributes.items():
            networkx.set_node_attributes(
                graph, dict(zip(labels, column.tolist(), strict=True)), name
            )
        for name, column in self._tie_values().items():
            networkx.set_edge_attributes(
                graph, dict(zip(edges, column.tolist(), strict=True)), name
            )
        return graph

    def to_sparse(self) -> Any:
        """The adjacency matrix as a scipy CSR array: 1 for a tie and NaN for an unknown dyad.

        >>> Network([(0, 1)]).to_sparse().toarray().tolist()
        [[0.0, 1.0], [1.0, 0.0]]
        """
        from scipy.sparse import csr_array

        cells = tuple(np.concatenate([self.ties, self.unknown]).T)
        values = np.repeat([1.0, np.nan], [len(self.ties), len(self.unknown)])
        matrix = csr_array((values, cells), shape=(self.size, self.size))
        return matrix if self.directed else matrix + matrix.T

    def __repr__(self) -> str:
        facts = [_count(self.size, "node"), _count(len(self.ties), "tie")]
        if len(self.unknown):
            facts.append(_count(len(self.unknown), "unknown dyad"))
        if self.first_mode is None:
            facts.append("directed" if self.directed else "undirected")
        else:
            facts.append(f"two-mode {self.first_mode.sum()} by {(~self.first_mode).sum()}")
        held: dict[str, Any] = {"attributes": self._attributes, "covariates": self._covariates}
        names = "".join(f"; {kind}: {', '.join(each)}" for kind, each in held.items() if each)
        return f"Network({', '.join(facts)}{names})"

    def _replace(self, **fields: Any) -> Self:
        network = copy.copy(self)
        vars(network).update(fields)
        return network

    def _modes(self, name: str) -> np.ndarray:
        if self.directed:
            raise InputError("A two-mode network is undirected. Pass directed=False.")
        if name not in self._attributes:
            hint = suggestion(str(name), self._attributes)
            raise InputError(f"bipartite={name!r}: the nodes have no attribute {name!r}.{hint}")
        values = self._attributes[name]
        if pd.isna(values).any():
            nodes = listing(self.labels[pd.isna(values)])
            raise InputError(f"bipartite={name!r}: the nodes {nodes} have no value. Give them one.")
        levels = pd.unique(values).tolist()
        if len(levels) != 2:
            raise InputError(f"bipartite={name!r} needs two values, but has {listing(levels)}.")
        if values.dtype == object:
            levels.sort(key=lambda level: (str(level).casefold(), str(level).swapcase()))
        return read_only(values == (levels[0] if values.dtype == object else min(levels)))

    def _possible(self, pairs: np.ndarray) -> np.ndarray:
        sides = pairs if self.first_mode is None else self.first_mode[pairs]
        return sides[:, 0] != sides[:, 1]

    def _keys(self, pairs: np.ndarray) -> np.ndarray:
        """One integer per dyad, which sorts as the dyads do."""
        i, j = pairs.astype(np.int64).T
        if not self.directed:
            i, j = np.minimum(i, j), np.maximum(i, j)
        return i * self.size + j

    def _dyads(self, keys: np.ndarray) -> np.ndarray:
        return read_only(np.stack(np.divmod(keys, self.size), axis=1).astype(np.int32))

    def _named(self, pairs: np.ndarray) -> str:
        ends = self.labels[pairs[:, 0]].tolist(), self.labels[pairs[:, 1]].tolist()
        return listing(zip(*ends, strict=True), most=3)

    def _merged(
        self,
        pairs: np.ndarray,
        values: Mapping[str, np.ndarray],
        weight: str | None,
        combine: str | None,
    ) -> tuple[np.ndarray, dict[str, TieValues]]:
        """The distinct ties among these pairs, and their values. Reports whatever is left out."""
        kept = pairs[:, 0] != pairs[:, 1]
        if not kept.all():
            nodes = listing(self.labels[np.unique(pairs[~kept, 0])])
            report(f"Left out {_count(int((~kept).sum()), 'loop')}, at the nodes {nodes}.")
            pairs = pairs[kept]
        if not self._possible(pairs).all():
            raise InputError(
                f"The ties {self._named(pairs[~self._possible(pairs)])} join nodes of one mode. "
                "Remove them, or leave out bipartite=."
            )
        keys, first, tie_of = np.unique(self._keys(pairs), return_index=True, return_inverse=True)
        ties = self._dyads(keys)
        if len(ties) < len(pairs) and not combine:
            repeats = np.delete(pairs, first, axis=0)
            message = f"Merged {_count(len(repeats), 'repeated tie')}: {self._named(repeats)}."
            if (pairs != pairs[first[tie_of]]).any():
                message += " Some are listed both ways: if direction matters, pass directed=True."
            report(message)
        covariates = {}
        for name, column in values.items():
            given = column[kept].astype(float)
            merged = combined(given, tie_of, combine) if combine else given[first]
            differs = ~np.isclose(given, merged[tie_of], rtol=0, atol=0, equal_nan=True)
            if differs.any() and not combine:
                merged[tie_of[differs]] = np.nan
                report(
                    f"Repeats disagree on {name!r}, left NaN for {self._named(pairs[differs])}. "
                    "Pass combine='sum' (or 'mean', 'max', 'min') to keep a value."
                )
            covariates[name] = TieValues(ties, read_only(merged), name == weight)
        return ties, covariates

    def _dense(self, held: TieValues) -> np.ndarray:
        matrix = np.zeros((self.size, self.size))
        matrix[tuple(held.dyads.T)] = held.values
        return matrix if self.directed else matrix + matrix.T

    def _aligned(self, value: Any, what: str) -> np.ndarray:
        if is_graph(value):
            if any("weight" in data for _, _, data in value.edges(data=True)):
                report(
                    f"{what} counts 1 for each edge of the graph. For its weights, pass "
                    "networkx.to_pandas_adjacency(graph)."
                )
            value = Network(list(value.edges()), labels=value, directed=value.is_directed())
        if isinstance(value, Network):
            value = pd.DataFrame(value.to_sparse().toarray(), value.labels, value.labels)
        return dyad_values(value, self.labels, self.directed, self.first_mode, what)

    def _tie_values(self) -> dict[str, np.ndarray]:
        keys = self._keys(self.ties)
        return {
            name: pd.Series(x.values, self._keys(x.dyads)).reindex(keys, fill_value=0).to_numpy()
            for name, x in self._covariates.items()
            if isinstance(x, TieValues)
        }

    def _warn_of_unknown(self) -> None:
        if len(self.unknown):
            unknown = _count(len(self.unknown), "unknown dyad")
            report(f"Left out {unknown}, which only to_sparse can show.")


def _pairs(ties: Any) -> np.ndarray:
    if isinstance(ties, str) or not isinstance(ties, Iterable):
        raise InputError(f"Ties are pairs of nodes, not {ties!r}. read_network reads a file.")
    rows: Any = np.asarray(ties) if hasattr(ties, "__array__") else list(ties)
    if not len(rows):
        return np.empty((0, 2), np.int64)
    if isinstance(rows, np.ndarray) and rows.shape[1:] == (2,):
        return rows if rows.dtype.kind in "iu" else rows.astype(object)
    for row in rows:
        if isinstance(row, str) or not isinstance(row, Sized) or len(row) != 2:
            raise InputError(
                f"Ties are pairs of nodes, as in [(0, 1)], but one is {row!r}. "
                "as_network reads an adjacency matrix or a graph."
            )
    return np.fromiter((end for pair in rows for end in pair), object).reshape(-1, 2)


def _weighted(ties: np.ndarray, weights: Any, name: str) -> tuple[np.ndarray, dict[str, Any]]:
    """The pairs whose weight is not zero, and their weights under this name."""
    if weights is None:
        return ties, {}
    values = numbers(weights, "weights=")
    if values.shape != (len(ties),) or not np.isfinite(values).all():
        raise InputError(f"weights= takes one finite number for each of the {len(ties):,} ties.")
    return ties[values != 0], {name: values[values != 0]}


def _nodes(
    size: Any, labels: Iterable[Any] | None, attributes: dict[str, Any], pairs: list[np.ndarray]
) -> pd.Index:
    if size is not None and not (isinstance(size, int | np.integer) and 0 <= size <= MOST_NODES):
        raise InputError(f"size must be a whole number from 0 to {MOST_NODES:,}, not {size!r}.")
    if labels is not None:
        nodes = node_labels(labels)
        if size not in (None, len(nodes)):
            raise InputError(f"size is {size}, but there are {len(nodes)} labels. Give only one.")
        return nodes
    if size is not None:
        return pd.RangeIndex(size)
    named = pd.unique(np.concatenate(pairs).ravel()).tolist()
    column: Any = next(iter(attributes.values()), None)
    if isinstance(column, Mapping | pd.Series):
        return node_labels(column.keys())
    if np.ndim(column) and not any(isinstance(label, str) for label in named):
        return pd.RangeIndex(np.shape(column)[0])
    return node_labels(sorted(named, key=lambda x: ("", x) if isinstance(x, Real) else (str(x), 0)))


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
