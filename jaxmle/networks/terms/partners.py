"""Terms that sum a function of the number of partners that two nodes share."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from jaxmle.core.errors import InputError
from jaxmle.core.xla import bucket, padded
from jaxmle.networks.graphs.graph import TWO_PATH, Path, Side
from jaxmle.networks.network import Network
from jaxmle.networks.terms.arguments import (
    Groups,
    check_count,
    flag,
    groups,
    one_of,
    real,
    whole_numbers,
)
from jaxmle.networks.terms.catalogue import MODES, Built, Ends, forms, named
from jaxmle.networks.terms.degrees import counts
from jaxmle.networks.terms.engines import MatchedPairs, SharedPartners, Sum
from jaxmle.networks.terms.geometric import geometric

TYPES: dict[str, Path] = {
    "OTP": TWO_PATH,
    "ITP": (Side.IN, Side.OUT),
    "OSP": (Side.OUT, Side.OUT),
    "ISP": (Side.IN, Side.IN),
    "RTP": (Side.MUTUAL, Side.MUTUAL),
}

Maker = Callable[[Sequence[str], np.ndarray], Built]
"""Builds a term from its names and f, with a row per number of partners and a column per name."""


def _pairs(network: Network, name: str, kind: Any) -> tuple[str, Maker]:
    """The name of esp, dsp or nsp with its type, and its maker."""
    kind = one_of(kind.upper() if isinstance(kind, str) else kind, "type", TYPES)
    path = TYPES[kind] if network.directed else TWO_PATH

    def make(names: Sequence[str], values: np.ndarray) -> Built:
        value, gain = values[:-1].astype(float), np.diff(values.astype(float), axis=0)
        if name == "esp":
            return Built(names, SharedPartners(value, gain, True, path))
        every = SharedPartners(value, gain, False, path)
        term = every if name == "dsp" else Sum((every, SharedPartners(-value, -gain, True, path)))
        return Built(names, term, (1 + network.directed) * math.comb(network.size, 2) * value[0])

    return name + f".{kind}" * network.directed, make


def _mode_pairs(network: Network, ends: Ends) -> tuple[str, Maker]:
    """The name and the maker of b1dsp or b2dsp."""
    is_end = np.asarray(ends.among(network))

    def make(names: Sequence[str], values: np.ndarray) -> Built:
        zero, gain = padded(np.zeros(network.size, np.int32)), np.diff(1.0 * values, axis=0)
        term = MatchedPairs(padded(is_end), zero, zero, gain, len(names), True, False)
        return Built(names, term, math.comb(is_end.sum(), 2) * 1.0 * values[0])

    return f"{ends.prefix}dsp", make


def _exactly(network: Network, d: Any, name: str, make: Maker) -> Built:
    wanted = whole_numbers(d, "d")
    rows = bucket(min(max(wanted, default=0), network.size) + 2) + 1
    return make([f"{name}{k}" for k in wanted], np.arange(rows)[:, None] == wanted)


def _weighted(network: Network, decay: Any, fixed: Any, name: str, make: Maker) -> Built:
    return geometric((f"gw{name}", f"gw{name}", name), decay, fixed, len(counts(network)), make)


@named("one-mode", instead="b1dsp or b2dsp", also=["desp"])
def esp(network: Network, d: Any, type: str = "OTP") -> Built:
    """For each d, the number of ties whose ends share that many partners."""
    return _exactly(network, d, *_pairs(network, "esp", type))


@named(also=["ddsp"])
def dsp(network: Network, d: Any, type: str = "OTP") -> Built:
    """For each d, the number of pairs of nodes that share that many partners."""
    return _exactly(network, d, *_pairs(network, "dsp", type))


@named(also=["dnsp"])
def nsp(network: Network, d: Any, type: str = "OTP") -> Built:
    """For each d, the number of pairs without a tie that share that many partners."""
    return _exactly(network, d, *_pairs(network, "nsp", type))


@named("one-mode", instead="gwb1dsp or gwb2dsp", also=["dgwesp"])
def gwesp(
    network: Network, decay: Any = None, fixed: bool = False, cutoff: Any = None, type: str = "OTP"
) -> Built:
    """Transitivity, or closure: the sum over ties of the geometrically weighted shared partners."""
    return _weighted(network, decay, fixed, *_pairs(network, "esp", type))


@named(also=["dgwdsp"])
def gwdsp(
    network: Network, decay: Any = None, fixed: bool = False, cutoff: Any = None, type: str = "OTP"
) -> Built:
    """The sum over pairs of nodes of the geometrically weighted number of shared partners."""
    return _weighted(network, decay, fixed, *_pairs(network, "dsp", type))


@named(also=["dgwnsp"])
def gwnsp(
    network: Network, decay: Any = None, fixed: bool = False, cutoff: Any = None, type: str = "OTP"
) -> Built:
    """gwdsp − gwesp: the sum over the pairs without a tie."""
    return _weighted(network, decay, fixed, *_pairs(network, "nsp", type))


@forms("{}dsp", *MODES)
def _mode_dsp(ends: Ends, network: Network, d: Any) -> Built:
    """For each d, the number of pairs of {nodes} that share that many partners."""
    return _exactly(network, d, *_mode_pairs(network, ends))


@forms("gw{}dsp", *MODES)
def _mode_gwdsp(
    ends: Ends, network: Network, decay: Any = None, fixed: bool = False, cutoff: Any = None
) -> Built:
    """The sum over pairs of {nodes} of the geometrically weighted number of shared partners."""
    return _weighted(network, decay, fixed, *_mode_pairs(network, ends))


@named("two-mode", instead="nodematch")
def b1nodematch(
    network: Network,
    attr: Any,
    diff: bool = False,
    keep: Any = None,
    alpha: float = 1,
    beta: float = 1,
    byb2attr: Any = None,
    levels: Any = None,
) -> Built:
    """The number of two-paths between first-mode nodes of the same level.

    `alpha` raises each pair's number of paths to a power, and `beta` each tie's. `diff` counts
    each level apart, and `byb2attr` each level of the paths' centres.
    """
    return _matches(MODES[0], network, attr, diff, keep, alpha, beta, byb2attr, levels)


@named("two-mode", instead="nodematch")
def b2nodematch(
    network: Network,
    attr: Any,
    diff: bool = False,
    keep: Any = None,
    alpha: float = 1,
    beta: float = 1,
    byb1attr: Any = None,
    levels: Any = None,
) -> Built:
    """The number of two-paths between second-mode nodes of the same level, as in b1nodematch."""
    return _matches(MODES[1], network, attr, diff, keep, alpha, beta, byb1attr, levels)


def _matches(
    ends: Ends,
    network: Network,
    attr: Any,
    diff: Any,
    keep: Any,
    alpha: Any,
    beta: Any,
    by: Any,
    levels: Any,
) -> Built:
    pairwise = real(alpha, "alpha", 0, 1) < 1
    if real(beta, "beta", 0, 1) < 1 and pairwise:
        raise InputError("give alpha or beta, not both")
    is_end = np.asarray(ends.among(network))
    chosen = groups(network, attr, levels, keep, is_end)
    stems = chosen.names(f"{ends.prefix}nodematch", flag(diff, "diff"))
    alike = Groups("", [""], np.zeros(network.size, np.int32))
    centres = alike if by is None else groups(network, by, None, among=~is_end)
    check_count(len(stems) * len(centres.levels))
    names = [stem + f".{level}" * (by is not None) for stem in stems for level in centres.levels]
    level = np.where(is_end, chosen.place, centres.place)
    start = np.where(is_end, np.maximum(level, 0) * len(centres.levels) * int(diff), level)
    count = counts(network)
    value = _power(count, alpha) if pairwise else count * _power(count - 1, beta) / 2
    arrays = padded(is_end), padded(level), padded(start)
    return Built(names, MatchedPairs(*arrays, np.diff(value), len(names), pairwise, by is not None))


def _power(count: np.ndarray, power: float) -> np.ndarray:
    """With 0⁰ = 0, so that only what is there counts."""
    return (count > 0) * np.abs(count) ** power
