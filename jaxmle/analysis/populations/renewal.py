"""Random effects by sampling: draw at each shrunken estimate, and again wherever that moves."""

import math
from typing import Any

import jax
import numpy as np
from jax import Array

from jaxmle.analysis import sampled
from jaxmle.analysis.batch.each import fit_each
from jaxmle.analysis.ensemble import Ensemble, with_ensemble
from jaxmle.analysis.exact import natural
from jaxmle.analysis.populations.model import PooledProblem
from jaxmle.analysis.progress import Progress
from jaxmle.analysis.results import Outcome
from jaxmle.core.errors import DegenerateError, EstimationError
from jaxmle.core.family import Model, Problem, observed_statistics
from jaxmle.estimation import hull
from jaxmle.estimation.expansion import Known, renewed, settled
from jaxmle.estimation.joint import drawn
from jaxmle.estimation.mixed import Population, Sites, given, restricted, within
from jaxmle.networks.wording import listing
from jaxmle.sampling.tempering import temperable

ROUGH = 0.125
"""The precision of the fits that only show where to draw."""
KEPT = 0.5
"""Draws are renewed once their importance weights keep less than this share of them."""
STRIDE = 4.0
"""The longest move between two rounds of draws, in the member's standard errors."""
REACH = 1.0
"""The standard errors over which draws at a single point show the likelihood."""
WIDTH = 2.0
"""The posterior standard deviations at which a small network draws too."""
MOST_ROUNDS = 30
GROUPS = 8


class BoundaryError(EstimationError):
    """The population has no finite mean, or no finite spread."""

    status = "boundary"


def finite(problem: PooledProblem, pooled: Outcome) -> np.ndarray:
    """The pooled estimate. Where that is infinite, so is the mean of the population."""
    if pooled.runaway.any():
        names = np.array(problem.parameter_names)[pooled.runaway != 0]
        raise BoundaryError(
            f"there is no finite estimate of {listing(names)}, because all networks that bear on "
            "it are as extreme as they can be. Leave it out, or see fit_pooled for the limit."
        )
    return pooled.estimate.theta


def unsettled() -> BoundaryError:
    """The error for a population that keeps spreading."""
    return BoundaryError(
        "the spread between networks has no usable estimate, as happens if most of them are "
        "at one extreme or the other. Let fewer terms vary, with random=, or use fit_pooled."
    )


def _quadratic(mean: Array, precision: Array, theta: Array) -> Array:
    return (theta - mean) @ precision @ (theta - mean) / 2


class Renewal:
    """The members' latest draws. All of this needs float64 on."""

    def __init__(
        self,
        model: Model,
        problem: PooledProblem,
        varying: np.ndarray,
        seed: int,
        progress: bool | None,
    ) -> None:
        self.model, self.problem, self.varying, self.progress = model, problem, varying, progress
        self.labels, self.steps = list(problem.data), 0
        self._random = np.random.default_rng(seed)
        self._draws: dict[int, tuple[np.ndarray, list[np.ndarray]]] = {}
        self._small = [bool(temperable(member.family)) for member in problem.members]
        self._observed = [observed_statistics(member.family) for member in problem.members]

    def _seed(self) -> int:
        return int(self._random.integers(2**62))

    def finish(self, precision: float) -> tuple[list[Known], Sites, Population, np.ndarray]:
        """The members' likelihoods, the fit, and the Monte Carlo covariance of its mean."""
        designs, (centres, roots) = self.problem.designs, self._start()
        size, stale = (0.8 * min(precision, ROUGH)) ** -2, list(range(len(centres)))
        known: dict[int, Known] = {}
        for _ in range(MOST_ROUNDS):
            with Progress(self.progress) as bar:
                bar.begin_batch(len(stale))
                for k in stale:
                    self._draw(k, self._points(k, centres[k], roots[k]), size)
                    known[k] = self._known(k, slice(None))
                    bar.advance(1)
            members = list(known.values())
            result = settled(members, centres, roots, designs, self.varying, precision / 2)
            if result is None:
                raise unsettled()
            sites, found = result
            centres, roots = np.array(list(map(_stride, members, found.means))), found.roots
            stale = [
                k
                for k, own in known.items()
                if min(map(own.efficiency, self._points(k, found.means[k], roots[k]))) < KEPT
            ]
            if not stale:
                mc_cov = self._mc_cov(sites, found)
                excess = (np.diag(mc_cov) / np.diag(found.cov)).max() / precision**2
                if excess <= 1:
                    return members, sites, found, mc_cov
                size, stale = 1.5 * excess * size, list(range(len(centres)))
        raise DegenerateError(
            "the model is degenerate: no coefficients made the chains resemble the networks "
            f"{listing([self.labels[k] for k in stale])}. {self.problem.members[0].advice}"
        )

    def _points(self, k: int, mean: np.ndarray, root: np.ndarray) -> np.ndarray:
        """Where member k draws, given its posterior.

        A small network's likelihood can fall off a cliff nearby, as another mode takes over, and
        draws at the mean alone would not show that.
        """
        if not self._small[k]:
            return mean[None]
        return mean + WIDTH * np.vstack([0 * mean, root.T, -root.T])

    def _start(self) -> tuple[np.ndarray, np.ndarray]:
        """Posterior means and covariance roots, as if the members' own estimates were normal."""
        problem, designs = self.problem, self.problem.designs
        data = dict(enumerate(member.data for member in problem.members))
        fits = fit_each(
            self.model, data, seed=self._seed(), precision=ROUGH, progress=self.progress
        )
        count, size, _ = designs.shape
        sites = Sites(
            np.zeros((count, size)), np.zeros((count, size)), np.zeros((count, size, size))
        )
        own = np.flatnonzero(fits.status == "converged").tolist()
        for k in own:
            outcome = fits[k].outcome
            sites.centre[k], self.steps = outcome.estimate.theta, self.steps + outcome.steps
            sites.information[k] = np.linalg.inv(outcome.estimate.cov)
        rows = (designs / np.linalg.norm(designs, axis=(0, 1)))[own].reshape(-1, designs.shape[2])
        if hull.span(rows)[1].size:  # these few do not show that there is an estimate at all
            pooled = self._estimate(problem, None, None)
            means = designs @ finite(problem, pooled)
            spread = count * (designs @ pooled.estimate.cov @ designs.mT).mean(0)
            roots = np.zeros((count, size, 0))
        else:
            found = restricted(sites, designs, self.varying, within(sites))
            means, roots = found.means, found.roots
            spread = found.root @ found.root.T + within(sites)

        # A large network without an estimate may be far from the mean, and mix badly there.
        for k in np.flatnonzero(fits.status != "converged").tolist():
            if not self._small[k]:
                prior = jax.tree_util.Partial(_quadratic, means[k], np.linalg.inv(spread))
                try:
                    means[k] = self._estimate(problem.members[k], means[k], prior).estimate.theta
                except DegenerateError as error:
                    raise DegenerateError(f"for network {self.labels[k]!r}, {error}") from None
        return means, roots

    def _estimate(self, problem: Problem, start: np.ndarray | None, penalty: Any) -> Outcome:
        with Progress(self.progress) as bar:
            found = sampled.estimate(
                problem, self._seed(), ROUGH, start, None, math.inf, bar, penalty
            )
        self.steps += found.steps
        return found

    def _draw(self, k: int, points: np.ndarray, size: float) -> None:
        """Draw member k at these points, to the worth of about `size` independent draws."""
        family = self.problem.members[k].family
        each = size * min(2 / len(points), 1)
        etas = [natural(family, theta)[0] for theta in points]

        def work(ensemble: Ensemble) -> np.ndarray:
            sample = []
            for eta in etas:
                ensemble.aim(eta)
                memory = ensemble.settle().memory
                if not self._small[k]:
                    ensemble.check_mass()
                sample.append(ensemble.spaced(math.ceil(2 * each / ensemble.chains), memory / 2))
            self.steps += ensemble.steps
            return np.array(sample)

        parts = [part for part in family.parts() if part is not None]
        try:
            samples = [
                with_ensemble(work, part, self._seed(), eta=etas[0], progress=False)
                for part in parts
            ]
            self._draws[k] = points, samples
        except DegenerateError as error:
            raise DegenerateError(f"for network {self.labels[k]!r}, {error}") from None

    def _known(self, k: int, chains: slice) -> Known:
        points, samples = self._draws[k]
        jacobian = natural(self.problem.members[k].family, points[0])[1]
        samples = [sample[:, chains] for sample in samples]
        own = drawn(samples, self._observed[k], (points - points[0]) @ jacobian.T)
        reach = REACH if len(points) == 1 else np.inf
        return Known.of(points[0], own.transformed(jacobian), samples[0][0, ..., 0].size, reach)

    def _mc_cov(self, sites: Sites, found: Population) -> np.ndarray:
        """From how each member's pull on the mean differs between groups of its chains."""
        designs, pulls = self.problem.designs, []
        for group in range(GROUPS):
            members = [self._known(k, slice(group, None, GROUPS)) for k in range(len(designs))]
            own = renewed(members, sites, sites.centre, found.roots)
            scores = given(own, designs, found.root, found.beta).scores
            pulls.append(np.einsum("kij,ki->kj", designs, scores))
        shifts = (np.array(pulls) - np.mean(pulls, 0)).reshape(-1, len(found.cov)) @ found.cov
        return shifts.T @ shifts / (GROUPS * (GROUPS - 1))


def _stride(member: Known, aim: np.ndarray) -> np.ndarray:
    """Where to draw next: toward the shrunken estimate, by no more than `STRIDE`."""
    step = aim - member.origin
    length = np.sqrt(abs(step @ member.tangent(member.origin).information @ step))
    return member.origin + step * STRIDE / max(length, STRIDE)
