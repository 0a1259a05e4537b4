"""The Ising model: yes-or-no items that pull on each other in pairs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from jaxmle.core.errors import InputError
from jaxmle.spins import answers
from jaxmle.spins.model import PairwiseModel
from jaxmle.spins.values import Binary

ADVICE = (
    "Ising takes 0 and 1, -1 and 1, or False and True, alike in all items. Recode any other two "
    "answers to 0 and 1; for more than two, use jm.Potts()."
)


@dataclass(frozen=True, kw_only=True, repr=False)
class Ising(PairwiseModel):
    """The model p(x) ∝ exp(Σ hᵢ xᵢ + Σ Jᵢⱼ xᵢ xⱼ), with fields h and a coupling J for each i < j.

    The data are rows × items, in 0/1, ±1 or booleans, and the coefficients are in that coding.
    NaN is a missing answer. Up to 20 items the fit is exact.

    Args:
        graph: The only pairs that are coupled: a list of pairs of items, a networkx graph or a
            square matrix. By default all pairs are.
        lattice: The sides of a lattice, whose nearest neighbours are coupled. It implies `shared`.
        periodic: Whether the lattice wraps around.
        shared: Whether there is one coupling for all pairs, and one field for all items.
        field: Whether there are fields.
        ridge: λ in the penalty λ Σ J² / 2 on the mean log-likelihood of a row, with J as in the
            0/1 coding; or "cv" to choose it by cross-validation.
        lasso: The same for `λ Σ |J|`, which sets weak couplings to zero; or "ebic" or "cv".
        gamma: How much more than BIC the EBIC prefers few couplings.

    >>> import jaxmle as jm
    >>> rows = 4 * [[0, 0]] + [[0, 1]] + 2 * [[1, 0]] + 3 * [[1, 1]]
    >>> jm.fit(jm.Ising(), rows).coef.round(4).to_dict()
    {'field.0': -0.6931, 'field.1': -1.3863, 'coupling.0.1': 1.7918}
    """

    kind = "ising"

    def read(self, frame: pd.DataFrame) -> tuple[tuple[Any, ...], np.ndarray]:
        minus, zero = (frame.isin([low]).to_numpy(bool) for low in (-1, 0))
        if minus.any() and zero.any():  # either may be the code for no answer
            raise InputError(
                f"the data hold both -1 and 0: {answers.first_of(frame, minus)}, and "
                f"{answers.first_of(frame, zero)}. {ADVICE} {answers.NO_ANSWER}"
            )
        possible = (-1, 1) if minus.any() else (0, 1)
        return possible, answers.coded(frame, possible, ADVICE)

    def _values(self, possible: Sequence[Any]) -> Binary:
        return Binary(np.float32(possible[0]))
