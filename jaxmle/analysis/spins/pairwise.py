"""The results of Ising and Potts models, as networks of items."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from jaxmle.analysis.spins.estimate import Watch, maximum
from jaxmle.analysis.spins.gof import Feature, Items
from jaxmle.analysis.spins.results import RowFit
from jaxmle.core.errors import InputError
from jaxmle.estimation.local import Estimate
from jaxmle.spins.model import PairwiseModel
from jaxmle.spins.potts import Potts

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CODINGS = {"0/1": 0, "-1/1": -1, "±1": -1, "+-1": -1, "-1/+1": -1}
"""The lower value of each."""


@dataclass(frozen=True, eq=False, repr=False)
class PenaltyPath:
    """The fits from which a penalty was chosen, with a row for each strength."""

    table: pd.DataFrame
    """The number of couplings that are not zero, the log-likelihood, and the criterion."""
    coef: pd.DataFrame

    def __repr__(self) -> str:
        return repr(self.table)

    def _repr_html_(self) -> str:
        return self.table.to_html()

    def plot(self) -> "Figure":
        """The couplings and the criterion against the strength."""
        from jaxmle.analysis.spins.plots import plot_path

        return plot_path(self.table, self.coef.loc[:, self.coef.columns.str.startswith("coupling")])


class PairwiseFit(RowFit):
    """A fitted Ising or Potts model.

    >>> import jaxmle as jm, pandas as pd
    >>> rows = 4 * [[0, 0]] + [[0, 1]] + 2 * [[1, 0]] + 3 * [[1, 1]]
    >>> fit = jm.fit(jm.Ising(), pd.DataFrame(rows, columns=["a", "b"]))
    >>> fit.recoded("±1").couplings.round(4)
            a       b
    a  0.0000  0.4479
    b  0.4479  0.0000
    """

    model: PairwiseModel

    @cached_property
    def _pairs(self) -> np.ndarray:
        return self.model.pairs(self.data.columns)

    @property
    def _coupled(self) -> np.ndarray:
        return ~self.problem.family.independent

    @property
    def couplings(self) -> pd.DataFrame:
        """The symmetric matrix J of items × items, with 0 where a pair is not coupled."""
        items, (first, second) = self.data.columns, self._pairs.T
        matrix = np.zeros((len(items), len(items)))
        matrix[first, second] = matrix[second, first] = self.coef[self._coupled]
        return pd.DataFrame(matrix, items, items)

    @property
    def _fields(self) -> np.ndarray:
        """A row for each item, and a column for each answer. The first answer has 0."""
        others = len(self.problem.possible) - 1
        fields = np.zeros((self.data.shape[1], 1 + others))
        if self.model.field:
            fields[:, 1:] = self.coef[~self._coupled].to_numpy().reshape(-1, others)
        return fields

    @property
    def path(self) -> PenaltyPath:
        """The fits among which `lasso` or `ridge` was chosen. Sampled ones are rough."""
        choice, details = self.problem.choice, self.outcome.details
        if choice is None:
            raise InputError("no penalty was chosen for this fit. Try jm.Ising(lasso='ebic').")
        index = pd.Index(details["strengths"], name=choice.strength)
        coef = pd.DataFrame(details["thetas"], index, self.coef.index)
        columns = {"couplings": (details["thetas"][:, self._coupled] != 0).sum(1)}
        columns |= {"loglik": details["logliks"], choice.criterion: details["scores"]}
        fields = ~self._coupled & (self.outcome.runaway != 0)
        coef.loc[:, fields] = self.coef[fields].to_numpy()
        return PenaltyPath(pd.DataFrame(columns, index), coef)

    def plot_network(self, *, least: float = 0.0, seed: int = 0) -> "Figure":
        """Draw the items, joined by their couplings unless those are within `least` of zero."""
        from jaxmle.analysis.spins.plots import plot_network

        if self.model.shared:
            raise InputError("this model has one coupling for all pairs, so no network to show")
        return plot_network(self.couplings, least, seed)

    def _features(self) -> dict[str, Feature]:
        found = super()._features()
        statistics = found.pop("model")
        if self.model.lattice is not None:
            found["correlations"] = partial(self._items.by_distance, self.model.lattice)
        # With a coupling for each pair, the statistics are the means and correlations again.
        if self.model.shared or len(self.problem.codes) == 1:
            found["model"] = statistics
        return found

    def _notes(self) -> list[str]:
        constant = self.data.columns[self.data.nunique() == 1]
        if self.model.shared or not self.model.field or not len(constant):
            return []
        return [
            f"Every answer to {', '.join(map(str, constant))} is the same, so the data say nothing "
            f"about {'its' if len(constant) == 1 else 'their'} couplings."
        ]


class PottsFit(PairwiseFit):
    """A fitted Potts model."""

    model: Potts

    def __post_init__(self) -> None:
        super().__post_init__()
        # Otherwise a resample that lacks a category would be fitted by another model.
        object.__setattr__(self, "model", replace(self.model, categories=self.problem.possible))

    @property
    def fields(self) -> pd.DataFrame:
        """The field of each item for each category."""
        return pd.DataFrame(self._fields, self.data.columns, list(self.problem.possible))

    @cached_property
    def _items(self) -> Items:
        # Categories have no order, so each is a yes-or-no item of its own.
        suffixes = [f".{category}" for category in self.problem.possible]
        return Items(self.data.columns, np.eye(len(suffixes)), suffixes)

    def _extra_features(self) -> dict[str, Feature]:
        categories = np.array(self.problem.possible)
        numeric = categories.dtype.kind in "iuf" and len(self.problem.codes) > 1
        return {"sum": Items(self.data.columns, categories).sums} if numeric else {}


class IsingFit(PairwiseFit):
    """A fitted Ising model, in the `coding` of its data."""

    @property
    def fields(self) -> pd.Series:
        """The field of each item."""
        return pd.Series(self._fields[:, 1], self.data.columns, name="field")

    @property
    def coding(self) -> str:
        """ "0/1" or "±1"."""
        return "±1" if self.problem.possible[0] else "0/1"

    def recoded(self, coding: str) -> "IsingFit":
        """The same fit, with its data and all its results in the coding "0/1" or "±1"."""
        if not isinstance(coding, str) or coding not in CODINGS:
            raise InputError(f"the codings are '0/1' and '±1' (or '-1/1'), not {coding!r}")
        low = CODINGS[coding]
        if low == self.problem.possible[0]:
            return self
        change, (theta, cov, mc_cov) = self._change(low), self.outcome.estimate
        data = self.data.mask(self.data == self.problem.possible[0], low)
        problem = self.model.bind(data)
        if self.status == "boundary" and not self.steps and not self.outcome.penalised:
            # Infinities may cancel in the other coding, which only a fit can tell.
            return IsingFit(self.model, data, problem, maximum(problem, True, 0, 1, None, Watch()))
        # The couplings of a constant item count as zero. Any other that is infinite carries over.
        runaway, idle = self.outcome.runaway, ~self.problem.design.origin(self.problem.codes).free
        with np.errstate(invalid="ignore"):
            limits = np.where((runaway == 0) | idle & self._coupled, 0, self.coef)
            runaway = np.where(idle, runaway, np.sign(change @ limits))
        details = dict(self.outcome.details or {})
        if "thetas" in details:
            details["thetas"] = details["thetas"] @ change.T
        errors = Estimate(change @ theta, *(change @ (change @ x).T for x in (cov, mc_cov)))
        outcome = self.outcome._replace(
            estimate=errors, runaway=runaway, trace=None, details=details
        )
        return IsingFit(self.model, data, problem, outcome)

    def _change(self, low: int) -> Any:
        """The sparse matrix that takes θ to the other coding, in which x = scale · y + shift."""
        from scipy.sparse import coo_array

        scale, shift = (0.5, 0.5) if low else (2.0, -1.0)
        size, sites = self.data.shape[1], self._pairs.ravel()
        degrees = np.bincount(sites, minlength=size)
        if not self.model.field or (self.model.shared and np.ptp(degrees)):
            raise InputError(
                "in the other coding each item would have a field of its own, which this model "
                "lacks. Recode the data and fit again, if that model is the one you want."
            )
        if self.model.shared:
            return coo_array([[scale, scale * shift * degrees[0]], [0, scale**2]]).tocsr()
        places = np.arange(len(self.coef))
        entries = np.append(
            np.where(self._coupled, scale**2, scale), np.full(len(sites), scale * shift)
        )
        rows, columns = np.append(places, sites), np.append(places, places[size:].repeat(2))
        return coo_array((entries, (rows, columns))).tocsr()
