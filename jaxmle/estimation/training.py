"""Stochastic gradient ascent on the likelihood, with chains that persist (Younes 1988)."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxmle.core.errors import InputError
from jaxmle.core.family import Family
from jaxmle.estimation.energies import (
    Energies,
    followed,
    gain,
    observed_or_data,
    statistics_now,
)
from jaxmle.sampling.chains import Draws, sample

Build = Callable[[Any], tuple[Family, Array]]


class Training(NamedTuple):
    """The result of `train`. Pass it back in place of the parameters to go on."""

    parameters: Any
    gaps: Array
    """For each step, the observed statistics less the chains' mean. They should settle near 0."""
    optimizer_state: Any
    states: Any


def train(
    key: Array,
    build: Build,
    parameters: Any,
    optimizer: Any,
    *,
    steps: int = 1000,
    chains: int = 16,
    sweeps: float = 4,
) -> Training:
    """Maximise the log-likelihood over a pytree of `parameters`, with an optax `optimizer`.

    `build(parameters)` returns a family and its θ, so the parameters may be those of a neural
    network that makes covariates. A `Penalised` family's penalty is taken off. Before each step the
    chains go on for `sweeps` sweeps. If one outgrows its arrays, the parameters become NaN.

    >>> import jax, jaxmle as jm, optax
    >>> family = jm.ERGM("edges").on(jm.Network([(0, 1), (1, 2), (2, 3)], size=5))
    >>> rate = optax.cosine_decay_schedule(0.1, 1000)
    >>> build = lambda theta: (family, theta)
    >>> trained = jm.train(jax.random.key(0), build, jax.numpy.zeros(1), optax.adam(rate))
    >>> round(float(jax.nn.sigmoid(trained.parameters[0])), 1)  # 3 ties among 10 pairs
    0.3
    """
    if min(steps, chains) < 1 or not sweeps > 0:
        raise InputError(
            f"steps, chains and sweeps must be positive, not {steps}, {chains} and {sweeps}."
        )
    if not isinstance(parameters, Training):
        # A module's plain numbers are its settings. Anywhere else they are meant to be learned.
        parameters = jax.tree.map(
            lambda leaf: leaf if isinstance(leaf, eqx.Module) else jnp.asarray(leaf, float),
            parameters,
            is_leaf=lambda node: isinstance(node, eqx.Module),
        )
        state = optimizer.init(eqx.filter(parameters, eqx.is_inexact_array))
        parameters = Training(parameters, jnp.zeros(0), state, None)
    return _train(key, build, parameters._replace(gaps=None), optimizer, steps, chains, sweeps)


@eqx.filter_jit
def _train(
    key: Array, build: Build, last: Training, optimizer: Any, steps: int, chains: int, sweeps: float
) -> Training:
    import optax

    optimizer = optax.with_extra_args_support(optimizer)
    arrays, settings = eqx.partition(last.parameters, eqx.is_inexact_array)

    def built(arrays: Any) -> tuple[Family, Array]:
        result = build(eqx.combine(arrays, settings))
        if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[0], Family)):
            raise InputError("build must return a family and its θ, as in `model.on(net), theta`.")
        return result[0], result[0].checked(jnp.asarray(result[1], float), "theta")

    def advanced(key: Array, arrays: Any, states: Any) -> Draws:
        family, theta = built(arrays)
        interval = jnp.ceil(sweeps * family.sweep)
        burn_in = None if states is None else 0
        options = {"chains": chains, "draws": 1, "interval": interval, "burn_in": burn_in}
        return sample(key, family, theta, states=states, **options)

    def loss(arrays: Any, draws: Draws, drawn: Energies | None) -> tuple[Array, Energies]:
        """Relative to the parameters at which the states were `drawn`, by default these."""
        family, theta = built(arrays)
        if drawn is None:
            statistics = jax.vmap(partial(followed, family))(draws.states, draws.statistics[:, 0])
        else:
            statistics = jax.vmap(partial(statistics_now, family))(draws.states)
        now = Energies.of(family, family.natural(theta), statistics, observed_or_data(family, None))
        weights = now.since(lax.stop_gradient(now) if drawn is None else drawn)
        # Only a line search sees the variance. A logsumexp of so few states may have no minimum.
        change = gain(weights.mean(1)) - weights[0].var() / 2
        return family.penalty(theta) - family.observations * change, now

    def step(carry: tuple[Any, Any, Any], key: Array) -> tuple[tuple[Any, Any, Any], Array]:
        arrays, memory, states = carry
        draws = advanced(key, arrays, states)
        (value, now), gradient = jax.value_and_grad(loss, has_aux=True)(arrays, draws, None)
        search = {"value": value, "grad": gradient, "value_fn": lambda x: loss(x, draws, now)[0]}
        updates, memory = optimizer.update(gradient, memory, arrays, **search)
        arrays = optax.apply_updates(arrays, updates)
        return (arrays, memory, draws.states), gain(now.centred.mean(1))

    keys = jax.random.split(key, steps + 1)
    states = advanced(keys[0], arrays, None).states if last.states is None else last.states
    (arrays, memory, states), gaps = lax.scan(
        step, (arrays, last.optimizer_state, states), keys[1:]
    )
    return Training(eqx.combine(arrays, settings), gaps, memory, states)
