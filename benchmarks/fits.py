"""Whole fits of ERGMs to real networks: jaxmle beside ergmx, both at their defaults.

Warm is a fit with a new seed after one fit of the same model. Cold is a new process that imports,
reads the files, compiles and fits. Both are compared with ergmx's time for the fit alone.
"""

import argparse
import json
import sys
from statistics import geometric_mean
from typing import Any, NamedTuple

import jaxmle as jm
from benchmarks import harness


class Result(NamedTuple):
    """Seconds, and RMS errors in standard errors."""

    warm: float
    cold: float
    error: float
    peer: float
    peer_error: float
    peer_seeds: int


def reference_cases() -> dict[str, dict[str, Any]]:
    """Networks and formulas, with precise estimates and standard errors."""
    return json.loads((harness.data_folder().parent / "reference" / "fits.json").read_text())


def fit_once(name: str) -> None:
    """What the cold process does."""
    case = reference_cases()[name]
    jm.fit(jm.ERGM(case["formula"]), harness.network(case["network"], case["directed"]))


def measure(name: str, seeds: int, budget: float) -> Result:
    import ergmx  # here, so that the cold process does not pay for it

    print(f"{name} ...", file=sys.stderr)
    case = reference_cases()[name]
    network = harness.network(case["network"], case["directed"])
    graph, formula = network.to_networkx(), case["formula"]

    def ours(seed: int) -> Any:
        return jm.fit(jm.ERGM(formula), network, seed=seed, progress=False).coef

    def theirs(seed: int) -> Any:
        return ergmx.ergm(graph, formula, seed=seed, eval_loglik=False).coef

    def error(runs: harness.Runs) -> float:
        estimates = [[coef[term] for term in case["names"]] for coef in runs.results]
        return harness.error(estimates, case["coef"], case["stderr"])

    ours(0)
    warm, peer = harness.timed(ours, seeds), harness.timed(theirs, seeds, budget)
    cold = harness.cold(f"from benchmarks.fits import fit_once; fit_once({name!r})")
    return Result(warm.seconds, cold, error(warm), peer.seconds, error(peer), len(peer.results))


def report(results: dict[str, Result]) -> str:
    # Every case weighs the same in the pooled errors, however many seeds there was time for.
    error = harness.rms([result.error for result in results.values()])
    peer_error = harness.rms([result.peer_error for result in results.values()])
    handicap = harness.handicap(error, peer_error)
    warm = [result.peer / result.warm / handicap for result in results.values()]
    cold = [result.peer / result.cold / handicap for result in results.values()]
    columns = {
        "Case": [*results, "All"],
        "jaxmle warm, s": [*(result.warm for result in results.values()), ""],
        "jaxmle cold, s": [*(result.cold for result in results.values()), ""],
        "jaxmle error": [*(result.error for result in results.values()), error],
        "ergmx, s": [*(result.peer for result in results.values()), ""],
        "ergmx error": [*(result.peer_error for result in results.values()), peer_error],
        "ergmx seeds": [*(result.peer_seeds for result in results.values()), ""],
        "Speed-up, warm": [*warm, geometric_mean(warm)],
        "Speed-up, cold": [*cold, geometric_mean(cold)],
    }
    return (
        f"{harness.table(list(columns), zip(*columns.values(), strict=True))}\n\n"
        "Times are medians. Errors are RMS distances from the reference, in standard errors. "
        f"Speed-ups are divided by {handicap:.2f} for equal error; the last is a geometric mean."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help="names of reference cases (default: all)")
    parser.add_argument("--seeds", type=int, default=7, help="fits per case and tool")
    parser.add_argument(
        "--budget", type=float, default=10, help="seconds per case after which ergmx starts no fit"
    )
    arguments = parser.parse_args()
    known = reference_cases()
    if not set(arguments.cases) <= set(known):
        parser.error(f"the cases are {', '.join(known)}")
    if arguments.seeds < 1:
        parser.error("--seeds must be at least 1")
    names = arguments.cases or known
    print(report({name: measure(name, arguments.seeds, arguments.budget) for name in names}))
    print(f"\n{arguments.seeds} seeds; {harness.machine('ergmx')}.")


if __name__ == "__main__":
    main()
