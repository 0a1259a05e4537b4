"""Checks of the arguments that many terms share."""

from typing import Any

import numpy as np

from jaxmle.core.errors import InputError
from jaxmle.networks.formula import source


def whole_numbers(value: Any, name: str, least: int = 0) -> list[int]:
    """One whole number or several, as a list."""
    values = np.atleast_1d(value)
    if values.dtype.kind not in "iuf" or not np.all(np.isfinite(values) & (values >= least)):
        raise InputError(f"{name} must be whole numbers from {least} up, not {source(value)}")
    if np.any(values % 1):
        raise InputError(f"{name} must be whole numbers, not {source(value)}")
    return [int(number) for number in values]


def real(value: Any, name: str, least: float = -np.inf) -> float:
    """One finite number."""
    if isinstance(value, bool) or not isinstance(value, int | float) or not np.isfinite(value):
        raise InputError(f"{name} must be one finite number, not {source(value)}")
    if value < least:
        raise InputError(f"{name} must be at least {least:g}, not {source(value)}")
    return float(value)


def flag(value: Any, name: str) -> bool:
    """TRUE or FALSE."""
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be TRUE or FALSE, not {source(value)}")
    return bool(value)
