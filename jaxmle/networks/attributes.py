"""Node attributes as terms use them, with statnet's names and its order of levels."""

import unicodedata
from dataclasses import dataclass
from typing import Any

import numpy as np

from jaxmle.core.errors import InputError
from jaxmle.networks.arrays import is_tracer
from jaxmle.networks.evaluation import Evaluator, Vector, alike, attribute, vector
from jaxmle.networks.expressions import Expression, labels
from jaxmle.networks.formula import AsIs, source
from jaxmle.networks.network import Network
from jaxmle.networks.wording import listing

# R sorts text by the Unicode collation, in which these come before digits and letters.
_PUNCTUATION = "\t\n _-–—,;:!?.'‘’\"“”()[]{}@*/\\&#%`^+<=>|~$£€"
_ACCENTS = "".join(map(chr, range(0x300, 0x370)))
_PRIMARY_ORDER = str.maketrans(_PUNCTUATION, "".join(map(chr, range(len(_PUNCTUATION)))), _ACCENTS)


@dataclass(frozen=True, eq=False)
class Categories:
    """A categorical attribute: node i has the level `levels[codes[i]]`."""

    name: str
    levels: tuple[str, ...]
    codes: np.ndarray


def numeric(network: Network, attr: Any, among: np.ndarray | None = None) -> tuple[str, np.ndarray]:
    """Return the name that statnet prints for `attr`, and its finite value at each node.

    `attr` is an attribute's name, an expression or `I(values)`. TRUE counts as 1. Only the nodes
    in the mask `among` need a value, and the others get 0.
    """
    if isinstance(attr, tuple | list) and len(attr) == 1:
        attr = attr[0]
    if _is_traced(network, attr):
        return str(attr), network.attributes[attr] * (1 if among is None else among)
    name, values = _per_node(network, attr, among)
    if values.is_text:
        example = next((x for x in values.data.tolist() if not _reads_as_number(x)), values.data[0])
        raise InputError(
            f"{source(attr)} holds text, such as {str(example)!r}, where numbers are needed. "
            "For categories, use a term such as nodefactor or nodematch."
        )
    return name, _spread(values.data.astype(float), among, 0)


def categories(network: Network, attr: Any, among: np.ndarray | None = None) -> Categories:
    """Sort the values of `attr` into levels: numbers by size, and text as R does.

    `attr` is an attribute's name, an expression, `I(values)`, or several names, whose values are
    then pasted together with dots. Nodes outside the mask `among` get the code -1.
    """
    name, data = values_of(network, attr, among)
    shared = network.shared_levels
    distinct = np.unique(data) if shared is None else shared(network, attr, among)
    data = data.astype(distinct.dtype)
    codes = np.searchsorted(distinct, data)
    levels = labels(distinct)
    if data.dtype.kind == "U":
        order = sorted(range(len(levels)), key=lambda index: _collation_key(levels[index]))
        levels, codes = [levels[index] for index in order], np.argsort(order)[codes]
    return Categories(name, tuple(levels), _spread(codes.astype(np.int32), among, -1))


def values_of(network: Network, attr: Any, among: np.ndarray | None) -> tuple[str, np.ndarray]:
    """The name of a categorical `attr`, and its value at each node `among` these."""
    several = isinstance(attr, tuple | list) and len(attr) > 0
    parts = [_per_node(network, part, among) for part in (attr if several else [attr])]
    name = ".".join(name for name, _ in parts)
    return name, parts[0][1].data if len(parts) == 1 else _paste([values for _, values in parts])


def numbers_or_codes(network: Network, attr: Any) -> np.ndarray:
    """The values of a numeric attribute, or else the codes of its levels."""
    if not _is_traced(network, attr) and _per_node(network, attr, None)[1].is_text:
        return categories(network, attr).codes
    return numeric(network, attr)[1]


def _is_traced(network: Network, attr: Any) -> bool:
    return isinstance(attr, str) and is_tracer(network.attributes.get(attr))


def _spread(values: np.ndarray, among: np.ndarray | None, other: int) -> np.ndarray:
    if among is None:
        return values
    everywhere = np.full(len(among), other, values.dtype)
    everywhere[among] = values
    return everywhere


def _per_node(network: Network, attr: Any, among: np.ndarray | None) -> tuple[str, Vector]:
    """The name and values of one attribute or expression, known and finite `among` the nodes."""
    if isinstance(attr, str):
        name, values = str(attr), attribute(network.attributes, attr)
    elif isinstance(attr, Expression):
        name, values = attr.name, Evaluator(network.attributes).evaluate(attr.tree)
    elif isinstance(attr, AsIs):
        name, values = "", vector(attr.value)
    else:
        raise InputError(
            f"{source(attr)} is not one node attribute. "
            "Give a name such as 'age' or an expression such as ~log(age). "
            "Network.with_attributes gives values a name."
        )
    if len(values.data) == 1:
        values = Vector(*(np.repeat(part, network.size) for part in values))
    if len(values.data) != network.size:
        raise InputError(f"{source(attr)} has {len(values.data)} values for {network.size} nodes")
    needed = np.ones(network.size, bool) if among is None else among
    _refuse(network, attr, values.missing & needed, "missing or undefined")
    if values.data.dtype.kind == "f":
        _refuse(network, attr, np.isinf(values.data) & needed, "infinite")
    return name, Vector(values.data[needed], values.missing[needed])


def _refuse(network: Network, attr: Any, faulty: np.ndarray, fault: str) -> None:
    if faulty.any():
        nodes = network.labels[faulty].tolist()
        raise InputError(
            f"{source(attr)} is {fault} at {len(nodes)} of {network.size} nodes: "
            f"{listing(nodes, 10)}. Give those nodes a value, or leave them out of the network."
        )


def _paste(columns: list[Vector]) -> np.ndarray:
    data = alike(*columns)
    common = np.result_type(*data)  # beside numbers, statnet prints TRUE as 1
    rows = zip(*(labels(column.astype(common)) for column in data), strict=True)
    return np.array([".".join(row) for row in rows], str)


def _collation_key(text: str) -> tuple[str, str, str]:
    """Compare letters first, then accents, then case, with lower case first."""
    decomposed = unicodedata.normalize("NFD", text)
    folded = decomposed.casefold()
    return folded.translate(_PRIMARY_ORDER), folded, decomposed.swapcase()


def _reads_as_number(text: str) -> bool:
    return text.lstrip("+-").replace(".", "", 1).isdigit()
