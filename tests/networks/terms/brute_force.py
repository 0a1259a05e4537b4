"""Each term's statistic from its definition, in NumPy, on the adjacency matrix `a`.

A case is a formula and a function of `a`. The nodes have a `group`, an `age` and, in a two-mode
network, a mode.
"""

import itertools
from collections.abc import Callable
from math import comb

import networkx as nx
import numpy as np

from jaxmle import Network

Cases = dict[str, Callable]

SIZE = 9
GROUP = np.array([0, 1, 0, 0, 2, 1, 0, 1, 0])
AGE = np.array([3.0, 7, 4, 3, 9, 1, 4, 6, 2])
FIRST = np.array([0, 1, 1, 0, 1, 0, 1, 0, 1], bool)
SAME = GROUP[:, None] == GROUP
OFF_DIAGONAL = ~np.eye(SIZE, dtype=bool)
GAP = AGE[:, None] - AGE
DISTANCE = np.sqrt(AGE[:, None] + AGE)
EARLIER = (AGE[:, None] + AGE) % 3 == 0
FLOW = GAP + DISTANCE
TYPES = "003 012 102 021D 021U 021C 111D 111U 030T 030C 201 120D 120U 120C 210 300"


def possible(kind: str) -> np.ndarray:
    """A mask of the dyads, each once."""
    if kind == "directed":
        return OFF_DIAGONAL
    return np.triu(FIRST[:, None] != FIRST if kind == "two_mode" else OFF_DIAGONAL)


def network(kind: str, ties=()) -> Network:
    return Network(
        ties,
        size=SIZE,
        directed=kind == "directed",
        attributes={"group": np.array(list("abc"))[GROUP], "age": AGE, "mode": ~FIRST},
        bipartite="mode" if kind == "two_mode" else None,
    ).with_covariates(
        distance=DISTANCE, earlier=EARLIER, flow=FLOW if kind == "directed" else DISTANCE
    )


def weighted(counts, decay):
    return np.sum(np.exp(decay) * (1 - (1 - np.exp(-decay)) ** counts))


def tally(counts, wanted):
    return [np.sum(counts == k) for k in wanted]


def within(a, *levels):
    return a * SAME * np.isin(GROUP, levels or (0, 1, 2))


def cycles(a, length):
    """Directed cycles, so each undirected one twice."""
    graph = nx.DiGraph(a)
    return sum(len(cycle) == length for cycle in nx.simple_cycles(graph, length))


def census(a, types):
    counts = nx.triadic_census(nx.DiGraph(a))
    return [counts[name] for name in types.split()]


def trails(a, first, last):
    """Three distinct ties: u → v, one of u's (sent if `first`) and one of v's (sent if `last`)."""
    ties = [tuple(tie) for tie in np.argwhere(a)]
    return sum(
        len({left, middle, right}) == 3
        for middle in ties
        for left in ties
        if left[1 - first] == middle[0]
        for right in ties
        if right[1 - last] == middle[1]
    )


def undirected_trails(a):
    walks = np.einsum("ij,jk,kl,ik,jl->", a, a, a, OFF_DIAGONAL, OFF_DIAGONAL, optimize=False)
    return walks / 2


def by_dyad(kind: str) -> Cases:
    mask = possible(kind)

    def total(*weights):
        return lambda a: [(a * mask * weight).sum() for weight in weights]

    def ends(x):
        return 1.0 * x[:, None] + x

    def mix(row, column):
        cell = np.outer(row == GROUP, column == GROUP)
        if kind == "two_mode":
            cell &= FIRST[:, None]
        return cell if kind == "directed" else cell | cell.T

    pairs = [(r, c) for c in range(3) for r in range(3) if kind != "undirected" or r <= c]
    pairs = [pair for pair in pairs if kind != "two_mode" or pair[1] != 2]
    signed = GAP * np.where(FIRST, 1, -1)[:, None] if kind == "two_mode" else GAP
    factor = [ends(GROUP == 1), ends(GROUP == 2)]
    return {
        "edges": total(1),
        "density": total(1 / mask.sum()),
        "meandeg": total((1 if kind == "directed" else 2) / SIZE),
        "nodecov('age')": total(ends(AGE)),
        "nodefactor('group')": total(*factor),
        "nodefactor('group', levels=-LARGEST) + nodefactor('group', levels=SMALLEST)": total(
            *factor, factor[1]
        ),
        "nodematch('group', levels=-2)": total(SAME * (GROUP != 1)),
        "nodematch('group', TRUE, levels=2:1)": total(SAME * (GROUP == 1), SAME * (GROUP == 0)),
        "nodemix('group')": total(*(mix(*pair) for pair in pairs[1:])),
        "absdiff('age', 1.5)": total(abs(GAP) ** 1.5),
        "absdiffcat(~age/10, levels=c(3, 1))": total(abs(GAP) == 3, abs(GAP) == 1),
        "diff('age', 3)": total(signed**3),
        "diff('age', 0, 'h-t', 'posonly')": total(signed < 0),
        "edgecov('flow')": total(FLOW if kind == "directed" else DISTANCE),
        "hamming(earlier)": lambda a: ((a != EARLIER) * mask).sum(),
        "hamming(earlier, distance)": lambda a: ((a != EARLIER) * mask * DISTANCE).sum(),
        "(nodecov('age') + nodematch('group')):nodefactor('group')": total(
            *(left * right for right in factor for left in (ends(AGE), SAME))
        ),
        "offset(absdiff('age'):edges, 1)": total(abs(GAP)),
    }


def by_degree(prefix: str, axis: int, nodes=True) -> Cases:
    """The terms of one kind of degree, which is the sum along an axis, at some nodes."""
    nodes = np.ones(SIZE, bool) & nodes
    levels = np.unique(GROUP[nodes])

    def degrees(a, *groups):
        return a.sum(axis)[nodes & np.isin(GROUP, groups or levels)].astype(int)

    def between(d, lower, upper):
        return np.sum((lower <= d) & (d < upper))

    def stars(d, *sizes):
        return [sum(comb(degree, size) for degree in d) for size in sizes]

    star = f"{prefix or 'k'}star"
    cases = {
        f"{prefix}degree(c(0, 2, 40))": lambda a: tally(degrees(a), (0, 2, 40)),
        f"{prefix}degree(0:9)": lambda a: tally(degrees(a), range(10)),
        f"{prefix}degree(0:1, 'group', levels=2:1)": lambda a: [
            tally(degrees(a, level), (0, 1)) for level in (1, 0)
        ],
        f"{prefix}degrange(0:8, 9, 'group')": lambda a: [
            between(degrees(a, level), lower, 9) for level in levels for lower in range(9)
        ],
        f"{prefix}degrange(0:1, c(2, Inf), 'group', TRUE, -2)": lambda a: [
            between(degrees(within(a), 0, 2), *bounds) for bounds in ((0, 2), (1, 99))
        ],
        f"{star}(1:3)": lambda a: stars(degrees(a), 1, 2, 3),
        f"{star}(2, 'group', 1)": lambda a: stars(degrees(within(a, 0)), 2),
        f"gw{prefix}degree(0.7, TRUE)": lambda a: weighted(degrees(a), 0.7),
        f"gw{prefix}degree(0, TRUE, 'group')": lambda a: [
            weighted(degrees(a, level), 0) for level in levels
        ],
    }
    if prefix in ("", "b1", "b2"):
        cases[f"{prefix}concurrent"] = lambda a: np.sum(degrees(a) > 1)
    if prefix in ("", "i", "o"):
        cases[f"{prefix}degree1.5"] = lambda a: np.sum(degrees(a) ** 1.5)
        cases[f"{prefix}degree(0:9, 'group', TRUE)"] = lambda a: tally(
            degrees(within(a)), range(10)
        )
    if prefix:
        name = prefix if prefix[0] == "b" else f"node{prefix}"
        cases[f"{name}cov('age')"] = lambda a: degrees(a) @ AGE[nodes]
        cases[f"{name}factor('group')"] = lambda a: [degrees(a, k).sum() for k in levels[1:]]
    return cases


PARTNERS = {
    "OTP": lambda a: a @ a,
    "ITP": lambda a: (a @ a).T,
    "OSP": lambda a: a @ a.T,
    "ISP": lambda a: a.T @ a,
    "RTP": lambda a: (a * a.T) @ (a * a.T),
}


def by_partners(kind: str, path: str) -> Cases:
    def counts(a, *ties):
        return PARTNERS[path](a)[possible(kind) & np.isin(a, ties)]

    cases = {}
    for name, ties in {"esp": (1,), "dsp": (0, 1), "nsp": (0,)}.items():
        cases[f"{name}(0:2, '{path}')"] = lambda a, ties=ties: tally(counts(a, *ties), range(3))
        if path == "OTP" or name == "esp":
            cases[f"gw{name}(0.4, TRUE, 30, '{path}')"] = lambda a, ties=ties: weighted(
                counts(a, *ties), 0.4
            )
    return cases


def by_mode(prefix: str, other: str, nodes: np.ndarray) -> Cases:
    pairs = np.triu(np.outer(nodes, nodes), 1)

    def paths(a, level=True, centres=True):
        return ((a * centres) @ a)[pairs & SAME & level]

    def per_tie(a):
        """For each tie, the number of matching nodes that its centre also has."""
        return ((SAME & OFF_DIAGONAL) @ a)[(a == 1) & nodes[:, None]]

    return by_degree(prefix, 0, nodes) | {
        f"{prefix}dsp(0:2)": lambda a: tally((a @ a)[pairs], range(3)),
        f"gw{prefix}dsp(0.3, TRUE)": lambda a: weighted((a @ a)[pairs], 0.3),
        f"{prefix}nodematch('group', levels=1)": lambda a: paths(a, GROUP == 0).sum(),
        f"{prefix}nodematch('group', beta=0.3)": lambda a: (per_tie(a) ** 0.3).sum() / 2,
        f"{prefix}nodematch('group', TRUE, 1:2, 0.5, by{other}attr=~age > 3)": lambda a: [
            np.sqrt(paths(a, level == GROUP, old == (AGE > 3))).sum()
            for level in (0, 1)
            for old in (False, True)
        ],
    }


def undirected_census(a):
    ties = [a[np.ix_(triad, triad)].sum() / 2 for triad in itertools.combinations(range(SIZE), 3)]
    return tally(np.array(ties), range(4))


def isolates(a):
    return np.sum((a + a.T).sum(0) == 0)


def closed(a, paths):
    return np.sum(a * (paths > 0))


def cubed(a):
    return np.trace(a @ a @ a)


WITHOUT_DIRECTIONS: Cases = {
    "isolates": isolates,
    "isolatededges": lambda a: (a * np.outer(a.sum(0) == 1, a.sum(0) == 1)).sum() / 2,
    "sociality": lambda a: a.sum(0)[1:],
    "sociality('group', levels=1, nodes=1:3)": lambda a: within(a, 0).sum(0)[:3],
    "dyadcov('distance')": lambda a: (a * DISTANCE).sum() / 2,
    "altkstar(3, TRUE)": lambda a: sum(
        comb(int(d), k) * (-1 / 3) ** (k - 2) for d in a.sum(0) for k in range(2, SIZE)
    ),
    "twopath": lambda a: (a @ a * OFF_DIAGONAL).sum() / 2,
    "threetrail": undirected_trails,
    "triadcensus(0:3)": undirected_census,
    "balance": lambda a: sum(undirected_census(a)[1::2]),
    "cycle(3:4)": lambda a: [cycles(a, 3) / 2, cycles(a, 4) / 2],
}

UNDIRECTED: Cases = {
    **by_dyad("undirected"),
    **by_degree("", 0),
    **by_partners("undirected", "OTP"),
    **WITHOUT_DIRECTIONS,
    "triangle": lambda a: cubed(a) / 6,
    "triangle('group', TRUE)": lambda a: [cubed(within(a, level)) / 6 for level in range(3)],
    "transitiveties": lambda a: closed(a, a @ a) / 2,
    "cyclicalties('group', 1)": lambda a: closed(within(a, 0), within(a) @ within(a)) / 2,
    "cycle(5)": lambda a: cycles(a, 5) / 2,
}

DIRECTED: Cases = {
    **by_dyad("directed"),
    **by_degree("i", 0),
    **by_degree("o", 1),
    **{name: f for path in PARTNERS for name, f in by_partners("directed", path).items()},
    "isolates": isolates,
    "sender": lambda a: a.sum(1)[1:],
    "receiver(nodes=c(4, 2))": lambda a: a.sum(0)[[3, 1]],
    "mutual": lambda a: (a * a.T).sum() / 2,
    "mutual('group', diff=TRUE)": lambda a: [(within(a, k) * a.T).sum() / 2 for k in range(3)],
    "mutual(by='group')": lambda a: [(a * a.T)[level == GROUP].sum() for level in range(3)],
    "asymmetric": lambda a: (a > a.T).sum(),
    "asymmetric('group', levels=1)": lambda a: within(a > a.T, 0).sum(),
    "dyadcov('distance')": lambda a: [
        np.triu(state * DISTANCE).sum() for state in (a * a.T, a > a.T, a < a.T)
    ],
    "triangle": lambda a: (a @ a * a).sum() + cubed(a) / 3,
    "ttriple": lambda a: (a @ a * a).sum(),
    "ttriple('group', levels=-2)": lambda a: (within(a, 0, 2) @ within(a) * a).sum(),
    "ctriple": lambda a: cubed(a) / 3,
    "ctriple('group', TRUE, 2:1)": lambda a: [cubed(within(a, level)) / 3 for level in (1, 0)],
    "transitiveties('group')": lambda a: closed(a, within(a) @ within(a)),
    "cyclicalties": lambda a: closed(a, (a @ a).T),
    "triadcensus(0:15)": lambda a: census(a, TYPES),
    "balance": lambda a: sum(census(a, "102 300")),
    "transitive": lambda a: sum(census(a, "120D 030T 120U 300")),
    "intransitive": lambda a: sum(census(a, "111D 201 111U 021C 030C")),
    "simmelian": lambda a: cubed(a * a.T) / 6,
    "m2star + twopath": lambda a: [(a @ a * OFF_DIAGONAL).sum()] * 2,
    "threetrail": lambda a: [trails(a, *ends) for ends in ((0, 1), (0, 0), (1, 1), (1, 0))],
    "cycle(2:4)": lambda a: [cycles(a, length) for length in (2, 3, 4)],
    "cycle(3:4, TRUE)": lambda a: [cycles(a + a.T, length) / 2 for length in (3, 4)],
}

TWO_MODE: Cases = {
    **by_dyad("two_mode"),
    **by_mode("b1", "b2", FIRST),
    **by_mode("b2", "b1", ~FIRST),
}

CASES = {"undirected": UNDIRECTED, "directed": DIRECTED, "two_mode": TWO_MODE}
