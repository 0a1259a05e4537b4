"""What tells one member's model and data from another's, in any process and in any release.

It rests on what the user gave, and never on the arrays that a family makes of that.
"""

import dataclasses
import hashlib
import re
from collections.abc import Iterator, Mapping
from numbers import Real
from typing import Any

import jax
import numpy as np
import pandas as pd

from jaxmle.analysis.exact import natural
from jaxmle.core.family import Model, Problem, observed_statistics
from jaxmle.networks.arrays import is_sparse
from jaxmle.networks.convert import as_network, is_any_graph
from jaxmle.networks.network import Network


def name_of(model: Model) -> str:
    """Its `repr` without any address, which differs between runs."""
    return re.sub(" at 0x[0-9a-fA-F]+", "", repr(model))


def digest(model: Model, data: Any) -> bytes:
    """A hash of the model's name, and of the arrays in the model and the data."""
    total = hashlib.sha256(name_of(model).encode())
    for array in _arrays((model, data)):
        if array.dtype.kind in "biuf":
            total.update(str(array.shape).encode() + array.astype("<f8").tobytes())
        else:  # other objects may print differently in each process
            total.update(str([x if isinstance(x, str | Real) else "" for x in array.flat]).encode())
    return total.digest()


def _arrays(value: Any) -> Iterator[np.ndarray]:
    if isinstance(value, Network) or is_any_graph(value):
        network = as_network(value)
        yield np.array([network.size, network.directed])
        value = [network.ties, network.unknown, network.first_mode]
        value += [network.attributes, network.covariates]
    elif isinstance(value, pd.DataFrame | pd.Series):
        value = [part.to_numpy() for part in (value, *value.axes)]
    elif is_sparse(value):
        value = [(cells := value.tocoo()).row, cells.col, cells.data]
    elif dataclasses.is_dataclass(value):
        value = [getattr(value, field.name) for field in dataclasses.fields(value)]
    if isinstance(value, np.ndarray | jax.Array):
        yield np.asarray(value)
    elif isinstance(value, Mapping | tuple | list):
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from _arrays(part)


def own_seed(seed: int, digest: bytes) -> int:
    """A seed that goes by the data, so that members' errors are independent of their places."""
    return int.from_bytes(hashlib.sha256(seed.to_bytes(8) + digest).digest()[:7])


def marks(problem: Problem, penalty: Any) -> np.ndarray:
    """Values by which a user's functions are known: the data's statistics, and some penalties."""
    family = problem.family
    values, theta = observed_statistics(family).ravel(), np.cos(np.arange(family.parameters) + 0.5)
    if not family.linear.all():  # how many counts a curved term keeps is the family's own affair
        values = values @ natural(family, np.abs(theta))[1]
    if penalty is None:
        return values
    with jax.enable_x64(True):
        return np.append(values, [penalty(jax.numpy.asarray(theta * x)) for x in (0.3, -2, 7)])
