"""The words of messages about the user's data."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd


def report(message: str) -> None:
    """Tell the user what was done to their data."""
    warnings.warn(message, stacklevel=2)


def listing(items: Iterable[Any], most: int = 5) -> str:
    """The first few items and a count of the rest, for a message."""
    shown = items.tolist() if isinstance(items, np.ndarray | pd.Index) else list(items)
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(map(repr, shown[:most])) + rest


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
