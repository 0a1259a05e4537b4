"""Run the solver's step from Python, which adds threads, growing arrays and a deadline."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array

from jaxmle.analysis.compiling import compile_together, signature
from jaxmle.analysis.progress import Progress
from jaxmle.analysis.threads import (
    Threads,
    affordable,
    copies,
    grouping,
    is_member,
    run_group,
    started,
)
from jaxmle.core.family import Family
from jaxmle.core.status import Code
from jaxmle.core.xla import lightly_compiled
from jaxmle.estimation import probes
from jaxmle.estimation import search as steps
from jaxmle.estimation.probes import Watch
from jaxmle.estimation.search import Round, Search, Task
from jaxmle.sampling.bits import Bits
from jaxmle.sampling.chains import Chain, schedule

MEMBER_SWEEPS = 300
"""For each effective draw that the precision needs. Most fits take under a tenth of this."""
MEMBER_STEPS = 3e7


class Run(NamedTuple):
    """All that a search needs to go on."""

    family: Family
    task: Task
    search: Search
    start: Any
    """The states of one group of chains at the data."""
    groups: Sequence[Chain]
    """The chains, in a batch for each thread."""
    last: Round | None = None
    """The latest round, of all chains."""
    interval: int = 0
    """The steps between its draws."""
    steps: int = 0
    lost: np.ndarray | None = None
    """The statistics of a distant state that outweighs the data, if one was found."""
    dominated: bool = False
    """Whether the family's extreme state does."""
    pushed: np.ndarray | None = None
    """The draws of the pushes, once the search has been probed."""
    names: tuple[str, ...] = ()
    """Of the coefficients, by which a run that is handed back is matched to its model."""

    @property
    def status(self) -> Code:
        return Code(int(self.search.status))

    @property
    def chains(self) -> int:
        return len(self.groups) * len(self.groups[0].bits.key)


def _begun(
    seed: Array,
    family: Family,
    target: Array | None,
    init: Array | None,
    precision: Array,
    groups: int,
    size: int,
) -> tuple[Task, Search, Any, list[Bits]]:
    key = jax.random.key(seed)
    task, search, start, bits = steps.begin(key, family, target, init, precision, groups * size)
    streams = [Bits(*(part[k * size : (k + 1) * size] for part in bits)) for k in range(groups)]
    return task, search, copies(start, size), streams


_begin = lightly_compiled(_begun, "groups", "size")
_tune = lightly_compiled(steps.tune)
_examined = lightly_compiled(steps.examined, "optimizer")
_update = lightly_compiled(steps.update, level=0)
_probes = lightly_compiled(probes.probes, "chains", level=0)
_review = lightly_compiled(probes.review, level=0)
_verdict = lightly_compiled(probes.verdict)


def _steps_of_a_fit(ahead: Any, optimizer: Any, *arguments: Any) -> None:
    """Name each compiled call of a fit to `ahead`, which returns the shapes of its results."""
    family, (groups, size) = arguments[1], arguments[-2:]
    tuning = ahead(_tune, family, np.zeros(family.parameters))
    bits = Bits(np.zeros((size, 2), np.uint32), np.zeros(size, np.uint32))
    chains = Chain(started.eval_shape(family, size), bits)
    intervals = np.zeros((size, steps.draws_per_chain(family, groups * size)), np.int32)
    _, part = ahead(run_group, family, tuning, chains, intervals)  # early: it is quickly traced
    task, search, *_ = ahead(_begin, *arguments)
    round_ = jax.tree.map(lambda leaf: leaf.update(shape=(groups * size, *leaf.shape[1:])), part)
    local = ahead(_examined, family, task, search, round_, optimizer)
    ahead(_update, family, task, search, round_, local)
    ahead(_probes, family, task, search, groups * size)
    ahead(_review, family, task, search, Watch(part, part.full, part.full, np.int32(0)), part)


def begin(
    family: Family,
    seed: int,
    target: np.ndarray | None,
    init: np.ndarray | None,
    precision: float,
    optimizer: Any = None,
) -> Run:
    """A search that has not drawn yet. Call it with float64 on."""
    family = jax.device_put(family)
    arguments = seed, family, target, init, np.float64(precision), *grouping()
    shape = signature(arguments), grouping(), optimizer
    compile_together(shape, lambda ahead: _steps_of_a_fit(ahead, optimizer, *arguments))
    task, search, start, streams = _begin(*arguments)
    return Run(family, task, search, start, [Chain(start, bits) for bits in streams])


def finish(run: Run, optimizer: Any, deadline: float, progress: Progress) -> Run:
    """Go on until there is a verdict or the clock passes `deadline`. Call it with float64 on."""
    with Threads(deadline, progress) as threads:
        budget = math.inf
        if is_member():
            budget = run.steps + member_budget(run.family, float(run.task.precision))
        while run.status == Code.out_of_budget and not threads.stopped.is_set():
            if run.steps > budget:
                break
            run = _round(run, optimizer, threads)
        if run.status in (Code.converged, Code.boundary):
            run = _probed(run, threads)
    return run


def member_budget(family: Family, precision: float) -> float:
    """The steps that a member of a batch may take: counted, so that no clock bears on a result."""
    draws = float(family.observations) / precision**2 + 12 * family.parameters
    return max(MEMBER_SWEEPS * draws * float(family.sweep) * family.cost, MEMBER_STEPS)


def _round(run: Run, optimizer: Any, threads: Threads) -> Run:
    family, task, search, start, groups = run[:5]
    tuning, interval = _tune(family, search.psi), int(search.interval)
    intervals = schedule(int(search.burn_in), interval, steps.draws_per_chain(family, run.chains))
    if search.restart:
        groups = [Chain(start, group.bits) for group in groups]
    total = run.chains * int(intervals.sum(dtype=np.int64))
    threads.progress.begin_round(total)
    results = list(threads.map(partial(threads.run, family, tuning, intervals), groups))
    if threads.stopped.is_set():
        return run
    groups, parts = zip(*results, strict=True)
    round_ = Round(*map(np.concatenate, zip(*parts, strict=True)))
    if round_.full.any() and not round_.escaped.any() and affordable(family.enlarged()):
        family = family.enlarged()
        start = started(family, run.chains // len(groups))
        groups = [Chain(start, group.bits) for group in groups]
    else:
        local = _examined(family, task, search, round_, optimizer)
        task, search = _update(family, task, search, round_, local)
    return Run(
        family, task, search, start, groups, round_, interval, run.steps + total * family.cost
    )


def _probed(run: Run, threads: Threads) -> Run:
    """The run with its final status, once chains have been pushed away and given time to return."""
    family, task, search = run[:3]
    plan = jax.device_get(_probes(family, task, search, run.chains))
    home = _tune(family, search.psi)
    active = np.arange(run.chains // len(run.groups)) <= plan.thorough

    def probe(k: int) -> tuple[Any, np.ndarray | None]:
        """The draws of one push, and the statistics of a chain that it lost."""
        tuning, chains = _tune(family, plan.thetas[k]), run.groups[k % len(run.groups)]
        chains, seen = threads.run(family, tuning, plan.push, chains, active)
        watch = Watch.of(seen, active)
        while watch.undecided():
            chains, seen = threads.run(family, home, plan.wait, chains, watch.away)
            watch = jax.device_get(_review(family, task, search, watch, seen))
        return watch.pushed.statistics, next(iter(seen.statistics[watch.lost(), -1]), None)

    threads.deadline = math.inf  # the estimate is in hand, and this is the lesser part
    results = list(threads.map(probe, range(3 if run.status == Code.boundary else 2)))
    lost = next((state for _, state in results if state is not None), None)
    pushed, outweighed = np.concatenate([draws for draws, _ in results]), lost is not None
    if outweighed or plan.dominated or run.status == Code.boundary:  # else it stays, uncompiled
        status = _verdict(family, task, search, outweighed | plan.dominated, pushed)
        search = search._replace(status=status)
    return run._replace(search=search, lost=lost, dominated=bool(plan.dominated), pushed=pushed)
