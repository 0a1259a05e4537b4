"""Log-likelihoods along paths of parameters, and the choice of a penalty's strength."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from jaxmle.core.rows import Choice, Design, Origin, Penalty
from jaxmle.estimation.matrix_free import RowSearch
from jaxmle.estimation.normaliser import Integral, Visit, log_ratio
from jaxmle.estimation.summed import ExactRows
from jaxmle.sampling import lanes
from jaxmle.sampling.lanes import Lanes

POINTS, FOLDS = 25, 5
RIDGES = np.geomspace(1, 1e-4, POINTS)
PATIENCE = 4
"""A sampled path ends once so many strengths in a row have done worse than the best."""

Searcher = Callable[[np.ndarray, Origin], RowSearch]


class Path(NamedTuple):
    """Fits from the strongest penalty to the weakest."""

    strengths: np.ndarray
    thetas: np.ndarray
    logliks: np.ndarray
    scores: np.ndarray
    """The EBIC, or −2 times the log-likelihood of the rows that were held out. Less is better."""


def _energy(chains: Lanes, theta: np.ndarray, direction: np.ndarray, draws: float) -> np.ndarray:
    """direction · s(Y) of at least so many draws at θ, shaped (draws, lanes)."""
    chains.settle(theta)
    blocks = (chains.block(theta) for _ in range(max(math.ceil(draws / chains.block_size), 1)))
    parts = [lanes.products(chains.family, np.float32(direction), block) for block in blocks]
    return np.concatenate(parts, dtype=float)


def log_likelihood_gain(
    search: RowSearch, theta: np.ndarray, precision: float, budget: float
) -> Integral:
    """l(θ) − l(origin) of all rows, by path sampling with about `budget` draws at most."""
    origin, rows = search.origin.theta, search.rows

    def visit(chains: Lanes, t: float, draws: float) -> Visit:
        draws = max(draws, lanes.DRAWS * 2 * len(chains.weights) * (chains is search.given))
        energy = _energy(chains, origin + t * (theta - origin), theta - origin, draws)
        if chains is search.given:
            return Visit((energy @ chains.weights)[None], energy.size)
        return Visit(energy.T, energy.size)

    model = log_ratio(partial(visit, search.model), precision / rows, budget)
    given = Integral(0, 0)
    if search.given is not None:
        given = log_ratio(partial(visit, search.given), max(precision, rows * model.stderr), budget)
    value = rows * (search.observed @ (theta - origin) - model.value) + given.value
    return Integral(value, math.hypot(rows * model.stderr, given.stderr))


class _Sampled:
    """Fits and log-likelihoods at parameters that are each close to the one before."""

    def __init__(self, search: RowSearch, log_likelihood: float) -> None:
        self._search, self._at, self._value = search, search.origin.theta, log_likelihood

    def fit(self, penalty: Penalty) -> np.ndarray:
        self._search.approach(penalty)
        return self._search.theta

    def log_likelihood(self, theta: np.ndarray) -> float:
        """By Hermite's rule, on fresh draws. Those that led to θ would flatter it."""
        search, step = self._search, theta - self._at
        for at, sign in ((self._at, 1), (theta, -1)):
            energy = _energy(search.model, at, step, 20 * search.rows)
            slope = search.rows * (search.observed @ step - energy.mean())
            curvature = -search.rows * energy.var()
            if search.given is not None:
                energy = _energy(search.given, at, step, 2 * search.given.block_size)
                slope += energy.mean(0) @ search.given.weights
                curvature += energy.var(0, ddof=1) @ search.given.weights
            self._value += slope / 2 + sign * curvature / 12
        self._at = theta
        return self._value


class _Exact:
    """The same, exactly."""

    def __init__(self, design: Design, codes: np.ndarray, origin: Origin) -> None:
        self._summed, self._theta, self._free = ExactRows(design, codes), origin.theta, origin.free

    def fit(self, penalty: Penalty) -> np.ndarray:
        self._theta = self._summed.maximised(penalty, self._theta, self._free, 1e-6)
        return self._theta

    def log_likelihood(self, theta: np.ndarray) -> float:
        return self._summed.rows * self._summed.value(theta)


def path(
    design: Design,
    codes: np.ndarray,
    penalty: Penalty,
    choice: Choice,
    random: np.random.Generator,
    searcher: Searcher | None,
) -> Path:
    """Fit and score each strength: exactly, or roughly with the chains of a `searcher`."""

    def follower(codes: np.ndarray, origin: Origin) -> _Exact | _Sampled:
        if searcher is None:
            return _Exact(design, codes, origin)
        return _Sampled(searcher(codes, origin), origin.log_likelihood(codes))

    origin, folds = design.origin(codes), []
    fitter, scorer = follower(codes, origin), follower(codes, origin)
    if choice.criterion == "cv":
        fold_of = random.permutation(len(codes)) % FOLDS
        for held in (fold_of == fold for fold in range(FOLDS)):
            start = design.origin(codes[~held])
            folds.append((follower(codes[~held], start), follower(codes[held], start)))

    strengths: Sequence[float] = RIDGES.tolist()
    if choice.strength == "lasso":
        penalised = origin.free & (penalty.weights > 0)
        strongest = (np.abs(design.slope(codes))[penalised] / penalty.weights[penalised]).max(
            initial=0
        )
        strengths = (1.001 * max(strongest, 1e-4) * np.geomspace(1, 0.01, POINTS)).tolist()
    cost = math.log(len(codes)) + 4 * choice.gamma * math.log(codes.shape[1])
    found: list[tuple[float, np.ndarray, float, float]] = []
    for strength in strengths:
        here = penalty._replace(**{choice.strength: strength})  # type: ignore[arg-type]
        theta = fitter.fit(here)
        loglik = scorer.log_likelihood(theta)
        score = cost * int(np.count_nonzero(theta * penalty.weights)) - 2 * loglik
        if folds:
            score = -2 * sum(tested.log_likelihood(trained.fit(here)) for trained, tested in folds)
        found.append((strength, theta, loglik, score))
        scores = [point[3] for point in found]
        if searcher is not None and len(found) > max(
            int(np.argmin(scores)) + PATIENCE, POINTS // 2
        ):
            break
    return Path(*map(np.array, zip(*found, strict=True)))
