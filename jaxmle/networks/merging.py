"""Loops are left out and repeated ties merged, and the user is told."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from jaxmle.core.errors import InputError
from jaxmle.networks.covariates import listing, read_only, report
from jaxmle.networks.pairs import count
from jaxmle.networks.tie_values import TieValues

if TYPE_CHECKING:
    from jaxmle.networks.network import Network


def merged_ties(
    network: Network,
    pairs: np.ndarray,
    values: Mapping[str, np.ndarray],
    weight: str | None,
    repeats_are_expected: bool,
) -> tuple[np.ndarray, dict[str, TieValues]]:
    """The distinct ties among these pairs, and their values. Reports whatever is left out."""
    kept = pairs[:, 0] != pairs[:, 1]
    if not kept.all():
        nodes = listing(network.labels[np.unique(pairs[~kept, 0])])
        report(f"Left out {count(int((~kept).sum()), 'loop')}, at the nodes {nodes}.")
        pairs = pairs[kept]
    if not network._possible(pairs).all():
        raise InputError(
            f"The ties {network._named(pairs[~network._possible(pairs)])} join nodes of one mode. "
            "Remove them, or leave out bipartite=."
        )
    keys, first, tie_of = np.unique(network._keys(pairs), return_index=True, return_inverse=True)
    ties = network._dyads(keys)
    if len(ties) < len(pairs) and not repeats_are_expected:
        repeats = np.delete(pairs, first, axis=0)
        message = f"Merged {count(len(repeats), 'repeated tie')}: {network._named(repeats)}."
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
                f"Repeats disagree on {name!r}, left NaN for {network._named(pairs[differs])}. "
                f"If it is a weight, pass weight={name!r} and combine='sum', or 'mean'."
            )
        covariates[name] = TieValues(ties, read_only(merged), name == weight)
    return ties, covariates
