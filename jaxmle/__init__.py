"""Monte Carlo maximum likelihood in JAX, for exponential random graph and spin models."""

from importlib import import_module
from typing import Any

# Names are imported on first use, so that `jaxmle --help` does not wait for JAX.
_HOMES = {
    "analysis.fit": ("fit", "statistics"),
    "analysis.results": ("Fit",),
    "core.errors": (
        "BoundaryError",
        "CollinearError",
        "DegenerateError",
        "EstimationError",
        "InputError",
        "OutOfBudgetError",
    ),
    "core.family": ("Family",),
    "estimation.likelihood": ("log_likelihood_ratio",),
    "estimation.solve": ("Solution", "solve"),
    "io": ("as_network", "read_network"),
    "networks.ergm": ("ERGM",),
    "networks.network": ("Network",),
    "sampling.chains": ("Draws", "sample"),
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
__all__ = sorted(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'jaxmle' has no attribute {name!r}")
    return getattr(import_module(f"jaxmle.{_HOME_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
