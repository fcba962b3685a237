"""Two or three variables without a closed form: the trapezoid rule around each peak."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, cast

import numpy as np
import scipy
from numpy.polynomial import legendre

from conjsym.runtime.distributions.univariate import Distribution
from conjsym.runtime.quadrature.charts import Inaccurate, not_falling_off
from conjsym.runtime.quadrature.panels import ABSCISSAE, TO_SERIES, Numerical
from conjsym.runtime.quadrature.surface import Surface
from conjsym.runtime.special import log_sum_exp
from conjsym.runtime.values import Real


def _widened(cells: Real) -> Real:
    """Each cell as the greatest of itself and those that touch it."""
    for axis in range(cells.ndim):
        narrow = cells.swapaxes(0, axis)
        wide = narrow.copy("K")
        np.maximum(wide[1:], narrow[:-1], out=wide[1:])
        np.maximum(wide[:-1], narrow[1:], out=wide[:-1])
        cells = wide.swapaxes(0, axis)
    return cells


class _Patch:
    """The trapezoid rule around one peak, on axes that are stretched by sinh.

    The first axis moves one variable alone, so the other axes sum to its marginal density.
    """

    def __init__(self, surface: Surface, peak: int, first: int) -> None:
        self.surface, self.peak, size = surface, peak, len(surface.bounds)
        self.centre, covariance = surface.peaks[peak]
        order = (np.arange(size) + first) % size
        self.frame = np.linalg.cholesky(covariance[order][:, order])[order.argsort()].T
        self.log_volume = np.log(self.frame[np.arange(size), order]).sum()
        noise = 25 * surface.measure(self.centre)[1]
        self.extents, self.step = self._reach(), 0.125 if size == 2 else 0.25
        if math.prod(map(len, self.axes_at(self.step))) > 1e7:
            raise Inaccurate
        while True:
            self.axes = self.axes_at(self.step)
            heights = self._heights()
            self.logs = np.fmax(heights, -np.inf) + size * np.log(self.step)
            self.log_total = log_sum_exp(self.logs)
            coarse = log_sum_exp(self.logs[(slice(None, None, 2),) * size]) + size * np.log(2)
            if abs(coarse - self.log_total) < (1e-6 if size == 2 else 1e-4) + noise < 0.1:
                break
            if heights.size << size > (1e6 if size == 2 else 4e6):
                raise Inaccurate
            self.step /= 2
        kept = np.zeros(heights.shape, bool)
        kept[(slice(1, -1),) * size] = ~_widened(np.isnan(heights))[(slice(1, -1),) * size]
        if log_sum_exp(self.logs[~kept]) > self.log_total - surface.depth:
            raise not_falling_off(surface.log_kernel, None)

    def _reach(self) -> list[tuple[float, float]]:
        """How far each axis must run for the height to become negligible."""
        limits = np.floor(2 * np.arcsinh(230 / np.abs(self.frame).max(axis=1))) / 2
        self.extents = [(-limit, limit) for limit in limits]
        axes = self.axes_at(0.5)
        if math.prod(map(len, axes)) > 1e7:
            raise Inaccurate
        heights = np.fmax(self.on_grid(axes), -np.inf)
        self._coarse = axes, heights > heights.max() - 100
        alive = np.nonzero(self._coarse[1])
        return [
            (axis[max(held.min() - 1, 0)], axis[min(held.max() + 1, len(axis) - 1)])
            for axis, held in zip(axes, alive, strict=True)
        ]

    def _heights(self) -> Real:
        """The grid. A concave kernel's mass is in one piece, so cells far from it are skipped."""
        if self.surface.concave and len(self.axes) == 2:
            axes, alive = self._coarse
            nearest = [
                np.rint(2 * (fine - coarse[0])).astype(int)
                for fine, coarse in zip(self.axes, axes, strict=True)
            ]
            wanted = _widened(alive)[nearest[0]][:, nearest[1]]
            heights = self._at_cells(self.axes, wanted)
            if not (heights[_widened(~wanted)] > np.fmax.reduce(heights, None) - 60).any():
                return heights
        return self.on_grid(self.axes)

    def _at_cells(self, axes: Sequence[Real], wanted: Real) -> Real:
        heights = np.full(wanted.shape, -np.inf)
        if wanted.any():
            at = zip(axes, np.nonzero(wanted), strict=True)
            heights[wanted] = self.height([axis[i] for axis, i in at])
        return heights

    def axes_at(self, step: float) -> list[Real]:
        return [np.arange(low, high + step / 2, step) for low, high in self.extents]

    def line(self, ts: Sequence[Real]) -> Real:
        # Built with the variables first, so that each is contiguous and the loops are long.
        steps = [np.sinh(t) for t in ts]
        entries = [
            sum((weight * step for weight, step in zip(column, steps, strict=True)), start)
            for start, column in zip(self.centre, self.frame.T, strict=True)
        ]
        return np.moveaxis(np.array(entries), 0, -1)

    def height(self, ts: Sequence[Real]) -> Real:
        v = self.line(ts)
        height = self.surface.measure(v)[0] + sum(np.log(np.cosh(t)) for t in ts) + self.log_volume
        if len(self.surface.peaks) == 1:
            return height
        # The peaks share each point between them, the nearest taking nearly all of it.
        claims = [
            -6 * np.log1p(((v - place) @ np.linalg.inv(covariance) * (v - place)).sum(axis=-1))
            for place, covariance in self.surface.peaks
        ]
        return height + claims[self.peak] - log_sum_exp(np.array(claims), 0)

    def on_grid(self, axes: Sequence[Real]) -> Real:
        rows = 1 + 200_000 // math.prod(map(len, axes[1:]))
        slabs = (axes[0][start : start + rows] for start in range(0, len(axes[0]), rows))
        return np.concatenate([self.height(np.ix_(slab, *axes[1:])) for slab in slabs])

    def nodes(self, level: int) -> tuple[Real, Real, Real]:
        step = 2 * self.step / 2**level
        axes = self.axes_at(step)
        if level < 2:
            logs = self.logs[(slice(None, None, 2 - level),) * len(axes)]
        else:
            logs = np.fmax(self.on_grid(axes), -np.inf) + len(axes) * np.log(self.step)
        depth = np.min(
            np.broadcast_arrays(*np.ix_(*(np.minimum(a - a[0], a[-1] - a) for a in axes))), 0
        )
        logs = logs + len(axes) * np.log(step / self.step)
        rim = np.select([depth == 0, depth == step], [2, 1])
        return self.line(np.ix_(*axes)).reshape(-1, len(axes)), logs.ravel(), rim.ravel()

    @cached_property
    def _worth_evaluating(self) -> Real:
        """The cells near any that counts in its slice."""
        best = self.logs.max(axis=tuple(range(1, self.logs.ndim)), keepdims=True)
        return _widened(self.logs > best - 30)

    def _slices(self, t: Real) -> Real:
        """The log of the total over the other axes, at these places on the first."""
        rows = np.rint((t - self.axes[0][0]) / self.step).astype(int)
        heights = self._at_cells([t, *self.axes[1:]], self._worth_evaluating[rows])
        return log_sum_exp(np.fmax(heights, -np.inf).reshape(len(t), -1), 1)

    @cached_property
    def _profile(self) -> tuple[Real, Real]:
        """Those totals as a polynomial on each panel, or NaN where none fits: edges and series."""
        low, high = self.extents[0]
        edges = np.linspace(low, high, math.ceil((high - low) / 0.4) + 1)
        places = edges[:-1, None] + (edges[1] - low) * (ABSCISSAE + 1) / 2
        logs = self._slices(places.ravel()).reshape(places.shape)
        series, depths = logs @ TO_SERIES.T, logs.max() - logs.max(axis=1)
        fits = np.abs(series[:, -2:]).sum(axis=1) < 1e-7 * np.exp(np.minimum(depths / 2, 9))
        return edges, np.where(fits, series.T, np.nan)

    def log_marginal(self, v: Real, first: int) -> Real:
        t = np.arcsinh((v - self.centre[first]) / self.frame[0, first])
        edges, series = self._profile
        inside, result = (t >= edges[0]) & (t <= edges[-1]), np.full(t.shape, -np.inf)
        place = (t[inside] - edges[0]) / (edges[1] - edges[0])
        panel = np.minimum(place.astype(int), len(edges) - 2)
        logs = legendre.legval(2 * (place - panel) - 1, series[:, panel], tensor=False)
        if (rough := np.isnan(logs)).any():
            logs[rough] = self._slices(t[inside][rough])
        result[inside] = logs
        volume = (len(self.axes) - 1) * np.log(self.step)
        return result + volume - np.log(self.frame[0, first] * np.cosh(t))

    @cached_property
    def _cells(self) -> tuple[Real, Real, Real] | None:
        """Their masses, places and log slopes; or None if the grid is too rough."""
        masses = np.exp(self.logs - self.log_total)
        live = np.nonzero(masses > 1e-14)
        bends, slopes = 0.0, []
        for axis in range(masses.ndim):
            after, before = (np.roll(masses, way, axis)[live] / masses[live] for way in (-1, 1))
            bends = bends + (after + before - 2) / 24
            slopes.append(np.clip(np.log((after + 1e-9) / (before + 1e-9)) / 2, -1.5, 1.5))
            if masses[live] @ np.abs(np.log(after * before + 1e-9)) > 0.15:
                return None
        places = [axis[i] for axis, i in zip(self.axes, live, strict=True)]
        chances = masses[live] * (1 + np.minimum(bends, 1))
        return chances / chances.sum(), np.array(places), np.array(slopes)

    def draw(self, count: int, rng: Any) -> Real:
        """On a fine grid a cell's density is all but linear, and the kernel is not needed again."""
        if self._cells is None:
            return self._drawn_by_rejection(count, rng)
        chances, places, slopes = self._cells
        cells = np.repeat(np.arange(len(chances)), rng.multinomial(count, chances))
        rng.shuffle(cells)
        u = rng.random((len(places), count)) - 0.5
        return self.line(places[:, cells] + self.step * (u + slopes[:, cells] * (0.25 - u * u) / 2))

    def _drawn_by_rejection(self, count: int, rng: Any) -> Real:
        """Under a roof over each cell that its neighbours set."""
        roof = _widened(self.logs).ravel() + 0.1
        chances, kept = scipy.special.softmax(roof), np.empty((0, len(self.axes)))
        while len(kept) < count:
            cells = rng.choice(len(roof), min(3 * count + 10, 500_000), p=chances)
            at = np.unravel_index(cells, self.logs.shape)
            ts = [
                a[i] + self.step * (rng.random(len(cells)) - 0.5)
                for a, i in zip(self.axes, at, strict=True)
            ]
            margin = self.height(ts) + len(ts) * np.log(self.step) - roof[cells]
            kept = np.concatenate(
                [kept, self.line(ts)[margin > -rng.standard_exponential(len(cells))]]
            )
        return kept[:count]


class Grid:
    """Two or three variables: a patch for each peak."""

    error, has_exact_marginals = 0.0, False
    second_opinion: Any = None  # another method, which has found the same total

    def __init__(self, surface: Surface) -> None:
        self.surface, self.patches = (
            surface,
            [_Patch(surface, i, 0) for i in range(len(surface.peaks))],
        )
        self.log_total = log_sum_exp(np.array([patch.log_total for patch in self.patches]))

    def centre(self) -> list[Real]:
        return self.surface.place(self.surface.peaks[0][0])

    def nodes(self, level: int) -> list[Real]:
        parts = zip(*(patch.nodes(level) for patch in self.patches), strict=True)
        line, logs, rim = map(np.concatenate, parts)
        return [*self.surface.place(line), logs - self.log_total, rim]

    def draw(self, count: int, rng: Any) -> list[Real]:
        shares = np.exp([patch.log_total - self.log_total for patch in self.patches])
        counts = rng.multinomial(count, shares / shares.sum())
        draws = [patch.draw(n, rng) for patch, n in zip(self.patches, counts, strict=True)]
        return self.surface.place(rng.permutation(np.concatenate(draws)) if draws[1:] else draws[0])

    def marginal_kernel(self, first: int) -> Callable[[Real], tuple[Real, Real]]:
        patches = [_Patch(self.surface, p.peak, first) if first else p for p in self.patches]

        def log_kernel(x: Real) -> tuple[Real, Real]:
            v, log_slope = self.surface.coordinate(x, first)
            logs = np.array([patch.log_marginal(v, first) for patch in patches])
            return log_sum_exp(logs, 0), -np.nan_to_num(log_slope)

        return log_kernel

    def marginal(self, first: int) -> Distribution:
        log_kernel, bounds = self.marginal_kernel(first), self.surface.bounds[first]
        noise = 25 * self.surface.measure(self.patches[0].centre)[1]
        peaks = [self.surface.place(place)[first] for place, _ in self.surface.peaks]
        law = Numerical(log_kernel, *bounds, tolerance=1e-6 + noise, marks=peaks)
        if abs(law.log_total - self.log_total) < 3e-4 + law.precision:
            return law
        if self.second_opinion is None:
            raise Inaccurate("a marginal's total is not that of the joint density")
        return cast(Distribution, self.second_opinion.marginal(first))
