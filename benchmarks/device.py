"""A large batch of small fits on whatever JAX finds: the CPU's cores, or all accelerators."""

import argparse
from contextlib import nullcontext

import jax

import jaxmle as jm
from benchmarks import harness
from benchmarks.batch import FORMULA, classrooms
from jaxmle.analysis.batch.member import on_host

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fits", type=harness.positive, default=4096)
    parser.add_argument("--again", action="store_true", help="also time a second, compiled, call")
    parser.add_argument("--lockstep", action="store_true", help="run an accelerator's code anyway")
    arguments = parser.parse_args()
    with on_host():
        networks = classrooms(arguments.fits)
    count = jax.device_count()
    mesh = jax.make_mesh((count,), ("members",)) if count > 1 else None
    rows = []
    for name in ["with compilation", "compiled"][: 1 + arguments.again]:
        with jm.lockstep() if arguments.lockstep else nullcontext():
            seconds, (fits,) = harness.timed(
                lambda _: jm.fit_each(jm.ERGM(FORMULA), networks, seed=len(rows), mesh=mesh), 1
            )
        rows.append((name, seconds, len(fits) / seconds, (fits.status == "converged").sum()))
    header = [f"{len(networks):,} networks of 30 to 40 nodes", "Seconds", "Fits/s", "Converged"]
    print(harness.table(header, rows))
    print(f"\n{count} × {jax.devices()[0].device_kind}; {harness.machine()}.")
