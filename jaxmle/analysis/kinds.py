"""Which class holds the results of each kind of model."""

from typing import Any

from jaxmle.analysis.populations.model import Pooled
from jaxmle.analysis.populations.pooled_fit import PooledFit
from jaxmle.analysis.results import Fit, Outcome
from jaxmle.analysis.spins.pairwise import IsingFit, PairwiseFit
from jaxmle.analysis.spins.results import RowFit
from jaxmle.analysis.valued.results import HurdleFit, ValuedFit
from jaxmle.core.family import Model, Problem
from jaxmle.core.rows import RowProblem
from jaxmle.networks.ergm import ERGM
from jaxmle.spins.ising import Ising
from jaxmle.spins.model import PairwiseModel


def fitted(model: Model, data: Any, problem: Problem, outcome: Outcome) -> Fit:
    """The results, with the methods that suit the model."""
    if isinstance(model, Pooled):
        return PooledFit(model, data, problem, outcome)
    if isinstance(model, ERGM) and model.reference is not None:
        return (HurdleFit if model.is_hurdle else ValuedFit)(model, data, problem, outcome)
    if isinstance(problem, RowProblem):
        kind = PairwiseFit if isinstance(model, PairwiseModel) else RowFit
        return (IsingFit if isinstance(model, Ising) else kind)(model, data, problem, outcome)
    return Fit(model, data, problem, outcome)
