"""Fit a model to each of many data sets."""

import os
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from functools import partial
from operator import length_hint
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh

from jaxmle.analysis.arguments import Options, checked_model, checked_seed, deadline_after
from jaxmle.analysis.batch.checkpoint import Checkpoint
from jaxmle.analysis.batch.datasets import Matrices, labelled
from jaxmle.analysis.batch.identity import digest, marks, name_of, own_seed
from jaxmle.analysis.batch.member import Job, Member, contained, kept, on_host
from jaxmle.analysis.batch.results import Fits
from jaxmle.analysis.batch.together import in_chunks
from jaxmle.analysis.fit import check_options
from jaxmle.analysis.kinds import fitted
from jaxmle.analysis.progress import Progress
from jaxmle.analysis.routes import estimate
from jaxmle.analysis.threads import as_member, cores
from jaxmle.analysis.valued import fitting as valued
from jaxmle.core.errors import InputError
from jaxmle.core.family import Model
from jaxmle.core.xla import in_lockstep
from jaxmle.networks.ergm import ERGM
from jaxmle.sampling.mesh import checked_mesh


def fit_each(
    model: Model,
    datasets: Any,
    *,
    seed: int = 0,
    precision: float = 0.05,
    method: str = "auto",
    init: Any = None,
    penalty: Any = None,
    max_time: float | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    mesh: Mesh | None = None,
    progress: bool | None = None,
) -> Fits:
    """Fit `model` to each data set. A member that fails gets a status, and the rest go on.

    A member's result depends on the seed and its own data alone. Data sets of similar size share
    their compiled code. Matrices are all read as directed, or all as undirected, as most of them
    are; of an iterator, as the first is.

    Args:
        datasets: A mapping from labels to data sets, or any iterable of them, which is labelled
            0, 1, ... and read a few at a time.
        precision, method, init, penalty: As for `fit`.
        max_time: Seconds for each member that is fitted by itself, on the CPU.
        checkpoint: A file that gets each member as it finishes. Call again with the same
            arguments to go on after an interruption.
        mesh: Devices that share the members. Under `jax.distributed`, every process makes the
            same call and gets all the results.

    >>> import jaxmle as jm
    >>> nets = [jm.Network([(0, 1)], size=size) for size in (3, 4)]
    >>> jm.fit_each(jm.ERGM("edges"), nets).coef.round(3)
       edges
    0 -0.693
    1 -1.609
    """
    model, seed, pairs = checked_model(model), checked_seed(seed), labelled(datasets)
    check_options(precision, method)
    deadline_after(max_time)
    if not (penalty is None or callable(penalty)):
        raise InputError(f"penalty must be a function of the coefficients, not {penalty!r}")
    options = Options(precision, method, init, penalty)
    if mesh is None and in_lockstep():
        mesh = Mesh(list(jax.numpy.zeros(()).devices()), ("members",))  # the default device
    mesh = None if mesh is None else checked_mesh(mesh)
    matrices = Matrices(datasets, model.reference is not None) if isinstance(model, ERGM) else None
    members: dict[Hashable, Any] = {}
    with ExitStack() as stack:
        file = None
        if checkpoint is not None:
            settings = f"{name_of(model)}, seed={seed}, precision={precision:g}, method={method}"
            shared = mesh is not None and mesh.is_multi_process
            file = stack.enter_context(Checkpoint(checkpoint, settings, shared))
        bar = stack.enter_context(Progress(progress))
        bar.begin_batch(length_hint(datasets) or None)

        def record(member: Member) -> None:
            members[member.label] = member
            bar.advance(1)

        def prepared(label: Hashable, data: Any) -> Job:
            with on_host():
                problem = model.bind(data if matrices is None else matrices.read(data))
                known_by = marks(problem, penalty) if file else None
            # An iterator may go on to change the object that it yielded.
            data = np.array(data) if problem.data is None else problem.data
            own = digest(model, data)
            return Job(label, data, problem, own_seed(seed, own), own, known_by)

        def jobs() -> Iterator[Job]:
            for label, data in pairs:
                members[label] = None  # holds its place in the order
                job = contained(label, partial(prepared, label, data))
                if isinstance(job, Member):
                    record(job)
                elif file and (stored := file.find(job)):
                    record(stored)
                else:
                    yield job

        def finish(job: Job) -> None:
            with on_host() if job.device is None else jax.default_device(job.device):
                member = contained(job.label, partial(_member, model, job, options, max_time))
            if file:
                file.add(job, member)
            record(member)

        _in_threads(finish, jobs() if mesh is None else in_chunks(jobs(), options, mesh))
    if not members:
        raise InputError("datasets is empty, so there is nothing to fit")
    return Fits(model, list(members.values()))


def _member(model: Model, job: Job, options: Options, max_time: float | None) -> Member:
    if job.outcome is None:
        deadline = deadline_after(max_time)
        with Progress(False) as bar:
            result = estimate(model, job.data, job.problem, options, job.seed, deadline, bar)
    else:
        with jax.enable_x64(True):
            valued.check(job.problem, job.outcome)
        result = fitted(model, job.data, job.problem, job.outcome)
    return kept(job.label, result)


def _in_threads(work: Callable[[Job], None], jobs: Iterable[Job]) -> None:
    """Do each job on one thread. Jobs are taken only as threads come free."""
    stop, running = threading.Event(), set[Future[None]]()

    def run(job: Job) -> None:
        with as_member(stop):
            work(job)

    def wait_for_all_but(most: int) -> None:
        while len(running) > most:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                running.remove(future)
                future.result()

    with ThreadPoolExecutor(cores()) as pool:
        try:
            for job in jobs:
                running.add(pool.submit(run, job))
                wait_for_all_but(2 * cores())
            wait_for_all_but(0)
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
