"""Exponential and power laws between any two bounds."""

from dataclasses import dataclass

import numpy as np

from conjsym.runtime.distributions.expectation import Nodes
from conjsym.runtime.distributions.univariate import Distribution, Exp, off_the_bounds
from conjsym.runtime.special import log_exprel
from conjsym.runtime.values import Real, everywhere, quietly, where


@dataclass
class Exponential(Distribution):
    """The density e^(-rate*x) between two bounds. The rate may have either sign, or be 0."""

    rate: Real
    low: Real = 0.0
    high: Real = np.inf

    def support(self) -> tuple[Real, Real]:
        return self.low, self.high

    def _log_span(self, low: Real, high: Real) -> Real:
        """log of the kernel's integral, which is 1 high at the end it leans on."""
        decay, width = np.abs(self.rate), np.subtract(high, low)
        depth = where(self.rate > 0, low - self.low, self.high - high)
        if not width.ndim and width == np.inf:
            return -np.log(decay) - decay * depth
        finite = np.log(width) + log_exprel(-decay * width)
        span = where(width < np.inf, finite, -np.log(decay)) - decay * depth
        return where(width > 0, span, -np.inf)

    @quietly
    def logpdf(self, x: Real) -> Real:
        x = np.asarray(x, float)
        height = -self.rate * (x - self._anchor()) - self._log_span(self.low, self.high)
        return where(~((x < self.low) | (x > self.high)), height, -np.inf)

    @quietly
    def cdf(self, x: Real) -> Real:
        below = self._log_span(self.low, np.clip(x, self.low, self.high))
        return np.exp(below - self._log_span(self.low, self.high))

    def sf(self, x: Real) -> Real:
        return Exponential(-self.rate, -self.high, -self.low).cdf(np.negative(x))

    def ppf(self, q: Real) -> Real:
        return self._quantile(np.asarray(q), np.subtract(1, q))

    def isf(self, q: Real) -> Real:
        return self._quantile(np.subtract(1, q), np.asarray(q))

    def _inner_nodes(self, level: int, ndim: int) -> Nodes:
        return off_the_bounds(self, self._nodes(level, ndim))

    def _anchor(self) -> Real:
        return where(self.rate > 0, self.low, self.high)

    @quietly
    def _quantile(self, below: Real, above: Real) -> Real:
        if everywhere(self.high == np.inf) and everywhere((below >= 0) & (above >= 0.25)):
            return self.low - np.log1p(-below) / self.rate
        if everywhere(self.high == np.inf) and everywhere((below >= 0.25) & (above >= 0)):
            return self.low - np.log(above) / self.rate
        near, far = where(self.rate > 0, below, above), where(self.rate > 0, above, below)
        decay = np.abs(self.rate) * np.subtract(self.high, self.low)
        drop = near * np.expm1(-decay)
        depth = where(drop > -0.5, np.log1p(drop), np.log(far + near * np.exp(-decay)))
        flat = self.low + below * np.subtract(self.high, self.low)
        found = where(self.rate != 0, self._anchor() - depth / self.rate, flat)
        return where((below >= 0) & (above >= 0), found, np.nan)

    @quietly
    def mean(self) -> Real:
        width = np.subtract(self.high, self.low)
        z = self.rate * width
        cut = where(width < np.inf, np.sign(z) * width / np.expm1(np.abs(z)), 0.0)
        gentle = self.low + width * (1 / 2 - z / 12 + z**3 / 720)
        return where(np.abs(z) > 1e-2, self._anchor() + width**0 / self.rate - cut, gentle)

    @quietly
    def var(self) -> Real:
        width = np.subtract(self.high, self.low)
        z = self.rate * width
        cut = where(width < np.inf, (width / (2 * np.sinh(z / 2))) ** 2, 0.0)
        gentle = width**2 * (1 / 12 - z**2 / 240 + z**4 / 6048)
        return where(np.abs(z) > 3e-2, 1 / np.square(self.rate) - cut, gentle)


class PowerLaw(Exp):
    """The density x^(exponent - 1) between two bounds: Pareto's law and its kin."""

    @quietly
    def __init__(self, exponent: Real, low: Real, high: Real) -> None:
        super().__init__(Exponential(-exponent, np.log(low), np.log(high)))
        self.low, self.high = low, high

    def support(self) -> tuple[Real, Real]:
        return self.low, self.high

    @quietly
    def mean(self) -> Real:
        return np.exp(self.base._anchor() + self._log_moment(1))

    @quietly
    def var(self) -> Real:
        base, mean = self.base, self.mean()
        one_sided = np.subtract(base.high, base.low) * np.abs(base.rate) > 40
        narrow = base.var() * (1 + 2 * np.sign(base.rate) * base.var() ** 0.5 * one_sided)
        spread = where(
            base.var() > 1e-8, np.expm1(self._log_moment(2) - 2 * self._log_moment(1)), narrow
        )
        return where(mean < np.inf, mean**2 * spread, np.inf)

    def _log_moment(self, k: int) -> Real:
        """Of the variable in units of the bound that it leans on."""
        base = self.base
        width, decay = np.subtract(base.high, base.low), np.abs(base.rate)
        tilt = where(base.rate > 0, k, -k)
        bounded = log_exprel((tilt - decay) * width) - log_exprel(-decay * width)
        return where(width < np.inf, bounded, -np.log1p(np.maximum(-tilt / decay, -1)))


class Pareto(PowerLaw):
    def __init__(self, shape: Real, minimum: Real, maximum: Real = np.inf) -> None:
        super().__init__(-shape, minimum, maximum)
