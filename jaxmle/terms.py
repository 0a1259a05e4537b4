"""The terms of ERGMs as Python functions, which `+` joins into a formula.

They take the arguments that docs/terms.md and docs/valued.md list, with _ for R's dot, `from_` and
`lambda_`.

>>> import jaxmle as jm
>>> jm.ERGM(jm.terms.edges() + jm.terms.degree([1, 2]) + jm.terms.nodecov("~age/10"))
ERGM("edges + degree(c(1, 2)) + nodecov(~age/10)")
"""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numpy as np

from jaxmle.core.errors import InputError, suggestion
from jaxmle.networks.formula import Call, Formula, match_arguments
from jaxmle.networks.graphs.graph import Side
from jaxmle.networks.parser import parse, parse_expression
from jaxmle.networks.terms.catalogue import CATALOGUE
from jaxmle.networks.terms.checking import check
from jaxmle.networks.valued.terms import VALUED, is_valued, without_form


def _plain(value: Any) -> Any:
    """A Python argument as the parser would have given it."""
    if isinstance(value, np.generic | np.ndarray) and value.ndim < 2:
        value = value.tolist()
    if isinstance(value, tuple | list | range):
        return tuple(map(_plain, value))
    return parse_expression(value) if isinstance(value, str) and value[:1] == "~" else value


def _function(name: str) -> Callable[..., Formula]:
    entry = CATALOGUE.get(name) or VALUED[name]
    valued = partial(VALUED[name].construct, None) if name in VALUED else None
    construct = entry.construct if name in CATALOGUE or valued is None else valued

    def term(*args: Any, **kwargs: Any) -> Formula:
        if name == "offset" and args and isinstance(args[0], str):
            args = (parse(args[0]), *args[1:])
        call = Call(name, _plain(args), {key: _plain(value) for key, value in kwargs.items()})
        try:
            if valued and is_valued(call):
                match_arguments(call, valued)
            else:
                match_arguments(cast(Call, without_form(call)), construct)
        except InputError as error:
            raise InputError(f"{call}: {error}") from None
        return Formula((call,))

    term.__name__ = term.__qualname__ = name.replace(".", "_")
    term.__doc__ = entry.description
    parameters = list(inspect.signature(construct).parameters.values())[1:]
    vars(term)["__signature__"] = inspect.Signature(parameters, return_annotation=Formula)
    return term


_FUNCTIONS = {function.__name__: function for function in map(_function, CATALOGUE | VALUED)}
__all__ = ["Side", "check"]
__all__ += _FUNCTIONS


def __getattr__(name: str) -> Callable[..., Formula]:
    if name not in _FUNCTIONS:
        raise AttributeError(f"there is no term {name!r}.{suggestion(name, _FUNCTIONS)}")
    return _FUNCTIONS[name]


def __dir__() -> list[str]:
    return __all__
