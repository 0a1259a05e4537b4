"""Networks and tables of answers, from files and from other libraries' objects."""

from jaxmle.io.answers import read_answers
from jaxmle.io.batches import read_networks
from jaxmle.io.reader import read_network
from jaxmle.networks.convert import as_network

__all__ = ["as_network", "read_answers", "read_network", "read_networks"]
