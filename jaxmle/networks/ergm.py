"""Exponential random graph models. The code for weights is imported only by those that use it."""

import re
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from numbers import Real
from typing import Any

import jax
import numpy as np

from jaxmle.core.errors import InputError, suggestion
from jaxmle.core.family import Model, Problem
from jaxmle.networks.annealing import anneal
from jaxmle.networks.assembly import assemble, check_offsets, tapered, with_unknown
from jaxmle.networks.coefficients import Offset
from jaxmle.networks.constraints import Constrained, constrain
from jaxmle.networks.convert import as_network
from jaxmle.networks.exact import exact_form
from jaxmle.networks.formula import Formula
from jaxmle.networks.network import Network
from jaxmle.networks.parser import parse
from jaxmle.networks.samplers.birth_death import BirthDeath
from jaxmle.networks.samplers.glauber import Glauber
from jaxmle.networks.terms.catalogue import Built, build, labelled
from jaxmle.networks.terms.geometric import SHOWN
from jaxmle.networks.wording import report

SAMPLERS = {"birth-death": BirthDeath(), "glauber": Glauber()}
UNBOUNDED = re.compile(r"\b(triangles?|[tc]triple|(k|i|o|b[12])star|twopath|cycle)\b")
"""Terms that grow so fast with the ties that they often make a model degenerate."""


@dataclass(frozen=True, repr=False)
class ERGM(Model):
    """The model p(graph) ∝ exp(θ · s(graph)), with the statistics s named by a formula.

    Args:
        formula: The right-hand side of a formula for R's `ergm`. It is parsed, never evaluated.
        constraints: Limits on the graphs, such as "bd(maxout=4)".
        offset_coef: The coefficients of the `offset(...)` terms that do not state their own.
        taper: A number r, such as 1, for the tapered ERGM of Fellows and Handcock (2017). Each
            dyad-dependent statistic s, observed as m, multiplies p by exp(−(s − m)² / (r² m)).
        sampler: "birth-death", or "glauber" for the textbook's much slower heat bath.
        reference: For a network with weights, what a weight is like when all coefficients are 0:
            "Poisson", "Geometric", "Binomial(trials)", "DiscUnif(a, b)" or "StdNormal". With
            "LogNormal", binary terms act on which ties there are, and valued ones on log weights.

    >>> ERGM("edges + nodematch('Grade') + gwesp(0.5, fixed=TRUE)")
    ERGM("edges + nodematch('Grade') + gwesp(0.5, fixed=TRUE)")
    >>> ERGM("sum + nonzero + transitiveweights", reference="Poisson")
    ERGM("sum + nonzero + transitiveweights", reference='Poisson')
    """

    formula: Any
    _: KW_ONLY
    constraints: Any = None
    offset_coef: Any = ()
    taper: float | None = None
    sampler: str = "birth-death"
    reference: Any = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "formula", _formula("formula", self.formula))
        if self.constraints is not None:
            object.__setattr__(self, "constraints", _formula("constraints", self.constraints))
        given = np.atleast_1d(self.offset_coef)
        if given.dtype.kind not in "iuf" or given.ndim > 1 or np.isnan(given).any():
            raise InputError(f"offset_coef must be numbers, not {self.offset_coef!r}")
        object.__setattr__(self, "offset_coef", tuple(given.astype(float).tolist()))
        number = isinstance(self.taper, Real) and not isinstance(self.taper, bool)
        if self.taper is not None and not (number and 0 < self.taper < np.inf):
            raise InputError(f"taper must be a positive number, such as 1, not {self.taper!r}")
        if self.sampler not in SAMPLERS:
            hint = suggestion(str(self.sampler), SAMPLERS)
            raise InputError(f"the samplers are {list(SAMPLERS)}, not {self.sampler!r}.{hint}")
        if self.reference is not None:
            named = _formula("reference", self.reference)
            object.__setattr__(self, "reference", None if str(named) == "Bernoulli" else named)
        if self.is_hurdle and self.offset_coef:
            raise InputError("in a hurdle model, each offset states its own: offset(sum, coef=2)")
        binary_only = self.constraints is not None or self.taper or self.sampler != "birth-death"
        if binary_only and self.reference is not None and not self.is_hurdle:
            raise InputError(
                f"constraints, taper and sampler act on which ties there are, so {self.reference} "
                "cannot have them. A binary model can, and one with reference='LogNormal'."
            )

    @property
    def is_hurdle(self) -> bool:
        """Whether the model is a binary one for ties, and a normal one for their log weights."""
        if self.reference is None:
            return False
        from jaxmle.networks.valued.references import LogNormal, reference_of

        return isinstance(reference_of(self.reference), LogNormal)

    @property
    def presence(self) -> "ERGM":
        """The binary part of a hurdle model."""
        from jaxmle.networks.valued.model import halves

        return replace(self, formula=halves(self.formula)[0], reference=None)

    def weights_on(self, network: Network, summary: bool = False) -> Problem:
        """The problem of the weights alone: in a hurdle model, given the network's ties."""
        from jaxmle.networks.valued.model import halves, valued_problem

        formula = halves(self.formula)[1] if self.is_hurdle else self.formula
        filled: Any = list if summary else partial(_with_offsets, given=self.offset_coef)
        return valued_problem(formula, self.reference, network, filled)

    def _valued(self, data: Any, summary: bool) -> Problem:
        from jaxmle.networks.valued.model import joined, weighted

        network = weighted(data)
        weights = self.weights_on(network, summary)
        if not self.is_hurdle:
            return weights
        on_ties = self.presence.summary if summary else self.presence.bind
        return joined(on_ties(network.binary()), weights)

    def _built(self, network: Network) -> list[Built]:
        """The terms of a binary model."""
        try:
            built = build(self.formula, network)
        except InputError:
            from jaxmle.networks.valued.terms import needs_reference

            for term in filter(needs_reference, self.formula.terms):
                raise InputError(
                    f"{term}: this term is about weights, so the model needs a reference, as in "
                    "ERGM(formula, reference='Poisson')"
                ) from None
            raise
        if network.is_valued:
            report(
                f"This binary model ignores the weights of the ties, {network.weight_name!r}. "
                "To model them, give the ERGM a reference=. To count every tie as 1, pass "
                "network.threshold(0)."
            )
        return built

    def __repr__(self) -> str:
        plain = ERGM(self.formula)
        options = [
            f", {name}={str(value) if isinstance(value, Formula) else value!r}"
            for name, value in vars(self).items()
            if value != getattr(plain, name)
        ]
        return f'ERGM("{self.formula}"{"".join(options)})'

    def summary(self, data: Any) -> Problem:
        if self.reference is not None:
            return self._valued(data, summary=True)
        network = as_network(data)
        most = max(min(SHOWN, network.size), np.bincount(network.ties.ravel(), minlength=1).max())
        built = [
            part.shown(int(most)) if part.shown else part._replace(link=None)
            for part in self._built(network)
        ]
        names = labelled(built)[1]
        return Problem(assemble(network, built, (), BirthDeath()), names, names, "", data=network)

    def bind(self, data: Any) -> Problem:
        return self.with_target(data, None)

    def aim(self, data: Any, target: np.ndarray, seed: int) -> Problem:
        if self.reference is not None:
            raise InputError("a model with a reference cannot have a target. Pass a network.")
        network = as_network(data)
        built = self._built(network)
        if len(network.unknown) or any(part.parameters for part in built):
            raise InputError("a target needs fixed decays, and a network without unknown ties")
        free = np.repeat([part.link is None for part in built], [len(part.names) for part in built])
        family = replace(self, taper=None).bind(network).family
        with jax.enable_x64(True):
            ties = anneal(family, np.where(free, target, np.nan), seed)  # type: ignore[arg-type]
        return self.with_target(network.with_ties(ties), np.where(free, target, 0))

    def with_target(self, data: Any, target: np.ndarray | None) -> Problem:
        if self.reference is not None:
            return self._valued(data, summary=False)
        network = as_network(data)
        if network.dyads == 0:
            raise InputError("the network has no pair of nodes that could be tied")
        built = _with_offsets(self._built(network), self.offset_coef)
        limits = Constrained() if self.constraints is None else constrain(self.constraints, network)
        if len(network.unknown) and (self.taper or limits.sampler):
            what = "a taper" if self.taper else f"the constraint {self.constraints}"
            raise InputError(f"{what} rests on counts that the network's unknown ties leave open")
        if limits.sampler and self.sampler != "birth-death":
            raise InputError(f"the {self.sampler} sampler cannot keep {self.constraints}")
        family = assemble(network, built, limits.rules, limits.sampler or SAMPLERS[self.sampler])
        check_offsets(family, built, network)
        if self.taper:
            family = tapered(family, built, self.taper, target)
        names, statistic_names, offsets = labelled(built)
        return Problem(
            with_unknown(family, network),
            names,
            statistic_names,
            self._describe(network, target is not None),
            offsets,
            partial(exact_form, family, network),
            target,
            network,
            self._advice(),
        )

    def _advice(self) -> str:
        if self.taper:
            return f"Tighten the taper: try {self.taper / 2:g}."
        found = UNBOUNDED.search(str(self.formula))
        first = "Lower a decay or drop a term"
        if found:
            first = f"Replace {found[0]} by gwesp(0.25, fixed=TRUE) or gwdegree"
        return (
            f"{first}; add the node attributes that explain the clustering; or keep the terms and "
            "taper them: ERGM(formula, taper=1), or --taper 1 at the command line."
        )

    def _describe(self, network: Network, aimed: bool) -> str:
        kind = "directed" if network.directed else "undirected"
        facts = [
            f"{network.size:,} nodes",
            "target statistics" if aimed else f"{len(network.ties):,} ties",
        ]
        if len(network.unknown):
            facts.append(f"{len(network.unknown):,} unknown")
        if network.is_valued:
            facts.append("weights ignored")
        if self.constraints is not None:
            facts.append(f"constrained by {self.constraints}")
        name = f"Tapered ERGM (r = {self.taper:g})" if self.taper else "ERGM"
        return f"{name}, {kind if network.first_mode is None else 'two-mode'}: {', '.join(facts)}"


def _formula(name: str, value: Any) -> Formula:
    if not isinstance(value, str | Formula):
        raise InputError(f"{name} must be text such as 'edges', not {type(value).__name__}")
    return parse(value) if isinstance(value, str) else value


def _with_offsets(built: Sequence[Built], given: Sequence[float]) -> list[Built]:
    """Fill in the coefficients that offsets leave open."""
    left, filled, names = list(given), [], []
    for part in built:
        if isinstance(part.link, Offset):
            eta = np.array(part.link.eta)
            for k in np.flatnonzero(np.isnan(eta)).tolist():
                names.append(part.names[k])
                eta[k] = left.pop(0) if left else np.nan
            part = part._replace(link=Offset(eta))
        filled.append(part)
    if len(names) != len(given):
        raise InputError(
            f"offset_coef has {len(given)} values, but {len(names)} offsets need one"
            f"{': ' * bool(names)}{', '.join(names)}. "
            "Write offset(edges, coef=2), or ERGM(..., offset_coef=[2])."
        )
    return filled
