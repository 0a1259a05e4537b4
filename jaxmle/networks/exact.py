"""The exact likelihood of an ERGM, where it is within reach."""

from typing import Any

from jaxmle.networks.family import GraphFamily
from jaxmle.networks.network import Network


def exact_form(family: GraphFamily, network: Network) -> Any:
    return None
