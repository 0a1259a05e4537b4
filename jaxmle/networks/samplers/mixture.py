"""Several kinds of move in one chain."""

from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

import jax.numpy as jnp
from jax import Array

from jaxmle.core.xla import once, repeat
from jaxmle.networks.samplers.sampler import GraphSampler, GraphState
from jaxmle.sampling.bits import uniform

if TYPE_CHECKING:
    from jaxmle.networks.family import GraphFamily


class Mixture(GraphSampler):
    """Makes one of the `moves` at each step. They share the memory of the first."""

    keeps_counts: ClassVar[bool] = True

    moves: tuple[GraphSampler, ...]
    thresholds: Array
    """The cumulative chances of all moves but the last."""

    @property
    def words(self) -> int:
        return 16

    def memory(self, family: "GraphFamily") -> Any:
        return self.moves[0].memory(family)

    def tune(self, family: "GraphFamily", eta: Array) -> Any:
        return tuple(move.tune(family, eta) for move in self.moves)

    def sweep(self, family: "GraphFamily") -> Array:
        return self.moves[0].sweep(family)

    def step(
        self, family: "GraphFamily", tuning: Any, state: GraphState, words: Array
    ) -> GraphState:
        chosen = once((self.thresholds < uniform(words[-1])).sum(dtype=jnp.int32))

        def make(index: int, _: Array, state: GraphState) -> GraphState:
            return self.moves[index].step(family, tuning[index], state, words)

        # A loop of no trip or one works in place, where a conditional would copy the graph.
        for index in range(len(self.moves)):
            state = repeat(chosen == index, partial(make, index), state, most=1)
        return state
