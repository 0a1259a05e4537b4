"""Large networks and networks with hubs, at `precision=0.1`, beside ergmx at its defaults.

Each fit is a new process with no compiled code, so that its peak memory is its own.
"""

import argparse
import json
import resource
import subprocess
import sys
import time
from typing import Any

import jaxmle as jm
from benchmarks import harness

SPARSE = "edges + gwesp(0.25, fixed=TRUE)"
CASES = {
    "10,000": SPARSE,
    "100,000": SPARSE,
    "1,000,000": SPARSE,
    "lastfm": "edges + nodematch('country') + gwdegree(0.5, fixed=TRUE) + gwesp(0.25, fixed=TRUE)",
    "polblogs": "edges + mutual + nodematch('value') + gwidegree(0.5, fixed=TRUE)"
    " + gwesp(0.25, fixed=TRUE)",
}


def data(case: str) -> Any:
    if case == "polblogs":
        return jm.read_network(harness.data_folder() / "polblogs.gml")
    if case == "lastfm":
        return harness.network(case)
    return harness.clustered(int(case.replace(",", "")))


def ours(case: str) -> list[Any]:
    began, net = time.perf_counter(), data(case)
    try:
        status = jm.fit(jm.ERGM(CASES[case]), net, precision=0.1).status
    except jm.EstimationError as error:
        status = error.status
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    return [f"{net.size:,}", f"{len(net.ties):,}", status, time.perf_counter() - began, peak]


def theirs(case: str) -> list[Any]:
    import ergmx

    graph, began = data(case).to_networkx(), time.perf_counter()
    try:
        converged = ergmx.ergm(graph, CASES[case], seed=0, eval_loglik=False).converged
        ending = "converged" if converged else "did not converge"
    except Exception as error:
        ending = type(error).__name__
    return [ending, time.perf_counter() - began]


def apart(tool: str, case: str, limit: float | None = None) -> list[Any]:
    code = f"import json, benchmarks.large as b; print(json.dumps(b.{tool}({case!r})))"
    options = {"cwd": harness.ROOT, "env": harness.environment(), "timeout": limit}
    try:
        printed = subprocess.check_output([sys.executable, "-W", "ignore", "-c", code], **options)
    except subprocess.TimeoutExpired:
        return ["stopped", f"over {limit:g}"]
    return json.loads(printed.splitlines()[-1])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"any of {' '.join(CASES)}; the million if named")
    parser.add_argument("--budget", type=float, default=150, help="seconds for ergmx, or 0")
    arguments, rows = parser.parse_args(), []
    for case in arguments.cases or [case for case in CASES if case != "1,000,000"]:
        beside = arguments.budget and not case.endswith("00,000")
        peer = apart("theirs", case, arguments.budget) if beside else ["", ""]
        rows.append([case, *apart("ours", case), *peer])
        print(rows[-1], file=sys.stderr, flush=True)
    header = ["Case", "Nodes", "Ties", "Status", "Seconds", "GB", "ergmx", "Its seconds"]
    print(harness.table(header, rows), harness.machine("ergmx"), sep="\n\n")
