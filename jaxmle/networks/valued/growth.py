"""Whether a model can be normalised.

It cannot if the log-probability does not fall as some set of dyads, a ray, all take a value t that
grows without end. Chains may take for ever to find such a ray, so the simplest are worked out.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmle.core.xla import Held
from jaxmle.networks.valued.references import Order

Growth = Mapping[Order, Held]
"""The coefficient of each order of growth in t, along each ray."""


class Rays(NamedTuple):
    """One dyad, a mutual pair, all ties from a node, all ties to a node, and all ties there are."""

    sent: np.ndarray
    """For each ray, the number of its dyads that each node sends, or is an end of."""
    received: np.ndarray
    dyads: np.ndarray
    mutual: np.ndarray
    """The number of pairs that it holds both ways."""

    @staticmethod
    def of(nodes: int, directed: bool) -> "Rays":
        first, second = (1.0 * (np.arange(nodes) == k) for k in (0, 1))
        hub, rest, everyone = (nodes - 1) * first, 1 - first, np.full(nodes, nodes - 1.0)
        if not directed:
            ends = np.array([first + second, first + second, hub + rest, hub + rest, everyone])
            return Rays(ends, ends, ends.sum(1) / 2, np.zeros(len(ends)))
        sent = np.array([first, first + second, hub, rest, everyone])
        received = np.array([second, first + second, rest, hub, everyone])
        return Rays(sent, received, sent.sum(1), np.array([0, 1, 0, 0, everyone.sum() / 2]))


COMPLETE = np.array([0.0, 0, 0, 0, 1])
"""Picks the last ray."""


def falls(parts: Iterable[Growth], least: Order) -> Array:
    """For each ray, whether the sum of these parts goes to −∞, by orders from `least` up."""
    total: dict[Order, Array] = {}
    for part in parts:
        for order, coefficient in part.items():
            total[order] = total.get(order, 0) + coefficient
    leading = jnp.zeros(len(COMPLETE))
    for order in sorted(order for order in total if order >= least):
        leading = jnp.where(total[order] != 0, total[order], leading)
    return leading < 0
