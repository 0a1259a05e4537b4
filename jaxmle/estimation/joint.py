"""The likelihoods of independent data sets that share their parameters, on the host."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from jaxmle.core.exact import Form
from jaxmle.estimation.exact_likelihoods import Likelihood, Summed, likelihood


@dataclass(frozen=True)
class Joint:
    """l(β) = Σ l_k(β), with the methods of `Summed`. Its rows are those of all parts in turn."""

    parts: Sequence[Likelihood]

    @cached_property
    def rows(self) -> np.ndarray:
        return np.vstack([part.rows for part in self.parts])

    def value(self, beta: np.ndarray) -> float:
        return sum(part.value(beta) for part in self.parts)

    def derivatives(self, beta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        gradients, informations = zip(*(part.derivatives(beta) for part in self.parts), strict=True)
        return np.sum(gradients, 0), np.sum(informations, 0)

    def guess(self, basis: np.ndarray) -> np.ndarray:
        return np.zeros(len(basis))

    def resolution(self) -> float:
        return max(part.resolution() for part in self.parts)

    def differences(self) -> np.ndarray:
        return np.vstack([part.differences() for part in self.parts])

    def transformed(self, matrix: np.ndarray) -> "Joint":
        return Joint([part.transformed(matrix) for part in self.parts])

    def anchored(self, beta: np.ndarray) -> "Joint":
        return Joint([part.anchored(beta) for part in self.parts])

    def signs(self) -> np.ndarray:
        return np.concatenate([part.signs() for part in self.parts])

    def _shares(self, face: np.ndarray) -> Iterator[tuple[Likelihood, np.ndarray]]:
        ends = np.cumsum([len(part.rows) for part in self.parts])
        return zip(self.parts, np.split(face, ends[:-1]), strict=True)

    def log_surplus(self, beta: np.ndarray, face: np.ndarray) -> np.ndarray:
        return np.concatenate([part.log_surplus(beta, own) for part, own in self._shares(face)])

    def on_face(self, face: np.ndarray) -> "Joint":
        return Joint([part.on_face(own) for part, own in self._shares(face)])


def tangent(form: Form, eta: np.ndarray, jacobian: np.ndarray) -> Likelihood:
    """The log-likelihood of one data set at `eta` + `jacobian` β, with dense rows."""
    found = likelihood(form, eta).transformed(jacobian)
    if isinstance(found.rows, np.ndarray):
        return found
    return found._replace(rows=found.rows.toarray())


def drawn(samples: Sequence[np.ndarray], observed: np.ndarray, shifts: np.ndarray) -> Summed:
    """The Monte Carlo log-likelihood of a step in η, from draws at each of some `shifts` of η.

    A sample has the shifts along its first axis, and the first shift is zero. The first sample is
    of the model. If data are missing, the second is of the model given the rest.
    """
    rows = [sample.reshape(len(shifts), -1, len(observed)) - observed for sample in samples]
    base = np.concatenate([_log_weights(own @ shifts.T) for own in rows])
    of_model = np.arange(len(base)) < rows[0][..., 0].size
    seen = np.where(of_model, -np.inf, base) if len(rows) > 1 else None
    stacked = np.concatenate(rows, axis=None).reshape(len(base), -1)
    return Summed(stacked, np.where(of_model, base, -np.inf), seen, 0.0, 1.0)


def _log_weights(tilts: np.ndarray) -> np.ndarray:
    """What makes draws from several members of a family one sample from the first (Geyer 1994).

    `tilts[i, n, j]` is log(p_j / p_0) of draw n from p_i, but for the unknown normalisers.
    """
    means = tilts.mean(1)
    normalisers, tilts = (means[0] + np.diag(means)) / 2, tilts.reshape(-1, len(tilts))
    for _ in range(30 if len(means) > 1 else 0):
        logs = tilts - normalisers
        shares = np.exp(logs - logs.max(1, keepdims=True))
        normalisers += np.log(len(means) * (shares / shares.sum(1, keepdims=True)).mean(0))
    return -np.logaddexp.reduce(tilts - normalisers, axis=1)


class Separate(NamedTuple):
    """The forms of independent data sets, whose statistics stand side by side."""

    forms: Sequence[Form]
    positions: Sequence[np.ndarray]
    """Where each one's statistics stand."""

    def tangent(self, eta: np.ndarray, jacobian: np.ndarray) -> Joint:
        """The log-likelihood at `eta` + `jacobian` β."""
        pairs = zip(self.forms, self.positions, strict=True)
        return Joint([tangent(form, eta[own], jacobian[own]) for form, own in pairs])
