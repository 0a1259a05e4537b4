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
from jaxmle.core.xla import on_cpu
from jaxmle.estimation import search as steps
from jaxmle.estimation.search import Round, Search, Task
from jaxmle.sampling.bits import Bits
from jaxmle.sampling.chains import Chain

LEAST_CHAINS = 8
SLICE = 0.25
"""Seconds. A compiled call cannot be interrupted, so longer rounds are run in slices."""


class Run(NamedTuple):
    """All that a search needs to go on."""

    family: Family
    task: Task
    search: Search
    start: Any
    """The states of one group of chains at the data."""
    groups: Sequence[Chain]
    """The chains, in a batch for each thread."""
    last: Round | None
    """The latest round, of all chains."""
    steps: int


def cores() -> int:
    """The number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _copies(state: Any, count: int) -> Any:
    return jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, (count, *leaf.shape)), state)


@partial(jax.jit, static_argnames=("groups", "size"))
def _begin(
    seed: Array, family: Family, init: Array | None, precision: Array, groups: int, size: int
) -> tuple[Task, Search, Any, list[Bits]]:
    key = jax.random.key(seed)
    task, search, bits = steps.begin(key, family, None, init, precision, groups * size)
    seeds = [Bits(*(lanes[k * size : (k + 1) * size] for lanes in bits)) for k in range(groups)]
    return task._replace(start=None), search, _copies(task.start, size), seeds


_plan = jax.jit(steps.plan, static_argnames="chains")
_run_chains = jax.jit(steps.run_chains)
_update = jax.jit(steps.update, static_argnames="optimizer")
_start = jax.jit(lambda family, size: _copies(family.start(), size), static_argnames="size")


def begin(family: Family, seed: int, init: np.ndarray | None, precision: float) -> Run:
    """A search that has not drawn yet. Call it with float64 on."""
    family = jax.device_put(family)
    groups = min(1 << (cores() - 1).bit_length(), 32) if on_cpu() else 1
    size = max(LEAST_CHAINS // groups, 1)
    task, search, start, seeds = _begin(seed, family, init, np.float64(precision), groups, size)
    return Run(family, task, search, start, [Chain(start, bits) for bits in seeds], None, 0)


def finish(run: Run, optimizer: Any, deadline: float, progress: Progress) -> Run:
    """Go on until the status changes or the clock passes `deadline`. Call it with float64 on."""
    runner = _Runner(deadline, progress)
    size = len(run.groups[0].bits.key)
    with ThreadPoolExecutor(len(run.groups)) as pool:
        try:
            while int(run.search.status) == Code.out_of_budget:
                family, task, search, start, groups = run[:5]
                tuning, intervals = _plan(family, task, search, size * len(groups))
                if search.restart:
                    groups = [Chain(start, group.bits) for group in groups]
                intervals = np.asarray(intervals)
                total = size * len(groups) * int(intervals.sum(dtype=np.int64))
                progress.begin_round(total)
                results = list(pool.map(partial(runner.run, family, tuning, intervals), groups))
                if runner.stopped.is_set():
                    break
                groups, parts = zip(*results, strict=True)
                round_ = Round(*map(np.concatenate, zip(*parts, strict=True)))
                if round_.full.any() and not round_.escaped.any():
                    family = family.enlarged()
                    start = _start(family, size)
                    groups = [Chain(start, group.bits) for group in groups]
                else:
                    search = _update(family, task, search, round_, optimizer)
                run = Run(family, task, search, start, groups, round_, run.steps + total)
        finally:
            runner.stopped.set()
    return run


class _Runner:
    """Takes chains through a round. How it slices the round does not change the draws."""

    def __init__(self, deadline: float, progress: Progress) -> None:
        self.deadline, self.progress = deadline, progress
        self.stopped = threading.Event()
        self.steps_per_slice = 5e4

    def run(self, family: Family, tuning: Any, intervals: np.ndarray, chains: Chain) -> Any:
        draw, ends = np.arange(len(intervals)), np.cumsum(intervals, dtype=np.int64)
        done, slices = 0, []
        while done < len(intervals):
            began, before = time.monotonic(), ends[done] - intervals[done]
            if began > self.deadline or self.stopped.is_set():
                self.stopped.set()
                return None
            upto = max(int(np.searchsorted(ends, before + self.steps_per_slice, "right")), done + 1)
            part = np.where((done <= draw) & (draw < upto), intervals, 0)
            with jax.enable_x64(True):  # the setting is per thread
                chains, round_ = _run_chains(family, tuning, chains, part)
            round_ = Round(*map(np.asarray, round_))
            slices.append(round_.statistics[:, done:upto])
            taken, done = int(ends[upto - 1] - before), upto
            if not (round_.escaped | round_.full).any():
                self.steps_per_slice = taken * SLICE / max(time.monotonic() - began, 1e-6)
            self.progress.advance(taken * len(round_.full))
        return chains, round_._replace(statistics=np.concatenate(slices, axis=1))
