"""Distributions on a list of values."""

from functools import cached_property
from typing import Any

import numpy as np

from conjsym.runtime.distributions.expectation import Nodes
from conjsym.runtime.distributions.univariate import Discrete
from conjsym.runtime.linear_algebra import lift
from conjsym.runtime.values import Real, quietly, where


def in_front(array: Real, ndim: int) -> Real:
    """Put the first axis in front of ndim others."""
    return array.reshape(array.shape[:1] + (1,) * (ndim + 1 - array.ndim) + array.shape[1:])


def count_below(sorted_values: Real, x: Real) -> Real:
    """numpy.searchsorted along the first axis, for each member of a batch."""
    if sorted_values.ndim == 1:
        return np.where(np.isnan(x), 0, sorted_values.searchsorted(x, "right"))
    x = x + np.zeros(sorted_values.shape[1:])
    table = in_front(sorted_values, np.ndim(x))
    count = np.zeros(np.shape(x), np.intp)
    for bit in reversed(range(len(table).bit_length())):
        trial = np.minimum(count + (1 << bit), len(table))
        count = np.where(entry_of(table, trial - 1) <= x, trial, count)
    return count


def entry_of(table: Real, index: Real) -> Real:
    if table.ndim == 1:
        return table[index]
    return np.take_along_axis(in_front(table, np.ndim(index)), np.asarray(index)[None], 0)[0]


class Finite(Discrete):
    """Rising values along the first axis, with their log masses up to a constant."""

    @quietly
    def __init__(self, values: Real, log_masses: Real) -> None:
        values = np.asarray(values, float)
        if isinstance(log_masses, list):
            log_masses = np.stack(np.broadcast_arrays(*log_masses))
        self.values, log_masses = np.broadcast_arrays(
            in_front(values, log_masses.ndim - 1), log_masses
        )
        top = log_masses.max(axis=0)
        # The top comes off first: it may be so large that adding to it rounds the rest away.
        beside_top = np.log(np.exp(log_masses - top).sum(axis=0))
        self.log_total, self.log_masses = top + beside_top, log_masses - top - beside_top

    @cached_property
    def _below(self) -> Real:
        return np.insert(np.exp(self.log_masses).cumsum(axis=0), 0, 0, axis=0)

    def support(self) -> tuple[Real, Real]:
        return self.values[0], self.values[-1]

    def logpdf(self, x: Real) -> Real:
        index = np.maximum(count_below(self.values, x) - 1, 0)
        return where(entry_of(self.values, index) == x, entry_of(self.log_masses, index), -np.inf)

    def cdf(self, x: Real) -> Real:
        return np.minimum(entry_of(self._below, count_below(self.values, x)), 1)

    def sf(self, x: Real) -> Real:
        above = np.insert(np.exp(self.log_masses[::-1]).cumsum(axis=0), 0, 0, axis=0)[::-1]
        return np.minimum(entry_of(above, count_below(self.values, x)), 1)

    def ppf(self, q: Real) -> Real:
        index = count_below(self._below[1:-1], np.multiply(q, 1 - 1e-14))
        return where(np.abs(np.subtract(q, 0.5)) <= 0.5, entry_of(self.values, index), np.nan)

    def isf(self, q: Real) -> Real:
        return self.ppf(np.subtract(1, q))

    def mean(self) -> Real:
        centre = self._centre()
        return centre + (np.exp(self.log_masses) * (self.values - centre)).sum(axis=0)

    def var(self) -> Real:
        return (np.exp(self.log_masses) * (self.values - self.mean()) ** 2).sum(axis=0)

    def _centre(self) -> Real:
        return entry_of(self.values, self.log_masses.argmax(axis=0))

    def _nodes(self, level: int, ndim: int) -> Nodes:
        return Nodes(in_front(self.values, ndim), in_front(self.log_masses, ndim), 0)


class Categorical(Finite):
    """Labels from 0, with chances proportional to the weights along the last axis."""

    @quietly
    def __init__(self, weights: Real) -> None:
        super().__init__(np.arange(weights.shape[-1]), np.moveaxis(np.log(weights), -1, 0))
        self.weights = weights

    def _draw(self, shape: Any, rng: Any) -> Real:
        below = self.weights.cumsum(axis=-1)
        return (below[..., :-1] <= lift(rng.random(shape) * below[..., -1], 1)).sum(axis=-1)
