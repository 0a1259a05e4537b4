"""Which class holds the results of each kind of model."""

from typing import Any

from jaxmle.analysis.results import Fit, Outcome
from jaxmle.core.family import Model, Problem


def fitted(model: Model, data: Any, problem: Problem, outcome: Outcome) -> Fit:
    """The results, with the methods that suit the model."""
    return Fit(model, data, problem, outcome)
