"""Bayes' rule by brute force on a grid. It shares no code with conjsym.

    posterior = Posterior(lambda lam: sum(poisson.logpmf(x, lam) for x in rows), {"lam": POSITIVE})
    posterior.mean("lam"), posterior.cdf("lam", 2.0), posterior.expect(lambda lam: 1 / lam)

An axis is a pair of bounds, or a `range` or list of the values of a discrete parameter. The
density must be smooth between the bounds, and its bulk of a size near 1 where they are infinite.
"""

from functools import cache

import numpy as np
from scipy.special import logsumexp, roots_legendre

REAL, POSITIVE, UNIT = (-np.inf, np.inf), (0, np.inf), (0, 1)
NODES = {1: 600, 2: 200, 3: 70, 4: 30}


@cache
def _unit_rule(size):
    """Gauss-Legendre on (0, 1), crowded towards the ends, where densities have their powers."""
    t, weights = roots_legendre(size)
    return (1 + np.sin(np.pi * t / 2)) / 2, weights * np.pi / 4 * np.cos(np.pi * t / 2)


def rule(axis, size=NODES[1]):
    """The nodes and weights of one axis."""
    if not isinstance(axis, tuple):
        return np.array(axis, float), np.ones(len(axis))
    (low, high), (u, weights) = axis, _unit_rule(size)
    if np.isfinite(low) and np.isfinite(high):
        return low + (high - low) * u, (high - low) * weights
    if np.isinf(low) and np.isinf(high):
        return 2 * np.tan(np.pi * (u - 0.5)), 2 * np.pi * weights / np.sin(np.pi * u) ** 2
    reach = u / (1 - u)
    return low + reach if np.isfinite(low) else high - reach, weights / (1 - u) ** 2


class Posterior:
    """Proportional to exp(log_likelihood + log_base). Both take the parameters by keyword."""

    def __init__(self, log_likelihood, axes, log_base=None, nodes=None):
        self.log_likelihood, self.axes, self.log_base = log_likelihood, axes, log_base
        self.nodes = nodes or NODES[len(axes)]
        points, weights = zip(*(rule(axis, self.nodes) for axis in axes.values()), strict=True)
        self.grid = dict(zip(axes, np.meshgrid(*points, indexing="ij"), strict=True))
        self.heights = self.log_kernel(**self.grid)
        log_masses = self.heights + sum(np.log(w) for w in np.ix_(*weights))
        self.log_normalizer = logsumexp(log_masses)
        self.masses = np.exp(log_masses - self.log_normalizer)

    def log_kernel(self, **point):
        with np.errstate(all="ignore"):
            height = self.log_likelihood(**point) + (self.log_base(**point) if self.log_base else 0)
        # SciPy answers NaN for an argument out of its range, where there is no mass.
        return np.where(np.isfinite(height), height, -np.inf)

    def logpdf(self, **point):
        return self.log_kernel(**point) - self.log_normalizer

    def expect(self, function):
        alive = self.masses > 1e-30
        with np.errstate(all="ignore"):
            values = function(**{name: values[alive] for name, values in self.grid.items()})
        return np.sum(self.masses[alive] * values)

    def mean(self, name):
        return np.sum(self.masses * self.grid[name])

    def variance(self, name):
        return np.sum(self.masses * (self.grid[name] - self.mean(name)) ** 2)

    def cdf(self, name, value):
        axis = self.axes[name]
        if not isinstance(axis, tuple):
            return self.masses[self.grid[name] <= value].sum()
        axes = self.axes | {name: (axis[0], value)}
        part = Posterior(self.log_likelihood, axes, self.log_base, self.nodes)
        return np.exp(part.log_normalizer - self.log_normalizer)
