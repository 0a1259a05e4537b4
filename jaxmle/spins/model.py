"""What Ising and Potts models have in common: their structure, their penalty, and `bind`."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from jaxmle.core.errors import InputError, suggestion
from jaxmle.core.exact import Census
from jaxmle.core.family import Family, Model
from jaxmle.core.rows import Choice, Design, Penalty, RowProblem
from jaxmle.sampling.stacked import filled, with_missing
from jaxmle.spins import answers, structure
from jaxmle.spins.design import PairwiseDesign
from jaxmle.spins.halves import all_codes
from jaxmle.spins.layouts import Layout, gridded, laid_out
from jaxmle.spins.pairwise import PairwiseFamily
from jaxmle.spins.values import Values

MOST_PARAMETERS = 12_000
"""The covariance of so many takes a gigabyte."""
MOST_CELLS = 2**23
"""Of a census, which lists every state's statistics."""
ADVICE = "If some combination of answers is rare or absent, add a penalty: ridge=0.01, say."


@dataclass(frozen=True, kw_only=True)
class PairwiseModel(Model):
    """See `Ising` for the arguments."""

    kind: ClassVar[str]
    """Of its problems."""
    graph: Any = None
    lattice: Any = None
    periodic: bool = False
    shared: bool = False
    field: bool = True
    ridge: float | str = 0.0
    lasso: float | str = 0.0
    gamma: float = 0.25

    def __post_init__(self) -> None:
        for name in ("periodic", "shared", "field"):
            if not isinstance(getattr(self, name), bool | np.bool_):
                raise InputError(f"{name} must be True or False, not {getattr(self, name)!r}")
        if self.graph is not None and self.lattice is not None:
            raise InputError("give a graph or a lattice, not both")
        if self.periodic and self.lattice is None:
            raise InputError("periodic=True needs a lattice, such as lattice=(64, 64)")
        if self.graph is not None:
            object.__setattr__(self, "graph", structure.labelled_pairs(self.graph))
        if self.lattice is not None:
            object.__setattr__(self, "lattice", structure.lattice_shape(self.lattice))
            object.__setattr__(self, "shared", True)
        _check_strength("ridge", self.ridge, ["cv"])
        _check_strength("lasso", self.lasso, ["ebic", "cv"])
        _check_strength("gamma", self.gamma, [])
        if isinstance(self.ridge, str) and isinstance(self.lasso, str):
            raise InputError("only one of ridge and lasso can be chosen. Give the other a number.")
        if self.shared and (self.ridge or self.lasso):
            raise InputError("ridge and lasso are for a coupling per pair, not for a shared one")

    def __repr__(self) -> str:
        given = {name: x for name, x in vars(self).items() if x != getattr(type(self), name)}
        shown = [
            f"{name}=<{len(x)} pairs>" if name == "graph" else f"{name}={x!r}"
            for name, x in given.items()
        ]
        return f"{type(self).__name__}({', '.join(shown)})"

    @abstractmethod
    def read(self, frame: pd.DataFrame) -> tuple[tuple[Any, ...], np.ndarray]:
        """The possible answers, and the data's codes."""

    @abstractmethod
    def _values(self, possible: Sequence[Any]) -> Values: ...

    def _suffixes(self, possible: Sequence[Any]) -> list[str]:
        """What the names of an item's fields end in."""
        return [""]

    def table(self, data: Any) -> pd.DataFrame:
        """The data as rows × items."""
        return answers.table(data, type(self).__name__, self.lattice)

    def pairs(self, items: pd.Index) -> np.ndarray:
        """The positions of the items in each coupled pair, in the order of the couplings."""
        if self.lattice is not None:
            return structure.lattice_pairs(self.lattice, self.periodic)
        if self.graph is not None:
            return structure.graph_pairs(self.graph, items)
        if len(items) > 1024:
            raise _too_many(math.comb(len(items), 2), len(items))
        return np.transpose(np.triu_indices(len(items), 1))

    def bind(self, data: Any) -> RowProblem:
        frame = self.table(data)
        possible, codes = self.read(frame)
        kept = answers.decoded(codes, possible, frame)
        pairs, size, values = self.pairs(frame.columns), frame.shape[1], self._values(possible)
        labels = list(map(str, frame.columns))
        names = self._names(labels, pairs, possible)

        layout, order = self._layout(size, pairs)
        codes = codes[(codes >= 0).any(1)][:, order]
        # The penalty is on the log odds ratio, so that the coding does not matter.
        table = values.table
        weight = float(np.ptp(table) ** 2)
        ridge, lasso = (0.0 if isinstance(x, str) else float(x) for x in (self.ridge, self.lasso))
        family = PairwiseFamily(
            values,
            layout,
            order.astype(np.int32),
            some_rows(filled(codes), len(possible)),
            np.int32(len(codes)),
            np.zeros(len(names)),
            np.float64(ridge * weight**2) if ridge else None,
            (len(possible) - 1) * self.field,
            self.shared,
        )
        design = PairwiseDesign(replace(family, matched=PairwiseDesign(family).mean(codes)))
        if not self.shared:
            self._check_answered(design, codes, [labels[item] for item in order])
        return RowProblem(
            with_missing(design.family, codes),
            names,
            names,
            f"{type(self).__name__} ({'/'.join(map(str, possible))}): {described(codes, 'items')}",
            exact=partial(census, design, codes, bool(self.ridge or self.lasso)),
            data=kept,
            advice=ADVICE if not self.shared else "The coupling may be too strong to sample.",
            kind=self.kind,
            design=design,
            codes=codes,
            possible=possible,
            penalty=Penalty(weight * ~family.independent, lasso, ridge),
            choice=self._choice(len(codes)),
            side_by_side=not self.shared,
        )

    def on(self, data: Any) -> Family:
        if self.lasso or isinstance(self.ridge, str):
            raise InputError(
                f"{self!r} is for jm.fit. The functional core takes a ridge of a given strength."
            )
        return super().on(data)

    def decode(self, data: Any, draws: Sequence[np.ndarray]) -> Any:
        """Rows of codes, in the form of the data."""
        frame = self.table(data)
        rows = answers.decoded(np.array(draws), self.read(frame)[0], frame)
        if self.lattice is not None and isinstance(frame.columns, pd.RangeIndex):
            return rows.to_numpy().reshape(-1, *self.lattice)
        return rows.to_numpy() if isinstance(frame.columns, pd.RangeIndex) else rows

    def _layout(self, size: int, pairs: np.ndarray) -> tuple[Layout, np.ndarray]:
        if self.lattice is not None:
            return gridded(self.lattice, self.periodic, pairs), np.arange(size)
        widest = np.bincount(pairs.ravel(), minlength=1).max()
        dense = 4 * widest > size or (size <= 64 and not self.shared)
        return laid_out(size, pairs, dense and size <= 1024)

    def _names(self, items: list[str], pairs: np.ndarray, possible: Any) -> tuple[str, ...]:
        suffixes = self._suffixes(possible)
        if self.shared:
            if not len(pairs):
                raise InputError("no two items are coupled, so there is no coupling to share")
            return (*(f"field{suffix}" for suffix in suffixes if self.field), "coupling")
        if (count := len(items) * len(suffixes) + len(pairs)) > MOST_PARAMETERS:
            raise _too_many(count, len(items))
        names = [f"field.{item}{suffix}" for item in items for suffix in suffixes if self.field]
        names += [f"coupling.{items[i]}.{items[j]}" for i, j in pairs]
        if not names:
            raise InputError("with no fields and no pairs, the model has nothing to fit")
        if (repeated := pd.Index(names).duplicated()).any():
            raise InputError(
                f"two coefficients would be named {names[repeated.argmax()]!r}. "
                "Take the dots out of the items' names."
            )
        return tuple(names)

    def _check_answered(self, design: PairwiseDesign, codes: np.ndarray, items: list[str]) -> None:
        if (unanswered := (codes < 0).all(0)).any():
            raise InputError(f"item {items[unanswered.argmax()]!r} has no answers. Drop it.")
        apart = design.together(codes >= 0, codes >= 0) == 0
        if apart.any() and not (self.ridge or self.lasso):
            first, second = (items[site] for site in design.family.layout.pairs[:, apart.argmax()])
            raise InputError(
                f"no row answers both {first!r} and {second!r}, so the data do not show their "
                "coupling. Leave the pair out with graph=, or add a penalty."
            )

    def _choice(self, rows: int) -> Choice | None:
        for name in ("lasso", "ridge"):
            if isinstance(criterion := getattr(self, name), str):
                if rows < 10:
                    raise InputError(f"{name}={criterion!r} needs at least 10 rows, not {rows}")
                return Choice(name, criterion, float(self.gamma))
        return None


def _check_strength(name: str, value: Any, words: list[str]) -> None:
    number = isinstance(value, Real) and not isinstance(value, bool) and 0 <= float(value) < np.inf
    if not number and not (isinstance(value, str) and value in words):
        choices = "".join(f" or {word!r}" for word in words)
        hint = suggestion(str(value), words)
        raise InputError(f"{name} must be a number from 0 up{choices}, not {value!r}.{hint}")


def _too_many(count: int, items: int) -> InputError:
    return InputError(
        f"{items:,} items give {count:,} coefficients, and the limit is {MOST_PARAMETERS:,}. "
        "Rows are observations and columns are items. For so many, pass graph= or lattice=."
    )


def described(codes: np.ndarray, sites: str) -> str:
    """The size of the data, for the heading of a summary."""
    rows, missing = len(codes), int((codes < 0).sum())
    text = f"{codes.shape[1]:,} {sites}, {rows:,} row{'s' * (rows > 1)}"
    return text + f", {missing:,} answer{'s' * (missing > 1)} missing" * bool(missing)


def some_rows(codes: np.ndarray, values: int) -> np.ndarray:
    """A number of rows that does not depend on the data's, so that data sets share code."""
    count = int(np.clip(2**16 // codes.shape[1], 1, 1024))
    rows = codes[np.random.default_rng(0).permutation(max(count, len(codes)))[:count] % len(codes)]
    totals = np.stack([(rows == code).sum(1) for code in range(values)], 1)
    return rows[np.argsort(np.abs(totals - np.median(totals, 0)).sum(1), kind="stable")]


def census(design: Design, codes: np.ndarray, penalised: bool = False) -> Census | None:
    """Every state of a small model, for `jaxmle.exact` and for fits to a target."""
    states = design.values ** codes.shape[1]
    if penalised or codes.min() < 0 or states * design.family.parameters > MOST_CELLS:
        return None
    statistics = design.statistics(all_codes(design.values, codes.shape[1]))
    observed = statistics[np.ravel_multi_index(codes.T, (design.values,) * codes.shape[1])].mean(0)
    statistics, counts = np.unique(statistics, axis=0, return_counts=True)
    return Census(statistics, np.log(counts), observed)
