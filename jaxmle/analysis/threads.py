"""Advance groups of chains from Python: on all cores, with progress, and ready to stop."""

import math
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np

from jaxmle.analysis.progress import Progress
from jaxmle.core.family import Family
from jaxmle.core.xla import in_lockstep, with_these_settings
from jaxmle.estimation.search import Round, run_chains
from jaxmle.sampling.chains import Chain

LEAST_CHAINS = 8
LOCKSTEP_CHAINS = 64
MOST_BYTES = 2**32
SLICE = 0.25
"""Seconds. A compiled call cannot be interrupted, so longer rounds are run in slices."""
SLICE_PER_BYTE = 2e-8
"""Each call copies the states. Slices of large ones are ten times as long as that takes."""


def cores() -> int:
    """The number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


_batch: ContextVar[threading.Event | None] = ContextVar("batch", default=None)


@contextmanager
def as_member(stop: threading.Event) -> Iterator[None]:
    """Within this, a fit keeps to the calling thread and to a budget, and ends at `stop`."""
    token = _batch.set(stop)
    try:
        yield
    finally:
        _batch.reset(token)


def is_member() -> bool:
    """Whether this thread is fitting a member of a batch."""
    return _batch.get() is not None


def grouping() -> tuple[int, int]:
    """The number of groups, one for each thread, and of chains in each."""
    if in_lockstep():
        return 1, LOCKSTEP_CHAINS
    groups = 1 if is_member() else min(1 << (cores() - 1).bit_length(), 32)
    return groups, max(LEAST_CHAINS // groups, 1)


def state_bytes(family: Family) -> int:
    """The size of one chain's state."""
    return sum(x.size * x.dtype.itemsize for x in jax.tree.leaves(_shapes.eval_shape(family)))


def affordable(family: Family) -> bool:
    """Whether the states of all chains fit into `MOST_BYTES`."""
    return math.prod(grouping()) * state_bytes(family) <= MOST_BYTES


def copies(state: Any, count: int) -> Any:
    """A batch of equal states."""
    return jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, (count, *leaf.shape)), state)


started = jax.jit(lambda family, size: copies(family.start(), size), static_argnames="size")
"""The states of one group at the data."""
_shapes = jax.jit(lambda family: family.start())
run_group = jax.jit(run_chains)


class Threads:
    """Takes chains through a round. How it slices the round does not change the draws."""

    def __init__(self, deadline: float, progress: Progress) -> None:
        self.deadline, self.progress = deadline, progress
        self.stopped = threading.Event()
        self.steps_per_slice = 5e4
        self._pool = ThreadPoolExecutor(max(grouping()[0], 2))
        self._batch = _batch.get()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stopped.set()
        self._pool.shutdown()

    def map(self, function: Callable[..., Any], *arguments: Iterable[Any]) -> Iterator[Any]:
        """`map`, on all cores unless they have other work or the chains are on an accelerator."""
        if is_member() or in_lockstep():
            return map(function, *arguments)
        return self._pool.map(with_these_settings(function), *arguments)

    def run(
        self, family: Family, tuning: Any, intervals: np.ndarray, chains: Chain, active: Any = True
    ) -> Any:
        """The `active` chains after these intervals, and what they saw; None if it was stopped."""
        active = np.broadcast_to(active, len(chains.bits.key))[:, None]
        draw, ends = np.arange(len(intervals)), np.cumsum(intervals, dtype=np.int64)
        seconds = max(SLICE, SLICE_PER_BYTE * sum(leaf.nbytes for leaf in jax.tree.leaves(chains)))
        done, slices = 0, []
        while done < len(intervals):
            began, before = time.monotonic(), ends[done] - intervals[done]
            abandoned = self._batch is not None and self._batch.is_set()
            if began > self.deadline or self.stopped.is_set() or abandoned:
                self.stopped.set()
                return None
            allowed = self.steps_per_slice / family.cost
            upto = max(int(np.searchsorted(ends, before + allowed, "right")), done + 1)
            part = np.where((done <= draw) & (draw < upto) & active, intervals, 0)
            chains, round_ = run_group(family, tuning, chains, part)
            round_ = Round(*map(np.asarray, round_))
            slices.append(round_.statistics[:, done:upto])
            taken, done = int(ends[upto - 1] - before), upto
            if active.all() and not (round_.escaped | round_.full).any():
                self.steps_per_slice = (
                    taken * family.cost * seconds / max(time.monotonic() - began, 1e-6)
                )
            self.progress.advance(taken * len(round_.full))
        return chains, round_._replace(statistics=np.concatenate(slices, axis=1))
