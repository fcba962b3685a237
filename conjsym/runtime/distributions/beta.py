"""The beta distribution, its odds and their logarithm."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from conjsym.runtime.distributions.expectation import Nodes
from conjsym.runtime.distributions.gamma import far_tail, log_gamma_draws
from conjsym.runtime.distributions.univariate import Distribution, Log, off_the_bounds
from conjsym.runtime.special import beta_below, beta_quantile, log_binomial
from conjsym.runtime.values import Real, everywhere, quietly, where


@dataclass
class Beta(Distribution):
    a: Real
    b: Real

    def support(self) -> tuple[Real, Real]:
        return 0.0, 1.0

    @quietly
    def logpdf(self, x: Real) -> Real:
        x = np.asarray(x, float)
        height = scipy.special.xlogy(self.a - 1, x) + scipy.special.xlog1py(self.b - 1, -x)
        height = height - scipy.special.betaln(self.a, self.b)
        if not everywhere(is_small := (self.a < 1e5) | (self.b < 1e5)):
            counts = log_binomial(self.a - 1, self.b - 1, x, 1 - x)
            height = where(is_small, height, counts + np.log(self.a + self.b - 1))
        return where(~((x < 0) | (x > 1)), height, -np.inf)

    def cdf(self, x: Real) -> Real:
        return scipy.special.betainc(self.a, self.b, np.clip(x, 0, 1))

    def sf(self, x: Real) -> Real:
        return scipy.special.betaincc(self.a, self.b, np.clip(x, 0, 1))

    def ppf(self, q: Real) -> Real:
        return beta_quantile(self.a, self.b, q)

    def isf(self, q: Real) -> Real:
        return beta_quantile(self.a, self.b, q, from_above=True)

    def mean(self) -> Real:
        return self.a / (self.a + self.b)

    def var(self) -> Real:
        return self.a * self.b / (self.a + self.b) ** 2 / (self.a + self.b + 1)

    def _centre(self) -> Real:
        return np.minimum(self.mean(), 1 - 1e-16)

    def _draw(self, shape: Any, rng: Any) -> Real:
        return rng.beta(self.a, self.b, shape)

    def _inner_nodes(self, level: int, ndim: int) -> Nodes:
        return off_the_bounds(self, self._nodes(level, ndim))

    @quietly
    def logcdf(self, x: Real) -> Real:
        a, b, x = self.a, self.b, np.asarray(x, float)

        def term(k: int) -> tuple[Real, Real]:
            m = k // 2
            above = m * (b - m) if k % 2 == 0 else -(a + m) * (a + b + m)
            return above * x / ((a + k - 1) * (a + k)), 1.0

        return far_tail(self.cdf(x), self.logpdf(x) + np.log(x * (1 - x) / a), term)

    @quietly
    def logsf(self, x: Real) -> Real:
        sf = self.sf(x)
        return where(sf > 1e-280, np.log(sf), Beta(self.b, self.a).logcdf(np.subtract(1, x)))


@dataclass
class BetaPrime(Distribution):
    """The odds of a Beta(a, b) variable."""

    a: Real
    b: Real

    def support(self) -> tuple[Real, Real]:
        return 0.0, np.inf

    @quietly
    def logpdf(self, x: Real) -> Real:
        x = np.asarray(x, float)
        height = scipy.special.xlogy(self.a - 1, x) - (self.a + self.b) * np.log1p(x)
        outside = (x < 0) | (x == np.inf)
        return where(~outside, height - scipy.special.betaln(self.a, self.b), -np.inf)

    @quietly
    def cdf(self, x: Real) -> Real:
        return beta_below(self.a, self.b, np.maximum(x, 0.0))

    @quietly
    def sf(self, x: Real) -> Real:
        return BetaPrime(self.b, self.a).cdf(1 / np.maximum(x, 0.0))

    @quietly
    def ppf(self, q: Real) -> Real:
        share = beta_quantile(self.a, self.b, q)
        return share / beta_quantile(self.b, self.a, q, from_above=True)

    @quietly
    def isf(self, q: Real) -> Real:
        return 1 / BetaPrime(self.b, self.a).ppf(q)

    @quietly
    def mean(self) -> Real:
        return self.a / np.maximum(self.b - 1, 0)

    @quietly
    def var(self) -> Real:
        spread = self.mean() ** 2 * (self.a + self.b - 1) / self.a / (self.b - 2)
        return where(self.b > 2, spread, np.inf)

    def _centre(self) -> Real:
        return self.a / self.b

    @quietly
    def _draw(self, shape: Any, rng: Any) -> Real:
        return np.exp(self._draw_log(shape, rng))

    def log(self) -> Distribution:
        return _LogOdds(self)

    def _draw_log(self, shape: Any, rng: Any) -> Real:
        return log_gamma_draws(self.a, shape, rng) - log_gamma_draws(self.b, shape, rng)


class _LogOdds(Log):
    def mean(self) -> Real:
        return scipy.special.digamma(self.base.a) - scipy.special.digamma(self.base.b)

    def var(self) -> Real:
        return scipy.special.polygamma(1, self.base.a) + scipy.special.polygamma(1, self.base.b)

    def _draw(self, shape: Any, rng: Any) -> Real:
        return self.base._draw_log(shape, rng)
