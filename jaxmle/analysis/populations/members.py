"""Networks that are modelled together, and so must have the same coefficients."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from jaxmle.analysis.batch.datasets import Matrices, labelled
from jaxmle.core.errors import InputError
from jaxmle.core.family import Model, Problem
from jaxmle.networks.attributes import values_of
from jaxmle.networks.convert import as_network
from jaxmle.networks.formula import source
from jaxmle.networks.network import Network
from jaxmle.networks.wording import listing


def networks_of(given: Any) -> dict[Hashable, Network]:
    """The networks of a study by label."""
    matrices = Matrices(given, weighted=False)
    found = {
        label: naming(label, lambda data: as_network(matrices.read(data)), data)
        for label, data in labelled(given)
    }
    if not found:
        raise InputError("networks is empty, so there is nothing to fit")
    kinds = {(x.directed, x.first_mode is None): label for label, x in found.items()}
    if len(kinds) > 1:
        shown = " and ".join(f"{label!r} is a {found[label]!r}" for label in kinds.values())
        raise InputError(f"the networks must be of one kind, but {shown}")
    return found


def naming(label: Hashable, work: Callable[[Any], Any], data: Any) -> Any:
    """`work(data)`. If that refuses its input, the error says for which network."""
    try:
        return work(data)
    except InputError as error:
        raise InputError(f"network {label!r}: {error}") from None


class _Levels:
    """The values that an attribute takes in any of the networks."""

    def __init__(self, networks: Sequence[Network]) -> None:
        self._networks = networks
        self._found: dict[Hashable, np.ndarray] = {}

    def __call__(self, network: Network, attr: Any, among: Any) -> np.ndarray:
        first = None if among is None else bool((among == network.first_mode).all())
        if (key := (source(attr), first)) not in self._found:
            values = []
            for other in self._networks:
                # A faulty attribute is reported when its own network has its turn.
                try:
                    mode: Any = None if first is None else other.first_mode == first
                    values.append(np.unique(values_of(other, attr, mode)[1]))
                except InputError:
                    continue
            self._found[key] = np.unique(np.concatenate(values))
        return self._found[key]


def bound(model: Model, networks: Mapping[Hashable, Network]) -> list[Problem]:
    """The model on each network, with the levels of every attribute being those of all."""
    levels, labels = _Levels(list(networks.values())), list(networks)
    problems = [
        naming(label, model.bind, network.with_shared_levels(levels))
        for label, network in networks.items()
    ]
    names = problems[0].names
    for label, problem in zip(labels, problems, strict=True):
        if problem.names != names:
            odd = sorted(set(names) ^ set(problem.names)) or list(names)
            raise InputError(
                f"the model has other coefficients for network {label!r} than for {labels[0]!r}: "
                f"{listing(odd)}. Choose them by name, as with levels= or nodes=."
            )
    if not problems[0].family.parameters:
        raise InputError("every term is an offset, so there is nothing to fit. Use jm.simulate.")
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"the model has two coefficients called {twice}. Remove one of the terms.")
    return problems


def description(kind: str, networks: Mapping[Hashable, Network]) -> str:
    """The heading of a summary."""
    sizes = [network.size for network in networks.values()]
    nodes = f"{min(sizes):,}" + f" to {max(sizes):,}" * (max(sizes) > min(sizes))
    ties = sum(len(network.ties) for network in networks.values())
    count = f"{len(sizes):,} network{'s' * (len(sizes) > 1)}"
    return f"{kind}: {count} of {nodes} nodes, {ties:,} ties in all"


def seeds(seed: Any, count: int) -> list[int]:
    """Independent seeds for `count` pieces of work."""
    return np.random.default_rng(seed).integers(2**62, size=count).tolist()
