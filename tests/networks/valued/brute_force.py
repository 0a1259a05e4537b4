"""Valued statistics and reference measures from their definitions, for stacks of matrices."""

import itertools
import math

import numpy as np
from scipy.special import gammaln

import jaxmle as jm

JOIN = {"min": np.minimum, "geomean": lambda a, b: np.sqrt(a * b)}


def network_of(matrix, directed, **options):
    pairs = np.argwhere(matrix if directed else np.triu(matrix))
    weights = matrix[tuple(pairs.T)]
    return jm.Network(pairs, size=len(matrix), directed=directed, weights=weights, **options)


def matrix_of(network):
    matrix = np.zeros((network.size, network.size))
    matrix[tuple(network.ties.T)] = network.weights
    return matrix if network.directed else matrix + matrix.T


def dyads(size, directed):
    return list((itertools.permutations if directed else itertools.combinations)(range(size), 2))


def total(y, directed, function=lambda y: y):
    return sum(function(y[..., i, j]) for i, j in dyads(y.shape[-1], directed))


def mutual(y, pair, tied=None):
    pairs = dyads(y.shape[-1], False)
    both = [(i, j) for i, j in pairs if tied is None or (tied[i, j] and tied[j, i])]
    return sum(pair(y[..., i, j], y[..., j, i]) for i, j in both)


def covariance(x, directed, centred, tied=None):
    """Over the ties that nodes send."""
    size = x.shape[-1]
    tied = ~np.eye(size, dtype=bool) if tied is None else tied
    mean = x[..., tied].mean(-1) * centred
    return sum(
        (x[..., i, j] - mean) * (x[..., i, k] - mean) / (tied[i].sum() - 1)
        for i, j, k in itertools.permutations(range(size), 3)
        if tied[i, j] and tied[i, k] and (directed or j < k)
    )


def closed(y, directed, twopath="min", combine="max", affect="min", cyclical=False):
    result = 0
    for i, j in dyads(y.shape[-1], directed):
        others = [k for k in range(y.shape[-1]) if k not in (i, j)]
        paths = np.maximum([JOIN[twopath](y[..., i, k], y[..., k, j]) for k in others], 0)
        closing = y[..., j, i] if cyclical else y[..., i, j]
        result += JOIN[affect](closing, getattr(paths, combine)(0))
    return result


def every_network(size, directed, values):
    """All matrices whose dyads take these values."""
    pairs = dyads(size, directed)
    grid = np.stack(np.meshgrid(*[values] * len(pairs)), -1).reshape(-1, len(pairs))
    y = np.zeros((len(grid), size, size))
    y[(slice(None), *np.transpose(pairs))] = grid
    return y if directed else y + y.swapaxes(1, 2)


def log_reference(y, directed, reference):
    def log_weight(y):
        if reference == "Poisson":
            return -gammaln(y + 1)
        if reference == "StdNormal":
            return -(y**2 + math.log(2 * math.pi)) / 2
        if reference.startswith("Binomial"):
            trials = int(reference[9:-1])
            return gammaln(trials + 1) - gammaln(y + 1) - gammaln(trials - y + 1)
        return 0 * y

    return total(y, directed, log_weight)
