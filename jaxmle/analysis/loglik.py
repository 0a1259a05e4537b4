"""The log-likelihood of a sampled fit, and tests that rest on it.

With U(x) = (η − η₀) · (s(x) − s(data)), it is l(η) = l(η₀) − log E₀ exp(U). The first part is exact
if η₀ leaves the dyads independent, and path sampling gives the second.
"""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import numpy as np
import pandas as pd

from jaxmle.analysis.arguments import positive
from jaxmle.analysis.diagnostics import by_parameter, matched_statistics
from jaxmle.analysis.ensemble import Ensemble, natural, with_ensemble
from jaxmle.core.errors import InputError
from jaxmle.estimation.exact import Standard, maximise
from jaxmle.estimation.exact_likelihoods import likelihood
from jaxmle.estimation.normaliser import Integral, Visit, log_ratio
from jaxmle.networks.coefficients import INFINITY
from jaxmle.networks.dyad_tables import alike_nodes, independent_rows, logistic
from jaxmle.networks.exact import countable, independent_log_normaliser
from jaxmle.networks.family import GraphFamily
from jaxmle.networks.gaps import Crossing, crossing
from jaxmle.networks.network import Network
from jaxmle.networks.taper import Taper
from jaxmle.sampling.diagnostics import effective_size

if TYPE_CHECKING:
    from jaxmle.analysis.results import Fit

PRECISION = 0.025
LEAST_BUDGET = 3e6
"""The steps that the default precision may take, or three times the fit's if that is more."""
FAR = 100.0
"""Where the path ends for an infinite offset of a term that makes dyads dependent."""


class LogLikelihood(NamedTuple):
    value: float
    stderr: float = 0.0
    """The Monte Carlo error."""
    relative: bool = False
    """Whether the log-likelihood of the model with all coefficients 0 has been taken off."""


class LikelihoodRatio(NamedTuple):
    statistic: float
    """Twice the gain in log-likelihood."""
    df: int
    p: float
    """From the chi-square distribution."""
    mc_stderr: float
    """Of the statistic."""


def log_likelihood(fit: "Fit", precision: float | None, seed: int) -> LogLikelihood:
    """See `Fit.log_likelihood`."""
    budget = max(LEAST_BUDGET, 3 * fit.steps) if precision is None else math.inf
    precision = PRECISION if precision is None else positive("precision", precision)
    if fit.outcome.loglik is not None:
        return LogLikelihood(fit.outcome.loglik)
    problem, (model, given) = fit.problem, fit.problem.family.parts()
    eta = natural(model, fit.outcome.estimate.theta)[0]
    if not isinstance(model, GraphFamily):
        form = problem.exact()
        if form is None:
            raise InputError(f"the log-likelihood of {fit.model!r} is out of reach")
        exact = likelihood(form, eta, float(model.observations), problem.target)
        return LogLikelihood(float(exact.value(0 * eta)))

    observed = matched_statistics(problem)
    is_dyadic = model.dyadic
    gaps = crossing(fit.problem.family, eta)
    if isinstance(gaps, Crossing):
        model, eta = gaps.soft, gaps.softened(eta)
    infinite = np.abs(eta) >= INFINITY
    eta = np.where(infinite & ~is_dyadic, np.sign(eta) * FAR, eta)
    if countable(model):
        with jax.enable_x64(True):
            origin = _independent_fit(fit, model)
            finite = np.where(infinite, np.sign(origin) * 1e6, origin)  # or ∞ − ∞ leaves no digits
            kept = finite @ observed if given is None else independent_log_normaliser(given, finite)  # type: ignore[arg-type]
            value = float(kept - independent_log_normaliser(model, finite))
    else:
        origin, value = np.where(infinite & is_dyadic, eta, 0), 0.0

    parts: list[Any] = [model] if given is None else [model, given]
    share = precision / math.sqrt(len(parts)), budget / len(parts)
    ratios = [path(fit, part, origin, eta, *share, seed + k) for k, part in enumerate(parts)]
    if isinstance(gaps, Crossing):
        ratios.append(_surprise(gaps, eta, precision, seed))
    value += sum(ratio.value for ratio in ratios[1:]) - ratios[0].value
    return LogLikelihood(value, math.hypot(*(r.stderr for r in ratios)), not countable(model))


def _surprise(gaps: Crossing, eta: np.ndarray, precision: float, seed: int) -> Integral:
    """Minus the logarithm of the chance that the softened model has none of the closed counts."""

    def work(ensemble: Ensemble) -> Integral:
        ensemble.aim(eta)
        memory = ensemble.settle().memory
        trace = ensemble.spaced(math.ceil(4 / precision**2 / ensemble.chains), memory / 4)
        inside = 1.0 * ~gaps.outside(trace)[..., None]
        size = np.nan_to_num(effective_size(inside)[0], nan=inside.size)
        return Integral(-np.log(inside.mean()), inside.std() / inside.mean() / size**0.5)

    return with_ensemble(work, gaps.soft, seed)


def _independent_fit(fit: "Fit", family: GraphFamily) -> np.ndarray:
    """η at the MLE of the dyadic terms alone. From there the path stays close to the data."""
    eta, jacobian = natural(family, fit.outcome.estimate.theta)
    offsets, basis = (
        family.dyadic * natural(family, np.zeros(fit.df))[0],
        jacobian[:, family.independent],
    )
    rows = independent_rows(family, alike_nodes(family), fit._network("loglik").unknown)
    form, size = logistic(rows, family.empty), basis.shape[1]
    if form is None or not size:
        return family.dyadic * eta

    tangent = likelihood(form, offsets, 1, fit.problem.target).transformed(basis)
    return offsets + basis @ maximise(Standard.of(tangent)).theta


def path(
    fit: "Fit",
    family: GraphFamily,
    origin: np.ndarray,
    eta: np.ndarray,
    precision: float,
    budget: float,
    seed: int,
) -> Integral:
    """log E₀ exp(U), along the straight line from `origin` to `eta`. A taper grows along it."""
    shift, observed = eta - origin, matched_statistics(fit.problem)
    taper = getattr(family, "taper", None)

    def energy(statistics: np.ndarray) -> np.ndarray:
        linear = (statistics - observed) @ shift
        if taper is None:
            return linear
        weight: Any = jax.device_get(taper).log_weight
        return linear + weight(statistics) - weight(observed)

    def work(ensemble: Ensemble) -> Integral:
        home, last = ensemble.states, 1.0
        own = (
            fit.outcome.trace
            if family is fit.problem.family
            and fit.status == "converged"
            and not fit.outcome.penalised
            and (family.linear | (fit.outcome.estimate.theta > 0)).all()
            else None
        )

        known = fit.outcome.memory()
        memory = {1.0: known} if own is not None and known else {}

        def visit(t: float, steps: float) -> Visit:
            nonlocal last
            if t == 1 and not steps and own is not None:
                # Chains mix worst at the estimate, where the fit has drawn already. Its draws are
                # from just beside it, so they are corrected to solve the likelihood equations.
                cost = len(own) * fit.outcome.span * family.cost or fit.steps / 2
                return Visit(_centred(energy(own), by_parameter(fit, own - observed)), cost)
            if t > last:  # structure melts faster than it forms, so chains only move down the path
                ensemble.states = home
            if taper is not None:
                weaker = Taper(taper.centre, t * np.asarray(taper.strength))
                ensemble.family = replace(ensemble.family, taper=weaker)
            ensemble.aim(origin + t * shift)
            if t in memory:
                ensemble.spaced(1, 2 * memory[t])
            else:
                trace, length, memory[t] = ensemble.settle()
            if steps:
                length = math.ceil(steps / ensemble.chains / ensemble.family.cost)
                spacing = max(min(length // 64, ensemble.sweep // 2), 1)
                trace = ensemble.spaced(math.ceil(length / spacing), spacing)
            last = t
            return Visit(energy(trace), length * ensemble.chains * ensemble.family.cost)

        return log_ratio(visit, precision, budget)

    return with_ensemble(work, family, seed)


def _centred(energy: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """`energy`, moved to the mean that it would have if the scores had mean zero."""
    scores = scores.reshape(energy.size, -1)
    scores = scores / np.maximum(scores.std(0), 1e-300)
    slopes = np.linalg.lstsq(scores - scores.mean(0), energy.ravel() - energy.mean())[0]
    return energy - scores.mean(0) @ slopes


def sample_size(fit: "Fit") -> float:
    """The N of BIC: the number of free dyads, or of spins, that were observed."""
    family = fit.problem.family.parts()[0]
    if not isinstance(family, GraphFamily):
        return np.size(fit.data)
    with jax.enable_x64(True):
        rows = independent_rows(family, alike_nodes(family), fit._network("bic").unknown)
        return sum(int((part.dyads - part.unknown)[part.free].sum()) for part in rows)


def same_data(first: "Fit", second: "Fit") -> bool:
    """Whether two fits give probabilities to the same event in the same sample space."""

    def facts(fit: "Fit") -> list[Any]:
        reference = getattr(fit.model, "reference", None)
        found = [fit.problem.target, getattr(fit.model, "constraints", None), str(reference)]
        for data in fit.data.values() if isinstance(fit.data, dict) else [fit.data]:
            if isinstance(data, Network):
                found += [data.directed, data.dyads, data.ties, data.unknown]
                found += [] if reference is None else [data.weights]
            else:
                found.append(data)
        return found

    def equal(a: Any, b: Any) -> bool:
        return a.equals(b) if isinstance(a, pd.DataFrame) else np.array_equal(a, b)

    ours, theirs = facts(first), facts(second)
    return len(ours) == len(theirs) and all(map(equal, ours, theirs))


def nested(smaller: "Fit", larger: "Fit") -> bool:
    """Whether `larger` is `smaller` with more terms, on the same data."""

    def offsets(fit: "Fit") -> dict[str, float]:
        return {fit.problem.names[k]: value for k, value in fit.problem.offsets.items()}

    return (
        set(smaller.problem.parameter_names) < set(larger.problem.parameter_names)
        and offsets(smaller) == offsets(larger)
        and all(getattr(fit.model, "taper", None) is None for fit in (smaller, larger))
        and same_data(smaller, larger)
    )


def likelihood_ratio(smaller: "Fit", larger: "Fit") -> LikelihoodRatio:
    """See `Fit.likelihood_ratio`."""
    from scipy.special import chdtrc

    if type(smaller) is not type(larger) or not nested(smaller, larger):
        raise InputError(
            "the test needs a fit with only some of this one's terms, and with the same data, "
            "constraints and offsets and no taper. Compare other fits by their AIC or BIC."
        )
    statistic, df = 2 * (larger.loglik - smaller.loglik), larger.df - smaller.df
    error = 2 * math.hypot(larger.loglik_stderr, smaller.loglik_stderr)
    return LikelihoodRatio(statistic, df, float(chdtrc(df, max(statistic, 0))), error)
