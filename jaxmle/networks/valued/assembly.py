"""Put a weighted network, its terms and a reference together as a family."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from jaxmle.core.errors import InputError
from jaxmle.core.xla import bucket, padded
from jaxmle.networks.assembly import most_ties
from jaxmle.networks.coefficients import Free
from jaxmle.networks.graphs.layout import Layout
from jaxmle.networks.network import Network
from jaxmle.networks.samplers.births import Births, Classes
from jaxmle.networks.terms.catalogue import Built, labelled
from jaxmle.networks.valued.counts import KINDS, CountFamily
from jaxmle.networks.valued.engines import Separable
from jaxmle.networks.valued.family import LARGEST, ValuedFamily
from jaxmle.networks.valued.growth import Rays
from jaxmle.networks.valued.hurdle import LogWeights
from jaxmle.networks.valued.reals import RealFamily
from jaxmle.networks.valued.references import LogNormal, Reference

MOST_NODES = 4096
"""Where a chain holds a value for every dyad, which then takes 128 MB."""


def assemble(
    network: Network, values: np.ndarray, built: Sequence[Built], reference: Reference
) -> ValuedFamily:
    """The family at the network, whose ties have these values."""
    terms: Any = tuple(part.term for part in built)
    separable = all(isinstance(term, Separable) for term in terms)
    hurdle = isinstance(reference, LogNormal)
    if network.size > MOST_NODES and not (separable and (hurdle or reference.whole)):
        raise InputError(
            f"the network has {network.size:,} nodes, and the limit is {MOST_NODES:,} for the "
            "StdNormal reference and for valued terms that look at other ties"
        )
    ties, layout = network.ties, Layout.of(network)
    if not (hurdle or reference.whole):
        ties, values = _every_dyad(network, values)
        layout = replace(layout, width=None)
    rays = Rays.of(network.size, network.directed)
    own = {order: rate * rays.dyads for order, rate in reference.growth.items()}
    shared = {
        "terms": terms,
        "links": tuple(part.link or Free(len(part.names)) for part in built),
        "growths": (*(term.growth(rays) for term in terms), own),
        "reference": reference,
        "empty": np.concatenate([np.zeros(len(part.names)) + part.empty for part in built]),
        "nodes": np.int32(network.size),
        "ties": padded(ties, least=256),
        "values": padded(values, least=256),
        "tie_count": np.int32(len(ties)),
        "layout": layout,
    }
    listed, _, offsets = labelled(built)
    names = [name for k, name in enumerate(listed) if k not in offsets]
    if reference.whole:
        return _counts(network, values, names, shared)
    return _reals(network, values, names, shared)


def _every_dyad(network: Network, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    pairs = np.indices((network.size,) * 2, np.int32).reshape(2, -1).T
    pairs = pairs[network.space.possible(pairs) & (network.directed | (pairs[:, 0] < pairs[:, 1]))]
    matrix = np.zeros((network.size,) * 2)
    matrix[tuple(network.ties.T)] = values
    return pairs, matrix[tuple(pairs.T)]


def _guess(names: Sequence[str], **known: float) -> np.ndarray:
    return np.array([known.get(name, 0.0) for name in names])


def _counts(network: Network, values: np.ndarray, names: list[str], shared: Any) -> CountFamily:
    reference, terms, ties = shared["reference"], shared["terms"], len(values)
    total, density = np.abs(values).sum() + 0.5, (ties + 0.5) / (network.dyads + 1)
    hurdled = "nonzero" in names
    slope, log_sum = reference.guess(total / (ties + 0.5 if hurdled else network.dyads))
    log_odds = math.log(density / (1 - density)) - log_sum - math.log(-math.expm1(-log_sum))
    # A model with such a term expects as many ties as the data have, or as large a total.
    expected = ties if hurdled else total if "sum" in names and reference.bounds[0] >= 0 else np.inf
    reach = 8 * np.abs(values).max() + 64 if ties else LARGEST
    keys = [key for t in terms if isinstance(t, Separable) for key in t.weights.node_keys()]
    mode = np.arange(network.size) if network.first_mode is None else network.first_mode
    lowest, highest = reference.bounds
    share = 0.02 + 0.31 * min(4 * (1 - density), 1) if lowest <= 0 <= highest else 0
    return CountFamily(
        **shared,
        guess=_guess(names, sum=slope, nonzero=log_odds * ("sum" in names)),
        leash=np.float64(min(16 * reach, LARGEST)),
        mode=padded(mode.astype(np.int32)),
        classes=Classes.of(
            keys + [mode] * (network.first_mode is not None),
            network.size,
            np.clip(6 * ties**0.5, 32, 512),
        ),
        births=Births.of(terms, network.directed),
        turnover=np.int32(KINDS * share),
        reach=np.float64(min(reach, max(-lowest, highest))),
        most_ties=most_ties(expected),
    )


def _reals(network: Network, values: np.ndarray, names: list[str], shared: Any) -> RealFamily:
    mean, spread = (values.mean(), values.std() or 1.0) if len(values) else (0.0, 1.0)
    fields = shared | {
        "leash": np.float64(np.abs(values).max(initial=0) + 100 * max(spread, 1)),
        "spread": np.float64(spread),
    }
    if isinstance(shared["reference"], LogNormal):
        guess = _guess(names, sum=mean, sigma=spread)
        return LogWeights(**fields, guess=guess, rays=_rays_within(network))
    variance = spread**2 if "sum2" in names else 1
    guess = _guess(names, sum=mean / variance, sum2=0.5 - 0.5 / variance)
    rays = (np.arange(5) == 0) | (network.first_mode is None)
    return RealFamily(**fields, guess=guess, rays=rays)


def _rays_within(network: Network) -> np.ndarray:
    keys = network.space.keys
    answered = network.directed and np.isin(keys(network.ties[:, ::-1]), keys(network.ties)).any()
    return np.array([True, answered, False, False, False])


def moved_to(family: LogWeights, network: Network, values: np.ndarray, room: int) -> LogWeights:
    """The same model on the ties of another network, of which there are at most `room`."""
    room, count = max(bucket(room, 256), len(family.ties)), len(values)
    width = Layout.of(network).width if family.layout.width else None
    return replace(
        family,
        ties=np.pad(network.ties, ((0, room - count), (0, 0))),
        values=np.pad(values, (0, room - count)),
        tie_count=np.int32(count),
        rays=_rays_within(network),
        layout=replace(family.layout, width=width and max(width, family.layout.width or 0)),
    )
