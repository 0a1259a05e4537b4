"""Geometric weights, with a decay that is fixed or estimated.

A count k weighs e^α [1 − (1 − e^−α)^k], which is the series r⁰ + r¹ + ... + r^(k−1) in
r = 1 − e^−α. To estimate α, the model needs statistics that do not depend on it. Each of the first
powers of r gets its own. The later powers are smooth in log k, so they are interpolated between a
few Chebyshev nodes: there is no cutoff, and the cost does not grow with the network.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev

from jaxmle.core.errors import InputError
from jaxmle.core.xla import bucket
from jaxmle.networks.coefficients import Decay
from jaxmle.networks.expressions import number
from jaxmle.networks.terms.arguments import flag, real
from jaxmle.networks.terms.catalogue import Built

WHOLE, NODES = 16, 16
SHOWN = 30
"""The counts that `statistics` lists for a curved term, unless a node has more ties."""


def geometric(
    names: tuple[str, str, str],
    decay: Any,
    fixed: Any,
    counts: int,
    make: Callable[[Sequence[str], np.ndarray], Built],
) -> Built:
    """A geometrically weighted term.

    Args:
        names: The name before ".fixed.0.5", the name when curved, and the name before "#1" for the
            counts that a curved term rests on. For example ("gwdeg", "gwdegree", "gwdegree").
        counts: The length of the table of weights, which starts at the count 0.
        make: Builds the term from its names and a table with a row per count and a column per name.
    """
    fixed = flag(fixed, "fixed")
    if fixed and decay is None:
        raise InputError("fixed=TRUE needs a decay, such as 0.5")
    alpha = 0.5 if decay is None else real(decay, "the decay", 0)
    powers = np.arange(counts - 1)
    if fixed:
        return make(
            [f"{names[0]}.fixed.{number(alpha)}"], _series((-np.expm1(-alpha)) ** powers[:, None])
        )

    def shown(most: int) -> Built:
        wanted = np.arange(1, most + 1)
        rows = np.arange(min(counts, bucket(most + 2) + 1))  # the last stands for all larger counts
        return make([f"{names[2]}#{k}" for k in wanted], rows[:, None] == wanted)

    further, basis = _basis(powers)
    built = make([f"{names[1]}#{k + 1}" for k in range(basis.shape[1])], _series(basis))
    link = Decay(np.float64(alpha), further, basis.shape[1] - len(further))
    return built._replace(link=link, parameters=[names[1], f"{names[1]}.decay"], shown=shown)


def _series(terms: np.ndarray) -> np.ndarray:
    return np.concatenate([np.zeros_like(terms[:1]), np.cumsum(terms, axis=0)])


def _basis(powers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The nodes, and the matrix that takes r to the whole powers and the nodes to all powers."""
    if len(powers) <= WHOLE + NODES:
        return np.zeros(0), np.eye(len(powers))
    span, nodes = np.log(powers[-1] / WHOLE), chebyshev.chebpts2(NODES)
    at = 2 * np.log(powers[WHOLE:] / WHOLE) / span - 1
    basis = np.eye(len(powers), WHOLE + NODES)
    basis[WHOLE:, WHOLE:] = chebyshev.chebvander(at, NODES - 1) @ np.linalg.inv(
        chebyshev.chebvander(nodes, NODES - 1)
    )
    return WHOLE * np.exp((nodes + 1) * span / 2), basis
