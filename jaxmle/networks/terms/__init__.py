"""The terms of ERGMs. Importing a module of named terms lists them in the catalogue."""

from jaxmle.networks.terms import closure, custom, degrees, dyadic, nodal, offset, partners

__all__ = ["closure", "custom", "degrees", "dyadic", "nodal", "offset", "partners"]
