"""Independent data sets as one family, whose coefficients set those of every member."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmle.core.family import Conditionals, Family
from jaxmle.core.tracing import is_traced
from jaxmle.core.xla import Held
from jaxmle.sampling.bits import Bits
from jaxmle.sampling.chains import Chain, advance
from jaxmle.sampling.incomplete import Incomplete

PACE = 4
"""The pool's steps in one sweep. Shorter ones would mostly move members' states about."""


class Stack(NamedTuple):
    """Members of one shape. Every array has them along its first axis."""

    family: Family
    design: Held
    """Member k has the parameter `design[k] @ θ`."""
    steps: Held
    """Of each member, in one step of the pool."""


class States(NamedTuple):
    """The states of a stack, and what is asked of them between steps."""

    members: Any
    statistics: Array
    escaped: Array
    full: Array


class Blocks(eqx.Module):
    """A block-diagonal matrix, as stacks of blocks of one shape. It can only be multiplied."""

    stacks: list[Array]

    def __matmul__(self, other: Array) -> Array:
        shares = lax.split(other, [len(stack) * stack.shape[2] for stack in self.stacks])
        products = [
            jnp.matmul(stack, share.reshape(len(stack), stack.shape[2], -1))
            for stack, share in zip(self.stacks, shares, strict=True)
        ]
        return jnp.concatenate([product.reshape(-1, *other.shape[1:]) for product in products])


class Pool(Family):
    """p(x₁, x₂, ...) = Π p_k(x_k; design_k θ). The members' statistics stand side by side."""

    stacks: tuple[Stack, ...]
    base: Held
    """The `origin`."""
    masks: tuple[tuple[bool, ...], tuple[bool, ...]] = eqx.field(static=True)
    """`linear` and `independent`."""
    work: int = eqx.field(static=True)
    """The `cost`, as a power of two so that similar data share compiled code."""

    @property
    def parameters(self) -> int:
        return len(self.base)

    @property
    def origin(self) -> Array:
        return jnp.asarray(self.base)

    @property
    def linear(self) -> np.ndarray:
        return np.array(self.masks[0])

    @property
    def independent(self) -> np.ndarray:
        return np.array(self.masks[1])

    @property
    def words(self) -> int:
        return 16

    @property
    def cost(self) -> int:
        return self.work

    @property
    def sweep(self) -> Array:
        return jnp.int32(PACE)

    def _each(self, function: Callable[..., Any], *arguments: Sequence[Any]) -> list[Any]:
        """`function(member, ...)` for all members, in a batch per stack."""
        return [
            jax.vmap(function)(stack.family, *own)
            for stack, *own in zip(self.stacks, *arguments, strict=True)
        ]

    def _etas(self, theta: Array) -> list[Array]:
        thetas = [jnp.matmul(stack.design, theta, precision="highest") for stack in self.stacks]
        return self._each(lambda member, own: member.natural(own), thetas)

    def natural(self, theta: Array) -> Array:
        return _joined(self._etas(theta))

    def start(self) -> tuple[States, ...]:
        return tuple(self._each(lambda member: _states(member, member.start())))

    def recounted(self, state: tuple[States, ...]) -> tuple[States, ...]:
        states = [each.members for each in state]
        return tuple(self._each(lambda member, own: _states(member, member.recounted(own)), states))

    def statistics(self, state: tuple[States, ...]) -> Array:
        return _joined([each.statistics for each in state])

    def _shares(self, vector: Array) -> list[Array]:
        """Each stack's part of a vector with an entry per statistic, with a row per member."""
        shapes = jax.eval_shape(self._etas, self.origin)
        shares = lax.split(vector, [shape.size for shape in shapes])
        return [share.reshape(shape.shape) for share, shape in zip(shares, shapes, strict=True)]

    def log_base(self, statistics: Array) -> Array:
        logs = self._each(lambda member, own: member.log_base(own), self._shares(statistics))
        return _joined(logs).sum()

    def tune(self, eta: Array) -> list[Any]:
        return self._each(lambda member, own: member.tune(own), self._shares(eta))

    def step(self, tuning: Any, state: tuple[States, ...], words: Array) -> tuple[States, ...]:
        def run(member: Family, steps: Array, place: Array, tuned: Any, before: States) -> States:
            chain = Chain(before.members, Bits(words[:2] + place, jnp.uint32(0)))
            chain, _ = advance(member, tuned, chain, steps[None], jnp.asarray(True))
            return _states(member, chain.state)

        steps = [stack.steps for stack in self.stacks]
        ends = np.cumsum([len(each) for each in steps])
        places = np.split(np.arange(ends[-1], dtype=np.uint32), ends[:-1])
        return tuple(self._each(run, steps, places, tuning, state))

    def conditionals(self, start: tuple[States, ...], key: Array) -> Conditionals:
        keys = [jax.random.split(key, len(stack.steps)) for stack in self.stacks]
        states = [each.members for each in start]
        rows = self._each(lambda member, *own: member.conditionals(*own), states, keys)
        change: Any = Blocks([own.change for own in rows])
        on, off = _joined([own.on for own in rows]), _joined([own.off for own in rows])
        return Conditionals(change, on, off)

    def escaped(self, state: tuple[States, ...]) -> Array:
        return _any([each.escaped for each in state])

    def full(self, state: tuple[States, ...]) -> Array:
        return _any([each.full for each in state])

    def entropy(self, state: tuple[States, ...]) -> Array:
        states = [each.members for each in state]
        return _joined(self._each(lambda member, own: member.entropy(own), states)).sum()

    def extreme(self) -> Array | None:
        extremes = self._each(lambda member: member.extreme())
        return None if any(each is None for each in extremes) else _joined(extremes)

    def enlarged(self) -> "Pool":
        stacks = tuple(stack._replace(family=stack.family.enlarged()) for stack in self.stacks)
        return replace(self, stacks=stacks)


def _states(member: Family, state: Any) -> States:
    return States(state, member.statistics(state), member.escaped(state), member.full(state))


def _any(flags: Sequence[Array]) -> Array:
    return _joined(flags).any()


def _joined(arrays: Sequence[Array]) -> Array:
    return jnp.concatenate([array.ravel() for array in arrays])


def _stacked(*leaves: Held) -> Held:
    return (jnp if is_traced(leaves) else np).stack(leaves)


def pooled(members: Sequence[Family], designs: np.ndarray) -> tuple[Family, list[int]]:
    """The pool in which member k has the parameter `designs[k] @ θ`, and its order of members.

    The first entries of θ must be the members' own parameters, which the others modify.
    """
    shapes: dict[Any, list[int]] = {}
    for k, member in enumerate(members):
        leaves, tree = jax.tree.flatten(member)
        shapes.setdefault((tree, *map(np.shape, leaves)), []).append(k)
    first, touched = members[0], np.abs(designs).sum(0) > 0
    masks = [tuple((~touched[~mask].any(0)).tolist()) for mask in (first.linear, first.independent)]
    origin = np.zeros(designs.shape[2])
    with jax.ensure_compile_time_eval():  # these do not depend on any traced covariate
        origin[: first.parameters] = first.origin
        steps = np.array([-(-int(member.sweep) // PACE) for member in members], np.int32)
    work = 1 << int(steps.sum(dtype=np.int64) * first.cost).bit_length() - 1

    def pool(families: Sequence[Family], steps: np.ndarray) -> Pool:
        stacks = tuple(
            Stack(
                jax.tree.map(_stacked, *(families[k] for k in chosen)),
                designs[chosen],
                steps[chosen],
            )
            for chosen in shapes.values()
        )
        return Pool(stacks, origin, (masks[0], masks[1]), work)

    order = [k for chosen in shapes.values() for k in chosen]
    incomplete = np.array([isinstance(member, Incomplete) for member in members])
    if not incomplete.any():
        return pool(members, steps), order
    triples = [
        (x.model, x.given, x.known) if isinstance(x, Incomplete) else (x, x, x) for x in members
    ]
    model, given, known = zip(*triples, strict=True)
    # Given all its data, a member has nowhere to go.
    parts = pool(model, steps), pool(given, steps * incomplete), pool(known, steps)
    return Incomplete(*parts), order
