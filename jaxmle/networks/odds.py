"""The probability of each tie given the rest of a graph."""

from collections.abc import Iterator
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmle.core.xla import native
from jaxmle.networks.family import GraphFamily
from jaxmle.networks.network import Network
from jaxmle.networks.samplers.sampler import GraphState, dyad_of
from jaxmle.networks.terms.term import evaluate

CHUNK = 2**14


class Odds(NamedTuple):
    """A row for each of some dyads."""

    probability: np.ndarray
    """Of a tie. A dyad that the rules do not let change stays as it is."""
    present: np.ndarray
    free: np.ndarray
    change: np.ndarray
    """The change statistics."""


@jax.jit
@native
def _odds(family: GraphFamily, state: GraphState, eta: Array, pairs: Array) -> tuple[Array, ...]:
    shares = family.split(eta)

    def row(pair: Array) -> tuple[Array, ...]:
        dyad = dyad_of(state.graph, pair[0], pair[1])
        change = evaluate(family.terms, state.graph, dyad)[0]
        free = family.allows(state.graph, dyad)
        chance = jax.nn.sigmoid(family.log_odds(shares, state, dyad, change).astype(float))
        return jnp.where(free, chance, dyad.present), dyad.present, free, family.joined(change)

    return lax.map(row, pairs)


def _chunk(family: GraphFamily) -> int:
    return min(family.layout.nodes**2 // 2, CHUNK)


def odds(family: GraphFamily, state: GraphState, eta: np.ndarray, pairs: np.ndarray) -> Odds:
    """For some pairs of distinct nodes, from one of `chunks`. Call it with float64 on."""
    rows = np.resize(pairs.astype(np.int32), (_chunk(family), 2))
    return Odds(*(np.asarray(part)[: len(pairs)] for part in _odds(family, state, eta, rows)))


def chunks(network: Network, pairs: np.ndarray | None, family: GraphFamily) -> Iterator[np.ndarray]:
    """These pairs, or else every dyad of the network, a bounded number at a time."""
    size = _chunk(family)
    for block in _dyads(network) if pairs is None else [pairs]:
        yield from (block[k : k + size] for k in range(0, len(block), size))


def _dyads(network: Network) -> Iterator[np.ndarray]:
    nodes, mode, block = network.size, network.first_mode, 64 * CHUNK
    for low in range(0, nodes**2, block):
        i, j = np.divmod(np.arange(low, min(low + block, nodes**2)), nodes)
        kept = (i != j) if network.directed else (i < j)
        kept &= True if mode is None else mode[i] != mode[j]
        yield np.stack([i[kept], j[kept]], axis=1).astype(np.int32)
