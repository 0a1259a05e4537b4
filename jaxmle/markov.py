"""Small Markov chains, exactly: transition matrices, distances and mixing times.

A matrix P is a NumPy array whose row x is the law of the state after x. Laws are rows: π = πP.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, permutations
from numbers import Integral, Real
from typing import Any

import jax
import numpy as np

from jaxmle.core.errors import InputError
from jaxmle.networks.convert import as_network
from jaxmle.networks.ergm import ERGM
from jaxmle.spins.magnetisation import glauber_moves

__all__ = [
    "curie_weiss",
    "distance",
    "distribution",
    "ergm",
    "lumped",
    "mixing_time",
    "stationary",
    "total_variation",
    "two_state",
]

MOST_SPINS = 4000
MOST_DYADS = 10
MOST_DOUBLINGS = 128


def two_state(p: float, q: float) -> np.ndarray:
    """The chain that leaves state 0 with probability p, and state 1 with probability q.

    >>> two_state(0.25, 0.5).tolist()
    [[0.75, 0.25], [0.5, 0.5]]
    """
    if not all(isinstance(x, Real) and 0 <= x <= 1 for x in (p, q)):
        raise InputError(f"p and q must lie between 0 and 1, not {p!r} and {q!r}")
    return np.array([[1 - p, p], [q, 1 - q]], float)


def curie_weiss(size: int, theta: float, *, flip: bool = False) -> np.ndarray:
    """Glauber dynamics on `size` spins, as a chain on the number of plus spins, 0 to `size`.

    From all-plus its distance from equilibrium is that of the spins themselves. With `flip`,
    every spin is flipped with probability ½ after each update.

    >>> mixing_time(curie_weiss(100, 1.5), start=100)
    41348576
    """
    if not isinstance(size, Integral) or not 1 <= size <= MOST_SPINS:
        raise InputError(f"size must be a whole number from 1 to {MOST_SPINS}, not {size!r}")
    down, up = glauber_moves(np.arange(size + 1), size, _coefficients(theta, 1)[0])
    matrix = _completed(np.diag(down[1:], -1) + np.diag(up[:-1], 1))
    return (matrix + matrix[:, ::-1]) / 2 if flip else matrix


def ergm(model: ERGM, network: Any, theta: Sequence[float]) -> np.ndarray:
    """Glauber dynamics on all graphs with the nodes of `network`, which has at most 10 dyads.

    Bit k of a state is the k-th dyad in the order (0, 1), (0, 2), …, so 0 is the empty graph.

    >>> import jaxmle as jm
    >>> ergm(jm.ERGM("edges + triangle"), jm.Network([], size=4), [0.5, -0.5]).shape
    (64, 64)
    """
    if not isinstance(model, ERGM):
        raise InputError("the first argument must be a model, such as jm.ERGM('edges')")
    network = as_network(network)
    if network.dyads > MOST_DYADS:
        raise InputError(f"the network has {network.dyads:,} dyads; the most is {MOST_DYADS}")
    family: Any = model.on(network)
    if model.constraints is not None or len(network.unknown) or family.rules or family.taper:
        raise InputError("constraints, tapers, two modes and unknown ties are not supported here")
    pairs = permutations if network.directed else combinations
    dyads = np.array(list(pairs(range(network.size), 2)), np.int32)
    graphs, bits = np.arange(2 ** len(dyads))[:, None], 1 << np.arange(len(dyads))
    absent = graphs & bits == 0

    with jax.enable_x64(True):
        eta = np.array(family.natural(jax.numpy.asarray(_coefficients(theta, family.parameters))))
        ties = dyads[np.argsort(absent, axis=1, kind="stable")]
        values = np.array(_statistics(family, ties, (~absent).sum(1, dtype=np.int32)))
    log_odds = (values[graphs ^ bits] - values[graphs]) @ eta
    matrix = np.zeros((len(graphs), len(graphs)))
    matrix[graphs, graphs ^ bits] = np.exp(-np.logaddexp(0, -log_odds)) / len(dyads)
    return _completed(matrix)


@jax.jit
def _statistics(family: Any, ties: Any, counts: Any) -> jax.Array:
    """The statistics of the graphs that have the first `counts[k]` of `ties[k]`."""
    graphs = jax.vmap(lambda ties, count: replace(family, ties=ties, tie_count=count).start())
    return jax.vmap(family.statistics)(graphs(ties, counts))


def lumped(matrix: Any, labels: Any) -> np.ndarray:
    """The chain of the states' labels, in sorted order, provided that it is a Markov chain.

    >>> folded = lumped(curie_weiss(100, 1.5), abs(2 * np.arange(101) - 100))  # |M|
    >>> mixing_time(folded, start=50)
    217
    """
    matrix = _matrix(matrix)
    if np.shape(labels) != (len(matrix),):
        raise InputError(f"there are {len(matrix)} states, but labels has shape {np.shape(labels)}")
    _, first, group = np.unique(labels, return_index=True, return_inverse=True)
    onward = matrix @ np.eye(len(first))[group]
    differs = ~np.isclose(onward, onward[first[group]], rtol=1e-9, atol=0).all(1)
    if differs.any():
        state = differs.argmax()
        raise InputError(
            f"the labels do not form a Markov chain: states {first[group[state]]} and {state} "
            "share a label but move on differently"
        )
    return onward[first]


def stationary(matrix: Any) -> np.ndarray:
    """The law π = πP of an irreducible chain.

    States are eliminated without subtraction (Grassmann, Taksar and Heyman), so π stays exact
    when the chain is all but split in two, where an eigenvector would not.

    >>> stationary(two_state(0.3, 0.1)).round(2).tolist()
    [0.25, 0.75]
    """
    from scipy.sparse.csgraph import connected_components

    rest = _matrix(matrix)
    if connected_components(rest > 0, connection="strong")[0] > 1:
        raise InputError("the chain is not irreducible: some state never leads to some other")
    for last in range(len(rest) - 1, 0, -1):
        rest[:last, last] /= rest[last, :last].sum()
        entering = np.flatnonzero(rest[:last, last])
        rest[entering, :last] += np.outer(rest[entering, last], rest[last, :last])
    # Logarithms, since the likeliest state may outweigh the first by more than a float holds.
    logs = np.zeros(len(rest))
    for state in range(1, len(rest)):
        entering = np.flatnonzero(rest[:state, state])
        logs[state] = np.logaddexp.reduce(logs[entering] + np.log(rest[entering, state]))
    return np.exp(logs - np.logaddexp.reduce(logs))


def distribution(matrix: Any, start: Any, steps: Any) -> np.ndarray:
    """The law after `steps`, from the state or law `start`. Several step counts give a row each.

    >>> distribution(two_state(0.5, 0.25), 0, [0, 1, 2])[:, 0].tolist()
    [1.0, 0.5, 0.375]
    """
    matrix = _matrix(matrix)
    return _after(matrix, _law(start, len(matrix))[None], steps)[..., 0, :]


def total_variation(first: Any, second: Any) -> Any:
    """½ Σ abs(first − second) along the last axis: the largest gap in the chance of any event.

    >>> float(total_variation([1, 0], [0.25, 0.75]))
    0.75
    """
    if np.shape(first)[-1:] != np.shape(second)[-1:]:
        raise InputError(f"the laws have shapes {np.shape(first)} and {np.shape(second)}")
    return np.abs(np.subtract(first, second)).sum(-1) / 2


def distance(matrix: Any, steps: Any, *, start: Any = None) -> Any:
    """The total variation from the stationary law after `steps`, from `start` or the worst one.

    >>> distance(two_state(0.25, 0.25), [0, 1, 2]).round(3).tolist()
    [0.5, 0.25, 0.125]
    """
    matrix = _matrix(matrix)
    laws = _after(matrix, _starts(start, len(matrix)), steps)
    return total_variation(laws, stationary(matrix)).max(-1)


def mixing_time(matrix: Any, *, start: Any = None, within: float = 0.25) -> int:
    """The fewest steps after which `distance` is at most `within`.

    It squares the matrix and then bisects, so the cost grows with the logarithm of the answer.

    >>> mixing_time(curie_weiss(15, 1.1), start=15)
    110
    """
    if not isinstance(within, Real) or not 1e-10 <= within < 1:
        raise InputError(f"within must be at least 1e-10 and below 1, not {within!r}")
    powers = [_matrix(matrix)]
    laws, target = _starts(start, len(powers[0])), stationary(matrix)

    def far(laws: np.ndarray) -> bool:
        return total_variation(laws, target).max() > within

    if not far(laws):
        return 0
    while far(laws @ powers[-1]):
        if len(powers) > MOST_DOUBLINGS:
            raise InputError(f"the chain is periodic, or takes over 2**{MOST_DOUBLINGS} steps")
        powers.append(_squared(powers[-1]))
    steps = 0
    for doublings in reversed(range(len(powers))):
        if far(further := laws @ powers[doublings]):
            laws, steps = further, steps + 2**doublings
    return steps + 1


def _squared(matrix: np.ndarray) -> np.ndarray:
    # Rounding errors in the rows' sums would otherwise double with every squaring.
    square = matrix @ matrix
    return square / square.sum(1, keepdims=True)


def _after(matrix: np.ndarray, laws: np.ndarray, steps: Any) -> np.ndarray:
    """Each row of `laws` after each count of steps."""
    left = np.array(steps)
    if left.dtype.kind not in "iu" or (left < 0).any():
        raise InputError(f"steps must be whole numbers from 0 to 2**63 - 1, not {steps!r}")
    result = np.tile(laws, (*left.shape, 1, 1))
    while left.any():
        result[left % 2 == 1] @= matrix
        matrix, left = _squared(matrix), left // 2
    return result


def _completed(moves: np.ndarray) -> np.ndarray:
    """The matrix that stays put whenever it makes none of these moves."""
    return moves + np.diag(np.maximum(1 - moves.sum(1), 0))


def _numbers(value: Any, name: str) -> np.ndarray:
    try:
        return np.array(value, float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be numbers, not {value!r}") from None


def _coefficients(theta: Any, count: int) -> np.ndarray:
    values = np.atleast_1d(_numbers(theta, "theta"))
    if values.shape != (count,) or not np.isfinite(values).all():
        raise InputError(f"theta must be {count} finite number{'s' * (count > 1)}, not {theta!r}")
    return values


def _is_law(rows: np.ndarray) -> np.ndarray:
    return (rows >= 0).all(-1) & (np.abs(rows.sum(-1) - 1) < 1e-6)


def _matrix(given: Any) -> np.ndarray:
    """A checked copy of a transition matrix."""
    matrix = _numbers(given, "a transition matrix")
    if matrix.ndim != 2 or not 0 < len(matrix) == matrix.shape[1]:
        raise InputError(f"a transition matrix is square, not of shape {matrix.shape}")
    if not _is_law(matrix).all():
        raise InputError(
            f"row {_is_law(matrix).argmin()} of the transition matrix is not a law: "
            "its entries must be at least 0 and sum to 1"
        )
    return matrix / matrix.sum(1, keepdims=True)


def _law(start: Any, states: int) -> np.ndarray:
    if isinstance(start, Integral) and 0 <= int(start) < states:
        return 1.0 * (np.arange(states) == start)
    law = _numbers(start, "start")
    if law.shape != (states,) or not _is_law(law):
        raise InputError(f"start must be a state from 0 to {states - 1}, or a law on those states")
    return law / law.sum()


def _starts(start: Any, states: int) -> np.ndarray:
    return np.eye(states) if start is None else _law(start, states)[None]
