"""Fit one set of coefficients to many networks."""

from typing import Any, cast

from jaxmle.analysis.arguments import checked_model
from jaxmle.analysis.fit import fit
from jaxmle.analysis.populations.design import study
from jaxmle.analysis.populations.model import Pooled
from jaxmle.analysis.populations.pooled_fit import PooledFit
from jaxmle.core.errors import InputError
from jaxmle.core.family import Model


def fit_pooled(
    model: Model,
    networks: Any,
    covariates: Any = None,
    *,
    effects: Any = None,
    robust: bool = True,
    seed: int = 0,
    precision: float = 0.05,
    method: str = "auto",
    init: Any = None,
    max_time: float | None = None,
    progress: bool | None = None,
) -> PooledFit:
    """Maximise the summed log-likelihood of independent networks.

    They may differ in size and in the levels of their attributes. A network that has no estimate
    of its own still counts. The verdicts are those of `fit`.

    Args:
        networks: A dict from labels to networks, or a list.
        covariates: Facts about whole networks: a DataFrame indexed by label, or a dict of columns.
            Text and categoricals are compared with their first level, and numbers are used as they
            are. If only `effects` is given, it is the `subjects` that `read_networks` found.
        effects: The covariates that modify the coefficients; by default all. A list of names
            modifies every term, and `{"group": ["edges", "gwesp"]}` only some. "log_size", the
            logarithm of the number of nodes, is always at hand.
        robust: Whether `stderr`, tests and intervals allow for networks that differ more than the
            model says. They then rest on the number of networks. The fit shows both errors.
        seed, precision, method, init, max_time, progress: As for `fit`.

    >>> import jaxmle as jm
    >>> nets = [jm.Network([(0, k) for k in range(1, size)]) for size in (4, 5, 6, 8)]
    >>> jm.fit_pooled(jm.ERGM("edges"), nets, effects="log_size").coef.round(2).to_dict()
    {'edges': 2.09, 'edges:log_size': -1.54}
    """
    model = checked_model(model)
    if not isinstance(robust, bool):
        raise InputError(f"robust must be True or False, not {robust!r}")
    data, found = study(networks, covariates, effects)
    result = fit(
        Pooled(model, tuple(data), found, robust),
        data,
        seed=seed,
        precision=precision,
        method=method,
        init=init,
        max_time=max_time,
        progress=progress,
    )
    return cast(PooledFit, result)
