"""The discrete families of the table of integrals."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from conjsym.runtime.distributions.finite import Finite, in_front
from conjsym.runtime.distributions.univariate import Counts, Distribution, on_counts
from conjsym.runtime.quadrature.lattice import Lattice
from conjsym.runtime.special import beta_below, gamma_tail, log_binomial, log_poisson, log_ways
from conjsym.runtime.values import Real, as_floats, everywhere, quietly, where


@quietly
def _poisson_draws(rate: Real, shape: Any, rng: Any) -> Real:
    """NumPy refuses a rate above 9e18, and older ones lose the variance well before that."""
    usual = np.less(rate, 1e13)
    if np.all(usual):
        return rng.poisson(rate, shape)
    counts = rng.poisson(np.where(usual, rate, 0), shape)
    vast = np.round(rate * (1 + rng.standard_normal(np.shape(counts)) / np.sqrt(rate)))
    return where(usual, counts, vast)


@dataclass
class Poisson(Counts):
    rate: Real

    def support(self) -> tuple[Real, Real]:
        return 0.0, np.inf

    @quietly
    def logpdf(self, x: Real) -> Real:
        x = as_floats(x)
        return on_counts(x, log_poisson(x, self.rate))

    def cdf(self, x: Real) -> Real:
        return where(np.less(x, 0), 0.0, gamma_tail(np.floor(x) + 1, self.rate, upper=True))

    def sf(self, x: Real) -> Real:
        return where(np.less(x, 0), 1.0, gamma_tail(np.floor(x) + 1, self.rate, upper=False))

    def mean(self) -> Real:
        return self.rate

    def var(self) -> Real:
        return self.rate

    def _draw(self, shape: Any, rng: Any) -> Real:
        return _poisson_draws(self.rate, shape, rng)


@dataclass
class NegativeBinomial(Counts):
    """Failures before the r-th success, given the odds of a failure."""

    r: Real
    odds: Real

    def support(self) -> tuple[Real, Real]:
        return 0.0, np.inf

    @quietly
    def logpdf(self, x: Real) -> Real:
        x = as_floats(x)
        ways, against = log_ways(self.r, x), np.divide(1, self.odds)
        height = ways - self.r * np.log1p(self.odds) - scipy.special.xlog1py(x, against)
        if not everywhere(self.r < 1e5):
            vast = log_binomial(self.r, x, 1 / (1 + self.odds), 1 / (1 + against))
            height = where(np.minimum(self.r, x) < 1e5, height, vast - np.log1p(x / self.r))
        return on_counts(x, height)

    @quietly
    def cdf(self, x: Real) -> Real:
        return where(np.less(x, 0), 0.0, beta_below(self.r, self._past(x), np.divide(1, self.odds)))

    def sf(self, x: Real) -> Real:
        return where(np.less(x, 0), 1.0, beta_below(self._past(x), self.r, self.odds))

    def _past(self, x: Real) -> Real:
        return np.floor(np.minimum(x, 1e100)) + 1

    def mean(self) -> Real:
        return self.r * self.odds

    def var(self) -> Real:
        return self.r * self.odds * (1 + self.odds)

    def _draw(self, shape: Any, rng: Any) -> Real:
        return _poisson_draws(rng.standard_gamma(self.r, shape) * self.odds, None, rng)


@dataclass
class DiscreteUniform(Counts):
    """Each whole number from low to high is as likely as any other."""

    low: Real
    high: Real

    def support(self) -> tuple[Real, Real]:
        return self.low, self.high

    def logpdf(self, x: Real) -> Real:
        height = where(np.less_equal(x, self.high), -np.log1p(self.high - self.low), -np.inf)
        return on_counts(np.subtract(x, self.low), height)

    def cdf(self, x: Real) -> Real:
        return np.clip((np.floor(x) - self.low + 1) / (self.high - self.low + 1), 0, 1)

    def mean(self) -> Real:
        return (self.low + self.high) / 2

    def var(self) -> Real:
        return (self.high - self.low) * (self.high - self.low + 2) / 12

    def _draw(self, shape: Any, rng: Any) -> Real:
        return self.low + np.floor(rng.random(shape) * (self.high - self.low + 1))


def _log_choose(n: Real, k: Real) -> Real:
    return where(k <= n, -np.log1p(n) - scipy.special.betaln(k + 1, n - k + 1), -np.inf)


@dataclass
class Binomial(Counts):
    n: Real
    odds: Real

    def support(self) -> tuple[Real, Real]:
        return 0.0, self.n

    @quietly
    def logpdf(self, x: Real) -> Real:
        x = as_floats(x)
        chance = scipy.special.xlogy(x, self.odds) - self.n * np.log1p(self.odds)
        vast = log_binomial(x, self.n - x, self._chance(), 1 / (1 + self.odds))
        is_vast = np.minimum(x, self.n - x) > 1e5
        return on_counts(x, where(is_vast, vast, _log_choose(self.n, x) + chance))

    def cdf(self, x: Real) -> Real:
        k = np.floor(x)
        below = scipy.special.betaincc(k + 1, self.n - k, self._chance())
        return np.select([k < 0, k >= self.n], [0.0, 1.0], below)[()]

    def sf(self, x: Real) -> Real:
        k = np.floor(x)
        above = scipy.special.betainc(k + 1, self.n - k, self._chance())
        return np.select([k < 0, k >= self.n], [1.0, 0.0], above)[()]

    @quietly
    def _chance(self) -> Real:
        return 1 / (1 + np.divide(1, self.odds))

    def mean(self) -> Real:
        return self.n * self._chance()

    def var(self) -> Real:
        return self.mean() / (1 + self.odds)

    def _draw(self, shape: Any, rng: Any) -> Real:
        return rng.binomial(np.int64(self.n), self._chance(), shape)


def _beta_binomial_terms(k: Real, n: Real, a: Real, b: Real) -> list[Real]:
    return [log_ways(a, k), log_ways(b, n - k)]


@dataclass
class BetaBinomial(Counts):
    n: Real
    a: Real
    b: Real

    def support(self) -> tuple[Real, Real]:
        return 0.0, self.n

    @quietly
    def logpdf(self, x: Real) -> Real:
        x = as_floats(x)
        n, a, b = self.n, self.a, self.b
        height = sum(_beta_binomial_terms(x, n, a, b)) + scipy.special.betaln(a + b, n + 1)
        return on_counts(x, where(x <= n, height + np.log(n + a + b), -np.inf))

    def cdf(self, x: Real) -> Real:
        return self._table.cdf(x)

    def sf(self, x: Real) -> Real:
        return self._table.sf(x)

    @cached_property
    def _table(self) -> Distribution:
        if np.max(self.n) * np.size(self.mean()) > 2e6 and np.min(self.n) > 5000:
            return Lattice(_beta_binomial_terms, 0, self.n, self.n, self.a, self.b).checked()
        values = in_front(np.arange(np.max(self.n) + 1.0), np.ndim(self.mean()))
        return Finite(values, self.logpdf(values))

    def mean(self) -> Real:
        return self.n * self.a / (self.a + self.b)

    def var(self) -> Real:
        total = self.a + self.b
        return self.mean() * self.b / total * (total + self.n) / (total + 1)

    def _draw(self, shape: Any, rng: Any) -> Real:
        return rng.binomial(np.int64(self.n), rng.beta(self.a, self.b, shape))
