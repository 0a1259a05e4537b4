"""Save a fit, and load it again.

A file is a NumPy .npz archive that holds no pickle. Its member `contents` is JSON, in which
anything but null, a truth value, a number or text is a list `[kind, *parts]`, and an array is the
name of another member. Loading builds only the kinds that are listed here.
"""

import dataclasses
import datetime
import json
import os
import zipfile
import zlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from jaxmle.analysis.kinds import fitted
from jaxmle.analysis.loglik import LogLikelihood
from jaxmle.analysis.populations.design import Effect
from jaxmle.analysis.populations.model import Pooled
from jaxmle.analysis.results import Fit, Outcome
from jaxmle.core.errors import InputError
from jaxmle.core.family import Model, observed_statistics
from jaxmle.core.files import replacing
from jaxmle.estimation.local import Estimate
from jaxmle.networks import expressions, formula
from jaxmle.networks.convert import as_network
from jaxmle.networks.covariates import is_graph, is_sparse, positions, read_only
from jaxmle.networks.ergm import ERGM
from jaxmle.networks.network import Network, TieValues
from jaxmle.spins.curie_weiss import CurieWeiss
from jaxmle.spins.ising import Ising
from jaxmle.spins.potts import Potts

FORMAT = 2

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


def save(fit: Fit, path: str | os.PathLike[str]) -> None:
    """Write a fit. The file appears whole or not at all, so an older one is never damaged."""
    parts = {
        "data": fit.data,
        "description": fit.problem.description,
        "names": fit.problem.names,
        "target": fit.problem.target,
        "outcome": fit.outcome,
        "likelihood": vars(fit).get("_likelihood"),
    }
    arrays: dict[str, Any] = {}
    contents = {name: encode(part, arrays, f"the {name}") for name, part in parts.items()}
    try:
        contents["model"] = encode(fit.model, arrays, "the model")
    except InputError:  # it holds the user's code, so its statistics of the data stand in for it
        observed = observed_statistics(fit.problem.family)
        contents["model"] = encode((repr(fit.model), observed), arrays, "the model")
    arrays["contents"] = np.frombuffer(json.dumps(contents).encode(), np.uint8)

    with replacing(path) as draft, open(draft, "xb") as file:
        np.savez_compressed(file, jaxmle_format=FORMAT, **arrays)


def load(path: str | os.PathLike[str], model: Model | None = None) -> Fit:
    """Read a fit that `Fit.save` wrote. Nothing in the file is run as code.

    A model with functions of your own is not in the file. Pass it as `model`.

    >>> import jaxmle as jm, tempfile
    >>> fit = jm.fit(jm.ERGM("edges"), jm.Network([(0, 1)], size=3))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     fit.save(f"{folder}/fit.npz")
    ...     jm.load(f"{folder}/fit.npz").coef.equals(fit.coef)
    True
    """
    damage = (ValueError, TypeError, LookupError, AttributeError, EOFError, OSError, RuntimeError)
    with open(path, "rb") as file:
        try:
            arrays = dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
            version = int(arrays["jaxmle_format"])
            if version <= FORMAT:
                contents = json.loads(arrays["contents"].tobytes())
                parts = {name: decode(part, arrays) for name, part in contents.items()}
                parts["model"] = _model(parts["model"], model, parts["data"])
                return _fit(**parts)
        except _ModelError as error:
            raise InputError(f"{path} {error}") from None
        except (*damage, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(
                f"{path} is damaged, or is not a saved fit ({type(error).__name__}: {error})"
            ) from error
    raise InputError(
        f"{path} is in format {version}, and this jaxmle reads formats up to {FORMAT}. Upgrade it."
    )


class _ModelError(Exception):
    """The model that was passed to `load` does not suit the file."""


def _model(stored: Any, given: Model | None, data: Any) -> Model:
    if isinstance(stored, Model):
        if given is not None and repr(given) != repr(stored):
            raise _ModelError(f"is a fit of {stored!r}, not of {given!r}. Leave out `model`.")
        return stored
    name, observed = stored
    if not isinstance(given, Model):
        raise _ModelError(
            f"is a fit of {name}, whose Python code a file cannot hold. Define that model as "
            "before, and call jm.load(path, model)."
        )
    ours = observed_statistics(given.bind(data).family)
    if ours.shape != observed.shape or not np.allclose(ours, observed):
        raise _ModelError(f"is a fit of {name}, and this model gives the data other statistics")
    return given


def _fit(
    model: Any, data: Any, description: str, names: Any, target: Any, outcome: Any, likelihood: Any
) -> Fit:
    # An ERGM's taper is centred on the target.
    problem = model._bind(data, target) if isinstance(model, ERGM) else model.bind(data)
    problem = dataclasses.replace(problem, target=target, description=description)
    size = len(problem.parameter_names)
    shapes = [array.shape for array in (outcome.runaway, *outcome.estimate)]
    if names != problem.names or shapes != [(size,), (size,), (size, size), (size, size)]:
        raise ValueError(f"its results are not those of the coefficients {problem.names}")
    fit = fitted(model, data, problem, outcome)
    if likelihood is not None:
        vars(fit)["_likelihood"] = likelihood
    return fit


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
        names = (
            "labels",
            "directed",
            "ties",
            "unknown",
            "first_mode",
            "_attributes",
            "_covariates",
        )
        return "Network", {name.lstrip("_"): getattr(network, name) for name in names}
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


def _network(**fields: Any) -> Network:
    labels, attributes = fields["labels"], fields["attributes"]
    ties, unknown = (positions(fields[x], pd.RangeIndex(len(labels))) for x in ("ties", "unknown"))
    plain = Network._from_positions(labels, ties, fields["directed"], attributes, None, unknown, {})
    return plain._replace(first_mode=fields["first_mode"], _covariates=fields["covariates"])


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
