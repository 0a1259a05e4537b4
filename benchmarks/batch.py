"""Batches on the CPU: `fit_each` beside a loop over ergmx, and a study of 32 connectomes.

jaxmle's time for the small networks is that of its first call in a new process with no compiled
code at hand. ergmx fits a random subsample, and its time is scaled up.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import jaxmle as jm
from benchmarks import harness

FORMULA = "edges + nodematch('group') + gwesp(0.5, fixed=TRUE)"
COEF = [-3.3, 0.9, 0.5]
MICE = "edges + edgecov('others') + gwesp(0.25, fixed=TRUE)"
REGIONS, DENSITY = 332, 0.02


def classroom(size: int, ties: Any = ()) -> Any:
    return jm.Network(ties, size=size, attributes={"group": np.arange(size) % 2})


def classrooms(count: int) -> list[Any]:
    """Networks of 30 to 40 nodes from the model, in random order."""
    model, each = jm.ERGM(FORMULA), -(-count // 11)
    networks = [
        network
        for size in range(30, 41)
        for network in jm.simulate(model, classroom(size), COEF, each, seed=size)
    ]
    return [networks[k] for k in np.random.default_rng(0).permutation(len(networks))[:count]]


def first_call(path: str) -> None:
    """What the new process does: it replaces the networks in a file by its seconds."""
    networks = [classroom(*stored) for stored in json.loads(Path(path).read_text())]
    model, fit_each = jm.ERGM(FORMULA), jm.fit_each
    seconds = harness.timed(lambda seed: fit_each(model, networks, seed=seed), seeds=1).seconds
    Path(path).write_text(str(seconds))


def small(count: int, subsample: int) -> str:
    import ergmx

    model, networks = jm.ERGM(FORMULA), classrooms(count)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "networks.json")
        path.write_text(json.dumps([(each.size, each.ties.tolist()) for each in networks]))
        process = harness.cold(f"from benchmarks.batch import *; first_call({str(path)!r})")
        cold = float(path.read_text())
    reference = jm.fit_each(model, networks[:subsample], precision=0.0125)
    seconds, (fits,) = harness.timed(lambda seed: jm.fit_each(model, networks, seed=seed), seeds=1)

    graphs, began = [each.to_networkx() for each in networks[:subsample]], time.perf_counter()
    theirs = [ergmx.ergm(g, FORMULA, seed=k, eval_loglik=False).coef for k, g in enumerate(graphs)]
    peer = (time.perf_counter() - began) * count / subsample

    finite = reference.status.index[reference.status == "converged"]
    error, peer_error = (
        harness.error(
            coef.loc[finite, reference.coef.columns],
            reference.coef.loc[finite],
            reference.stderr.loc[finite],
        )
        for coef in (fits.coef, pd.DataFrame(map(dict, theirs)))
    )
    divisor = harness.handicap(error, peer_error)
    rows = [
        (name, taken, error, peer / taken / divisor)
        for name, taken in [
            ("fit_each, compilation included", cold),
            ("the same, with Python's start and imports", process),
            ("fit_each, compiled", seconds),
        ]
    ]
    header = [f"{count} networks of 30 to 40 nodes", "Seconds", "Error", "Speed-up"]
    return (
        f"{harness.table(header, [('a loop over ergmx', peer, peer_error, ''), *rows])}\n\n"
        f"{FORMULA}: {fits.status.value_counts().to_dict()}. ergmx's time is scaled from "
        f"{subsample} networks. Errors are RMS distances there from precise fits, in standard "
        f"errors. Speed-ups are divided by {divisor:.2f} for equal error."
    )


def connectomes() -> tuple[dict[str, Any], pd.Series]:
    """Each mouse, with the log-odds of each tie among the other mice; and the genotypes."""
    folder = harness.data_folder() / "mice"
    networks = jm.read_networks(
        folder / "edgelists", folder / "participants.csv", nodes=range(REGIONS), density=DENSITY
    )
    tied = {label: each.to_sparse().toarray() != 0 for label, each in networks.items()}
    counts, found = sum(tied.values()), {}
    for label, network in networks.items():
        share = (counts - tied[label] + 0.5) / len(networks)
        found[label] = network.with_covariates(others=np.log(share / (1 - share)))
    return found, networks.subjects["genotype"]


def mice() -> str:
    networks, genotypes = connectomes()
    seconds, (fits,) = harness.timed(lambda seed: jm.fit_each(jm.ERGM(MICE), networks), seeds=1)
    groups = fits.coef.groupby(genotypes)
    cells = groups.mean().map("{:.2f}".format) + " ± " + groups.sem().map("{:.2f}".format)
    return (
        f"{harness.table(['Genotype', *cells.columns], cells.itertuples())}\n\n"
        f"{len(fits)} connectomes of {REGIONS} regions at density {DENSITY}, {MICE}: "
        f"{seconds:.1f} s with compilation, {fits.status.value_counts().to_dict()}. "
        "Cells are means over mice, with their standard errors."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["small", "mice"])
    parser.add_argument("--networks", type=int, default=400)
    parser.add_argument("--subsample", type=int, default=40, help="the networks that ergmx fits")
    arguments = parser.parse_args()
    if not 0 < arguments.subsample <= arguments.networks:
        parser.error("--subsample must lie between 1 and --networks")
    if arguments.only != "mice":
        print(small(arguments.networks, arguments.subsample), end="\n\n")
    if arguments.only != "small":
        print(mice(), end="\n\n")
    print(f"{harness.machine('ergmx')}.")
