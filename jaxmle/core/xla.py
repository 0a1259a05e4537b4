"""The tricks that make a Markov chain fast under XLA, each with its reason.

Results are the same without any of them. Code that runs once per step should also follow one
rule: write to an array first and read it afterwards. In the other order XLA copies the array at
every step. So a step ends by working out its `Write`s, and the next one begins by doing them.

Users' matrix code is rewritten for such steps in `plain_loops`.
"""

import gc
import time
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.custom_batching import sequential_vmap
from jax.experimental.xla_metadata import set_xla_metadata
from jax.typing import ArrayLike

Held = Any
"""An array in a pytree: NumPy's on the host, and JAX's in compiled code."""
Value = TypeVar("Value")
Function = TypeVar("Function", bound=Callable[..., Any])

MOST_MAPS = 25_000

_room = SimpleNamespace(next_look=0.0, clearings=0)
_lockstep = jax.make_user_context(None)  # part of the key under which `jit` keeps compiled code
_in_native = ContextVar("in_native", default=False)


def lockstep(on: bool = True) -> Any:
    """A context in which chains run as on an accelerator or, if not `on`, as on the CPU.

    In lockstep all chains take each step together, as vector work of fixed shape. That is the
    default on an accelerator. On the CPU it is slow, and serves to test or export that code.

    >>> import jax, jaxmle as jm
    >>> family = jm.ERGM("edges + triangle").on(jm.Network([], size=10))
    >>> with jm.lockstep():
    ...     jm.sample(jax.random.key(0), family, [-1.0, 0.2], draws=10).statistics.shape
    (8, 10, 2)
    """
    return _lockstep(bool(on))


def in_lockstep() -> bool:
    """Whether chains run in lockstep, and not each as its own loop."""
    if _lockstep.value is not None:
        return bool(_lockstep.value)
    device = jax.config.jax_default_device or jax.default_backend()  # type: ignore[attr-defined]
    return getattr(device, "platform", device) != "cpu"


def with_these_settings(function: Function) -> Function:
    """`function`, for another thread. JAX keeps the device and the precision for each thread."""
    config: Any = jax.config
    device, x64, together = config.jax_default_device, config.jax_enable_x64, _lockstep.value

    def carried(*arguments: Any) -> Any:
        with jax.default_device(device), jax.enable_x64(x64), _lockstep(together):
            return function(*arguments)

    return carried  # type: ignore[return-value]


def native(function: Function) -> Function:
    """Compile a loop of scalar operations as one machine-code function, on the CPU.

    XLA otherwise dispatches each small operation by itself, which is ten times slower. The hint
    is undocumented. Under `vmap` the members run one after another, because in lockstep every
    chain would wait for the longest inner loop of any chain.
    """

    @jax.jit
    def reading_all(*arguments: Any) -> Any:
        # XLA aborts the process if such a function has a parameter that it never reads. That
        # includes a constant argument, which XLA would move inside if `once` did not hide it.
        leaves = [leaf for leaf in jax.tree.leaves(arguments) if leaf.size]
        token = _in_native.set(True)
        try:
            return function(*arguments), [leaf[(0,) * leaf.ndim] == 0 for leaf in leaves]
        finally:
            _in_native.reset(token)

    def dispatch(*arguments: Any) -> Any:
        if in_lockstep():
            return function(*arguments)
        return sequential_vmap(lambda *given: _hinted(reading_all(*once(given))))(*arguments)[0]

    return dispatch  # type: ignore[return-value]


def in_turn(function: Function) -> Function:
    """For a loop with more than scalar operations: not `native`, but run as that is by `vmap`."""
    return function if in_lockstep() else sequential_vmap(function)


def lightly_compiled(function: Callable[..., Any], *static: str, level: int = 1) -> Any:
    """`jax.jit` in half the time, for a function called from Python that is not a chain.

    Such a function spends its time in libraries and between operations, and so runs no slower.
    At `level` 0 it compiles in half the time again, but its loops are slow.
    """
    options: dict[str, Any] = {"xla_backend_optimization_level": level}
    if jax.__version_info__ < (0, 11):
        options["xla_cpu_use_fusion_emitters"] = False
    return jax.jit(function, static_argnames=static, compiler_options=options)


def make_room() -> int:
    """Drop all of JAX's compiled code if the process holds too much. Returns how often it has.

    Each kernel is a memory map. Linux allows 65,530 of those, and XLA crashes past that. Counting
    them takes milliseconds, and compiling so many takes minutes, so most calls do not look.
    """
    if time.monotonic() > _room.next_look:
        _room.next_look, maps = time.monotonic() + 5, Path("/proc/self/maps")
        if maps.exists() and maps.read_bytes().count(b"\n") > MOST_MAPS:
            _room.clearings += 1
            jax.clear_caches()
            gc.collect()
    return _room.clearings


def _hinted(result: Value) -> Value:
    return set_xla_metadata(result, xla_cpu_small_call="true", inlineable="false")


def _sealed(function: Function) -> Function:
    """Hint a part of a `native` function too, where XLA needs that.

    From JAX 0.12 on, XLA drops the hint if it sees two independent operations on large arrays,
    hoping to run them in parallel. It does not look into a part that has its own hint.
    """
    if jax.__version_info__ < (0, 12) or not _in_native.get():
        return function
    return lambda *arguments: _hinted(jax.jit(function)(*arguments))  # type: ignore[return-value]


def repeat(
    times: ArrayLike, body: Callable[[Array, Value], Value], state: Value, most: int | None = None
) -> Value:
    """`lax.fori_loop` from 0, for use inside a `native` function.

    Within a step, give the `most` that `times` can be. Chains in lockstep all make that many trips.
    """
    stop = jnp.asarray(times, jnp.int32)
    if most is None or not in_lockstep():
        return lax.fori_loop(jnp.int32(0), stop, _sealed(body), state)

    def trip(state: Value, k: Array) -> tuple[Value, None]:
        return choose(k < stop, body(k, state), state), None

    return lax.scan(trip, state, jnp.arange(most, dtype=jnp.int32))[0]


def either(condition: Array, first: Callable[[], Value], second: Callable[[], Value]) -> Value:
    """`lax.cond`. In lockstep that would give each chain its own copy of all that it reads."""
    if in_lockstep():
        return choose(condition, first(), second())
    return lax.cond(condition, first, second)


def find(wanted: Callable[[Array], Array], start: Array, end: Array, most: int) -> Array:
    """The first `wanted` position in [start, end), or `end`, which is at `most` this."""
    if not in_lockstep():
        return repeat_while(lambda at: (at < end) & ~wanted(at), lambda at: at + 1, start)
    positions = jnp.arange(most, dtype=jnp.int32)
    found = (start <= positions) & (positions < end) & jax.vmap(wanted)(positions)
    return jnp.where(found, positions, end).min()


def repeat_while(
    going: Callable[[Value], Array], body: Callable[[Value], Value], state: Value
) -> Value:
    """`lax.while_loop`, for use inside a `native` function."""
    return lax.while_loop(going, _sealed(body), state)


def tabulated(function: Callable[[Array], Array], count: Array, most: int) -> Array:
    """A vector of `most` entries: the scalar `function(k)` for k below `count`, and then zeros.

    On the CPU the zeros cost nothing, so arrays can be padded freely.
    """
    if in_lockstep():
        positions = jnp.arange(most, dtype=jnp.int32)
        return jnp.where(positions < count, jax.vmap(function)(positions), 0)
    traced = jax.make_jaxpr(function)(jnp.int32(0))  # `native` must be handed all that it reads

    @native
    def filled(read: list[Array], count: Array) -> Array:
        def enter(k: Array, table: Array) -> Array:
            return put(table, jax.core.eval_jaxpr(traced.jaxpr, read, k)[0], k)

        return repeat(count, enter, jnp.zeros(most, traced.out_avals[0].dtype))

    return filled(traced.consts, count)


@native
def repeated(values: Array, times: Array, room: Array) -> Array:
    """`jnp.repeat` into the vector `room`. Its running sums take ten times as long to compile."""
    if in_lockstep():
        return jnp.repeat(values, times, total_repeat_length=len(room))

    def enter(k: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        start, room = carry
        room = repeat(get(times, k), lambda at, room: put(room, get(values, k), start + at), room)
        return start + get(times, k), room

    return repeat(len(values), enter, (jnp.int32(0), room))[1]


def _corner(array: Array, index: tuple[ArrayLike, ...]) -> list[Array]:
    # XLA clamps every index. An unsigned one needs only half of that.
    return [jnp.asarray(i).astype(jnp.uint32) for i in index + (0,) * (array.ndim - len(index))]


def get(array: Array, *index: ArrayLike) -> Array:
    """`array[index]` for scalar indices, without the code that wraps negative ones around."""
    if all(isinstance(part, np.ndarray) for part in (array, *index)):
        return array[index]  # on the host, many at once and with nothing to compile
    rest = array.shape[len(index) :]
    shape = (1,) * len(index) + rest
    block = lax.dynamic_slice(array, _corner(array, index), shape, allow_negative_indices=False)
    return lax.reshape(block, rest)


def window(vector: Array, start: ArrayLike, size: int) -> Array:
    """`vector[start : start + size]`, in the same way."""
    return lax.dynamic_slice(
        vector, _corner(vector, (start,)), (size,), allow_negative_indices=False
    )


def put(array: Array, value: ArrayLike, *index: ArrayLike) -> Array:
    """`array.at[index].set(value)` as an update in place, where `.at` would be a scatter."""
    block = jnp.asarray(value, array.dtype).reshape((1,) * len(index) + array.shape[len(index) :])
    return lax.dynamic_update_slice(
        array, block, _corner(array, index), allow_negative_indices=False
    )


def once(value: Value) -> Value:
    """`value`, computed here and not again.

    XLA otherwise repeats a cheap chain of operations inside every use of its result, writes to
    arrays included, which it then has to copy. It cannot look into a call that is not inlined.
    """
    if in_lockstep():
        return value
    return set_xla_metadata(jax.jit(lax.optimization_barrier)(value), inlineable="false")


class Write(NamedTuple):
    """`array[position] = value`, worked out in one step and done at the start of the next."""

    value: Array
    position: tuple[Array, ...]


def written(array: Array, writes: Sequence[Write]) -> Array:
    """The array after these writes, in order."""
    for write in writes:
        array = put(array, write.value, *write.position)
    return once(array)


def choose(condition: Array, first: Value, second: Value) -> Value:
    """`first` if `condition`, else `second`, for pytrees of arrays."""
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), first, second)


def firm(value: Value) -> Value:
    """`value` without weak types, a change in which would compile its next use again."""
    return jax.tree.map(lambda leaf: lax.convert_element_type(leaf, leaf.dtype), value)


def bucket(size: int, least: int | None = None) -> int:
    """Round up to `least` times 1, 2, 3, 4, 6, 8, 12, ..., so that similar sizes share code.

    The default is for nodes. It is 32, but all from 17 to 64 share a bucket: batches of small
    networks are common, and their chains are hardly slower for it.
    """
    if least is None:
        return 32 if size <= 16 else bucket(max(size, 64), 32)
    units = max(-(-size // least), 1)
    power = 1 << (units - 1).bit_length()
    return least * (power * 3 // 4 if power * 3 // 4 >= units else power)


def padded(array: np.ndarray, axes: int = 1, least: int | None = None) -> Any:
    """Extend the leading `axes` of a host array or a tracer with zeros, to their buckets."""
    shape = tuple(bucket(size, least) for size in array.shape[:axes]) + array.shape[axes:]
    if isinstance(array, jax.core.Tracer):
        return jnp.pad(array, [(0, new - old) for new, old in zip(shape, array.shape, strict=True)])
    result = np.zeros(shape, array.dtype)
    result[tuple(slice(size) for size in array.shape)] = array
    return result


def taken(array: Array, rows: Any) -> Array:
    """`array[rows]` for many valid rows, without the code that checks and wraps them."""
    return jnp.asarray(array).at[rows].get(mode="promise_in_bounds", wrap_negative_indices=False)


def inner(first: Array, second: Array) -> Array:
    """The inner product along a short last axis but one. XLA's own sum is ten times slower."""
    terms = [first[..., k, :] * second[..., k, :] for k in range(first.shape[-2])]
    return sum(terms[1:], terms[0])


def column_sums(array: Array) -> Array:
    """The sum along the first axis. XLA is as slow at that if it sees other axes of length 1."""
    if array.size == len(array):
        return once(array.ravel()).sum().reshape(array.shape[1:])
    return array.sum(0)
