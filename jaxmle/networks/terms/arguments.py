"""Checks of the arguments that many terms share."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from jaxmle.core.errors import InputError, suggestion
from jaxmle.networks.attributes import categories
from jaxmle.networks.formula import source
from jaxmle.networks.levels import select
from jaxmle.networks.network import Network

MOST_STATISTICS = 4000
"""In one model. Their covariance matrix then takes 128 MB."""


class Default(int):
    """A default that can be told from the same number given by hand."""


ALL_BUT_FIRST = Default(-1)


def check_count(count: int) -> None:
    """Refuse this many statistics, if a model could not hold them."""
    if count > MOST_STATISTICS:
        raise InputError(
            f"this makes {count:,} statistics, and the limit is {MOST_STATISTICS:,}. Choose fewer, "
            "as with levels= or nodes=. For a numeric attribute, use nodecov or absdiff."
        )


def numbers(value: Any, name: str) -> np.ndarray:
    """One number or several, as a vector. They may be infinite."""
    items = list(value) if isinstance(value, tuple | list) else [value]
    if not all(type(item) in (int, float) and item == item for item in items):
        raise InputError(f"{name} must be numbers, not {source(value)}")
    check_count(len(items))
    return np.array(items, float)


def whole_numbers(value: Any, name: str, least: int = 0, most: int = 2**31) -> list[int]:
    """One whole number or several, as a list."""
    values = numbers(value, name)
    if np.any((values < least) | (values > most) | (values != np.floor(values))):
        upper = "up" if most == 2**31 else f"to {most}"
        raise InputError(f"{name} must be whole numbers from {least} {upper}, not {source(value)}")
    return values.astype(int).tolist()


def real(value: Any, name: str, least: float = -np.inf, most: float = np.inf) -> float:
    """One finite number."""
    if isinstance(value, bool) or not isinstance(value, int | float) or not np.isfinite(value):
        raise InputError(f"{name} must be one finite number, not {source(value)}")
    if not least <= value <= most:
        bound = f"at least {least:g}" if value < least else f"at most {most:g}"
        raise InputError(f"{name} must be {bound}, not {source(value)}")
    return float(value)


def flag(value: Any, name: str) -> bool:
    """TRUE or FALSE."""
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be TRUE or FALSE, not {source(value)}")
    return bool(value)


def one_of(value: Any, name: str, options: Collection[str]) -> str:
    """One of a few words."""
    if not isinstance(value, str) or value not in options:
        raise InputError(
            f"{name} must be one of {', '.join(options)}, not {source(value)}."
            + suggestion(str(value), options)
        )
    return str(value)


def unused(reason: str, **arguments: Any) -> None:
    """Refuse arguments that were given, but would have no effect."""
    for name, value in arguments.items():
        if value is not None and value is not False:
            raise InputError(f"{name}={source(value)} has no meaning {reason}")


def without_base(base: Any, levels: Any) -> Any:
    """The choice of levels. statnet's older `base=` gives the positions to leave out instead."""
    if levels is not ALL_BUT_FIRST:
        return levels
    return tuple(-k for k in whole_numbers(() if base is None else base, "base") if k) or None


class Groups(NamedTuple):
    """The chosen levels of an attribute."""

    name: str
    levels: list[str]
    place: np.ndarray
    """Each node's position among the levels, or -1."""

    def names(self, term: str, apart: bool = True) -> list[str]:
        """A statistic's name for each level, or one for them all."""
        check_count(len(self.levels) * apart)
        suffixes = [f".{level}" for level in self.levels] if apart else [""]
        return [f"{term}.{self.name}{suffix}" for suffix in suffixes]


def groups(
    network: Network, attr: Any, levels: Any, keep: Any = None, among: np.ndarray | None = None
) -> Groups:
    """The levels that `levels=`, or else the older `keep=`, chooses of those `among` some nodes."""
    attribute = categories(network, attr, among)
    counts = np.bincount(attribute.codes + 1)[1:]
    chosen = select(attribute.levels, keep if levels is None else levels, counts)
    if not chosen:
        raise InputError(f"no level is left of the {len(attribute.levels)} that {source(attr)} has")
    place = places(chosen, len(attribute.levels) + 1)[attribute.codes]
    return Groups(attribute.name, [attribute.levels[k] for k in chosen], place)


def places(chosen: Any, count: int) -> np.ndarray:
    """For each of `count` indices, its position among the chosen ones, or -1."""
    place = np.full(count, -1, np.int32)
    place[chosen] = np.arange(len(chosen))
    return place
