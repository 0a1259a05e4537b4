"""Which levels of an attribute statnet's `levels=` chooses."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxmle.core.errors import InputError, suggestion
from jaxmle.networks.expressions import label
from jaxmle.networks.formula import AsIs, source
from jaxmle.networks.wording import listing

EXTREMES = {"LARGEST": np.argmax, "SMALLEST": np.argmin}


def select(levels: Sequence[str], choice: Any, counts: np.ndarray | None = None) -> list[int]:
    """Return the 0-based indices of the levels that statnet's `levels=choice` keeps, in its order.

    Numbers are positions from 1, and negative ones leave levels out. Text, and anything inside
    `I()`, names the levels themselves. TRUE and NULL keep all, and a logical vector marks some.
    Given the levels' `counts`, LARGEST and SMALLEST are positions too.

    >>> grades = ("7", "8", "9")
    >>> select(grades, -1), select(grades, (3, 1)), select(grades, AsIs(8)), select(grades, "9")
    ([1, 2], [2, 0], [1], [2])
    """
    if choice is None:
        return list(range(len(levels)))
    if counts is not None and isinstance(choice, str) and choice not in levels:
        extreme = EXTREMES.get(choice.removeprefix("-"))
        if extreme is not None:
            choice = (int(extreme(counts)) + 1) * (-1 if choice[0] == "-" else 1)
    items = _items(choice.value if isinstance(choice, AsIs) else choice)
    if isinstance(choice, AsIs) or all(isinstance(item, str) for item in items):
        chosen = _by_value(levels, items)
    elif all(isinstance(item, bool) for item in items):
        chosen = _by_truth(levels, items)
    elif all(type(item) in (int, float) and item % 1 == 0 for item in items):
        chosen = _by_position(levels, [int(item) for item in items])
    else:
        raise InputError(
            f"{source(choice)} does not choose levels. Give whole positions such as c(1, 3) or -1, "
            "values such as c('a', 'b') or I(c(7, 8)), or TRUE for all."
        )
    if len(set(chosen)) < len(chosen):
        raise InputError(f"{source(choice)} chooses a level twice")
    return chosen


def _items(value: Any) -> list[Any]:
    items = value if isinstance(value, tuple | list | range | np.ndarray) else [value]
    return [item.item() if isinstance(item, np.generic) else item for item in items]


def _by_value(levels: Sequence[str], values: list[Any]) -> list[int]:
    indices = {level: index for index, level in enumerate(levels)}
    wanted = [str(value) if str(value) in indices else label(value) for value in values]
    for level in wanted:
        if level not in indices:
            hint = suggestion(level, levels)
            raise InputError(
                f"there is no level {level!r}.{hint} The levels are {listing(levels, 10)}."
            )
    return [indices[level] for level in wanted]


def _by_truth(levels: Sequence[str], keep: list[bool]) -> list[int]:
    if len(keep) not in (1, len(levels)):
        raise InputError(
            f"{len(keep)} truth values cannot choose among {len(levels)} levels: "
            f"{listing(levels, 10)}"
        )
    return np.flatnonzero(np.broadcast_to(keep, len(levels))).tolist()


def _by_position(levels: Sequence[str], positions: list[int]) -> list[int]:
    for position in positions:
        if abs(position) > len(levels):
            is_level = str(position) in levels
            hint = f" For the level {position} itself, write I({position})." if is_level else ""
            raise InputError(
                f"there is no level at position {abs(position)}: numbers count through "
                f"the {len(levels)} levels {listing(levels, 10)}.{hint}"
            )
    kept = [position - 1 for position in positions if position > 0]
    dropped = {-position - 1 for position in positions if position < 0}
    if kept and dropped:
        raise InputError(f"{source(positions)} mixes positions to keep with positions to leave out")
    return [index for index in range(len(levels)) if index not in dropped] if dropped else kept
