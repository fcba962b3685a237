"""A kernel of several variables, and its peaks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from conjsym.runtime.quadrature.charts import (
    LogKernel,
    from_line,
    log_chart_slope,
    not_falling_off,
    summed_terms,
)
from conjsym.runtime.values import Real, everywhere


@dataclass
class Surface:
    """One member's kernel, with every variable moved to the line. Points are on the last axis."""

    log_kernel: LogKernel
    bounds: Sequence[tuple[float, float]]
    arguments: Sequence[float]
    concave: bool  # known to have one peak, so that no search for others is needed

    def place(self, v: Real) -> list[Real]:
        return [from_line(v[..., i], *bounds) for i, bounds in enumerate(self.bounds)]

    def measure(self, v: Real) -> tuple[Real, Real]:
        xs = self.place(v)
        slopes = sum(log_chart_slope(x, *bounds) for x, bounds in zip(xs, self.bounds, strict=True))
        return summed_terms(self.log_kernel(*xs, *self.arguments), slopes)

    def height(self, v: Real) -> Real:
        return np.fmax(self.measure(v)[0], -np.inf)

    @cached_property
    def peaks(self) -> list[tuple[Real, Real]]:
        """Each peak that holds mass, highest first, with the covariance of Laplace's method."""
        scatter = _scatter(len(self.bounds))
        starts = scatter[np.argsort(-self.height(scatter))[: 1 if self.concave else 48]]
        places, frames, heights, arrived = _climb(self.height, starts)
        if not self.concave and len(rivals := self._rivals(places[heights.argmax()])):
            both = zip((places, frames, heights, arrived), _climb(self.height, rivals), strict=True)
            places, frames, heights, arrived = map(np.concatenate, both)
        order = np.argsort(-heights)
        if not arrived[order[0]]:
            raise not_falling_off(self.log_kernel, None)
        found: list[tuple[Real, Real]] = []
        for i in order[arrived[order] & (heights[order] > heights.max() - 40)]:
            gaps = (places[i] - place for place, _ in found)
            if all(g @ np.linalg.solve(c, g) > 4 for g, (_, c) in zip(gaps, found, strict=True)):
                found.append((places[i], frames[i].T @ frames[i]))
        self._probe(found[0][0])
        return found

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
        level = (np.where(np.isnan(far), near, far) > -0.005) & (heights[..., 1] > -1e15)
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


def _climb(height: Callable[[Real], Real], places: Real) -> tuple[Real, Real, Real, Real]:
    """Newton's method from several places at once, each in a frame that its curvature sets.

    Returns the places, their frames (as rows), their heights and whether each is a peak.
    """
    count, size = places.shape
    (stencil, strides), each = _trial_moves(size), np.arange(count)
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
