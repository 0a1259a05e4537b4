"""Fit a model to each of many data sets."""

import os
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sized
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxmle.analysis.arguments import checked_model, checked_seed, deadline_after, positive
from jaxmle.analysis.batch.checkpoint import Checkpoint, fingerprint
from jaxmle.analysis.batch.member import Member, contained, kept, own_seed
from jaxmle.analysis.batch.results import Fits
from jaxmle.analysis.fit import METHODS, fit
from jaxmle.analysis.progress import Progress
from jaxmle.analysis.threads import as_member, cores
from jaxmle.core.errors import InputError
from jaxmle.core.family import Model, Problem
from jaxmle.networks.covariates import is_graph, is_sparse
from jaxmle.networks.network import Network


class Job(NamedTuple):
    """A member that is yet to be fitted."""

    label: Hashable
    data: Any
    problem: Problem
    seed: int
    fingerprint: str


def fit_each(
    model: Model,
    datasets: Any,
    *,
    seed: int = 0,
    precision: float = 0.05,
    method: str = "auto",
    init: Any = None,
    max_time: float | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    progress: bool | None = None,
) -> Fits:
    """Fit `model` to each data set. A member that fails gets a status, and the rest go on.

    A member's result depends on the seed and its own data alone. Data sets of similar size share
    their compiled code.

    Args:
        datasets: A mapping from labels to data sets, or any iterable of them, which is labelled
            0, 1, ... and read a few at a time.
        precision, method, init: As for `fit`.
        max_time: Seconds for each member.
        checkpoint: A file that gets each member as it finishes. Call again with the same
            arguments to go on after an interruption.

    >>> import jaxmle as jm
    >>> nets = [jm.Network([(0, 1)], size=size) for size in (3, 4)]
    >>> jm.fit_each(jm.ERGM("edges"), nets).coef.round(3)
       edges
    0 -0.693
    1 -1.609
    """
    model, seed, labelled = checked_model(model), checked_seed(seed), _labelled(datasets)
    deadline_after(max_time)
    if not 1e-4 <= positive("precision", precision) <= 1 or method not in METHODS:
        raise InputError(f"precision must lie between 0.0001 and 1, and method be in {METHODS}")
    options = {"precision": precision, "method": method, "init": init, "max_time": max_time}
    members: dict[Hashable, Member | None] = {}
    with ExitStack() as stack:
        file = None
        if checkpoint is not None:
            settings = f"seed={seed}, precision={precision:g}, method={method}"
            file = stack.enter_context(Checkpoint(checkpoint, settings))
        bar = stack.enter_context(Progress(progress))
        bar.begin_batch(len(datasets) if isinstance(datasets, Sized) else None)

        def record(member: Member) -> None:
            members[member.label] = member
            bar.advance(1)

        def jobs() -> Iterator[Job]:
            for label, data in labelled:
                if label in members:
                    raise InputError(f"two data sets have the label {label!r}")
                members[label] = None  # holds its place in the order
                job = contained(label, partial(_job, model, label, data, seed, file is not None))
                if isinstance(job, Member):
                    record(job)
                elif file and (stored := file.find(label, job.fingerprint)):
                    record(stored._replace(data=job.data))
                else:
                    yield job

        def alone(job: Job) -> Member:
            return kept(job.label, fit(model, job.data, seed=job.seed, progress=False, **options))

        for job, member in stack.enter_context(closing(_in_threads(alone, jobs()))):
            if file:
                file.add(member, job.fingerprint)
            record(member)
    if not members:
        raise InputError("datasets is empty, so there is nothing to fit")
    return Fits(model, [member for member in members.values() if member is not None])


def _labelled(datasets: Any) -> Iterable[tuple[Hashable, Any]]:
    if isinstance(datasets, Mapping | pd.Series):
        return datasets.items()
    single = isinstance(datasets, Network | pd.DataFrame | str | bytes)
    if single or is_graph(datasets) or is_sparse(datasets) or not isinstance(datasets, Iterable):
        raise InputError(
            f"datasets must be a list, a dict or an iterator of data sets, not a "
            f"{type(datasets).__name__}. To fit one data set, call jm.fit."
        )
    return enumerate(datasets)


def _job(model: Model, label: Hashable, data: Any, seed: int, stored: bool) -> Job:
    problem = model.bind(data)
    # An iterator may go on to change the object that it yielded.
    data = np.array(data) if problem.data is None else problem.data
    mark = fingerprint(problem) if stored else ""
    return Job(label, data, problem, own_seed(seed, problem), mark)


def _in_threads(work: Callable[[Job], Member], jobs: Iterable[Job]) -> Iterator[tuple[Job, Member]]:
    """The members as they finish, each worked out by one thread."""
    stop, running = threading.Event(), set[Future[tuple[Job, Member]]]()

    def run(job: Job) -> tuple[Job, Member]:
        with as_member(stop):
            return job, contained(job.label, partial(work, job))

    with ThreadPoolExecutor(cores()) as pool:
        try:
            for job in jobs:
                running.add(pool.submit(run, job))
                patience = None if len(running) >= 2 * cores() else 0
                done, running = wait(running, patience, FIRST_COMPLETED)
                yield from (future.result() for future in done)
            while running:
                done, running = wait(running, None, FIRST_COMPLETED)
                yield from (future.result() for future in done)
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
