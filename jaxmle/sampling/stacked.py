"""Rows with missing answers, as a family."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmle.core.family import Conditionals, Family
from jaxmle.core.rows import RowFamily
from jaxmle.core.xla import Held
from jaxmle.sampling.incomplete import Incomplete


class Stacked(Family):
    """All n rows as one state, whose statistics are their mean. So η = nθ."""

    row: RowFamily
    codes: Held
    """Shaped (sites, rows), with the missing answers filled in."""
    free: Held
    """A mask of the answers that may change, or None for all."""

    @property
    def parameters(self) -> int:
        return self.row.parameters

    @property
    def independent(self) -> np.ndarray:
        return self.row.independent

    @property
    def penalised(self) -> bool:
        return self.row.penalised

    @property
    def scalar(self) -> bool:
        return False

    @property
    def words(self) -> int:
        return 2

    @property
    def cost(self) -> int:
        return self.codes.size

    @property
    def sweep(self) -> Array:
        return jnp.int32(1)

    def penalty(self, theta: Array) -> Array:
        return self.row.penalty(theta)

    def natural(self, theta: Array) -> Array:
        return self.codes.shape[1] * theta

    def start(self) -> Array:
        return jnp.asarray(self.codes)

    def recounted(self, state: Array) -> Array:
        return state

    def statistics(self, state: Array) -> Array:
        return self.row.row_statistics(state).astype(float).mean(0)

    def observed(self, start: Array) -> Array:
        return self.row.observed(self.row.start())

    def tune(self, eta: Array) -> Any:
        return self.row.tune(eta / self.codes.shape[1])

    def step(self, tuning: Any, state: Array, words: Array) -> Array:
        return self.row.swept(tuning, state, words, jnp.int32(1), self.free)

    def conditionals(self, start: Array, key: Array) -> Conditionals:
        rows = self.row.conditionals(self.row.start(), key)
        return rows._replace(change=rows.change / self.codes.shape[1])


def filled(codes: np.ndarray) -> np.ndarray:
    """The rows with each missing answer replaced by the most common one at its site."""
    if codes.min() >= 0:
        return codes
    common = [np.bincount(column[column >= 0], minlength=1).argmax() for column in codes.T]
    return np.where(codes < 0, np.array(common, codes.dtype), codes)


def with_missing(row: RowFamily, codes: np.ndarray) -> Family:
    """`row` itself if no answer is missing, else the model beside the model given the answers."""
    if codes.min() >= 0:
        return row
    model = Stacked(row, filled(codes).T, None)
    return Incomplete(model, Stacked(row, model.codes, codes.T < 0), model)
