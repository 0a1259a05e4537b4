"""The results of a batch."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from jaxmle.analysis.batch.member import Member, reopened
from jaxmle.analysis.results import Fit
from jaxmle.analysis.tables import Summarised, Table, figure
from jaxmle.core.errors import EstimationError, InputError
from jaxmle.core.family import Model
from jaxmle.networks.attributes import categories
from jaxmle.networks.network import Network

SHOWN = 5
"""How many failures a summary explains."""


def _baselines(member: Member) -> dict[str, str]:
    """For each term that leaves out an attribute's first level: its names' stem, and that level."""
    found = {}
    for attribute in member.data.attributes if isinstance(member.data, Network) else ():
        stems = {
            name.partition(f".{attribute}.")[0] + f".{attribute}."
            for name in member.names
            if f"factor.{attribute}." in name or f"mix.{attribute}." in name
        }
        for stem in stems:
            among = ~pd.isna(member.data.attributes[attribute])
            if member.data.first_mode is not None and stem.startswith(("b1", "b2")):
                among &= member.data.first_mode == stem.startswith("b1")
            first = categories(member.data, attribute, among).levels[0]
            if not {stem + first, f"{stem}{first}.{first}"} & set(member.names):
                found[stem] = first
    return found


class Fits(Summarised):
    """One fit per data set. Its tables have a row per label, and NaN where there is no estimate.

    `fits[label]` is that member's `Fit`, or raises the error that `jaxmle.fit` would have.
    Iterating gives the labels.

    >>> import jaxmle as jm
    >>> nets = {"a": jm.Network([(0, 1)], size=3), "b": jm.Network([], size=3), "c": "no graph"}
    >>> fits = jm.fit_each(jm.ERGM("edges"), nets)
    >>> fits.status.to_dict()
    {'a': 'converged', 'b': 'boundary', 'c': 'invalid'}
    >>> round(fits["a"].aic, 2)
    5.82
    """

    def __init__(self, model: Model, members: Sequence[Member]) -> None:
        self.model = model
        self._members: Mapping[Hashable, Member] = {member.label: member for member in members}
        self.labels = pd.Index(list(self._members))

    def __len__(self) -> int:
        return len(self._members)

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._members)

    def __getitem__(self, label: Hashable) -> Fit:
        member = self._members[label]
        if member.outcome is not None:
            return reopened(self.model, member)
        kinds: dict[str, type[Exception]] = {k.status: k for k in EstimationError.__subclasses__()}
        kinds["invalid"] = InputError
        raise kinds.get(member.status, RuntimeError)(f"{label!r} has no fit: {member.message}")

    @cached_property
    def status(self) -> pd.Series:
        """A status of `fit` or of its errors; "invalid" for bad input; "error" for all else."""
        return pd.Series([m.status for m in self._members.values()], self.labels, name="status")

    @cached_property
    def messages(self) -> pd.Series:
        """What went wrong, for just the members that have no fit."""
        messages = pd.Series([member.message for member in self._members.values()], self.labels)
        return messages[messages != ""].rename("message")

    @cached_property
    def _names(self) -> list[tuple[str, ...]]:
        """Each member's coefficients, marked where they are contrasts with a level of its own."""
        bases = [_baselines(member) for member in self._members.values()]
        found = pd.DataFrame(bases)
        usual = {stem: levels.value_counts().index[0] for stem, levels in found.items()}

        def marked(name: str, own: dict[str, str]) -> str:
            odd = [x for stem, x in own.items() if name.startswith(stem) and x != usual[stem]]
            return f"{name} (against {odd[0]})" if odd else name

        members = zip(self._members.values(), bases, strict=True)
        return [tuple(marked(name, own) for name in member.names) for member, own in members]

    def _frame(self, row: int) -> pd.DataFrame:
        members = self._members.values()
        columns: list[str] = []
        for names in dict.fromkeys(self._names):
            # A level that earlier members lack goes beside the other levels of its term.
            at = 0
            for name in names:
                if name not in columns:
                    columns.insert(at, name)
                at = columns.index(name) + 1
        position = {name: k for k, name in enumerate(columns)}
        values = np.full((len(members), len(columns)), np.nan)
        for line, member, names in zip(values, members, self._names, strict=True):
            line[[position[name] for name in names]] = member.values[row]
        return pd.DataFrame(values, self.labels, columns)

    @cached_property
    def coef(self) -> pd.DataFrame:
        """The estimates, with a column for each coefficient that any member has."""
        return self._frame(0)

    @cached_property
    def stderr(self) -> pd.DataFrame:
        """The standard errors."""
        return self._frame(1)

    @cached_property
    def mc_stderr(self) -> pd.DataFrame:
        """How much each estimate would vary between seeds."""
        return self._frame(2)

    def to_frame(self) -> pd.DataFrame:
        """All results in long form: a row per member and coefficient, or one for a failure."""
        rows = [
            (member.label, name, *values, member.status, member.message)
            for member, names in zip(self._members.values(), self._names, strict=True)
            for name, values in list(zip(names, member.values.T, strict=True))
            or [("", [np.nan] * 3)]
        ]
        columns = ["label", "term", "coef", "stderr", "mc_stderr", "status", "message"]
        return pd.DataFrame(rows, columns=columns)

    def summary(self) -> Table:
        """What `print` shows: how each finite estimate varies over the members."""
        rows = [["", "fits", "mean", "sd", "median stderr"]]
        for name, column in self.coef.items():
            finite = np.isfinite(column)
            spread = column[finite].mean(), column[finite].std(), self.stderr[name][finite].median()
            rows.append([str(name), str(finite.sum()), *map(figure, spread)])
        counts = ", ".join(f"{n:,} {status}" for status, n in self.status.value_counts().items())
        notes = [f"{label!r}: {text}" for label, text in self.messages[:SHOWN].items()]
        if len(self.messages) > SHOWN:
            notes.append(f"See `messages` for all {len(self.messages):,} failures.")
        if self._names != [member.names for member in self._members.values()]:
            notes.append(
                "Some members lack the level that the others are compared with, which also changes "
                "what their edges coefficient means. fit_pooled and fit_random share all levels."
            )
        return Table(rows, f"{self.model!r} on {len(self):,} data sets: {counts}", notes)
