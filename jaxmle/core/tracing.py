"""Tell which arrays JAX is tracing or differentiating."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
from jax.custom_derivatives import SymbolicZero

from jaxmle.core.errors import InputError

Value = TypeVar("Value")


def is_traced(tree: Any) -> bool:
    """Whether any leaf is a tracer, whose value the host cannot read."""
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(tree))


def perturbed(tangents: Any) -> Any:
    """The tangents that a `custom_jvp` rule was given, with None for the symbolic zeros."""

    def kept(tangent: Any) -> Any:
        idle = isinstance(tangent, SymbolicZero) or tangent.dtype == jax.dtypes.float0
        return None if idle else tangent

    return jax.tree.map(kept, tangents)


def along(function: Callable[[Any], Value], point: Any, direction: Any) -> tuple[Value, Value]:
    """`jax.jvp`, in which a leaf whose direction is None is a constant and costs nothing."""
    tree: Any
    leaves, tree = jax.tree.flatten(point)
    tangents = {k: t for k, t in enumerate(tree.flatten_up_to(direction)) if t is not None}

    def moved(moving: dict[int, Any]) -> Value:
        return function(tree.unflatten([moving.get(k, leaf) for k, leaf in enumerate(leaves)]))

    return jax.jvp(moved, ({k: leaves[k] for k in tangents},), (tangents,))


def independent_of(arrays: Any, value: Value, refusal: str) -> Value:
    """`value`. To differentiate it with respect to `arrays` is an error, with this message."""

    def rule(primals: tuple[Any, Value], tangents: tuple[Any, Value]) -> tuple[Value, Value]:
        if jax.tree.leaves(perturbed(tangents[0])):
            raise InputError(refusal)
        return checked(*primals), tangents[1]

    checked = jax.custom_jvp(lambda arrays, value: value)
    checked.defjvp(rule, symbolic_zeros=True)
    # A NumPy array that became a constant in float64 would keep that type in float32 calls.
    return checked([leaf for leaf in jax.tree.leaves(arrays) if is_traced(leaf)], value)


def with_closure(function: Any, example: Any) -> Any:
    """A callable pytree of arrays, with any tracers that it closes over as further leaves.

    Left in the closure, they would be constants to a custom derivative.
    """
    program, shape = jax.make_jaxpr(lambda f, x: f(x), return_shape=True)(function, example)
    if not is_traced(program.consts):
        return function
    jaxpr, tree = program.jaxpr, jax.tree.structure(shape)

    def evaluate(consts: Any, leaves: Any, x: Any) -> Any:
        return jax.tree.unflatten(tree, jax.core.eval_jaxpr(jaxpr, consts, *leaves, x))

    return jax.tree_util.Partial(evaluate, program.consts, jax.tree.leaves(function))
