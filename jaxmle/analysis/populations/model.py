"""A model of one network as a model of many, so that `fit` can estimate it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import jax
import numpy as np

from jaxmle.analysis.arguments import checked_model
from jaxmle.analysis.populations.design import Effect, design
from jaxmle.analysis.populations.members import bound, description, networks_of
from jaxmle.core.errors import InputError
from jaxmle.core.family import Family, Model, Problem
from jaxmle.estimation.joint import Separate
from jaxmle.networks.assembly import most_ties
from jaxmle.networks.ergm import ERGM
from jaxmle.networks.family import GraphFamily
from jaxmle.sampling.pool import pooled


@dataclass(frozen=True)
class PooledProblem(Problem):
    """The pool, and what it is made of. The members are in the order of the data."""

    kind: str = "pooled"
    members: Sequence[Problem] = ()
    designs: np.ndarray = field(default_factory=lambda: np.zeros((0, 0, 0)))
    """Member k has the parameter `designs[k] @ θ`."""
    positions: Sequence[np.ndarray] = ()
    """Where each member's statistics stand among the pool's."""


@dataclass(frozen=True, repr=False, eq=False)
class Pooled(Model):
    """Independent networks with these `labels`, whose coefficients differ only by `effects`."""

    model: Model
    labels: tuple[Hashable, ...]
    effects: tuple[Effect, ...]
    robust: bool

    def __repr__(self) -> str:
        return f"{self.model!r} pooled over {len(self.labels):,} networks"

    def bind(self, data: Any) -> PooledProblem:
        networks = networks_of(data)
        if tuple(networks) != self.labels:
            raise InputError("a pooled model is for networks with its own labels. Call fit_pooled.")
        members = bound(self.model, networks)
        first = members[0]
        designs, added = design(self.effects, first, len(members))
        family, order = pooled(_given_rope(members), designs)
        ends = np.cumsum([len(members[k].statistic_names) for k in order])
        shares = np.split(np.arange(ends[-1]), ends[:-1])
        positions = [shares[place] for place in np.argsort(order)]
        statistics = [
            f"{name} of network {self.labels[k]!r}"
            for k in order
            for name in members[k].statistic_names
        ]
        if family.parts()[1] is not None:  # robust errors need these draws too
            statistics += [f"{name} given its known ties" for name in statistics]

        @cache
        def exact() -> Separate | None:
            forms = exact_forms(members)
            return None if forms is None else Separate(forms, positions)

        return PooledProblem(
            family,
            first.names + added,
            tuple(statistics),
            description(f"Pooled {first.description.split(':')[0]}", networks),
            first.offsets,
            exact,
            data=networks,
            advice=f"Let the coefficients differ by group or size, with effects=. {first.advice}",
            members=members,
            designs=designs,
            positions=positions,
        )


def poolable(model: Any) -> ERGM:
    """`model`, unless it cannot be fitted to a population."""
    if not isinstance(checked_model(model), ERGM) or model.reference is not None:
        raise InputError(
            f"pooled fits and random effects are for ERGMs of binary ties, not for {model!r}. "
            "Use jm.fit_each."
        )
    return model


def exact_forms(members: Sequence[Problem]) -> list[Any] | None:
    """Every member's exact form, if all have one. Needs float64 on."""
    forms = {}
    for k in sorted(range(len(members)), key=lambda k: -members[k].data.dyads):
        forms[k] = members[k].exact()
        if forms[k] is None:
            return None
    return [forms[k] for k in range(len(members))]


def _given_rope(members: Sequence[Problem]) -> list[Family]:
    """The families, whose chains have not run away until they are far denser than any member."""
    density = max(len(member.data.ties) / member.data.dyads for member in members)

    def is_graph(node: Any) -> bool:
        return isinstance(node, GraphFamily)

    def loosened(member: Problem) -> Family:
        most = most_ties(density * member.data.dyads)
        return jax.tree.map(
            lambda x: replace(x, most_ties=np.maximum(x.most_ties, most)) if is_graph(x) else x,
            member.family,
            is_leaf=is_graph,
        )

    return [loosened(member) for member in members]
