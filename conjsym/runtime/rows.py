"""Reducing a block of rows, which lie along the first axis, with their weights and by group."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from conjsym.runtime.likelihood import Formula
from conjsym.runtime.linear_algebra import lift
from conjsym.runtime.special import ratio
from conjsym.runtime.values import Named, Real, is_finite

# BLAS takes a strip of so many entries at once, where it would wake threads for a longer one.
_STRIP = 1 << 13
_ONES = np.ones(_STRIP)


class Deviations(NamedTuple):
    """From a point near the mean. Their own mean is the drift."""

    values: Real
    drift: Real


@dataclass
class Rows:
    """Each reduction has the groups, if there are any, on its first axis."""

    length: int
    symbols: Named = field(default_factory=dict)
    weights: Real = None
    codes: Real = None
    group_count: int = 0

    def value(self, formula: Formula, rank: int = 0) -> Real:
        """In each row. It is 0 in place of an infinity, in a row of no weight."""
        if formula.column:
            values = self.symbols[formula.column]
        else:  # whole numbers could overflow
            arguments = (self.symbols[name] for name in formula.names)
            values = formula.function(*map(_not_unsigned, arguments))
        if np.ndim(values) == rank:
            values = np.broadcast_to(values, (self.length, *np.shape(values)))
        if self.weights is None or is_finite(values):
            return values
        return np.where(lift(self.weights != 0, rank), values, 0.0)

    def weighted(self, formula: Formula | None) -> Self:
        if formula is None:
            return self
        factor = _not_unsigned(self.value(formula))
        return replace(self, weights=factor if self.weights is None else factor * self.weights)

    def count(self) -> Real:
        if self.codes is not None:
            return self.tally(self.codes, self.group_count)
        return float(self.length) if self.weights is None else _sum(self.weights)

    def tally(self, labels: Real, size: int) -> Real:
        """The weight of each label, whatever the rows' groups."""
        totals = np.zeros(size)
        np.add.at(totals, labels, 1.0 if self.weights is None else self.weights)
        return totals

    def sum(self, values: Real) -> Real:
        if self.weights is not None:
            values = values * lift(self.weights, values.ndim - 1)
        if self.codes is None:
            return _sum(values)
        entries = values.shape[1:]
        width = math.prod(entries)
        places = self.codes if width == 1 else lift(self.codes * width) + np.arange(width)
        totals = np.zeros(self.group_count * width, values.dtype)
        np.add.at(totals, places.ravel(), values.ravel())
        return totals.astype(float, copy=False).reshape(self.group_count, *entries)

    def extreme(self, pick: np.ufunc, values: Real, neutral: float) -> Real:
        values = _not_unsigned(values)
        if self.weights is not None:
            values = np.where(self.weights > 0, values, neutral)
        if self.codes is None:
            return pick.reduce(values, initial=neutral)
        result = np.full(self.group_count, neutral)
        pick.at(result, self.codes, values)
        return result

    def products(self, first: Real, second: Real) -> Real:
        """The sum of the products of numbers or vectors: outer products, if both are vectors."""
        if self.weights is None and self.codes is None:
            return _products(first, second)
        if second.ndim == 1:
            return self.sum(first * lift(second, first.ndim - 1))
        weighted = first if self.weights is None else first * lift(self.weights)
        return self.by_group(lambda a, b: a.mT @ b, weighted, second)

    def by_group(self, function: Callable[..., Real], *vectors: Real) -> Real:
        """A square matrix from each group's vectors, to which rows of zeros make no difference.

        Groups within a factor of two in length are padded to one, and go through together.
        """
        if self.codes is None:
            return function(*vectors)
        lengths = np.bincount(self.codes, minlength=self.group_count)
        # NumPy sorts numbers of 16 bits by radix.
        order = np.argsort(self.codes.astype(np.min_scalar_type(self.group_count)), kind="stable")
        starts, classes = lengths.cumsum() - lengths, np.frexp(lengths)[1]
        result = np.zeros((self.group_count, vectors[0].shape[1], vectors[0].shape[1]))
        for each in np.unique(classes[lengths > 0]):
            groups = np.flatnonzero(classes == each)
            steps = np.arange(lengths[groups].max())
            rows = order.take(lift(starts[groups]) + steps, mode="clip")
            padding = steps >= lift(lengths[groups])
            padded = [vector[rows] for vector in vectors]
            for array in padded:
                array[padding] = 0
            result[groups] = function(*padded)
        return result

    def _less(self, values: Real, means: Real) -> Real:
        return values - (means if self.codes is None else means[self.codes])

    def _mean(self, values: Real, total: Real) -> Real:
        """A second pass takes the rounding out, so that equal values do not deviate at all."""
        total = lift(total, values.ndim - 1)
        mean = ratio(self.sum(values), total)
        return mean + ratio(self.sum(self._less(values, mean)), total)

    def centred(self, values: Real, total: Real) -> tuple[Real, Deviations]:
        """The mean, and the deviations. Of many rows that count alike, a few give the origin."""
        if self.length > 1024 and self.weights is self.codes is None:
            few = values[:: self.length // 128]
            origin = Rows(len(few))._mean(few, len(few))
            deviations = _less_each(values, origin)
            drift = _sum(deviations) / total
            return origin + drift, Deviations(deviations, drift)
        mean = self._mean(values, total)
        return mean, Deviations(self._less(values, mean), 0.0)

    def comoment(self, first: Deviations, second: Deviations) -> Real:
        """The sum of the products of two deviations from their means."""
        total = self.products(first.values, second.values)
        if type(first.drift) is float:  # they are from the mean itself
            return total
        return total - self.length * np.multiply.outer(first.drift, second.drift)


def _not_unsigned(values: Real) -> Real:
    is_whole_array = type(values) is np.ndarray and values.dtype.kind == "u"
    return values.astype(float) if is_whole_array else values


def _strip_length(values: Real) -> int:
    return max(_STRIP // max(math.prod(values.shape[1:]), 1), 1)


def _in_strips(values: Real, length: int) -> tuple[Real, Real]:
    """The rows in whole strips, on one more axis in front, and the rows that are left over."""
    whole = len(values) - len(values) % length
    return values[:whole].reshape(-1, length, *values.shape[1:]), values[whole:]


def _sum(values: Real) -> Real:
    if values.dtype.kind == "u":
        return np.einsum("i...->...", values).astype(float)  # a quicker loop than sum has
    if values.size <= _STRIP or values.ndim > 2:
        return np.add.reduce(values)
    strips, rest = _in_strips(values, _strip_length(values))
    ones = _ONES[: strips.shape[1]]
    parts = np.vecdot(strips, ones) if values.ndim == 1 else ones @ strips
    return np.add.reduce(parts) + ones[: len(rest)] @ rest


def _products(first: Real, second: Real) -> Real:
    length = _strip_length(first)
    if len(first) <= length or length**2 < 8 * _STRIP:  # wide rows are worth BLAS's threads
        return first.T @ second
    (a, a_rest), (b, b_rest) = _in_strips(first, length), _in_strips(second, length)
    parts = np.vecdot(a, b) if first.ndim == 1 else a.mT @ b.reshape(len(b), length, -1)
    rest = a_rest.T @ b_rest
    return np.add.reduce(parts).reshape(rest.shape) + rest


def _less_each(values: Real, origin: Real) -> Real:
    """values - origin. NumPy is slow over short rows, so it is given a strip of them at a time."""
    if values.ndim == 1 or not values.flags.c_contiguous:
        return values - origin
    result = np.empty(values.shape)
    length = _strip_length(values)
    (strips, rest), (into, into_rest) = _in_strips(values, length), _in_strips(result, length)
    np.subtract(strips, np.tile(origin, (length, 1)), into)
    np.subtract(rest, origin, into_rest)
    return result
