"""Glauber dynamics: the random-scan heat bath."""

from typing import TYPE_CHECKING, Any

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from jaxmle.core.xla import once
from jaxmle.networks.graphs.registers import Registers
from jaxmle.networks.samplers.sampler import GraphSampler, GraphState, dyad_of
from jaxmle.networks.terms.term import evaluate
from jaxmle.sampling.bits import below, uniform

if TYPE_CHECKING:
    from jaxmle.networks.family import GraphFamily


class Glauber(GraphSampler):
    """Picks a dyad uniformly, and draws its tie afresh given the rest of the graph."""

    @property
    def words(self) -> int:
        return 4

    def sweep(self, family: "GraphFamily") -> Array:
        nodes = jnp.minimum(family.nodes, 2**12)
        return nodes * (nodes - 1) // (2 - family.layout.directed)

    def step(
        self, family: "GraphFamily", tuning: Any, state: GraphState, words: Array
    ) -> GraphState:
        i, j = below(words[0], family.nodes), below(words[1], family.nodes - 1)
        dyad = once(dyad_of(state.graph, i, j + (j >= i)))
        change, _ = evaluate(family.terms, state.graph, dyad)
        odds_against = jnp.exp(-family.log_odds(tuning, state, dyad, change))
        on = uniform(words[2]) * (1 + odds_against) < 1
        accepted = (on != (dyad.present == 1)) & family.allows(state.graph, dyad)
        return state.moved(dyad, change, once(accepted))


class SmallGlauber(Glauber):
    """The same chain on an undirected graph that fits in `Registers`, so it can run in lockstep."""

    nodes: int = eqx.field(static=True)

    @property
    def words(self) -> int:
        return 2

    def step(
        self, family: "GraphFamily", tuning: Any, state: GraphState, words: Array
    ) -> GraphState:
        # Random words are a third of the cost. What the first node leaves of one picks the second.
        stretched: Any = words[0], words[0] * jnp.uint32(self.nodes), words[1]
        return super().step(family, tuning, state, stretched)

    def in_registers(self, state: GraphState) -> GraphState:
        """A settled state in the form for lockstep."""
        nothing: Any = jnp.uint32(0)
        return state._replace(graph=Registers.of(state.graph, self.nodes), pending=nothing)
