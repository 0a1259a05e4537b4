"""How the covariates of a network modify its coefficients."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from jaxmle.analysis.populations.members import networks_of
from jaxmle.core.errors import InputError, suggestion
from jaxmle.core.family import Problem
from jaxmle.networks.network import Network
from jaxmle.networks.wording import listing

SIZE = "log_size"
"""The covariate that every network has: the logarithm of its number of nodes."""


@dataclass(frozen=True)
class Effect:
    """A numeric covariate, or one level of a category."""

    name: str
    values: np.ndarray
    """One for each network."""
    terms: tuple[str, ...] | None
    """Those that it modifies, or None for all."""


def study(
    given: Any, covariates: Any, effects: Any
) -> tuple[dict[Hashable, Network], tuple[Effect, ...]]:
    """The networks by label, and the effects that `covariates` and `effects` ask for."""
    networks = networks_of(given)
    if covariates is None and effects is not None:
        covariates = getattr(given, "subjects", None)
    table = _table(covariates, list(networks))
    if effects is None:
        effects = list(table)
    if not isinstance(effects, Mapping):
        effects = dict.fromkeys(texts("effects", effects))
    table.setdefault(SIZE, pd.Series(np.log([x.size for x in networks.values()]), list(networks)))
    found = []
    for name, terms in effects.items():
        if name not in table:
            hint = suggestion(str(name), table) or f" There are {listing(table, 10)}."
            raise InputError(f"effects names {name!r}, which is not a covariate.{hint}")
        chosen = None if terms is None else texts(f"effects[{name!r}]", terms)
        found += [Effect(*column, chosen) for column in _coded(name, table[name])]
    return networks, tuple(found)


def texts(argument: str, given: Any) -> tuple[str, ...]:
    """One name or several."""
    names = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
    if not all(isinstance(name, str) for name in names):
        raise InputError(f"{argument} must be a name or a list of names, not {given!r}")
    return names


def _table(covariates: Any, labels: list[Hashable]) -> dict[str, pd.Series]:
    """Each covariate, with a value for each network in turn."""
    if covariates is None:
        return {}
    if isinstance(covariates, pd.Series) and covariates.name is not None:
        covariates = covariates.to_frame()
    if not isinstance(covariates, pd.DataFrame | Mapping):
        raise InputError(
            "covariates must be a DataFrame with a row per network, or a dict of columns such as "
            f"{{'group': ...}}, not a {type(covariates).__name__}"
        )
    return {str(name): _column(name, values, labels) for name, values in covariates.items()}


def _column(name: str, values: Any, labels: list[Hashable]) -> pd.Series:
    index = pd.Index(labels, tupleize_cols=False)
    if not isinstance(values, pd.Series | Mapping):
        if np.shape(values) != (len(labels),):
            raise InputError(f"the covariate {name!r} needs one value for each of the networks")
        return pd.Series(values, index)
    values = pd.Series(values)
    rows = values.index.to_flat_index()
    if rows.has_duplicates:
        raise InputError(f"covariates has several rows for {listing(rows[rows.duplicated()])}")
    if lacking := [label for label in labels if label not in rows]:
        raise InputError(
            f"covariates has no row for the networks {listing(lacking)}. Its rows are "
            f"{listing(rows)}. Index it by the networks' labels, as with set_index."
        )
    # A list that was made from a sorted or filtered table is not in the order of its index.
    if labels == list(range(len(labels))) and rows.tolist() != labels:
        raise InputError(
            f"the networks are numbered 0 to {len(labels) - 1}, but the rows of covariates are "
            f"{listing(rows)}. To match them by label, pass covariates.loc[range({len(labels)})]; "
            "to match them in order, covariates.reset_index(drop=True)."
        )
    return values.iloc[rows.get_indexer(index)].set_axis(index)


def _coded(name: str, values: pd.Series) -> list[tuple[str, np.ndarray]]:
    """A number as it is, and a category as an indicator of each level but its first."""
    values = values.infer_objects()
    is_number = values.dtype.kind in "biuf"
    faulty = values.isna() | values.isin([np.inf, -np.inf])
    if faulty.any():
        raise InputError(
            f"the covariate {name!r} is missing or infinite for the networks "
            f"{listing(values.index[faulty])}. Give them a value, or leave them out."
        )
    if values.nunique() < 2:
        raise InputError(
            f"the covariate {name!r} is the same for all networks, so it can have no effect of its "
            "own. Leave it out."
        )
    if is_number:
        return [(name, values.to_numpy(float))]
    levels = values.astype("category").cat.remove_unused_categories().cat.categories
    if len(levels) == len(values) > 2:
        raise InputError(
            f"the covariate {name!r} holds text that differs for every network, such as "
            f"{levels[0]!r}. Make it numeric, or choose other covariates with effects=."
        )
    return [(f"{name}.{level}", (values == level).to_numpy(float)) for level in levels[1:]]


def chosen(argument: str, terms: Sequence[str] | None, problem: Problem) -> np.ndarray:
    """A mask of the parameters that are named in full, or up to a dot. It leaves out decays."""
    names, linear = problem.parameter_names, problem.family.linear
    mask = np.full(len(names), terms is None)
    for term in terms or ():
        own = linear & [name == term or name.startswith(f"{term}.") for name in names]
        if not own.any():
            known = [name for name, free in zip(names, linear, strict=True) if free]
            hint = suggestion(term, known) or f" They are {listing(known, 10)}."
            raise InputError(f"{argument} names {term!r}, which is none of the coefficients.{hint}")
        mask |= own
    return mask & linear


def design(
    effects: Sequence[Effect], problem: Problem, count: int
) -> tuple[np.ndarray, tuple[str, ...]]:
    """For each of `count` networks, the matrix that gives its parameters; and the new names.

    The columns are the model's own parameters, and then the modified ones of each effect.
    """
    own, names = np.eye(problem.family.parameters), list[str]()
    blocks = [np.broadcast_to(own, (count, *own.shape))]
    for effect in effects:
        mask = chosen("effects", effect.terms, problem)
        blocks.append(effect.values[:, None, None] * own[:, mask])
        names += [f"{term}:{effect.name}" for term in np.array(problem.parameter_names)[mask]]
    return np.concatenate(blocks, axis=2), tuple(names)
