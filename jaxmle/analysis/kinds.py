"""What suits each kind of problem. A part is imported when it is first needed."""

from pkgutil import resolve_name
from typing import Any, NamedTuple

from jaxmle.analysis.results import Fit, Outcome
from jaxmle.core.family import Model, Problem


class Kind(NamedTuple):
    """Names within `jaxmle.analysis`."""

    estimator: str
    """Returns an outcome, or None to leave the problem to the general search."""
    simulator: str
    """Takes the model, the problem and a `simulation.Request`."""
    results: str
    """Makes the `Fit`."""


_ROWS = "spins.estimate:estimate", "spins.simulation:simulated"
KINDS = {
    "network": Kind("exact:attempt", "simulation:of_networks", "results:Fit"),
    "pooled": Kind(
        "populations.pooled:estimate",
        "populations.simulation:simulated",
        "populations.pooled:results",
    ),
    "valued": Kind(
        "valued.fitting:estimate", "valued.simulation:simulated", "valued.results:ValuedFit"
    ),
    "hurdle": Kind("valued.hurdle:estimate", "valued.hurdle:simulated", "valued.results:HurdleFit"),
    "curie-weiss": Kind(
        "exact:attempt", "spins.curie_weiss:simulated", "spins.curie_weiss:CurieWeissFit"
    ),
    "rows": Kind(*_ROWS, "spins.results:RowFit"),
    "ising": Kind(*_ROWS, "spins.pairwise:IsingFit"),
    "potts": Kind(*_ROWS, "spins.pairwise:PottsFit"),
}


def imported(name: str) -> Any:
    """What a field of a `Kind` names."""
    return resolve_name(f"jaxmle.analysis.{name}")


def fitted(model: Model, data: Any, problem: Problem, outcome: Outcome) -> Fit:
    """The results, with the methods that suit the model."""
    return imported(KINDS[problem.kind].results)(model, data, problem, outcome)
