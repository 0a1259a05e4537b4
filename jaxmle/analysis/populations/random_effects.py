"""Fit a population of networks, each with its own coefficients."""

from dataclasses import replace
from typing import Any

import jax
import numpy as np

from jaxmle.analysis import exact
from jaxmle.analysis.arguments import checked_seed
from jaxmle.analysis.collinear import collinear_error
from jaxmle.analysis.fit import check_options
from jaxmle.analysis.populations.design import chosen, study, texts
from jaxmle.analysis.populations.model import Pooled, PooledProblem, poolable
from jaxmle.analysis.populations.random_fit import RandomFit, outcome_of
from jaxmle.analysis.populations.renewal import Renewal, finite, unsettled
from jaxmle.core.errors import InputError
from jaxmle.core.family import Model
from jaxmle.estimation import hull
from jaxmle.estimation.exact import DependentError
from jaxmle.estimation.expansion import Known, settled
from jaxmle.estimation.joint import Separate, tangent
from jaxmle.estimation.mixed import Population, Sites
from jaxmle.estimation.mixed_errors import population_errors


def fit_random(
    model: Model,
    networks: Any,
    covariates: Any = None,
    *,
    effects: Any = None,
    random: Any = None,
    seed: int = 0,
    precision: float = 0.05,
    method: str = "auto",
    progress: bool | None = None,
) -> RandomFit:
    """Estimate a normal population of coefficients, from which each network has drawn its own.

    Covariates shift the population's mean. Every network enters through its likelihood, so one
    whose own estimate is noisy or infinite counts for what it is worth.

    Args:
        networks, covariates, effects: As for `fit_pooled`.
        random: The terms that vary between networks; by default all.
        seed, precision, method, progress: As for `fit`.

    >>> import jaxmle as jm, networkx as nx
    >>> nets = [nx.gnm_random_graph(12, ties) for ties in (0, 5, 9, 12, 20, 26)]
    >>> fit = jm.fit_random(jm.ERGM("edges"), nets)
    >>> fit.coef.round(1).to_dict(), fit.between_sd.round(1).to_dict()
    ({'edges': -1.9}, {'edges': 1.5})
    >>> fit.subject_coef["edges"].round(1).tolist()
    [-4.4, -2.5, -1.9, -1.6, -0.9, -0.5]
    """
    model, seed = poolable(model), checked_seed(seed)
    check_options(precision, method)
    data, found = study(networks, covariates, effects)
    pooled = Pooled(model, tuple(data), found, robust=False)
    problem = pooled.bind(data)
    problem = replace(
        problem, description=problem.description.replace("Pooled", "Random-effects", 1)
    )
    varying = _varying(problem, random)
    _check_design(problem, varying)
    with jax.enable_x64(True):
        form = None if method == "mcmc" else problem.exact()
        if form is not None:
            members, sites, population = _exact(problem, form, varying)
            mc_cov, steps = np.zeros_like(population.cov), 0
        elif method == "exact":
            raise exact.out_of_reach(problem)
        else:
            renewal = Renewal(model, problem, varying, seed, progress)
            members, sites, population, mc_cov = renewal.finish(precision)
            steps = renewal.steps
    errors = population_errors(members, sites, problem.designs, varying, population)
    return RandomFit(pooled, data, problem, outcome_of(population, varying, errors, mc_cov, steps))


def _varying(problem: PooledProblem, random: Any) -> np.ndarray:
    first = problem.members[0]
    if not first.family.linear.all():
        raise InputError("random effects need fixed decays. Write gwesp(0.5, fixed=TRUE), say.")
    varying = chosen("random", None if random is None else texts("random", random), first)
    if not varying.any():
        raise InputError("random names no term. For a fit without random effects, use fit_pooled.")
    return varying


def _check_design(problem: PooledProblem, varying: np.ndarray) -> None:
    """Refuse covariates that repeat each other, or leave nothing to measure the spread by."""
    designs, names = problem.designs, problem.parameter_names
    most = int(designs[:, varying].any(0).sum(1).max())
    if len(designs) < most + 2:
        raise InputError(
            f"{len(designs)} networks are too few to estimate how they vary around {most} "
            f"mean{'s' * (most > 1)} per term: that takes {most + 2}. Use fewer covariates, or "
            "fit_pooled."
        )
    rows = designs.reshape(-1, len(names))
    flat = hull.span(rows / hull.lengths(rows.T))[1]
    if flat.size:
        raise collinear_error([names[k] for k in DependentError(flat).positions])


def _exact(
    problem: PooledProblem, form: Separate, varying: np.ndarray
) -> tuple[list[Known], Sites, Population]:
    centres = problem.designs @ finite(problem, exact.estimate(problem, problem.exact()))
    zero = np.zeros(len(varying))
    members = [
        Known(zero, tangent(own, *exact.natural(member.family, zero)))
        for own, member in zip(form.forms, problem.members, strict=True)
    ]
    result = settled(members, centres, np.zeros(0), problem.designs, varying, 0.005)
    if result is None:
        raise unsettled()
    # Networks at both extremes drive the spread up until their likelihoods are mere steps.
    before = [own.tangent(centre).information for own, centre in zip(members, centres, strict=True)]
    then, now = (np.einsum("kii->ki", x)[:, varying] for x in (before, result[0].information))
    if ((now < 0.02 * then).sum(0) > (then > 0).sum(0) / 2).any():
        raise unsettled()
    return members, *result
