"""From a problem whose data are rows to an outcome or an error. It needs float64 on."""

import math
import time
from functools import partial
from typing import Any

import numpy as np

from jaxmle.analysis.arguments import Options
from jaxmle.analysis.collinear import collinear_error
from jaxmle.analysis.exact import attempt
from jaxmle.analysis.progress import Progress
from jaxmle.analysis.results import Outcome
from jaxmle.core.errors import DegenerateError, InputError, OutOfBudgetError
from jaxmle.core.rows import Origin, Penalty, RowProblem
from jaxmle.estimation import paths
from jaxmle.estimation.exact import DependentError
from jaxmle.estimation.local import Estimate
from jaxmle.estimation.matrix_free import NoMaximumError, RowSearch, on_faces
from jaxmle.estimation.summed import ExactRows, Found, within_reach
from jaxmle.sampling.lanes import SplitError

SPLIT = (
    "the model is degenerate: its chains stay in separate modes even with tempering, so their "
    "draws would not be from the model."
)


class Watch:
    """Counts the updates of single sites, shows them, and stops a run at its deadline."""

    def __init__(self, deadline: float = math.inf, progress: Progress | None = None) -> None:
        self.steps, self._deadline, self._progress = 0, deadline, progress
        if progress is not None:
            progress.begin_round(0)

    def __call__(self, steps: int) -> None:
        self.steps += steps
        if self._progress is not None:
            self._progress.advance(steps)
        if time.monotonic() > self._deadline:
            raise OutOfBudgetError(f"time ran out after {self.steps:,} steps. Raise `max_time`.")


def searcher(problem: RowProblem, seed: int, watch: Watch) -> paths.Searcher:
    """What makes chains for some rows of the problem."""
    return partial(RowSearch, problem.design, random=np.random.default_rng(seed), watch=watch)


def estimate(
    problem: RowProblem, options: Options, seed: int, deadline: float, progress: Progress
) -> Outcome | None:
    """By sums over all states, or by many chains side by side, where one of those applies."""
    exact = options.method != "mcmc" and within_reach(problem.design, problem.codes)
    if options.method == "exact" and not exact:
        raise InputError(
            f"the exact likelihood is out of reach ({problem.description}). It needs at most about "
            "a million possible rows, as with 20 binary items, and few missing answers in each. "
            "Use method='auto'."
        )
    # These need the few long chains of the general search, which knows no lasso.
    general = any(x is not None for x in (options.target, options.penalty, options.optimizer))
    if general and (problem.choice or problem.penalty.lasso):
        raise InputError(
            "a lasso or a chosen penalty cannot be combined with target=, penalty= or optimizer="
        )
    if general or not (exact or problem.side_by_side):
        return attempt(problem, options)
    watch = Watch(deadline, progress)
    return maximum(problem, exact, seed, options.precision, options.init, watch)


def maximum(
    problem: RowProblem, exact: bool, seed: int, precision: float, start: Any, watch: Watch
) -> Outcome:
    """Choose the penalty if that is asked for, and find the maximum."""
    design, codes, penalty = problem.design, problem.codes, problem.penalty
    origin, chains = design.origin(codes), searcher(problem, seed, watch)
    details: dict[str, Any] = {}
    loglik = None
    try:
        if problem.choice is not None:
            random = np.random.default_rng(seed)
            path = paths.path(
                design, codes, penalty, problem.choice, random, None if exact else chains
            )
            best = int(np.argmin(path.scores))
            penalty = penalty._replace(**{problem.choice.strength: float(path.strengths[best])})  # type: ignore[arg-type]
            start, details = path.thetas[best], path._asdict()
        penalised = bool(penalty.lasso or penalty.ridge)
        if not exact and not penalised:
            origin = on_faces(origin, design.faces(codes))
        start = (
            origin.theta if start is None else np.where(origin.runaway == 0, start, origin.theta)
        )
        if exact:
            summed = ExactRows(design, codes)
            found = summed.estimate(penalty, origin, start)
            loglik = len(codes) * summed.value(found.theta)
        else:
            found = _sampled(chains(codes, origin), start, penalty, precision)
    except DependentError as error:
        raise collinear_error([problem.names[k] for k in error.positions]) from None
    except SplitError:
        raise DegenerateError(f"{SPLIT} {problem.advice}") from None
    except NoMaximumError as error:
        names = ", ".join(problem.names[k] for k in error.positions)
        raise DegenerateError(
            f"the likelihood seems to have no single finite maximum: {names} did not settle. "
            f"{problem.advice}"
        ) from None
    runaway = _under(penalty, origin, found) if penalised else found.runaway
    details |= {"lasso": penalty.lasso, "ridge": penalty.ridge}
    errors = Estimate(found.theta, found.cov, found.mc_cov)
    return Outcome(errors, runaway, watch.steps, None, loglik, penalised, details)


def _sampled(search: RowSearch, start: np.ndarray, penalty: Penalty, precision: float) -> Found:
    search.theta = start
    try:
        return search.estimate(penalty, precision)
    except OutOfBudgetError as error:
        advice = "To go on, pass this error's `state` to `fit` as `init`."
        raise OutOfBudgetError(f"{error} {advice}", search.theta) from None


def _under(penalty: Penalty, origin: Origin, found: Found) -> np.ndarray:
    """A penalty puts at zero what the data say nothing about."""
    return np.where((penalty.weights > 0) & ~origin.free, 0, found.runaway)
