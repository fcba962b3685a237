"""A distribution cut to an interval."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from conjsym.runtime.distributions.expectation import Nodes
from conjsym.runtime.distributions.roots import first_float
from conjsym.runtime.distributions.univariate import Distribution, off_the_bounds
from conjsym.runtime.values import Real, where


@dataclass
class Truncated(Distribution):
    """The base, given that it lies above low and at most at high."""

    base: Any
    low: Real
    high: Real

    @cached_property
    def _log_total(self) -> Real:
        total = self.base.log_mass(self.low, self.high)
        # Each probability is a difference from this. One member of many may be out of reach.
        if np.size(total) == 1 and not total > -1e12:
            raise ValueError("a bound lies too far into the tail for floats: check its units")
        return total

    def support(self) -> tuple[Real, Real]:
        return self.low, self.high

    def logpdf(self, x: Real) -> Real:
        outside = np.less(x, self.low) | np.greater(x, self.high)
        return where(~outside, self.base.logpdf(x) - self._log_total, -np.inf)

    def cdf(self, x: Real) -> Real:
        return np.exp(
            self.base.log_mass(self.low, np.clip(x, self.low, self.high)) - self._log_total
        )

    def sf(self, x: Real) -> Real:
        return np.exp(
            self.base.log_mass(np.clip(x, self.low, self.high), self.high) - self._log_total
        )

    def ppf(self, q: Real) -> Real:
        return (
            self._direct(np.asarray(q), np.subtract(1, q))
            if self._is_tame()
            else Distribution.ppf(self, q)
        )

    def isf(self, q: Real) -> Real:
        return (
            self._direct(np.subtract(1, q), np.asarray(q))
            if self._is_tame()
            else Distribution.isf(self, q)
        )

    def _draw(self, shape: Any, rng: Any) -> Real:
        """By rejection, where that is soon done: a quantile costs as much as many draws."""
        found: Real = np.nan
        for _ in range(6):
            offered = self.base._draw(shape, rng)
            found = where((offered > self.low) & (offered <= self.high), offered, found)
            if not (is_missing := np.isnan(found)).any():
                return found
        return where(is_missing, super()._draw(shape, rng), found)

    def _first(self, excess: Callable[[Real], Real]) -> Real:
        return first_float(excess, np.nan, self.low, self.high)  # its centre is itself a quantile

    def _inner_nodes(self, level: int, ndim: int) -> Nodes:
        return off_the_bounds(self, self._nodes(level, ndim))

    def _is_tame(self) -> bool:
        """Whether the base's own quantiles reach the interval without underflow."""
        return bool(np.all(self._log_total > -50))

    def _direct(self, below: Real, above: Real) -> Real:
        mass = np.exp(self._log_total)
        left, right = self.base.cdf(self.low) + below * mass, self.base.sf(self.high) + above * mass
        found = where(left < right, self.base.ppf(left), self.base.isf(right))
        return where((below >= 0) & (above >= 0), np.clip(found, self.low, self.high), np.nan)
