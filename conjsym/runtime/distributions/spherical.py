"""The von Mises-Fisher distribution of a direction."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from conjsym.runtime.distributions.multivariate import ArrayDistribution, leading_shape
from conjsym.runtime.linear_algebra import direction_of, lift, log_sphere
from conjsym.runtime.special import log_besseli
from conjsym.runtime.values import Real, quietly, where


@dataclass
class VonMisesFisher(ArrayDistribution):
    """Its mean is that of the vector, which lies inside the sphere."""

    loc: Real
    concentration: Real

    @quietly
    def logpdf(self, x: Real) -> Real:
        height = self.concentration * np.vecdot(self.loc, x)
        return height - log_sphere(self.concentration, self.loc.shape[-1])

    @quietly
    def _across(self) -> Real:
        """The variance in each direction at right angles to loc."""
        size, kappa = self.loc.shape[-1], self.concentration
        upper, lower = (scipy.special.ive(size / 2 - k, kappa) for k in (0, 1))
        in_logs = log_besseli(size / 2, kappa) - log_besseli(size / 2 - 1, kappa)
        length = where(upper > 1e-290, upper / lower, np.exp(in_logs))
        return lift(where(kappa > 1e-8, length / kappa, 1 / size), 1)

    def mean(self) -> Real:
        return self._across() * lift(self.concentration, 1) * self.loc

    @quietly
    def var(self) -> Real:
        across, free, kappa = self._across(), self.loc.shape[-1] - 1, lift(self.concentration, 1)
        # Along loc the terms cancel for a large concentration, and their expansion does not.
        series = free / (2 * kappa**2) * (1 - (free - 2) / (2 * kappa) * (1 + 1.5 / kappa))
        along = np.where(kappa > 300 * (free + 1), series, 1 - (free + across * kappa**2) * across)
        return np.maximum(across * (1 - self.loc**2) + along * self.loc**2, 0)

    def _centre(self) -> Real:
        return self.loc

    def _draw(self, shape: Any, rng: Any) -> Real:
        """Wood's rejection sampler for the cosine, with a uniform direction around loc."""
        free, kappa = self.loc.shape[-1] - 1, self.concentration + np.zeros(leading_shape(shape))
        if not free:
            return self.loc * lift(np.where(rng.logistic(size=kappa.shape) < 2 * kappa, 1, -1), 1)
        cosine, left = np.empty(kappa.shape), np.arange(kappa.size)
        while left.size:
            k = kappa.ravel()[left]
            b, z = free / (2 * k + np.hypot(2 * k, free)), rng.beta(free / 2, free / 2, left.size)
            peak, trial = (1 - b) / (1 + b), (1 - (1 + b) * z) / (1 - (1 - b) * z)
            margin = k * (trial - peak) + free * np.log((1 - peak * trial) / (1 - peak**2))
            cosine.flat[left] = trial
            left = left[margin < -rng.standard_exponential(left.size)]
        noise = rng.standard_normal((*kappa.shape, free + 1))
        sideways = direction_of(noise - lift(np.vecdot(noise, self.loc), 1) * self.loc)
        return lift(cosine, 1) * self.loc + lift(np.sqrt(1 - cosine**2), 1) * sideways
