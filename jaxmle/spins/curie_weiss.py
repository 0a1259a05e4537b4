"""The Curie-Weiss model: spins that all pull on each other alike."""

from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmle.core.errors import InputError, suggestion
from jaxmle.core.exact import Census
from jaxmle.core.family import Baseline, Conditionals, Family, Model, Problem
from jaxmle.core.xla import padded
from jaxmle.sampling.bits import uniform
from jaxmle.spins.magnetisation import Exact, HeatBath, SpinSampler, change

SAMPLERS = {"exact": Exact(), "glauber": HeatBath(flip=False), "glauber-flip": HeatBath(flip=True)}


def statistics_of(plus: Any, size: int, field: bool) -> Any:
    """M² / 2d and, in a field, M, along a new last axis. Takes NumPy or JAX arrays."""
    total = 2.0 * plus - size
    return plus.__array_namespace__().stack([total**2 / (2 * size), *[total] * field], axis=-1)


class SpinState(NamedTuple):
    """A chain's state. Given their number, every placement of the plus spins is as likely."""

    plus: Array
    placement: Array
    """A hash of the chain's random words: the seed from which `data_of` places the spins."""


class CurieWeissFamily(Family):
    """p(x) ∝ exp(θ M² / 2d + h M). `CurieWeiss.on` makes one."""

    plus: Array
    """The numbers of plus spins that occur in the data, the most typical first."""
    rows: Array
    """How many rows of the data have each."""
    sampler: SpinSampler
    size: int = eqx.field(static=True)
    field: bool = eqx.field(static=True, default=False)

    @property
    def parameters(self) -> int:
        return 1 + self.field

    @property
    def observations(self) -> Array:
        return self.rows.sum()

    @property
    def independent(self) -> np.ndarray:
        return np.arange(self.parameters) == 1

    @property
    def words(self) -> int:
        return 1 + self.field

    @property
    def sweep(self) -> Array:
        return jnp.int32(self.sampler.sweep(self.size))

    def start(self) -> SpinState:
        return SpinState(jnp.asarray(self.plus)[0], jnp.uint32(0))

    def statistics(self, state: SpinState) -> Array:
        return statistics_of(state.plus.astype(float), self.size, self.field)

    def recounted(self, state: SpinState) -> SpinState:
        return state

    def baseline(self, eta: Array) -> Baseline:
        eta, field = jnp.where(self.independent, eta, 0), eta[1:].sum()
        log_normaliser = self.size * jnp.logaddexp(field, -field)
        return Baseline(
            self, eta, eta @ self.observed(self.start()) - log_normaliser, log_normaliser
        )

    def observed(self, start: SpinState) -> Array:
        values = statistics_of(jnp.asarray(self.plus, float), self.size, self.field)
        return (values * (self.rows / self.observations)[:, None]).sum(0)

    def tune(self, eta: Array) -> Any:
        field = eta[1:].sum()
        return self.sampler.tune(self.size, eta[0], field), field

    def step(self, tuning: Any, state: SpinState, words: Array) -> SpinState:
        plus = self.sampler.step(self.size, tuning[0], state.plus, words[0])
        if self.field and self.sampler.flip:
            kept = uniform(words[1]) <= jax.nn.sigmoid(2 * tuning[1] * (2 * plus - self.size))
            plus = jnp.where(kept, plus, self.size - plus)
        return SpinState(plus, state.placement + words[0])

    def conditionals(self, start: SpinState, key: Array) -> Conditionals:
        plus = jnp.asarray(self.plus, float)
        total, none = 2 * plus - self.size, jnp.zeros_like(plus)
        on = jnp.append(self.rows * plus, none)
        off = jnp.append(none, self.rows * (self.size - plus))
        changes = change(jnp.append(total - 1, total + 1), self.size)
        changes = jnp.stack([changes, *[jnp.full_like(changes, 2)] * self.field], axis=1)
        return Conditionals(jnp.where((on + off > 0)[:, None], changes, 0), on, off)

    def magnetisation(self, states: SpinState) -> Array:
        """M = Σ xᵢ for one state, or for each of `draws.states`."""
        return 2 * states.plus - self.size

    def data_of(self, state: SpinState) -> np.ndarray:
        """The spins of one chain's state, as a ±1 vector on the host."""
        order = np.random.default_rng(int(state.placement)).permutation(self.size)
        return np.where(order < int(state.plus), 1, -1)


@dataclass(frozen=True)
class CurieWeiss(Model):
    """The model p(x) ∝ exp(θ M² / 2d) for d spins xᵢ = ±1 with sum M. θ may be negative.

    The data are one vector of spins, or independent rows of them.

    Args:
        field: Whether to add an external field h, as the term h M. One vector cannot show both
            coefficients, so this needs rows.
        sampler: "exact" draws independently at any θ and d. "glauber" is the random-scan heat
            bath, which takes exponentially long to change the sign of M if θ > 1.
            "glauber-flip" cures that by also flipping every spin with probability ½.

    >>> import jaxmle as jm
    >>> result = jm.fit(jm.CurieWeiss(), [1] * 12 + [-1] * 3, precision=0.01)
    >>> result.coef.round(1).to_dict()
    {'theta': 1.1}
    """

    _: KW_ONLY
    sampler: str = "exact"
    field: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.field, bool):
            raise InputError(f"field must be True, to estimate one, or False; not {self.field!r}")
        if not isinstance(self.sampler, str) or self.sampler not in SAMPLERS:
            hint = suggestion(str(self.sampler), SAMPLERS)
            raise InputError(f"the samplers are {list(SAMPLERS)}, not {self.sampler!r}.{hint}")

    def bind(self, data: Any) -> Problem:
        spins = _spins(data)
        count, size = spins.shape
        plus, rows = np.unique((spins == 1).sum(1), return_counts=True)
        values = statistics_of(plus, size, self.field)
        # The mean of equal values must be that value, or a boundary would go unnoticed.
        observed = values.min(0) + rows @ (values - values.min(0)) / count
        order = np.argsort(np.abs(values - observed)[:, -1], kind="stable")
        family = CurieWeissFamily(
            padded(plus[order].astype(np.int32)),
            padded(rows[order].astype(np.int32)),
            SAMPLERS[self.sampler],
            size,
            self.field,
        )
        description = f"Curie-Weiss: {size:,} spins" + f", {count:,} observations" * (count > 1)
        census = partial(_census, size, observed)
        names = ("theta", "field")[: len(observed)], ("alignment", "magnetisation")[: len(observed)]
        return Problem(family, *names, description, exact=census, kind="curie-weiss")


def _census(size: int, observed: np.ndarray) -> Census:
    """The states grouped by their number of plus spins or, without a field, by their majority."""
    from scipy.special import gammaln

    field = len(observed) > 1
    plus = np.arange(0 if field else (size + 1) // 2, size + 1)
    log_counts = gammaln(size + 1) - gammaln(plus + 1) - gammaln(size - plus + 1)
    log_counts += np.log(2) * (2 * plus > size) * (not field)
    return Census(statistics_of(plus, size, field), log_counts, observed)


def _spins(data: Any) -> np.ndarray:
    """The data as rows of ±1."""
    wanted = "CurieWeiss takes one vector of spins, or rows of equal length, each spin 1 or -1"
    if np.ma.is_masked(data):
        raise InputError(f"{wanted}, but some are masked. Drop the rows that are incomplete.")
    try:
        given = np.asarray(data)
        spins = given.astype(float) if given.dtype == object else given
    except (TypeError, ValueError):
        raise InputError(f"{wanted}; this {type(data).__name__} is not such an array.") from None
    if spins.dtype.kind not in "biuf":
        raise InputError(f"{wanted}, not values of type {spins.dtype}.")
    if spins.ndim not in (1, 2) or spins.size == 0 or spins.shape[-1] < 2:
        advice = " Pass a column of spins as a flat vector." * (spins.shape[1:] == (1,))
        raise InputError(f"{wanted} (at least two), not an array of shape {spins.shape}.{advice}")
    wrong = np.abs(spins) != 1
    if wrong.any():
        where = np.unravel_index(wrong.argmax(), wrong.shape)
        advice = " For 0/1 data x, pass 2 * x - 1." * bool(np.isin(spins, (0, 1)).all())
        raise InputError(f"{wanted}, but entry {list(map(int, where))} is {spins[where]}.{advice}")
    return np.atleast_2d(spins)
