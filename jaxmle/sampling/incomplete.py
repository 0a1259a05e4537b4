"""A model whose data are partly missing."""

from dataclasses import replace
from typing import Any

import jax.numpy as jnp
from jax import Array

from jaxmle.core.family import Baseline, Conditionals, Family
from jaxmle.sampling.wrapper import Wrapper


class Incomplete(Wrapper):
    """Two chains side by side: one of the `model`, and one `given` the data that are known.

    A draw's statistics are those of the first chain followed by those of the second.
    """

    given: Family
    known: Family
    """The model with the missing sites held fixed, for the pseudo-likelihood."""

    def parts(self) -> tuple[Family, Family]:
        return self.model, self.given

    def start(self) -> tuple[Any, Any]:
        state = self.model.start()
        return state, state

    def main(self, state: tuple[Any, Any]) -> Any:
        return state[0]

    def statistics(self, state: tuple[Any, Any]) -> Array:
        return jnp.concatenate([self.model.statistics(part) for part in state])

    @property
    def words(self) -> int:
        return 2 * self.model.words

    @property
    def cost(self) -> int:
        return self.model.cost

    def tune(self, eta: Array) -> tuple[Any, Any]:
        return self.model.tune(eta), self.given.tune(eta)

    def step(self, tuning: Any, state: tuple[Any, Any], words: Array) -> tuple[Any, Any]:
        first, second = jnp.split(words, 2)
        return self.model.step(tuning[0], state[0], first), self.given.step(
            tuning[1], state[1], second
        )

    def conditionals(self, start: tuple[Any, Any], key: Array) -> Conditionals:
        return self.known.conditionals(start[0], key)

    def recounted(self, state: tuple[Any, Any]) -> tuple[Any, Any]:
        return self.model.recounted(state[0]), self.model.recounted(state[1])

    def baseline(self, eta: Array) -> Baseline | None:
        base, known = super().baseline(eta), self.known.baseline(eta)
        return base and known and base._replace(log_likelihood=known.log_likelihood)

    def full(self, state: tuple[Any, Any]) -> Array:
        return self.model.full(state[0]) | self.given.full(state[1])

    def enlarged(self) -> "Incomplete":
        parts = {name: getattr(self, name).enlarged() for name in ("model", "given", "known")}
        return replace(self, **parts)
