"""The normal, log-normal and Student distributions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from conjsym.runtime.distributions.beta import Beta
from conjsym.runtime.distributions.univariate import Distribution, Exp, HeavyTailed
from conjsym.runtime.values import Real, everywhere, quietly, where


@dataclass
class Normal(Distribution):
    loc: Real
    scale: Real

    def support(self) -> tuple[Real, Real]:
        return -np.inf, np.inf

    def logpdf(self, x: Real) -> Real:
        z = np.subtract(x, self.loc) / self.scale
        return -z * z / 2 - np.log(self.scale * (2 * np.pi) ** 0.5)

    def cdf(self, x: Real) -> Real:
        return scipy.special.ndtr(np.subtract(x, self.loc) / self.scale)

    def sf(self, x: Real) -> Real:
        return scipy.special.ndtr(np.subtract(self.loc, x) / self.scale)

    def ppf(self, q: Real) -> Real:
        return self.loc + self.scale * scipy.special.ndtri(q)

    def isf(self, q: Real) -> Real:
        return self.loc - self.scale * scipy.special.ndtri(q)

    def mean(self) -> Real:
        return self.loc + np.zeros_like(self.scale)

    def var(self) -> Real:
        return self.scale**2 + np.zeros_like(self.loc)

    def _centre(self) -> Real:
        return self.mean()

    def _draw(self, shape: Any, rng: Any) -> Real:
        return self.loc + self.scale * rng.standard_normal(shape)

    def exp(self) -> Distribution:
        return _LogNormal(self)

    @quietly
    def logcdf(self, x: Real) -> Real:
        return scipy.special.log_ndtr(np.subtract(x, self.loc) / self.scale)

    @quietly
    def logsf(self, x: Real) -> Real:
        return scipy.special.log_ndtr(np.subtract(self.loc, x) / self.scale)


class _LogNormal(Exp):
    @quietly
    def mean(self) -> Real:
        return np.exp(self.base.loc + self.base.scale**2 / 2)

    @quietly
    def var(self) -> Real:
        return self.mean() ** 2 * np.expm1(self.base.scale**2)


@dataclass
class StudentT(Distribution):
    df: Real
    loc: Real
    scale: Real

    def support(self) -> tuple[Real, Real]:
        return -np.inf, np.inf

    def logpdf(self, x: Real) -> Real:
        half, width = 0.5 * self.df, self.scale * np.sqrt(self.df)
        z, front = np.subtract(x, self.loc) / width, scipy.special.poch(half, 0.5) / width
        return np.log(front / np.pi**0.5) - (half + 0.5) * np.log1p(z * z)

    def cdf(self, x: Real) -> Real:
        return scipy.special.stdtr(self.df, np.subtract(x, self.loc) / self.scale)

    def sf(self, x: Real) -> Real:
        return scipy.special.stdtr(self.df, np.subtract(self.loc, x) / self.scale)

    def logcdf(self, x: Real) -> Real:
        return self._log_tail(self.cdf(x), x)

    def logsf(self, x: Real) -> Real:
        return self._log_tail(self.sf(x), x)

    @quietly
    def _log_tail(self, tail: Real, x: Real) -> Real:
        """Where it underflows, it is half of a beta's."""
        if everywhere((tail > 1e-280) | np.isinf(x)):
            return np.log(tail)
        share = 1 / (1 + (np.subtract(x, self.loc) / self.scale) ** 2 / self.df)
        return where(tail > 1e-280, np.log(tail), Beta(self.df / 2, 0.5).logcdf(share) - np.log(2))

    def ppf(self, q: Real) -> Real:
        return self.loc + self.scale * self._standard_quantile(q)

    def isf(self, q: Real) -> Real:
        return self.loc - self.scale * self._standard_quantile(q)

    def _standard_quantile(self, q: Real) -> Real:
        # stdtrit gets the sign wrong at 0 and where it overflows. Older ones give nan at 0 and 1.
        inside = np.not_equal(q, 0) & np.not_equal(q, 1)
        size = where(inside, scipy.special.stdtrit(self.df, q), np.full(np.shape(self.df), np.inf))
        return np.copysign(size, np.subtract(q, 0.5))

    def mean(self) -> Real:
        return where(self.df > 1, self._centre(), np.nan)

    @quietly
    def var(self) -> Real:
        return self.scale**2 * self.df / np.maximum(self.df - 2, 0) + 0 * self.mean()

    def _centre(self) -> Real:
        return self.loc + np.zeros_like(self.scale * self.df)

    def _draw(self, shape: Any, rng: Any) -> Real:
        return self.loc + self.scale * rng.standard_t(self.df, shape)

    def affine(self, shift: Real, scale: Real = 1.0) -> Distribution:
        return StudentT(self.df, shift + scale * self.loc, abs(scale) * self.scale)

    def exp(self) -> Distribution:
        return HeavyTailed(Exp(self), np.inf, np.inf)
