"""The gamma distribution, its powers and its logarithm."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from conjsym.runtime.distributions.univariate import Distribution, Log, Power
from conjsym.runtime.special import gamma_tail, log_poisson
from conjsym.runtime.values import Real, everywhere, quietly, where


def far_tail(direct: Real, log_front: Real, term: Callable[[int], tuple[Real, Real]]) -> Real:
    """log of a tail. Where it underflows, front / (b0 + a1/(b1 + ...)) converges at once."""
    if np.all(direct > 1e-280):
        return np.log(direct)
    fraction = term(40)[1]
    for k in range(40, 0, -1):
        fraction = term(k - 1)[1] + term(k)[0] / fraction
    far = (direct <= 1e-280) & np.isfinite(log_front)
    return where(far, log_front - np.log(fraction), np.log(direct))


def log_gamma_draws(k: Real, shape: Any, rng: Any) -> Real:
    """Logs of standard gamma variables. For a small k the variables themselves underflow."""
    return np.log(rng.standard_gamma(k + 1, shape)) - rng.standard_exponential(shape) / k


@dataclass
class Gamma(Distribution):
    shape: Real
    rate: Real

    def support(self) -> tuple[Real, Real]:
        return 0.0, np.inf

    @quietly
    def logpdf(self, x: Real) -> Real:
        z = np.multiply(self.rate, x)
        height = log_poisson(self.shape - 1, z)
        return where(~((z < 0) | (z == np.inf)), height + np.log(self.rate), -np.inf)

    def cdf(self, x: Real) -> Real:
        # The tail of a Poisson from 0 comes here with a shape of 0.
        return gamma_tail(self.shape + 1e-300, self.rate * np.maximum(x, 0), upper=False)

    def sf(self, x: Real) -> Real:
        return gamma_tail(self.shape, self.rate * np.maximum(x, 0), upper=True)

    def ppf(self, q: Real) -> Real:
        return self._polished(scipy.special.gammaincinv(self.shape, q) / self.rate, q)

    def isf(self, q: Real) -> Real:
        found = scipy.special.gammainccinv(self.shape, q) / self.rate
        return found if everywhere(self.shape < 1e5) else self._polished(found, np.subtract(1, q))

    def _polished(self, x: Real, below: Real) -> Real:
        """By Newton's method, where SciPy's inverse shares the fault of its lower tail."""
        if everywhere(self.shape < 1e5):
            return x
        is_far = (self.shape >= 1e5) & np.less(below, 1e-4) & np.greater(below, 0)
        with np.errstate(all="ignore"):
            for _ in range(4 * np.any(is_far)):
                tail = self.logcdf(x)
                x = where(is_far, x - (tail - np.log(below)) * np.exp(tail - self.logpdf(x)), x)
        return x

    def mean(self) -> Real:
        return self.shape / self.rate

    def var(self) -> Real:
        return self.shape / self.rate / self.rate

    def _centre(self) -> Real:
        return self.mean()

    def _draw(self, shape: Any, rng: Any) -> Real:
        return rng.standard_gamma(self.shape, shape) / self.rate

    def power(self, exponent: Real) -> Distribution:
        return _GammaPower(self, exponent)

    def log(self) -> Distribution:
        return _LogGamma(self)

    @quietly
    def logcdf(self, x: Real) -> Real:
        a, z = self.shape, self.rate * np.asarray(x)

        def term(k: int) -> tuple[Real, Real]:
            return (k // 2 * z if k % 2 == 0 else -(a + k // 2) * z), a + k

        return far_tail(self.cdf(x), self.logpdf(x) + np.log(x), term)

    @quietly
    def logsf(self, x: Real) -> Real:
        a, z = self.shape, self.rate * np.asarray(x)
        front = self.logpdf(x) + np.log(x)
        return far_tail(self.sf(x), front, lambda k: (k * (a - k), z - a + 2 * k + 1))


class _GammaPower(Power):
    def power(self, exponent: Real) -> Distribution:
        return _GammaPower(self.base, self.exponent * exponent)

    @quietly
    def mean(self) -> Real:
        return self._moment(self.exponent)

    @quietly
    def var(self) -> Real:
        square, k, shape = self._moment(2 * self.exponent), self.exponent, self.base.shape
        # For a large shape the two moments cancel, and the expansion of their ratio does not.
        far = np.maximum(shape + k, 1)  # SciPy takes a step for each unit below 0
        spread = k**2 * scipy.special.polygamma(1, far) + k**4 / (6 * far**3)
        variance = where(
            shape > 1e4 * (1 + k**2), self.mean() ** 2 * np.expm1(spread), square - self.mean() ** 2
        )
        return where(square < np.inf, variance, np.inf)

    def _moment(self, k: Real) -> Real:
        shape = self.base.shape
        rising = np.log(scipy.special.poch(shape, k))
        in_logs = scipy.special.gammaln(shape + k) - scipy.special.gammaln(shape)
        moment = np.exp(where(np.abs(rising) < 700, rising, in_logs) - k * np.log(self.base.rate))
        return where(shape + k > 0, moment, np.inf)


class InverseGamma(_GammaPower):
    def __init__(self, shape: Real, scale: Real) -> None:
        super().__init__(Gamma(shape, scale), -1.0)


class _LogGamma(Log):
    def mean(self) -> Real:
        return scipy.special.digamma(self.base.shape) - np.log(self.base.rate)

    def var(self) -> Real:
        return scipy.special.polygamma(1, self.base.shape) + np.zeros_like(self.base.rate)
