"""Look for mass far from the data, which chains that start at the data may never find.

Some chains are pushed away by a much changed θ, and then left at the estimate. One that does not
come back has found another mode, which voids the estimate unless it is too light to matter.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxmle.core.family import Family
from jaxmle.core.status import Code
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


def probes(family: Family, task: Task, search: Search, chains: int) -> Probes:
    """The pushes. The third is needed only if the statistics were flat in some direction."""
    theta, shove = search.estimate.theta, FORCE * task.rise
    thetas = jnp.stack([theta + shove, theta - shove, jnp.where(family.linear, 0, family.origin)])
    push = jnp.maximum(1.5 * family.sweep, 900 / family.cost)
    draws = draws_per_chain(family, chains)
    return Probes(thetas, spread(push, draws), spread(jnp.maximum(2 * search.lag, push), draws))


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


def review(
    family: Family, task: Task, search: Search, pushed: Round, waited: Round
) -> tuple[Array, Array]:
    """For each chain after a wait: whether it is cleared, and whether it matters if it never is."""
    first, last = (
        _log_mass(family, task, search, round_.statistics[..., -1, :], round_.entropy)
        for round_ in (pushed, waited)
    )
    # In a small model the bound on the mass is tight. A mode that is soon left again can then
    # be seen to add much to the variance, while too rare for the chains to have weighed it.
    distance = _distance(family, task, search, pushed.statistics[..., -1, :])
    rare = temperable(family) & (distance > 150) & (first + jnp.log(distance) > -3)
    back = _distance(family, task, search, waited.statistics).min(-1) < 2 * family.parameters + 16
    return back & ~rare, rare | ~(last < NEGLIGIBLE) | waited.escaped | waited.full


def dominated(family: Family, task: Task, search: Search) -> Array:
    """Whether the family's extreme state, which no push may reach, outweighs the data."""
    extreme = family.extreme()
    if extreme is None:
        return jnp.asarray(False)
    heavy = _log_mass(family, task, search, extreme, jnp.zeros(())) > 0
    return heavy & ~temperable(family)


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
    """The status of a search that has converged, given whether a chain was `lost` to a mode."""
    collinear = unmoved(family, task, search, pushed).any()
    status = jnp.where(lost | dominated(family, task, search), Code.degenerate, search.status)
    return jnp.where(collinear, Code.collinear, status).astype(jnp.int32)
