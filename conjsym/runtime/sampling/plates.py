"""Sums over a plate, and over a label's values.

An array's axes are its plate, if it has one; then a batch of chains or nodes; then its entries.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from conjsym.runtime.distributions.finite import Finite, in_front
from conjsym.runtime.linear_algebra import is_repeated
from conjsym.runtime.special import log_sum_exp, ratio
from conjsym.runtime.values import Floats, Real

Codes = NDArray[np.intp]  # each names a member of a plate


def _cells(values: Real, groups: Real) -> tuple[Real, Real, tuple[int, ...]]:
    """The values and the cell of each, both flat, and the shape of one group's cells."""
    values, groups = np.broadcast_arrays(values, groups.reshape(_padded(groups, values)))
    shape = values.shape[1:]
    width = int(np.prod(shape))
    cells = groups * width + np.arange(width).reshape(shape) if width > 1 else groups
    return values.ravel(), cells.ravel(), shape


def _padded(groups: Real, values: Real) -> tuple[int, ...]:
    return (*groups.shape, *[1] * (np.ndim(values) - groups.ndim))


def sums_by_group(values: Real, groups: Real, count: int) -> Real:
    values, cells, shape = _cells(values, groups)
    return np.bincount(cells, values, count * int(np.prod(shape))).reshape(count, *shape)


def take(members: Real, index: Real) -> Floats:
    """members[index], where the index may differ from chain to chain."""
    if is_repeated(index):
        return np.broadcast_to(members[index.flat[0]], (len(index), *members.shape[1:]))
    if index.size == len(index):
        return members[index.ravel()]
    chains = np.arange(members.shape[1])
    return members[index, chains]


@dataclass(frozen=True)
class Plate:
    """With `by`, each method is for every member of this plate, over the rows that name it."""

    size: int
    batch_axes: int = 0

    def _spread(self, values: Real, by: Real) -> Real:
        if np.ndim(values):
            return values
        return np.full(
            (self.size if by is None else len(by), *[1] * self.batch_axes), values, float
        )

    def sum(self, values: Real, by: Real = None) -> Floats:
        values = self._spread(values, by)
        return values.sum(axis=0) if by is None else sums_by_group(values, by, self.size)

    def mean(self, values: Real, by: Real = None, weight: Real = 1.0) -> Floats:
        return ratio(self.sum(weight * values, by), self.sum(weight, by))

    def ss(self, values: Real, by: Real = None, weight: Real = 1.0) -> Floats:
        """The sum of squares about the mean."""
        mean = self.mean(values, by, weight)
        gaps = values - (mean if by is None else take(mean, by))
        return self.sum(weight * gaps**2, by) - ratio(
            self.sum(weight * gaps, by) ** 2, self.sum(weight, by)
        )

    def max(self, values: Real, by: Real = None) -> Floats:
        if by is None:
            return self._spread(values, by).max(axis=0, initial=-np.inf)
        values, cells, shape = _cells(self._spread(values, by), by)
        found = np.full((self.size, *shape), -np.inf)
        np.maximum.at(found.reshape(-1), cells, values)
        return found

    def min(self, values: Real, by: Real = None) -> Floats:
        return -self.max(-values, by)


def _at_each_value(
    log_kernel: Callable[..., Real], low: int, high: int, plate: Plate | None
) -> Real:
    shape = (plate.size, *[1] * plate.batch_axes) if plate else ()
    values = [np.broadcast_to(value, shape) for value in range(low, high + 1)]
    return np.array(np.broadcast_arrays(values[0], *map(log_kernel, values))[1:], float)


def log_summed(log_kernel: Callable[..., Real], low: int, high: int, plate: Plate) -> Floats:
    """For each member, the log of the kernel's total over its whole values."""
    return log_sum_exp(_at_each_value(log_kernel, low, high, plate), 0)


class Listed(Finite):
    """Each member's law on the whole numbers low..high, from its log kernel."""

    def __init__(
        self, log_kernel: Callable[..., Real], low: int, high: int, plate: Plate | None = None
    ) -> None:
        logs = np.fmax(_at_each_value(log_kernel, low, high, plate), -np.inf)
        super().__init__(np.arange(low, high + 1), logs)

    def _draw(self, shape: Any, rng: Any) -> Real:
        chance, below = rng.random(shape), np.exp(self.log_masses[:-1]).cumsum(axis=0)
        passed = (in_front(below, np.ndim(chance)) <= chance).sum(axis=0)
        return self.values.flat[0] + passed + 0 * self.log_total
