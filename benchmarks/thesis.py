"""The experiments of Bosma (2017): jaxmle beside plain NumPy, vectorised over all chains.

Each setting is 30 replicates: the draws, and one maximisation each. Times are for a second run;
jaxmle's first, which compiles, is given apart. The last column compares the two mean estimates.
"""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
from scipy.special import gammaln, softmax

import jaxmle as jm
from benchmarks import harness

REPLICATES = 30


def glauber_spins(rng: Any, size: int, psi: np.ndarray, chains: int, steps: int) -> np.ndarray:
    """Like jaxmle, it keeps only the count of plus spins, and looks its chances up."""
    counts = np.arange(size + 1)
    down = counts / size * (1 - np.tanh(psi * (2 * counts - size - 1) / size)) / 2
    up = (1 - counts / size) * (1 + np.tanh(psi * (2 * counts - size + 1) / size)) / 2
    plus, not_up = np.full(chains, size), 1 - up
    for _ in range(steps):
        chance = rng.random(chains)
        plus = plus + (chance > not_up[plus]) - (chance < down[plus])
    return (2 * plus[:, None] - size) ** 2 / (2 * size)


def exact_spins(rng: Any, size: int, psi: np.ndarray, chains: int, steps: int) -> np.ndarray:
    counts = np.arange(size + 1)
    values = (2 * counts - size) ** 2 / (2 * size)
    law = softmax(psi * values - gammaln(counts + 1) - gammaln(size - counts + 1))
    return rng.choice(values, (chains, 1), p=law)


def glauber_graphs(rng: Any, size: int, psi: np.ndarray, chains: int, steps: int) -> np.ndarray:
    ties, chain = np.zeros((chains, size, size), bool), np.arange(chains)
    tails, heads = np.triu_indices(size, 1)
    chances = 1 / (1 + np.exp(-psi[0] - psi[1] * np.arange(size)))
    for _ in range(steps):
        dyad = rng.integers(len(tails), size=chains)
        i, j = tails[dyad], heads[dyad]
        shared = (ties[chain, i] & ties[chain, j]).sum(1)
        ties[chain, i, j] = ties[chain, j, i] = rng.random(chains) < chances[shared]
    a = ties.astype(np.float32)
    return np.stack([a.sum((1, 2)) / 2, (a @ a * a).sum((1, 2)) / 6], axis=1)


def newton(gaps: np.ndarray) -> np.ndarray:
    """θ − ψ for each replicate, from s(Yᵢ) − s(x). It checks nothing."""
    shift = np.zeros((len(gaps), gaps.shape[2], 1))
    for _ in range(30):
        weights = softmax(gaps @ shift, axis=1)
        mean = gaps.mT @ weights
        step = np.linalg.solve((weights * gaps).mT @ gaps - mean @ mean.mT, mean)
        shift -= step / np.maximum(1, np.abs(step).max(1, keepdims=True))
        if np.abs(step).max() < 1e-4:
            break
    return shift[..., 0]


class Experiment(NamedTuple):
    name: str
    plain: Callable[..., np.ndarray]
    family: Any
    size: int
    observed: list[float]
    settings: list[tuple[list[float], int, int]]
    """ψ, n and the steps per chain."""

    def in_numpy(self, seed: int) -> np.ndarray:
        rng, found = np.random.default_rng(seed), []
        for psi, n, steps in self.settings:
            draws = self.plain(rng, self.size, np.array(psi), REPLICATES * n, steps)
            found.append(psi + newton(draws.reshape(REPLICATES, n, -1) - self.observed))
        return np.array(found)

    def in_jaxmle(self, seed: int) -> np.ndarray:
        keys = jax.random.split(jax.random.key(seed), (len(self.settings), REPLICATES))
        return np.array(
            [
                replicates(batch, self.family, psi, self.observed, n, steps)
                for batch, (psi, n, steps) in zip(keys, self.settings, strict=True)
            ]
        )


@jax.jit(static_argnames="n")
def replicates(keys: Any, family: Any, psi: Any, observed: Any, n: int, steps: Any) -> jax.Array:
    run = jax.vmap(lambda key: jm.thesis.estimate(key, family, psi, observed, n=n, steps=steps))
    return run(keys).theta


def experiments() -> list[Experiment]:
    glauber, sizes = jm.CurieWeiss(sampler="glauber"), [50, 1000, 10_000]
    ten = glauber_spins, glauber.on([1] * 10), 10, [0.8]
    direct = exact_spins, jm.CurieWeiss().on([1] * 10), 10, [0.8]
    fifteen = glauber_spins, glauber.on([1] * 15), 15, [2.7]
    graphs = glauber_graphs, jm.thesis.edges_triangles(jm.Network([], size=10)), 10, [20.0, 8.0]
    centre = [0.5, -0.5]
    around = [[0.3, -0.5], [0.7, -0.5], [0.5, -0.6], [0.5, -0.4]]
    return [
        Experiment("Curie-Weiss 6: n", *ten, [([0.5], n, 500) for n in sizes]),
        Experiment("Curie-Weiss 6: n, exact draws", *direct, [([0.5], n, 1) for n in sizes]),
        Experiment(
            "Curie-Weiss 7, 8: steps", *fifteen, [([1.1], 1000, t) for t in (30, 100, 1000)]
        ),
        Experiment("Curie-Weiss 9: ψ", *fifteen, [([k / 5], 1000, 100) for k in range(11)]),
        Experiment("ERGM 10–13: n", *graphs, [(centre, n, 500) for n in (100, 500, 2000)]),
        Experiment("ERGM 14, 15: steps", *graphs, [(centre, 500, t) for t in (100, 500, 1000)]),
        Experiment("ERGM 16, 17: ψ", *graphs, [(psi, 500, 500) for psi in around]),
    ]


def measured(run: Callable[[int], np.ndarray]) -> tuple[float, float, np.ndarray]:
    """The median wall time, the mean CPU time, and the estimates, with replicates on axis 1."""
    began = time.process_time()
    seconds, results = harness.timed(run, seeds=5, budget=5)
    return seconds, (time.process_time() - began) / len(results), np.concatenate(results, axis=1)


def row(experiment: Experiment) -> list[object]:
    first = harness.timed(experiment.in_jaxmle, seeds=1).seconds
    wall, cpu, ours = measured(experiment.in_jaxmle)
    plain_wall, plain_cpu, theirs = measured(experiment.in_numpy)
    error = np.sqrt(sum(found.var(1, ddof=1) / found.shape[1] for found in (ours, theirs)))
    gap = float(np.abs((ours.mean(1) - theirs.mean(1)) / error).max())
    return [experiment.name, plain_wall, wall, plain_wall / wall, plain_cpu / cpu, first, gap]


def main() -> None:
    header = ["Figures", "NumPy, s", "jaxmle, s", "Speed-up", "In CPU time", "First run, s"]
    print(harness.table([*header, "Largest gap, in its SE"], map(row, experiments())))
    print(f"\n{harness.machine('numpy')}")


if __name__ == "__main__":
    main()
