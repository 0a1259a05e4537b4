"""The estimator of Bosma (2017): n draws at a fixed ψ, each from a fresh chain, and one maximum.

D. P. Bosma, Maximum likelihood estimation of parameters in the exponential random graph model,
BSc thesis, TU Delft. `jaxmle.fit` and `jaxmle.solve` repeat this step until ψ is near the maximum.
"""

from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxmle import exact
from jaxmle.core.errors import InputError
from jaxmle.core.exact import Census
from jaxmle.core.family import Family
from jaxmle.estimation.likelihood import efficiency, log_likelihood_ratio, log_weights
from jaxmle.estimation.maximise import newton
from jaxmle.networks.convert import as_network
from jaxmle.networks.ergm import ERGM
from jaxmle.networks.graphs.registers import MOST_NODES
from jaxmle.networks.samplers.glauber import SmallGlauber
from jaxmle.sampling.chains import Draws, sample
from jaxmle.sampling.short_chains import last_statistics
from jaxmle.spins.curie_weiss import CurieWeissFamily

__all__ = ["Estimate", "Limit", "draw", "edges_triangles", "estimate", "limit", "maximise"]

RIDGES = (0.0, 1.0, 0.1, 0.01, 1e-3, 1e-4, 0.0)
"""Newton's method can overshoot a distant maximum for good. If its first try fails, it follows the
maximum under these fading penalties."""


class Estimate(NamedTuple):
    """The maximum of one Monte Carlo likelihood."""

    theta: Array
    """NaN unless `inside`."""
    inside: Array
    """Whether the observation lies strictly inside the hull of the draws. If not, the Monte Carlo
    likelihood has no maximum, or no single one."""
    efficiency: Array
    """The effective share of the draws at `theta`: near 0 if ψ was too far away."""


class Limit(NamedTuple):
    """For large n, estimates are normal around `theta` with covariance `cov / n`."""

    theta: np.ndarray
    cov: np.ndarray


def edges_triangles(network: Any) -> Family:
    """The thesis's ERGM under Glauber dynamics, with chains that start at `network`.

    It is `ERGM("edges + triangle", sampler="glauber").on(network)`, but `draw` runs it ten times
    faster. The network is undirected, with at most 32 nodes.

    >>> import jaxmle as jm
    >>> jm.thesis.edges_triangles(jm.Network([], size=10)).parameters
    2
    """
    network = as_network(network)
    if network.directed or network.size > MOST_NODES or network.first_mode is not None:
        raise InputError(
            f"edges_triangles takes an undirected one-mode network of at most {MOST_NODES} nodes. "
            "For any other, use ERGM('edges + triangle', sampler='glauber').on(network)."
        )
    family: Any = ERGM("edges + triangle", sampler="glauber").on(network)
    return replace(family, sampler=SmallGlauber(network.size))


def draw(key: Array, family: Family, psi: ArrayLike, *, n: int, steps: ArrayLike) -> Draws:
    """The statistics at the ends of `n` chains that each take `steps` from the family's data.

    In law this is `sample(key, family, psi, chains=n, draws=1, burn_in=0, interval=steps)`.
    The thesis's two models run in lockstep instead. The chains' states are not kept.

    >>> import jax, jaxmle as jm
    >>> family = jm.CurieWeiss(sampler="glauber").on([1] * 15)
    >>> jm.thesis.draw(jax.random.key(0), family, [1.1], n=1000, steps=100).statistics.shape
    (1000, 1, 1)
    """
    if not isinstance(n, Integral) or n < 1:
        raise InputError(f"n must be a whole number of draws, at least 1, not {n!r}")
    if not isinstance(steps, Array) and not (
        isinstance(steps, Integral) and 0 < int(steps) < 2**31
    ):
        raise InputError(f"steps must be a whole number from 1 to 2**31 - 1, not {steps!r}")
    return _draw(key, family, family.checked(jnp.asarray(psi, float), "psi"), int(n), steps)


@partial(jax.jit, static_argnames="n")
def _draw(key: Array, family: Family, psi: Array, n: int, steps: Array) -> Draws:
    sampler = getattr(family, "sampler", None)
    if isinstance(sampler, SmallGlauber):
        start = sampler.in_registers(family.start())
    elif isinstance(family, CurieWeissFamily):
        start = family.start()  # type: ignore[assignment]
    else:
        draws = sample(key, family, psi, chains=n, draws=1, burn_in=0, interval=steps)
        return draws._replace(states=None)
    family, psi = lax.stop_gradient((family, psi))
    statistics = last_statistics(key, family, psi, start, n, steps)
    return Draws(statistics[:, None], psi, None, jnp.zeros(n, bool))


def maximise(family: Family, draws: Draws, observed: ArrayLike | None = None) -> Estimate:
    """The θ that maximises `log_likelihood_ratio`, however far from ψ it lies.

    `observed` holds the statistics to fit. By default they are those of the family's data.

    >>> import jax, jaxmle as jm
    >>> family = jm.CurieWeiss().on([1] * 15)
    >>> draws = jm.sample(jax.random.key(0), family, [1.1])
    >>> bool(jm.thesis.maximise(family, draws).inside)  # no draw is more aligned than the data
    False
    """
    if not family.linear.all() or family.parts()[1] is not None:
        raise InputError(
            "the thesis's estimator takes neither curved terms nor missing data. Use jaxmle.solve."
        )
    if observed is not None:
        observed = jnp.asarray(observed, float)
        if observed.shape != draws.statistics.shape[-1:]:
            raise InputError(
                f"observed has shape {observed.shape}, "
                f"but the model has {draws.statistics.shape[-1]} statistics."
            )
    return _maximise(family, draws, observed)


@jax.jit
def _maximise(family: Family, draws: Draws, observed: Array | None) -> Estimate:
    observed = family.observed(family.start()) if observed is None else observed
    size, psi = family.parameters, draws.psi
    jacobian = jax.jacfwd(family.natural)(psi)
    gaps = (draws.statistics - observed).reshape(-1, len(observed)) @ jacobian
    # Coordinates in which the draws lie about one unit from the observation, in every direction.
    basis = jnp.linalg.inv(jnp.linalg.cholesky(gaps.T @ gaps / len(gaps))).T
    # The curvature vanishes at the hull's edge, but for rounding: of sums, and of the observation.
    eps = jnp.finfo(psi.dtype).eps
    least = (eps**0.6 + 4 * eps * (jnp.abs(observed) @ jnp.abs(jacobian @ basis))) * jnp.eye(size)

    def climb(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        stage, centre, _ = carry
        ridge = jnp.array(RIDGES)[stage]

        def objective(move: Array) -> Array:
            point = centre + move
            ratio = log_likelihood_ratio(psi + basis @ point, family, draws, observed)
            return ratio / family.observations - ridge * (point @ point) / 2

        best = newton(objective, lambda move: jnp.asarray(True), size)
        # If Newton's next step moves no log-weight by as much as 1, then to first order it gives
        # positive weights whose mean is the observation. Only a point inside the hull has those.
        settled = jnp.abs(gaps @ (basis @ best.step())).max() < 0.1
        curved = jnp.isfinite(jnp.linalg.cholesky(best.curvature - least)).all()
        inside = settled & curved & (ridge == 0)
        point = centre + best.point + jnp.where(inside, best.step(), 0)
        return stage + 1, jnp.where(inside | (ridge > 0), point, 0), inside

    first = jnp.int32(0), jnp.zeros(size), jnp.asarray(False)
    _, point, inside = lax.while_loop(lambda c: ~c[2] & (c[0] < len(RIDGES)), climb, first)
    theta = jnp.where(inside, psi + basis @ point, jnp.nan)
    return Estimate(theta, inside, efficiency(log_weights(theta, family, draws, observed)))


def estimate(
    key: Array,
    family: Family,
    psi: ArrayLike,
    observed: ArrayLike | None = None,
    *,
    n: int,
    steps: ArrayLike,
) -> Estimate:
    """`draw`, then `maximise`. For replicates, `vmap` it over keys, ψ, observations or steps.

    >>> import jax, jaxmle as jm
    >>> family = jm.CurieWeiss(sampler="glauber").on([1] * 12 + [-1] * 3)
    >>> run = lambda key: jm.thesis.estimate(key, family, [1.1], n=1000, steps=100)
    >>> replicates = jax.vmap(run)(jax.random.split(jax.random.key(0), 30))
    >>> round(float(replicates.theta.mean()), 1), bool(replicates.inside.all())
    (1.1, True)
    """
    return maximise(family, draw(key, family, psi, n=n, steps=steps), observed)


def limit(census: Census, psi: Any, observed: Any, *, law: Any = None) -> Limit:
    """Where `estimate` tends as n grows, and how fast, exactly. NaN if it has no maximum.

    `law` is a draw's chance of being in each group of the census. By default it is the model's at
    ψ, and the limit is the MLE. Chains of fixed length have another law, and so another limit.

    >>> import jaxmle as jm
    >>> census = jm.exact.census(jm.CurieWeiss(), [1] * 15)
    >>> limit(census, [0.5], [2.7]).theta.round(6)
    array([1.118704])
    """
    normaliser = exact.log_normaliser(census, np.ravel(psi))
    statistics, psi = np.asarray(census.statistics, float), np.ravel(psi)
    if law is None:
        log_law = census.log_counts + statistics @ psi - normaliser
    else:
        law = np.asarray(law, float)
        if law.shape != (len(statistics),) or not (law.min() >= 0 and abs(law.sum() - 1) < 1e-6):
            raise InputError(f"law must be {len(statistics)} probabilities that sum to 1")
        statistics, log_law = statistics[law > 0], np.log(law[law > 0])
    drawn = Census(statistics, log_law)
    found = exact.mle(drawn, observed=observed)
    if found.status != "converged":
        return Limit(np.full(len(psi), np.nan), np.full((len(psi),) * 2, np.nan))
    shift = found.coef.to_numpy()
    log_weight = statistics @ shift - exact.log_normaliser(drawn, shift)
    influence = (statistics - np.asarray(observed)) @ found.cov.to_numpy()
    return Limit(psi + shift, influence.T * np.exp(log_law + 2 * log_weight) @ influence)
