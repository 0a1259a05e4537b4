"""Run the solver's step from Python: on all cores, with progress, and ready to stop."""

import os
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmle.analysis.progress import Progress
from jaxmle.core.family import Family
from jaxmle.core.status import Code
from jaxmle.estimation import search as steps
from jaxmle.estimation.search import Round, Search, Task
from jaxmle.sampling.bits import Bits
from jaxmle.sampling.chains import Chain

SLICE = 0.25
"""Seconds. A compiled call cannot be interrupted, so longer rounds are run in slices."""


class Run(NamedTuple):
    """All that a search needs to go on."""

    family: Family
    task: Task
    search: Search
    chains: Sequence[Chain]
    last: Round | None
    """The latest round, of all chains."""
    steps: int


def cores() -> int:
    """The number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@partial(jax.jit, static_argnames="chains")
def _begin(
    seed: Array, family: Family, init: Array | None, precision: Array, chains: int
) -> tuple[Task, Search, list[Bits]]:
    task, search, bits = steps.begin(jax.random.key(seed), family, None, init, precision, chains)
    return task, search, [Bits(*(lanes[k] for lanes in bits)) for k in range(chains)]


_plan = jax.jit(steps.plan, static_argnames="chains")
_run_chain = jax.jit(steps.run_chain)
_update = jax.jit(steps.update, static_argnames="optimizer")
_start = jax.jit(lambda family: family.start())


def begin(family: Family, seed: int, init: np.ndarray | None, precision: float) -> Run:
    """A search that has not drawn yet. Call it with float64 on."""
    family = jax.device_put(family)
    task, search, bits = _begin(seed, family, init, np.float64(precision), min(max(cores(), 8), 32))
    return Run(family, task, search, [Chain(task.start, seeded) for seeded in bits], None, 0)


def finish(run: Run, optimizer: Any, deadline: float, progress: Progress) -> Run:
    """Go on until the status changes or the clock passes `deadline`. Call it with float64 on."""
    runner = _Runner(deadline, progress)
    with ThreadPoolExecutor(cores()) as pool:
        try:
            while int(run.search.status) == Code.out_of_budget and time.monotonic() < deadline:
                family, task, search = run[:3]
                tuning, intervals = _plan(family, task, search, len(run.chains))
                intervals = np.asarray(intervals)
                total = len(run.chains) * int(intervals.sum(dtype=np.int64))
                progress.begin_round(total)
                results = list(pool.map(partial(runner.chain, run, tuning, intervals), run.chains))
                if runner.stopped.is_set():
                    break
                chains, parts = zip(*results, strict=True)
                round_ = Round(*map(np.stack, zip(*parts, strict=True)))
                if (round_.full & ~round_.escaped).any() and not round_.escaped.any():
                    run = _enlarged(run)
                else:
                    search = _update(family, task, search, round_, optimizer)
                    run = Run(family, task, search, chains, round_, run.steps + total)
        finally:
            runner.stopped.set()
    return run


def _enlarged(run: Run) -> Run:
    """The same search with more room, and its chains back at the data."""
    family = run.family.enlarged()
    start = _start(family)
    chains = [Chain(start, chain.bits) for chain in run.chains]
    return run._replace(family=family, task=run.task._replace(start=start), chains=chains)


class _Runner:
    """Takes chains through a round. How it slices the round does not change the draws."""

    def __init__(self, deadline: float, progress: Progress) -> None:
        self.deadline, self.progress = deadline, progress
        self.stopped = threading.Event()
        self.steps_per_slice = 1e5

    def chain(self, run: Run, tuning: Any, intervals: np.ndarray, chain: Chain) -> Any:
        draw, ends = np.arange(len(intervals)), np.cumsum(intervals, dtype=np.int64)
        done, slices = 0, []
        while done < len(intervals):
            began, before = time.monotonic(), ends[done] - intervals[done]
            if began > self.deadline or self.stopped.is_set():
                self.stopped.set()
                return None
            upto = max(int(np.searchsorted(ends, before + self.steps_per_slice, "right")), done + 1)
            restart = run.search.restart if done == 0 else jnp.asarray(False)
            part = np.where((done <= draw) & (draw < upto), intervals, 0)
            with jax.enable_x64(True):  # the setting is per thread
                chain, round_ = _run_chain(run.family, run.task.start, tuning, chain, restart, part)
            round_ = Round(*map(np.asarray, round_))
            slices.append(round_.statistics[done:upto])
            taken, done = int(ends[upto - 1] - before), upto
            if not (round_.escaped or round_.full):
                self.steps_per_slice = taken * SLICE / max(time.monotonic() - began, 1e-6)
            self.progress.advance(taken)
        return chain, round_._replace(statistics=np.concatenate(slices))
