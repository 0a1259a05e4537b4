"""Simulate whole studies: each network by itself, at its own coefficients."""

from typing import Any

import pandas as pd

from jaxmle.analysis.populations.members import seeds
from jaxmle.analysis.populations.model import Pooled, PooledProblem
from jaxmle.analysis.simulation import Request, of_networks


def simulated(model: Pooled, problem: PooledProblem, request: Request) -> Any:
    """A list of dicts like the data, or their statistics with a row for each label and draw."""
    thetas, own_seeds = problem.designs @ request.theta, seeds(request.seed, len(model.labels))
    parts = [
        of_networks(model.model, member, request._replace(theta=theta, seed=seed, memory=None))
        for member, theta, seed in zip(problem.members, thetas, own_seeds, strict=True)
    ]
    if request.statistics:
        frame = pd.concat(parts, keys=range(len(parts)), names=["network", "draw"])
        return frame.rename(index=dict(enumerate(model.labels)), level="network")
    return [
        {label: x.with_shared_levels(None) for label, x in zip(model.labels, row, strict=True)}
        for row in zip(*parts, strict=True)
    ]
