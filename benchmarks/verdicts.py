"""Are the verdicts right? Sampled fits of edges + triangle beside the exact answers.

    python -m benchmarks.verdicts [jaxmle] [ergmx] [--sample N]

It takes every distinct (edges, triangles) observation on 7 nodes, and a seeded sample of those on
10. The exact answers for 10 nodes need $JAXMLE_DATA/../reference/edges-triangles-10-nodes.csv.
"""

import argparse
import itertools
import multiprocessing
import random
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

import jaxmle as jm
from benchmarks.harness import data_folder, machine, table
from jaxmle.core.exact import Census

FORMULA = "edges + triangle"
MODEL = jm.ERGM(FORMULA)
TOLERANCE = 0.25
PATIENCE = 2
"""Seconds for a fit by ergmx."""


class Case(NamedTuple):
    observed: tuple[int, int]
    network: Any
    exact: Any


def examples(nodes: int, tries: int = 400_000) -> dict[tuple[int, int], Any]:
    """A graph for each (edges, triangles) that a random walk over the pairs found so far meets."""
    dyads, dice = list(itertools.combinations(range(nodes), 2)), random.Random(0)
    found, pairs = {(0, 0): [0] * nodes}, [(0, 0)]
    for _ in range(tries):
        edges, triangles = dice.choice(pairs)
        rows = list(found[edges, triangles])
        i, j = dice.choice(dyads)
        sign = -1 if rows[i] >> j & 1 else 1
        pair = (edges + sign, triangles + sign * (rows[i] & rows[j]).bit_count())
        rows[i], rows[j] = rows[i] ^ 1 << j, rows[j] ^ 1 << i
        if pair not in found:
            pairs.append(pair)
        found[pair] = rows
    return {
        pair: jm.Network([(i, j) for i, j in dyads if rows[i] >> j & 1], size=nodes)
        for pair, rows in sorted(found.items())
    }


def census(nodes: int) -> Census:
    if nodes < 10:
        return jm.exact.census(MODEL, jm.Network([], size=nodes))
    path = data_folder().parent / "reference" / "edges-triangles-10-nodes.csv"
    counts = np.loadtxt(path, delimiter=",", skiprows=1)
    return Census(counts[:, :2], np.log(counts[:, 2]), names=("edges", "triangle"))


def cases(nodes: int, sample: int | None = None) -> list[Case]:
    """Every distinct observation, or a seeded sample of them."""
    counts, graphs = census(nodes), examples(nodes)
    pairs = sorted((int(edges), int(triangles)) for edges, triangles in counts.statistics)
    chosen = pairs if sample is None else sorted(random.Random(1).sample(pairs, sample))
    return [Case(pair, graphs[pair], jm.exact.mle(counts, observed=pair)) for pair in chosen]


def ours(network: Any, seed: int) -> np.ndarray | None:
    """The estimate, if one is reported as converged."""
    try:
        fit = jm.fit(MODEL, network, seed=seed, method="mcmc")
    except jm.EstimationError:
        return None
    return fit.coef.to_numpy() if fit.status == "converged" else None


def _ergmx(network: Any, seed: int) -> np.ndarray | None:
    import ergmx

    try:
        with warnings.catch_warnings(action="ignore"):
            fit = ergmx.ergm(network.to_networkx(), FORMULA, seed=seed, eval_loglik=False)
    except Exception:  # whatever it raises, it reports no estimate
        return None
    coef = np.array(list(fit.coef.values()), float)
    return coef if fit.converged and np.isfinite(coef).all() else None


class Peer:
    """ergmx in a process of its own, since some of its fits do not end."""

    def __init__(self) -> None:
        self.pool: Any = None
        self.stopped = 0
        self.context = multiprocessing.get_context("forkserver")
        self.context.set_forkserver_preload(["benchmarks.verdicts", "ergmx"])  # for quick restarts

    def __call__(self, network: Any, seed: int) -> np.ndarray | None:
        if self.pool is None:
            self.pool, first = self.context.Pool(1), jm.as_network(nx.florentine_families_graph())
            self.pool.apply(_ergmx, (first, 0))  # untimed
        try:
            return self.pool.apply_async(_ergmx, (network, seed)).get(PATIENCE)
        except multiprocessing.TimeoutError:
            self.pool.terminate()
            self.pool, self.stopped = None, self.stopped + 1
            return None


def judge(case: Case, estimate: np.ndarray | None) -> str:
    if case.exact.status != "converged":
        return "refused" if estimate is None else "invented"
    if estimate is None:
        return "missed"
    distance = np.abs((estimate - case.exact.coef) / case.exact.stderr).max()
    return "found" if distance <= TOLERANCE else "wrong"


def tally(fit: Callable[[Any, int], np.ndarray | None], all_cases: Iterable[Case]) -> Counter[str]:
    return Counter(judge(case, fit(case.network, seed)) for seed, case in enumerate(all_cases))


def coverage(replicates: int) -> tuple[np.ndarray, np.ndarray]:
    """How often sampled and exact 95% intervals cover each coefficient, on 7-node graphs.

    Each tool is scored on the graphs for which it gives a finite estimate.
    """
    truth, counts, graphs = np.array([-0.3, 0.2]), census(7), examples(7)
    chances = np.exp(counts.log_counts + counts.statistics @ truth)
    drawn = np.random.default_rng(0).choice(
        counts.statistics, replicates, p=chances / chances.sum()
    )
    covered: tuple[list[Any], list[Any]] = ([], [])
    for seed, pair in enumerate(drawn):
        network = graphs[int(pair[0]), int(pair[1])]
        fits = jm.fit(MODEL, network, seed=seed, method="mcmc"), jm.exact.mle(counts, observed=pair)
        for record, fit in zip(covered, fits, strict=True):
            if fit.status == "converged":
                record.append(np.abs(fit.coef - truth) < 1.959964 * fit.stderr)
    return np.mean(covered[0], axis=0), np.mean(covered[1], axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sample", type=int, default=100, help="observations on 10 nodes")
    parser.add_argument("tools", nargs="*", default=["jaxmle", "ergmx"])
    arguments, peer, rows = parser.parse_args(), Peer(), []
    for nodes, sample in ((7, None), (10, arguments.sample)):
        all_cases = cases(nodes, sample)
        for name in arguments.tools:
            counts = tally({"jaxmle": ours, "ergmx": peer}[name], all_cases)
            outcomes = [counts[key] for key in ("found", "wrong", "missed", "refused", "invented")]
            rows.append([nodes, name, *outcomes])
            print(rows[-1], file=sys.stderr)
    header = ["Nodes", "Tool", "MLE found", f"Over {TOLERANCE} SE off", "MLE missed"]
    print(table([*header, "No MLE, none given", "No MLE, yet one given"], rows))
    if "ergmx" in arguments.tools:
        print(f"\n{peer.stopped} fits by ergmx were stopped after {PATIENCE} s, and gave nothing.")
    if "jaxmle" in arguments.tools:
        print("\nCoverage of 95% intervals, sampled and exact:", *np.round(coverage(1000), 3))
    print(f"\n{machine('ergmx')}")


if __name__ == "__main__":
    main()
