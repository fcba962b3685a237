"""A kernel of several variables, and its peaks."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from conjsym.runtime.quadrature.charts import (
    LogKernel,
    Terms,
    from_line,
    log_chart_slope,
    not_falling_off,
    summed_terms,
    to_line,
)
from conjsym.runtime.values import Real, everywhere


@dataclass
class Surface:
    """One member's kernel, with every variable moved to the line. Points are on the last axis."""

    log_kernel: LogKernel
    bounds: Sequence[tuple[float, float]]
    arguments: Sequence[float]
    concave: bool  # known to have one peak, so that no search for others is needed
    prior_terms: Mapping[int, Sequence[int]] | None = None
    # A variable with no bounds is its centre, plus its scale times the sinh of its coordinate.
    centres: Real = 0.0
    scales: Real = 1.0
    starts: tuple[Real, Real] | None = None  # places to climb from, with their frames
    depth: float = 15.0  # a share of e^-depth may lie where floats cannot follow the kernel

    @cached_property
    def _shifts(self) -> list[tuple[float, float]]:
        is_free = np.isinf(self.bounds).all(axis=1)
        centres, scales = np.where(is_free, self.centres, 0), np.where(is_free, self.scales, 1)
        return list(zip(centres.tolist(), scales.tolist(), strict=True))

    def _placed(self, u: Real, axis: int) -> Real:
        centre, scale = self._shifts[axis]
        return u if (centre, scale) == (0, 1) else centre + scale * u

    def place(self, v: Real) -> list[Real]:
        return [self._placed(from_line(v[..., i], *b), i) for i, b in enumerate(self.bounds)]

    def coordinate(self, x: Real, axis: int) -> tuple[Real, Real]:
        """Of one variable on its line, with log dx/dv."""
        centre, scale = self._shifts[axis]
        u, bounds = (x - centre) / scale, self.bounds[axis]
        return to_line(u, *bounds), log_chart_slope(u, *bounds) + np.log(scale)

    def line(self, xs: Sequence[Real]) -> Real:
        return np.stack([self.coordinate(x, i)[0] for i, x in enumerate(xs)], axis=-1)

    def terms(self, v: Real) -> tuple[Terms, Real]:
        """The kernel's, and the log of the chart's volume."""
        us = [from_line(v[..., i], *bounds) for i, bounds in enumerate(self.bounds)]
        slopes = (log_chart_slope(u, *bounds) for u, bounds in zip(us, self.bounds, strict=True))
        terms = self.log_kernel(*map(self._placed, us, range(len(us))), *self.arguments)
        return terms, sum(slopes, sum(math.log(scale) for _, scale in self._shifts))

    def measure(self, v: Real) -> tuple[Real, Real]:
        return summed_terms(*self.terms(v))

    def height(self, v: Real) -> Real:
        return np.fmax(self.measure(v)[0], -np.inf)

    @cached_property
    def peaks(self) -> list[tuple[Real, Real]]:
        """Each peak that holds mass, the most first, with the covariance of Laplace's method."""
        places, frames, heights, arrived = climb(self.height, *(self.starts or self._scattered()))
        if self.starts:  # at a kink the climb may not settle, and the total is checked anyway
            arrived[heights.argmax()] = np.isfinite(heights.max())
        elif not self.concave and len(rivals := self._rivals(places[heights.argmax()])):
            both = zip((places, frames, heights, arrived), climb(self.height, rivals), strict=True)
            places, frames, heights, arrived = map(np.concatenate, both)
        if not arrived[heights.argmax()]:
            raise not_falling_off(self.log_kernel, None)
        masses = np.where(arrived, heights + np.linalg.slogdet(frames)[1], -np.inf)
        order = np.argsort(-masses if self.starts else -heights)
        found: list[int] = []
        for i in order[masses[order] > masses.max() - 30]:
            if all(
                np.hypot.reduce(np.linalg.solve(frames[j].T, places[i] - places[j])) > 2
                for j in found
            ):
                found.append(i)
        self._probe(places[found[0]])
        return [(places[i], frames[i].T @ frames[i]) for i in found]

    def _scattered(self) -> tuple[Real]:
        scatter = _scatter(len(self.bounds))
        return (scatter[np.argsort(-self.height(scatter))[: 1 if self.concave else 48]],)

    def _rivals(self, peak: Real) -> Real:
        """The other local peaks on the lines through this one: places to climb from."""
        offsets = np.sinh(np.linspace(-3, 3, 121))[:, None, None]
        lines = peak + offsets * np.eye(len(peak))
        heights, noise = self.measure(lines)
        local = heights[1:-1] > np.maximum(heights[:-2], heights[2:]) + 10 * noise[1:-1]
        return lines[1:-1][local & (np.abs(offsets[1:-1, 0]) > 0.06)][:12]

    def _probe(self, peak: Real) -> None:
        """Far out along each axis the height must fall, however low it has already got."""
        size = len(peak)
        axes = np.concatenate([np.eye(size), -np.eye(size)])[:, None, None]
        aside = np.array([-8.0, -3, 0, 3, 8])[:, None, None] * (1 - np.abs(axes))
        heights = self.measure(peak + aside + axes * np.array([20.0, 25, 100, 200])[:, None])[0]
        far, near = heights[..., 3] - heights[..., 2], heights[..., 1] - heights[..., 0]
        level = (np.where(np.isnan(far), near, far) > -0.004) & (heights[..., 1] > -1e15)
        for way in np.flatnonzero(level.any(axis=1)).tolist():
            raise not_falling_off(
                self.log_kernel, way % size, self.bounds[way % size][int(way < size)]
            )


@cache
def _scatter(size: int) -> Real:
    """Points to start from."""
    return 2 * np.random.default_rng(0).standard_normal((48 * size, size))


@cache
def _trial_moves(size: int) -> tuple[Real, Real]:
    """The points that measure the curvature, and the lengths of step to try."""
    unit = np.eye(size)
    signs = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])[:, :, None, None, None]
    stencil = 0.15 * (signs[:, 0] * unit[:, None] + signs[:, 1] * unit)
    return stencil.reshape(-1, size), np.append(0, 2.0 ** np.arange(-9, 6, 0.5))[:, None]


def climb(
    height: Callable[[Real], Real], places: Real, frames: Real = None
) -> tuple[Real, Real, Real, Real]:
    """Newton's method from several places at once, each in a frame that its curvature sets.

    Returns the places, their frames (as rows), their heights and whether each is a peak.
    """
    count, size = places.shape
    (stencil, strides), each = _trial_moves(size), np.arange(count)
    if frames is None:
        frames = 0.1 * np.eye(size) + np.zeros((count, 1, 1))
    for _ in range(120):
        around = height(places[:, None] + stencil @ frames).reshape(count, 4, size, size)
        usable = np.isfinite(around).all(axis=(1, 2, 3))
        around[~usable] = 0
        slope = np.diagonal(around[:, 0] - around[:, 3], axis1=1, axis2=2) / 0.6
        bends, turn = np.linalg.eigh(
            (around[:, 1] + around[:, 2] - around[:, 0] - around[:, 3]) / 0.09
        )
        stretch = np.where(usable[:, None], np.maximum(np.abs(bends), 0.04) ** -0.5, 0.3)
        step = stretch * (slope[:, None] @ turn)[:, 0]
        frames = stretch[..., None] * (turn.transpose(0, 2, 1) @ frames)
        frames /= np.maximum(np.sqrt((frames**2).sum(axis=2, keepdims=True)) / 5, 1)
        move = step[:, None] @ frames
        move /= np.maximum(np.abs(move).max(axis=2, keepdims=True) / 8, 1)
        trials = places[:, None] + strides * move
        heights = np.where(np.abs(trials).max(axis=2) < 230, height(trials), -np.inf)
        best = heights.argmax(axis=1)
        places, gain, heights = (
            trials[each, best],
            heights[each, best] - heights[:, 0],
            heights[each, best],
        )
        arrived = usable & (gain < 0.02) & (np.abs(np.log(stretch)).max(axis=1) < 0.7)
        if everywhere(arrived | ~(heights > -np.inf)):
            break
    return places, frames, heights, arrived
