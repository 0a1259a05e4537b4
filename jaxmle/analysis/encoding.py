"""Models, data and results as JSON and arrays, without pickle.

Anything but null, a truth value, a number or text is a list `[kind, *parts]`, and an array is
replaced by its name. Decoding builds only the kinds that are listed here.
"""

import dataclasses
import datetime
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from jaxmle.analysis.loglik import LogLikelihood
from jaxmle.analysis.populations.design import Effect
from jaxmle.analysis.populations.model import Pooled
from jaxmle.analysis.results import Outcome
from jaxmle.core.errors import InputError
from jaxmle.estimation.local import Estimate
from jaxmle.networks import expressions, formula
from jaxmle.networks.arrays import is_graph, is_sparse, read_only
from jaxmle.networks.convert import as_network
from jaxmle.networks.dyads import DyadSpace
from jaxmle.networks.ergm import ERGM
from jaxmle.networks.labels import node_columns, positions
from jaxmle.networks.network import Network
from jaxmle.networks.tie_values import TieValues
from jaxmle.spins.curie_weiss import CurieWeiss
from jaxmle.spins.ising import Ising
from jaxmle.spins.potts import Potts

_RECORDS: dict[str, Any] = {
    kind.__name__: kind
    for kind in (
        *(ERGM, CurieWeiss, Ising, Potts, Pooled, Effect),
        *(Outcome, Estimate, LogLikelihood, TieValues),
        *(formula.Formula, formula.Call, formula.Interaction, formula.AsIs),
        *(expressions.Expression, expressions.Apply, expressions.Constant, expressions.Symbol),
    )
}
"""Dataclasses and named tuples, which are stored field by field."""


def encode(value: Any, arrays: dict[str, Any], where: str) -> Any:
    """`value` as JSON, with its arrays added to `arrays`. An error calls it `where`."""
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        value = value.item()
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, np.ndarray) and not value.dtype.hasobject and not np.ma.is_masked(value):
        arrays[name := f"array{len(arrays)}"] = np.asarray(value)
        return ["array", name]
    if type(value) is dict:
        items = [(key, encode(x, arrays, f"{where}, under {key!r},")) for key, x in value.items()]
        return ["dict", *(["tuple", encode(key, arrays, where), x] for key, x in items)]
    kind, parts = _parts(value, where)
    if kind in _RECORDS or kind == "Network":
        return [kind, *(["tuple", name, encode(x, arrays, where)] for name, x in parts.items())]
    return [kind, *(encode(part, arrays, where) for part in parts)]


def _parts(value: Any, where: str) -> tuple[str, Any]:
    """The kind of a value, and what `_BUILDERS` or `_RECORDS` need to make it again."""
    kind = type(value).__name__
    if _RECORDS.get(kind) is type(value):
        if isinstance(value, tuple):
            return kind, value._asdict()  # type: ignore[attr-defined]
        return kind, {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Network) or is_graph(value):
        network = as_network(value)
        names = "labels", "directed", "ties", "unknown", "first_mode"
        held = {"attributes": dict(network.attributes), "covariates": dict(network.covariates)}
        return "Network", {name: getattr(network, name) for name in names} | held
    if type(value) in (tuple, list, set, frozenset):
        return kind, value
    if isinstance(value, range | pd.RangeIndex):
        return kind, [value.start, value.stop, value.step]
    if isinstance(value, formula.Name):
        return "Name", [str(value)]
    if isinstance(value, datetime.date):
        return "time" if isinstance(value, datetime.datetime) else "date", [value.isoformat()]
    if type(value) is np.ndarray:
        return "objects", [value.shape, *value.ravel()]
    if isinstance(value, pd.Index):
        return "Index", [value.to_numpy()]
    if isinstance(value, pd.Series):
        return "Series", [value.to_numpy(), value.index]
    if isinstance(value, pd.DataFrame):
        return "DataFrame", [value.to_numpy(), value.index, value.columns]
    if is_sparse(value):
        cells = value.tocoo()
        return "sparse", [cells.data, cells.row, cells.col, cells.shape]
    raise InputError(
        f"{where} holds a Python {kind}, and a file of results can hold only data. Nothing was "
        "written. To keep the results as a table, use fit.to_frame().to_csv(path)."
    )


def _network(
    labels: pd.Index,
    directed: bool,
    first_mode: Any,
    attributes: Any,
    covariates: Any,
    **pairs: Any,
) -> Network:
    space, nodes = DyadSpace(labels, directed, first_mode), pd.RangeIndex(len(labels))
    ties, unknown = (
        space.pairs(np.unique(space.keys(positions(pairs[name], nodes))))
        for name in ("ties", "unknown")
    )
    return Network.of_parts(space, ties, unknown, node_columns(attributes, labels), covariates)


def _sparse(values: np.ndarray, rows: np.ndarray, columns: np.ndarray, shape: Any) -> Any:
    from scipy.sparse import coo_array

    return coo_array((values, (rows, columns)), shape=shape).tocsr()


_BUILDERS: dict[str, Callable[..., Any]] = {
    "tuple": lambda *parts: parts,
    "list": lambda *parts: list(parts),
    "set": lambda *parts: set(parts),
    "frozenset": lambda *parts: frozenset(parts),
    "dict": lambda *items: dict(items),
    "range": range,
    "RangeIndex": pd.RangeIndex,
    "Name": formula.Name,
    "date": datetime.date.fromisoformat,
    "time": pd.Timestamp,
    "objects": lambda shape, *parts: np.fromiter(parts, object).reshape(shape),
    "Index": lambda labels: pd.Index(labels, tupleize_cols=False),
    "Series": pd.Series,
    "DataFrame": pd.DataFrame,
    "sparse": _sparse,
}


def decode(value: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    """The inverse of `encode`."""
    if not isinstance(value, list):
        return value
    kind, parts = value[0], [decode(part, arrays) for part in value[1:]]
    if kind == "array":
        return read_only(arrays[parts[0]])
    if kind in _BUILDERS:
        return _BUILDERS[kind](*parts)
    return (_network if kind == "Network" else _RECORDS[kind])(**dict(parts))
