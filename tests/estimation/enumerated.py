"""A model on five nodes with every kind of input, and its exact answers in NumPy alone."""

from dataclasses import dataclass

import equinox as eqx
import numpy as np
from scipy.optimize import root
from scipy.special import logsumexp, softmax

import jaxmle as jm
from tests.small_graphs import all_graphs, edges_and_triangles, pairs, total

PAIRS = pairs(5)
GRAPHS = all_graphs(PAIRS, directed=False)
TIES = [(0, 1), (0, 2), (1, 2), (2, 3), (3, 4)]
FORMULA = "edges + triangle + edgecov('w') + absdiff('x')"
_rng = np.random.default_rng(0)
INPUTS = {"w": _rng.normal(size=10), "x": _rng.normal(size=5), "offset": np.array(-0.3)}
"""`w` has a value for each of the `PAIRS`."""
SPREAD = GRAPHS[2 ** np.arange(10)].transpose(1, 2, 0)
"""`SPREAD @ w` is the symmetric matrix."""


def differences(function, inputs, step=1e-4):
    """The Jacobian by central differences, in the layout of `jax.jacrev`."""

    def along(name, index):
        shift = np.zeros(np.shape(inputs[name]))
        shift[index] = step
        up, down = (function(inputs | {name: inputs[name] + s}) for s in (shift, -shift))
        return (up - down) / (2 * step)

    shape = np.shape(function(inputs))
    return {
        name: np.stack([along(name, k) for k in np.ndindex(np.shape(value))], -1).reshape(
            shape + np.shape(value)
        )
        for name, value in inputs.items()
    }


def assert_near(found, exact, share):
    """Each input's derivatives, to within a share of their root mean square."""
    for name, value in exact.items():
        error = np.sqrt(np.mean((np.asarray(found[name]) - value) ** 2))
        assert error <= share * np.sqrt(np.mean(value**2)), (name, found[name], value)


@dataclass(frozen=True)
class Case:
    """The inputs may also have a `ridge`, a `taper` strength on triangles, and `observed`."""

    unknown: tuple = ()
    taper: float | None = None

    def family(self, inputs):
        ties = [tie for tie in TIES if tie not in self.unknown]
        net = jm.Network(ties, size=5, unknown=self.unknown)
        net = net.with_covariates(w=SPREAD @ inputs["w"]).with_attributes(x=inputs["x"])
        family = jm.ERGM(FORMULA, taper=self.taper).on(net)
        if self.taper:
            strength = inputs["taper"] * family.taper.strength
            family = eqx.tree_at(lambda f: f.taper.strength, family, strength)
        return jm.Fixed(family, {3: inputs["offset"]})

    def statistics(self, inputs):
        matrices = SPREAD @ inputs["w"], np.abs(inputs["x"][:, None] - inputs["x"])
        return np.c_[edges_and_triangles(GRAPHS), *(total(GRAPHS * m) / 2 for m in matrices)]

    @property
    def like_data(self):
        known = [(i, j) for i, j in PAIRS.tolist() if (i, j) not in self.unknown]
        return np.all([GRAPHS[:, i, j] == ((i, j) in TIES) for i, j in known], 0)

    def energies(self, inputs):
        statistics = self.statistics(inputs)
        energy = statistics @ np.append(inputs["theta"], inputs["offset"])
        if self.taper:  # the data have one triangle
            energy -= inputs["taper"] * (statistics[:, 1] - 1) ** 2 / self.taper**2
        return energy

    def log_normaliser(self, inputs):
        return logsumexp(self.energies(inputs))

    def log_likelihood(self, inputs):
        return logsumexp(self.energies(inputs)[self.like_data]) - self.log_normaliser(inputs)

    def expected_statistics(self, inputs):
        return softmax(self.energies(inputs)) @ self.statistics(inputs)

    def score(self, inputs):
        like = self.like_data
        data = softmax(self.energies(inputs)[like]) @ self.statistics(inputs)[like]
        gap = inputs.get("observed", data) - self.expected_statistics(inputs)
        return gap[:3] - inputs.get("ridge", 0) * inputs["theta"]

    def estimate(self, inputs):
        found = root(lambda theta: self.score(inputs | {"theta": theta}), np.zeros(3), tol=1e-13)
        assert np.abs(found.fun).max() < 1e-11
        return found.x

    def covariance(self, inputs):
        point = {"theta": self.estimate(inputs)}
        return np.linalg.inv(-differences(lambda p: self.score(inputs | p), point)["theta"])
