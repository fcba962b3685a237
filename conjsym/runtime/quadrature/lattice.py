"""A distribution of one whole number, from its log kernel alone."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from conjsym.runtime.conditions import is_whole
from conjsym.runtime.distributions.expectation import Nodes
from conjsym.runtime.distributions.finite import Finite, in_front
from conjsym.runtime.distributions.mixture import Mixture
from conjsym.runtime.distributions.univariate import Discrete, Distribution, on_counts
from conjsym.runtime.quadrature.charts import Inaccurate, LogKernel, not_falling_off
from conjsym.runtime.quadrature.panels import Numerical, in_batches
from conjsym.runtime.special import log_zeta
from conjsym.runtime.values import Real, as_floats, quietly, where

# How many more long sums the present one may take inside itself.
_ALLOWANCE: ContextVar[list[int] | None] = ContextVar("allowance", default=None)
_NESTED_SUMS = 3000


@dataclass
class _Rounded(Distribution):
    """The nearest whole number to a variable that is spread over very many."""

    base: Numerical

    def support(self) -> tuple[Real, Real]:
        return self.base.low + 0.5, self.base.high - 0.5

    def logpdf(self, x: Real) -> Real:
        return self.base.logpdf(x)

    def cdf(self, x: Real) -> Real:
        return self.base.cdf(np.floor(x) + 0.5)

    def _centre(self) -> Real:
        return np.round(self.base._centre())

    def _draw(self, shape: Any, rng: Any) -> Real:
        return np.round(self.base._draw(shape, rng))

    def _nodes(self, level: int, ndim: int) -> Nodes:
        return self.base._nodes(level, ndim)


def _window(
    log_kernel: LogKernel, start: Real, length: int, high: Real, *arguments: Real
) -> Finite:
    ndim = np.broadcast(start, high, *arguments).ndim
    k = start + in_front(np.arange(float(length)), ndim)
    return Finite(k, np.where(k <= high, sum(log_kernel(k, *arguments)), -np.inf))


def _negligible(
    log_kernel: LogKernel, window: Finite, side: int, end: Real, *arguments: Real
) -> Real:
    """Whether the terms past one side of a window start out tiny and never rise again."""
    edge = window.values[-1 if side > 0 else 0]
    distance = in_front(np.round(100 * 1.6 ** np.arange(50)) - 99, np.ndim(edge))
    k = edge + side * distance
    heights = np.where(side * (end - k) >= 0, sum(log_kernel(k, *arguments)), -np.inf)
    heights = heights + np.log(distance + 99) - window.log_total
    return ~(heights[0] > -45) & ~(np.diff(heights, axis=0) > -1e-3).any(axis=0)


def _first_terms(
    log_kernel: LogKernel, low: Real, high: Real, *arguments: Real
) -> tuple[Finite, Real]:
    """The first terms, or all if they are few enough, and whether the rest are negligible."""
    widest = np.max(high - low) + 1
    length = int(widest) if 0 < widest * np.broadcast(low, high, *arguments).size < 2e6 else 128
    low, high = (
        end.flat[0] if np.all(end == end.flat[0]) else end for end in map(np.asarray, (low, high))
    )
    start = where(np.isfinite(low), low, np.minimum(high - 127, -64))
    head = _window(log_kernel, start, length, high, *arguments)
    complete = np.isfinite(head.log_total) & _negligible(log_kernel, head, 1, high, *arguments)
    if np.any(low < start):
        complete &= _negligible(log_kernel, head, -1, low, *arguments)
    return head, complete


def _is_broad(log_kernel: LogKernel, peak: Real, *arguments: Real) -> Real:
    heights: Real = sum(log_kernel(np.array([peak - 1, peak, peak + 1]), *arguments))
    return ~(2 * heights[1] - heights[0] - heights[2] > 0.3)


class Lattice(Mixture, Discrete):
    """Masses proportional to exp(sum(log_kernel(k, *arguments))), on the integers low..high.

    The terms near the peak are summed. Any that matter beyond them vary slowly, and
    Euler and Maclaurin's formula makes them an integral.
    """

    @quietly
    def __init__(self, log_kernel: LogKernel, low: Real, high: Real, *arguments: Real) -> None:
        self.log_kernel, self.arguments = log_kernel, arguments
        self.low, self.high = low, high = np.ceil(low), np.floor(high)
        head, complete = _first_terms(log_kernel, low, high, *arguments)
        if np.all(complete):
            super().__init__([head], [head.log_total])
            return
        peak = np.nan_to_num(Numerical(log_kernel, low, high, *arguments)._centre())
        start = np.maximum(low, np.minimum(np.round(peak) - 1024, high - 2047))
        head = _window(log_kernel, start, 2048, high, *arguments)
        parts: list[Any] = [head]
        log_weights = [head.log_total]
        for first, last, side in ((low, start - 1, -1), (start + 2048, high, 1)):
            end = high if side > 0 else low
            matters = (first <= last) & ~_negligible(log_kernel, head, side, end, *arguments)
            if np.any(matters):
                tail = Numerical(self._smoothed, first - 0.5, last + 0.5, *arguments)
                smooth = _is_broad(log_kernel, tail._centre(), *arguments) | np.isnan(
                    tail.log_total
                )
                rest = (
                    tail
                    if np.all(smooth | ~matters)
                    else Lattice(log_kernel, first, last, *arguments)
                )
                parts.append(_Rounded(tail) if rest is tail else rest)
                log_weights.append(where(matters, rest.log_total, -np.inf))
        super().__init__(parts, log_weights)

    def _smoothed(self, x: Real, *arguments: Real) -> Sequence[Real]:
        """f - f''/24, whose integral over each unit cell is the term at its middle."""
        terms = self.log_kernel(x, *arguments)
        up, down = (np.expm1(sum(self.log_kernel(x + k, *arguments)) - sum(terms)) for k in (1, -1))
        return *terms, np.log1p(-np.clip(np.nan_to_num(up + down), -1, 1) / 24)

    def checked(self) -> Self:
        if not np.all(np.isfinite(self.log_total)):
            raise not_falling_off(self.log_kernel)
        with np.errstate(all="ignore"):
            terms = self.log_kernel(self._centre(), *self.arguments)
        if np.any(sum(map(np.abs, terms)) > 1e13):  # rounding would bend the masses by 0.1%
            raise Inaccurate
        return self

    def support(self) -> tuple[Real, Real]:
        return self.low, self.high

    @quietly
    def logpdf(self, x: Real) -> Real:
        x = as_floats(x)
        inside = (x >= self.low) & (x <= self.high) & is_whole(x) & np.isfinite(x)
        return where(
            inside, sum(self.log_kernel(x, *self.arguments)) - self.log_total + 0 * x, -np.inf
        )


@dataclass
class Zeta(Discrete):
    """Masses proportional to k^-exponent, from k = low."""

    exponent: Real
    low: Real

    def support(self) -> tuple[Real, Real]:
        return self.low, np.inf

    @quietly
    def logpdf(self, x: Real) -> Real:
        height = -self.exponent * np.log(x) - log_zeta(self.exponent, self.low)
        return on_counts(np.subtract(x, self.low), height)

    def cdf(self, x: Real) -> Real:
        return 1 - self.sf(x)

    @quietly
    def sf(self, x: Real) -> Real:
        past = np.clip(np.floor(x) + 1, self.low, 1e300)
        return np.exp(log_zeta(self.exponent, past) - log_zeta(self.exponent, self.low))

    def mean(self) -> Real:
        return self._moment(1)

    @quietly
    def var(self) -> Real:
        return where(self.exponent > 3, np.maximum(self._moment(2) - self.mean() ** 2, 0), np.inf)

    @quietly
    def _moment(self, k: int) -> Real:
        ratio = np.exp(log_zeta(self.exponent - k, self.low) - log_zeta(self.exponent, self.low))
        return where(self.exponent > k + 1, ratio, np.inf)

    def _centre(self) -> Real:
        return self.low + np.zeros_like(self.exponent)

    def _nodes(self, level: int, ndim: int) -> Nodes:
        lattice = Lattice(lambda k, s: [-s * np.log(k)], self.low, np.inf, self.exponent)
        return lattice._nodes(level, ndim)


@quietly
def log_sum(log_kernel: LogKernel, low: Real, high: Real, *arguments: Real) -> Real:
    """Each member's total, by the cheapest of three ways that is exact for it."""

    def short(*members: Real) -> Real:
        head, complete = _first_terms(log_kernel, *members)
        return _unless(complete, head.log_total, broad, members)

    def broad(low: Real, high: Real, *members: Real) -> Real:
        if allowance:
            allowance[0] -= len(low)
            if allowance[0] < 0:
                raise Inaccurate(
                    "a sum lies inside an endless one: give the outer a bounded domain"
                )
        # A smooth hump many terms wide, clear of both ends, has the same sum as integral.
        hump = Numerical(log_kernel, low, high, *members)
        peak = hump._centre()
        heights: Real = sum(log_kernel(np.array([low, peak, high]), *members))
        at_low, top, at_high = heights
        clear = ~(np.fmax(at_low, at_high) > top - 36) & _is_broad(log_kernel, peak, *members)
        # So far out that rounding hides the hump's shape, its height is all of the total's digits.
        remote = np.abs(peak) > 1e10
        total = np.where(remote & (top > 1e6), np.fmax(hump.log_total, top), hump.log_total)
        return _unless(clear | remote, total, any_shape, (low, high, *members))

    def any_shape(*members: Real) -> Real:
        return Lattice(log_kernel, *members).log_total

    allowance = _ALLOWANCE.get()
    outermost = _ALLOWANCE.set(allowance or [_NESTED_SUMS])
    try:
        return in_batches(short, low, high, *arguments)
    finally:
        _ALLOWANCE.reset(outermost)


def _unless(
    done: Real, result: Real, otherwise: Callable[..., Real], members: Sequence[Real]
) -> Real:
    done, result = (np.array(a) for a in np.broadcast_arrays(done, result, members[0])[:2])
    if not done.all():
        result[~done] = otherwise(*(member[~done] for member in members))
    return result
