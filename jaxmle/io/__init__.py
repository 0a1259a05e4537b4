"""Networks from files and from other libraries' objects."""

from jaxmle.io.reader import read_network
from jaxmle.networks.convert import as_network

__all__ = ["as_network", "read_network"]
