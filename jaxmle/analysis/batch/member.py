"""One member of a batch, from its data to an estimate or the reason why there is none."""

import hashlib
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxmle.analysis.kinds import fitted
from jaxmle.analysis.results import Fit, Outcome
from jaxmle.core.errors import EstimationError, InputError, OutOfBudgetError
from jaxmle.core.family import Model, Problem

TRACE = 64
"""The draws that a member keeps of each chain, for its diagnostics."""


class Member(NamedTuple):
    """What a batch keeps of one fit."""

    label: Hashable
    status: str
    message: str = ""
    names: tuple[str, ...] = ()
    values: np.ndarray = np.zeros((3, 0))
    """Rows of coefficients, standard errors and Monte Carlo errors, in the order of `names`."""
    outcome: Outcome | None = None
    data: Any = None


def digest(problem: Problem) -> bytes:
    """A hash of the arrays that hold a model's data."""
    total = hashlib.sha256()
    for leaf in jax.tree.leaves(problem.family):
        total.update(np.asarray(leaf).tobytes())
    return total.digest()


def own_seed(seed: int, problem: Problem) -> int:
    """A seed that goes by the data, so that members' errors are independent of their places."""
    return int.from_bytes(hashlib.sha256(seed.to_bytes(8) + digest(problem)).digest()[:7])


def kept(label: Hashable, fit: Fit) -> Member:
    """The member that has this fit."""
    outcome = fit.outcome
    if outcome.trace is not None:
        every = -(-outcome.trace.shape[1] // TRACE)
        outcome = outcome._replace(trace=outcome.trace[:, ::every].copy())
    values = np.array([fit.coef, fit.stderr, fit.mc_stderr])
    return Member(label, fit.status, "", fit.problem.names, values, outcome, fit.data)


def reopened(model: Model, member: Member) -> Fit:
    """The fit of a member that has one."""
    assert member.outcome is not None
    return fitted(model, member.data, model.bind(member.data), member.outcome)


def contained(label: Hashable, work: Callable[[], Any]) -> Any:
    """What `work` returns, or else a member that says why it failed."""
    try:
        return work()
    except OutOfBudgetError:
        advice = "it took more than a member may. Fit it by itself, with jm.fit."
        return Member(label, OutOfBudgetError.status, advice)
    except EstimationError as error:
        return Member(label, error.status, str(error))
    except InputError as error:
        return Member(label, "invalid", str(error))
    except Exception as error:  # whatever it is, it must not cost the other members their results
        return Member(label, "error", f"{type(error).__name__}: {error}")
