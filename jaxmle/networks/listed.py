"""Ties as every source lists them, and the user's word on what their values mean."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from jaxmle.core.errors import InputError, suggestion
from jaxmle.networks.arrays import numbers, read_only
from jaxmle.networks.dyads import DyadSpace
from jaxmle.networks.labels import node_columns
from jaxmle.networks.merging import merged_ties, merged_unknown
from jaxmle.networks.network import Network
from jaxmle.networks.tie_values import WEIGHT_NAMES, check_number, key, weight_among
from jaxmle.networks.wording import listing, report

MODE = "bipartite"  # the attribute that networkx uses: 0 for the first mode, 1 for the second
RULES = ("sum", "mean", "max", "min")


@dataclass(frozen=True)
class Coding:
    """The arguments of `as_network` that say how values become ties."""

    weight: str | bool | None = None
    threshold: float | None = None
    density: float | None = None
    missing: float | Sequence[float] = ()
    combine: str | None = None
    symmetrise: str | None = None

    def __post_init__(self) -> None:
        if self.threshold is not None:
            check_number("threshold", self.threshold)
            if self.density is not None:
                raise InputError("Pass either threshold= or density=, not both.")
        for name in ("combine", "symmetrise"):
            if (rule := getattr(self, name)) not in (None, *RULES):
                raise InputError(f"{name}= takes one of {listing(RULES)}, not {rule!r}.")

    @property
    def has_weights(self) -> bool:
        """Whether the values were said to be amounts, and so are not codes."""
        return bool(self.weight) or self.threshold is not None or self.density is not None

    @property
    def is_given(self) -> bool:
        return bool(self.has_weights or np.size(self.missing) or self.combine or self.symmetrise)

    def known(self, values: np.ndarray) -> np.ndarray:
        """The values, with NaN for those that mean unknown."""
        return np.where(np.isin(values, numbers(self.missing, "missing=")), np.nan, values)

    def tied(self, values: np.ndarray) -> np.ndarray:
        """Which of the known values are ties."""
        if self.weight and self.threshold is None:
            return np.abs(values) > 0
        return values > (self.threshold or 0)


@dataclass(frozen=True)
class Listed:
    """A network before its ties are checked and merged. Pairs are of node positions."""

    name: str
    labels: pd.Index
    pairs: np.ndarray
    values: Mapping[str, np.ndarray]
    directed: bool
    attributes: Mapping[str, Any] = field(default_factory=dict)
    unknown: np.ndarray = field(default_factory=lambda: np.empty((0, 2), np.int64))
    bipartite: str | None = None
    covariates: Mapping[str, Any] = field(default_factory=dict)
    weight: str | None = None
    repeats_are_expected: bool = False

    def network(self, bipartite: str | bool | None = None, coding: Coding | None = None) -> Network:
        """The ties, checked and merged. `coding` is the one that they were `coded` by."""
        coding, columns = coding or Coding(), node_columns(self.attributes, self.labels)
        space = DyadSpace.of(self.labels, self.directed, columns, self._mode(bipartite))
        ties, values = merged_ties(
            space, self.pairs, self.values, self.weight, self.repeats_are_expected
        )
        unknown = merged_unknown(space, self.unknown, ties)
        is_named = bool(coding.weight) and isinstance(coding.weight, str)
        if is_named and coding.threshold is None and coding.density is None:
            # Negative values are no ties, but stay in the covariate, for a valued model.
            ties = read_only(ties[~(values[str(self.weight)].values < 0)])
        network = Network.of_parts(space, ties, unknown, columns, values)
        network = network.with_covariates(**self.covariates)
        if coding.density is not None:
            return network.threshold(density=coding.density)
        return network.binary() if is_named or coding.threshold is not None else network

    def _mode(self, bipartite: str | bool | None) -> str | None:
        """The attribute that tells the two modes apart, if there are two."""
        mode = bipartite if isinstance(bipartite, str) else self.bipartite
        if bipartite and mode is None:
            mode = next((name for name in (MODE, "type") if name in self.attributes), None)
            if mode is None:
                raise InputError(f"{self.name}: name the attribute of the modes with bipartite=.")
        return mode

    def in_direction(self, directed: bool | None) -> Self:
        """The ties read as directed or not. An undirected tie then runs both ways."""
        if directed is None:
            return self
        if self.directed or not directed:
            return replace(self, directed=directed)
        return replace(
            self,
            directed=directed,
            pairs=np.concatenate([self.pairs, self.pairs[:, ::-1]]),
            unknown=np.concatenate([self.unknown, self.unknown[:, ::-1]]),
            values={name: np.tile(column, 2) for name, column in self.values.items()},
        )

    def coded(self, coding: Coding) -> Self:
        """The pairs that are ties, after unknown values, repeats and directions are dealt with."""
        if not coding.is_given:
            return self
        name = self._weight_name(coding)
        # A dyad that is unknown in one direction makes the symmetrised dyad unknown.
        pairs = np.concatenate([self.pairs, self.unknown])
        columns = {
            each: np.append(column, np.full(len(self.unknown), np.nan))
            for each, column in ({"": np.ones(len(self.pairs))} | dict(self.values)).items()
        }
        ones = columns.pop("")
        weights = ones if name is None else coding.known(columns[name])
        directed = self.directed and not coding.symmetrise
        if coding.combine:
            weights = _combined(weights, self._keys(pairs), coding.combine)
        if coding.symmetrise and self.directed:
            weights = self._symmetric(pairs, weights, coding.symmetrise)
        if name is None and {coding.combine, coding.symmetrise} & {"sum", "mean"}:
            name = "weight"
        tied = coding.tied(weights)
        if not (coding.combine or coding.symmetrise):
            self._report_split(pairs, tied, np.isnan(weights))
        columns |= {} if name is None else {name: weights}
        return replace(
            self,
            pairs=pairs[tied],
            values={each: column[tied] for each, column in columns.items()},
            directed=directed,
            unknown=pairs[np.isnan(weights)],
            weight=name,
            repeats_are_expected=bool(coding.combine or coding.symmetrise),
        )

    def _report_split(self, pairs: np.ndarray, tied: np.ndarray, unknown: np.ndarray) -> None:
        """Rows that are no tie are gone before repeats are merged, so they are compared here."""
        dyads = self._keys(pairs)
        split = ~tied & ~unknown & np.isin(dyads, dyads[tied])
        if split.any():
            named = map(tuple, self.labels.to_numpy()[pairs[split]].tolist())
            report(
                f"{self.name} lists {listing(named)} both as a tie and as none, and the tie "
                "counts. To join the weights first, pass combine='sum' (or 'mean', 'max', 'min')."
            )

    def _weight_name(self, coding: Coding) -> str | None:
        """The column of weights, or None if each row counts 1."""
        if isinstance(coding.weight, str):
            if coding.weight not in self.values:
                hint = suggestion(coding.weight, self.values)
                raise InputError(f"{self.name} has no numeric column {coding.weight!r}.{hint}")
            return coding.weight
        name = weight_among(self.values)
        adds_up = bool({coding.combine, coding.symmetrise} & {"sum", "mean"})
        if coding.has_weights or np.size(coding.missing):
            if name or (adds_up and not self.values):
                return name
        elif key(name) in WEIGHT_NAMES:
            return name
        elif not (adds_up and self.values):
            return None
        found = f" It has {listing(self.values)}." if self.values else " It has none."
        raise InputError(f"{self.name}: name a numeric column of weights with weight=.{found}")

    def _keys(self, pairs: np.ndarray) -> np.ndarray:
        return DyadSpace(self.labels, self.directed, None).keys(pairs)

    def _symmetric(self, pairs: np.ndarray, weights: np.ndarray, rule: str) -> np.ndarray:
        """Each weight joined with that of the other direction, which is 0 if it is not listed."""
        arcs = self._keys(pairs)
        distinct = pd.DataFrame({"arc": arcs, "weight": weights}).drop_duplicates()
        if not distinct["arc"].is_unique:
            raise InputError(
                f"{self.name} lists ties twice in one direction, with different weights. "
                "Pass combine='sum' (or 'mean', 'max', 'min') as well."
            )
        by_arc = distinct.set_index("arc")["weight"]
        back = by_arc.reindex(self._keys(pairs[:, ::-1]), fill_value=0).to_numpy()
        return getattr(np, rule)([weights, back], axis=0)


def _combined(values: np.ndarray, groups: np.ndarray, rule: str) -> np.ndarray:
    """In place of each value, the sum, mean, max or min of its group, or NaN if that holds one."""
    unknown = pd.Series(np.isnan(values)).groupby(groups).transform("any")
    return pd.Series(values).groupby(groups).transform(rule).mask(unknown).to_numpy()


def two_modes(
    first: pd.Index, second: pd.Index, sides: tuple[str, str]
) -> tuple[pd.Index, dict[str, np.ndarray]]:
    """The labels of both modes, and the attribute that tells them apart."""
    if len(shared := first.intersection(second)):
        report(
            f"Both modes have the ids {listing(shared)}. They are read as different nodes, such "
            f"as '{sides[0]} {shared[0]}' and '{sides[1]} {shared[0]}'."
        )
        first, second = f"{sides[0]} " + first.astype(str), f"{sides[1]} " + second.astype(str)
    return first.append(second), {MODE: np.repeat([0, 1], [len(first), len(second)])}
