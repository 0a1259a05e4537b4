"""Sweeps and sums over pairs, for dense couplings and for sparse ones.

`spins` is (sites, features, lanes), and `couplings[i, k]` joins site i to `neighbours[i, k]`.
"""

from abc import abstractmethod
from typing import Any, NamedTuple

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmle.core.xla import Held, get, inner, once, put, repeat, taken
from jaxmle.spins.values import Values

UNROLLED = 8
"""Up to this many neighbours are added one by one, which XLA fuses into a single loop."""


class Tuning(NamedTuple):
    """θ, laid out by site."""

    fields: Array
    """Shaped (sites, features, 1)."""
    couplings: Array
    pull: Array
    """The sum of each site's couplings."""


def _drawn(values: Values, field: Array, noise: Array, old: Array, free: Any) -> Array:
    new = values.pick(field, noise, old)
    return new if free is None else jnp.where(free[..., None, :], new, old)


class Layout(eqx.Module):
    """Who is coupled to whom."""

    pairs: Held
    """Shaped (2, pairs)."""
    neighbours: Held
    slots: Held
    """The pair that joins each site to each neighbour, or one past the last for none."""

    @abstractmethod
    def sweep(self, values: Values, tuning: Tuning, spins: Array, noise: Array, free: Any) -> Array:
        """Update each `free` site given the others."""

    @abstractmethod
    def pull(self, couplings: Array, spins: Array) -> Array:
        """Σⱼ Jᵢⱼ xⱼ at each site i."""

    def agreements(self, spins: Array) -> Array:
        """xᵢ · xⱼ for each pair and row."""
        return inner(taken(spins, self.pairs[0]), taken(spins, self.pairs[1]))

    def pair_sums(self, weights: Array, spins: Array) -> Array:
        """Σ weight · xᵢ · xⱼ over the rows, for each pair."""
        return jnp.matmul(self.agreements(spins), weights, precision="highest")


class Dense(Layout):
    """Every site is every site's neighbour, so that sums are matrix products."""

    def sweep(self, values: Values, tuning: Tuning, spins: Array, noise: Array, free: Any) -> Array:
        def update(site: Array, spins: Array) -> Array:
            field = get(tuning.fields, site) + self.pull(get(tuning.couplings, site), spins)
            allowed = None if free is None else get(free, site)
            new = _drawn(values, field, get(noise, site), get(spins, site), allowed)
            return put(spins, once(new), site)

        return lax.fori_loop(0, len(spins), update, spins)

    def cached_sweep(self, values: Values, tuning: Tuning, spins: Array, noise: Array) -> Array:
        """The same for a single row, in scalar code that keeps every site's local field."""

        def moved(fields: Array, site: Array, change: Array) -> Array:
            return fields + change * get(tuning.couplings, site)

        def update(site: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
            fields, drawn = carry
            field = lax.dynamic_slice_in_dim(fields, site, 1, 1, allow_negative_indices=False)
            new = once(values.pick(field, get(noise, site), get(spins, site)))
            return moved(fields, site, new - get(spins, site)), put(drawn, new, site)

        # They are summed anew for each sweep, so rounding errors do not build up.
        fields = repeat(
            len(spins), lambda i, f: moved(f, i, get(spins, i)), tuning.fields[..., 0].T
        )
        return repeat(len(spins), update, (fields, jnp.zeros_like(spins)))[1]

    def pull(self, couplings: Array, spins: Array) -> Array:
        total = jnp.matmul(couplings, spins.reshape(len(spins), -1), precision="highest")
        return total.reshape(couplings.shape[:-1] + spins.shape[1:])

    def pair_sums(self, weights: Array, spins: Array) -> Array:
        left, right = ((spins * weights).reshape(len(spins), -1), spins.reshape(len(spins), -1))
        return jnp.matmul(left, right.T, precision="highest")[self.pairs[0], self.pairs[1]]


class Coloured(Layout):
    """Sites are sorted by colour. No two of a colour are coupled, so they are drawn at once."""

    ends: tuple[int, ...] = eqx.field(static=True)
    """Where each colour ends."""

    def sweep(self, values: Values, tuning: Tuning, spins: Array, noise: Array, free: Any) -> Array:
        for start, end in zip((0, *self.ends), self.ends, strict=False):
            block = slice(start, end)
            # Fused with the scalar loads of the neighbours, the draw would not be vectorised.
            field = tuning.fields[block] + once(self.pull(tuning.couplings, spins, block))
            allowed = None if free is None else free[block]
            new = _drawn(values, field, noise[block], spins[block], allowed)
            spins = lax.dynamic_update_slice_in_dim(spins, new, start, 0)
        return spins

    def pull(self, couplings: Array, spins: Array, block: slice = slice(None)) -> Array:
        neighbours, couplings = self.neighbours[block], couplings[block][..., None, None]
        if neighbours.shape[1] > UNROLLED:
            return (couplings * taken(spins, neighbours)).sum(1)
        terms = [couplings[:, k] * taken(spins, sites) for k, sites in enumerate(neighbours.T)]
        return sum(terms[1:], terms[0])


class Grid(Layout):
    """A lattice with one coupling. Neighbours are found by shifting it, which needs no lookups."""

    colours: Held
    shape: tuple[int, ...] = eqx.field(static=True)
    periodic: bool = eqx.field(static=True)
    count: int = eqx.field(static=True)
    """Of the colours."""

    def _summed(self, spins: Array, shifts: tuple[int, ...]) -> Array:
        """The sum of the neighbours that these shifts along each axis bring to a site."""
        rest = (spins[0].size,) * (spins[0].size > 1)  # an axis of length 1 would not be vectorised
        grid, terms = spins.reshape(self.shape + rest), []
        for axis, side in enumerate(self.shape):
            source = np.arange(side).reshape((-1,) + (1,) * (grid.ndim - axis - 1))
            for shift in shifts:
                joined = (shift <= source) & (source < side + shift) | (self.periodic and side > 2)
                moved = jnp.roll(grid, shift, axis)
                terms.append(moved if joined.all() else np.float32(joined) * moved)
        return once(sum(terms[1:], terms[0])).reshape(spins.shape)

    def sweep(self, values: Values, tuning: Tuning, spins: Array, noise: Array, free: Any) -> Array:
        for colour in range(self.count):
            turn = (self.colours == colour)[:, None]
            field = tuning.fields + self.pull(tuning.couplings, spins)
            spins = once(_drawn(values, field, noise, spins, turn if free is None else turn & free))
        return spins

    def pull(self, couplings: Array, spins: Array) -> Array:
        return couplings[0, 0] * self._summed(spins, (-1, 1))

    def agreements(self, spins: Array) -> Array:
        """Their sum over the pairs that each site begins, since only the total matters."""
        return inner(spins, self._summed(spins, (-1,)))


def colours(size: int, pairs: np.ndarray) -> np.ndarray:
    """A colour for each site such that no pair shares one. A bipartite graph gets two."""
    import networkx as nx

    graph = nx.empty_graph(size)
    graph.add_edges_from(pairs.tolist())
    found = nx.bipartite.color(graph) if nx.is_bipartite(graph) else nx.greedy_color(graph)
    return np.array([found[site] for site in range(size)])


def _tables(size: int, pairs: np.ndarray, dense: bool) -> tuple[Any, Any, Any]:
    """The fields of a `Layout`."""
    site, other = np.concatenate([pairs, pairs[:, ::-1]]).T
    if dense:
        place, width = other, size
    else:
        by_site = np.lexsort((other, site))
        place = np.empty_like(site)
        place[by_site] = np.arange(len(site)) - np.searchsorted(site[by_site], site[by_site])
        width = int(place.max(initial=0)) + 1
    neighbours = np.tile(np.arange(width, dtype=np.int32), (size, 1))
    slots = np.full((size, width), len(pairs), np.int32)
    neighbours[site, place], slots[site, place] = other, np.tile(np.arange(len(pairs)), 2)
    return np.ascontiguousarray(pairs.T, np.int32), neighbours, slots


def gridded(shape: tuple[int, ...], periodic: bool, pairs: np.ndarray) -> Grid:
    """The layout of a lattice whose neighbours are these (pairs, 2)."""
    size = int(np.prod(shape))
    colour = colours(size, pairs).astype(np.int32)
    return Grid(*_tables(size, pairs, False), colour, shape, bool(periodic), int(colour.max()) + 1)


def laid_out(size: int, pairs: np.ndarray, dense: bool) -> tuple[Layout, np.ndarray]:
    """The layout for any (pairs, 2), and the item that each of its sites stands for."""
    if dense:
        return Dense(*_tables(size, pairs, True)), np.arange(size)
    colour = colours(size, pairs)
    order, ends = np.argsort(colour, kind="stable"), np.cumsum(np.bincount(colour))
    return Coloured(*_tables(size, np.argsort(order)[pairs], False), tuple(ends.tolist())), order
