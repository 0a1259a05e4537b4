"""Numbers that come with ties: which of them are the weights, and which ties the strongest."""

import re
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxmle.core.errors import InputError
from jaxmle.networks.dyads import DyadSpace, check_dense
from jaxmle.networks.wording import report

WEIGHT_NAMES = ("weight", "weights", "value", "count", "strength", "tie", "edge", "column3")
ROW_NAMES = ("id", "edgeid", "tieid", "index", "row", "nr", "no", "unnamed0")


class TieValues(NamedTuple):
    """A dyadic covariate held sparsely: its values on some dyads, and zero on the others.

    `is_weight` marks the one chosen as the weights, and `is_cut` weights that were made binary.
    """

    dyads: np.ndarray
    values: np.ndarray
    is_weight: bool = False
    is_cut: bool = False

    def at(self, space: DyadSpace, pairs: np.ndarray) -> np.ndarray:
        """The value of each of these pairs."""
        by_key = pd.Series(self.values, space.keys(self.dyads))
        return by_key.reindex(space.keys(pairs), fill_value=0).to_numpy()

    def matrix(self, space: DyadSpace) -> np.ndarray:
        """The values of all dyads."""
        check_dense(space.size)
        matrix = np.zeros((space.size, space.size))
        matrix[tuple(self.dyads.T)] = self.values
        return matrix if space.directed else matrix + matrix.T


Covariates = Mapping[str, np.ndarray | TieValues]


def key(name: object) -> str:
    """A name without regard to case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", str(name).casefold())


def weight_among(names: Iterable[str]) -> str | None:
    """The one of these names that says "weight" or the like, or else the only one but ids."""
    names = [name for name in names if key(name) not in ROW_NAMES]
    likely = [name for name in names if key(name) == "weight"]
    likely = likely or [name for name in names if key(name) in WEIGHT_NAMES] or names
    return likely[0] if len(likely) == 1 else None


def weights_of(covariates: Covariates) -> tuple[str, TieValues] | tuple[None, None]:
    """The name and the values of the weights, by the rule of `Network.weight_name`."""
    held = {name: x for name, x in covariates.items() if isinstance(x, TieValues)}
    name = next((name for name, x in held.items() if x.is_weight), None) or weight_among(held)
    return (None, None) if name is None else (name, held[name])


def cut(covariates: Covariates) -> Covariates:
    """The same, with weights that are only a covariate to a binary model."""
    name, held = weights_of(covariates)
    return covariates if held is None else {**covariates, str(name): held._replace(is_cut=True)}


def check_number(name: str, value: Any) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or value != value:
        raise InputError(f"{name} must be a number, not {value!r}.")


def strongest(weights: np.ndarray, density: float, dyads: int, seed: int | None) -> np.ndarray:
    """Which ties to keep, so that they are this share of the dyads."""
    check_number("density", density)
    if not 0 <= density <= 1:
        raise InputError(f"density is a share from 0 to 1, such as 0.1 for 10%, not {density!r}.")
    wanted = round(density * dyads)
    if wanted > len(weights):
        raise InputError(
            f"A density of {density:g} takes {wanted:,} ties, but the network has only "
            f"{len(weights):,}, a density of {len(weights) / dyads:.4g}. Choose a lower one."
        )
    least = np.partition(weights, -wanted)[-wanted] if wanted else np.inf
    kept, equal = weights > least, np.flatnonzero(weights == least)
    room = wanted - int(kept.sum())
    if seed is not None:
        kept[np.random.default_rng(seed).choice(equal, room, replace=False)] = True
        return kept
    kept[equal] = keep = 2 * room >= len(equal)
    if kept.sum() != wanted:
        report(
            f"{len(equal):,} ties have the weight {least:g}, at the cut, and all are "
            f"{'kept' if keep else 'left out'}: the density is {kept.sum() / dyads:.4g} "
            f"({kept.sum():,} ties), not {density:g} ({wanted:,}). "
            "Network.threshold(density=..., seed=0) draws among them instead."
        )
    return kept
