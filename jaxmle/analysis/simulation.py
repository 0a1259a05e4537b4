"""Draw data from a model."""

import math
from typing import Any

import jax
import numpy as np
import pandas as pd

from jaxmle.analysis.arguments import checked_count, checked_model, coefficients, deadline_after
from jaxmle.analysis.ensemble import Ensemble, natural, with_ensemble
from jaxmle.analysis.spins import simulation as rows
from jaxmle.core.errors import InputError, suggestion
from jaxmle.core.family import Family, Model, Problem
from jaxmle.core.rows import RowProblem
from jaxmle.networks.convert import as_network
from jaxmle.networks.family import GraphFamily
from jaxmle.networks.reading import statistics_of, ties_of

SPACING = 1.5
"""Between draws, in autocorrelation times. It leaves a correlation of about 0.05."""
OUTPUTS = ("data", "networks", "statistics")


def simulate(
    model: Model,
    data: Any,
    coef: Any,
    n: int = 1,
    *,
    seed: int = 0,
    output: str = "data",
    max_time: float | None = None,
) -> Any:
    """Draw `n` nearly independent data sets from the model at the coefficients `coef`.

    The burn-in and the spacing of the draws follow from the chains' measured autocorrelation.

    Args:
        data: It gives the nodes, their attributes, what the constraints keep, and where the
            chains start. An empty network will do.
        coef: In order or by name.
        output: "data" or "networks" for a list of `Network`s, or an array with a row of spins per
            draw. "statistics" for a DataFrame with a row per draw, as `statistics` names them.
        max_time: Seconds after which to give up.

    >>> import jaxmle as jm
    >>> nodes = jm.Network([], size=20)
    >>> draws = jm.simulate(jm.ERGM("edges"), nodes, [0.0], 1000, output="statistics")
    >>> round(float(draws["edges"].mean()) / 190, 2)
    0.5
    """
    problem = checked_model(model).bind(data)
    theta = coefficients(coef, problem)
    return simulated(model, data, problem, theta, n, seed, output, max_time)


def simulated(
    model: Model,
    data: Any,
    problem: Problem,
    theta: Any,
    n: int,
    seed: int,
    output: str,
    max_time: float | None,
    memory: float | None = None,
) -> Any:
    """`simulate`, for a problem that is at hand. `memory` is as in `draw`."""
    if output not in OUTPUTS:
        raise InputError(f"output is one of {OUTPUTS}.{suggestion(str(output), OUTPUTS)}")
    deadline = deadline_after(max_time)
    if isinstance(problem, RowProblem):
        return rows.simulated(model, problem, theta, n, seed, output, deadline)
    if getattr(model, "reference", None) is not None:
        from jaxmle.analysis.valued.simulation import simulated as valued

        return valued(model, problem, theta, n, seed, output, deadline)
    family = problem.family.parts()[0]
    # A curved term's chains track other statistics than those that users know.
    plain = output == "statistics" and family.linear.all()
    statistics, states = draw(family, theta, n, seed, not plain, deadline, memory)
    if plain:
        return pd.DataFrame(statistics, columns=problem.statistic_names)
    if not isinstance(family, GraphFamily):
        return model.decode(data, states)
    network = as_network(data)
    if output == "statistics":
        return statistics_of(model, network, states)
    return [network.with_ties(ties) for ties in states]


def draw(
    family: Family,
    theta: Any,
    n: int,
    seed: int,
    keep: bool = True,
    deadline: float = math.inf,
    memory: float | None = None,
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The statistics of n draws and, if `keep`, their ties or other data.

    `memory` is the autocorrelation time, if a fit has measured it and found no other mode.
    """
    n, eta = checked_count(n), natural(family, theta)[0]

    def work(ensemble: Ensemble) -> tuple[np.ndarray, list[np.ndarray]]:
        ensemble.aim(eta)
        known = memory or ensemble.settle().memory
        spacing = SPACING * max(known, 2 * ensemble.sweep)
        if memory:
            ensemble.spaced(1, spacing)
        else:
            ensemble.check_mass()
        each, parts, kept = math.ceil(n / ensemble.chains), [], []
        for count in [1] * each if keep else [each]:
            parts.append(ensemble.spaced(count, spacing))
            kept += [x for states in ensemble.current() if keep for x in _data(family, states)]
        statistics = np.concatenate(parts, axis=1).swapaxes(0, 1)
        return statistics.reshape(-1, len(eta))[:n], kept[:n]

    return with_ensemble(work, family, seed, deadline, eta)


def _data(family: Any, states: Any) -> list[np.ndarray]:
    if isinstance(family, GraphFamily):
        return ties_of(states)
    leaves, tree = jax.tree.flatten(jax.device_get(states))
    return [family.data_of(jax.tree.unflatten(tree, one)) for one in zip(*leaves, strict=True)]
