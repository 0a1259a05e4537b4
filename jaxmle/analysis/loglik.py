"""The log-likelihood of a sampled fit to a network.

With U(x) = (η − η₀) · (s(x) − s(data)), it is l(η) = l(η₀) − log E₀ exp(U). The first part is exact
if η₀ leaves the dyads independent, and path sampling gives the second.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import numpy as np

from jaxmle.analysis.diagnostics import by_parameter, matched_statistics
from jaxmle.analysis.ensemble import Ensemble, with_ensemble
from jaxmle.analysis.exact import natural
from jaxmle.estimation.exact import Standard, maximise
from jaxmle.estimation.exact_likelihoods import likelihood
from jaxmle.estimation.normaliser import Integral, Visit, log_ratio
from jaxmle.networks.coefficients import INFINITY, Free
from jaxmle.networks.dyad_tables import Ignored, alike_nodes, independent_rows, logistic
from jaxmle.networks.exact import countable, independent_log_normaliser
from jaxmle.networks.family import GraphFamily
from jaxmle.networks.gaps import Crossing, crossing
from jaxmle.networks.taper import Taper
from jaxmle.networks.terms.engines import Constant
from jaxmle.sampling.diagnostics import effective_size

if TYPE_CHECKING:
    from jaxmle.analysis.results import Fit

PRECISION = 0.025
LEAST_BUDGET = 3e6
"""The steps that the default precision may take, or three times the fit's if that is more."""
PAIRS_PER_STEP = 10
"""So many pairs of nodes are summed in the time of one step."""
FAR = 100.0
"""Where the path ends for an infinite offset of a term that makes dyads dependent."""


class LogLikelihood(NamedTuple):
    value: float
    stderr: float = 0.0
    """The Monte Carlo error."""
    relative: bool = False
    """Whether the log-likelihood of the model with all coefficients 0 has been taken off."""


def total(parts: Sequence[LogLikelihood]) -> LogLikelihood:
    """The sum of independent estimates."""
    values, errors, relative = zip(*parts, strict=True)
    return LogLikelihood(sum(values), math.hypot(*errors), any(relative))


class Effort(NamedTuple):
    """Sample until the error is `precision`, or the `budget` is spent."""

    precision: float
    budget: float

    @staticmethod
    def of(precision: float | None, budget: float) -> "Effort":
        """A precision that was asked for is reached at any cost. The default has a `budget`."""
        return Effort(PRECISION, budget) if precision is None else Effort(precision, math.inf)


def usual_effort(fit: "Fit", precision: float | None) -> Effort:
    """The effort for a fit to a network."""
    return Effort.of(precision, max(LEAST_BUDGET, 3 * fit.steps))


def log_likelihood(fit: "Fit", precision: float | None, seed: int) -> LogLikelihood:
    """See `Fit.log_likelihood`."""
    effort, (model, given) = usual_effort(fit, precision), fit.problem.family.parts()
    eta = natural(model, fit.outcome.estimate.theta)[0]
    gaps = crossing(fit.problem.family, eta)
    if not isinstance(gaps, Crossing):
        return _along_path(fit, model, given, eta, effort, seed)
    # The model is the softened one, given that none of the closed counts occurs.
    eta = _within_reach(gaps.soft, gaps.softened(eta))
    soft = _along_path(fit, gaps.soft, None, eta, effort, seed)
    return total([soft, _surprise(gaps, eta, effort.precision, seed)])


def _within_reach(family: GraphFamily, eta: np.ndarray) -> np.ndarray:
    return np.where((np.abs(eta) >= INFINITY) & ~family.dyadic, np.sign(eta) * FAR, eta)


def _along_path(
    fit: "Fit", model: Any, given: Any, eta: np.ndarray, effort: Effort, seed: int
) -> LogLikelihood:
    """The log-likelihood at `eta` of a `GraphFamily`, and of another `given` the known ties."""
    eta = _within_reach(model, eta)
    infinite = np.abs(eta) >= INFINITY
    origin, value = np.where(infinite, eta, 0), 0.0
    if countable(model):
        summed = _summable(model, infinite, PAIRS_PER_STEP * effort.budget)
        with jax.enable_x64(True):
            origin = _independent_fit(fit, summed)
            finite = np.where(infinite, np.sign(origin) * 1e6, origin)  # or ∞ − ∞ leaves no digits
            if given is None:
                kept = finite @ matched_statistics(fit.problem)
            else:
                kept = independent_log_normaliser(replace(given, terms=summed.terms), finite)
            value = float(kept - independent_log_normaliser(summed, finite))

    parts = [model] if given is None else [model, given]
    share = Effort(effort.precision / math.sqrt(len(parts)), effort.budget / len(parts))
    ratios = [path(fit, x, origin, eta, share, seed + k, x.taper) for k, x in enumerate(parts)]
    value += sum(ratio.value for ratio in ratios[1:]) - ratios[0].value
    return LogLikelihood(value, math.hypot(*(r.stderr for r in ratios)), not countable(model))


def _surprise(gaps: Crossing, eta: np.ndarray, precision: float, seed: int) -> LogLikelihood:
    """Minus the logarithm of the chance that the softened model has none of the closed counts."""

    def work(ensemble: Ensemble) -> LogLikelihood:
        ensemble.aim(eta)
        memory = ensemble.settle().memory
        trace = ensemble.spaced(math.ceil(4 / precision**2 / ensemble.chains), memory / 4)
        inside = 1.0 * ~gaps.outside(trace)[..., None]
        size = np.nan_to_num(effective_size(inside)[0], nan=inside.size)
        return LogLikelihood(-np.log(inside.mean()), inside.std() / inside.mean() / size**0.5)

    return with_ensemble(work, gaps.soft, seed)


def _summable(family: GraphFamily, infinite: np.ndarray, most_pairs: float) -> GraphFamily:
    """The family without the dyadic terms that tell too many nodes apart. The path adds those."""
    linked = zip(family.terms, family.links, strict=True)
    if not any(isinstance(term, Constant) and isinstance(link, Free) for term, link in linked):
        return family  # without `edges`, what is left might be far denser than the data

    def pairs(terms: list[Any]) -> int:
        return int(np.count_nonzero(alike_nodes(replace(family, terms=tuple(terms))).size)) ** 2

    kept: list[Any] = []
    for term in family.terms:
        needed = infinite[sum(each.size for each in kept) :][: term.size].any()
        cheap = pairs([*kept, term]) <= max(most_pairs, pairs(kept))
        kept.append(term if needed or cheap else Ignored(term.size))
    return replace(family, terms=tuple(kept))


def _independent_fit(fit: "Fit", family: GraphFamily) -> np.ndarray:
    """η at the MLE of the dyadic terms alone. From there the path stays close to the data."""
    eta, jacobian = natural(family, fit.outcome.estimate.theta)
    offsets = family.dyadic * natural(family, np.zeros(fit.df))[0]
    basis = jacobian[:, family.independent]
    rows = independent_rows(family, alike_nodes(family), fit.data.unknown)
    form, size = logistic(rows, family.empty), basis.shape[1]
    if form is None or not size:
        return family.dyadic * eta

    tangent = likelihood(form, offsets, 1, fit.problem.target).transformed(basis)
    return offsets + basis @ maximise(Standard.of(tangent)).theta


def path(
    fit: "Fit",
    family: Any,
    origin: np.ndarray,
    eta: np.ndarray,
    effort: Effort,
    seed: int,
    taper: Taper | None = None,
) -> Integral:
    """log E₀ exp(U), along the straight line from `origin` to `eta`. A taper grows along it."""
    shift, observed = eta - origin, matched_statistics(fit.problem)
    # The fit's own draws serve only where the likelihood equations hold.
    solved = fit.status == "converged" and not fit.outcome.penalised
    inside = (family.linear | (fit.outcome.estimate.theta > 0)).all()
    own = fit.outcome.trace if solved and inside and family is fit.problem.family else None
    known = None if own is None else fit.outcome.memory()

    def energy(statistics: np.ndarray) -> np.ndarray:
        linear = (statistics - observed) @ shift
        if taper is None:
            return linear
        weight: Any = jax.device_get(taper).log_weight
        return linear + weight(statistics) - weight(observed)

    def work(ensemble: Ensemble) -> Integral:
        home, last = ensemble.states, 1.0
        memory = {1.0: known} if known else {}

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

        return log_ratio(visit, *effort)

    return with_ensemble(work, family, seed)


def _centred(energy: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """`energy`, moved to the mean that it would have if the scores had mean zero."""
    scores = scores.reshape(energy.size, -1)
    scores = scores / np.maximum(scores.std(0), 1e-300)
    slopes = np.linalg.lstsq(scores - scores.mean(0), energy.ravel() - energy.mean())[0]
    return energy - scores.mean(0) @ slopes


def sample_size(fit: "Fit") -> float:
    """The number of free dyads that were observed."""
    model: Any = fit.problem.family.parts()[0]
    ruled = replace(model, terms=())  # terms would only split the nodes into more classes
    with jax.enable_x64(True):
        rows = independent_rows(ruled, alike_nodes(ruled), fit.data.unknown)
        return sum(int((part.dyads - part.unknown)[part.free].sum()) for part in rows)
