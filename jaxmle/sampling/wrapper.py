"""The base of families that sample another family in a more elaborate way."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np
from jax import Array

from jaxmle.core.family import Conditionals, Family


class Wrapper(Family):
    """Answers for its `model`, whose chain is the `main` part of a larger state."""

    model: Family

    @abstractmethod
    def main(self, state: Any) -> Any: ...

    @property
    def parameters(self) -> int:
        return self.model.parameters

    @property
    def observations(self) -> Array | int:
        return self.model.observations

    @property
    def linear(self) -> np.ndarray:
        return self.model.linear

    @property
    def independent(self) -> np.ndarray:
        return self.model.independent

    @property
    def origin(self) -> Array:
        return self.model.origin

    @property
    def sweep(self) -> Array:
        return self.model.sweep

    @property
    def sites(self) -> Array:
        return self.model.sites

    def natural(self, theta: Array) -> Array:
        return self.model.natural(theta)

    @property
    def penalised(self) -> bool:
        return self.model.penalised

    def penalty(self, theta: Array) -> Array:
        return self.model.penalty(theta)

    def parts(self) -> tuple[Family, Family | None]:
        return self.model.parts()

    def statistics(self, state: Any) -> Array:
        return self.model.statistics(self.main(state))

    def observed(self, start: Any) -> Array:
        return self.model.observed(self.main(start))

    def conditionals(self, start: Any, key: Array) -> Conditionals:
        return self.model.conditionals(self.main(start), key)

    def escaped(self, state: Any) -> Array:
        return self.model.escaped(self.main(state))

    def entropy(self, state: Any) -> Array:
        return self.model.entropy(self.main(state))

    def extreme(self) -> Array | None:
        return self.model.extreme()

    def enlarged(self) -> Family:
        return replace(self, model=self.model.enlarged())
