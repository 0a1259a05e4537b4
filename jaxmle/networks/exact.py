"""The exact likelihood of an ERGM, where it is within reach. All of this needs float64 on."""

import numpy as np

from jaxmle.core.exact import Form
from jaxmle.networks.dyad_tables import alike_nodes, independent_rows, logistic
from jaxmle.networks.enumeration import enumerated
from jaxmle.networks.family import GraphFamily
from jaxmle.networks.network import Network
from jaxmle.networks.rules import DyadicRule

MOST_CLASSES = 6000
"""Their pairs take a few seconds to go through."""


def countable(family: GraphFamily) -> bool:
    """Whether the constraints leave dyads independent, so that the graphs can be counted."""
    dyadic = all(isinstance(rule, DyadicRule) for rule in family.rules)
    return dyadic and not family.sampler.keeps_counts


def exact_form(family: GraphFamily, network: Network) -> Form | None:
    """A logistic regression if dyads are independent, or else a census if graphs are few."""
    if not countable(family):
        return None
    if family.taper is not None or not family.dyadic.all():
        return enumerated(family, network)
    classes = alike_nodes(family)
    if np.count_nonzero(classes.size) > MOST_CLASSES:
        return None
    return logistic(independent_rows(family, classes, network.unknown), family.empty)


def independent_log_normaliser(family: GraphFamily, eta: np.ndarray) -> float:
    """log Σ exp(η · s) over the graphs that the dyadic rules allow, with the dyadic terms alone.

    `eta` has an entry for every statistic. Ties that the rules freeze count towards s.
    """
    eta = np.asarray(eta, float)
    total = (eta * np.asarray(family.empty))[family.dyadic].sum()
    for rows in independent_rows(family, alike_nodes(family), np.zeros((0, 2), int)):
        log_odds = (eta[rows.columns] * rows.values).sum(1)
        total += np.where(
            rows.free, rows.dyads * np.logaddexp(0, log_odds), rows.ties * log_odds
        ).sum()
    return float(total)
