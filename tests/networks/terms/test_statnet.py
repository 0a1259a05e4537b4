"""Names and values equal statnet's."""

import re

import jax
import numpy as np
import pytest

import jaxmle as jm
from jaxmle.networks.parser import parse
from jaxmle.networks.terms.catalogue import build
from tests.statnet.cases import CASES, network_of, synthetic

pytestmark = pytest.mark.filterwarnings("ignore:The covariate of dyadcov")

NETWORKS = list(dict.fromkeys(case.network for case in CASES))
QUICK = ("flomarriage", "two_mode")

# Where statnet departs from its own definitions, which test_changes.py holds these terms to.
COUNTS_DROPPED_LEVELS = re.compile(
    r"(\w+star|sociality|transitiveties|cyclicalties)\(.*levels=|homophily=TRUE, levels="
    r"|[tc]triple\('group', levels="
)


def departs(case):
    other_triads = case.formula in ("transitive", "intransitive")
    return other_triads or COUNTS_DROPPED_LEVELS.search(case.formula)


@pytest.mark.parametrize("name", NETWORKS)
def test_names(name, request):
    for case in (case for case in CASES if case.network == name):
        built = build(parse(case.formula), network_of(case, request))
        assert tuple(name for part in built for name in part.names) == case.names, case


@pytest.mark.parametrize("name", ["undirected", "directed", "two_mode"])
def test_binding_runs_no_jax_operation(name):
    """Each would be compiled before a first fit could start."""
    constraints = "bd(maxout=99) + blocks('group', levels2=1)"
    formulas = [x.formula for x in CASES if x.network == name and "offset" not in x.formula]

    def bind():
        for formula in formulas:
            jm.ERGM(formula).on(synthetic(name))
        jm.ERGM("offset(edges, coef=-1) + gwdsp", constraints=constraints).on(synthetic(name))

    assert jax.make_jaxpr(bind)().eqns == []


@pytest.mark.parametrize(
    "name", [pytest.param(x, marks=[] if x in QUICK else pytest.mark.slow) for x in NETWORKS]
)
def test_values(name, request):
    cases = [case for case in CASES if case.network == name and not departs(case)]
    for first in range(0, len(cases), 20):
        group = cases[first : first + 20]
        model = jm.ERGM(" + ".join(case.formula for case in group))
        values = jm.statistics(model, network_of(group[0], request)).to_numpy()
        for case in group:
            found, values = np.split(values, [len(case.names)])
            if case.formula.startswith("dyadcov") and len(found) == 3:
                found = found[[0, 2, 1]]  # statnet's utri is the lower triangle
            np.testing.assert_allclose(found, case.values, 1e-10, 1e-10, err_msg=str(case))
