"""The kinds of total that statistics are made of. Each takes rows, merges, scales and subtracts.

Where a method is given `Totals`, those are all of a record's values, with any axes of a batch.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import ClassVar, TypeAlias

import numpy as np

from conjsym.runtime.conditions import Conditions, is_whole
from conjsym.runtime.fields import Field, Number
from conjsym.runtime.likelihood import Formula
from conjsym.runtime.linear_algebra import lift, one_hot, outer
from conjsym.runtime.rows import Rows
from conjsym.runtime.values import Named, Real, where

Totals: TypeAlias = Sequence[Real]


class Accumulator:
    """It keeps one or more fields, and its methods return a value for each."""

    fields: Sequence[Total]
    formulas: Sequence[Formula]
    # Whether taking rows one at a time keeps all the digits that taking them together does.
    is_sequential = True

    @property
    def summed(self) -> list[str]:
        """The columns that it adds up just as they are, so that a NaN among them shows."""
        return []

    def empty(self, sizes: Named) -> list[Real]:
        return [np.zeros(each.shape(sizes)) if each.rank else 0.0 for each in self.fields]

    def in_query(self) -> Named:
        """Its columns in the SQL query, each with what a NULL there stands for."""
        if any(each.rank for each in self.fields):
            raise TypeError("expected this module's Statistics: a model with arrays has no query")
        return {each.name: empty for each, empty in zip(self.fields, self.empty({}), strict=True)}

    def of_row(self, symbols: Named) -> Sequence[Real]:
        """Of one row; or of each by itself, where the columns have leading axes."""
        raise NotImplementedError

    def of_rows(self, rows: Rows, earlier: Totals) -> Sequence[Real]:
        raise NotImplementedError

    def merged(self, first: Totals, second: Totals) -> Sequence[Real]:
        raise NotImplementedError

    def scaled(self, totals: Totals, factor: Real) -> Sequence[Real]:
        """With every row's weight multiplied."""
        raise NotImplementedError

    def without(self, whole: Totals, part: Totals, emptied: Real) -> Sequence[Real]:
        """With some rows taken back out. Where none is left, `emptied` is true."""
        raise NotImplementedError

    def has_digits(self, left: Totals, largest: Totals) -> Real:
        """Whether what subtraction has left stands above the rounding of the largest totals yet."""
        return True

    def conditions(self, totals: Totals, count: str) -> Conditions:
        """What any real rows give, whatever the model."""
        raise NotImplementedError


class Total(Field):
    """A field that an accumulator keeps."""

    def __init__(self, accumulator: Accumulator, like: Field | None = None) -> None:
        like = like or Number()
        super().__init__(like.size, like.extra)
        self.accumulator, self.rank, self._like = accumulator, like.rank, like

    def check(self, value: Real) -> None:
        self._like.name = self.name
        self._like.check(value)

    def is_zero_without_rows(self, totals: Totals, count: str) -> tuple[Real, str]:
        is_zero = totals[self.index] == 0
        if self.rank:
            is_zero = is_zero.all(axis=tuple(range(-self.rank, 0)))
        return (totals[0] > 0) | is_zero, f"{self.name} = 0 when {count} = 0"


class Sum(Total, Accumulator):
    """The sum of a function of the row."""

    def __init__(self, function: Callable[..., Real], shape: Field | None = None) -> None:
        super().__init__(self, shape)
        self.formula = Formula(function)
        self.fields, self.formulas = [self], [self.formula]

    @property
    def summed(self) -> list[str]:
        return [self.formula.column]

    def of_row(self, symbols: Named) -> Sequence[Real]:
        value = self.formula(symbols)
        return (value.astype(float) if type(value) is np.ndarray else value,)

    def of_rows(self, rows: Rows, earlier: Totals) -> Sequence[Real]:
        return (rows.sum(rows.value(self.formula, self.rank)),)

    def merged(self, first: Totals, second: Totals) -> Sequence[Real]:
        return (first[self.index] + second[self.index],)

    def scaled(self, totals: Totals, factor: Real) -> Sequence[Real]:
        return (lift(factor, self.rank) * totals[self.index],)

    def without(self, whole: Totals, part: Totals, emptied: Real) -> Sequence[Real]:
        """Rounding may not take a total past 0, nor leave any with no rows."""
        before, emptied = whole[self.index], lift(emptied, self.rank)
        left = before - part[self.index]
        small = abs(left) <= 1e-7 * (abs(before) + emptied * lift(whole[0], self.rank))
        return (where(small & (emptied | (left * before < 0)), 0.0, left),)

    def has_digits(self, left: Totals, largest: Totals) -> Real:
        now, most = left[self.index], largest[self.index]
        is_exact = (most < 1e12) & is_whole(most) & is_whole(now)
        return (2e-16 * most < 1e-9 + 1e-4 * abs(now)) | is_exact | lift(left[0] == 0, self.rank)

    def conditions(self, totals: Totals, count: str) -> Conditions:
        yield self.is_zero_without_rows(totals, count)


class Count(Sum):
    """The number of rows. It is the first field of any statistics."""

    def __init__(self) -> None:
        super().__init__(lambda: 1.0)

    def of_row(self, symbols: Named) -> Sequence[Real]:
        return (1.0,)

    def of_rows(self, rows: Rows, earlier: Totals) -> Sequence[Real]:
        return (rows.count(),)

    def conditions(self, totals: Totals, count: str) -> Conditions:
        yield totals[0] >= 0, f"{count} >= 0"


class _SumOfFactors(Sum):
    """A sum of arrays that are never made for each row, each times a number."""

    def __init__(
        self, *parts: Callable[..., Real], shape: Field, times: Callable[..., Real] | None = None
    ) -> None:
        super().__init__(parts[0], shape)
        self.parts, self.times = list(map(Formula, parts)), Formula(times) if times else None
        self.formulas = [*self.parts, *filter(None, [self.times])]

    @property
    def summed(self) -> list[str]:
        return []

    def _times(self, array: Real, symbols: Named) -> Sequence[Real]:
        return (lift(self.times(symbols), self.rank) * array if self.times else array,)


class Tally(_SumOfFactors):
    """The count of each label."""

    def of_row(self, symbols: Named) -> Sequence[Real]:
        return self._times(one_hot(self.formula(symbols), self.shape(symbols)[0]), symbols)

    def of_rows(self, rows: Rows, earlier: Totals) -> Sequence[Real]:
        [size], labels = self.shape(rows.symbols), rows.value(self.formula)
        labels = labels.view(np.int64) if labels.dtype.kind == "u" else labels.astype(np.int64)
        rows = rows.weighted(self.times)
        if rows.codes is None:
            return (rows.tally(labels, size),)
        return (rows.tally(rows.codes * size + labels, rows.group_count * size).reshape(-1, size),)


class OuterSum(_SumOfFactors):
    """The symmetric part of the sum of the outer products of two vectors, or of one with itself."""

    def of_row(self, symbols: Named) -> Sequence[Real]:
        product = outer(self.parts[0](symbols), self.parts[-1](symbols))
        return self._times((product + product.mT) / 2, symbols)

    def of_rows(self, rows: Rows, earlier: Totals) -> Sequence[Real]:
        rows = rows.weighted(self.times)
        vectors = [rows.value(part, 1) for part in self.parts]
        product = rows.products(vectors[0], vectors[-1])
        return ((product + product.mT) / 2,)


class _Extreme(Total, Accumulator):
    """Of a function of the row, among the rows `where` a condition holds."""

    finite = False
    pick: ClassVar[np.ufunc]
    neutral: ClassVar[float]

    def __init__(
        self, function: Callable[..., Real], where: Callable[..., Real] | None = None
    ) -> None:
        super().__init__(self)
        self.fields, self.formulas = [self], [Formula(f) for f in (function, where) if f]

    def empty(self, sizes: Named) -> list[Real]:
        return [self.neutral]

    def _offered(self, value: Real, counts: Real = True) -> Real:
        return where(counts, value, self.neutral)

    def of_row(self, symbols: Named) -> Sequence[Real]:
        return (self._offered(*(formula(symbols) for formula in self.formulas)),)

    def of_rows(self, rows: Rows, earlier: Totals) -> Sequence[Real]:
        offered = self._offered(*map(rows.value, self.formulas))
        return (rows.extreme(self.pick, offered, self.neutral),)

    def merged(self, first: Totals, second: Totals) -> Sequence[Real]:
        return (self.pick(first[self.index], second[self.index]),)

    def scaled(self, totals: Totals, factor: Real) -> Sequence[Real]:
        raise ValueError("a minimum or maximum has no weight to fade")

    def without(self, whole: Totals, part: Totals, emptied: Real) -> Sequence[Real]:
        raise ValueError("rows cannot be taken back out of a minimum or maximum")

    def conditions(self, totals: Totals, count: str) -> Conditions:
        if len(self.formulas) == 1:
            is_seen = (totals[0] > 0) == np.isfinite(totals[self.index])
            yield is_seen, f"{self.name} finite if and only if {count} > 0"


class Maximum(_Extreme):
    pick, neutral = np.maximum, -np.inf


class Minimum(_Extreme):
    pick, neutral = np.minimum, np.inf
