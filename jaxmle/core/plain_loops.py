"""Matrix code that can run inside a `native` function.

XLA hands matrix products and large sums to a library, which it cannot call from there: compilation
fails. It leaves a reduction of two arrays at once alone, so each is rewritten as one of those.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.extend.core import Literal

from jaxmle.core.errors import InputError

_CALLS = {"jit": "jaxpr", "custom_jvp_call": "call_jaxpr"}
_REDUCERS = {"reduce_sum": jnp.add, "reduce_max": jnp.maximum, "reduce_min": jnp.minimum}
_LIBRARY_ONLY = re.compile(r"sort|top_k|scatter.*|eigh?|svd|lu|qr|cholesky|.*_solve|fft|.*callback")


def in_plain_loops(function: Callable[..., Array], *arrays: Array) -> Array:
    """`function(*arrays)`, with its products and reductions written out."""
    return _run(jax.make_jaxpr(function)(*arrays), arrays)[0]


def _run(program: Any, arguments: Sequence[Array]) -> list[Array]:
    jaxpr = program.jaxpr
    values = dict(zip(jaxpr.constvars + jaxpr.invars, [*program.consts, *arguments], strict=True))

    def read(variables: Sequence[Any]) -> list[Array]:
        return [v.val if isinstance(v, Literal) else values[v] for v in variables]

    for equation in jaxpr.eqns:
        primitive, options, inputs = equation.primitive, equation.params, read(equation.invars)
        if _LIBRARY_ONLY.fullmatch(primitive.name):
            raise InputError(
                f"the statistic uses {primitive.name}, which the sampler cannot run. Use "
                "arithmetic, comparisons, sums and matrix products, with jnp.where for .at[]."
            )
        if primitive.name in _CALLS:
            results = _run(options[_CALLS[primitive.name]], inputs)
        elif primitive.name in _REDUCERS:
            results = [_reduce(inputs[0], options["axes"], _REDUCERS[primitive.name])]
        elif primitive.name == "dot_general":
            left, right = (jnp.asarray(x, equation.outvars[0].aval.dtype) for x in inputs)
            results = [_product(left, right, *options["dimension_numbers"])]
        else:
            result = primitive.bind(*inputs, **options)
            results = result if primitive.multiple_results else [result]
        values.update(zip(equation.outvars, results, strict=True))
    return read(jaxpr.outvars)


def _reduce(x: Array, axes: Sequence[int], combine: Any) -> Array:
    if combine is jnp.add:
        start = np.zeros((), x.dtype)
    else:
        limits: Any = (jnp.finfo if jnp.issubdtype(x.dtype, jnp.floating) else jnp.iinfo)(x.dtype)
        start = np.array(limits.min if combine is jnp.maximum else limits.max, x.dtype)
    both = (x, jnp.full_like(x, start))
    return combine(*lax.reduce(both, (start, start), lambda a, b: tuple(map(combine, a, b)), axes))


def _product(left: Array, right: Array, summed: Any, batched: Any) -> Array:
    """`lax.dot_general`, on the axes (batch, left's own, right's own, summed)."""

    def arranged(x: Array, side: int) -> tuple[Array, int]:
        own = [axis for axis in range(x.ndim) if axis not in (*batched[side], *summed[side])]
        return x.transpose(*batched[side], *own, *summed[side]), len(own)

    (left, rows), (right, columns), first = arranged(left, 0), arranged(right, 1), len(batched[0])
    left = lax.expand_dims(left, range(first + rows, first + rows + columns))
    right = lax.expand_dims(right, range(first, first + rows))
    return _reduce(left * right, range(first + rows + columns, left.ndim), jnp.add)
