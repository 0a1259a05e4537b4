"""A network on the host: its nodes, its ties, and what is known about both."""

import copy
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, Self

import numpy as np
import pandas as pd

from jaxmle.core.errors import InputError, suggestion
from jaxmle.networks import exports
from jaxmle.networks.covariates import (
    dyad_values,
    is_graph,
    listing,
    node_values,
    positions,
    read_only,
    report,
)
from jaxmle.networks.merging import merged_ties
from jaxmle.networks.pairs import as_pairs, check_dense, check_size, count, nodes_of, weighted
from jaxmle.networks.tie_values import (
    WEIGHT_NAMES,
    TieValues,
    check_number,
    key,
    strongest,
    weight_among,
)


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
    shared_levels: Any = None
    """If it is modelled with other networks: a function that gives an attribute's values in all."""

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
        ties, unknown = as_pairs(ties), as_pairs(unknown)
        columns = {} if attributes is None else dict(attributes.items())
        nodes = nodes_of(size, labels, columns, [ties, unknown])
        ties, unknown = positions(ties, nodes), positions(unknown, nodes)
        ties, values = weighted(ties, weights, "weight")
        self._build(nodes, ties, directed, columns, bipartite, unknown, values, "weight", False)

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
        repeats_are_expected: bool = False,
    ) -> Self:
        """The readers' way in. `values` holds numbers for each row of `ties`."""
        network = cls.__new__(cls)
        network._build(
            labels,
            ties,
            directed,
            attributes,
            bipartite,
            unknown,
            values,
            weight,
            repeats_are_expected,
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
        repeats_are_expected: bool,
    ) -> None:
        if not isinstance(directed, bool | np.bool_):
            raise InputError(f"directed must be True or False, not {directed!r}.")
        check_size(len(labels))
        columns = {str(name): node_values(name, each, labels) for name, each in attributes.items()}
        vars(self).update(labels=labels, directed=bool(directed), _attributes=columns)
        vars(self).update(first_mode=None if bipartite is None else self._modes(bipartite))
        merged, covariates = merged_ties(self, ties, values, weight, repeats_are_expected)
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
    def is_valued(self) -> bool:
        """Whether the ties have weights besides 1, and nothing has said how to make them binary."""
        held = self._covariates.get(name := self.weight_name or "")
        if not isinstance(held, TieValues) or held.is_cut:
            return False
        return (held.is_weight or key(name) in WEIGHT_NAMES) and bool((held.values != 1).any())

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
        strong = self.with_ties(self.ties[kept], weights[kept])
        return strong._binary()._replace(unknown=self.unknown)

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
        pairs, values = weighted(positions(as_pairs(ties), pd.RangeIndex(self.size)), weights, name)
        merged, held = merged_ties(self, pairs, values, name, False)
        covariates = self._binary()._covariates | held
        return self._replace(ties=merged, unknown=self.unknown[:0], _covariates=covariates)

    def to_frame(self, layout: str = "edges", *, weights: bool = False) -> pd.DataFrame:
        """The network as a labelled DataFrame.

        Args:
            layout: "edges" gives source, target and the values that came with the ties. "nodes"
                gives the attributes. "matrix" gives the cells of `to_sparse`, and for a two-mode
                network has the first mode in its rows and the second in its columns.
            weights: Whether the matrix holds the ties' weights in place of 1.

        >>> Network([("a", "b")]).to_frame()
          source target
        0      a      b
        """
        return exports.to_frame(self, layout, weights)

    def to_networkx(self) -> Any:
        """A networkx Graph or DiGraph with the node attributes and the ties' values.

        >>> list(Network([(0, 2)], size=3).to_networkx().degree)
        [(0, 1), (1, 0), (2, 1)]
        """
        return exports.to_networkx(self)

    def to_sparse(self, *, weights: bool = False) -> Any:
        """The adjacency matrix as a scipy CSR array, in the order of `labels`.

        A tie is 1, or with `weights` its weight, and an unknown dyad is NaN.

        >>> Network([(0, 1)]).to_sparse().toarray().tolist()
        [[0.0, 1.0], [1.0, 0.0]]
        """
        return exports.to_sparse(self, weights)

    def __repr__(self) -> str:
        facts = [count(self.size, "node"), count(len(self.ties), "tie")]
        if len(self.unknown):
            facts.append(count(len(self.unknown), "unknown dyad"))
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

    def _binary(self) -> Self:
        """A copy whose weights are only a covariate to a binary model."""
        name = self.weight_name or ""
        if not isinstance(held := self._covariates.get(name), TieValues):
            return self
        return self._replace(_covariates=self._covariates | {name: held._replace(is_cut=True)})

    def _signed(self) -> Self:
        """A copy in which the dyads of negative weight are ties too."""
        held = self._covariates.get(self.weight_name or "")
        if not isinstance(held, TieValues) or not (held.values < 0).any():
            return self
        keys = np.union1d(self._keys(self.ties), self._keys(held.dyads[held.values < 0]))
        return self._replace(ties=self._dyads(keys))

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

    def _dense(self, held: TieValues) -> np.ndarray:
        check_dense(self.size)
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
