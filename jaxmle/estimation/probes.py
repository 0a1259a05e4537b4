"""Look for mass far from the data, which chains that start at the data may never find.

Some chains are pushed away by a much changed θ, and then left at the estimate. One that does not
come back has found another mode, which voids the estimate unless it is too light to matter.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmle.core.family import Family
from jaxmle.core.status import Code
from jaxmle.core.xla import Held
from jaxmle.estimation.local import resolution
from jaxmle.estimation.search import Round, Search, Task, draws_per_chain
from jaxmle.sampling.chains import spread
from jaxmle.sampling.tempering import temperable

FORCE = 30.0
"""What a push adds to the log-odds of a site, or takes from it."""
MOST_WAITS = 40
NEGLIGIBLE = -10.0
"""The logarithm of the share of the mass that a distant mode may hold."""


class Probes(NamedTuple):
    thetas: Array
    """Toward all sites on, toward all sites off, and the uniform distribution."""
    push: Array
    wait: Array
    """The intervals of the push, and of each wait for the chains to come back."""
    thorough: Array
    """Whether the model is small, so that each push should be made twice."""
    dominated: Array
    """Whether the family's extreme state, which no push may reach, outweighs the data."""


class Watch(NamedTuple):
    """Chains that have been pushed, and are now left at the estimate."""

    pushed: Round
    away: Held
    heavy: Held
    """Whether it matters if a chain never comes back."""
    waits: Held

    @staticmethod
    def of(pushed: Round, active: Held) -> "Watch":
        away = active & ~pushed.escaped & ~pushed.full
        return Watch(pushed, away, away, np.int32(0))

    def lost(self) -> Held:
        return self.away & self.heavy

    def undecided(self) -> Held:
        return (self.waits < MOST_WAITS) & self.lost().any()


def probes(family: Family, task: Task, search: Search, chains: int) -> Probes:
    """The pushes. The third is needed only if the statistics were flat in some direction."""
    theta, shove = search.estimate.theta, FORCE * task.rise
    thetas = jnp.stack([theta + shove, theta - shove, jnp.where(family.linear, 0, family.origin)])
    push = jnp.maximum(1.5 * family.sweep, 900 / family.cost)
    draws = draws_per_chain(family, chains)
    wait, extreme = jnp.maximum(2 * search.lag, push), family.extreme()
    heavy = extreme is not None and _log_mass(family, task, search, extreme, jnp.zeros(())) > 0
    small = temperable(family)
    return Probes(thetas, spread(push, draws), spread(wait, draws), small, heavy & ~small)


def _scores(family: Family, task: Task, theta: Array, statistics: Array) -> Array:
    centred = statistics[..., : len(task.observed)] - task.centre
    return centred @ jax.jacfwd(family.natural)(theta)


def _distance(family: Family, task: Task, search: Search, statistics: Array) -> Array:
    """The squared distance from the data, in standard deviations. Off their face it is vast."""
    scores = _scores(family, task, search.estimate.theta, statistics)
    distance = family.observations * ((scores @ search.estimate.cov) * scores).sum(-1)
    return distance + 1e3 * (((scores @ search.flat) ** 2).sum(-1) > 1e-4)


def _log_mass(
    family: Family, task: Task, search: Search, statistics: Array, entropy: Array
) -> Array:
    """Of exp(`entropy`) states with these statistics, relative to the states like the data."""
    centred = statistics[..., : len(task.observed)] - task.centre
    return centred @ family.natural(search.estimate.theta) + entropy - task.entropy


def review(family: Family, task: Task, search: Search, watch: Watch, waited: Round) -> Watch:
    """The watch after a wait."""
    pushed = watch.pushed
    first, last = (
        _log_mass(family, task, search, round_.statistics[..., -1, :], round_.entropy)
        for round_ in (pushed, waited)
    )
    # In a small model the bound on the mass is tight. A mode that is soon left again can then
    # be seen to add much to the variance, while too rare for the chains to have weighed it.
    distance = _distance(family, task, search, pushed.statistics[..., -1, :])
    rare = temperable(family) & (distance > 150) & (first + jnp.log(distance) > -3)
    back = _distance(family, task, search, waited.statistics).min(-1) < 2 * family.dimension + 16
    heavy = rare | ~(last < NEGLIGIBLE) | waited.escaped | waited.full
    return Watch(pushed, watch.away & (rare | ~back), heavy, watch.waits + 1)


def departures(family: Family, task: Task, search: Search, pushed: Array) -> Array:
    """The ways in which states leave the data along `search.flat`, from the `pushed` draws."""
    scores = _scores(family, task, search.estimate.theta, pushed).reshape(-1, family.parameters)
    # A count that is zero in the data, and that no chain got off zero, can only rise.
    counts = task.observed @ jnp.abs(jax.jacfwd(family.natural)(family.origin))
    at_bound = ~family.independent & (scores == 0).all(0) & (counts == 0)
    # A decay that has ceased to matter can only come back.
    unit = jnp.linalg.norm(task.units, axis=1)
    spent = ~family.linear & (jnp.abs(scores).max(0) * unit < 1e-2)
    rises = jnp.diag(
        jnp.where(spent, jnp.sign(family.origin - search.estimate.theta), at_bound) / unit
    )
    return jnp.concatenate([scores / len(scores) ** 0.5, rises]) @ search.flat


def unmoved(family: Family, task: Task, search: Search, pushed: Array) -> Array:
    """The flat directions without any departure, in the form of `search.flat`."""
    rows = departures(family, task, search, pushed)
    spread, rotation = jnp.linalg.eigh(rows.T @ rows + jnp.diag(1.0 * ~search.flat.any(0)))
    return search.flat @ rotation * (spread < resolution(spread))


def verdict(family: Family, task: Task, search: Search, lost: Array, pushed: Array) -> Array:
    """The status of a search that has converged, given whether it is `lost` to another mode."""
    collinear = unmoved(family, task, search, pushed).any()
    status = jnp.where(lost, Code.degenerate, search.status)
    return jnp.where(collinear, Code.collinear, status).astype(jnp.int32)
