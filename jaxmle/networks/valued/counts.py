"""Whole-number weights, most of which may be zero.

A move is the birth of a tie, proposed as in a binary model and given a size; its death; a new
size for a tie; or a step up or down.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmle.core.xla import Held, Write, either, get, once
from jaxmle.networks.coefficients import INFINITY
from jaxmle.networks.samplers.birth_death import TieList
from jaxmle.networks.samplers.births import Births, Classes, Urn
from jaxmle.networks.samplers.sampler import dyad_of
from jaxmle.networks.terms.term import Change, evaluate
from jaxmle.networks.valued.engines import LogFactorial, Move, Power, Separable
from jaxmle.networks.valued.family import (
    LARGEST,
    Proposal,
    ValuedFamily,
    ValuedState,
    listed_values,
)
from jaxmle.networks.valued.growth import falls
from jaxmle.networks.valued.references import FACTORIAL, LINEAR
from jaxmle.networks.valued.sizes import BINS, LOWEST, WIDTHS, Sizes, bin_of
from jaxmle.sampling.bits import below

KINDS = 256
"""A move's kind is drawn from this many tickets."""


class Tuning(NamedTuple):
    eta: tuple[Array, ...]
    proper: Array
    urn: Urn
    sizes: Sizes
    scales: Array
    """A step is at most 1, 2, 4, ..., each as often, with this many choices."""


class CountFamily(ValuedFamily):
    """The model of counts, or of whole numbers between bounds."""

    mode: Held
    """In a two-mode network, which mode each node is of. Otherwise each node has its own."""
    classes: Classes
    births: Births
    turnover: Held
    """The tickets for births, and as many for deaths."""
    reach: Held
    """No larger size is proposed, so that a push does not throw a chain beyond the `leash`."""
    most_ties: Held

    @property
    def sweep(self) -> Array:
        return 3 * self.tie_count + 16

    def escaped(self, state: ValuedState) -> Array:
        return super().escaped(state) | (state.ties > self.most_ties)

    def unleashed(self) -> Self:
        reach = np.float64(min(max(map(abs, self.reference.bounds)), LARGEST))
        return replace(super().unleashed(), reach=reach, most_ties=np.int32(2**31 - 1))

    def start(self) -> ValuedState:
        room = self.layout.ties
        pairs = jnp.pad(self.ties, ((0, room - len(self.ties)), (0, 0)))
        spans = (jnp.arange(self.layout.nodes) < self.nodes) * (self.nodes - 1.0)
        listed = TieList(pairs, jnp.int32(0), pairs[0])
        return self.replayed(jnp.stack([spans, spans]).astype(float), listed, room)

    def data_of(self, state: ValuedState) -> np.ndarray:
        pairs = np.array(state.listed.pairs)
        pairs[state.listed.slot] = state.listed.pair
        return np.column_stack([pairs[: state.ties], listed_values(state)])

    def _may_tie(self, i: Array, j: Array) -> Array:
        return get(self.mode, i) != get(self.mode, j)

    def _alone(self, eta: Sequence[Array], i: Array, j: Array, y: Array) -> Array:
        """The log-odds of the value y against 0, by the reference and the separable terms."""
        move = Move(*self._ordered(i, j), jnp.zeros_like(y), y)
        parts = [t.change(None, None, move) if isinstance(t, Separable) else [] for t in self.terms]  # type: ignore[arg-type]
        return Change(parts).dot(eta) + self.reference.log_weight(y)

    def _ordered(self, i: Array, j: Array) -> tuple[Array, Array]:
        return (i, j) if self.layout.directed else (jnp.minimum(i, j), jnp.maximum(i, j))

    def proper(self, eta: Array) -> Array:
        if self.reference.bounds[1] < math.inf:
            return jnp.asarray(True)
        shares = self.split(eta)
        growths = self.weighed(shares)
        shapes = [term.shape for term in self.terms if isinstance(term, Separable)]
        if FACTORIAL not in self.reference.growth or LogFactorial() in shapes:
            growths.append({LINEAR: self._steepest(shares)})
        # A two-mode network has no term that joins dyads, and no use for any ray but the first.
        falling = falls(growths, least=(0.0, 0))
        return falling[0] if self.separable else falling.all()

    def _steepest(self, eta: Sequence[Array]) -> Array:
        """For each ray, the sum of the coefficients of y, where that is largest."""
        nodes = jnp.arange(self.layout.nodes, dtype=jnp.int32)
        linear = [isinstance(t, Separable) and t.shape == Power(1.0) for t in self.terms]

        def slope(i: Array, j: Array) -> Array:
            ends, chosen = self._ordered(i, j), zip(self.terms, linear, strict=True)
            return Change([t.weights.weight(*ends) if x else [] for t, x in chosen]).dot(eta)  # type: ignore[attr-defined]

        def row(i: Array) -> Array:
            there = jax.vmap(self._may_tie, (None, 0))(i, nodes)
            there &= (nodes < self.nodes) & (i < self.nodes)
            sent = jax.vmap(slope, (None, 0))(i, nodes)
            received = jax.vmap(slope, (0, None))(nodes, i)
            pair = sent + self.layout.directed * received
            most = [jnp.where(there, x, -jnp.inf).max() for x in (sent, pair)]
            return jnp.stack([*most, *(jnp.where(there, x, 0).sum() for x in (sent, received))])

        rows = lax.map(row, nodes)
        best = jnp.where((nodes < self.nodes)[:, None], rows, -jnp.inf).max(0)
        return jnp.append(best, rows[:, 2].sum() / (2 - self.layout.directed))

    def _sizes(self, implied: Array | float) -> tuple[Sizes, Array]:
        """Sizes as in the data, mixed with those that the model implies; and the steps' scales."""
        known = jnp.arange(len(self.values)) < self.tie_count
        seen = jnp.bincount(bin_of(jnp.abs(self.values)), 1.0 * known, length=BINS + 1)[:BINS]
        shares = seen / jnp.maximum(self.tie_count, 1) + implied
        sizes = Sizes.of(shares, (LOWEST > 0) & (self.reach >= LOWEST))
        mean = shares @ LOWEST / jnp.maximum(shares.sum(), 1e-30)
        return sizes, jnp.log2(jnp.maximum(2 * mean, 2)).astype(jnp.int32)

    def tune(self, eta: Array) -> Tuning:
        shares, (lowest, highest) = self.split(eta), self.reference.bounds
        middles = jnp.asarray(LOWEST + WIDTHS // 2, float)
        possible = (middles >= max(lowest, 1)) & (middles <= jnp.minimum(highest, self.reach))

        def implied(words: Array) -> Array:
            i = below(words[0], self.nodes)
            j = (i + 1 + below(words[1], self.nodes - 1)) % self.nodes
            energy = jax.vmap(lambda y: self._alone(shares, i, j, y))(middles) + np.log(WIDTHS)
            return jax.nn.softmax(jnp.where(possible, energy, -INFINITY))

        def log_odds(i: Array, j: Array) -> Array:
            typical = jnp.maximum(jnp.abs(self.values).sum() // jnp.maximum(self.tie_count, 1), 1)
            odds = self._alone(shares, i, j, jnp.asarray(typical, float))
            return jnp.where(self._may_tie(i, j), odds, -INFINITY)

        dyads = np.random.default_rng(0).integers(2**32, size=(16, 2), dtype=np.uint32)
        sizes, scales = self._sizes(jax.vmap(implied)(jnp.asarray(dyads)).mean(0) / 3)
        urn = Urn.by_odds(self.classes, log_odds, self.layout.directed)
        return Tuning(shares, self.proper(eta), urn, sizes, scales)

    def at_data(self) -> Tuning:
        urn = Urn.even(self.nodes, self.layout.nodes, self.layout.directed)
        return Tuning((), jnp.asarray(True), urn, *self._sizes(0.0))

    def settled(self, state: ValuedState) -> ValuedState:
        listed = state.listed._replace(pairs=state.listed.settled())
        return super().settled(state)._replace(listed=listed)

    def propose(self, tuning: Tuning, state: ValuedState, words: Array) -> Proposal:
        graph, births, (lowest, highest) = state.graph, self.births, self.reference.bounds
        kind = (words[4] >> 24).astype(jnp.int32)
        birth, turning = kind < self.turnover, kind < 2 * self.turnover
        death, stepping = turning & ~birth, ~turning & (kind & 1 == 1)
        slot = below(words[6], state.ties)
        tie = once(jnp.where(state.ties > 0, get(state.listed.pairs, slot), 0))
        i, j = either(
            birth, lambda: births.propose(graph, tuning.urn, tie, words), lambda: (tie[0], tie[1])
        )
        dyad = once(dyad_of(graph, i, j))
        old = jnp.where(dyad.present == 1, get(state.values, slot), 0)

        sign = 1 - 2 * (words[4] >> 23 & 1).astype(float)
        fresh = tuning.sizes.draw(words[5], words[4]) * (sign if lowest < 0 else 1)
        step = 1 + below(words[0], 1 << below(words[1], tuning.scales))
        new = once(jnp.where(death, 0, jnp.where(stepping, old + sign * step, fresh)))
        useful = self._may_tie(dyad.i, dyad.j) & (birth == (dyad.present == 0))
        useful &= (death | (new != 0)) & (new != old) & (lowest <= new) & (new <= highest)
        useful = once(useful)

        def log_chance(y: Array) -> Array:
            return tuning.sizes.log_chance(jnp.abs(y)) - (lowest < 0) * np.float32(math.log(2))

        def log_flow() -> Array:
            """Of the chance of proposing this dyad for a birth to that for a death."""
            others = state.ties - dyad.present
            closings = evaluate([], graph, dyad, births.closings(graph))[1]
            chance = births.chance(graph, tuning.urn, dyad, closings, others)
            return jnp.log(((others + 1) * chance).astype(jnp.float32))

        flow = either(useful & turning, log_flow, lambda: jnp.float32(0))
        back = jnp.where(birth, 0, log_chance(old) + flow)
        forth = jnp.where(death, 0, log_chance(new) + flow)
        move = Move(dyad.i, dyad.j, old, jnp.where(useful, new, old))
        slot = jnp.where(birth, state.ties, slot)
        return once(Proposal(move, slot, useful, jnp.where(stepping, 0, back - forth)))

    def recorded(self, state: ValuedState, proposal: Proposal, accepted: Array) -> ValuedState:
        (i, j, old, new), pairs, last = proposal.move, state.listed.pairs, state.ties - 1
        born, gone = accepted & (old == 0), accepted & (new == 0)
        full = born & ~state.graph.has_room(i, j)
        sign = (born & ~full).astype(jnp.int32) - gone
        # A death moves the last tie into its slot. A refusal is written just past the end.
        slot = jnp.where(accepted, proposal.slot, state.ties)
        return state._replace(
            toggle=state.graph.toggle(i, j, sign),
            listed=TieList(pairs, slot, jnp.where(gone, get(pairs, last), jnp.stack([i, j]))),
            value=Write(jnp.where(gone, get(state.values, last), new), (slot,)),
            ties=state.ties + sign,
            full=state.full | full | (state.ties + sign >= len(pairs)),
        )
