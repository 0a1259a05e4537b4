"""Make up a network whose statistics are close to given ones, for chains to start from."""

from dataclasses import replace

import jax
import numpy as np

from jaxmle.core.errors import InputError
from jaxmle.networks.family import GraphFamily
from jaxmle.networks.reading import ties_of
from jaxmle.networks.taper import Taper
from jaxmle.sampling.chains import sample

STAGES = 8
MOST_TIES = 2**24

_changes = jax.jit(lambda family, key: family.conditionals(family.start(), key).change)


def anneal(family: GraphFamily, target: np.ndarray, seed: int) -> np.ndarray:
    """Ties sampled under a taper around `target` that tightens stage by stage.

    Statistics whose target is NaN are left alone. Needs float64 on.
    """
    key, aimed = jax.random.key(seed), ~np.isnan(target)
    changes = np.asarray(_changes(family, key))
    unit = np.sqrt((changes**2).sum(0) / np.maximum((changes != 0).sum(0), 1))
    unit, centre = np.where(unit > 0, unit, 1), np.where(aimed, target, 0)
    loosest = 1 / (np.abs(centre) / unit + 1)
    family = jax.device_put(family)
    theta, states, stage = np.zeros(family.parameters), None, 0
    while stage < STAGES:
        strength = aimed * 2 * loosest ** max(1 - stage / (STAGES - 2), 0) / unit**2
        tapered = replace(family, taper=Taper(centre, strength))
        ties = int(family.tie_count if states is None else np.asarray(states.ties)[0])
        draws = sample(
            jax.random.fold_in(key, stage),
            tapered,
            theta,
            chains=1,
            draws=1,
            burn_in=np.int32(0),
            interval=np.int32(min(8 * (ties + int(family.nodes)) + 2000, 2**30)),
            states=states,
        )
        states, stage = draws.states, stage + 1
        if np.asarray(draws.full)[0]:
            if family.layout.ties > MOST_TIES:
                raise InputError(f"the target needs a network of more than {MOST_TIES:,} ties")
            family, states, stage = family.enlarged(), None, 0
    return ties_of(draws.states)[0]
