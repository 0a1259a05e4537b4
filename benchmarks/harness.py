"""What all benchmarks share: the data, the clocks, the comparison at equal error, the table."""

import argparse
import compileall
import os
import platform
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import jaxmle as jm
from jaxmle.analysis.threads import cores

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("JAXMLE_DATA", ROOT.parent / "shared" / "data"))


def data_folder() -> Path:
    """The folder of real networks, which may not be redistributed with the project."""
    if not DATA.is_dir():
        sys.exit(f"There is no folder {DATA}. Set JAXMLE_DATA to the folder of the real networks.")
    return DATA.resolve()


def network(name: str, directed: bool = False) -> Any:
    """One of the real networks."""
    folder = data_folder() / name
    return jm.read_network(folder / "edges.csv", nodes=folder / "nodes.csv", directed=directed)


def clustered(nodes: int, degree: float = 5, seed: int = 0) -> Any:
    """A random network with about this mean degree; three ties in eight are planted triangles."""
    random, ties = np.random.default_rng(seed), int(degree * nodes / 2)
    corners = random.integers(nodes, size=(ties // 8, 3))
    loose = random.integers(nodes, size=(ties - corners.size, 2))
    pairs = np.sort(np.concatenate([corners[:, :2], corners[:, 1:], corners[:, ::2], loose]), 1)
    return jm.Network(np.unique(pairs[pairs[:, 0] != pairs[:, 1]], axis=0), size=nodes)


def positive(text: str) -> int:
    """A count on the command line."""
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def seconds(run: Callable[..., Any], *arguments: Any, **options: Any) -> float:
    """The wall time of one call."""
    return timed(lambda _: run(*arguments, **options), seeds=1).seconds


class Runs(NamedTuple):
    """One computation under several seeds."""

    seconds: float
    """The median wall time."""
    results: list[Any]


def timed(run: Callable[[int], Any], seeds: int, budget: float = np.inf) -> Runs:
    """Time `run(seed)` for seeds 1, 2, ...; no run but the first starts after `budget` seconds.

    `run` must wait for its result. For warm times, call `run(0)` beforehand.
    """
    seconds: list[float] = []
    results = []
    for seed in range(1, seeds + 1):
        began = time.perf_counter()
        results.append(run(seed))
        seconds.append(time.perf_counter() - began)
        if sum(seconds) > budget:
            break
    return Runs(statistics.median(seconds), results)


def environment(cache: str | None = None) -> dict[str, str]:
    """For a new process that finds byte code, but no compiled JAX code outside the `cache`."""
    compileall.compile_dir(ROOT / "jaxmle", quiet=1)  # as an installer would
    variables = os.environ | {"JAX_ENABLE_COMPILATION_CACHE": str(cache is not None)}
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    return variables if cache is None else variables | {"JAX_COMPILATION_CACHE_DIR": cache}


def cold(code: str) -> float:
    """The wall time of such a process that runs `code`."""
    command = [sys.executable, "-c", code]
    return seconds(subprocess.run, command, env=environment(), cwd=ROOT, check=True)


def rms(values: Any) -> float:
    """The root mean square."""
    return float(np.sqrt(np.mean(np.square(values))))


def error(estimates: Any, reference: Sequence[float], stderr: Sequence[float]) -> float:
    """The RMS distance of rows of estimates from the reference, in standard errors."""
    return rms((np.asarray(estimates) - np.asarray(reference)) / np.asarray(stderr))


def handicap(ours: float, theirs: float) -> float:
    """What to divide a speed-up by, given two errors: an error f times smaller costs f²."""
    return max(ours / theirs, 1.0) ** 2


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A Markdown table. Floats get three significant digits."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(_cell, line))} |" for line in lines)


def _cell(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}".rstrip(".")


def machine(*packages: str) -> str:
    """A line that says where the figures come from."""
    versions = ", ".join(f"{name} {version(name)}" for name in ("jaxmle", "jax", *packages))
    return f"{cores()} cores, {platform.machine()}, Python {platform.python_version()}, {versions}"


class Result(NamedTuple):
    """Seconds, and RMS errors in standard errors."""

    warm: float
    error: float
    peer: float
    peer_error: float
    peer_seeds: int
    cold: float | None = None


def report(results: dict[str, Result]) -> str:
    """A table of jaxmle's fits beside ergmx's."""
    warm, errors, peer, peer_errors, seeds, cold = zip(*results.values(), strict=True)
    # Every case weighs the same in the pooled errors, however many seeds there was time for.
    divisor = handicap(rms(errors), rms(peer_errors))

    def gains(seconds: Sequence[float]) -> list[float]:
        ratios = [theirs / ours / divisor for ours, theirs in zip(seconds, peer, strict=True)]
        return [*ratios, statistics.geometric_mean(ratios)]

    columns = {
        "Case": [*results, "All"],
        "jaxmle, s": [*warm, ""],
        "Error": [*errors, rms(errors)],
        "ergmx, s": [*peer, ""],
        "Its error": [*peer_errors, rms(peer_errors)],
        "Its seeds": [*seeds, ""],
        "Speed-up": gains(warm),
    }
    if None not in cold:
        columns |= {"Cold, s": [*cold, ""], "Cold speed-up": gains(cold)}
    return (
        f"{table(list(columns), zip(*columns.values(), strict=True))}\n\n"
        "Times are medians. Errors are RMS distances from the reference, in standard errors. "
        f"Speed-ups are divided by {divisor:.2f} for equal error; the last is a geometric mean."
    )


def side_by_side(
    description: str,
    cases: Collection[str],
    measure: Callable[[str, int, float], Result],
    seeds: int,
    budget: float,
    slow: Collection[str] = (),
) -> None:
    """The command line of a benchmark of whole fits: `measure(case, seeds, budget)` for each.

    The `slow` cases run only if they are named.
    """
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(cases)}")
    parser.add_argument("--seeds", type=positive, default=seeds, help="fits per case and tool")
    parser.add_argument(
        "--budget", type=float, default=budget, help="seconds per case after which no fit starts"
    )
    arguments = parser.parse_args()
    if not set(arguments.cases) <= set(cases):
        parser.error(f"the cases are {', '.join(cases)}")
    results = {}
    for name in arguments.cases or [name for name in cases if name not in slow]:
        results[name] = measure(name, arguments.seeds, arguments.budget)
        print(name, results[name], file=sys.stderr)
    print(report(results))
    print(f"\nUp to {arguments.seeds} seeds; {machine('ergmx')}.")
