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
from jaxmle.estimation.search import Round, Search, Task
from jaxmle.sampling.bits import Bits
from jaxmle.sampling.chains import Chain
from jaxmle.sampling.tempering import temperable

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
    steps: int = 0
    lost: np.ndarray | None = None
    """The statistics of a distant state that outweighs the data, if one was found."""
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


def _grouped(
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
    seeds = [Bits(*(part[k * size : (k + 1) * size] for part in bits)) for k in range(groups)]
    return task, search, copies(start, size), seeds


_begin = lightly_compiled(_grouped, "groups", "size")
_plan = lightly_compiled(steps.plan, "chains")
_update = lightly_compiled(steps.update, "optimizer")
_probes = lightly_compiled(probes.probes, "chains")
_review = lightly_compiled(probes.review)
_verdict = lightly_compiled(probes.verdict)


def _steps_of_a_fit(ahead: Any, optimizer: Any, *arguments: Any) -> None:
    """Name each compiled call of a fit to `ahead`, which returns the shapes of its results."""
    family, (groups, size) = arguments[1], arguments[-2:]
    task, search, start, seeds = ahead(_begin, *arguments)
    tuning, intervals = ahead(_plan, family, task, search, groups * size)
    rows = intervals.update(shape=(size, *intervals.shape))
    _, part = ahead(run_group, family, tuning, Chain(start, seeds[0]), rows)
    round_ = jax.tree.map(lambda leaf: leaf.update(shape=(groups * size, *leaf.shape[1:])), part)
    ahead(_update, family, task, search, round_, optimizer)
    ahead(_probes, family, task, search, groups * size)
    ahead(_review, family, task, search, part, part)
    pushed = part.statistics.update(shape=(2 * size, *part.statistics.shape[1:]))
    ahead(_verdict, family, task, search, False, pushed)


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
    key = signature(arguments), grouping(), optimizer
    compile_together(key, lambda ahead: _steps_of_a_fit(ahead, optimizer, *arguments))
    task, search, start, seeds = _begin(*arguments)
    return Run(family, task, search, start, [Chain(start, bits) for bits in seeds])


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
    tuning, intervals = _plan(family, task, search, run.chains)
    if search.restart:
        groups = [Chain(start, group.bits) for group in groups]
    intervals = np.asarray(intervals)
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
        task, search = _update(family, task, search, round_, optimizer)
    return Run(family, task, search, start, groups, round_, run.steps + total * family.cost)


def _probed(run: Run, threads: Threads) -> Run:
    """The run with its final status, once chains have been pushed away and given time to return."""
    family, task, search = run[:3]
    thetas, push, wait = map(np.asarray, _probes(family, task, search, run.chains))
    home = _plan(family, task, search, run.chains)[0]
    size = run.chains // len(run.groups)
    active = np.arange(size) < (2 if temperable(family) else 1)

    def probe(k: int) -> tuple[Any, np.ndarray | None]:
        """The draws of one push, and the statistics of a chain that it lost."""
        with jax.enable_x64(True):
            tuning = _plan(family, task, search._replace(psi=thetas[k]), run.chains)[0]
            chains, pushed = threads.run(
                family, tuning, push, run.groups[k % len(run.groups)], active
            )
            away = active & ~pushed.escaped & ~pushed.full
            for _ in range(probes.MOST_WAITS):
                chains, waited = threads.run(family, home, wait, chains, away)
                back, heavy = map(np.asarray, _review(family, task, search, pushed, waited))
                away &= ~back
                if not (away & heavy).any():
                    return pushed.statistics, None
            return pushed.statistics, waited.statistics[np.argmax(away & heavy), -1]

    threads.deadline = math.inf  # the estimate is in hand, and this is the lesser part
    results = list(threads.map(probe, range(3 if run.status == Code.boundary else 2)))
    lost = next((state for _, state in results if state is not None), None)
    pushed = np.concatenate([draws for draws, _ in results])
    status = _verdict(family, task, search, lost is not None, pushed)
    return run._replace(search=search._replace(status=status), lost=lost, pushed=pushed)
