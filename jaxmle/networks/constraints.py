"""Constraints on the graphs that a model ranges over."""

from typing import NamedTuple

from jaxmle.core.errors import InputError
from jaxmle.networks.formula import Formula
from jaxmle.networks.network import Network
from jaxmle.networks.rules import Rule
from jaxmle.networks.samplers.sampler import GraphSampler


class Constrained(NamedTuple):
    """What constraints come to on one network."""

    rules: tuple[Rule, ...] = ()
    sampler: GraphSampler | None = None
    """A sampler whose moves keep the constraints that no single toggle can keep."""


def constrain(formula: Formula, network: Network) -> Constrained:
    """Check the network against the constraints, and say how to keep them."""
    raise InputError("constraints are not supported yet")
