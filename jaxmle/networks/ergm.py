"""Exponential random graph models."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any

import numpy as np

from jaxmle.core.errors import InputError, suggestion
from jaxmle.core.family import Model, Problem
from jaxmle.core.xla import padded
from jaxmle.networks.coefficients import Free, Offset
from jaxmle.networks.constraints import Constrained, constrain
from jaxmle.networks.convert import as_network
from jaxmle.networks.exact import exact_form
from jaxmle.networks.family import GraphFamily
from jaxmle.networks.formula import Formula
from jaxmle.networks.graphs.layout import Layout
from jaxmle.networks.network import Network
from jaxmle.networks.parser import parse
from jaxmle.networks.rules import Across, DyadicRule
from jaxmle.networks.samplers.birth_death import BirthDeath
from jaxmle.networks.samplers.births import Births, Classes
from jaxmle.networks.samplers.glauber import Glauber
from jaxmle.networks.samplers.sampler import GraphSampler
from jaxmle.networks.terms.catalogue import Built, build
from jaxmle.networks.terms.engines import Constant
from jaxmle.networks.terms.geometric import SHOWN
from jaxmle.networks.terms.term import DyadicTerm

SAMPLERS = {"birth-death": BirthDeath(), "glauber": Glauber()}


@dataclass(frozen=True, repr=False)
class ERGM(Model):
    """The model p(graph) ∝ exp(θ · s(graph)), with the statistics s named by a formula.

    Args:
        formula: The right-hand side of a formula for R's `ergm`. It is parsed, never evaluated.
        constraints: Limits on the graphs, such as "bd(maxout=4)".
        offset_coef: The coefficients of the `offset(...)` terms that do not state their own.
        sampler: "birth-death", or "glauber" for the textbook's much slower heat bath.

    >>> ERGM("edges + nodematch('Grade') + gwesp(0.5, fixed=TRUE)")
    ERGM("edges + nodematch('Grade') + gwesp(0.5, fixed=TRUE)")
    """

    formula: Any
    _: KW_ONLY
    constraints: Any = None
    offset_coef: Any = ()
    sampler: str = "birth-death"

    def __post_init__(self) -> None:
        object.__setattr__(self, "formula", _formula("formula", self.formula))
        if self.constraints is not None:
            object.__setattr__(self, "constraints", _formula("constraints", self.constraints))
        given = np.atleast_1d(self.offset_coef)
        if given.dtype.kind not in "iuf" or given.ndim > 1 or np.isnan(given).any():
            raise InputError(f"offset_coef must be numbers, not {self.offset_coef!r}")
        object.__setattr__(self, "offset_coef", tuple(given.astype(float).tolist()))
        if self.sampler not in SAMPLERS:
            hint = suggestion(str(self.sampler), SAMPLERS)
            raise InputError(f"the samplers are {list(SAMPLERS)}, not {self.sampler!r}.{hint}")

    def __repr__(self) -> str:
        plain = ERGM(self.formula)
        options = [
            f", {name}={str(value) if isinstance(value, Formula) else value!r}"
            for name, value in vars(self).items()
            if value != getattr(plain, name)
        ]
        return f'ERGM("{self.formula}"{"".join(options)})'

    def summary(self, data: Any) -> Problem:
        network = as_network(data)
        built = [
            part.shown(min(SHOWN, network.size)) if part.shown else part._replace(link=None)
            for part in build(self.formula, network)
        ]
        return _problem(network, built, Constrained(), SAMPLERS["glauber"])

    def bind(self, data: Any) -> Problem:
        network = as_network(data)
        if network.dyads == 0:
            raise InputError("the network has no pair of nodes that could be tied")
        if len(network.unknown):
            raise InputError("networks with unknown ties cannot be fitted yet")
        built = _with_offsets(build(self.formula, network), self.offset_coef)
        limits = Constrained() if self.constraints is None else constrain(self.constraints, network)
        return _problem(network, built, limits, limits.sampler or SAMPLERS[self.sampler])


def _formula(name: str, value: Any) -> Formula:
    if not isinstance(value, str | Formula):
        raise InputError(f"{name} must be text such as 'edges', not {type(value).__name__}")
    return parse(value) if isinstance(value, str) else value


def _with_offsets(built: Sequence[Built], given: Sequence[float]) -> list[Built]:
    """Fill in the coefficients that offsets leave open."""
    left, filled, names = list(given), [], []
    for part in built:
        if isinstance(part.link, Offset):
            eta = np.array(part.link.eta)
            for k in np.flatnonzero(np.isnan(eta)):
                names.append(part.names[k])
                eta[k] = left.pop(0) if left else np.nan
            part = part._replace(link=Offset(eta))
        filled.append(part)
    if len(names) != len(given):
        raise InputError(
            f"offset_coef has {len(given)} values, but {len(names)} offsets need one"
            f"{': ' * bool(names)}{', '.join(names)}. "
            "Write offset(edges, coef=2), or ERGM(..., offset_coef=[2])."
        )
    return filled


def _problem(
    network: Network, built: Sequence[Built], limits: Constrained, sampler: GraphSampler
) -> Problem:
    terms, rules, ties = tuple(part.term for part in built), limits.rules, len(network.ties)
    if network.first_mode is not None:
        rules += (Across(padded(network.first_mode)),)
    guides = [term for term in terms if isinstance(term, DyadicTerm)]
    guides += [rule for rule in rules if isinstance(rule, DyadicRule) and rule.blockwise]
    keys = [key for guide in guides for key in guide.node_keys()]
    fits_density = any(isinstance(part.term, Constant) and part.link is None for part in built)
    family = GraphFamily(
        terms,
        links=tuple(part.link or Free(len(part.names)) for part in built),
        rules=rules,
        taper=None,
        empty=np.concatenate([np.zeros(len(part.names)) + part.empty for part in built]),
        nodes=np.int32(network.size),
        ties=padded(network.ties, least=256),
        tie_count=np.int32(ties),
        most_ties=np.int32(3 * ties + 512 if fits_density else 2**31 - 1),
        classes=Classes.of(keys, network.size, np.clip(6 * ties**0.5, 32, 512)),
        births=Births.of(terms, network.directed),
        sampler=sampler,
        layout=Layout.of(network),
    )
    names: list[str] = []
    offsets: dict[int, float] = {}
    for part in built:
        if isinstance(part.link, Offset):
            offsets.update(enumerate(np.asarray(part.link.eta).tolist(), len(names)))
        names += part.parameters or part.names
    kind = (
        "two-mode" if network.first_mode is not None else "un" * (not network.directed) + "directed"
    )
    return Problem(
        family,
        tuple(names),
        tuple(name for part in built for name in part.names),
        f"ERGM, {kind}: {network.size:,} nodes, {ties:,} ties",
        offsets,
        partial(exact_form, family, network),
    )
