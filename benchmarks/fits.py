"""Whole fits of ERGMs to real networks: jaxmle beside ergmx, both at their defaults.

Warm is a fit with a new seed after one fit of the same model. Cold is a new process that imports,
reads the files, compiles and fits. Both are compared with ergmx's time for the fit alone.
"""

import json
from typing import Any

import jaxmle as jm
from benchmarks import harness


def reference_cases() -> dict[str, dict[str, Any]]:
    """Networks and formulas, with precise estimates and standard errors."""
    return json.loads((harness.data_folder().parent / "reference" / "fits.json").read_text())


def fit_once(name: str) -> None:
    """What the cold process does."""
    case = reference_cases()[name]
    jm.fit(jm.ERGM(case["formula"]), harness.network(case["network"], case["directed"]))


def measure(name: str, seeds: int, budget: float) -> harness.Result:
    import ergmx  # here, so that the cold process does not pay for it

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
    return harness.Result(
        warm.seconds, error(warm), peer.seconds, error(peer), len(peer.results), cold
    )


if __name__ == "__main__":
    harness.side_by_side(__doc__, reference_cases(), measure, seeds=7, budget=3)
