"""What all Markov chains on graphs have in common."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from jaxmle.networks.graphs.graph import Dyad, Graph, Toggle
from jaxmle.networks.terms.term import Change

if TYPE_CHECKING:
    from jaxmle.networks.family import GraphFamily


class GraphState(NamedTuple):
    """A chain's state. All but the `graph` already reflects the `pending` toggle."""

    graph: Graph
    pending: Toggle
    statistics: tuple[Array, ...]
    """One array per term."""
    ties: Array
    full: Array
    memory: Any
    """What the sampler keeps for itself."""

    def settled(self) -> "GraphState":
        """The same state with its pending toggle made. Every step begins with this."""
        return self._replace(graph=self.graph.after(self.pending))

    def moved(self, dyad: Dyad, change: Change, accepted: Array) -> "GraphState":
        """A settled state after its dyad is toggled, if `accepted`."""
        full = accepted & (dyad.present == 0) & ~self.graph.has_room(dyad.i, dyad.j)
        sign = jnp.where(accepted & ~full, 1 - 2 * dyad.present, 0)
        return self._replace(
            pending=self.graph.toggle(dyad.i, dyad.j, sign),
            statistics=change.added(self.statistics, sign),
            ties=self.ties + sign,
            full=self.full | full,
        )


def dyad_of(graph: Graph, i: Array, j: Array) -> Dyad:
    """The dyad of two nodes, in the order that terms expect."""
    if not graph.directed:
        i, j = jnp.minimum(i, j), jnp.maximum(i, j)
    return Dyad(i, j, graph.has(i, j))


class GraphSampler(eqx.Module):
    """A transition that leaves an ERGM invariant."""

    keeps_counts: ClassVar[bool] = False
    """Whether it keeps a constraint that ties dyads together, such as the number of ties."""

    @property
    def words(self) -> int:
        """How many random words a step takes."""
        return 8

    def memory(self, family: "GraphFamily") -> Any:
        """The sampler's own part of the state, at the data."""
        return None

    def tune(self, family: "GraphFamily", eta: Array) -> Any:
        """Whatever `step` needs that depends on η alone."""
        return family.split(eta)

    @abstractmethod
    def sweep(self, family: "GraphFamily") -> Array:
        """Roughly how many steps renew the graph once."""

    @abstractmethod
    def step(
        self, family: "GraphFamily", tuning: Any, state: GraphState, words: Array
    ) -> GraphState:
        """One transition from a settled state."""
