"""Shares that add up to 1, and counts drawn with them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from conjsym.runtime.conditions import is_shares
from conjsym.runtime.distributions.beta import Beta
from conjsym.runtime.distributions.gamma import log_gamma_draws
from conjsym.runtime.distributions.multivariate import ArrayDistribution, leading_shape
from conjsym.runtime.special import log_ways
from conjsym.runtime.values import Real, where


@dataclass
class Dirichlet(ArrayDistribution):
    concentration: Real

    def _by_entry(self) -> Beta | None:
        a = self.concentration
        return Beta(a, a.sum(axis=-1, keepdims=True) - a) if a.shape[-1] > 1 else None

    def logpdf(self, x: Real) -> Real:
        a = self.concentration
        heights = scipy.special.xlogy(a - 1, x) - scipy.special.gammaln(a)
        return where(
            is_shares(np.asarray(x)), heights.sum(-1) + scipy.special.gammaln(a.sum(-1)), -np.inf
        )

    def mean(self) -> Real:
        return self.concentration / self.concentration.sum(axis=-1, keepdims=True)

    def _draw(self, shape: Any, rng: Any) -> Real:
        a, shape = self.concentration, (*leading_shape(shape), self.concentration.shape[-1])
        if a.min() >= 0.1:
            gammas = rng.standard_gamma(a, shape)
            return gammas / gammas.sum(axis=-1, keepdims=True)
        return scipy.special.softmax(log_gamma_draws(a, shape, rng), axis=-1)


@dataclass
class Multinomial(ArrayDistribution):
    weights: Real
    trials: Real

    def _draw(self, shape: Any, rng: Any) -> Real:
        shares = self.weights / self.weights.sum(axis=-1, keepdims=True)
        return rng.multinomial(np.int64(self.trials), shares, shape)


@dataclass
class DirichletMultinomial(ArrayDistribution):
    """Counts of a given total, with their shares integrated out."""

    concentration: Real

    def logpdf(self, x: Real) -> Real:
        each = log_ways(self.concentration, x).sum(axis=-1)
        return each - log_ways(self.concentration.sum(axis=-1), x.sum(axis=-1))
