"""The errors of a normal population's mean and members, given that Σ is estimated too."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxmle.estimation.expansion import Known, renewed
from jaxmle.estimation.mixed import Population, Sites, given, lessened, rise, unit_of

NUDGE = 0.1
"""The standard deviation that is added to Σ for a derivative, in those of a member's estimate."""


class Errors(NamedTuple):
    cov: np.ndarray
    """Of β."""
    dof: np.ndarray
    members: np.ndarray
    """The mean squared error of each entry of `Population.means`."""


def population_errors(
    members: Sequence[Known],
    sites: Sites,
    designs: np.ndarray,
    random: np.ndarray,
    found: Population,
) -> Errors:
    """Kenward and Roger's (1997) errors for β, and Prasad and Rao's (1990) for the members.

    Those are for normal likelihoods, under which β and Σ are estimated independently. Under skewed
    ones a wider population looks like a shifted one, which adds to the errors of β.
    """
    between, cov, weights = found.root @ found.root.T, found.cov, found.weights
    unit = unit_of(sites, random, between, 1)
    first, second = np.tril_indices(unit.shape[1])
    lines = (unit[:, first] + unit[:, second]).T / np.where(first == second, 2, 2**0.5)[:, None]
    basis, pulls = np.einsum("ai,aj->aij", lines, lines), weights @ designs
    moved = np.stack([(pulls.mT @ direction @ pulls).sum(0) for direction in basis])

    # The information about Σ, in that basis, and its inverse.
    own, leaning = (lines @ x @ lines.T for x in (weights, weights - 2 * pulls @ cov @ pulls.mT))
    information = (own * leaning).sum(0) + np.einsum("aij,bji->ab", cov @ moved, cov @ moved)
    information = information / 2 + 1e-9 * np.eye(len(basis))
    spread = np.linalg.inv(information)

    wobble = lines.T @ (spread * own) @ lines
    excess = (pulls.mT @ wobble @ pulls).sum(0)
    excess -= np.einsum("ab,aij,bjm->im", spread, moved @ cov, moved, optimize=True)
    changes = np.diagonal(cov @ moved @ cov, axis1=1, axis2=2)
    dof = 2 * np.diag(cov) ** 2 / np.maximum((changes * (spread @ changes)).sum(0), 1e-300)

    left = np.eye(len(between)) - between @ weights
    squares = found.roots @ found.roots.mT
    squares += left @ (designs @ cov @ designs.mT + 2 * wobble) @ left.mT

    across, bend = _derivatives(members, sites, designs, found, lines)
    loss = information + (bend + bend.T) / 2 + across @ cov @ across.T
    shift = cov @ across.T
    skew = shift @ np.linalg.pinv(lessened(information, loss), hermitian=True) @ shift.T
    return Errors(cov + 2 * cov @ excess @ cov + skew, dof, np.diagonal(squares, axis1=1, axis2=2))


def _derivatives(
    members: Sequence[Known],
    sites: Sites,
    designs: np.ndarray,
    found: Population,
    lines: np.ndarray,
) -> list[np.ndarray]:
    """How the scores of β and of Σ change as Σ grows along each line."""

    def scores(population: Population) -> np.ndarray:
        along = (lines @ rise(population, designs) * lines).sum(1)
        return np.append(np.einsum("kij,ki->j", designs, population.scores), along)

    def nudged(line: np.ndarray) -> np.ndarray:
        root = np.column_stack([found.root, NUDGE * line])
        plain = given(sites, designs, root, found.beta)
        better = renewed(members, sites, sites.centre + plain.means - found.means, plain.roots)
        return scores(given(better, designs, root, found.beta))

    changes = np.array([nudged(line) + nudged(-line) for line in lines]) / 2
    return np.split((changes - nudged(0 * lines[0])) / NUDGE**2, [len(found.beta)], axis=1)
