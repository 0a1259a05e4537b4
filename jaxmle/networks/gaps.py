"""Sample graphs in which some degree or number of shared partners never occurs.

A degree changes by one at a time. So if `degree(7)` is at −∞, a plain chain keeps every node on its
side of 7 for ever, and sees only a part of the graphs that the model allows. The chain here passes
through graphs with the forbidden count, but is looked at only when it is back among the others.
"""

from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmle.core.family import Family, observed_statistics
from jaxmle.core.xla import Held, repeat_while
from jaxmle.networks.coefficients import Decay, Free
from jaxmle.networks.family import GraphFamily
from jaxmle.networks.samplers.sampler import GraphState
from jaxmle.networks.taper import Taper
from jaxmle.networks.terms.engines import Degree, SharedPartners
from jaxmle.networks.terms.term import Term
from jaxmle.sampling.bits import Bits
from jaxmle.sampling.chains import Chain, advance
from jaxmle.sampling.wrapper import Transparent

CLOSED = -1000.0
"""A coefficient at or below this forbids its count."""
STEPS = 32
"""Between looks."""


class Crossing(Transparent):
    """The model on the graphs in which the `closed` statistics are zero, whatever their η."""

    model: GraphFamily
    closed: Held
    taper: Taper
    """Keeps the closed counts small, however common they would otherwise be."""
    neighbours: Held
    weights: Held
    """A closed count gets the weighted η of its two nearest open ones, so that it is no trough."""

    @property
    def soft(self) -> GraphFamily:
        """The family that the chain follows, at the `softened` η."""
        return replace(self.model, taper=self.taper)

    def softened(self, eta: Any) -> Any:
        return (eta[self.neighbours] * self.weights).sum(1)

    def outside(self, statistics: Any) -> Any:
        return (self.closed & (statistics > 0.5)).any(-1)

    def statistics(self, state: GraphState) -> Array:
        """The closed ones stay zero even in a chain that has `escaped` and so is not back."""
        return jnp.where(self.closed, 0, self.model.statistics(state))

    @property
    def words(self) -> int:
        return 2

    @property
    def cost(self) -> int:
        return STEPS

    @property
    def sweep(self) -> Array:
        return self.model.sweep // STEPS + 1

    def tune(self, eta: Array) -> Any:
        return self.model.tune(self.softened(eta))

    def step(self, tuning: Any, state: GraphState, words: Array) -> GraphState:
        def going(carry: tuple[Array, Chain]) -> Array:
            looks, state = carry[0], carry[1].state
            stopped = (
                (looks >= 256 + 16 * self.sweep)
                | self.model.escaped(state)
                | self.model.full(state)
            )
            return (looks == 0) | self.outside(self.model.statistics(state)) & ~stopped

        def onward(carry: tuple[Array, Chain]) -> tuple[Array, Chain]:
            steps = jnp.full(1, STEPS, jnp.int32)
            return carry[0] + 1, advance(self.soft, tuning, carry[1], steps, jnp.asarray(False))[0]

        chain = Chain(state, Bits(words, jnp.uint32(0)))
        return repeat_while(going, onward, (jnp.int32(0), chain))[1].state

    def escaped(self, state: GraphState) -> Array:
        return self.model.escaped(state) | self.outside(self.model.statistics(state))


def crossing(family: Family, eta: np.ndarray | None = None, target: Any = None) -> Family:
    """`family`, or a `Crossing` of it if `eta` forbids a count that chains must pass through.

    Without `eta`, as at the maximum likelihood estimate, which forbids each count that is zero.
    """
    if not isinstance(family, GraphFamily) or family.sampler.keeps_counts:
        return family
    parts = [
        np.zeros(term.size, bool) if isinstance(link, Decay) else _passed_through(term)
        for term, link in zip(family.terms, family.links, strict=True)
    ]
    levels = np.concatenate(parts)
    if not levels.any():
        return family
    if eta is None:
        given = [
            np.full(len(part), -np.inf) if isinstance(link, Free | Decay) else link.eta  # type: ignore[attr-defined]
            for part, link in zip(parts, family.links, strict=True)
        ]
        eta = np.where(True if target is None else target == 0, np.concatenate(given), 0)
    closed = levels & (eta <= CLOSED) & (observed_statistics(family) == 0)
    if not closed.any():
        return family

    owner = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    neighbours, weights = (
        np.arange(len(closed)).repeat(2).reshape(-1, 2),
        np.outer(~closed, [1.0, 0]),
    )
    for k in np.flatnonzero(closed):
        others = np.flatnonzero(levels & ~closed & (owner == owner[k]))
        if (others < k).any() and (others > k).any():
            low, high = neighbours[k] = others[others < k][-1], others[others > k][0]
            weights[k] = (high - k) / (high - low), (k - low) / (high - low)
    centre, strength = np.zeros(len(closed)), closed * (1 + np.log(closed.sum()))
    if (own := jax.device_get(family.taper)) is not None:
        centre, strength = np.asarray(own.centre), np.where(closed, strength, own.strength)
    return Crossing(family, closed, Taper(centre, strength), neighbours, weights)


def _passed_through(term: Term) -> np.ndarray:
    """A mask of the statistics that a growing degree or partner count first raises, then lowers."""
    if isinstance(inner := getattr(term, "term", None), Term):
        return np.resize(_passed_through(inner), term.size)
    if not isinstance(term, Degree | SharedPartners):
        return np.zeros(term.size, bool)
    gain, statistic = np.asarray(term.gain), getattr(term, "statistic", None)
    statistic = np.indices(gain.shape)[1] if statistic is None else np.asarray(statistic)
    both = np.isin(
        np.arange(statistic.max() + 1), np.intersect1d(statistic[gain > 0], statistic[gain < 0])
    )
    start = getattr(term, "start", None)
    firsts = [0] if start is None else np.unique(np.maximum(start, 0))
    mask = np.zeros(term.size, bool)
    mask[np.add.outer(firsts, np.flatnonzero(both))] = True
    return mask
