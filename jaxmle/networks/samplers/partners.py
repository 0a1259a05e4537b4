"""Which new partner to propose for a given node: `births`, with one end of the tie held."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxmle.core.xla import either, get
from jaxmle.networks.coefficients import INFINITY
from jaxmle.networks.graphs.graph import Graph, Path, Side
from jaxmle.networks.samplers.births import Births, Classes, Urn
from jaxmle.networks.terms.term import Shared
from jaxmle.sampling.bits import below, uniform

if TYPE_CHECKING:
    from jaxmle.networks.family import GraphFamily


def relative_log_odds(family: "GraphFamily", eta: Array) -> Callable[[Array, Array], Array]:
    """The dyadic log-odds, shifted so that those of the data's ties are -2 on average.

    A model that keeps the number of ties has no intercept. Without one, an urn would take most
    ties for nearly certain, and so for equally likely.
    """
    log_odds = family.dyadic_log_odds(eta)
    observed = jax.vmap(log_odds)(family.ties[:, 0], family.ties[:, 1])
    free = (jnp.arange(len(observed)) < family.tie_count) & (jnp.abs(observed) < INFINITY / 2)
    shift = 2 + jnp.where(free, observed, 0).sum() / jnp.maximum(free.sum(), 1)
    return lambda i, j: log_odds(i, j) - shift


class Menu(NamedTuple):
    """A distribution over the other nodes, for each node.

    A node of class a draws one of `tickets[a]`, which names its partner's class.
    """

    classes: Classes
    tickets: Array
    probability: Array
    """Of one given partner, by the classes of the node and the partner."""

    @staticmethod
    def by_odds(family: "GraphFamily", eta: Array, side: Side) -> "Menu":
        """Partners on this side, in proportion to the dyadic odds of a tie with them."""
        classes = family.classes
        urn = Urn.by_odds(classes, relative_log_odds(family, eta), directed=True)
        count = len(classes.size)
        others = jnp.maximum(classes.size - jnp.eye(count, dtype=jnp.int32), 0)
        mass = others * (urn.probability.T if side == Side.IN else urn.probability)
        room = max(4 * count, 256)
        share = mass / jnp.maximum(mass.sum(1, keepdims=True), 1e-30)
        held = jnp.where(others > 0, 1 + share * (room - count - 1), 0).astype(jnp.int32)
        held += (room - held.sum(1, keepdims=True)) * jax.nn.one_hot(
            share.argmax(1), count, dtype=int
        )
        tickets = jax.vmap(lambda row: jnp.repeat(jnp.arange(count), row, total_repeat_length=room))
        probability = held / (room * jnp.maximum(others, 1))
        return Menu(classes, tickets(held).astype(jnp.int32), probability.astype(jnp.float32))

    def draw(self, node: Array, words: Array) -> Array:
        classes = self.classes
        mine = get(classes.of_node, node)
        yours = get(self.tickets, mine, below(words[0], self.tickets.shape[1]))
        first, last = get(classes.start, yours), get(classes.size, yours) - 1
        partner = get(classes.members, first + below(words[1], last + (mine != yours)))
        return jnp.where(partner == node, get(classes.members, first + last), partner)

    def chance(self, node: Array, partner: Array) -> Array:
        of_node = self.classes.of_node
        return get(self.probability, get(of_node, node), get(of_node, partner))


class Partners(NamedTuple):
    """Proposes a partner on one `side` of a node, by the same mixture as `births`."""

    births: Births
    side: Side
    menu: Menu

    def _walks(self, graph: Graph) -> list[tuple[Path, Side, Side, int]]:
        """For each path: its two steps from the node, and 1 if the second could lead back."""
        steps = [path[:: 1 - 2 * self.side] for path in self.births.paths]
        return [
            (path, mine, yours.reverse, int(mine == yours or not graph.directed))
            for path, (mine, yours) in zip(self.births.paths, steps, strict=True)
        ]

    def propose(self, graph: Graph, node: Array, words: Array) -> Array:
        """A partner, given four random words. It may be no use, or the node itself."""
        births, kind = self.births, uniform(words[3])
        answering = kind > 1 - births.answering
        answer = (self.side.reverse, self.side, 0)
        walks = jnp.asarray([walk[1:] for walk in self._walks(graph)] + [answer], jnp.int32)

        def nearby() -> Array:
            which = jnp.where(answering, len(births.paths), below(words[2], len(births.paths)))
            first, second, skip = get(walks, which)
            middle = graph.pick(node, first, words[0], jnp.int32(0), node)
            if not births.paths:
                return middle
            done = answering | (middle == node)
            return jnp.where(done, middle, graph.pick(middle, second, words[1], skip, node))

        if not (births.paths or births.answering):
            return self.menu.draw(node, words)
        local = answering | (kind <= births.closing)
        return either(local, nearby, lambda: self.menu.draw(node, words))

    def pair(self, node: Array, partner: Array) -> tuple[Array, Array]:
        """The tail and the head of their tie."""
        return (node, partner) if self.side == Side.OUT else (partner, node)

    def closings(self, graph: Graph, node: Array, tied: Array | int = 0) -> list[Shared]:
        """For each kind of path: the chance of reaching the partner by way of each node between.

        Chances are those in the graph without the tie to the partner. `tied` is 1 if it has that.
        """

        def through(path: Path, first: Side, second: Side, skip: int) -> Shared:
            middles = self._choices(graph, node, first, tied)
            return Shared(path, lambda k: 1 / (middles * (graph.degree(k, second) - skip)))

        return [through(*walk) for walk in self._walks(graph)]

    def _choices(self, graph: Graph, node: Array, side: Side, tied: Array | int) -> Array:
        own = tied if side == self.side or not graph.directed else 0
        return jnp.maximum(graph.degree(node, side) - own, 1).astype(jnp.float32)

    def chance(self, graph: Graph, node: Array, partner: Array, closings: Sequence[Array]) -> Array:
        """The chance that `propose` gives this partner."""
        births = self.births
        total = (1 - births.closing - births.answering) * self.menu.chance(node, partner)
        total += births.closing / max(len(closings), 1) * sum(closings, jnp.float32(0))
        if births.answering:
            answers = graph.has(*self.pair(partner, node)).astype(jnp.float32)
            total += births.answering * answers / self._choices(graph, node, self.side.reverse, 0)
        return total
