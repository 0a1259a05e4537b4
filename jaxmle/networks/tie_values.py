"""Numbers that come with ties: which of them are the weights, and which ties the strongest."""

import re
from collections.abc import Iterable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from jaxmle.core.errors import InputError
from jaxmle.networks.covariates import report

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


def key(name: object) -> str:
    """A name without regard to case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", str(name).casefold())


def weight_among(names: Iterable[str]) -> str | None:
    """The one of these names that says "weight" or the like, or else the only one but ids."""
    names = [name for name in names if key(name) not in ROW_NAMES]
    likely = [name for name in names if key(name) == "weight"]
    likely = likely or [name for name in names if key(name) in WEIGHT_NAMES] or names
    return likely[0] if len(likely) == 1 else None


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
    cut = np.partition(weights, -wanted)[-wanted] if wanted else np.inf
    kept, equal = weights > cut, np.flatnonzero(weights == cut)
    room = wanted - int(kept.sum())
    if seed is not None:
        kept[np.random.default_rng(seed).choice(equal, room, replace=False)] = True
        return kept
    kept[equal] = keep = 2 * room >= len(equal)
    if kept.sum() != wanted:
        report(
            f"{len(equal):,} ties have the weight {cut:g}, at the cut, and all are "
            f"{'kept' if keep else 'left out'}: the density is {kept.sum() / dyads:.4g} "
            f"({kept.sum():,} ties), not {density:g} ({wanted:,}). "
            "Network.threshold(density=..., seed=0) draws among them instead."
        )
    return kept
