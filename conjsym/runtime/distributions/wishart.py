"""The Wishart distribution and its inverse."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from conjsym.runtime.distributions.multivariate import ArrayDistribution, leading_shape
from conjsym.runtime.linear_algebra import (
    diagonal,
    lift,
    log_det,
    log_multigamma,
    outer,
    trace_of_solution,
)
from conjsym.runtime.values import Real, quietly


def _bartlett(df: Real, size: int, shape: Any, rng: Any) -> Real:
    """A lower triangular A such that AA' is Wishart with the identity for its scale."""
    lower = np.tril(rng.standard_normal((*leading_shape(shape), size, size)), -1)
    squares = rng.chisquare(lift(df, 1) - np.arange(size), (*leading_shape(shape), size))
    # Under a df that is barely proper, a square can underflow, and the triangle be singular.
    return lower + np.sqrt(np.maximum(squares, 1e-200))[..., None] * np.eye(size)


def _log_wishart_total(df: Real, matrix: Real) -> Real:
    size = matrix.shape[-1]
    return df * (size * np.log(2) - log_det(matrix)) / 2 + log_multigamma(df / 2, size)


class _OfEntries(ArrayDistribution):
    """Entry ij is sqrt(m_ii m_jj) (cos(angle) along + sin(angle) across), for some matrix m.

    So draws at a few angles serve a matrix of any size.
    """

    _ANGLES = np.linspace(0, np.pi, 65)

    def _parts(self, count: int, rng: Any) -> tuple[Real, Real, Real]:
        """The matrix, and draws of `along` and `across`."""
        raise NotImplementedError

    @property
    def rank(self) -> int:
        return 2

    @cached_property
    def _sample(self) -> tuple[Real, Real, Real, Real]:
        """Each entry's scale and angle; the draws' middle, and their deviations at each angle."""
        matrix, along, across = self._parts(100_000, np.random.default_rng(0))
        scale, middle = np.sqrt(outer(diagonal(matrix), diagonal(matrix))), np.median(along)
        draws = np.outer(np.cos(self._ANGLES), along - middle) + np.outer(
            np.sin(self._ANGLES), across
        )
        return scale, np.arccos(np.clip(matrix / scale, -1, 1)), middle, np.sort(draws)

    @cached_property
    def _draws(self) -> Real:
        return self._sample[-1]

    def _in_order(self, rank: Real) -> Real:
        scale, angle, middle, draws = self._sample
        i = np.minimum(angle // self._ANGLES[1], len(draws) - 2).astype(int)
        share = angle / self._ANGLES[1] - i
        deviation = (1 - share) * draws[i, rank] + share * draws[i + 1, rank]
        return scale * (middle * np.cos(angle) + deviation)


def _entry_spread(matrix: Real, along: Real, across: Real) -> Real:
    return lift(along, 2) * matrix**2 + lift(across, 2) * outer(diagonal(matrix), diagonal(matrix))


@dataclass
class Wishart(_OfEntries):
    df: Real
    inverse_scale: Real

    def logpdf(self, x: Real) -> Real:
        x = np.asarray(x, float)
        height = (self.df - x.shape[-1] - 1) * log_det(x) - (self.inverse_scale * x).sum((-2, -1))
        return height / 2 - _log_wishart_total(self.df, self.inverse_scale)

    def mean(self) -> Real:
        return lift(self.df, 2) * np.linalg.inv(self.inverse_scale)

    def var(self) -> Real:
        return _entry_spread(self.mean(), 1 / self.df, 1 / self.df)

    def _draw(self, shape: Any, rng: Any) -> Real:
        noise = _bartlett(self.df, self.inverse_scale.shape[-1], shape, rng)
        factor = np.linalg.solve(np.linalg.cholesky(self.inverse_scale).mT, noise)
        return factor @ factor.mT

    def _parts(self, count: int, rng: Any) -> tuple[Real, Real, Real]:
        square = rng.chisquare(self.df, count)
        across = np.sqrt(square) * rng.standard_normal(count)
        return np.linalg.inv(self.inverse_scale), square, across


@dataclass
class InverseWishart(_OfEntries):
    df: Real
    scale: Real

    def logpdf(self, x: Real) -> Real:
        x = np.asarray(x, float)
        height = (self.df + x.shape[-1] + 1) * log_det(x) + trace_of_solution(x, self.scale)
        return -height / 2 - _log_wishart_total(self.df, self.scale)

    def _moment(self, finite: Real, value: Real) -> Real:
        """One that does not exist is inf on the diagonal and nan off it."""
        missing = np.where(np.eye(self.scale.shape[-1]), np.inf, np.nan)
        return np.where(lift(finite, 2), value, missing)

    @quietly
    def mean(self) -> Real:
        spare = self.df - self.scale.shape[-1]
        return self._moment(spare > 1, self.scale / lift(spare - 1, 2))

    @quietly
    def var(self) -> Real:
        spare = self.df - self.scale.shape[-1]
        spread = _entry_spread(self.mean(), spare + 1, spare - 1)
        return self._moment(spare > 3, spread / lift(spare * (spare - 3), 2))

    def _centre(self) -> Real:
        return self.scale / lift(self.df, 2)

    def _draw(self, shape: Any, rng: Any) -> Real:
        noise = _bartlett(self.df, self.scale.shape[-1], shape, rng)
        factor = np.linalg.solve(noise, np.linalg.cholesky(self.scale).mT)
        return factor.mT @ factor

    def _parts(self, count: int, rng: Any) -> tuple[Real, Real, Real]:
        df = self.df - len(self.scale) + 2  # that of any 2 x 2 block
        along = 1 / np.maximum(rng.chisquare(df - 1, count), 1e-200)
        return self.scale, along, along * rng.standard_t(df, count) / np.sqrt(df)
