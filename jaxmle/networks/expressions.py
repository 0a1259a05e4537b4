"""R expressions such as `~log(wealth)`: their syntax tree and their text."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

Scalar = bool | int | float | str | None


class Constant(NamedTuple):
    value: Scalar
    suffix: str = ""  # R keeps the L of 2L in a statistic's name


class Symbol(NamedTuple):
    name: str


class Apply(NamedTuple):
    """A call. As in R, operators and "(" are functions too; they have no `keywords`."""

    function: str
    arguments: tuple["Node", ...]
    keywords: tuple[str, ...] | None  # one per argument, "" where it is positional
    depth: int


Node = Constant | Symbol | Apply


@dataclass(frozen=True)
class Expression:
    """The argument `~expr`: a function of the nodes' attributes.

    >>> from jaxmle.networks.parser import parse
    >>> parse("nodecov(~ age / 10)").terms[0].args[0].name
    'age/10'
    """

    tree: Node

    @property
    def name(self) -> str:
        """The text that statnet puts in a statistic's name."""
        return deparse(self.tree).replace(" ", "")

    def __str__(self) -> str:
        return f"~{deparse(self.tree)}"


def number(x: float) -> str:
    """Write a number as R pastes it into a name: 15 digits, in the shorter notation.

    >>> number(0.5), number(1.0), number(0.0001), number(123456)
    ('0.5', '1', '1e-04', '123456')
    """
    if not math.isfinite(x):
        return "NA" if math.isnan(x) else "Inf" if x > 0 else "-Inf"
    if abs(x) < 100_000 and x == int(x):
        return str(int(x))
    mantissa, exponent = f"{x:.14e}".split("e")
    mantissa = mantissa.rstrip("0")
    decimals = len(mantissa.partition(".")[2]) - int(exponent)
    return min(f"{x:.{max(decimals, 0)}f}", f"{mantissa.rstrip('.')}e{exponent}", key=len)


def label(value: Any) -> str:
    """Write a number, truth value or text as R's `as.character` does."""
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    return number(float(value)) if isinstance(value, int | float | np.number) else str(value)


def labels(values: np.ndarray) -> list[str]:
    """Write an array as R does, which never gives integers an exponent."""
    return list(map(str if values.dtype.kind in "iuU" else label, values.tolist()))


def literal(value: Scalar, quote: str) -> str:
    """Write a constant as R source."""
    if isinstance(value, str):
        return quote + value.replace("\\", "\\\\").replace(quote, "\\" + quote) + quote
    return "NULL" if value is None else label(value)


def deparse(node: Node) -> str:
    """Write a tree as R source, without spaces."""
    if isinstance(node, Constant):
        return literal(node.value, '"') + node.suffix
    if isinstance(node, Symbol):
        return node.name if node.name.replace(".", "_").isidentifier() else f"`{node.name}`"
    parts = [deparse(argument) for argument in node.arguments]
    if node.keywords is not None:
        pairs = zip(node.keywords, parts, strict=True)
        return f"{node.function}({','.join(f'{k}={v}' if k else v for k, v in pairs)})"
    if node.function == "(":
        return f"({parts[0]})"
    return node.function + parts[0] if len(parts) == 1 else node.function.join(parts)
