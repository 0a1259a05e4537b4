"""From a formula's calls to terms, by the names that statnet gives them."""

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from jaxmle.core.errors import InputError, suggestion
from jaxmle.networks.coefficients import Link, Offset
from jaxmle.networks.formula import Call, Formula, Interaction, match_arguments
from jaxmle.networks.graphs.graph import Side
from jaxmle.networks.network import Network
from jaxmle.networks.terms.arguments import check_count
from jaxmle.networks.terms.engines import Product
from jaxmle.networks.terms.term import DyadicTerm, Term

Kind = Literal["any", "directed", "undirected", "one-mode", "two-mode"]

MOST_FACTORS = 6
"""In one interaction. Each factor may double the code that a proposal runs."""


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
    """A named term. Its constructor is `f(network, *arguments of the term)`."""

    construct: Callable[..., Built | list[Built]]
    description: str
    kind: Kind
    instead: str
    """What to use on another kind of network."""


class Ends(NamedTuple):
    """Which ends of the ties one form of a term looks at, as `idegree` looks at the heads."""

    prefix: str
    kind: Kind
    sides: tuple[Side, ...]
    nodes: str
    degree: str

    def among(self, network: Network) -> np.ndarray | None:
        """A mask of the nodes that count, or None if all do."""
        if self.kind != "two-mode":
            return None
        return np.asarray(network.first_mode) == (self.prefix == "b1")


BOTH = Ends("", "undirected", (Side.OUT, Side.IN), "nodes", "degree")
HEADS = Ends("i", "directed", (Side.IN,), "nodes", "in-degree")
TAILS = Ends("o", "directed", (Side.OUT,), "nodes", "out-degree")
MODES = (
    Ends("b1", "two-mode", BOTH.sides, "first-mode nodes", "degree"),
    Ends("b2", "two-mode", BOTH.sides, "second-mode nodes", "degree"),
)

CATALOGUE: dict[str, Entry] = {}


def named(
    kind: Kind = "any", instead: str = "", also: Sequence[str] = (), name: str = ""
) -> Callable[[Any], Any]:
    """List a constructor under its own name, and `also` under others."""

    def register(construct: Any) -> Any:
        entry = Entry(construct, inspect.cleandoc(construct.__doc__ or ""), kind, instead)
        CATALOGUE.update(dict.fromkeys([name or construct.__name__, *also], entry))
        return construct

    return register


def forms(pattern: str, *all_ends: Ends) -> Callable[[Any], Any]:
    """List `f(ends, network, *arguments)` once for each of the ends, with their prefix.

    The docstring may speak of `{nodes}` and `{degree}`.
    """

    def register(construct: Any) -> Any:
        text = inspect.cleandoc(construct.__doc__ or "")
        for ends in all_ends:
            others = [pattern.format(other.prefix) for other in all_ends if other.kind != ends.kind]
            CATALOGUE[pattern.format(ends.prefix)] = Entry(
                partial(construct, ends),
                text.format(**ends._asdict()),
                ends.kind,
                " or ".join(others),
            )
        return construct

    return register


def binary(term: Call | Interaction, network: Network) -> list[Built]:
    """One term of a binary model."""
    return _call(term, network) if isinstance(term, Call) else _product(term, network)


def build(
    formula: Formula,
    network: Network,
    each: Callable[[Call | Interaction, Network], list[Built]] = binary,
) -> list[Built]:
    """The formula's terms on this network. `each` builds one, by default as a binary term."""
    built: list[Built] = []
    count = 0
    for term in formula.terms:
        try:
            parts = each(term, network)
            count += sum(len(part.names) for part in parts)
            check_count(count)
        except InputError as error:
            raise InputError(f"{term}: {error}") from None
        built += parts
    return built


def labelled(built: Sequence[Built]) -> tuple[tuple[str, ...], tuple[str, ...], dict[int, float]]:
    """The `names`, `statistic_names` and `offsets` of a `Problem` with these terms."""
    names: list[str] = []
    offsets: dict[int, float] = {}
    for part in built:
        if isinstance(part.link, Offset):
            offsets.update(enumerate(np.asarray(part.link.eta).tolist(), len(names)))
        names += part.parameters or part.names
    return tuple(names), tuple(name for part in built for name in part.names), offsets


def _call(call: Call, network: Network) -> list[Built]:
    if call.name not in CATALOGUE:
        hint = suggestion(call.name, CATALOGUE) or " docs/terms.md lists the terms."
        raise InputError(f"there is no such term.{hint}")
    return constructed(CATALOGUE[call.name], call, network)


def constructed(entry: Entry, call: Call, network: Network) -> list[Built]:
    """An entry's term with the call's arguments, if it suits the network."""
    construct, _, kind, instead = entry
    direction = "directed" if network.directed else "undirected"
    modes = "one-mode" if network.first_mode is None else "two-mode"
    if kind not in ("any", direction, modes):
        actual = modes if kind.endswith("mode") else direction
        advice = f" Use {instead}." if instead else ""
        raise InputError(f"this term is for {kind} networks, and this one is {actual}.{advice}")
    whole = [value for value in call.args[:2] if type(value) in (int, float) and value % 1 == 0]
    if "fixed" in call.kwargs and len(whole) == 2:  # R would take the second for a cutoff
        raise InputError("write the decay with a decimal point, or name the cutoff, as cutoff=30")
    built = construct(network, **match_arguments(call, construct))
    parts = [built] if isinstance(built, Built) else built
    if not parts or not all(part.names for part in parts):
        raise InputError("these arguments leave the term without a statistic")
    return parts


def _product(interaction: Interaction, network: Network) -> list[Built]:
    if _factors(interaction) > MOST_FACTORS:
        raise InputError(f"an interaction may have at most {MOST_FACTORS} factors")
    left_names, left = _weights(interaction.left, network)
    right_names, right = _weights(interaction.right, network)
    check_count(len(left_names) * len(right_names))
    return [Built([f"{a}:{b}" for b in right_names for a in left_names], Product(left, right))]


def _factors(term: Call | Interaction) -> int:
    if isinstance(term, Call):
        return 1
    return sum(max(map(_factors, side.terms)) for side in (term.left, term.right))


def _weights(formula: Formula, network: Network) -> tuple[list[str], tuple[DyadicTerm, ...]]:
    names: list[str] = []
    terms = []
    for part in build(formula, network):
        if not isinstance(part.term, DyadicTerm):
            raise InputError(
                f"{(part.parameters or part.names)[0]} depends on other ties. Only terms that give "
                "each dyad a fixed weight can interact, such as nodecov, nodematch and edgecov."
            )
        if part.link is not None:
            raise InputError("put offset() around the whole interaction, as in offset(a:b)")
        names += part.names
        terms.append(part.term)
    return names, tuple(terms)
