"""Distributions of an angle."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from conjsym.runtime.distributions.expectation import Nodes, expect
from conjsym.runtime.distributions.univariate import Distribution
from conjsym.runtime.special import wrapped
from conjsym.runtime.values import Real, as_floats


@dataclass
class VonMises(Distribution):
    """On the turn centred at loc. Its mean and variance are circular; draws start from `start`."""

    loc: Real
    concentration: Real
    start: Real

    def support(self) -> tuple[Real, Real]:
        return self._centre() - np.pi, self._centre() + np.pi

    def logpdf(self, x: Real) -> Real:
        bend = -2 * np.sin(np.subtract(x, self.loc) / 2) ** 2
        return self.concentration * bend - np.log(2 * np.pi * scipy.special.i0e(self.concentration))

    def cdf(self, x: Real) -> Real:
        offset = np.clip(x - self._centre(), -np.pi, np.pi)
        return scipy.stats.vonmises.cdf(offset, np.maximum(self.concentration, 1e-300))

    def sf(self, x: Real) -> Real:
        return self.cdf(2 * self._centre() - x)

    def mean(self) -> Real:
        return self._centre()

    def var(self) -> Real:
        return (
            1
            - scipy.special.i1e(self.concentration) / scipy.special.i0e(self.concentration)
            + 0 * self.loc
        )

    def _centre(self) -> Real:
        return wrapped(self.loc, self.start) + np.zeros_like(self.concentration)

    def _nodes(self, level: int, ndim: int) -> Nodes:
        t, weights = (
            a.reshape((-1,) + (1,) * ndim) for a in scipy.special.roots_legendre(40 << level)
        )
        reach = 2 * np.arcsin(np.sqrt(25 / np.maximum(self.concentration, 25)))
        points = self._centre() + reach * t
        return Nodes(points, self.logpdf(points) + np.log(reach * weights), 0)

    def _draw(self, shape: Any, rng: Any) -> Real:
        return wrapped(rng.vonmises(self.loc, self.concentration, shape), self.start)


@dataclass
class Circular(Distribution):
    """An angle, on the turn centred at its mean direction. Its variance is circular."""

    base: Any
    start: Real

    @cached_property
    def _resultant(self) -> Real:
        ndim = np.ndim(self.base._centre())
        cosine = expect(lambda pick: np.cos(pick(self.base)), ndim)
        return cosine + 1j * expect(lambda pick: np.sin(pick(self.base)), ndim)

    def support(self) -> tuple[Real, Real]:
        return self.mean() - np.pi, self.mean() + np.pi

    def logpdf(self, x: Real) -> Real:
        return self.base.logpdf(wrapped(as_floats(x), self.base.support()[0]))

    def _winding(self, x: Real) -> Real:
        low = self.base.support()[0]
        return (x - low) // (2 * np.pi) + self.base.cdf(wrapped(x, low))

    def cdf(self, x: Real) -> Real:
        low, high = self.support()
        return self._winding(np.clip(x, low, high)) - self._winding(low)

    def mean(self) -> Real:
        return wrapped(np.angle(self._resultant), self.start)

    def var(self) -> Real:
        return 1 - np.abs(self._resultant)

    def _centre(self) -> Real:
        return self.base._centre()

    def _draw(self, shape: Any, rng: Any) -> Real:
        return wrapped(self.base._draw(shape, rng), self.start)

    def _nodes(self, level: int, ndim: int) -> Nodes:
        return Nodes(*self.base._nodes(level, ndim))
