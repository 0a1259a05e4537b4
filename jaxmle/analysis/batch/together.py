"""Members in chunks, each chunk one call of the solver under `vmap`, on a device or a mesh.

A chunk lasts as long as its slowest member, so each has a budget of steps. One that needs more
starts again among others that do. What is left after that, or has no finite estimate, is passed on
to `fit` on the CPU, which has the means to explain it.
"""

from collections.abc import Hashable, Iterable, Iterator
from functools import partial
from itertools import cycle
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxmle.analysis.arguments import Options, parameters
from jaxmle.analysis.batch.member import Job, contained, on_host, thinned
from jaxmle.analysis.compiling import signature
from jaxmle.analysis.driver import member_budget
from jaxmle.analysis.results import Outcome
from jaxmle.analysis.threads import LEAST_CHAINS, MOST_BYTES, state_bytes
from jaxmle.analysis.valued.fitting import exactly
from jaxmle.core.errors import InputError
from jaxmle.core.family import Family
from jaxmle.core.status import Code
from jaxmle.core.xla import Held
from jaxmle.estimation.search import draws_per_chain
from jaxmle.estimation.solve import searched
from jaxmle.sampling.mesh import across
from jaxmle.sampling.penalised import Penalised

SHARES = (1 / 32, 1 / 8)
"""Of a member's whole budget, for its first and second try."""
LANES, CPU_LANES = 4096, 16
"""The most members of a chunk that one device takes."""

PLAIN_KINDS = ("network", "valued", "curie-weiss")
"""Those whose estimator, if it samples, is the general search."""


class Lane(NamedTuple):
    """The solver's arguments for one member."""

    seed: Held
    family: Family
    init: Held
    steps: Held


@partial(jax.jit, static_argnames="mesh")
def solved(lanes: Lane, precision: Held, mesh: Mesh | None = None) -> Any:
    """Each member's seed, status, estimate, steps and trace, on every device."""

    def one(precision: Held, lane: Lane) -> Any:
        key, rounds = jax.random.key(lane.seed), np.inf
        end = searched(
            key, lane.family, None, lane.init, precision, rounds, lane.steps, None, LEAST_CHAINS
        )
        return lane.seed, end.status, end.estimate, end.steps, thinned(end.last)

    results = across(mesh, one, precision, lanes)
    if mesh is None:
        return results
    return jax.lax.with_sharding_constraint(results, NamedSharding(mesh, PartitionSpec()))


def in_chunks(jobs: Iterable[Job], options: Options, mesh: Mesh) -> Iterator[Job]:
    """The jobs in another order, with an outcome for those that have converged."""
    waiting: dict[Hashable, list[list[tuple[Job, Lane]]]] = {}
    sizes: dict[Hashable, int] = {}
    compiled: set[Hashable] = set()
    devices = cycle(mesh.local_devices)

    def run(shape: Hashable, attempt: int, ending: bool) -> Iterator[Job]:
        """Solve those that wait for this try, if they fill a chunk or no more will come."""
        queue = waiting[shape][attempt]
        while len(queue) >= (1 if ending else sizes[shape]):
            if shape not in compiled:  # a small batch needs no large chunk
                sizes[shape] = min(sizes[shape], -(-len(queue) // mesh.size) * mesh.size)
            compiled.add(shape)
            chunk, queue[:] = queue[: sizes[shape]], queue[sizes[shape] :]
            lanes = [lane._replace(steps=lane.steps * SHARES[attempt]) for _, lane in chunk]
            ends = _ends(lanes, sizes[shape], options.precision, mesh)
            for (job, lane), (status, *end) in zip(chunk, ends, strict=True):
                if status == Code.out_of_budget and attempt + 1 < len(SHARES):
                    waiting[shape][attempt + 1].append((job, lane))
                elif status == Code.converged:
                    yield job._replace(outcome=_outcome(job, lane, *end))
                else:
                    yield job
        if attempt + 1 < len(SHARES):
            yield from run(shape, attempt + 1, ending)

    for job in jobs:
        lane = contained(job.label, partial(_lane, job, options))
        if not isinstance(lane, Lane):
            yield job._replace(device=next(devices))
            continue
        shape = signature(lane)
        if shape not in waiting:
            waiting[shape], sizes[shape] = [[] for _ in SHARES], _capacity(lane.family, mesh)
        waiting[shape][0].append((job, lane))
        yield from run(shape, 0, ending=False)
    for shape in waiting:
        yield from run(shape, 0, ending=True)


def _lane(job: Job, options: Options) -> Lane | None:
    """None for a member that `fit` would not give to the solver as it is."""
    problem, family = job.problem, job.problem.family
    if problem.kind not in PLAIN_KINDS or options.method == "exact" or not family.parameters:
        return None
    with on_host(), jax.enable_x64(True):
        exact = partial(exactly, problem) if problem.kind == "valued" else problem.exact
        if options.penalty is not None:
            family = Penalised(family, options.penalty)
        elif options.method == "auto" and exact() is not None:
            return None
        init = None if options.init is None else parameters("init", options.init, problem)
        steps = np.float64(member_budget(family, options.precision))
    return Lane(np.int64(job.seed), family, init, steps)


def _capacity(family: Family, mesh: Mesh) -> int:
    """How many members make a chunk. The factors allow for the copies that a round works on."""
    with jax.enable_x64(True):
        count = jax.eval_shape(lambda family: family.statistics(family.start()), family).size
        chain = 5 * state_bytes(family) + 12 * 8 * count * draws_per_chain(family, LEAST_CHAINS)
    needed = LEAST_CHAINS * chain + 4 * sum(np.asarray(x).nbytes for x in jax.tree.leaves(family))
    most = CPU_LANES if mesh.devices.flat[0].platform == "cpu" else LANES
    return mesh.size * int(np.clip(MOST_BYTES // needed, 1, most))


def _ends(lanes: list[Lane], size: int, precision: float, mesh: Mesh) -> list[Any]:
    """The status, estimate, steps and trace of each lane, from a chunk of `size`."""
    idle = lanes[0]._replace(steps=np.float64(0))
    sharding = NamedSharding(mesh, PartitionSpec(mesh.axis_names))

    def shared_out(*leaves: Any) -> jax.Array:
        stack = np.stack(leaves)
        return jax.make_array_from_callback(stack.shape, sharding, stack.__getitem__)

    with jax.enable_x64(True), jax.set_mesh(mesh):
        chunk = jax.tree.map(shared_out, *lanes, *[idle] * (size - len(lanes)))
        seeds, *ends = jax.tree.map(np.asarray, solved(chunk, np.float64(precision), mesh))
    # A seed is a hash of the data, so this shows whether other processes had the same.
    if seeds.tolist() != [lane.seed for lane in lanes] + [idle.seed] * (size - len(lanes)):
        raise InputError("every process must pass the same model, seed and data sets, in one order")
    return [jax.tree.map(lambda leaf, k=k: leaf[k].copy(), ends) for k in range(len(lanes))]


def _outcome(job: Job, lane: Lane, estimate: Any, steps: float, trace: np.ndarray) -> Outcome:
    trace = trace[..., : len(job.problem.statistic_names)]
    runaway = np.zeros(len(estimate.theta))
    return Outcome(estimate, runaway, int(steps), trace, penalised=lane.family.penalised)
