"""Many short chains side by side, one in each lane of the processor's vector registers.

This suits a step without branches or indexed writes, on a state of a few scalars. It is then ten
times faster than running the chains one after another, as `sample` does.
"""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxmle.core.family import Family
from jaxmle.core.xla import native, once, repeat
from jaxmle.sampling.bits import threefry

LANES = 64


@native
def _batch(family: Family, tuning: Any, start: Any, steps: Array, keys: Array) -> Array:
    def chain(key: Array) -> Array:
        def step(done: Array, state: Any) -> Any:
            pairs = range((family.words + 1) // 2)
            words = [w for k in pairs for w in threefry(key, done.astype("uint32"), jnp.uint32(k))]
            # A list, since an array of words would put the lanes at a stride.
            return family.step(tuning, state, once(words[: family.words]))  # type: ignore[arg-type]

        return family.statistics(repeat(steps, step, start))

    return jax.vmap(chain)(keys)


def last_statistics(
    key: Array, family: Family, psi: Array, start: Any, chains: int, steps: ArrayLike
) -> Array:
    """The statistics of independent chains after `steps` from `start`: (chains, statistics)."""
    keys = jax.random.bits(key, (-(-chains // LANES), LANES, 2), jnp.uint32)
    tuning, steps = family.tune(family.natural(psi)), jnp.asarray(steps)
    batches = jax.vmap(lambda keys: _batch(family, tuning, start, steps, keys))(keys)
    return batches.reshape(len(keys) * LANES, -1)[:chains]
