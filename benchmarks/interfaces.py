"""Each feature through each interface, cold and warm, on a small and a large input, beside ergmx.

A cold time is that of a new process with an empty cache, from its start, through reading the
files, to the result. A warm one is that of the same call again, with another seed; on the command
line, of a second run. A feature marked ↳ comes after the one above it, as it would in use: in the
same process, or with the same cache. ergmx's time is that of its call alone.

To save time, the large input goes through the core and the command line for the plain fit only,
unless --all is given.
"""

import argparse
import pickle
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import networkx as nx
import numpy as np
import pandas as pd

from benchmarks import harness

FORMULA = "edges + nodematch('form') + absdiff('age') + gwesp(0.3, fixed=TRUE)"
VALUED = "sum + nonzero + absdiff('age') + transitiveweights"
COEF = "[-5, 2.5, 0, 0.5]"
PATIENCE = 90
"""Seconds for a process of jaxmle's."""


class Size(NamedTuple):
    nodes: int
    networks: int
    nodes_each: int
    items: int
    rows: int
    valued_nodes: int


SIZES = {"small": Size(75, 6, 28, 12, 600, 24), "large": Size(1000, 32, 56, 26, 2000, 100)}


class Feature(NamedTuple):
    """Code for each interface that has the feature, or the arguments of the command."""

    name: str
    python: str
    core: str = ""
    command: str = ""
    ergmx: str = ""


class Session(NamedTuple):
    """Features that share a process, and the code that reads their `data`."""

    input: str
    reading: str
    features: Sequence[Feature]


NETWORK = "jm.read_network('edges.csv', nodes='nodes.csv')"
STUDY = "jm.read_networks('study', nodes='members.csv')"
ONE, MANY = "{nodes:,} nodes", "{networks} × {nodes_each} nodes"
# fmt: off
SESSIONS = {
    "statistics": Session(ONE, "None", [
        Feature("read a file", f"data = {NETWORK}"),
        Feature(
            "↳ statistics", "jm.statistics(model, data)",
            command=f'stats edges.csv --nodes nodes.csv --formula "{FORMULA}"',
            ergmx="ergmx.summary_stats(graph, formula)",
        ),
    ]),
    "fit": Session(ONE, NETWORK, [
        Feature(
            "fit", "fit = jm.fit(model, data, seed=seed)",
            "theta = solved(jm.solve(key(seed), family := model.on(data)))",
            f'fit edges.csv --nodes nodes.csv --formula "{FORMULA}" --save fit.npz',
            "ergmx.ergm(graph, formula, seed=seed, eval_loglik=False)",
        ),
        Feature(
            "↳ 100 draws", "fit.simulate(100, seed=seed)",
            "wait(jm.sample(key(seed), family, theta, chains=4, draws=25))",
            "simulate fit.npz --draws 100",
            "ergmx.simulate(graph, formula, coef, 100, seed=seed)",
        ),
        Feature(
            "↳ log-likelihood", "fit.log_likelihood(seed=seed)",
            "wait(jm.log_likelihood(key(seed), family, theta))",
            "compare fit.npz",
        ),
        Feature(
            "↳ gof", "fit.gof(seed=seed)",
            command="gof fit.npz",
            ergmx="ergmx.gof(graph, formula, coef, seed=seed)",
        ),
        Feature("↳ bootstrap of 4", "jm.bootstrap(fit, 4, seed=seed)"),
    ]),
    "batch": Session(MANY, STUDY, [
        Feature(
            "batch", "jm.fit_each(model, data, seed=seed)",
            "wait(jax.vmap(jm.solve)(jax.random.split(key(seed), len(data)), stacked(data)))",
            f'fit study --nodes members.csv --formula "{FORMULA}"',
            "[ergmx.ergm(each, formula, seed=seed, eval_loglik=False) for each in study]",
        ),
        Feature("↳ random effects", "jm.fit_random(model, data, random='edges', seed=seed)"),
    ]),
    "pooled": Session(MANY, STUDY, [
        Feature(
            "pooled fit", "jm.fit_pooled(model, data, seed=seed)",
            ergmx="ergmx.ergm(ergmx.Networks(study), f'N(~{formula})', eval_loglik=False)",
        ),
    ]),
    "ising": Session("{items} items × {rows:,}", "jm.read_answers('answers.csv')", [
        Feature("Ising", "jm.fit(jm.Ising(), data, seed=seed)", command="fit answers.csv --ising"),
    ]),
    "valued": Session(
        "{valued_nodes} nodes", "jm.read_network('counts.csv', nodes='club.csv', weight=True)", [
        Feature(
            "valued", f"jm.fit(jm.ERGM({VALUED!r}, reference='Poisson'), data, seed=seed)",
            command=f'fit counts.csv --nodes club.csv --formula "{VALUED}" --reference Poisson',
            ergmx=f"ergmx.ergm(counts, {VALUED!r}, response='weight', reference='Poisson', "
            "seed=seed, eval_loglik=False)",
        ),
    ]),
}
# fmt: on
IN_PYTHON = f"import jaxmle as jm\nmodel = jm.ERGM({FORMULA!r})\n"
IN_CORE = f"""{IN_PYTHON}
import jax, numpy as np
key, wait = jax.random.key, jax.block_until_ready
def stacked(data):
    return jax.tree.map(lambda *leaves: np.stack(leaves), *map(model.on, data.values()))
def solved(solution):
    assert solution.status == "converged", solution.status
    return solution.theta
"""
IN_ERGMX = f"""
import pathlib, pickle, warnings, ergmx
warnings.simplefilter("ignore")
graph, study, counts = pickle.loads(pathlib.Path("graphs.pickle").read_bytes())
formula, coef = {FORMULA!r}, {COEF}
"""


def school(nodes: int, seed: int) -> nx.Graph:
    """Forms of 14 pupils, who befriend a few others and then some of their friends' friends."""
    random, graph = np.random.default_rng([nodes, seed]), nx.Graph()
    graph.add_nodes_from((i, {"form": i // 14, "age": 10 + i * 7 % 5}) for i in range(nodes))
    for i in range(nodes):
        graph.add_edge(i, min(i // 14 * 14 + int(random.integers(14)), nodes - 1))
    graph.add_edges_from(random.integers(nodes, size=(nodes // 2, 2)).tolist())
    for i in random.integers(nodes, size=nodes // 2).tolist():
        graph.add_edge(*random.choice([*graph[i]], 2).tolist())
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    return graph


def write_inputs(folder: Path, size: Size) -> None:
    def write(graph: nx.Graph, edges: str, nodes: str) -> nx.Graph:
        nx.to_pandas_edgelist(graph).to_csv(folder / edges, index=False)
        pd.DataFrame(dict(graph.nodes(data=True))).T.to_csv(folder / nodes, index_label="id")
        return graph

    (folder / "study").mkdir()
    random, counts = np.random.default_rng(0), school(size.valued_nodes, 0)
    for tie in counts.edges.values():
        tie["weight"] = 1 + int(random.poisson(1))
    graphs = (
        write(school(size.nodes, 0), "edges.csv", "nodes.csv"),
        [
            write(school(size.nodes_each, k), f"study/{k}.csv", "members.csv")
            for k in range(size.networks)
        ],
        write(counts, "counts.csv", "club.csv"),
    )
    (folder / "graphs.pickle").write_bytes(pickle.dumps(graphs))
    # Each item follows one of four traits.
    traits = random.normal(size=(size.rows, 4))[:, np.arange(size.items) % 4]
    answers = pd.DataFrame(1 * (random.logistic(size=traits.shape) < traits - 0.5))
    answers.add_prefix("item").to_csv(folder / "answers.csv", index=False)


class Bench(NamedTuple):
    """Each method gives two cells of the table for each feature of a session."""

    folder: Path
    budget: float

    def run(self, arguments: Sequence[str], cache: str | None, limit: float) -> tuple[str, str]:
        """What a Python process prints; and if it does not end well, a cell that says so."""
        options = {"env": harness.environment(cache), "cwd": self.folder, "timeout": limit}
        try:
            done = subprocess.run([sys.executable, *arguments], stdout=subprocess.PIPE, **options)
        except subprocess.TimeoutExpired as stop:
            return (stop.stdout or b"").decode(), "stopped"
        return done.stdout.decode(), "failed" if done.returncode else ""

    def laps(self, setup: str, calls: Sequence[str], limit: float) -> list[float | str]:
        """The seconds to the end of each call of a new process, from the end of the one before."""
        lines = [f"seed = {k}; {call}; print(time(), flush=True)" for k, call in enumerate(calls)]
        program, began = "\n".join(["from time import time", setup, *lines]), time.time()
        printed, ending = self.run(["-c", program], None, limit)
        laps = [end - start for start, end in pairwise([began, *map(float, printed.split())])]
        return [*laps, ending, *[""] * len(calls)][: len(calls)]

    def twice(self, setup: str, session: Session, calls: Sequence[str]) -> list[Sequence[object]]:
        given = [call for call in calls if call for _ in range(2)]
        laps = iter(given and self.laps(f"{setup}data = {session.reading}", given, PATIENCE))
        return [(next(laps), next(laps)) if call else ("", "") for call in calls]

    def python(self, session: Session) -> list[Sequence[object]]:
        return self.twice(IN_PYTHON, session, [feature.python for feature in session.features])

    def core(self, session: Session) -> list[Sequence[object]]:
        return self.twice(IN_CORE, session, [feature.core for feature in session.features])

    def command(self, session: Session) -> list[Sequence[object]]:
        def seconds(command: str) -> float | str:
            arguments = ["-c", "from jaxmle.cli import app; app()", *shlex.split(command)]
            taken, ((_, ending),) = harness.timed(lambda _: self.run(arguments, cache, PATIENCE), 1)
            return ending or taken

        with tempfile.TemporaryDirectory() as cache:
            commands = [feature.command for feature in session.features]
            return [[each and seconds(each) for _ in range(2)] for each in commands]

    def ergmx(self, session: Session) -> list[Sequence[object]]:
        def seconds(call: str) -> float | str:
            alarm = f"import signal; signal.setitimer(signal.ITIMER_REAL, {self.budget})"
            began, (_, lap) = time.time(), self.laps(IN_ERGMX, [alarm, call], PATIENCE)
            is_over = isinstance(lap, str) and time.time() - began > self.budget
            return f"over {self.budget:g}" if is_over else lap

        return [[feature.ergmx and seconds(feature.ergmx)] for feature in session.features]


COLUMNS = {
    "python": ["Python, cold", "warm"],
    "core": ["Core, cold", "warm"],
    "command": ["Command, cold", "again"],
    "ergmx": ["ergmx"],
}


def shortened(feature: Feature) -> Feature:
    return feature if feature.name == "fit" else feature._replace(core="", command="")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", nargs="+", choices=SESSIONS, default=list(SESSIONS))
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--columns", nargs="+", choices=COLUMNS, default=list(COLUMNS))
    parser.add_argument("--budget", type=harness.positive, default=5, help="seconds for ergmx")
    parser.add_argument("--all", action="store_true", help="leave no cell out")
    arguments, rows = parser.parse_args(), []
    for size in map(SIZES.get, arguments.sizes):
        with tempfile.TemporaryDirectory() as folder:
            write_inputs(Path(folder), size)
            bench = Bench(Path(folder), arguments.budget)
            for session in map(SESSIONS.get, arguments.sessions):
                if size != SIZES["small"] and not arguments.all:
                    session = session._replace(features=list(map(shortened, session.features)))
                columns = [getattr(bench, name)(session) for name in arguments.columns]
                for feature, *cells in zip(session.features, *columns, strict=True):
                    shown = session.input.format(**size._asdict())
                    rows.append([feature.name, shown, *(x for part in cells for x in part)])
                    print(rows[-1], file=sys.stderr)
    header = [title for name in arguments.columns for title in COLUMNS[name]]
    print(harness.table(["Seconds", "Input", *header], rows))
    print(f"\n{FORMULA}; valued: {VALUED}. Single runs; {harness.machine('ergmx')}.")


if __name__ == "__main__":
    main()
