"""A distribution of one real variable, from its log kernel alone."""

import copy
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.polynomial import legendre

from conjsym.runtime.distributions.expectation import Nodes
from conjsym.runtime.distributions.finite import count_below, entry_of, in_front
from conjsym.runtime.distributions.univariate import Distribution
from conjsym.runtime.quadrature.charts import (
    Inaccurate,
    LogKernel,
    from_line,
    log_chart_slope,
    not_falling_off,
    summed_terms,
    to_line,
)
from conjsym.runtime.quadrature.survey import survey, take_rows
from conjsym.runtime.special import continued
from conjsym.runtime.values import Real, as_floats, quietly, where

ABSCISSAE, _GAUSS_WEIGHTS = legendre.leggauss(10)


# From a function's values at the abscissae to its Legendre coefficients.
TO_SERIES = np.linalg.inv(legendre.legvander(ABSCISSAE, 9))


# A log density this far below the peak is 0 as a float.
_UNDERFLOW = -750


_BESIDE_A_MARK = np.outer([-1, 1], 10.0 ** np.arange(-14, -1)).ravel()


class _Fit(NamedTuple):
    """A density on the line: a polynomial on each panel, and an exponential beyond each end."""

    edges: Real
    series: Real  # degree, panel, member
    below: Real  # the mass below each edge
    ends: Real  # the density at the two ends
    decays: Real  # its rates of decay there
    peak: Real
    log_total: Real
    decayed: Real
    top: Real
    tolerance: Real
    is_resolved: Real  # whether it falls off, and floats can tell its shape


def _stretch(best: Real, trusted: Real) -> tuple[Real, Real]:
    """The first and last index of the unbroken run of trusted points around the best one."""
    index = in_front(np.arange(len(trusted)), np.ndim(best))
    first = np.where(~trusted & (index < best), index + 1, 0).max(axis=0)
    return first, np.where(~trusted & (index > best), index - 1, len(trusted) - 1).min(axis=0)


def _rim(v: Real, first: Real, last: Real, peak: Real) -> Real:
    """The indices of three points at each end, far enough apart to give a slope."""
    rim = [np.array([first, last])]
    gaps = np.clip((peak - entry_of(v, rim[0])) / 4, -0.3, 0.3)
    for _ in range(2):
        beyond = count_below(v, entry_of(v, rim[-1]) + gaps)
        inner = np.maximum(beyond[0], rim[-1][0] + 1), np.minimum(beyond[1], rim[-1][1]) - 1
        rim.append(np.clip(inner, 0, len(v) - 1))
    return np.array(rim)


def _tails(v: Real, h: Real) -> tuple[Real, Real, Real, Real]:
    """Extrapolate past each end: the density there, its decay, whether it does, and the error."""
    decays, earlier = np.diff(h, axis=0) / np.abs(np.diff(v, axis=0))
    decayed = (decays > 1e-6) | (h[0] < -1e15)
    ends, decays = np.exp(h[0]), np.where(h[0] > _UNDERFLOW, decays, 1.0)
    doubt = np.where(ends > 0, ends / decays * np.abs(earlier / decays - 1), 0).sum(axis=0)
    return ends, decays, decayed, doubt


def _rounding_share(v: Real, x: Real, h: Real, noise: Real) -> Real:
    """The error in the total from the kernel's rounding, and from that of v and x themselves."""
    density, steps = np.fmax(np.exp(h), 0), np.diff(v, axis=0)
    lower = np.minimum(density[1:], density[:-1])
    spacing = 2e-16 * np.fmax(
        np.abs(v[1:]),
        np.abs(x[1:]) * steps / np.fmax(np.diff(x, axis=0), np.spacing(np.abs(x[1:]))),
    )
    errors = lower * steps * noise[1:] + np.abs(np.diff(density, axis=0)) * spacing
    return np.nansum(errors, axis=0) / (lower * steps).sum(axis=0)


def _live_edges(v: Real, alive: Real, first: Real, last: Real) -> Real:
    """The surveyed points from just before the first that has mass to just after the last."""
    index = in_front(np.arange(len(v)), np.ndim(first))
    alive = alive & (index >= first) & (index <= last)
    first = np.maximum(first, np.where(alive, index, len(v)).min(axis=0) - 1)
    last = np.minimum(last, np.where(alive, index, -1).max(axis=0) + 1)
    kept = np.minimum(first + index[: max(np.max(last - first), 1) + 1], np.maximum(first, last))
    return take_rows(v, np.clip(kept, 0, len(v) - 1))


def _refine(
    density: Callable[[Real], Real], edges: Real, tolerance: Real
) -> tuple[Real, Real, Real]:
    """Halve the worst panels until the polynomials fit: edges, series, and the error allowed.

    That is NaN where they do not fit. It widens where halving stops helping, as with rounding.
    """

    def expand(start: Real, width: Real) -> Real:
        values = density(start + width * in_front((ABSCISSAE + 1) / 2, start.ndim))
        return (values.reshape(len(values), -1).T @ TO_SERIES.T).reshape(*start.shape, -1)

    start, width = edges[:-1], np.diff(edges, axis=0)
    series = expand(start, width)
    shares: list[Real] = []
    for _ in range(60):
        total = (series[..., 0] * width).sum(axis=0)
        error = np.abs(series[..., -2:]).sum(axis=-1) * width
        shares.append(share := error.sum(axis=0) / total)
        if len(shares) > 4:
            is_stalled = (share > 0.9 * shares[-4]) & (share > tolerance) & (share < 1e-3)
            is_stalled &= error.max(axis=0) < 0.2 * share * total  # a pole's is in a few panels
            tolerance = np.where(is_stalled, 2 * share, tolerance)
        allowed = tolerance * total
        settled = ~(error.sum(axis=0) > allowed)
        if settled.all() or len(start) > 1000 + len(edges):
            break
        count = (error > allowed / len(start)).sum(axis=0).max()
        worst, others = np.split(np.argsort(-error, axis=0), [count])
        half, first = take_rows(width, worst) / 2, take_rows(start, worst)
        new_start, new_width = np.concatenate([first, first + half]), np.concatenate([half, half])
        series = np.concatenate(
            [take_rows(series, others[..., None]), expand(new_start, new_width)]
        )
        start = np.concatenate([take_rows(start, others), new_start])
        width = np.concatenate([take_rows(width, others), new_width])
    order = np.lexsort((width, start), axis=0)
    edges = np.concatenate([take_rows(start, order), edges[-1:]])
    return (
        edges,
        np.moveaxis(take_rows(series, order[..., None]), -1, 0),
        np.where(settled, tolerance, np.nan),
    )


class Numerical(Distribution):
    """The density proportional to exp(sum(log_kernel(x, *arguments))) between two bounds.

    The bounds and arguments may be arrays: a batch, fitted together.
    `marks` are places where the kernel is known to peak or to jump.
    """

    _is_for_moments = False

    def __init__(
        self,
        log_kernel: LogKernel,
        low: Real,
        high: Real,
        *arguments: Real,
        tolerance: float = 1e-9,
        marks: Sequence[Real] = (),
    ) -> None:
        self.log_kernel, self.low, self.high, self.arguments = log_kernel, low, high, arguments
        self.shape = np.broadcast(low, high, *arguments).shape
        self.tolerance, self.marks = tolerance, marks

    def _measure(self, v: Real) -> list[Real]:
        """The height on the line, its rounding error, and then its terms."""
        x = from_line(v, self.low, self.high)
        terms = self.log_kernel(x, *self.arguments)
        height, noise = summed_terms(terms, log_chart_slope(x, self.low, self.high))
        return [height, noise if np.shape(noise) == height.shape else noise + 0 * v, *terms]

    @cached_property
    @quietly
    def _fit(self) -> _Fit:
        marks = (np.clip(to_line(x, self.low, self.high), -200, 200) for x in self.marks)
        known = [v + step * (1 + abs(v)) for v in marks for step in _BESIDE_A_MARK]
        v, h, noise = survey(self._measure, self.shape, known)
        best = np.where(np.isnan(h), -np.inf, h).argmax(axis=0)
        top, peak = entry_of(h, best), entry_of(v, best)
        first, last = _stretch(best, ~np.isnan(h))
        rim = _rim(v, first, last, peak)
        # Beside a bound, a height belongs to the place that x was rounded to.
        places = to_line(from_line(entry_of(v, rim), self.low, self.high), self.low, self.high)
        ends, decays, decayed, doubt = _tails(places, entry_of(h, rim) - top)
        tolerance = self.tolerance + 25 * _rounding_share(
            v, from_line(v, self.low, self.high), h - top, noise
        )
        hopeful = decayed.all(axis=0) & (tolerance < 0.1)
        edges, series, allowed = _refine(
            lambda v: np.exp(np.minimum(np.fmax(self._measure(v)[0] - top, -np.inf), 700)),
            _live_edges(v, h > top + _UNDERFLOW, first, last),
            np.where(hopeful, tolerance, np.inf),
        )
        below = np.concatenate([(ends / decays)[:1], series[0] * np.diff(edges, axis=0)]).cumsum(
            axis=0
        )
        total = below[-1] + ends[1] / decays[1]
        total = np.where(hopeful & (doubt < 10 * allowed * total), total, np.nan)
        # A panel that stands far above the survey's top has met a peak that the survey did not.
        total = np.where(series[0].max(axis=0) > 1e6, np.nan, total)
        # At a pole, the mass between the nearest floats is out of reach.
        beside = entry_of(v, np.clip([best - 1, best + 1], 0, len(v) - 1))
        x, unseen = from_line(beside, self.low, self.high), (beside[1] - beside[0]) / total
        is_pole = (x[1] - x[0] < 1e-10 * np.abs(x[0])) & (unseen < 1e-3) & (not self.marks)
        total = np.where(is_pole & (unseen > self.tolerance), np.nan, total)
        return _Fit(
            edges,
            series / total,
            below / total,
            ends / total,
            decays,
            peak,
            top + np.log(total),
            decayed,
            top,
            np.where(hopeful, allowed, np.nan),
            hopeful,
        )

    @property
    def log_total(self) -> Real:
        """nan where the kernel cannot be normalized."""
        return self._fit.log_total[()]

    @property
    def precision(self) -> Real:
        """The error that was allowed in log_total, which rounding may have widened."""
        return self._fit.tolerance

    def outline(self) -> list[Real]:
        """The log total and its rounding error, for an integral inside another."""
        fit = self._fit
        # The peak's height will do for a total that turns out not to count.
        is_rough = np.isnan(fit.log_total) & (fit.is_resolved | (fit.top < -1e9))
        noise = np.where(is_rough, 1.0, (fit.tolerance - self.tolerance) / 25)
        return [np.where(is_rough, fit.top, fit.log_total), noise]

    def require_decay(self, log_kernel: LogKernel, axis: int) -> None:
        for decayed, end in zip(self._fit.decayed, self.support(), strict=True):
            if not np.all(decayed):
                place = np.broadcast_to(end, self.shape).flat[np.argmin(decayed)]
                raise not_falling_off(log_kernel, axis, place)

    def checked(self, whole: LogKernel | None = None, axis: int = 0) -> Self:
        """The variable takes its name from its place in the `whole` kernel that it is part of."""
        self.require_decay(whole or self.log_kernel, axis)
        if np.isnan(self.log_total).any():
            raise Inaccurate
        return self

    def support(self) -> tuple[Real, Real]:
        return self.low, self.high

    @quietly
    def logpdf(self, x: Real) -> Real:
        x = as_floats(x)
        height = continued(lambda x: sum(self.log_kernel(x, *self.arguments)), x)
        height = height - self.log_total + 0 * x
        return where(~((x < self.low) | (x > self.high) | np.isinf(x)), height, -np.inf)

    def _panel(self, table: Real, key: Real) -> tuple[Real, Real, Real, Real]:
        """Of the panel that holds the key: its start, half width, mass below and series."""
        fit = self._fit
        panel = np.clip(count_below(table, key) - 1, 0, len(table) - 2)
        start = entry_of(fit.edges, panel)
        series = np.array([entry_of(degree, panel) for degree in fit.series])
        return (
            start,
            (entry_of(fit.edges, panel + 1) - start) / 2,
            entry_of(fit.below, panel),
            series,
        )

    @quietly
    def cdf(self, x: Real) -> Real:
        fit, v = self._fit, to_line(x, self.low, self.high)
        start, half, below, series = self._panel(fit.edges, v)
        t = np.clip(np.nan_to_num((v - start) / half - 1), -1, 1)
        inside = below + half * legendre.legval(t, legendre.legint(series, lbnd=-1), tensor=False)
        before, after = (
            fit.ends[end] / fit.decays[end] * np.exp(-fit.decays[end] * np.abs(v - fit.edges[end]))
            for end in (0, -1)
        )
        found = np.select([v < fit.edges[0], v > fit.edges[-1]], [before, 1 - after], inside)
        return np.clip(found, 0, 1)

    @quietly
    def ppf(self, q: Real) -> Real:
        fit, q = self._fit, np.asarray(q, float)
        start, half, below, series = self._panel(fit.below, q)
        integral, wanted = legendre.legint(series, lbnd=-1), (q - below) / half
        t = np.clip(np.nan_to_num(wanted / series[0] - 1), -1, 1)
        low, high = -np.ones_like(t), np.ones_like(t)
        for _ in range(50):  # Newton's method, falling back on bisection
            miss = legendre.legval(t, integral, tensor=False) - wanted
            if not np.any(
                np.abs(miss * half)
                > 1e-13 + np.maximum(fit.below[0] - q, q - fit.below[-1]).clip(0)
            ):
                break
            low, high = np.where(miss < 0, t, low), np.where(miss > 0, t, high)
            t = t - miss / legendre.legval(t, series, tensor=False)
            t = np.where((t >= low) & (t <= high), t, (low + high) / 2)
        before, after = (
            np.log(tail * fit.decays[end] / fit.ends[end]) / fit.decays[end]
            for end, tail in ((0, q), (-1, 1 - q))
        )
        v = np.select(
            [q == 0, q == 1, q < fit.below[0], (q > fit.below[-1]) & (after < 0), q < 1],
            [-np.inf, np.inf, fit.edges[0] + before, fit.edges[-1] - after, start + half * (t + 1)],
            np.nan,
        )
        return from_line(v, self.low, self.high)[()]

    def isf(self, q: Real) -> Real:
        return self.ppf(np.subtract(1, q))

    def _for_moments(self) -> Self:
        """Unlike 1/x, a power of x cannot grow at 0, so that end needs no probing."""
        twin = copy.copy(self)
        twin._fit, twin._is_for_moments = self._fit, True
        return twin

    def mean(self) -> Real:
        return Distribution.mean(self._for_moments())

    def var(self) -> Real:
        return Distribution.var(self._for_moments())

    def _centre(self) -> Real:
        return from_line(self._fit.peak, self.low, self.high)[()]

    def _draw(self, shape: Any, rng: Any) -> Real:
        q = rng.random(shape)
        if np.prod(self.shape) <= 2000:
            return self.ppf(q)
        columns = (q, self.low, self.high, *self.arguments)
        return in_batches(lambda q, *rest: Numerical(self.log_kernel, *rest).ppf(q), *columns)

    @quietly
    def _nodes(self, level: int, ndim: int) -> Nodes:
        # Gauss's rule has twice the order of the panels' polynomials, so it starts on wider ones.
        level += 3 * bool(self.marks)  # no panel may span a jump
        fit, parts = self._fit, 2 ** max(level - 3, 0)
        edges = np.concatenate([fit.edges[: -1 : 2 ** max(3 - level, 0)], fit.edges[-1:]])
        width = np.diff(edges, axis=0) / parts
        offsets = (np.arange(parts)[:, None] + (ABSCISSAE + 1) / 2).ravel()
        inside = (edges[:-1] + width * in_front(offsets, width.ndim)).reshape(-1, *self.shape)
        weights = (width * in_front(np.tile(_GAUSS_WEIGHTS / 2, parts), width.ndim)).reshape(
            inside.shape
        )
        ends = fit.edges[[0, -1]]
        inner = ends + np.clip(fit.peak - ends, -10, 10) / 2
        v = np.concatenate([inside, ends, inner, ends])
        # Beside a bound, the tail that rounding cuts off is short, and is in the rule already.
        bounds = np.array(np.broadcast_arrays(self.low, self.high, fit.peak)[:2])
        is_tame = np.isfinite(bounds) & ((bounds != 0) | self._is_for_moments)
        probes = np.where(is_tame, 1e-7, 1.0)
        slack = np.where(fit.decays < 0.02, 0.9, 1)  # so that a slow decay is not taken for none
        weights = np.concatenate([weights, 1 / fit.decays, probes, probes * slack])
        log_weights = self._measure(v)[0] + np.log(weights) - fit.log_total
        rim = np.concatenate([np.zeros(len(v) - 4), [1, 1, 2, 2]])
        points = from_line(v, self.low, self.high)
        return Nodes(in_front(points, ndim), in_front(log_weights, ndim), in_front(rim, ndim))


def in_batches(function: Callable[..., Real], *arguments: Real) -> Real:
    """function(*arguments), on a thousand members at a time to bound the memory."""
    spread = np.broadcast_arrays(*arguments)
    flat = [np.ravel(argument) for argument in spread]
    parts = [function(*(a[i : i + 1000] for a in flat)) for i in range(0, flat[0].size, 1000)]
    return np.concatenate(parts or [[]]).reshape(spread[0].shape)[()]


def log_integral(log_kernel: LogKernel, low: Real, high: Real, *arguments: Real) -> Real:
    return in_batches(
        lambda *member: Numerical(log_kernel, *member).log_total, low, high, *arguments
    )
