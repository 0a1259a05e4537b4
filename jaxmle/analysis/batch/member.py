"""One member of a batch, from its data to an estimate or the reason why there is none."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxmle.analysis.kinds import fitted
from jaxmle.analysis.results import Fit, Outcome
from jaxmle.core.errors import EstimationError, InputError, OutOfBudgetError
from jaxmle.core.family import Model, Problem
from jaxmle.core.xla import Held, in_lockstep, lockstep

TRACE = 64
"""The draws that a member keeps of each chain, for its diagnostics."""


class Job(NamedTuple):
    """A member that is yet to be fitted, unless a device has found its `outcome`."""

    label: Hashable
    data: Any
    problem: Problem
    seed: int
    digest: bytes
    marks: np.ndarray | None
    """If there is a checkpoint, which knows the member by these and its digest."""
    outcome: Outcome | None = None
    device: Any = None
    """Where to fit it, if not on the host."""


class Member(NamedTuple):
    """What a batch keeps of one fit."""

    label: Hashable
    status: str
    message: str = ""
    names: tuple[str, ...] = ()
    values: np.ndarray = np.zeros((3, 0))
    """Rows of coefficients, standard errors and Monte Carlo errors, in the order of `names`."""
    outcome: Outcome | None = None
    description: str = ""
    data: Any = None


@contextmanager
def on_host() -> Iterator[None]:
    """Compute on this process's CPU, which is far quicker than an accelerator at a single fit."""
    if not in_lockstep():  # needless settings would hide the code that `fit` has compiled
        yield
        return
    with jax.default_device(jax.local_devices(backend="cpu")[0]), lockstep(False):
        yield


def thinned(trace: Held) -> Held:
    """At most `TRACE` evenly spaced draws of each chain."""
    return trace[:, :: -(-trace.shape[1] // TRACE)]


def kept(label: Hashable, fit: Fit) -> Member:
    """The member that has this fit."""
    outcome = fit.outcome
    if outcome.trace is not None:
        outcome = outcome._replace(trace=thinned(outcome.trace).copy())
    values = np.array([fit.coef, fit.stderr, fit.mc_stderr])
    problem = fit.problem
    return Member(
        label, fit.status, "", problem.names, values, outcome, problem.description, fit.data
    )


def reopened(model: Model, member: Member) -> Fit:
    """The fit of a member that has one."""
    assert member.outcome is not None
    problem = replace(model.bind(member.data), description=member.description)
    return fitted(model, member.data, problem, member.outcome)


def contained(label: Hashable, work: Callable[[], Any]) -> Any:
    """What `work` returns, or else a member that says why it failed."""
    try:
        return work()
    except OutOfBudgetError:
        advice = "it ran out of time, or of the steps that a member may take. Try it with jm.fit."
        return Member(label, OutOfBudgetError.status, advice)
    except EstimationError as error:
        return Member(label, error.status, str(error))
    except InputError as error:
        return Member(label, "invalid", str(error))
    except Exception as error:  # whatever it is, it must not cost the other members their results
        return Member(label, "error", f"{type(error).__name__}: {error}")
