"""Four or more variables without a closed form: importance sampling."""

from typing import Any

import numpy as np
import scipy

from conjsym.runtime.distributions.univariate import Distribution
from conjsym.runtime.quadrature.charts import log_chart_slope, to_line
from conjsym.runtime.quadrature.panels import Numerical
from conjsym.runtime.quadrature.surface import Surface
from conjsym.runtime.special import log_sum_exp
from conjsym.runtime.values import Real


class ImportanceSample:
    """Draws from Student's t at each peak, with a fixed seed. `error` is that of log_total."""

    def __init__(self, surface: Surface) -> None:
        self.surface = surface
        self.proposals = [scipy.stats.multivariate_t(p, 1.2 * c, df=5) for p, c in surface.peaks]
        self.line, self.logs = self._propose(400_000, np.random.default_rng(0))
        self.log_total = log_sum_exp(self.logs) - np.log(len(self.logs))
        self.error = np.exp(self.logs - self.log_total).std() / len(self.logs) ** 0.5
        if not self.error < 0.01:
            raise ValueError("importance sampling could not find the normalizer to 1%")

    def _propose(self, count: int, rng: Any) -> tuple[Real, Real]:
        each = count // len(self.proposals) + 2
        line = rng.permutation(
            np.concatenate([p.rvs(each, random_state=rng) for p in self.proposals])
        )
        offered = log_sum_exp(np.array([p.logpdf(line) for p in self.proposals]), 0)
        return line, self.surface.height(line) - offered + np.log(len(self.proposals))

    def nodes(self, level: int) -> list[Real]:
        return [self.line, self.logs - np.log(len(self.logs)), np.zeros(len(self.logs))]

    def draw(self, count: int, rng: Any) -> Real:
        """Rejection sampling, under the greatest weight that was seen."""
        kept = self.line[:0]
        while len(kept) < count:
            line, logs = self._propose(min(20 * count + 100, 500_000), rng)
            kept = np.concatenate(
                [kept, line[logs - self.logs.max() > -rng.standard_exponential(len(logs))]]
            )
        return kept[:count]

    def marginal(self, index: int) -> Distribution:
        """A fine histogram of the weighted draws, smoothed a little."""
        v, weights, bounds = (
            self.line[:, index],
            np.exp(self.logs - self.log_total),
            self.surface.bounds[index],
        )
        order = np.argsort(v)
        shares = weights[order].cumsum() / weights.sum()
        levels = scipy.special.ndtr(np.linspace(-4.2, 4.2, 43))
        cdf = scipy.interpolate.PchipInterpolator(
            np.interp(levels, shares, v[order]), levels, extrapolate=False
        )

        def log_kernel(x: Real) -> tuple[Real, Real]:
            density = np.nan_to_num(cdf(to_line(x, *bounds), 1))
            tails = -np.abs(to_line(x, *bounds) - cdf.x[21]) / np.ptp(cdf.x) - 40
            return np.logaddexp(np.log(density), tails), -log_chart_slope(x, *bounds)

        return Numerical(log_kernel, *bounds, tolerance=1e-5).checked()
