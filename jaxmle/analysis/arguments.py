"""Checks of the arguments that the everyday functions share."""

import math
import time
from collections.abc import Mapping, Sequence, Sized
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxmle.core.errors import InputError, suggestion
from jaxmle.core.family import Model, Problem
from jaxmle.networks.coefficients import INFINITY


class Options(NamedTuple):
    """The arguments of `fit` that say what to estimate, and how."""

    precision: float
    method: str
    init: Any = None
    penalty: Any = None
    target: Any = None
    optimizer: Any = None


def checked_model(model: Model) -> Model:
    """`model`, unless it is something else."""
    if not isinstance(model, Model):
        advice = f"jm.ERGM({model!r})" if isinstance(model, str) else "jm.ERGM('edges')"
        raise InputError(f"the first argument must be a model, such as {advice}")
    return model


def positive(name: str, value: Any) -> float:
    """`value`, unless it is anything but a number above zero."""
    if not isinstance(value, Real) or not float(value) > 0:
        raise InputError(f"{name} must be a positive number, not {value!r}")
    return float(value)


def checked_seed(seed: Any) -> int:
    """`seed`, unless it cannot seed a generator."""
    if not isinstance(seed, Integral) or not 0 <= int(seed) < 2**63:
        raise InputError(f"seed must be a whole number from 0 to 2**63 - 1, not {seed!r}")
    return int(seed)


def checked_count(n: Any) -> int:
    """`n`, unless it is no number of draws."""
    if not isinstance(n, Integral) or isinstance(n, bool) or n < 1:
        raise InputError(f"the number of draws must be a whole number, 1 or more, not {n!r}")
    return int(n)


def checked_level(level: Any) -> float:
    """`level`, unless it is no confidence level."""
    if not isinstance(level, Real) or not 0 < float(level) < 1:
        raise InputError(f"level must lie between 0 and 1, such as 0.95, not {level!r}")
    return float(level)


def deadline_after(max_time: float | None) -> float:
    """The reading of `time.monotonic` at which `max_time` seconds are up."""
    return time.monotonic() + positive("max_time", math.inf if max_time is None else max_time)


def in_order(argument: str, given: Any, names: Sequence[str], finite: bool = True) -> np.ndarray:
    """A number for each name, from a sequence or a mapping."""
    if isinstance(given, Mapping | pd.Series) and list(given.keys()) != list(names):
        for name in dict(given):
            if name not in names:
                hint = suggestion(str(name), names)
                raise InputError(f"{argument} names {name!r}, which the model lacks.{hint}")
        given = [given.get(name) for name in names]
    values = np.atleast_1d(list(given.values()) if isinstance(given, Mapping) else given)
    if (
        values.dtype.kind not in "iuf"
        or values.shape != (len(names),)
        or (finite and not np.isfinite(values).all())
    ):
        raise InputError(f"{argument} needs one finite number for each of: {', '.join(names)}")
    return values.astype(float)


def _parameters(argument: str, given: Any, problem: Problem) -> np.ndarray:
    """θ from coefficients in order or by name. A fit's `coef`, which lists offsets too, will do."""
    if isinstance(given, pd.Series):
        offsets = {problem.names[k]: value for k, value in problem.offsets.items()}
        given = given[[offsets.get(name) != value for name, value in given.items()]]
    return in_order(argument, given, problem.parameter_names, finite=False)


def parameters(argument: str, given: Any, problem: Problem) -> np.ndarray:
    """A θ to start from. If it is a boundary fit's, its infinite part starts afresh."""
    theta = _parameters(argument, given, problem)
    if np.isfinite(theta).all():
        return theta
    if not isinstance(given, pd.Series):
        in_order(argument, theta, problem.parameter_names)
    return np.where(
        np.isfinite(theta), theta, np.asarray(problem.family.origin) * ~problem.family.linear
    )


def coefficients(given: Any, problem: Problem) -> np.ndarray:
    """A θ to simulate from, in which -inf holds a statistic at its least."""
    theta = _parameters("coef", given, problem)
    open_ended = np.isnan(theta) | (theta == np.inf) | (np.isinf(theta) & ~problem.family.linear)
    if open_ended.any():
        k = int(open_ended.argmax())
        raise InputError(
            f"coef has {theta[k]} for {problem.parameter_names[k]}, which does not say how the "
            "limit is reached. To draw from a fit on a boundary, call its own `simulate`."
        )
    return np.maximum(theta, -INFINITY)


def target_statistics(given: Any, problem: Problem) -> np.ndarray:
    """A value for each statistic, from a target in order or by name."""
    if not problem.family.linear.all():
        raise InputError("a model with a curved term cannot have a target. Set fixed=TRUE.")
    names, free = problem.statistic_names, problem.parameter_names
    if not problem.offsets or (isinstance(given, Sized) and len(given) == len(names)):
        return in_order("target", given, names)
    # The statistics of offsets bear on no estimate, and may be left out.
    target = np.zeros(len(names))
    target[[k not in problem.offsets for k in range(len(names))]] = in_order("target", given, free)
    return target
