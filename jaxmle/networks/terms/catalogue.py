"""From a formula's calls to terms, by the names that statnet gives them."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

from jaxmle.core.errors import InputError, suggestion
from jaxmle.networks.coefficients import Link
from jaxmle.networks.formula import Call, Formula, match_arguments
from jaxmle.networks.network import Network
from jaxmle.networks.terms.term import Term

Kind = Literal["any", "directed", "undirected"]


class Built(NamedTuple):
    """A term on one network."""

    names: Sequence[str]
    term: Term
    empty: Any = 0.0
    """The statistics of the graph without ties."""
    link: Link | None = None
    """For an offset or a curved term. Otherwise each statistic has its own parameter."""
    parameters: Sequence[str] | None = None
    """The names of a curved term's parameters."""
    shown: Callable[[int], "Built"] | None = None
    """For a curved term: its counts from 1 to a given number, which `statistics` lists."""


class Entry(NamedTuple):
    construct: Callable[..., Built]
    kind: Kind
    instead: str
    """What to use on the other kind of network."""


CATALOGUE: dict[str, Entry] = {}


def named(kind: Kind = "any", instead: str = "") -> Callable[[Any], Any]:
    """List a constructor, `f(network, *arguments of the term) -> Built`, under its own name."""

    def register(construct: Any) -> Any:
        CATALOGUE[construct.__name__] = Entry(construct, kind, instead)
        return construct

    return register


def build(formula: Formula, network: Network) -> list[Built]:
    """The formula's terms on this network."""
    built = []
    for call in formula.terms:
        try:
            if not isinstance(call, Call):
                raise InputError("interactions are not supported yet")
            built.append(_build(call, network))
        except InputError as error:
            raise InputError(f"{call}: {error}") from None
    return built


def _build(call: Call, network: Network) -> Built:
    if call.name not in CATALOGUE:
        raise InputError(f"there is no such term.{suggestion(call.name, CATALOGUE)}")
    construct, kind, instead = CATALOGUE[call.name]
    actual = "directed" if network.directed else "undirected"
    if kind not in ("any", actual):
        advice = f" Use {instead}." if instead else ""
        raise InputError(f"this term is for {kind} networks, and this one is {actual}.{advice}")
    built = construct(network, **match_arguments(call, construct))
    if not built.names:
        raise InputError("these arguments leave the term without a statistic")
    return built
