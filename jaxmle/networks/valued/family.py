"""A valued ERGM on one set of nodes: all but the moves, which depend on the kind of value."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmle.core.family import Conditionals
from jaxmle.core.xla import Held, Write, get, native, once, repeat, written
from jaxmle.networks.coefficients import Link
from jaxmle.networks.graphs.graph import Graph, Toggle
from jaxmle.networks.graphs.layout import Layout
from jaxmle.networks.linked import LinkedFamily
from jaxmle.networks.terms.term import Change
from jaxmle.networks.valued.engines import Move, Separable, ValuedTerm, Weighted
from jaxmle.networks.valued.growth import Growth
from jaxmle.networks.valued.recount import recounted
from jaxmle.networks.valued.references import Reference
from jaxmle.sampling.bits import Bits, uniform

MOST_ROWS = 2**18
"""Of the moves that the starting point is fitted to."""
LARGEST = 2.0**50
"""No simulated weight goes beyond this."""


class ValuedState(NamedTuple):
    """A chain's state. Each array is followed by the writes that the next step begins with."""

    graph: Graph
    toggle: Toggle
    matrix: Array
    """The value of each dyad, if some term looks at other dyads than the one that moves."""
    cells: list[Write]
    values: Array
    """Of the first `ties` rows of the list of ties."""
    value: Write
    listed: Any
    """That list, if it changes. Otherwise the row whose turn it is."""
    memories: tuple[Any, ...]
    statistics: tuple[Array, ...]
    ties: Array
    full: Array
    astray: Array
    """Counts the steps at coefficients that cannot be normalised, or jumps if a value ran away."""

    @property
    def network(self) -> Weighted:
        return Weighted(self.graph, self.matrix)


class Proposal(NamedTuple):
    move: Move
    slot: Array
    """The dyad's row in the list of ties."""
    useful: Array
    log_ratio: Array
    """Of the chance of proposing the way back to that of proposing the move."""


class ValuedFamily(LinkedFamily):
    """p(y) ∝ Π h(yᵢⱼ) exp(η · s(y)), sampled by Metropolis-Hastings. `ERGM.on` makes one."""

    terms: tuple[ValuedTerm, ...]
    links: tuple[Link, ...]
    growths: tuple[Growth, ...]
    """One link and one growth for each term, and a last growth for the reference."""
    reference: Reference
    empty: Held
    """The statistics when all values are 0."""
    nodes: Held
    ties: Held
    values: Held
    tie_count: Held
    """The data: the first `tie_count` rows of `ties` have these `values`."""
    guess: Held
    """A θ that roughly gives values of the size of the data's."""
    leash: Held
    """A chain with a value beyond this has run away."""
    layout: Layout = eqx.field(static=True)

    @property
    def independent(self) -> np.ndarray:
        separable = [isinstance(term, Separable) for term in self.terms]
        return np.repeat(separable, [len(link.linear) for link in self.links]) & self.linear

    @property
    def separable(self) -> bool:
        """Whether the dyads' values are independent."""
        return all(isinstance(term, Separable) for term in self.terms)

    def split(self, vector: Array) -> tuple[Array, ...]:
        """Each term's share of a vector with an entry per statistic."""
        return tuple(lax.split(vector, [term.size for term in self.terms]))

    def statistics(self, state: ValuedState) -> Array:
        """NaN once the chain is well past where an estimator would have stopped it."""
        return jnp.where(state.astray > 2 * self.sweep, jnp.nan, jnp.concatenate(state.statistics))

    def recounted(self, state: ValuedState) -> ValuedState:
        return recounted(self, state)

    def escaped(self, state: ValuedState) -> Array:
        # Not at once, because the pushes that probe an estimate must get somewhere first.
        return state.astray > self.sweep

    def full(self, state: ValuedState) -> Array:
        return state.full

    def enlarged(self) -> Self:
        return replace(self, layout=self.layout.enlarged())

    def unleashed(self) -> Self:
        """The same family, with nothing to keep its chains near the data."""
        return replace(self, leash=np.float64(LARGEST))

    def weighed(self, eta: Sequence[Array]) -> list[Growth]:
        """The growth of each term's part of the log-probability, and of the reference's."""
        factors = [*(share[0] for share in eta), 1.0]
        return [
            {order: factor * rate for order, rate in growth.items()}
            for factor, growth in zip(factors, self.growths, strict=True)
        ]

    @abstractmethod
    def proper(self, eta: Array) -> Array:
        """False if the model is shown to have no normalising constant at η."""

    @abstractmethod
    def at_data(self) -> Any:
        """Like `tune`, but for proposals that go by the data alone."""

    @abstractmethod
    def propose(self, tuning: Any, state: ValuedState, words: Array) -> Proposal:
        """A move from a settled state, given seven random words."""

    @abstractmethod
    def recorded(self, state: ValuedState, proposal: Proposal, accepted: Array) -> ValuedState:
        """The state with its graph and its list of ties brought up to date."""

    @abstractmethod
    def data_of(self, state: ValuedState) -> np.ndarray:
        """A row for each tie of a state on the host: its two nodes, and its value."""

    def step(self, tuning: Any, state: ValuedState, words: Array) -> ValuedState:
        state = self.settled(state)
        proposal = self.propose(tuning, state, words)
        change, base = self.judged(state, proposal)
        odds = jnp.exp((base + change.dot(tuning.eta)).astype(jnp.float32))
        accepted = once(proposal.useful & (uniform(words[7]) < odds))
        away = accepted & (jnp.abs(proposal.move.new) > self.leash)
        astray = jnp.where(tuning.proper, 0, jnp.minimum(state.astray + 1, 2**30))
        astray = jnp.where(away | (state.astray == 2**30), 2**30, astray)
        state = self.moved(state, proposal.move, change, accepted)
        return self.recorded(state, proposal, accepted)._replace(astray=astray)

    def judged(self, state: ValuedState, proposal: Proposal) -> tuple[Change, Array]:
        """A move's change, and the part of its log-odds that does not depend on η."""
        # A useless move is worked out at the last node, which nearly always has no ties.
        i, j, old, new = proposal.move
        i, j = (jnp.where(proposal.useful, end, state.graph.spare) for end in (i, j))
        log_weight = self.reference.log_weight
        base = proposal.log_ratio + (log_weight(new) - log_weight(old))
        return self.change(state, Move(i, j, old, new)), base

    def change(self, state: ValuedState, move: Move) -> Change:
        pairs = zip(self.terms, state.memories, strict=True)
        return once(Change([term.change(state.network, memory, move) for term, memory in pairs]))

    def settled(self, state: ValuedState) -> ValuedState:
        """The same state with its pending writes made. Every step begins with this."""
        pairs = zip(self.terms, state.memories, strict=True)
        return state._replace(
            graph=state.graph.after(state.toggle),
            matrix=written(state.matrix, state.cells),
            values=written(state.values, [state.value]),
            memories=tuple(term.settled(memory) for term, memory in pairs),
        )

    def moved(self, state: ValuedState, move: Move, change: Change, accepted: Array) -> ValuedState:
        """A settled state's statistics and values after the move, if it is `accepted`."""
        i, j, old, new = move
        pairs = zip(self.terms, state.memories, strict=True)
        made = move._replace(new=jnp.where(accepted, new, old))
        value = jnp.where(accepted, new, get(state.matrix, i, j))
        return state._replace(
            cells=[Write(value, cell) for cell in [(i, j), (j, i)][: len(state.cells)]],
            memories=tuple(term.moved(memory, made) for term, memory in pairs),
            statistics=change.added(state.statistics, accepted.astype(float)),
        )

    def replayed(self, spans: Array, listed: Any, room: int) -> ValuedState:
        """The state at the data. `spans` is as for `ValuedTerm.memory`."""
        zero, nodes, graph = jnp.int32(0), self.layout.nodes, self.layout.empty()
        values = jnp.pad(jnp.asarray(self.values, float), (0, room - len(self.values)))
        cells = 0 if self.separable else 2 - self.layout.directed
        state = ValuedState(
            graph,
            graph.toggle(zero, zero, zero),
            jnp.zeros((nodes, nodes) if cells else (1, 1)),
            [Write(jnp.zeros(()), (zero, zero))] * cells,
            values,
            Write(values[0], (zero,)),
            listed,
            tuple(term.memory(spans) for term in self.terms),
            self.split(jnp.asarray(self.empty, float)),
            jnp.asarray(self.tie_count, jnp.int32),
            jnp.asarray(False),
            zero,
        )
        return _replay(self, state)

    def conditionals(self, start: ValuedState, key: Array) -> Conditionals:
        """Moves proposed at the data. Each is a choice of two values, of which the data show one.

        The likelihood of those choices is that of a logistic regression (Barker 1965).
        """
        rows = int(np.clip(8 * len(self.ties), 4096, MOST_ROWS))
        words = Bits.of(key).words(rows * self.words).reshape(rows, -1)
        change, base, up, used = _choices(self, self.at_data(), start, words)
        sign = jnp.where(used, jnp.where(up, 1.0, -1.0), 0)
        return Conditionals(
            jnp.where(used[:, None], sign[:, None] * change, 0),
            (used & ~up).astype(float),
            (used & up).astype(float),
            base=jnp.where(used, sign * base, 0),
            centre=jnp.asarray(self.guess, float),
        )


@native
def _replay(family: ValuedFamily, state: ValuedState) -> ValuedState:
    """Add the data's ties with the value 0, and then raise them one by one, summing the changes."""

    def tie(index: Array) -> tuple[Array, Array]:
        return get(family.ties, index, 0), get(family.ties, index, 1)

    def add(index: Array, carry: tuple[Graph, Toggle]) -> tuple[Graph, Toggle]:
        graph = carry[0].after(carry[1])
        return graph, graph.toggle(*tie(index), jnp.int32(1))

    def lift(index: Array, state: ValuedState) -> ValuedState:
        state = family.settled(state)
        move = Move(*tie(index), jnp.zeros(()), get(state.values, index))
        return family.moved(state, move, family.change(state, move), jnp.asarray(True))

    graph, toggle = repeat(family.tie_count, add, (state.graph, state.toggle))
    return family.settled(
        repeat(family.tie_count, lift, state._replace(graph=graph, toggle=toggle))
    )


@native
def _choices(family: ValuedFamily, tuning: Any, state: ValuedState, words: Array) -> Any:
    def row(index: Array) -> tuple[Array, ...]:
        here = state if family.reference.whole else state._replace(listed=index % state.ties)
        proposal = family.propose(tuning, here, get(words, index))
        change, base = family.judged(state, proposal)
        vector = jnp.concatenate(change.added(family.split(jnp.zeros(len(family.empty))), 1))
        up = proposal.move.new > proposal.move.old
        return vector, base, up, proposal.useful & jnp.isfinite(base)

    return lax.map(row, jnp.arange(len(words), dtype=jnp.int32))


def listed_values(state: ValuedState) -> np.ndarray:
    """The values of the ties of a state on the host, in the order of its list."""
    values = np.array(state.values, float)
    values[state.value.position] = state.value.value
    return values[: state.ties]
