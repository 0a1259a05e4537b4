"""Statistics of stacks of adjacency matrices, and exact likelihoods, in NumPy alone."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from jaxmle.networks.graphs.layout import Layout
from jaxmle.networks.graphs.neighbour_lists import NeighbourLists


def all_graphs(dyads: np.ndarray, directed: bool) -> np.ndarray:
    """Graph number g holds dyad k if bit k of g is set."""
    size, codes = dyads.max() + 1, np.arange(2 ** len(dyads))
    graphs = np.zeros((len(codes), size, size), int)
    graphs[:, dyads[:, 0], dyads[:, 1]] = codes[:, None] >> np.arange(len(dyads)) & 1
    return graphs if directed else graphs + graphs.mT


def pairs(size: int, directed: bool = False) -> np.ndarray:
    everything = np.ones((size, size))
    return np.argwhere(everything - np.eye(size) if directed else np.triu(everything, 1))


def total(matrices: np.ndarray) -> np.ndarray:
    return matrices.sum((-2, -1))


def geometric(counts: np.ndarray, decay: float) -> np.ndarray:
    return np.exp(decay) * (1 - (1 - np.exp(-decay)) ** counts)


def edges_and_triangles(a: np.ndarray) -> np.ndarray:
    return np.stack([total(a) / 2, total(a @ a * a) / 6], -1)


def moments(statistics: np.ndarray, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and covariance, given the statistics of every state."""
    probability = softmax(statistics @ theta)
    return probability @ statistics, np.cov(statistics.T, aweights=probability, ddof=0)


def maximum_likelihood(statistics: np.ndarray, observed: np.ndarray) -> tuple[np.ndarray, ...]:
    """The estimate and its standard errors."""
    found = minimize(
        lambda theta: logsumexp((statistics - observed) @ theta),
        np.zeros(len(observed)),
        jac=lambda theta: moments(statistics, theta)[0] - observed,
    )
    assert found.success
    return found.x, np.sqrt(np.diag(np.linalg.inv(moments(statistics, found.x)[1])))


def unindexed(graph):
    return NeighbourLists(graph.rows, graph.degrees, graph.directed, graph.starts, graph.width)


class Unindexed(Layout):
    """Neighbour lists as very large graphs have them."""

    def empty(self, *ties):
        return unindexed(super().empty(*ties))


def stored(family, storage: str, width: int = 32):
    """The family with its graph as "bits", "lists", "ragged lists" or "bare lists"."""
    kind = Unindexed if storage == "bare lists" else Layout
    fields = vars(family.layout) | {"width": None if storage == "bits" else width}
    fields["spare"] = 7 if storage == "ragged lists" else None
    return replace(family, layout=kind(**fields))


@jax.jit
def adjacency(states, nodes):
    """The ties among `nodes`, for each of a batch of chains."""

    def of(state):
        has = jax.vmap(jax.vmap(state.settled().graph.has, (None, 0)), (0, None))
        return has(jnp.int32(nodes), jnp.int32(nodes))

    return jax.lax.map(of, states)
