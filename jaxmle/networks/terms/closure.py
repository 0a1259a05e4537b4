"""Terms that count triads, short paths and cycles."""

import math
from typing import Any

import numpy as np

from jaxmle.core.xla import padded
from jaxmle.networks.graphs.graph import TWO_PATH, Path, Side
from jaxmle.networks.levels import select
from jaxmle.networks.network import Network
from jaxmle.networks.terms.arguments import ALL_BUT_FIRST, flag, groups, unused, whole_numbers
from jaxmle.networks.terms.catalogue import BOTH, Built, named
from jaxmle.networks.terms.degrees import counts, stars
from jaxmle.networks.terms.engines import (
    Constant,
    Cycles,
    DegreeProducts,
    Mutual,
    SharedPartners,
    Sum,
    Triads,
    Triangles,
    Within,
)
from jaxmle.networks.terms.engines.triads import DIRECTED_TYPES
from jaxmle.networks.terms.term import Term

TRANSITIVE = (TWO_PATH, (Side.OUT, Side.OUT), (Side.IN, Side.IN))
CYCLIC = ((Side.IN, Side.OUT),)
TRAILS = {
    "RRR": (Side.IN, Side.OUT),
    "RRL": (Side.IN, Side.IN),
    "LRR": (Side.OUT, Side.OUT),
    "LRL": (Side.OUT, Side.IN),
}
"""The sides on which a three-trail leaves the tail and the head of its middle tie."""
LONGEST_CYCLE = 7

_NO_TRIANGLES = "cycle(4), gwb1dsp or gwb2dsp"


def _within(network: Network, name: str, term: Term, attr: Any, diff: Any, levels: Any) -> Built:
    if attr is None:
        unused("without attr", diff=diff, levels=levels)
        return Built([name], term)
    chosen = groups(network, attr, levels)
    names = chosen.names(name, flag(diff, "diff"))
    return Built(names, Within(term, padded(chosen.place), len(names)))


@named("one-mode", instead=_NO_TRIANGLES, also=["triangles"])
def triangle(network: Network, attr: Any = None, diff: bool = False, levels: Any = None) -> Built:
    """The number of triangles. In a directed network, ttriple + ctriple.

    With `attr`, those within a level: in all, or for each level if `diff`.
    """
    term = Triangles(TRANSITIVE + CYCLIC if network.directed else (TWO_PATH,))
    return _within(network, "triangle", term, attr, diff, levels)


@named("directed", instead="triangle", also=["ttriad"])
def ttriple(network: Network, attr: Any = None, diff: bool = False, levels: Any = None) -> Built:
    """The number of transitive triples i → j → k, i → k. `attr` is as in triangle."""
    return _within(network, "ttriple", Triangles(TRANSITIVE), attr, diff, levels)


@named("directed", instead="triangle", also=["ctriad"])
def ctriple(network: Network, attr: Any = None, diff: bool = False, levels: Any = None) -> Built:
    """The number of cycles i → j → k → i. `attr` is as in triangle."""
    return _within(network, "ctriple", Triangles(CYCLIC), attr, diff, levels)


def _with_a_partner(path: Path) -> Term:
    return SharedPartners(np.array([[0.0], [1.0]]), np.array([[1.0], [0.0]]), True, path)


@named("one-mode", instead=_NO_TRIANGLES)
def transitiveties(network: Network, attr: Any = None, levels: Any = None) -> Built:
    """The number of ties i → j with some path i → k → j. With `attr`, all within a level."""
    return _within(network, "transitiveties", _with_a_partner(TWO_PATH), attr, False, levels)


@named("one-mode", instead=_NO_TRIANGLES)
def cyclicalties(network: Network, attr: Any = None, levels: Any = None) -> Built:
    """The number of ties i → j with some path j → k → i. With `attr`, all within a level."""
    return _within(network, "cyclicalties", _with_a_partner(CYCLIC[0]), attr, False, levels)


def _types(network: Network) -> list[str]:
    return list(DIRECTED_TYPES if network.directed else "0123")


def _triads(network: Network, names: list[str], values: np.ndarray) -> Built:
    values = values.astype(float).reshape(len(values), len(names))
    term = Triads.of(values, network.size, network.directed)
    return Built(names, term, float(math.comb(network.size, 3)) * values[0])


def _of_types(network: Network, name: str, types: str) -> Built:
    return _triads(network, [name], np.isin(_types(network), types.split()))


@named()
def triadcensus(network: Network, levels: Any = ALL_BUT_FIRST) -> Built:
    """The number of triads of each type but the empty one.

    `levels` takes the types' names, or their numbers from 0. Undirected types are numbers of ties.
    """
    types = _types(network)
    items = levels if isinstance(levels, tuple | list) else [levels]
    if all(type(item) in (int, float) and item >= 0 for item in items):
        levels = [k + 1 for k in whole_numbers(levels, "levels", 0, len(types) - 1)]
    chosen = select(types, -1 if levels is ALL_BUT_FIRST else levels)
    names = [f"triadcensus.{types[k]}" for k in chosen]
    return _triads(network, names, np.eye(len(types))[:, chosen])


@named()
def balance(network: Network) -> Built:
    """The number of triads of the types 102 and 300, or with one or three undirected ties."""
    return _of_types(network, "balance", "102 300 1 3")


@named("directed", instead="triangle")
def transitive(network: Network) -> Built:
    """The number of triads of the types 030T, 120D, 120U and 300."""
    return _of_types(network, "transitive", "030T 120D 120U 300")


@named("directed", instead="triadcensus(2)")
def intransitive(network: Network) -> Built:
    """The number of triads of the types 021C, 030C, 111D, 111U and 201."""
    return _of_types(network, "intransitive", "021C 030C 111D 111U 201")


@named("directed", instead="triangle")
def simmelian(network: Network) -> Built:
    """The number of triads with all six ties."""
    return _of_types(network, "simmelian", "300")


@named("directed", instead="kstar(2)")
def m2star(network: Network) -> Built:
    """The number of paths i → j → k through three nodes."""
    examples = [example.split() for example in DIRECTED_TYPES.values()]
    paths = [sum(a[1] == b[0] and a[0] != b[1] for a in ties for b in ties) for ties in examples]
    return _triads(network, ["m2star"], np.array(paths))


@named()
def twopath(network: Network) -> Built:
    """The number of paths of two ties: m2star, or kstar(2) in an undirected network."""
    built = m2star(network) if network.directed else stars(BOTH, network, 2)
    return built._replace(names=["twopath"])


@named(also=["threepath"])
def threetrail(network: Network, keep: Any = None, levels: Any = None) -> list[Built]:
    """The number of walks along three distinct ties.

    Directed ones are of four kinds, by the way each tie points: RRR, RRL, LRR and LRL.
    """
    degrees = counts(network)
    if not network.directed:
        unused("in an undirected network", keep=keep, levels=levels)
        return [Built(["threetrail"], DegreeProducts(degrees - 1, degrees - 1))]
    built, kinds = [], list(TRAILS)
    for kind in (kinds[k] for k in select(kinds, keep if levels is None else levels)):
        tail, head = sides = TRAILS[kind]
        term: Term = DegreeProducts(
            degrees - (tail == Side.OUT), degrees - (head == Side.IN), sides
        )
        if kind == "RRR":  # j → i → j → i uses a tie twice
            term = Sum((term, Mutual(Constant(np.float64(-2)))))
        built.append(Built([f"threetrail.{kind}"], term))
    return built


@named()
def cycle(network: Network, k: Any, semi: bool = False) -> list[Built]:
    """For each k up to 7, the number of cycles of that length. `semi` ignores directions."""
    semi = flag(semi, "semi") and network.directed
    side = Side.EITHER if semi else Side.OUT
    return [
        Built(
            [f"{'semi' * semi}cycle{length}"],
            Cycles(length, side) if length > 2 else Mutual(Constant(np.float64(1))),
        )
        for length in whole_numbers(
            k, "k", 2 if network.directed and not semi else 3, LONGEST_CYCLE
        )
    ]
