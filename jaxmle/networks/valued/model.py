"""Join an ERGM that has a reference to a weighted network."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from jaxmle.core.errors import InputError
from jaxmle.core.family import Problem
from jaxmle.networks.coefficients import Offset
from jaxmle.networks.convert import as_network
from jaxmle.networks.formula import Formula
from jaxmle.networks.network import Network
from jaxmle.networks.terms.catalogue import Built, labelled
from jaxmle.networks.valued.assembly import assemble
from jaxmle.networks.valued.engines import Power
from jaxmle.networks.valued.hurdle import Hurdle, LogWeights, Spread
from jaxmle.networks.valued.references import FACTORIAL, LINEAR, LogNormal, reference_of
from jaxmle.networks.valued.terms import build_valued, is_valued, summed, without_form


def weighted(data: Any) -> Network:
    """The data as a network with known weights."""
    network = as_network(data, weight=True)
    if network.dyads == 0:
        raise InputError("the network has no pair of nodes that could be tied")
    if len(network.unknown):
        raise InputError(
            "a valued model needs every weight, but those of "
            f"{network.space.named(network.unknown)} are unknown. Fill them in, or leave out "
            "their nodes."
        )
    return network if len(network.ties) else network.with_ties(network.ties, [])


def halves(formula: Formula) -> tuple[Formula, Formula]:
    """A hurdle model's terms for which ties there are, and for their log weights."""
    presence = tuple(without_form(term) for term in formula.terms if not is_valued(term))
    weights = tuple(filter(is_valued, formula.terms))
    if not (presence and weights):
        raise InputError(
            "a hurdle model needs binary terms, for which ties there are, and valued ones, for "
            "their log weights, as in edges + nodematch('x') + sum + nodematch('x', form='sum')"
        )
    return Formula(presence), Formula(weights)


def valued_problem(
    formula: Formula,
    named: Formula,
    network: Network,
    filled: Callable[[list[Built]], Sequence[Built]],
) -> Problem:
    """The problem of the weights, under the `named` reference. `filled` completes the offsets."""
    reference = reference_of(named)
    values = reference.values(network, str(named))
    built = list(filled(build_valued(formula, network, reference)))
    for part in built:
        if isinstance(part.link, Offset) and np.isinf(part.link.eta).any():
            raise InputError(f"{part.names[0]}: the offset of a valued term must be finite")
    if isinstance(reference, LogNormal):
        built.append(summed("sum2", Power(2.0))._replace(link=Spread(), parameters=["sigma"]))
    family = assemble(network, values, built, reference)
    names, statistics, offsets = labelled(built)
    kind = (
        "two-mode" if network.first_mode is not None else "un" * (not network.directed) + "directed"
    )
    description = (
        f"Valued ERGM ({named}), {kind}: {network.size:,} nodes, {len(network.ties):,} ties"
    )
    advice = _advice(built, family.growths, reference.bounds[1] == np.inf)
    return Problem(
        family, names, statistics, description, offsets, data=network, advice=advice, kind="valued"
    )


def _advice(built: Sequence[Built], growths: Sequence[Any], unbounded: bool) -> str:
    """What may be wrong if there is no estimate."""
    least = FACTORIAL if growths[-1] else LINEAR
    steep = [
        part.names[0]
        for part, growth in zip(built, growths, strict=False)
        if any(order >= least and np.any(rate) for order, rate in growth.items())
        and not isinstance(part.link, Spread)
    ]
    milder = (
        "Use milder terms: nonzero and sum(pow=0.5) for the spread of the weights, "
        "mutual(form='min'), nodecovar(TRUE, 'sqrt') and the default transitiveweights"
    )
    if not unbounded:
        return f"{milder}."
    cause = f", as a large coefficient of {' or '.join(steep)} makes them" if steep else ""
    return (
        f"The model cannot be normalised where weights can grow without end{cause}. {milder}. "
        "Or change the reference: Geometric has a longer tail than Poisson, Binomial(trials) has "
        "a bound, and LogNormal suits weights that span orders of magnitude."
    )


@dataclass(frozen=True, kw_only=True)
class HurdleProblem(Problem):
    """A hurdle model's problem, with those of which ties there are and of their log weights."""

    kind: str = "hurdle"
    presence: Problem
    weights: Problem


def joined(presence: Problem, weights: Problem) -> HurdleProblem:
    """The problem of a hurdle model, from those of its parts."""
    assert isinstance(weights.family, LogWeights)
    moved = {len(presence.names) + k: value for k, value in weights.offsets.items()}
    return HurdleProblem(
        family=Hurdle(presence.family, weights.family),
        names=presence.names + weights.names,
        statistic_names=presence.statistic_names + weights.statistic_names,
        description=f"Log-normal hurdle {presence.description}",
        offsets={**presence.offsets, **moved},
        data=weights.data,
        advice=presence.advice,
        presence=presence,
        weights=weights,
    )
