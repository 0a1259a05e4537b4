"""The base of families that sample another family in a more elaborate way."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np
from jax import Array

from jaxmle.core.family import Baseline, Conditionals, Family
from jaxmle.core.xla import Held


class Wrapper(Family):
    """Answers for its `model`, whose chain is the `main` part of a larger state."""

    model: Family

    @abstractmethod
    def main(self, state: Any) -> Any: ...

    @property
    def parameters(self) -> int:
        return self.model.parameters

    @property
    def idle(self) -> Held:
        return self.model.idle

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
    def scalar(self) -> bool:
        return self.model.scalar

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

    def recounted(self, state: Any) -> Any:
        return self.model.recounted(state)

    def log_base(self, statistics: Array) -> Array:
        return self.model.log_base(statistics)

    def baseline(self, eta: Array) -> Baseline | None:
        base = self.model.baseline(eta)
        return base and base._replace(family=replace(self, model=base.family))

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


class Transparent(Wrapper):
    """A wrapper whose chain is its model's."""

    def main(self, state: Any) -> Any:
        return state

    @property
    def words(self) -> int:
        return self.model.words

    @property
    def cost(self) -> int:
        return self.model.cost

    def start(self) -> Any:
        return self.model.start()

    def tune(self, eta: Array) -> Any:
        return self.model.tune(eta)

    def step(self, tuning: Any, state: Any, words: Array) -> Any:
        return self.model.step(tuning, state, words)

    def full(self, state: Any) -> Array:
        return self.model.full(state)
