"""Time large networks and networks with hubs: `python -m benchmarks.large [CASE ...]`.

Each case is a new process with no compiled code, so that its peak memory is its own.
"""

import json
import resource
import subprocess
import sys
import time
import warnings
from typing import Any

import numpy as np

import jaxmle as jm
from benchmarks.harness import ROOT, data_folder, machine, network, table

SPARSE = "edges + gwesp(0.25, fixed=TRUE)"
CASES = {
    "10,000": SPARSE,
    "100,000": SPARSE,
    "lastfm": "edges + nodematch('country') + gwdegree(0.5, fixed=TRUE) + gwesp(0.25, fixed=TRUE)",
    "polblogs": "edges + mutual + nodematch('value') + gwidegree(0.5, fixed=TRUE)"
    " + gwesp(0.25, fixed=TRUE)",
}


def sparse(nodes: int) -> Any:
    """About 2.5 ties per node, of which three in eight are in triangles planted at random."""
    random, ties = np.random.default_rng(0), int(2.5 * nodes)
    corners = random.integers(nodes, size=(ties // 8, 3))
    loose = random.integers(nodes, size=(ties - corners.size, 2))
    pairs = np.sort(np.concatenate([corners[:, :2], corners[:, 1:], corners[:, ::2], loose]), 1)
    return jm.Network(np.unique(pairs[pairs[:, 0] != pairs[:, 1]], axis=0), size=nodes)


def data(case: str) -> Any:
    if case == "polblogs":
        return jm.read_network(data_folder() / "polblogs.gml")
    return network(case) if case == "lastfm" else sparse(int(case.replace(",", "")))


def measure(case: str) -> list[Any]:
    warnings.simplefilter("ignore", UserWarning)
    began, net = time.perf_counter(), data(case)
    try:
        status = jm.fit(jm.ERGM(CASES[case]), net, precision=0.1).status
    except jm.EstimationError as error:
        status = error.status
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    return [case, f"{net.size:,}", f"{len(net.ties):,}", status, time.perf_counter() - began, peak]


def apart(case: str) -> list[Any]:
    code = f"import json, benchmarks.large as b; print(json.dumps(b.measure({case!r})))"
    return json.loads(subprocess.check_output([sys.executable, "-c", code], cwd=ROOT))


if __name__ == "__main__":
    rows = [apart(case) for case in sys.argv[1:] or CASES]
    print(table(["Case", "Nodes", "Ties", "Status", "Seconds", "GB"], rows), machine(), sep="\n\n")
