"""Loops are left out and repeated ties merged, and the user is told."""

from collections.abc import Mapping

import numpy as np

from jaxmle.core.errors import InputError
from jaxmle.networks.arrays import read_only
from jaxmle.networks.dyads import DyadSpace
from jaxmle.networks.tie_values import TieValues
from jaxmle.networks.wording import count, listing, report


def merged_ties(
    space: DyadSpace,
    pairs: np.ndarray,
    values: Mapping[str, np.ndarray],
    weight: str | None,
    repeats_are_expected: bool = False,
) -> tuple[np.ndarray, dict[str, TieValues]]:
    """The distinct ties among these pairs, and their values. Reports whatever is left out."""
    kept = pairs[:, 0] != pairs[:, 1]
    if not kept.all():
        nodes = listing(space.labels[np.unique(pairs[~kept, 0])])
        report(f"Left out {count(int((~kept).sum()), 'loop')}, at the nodes {nodes}.")
        pairs = pairs[kept]
    if not space.possible(pairs).all():
        raise InputError(
            f"The ties {space.named(pairs[~space.possible(pairs)])} join nodes of one mode. "
            "Remove them, or leave out bipartite=."
        )
    keys, first, tie_of = np.unique(space.keys(pairs), return_index=True, return_inverse=True)
    ties = space.pairs(keys)
    if len(ties) < len(pairs) and not repeats_are_expected:
        repeats = np.delete(pairs, first, axis=0)
        message = f"Merged {count(len(repeats), 'repeated tie')}: {space.named(repeats)}."
        if (pairs != pairs[first[tie_of]]).any():
            message += " Some are listed both ways: if direction matters, pass directed=True."
        report(message)
    covariates = {}
    for name, column in values.items():
        given = column[kept].astype(float)
        merged = given[first]
        differs = ~np.isclose(given, merged[tie_of], rtol=0, atol=0, equal_nan=True)
        if differs.any():
            merged[tie_of[differs]] = np.nan
            report(
                f"Repeats disagree on {name!r}, left NaN for {space.named(pairs[differs])}. "
                f"If it is a weight, pass weight={name!r} and combine='sum', or 'mean'."
            )
        covariates[name] = TieValues(ties, read_only(merged), name == weight)
    return ties, covariates


def merged_unknown(space: DyadSpace, pairs: np.ndarray, ties: np.ndarray) -> np.ndarray:
    """The distinct dyads among these pairs, none of which may be a tie."""
    if not len(pairs):
        return ties[:0]
    keys = np.unique(space.keys(pairs[space.possible(pairs)]))
    if len(both := np.intersect1d(keys, space.keys(ties))):
        raise InputError(
            f"The dyads {space.named(space.pairs(both))} are given both as ties and as "
            "unknown. Keep one of the two."
        )
    return space.pairs(keys)
