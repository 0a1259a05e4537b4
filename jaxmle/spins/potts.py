"""The Potts model: items with several categories, of which pairs tend to agree or to differ."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from jaxmle.core.errors import InputError
from jaxmle.spins import answers
from jaxmle.spins.model import PairwiseModel
from jaxmle.spins.values import Categories


@dataclass(frozen=True, kw_only=True, repr=False)
class Potts(PairwiseModel):
    """The model p(x) ∝ exp(Σ hᵢ(xᵢ) + Σ Jᵢⱼ [xᵢ = xⱼ]), with h = 0 for the first category.

    The data are rows × items of numbers or text, with NaN for a missing answer. Up to about a
    million possible rows the fit is exact. The other arguments are those of `Ising`.

    Args:
        categories: The possible answers. By default, those that occur, sorted.

    >>> import jaxmle as jm
    >>> rows = 4 * ["aa", "bb", "cc"] + ["ab", "ba", "ac", "ca", "bc", "cb"]
    >>> fit = jm.fit(jm.Potts(), [list(row) for row in rows])
    >>> round(float(fit.coef["coupling.0.1"]), 4)  # log 4
    1.3863
    """

    kind = "potts"
    categories: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.categories is None:
            return
        given = tuple(self.categories) if np.iterable(self.categories) else ()
        if not 2 <= len(set(given)) == len(given) <= answers.MOST_CATEGORIES:
            raise InputError(
                f"categories must list from 2 to {answers.MOST_CATEGORIES} different answers, "
                f"such as [0, 1, 2], not {self.categories!r}"
            )
        object.__setattr__(self, "categories", given)

    def read(self, frame: pd.DataFrame) -> tuple[tuple[Any, ...], np.ndarray]:
        possible = self.categories or answers.categories_of(frame)
        if len(possible) < 2:
            raise InputError(
                f"Potts needs at least two categories, but the data hold only {list(possible)}. "
                "List them: jm.Potts(categories=[...])."
            )
        return possible, answers.coded(frame, possible, f"The categories are {list(possible)}.")

    def _values(self, possible: Sequence[Any]) -> Categories:
        return Categories(len(possible))

    def _suffixes(self, possible: Sequence[Any]) -> list[str]:
        return [f".{category}" for category in possible[1:]]
