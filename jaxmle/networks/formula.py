"""A model's formula as data: a sum of calls, which knows nothing of what the terms mean."""

import functools
import inspect
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

from jaxmle.core.errors import InputError, suggestion
from jaxmle.networks.expressions import Expression, literal

MAX_CALLS = 10_000  # in a product once it is multiplied out, where each factor doubles them


class Name(str):
    """A word without quotes, such as `distance` in `edgecov(distance)`."""

    __slots__ = ()


@dataclass(frozen=True)
class AsIs:
    """The argument `I(value)`: the values themselves, where numbers would mean positions."""

    value: Any


@dataclass(frozen=True, eq=False)
class Call:
    """A term or constraint with its arguments, as written.

    >>> print(Call("gwesp", (0.5,), {"fixed": True}))
    gwesp(0.5, fixed=TRUE)
    """

    name: str
    args: tuple[Any, ...] = ()
    kwargs: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        parts = [source(value) for value in self.args]
        parts += [f"{keyword}={source(value)}" for keyword, value in self.kwargs.items()]
        return f"{self.name}({', '.join(parts)})" if parts else self.name

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Call) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self) -> object:
        return _comparable((self.name, self.args, sorted(self.kwargs.items())))


@dataclass(frozen=True)
class Interaction:
    """`left:right`: the product of each statistic on the left with each on the right."""

    left: "Formula"
    right: "Formula"

    def __str__(self) -> str:
        left_is_sum = len(self.left.terms) > 1
        right_is_call = len(self.right.terms) == 1 and isinstance(self.right.terms[0], Call)
        left = f"({self.left})" if left_is_sum else self.left
        return f"{left}:{self.right}" if right_is_call else f"{left}:({self.right})"


@dataclass(frozen=True)
class Formula:
    """A sum of terms. `+` joins formulas or their text; `a * b` is `a + b + a:b`.

    >>> print(Formula((Call("edges"),)) + "nodecov('age') * nodematch('sex')")
    edges + nodecov('age') + nodematch('sex') + nodecov('age'):nodematch('sex')
    """

    terms: tuple[Call | Interaction, ...]

    def __str__(self) -> str:
        return " + ".join(map(str, self.terms))

    def __add__(self, other: "Formula | str") -> "Formula":
        return Formula(self.terms + _as_formula(other).terms)

    def __radd__(self, other: str) -> "Formula":
        return _as_formula(other) + self

    def __mul__(self, other: "Formula | str") -> "Formula":
        other = _as_formula(other)
        product = Formula((*self.terms, *other.terms, Interaction(self, other)))
        if _count_calls(product) > MAX_CALLS:
            raise InputError(f"a product with * multiplies out to more than {MAX_CALLS:,} terms")
        return product

    def __rmul__(self, other: str) -> "Formula":
        return _as_formula(other) * self


def _as_formula(value: Formula | str) -> Formula:
    from jaxmle.networks.parser import parse  # the parser imports this module

    return value if isinstance(value, Formula) else parse(value)


def _count_calls(formula: Formula) -> int:
    count = 0
    for term in formula.terms:
        if isinstance(term, Interaction):
            count += _count_calls(term.left) + _count_calls(term.right)
        else:
            count += 1 + sum(_count_calls(x) for x in term.args if isinstance(x, Formula))
    return count


def _comparable(value: Any) -> object:
    """Python holds that True == 1, but `levels=TRUE` and `levels=1` are different models."""
    if isinstance(value, tuple | list):
        return tuple(map(_comparable, value))
    if isinstance(value, AsIs):
        return AsIs, _comparable(value.value)
    if isinstance(value, bool | float | Expression):  # repr also makes NA equal to itself
        return type(value), repr(value)
    return value if isinstance(value, Hashable) else (type(value), id(value))


def source(value: Any) -> str:
    """Write an argument's value as it would stand in a formula.

    >>> source((1, 2, 3)), source(AsIs(("a", "b"))), source(None)
    ('1:3', "I(c('a', 'b'))", 'NULL')
    """
    if isinstance(value, Name | Expression | Formula):
        return str(value)
    if isinstance(value, AsIs):
        return f"I({source(value.value)})"
    if isinstance(value, bool | int | float | str | None):
        return literal(value, "'")
    if not isinstance(value, tuple | list | range):
        return f"<{type(value).__name__}>"
    kinds = set(map(type, value))
    if kinds == {int} and len(value) > 2 and all(x == value[0] + i for i, x in enumerate(value)):
        return f"{value[0]}:{value[-1]}"
    function = "c" if kinds <= {int, float} or kinds in ({str}, {bool}) else "list"
    return f"{function}({', '.join(map(source, value))})"


@functools.cache
def _parameters(function: Callable[..., Any], skip: int) -> dict[str, inspect.Parameter]:
    """The function's parameters, by their names in R."""
    parameters = list(inspect.signature(function).parameters.values())[skip:]
    return {spelt_in_r(parameter.name): parameter for parameter in parameters}


def spelt_in_r(name: str) -> str:
    """The R name of a Python parameter."""
    return name.rstrip("_").replace("_", ".")


def match_arguments(call: Call, function: Callable[..., Any], skip: int = 1) -> dict[str, Any]:
    """Bind a call to the parameters of `function` after the first `skip`, by R's rules.

    Exact names bind first, then unique beginnings of names, then positions. A dot in R is an
    underscore in Python, and `from` is `from_`. The caller adds the term to an error's message.

    >>> def degrange(network, from_, to=None, by=None, homophily=False): ...
    >>> match_arguments(Call("degrange", (5,), {"from": 2, "hom": True}), degrange)
    {'from_': 2, 'homophily': True, 'to': 5}
    """
    parameters = _parameters(function, skip)
    listing = f"The arguments are: {', '.join(parameters)}." if parameters else "It takes none."
    bound: dict[str, Any] = {}
    exact = {spelt_in_r(keyword) for keyword in call.kwargs} & parameters.keys()
    for keyword, value in call.kwargs.items():
        spelt = spelt_in_r(keyword)
        matches = [spelt] if spelt in exact else [p for p in parameters if p.startswith(spelt)]
        matches = [name for name in matches if name not in exact] or matches
        if not matches:
            hint = suggestion(spelt, parameters)
            raise InputError(f"there is no argument {keyword!r}.{hint} {listing}")
        if len(matches) > 1:
            raise InputError(f"{keyword!r} could mean {' or '.join(matches)}. Write it in full.")
        if matches[0] in bound:
            raise InputError(f"the argument {matches[0]!r} is given twice")
        bound[matches[0]] = value
    free = [
        name
        for name, parameter in parameters.items()
        if name not in bound and parameter.kind is not parameter.KEYWORD_ONLY
    ]
    if len(call.args) > len(free):
        raise InputError(f"{source(call.args[len(free)])} is one argument too many. {listing}")
    bound.update(zip(free, call.args, strict=False))
    for name, parameter in parameters.items():
        if name not in bound and parameter.default is parameter.empty:
            raise InputError(f"the argument {name!r} is missing. {listing}")
    return {parameters[name].name: value for name, value in bound.items()}
