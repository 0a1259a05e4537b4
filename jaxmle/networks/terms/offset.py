"""Terms whose coefficients are given."""

from typing import Any

import numpy as np

from jaxmle.core.errors import InputError
from jaxmle.networks.coefficients import Offset
from jaxmle.networks.formula import Formula, source
from jaxmle.networks.network import Network
from jaxmle.networks.terms.arguments import numbers
from jaxmle.networks.terms.catalogue import Built, build, named


@named()
def offset(network: Network, term: Any, coef: Any = None) -> list[Built]:
    """A term whose coefficients are given: one for all its statistics, or one for each.

    -Inf forbids the ties that the term counts. Without `coef`, they come from `offset_coef`.
    """
    return fixed(build(inner(term), network), coef)


def inner(term: Any) -> Formula:
    """An offset's first argument."""
    if not isinstance(term, Formula):
        raise InputError(f"{source(term)} is not a term. Write offset(edges, coef=2).")
    return term


def fixed(built: list[Built], coef: Any) -> list[Built]:
    """These terms as offsets."""
    if any(part.link is not None for part in built):
        raise InputError("an offset can hold neither an offset nor a term without fixed=TRUE")
    sizes = [len(part.names) for part in built]
    eta = np.array([np.nan]) if coef is None else numbers(coef, "coef")
    if len(eta) not in (1, sum(sizes)):
        raise InputError(f"coef has {len(eta)} values for {sum(sizes)} statistics")
    shares: Any = np.split(np.zeros(sum(sizes)) + eta, np.cumsum(sizes)[:-1])
    return [
        part._replace(names=[f"offset({name})" for name in part.names], link=Offset(share))
        for part, share in zip(built, shares, strict=True)
    ]
