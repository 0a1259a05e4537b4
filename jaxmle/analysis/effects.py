"""What a fit says about single ties: their probabilities, and each term's effect on them."""

from typing import TYPE_CHECKING, Any

import jax
import numpy as np
import pandas as pd

from jaxmle.analysis.exact import natural
from jaxmle.analysis.results import interval
from jaxmle.analysis.simulation import draw
from jaxmle.core.errors import InputError
from jaxmle.networks.family import GraphFamily
from jaxmle.networks.labels import positions
from jaxmle.networks.network import Network
from jaxmle.networks.odds import chunks, odds
from jaxmle.networks.pairs import as_pairs
from jaxmle.networks.reading import replay
from jaxmle.networks.rules import DyadicRule
from jaxmle.networks.terms.term import DyadicTerm

if TYPE_CHECKING:
    from jaxmle.analysis.results import Fit

MOST_CELLS = 10**8
IMPUTATIONS = 32


def _conditions(fit: "Fit", network: Network, n: int, seed: int) -> list[np.ndarray]:
    """The observed ties, or n imputations if some are unknown."""
    model, given = fit.problem.family.parts()
    assert isinstance(model, GraphFamily)
    if fit.problem.target is not None:
        raise InputError("a fit to target statistics has no observed network to condition on")
    if model.sampler.keeps_counts:
        raise InputError(
            "under these constraints the other ties decide each tie, so its conditional "
            "probability is 0 or 1. Use tie_probabilities(kind='marginal')."
        )
    return [network.ties] if given is None else draw(given, fit.outcome.estimate.theta, n, seed)[1]


def tie_probabilities(fit: "Fit", pairs: Any, kind: str, n: int, seed: int) -> Any:
    """See `Fit.tie_probabilities`."""
    network, family = fit.data, fit.problem.family.parts()[0]
    assert isinstance(family, GraphFamily)
    if kind not in ("conditional", "marginal"):
        raise InputError(f"kind is 'conditional' or 'marginal', not {kind!r}")
    if pairs is None and network.size**2 > MOST_CELLS:
        raise InputError(
            f"the pairs of {network.size:,} nodes are too many. Name some: pairs=[(a, b)]"
        )
    chosen = None if pairs is None else positions(as_pairs(pairs), network.labels)
    if chosen is not None and (not len(chosen) or (chosen[:, 0] == chosen[:, 1]).any()):
        raise InputError("pairs must hold one or more pairs of two different nodes")

    theta = fit.outcome.estimate.theta
    independent = all(isinstance(x, DyadicTerm | DyadicRule) for x in family.terms + family.rules)
    if kind == "conditional":
        graphs = _conditions(fit, network, n, seed)
    elif independent and family.taper is None and not family.sampler.keeps_counts:
        graphs = [network.ties]
    else:
        graphs = draw(family, theta, n, seed, memory=fit.outcome.memory())[1]

    # The mean of conditional probabilities has less noise than the share of draws with the tie.
    eta, parts = natural(family, theta)[0], list(chunks(network, chosen, family))
    total = np.zeros(sum(map(len, parts)))
    with jax.enable_x64(True):
        on_device = jax.device_put(family)
        for state in replay(family, graphs):
            rows = [odds(on_device, state, eta, part) for part in parts]
            total += np.concatenate(
                [r.present if family.sampler.keeps_counts else r.probability for r in rows]
            )
    i, j = np.concatenate(parts).T
    if chosen is not None:
        index = pd.MultiIndex.from_arrays([network.labels[i], network.labels[j]])
        return pd.Series(total / len(graphs), index, name="probability")
    matrix = np.full((network.size, network.size), np.nan)
    matrix[i, j] = total / len(graphs)
    if not network.directed:
        matrix[j, i] = matrix[i, j]
    return pd.DataFrame(matrix, network.labels, network.labels)


def marginal_effects(fit: "Fit", level: float, seed: int) -> pd.DataFrame:
    """See `Fit.marginal_effects`."""
    network, family = fit.data, fit.problem.family.parts()[0]
    assert isinstance(family, GraphFamily)
    estimate, graphs = fit.outcome.estimate, _conditions(fit, network, IMPUTATIONS, seed)
    eta, jacobian = natural(family, estimate.theta)
    dyads, slope, bend = 0, 0.0, np.zeros(len(eta))
    with jax.enable_x64(True):
        on_device = jax.device_put(family)
        for state in replay(family, graphs):
            for pairs in chunks(network, None, family):
                p, _, free, change = odds(on_device, state, eta, pairs)
                dyads, slope = dyads + free.sum(), slope + (p * (1 - p)).sum()
                bend += (p * (1 - p) * (1 - 2 * p)) @ change

    # The effect is θ · mean(p (1 − p)), and its error follows by the delta method.
    gradient = (
        slope * np.eye(len(estimate.theta)) + np.outer(estimate.theta, bend @ jacobian)
    ) / dyads
    finite = np.where(fit.outcome.runaway == 0, 1, np.nan)
    variance = np.einsum("ij,jk,ik->i", gradient, estimate.cov, gradient)
    names = fit.problem.parameter_names
    effect = pd.Series(finite * estimate.theta * slope / dyads, names, name="effect")
    stderr = pd.Series(finite * np.sqrt(variance), names, name="stderr")
    return pd.concat([effect, stderr, interval(effect, stderr, level)], axis=1)[family.linear]
