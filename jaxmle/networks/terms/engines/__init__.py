"""The few kinds of change statistic that the named terms are built from.

Arrays with an entry per node, degree or partner count are padded to a bucket by their
constructors, so that networks of similar size share compiled code. A table by degree or partner
count may stop early: a count past its end reads its last row.
"""

from jaxmle.networks.terms.engines.combined import Sum, Within
from jaxmle.networks.terms.engines.degrees import Degree, DegreeProducts
from jaxmle.networks.terms.engines.pairs import DyadStates, Mutual
from jaxmle.networks.terms.engines.partners import Cycles, MatchedPairs, SharedPartners, Triangles
from jaxmle.networks.terms.engines.triads import Triads
from jaxmle.networks.terms.engines.weights import (
    Constant,
    Covariate,
    Difference,
    Match,
    Mixing,
    NodeEffects,
    Product,
)

__all__ = [
    "Constant",
    "Covariate",
    "Cycles",
    "Degree",
    "DegreeProducts",
    "Difference",
    "DyadStates",
    "Match",
    "MatchedPairs",
    "Mixing",
    "Mutual",
    "NodeEffects",
    "Product",
    "SharedPartners",
    "Sum",
    "Triads",
    "Triangles",
    "Within",
]
