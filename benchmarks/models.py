"""One fit for each engine of terms and each kind of model: jaxmle beside ergmx, at their defaults.

Times are warm: a fit with a new seed, after one fit of the same model. The reference is a jaxmle
fit at a precision of 0.01, with a seed of its own. The tests compare such fits with statnet's.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

import jaxmle as jm
from benchmarks import harness


class Case(NamedTuple):
    network: Callable[[], Any]
    formula: str
    constraints: str | None = None
    target: list[float] | None = None
    own: Any = None
    """The same formula with a user's term in the place of the last one, for jaxmle."""


def actors() -> Any:
    """200 nodes that differ in how many ties they send and receive."""
    random = np.random.default_rng(0)
    sending, receiving = random.normal(0, 0.3, (2, 200))
    ties = random.logistic(size=(200, 200)) < sending[:, None] + receiving - 2.2
    ties |= ties.T & (random.random(ties.shape) < 0.2)
    np.fill_diagonal(ties, False)
    return jm.Network(np.argwhere(ties), size=200, directed=True)


def within_grades() -> Any:
    """The school without its ties between grades."""
    school = mesa()
    grades = school.attributes["Grade"][school.ties]
    return school.with_ties(school.ties[grades[:, 0] == grades[:, 1]])


def with_absentees() -> Any:
    """The monastery, had three monks not answered."""
    whole, absent = sampson(), (2, 9, 15)
    return jm.Network(
        [tie for tie in whole.ties.tolist() if tie[0] not in absent],
        size=whole.size,
        directed=True,
        attributes=whole.attributes,
        unknown=[(i, j) for i in absent for j in range(whole.size) if i != j],
    )


def memberships() -> Any:
    """60 people who join 30 clubs at random."""
    return jm.as_network(nx.bipartite.random_graph(60, 30, 0.07, seed=0), bipartite="bipartite")


def shared_partners(graph: Any, dyad: Any) -> Any:
    return graph.count_shared(dyad.i, dyad.j)


mesa = partial(harness.network, "faux.mesa.high")
sampson = partial(harness.network, "samplike", directed=True)
SCHOOL = "nodematch('Grade') + gwesp(0.25, fixed=TRUE)"
MONKS = "mutual + nodematch('group') + gwesp(0.5, fixed=TRUE)"
CASES = {
    "sender_receiver": Case(actors, "edges + sender + receiver + mutual"),
    "degree": Case(mesa, "edges + nodematch('Grade') + degree(1:2) + gwdegree(0.5, fixed=TRUE)"),
    "shared_partners": Case(sampson, "edges + mutual + gwesp(0.5, fixed=TRUE, type='OSP')"),
    "triads": Case(sampson, "edges + mutual + balance"),
    "own_term": Case(
        partial(harness.network, "flomarriage"),
        "edges + triangle",
        own="edges" + jm.terms.custom("triangle", change=shared_partners, closes=True),
    ),
    "curved": Case(mesa, "edges + nodematch('Grade') + gwesp(0.5)"),
    "bd": Case(sampson, f"edges + {MONKS}", "bd(maxout=6)"),
    "edges": Case(mesa, SCHOOL, "edges"),
    "degrees": Case(partial(harness.network, "kapferer"), "gwesp(0.25, fixed=TRUE)", "degrees"),
    "odegrees": Case(sampson, MONKS, "odegrees"),
    "blockdiag": Case(within_grades, "edges + gwesp(0.25, fixed=TRUE)", "blockdiag('Grade')"),
    "missing_ties": Case(with_absentees, f"edges + {MONKS}"),
    "target": Case(mesa, f"edges + {SCHOOL}", target=[200, 160, 120]),
    "two_mode": Case(
        memberships, "edges + gwb1degree(0.5, fixed=TRUE) + gwb2dsp(0.25, fixed=TRUE)"
    ),
}


def for_ergmx(network: Any) -> Any:
    """A networkx graph in which the edges marked `na` are the unknown dyads."""
    graph = network.with_ties(network.ties).to_networkx()
    graph.add_edges_from(network.labels.to_numpy()[network.unknown].tolist(), na=True)
    return graph


def measure(name: str, seeds: int, budget: float) -> harness.Result:
    import ergmx

    case = CASES[name]
    network = case.network()
    graph = for_ergmx(network)

    def ours(seed: int, **options: float) -> Any:
        model = jm.ERGM(case.own or case.formula, constraints=case.constraints)
        return jm.fit(model, network, seed=seed, target=case.target, progress=False, **options)

    def theirs(seed: int) -> Any:
        return ergmx.ergm(
            graph,
            case.formula,
            constraints=case.constraints,
            target_stats=case.target,
            bipartite=None if network.first_mode is None else True,
            seed=seed,
            eval_loglik=False,
        )

    reference = ours(0, precision=0.01)

    def error(runs: harness.Runs) -> float:
        estimates = [[fit.coef[term] for term in reference.coef.index] for fit in runs.results]
        return harness.error(estimates, reference.coef, reference.stderr)

    warm, peer = harness.timed(ours, seeds, budget), harness.timed(theirs, seeds, budget)
    return harness.Result(warm.seconds, error(warm), peer.seconds, error(peer), len(peer.results))


if __name__ == "__main__":
    harness.side_by_side(__doc__, CASES, measure, seeds=5, budget=1.5, slow=["sender_receiver"])
