"""What the samplers and the estimator need to know about a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmle.core.errors import InputError
from jaxmle.core.tracing import independent_of
from jaxmle.core.xla import Held


class Conditionals(NamedTuple):
    """The data as a logistic regression: P(site on | the rest) = sigmoid(η · change).

    A row stands for `on` sites that are on in the data and `off` sites that are off. The counts
    may be estimates from a sample of the sites.
    """

    change: Array
    on: Array
    off: Array
    base: Array | float = 0.0
    """Added to each row's log-odds, where its two values do not weigh alike."""
    centre: Array | None = None
    """A θ from which to look for the maximum, if zero may be far off."""


class Baseline(NamedTuple):
    """A model whose likelihood is known exactly, from which a path leads to another."""

    family: "Family"
    """The same family with a `log_base` of zero. That must grow linearly with its arrays."""
    eta: Array
    log_likelihood: Array
    """Of one observation, on average."""
    log_normaliser: Array


class Family(eqx.Module):
    """An exponential family p(x) ∝ h(x) exp(η(θ) · s(x)), with a Markov chain that samples it.

    A family is a pytree. It holds the data set that it was made from, where its chains start.
    """

    @property
    @abstractmethod
    def parameters(self) -> int:
        """The length of θ."""

    @property
    def idle(self) -> Held:
        """A mask of the parameters that bear on nothing, and only fill θ up to a shared length."""
        return np.zeros(self.parameters, bool)

    @property
    def dimension(self) -> Held:
        """The number of parameters that are not idle."""
        return (~self.idle).sum()

    @property
    def observations(self) -> Array | int:
        """How many independent states the data hold. Observed statistics are their mean."""
        return 1

    def natural(self, theta: Array) -> Array:
        """The natural parameter η(θ)."""
        return theta

    @property
    def linear(self) -> np.ndarray:
        """A mask of the parameters in which η is linear, given the others.

        Those others, such as decays, are never estimated below zero.
        """
        return np.ones(self.parameters, bool)

    @property
    def origin(self) -> Array:
        """A θ at which η(θ) has full rank. The parameters that are not linear start there."""
        return jnp.zeros(self.parameters)

    @property
    def penalised(self) -> bool:
        """Whether `penalty` is anything but zero."""
        return False

    def penalty(self, theta: Array) -> Array:
        """What an estimator takes off the log-likelihood of all observations. It is smooth."""
        return jnp.zeros(())

    def checked(self, theta: Array, name: str) -> Array:
        """`theta`, unless it has the wrong shape for a parameter of this family."""
        if theta.shape != (self.parameters,):
            raise InputError(
                f"{name} has shape {theta.shape}, but the model has {self.parameters} parameters."
            )
        return theta

    @abstractmethod
    def start(self) -> Any:
        """The state of a chain that sits at the data."""

    @abstractmethod
    def statistics(self, state: Any) -> Array:
        """The statistics s(x) of a chain's state."""

    def observed(self, start: Any) -> Array:
        """The statistics of the data, given the result of `start()`."""
        return self.statistics(start)

    def recounted(self, state: Any) -> Any:
        """`state`, with any sums that it keeps worked out again from this family's arrays.

        Gradients with respect to covariates pass through this and then through `statistics` or
        `observed`. A family whose states keep no such sums returns `state`.
        """
        refusal = (
            f"there is no derivative with respect to the arrays of a {type(self).__name__}, which "
            "does not define `recounted`. Pass them through jax.lax.stop_gradient."
        )
        return independent_of(self, state, refusal)

    def log_base(self, statistics: Array) -> Array:
        """The part of log h(x) that depends on the family's arrays, such as a taper."""
        return jnp.zeros(())

    def baseline(self, eta: Array) -> Baseline | None:
        """The model at `eta` without whatever makes its sites dependent, if that can be summed."""
        return None

    def tune(self, eta: Array) -> Any:
        """Whatever `step` needs that depends on η and not on the state."""
        return eta

    @abstractmethod
    def step(self, tuning: Any, state: Any, words: Array) -> Any:
        """One transition that leaves the model invariant, driven by random uint32."""

    @property
    def words(self) -> int:
        """How many random words a step takes: a power of two, up to 128."""
        return 8

    @property
    def cost(self) -> int:
        """How many updates of a single site a step is worth."""
        return 1

    @property
    def scalar(self) -> bool:
        """Whether a step is scalar code, which compiles as one function. Matrix products do not."""
        return True

    @property
    @abstractmethod
    def sweep(self) -> Array:
        """Roughly how many steps renew the state once."""

    @abstractmethod
    def conditionals(self, start: Any, key: Array) -> Conditionals:
        """The rows of the data's pseudo-likelihood."""

    @property
    def independent(self) -> np.ndarray:
        """A mask of the parameters that leave the sites independent if all others are zero."""
        return np.zeros(self.parameters, bool)

    def parts(self) -> tuple["Family", "Family | None"]:
        """The model itself and, if some data are missing, the model given the rest of the data."""
        return self, None

    def escaped(self, state: Any) -> Array:
        """Whether a chain is so far from the data that an estimator need not follow it."""
        return jnp.asarray(False)

    @property
    def sites(self) -> Array:
        """The number of variables in a state, or a bound on it."""
        return jnp.full((), jnp.inf)

    def entropy(self, state: Any) -> Array:
        """A bound on the logarithm of the number of states that are like this one."""
        return jnp.full((), jnp.inf)

    def extreme(self) -> Array | None:
        """The statistics of a state that chains cannot reach, though it may hold all the mass."""
        return None

    def full(self, state: Any) -> Array:
        """Whether a chain has outgrown its arrays, so that its draws are void."""
        return jnp.asarray(False)

    def enlarged(self) -> "Family":
        """The same family with more room in its states."""
        return self


_observed = jax.jit(lambda family: family.observed(family.start()))


def observed_statistics(family: Family) -> np.ndarray:
    """The statistics of a family's data, in float64 on the host."""
    with jax.enable_x64(True), jax.core.eval_context():
        return np.array(_observed(family))


@dataclass(frozen=True)
class Problem:
    """A model joined to a data set: the family, and the labels that a pytree cannot hold."""

    family: Family
    names: tuple[str, ...]
    """The names of the coefficients, those of offsets included."""
    statistic_names: tuple[str, ...]
    description: str
    """The model and the data in a few words, for the heading of a summary."""
    offsets: Mapping[int, float] = field(default_factory=dict)
    """The coefficients that are given and so no part of θ, by their position in `names`."""
    exact: Callable[[], Any] = lambda: None
    """Works out a form of the likelihood that needs no sampling, or returns None."""
    target: np.ndarray | None = None
    """Statistics to match in place of the data's."""
    data: Any = None
    """The data in an immutable form, if they were not given in one."""
    advice: str = "Try a model with other statistics."
    """What to do if the model turns out to be degenerate."""
    kind: str = "network"
    """Which estimator, simulator and results suit it. See `analysis.kinds`."""

    @property
    def parameter_names(self) -> tuple[str, ...]:
        """The names of the entries of θ."""
        return tuple(name for k, name in enumerate(self.names) if k not in self.offsets)


class Model(ABC):
    """A description of a family, free of data."""

    @abstractmethod
    def bind(self, data: Any) -> Problem:
        """Check the data and join the model to it."""

    def summary(self, data: Any) -> Problem:
        """The problem whose statistics `jaxmle.statistics` lists."""
        return self.bind(data)

    def with_target(self, data: Any, target: np.ndarray) -> Problem:
        """The problem of matching `target` in place of the data's statistics."""
        problem = self.bind(data)
        description = f"{problem.description}; fitted to target statistics"
        return replace(problem, target=target, description=description)

    def aim(self, data: Any, target: np.ndarray, seed: int) -> Problem:
        """The problem of matching `target` by sampling, with chains that start close to it."""
        raise InputError(f"{self!r} cannot be fitted to a target by sampling. Pass data instead.")

    def on(self, data: Any) -> Family:
        """The family for this data set, for the functional core."""
        return self.bind(data).family
