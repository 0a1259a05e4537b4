"""Terms that users write."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmle.core.errors import InputError
from jaxmle.core.plain_loops import in_plain_loops
from jaxmle.core.tracing import is_traced
from jaxmle.core.xla import Held, padded
from jaxmle.networks.attributes import numbers_or_codes
from jaxmle.networks.formula import source
from jaxmle.networks.graphs.graph import TWO_PATH, Dyad, Graph, Path
from jaxmle.networks.network import Network
from jaxmle.networks.terms.arguments import check_count, flag, numbers
from jaxmle.networks.terms.catalogue import Built, named
from jaxmle.networks.terms.term import Part, Term

MOST_NODES = 256
"""For a function of the adjacency matrix, which every proposal builds."""


class Custom(Term):
    """A user's function. It is static, so the same function reuses its compiled code."""

    function: Callable[..., Any] = eqx.field(static=True)
    arrays: tuple[Held, ...]
    count: int = eqx.field(static=True)
    closing: bool = eqx.field(static=True)
    nodes: int | None = eqx.field(static=True)
    """The size of the adjacency matrix that the function takes, or None for a change statistic."""

    @property
    def size(self) -> int:
        return self.count

    @property
    def closes(self) -> tuple[Path, ...]:
        return (TWO_PATH,) * self.closing

    def change(self, graph: Graph, dyad: Dyad) -> Sequence[Part]:
        if self.nodes is None:
            return [vector(self.function(graph, dyad, *self.arrays), self.count)]
        rows, columns = jnp.indices((self.nodes, self.nodes), jnp.int32)
        adjacency = self.adjacency(graph)
        cell = (rows == dyad.i) & (columns == dyad.j)
        cell = cell if graph.directed else cell | cell.T

        def statistic(tie: Array, *arrays: Array) -> Array:
            return self.of(jnp.where(cell, tie, adjacency), *arrays)

        on, off = (in_plain_loops(statistic, jnp.int32(tie), *self.arrays) for tie in (1, 0))
        return [on - off]

    def adjacency(self, graph: Graph) -> Array:
        """The matrix that the function takes, if it takes one."""
        cells = jnp.indices((self.nodes or 0,) * 2, jnp.int32)
        return jax.vmap(jax.vmap(graph.has))(*cells).astype(float)

    def of(self, adjacency: Array, *arrays: Array) -> Array:
        """The statistics of that matrix."""
        return vector(self.function(adjacency, *arrays), self.count)


def vector(result: Any, count: int) -> Array:
    """What a user's function returned, as one float for each statistic."""
    values = jnp.asarray(result, float)
    if values.ndim > 1 or values.size != count:
        raise InputError(
            f"a custom term with {count} name{'s' * (count > 1)} returned an array of shape "
            f"{values.shape}. Return one number for each name."
        )
    return values.reshape(count)


@partial(jax.jit, static_argnums=(0, 1, 2))
def _without_ties(statistic: Any, nodes: int, count: int, arrays: Sequence[Array]) -> Array:
    return vector(statistic(jnp.zeros((nodes, nodes)), *arrays), count)


def _empty_statistic(statistic: Any, nodes: int, arrays: Sequence[Any], count: int) -> Held:
    """The statistics of the graph without ties, in float64, even inside the caller's `jit`."""
    if is_traced(arrays):
        return _without_ties(statistic, nodes, count, arrays)
    with jax.core.eval_context(), jax.enable_x64(True):
        return np.asarray(_without_ties(statistic, nodes, count, arrays))


def _several(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, tuple | list) else (value,)


@named()
def custom(
    network: Network,
    name: Any,
    change: Any = None,
    statistic: Any = None,
    attributes: Any = (),
    covariates: Any = (),
    empty: Any = 0,
    closes: bool = False,
) -> Built:
    """Your own term, from Python. docs/extending.md describes it.

    `change(graph, dyad, *arrays)` is s(with the tie) − s(without it). Without that, the slower
    `statistic(adjacency, *arrays)` is used. The arrays are the `attributes`, then the `covariates`.
    """
    names = _several(name)
    check_count(len(names))
    if not all(isinstance(each, str) for each in names):
        raise InputError(f"name must be text, or a list with one per statistic, not {source(name)}")
    if not callable(statistic if change is None else change):
        raise InputError("change or statistic must be a function. Use jm.terms.custom in Python.")
    arrays = [numbers_or_codes(network, attr) for attr in _several(attributes)]
    arrays += map(network.covariate, _several(covariates))
    closes = flag(closes, "closes")
    if change is None:
        if network.size > MOST_NODES:
            raise InputError(
                f"a function of the adjacency matrix is too slow for {network.size:,} nodes. "
                f"The limit is {MOST_NODES:,}. Give the change statistic, as change=."
            )
        term = Custom(statistic, tuple(arrays), len(names), closes, network.size)
        return Built(names, term, _empty_statistic(statistic, network.size, arrays, len(names)))
    start = np.atleast_1d(empty(network.size)) if callable(empty) else numbers(empty, "empty")
    if start.shape not in ((1,), (len(names),)) or not np.isfinite(start).all():
        raise InputError(f"empty must be one finite number, or one for each of {len(names)} names")
    arrays = [padded(array, array.ndim) for array in arrays]
    return Built(names, Custom(change, tuple(arrays), len(names), closes, None), start)
