"""Chains at given coefficients, on all cores, that find their own burn-in and spacing.

They have the shapes of a fit's chains, and so most often run the code that the fit compiled.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from jaxmle.analysis.arguments import checked_seed
from jaxmle.analysis.exact import natural
from jaxmle.analysis.progress import Progress
from jaxmle.analysis.threads import Threads, affordable, grouping, started
from jaxmle.core.errors import DegenerateError, OutOfBudgetError
from jaxmle.core.family import Family
from jaxmle.estimation.search import draws_per_chain
from jaxmle.networks.family import GraphFamily
from jaxmle.networks.gaps import Crossing, crossing
from jaxmle.networks.packing import Packing, packed
from jaxmle.sampling.bits import Bits
from jaxmle.sampling.chains import Chain
from jaxmle.sampling.diagnostics import memory_of
from jaxmle.sampling.tempering import Tempered, temperable

Result = TypeVar("Result")

SETTLED = 5
"""Chains have settled once each has this many effective draws in the later half of its run."""

_tune = jax.jit(lambda family, eta: family.tune(eta))


class Settled(NamedTuple):
    trace: np.ndarray
    """Statistics from after the burn-in, shaped (chains, draws, statistics)."""
    length: int
    """The steps of each chain that `trace` spans."""
    memory: float
    """The steps that one effective draw takes, for the slowest statistic."""


def _as_fitted(family: Family) -> Packing:
    """The family in the form that a fit compiles, but with no limit on its ties."""
    if isinstance(family, GraphFamily):
        family = replace(family, most_ties=np.int32(2**31 - 1))
    return packed(family)


class _OutgrownError(Exception):
    """A chain has outgrown its arrays."""


class _SplitError(Exception):
    """The chains of a small model stay in separate modes."""


class Ensemble:
    """A family's chains, which start at its data. `with_ensemble` makes one."""

    def __init__(self, family: Family, packing: Packing, seed: Any, threads: Threads) -> None:
        groups, size = grouping()
        self.chains, self.steps = groups * size, 0
        self._sweep, self._draws = int(family.sweep), draws_per_chain(family, self.chains)
        self.family = jax.device_put(family)
        self._packing, self._threads, self._tuning = packing, threads, None
        if not affordable(family):
            raise DegenerateError(
                "the simulated networks grow too dense to hold in memory. Check the coefficients, "
                "or replace terms such as triangle and kstar by gwesp and gwdegree."
            )
        start = started(self.family, size)
        keys = np.random.default_rng(seed).integers(2**32, size=(groups, size, 2), dtype=np.uint32)
        zero: Any = np.zeros(size, np.uint32)
        self._groups = [Chain(start, Bits(key, zero)) for key in keys]
        self._ties, self._eta = self._most_ties(), np.zeros(0)
        self._pushes: list[np.ndarray] = []
        if isinstance(family, GraphFamily) and family.taper is None and temperable(self.family):
            offsets = natural(self.family, np.zeros(family.parameters))[0] != 0
            self._pushes = [offsets | family.dyadic, offsets | ~family.dyadic]

    @property
    def states(self) -> list[Any]:
        """A batch of states for each thread."""
        return [group.state for group in self._groups]

    @states.setter
    def states(self, states: list[Any]) -> None:
        self._groups = [Chain(s, old.bits) for s, old in zip(states, self._groups, strict=True)]

    def current(self) -> list[Any]:
        """The same of the model itself, if its chains are tempered."""
        if not isinstance(self.family, Tempered):
            return self.states
        return [jax.tree.map(lambda x: np.asarray(x)[:, 0], each.replicas) for each in self.states]

    def _most_ties(self) -> int:
        return max(int(np.max(np.asarray(getattr(state, "ties", 0)))) for state in self.states)

    @property
    def sweep(self) -> int:
        """The family's sweep, with more for the ties that the chains have gained."""
        return self._sweep + max(self._most_ties() - self._ties, 0) * 5 // (4 * self.family.cost)

    def aim(self, eta: np.ndarray) -> None:
        """Set the natural parameter."""
        self._eta = self._packing.eta(eta)
        self._tuning = _tune(self.family, self._eta)

    def _advance(self, intervals: np.ndarray, tuning: Any, active: Any = True) -> np.ndarray:
        intervals = np.minimum(intervals, 2**31 - 1).astype(np.int32)
        steps = self.chains * int(intervals.sum(dtype=np.int64))
        self._threads.progress.begin_round(steps)
        active = np.broadcast_to(active, self.chains).reshape(len(self._groups), -1)
        run = partial(self._threads.run, self.family, tuning, intervals)
        results = list(self._threads.map(run, self._groups, active))
        if self._threads.stopped.is_set():
            raise OutOfBudgetError(
                f"time ran out after {self.steps:,} steps of simulation. Raise `max_time`."
            )
        if any(round_.full.any() for _, round_ in results):
            raise _OutgrownError
        if isinstance(self.family, Crossing) and any(each.escaped.any() for _, each in results):
            raise DegenerateError(
                "chains cannot find their way between the graphs that lack the counts at -inf. "
                "Leave out the degrees and numbers of partners that never occur."
            )
        self._groups, self.steps = [chains for chains, _ in results], self.steps + steps
        statistics = np.concatenate([round_.statistics for _, round_ in results])
        return statistics[..., self._packing.statistics]

    def spaced(self, count: int, spacing: float) -> np.ndarray:
        """The statistics of `count` draws from each chain, which then stays at the last."""
        parts = []
        for left in range(count, 0, -self._draws):
            used = np.arange(self._draws, 0, -1) <= left
            parts.append(self._advance(used * math.ceil(spacing), self._tuning)[:, used])
        return np.concatenate(parts, axis=1)

    def settle(self) -> Settled:
        """Run for twice as long each time, until the chains agree and show no trend.

        In a small model some are first pushed by the dyadic terms alone, and some by the others
        alone. Separate modes arise where those two pull against each other.
        """
        for k, kept in enumerate(self._pushes):
            pushed = np.arange(self.chains) % 4 == k
            self._advance(np.full(self._draws, 4), _tune(self.family, kept * self._eta), pushed)
        length = math.ceil(2 * SETTLED * self.sweep / self._draws) * self._draws
        self.spaced(1, length / 2)
        while True:
            trace = self.spaced(self._draws, length / self._draws)
            memory = max(memory_of(trace, length), self.sweep)
            # A graph can still be filling up while the model's own statistics stand still.
            if length >= SETTLED * memory:
                return Settled(trace, length, memory)
            if self._pushes and length > 5e4:
                raise _SplitError
            if length > max(2000 * self.sweep, 2e6 / self.family.cost):
                raise DegenerateError(
                    f"after {self.steps:,} steps the chains still disagree, so their draws would "
                    "not be from the model. It has separate modes at these coefficients, or is "
                    "close to that. Replace terms such as triangle and kstar by gwesp and gwdegree."
                )
            length *= 2

    def check_mass(self) -> None:
        """Refuse settled chains that the family's extreme state outweighs, however they mix."""
        found = _outweighed(self.family, self._eta, self.states[0])
        if found is not None and np.all(found):
            raise DegenerateError(
                "at these coefficients chains stay sparse for a while, but nearly all the mass is "
                "at the complete graph, so their draws would not be from the model. Replace terms "
                "such as triangle and kstar by gwesp and gwdegree, or lower their coefficients."
            )


@jax.jit
def _outweighed(family: Family, eta: jax.Array, states: Any) -> jax.Array | None:
    """Whether the extreme state weighs far more than all states that are like each of these."""
    extreme = family.extreme()
    if extreme is None:
        return None
    gain = (extreme - jax.vmap(family.statistics)(states)) @ eta
    # The extreme state's statistics are approximate, which leaves a doubt in proportion to them.
    return gain > jax.vmap(family.entropy)(states) + 0.05 * jnp.abs(extreme * eta).sum()


def with_ensemble(
    work: Callable[[Ensemble], Result],
    family: Family,
    seed: int,
    deadline: float = math.inf,
    eta: np.ndarray | None = None,
    progress: bool | None = None,
) -> Result:
    """The result of `work` on new chains. It starts again if they need room or tempering.

    Given the `eta` at which they will run, they can cross the counts that it forbids.
    """
    seed, packing = checked_seed(seed), _as_fitted(family)
    family = packing.family if eta is None else crossing(packing.family, packing.eta(eta))
    with jax.enable_x64(True), Progress(progress) as bar, Threads(deadline, bar) as threads:
        while True:
            try:
                return work(Ensemble(family, packing, seed, threads))
            except _OutgrownError:
                family = family.enlarged()
            except _SplitError:
                family = Tempered(family)
