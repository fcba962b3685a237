"""What every distribution of one number offers, and its monotone changes of variable."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy

from conjsym.runtime.conditions import is_count
from conjsym.runtime.distributions.expectation import Nodes, expect
from conjsym.runtime.distributions.roots import first_float, first_whole
from conjsym.runtime.special import log_difference
from conjsym.runtime.values import Floats, Real, as_floats, generator_of, quietly, where


class Distribution:
    """A distribution of one number, with the methods of a frozen one in scipy.stats."""

    rank = 0  # the axes of one draw
    discrete = False
    is_vectorized = True  # if not, a batch must be made of its members' own distributions
    has_atoms = False  # whether any one value may have a positive probability
    error: Real = 0.0  # the standard error of a normalizer that came from draws

    @property
    def batch(self) -> tuple[int, ...]:
        return np.shape(self._centre())

    def affine(self, shift: Real, scale: Real = 1.0) -> Distribution:
        """That of shift + scale * X."""
        return Affine(self, shift, scale)

    def power(self, exponent: Real) -> Distribution:
        return Power(self, exponent)

    def sqrt(self) -> Distribution:
        return self.power(0.5)

    def exceeds(self, value: Real, or_equals: bool = False) -> Distribution:
        """That of the bracket [X > value], or [X >= value]."""
        return _Indicator(self.sf(np.nextafter(value, -np.inf) if or_equals else value))

    def exp(self) -> Distribution:
        return Exp(self)

    def log(self) -> Distribution:
        return Log(self)

    def support(self) -> tuple[Floats, Floats]:
        raise NotImplementedError

    def logpdf(self, x: Real) -> Floats:
        raise NotImplementedError

    def cdf(self, x: Real) -> Floats:
        raise NotImplementedError

    def sf(self, x: Real) -> Floats:
        return 1 - self.cdf(x)

    def pdf(self, x: Real) -> Floats:
        return np.exp(self.logpdf(x))

    if TYPE_CHECKING:  # a discrete one has these

        def pmf(self, x: Real) -> Floats: ...
        def logpmf(self, x: Real) -> Floats: ...

    @quietly
    def logcdf(self, x: Real) -> Floats:
        return np.log(self.cdf(x))

    @quietly
    def logsf(self, x: Real) -> Floats:
        return np.log(self.sf(x))

    @quietly
    def ppf(self, q: Real) -> Floats:
        q = np.asarray(q)
        return quantile_or_end(
            q, self._first(lambda x: self.cdf(x) / q - (1 - 1e-14)), *self.support()
        )

    @quietly
    def isf(self, q: Real) -> Floats:
        q = np.asarray(q)
        found = self._first(lambda x: (1 + 1e-14) - self.sf(x) / q)
        return quantile_or_end(q, found, *reversed(self.support()))

    def _first(self, excess: Callable[[Real], Real]) -> Real:
        """The least point at which a rising function is not negative."""
        return first_float(excess, self._centre(), *self.support())

    def median(self) -> Floats:
        return self.ppf(0.5)

    def interval(self, confidence: float) -> tuple[Floats, Floats]:
        """The equal-tailed interval."""
        if not 0 <= confidence <= 1:
            raise ValueError(f"an interval's level lies between 0 and 1, not {confidence}")
        tail = (1 - confidence) / 2
        return self.ppf(tail), self.isf(tail)

    def mean(self) -> Floats:
        # From just below the centre, so that the error is a share of the spread, down to rounding.
        centre = np.nan_to_num(self._centre(), posinf=0, neginf=0)
        origin = centre - 1e-9 * np.abs(centre)
        return origin + expect(lambda pick: pick(self) - origin, np.ndim(centre))

    @quietly
    def var(self) -> Floats:
        mean = self.mean()
        floor = (1e-10 * mean) ** 2  # no rule can settle a spread that is mostly rounding
        spread = expect(lambda pick: (pick(self) - mean) ** 2 + floor, np.ndim(mean))
        return where(np.isfinite(mean), np.maximum(spread - floor, 0), np.abs(mean))

    def std(self) -> Floats:
        return np.sqrt(self.var())

    def rvs(self, size: Any = None, random_state: Any = None) -> Floats:
        shape = self.batch if size is None else size
        return self._draw(None if shape == () else shape, generator_of(random_state))

    def _draw(self, shape: Any, rng: Any) -> Real:
        return self.ppf(rng.random(shape))

    def _over_components(self, of: Callable[[Any], Real]) -> Real:
        """The average over a mixture's components, of which this has just the one."""
        return of(self)

    def _by_entry(self) -> Distribution | None:
        """Itself as a batch of numbers whose cdf and quantiles are quick, if they are."""
        return self

    def _centre(self) -> Real:
        """Any point well inside the bulk."""
        return self.ppf(0.5)

    def _nodes(self, level: int, ndim: int) -> Nodes:
        """The tanh-sinh rule over quantiles, on an axis in front of ndim others."""
        step = 0.25 / 2**level
        t = np.arange(step / 2, 6, step)
        z = np.pi * np.sinh(t)
        log_weights = np.log(np.pi * step * np.cosh(t)) - z - 2 * np.log1p(np.exp(-z))
        probes = [1e-80, 1e-160]
        shape = (-1,) + (1,) * ndim
        tails = np.append(scipy.special.expit(-z), probes).reshape(shape)
        log_weights = np.tile(np.append(log_weights, np.log(probes)), 2).reshape(shape)
        rim = np.tile(np.append(0 * t, [1, 2]), 2).reshape(shape)
        return Nodes(np.concatenate([self.ppf(tails), self.isf(tails)]), log_weights, rim)

    def _inner_nodes(self, level: int, ndim: int) -> Nodes:
        """The same rule, but with no node that rounding has put on a bound."""
        return self._nodes(level, ndim)

    @quietly
    def log_mass(self, low: Real, high: Real) -> Floats:
        """log P(low < X <= high), from whichever tail is smaller."""
        is_upper = self.cdf(low) > 0.5
        larger = where(is_upper, self.logsf(low), self.logcdf(high))
        smaller = where(is_upper, self.logsf(high), self.logcdf(low))
        return log_difference(larger, np.minimum(smaller, larger))  # rounding may turn them round


class Discrete(Distribution):
    """Its density is a mass function."""

    discrete = has_atoms = True

    def shifted(self, shift: Real) -> Distribution:
        return _ShiftedCounts(self, shift, 1.0)

    def pmf(self, x: Real) -> Floats:
        return self.pdf(x)

    def logpmf(self, x: Real) -> Floats:
        return self.logpdf(x)

    def _first(self, excess: Callable[[Real], Real]) -> Real:
        return first_whole(excess, self._centre(), *self.support())


class Counts(Discrete):
    """On a run of whole numbers, with tails that are light enough to sum."""

    def _centre(self) -> Real:
        return np.round(self.mean())

    def _nodes(self, level: int, ndim: int) -> Nodes:
        first, last = self.ppf(1e-17), self.isf(1e-17)
        if np.max(last - first) > 1e5:  # so many that they are as good as continuous
            return super()._nodes(level, ndim)
        points = first + np.arange(np.max(last - first) + 1).reshape((-1,) + (1,) * ndim)
        return Nodes(points, self.logpdf(points), 0)


@dataclass
class _Indicator(Counts):
    chance: Real

    def support(self) -> tuple[Real, Real]:
        return 0.0, 1.0

    @quietly
    def logpdf(self, x: Real) -> Real:
        return np.log(self.cdf(x) * np.equal(x, 0) + self.chance * np.equal(x, 1))

    def cdf(self, x: Real) -> Real:
        return 1 - self.sf(x)

    def sf(self, x: Real) -> Real:
        return np.less(x, 0) + self.chance * (np.less(x, 1) & np.greater_equal(x, 0))

    def mean(self) -> Real:
        return self.chance

    def var(self) -> Real:
        return self.chance * (1 - self.chance)


def on_counts(x: Real, log_mass: Real) -> Real:
    return where(is_count(x) & (x < np.inf), log_mass, -np.inf)


def quantile_or_end(q: Real, inside: Real, at_zero: Real, at_one: Real) -> Real:
    return np.select([(q > 0) & (q < 1), q == 0, q == 1], [inside, at_zero, at_one], np.nan)[()]


@quietly
def off_the_bounds(law: Distribution, nodes: Nodes) -> Nodes:
    """A probe that moves inside takes the mass of the tail beyond its new place."""
    (points, log_weights, rim), (low, high) = nodes, law.support()
    for end, inward, tail in ((low, 1, law.logcdf), (high, -1, law.logsf)):
        gap = np.maximum(np.spacing(np.abs(end)), 1e-300) * np.where(rim == 1, 2.0**20, 1)
        moved = inward * (points - end) < gap
        points = np.where(moved, end + inward * gap, points)
        log_weights = np.where(moved & (rim > 0), tail(points), log_weights)
    return Nodes(points, log_weights, rim)


@dataclass
class Mapped(Distribution):
    """The distribution of forward(base)."""

    base: Any

    def _forward(self, u: Real) -> Real:
        raise NotImplementedError

    def _backward(self, x: Real) -> tuple[Real, Real]:
        """u, and log |du/dx|."""
        raise NotImplementedError

    def _rising(self) -> Any:
        return True

    def _by_entry(self) -> Distribution | None:
        """A change of variable gives a density, which misses any atom."""
        smooth = self.base._by_entry() and (self.discrete or not self.base.has_atoms)
        return self if smooth else None

    def _either(self, if_rising: Any, if_falling: Any, at: Real) -> Real:
        """In a batch, the map may rise for some members and fall for others."""
        rising = self._rising()
        if np.ndim(rising):
            return where(rising, if_rising(at), if_falling(at))
        return if_rising(at) if rising else if_falling(at)

    @quietly
    def support(self) -> tuple[Real, Real]:
        low, high = (self._forward(as_floats(end)) for end in self.base.support())
        return where(self._rising(), low, high), where(self._rising(), high, low)

    @quietly
    def logpdf(self, x: Real) -> Real:
        x = as_floats(x)
        u, log_slope = self._backward(x)
        height = self.base.logpdf(u) + log_slope
        return where(~np.isnan(height) | np.isnan(x), height, -np.inf)

    def _preimage(self, x: Real) -> Real:
        return self._backward(np.clip(x, *self.support()))[0]

    @quietly
    def cdf(self, x: Real) -> Real:
        return self._either(self.base.cdf, self.base.sf, self._preimage(x))

    @quietly
    def sf(self, x: Real) -> Real:
        return self._either(self.base.sf, self.base.cdf, self._preimage(x))

    @quietly
    def logcdf(self, x: Real) -> Real:
        return self._either(self.base.logcdf, self.base.logsf, self._preimage(x))

    @quietly
    def logsf(self, x: Real) -> Real:
        return self._either(self.base.logsf, self.base.logcdf, self._preimage(x))

    @quietly
    def ppf(self, q: Real) -> Real:
        return self._forward(self._either(self.base.ppf, self.base.isf, q))

    @quietly
    def isf(self, q: Real) -> Real:
        return self._forward(self._either(self.base.isf, self.base.ppf, q))

    def _centre(self) -> Real:
        return self._forward(self.base._centre())

    @quietly
    def _draw(self, shape: Any, rng: Any) -> Real:
        return self._forward(self.base._draw(shape, rng))

    def _nodes(self, level: int, ndim: int) -> Nodes:
        nodes: Nodes = self.base._nodes(level, ndim)
        return nodes._replace(points=self._forward(nodes.points))

    def _inner_nodes(self, level: int, ndim: int) -> Nodes:
        nodes: Nodes = self.base._inner_nodes(level, ndim)
        return nodes._replace(points=self._forward(nodes.points))


@dataclass
class Affine(Mapped):
    """shift + scale * base."""

    shift: Real
    scale: Real

    def _forward(self, u: Real) -> Real:
        return self.shift + self.scale * u

    def _backward(self, x: Real) -> tuple[Real, Real]:
        return (x - self.shift) / self.scale, -np.log(np.abs(self.scale))

    def _preimage(self, x: Real) -> Real:
        return np.subtract(x, self.shift) / self.scale  # a clipped end would hold some mass

    def _rising(self) -> Any:
        return self.scale > 0

    def mean(self) -> Real:
        return self._forward(self.base.mean())

    def var(self) -> Real:
        return self.scale**2 * self.base.var() + np.zeros_like(self.shift)


class _ShiftedCounts(Affine, Discrete):
    """Counts that start elsewhere than at 0."""


@dataclass
class Power(Mapped):
    """base ** exponent."""

    exponent: Real

    def _forward(self, u: Real) -> Real:
        return np.power(u, self.exponent)

    def _backward(self, x: Real) -> tuple[Real, Real]:
        root = 1 / self.exponent
        return x**root, np.log(np.abs(root)) + (root - 1) * np.log(x)

    def _rising(self) -> Any:
        return self.exponent > 0


@dataclass
class Monotone(Mapped):
    """Any rising or falling function of the base. Its inverse is found by search."""

    function: Callable[[Real], Real]
    rises: bool

    @quietly
    def _forward(self, u: Real) -> Real:
        return self.function(u)

    def _rising(self) -> Any:
        return self.rises

    def _backward(self, x: Real) -> tuple[Real, Real]:
        size = where(np.isfinite(x) & (x != 0), np.abs(x), 1.0)
        way, centre = (1 if self.rises else -1), self.base._centre()
        u = first_float(
            lambda u: way * (self.function(u) - x) / size, centre + 0 * x, *self.base.support()
        )
        step = 1e-6 * where(u == 0, 1.0, np.abs(u))
        return u, -np.log(np.abs(self.function(u + step) - self.function(u - step)) / (2 * step))


class Exp(Mapped):
    def _forward(self, u: Real) -> Real:
        return np.exp(u)

    def _backward(self, x: Real) -> tuple[Real, Real]:
        return np.log(x), -np.log(x)


class Log(Mapped):
    def _forward(self, u: Real) -> Real:
        return np.log(u)

    def _backward(self, x: Real) -> tuple[Real, Real]:
        return np.exp(x), x


@dataclass
class HeavyTailed(Mapped):
    """The base, whose variance, and perhaps mean, are known to be infinite or undefined."""

    variance: float
    expectation: float | None = None

    def _forward(self, u: Real) -> Real:
        return u

    def _backward(self, x: Real) -> tuple[Real, Real]:
        return x, 0.0

    def mean(self) -> Real:
        if self.expectation is None:
            return self.base.mean()
        return np.full(np.shape(self._centre()), self.expectation)[()]

    def var(self) -> Real:
        return np.full(np.shape(self._centre()), self.variance)[()]
