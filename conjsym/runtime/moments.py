"""Sums of squares that do not cancel: means, and the scatter about them or its triangular root."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from itertools import combinations, combinations_with_replacement
from typing import Any, cast

import numpy as np

from conjsym.runtime.accumulators import Accumulator, Sum, Total, Totals
from conjsym.runtime.conditions import Conditions, at_most
from conjsym.runtime.fields import Field, Matrix, Root
from conjsym.runtime.least_squares import pooled, rows_with_scatter, sound_root
from conjsym.runtime.likelihood import Design, Formula
from conjsym.runtime.linear_algebra import concatenate, diagonal, gram, lift, outer, stack
from conjsym.runtime.rows import Rows
from conjsym.runtime.special import excess, ratio
from conjsym.runtime.values import Named, Real, as_real, everywhere, where


def _rounding(total_left: Real, total: Real, mean: Real, squares: Real) -> tuple[Real, Real]:
    """How far above 0, and how far below, rounding may leave these squares after a subtraction.

    Above, it is the rounding of one step, since more may be real. Below, or with no rows left,
    it is generous enough for many steps, which can only let a mistaken subtraction pass.
    """

    def from_shift(shift: Real) -> Real:
        return shift * (2 * abs(total * squares) ** 0.5 + total * shift)

    below = 1e-3 * squares + from_shift(1e-9 * (abs(mean) + 1))
    at_the_end = (total_left <= 1e-12 * total) * (below + 2 * squares * (total <= 1))
    return 4e-15 * squares + from_shift(4e-16 * abs(mean)) + at_the_end, below


def _has_digits(
    total_left: Real, mean_left: Real, left: Real, total: Real, mean: Real, squares: Real
) -> Real:
    """Whether rounding has spared what is left of a mean, and of the squares about it.

    Squares within rounding of 0 pass for those of equal rows, if it is slight beside their mean.
    """
    if np.ndim(squares) > np.ndim(mean):
        left, squares = diagonal(left), diagonal(squares)
        total_left, total = lift(total_left), lift(total)
    slip = 4e-16 * abs(mean) * total
    rounding, size = 4e-15 * squares, abs(mean_left) * total_left
    slight = where(
        size > 1e3 * (slip + 4e-16 * np.sqrt(squares)), 1e-10 * size * abs(mean_left), 1e-6
    )
    are_equal = np.maximum(left, rounding) <= slight
    has_squares = (rounding <= 1e-3 * left) | are_equal | (total_left == 1)
    has_mean = slip <= 1e-9 + 1e-4 * (
        size + np.sqrt(abs(left) * abs(total_left)) * (total_left != 1)
    )
    return (has_squares & has_mean) | (total_left <= 1e-12 * total)


def _settled_rows(left: Real, total_left: Real, total: Real, mean: Real, scatter: Real) -> Real:
    """A root of what is left of a scatter matrix, without the directions that are only rounding."""
    above, below = _rounding(lift(total_left), lift(total), mean, diagonal(scatter))
    least = np.linalg.eigvalsh(ratio(left, np.sqrt(outer(below, below))))[..., 0]
    if not everywhere(least >= -left.shape[-1]):
        raise ValueError("these rows were not among those: needs a positive semidefinite scatter")
    return rows_with_scatter(left, above)


def squares_from_sd(count: Real, name: str, sd: Any) -> Real:
    sd = as_real(name, sd)
    if np.any(sd < 0):
        raise ValueError(f"a standard deviation cannot be negative, as {sd} is")
    return np.maximum(count - 1, 0) * sd**2


class _Centred(Accumulator):
    """Its fields are some means and then the spread about them. A row weighs what `weight` sums."""

    is_sequential = False

    def __init__(self, functions: Iterable[Callable[..., Real]], weight: Sum | None) -> None:
        self.formulas = list(map(Formula, functions))
        self.weight, self._weighing = weight, weight.formula if weight else None

    def __iter__(self) -> Iterator[Total]:
        return iter(self.fields)

    @property
    def summed(self) -> list[str]:
        return [] if self.weight else [formula.column for formula in self.formulas]

    def total(self, totals: Totals) -> Real:
        return totals[self.weight.index if self.weight else 0]

    def _if_weighed(self, value: Real, rank: int, symbols: Named) -> Real:
        if self._weighing is None:
            return value
        return where(lift(self._weighing(symbols) != 0, rank), value, 0.0)

    def _pooling(self, means: Sequence[Total], first: Totals, second: Totals) -> Any:
        """Chan's rule: the new means, their gaps, and the weight of the gaps' products."""
        share = ratio(self.total(second), self.total(first) + self.total(second))
        gaps = [second[mean.index] - first[mean.index] for mean in means]
        new = [
            first[m.index] + lift(share, m.rank) * gap for m, gap in zip(means, gaps, strict=True)
        ]
        return new, gaps, self.total(first) * share

    def _negated(self, totals: Totals) -> list[Real]:
        negated = list(totals)
        negated[self.weight.index if self.weight else 0] = -self.total(totals)
        return negated


class _Squares(Total):
    """The squared deviations of one number, which may be given as a standard deviation."""

    accumulator: Moments

    def __set_name__(self, owner: type, attribute: str) -> None:
        super().__set_name__(owner, attribute)
        self.alternative = self.name.replace("ss", "sd", 1)

    def _from_alternative(self, given: Named) -> Real:
        weight = self.accumulator.weight
        count = given[weight.name] if weight else next(iter(given.values()))
        return squares_from_sd(as_real("count", count), self.alternative, given[self.alternative])


class Moments(_Centred):
    """Each function's mean, and then for each pair the sum of the products of their deviations.

    With a `shape`, the one function is a vector, and the products are outer ones.
    """

    def __init__(
        self, *functions: Callable[..., Real], weight: Sum | None = None, shape: Field | None = None
    ) -> None:
        super().__init__(functions, weight)
        self._rank = 1 if shape else 0
        self._means = [Total(self, shape) for _ in functions]
        self._pairs = {
            (i, j): Total(self, Matrix(shape.size, shape.extra))
            if shape
            else (_Squares if i == j else Total)(self)
            for i, j in combinations_with_replacement(range(len(functions)), 2)
        }
        self.fields = [*self._means, *self._pairs.values()]

    def of_row(self, symbols: Named) -> Sequence[Real]:
        means = [self._if_weighed(f(symbols), self._rank, symbols) for f in self.formulas]
        if self._rank:
            return means[0].copy(), np.zeros(means[0].shape + means[0].shape[-1:])
        return *means, *[0.0] * len(self._pairs)

    def of_rows(self, rows: Rows, earlier: Totals) -> Sequence[Real]:
        rows, total = rows.weighted(self._weighing), self.total(earlier)
        centred = (rows.centred(rows.value(f, self._rank), total) for f in self.formulas)
        means, deviations = zip(*centred, strict=True)
        spreads = [rows.comoment(deviations[i], deviations[j]) for i, j in self._pairs]
        return *means, *((s + s.mT) / 2 if self._rank else s for s in spreads)

    def merged(self, first: Totals, second: Totals) -> Sequence[Real]:
        means, gaps, weight = self._pooling(self._means, first, second)
        for (i, j), each in self._pairs.items():
            between = (
                lift(weight, 2) * outer(gaps[i], gaps[j])
                if self._rank
                else weight * gaps[i] * gaps[j]
            )
            means.append(first[each.index] + second[each.index] + between)
        return cast(list[Real], means)

    def scaled(self, totals: Totals, factor: Real) -> Sequence[Real]:
        spreads = (lift(factor, each.rank) * totals[each.index] for each in self._pairs.values())
        return *(totals[mean.index] for mean in self._means), *spreads

    def without(self, whole: Totals, part: Totals, emptied: Real) -> Sequence[Real]:
        negated = self._negated(part)
        for each in self._pairs.values():
            negated[each.index] = -part[each.index]
        merged, count = Moments.merged(self, whole, negated), len(self._means)
        means = [where(lift(~emptied, self._rank), mean, 0 * mean) for mean in merged[:count]]
        left = dict(zip(self._pairs, merged[count:], strict=True))
        totals = self.total(whole) - self.total(part), self.total(whole)
        for i, mean in enumerate(self._means):
            before = whole[mean.index], whole[self._pairs[i, i].index]
            if self._rank:
                left[i, i] = gram(_settled_rows(left[i, i], *totals, *before))
            elif not everywhere((left[i, i] > 1e-3 * before[1]) & ~emptied):
                above, below = _rounding(*totals, *before)
                left[i, i] = where((left[i, i] <= above) & (left[i, i] >= -below), 0.0, left[i, i])
        for i, j in combinations(range(count), 2):
            bound = np.sqrt(np.abs(left[i, i] * left[j, j]))
            left[i, j] = np.clip(left[i, j], -bound, bound)
        return *means, *left.values()

    def has_digits(self, left: Totals, largest: Totals) -> Real:
        found: Real = True
        for i, mean in enumerate(self._means):
            now, most = (
                (self.total(t), t[mean.index], t[self._pairs[i, i].index]) for t in (left, largest)
            )
            found = found & _has_digits(*now, *most)
        return found

    def conditions(self, totals: Totals, count: str) -> Conditions:
        for (i, j), each in self._pairs.items():
            yield each.is_zero_without_rows(totals, count)
            spread = totals[each.index]
            if self._rank:
                least = np.linalg.eigvalsh(spread)[..., 0]
                yield (
                    least >= -1e-8 * diagonal(spread).sum(-1),
                    f"{each.name} positive semidefinite",
                )
            elif i == j:
                yield spread >= 0, f"{each.name} >= 0"
            else:
                first, second = self._pairs[i, i], self._pairs[j, j]
                bound = totals[first.index] * totals[second.index]
                yield at_most(spread**2, bound), f"{each.name}^2 <= {first.name}*{second.name}"


class _Residual(Total):
    """The squares about a fitted line, which may be given as those about the mean."""

    accumulator: Line

    def __set_name__(self, owner: type, attribute: str) -> None:
        super().__set_name__(owner, attribute)
        self.alternative = self.name.removeprefix("residual_")

    def _from_alternative(self, given: Named) -> Real:
        xx, xy = (as_real(f.name, f.chosen(given)) for f in self.accumulator.fields[2:4])
        yy = as_real(self.alternative, given[self.alternative])
        return where(at_most(xy**2, xx * yy), excess(yy, ratio(xy**2, xx)), -1.0)


def _levelled(total: Real, mean_x: Real, mean_y: Real, xx: Real, xy: Real) -> tuple[Real, ...]:
    """Values of x that differ only by rounding have no slope."""
    varies = xx > 1e-30 * total * mean_x**2
    return mean_x, mean_y, where(varies, xx, 0.0), where(varies, xy, 0.0)


def _unless_rounding(residual: Real, total: Real, *line: Real) -> Real:
    """Rows that lie on the line to their last digit have no residual."""
    _, mean_y, xx, xy = line
    return where(residual > 1e-31 * (ratio(xy**2, xx) + total * mean_y**2), residual, 0.0)


class Line(Moments):
    """The moments of x and y, but the last is the residual, which subtraction would lose."""

    def __init__(
        self, x: Callable[..., Real], y: Callable[..., Real], weight: Sum | None = None
    ) -> None:
        super().__init__(x, y, weight=weight)
        self._pairs[1, 1] = _Residual(self)
        self.fields = [*self._means, *self._pairs.values()]

    def _about_the_mean(self, totals: Totals) -> Totals:
        xx, xy, residual = (totals[each.index] for each in self.fields[2:])
        index = self.fields[-1].index
        return [*totals[:index], residual + ratio(xy**2, xx), *totals[index + 1 :]]

    def in_query(self) -> Named:
        return dict.fromkeys([*(f.name for f in self.fields[:4]), self.fields[4].alternative], 0.0)

    def of_rows(self, rows: Rows, earlier: Totals) -> Sequence[Real]:
        def for_each_row(value: Real) -> Real:
            return value if rows.codes is None else value[rows.codes]

        total, rows = self.total(earlier), rows.weighted(self._weighing)
        line = mean_x, mean_y, xx, xy = _levelled(total, *super().of_rows(rows, earlier)[:4])
        x, y = (rows.value(formula) for formula in self.formulas)
        off = y - for_each_row(mean_y) - (x - for_each_row(mean_x)) * for_each_row(ratio(xy, xx))
        _, deviations = rows.centred(off, total)
        return *line, _unless_rounding(rows.comoment(deviations, deviations), total, *line)

    def _between(self, first: Totals, second: Totals, slope: Real) -> Real:
        """What two sets of rows add to their own residuals, when they must share a line."""
        _, (across, up), weight = self._pooling(self._means, first, second)
        spreads = ([totals[each.index] for each in self.fields[2:4]] for totals in (first, second))
        tilts = (xx * (ratio(xy, xx) - slope) ** 2 for xx, xy in spreads)
        return sum(tilts, weight * (up - slope * across) ** 2)

    def merged(self, first: Totals, second: Totals) -> Sequence[Real]:
        total, last = self.total(first) + self.total(second), self.fields[-1].index
        line = _levelled(total, *super().merged(first, second)[:4])
        residual = (
            first[last] + second[last] + self._between(first, second, ratio(line[3], line[2]))
        )
        return *line, _unless_rounding(residual, total, *line)

    def without(self, whole: Totals, part: Totals, emptied: Real) -> Sequence[Real]:
        total, (*_, xx, xy, last) = (
            self.total(whole) - self.total(part),
            (f.index for f in self.fields),
        )
        plain = super().without(self._about_the_mean(whole), self._about_the_mean(part), emptied)
        left, line = list(whole), _levelled(total, *plain[:4])
        left[self.weight.index if self.weight else 0], left[self.fields[0].index : last] = (
            total,
            line,
        )
        taken = part[last] + self._between(left, part, ratio(whole[xy], whole[xx]))
        residual = np.minimum(excess(whole[last], taken), plain[4])
        return *line, _unless_rounding(residual, total, *line)

    def has_digits(self, left: Totals, largest: Totals) -> Real:
        now, before = self._about_the_mean(left), self._about_the_mean(largest)
        mean, last = self.fields[1].index, self.fields[-1].index
        slight = 1e-3 * left[last] + 1e-13 * (now[last] + self.total(left) * left[mean] ** 2)
        has_residual = (4e-15 * largest[last] <= slight) | (left[0] <= 2)
        return has_residual & super().has_digits(now, before)

    def conditions(self, totals: Totals, count: str) -> Conditions:
        yield totals[self.fields[-1].index] >= 0, "a residual that is not negative"
        yield from super().conditions(self._about_the_mean(totals), count)


class LeastSquares(_Centred):
    """The mean of a design vector with the response after it, and their scatter's triangular root.

    Where those are all numbers, the statistics may be given as SQL has them too: mean_t, ss_t,
    sp_t_y and so on. `names` are for the entries that are neither a column nor a constant.
    """

    def __init__(
        self,
        design: Callable[..., Real],
        response: Callable[..., Real],
        *,
        shape: Field,
        weight: Sum | None = None,
        names: Sequence[str] = (),
    ) -> None:
        super().__init__([design, response], weight)
        self._names = names
        self.entries: list[str | float] = []  # each one's name, or its value if it is a constant
        self.fields = self._mean, self._root = [
            Total(self, shape),
            Total(self, Root(shape.size, shape.extra)),
        ]

    def of_row(self, symbols: Named) -> Sequence[Real]:
        design, response = (formula(symbols) for formula in self.formulas)
        row = self._if_weighed(concatenate(design, np.asarray(response)[..., None]), 1, symbols)
        return row, np.zeros(row.shape + row.shape[-1:])

    def of_rows(self, rows: Rows, earlier: Totals) -> Sequence[Real]:
        """By Cholesky's method where that keeps its digits, else by QR."""
        rows = rows.weighted(self._weighing)
        design, response = rows.value(self.formulas[0], 1), rows.value(self.formulas[1])
        total = self.total(earlier)
        (mean_x, x), (mean_y, y) = rows.centred(design, total), rows.centred(response, total)
        mean = concatenate(mean_x, np.asarray(mean_y)[..., None])
        if rows.codes is None and rows.length > len(mean):
            across = rows.comoment(x, y)
            scatter = np.block([[rows.comoment(x, x), lift(across)], [across, rows.comoment(y, y)]])
            if (root := sound_root(scatter)) is not None:
                return mean, root
        values = concatenate(x.values - x.drift, lift(y.values - y.drift))
        if rows.weights is not None:
            values *= lift(np.sqrt(rows.weights))
        return mean, rows.by_group(pooled, values)

    def merged(self, first: Totals, second: Totals) -> Sequence[Real]:
        [mean], [gap], weight = self._pooling([self._mean], first, second)
        index = self._root.index
        return mean, pooled(first[index], second[index], gap[..., None, :], weights=(1, 1, weight))

    def scaled(self, totals: Totals, factor: Real) -> Sequence[Real]:
        return totals[self._mean.index], lift(np.sqrt(factor), 2) * totals[self._root.index]

    def without(self, whole: Totals, part: Totals, emptied: Real) -> Sequence[Real]:
        [mean], [gap], weight = self._pooling([self._mean], whole, self._negated(part))
        scatter = gram(whole[self._root.index])
        left = scatter - gram(part[self._root.index]) + lift(weight, 2) * outer(gap, gap)
        totals = self.total(whole) - self.total(part), self.total(whole)
        before = whole[self._mean.index], scatter
        root = pooled(_settled_rows(left, *totals, *before))
        return where(lift(~emptied), mean, 0 * mean), root

    def conditions(self, totals: Totals, count: str) -> Conditions:
        yield self._root.is_zero_without_rows(totals, count)
        mean, root, total = totals[self._mean.index], totals[self._root.index], self.total(totals)
        for i, entry in enumerate(self.entries):
            if not isinstance(entry, str):  # such as an intercept's 1
                squares = total * mean[..., i] ** 2 + (root[..., i] ** 2).sum(axis=-1)
                holds = np.abs(squares - total * entry**2) <= 1e-6 * total * entry**2 + 1e-12
                yield holds, f"entry {i} of the row to be {entry:g} throughout"

    def has_digits(self, left: Totals, largest: Totals) -> Real:
        now, most = (
            (self.total(t), t[self._mean.index], gram(t[self._root.index])) for t in (left, largest)
        )
        return _has_digits(*now, *most)

    def name_entries(self, design: Design, arrays: Container[str]) -> None:
        names, formulas = iter(self._names), [*design.terms.values(), self.formulas[1]]
        if not any(coefficient in arrays for coefficient in design.terms):
            self.entries = [(f.column or next(names)) if f.names else f({}) for f in formulas]

    def in_query(self) -> Named:
        varying = [u for u in self.entries if isinstance(u, str)]
        pairs = combinations_with_replacement(sorted(varying), 2)
        spreads = [f"ss_{u}" if u == v else f"sp_{u}_{v}" for u, v in pairs]
        return dict.fromkeys([*(f"mean_{u}" for u in varying), *spreads], 0.0) or super().in_query()

    def take_moments(self, given: Named) -> None:
        """Replace the moments of the entries, among a constructor's keywords, with the fields."""
        if given[self._mean.name] is not None and given[self._root.name] is not None:
            return
        count = as_real(
            "count", given[self.weight.name] if self.weight else next(iter(given.values()))
        )

        def taken(*names: str) -> Real:
            for name in (name for name in names if name in given):
                value = given.pop(name)
                is_sd = name.startswith("sd_")
                return squares_from_sd(count, name, value) if is_sd else as_real(name, value)
            raise TypeError(
                f"{names[0]} is missing (or give {self._mean.name} and {self._root.name})"
            )

        means = [
            taken(f"mean_{u}") if isinstance(u, str) else u * (count > 0) for u in self.entries
        ]
        scatter = np.zeros((*np.broadcast(*means[:32]).shape, len(means), len(means)))
        varying = [(i, u) for i, u in enumerate(self.entries) if isinstance(u, str)]
        for (i, u), (j, v) in combinations_with_replacement(varying, 2):
            names = (f"ss_{u}", f"sd_{u}") if i == j else (f"sp_{u}_{v}", f"sp_{v}_{u}")
            scatter[..., i, j] = scatter[..., j, i] = taken(*names)
        rows = rows_with_scatter(scatter, 4e-15 * np.abs(diagonal(scatter)))
        scale = np.sqrt(np.abs(diagonal(scatter)))
        if not everywhere(np.abs(gram(rows) - scatter) <= 1e-8 * outer(scale, scale)):
            raise ValueError("no rows have these statistics: needs a positive semidefinite scatter")
        given |= {self._mean.name: stack(*means), self._root.name: pooled(rows)}
