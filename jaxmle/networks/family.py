"""An ERGM on one set of nodes, as a family that the estimator can use."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.scipy.special import entr

from jaxmle.core.family import Baseline, Conditionals
from jaxmle.core.xla import Held, get, native, repeat
from jaxmle.networks.baseline import baseline
from jaxmle.networks.coefficients import INFINITY, Link
from jaxmle.networks.graphs.graph import Dyad, Graph
from jaxmle.networks.graphs.layout import Layout
from jaxmle.networks.graphs.mean_field import MeanField
from jaxmle.networks.linked import LinkedFamily
from jaxmle.networks.recount import recounted
from jaxmle.networks.rules import DyadicRule, Rule
from jaxmle.networks.samplers.births import Births, Classes, Urn
from jaxmle.networks.samplers.sampler import GraphSampler, GraphState, dyad_of
from jaxmle.networks.taper import Taper
from jaxmle.networks.terms.term import Change, DyadicTerm, Term, evaluate
from jaxmle.sampling.bits import Bits, below


class GraphFamily(LinkedFamily):
    """p(graph) ∝ exp(η · s(graph)). `ERGM.on` makes one."""

    terms: tuple[Term, ...]
    links: tuple[Link, ...]
    """One for each term."""
    rules: tuple[Rule, ...]
    taper: Taper | None
    empty: Held
    """The statistics of the graph without ties."""
    nodes: Held
    ties: Array
    """The data: the first `tie_count` rows are pairs of nodes."""
    tie_count: Held
    most_ties: Held
    """A chain with more ties than this has run away from the data."""
    classes: Classes
    births: Births
    sampler: GraphSampler
    layout: Layout = eqx.field(static=True)

    @property
    def independent(self) -> np.ndarray:
        dyadic = [isinstance(term, DyadicTerm) for term in self.terms]
        return np.repeat(dyadic, [len(link.linear) for link in self.links])

    @property
    def dyadic(self) -> np.ndarray:
        """A mask of the statistics that leave dyads independent."""
        dyadic = [isinstance(term, DyadicTerm) for term in self.terms]
        return np.repeat(dyadic, [term.size for term in self.terms])

    @property
    def words(self) -> int:
        return self.sampler.words

    @property
    def sweep(self) -> Array:
        return self.sampler.sweep(self)

    def split(self, vector: Array) -> tuple[Array, ...]:
        """Each term's share of a vector with an entry per statistic."""
        return tuple(lax.split(vector, [term.size for term in self.terms]))

    def joined(self, change: Change) -> Array:
        """A change as one vector."""
        return jnp.concatenate(change.added(self.split(jnp.zeros(len(self.empty))), 1))

    def allows(self, graph: Graph, dyad: Dyad) -> Array:
        """Whether the rules let this dyad be toggled."""
        return reduce(
            jnp.logical_and, (rule.allows(graph, dyad) for rule in self.rules), jnp.asarray(True)
        )

    def log_odds(
        self, eta: Sequence[Array], state: GraphState, dyad: Dyad, change: Change
    ) -> Array:
        """The log-odds of a tie given the rest of the graph, in float32. `eta` is `split`."""
        total = change.dot(eta)
        if self.taper is not None:
            gain = self.joined(change)
            total += self.taper.change(self.statistics(state) - dyad.present * gain, gain)
        return total.astype(jnp.float32)

    def dyadic_log_odds(self, eta: Array) -> Callable[[Array, Array], Array]:
        """The part of a tie's log-odds that does not depend on the graph."""

        def log_odds(i: Array, j: Array) -> Array:
            if not self.layout.directed:
                i, j = jnp.minimum(i, j), jnp.maximum(i, j)
            parts = [t.weight(i, j) if isinstance(t, DyadicTerm) else [] for t in self.terms]
            total = Change(parts).dot(self.split(eta))
            for rule in self.rules:
                if isinstance(rule, DyadicRule) and rule.blockwise:
                    total = jnp.where(rule.frees(i, j), total, -INFINITY)
            return total

        return log_odds

    def start(self) -> GraphState:
        graph = self.layout.empty(self.ties, self.tie_count)
        return _replay(self, graph)._replace(memory=self.sampler.memory(self))

    def statistics(self, state: GraphState) -> Array:
        return jnp.concatenate(state.statistics)

    def recounted(self, state: GraphState) -> GraphState:
        return recounted(self, state)

    def log_base(self, statistics: Array) -> Array:
        return jnp.zeros(()) if self.taper is None else self.taper.log_weight(statistics)

    def baseline(self, eta: Array) -> Baseline | None:
        return baseline(self, eta)

    def tune(self, eta: Array) -> Any:
        return self.sampler.tune(self, eta)

    def step(self, tuning: Any, state: GraphState, words: Array) -> GraphState:
        return self.sampler.step(self, tuning, state.settled(), words)

    def conditionals(self, start: GraphState, key: Array) -> Conditionals:
        """Every tie, and absent ties drawn as the sampler would propose them.

        Drawing them evenly would miss the few that close a triangle, which matter most.
        """
        return _conditionals(self, start, Bits.of(key).words(24 * len(self.ties)).reshape(-1, 6))

    def escaped(self, state: GraphState) -> Array:
        return state.ties > self.most_ties

    @property
    def sites(self) -> Array:
        """The number of pairs of nodes, whatever the rules allow."""
        nodes = jnp.asarray(self.nodes, float)
        return nodes * (nodes - 1) / (2 - self.layout.directed)

    def entropy(self, state: GraphState) -> Array:
        density = state.ties / self.sites
        return self.sites * (entr(density) + entr(1 - density))

    def extreme(self) -> Array | None:
        """Nearly the complete graph's statistics: the mean change over all densities, per dyad."""
        if self.rules or self.taper is not None or self.sampler.keeps_counts:
            return None
        # A lattice of five evenly spread coordinates: three nodes, the density and the dice.
        points = (np.arange(0.5, 610)[:, None] * [89, 233, 377, 1, 144] / 610) % 1
        return self.empty + self.sites * _mean_field_changes(self, jnp.asarray(points)).mean(0)

    def full(self, state: GraphState) -> Array:
        return state.full

    def enlarged(self) -> "GraphFamily":
        return replace(self, layout=self.layout.enlarged())


@native
def _replay(family: GraphFamily, graph: Graph) -> GraphState:
    """Add the data's ties one by one to an empty graph, summing their changes."""

    def add(index: Array, state: GraphState) -> GraphState:
        state = state.settled()
        dyad = Dyad(get(family.ties, index, 0), get(family.ties, index, 1), jnp.int32(0))
        return state.moved(dyad, evaluate(family.terms, state.graph, dyad)[0], jnp.asarray(True))

    zero = jnp.int32(0)
    statistics = family.split(jnp.asarray(family.empty, float))
    nothing = graph.toggle(zero, zero, zero)
    state = GraphState(graph, nothing, statistics, zero, jnp.asarray(False), None)
    return repeat(family.tie_count, add, state).settled()


@native
def _conditionals(family: GraphFamily, state: GraphState, words: Array) -> Conditionals:
    graph, births, count = state.graph, family.births, family.tie_count
    urn = Urn.even(family.nodes, family.layout.nodes, graph.directed)

    def row(index: Array) -> Conditionals:
        is_tie, random = index < count, get(words, index)
        tie = get(family.ties, jnp.where(is_tie, index, below(random[5], count)))
        i, j = births.propose(graph, urn, tie, random)
        dyad = dyad_of(graph, jnp.where(is_tie, tie[0], i), jnp.where(is_tie, tie[1], j))
        absent = (dyad.i != dyad.j) & (dyad.present == 0)
        used = (is_tie | absent) & family.allows(graph, dyad)
        change, closings = evaluate(family.terms, graph, dyad, births.closings(graph), used)
        expected = (len(words) - count) * births.chance(graph, urn, dyad, closings, count)
        return Conditionals(
            jnp.where(used, family.joined(change), 0),
            (is_tie & used).astype(float),
            jnp.where(absent & used, 1 / expected, 0).astype(float),
        )

    return lax.map(row, jnp.arange(len(words), dtype=jnp.int32))


@native
def _mean_field_changes(family: GraphFamily, points: Array) -> Array:
    def change(point: Array) -> Array:
        i, j, witness = (point[:3] * family.nodes).astype(jnp.int32)
        nothing = jnp.zeros(0, jnp.int32)
        graph = MeanField(
            nothing, nothing, family.layout.directed, family.nodes, point[3], witness, point[4]
        )
        dyad = dyad_of(graph, i, jnp.where(i == j, (j + 1) % family.nodes, j))
        return family.joined(evaluate(family.terms, graph, dyad._replace(present=jnp.int32(0)))[0])

    return lax.map(change, points)
