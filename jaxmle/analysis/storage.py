"""Save a fit, and load it again.

A file is a NumPy .npz archive that holds no pickle. Its member `contents` is JSON, as `encode`
writes it, and the other members are the arrays that it names.
"""

import dataclasses
import json
import os
import zipfile
import zlib
from typing import Any

import numpy as np

from jaxmle.analysis.encoding import decode, encode
from jaxmle.analysis.kinds import fitted
from jaxmle.analysis.results import Fit
from jaxmle.core.errors import InputError
from jaxmle.core.family import Model, observed_statistics
from jaxmle.core.files import replacing

FORMAT = 2


def save(fit: Fit, path: str | os.PathLike[str]) -> None:
    """Write a fit. The file appears whole or not at all, so an older one is never damaged."""
    parts = {
        "data": fit.data,
        "description": fit.problem.description,
        "names": fit.problem.names,
        "target": fit.problem.target,
        "outcome": fit.outcome,
        "likelihood": vars(fit).get("likelihood"),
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
    problem = model.bind(data) if target is None else model.with_target(data, target)
    problem = dataclasses.replace(problem, description=description)
    size = len(problem.parameter_names)
    shapes = [array.shape for array in (outcome.runaway, *outcome.estimate)]
    if names != problem.names or shapes != [(size,), (size,), (size, size), (size, size)]:
        raise ValueError(f"its results are not those of the coefficients {problem.names}")
    fit = fitted(model, data, problem, outcome)
    if likelihood is not None:
        vars(fit)["likelihood"] = likelihood
    return fit
