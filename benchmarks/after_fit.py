"""Time the log-likelihood, gof and simulation beside ergmx: `python -m benchmarks.after_fit`.

Both run warm, on all cores and with their defaults. Those differ in what they deliver, so each
row also gives the Monte Carlo error, measured alike for both, and the speed-up at equal error.
"""

import sys
import warnings
from collections.abc import Iterator
from typing import Any

import ergmx
import numpy as np

import jaxmle as jm
from benchmarks.harness import machine, network, rms, table, timed
from jaxmle.sampling.diagnostics import effective_size

CASES = {
    "faux.mesa.high": "edges + nodefactor('Sex') + nodematch('Grade') + nodematch('Race')"
    " + gwesp(0.5, fixed=TRUE)",
    "faux.magnolia.high": "edges + nodematch('Grade') + nodematch('Race') + nodematch('Sex')"
    " + gwesp(0.25, fixed=TRUE)",
}
DRAWS, SEEDS, SECONDS = 100, 5, 3


def rows(name: str, formula: str) -> Iterator[list[Any]]:
    data, model = network(name), jm.ERGM(formula)
    graph, ours = data.to_networkx(), jm.fit(model, data)
    start = {"init": ours.coef.to_numpy(), "seed": 0}
    theirs = ergmx.ergm(graph, formula, eval_loglik=False, **start)

    def row(task: str, mine: float, other: float, errors: list[float]) -> list[Any]:
        ratio = other / mine
        return [name, task, mine, other, *errors, ratio, ratio * (errors[1] / errors[0]) ** 2]

    # ergmx has no call for the log-likelihood alone: it is what asking for it adds to a fit.
    without = timed(lambda _: ergmx.ergm(graph, formula, eval_loglik=False, **start), 3, SECONDS)
    whole = timed(lambda _: ergmx.ergm(graph, formula, **start), 3, SECONDS)
    ours.log_likelihood()
    mine = timed(lambda seed: ours.log_likelihood(seed=seed), SEEDS, SECONDS)
    errors = [rms([found.stderr for found in mine.results]), whole.results[0].loglik_se]
    yield row("log-likelihood", mine.seconds, whole.seconds - without.seconds, errors)

    ours.gof(DRAWS)
    mine = timed(lambda seed: ours.simulate(DRAWS, seed=seed), SEEDS, SECONDS)
    other = timed(lambda seed: theirs.simulate(DRAWS, seed=seed), SEEDS, SECONDS)
    errors = [
        error_of_mean(ours.simulate(4 * DRAWS, output="statistics").to_numpy(), chains=8),
        error_of_mean(theirs.simulate(4 * DRAWS, seed=0, output="stats"), chains=1),
    ]
    yield row(f"{DRAWS} networks", mine.seconds, other.seconds, errors)

    features = ["degree", "esp", "distance", "model"]  # ergmx has no triad census
    mine = timed(lambda seed: ours.gof(DRAWS, seed=seed, features=features), SEEDS, SECONDS)
    other = timed(lambda seed: theirs.gof(DRAWS, seed=seed), SEEDS, SECONDS)
    yield row("gof", mine.seconds, other.seconds, errors)


def error_of_mean(statistics: Any, chains: int) -> float:
    """The error of a mean over DRAWS draws, in standard deviations, for the slowest statistic."""
    series = np.reshape(statistics, (-1, chains, np.shape(statistics)[1])).swapaxes(0, 1)
    return float(np.sqrt(len(statistics) / effective_size(series).min() / DRAWS))


if __name__ == "__main__":
    warnings.simplefilter("ignore", ergmx.ErgmDifferenceWarning)
    header = ["network", "task", "jaxmle, s", "ergmx, s", "jaxmle's error", "ergmx's error"]
    found = [row for name in sys.argv[1:] or CASES for row in rows(name, CASES[name])]
    print(table([*header, "speed-up", "at equal error"], found), machine("ergmx"), sep="\n\n")
