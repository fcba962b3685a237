"""Joint integrals as integrals of one variable, which heed no kink, funnel or second peak."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from conjsym.runtime.distributions.expectation import Nodes, TooManyNodes
from conjsym.runtime.quadrature.charts import Inaccurate, from_line, log_chart_slope
from conjsym.runtime.quadrature.panels import Numerical
from conjsym.runtime.quadrature.surface import Surface
from conjsym.runtime.values import Real, quietly

_STRATA = 4000
_MOST_WORK = 4e7  # values of the kernel


def paired(first: Nodes, second: Nodes) -> list[Real]:
    """One rule from two, of which the second has an axis in front of the first's."""
    columns = np.broadcast_arrays(
        first.points,
        second.points,
        first.log_weights + second.log_weights,
        np.maximum(first.rim, second.rim),
    )
    return [column.ravel() for column in columns]


class Independent:
    """A product of one density for each variable, as a prior is before any rows."""

    error, has_exact_marginals = 0.0, True

    def __init__(self, surface: Surface) -> None:
        def law(axis: int) -> Numerical:
            def log_kernel(x: Real) -> list[Real]:
                terms = surface.log_kernel(*[x] * len(surface.bounds), *surface.arguments)
                return [terms[i] for i, axes in (surface.prior_terms or {}).items() if axis in axes]

            return Numerical(log_kernel, *surface.bounds[axis]).checked(surface.log_kernel, axis)

        self.laws = list(map(law, range(len(surface.bounds))))
        self.log_total = sum(each.log_total for each in self.laws)

    def marginal(self, index: int) -> Numerical:
        return self.laws[index]

    def centre(self) -> list[Real]:
        return [law._centre() for law in self.laws]

    def nodes(self, level: int) -> list[Real]:
        if len(self.laws) > 2:
            raise TooManyNodes
        return paired(self.laws[0]._nodes(level, 0), self.laws[1]._nodes(level, 1))

    def draw(self, count: int, rng: Any) -> list[Real]:
        return [law._draw(count, rng) for law in self.laws]


class Outer(Numerical):
    """The marginal of one of two variables. Each of its heights is an integral over the other."""

    def __init__(self, surface: Surface, axis: int, peaks: Sequence[float] = ()) -> None:
        bounds = surface.bounds[axis]
        super().__init__(lambda x: self._integrals(x)[:1], *bounds, tolerance=1e-6, marks=peaks)
        self.surface, self.axis, self._work = surface, axis, 0

    def _terms(self, other: Real, x: Real) -> Any:
        self._work += np.size(other)
        if self._work > _MOST_WORK and "_fit" not in vars(self):
            raise Inaccurate("the normalizer could not be computed, and the prior may be improper")
        pair = (other, x) if self.axis else (x, other)
        return self.surface.log_kernel(*pair, *self.surface.arguments)

    def given(self, x: Real) -> Numerical:
        return Numerical(self._terms, *self.surface.bounds[1 - self.axis], x, tolerance=1e-8)

    def _nodes(self, level: int, ndim: int) -> Nodes:
        if level > 6:  # each node costs an integral
            raise TooManyNodes
        return super()._nodes(level, ndim)

    def _integrals(self, x: Real) -> Real:
        """The log total, and its rounding error."""
        if not np.size(x):
            return np.empty((2, *np.shape(x)))
        blocks = np.array_split(np.ravel(x), 1 + np.size(x) // 1000)
        found = [self.given(block).outline() for block in blocks]
        return np.concatenate(found, axis=1).reshape(2, *np.shape(x))

    def _measure(self, v: Real) -> list[Real]:
        x = from_line(v, self.low, self.high)
        total, noise = found = self._integrals(x)
        # A pole may be met exactly, where a lone row lies, and must not cut the line in two.
        if (is_lost := np.isnan(total)).any() and is_lost.mean() < 0.5 and np.ndim(x):
            found[:, is_lost] = self._integrals(x[is_lost] * (1 + 1e-15))
        own = self._terms(np.nan, x)  # only the terms in this variable alone have a value
        return [total + log_chart_slope(x, self.low, self.high), noise, *own]


class Nested:
    """Two variables, one integrated inside the other."""

    error, has_exact_marginals = 0.0, True

    def __init__(self, surface: Surface) -> None:
        self.surface, self.marginal = surface, cache(self._marginal)
        self.peaks: list[list[Real]] = []  # any that the second order of integration must heed
        # The kernel is likelier to be simple given a scale than given a location.
        self.axis = int(
            np.isfinite(surface.bounds[1]).sum() >= np.isfinite(surface.bounds[0]).sum()
        )
        self.outer = self.marginal(self.axis)
        self.log_total = self.outer.log_total

    @quietly
    def _marginal(self, axis: int) -> Outer:
        outer = Outer(self.surface, axis, [peak[axis] for peak in self.peaks])
        if np.isnan(outer.log_total):
            middle = from_line(0.0137, outer.low, outer.high)
            outer.given(middle).require_decay(self.surface.log_kernel, 1 - axis)
        return outer.checked(self.surface.log_kernel, axis)

    def centre(self) -> list[Real]:
        x = self.outer._centre()
        return self._in_order(x, self.outer.given(x)._centre())

    def _in_order(self, x: Real, other: Real) -> list[Real]:
        return [other, x] if self.axis else [x, other]

    def nodes(self, level: int) -> list[Real]:
        if level > 3:
            raise TooManyNodes
        first = self.outer._nodes(level, 0)
        x, other, *rest = paired(first, self.outer.given(first.points)._nodes(level, 1))
        return [*self._in_order(x, other), *rest]

    def draw(self, count: int, rng: Any) -> list[Real]:
        """Past a few thousand, draws share a random value of the outer variable in each stratum."""
        if count <= _STRATA:
            x = self.outer._draw(count, rng)
            return self._in_order(x, self.outer.given(x)._draw(count, rng) if count else x)
        x = self.outer.ppf((np.arange(_STRATA) + rng.random(_STRATA)) / _STRATA)
        shape = (count // _STRATA + 1, _STRATA // 8)
        other = np.hstack([self.outer.given(b).ppf(rng.random(shape)) for b in np.split(x, 8)])
        kept = rng.permutation(other.size)[:count]
        return self._in_order(x[kept % _STRATA], other.ravel()[kept])
