"""Explain why a search ended without an estimate."""

import numpy as np

from jaxmle.analysis.driver import Run
from jaxmle.core.errors import BoundaryError, DegenerateError, EstimationError, OutOfBudgetError
from jaxmle.core.family import Problem
from jaxmle.core.status import Code


def failure(problem: Problem, run: Run) -> EstimationError:
    """The error for a search that did not converge."""
    status = Code(int(run.search.status))
    if status == Code.out_of_budget:
        return OutOfBudgetError(
            f"time ran out after {run.steps:,} steps. To go on, pass this error's `state` to `fit` "
            "as `init`, with a larger `max_time`.",
            run,
        )
    if status == Code.boundary:
        share = np.linalg.norm(run.search.flat, axis=1) / np.linalg.norm(run.task.units, axis=1)
        names = ", ".join(np.array(problem.names)[share > 1e-4])
        return BoundaryError(
            f"there is no finite estimate for {names}: the observed statistics are as extreme as "
            "they can be, or they are linearly dependent. Leave out or merge those terms."
        )
    return DegenerateError("the model is degenerate: no coefficients make it resemble the data.")
