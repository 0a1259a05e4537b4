"""Batches and chains in lockstep, on several devices and in several processes."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import jax
import networkx as nx
import numpy as np
import pytest

import jaxmle as jm
from jaxmle.analysis import routes, threads
from jaxmle.analysis.batch import each, together

MODEL = jm.ERGM("edges + triangle")
PAW = [(0, 1), (0, 2), (1, 2), (2, 3)]
NETWORKS = [
    jm.Network(PAW, size=5),
    jm.Network([], size=5),
    "no network",
    jm.Network([*PAW, (3, 4)], size=5),
    jm.Network([*PAW, (3, 4), (1, 4)], size=6),
    jm.Network([*PAW, (3, 4), (4, 5)], size=6),
]


def chains(mesh=None) -> list:
    """The sum of each draw over eight chains."""
    draws = jm.sample(jax.random.key(0), MODEL.on(NETWORKS[0]), [-1, 0.2], draws=10, mesh=mesh)
    assert mesh is None or len(draws.statistics.sharding.device_set) == mesh.size
    return jax.jit(lambda x: x.sum(0))(draws.statistics).tolist()


def batch(mesh=None, checkpoint=None, networks=NETWORKS) -> list:
    fits = jm.fit_each(MODEL, networks, method="mcmc", mesh=mesh, checkpoint=checkpoint)
    return np.nan_to_num([fits.coef, fits.stderr], posinf=99, neginf=-99).tolist()


def resumed(mesh, folder: str) -> list:
    """A batch whose second process has lost its checkpoint, and then one on unequal data."""
    path = Path(folder, "fits.sqlite")
    first = batch(mesh, path)
    if jax.process_index():
        Path(f"{path}.1").unlink()
    assert batch(mesh, path) == first
    with pytest.raises(jm.InputError, match="every process"):
        batch(mesh, None, NETWORKS[:: 1 - 2 * jax.process_index()])
    return first


def in_processes(count: int, call: str) -> list:
    """What `call` returns in each of `count` processes, which make a `mesh` of two CPUs each."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{free.getsockname()[1]}"
    code = f"""
import sys, jax
jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 2)
if {count} > 1:
    jax.distributed.initialize(
        {address!r}, {count}, int(sys.argv[1]), coordinator_bind_address={address!r},
        cluster_detection_method="deactivate",
    )
from tests.analysis.test_devices import *
mesh = jax.make_mesh(({count}, 2), ("machines", "devices"))
print(json.dumps({call}))
"""
    processes = [
        subprocess.Popen([sys.executable, "-c", code, str(k)], stdout=subprocess.PIPE, text=True)
        for k in range(count)
    ]
    try:
        outputs = [process.communicate(timeout=600)[0] for process in processes]
    finally:
        for process in processes:
            process.kill()
    assert [process.returncode for process in processes] == [0] * count
    return [json.loads(output.splitlines()[-1]) for output in outputs]


def test_chains_in_two_processes_draw_what_they_do_on_one_device():
    assert in_processes(2, "chains(mesh)") == [chains()] * 2


@pytest.mark.slow
def test_so_do_chains_on_the_devices_of_one_process():
    assert in_processes(1, "chains(mesh)") == [chains()]


@pytest.mark.slow
def test_each_process_gets_the_results_that_one_device_would(tmp_path):
    results = in_processes(2, f"resumed(mesh, {str(tmp_path)!r})")
    np.testing.assert_allclose(results, [batch()] * 2, rtol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shares", "passed_on"), [(together.SHARES, 1), ((1e-6, 1 / 8), 1), ((1e-6, 1e-6), 5)]
)
def test_members_in_lockstep_get_the_same_results_at_any_try(monkeypatch, shares, passed_on):
    expected, calls = batch(), []

    def estimate(*arguments):
        calls.append(arguments)
        return routes.estimate(*arguments)

    monkeypatch.setattr(each, "estimate", estimate)
    monkeypatch.setattr(together, "SHARES", shares)
    monkeypatch.setattr(together, "CPU_LANES", 2)
    with jm.lockstep():
        np.testing.assert_allclose(batch(), expected, rtol=1e-6)
    assert len(calls) == passed_on


def test_a_batch_lowers_for_cuda():
    family = jm.ERGM("edges + gwesp(0.5, fixed=TRUE)").on(nx.cycle_graph(40))
    lane = together.Lane(np.int64(0), family, None, np.float64(1e6))
    lanes = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct((4096, *leaf.shape), leaf.dtype), lane)
    with jm.lockstep(), jax.enable_x64(True):
        exported = jax.export.export(together.solved, platforms=["cuda"])(lanes, np.float64(0.05))
    text = exported.mlir_module()
    assert "cusolver" in text
    assert not any(word in text for word in ("lapack", "xla_cpu", "callback"))


def devices_of_a_fit(device) -> list:
    """The ids of those on which its chains ran, if this one is the default."""
    seen, run = set(), threads.run_group

    def watched(*arguments):
        chains, round_ = run(*arguments)
        seen.update(each.id for each in round_.full.devices())
        return chains, round_

    threads.run_group = watched  # this is a process of its own
    with jax.default_device(device):
        jm.fit(MODEL, NETWORKS[3], method="mcmc")
    return sorted(seen)


@pytest.mark.slow
def test_the_threads_of_a_fit_keep_to_the_device_that_the_caller_chose():
    assert in_processes(1, "devices_of_a_fit(jax.devices()[1])") == [[1]]
