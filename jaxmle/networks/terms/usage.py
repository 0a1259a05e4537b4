"""How a term is written in a formula."""

import inspect
from collections.abc import Callable
from typing import Any

from jaxmle.networks.formula import source, spelt_in_r


def usage(name: str, construct: Callable[..., Any]) -> str:
    """The term with the arguments that its constructor takes after the network."""
    parameters = list(inspect.signature(construct).parameters.values())
    start = [each.name for each in parameters].index("network") + 1
    arguments = [
        spelt_in_r(each.name) + ("" if each.default is each.empty else f"={source(each.default)}")
        for each in parameters[start:]
    ]
    return f"{name}({', '.join(arguments)})" if arguments else name
