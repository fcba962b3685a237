"""The multivariate normal and Student distributions."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy

from conjsym.runtime.distributions.multivariate import ArrayDistribution, leading_shape
from conjsym.runtime.distributions.normal import Normal, StudentT
from conjsym.runtime.least_squares import pooled
from conjsym.runtime.linear_algebra import (
    lift,
    log_diagonal,
    matvec,
    solve_triangular,
    squared_length,
    upper_root,
)
from conjsym.runtime.values import Real


@dataclass
class MultiNormal(ArrayDistribution):
    """Its precision is weight * R'R for the root R; if inverted, its covariance is RR'/weight."""

    loc: Real
    root: Real
    weight: Real = 1.0
    inverted: bool = False

    @classmethod
    def by_covariance(cls, loc: Real, covariance: Real, weight: Real = 1.0) -> Self:
        return cls(loc, np.linalg.cholesky(covariance), weight, inverted=True)

    @classmethod
    def by_precision(cls, loc: Real, precision: Real, weight: Real = 1.0) -> Self:
        return cls(loc, upper_root(precision), weight)

    def with_noise(self, covariance: Real) -> MultiNormal:
        """That of the sum with an independent normal vector of mean 0."""
        root = pooled(self._factor.mT, upper_root(covariance), weights=(1 / self.weight, 1))
        return MultiNormal(self.loc, root.mT, inverted=True)

    def _distance(self, x: Real) -> Real:
        gap = np.asarray(x) - self.loc
        white = (
            solve_triangular(self.root, gap, lower=True)
            if self.inverted
            else matvec(self.root, gap)
        )
        return self.weight * squared_length(white)

    def _log_volume(self) -> Real:
        log_root = log_diagonal(self.root) * (1 if self.inverted else -1)
        return log_root - self.root.shape[-1] * np.log(self.weight) / 2

    def logpdf(self, x: Real) -> Real:
        return (
            -(self._distance(x) + self.root.shape[-1] * np.log(2 * np.pi)) / 2 - self._log_volume()
        )

    def mean(self) -> Real:
        return self.loc + np.zeros(self.root.shape[:-1]) + 0 * lift(self.weight)

    @cached_property
    def _factor(self) -> Real:
        return self.root if self.inverted else np.linalg.inv(self.root)

    def cov(self) -> Real:
        return self._factor @ self._factor.mT / lift(self.weight, 2)

    def var(self) -> Real:
        return squared_length(self._factor) / lift(self.weight)

    def _by_entry(self) -> Normal:
        return Normal(self.loc, self.std())

    def _draw(self, shape: Any, rng: Any) -> Real:
        noise = rng.standard_normal((*leading_shape(shape), self.root.shape[-1]))
        coloured = (
            matvec(self.root, noise)
            if self.inverted
            else solve_triangular(self.root, noise, lower=False)
        )
        return self.loc + coloured / lift(np.sqrt(self.weight))

    def dot(self, weights: Real) -> Normal:
        """That of a weighted sum of the entries."""
        spread = squared_length(matvec(self._factor.mT, weights)) / self.weight
        return Normal(np.vecdot(self.loc, weights), np.sqrt(spread))

    def part(self, index: Any) -> Any:
        if isinstance(index, int):
            return Normal(self.loc[..., index][()], self.std()[..., index][()])
        return MultiNormal.by_covariance(self.loc[..., index], self.cov()[..., index, index])


@dataclass
class MultiStudent(ArrayDistribution):
    """The multivariate t with the location and scale of this normal."""

    df: Real
    normal: MultiNormal

    def logpdf(self, x: Real) -> Real:
        half = self.normal.root.shape[-1] / 2
        front = scipy.special.gammaln(half) - scipy.special.betaln(self.df / 2, half)
        front = front - half * np.log(np.pi * self.df) - self.normal._log_volume()
        return front - (self.df / 2 + half) * np.log1p(self.normal._distance(x) / self.df)

    def _by_entry(self) -> StudentT:
        return StudentT(lift(self.df), self.normal.loc, self.normal.std())

    def mean(self) -> Real:
        return self.normal.loc + lift(StudentT(self.df, 0.0, 1.0).mean())

    def cov(self) -> Real:
        return self.normal.cov() * lift(StudentT(self.df, 0.0, 1.0).var(), 2)

    def _centre(self) -> Real:
        return self.normal.mean()

    def _draw(self, shape: Any, rng: Any) -> Real:
        stretch = lift(np.sqrt(self.df / rng.chisquare(self.df, shape)))
        return self.normal.loc + stretch * (self.normal._draw(shape, rng) - self.normal.loc)

    def _of_normal(self, normal: Any) -> Any:
        if normal.rank:
            return MultiStudent(self.df, normal)
        return StudentT(self.df, normal.loc, normal.scale)

    def dot(self, weights: Real) -> Any:
        return self._of_normal(self.normal.dot(weights))

    def part(self, index: Any) -> Any:
        return self._of_normal(self.normal.part(index))
