"""Run the benchmarks in turn, and write each one's tables to a folder. All take about 35 minutes.

One that fails, as for want of a peer, leaves its reason in the folder, and the others go on. The
peers are ergmx and thrml, R with ergm.count (RSCRIPT), and coniii (CONIII_PYTHON).
"""

import argparse
import subprocess
import sys
from pathlib import Path

from benchmarks import harness

RUNS = {
    "first_fit": "first_fit",
    "fits": "fits",
    "interfaces": "interfaces",
    "large": "large",
    "models": "models",
    "batch": "batch",
    "after_fit": "after_fit",
    "valued": "valued",
    "spin_draws": "spins draws",
    "spin_fits": "spins fits",
    "spin_large": "spins large",
    "thesis": "thesis",
    "verdicts": "verdicts",
}


def run(name: str, folder: Path) -> bool:
    """Whether the benchmark ended well."""
    command = [sys.executable, "-m", *f"benchmarks.{RUNS[name]}".split()]
    options = {"env": harness.environment(), "cwd": harness.ROOT}
    with open(folder / f"{name}.md", "w") as tables, open(folder / f"{name}.log", "w") as log:
        seconds, (done,) = harness.timed(
            lambda _: subprocess.run(command, stdout=tables, stderr=log, **options), seeds=1
        )
    outcome = f"failed: see {log.name}" if done.returncode else tables.name
    print(f"{name:12}{seconds:5.0f} s  {outcome}", flush=True)
    return not done.returncode


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=RUNS, default=list(RUNS))
    parser.add_argument("--folder", type=Path, default=harness.ROOT / "build" / "benchmarks")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    failed = [name for name in arguments.only if not run(name, arguments.folder)]
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
