"""Whole fits of valued ERGMs to Zachary's karate club: jaxmle beside ergmx and ergm.count.

All run at their defaults. ergm.count needs R: set RSCRIPT if `Rscript` is not on the path. A peer
gets one seed, and is stopped after `--limit` seconds, which makes the speed-up a lower bound.
The reference is a fit with two fifths of jaxmle's default error, and the tests hold
jaxmle to long runs of ergm.count.
"""

import argparse
import json
import os
import subprocess
import sys
from typing import Any, NamedTuple

import numpy as np

import jaxmle as jm
from benchmarks import harness

CASES = {
    "independent": ("sum + nonzero + nodematch('club')", "Poisson"),
    "triads": (
        "sum + nonzero + nodefactor('role', levels=-2) + absdiff('faction.id') + transitiveweights",
        "Poisson",
    ),
    "hubs": ("sum + nonzero + absdiff('faction.id') + nodecovar(TRUE, 'sqrt')", "Binomial(8)"),
}
IN_R = """
suppressMessages(library(ergm.count)); data(zach); given <- commandArgs(TRUE)
seconds <- system.time(fit <- ergm(
  as.formula(paste("zach ~", given[1])), response = "contexts", eval.loglik = FALSE,
  reference = as.formula(paste("~", given[2])), control = control.ergm(seed = 1)
))[["elapsed"]]
writeLines(c("", paste0("[", paste(c(seconds, coef(fit)), collapse = ","), "]")))
"""


def club() -> Any:
    folder = harness.data_folder() / "zach"
    return jm.read_network(folder / "edges.csv", nodes=folder / "nodes.csv", weight="contexts")


def by_ergmx(formula: str, reference: str) -> None:
    """Print the seconds of a fit and its coefficients."""
    import ergmx

    graph, options = club().to_networkx(), {"response": "contexts", "reference": reference}
    runs = harness.timed(
        lambda seed: ergmx.ergm(graph, formula, seed=seed, eval_loglik=False, **options), seeds=1
    )
    print(json.dumps([runs.seconds, *dict(runs.results[0].coef).values()]))


class Peer(NamedTuple):
    seconds: float
    coef: list[float] | None
    """None if it was stopped."""


def peer(command: list[str], case: tuple[str, str], limit: float) -> Peer:
    """A fit in another process, which is given three seconds to start."""
    try:
        done = subprocess.run(
            [*command, *case], capture_output=True, check=True, cwd=harness.ROOT, timeout=limit + 3
        )
    except subprocess.TimeoutExpired:
        return Peer(limit, None)
    seconds, *coef = json.loads(done.stdout.splitlines()[-1])
    return Peer(seconds, coef)


def measure(name: str, seeds: int, limit: float) -> list[object]:
    formula, reference = CASES[name]
    model, network = jm.ERGM(formula, reference=reference), club()
    truth = jm.fit(model, network, seed=0, precision=0.02, progress=False)
    runs = harness.timed(lambda seed: jm.fit(model, network, seed=seed, progress=False).coef, seeds)
    ours = harness.error(runs.results, truth.coef, truth.stderr)
    code = "import sys; from benchmarks.valued import by_ergmx; by_ergmx(*sys.argv[1:])"
    row: list[object] = [name, runs.seconds, ours]
    gains = []
    for command in (
        [sys.executable, "-c", code],
        [os.environ.get("RSCRIPT", "Rscript"), "-e", IN_R],
    ):
        seconds, coef = peer(command, CASES[name], limit)
        theirs = np.inf if coef is None else harness.error(coef, truth.coef, truth.stderr)
        row += [f"over {limit:g}", ""] if coef is None else [seconds, theirs]
        gains.append((seconds / runs.seconds / harness.handicap(ours, theirs), coef is None))
    gain, bound = min(gains)
    return [*row, f"{'over ' * bound}{gain:.1f}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--seeds", type=harness.positive, default=3, help="of jaxmle's fits, per case"
    )
    parser.add_argument("--limit", type=float, default=10, help="seconds for a peer's fit")
    arguments = parser.parse_args()
    header = ["Case", "jaxmle, s", "Error", "ergmx, s", "Its error", "ergm.count, s", "Its error"]
    rows = [measure(name, arguments.seeds, arguments.limit) for name in CASES]
    print(harness.table([*header, "Speed-up"], rows))
    print(f"\nWarm times; errors in standard errors; {harness.machine('ergmx')}.")
