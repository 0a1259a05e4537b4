"""Monte Carlo maximum likelihood in JAX, for exponential random graph and spin models."""

from importlib import import_module
from typing import Any

# Names are imported on first use, so that `jaxmle --help` does not wait for JAX.
_HOMES = {
    "analysis.batch.each": ("fit_each",),
    "analysis.batch.results": ("Fits",),
    "analysis.fit": ("fit", "statistics"),
    "analysis.populations.pooled": ("fit_pooled",),
    "analysis.populations.random_effects": ("fit_random",),
    "analysis.populations.resampling": ("bootstrap", "power"),
    "analysis.results": ("Fit",),
    "analysis.simulation": ("simulate",),
    "analysis.storage": ("load",),
    "analysis.comparison": ("compare",),
    "core.errors": (
        "CollinearError",
        "DegenerateError",
        "EstimationError",
        "InputError",
        "OutOfBudgetError",
    ),
    "core.family": ("Family",),
    "core.xla": ("lockstep",),
    "estimation.approximation": (
        "Approximation",
        "approximate",
        "expected_statistics",
        "log_likelihood",
        "log_normaliser",
    ),
    "estimation.likelihood": ("log_likelihood_ratio",),
    "estimation.solve": ("Solution", "solve"),
    "estimation.training": ("Training", "train"),
    "io": ("as_network", "read_answers", "read_network", "read_networks"),
    "networks.ergm": ("ERGM",),
    "networks.network": ("Network",),
    "sampling.chains": ("Draws", "sample"),
    "sampling.fixed": ("Fixed",),
    "sampling.penalised": ("Penalised",),
    "sampling.tempering": ("Tempered",),
    "spins.curie_weiss": ("CurieWeiss",),
    "spins.custom": ("CustomModel",),
    "spins.ising": ("Ising",),
    "spins.potts": ("Potts",),
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
_MODULES = ("exact", "markov", "terms", "thesis")
__all__ = sorted([*_HOME_OF, *_MODULES])


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"jaxmle.{name}")
    if name not in _HOME_OF:
        raise AttributeError(f"module 'jaxmle' has no attribute {name!r}")
    return getattr(import_module(f"jaxmle.{_HOME_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
