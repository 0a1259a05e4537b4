"""The value of an R expression over the nodes' attributes.

Only the functions in this module's table can be called, so a formula never runs code.
"""

import functools
import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from jaxmle.core.errors import InputError, suggestion
from jaxmle.networks.arrays import is_tracer
from jaxmle.networks.expressions import Constant, Node, Symbol, deparse, label, labels

MAX_RANGE = 100_000  # numbers in all the `a:b` of one formula or one expression


class Vector(NamedTuple):
    """An R vector. NumPy has no missing text or truth value, so a mask marks them."""

    data: np.ndarray  # numbers, bools or fixed-width text
    missing: np.ndarray

    @property
    def is_text(self) -> bool:
        return self.data.dtype.kind == "U"


def vector(values: Any) -> Vector:
    """Make a vector of a scalar, sequence or array in which None and NaN are missing."""
    data = np.atleast_1d(values if isinstance(values, np.ndarray) else np.array(values, object))
    if data.dtype.kind in "biuU":
        return Vector(data, np.zeros(len(data), bool))
    if data.dtype.kind == "f":
        return Vector(data, np.isnan(data))
    items = data.tolist()
    kinds = set(map(type, items))
    if kinds == {str}:
        return Vector(np.array(items), np.zeros(len(items), bool))
    missing = np.array([item is None or item != item for item in items], bool)
    known = np.array(data[~missing].tolist())
    if known.dtype.kind not in "biuf":
        known = np.array([label(item) for item in data[~missing]], str)
    data = np.zeros(len(items), known.dtype)
    data[~missing] = known
    return Vector(data, missing)


def _texts(x: Vector) -> np.ndarray:
    return x.data if x.is_text else np.array(labels(x.data), str)


def _numbers(x: Vector) -> np.ndarray:
    if x.is_text:
        raise InputError(f"found text, such as {str(x.data[0])!r}, where numbers are needed")
    return x.data.astype(float)


def alike(*vectors: Vector) -> list[np.ndarray]:
    """Return the vectors' data, all as text if any is text, as R does before it joins them."""
    as_text = any(x.is_text for x in vectors)
    return [_texts(x) if as_text else x.data for x in vectors]


def _result(data: np.ndarray, *sources: Vector) -> Vector:
    masks = (x.missing for x in sources)
    return Vector(data, functools.reduce(np.logical_or, masks, vector(data).missing))


def _unary(function: Callable[..., Any]) -> Callable[..., Vector]:
    return lambda x: _result(function(_numbers(x)), x)


def _binary(function: Callable[..., Any]) -> Callable[..., Vector]:
    return lambda x, y: _result(function(_numbers(x), _numbers(y)), x, y)


def _fold(function: Callable[..., Any]) -> Callable[..., Vector]:
    return lambda x, *others: functools.reduce(_binary(function), others, _result(_numbers(x), x))


def _summary(function: Callable[..., Any]) -> Callable[..., Vector]:
    def summarise(x: Vector, *, na_rm: Vector = _FALSE) -> Vector:
        known = _numbers(x)[~x.missing]
        undefined = not len(known) or (x.missing.any() and not _numbers(na_rm).all())
        return vector(math.nan if undefined else float(function(known)))

    return summarise


def _logic(decisive: bool) -> Callable[..., Vector]:
    """R's `|` and `&`: one known `decisive` operand settles the result."""

    def combine(x: Vector, y: Vector) -> Vector:
        left, right = (((_numbers(z) != 0) == decisive) & ~z.missing for z in (x, y))
        settled = left | right
        return Vector(settled == decisive, (x.missing | y.missing) & ~settled)

    return combine


def _ifelse(test: Vector, yes: Vector, no: Vector) -> Vector:
    chosen = _numbers(test) != 0
    missing = test.missing | np.where(chosen, yes.missing, no.missing)
    return Vector(np.where(chosen, *alike(yes, no)), missing)


def _within(x: Vector, table: Vector) -> Vector:
    items, members = alike(x, table)
    return Vector(np.isin(items, members[~table.missing]), x.missing)


def _concatenate(*parts: Vector) -> Vector:
    if not parts:
        return vector(())
    return Vector(np.concatenate(alike(*parts)), np.concatenate([x.missing for x in parts]))


def _deviation(x: np.ndarray) -> float:
    return np.sqrt(np.square(x - x.mean()).sum() / (len(x) - 1))


def _round(x: np.ndarray, digits: np.ndarray) -> np.ndarray:
    # NumPy scales first, and so rounds 0.15 up, although it lies just under the half.
    return np.array([round(item, int(digits.item())) for item in x.tolist()], float)


def _minus(x: Vector, y: Vector | None = None) -> Vector:
    return _unary(np.negative)(x) if y is None else _binary(np.subtract)(x, y)


_FALSE, _ZERO, _E = vector(False), vector(0), vector(math.e)

# Unlike TRUE and FALSE these are not reserved: an attribute of the same name comes first.
NAMED_CONSTANTS = {"T": True, "F": False, "True": True, "False": False, "pi": math.pi}

_FUNCTIONS: dict[str, Callable[..., Vector]] = {
    "(": lambda x: x,
    "+": _fold(np.add),
    "-": _minus,
    "*": _binary(np.multiply),
    "/": _binary(np.divide),
    "^": _binary(np.power),
    "%%": _binary(np.mod),
    "%/%": _binary(np.floor_divide),
    "<": _binary(np.less),
    "<=": _binary(np.less_equal),
    ">": _binary(np.greater),
    ">=": _binary(np.greater_equal),
    "==": lambda x, y: _result(np.equal(*alike(x, y)), x, y),
    "!=": lambda x, y: _result(np.not_equal(*alike(x, y)), x, y),
    "!": _unary(np.logical_not),
    "&": _logic(decisive=False),
    "|": _logic(decisive=True),
    "%in%": _within,
    "I": lambda x: x,
    "abs": _unary(np.abs),
    "as.character": lambda x: Vector(_texts(x), x.missing),
    "as.integer": _unary(np.trunc),
    "as.numeric": _unary(np.positive),
    "c": _concatenate,
    "ceiling": _unary(np.ceil),
    "exp": _unary(np.exp),
    "floor": _unary(np.floor),
    "ifelse": _ifelse,
    "is.na": lambda x: vector(x.missing),
    "log": lambda x, base=_E: _binary(lambda a, b: np.log(a) / np.log(b))(x, base),
    "log10": _unary(np.log10),
    "log1p": _unary(np.log1p),
    "log2": _unary(np.log2),
    "max": _summary(np.max),
    "mean": _summary(np.mean),
    "median": _summary(np.median),
    "min": _summary(np.min),
    "pmax": _fold(np.maximum),
    "pmin": _fold(np.minimum),
    "round": lambda x, digits=_ZERO: _binary(_round)(x, digits),
    "sd": _summary(_deviation),
    "sign": _unary(np.sign),
    "sqrt": _unary(np.sqrt),
    "sum": _summary(np.sum),
}


def attribute(attributes: Mapping[str, np.ndarray], name: str) -> Vector:
    """Look up a node attribute, or say which there are."""
    if name not in attributes:
        known = f" They have: {', '.join(attributes) or 'none'}."
        hint = suggestion(name, attributes) or known
        raise InputError(f"the nodes have no attribute {str(name)!r}.{hint}")
    if is_tracer(attributes[name]):
        raise InputError(
            f"the attribute {name!r} is traced by JAX, so it can only be given by name to a "
            "numeric term, such as nodecov or absdiff. Transform it in JAX beforehand."
        )
    return vector(attributes[name])


class Evaluator:
    """Computes trees over the nodes' attributes, or over constants alone if there are none."""

    def __init__(self, attributes: Mapping[str, np.ndarray] | None = None) -> None:
        self.attributes = attributes
        self.range_left = MAX_RANGE

    def evaluate(self, node: Node) -> Vector:
        if isinstance(node, Constant):
            return vector(() if node.value is None else node.value)
        if isinstance(node, Symbol):
            return self._look_up(node.name)
        function = self._range if node.function == ":" else _FUNCTIONS.get(node.function)
        if function is None:
            names = [name for name in _FUNCTIONS if name[0].isalpha()]
            raise InputError(
                f"{node.function!r} is not a function that a formula can use."
                f"{suggestion(node.function, names)} The functions are {', '.join(names)}."
            )
        keywords = node.keywords or [""] * len(node.arguments)
        values = list(zip(keywords, map(self.evaluate, node.arguments), strict=True))
        lengths = sorted({len(x.data) for _, x in values} - {1})
        if len(lengths) > 1 and node.function not in ("c", "%in%"):
            raise InputError(
                f"{deparse(node)} combines {lengths[0]} values with {lengths[1]}. "
                "To test for one of several values, use %in%."
            )
        named = {keyword.replace(".", "_"): x for keyword, x in values if keyword}
        try:
            with np.errstate(all="ignore"):  # callers name the nodes whose value is not finite
                return function(*(x for keyword, x in values if not keyword), **named)
        except InputError as error:
            raise InputError(f"in {deparse(node)}, {error}") from None
        except (TypeError, ValueError, OverflowError):
            raise InputError(
                f"{node.function} cannot take the arguments in {deparse(node)}"
            ) from None

    def _look_up(self, name: str) -> Vector:
        if name in NAMED_CONSTANTS and name not in (self.attributes or ()):
            return vector(NAMED_CONSTANTS[name])
        if self.attributes is None:
            raise InputError(
                f"{name} has no value here. Write the value itself, put text in quotes, "
                "or put ~ before an expression in the nodes' attributes."
            )
        return attribute(self.attributes, name)

    def _range(self, first: Vector, last: Vector) -> Vector:
        start, stop = _numbers(first).item(), _numbers(last).item()
        if first.missing.any() or last.missing.any():
            raise InputError("an end of the range is missing")
        steps = abs(stop - start) + 1e-10  # R's allowance for rounding
        if not steps < self.range_left:
            raise InputError(f"the ranges pass the limit of {MAX_RANGE:,} numbers in all")
        self.range_left -= int(steps) + 1
        return vector(start + np.arange(int(steps) + 1) * math.copysign(1, stop - start))
