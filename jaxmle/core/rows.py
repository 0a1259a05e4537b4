"""What the estimator needs to know about a model whose data are many independent rows.

A row gives each site a code 0, 1, ... On the host, `codes` is (rows, sites) with −1 for a missing
answer. In compiled code it is (sites, lanes): each lane of the vector registers holds one row.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmle.core.family import Family, Problem


class RowFamily(Family):
    """A family with η = θ, which can also work on many rows side by side.

    Its step is one sweep over the sites, driven by a pair of words as its key.
    """

    @property
    def words(self) -> int:
        return 2

    @property
    def sweep(self) -> Array:
        return jnp.int32(1)

    def recounted(self, state: Array) -> Array:
        return state

    @abstractmethod
    def swept(self, tuning: Any, codes: Array, key: Array, sweeps: Array, free: Any) -> Array:
        """The rows after `sweeps` updates of each `free` site, or of all if that is None.

        `key` is a pair of random uint32.
        """

    @abstractmethod
    def row_statistics(self, codes: Array) -> Array:
        """s(x) of each row: (lanes, statistics)."""

    def products(self, theta: Array, codes: Array) -> Array:
        """θ · s(x) of each row. A family with many statistics need not form them."""
        return jnp.matmul(self.row_statistics(codes), theta, precision="highest")

    def sums(self, weights: Array, codes: Array) -> Array:
        """Σ weight · s(x) over the rows, which is the transpose of `products`."""
        return jnp.matmul(weights, self.row_statistics(codes), precision="highest")


class Enumeration(ABC):
    """Sums over all possible rows, in the order of `np.ravel_multi_index` of their codes."""

    centre: Any = 0.0
    """Taken off s(x) in all of them, so that no digits are lost to a large mean."""

    @abstractmethod
    def products(self, theta: np.ndarray) -> np.ndarray:
        """θ · s(x) of each."""

    @abstractmethod
    def sums(self, weights: np.ndarray) -> np.ndarray:
        """Σ weight · s(x)."""

    @abstractmethod
    def gram(self, weights: np.ndarray) -> np.ndarray:
        """Σ weight · s(x) s(x)ᵀ."""


class Origin(NamedTuple):
    """A fit under which the sites are independent, and what it shows of the full model's."""

    theta: np.ndarray
    log_probabilities: np.ndarray
    """Of each code at each site."""
    free: np.ndarray
    """A mask of the parameters that are left to estimate."""
    runaway: np.ndarray
    """±1 for an infinite parameter, NaN for one about which the data say nothing, else 0."""

    def log_likelihood(self, codes: np.ndarray) -> float:
        """Of the answers that were given."""
        return float(self.log_probabilities[np.arange(codes.shape[1]), codes][codes >= 0].sum())


class Design(ABC):
    """The side of a `RowFamily` that lives on the host."""

    family: RowFamily
    values: int
    """The number of codes."""

    @abstractmethod
    def statistics(self, codes: np.ndarray) -> np.ndarray:
        """s(x) of each complete row, in float64."""

    def in_order(self, codes: np.ndarray) -> np.ndarray:
        """The rows with their sites in the order of the user's data."""
        return codes

    @abstractmethod
    def mean(self, codes: np.ndarray) -> np.ndarray:
        """The mean of `statistics`. If answers are missing it is only a description."""

    def slope(self, codes: np.ndarray) -> np.ndarray:
        """Of the mean log-likelihood at the `origin`. Only a path of lassos needs it."""
        raise NotImplementedError

    @abstractmethod
    def origin(self, codes: np.ndarray) -> Origin:
        """Where a search starts."""

    @abstractmethod
    def basis(self, codes: np.ndarray) -> Any:
        """A sparse B for which B Bᵀ is roughly the inverse of the covariance of s(x).

        Column k may move no penalised parameter but θₖ.
        """

    @abstractmethod
    def enumeration(self) -> Enumeration | None:
        """None if there are too many possible rows."""

    def faces(self, codes: np.ndarray) -> np.ndarray:
        """Some directions δ, as rows, for which every row of the data has the largest δ · s(x)."""
        return np.zeros((0, self.family.parameters))


class Penalty(NamedTuple):
    """`lasso Σ |wθ|` + ridge Σ (wθ)² / 2, which is taken off the log-likelihood of each row."""

    weights: np.ndarray
    lasso: float = 0.0
    ridge: float = 0.0

    @property
    def slopes(self) -> np.ndarray:
        return self.lasso * self.weights

    @property
    def curvatures(self) -> np.ndarray:
        return self.ridge * self.weights**2

    def of(self, theta: np.ndarray) -> float:
        return self.slopes @ np.abs(theta) + self.curvatures @ theta**2 / 2


class Choice(NamedTuple):
    """Which strength of a `Penalty` is to be chosen, and how."""

    strength: str
    """"lasso" or "ridge"."""
    criterion: str
    """"ebic" or "cv"."""
    gamma: float


@dataclass(frozen=True, kw_only=True)
class RowProblem(Problem):
    """A problem whose data are independent rows."""

    kind: str = "rows"
    design: Design
    codes: np.ndarray
    possible: tuple[Any, ...]
    """The answer that each code stands for."""
    penalty: Penalty
    choice: Choice | None = None
    side_by_side: bool = True
    """Whether sampling should run many rows at once, rather than a few long chains."""
