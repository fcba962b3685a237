"""Importance sampling: for four or more variables, or three that no grid can fit."""

from collections.abc import Iterator
from functools import reduce
from typing import Any, Self

import numpy as np
import scipy

from conjsym.runtime.distributions.univariate import Distribution
from conjsym.runtime.quadrature.charts import Inaccurate
from conjsym.runtime.quadrature.surface import Surface
from conjsym.runtime.special import log_sum_exp
from conjsym.runtime.values import Real, as_floats, quietly

_DF = 5


class StudentMixture:
    """Parts of Student's t, each a mean and a root. The first `fixed` are at the peaks."""

    def __init__(self, parts: list[tuple[Real, Real]], fixed: int = 0, shares: Real = None) -> None:
        self.parts, self.fixed = parts, fixed
        self.shares = np.full(len(parts), 1 / len(parts)) if shares is None else shares

    @classmethod
    def at_peaks(cls, peaks: list[tuple[Real, Real]]) -> Self:
        return cls(
            [(place, np.linalg.cholesky(1.2 * spread)) for place, spread in peaks], len(peaks)
        )

    def refitted(self, surface: Surface, line: Real, weights: Real) -> Self:
        """With a part for each slice of a scale, since a funnel is not what its peak says."""
        fits = self.parts[: self.fixed]
        scales = np.flatnonzero(np.isfinite(surface.bounds).any(axis=1))[:2]
        for axis in scales if len(scales) else [0]:
            order = np.argsort(line[:, axis])
            cuts = np.searchsorted(weights[order].cumsum(), [0.15, 0.5, 0.8, 0.95, 0.993])
            for part in np.split(order, cuts):
                points, shares = line[part], weights[part] / weights[part].sum()
                if len(part) and (shares**2).sum() < 0.2 / line.shape[1]:
                    mean = shares @ points
                    root: Real = np.linalg.qr((points - mean) * np.sqrt(1.3 * shares)[:, None], "r")
                    fits.append((mean, root.T))
        return type(self)(fits, self.fixed)

    def draw(self, count: int, rng: Any) -> Real:
        noise = rng.standard_normal((count, len(self.parts[0][0])))
        noise /= np.sqrt(rng.chisquare(_DF, (count, 1)) / _DF)
        counts = rng.multinomial(count, self.shares)
        blocks = zip(self.parts, np.split(noise, counts.cumsum()[:-1]), strict=True)
        return rng.permutation(np.concatenate([mean + z @ root.T for (mean, root), z in blocks]))

    def by_part(self, line: Real) -> Iterator[Real]:
        """The log of each one's share times its density."""
        size = line.shape[1]
        total = (_DF * np.pi) ** (size / 2) / scipy.special.poch(_DF / 2, size / 2)
        for (mean, root), share in zip(self.parts, self.shares, strict=True):
            steps = (line - mean) @ np.linalg.inv(root).T
            height = -(_DF + size) / 2 * np.log1p(np.einsum("ij,ij->i", steps, steps) / _DF)
            yield height + np.log(share / total) - np.linalg.slogdet(root)[1]

    def logpdf(self, line: Real) -> Real:
        return reduce(np.logaddexp, self.by_part(line))


class ImportanceSample:
    """Draws from a mixture of Student's t, with a fixed seed. `error` is that of log_total."""

    has_exact_marginals = False

    def __init__(self, surface: Surface, count: int = 400_000, allowed: float = 0.01) -> None:
        self.surface, rng = surface, np.random.default_rng(0)
        self.proposal = StudentMixture.at_peaks(surface.peaks)
        for _ in range(3):
            self._sample(20_000, rng)
            if self.error < 0.008:
                break
            weights = np.exp(self.logs - self.log_total) / len(self.logs)
            self.proposal = self.proposal.refitted(surface, self.line, weights)
        pilot = self.log_total, self.error
        self._sample(count, rng)
        if not self.error < allowed or abs(self.log_total - pilot[0]) > 6 * pilot[1] + allowed:
            raise Inaccurate("importance sampling could not find the normalizer to 1%")

    def _sample(self, count: int, rng: Any) -> None:
        self.line, self.logs = self._propose(count, rng)
        self.log_total = log_sum_exp(self.logs) - np.log(len(self.logs))
        self.error = np.exp(self.logs - self.log_total).std() / len(self.logs) ** 0.5

    def _propose(self, count: int, rng: Any) -> tuple[Real, Real]:
        line = self.proposal.draw(count, rng)
        return line, self.surface.height(line) - self.proposal.logpdf(line)

    def centre(self) -> list[Real]:
        return self.surface.place(self.surface.peaks[0][0])

    def nodes(self, level: int) -> list[Real]:
        logs = self.logs - np.log(len(self.logs)) - self.log_total
        return [*self.surface.place(self.line), logs, np.zeros(len(logs))]

    def draw(self, count: int, rng: Any) -> list[Real]:
        """Rejection sampling, under a roof that all but 1e-4 of the mass lies below."""
        highest = np.sort(self.logs)[::-1]
        weights = np.exp(highest - self.log_total) / len(highest)
        above = weights.cumsum() - weights * np.arange(1, len(highest) + 1)
        roof, kept = highest[np.searchsorted(above, 1e-4) - 1], self.line[:0]
        while len(kept) < count:
            wanted = 1.2 * (count - len(kept)) * np.exp(roof - self.log_total) + 100
            line, logs = self._propose(int(min(wanted, 500_000)), rng)
            kept = np.concatenate([kept, line[logs - roof > -rng.standard_exponential(len(logs))]])
        return self.surface.place(kept[:count])

    def marginal(self, index: int) -> Distribution:
        """A fine histogram of the weighted draws, smoothed a little."""
        v, weights = self.line[:, index], np.exp(self.logs - self.log_total)
        order = np.argsort(v)
        shares = weights[order].cumsum() / weights.sum()
        # Between two peaks the levels must be close, or the gap would get their mass.
        steps = 42 if len(self.surface.peaks) == 1 else 4200
        levels = scipy.special.ndtr(np.linspace(-4.2, 4.2, steps + 1))
        places, firsts = np.unique(np.interp(levels, shares, v[order]), return_index=True)
        cdf = scipy.interpolate.PchipInterpolator(places, levels[firsts], extrapolate=False)
        return _Smoothed(self.surface, index, cdf)


class _Smoothed(Distribution):
    """One variable, from its distribution function on the chart."""

    def __init__(self, surface: Surface, index: int, cdf: Any) -> None:
        self.surface, self.index, self._cdf = surface, index, cdf

    def support(self) -> tuple[Real, Real]:
        return self.surface.bounds[self.index]

    @quietly
    def logpdf(self, x: Real) -> Real:
        v, log_slope = self.surface.coordinate(as_floats(x), self.index)
        return np.fmax(np.log(self._cdf(v, 1)) - log_slope, -np.inf)

    @quietly
    def cdf(self, x: Real) -> Real:
        v = self.surface.coordinate(as_floats(x), self.index)[0]
        return np.select([v < self._cdf.x[0], v > self._cdf.x[-1]], [0.0, 1.0], self._cdf(v))[()]

    def _centre(self) -> Real:
        return self.surface.place(self.surface.peaks[0][0])[self.index]
