"""The log-likelihood of a sampled valued model: a path from an exact fit of some of its terms."""

from contextlib import suppress
from dataclasses import replace
from typing import Any, cast

import jax
import numpy as np

from jaxmle.analysis.exact import natural
from jaxmle.analysis.loglik import LogLikelihood, path, usual_effort
from jaxmle.analysis.results import Fit
from jaxmle.analysis.valued.exact import Submodel, solved
from jaxmle.core.errors import EstimationError, InputError
from jaxmle.networks.valued.engines import Power, Separable
from jaxmle.networks.valued.hurdle import LogWeights


def log_likelihood(fit: Fit, precision: float | None, seed: int) -> LogLikelihood:
    """See `Fit.log_likelihood`."""
    family = cast(Any, fit.problem.family).unleashed()
    with jax.enable_x64(True):
        origin, value = _origin(family, fit.problem.statistic_names)
    eta, free = natural(family, fit.outcome.estimate.theta)[0], replace(fit.problem, family=family)
    ratio = path(
        replace(fit, problem=free), family, origin, eta, usual_effort(fit, precision), seed
    )
    return LogLikelihood(value - ratio.value, ratio.stderr)


def _origin(family: Any, names: tuple[str, ...]) -> tuple[np.ndarray, float]:
    """η and the log-likelihood at the exact fit of as many terms as allow one."""
    separable = [t if isinstance(t, Separable) else None for t in family.terms]
    plain = [t and t.shape in (Power(1.0), Power(2.0)) for t in separable]
    alike = [t and not t.weights.node_keys() for t in separable]
    for chosen in (separable, alike, plain, np.array(alike, bool) & np.array(plain, bool)):
        terms = np.array(list(map(bool, chosen)))
        kept = np.repeat(terms, [term.size for term in family.terms])
        basis = np.eye(len(kept))[:, kept]
        model = Submodel(terms, np.zeros(len(kept)), basis, np.array(names)[kept].tolist())
        with suppress(EstimationError):
            if found := solved(family, model):
                theta = found.theta
                if isinstance(family, LogWeights):
                    theta = np.append(theta[:-1], -0.5) / theta[-1] ** 2
                return basis @ theta, float(found.value)
    raise InputError(
        "the log-likelihood is out of reach, because it is measured from a model of independent "
        "dyads, and none can be worked out with these terms and weights"
    )
