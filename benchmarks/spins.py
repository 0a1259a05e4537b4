"""Spin models: effective draws per second beside thrml, whole fits beside coniii, and a large fit.

coniii needs SciPy below 1.12, so set CONIII_PYTHON to a Python that has it. Its C++ sampler needs
Boost and the header cpp/samplers.hpp from its repository; the table says which sampler ran.
"""

import argparse
import os
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import jaxmle as jm
from benchmarks.harness import error, handicap, machine, table, timed
from jaxmle.sampling.diagnostics import effective_size

CHAINS = 16
CONIII = """
import sys, time, warnings
warnings.simplefilter("ignore")
import numpy as np, coniii
from coniii.samplers import IMPORTED_SAMPLERS_EXT
rows, size = np.load(sys.argv[1]), int(sys.argv[2])

def solve(rows):
    if not size:
        return coniii.Enumerate(rows, iprint=False).solve()
    sweeps, start = 10 * rows.shape[1], coniii.Pseudo(rows, iprint=False).solve()
    solver = coniii.MCH(rows, sample_size=size, iprint=False)
    rates = lambda i: dict.fromkeys(["maxdlamda", "eta"], 0.5 * np.exp(-i / 5))  # as in its guide
    steps = {"n_iters": sweeps, "burn_in": sweeps}
    return solver.solve(start, maxiter=15, custom_convergence_f=rates, **steps)

solve(rows[:, :3])  # numba compiles here
began = time.perf_counter()
theta = solve(rows)
seconds = time.perf_counter() - began
np.savez(sys.argv[3], theta=theta, seconds=seconds, compiled=IMPORTED_SAMPLERS_EXT)
"""


def glass(size: int) -> np.ndarray:
    """Fields and couplings of a spin glass above its critical temperature."""
    random = np.random.default_rng(size)
    couplings = random.normal(0, 0.6 / size**0.5, size * (size - 1) // 2)
    return np.append(random.normal(0, 0.2, size), couplings)


def template(size: int) -> np.ndarray:
    """One row of random spins."""
    return np.random.default_rng(0).choice([-1, 1], (1, size))


def thrml_sampler(
    pairs: np.ndarray, theta: np.ndarray, colours: np.ndarray, draws: int, spacing: int
) -> Callable[[int], Any]:
    """Block Gibbs with a block for each colour: a seed ↦ spins (chains, draws, sites)."""
    from thrml import Block, SamplingSchedule, SpinNode, sample_states
    from thrml.models import IsingEBM, IsingSamplingProgram, hinton_init

    nodes = [SpinNode() for _ in colours]
    fields, couplings = jnp.split(jnp.asarray(theta), [len(nodes)])
    model = IsingEBM(
        nodes, [(nodes[i], nodes[j]) for i, j in pairs], fields, couplings, jnp.ones(())
    )
    blocks = [Block([nodes[i] for i in np.flatnonzero(colours == c)]) for c in np.unique(colours)]
    program = IsingSamplingProgram(model, blocks, clamped_blocks=[])
    schedule = SamplingSchedule(n_warmup=64, n_samples=draws, steps_per_sample=spacing)

    @jax.jit
    @jax.vmap
    def run(key: jax.Array) -> jax.Array:
        first, second = jax.random.split(key)
        start = hinton_init(first, model, blocks, ())
        return sample_states(second, program, schedule, start, [], [Block(nodes)])[0]

    return lambda seed: run(jax.random.split(jax.random.key(seed), CHAINS)).block_until_ready()


def rate(run: Callable[[int], Any], statistics: Callable[[Any], np.ndarray]) -> tuple[float, float]:
    """Effective draws of the worst statistic, per second and per CPU second."""
    run(0)
    began = time.process_time()
    runs = timed(run, 3)
    cpu = (time.process_time() - began) / 3
    draws = np.mean([effective_size(statistics(np.asarray(x))).min() for x in runs.results])
    return draws / runs.seconds, draws / cpu


def sampling(
    name: str, model: Any, theta: np.ndarray, colours: np.ndarray, draws: int
) -> list[Any]:
    """Both draw every second sweep. thrml's time leaves out the statistics; ours has them."""
    size = len(colours)
    family, pairs = model.on(template(size)), model.pairs(range(size))

    def ours(seed: int) -> Any:
        found = jm.sample(
            jax.random.key(seed), family, theta, chains=CHAINS, draws=draws, interval=2
        )
        return found.statistics.block_until_ready()

    def statistics(states: np.ndarray) -> np.ndarray:
        spins = 2 * states.astype(np.int8) - 1
        parts = spins, spins[..., pairs[:, 0]] * spins[..., pairs[:, 1]]
        return np.concatenate([x.sum(2, keepdims=True) if model.shared else x for x in parts], 2)

    whole = np.repeat(theta, [size, len(pairs)]) if model.shared else theta
    # On a lattice only the energy is compared: our reversal of all spins would flatter the sum.
    judged = slice(1, None) if model.shared else slice(None, None, 7)
    own = rate(ours, lambda found: found[..., judged])
    peer = rate(
        thrml_sampler(pairs, whole, colours, draws, 2), lambda x: statistics(x)[..., judged]
    )
    return [name, own[0], peer[0], own[0] / peer[0], own[1] / peer[1]]


def draws_table() -> str:
    """Effective draws per second."""
    board, square = (
        np.indices((64, 64)).sum(0).ravel() % 2,
        jm.Ising(lattice=(64, 64), periodic=True),
    )
    rows = [
        sampling("40 spins, all pairs", jm.Ising(), glass(40), np.arange(40), 1000),
        sampling("64 × 64, coupling 0.3", square, np.array([0, 0.3]), board, 300),
        sampling("64 × 64, coupling 0.4", square, np.array([0, 0.4]), board, 300),
    ]
    return table(["Model", "jaxmle, ESS/s", "thrml, ESS/s", "Speed-up", "By CPU time"], rows)


def fitting(size: int, count: int, sample_size: int) -> list[Any]:
    """coniii enumerates if `sample_size` is 0. Else it runs MCH from the pseudo-likelihood."""
    rows = jm.simulate(jm.Ising(), template(size), glass(size), count)
    reference = jm.fit(jm.Ising(), rows, precision=0.0125)
    ours = timed(lambda seed: jm.fit(jm.Ising(), rows, seed=seed).coef, 3)
    with tempfile.TemporaryDirectory() as folder:
        given, found = Path(folder, "rows.npy"), Path(folder, "found.npz")
        np.save(given, rows)
        command = [os.environ["CONIII_PYTHON"], "-c", CONIII, given, str(sample_size), found]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        peer = dict(np.load(found))
    errors = [error(x, reference.coef, reference.stderr) for x in (ours.results, peer["theta"])]
    solver = f"MCH, {'C++' if peer['compiled'] else 'Python'}" if sample_size else "Enumerate"
    seconds = float(peer["seconds"])
    gain = seconds / ours.seconds / handicap(*np.maximum(errors, 1e-3))
    return [f"{size} × {count:,}", ours.seconds, errors[0], solver, seconds, errors[1], gain]


def fits_table() -> str:
    """Whole fits. Errors are RMS distances from the MLE, in standard errors."""
    if "CONIII_PYTHON" not in os.environ:
        raise SystemExit("Set CONIII_PYTHON to a Python that has coniii.")
    header = ["Items × rows", "jaxmle, s", "Error", "coniii", "Its s", "Its error", "Speed-up"]
    return table(header, [fitting(9, 1000, 0), fitting(20, 1000, 4000), fitting(30, 1000, 4000)])


def large_table() -> str:
    """One cold fit with standard errors, and the peak memory of the process."""
    theta = glass(100)
    rows = jm.simulate(jm.Ising(), template(100), theta, 5000)
    seconds, (fit,) = timed(lambda seed: jm.fit(jm.Ising(), rows, seed=seed), 1)
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    reached, miss = float((fit.mc_stderr / fit.stderr).max()), error(fit.coef, theta, fit.stderr)
    header = [
        "Items × rows",
        "Seconds",
        "Peak GB",
        "Precision",
        "RMS distance from the truth, in SE",
    ]
    return table(header, [["100 × 5,000", seconds, memory, reached, miss]])


if __name__ == "__main__":
    TABLES = {"large": large_table, "draws": draws_table, "fits": fits_table}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=TABLES)
    print(TABLES[parser.parse_args().table]())
    print(f"\n{machine()}.")
