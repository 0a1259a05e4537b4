"""Pairwise models by brute force, sharing no code with the package."""

from itertools import combinations, product

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax


class Truth:
    """All states of an Ising model with these two `values`, or of a Potts model with more."""

    def __init__(self, size, values=(0, 1), pairs=None, shared=False):
        self.values, self.size, self.shared = values, size, shared
        self.pairs = list(combinations(range(size), 2)) if pairs is None else pairs
        self.states = np.array(list(product(values, repeat=size)))
        self.table = self.statistics(self.states)

    def statistics(self, x):
        if len(self.values) == 2:
            fields, pairs = x[:, :, None], [x[:, i] * x[:, j] for i, j in self.pairs]
        else:
            fields = x[:, :, None] == np.array(self.values[1:])
            pairs = [x[:, i] == x[:, j] for i, j in self.pairs]
        if self.shared:
            return np.column_stack([fields.sum(1), np.sum(pairs, 0)]).astype(float)
        return np.column_stack([fields.reshape(len(x), -1), *pairs]).astype(float)

    def probabilities(self, theta):
        return softmax(self.table @ theta)

    def draw(self, theta, n, seed=0, missing=0.0):
        random = np.random.default_rng(seed)
        rows = random.choice(self.states, n, p=self.probabilities(theta))
        return np.where(random.random(rows.shape) < missing, np.nan, rows) if missing else rows

    def likelihood(self, rows):
        """θ ↦ the log-likelihood and its gradient."""
        rows, counts = np.unique(np.nan_to_num(rows, nan=99), axis=0, return_counts=True)
        agree = ((rows[:, None] == self.states) | (rows[:, None] == 99)).all(2)

        def function(theta):
            logs = self.table @ theta
            given = np.where(agree, logs, -np.inf)
            value = counts @ (logsumexp(given, 1) - logsumexp(logs))
            return value, counts @ (softmax(given, 1) - softmax(logs)) @ self.table

        return function

    def fit(self, rows):
        """The estimate, its standard errors and the log-likelihood."""
        function, size = self.likelihood(rows), self.table.shape[1]
        loss = lambda theta: [-x / len(rows) for x in function(theta)]  # noqa: E731
        theta = minimize(loss, np.zeros(size), jac=True, method="BFGS", tol=1e-10).x
        steps = 1e-5 * np.eye(size)
        information = [(function(theta - h)[1] - function(theta + h)[1]) / 2e-5 for h in steps]
        return theta, np.diag(np.linalg.inv(information)) ** 0.5, function(theta)[0]


def coefficients(truth, seed=0, scale=0.5):
    return np.random.default_rng(seed).normal(0, scale, truth.table.shape[1])
