"""Compile the steps of a computation side by side, ahead of their first calls."""

import gc
import threading
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import jax
import numpy as np

from jaxmle.analysis.threads import cores
from jaxmle.core.xla import in_lockstep, make_room

_lock = threading.Lock()
_compiled: set[int] = set()
"""Hashes, since the keys would keep users' functions alive."""


def signature(tree: Any) -> Any:
    """What the pytrees that share compiled code have in common."""
    leaves, structure = jax.tree.flatten(tree)
    return structure, tuple((np.shape(x), getattr(x, "dtype", type(x))) for x in leaves)


@contextmanager
def _without_collections() -> Iterator[None]:
    """Tracing makes many objects that last, and Python would search them for garbage each time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def compile_together(key: Hashable, calls: Callable[[Any], None]) -> None:
    """Once for each key, compile what `calls` passes to its argument, as `ahead(function, ...)`.

    `jit` then finds the code in its cache. Tracing needs the interpreter, but compiling does not.
    """
    mark = hash((key, in_lockstep(), make_room()))
    if mark in _compiled:
        return
    with _lock, _without_collections(), ThreadPoolExecutor(cores()) as pool:

        def ahead(function: Any, *arguments: Any) -> Any:
            pool.submit(function.lower(*arguments).compile)  # an error recurs at the first call
            return function.eval_shape(*arguments)

        if mark not in _compiled:
            calls(ahead)
            _compiled.add(mark)
