"""Put a network, its terms and its constraints together as a family."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxmle.core.errors import InputError
from jaxmle.core.family import Family, observed_statistics
from jaxmle.core.tracing import is_traced
from jaxmle.core.xla import native, padded
from jaxmle.networks.coefficients import Free, Offset
from jaxmle.networks.family import GraphFamily
from jaxmle.networks.graphs.graph import Dyad, Graph
from jaxmle.networks.graphs.layout import Layout
from jaxmle.networks.network import Network
from jaxmle.networks.rules import Across, DyadicRule, Listed, Rule
from jaxmle.networks.samplers.births import Births, Classes
from jaxmle.networks.samplers.sampler import GraphSampler
from jaxmle.networks.taper import Taper
from jaxmle.networks.terms.catalogue import Built
from jaxmle.networks.terms.engines import Constant
from jaxmle.networks.terms.term import DyadicTerm, evaluate
from jaxmle.sampling.incomplete import Incomplete


def assemble(
    network: Network, built: Sequence[Built], rules: tuple[Rule, ...], sampler: GraphSampler
) -> GraphFamily:
    """The family at the network's known ties."""
    terms, ties = tuple(part.term for part in built), len(network.ties)
    if network.first_mode is not None:
        rules += (Across(padded(network.first_mode)),)
    keys = [key for term in terms if isinstance(term, DyadicTerm) for key in term.node_keys()]
    for rule in rules:
        if isinstance(rule, DyadicRule) and rule.blockwise:
            keys += rule.node_keys()
    # A model with an edges term expects as many ties as the data would have if all were known.
    expected = ties * network.dyads / max(network.dyads - len(network.unknown), 1)
    fits_density = any(isinstance(part.term, Constant) and part.link is None for part in built)
    empty = [np.zeros(len(part.names)) + part.empty for part in built]
    return GraphFamily(
        terms=terms,
        links=tuple(part.link or Free(len(part.names)) for part in built),
        rules=rules,
        taper=None,
        empty=(jnp if is_traced(empty) else np).concatenate(empty),
        nodes=np.int32(network.size),
        ties=padded(network.ties, least=512),
        tie_count=np.int32(ties),
        most_ties=most_ties(expected if fits_density else np.inf),
        classes=Classes.of(keys, network.size, np.clip(6 * ties**0.5, 32, 512)),
        births=Births.of(terms, network.directed),
        sampler=sampler,
        layout=Layout.of(network),
    )


def most_ties(expected: float) -> np.int32:
    """The ties past which a chain has run away from a model that should have `expected`."""
    return np.int32(min(min(3 * expected, 1.5 * expected + 1000) + 512, 2**31 - 1))


def with_unknown(family: GraphFamily, network: Network) -> Family:
    """The family whose likelihood sums over the network's unknown ties."""
    if not len(network.unknown):
        return family
    if network.dyads == len(network.unknown):
        raise InputError("every tie of the network is unknown")
    given, known = (
        replace(family, rules=(*family.rules, Listed.of(network.unknown, network.size, free)))
        for free in (True, False)
    )
    return Incomplete(family, given, known)


def tapered(
    family: GraphFamily, built: Sequence[Built], width: float, target: np.ndarray | None
) -> GraphFamily:
    """Hold each dyad-dependent statistic to within about `width` · √observed of the observed."""
    held = [part.link is None and not isinstance(part.term, DyadicTerm) for part in built]
    if not any(held):
        raise InputError(
            "there is nothing to taper: a taper acts on dyad-dependent terms, such as triangle, "
            "that are neither offsets nor curved"
        )
    centre: Any = target
    if target is None and is_traced(family):
        centre = family.observed(family.recounted(jax.lax.stop_gradient(family).start()))
    elif target is None:
        centre = observed_statistics(family)
    mask = np.repeat(held, [len(part.names) for part in built])
    return replace(family, taper=Taper(centre, mask / (width**2 * abs(centre).clip(1))))


def check_offsets(family: GraphFamily, built: Sequence[Built], network: Network) -> None:
    """Refuse data that an infinite offset makes impossible."""
    given = [part.link.eta if isinstance(part.link, Offset) else 0.0 for part in built]
    eta = np.concatenate(
        [np.zeros(len(part.names)) + x for part, x in zip(built, given, strict=True)]
    )
    if not np.isinf(eta).any():
        return
    # A traced covariate cannot be read, and is taken to forbid nothing.
    family = jax.tree.map(lambda x: np.zeros(x.shape, x.dtype) if is_traced(x) else x, family)
    names = [name for part in built for name in part.names]
    signs = np.where(np.isinf(eta), np.sign(eta), 0)
    with jax.enable_x64(True), jax.core.eval_context():
        against = np.asarray(_tie_changes(family))[: len(network.ties)] * signs < 0
    observed = observed_statistics(family)
    for k in np.flatnonzero(signs):
        if against[:, k].any():
            tail, head = network.labels[network.ties[against[:, k].argmax()]]
            raise InputError(
                f"the tie between {tail!r} and {head!r} is observed, but {names[k]} at "
                f"{eta[k]} forbids it ({against[:, k].sum()} such in all)"
            )
        if signs[k] < 0 and observed[k] > 0 and not len(network.unknown):
            raise InputError(f"{names[k]} at -inf forbids the data, in which it is {observed[k]:g}")


@jax.jit
def _tie_changes(family: GraphFamily) -> jax.Array:
    @native
    def changes(family: GraphFamily, graph: Graph) -> jax.Array:
        def change(tie: jax.Array) -> jax.Array:
            return family.joined(
                evaluate(family.terms, graph, Dyad(tie[0], tie[1], jnp.int32(1)))[0]
            )

        return jax.lax.map(change, family.ties)

    return changes(family, family.start().graph)
