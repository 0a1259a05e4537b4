"""Exponential random graph models."""

from typing import Any

import numpy as np

from jaxmle.core.errors import InputError
from jaxmle.core.family import Model, Problem
from jaxmle.core.xla import padded
from jaxmle.networks.convert import as_network
from jaxmle.networks.family import GraphFamily
from jaxmle.networks.formula import Formula
from jaxmle.networks.graphs.layout import Layout
from jaxmle.networks.parser import parse
from jaxmle.networks.samplers.birth_death import BirthDeath
from jaxmle.networks.samplers.births import Births, Classes
from jaxmle.networks.terms.catalogue import build
from jaxmle.networks.terms.engines import Constant


class ERGM(Model):
    """The model p(graph) ∝ exp(θ · s(graph)), with the statistics s named by a formula.

    The formula is the right-hand side of one for R's `ergm`. It is parsed, never evaluated.

    >>> ERGM("edges + nodematch('Grade') + gwesp(0.5, fixed=TRUE)")
    ERGM("edges + nodematch('Grade') + gwesp(0.5, fixed=TRUE)")
    """

    def __init__(self, formula: str | Formula) -> None:
        if not isinstance(formula, str | Formula):
            raise InputError(
                f"a formula is text such as 'edges + triangle', not {type(formula).__name__}"
            )
        self.formula = parse(formula) if isinstance(formula, str) else formula

    def __repr__(self) -> str:
        return f'ERGM("{self.formula}")'

    def bind(self, data: Any) -> Problem:
        network = as_network(data)
        if network.dyads == 0:
            raise InputError("the network has no pair of nodes that could be tied")
        if len(network.unknown) or network.first_mode is not None:
            raise InputError("networks with unknown ties or with two modes cannot be fitted yet")
        built = build(self.formula, network)
        terms = tuple(part.term for part in built)
        names = tuple(name for part in built for name in part.names)
        ties = len(network.ties)
        fits_density = any(isinstance(term, Constant) for term in terms)
        family = GraphFamily(
            terms,
            empty=np.concatenate([np.zeros(len(part.names)) + part.empty for part in built]),
            nodes=np.int32(network.size),
            ties=padded(network.ties, least=256),
            tie_count=np.int32(ties),
            most_ties=np.int32(3 * ties + 512 if fits_density else 2**31 - 1),
            classes=Classes.of(terms, network.size, np.clip(6 * ties**0.5, 32, 512)),
            births=Births.of(terms, network.directed),
            sampler=BirthDeath(),
            layout=Layout.of(network),
        )
        kind = "directed" if network.directed else "undirected"
        description = f"ERGM, {kind}: {network.size:,} nodes, {ties:,} ties"
        return Problem(family, names, names, description)
