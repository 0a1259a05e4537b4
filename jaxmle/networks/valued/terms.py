"""The valued terms, by the names that statnet gives them."""

import inspect
import math
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from jaxmle.core.errors import InputError, suggestion
from jaxmle.networks.expressions import number
from jaxmle.networks.formula import Call, Formula, Interaction, match_arguments, source
from jaxmle.networks.network import Network
from jaxmle.networks.terms.arguments import flag, numbers, one_of, real, unused
from jaxmle.networks.terms.catalogue import (
    BOTH,
    CATALOGUE,
    HEADS,
    TAILS,
    Built,
    Ends,
    Entry,
    Kind,
    binary,
    build,
    constructed,
)
from jaxmle.networks.terms.engines import Constant
from jaxmle.networks.terms.offset import fixed, inner, offset
from jaxmle.networks.terms.term import DyadicTerm
from jaxmle.networks.valued.engines import (
    COMBINATIONS,
    JOINS,
    PAIRS,
    ClosedPaths,
    Interval,
    LogFactorial,
    Mutual,
    NodeCovariance,
    NonZero,
    Power,
    Separable,
    Shape,
)
from jaxmle.networks.valued.references import LogNormal, Reference

VALUED: dict[str, Entry] = {}
"""Each constructor is `f(reference, network, *arguments of the term)`."""
FORMS = {"sum": Power(1.0), "nonzero": NonZero()}


def _named(name: str = "", kind: Kind = "any", instead: str = "") -> Callable[[Any], Any]:
    def register(construct: Any) -> Any:
        text = inspect.cleandoc(getattr(construct, "func", construct).__doc__)
        VALUED[name or construct.__name__] = Entry(construct, text, kind, instead)
        return construct

    return register


def _one(name: str, term: Any, empty: float = 0.0) -> Built:
    return Built([name], term, empty)


def summed(name: str, shape: Shape, empty: float = 0.0) -> Built:
    """The sum of a shape over all dyads."""
    return _one(name, Separable(Constant(np.float64(1)), shape), empty)


def _never_negative(reference: Reference, what: str) -> None:
    if isinstance(reference, LogNormal) or reference.bounds[0] < 0:
        values = "log weights" if isinstance(reference, LogNormal) else "this reference's weights"
        raise InputError(f"{what} needs values that are never negative, and {values} can be")


def _not_for_hurdles(reference: Reference) -> None:
    if isinstance(reference, LogNormal):
        raise InputError(
            "the log weights of a hurdle model are normal, with the standard deviation sigma, "
            "and this term would change that. Leave it out, or use a reference for counts."
        )


@_named("sum")
def _sum(reference: Reference, network: Network, pow: float = 1) -> Built:
    """The sum of the weights, each to a power."""
    power = real(pow, "pow", 0.01, 8)
    if power == 1:
        return summed("sum", Power(power))
    _not_for_hurdles(reference)
    if power % (1 if reference.whole else 2):
        _never_negative(reference, f"the power {power:g}")
    return summed(f"sum{number(pow)}", Power(power))


def _counted(reference: Reference) -> Shape:
    if not reference.whole:
        raise InputError("under this reference no weight is 0, so ties cannot be counted")
    return NonZero()


@_named("edges")
@_named()
def nonzero(reference: Reference, network: Network) -> Built:
    """The number of ties."""
    return summed("nonzero", _counted(reference))


@_named("CMP")
def _conway_maxwell(reference: Reference, network: Network) -> Built:
    """The sum of log y!. Under Poisson, a positive coefficient spreads the counts more widely."""
    _never_negative(reference, "log y!")
    return summed("CMP", LogFactorial())


def _within(reference: Reference, network: Network, name: str, shape: Interval) -> Built:
    _not_for_hurdles(reference)
    return summed(name, shape, network.dyads * shape.holds(0))


def _beyond(
    name: str, up: bool, strict: bool, reference: Reference, network: Network, threshold: Any = 0
) -> list[Built]:
    """For each threshold, the number of dyads whose weight is so."""
    built = []
    for value in numbers(threshold, "threshold").tolist():
        lower, upper = (value, math.inf) if up else (-math.inf, value)
        shape = Interval(lower, upper, (strict, strict))
        built.append(_within(reference, network, f"{name}.{number(value)}", shape))
    return built


for _name, _up, _strict in (
    ("atleast", True, False),
    ("atmost", False, False),
    ("greaterthan", True, True),
    ("smallerthan", False, True),
):
    _named(_name)(partial(_beyond, _name, _up, _strict))


@_named()
def equalto(
    reference: Reference, network: Network, value: float = 0, tolerance: float = 0
) -> Built:
    """The number of dyads whose weight is within `tolerance` of `value`."""
    centre, margin = real(value, "value"), real(tolerance, "tolerance", 0)
    name = f"equalto.{number(centre)}.pm.{number(margin)}"
    return _within(reference, network, name, Interval(centre - margin, centre + margin))


@_named()
def ininterval(
    reference: Reference,
    network: Network,
    lower: float = -math.inf,
    upper: float = math.inf,
    open: Any = "()",
) -> Built:
    """The number of dyads whose weight lies between two values. `open` may be '[)' and so on."""
    if isinstance(open, tuple) and len(open) == 2:
        open = "[("[flag(open[0], "open")] + "])"[flag(open[1], "open")]
    left, right = tuple(one_of(open, "open", ("()", "(]", "[)", "[]")))
    least, most = numbers((lower, upper), "lower and upper").tolist()
    name = f"ininterval{left}{source(lower)},{source(upper)}{right}"
    return _within(reference, network, name, Interval(least, most, (left == "(", right == ")")))


@_named(kind="directed")
def mutual(
    reference: Reference, network: Network, form: str = "min", threshold: Any = None
) -> Built:
    """Over the pairs: the 'min', 'product' or 'geometric' mean of the two weights, or minus their
    distance ('nabsdiff'); or the number of pairs with both above a 'threshold'.
    """
    tied = isinstance(reference, LogNormal)
    one_of(form, "form", [name for name in PAIRS if tied or name != "sum"])
    if form == "threshold":
        _not_for_hurdles(reference)
        least = real(0 if threshold is None else threshold, "threshold", 0)
        above = Interval(least, math.inf, (True, True))
        return _one(f"mutual.{number(least)}", Mutual(form, above, tied))
    unused(f"with form={form!r}", threshold=threshold)
    if form == "geometric":
        _never_negative(reference, "a geometric mean")
    name = "geom.mean" if form == "geometric" else form
    return _one(f"mutual.{name}", Mutual(form, Power(1.0), tied))


def _covariance(
    ends: Ends,
    reference: Reference,
    network: Network,
    center: bool = False,
    transform: str = "identity",
) -> Built:
    """The products of the weights of two ties of one node, over the number of nodes less 2.

    `transform='sqrt'` takes their roots first, and `center=TRUE` then takes off their mean.
    """
    if network.first_mode is not None or network.size < 3:
        raise InputError("this term needs a one-mode network of three or more nodes")
    root = one_of(transform, "transform", ("identity", "sqrt")) == "sqrt"
    if root:
        _never_negative(reference, "a square root")
    term = NodeCovariance(Power(0.5 if root else 1.0), ends.sides, flag(center, "center"))
    return _one(f"node{ends.prefix}covar", term)


for _ends in (BOTH, HEADS, TAILS):
    _instead = "nodeicovar or nodeocovar" if _ends is BOTH else "nodecovar"
    _named(f"node{_ends.prefix}covar", _ends.kind, _instead)(partial(_covariance, _ends))


def _closed(
    name: str,
    reference: Reference,
    network: Network,
    twopath: str = "min",
    combine: str = "max",
    affect: str = "min",
) -> Built:
    """Over the ties, the lesser of a tie's weight and the strength of the two-paths that it closes.

    A path is as strong as its weaker tie, and the strongest path counts. 'geomean' may replace
    either minimum, and 'sum' the maximum.
    """
    choices = (
        one_of(twopath, "twopath", JOINS),
        one_of(combine, "combine", COMBINATIONS),
        one_of(affect, "affect", JOINS),
    )
    if "geomean" in choices:
        _never_negative(reference, "a geometric mean")
    return _one(".".join([name, *choices]), ClosedPaths(*choices, name == "cyclicalweights"))


for _name in ("transitiveweights", "cyclicalweights"):
    _named(_name, "one-mode")(partial(_closed, _name))


def calls(term: Call | Interaction) -> list[Call]:
    """The calls in a term, within any offset or interaction."""
    if isinstance(term, Interaction):
        return [call for part in term.left.terms + term.right.terms for call in calls(part)]
    if term.name == "offset" and term.args and isinstance(term.args[0], Formula):
        return [call for part in term.args[0].terms for call in calls(part)]
    return [term]


def is_valued(term: Call | Interaction) -> bool:
    """Whether a term is written so that it can only be about weights."""
    return any(
        (call.name in VALUED and call.name not in (*CATALOGUE, "nonzero"))
        or call.kwargs.get("form", "nonzero") != "nonzero"
        or (call.name == "mutual" and call.args[:1] in [(form,) for form in PAIRS])
        for call in calls(term)
    )


def needs_reference(term: Call | Interaction) -> bool:
    """Whether a binary model cannot have this term."""
    return is_valued(term) or term != without_form(term)


def without_form(term: Call | Interaction) -> Call | Interaction:
    """The binary term that gives a dyadic valued one its weights."""

    def each(formula: Formula) -> Formula:
        return Formula(tuple(map(without_form, formula.terms)))

    if isinstance(term, Interaction):
        return Interaction(each(term.left), each(term.right))
    args = tuple(each(x) if isinstance(x, Formula) else x for x in term.args)
    kwargs = {key: value for key, value in term.kwargs.items() if key != "form"}
    return Call("edges" if term.name == "nonzero" else term.name, args, kwargs)


def _dyadic(reference: Reference, term: Call | Interaction, network: Network) -> list[Built]:
    forms = {one_of(c.kwargs["form"], "form", FORMS) for c in calls(term) if "form" in c.kwargs}
    if len(forms) > 1:
        raise InputError("the factors of an interaction must have one form")
    form = forms.pop() if forms else "sum"
    shape = FORMS[form] if form == "sum" else _counted(reference)
    built = []
    for part in binary(without_form(term), network):
        if not isinstance(part.term, DyadicTerm) or np.any(part.empty):
            raise InputError(
                "this term is for binary networks. Use a valued one, such as transitiveweights or "
                "nodecovar; or, with reference='LogNormal' and without form=, let it act on which "
                "ties there are."
            )
        # statnet's names for nodemix alone do not show the form.
        plain = form == "sum" and not isinstance(reference, LogNormal)
        stem = r"^(?!mix\.)(b[12])?[a-z]+" if plain else r"^(b[12])?[a-z]+"
        names = [re.sub(stem, rf"\g<0>.{form}", name) for name in part.names]
        built.append(Built(names, Separable(part.term, shape)))  # type: ignore[arg-type]
    return built


def _term(reference: Reference, term: Call | Interaction, network: Network) -> list[Built]:
    if isinstance(term, Interaction):
        if any(call.name in VALUED for call in calls(term)):
            raise InputError("only terms such as nodecov, nodematch and edgecov can interact")
    elif term.name == "offset":
        arguments = match_arguments(term, offset)
        built = build_valued(inner(arguments["term"]), network, reference)
        return fixed(built, arguments.get("coef"))
    elif term.name in VALUED:
        entry = VALUED[term.name]
        entry = entry._replace(construct=partial(entry.construct, reference))
        return constructed(entry, term, network)
    elif term.name not in CATALOGUE:
        hint = suggestion(term.name, [*VALUED, *CATALOGUE]) or " docs/valued.md lists the terms."
        raise InputError(f"there is no such term.{hint}")
    return _dyadic(reference, term, network)


def build_valued(formula: Formula, network: Network, reference: Reference) -> list[Built]:
    """The formula's terms on this network, as valued ones."""
    return build(formula, network, partial(_term, reference))
