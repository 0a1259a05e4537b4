"""The first fit of a small network, beside the start of JAX itself; and what compiles when.

Every time is that of a new process with no compiled JAX code at hand.
"""

import argparse
import statistics
from collections import Counter

import jax
import numpy as np

import jaxmle as jm
from benchmarks import harness

FORMULA = "edges + gwesp(0.5, fixed=TRUE)"
BARE = "import jax; jax.numpy.zeros(1)"


def first_fit() -> str:
    """A program that does nothing but import jaxmle and fit a network of 40 nodes."""
    ties = harness.clustered(40).ties.tolist()
    return f"import jaxmle as jm; jm.fit(jm.ERGM({FORMULA!r}), jm.Network({ties}, size=40))"


def ratio(repeats: int) -> str:
    program = first_fit()
    harness.cold(program)  # leaves the byte code and the files' pages, as an earlier use would
    pairs = [(harness.cold(BARE), harness.cold(program)) for _ in range(repeats)]
    bare, fit = map(statistics.median, zip(*pairs, strict=True))
    rows = [(f"`{BARE}`", bare, 1.0), (f"a fit of {FORMULA} to 40 nodes", fit, fit / bare)]
    table = harness.table(["A new process", "Seconds", "Ratio"], rows)
    return f"{table}\n\nMedians of {repeats} runs of each, in turns."


def compilations() -> str:
    def network(nodes: int) -> jm.Network:
        attributes = {"group": np.arange(nodes) % 3, "age": np.arange(nodes) % 7}
        return jm.Network(harness.clustered(nodes).ties, size=nodes, attributes=attributes)

    def record(event: str, seconds: float, **labels: object) -> None:
        if event == "/jax/core/compile/backend_compile_duration":
            compiled[labels["fun_name"]] += 1

    compiled: Counter[object] = Counter()
    jax.config.update("jax_enable_compilation_cache", False)
    jax.monitoring.register_event_duration_secs_listener(record)
    fits = {
        "the first fit": (FORMULA, 40),
        "another network, of 37 nodes": (FORMULA, 37),
        "another decay": ("edges + gwesp(0.25, fixed=TRUE)", 40),
        "with nodematch('group')": (f"{FORMULA} + nodematch('group')", 40),
        "with absdiff('age') in its place": (f"{FORMULA} + absdiff('age')", 40),
    }
    rows = []
    for name, (formula, nodes) in fits.items():
        compiled.clear()
        seconds = harness.seconds(jm.fit, jm.ERGM(formula), network(nodes), progress=False)
        rows.append((name, seconds, compiled.total(), ", ".join(map(str, compiled))))
    return harness.table(["In one process, in turn", "Seconds", "Compilations", "Of"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["ratio", "compilations"])
    parser.add_argument("--repeats", type=harness.positive, default=7)
    arguments = parser.parse_args()
    if arguments.only != "compilations":
        print(ratio(arguments.repeats), end="\n\n", flush=True)
    if arguments.only != "ratio":
        print(compilations(), end="\n\n")
    print(f"{harness.machine()}.")
