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
from jaxmle.networks.arrays import is_graph
from jaxmle.networks.covariates import dyad_values
from jaxmle.networks.dyads import DyadSpace, check_dense
from jaxmle.networks.labels import node_columns, positions
from jaxmle.networks.merging import merged_ties, merged_unknown
from jaxmle.networks.pairs import as_pairs, nodes_of, weighted
from jaxmle.networks.tie_values import (
    WEIGHT_NAMES,
    Covariates,
    TieValues,
    check_number,
    cut,
    key,
    strongest,
    weights_of,
)
from jaxmle.networks.wording import count, listing, report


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
    _covariates: Covariates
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
        columns = node_columns(columns, nodes)
        space = DyadSpace.of(nodes, directed, columns, bipartite)
        ties, covariates = merged_ties(space, ties, values, "weight")
        unknown = merged_unknown(space, unknown, ties)
        vars(self).update(vars(self.of_parts(space, ties, unknown, columns, covariates)))

    @classmethod
    def of_parts(
        cls,
        space: DyadSpace,
        ties: np.ndarray,
        unknown: np.ndarray,
        attributes: Mapping[str, np.ndarray],
        covariates: Covariates,
    ) -> Self:
        """The readers' way in, for parts that are checked and merged already."""
        network = cls.__new__(cls)
        vars(network).update(space._asdict(), ties=ties, unknown=unknown)
        vars(network).update(_attributes=dict(attributes), _covariates=dict(covariates))
        return network

    @property
    def space(self) -> DyadSpace:
        """The pairs of nodes that can be tied."""
        return DyadSpace(self.labels, self.directed, self.first_mode)

    @property
    def size(self) -> int:
        """The number of nodes."""
        return len(self.labels)

    @property
    def attributes(self) -> Mapping[str, np.ndarray]:
        """Node attributes by name, with NaN or None where a value is missing."""
        return MappingProxyType(self._attributes)

    @property
    def covariates(self) -> Covariates:
        """Dyadic covariates by name, as they are held. `covariate` gives one as a matrix."""
        return MappingProxyType(self._covariates)

    @property
    def tie_values(self) -> dict[str, np.ndarray]:
        """The numbers that came with the ties, by name, each with a value per row of `ties`.

        >>> Network([(1, 2), (0, 1)], weights=[5, 2]).tie_values
        {'weight': array([2., 5.])}
        """
        held = self._covariates.items()
        return {name: x.at(self.space, self.ties) for name, x in held if isinstance(x, TieValues)}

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
        return weights_of(self._covariates)[0]

    @property
    def is_valued(self) -> bool:
        """Whether the ties have weights besides 1, and nothing has said how to make them binary."""
        name, held = weights_of(self._covariates)
        if held is None or held.is_cut:
            return False
        return (held.is_weight or key(name) in WEIGHT_NAMES) and bool((held.values != 1).any())

    @property
    def weights(self) -> np.ndarray:
        """The weight of each row of `ties`. It is an error if any is lacking.

        >>> Network([(1, 2), (0, 1)], weights=[5, 2]).weights
        array([2., 5.])
        """
        values, name = self.tie_values, self.weight_name
        if name is None:
            among = f", one of {listing(values)}" if values else ""
            raise InputError(f"The ties have no weights. Read the network with weight={among}.")
        if (lacking := np.isnan(values[name])).any():
            raise InputError(
                f"The ties {self.space.named(self.ties[lacking])} have no {name!r}. Fill it in, "
                "or, if they were given twice with different values, read the network with "
                "combine='sum'."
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
        return strong.binary()._replace(unknown=self.unknown)

    def binary(self) -> Self:
        """A copy in which every tie counts 1, and the weights are only a covariate.

        >>> Network([(0, 1)], weights=[5]).binary().is_valued
        False
        """
        return self._replace(_covariates=cut(self._covariates))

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
        return self._aligned(held.matrix(self.space), f"The covariate {value!r}")

    def with_covariates(self, /, **matrices: Any) -> Self:
        """A copy that also holds these dyadic covariates, in any form that `covariate` takes.

        >>> Network([(0, 1)]).with_covariates(distance=[[0, 3], [3, 0]])
        Network(2 nodes, 1 tie, undirected; covariates: distance)
        """
        added = {name: self._aligned(x, f"The covariate {name!r}") for name, x in matrices.items()}
        return self._replace(_covariates={**self._covariates, **added})

    def with_attributes(self, /, **columns: Any) -> Self:
        """A copy that also holds these node attributes.

        >>> Network([("a", "b")]).with_attributes(age={"b": 9, "a": 7}).attributes["age"]
        array([7, 9])
        """
        return self._replace(_attributes=self._attributes | node_columns(columns, self.labels))

    def with_ties(self, ties: Any, weights: Any = None) -> Self:
        """The same nodes and covariates with other ties, given as pairs of node positions.

        `weights`, one for each pair, take the place of the network's own.

        >>> Network([("a", "b"), ("b", "c")]).with_ties([(2, 0)]).to_frame().to_numpy().tolist()
        [['a', 'c']]
        """
        name = self.weight_name or "weight"
        pairs, values = weighted(positions(as_pairs(ties), pd.RangeIndex(self.size)), weights, name)
        merged, held = merged_ties(self.space, pairs, values, name)
        covariates = {**cut(self._covariates), **held}
        return self._replace(ties=merged, unknown=self.unknown[:0], _covariates=covariates)

    def with_shared_levels(self, levels: Any) -> Self:
        """A copy with these `shared_levels`."""
        return self._replace(shared_levels=levels)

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

    def _aligned(self, value: Any, what: str) -> np.ndarray:
        if is_graph(value):
            if any("weight" in data for _, _, data in value.edges(data=True)):
                report(
                    f"{what} counts 1 for each edge of the graph. For its weights, pass "
                    "networkx.to_pandas_adjacency(graph)."
                )
            value = Network(list(value.edges()), labels=value, directed=value.is_directed())
        if isinstance(value, Network):
            check_dense(value.size)
            value = pd.DataFrame(value.to_sparse().toarray(), value.labels, value.labels)
        return dyad_values(value, self.space, what)
