"""The terms of ERGMs. Importing a module of named terms lists them in the catalogue."""

from jaxmle.networks.terms import closure, degrees, dyadic, nodal, offset, partners

__all__ = ["closure", "degrees", "dyadic", "nodal", "offset", "partners"]
