"""A vector whose kernel has no closed form: its entries are the variables of a joint integral."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy

from conjsym.runtime.distributions.expectation import Nodes
from conjsym.runtime.distributions.multivariate import ArrayDistribution
from conjsym.runtime.quadrature.charts import LogKernel
from conjsym.runtime.quadrature.joint import Joint
from conjsym.runtime.quadrature.mode import search_mode
from conjsym.runtime.quadrature.panels import Numerical
from conjsym.runtime.values import Real, quietly


class NumericalVector(ArrayDistribution):
    """It takes the keywords with which `Joint` is told of the kernel's shape."""

    is_vectorized = False

    def __init__(self, log_kernel: LogKernel, low: float, size: Real, **shape: Any) -> None:
        self.log_kernel, self.low, self.size = log_kernel, low, size

        def by_entries(*entries: Real) -> Any:
            # With each entry contiguous, a sum over them is quick.
            return log_kernel(np.moveaxis(np.array(np.broadcast_arrays(*entries)), 0, -1))

        self.joint: Any
        if size == 1:
            self.joint = Numerical(lambda entry: by_entries(entry), low, np.inf).checked()
            self.entries = [self.joint]
        else:
            self.joint = Joint(by_entries, [(low, np.inf)] * size, **shape)
            self.entries = [self.joint.marginal(i) for i in range(size)]
        self.log_total, self.error = self.joint.log_total, self.joint.error

    def support(self) -> tuple[Real, Real]:
        return np.full(self.size, self.low), np.full(self.size, np.inf)

    def logpdf(self, x: Real) -> Real:
        return sum(self.log_kernel(np.asarray(x))) - self.log_total

    def mean(self) -> Real:
        if self.size > 3:
            return self._weighted(lambda points: points)
        return np.array([entry.mean() for entry in self.entries])

    def var(self) -> Real:
        if self.size > 3:
            mean = self.mean()
            return self._weighted(lambda points: (points - mean[:, None]) ** 2)
        return np.array([entry.var() for entry in self.entries])

    @quietly
    def _weighted(self, function: Callable[[Real], Real]) -> Real:
        """An expectation of every entry at once, from the importance sample."""
        sample = self.joint.members[0]
        weights = np.exp(sample.logs - sample.log_total)
        kept = weights > 0
        points = np.array(sample.surface.place(sample.line[kept]))
        return function(points) @ weights[kept] / weights.sum()

    def ppf(self, q: Real) -> Real:
        return np.stack([entry.ppf(q) for entry in self.entries], axis=-1)

    def _centre(self) -> Real:
        return np.reshape(self.joint._centre(), self.size)

    def _nodes(self, level: int, ndim: int) -> Nodes:
        nodes: Nodes = self.joint._nodes(level, ndim)
        entries = [nodes.points] if self.size == 1 else nodes.points
        return nodes._replace(points=np.stack(entries, axis=-1))

    @quietly
    def peak(self) -> Real:
        """The mode. Beyond a few entries, a simplex search stalls before it gets there."""
        if self.size <= 3:
            return search_mode(lambda pick: pick(self), self.logpdf)
        surface = self.joint.members[0].surface
        centre, covariance = surface.peaks[0]
        frame = np.linalg.cholesky(covariance)

        def place(step: Real) -> Real:
            return np.array(surface.place(centre + frame @ step))

        found = scipy.optimize.minimize(
            lambda step: -np.fmax(self.logpdf(place(step)), -np.inf),
            np.zeros(self.size),
            jac="3-point",
            options={"gtol": 1e-8},
        )
        return place(found.x)

    def _draw(self, shape: Any, rng: Any) -> Real:
        draws = np.asarray(self.joint._draw(shape, rng))
        return draws[..., None] if self.size == 1 else np.moveaxis(draws, 0, -1)
