"""A vector whose kernel has no closed form: its entries are the variables of a joint integral."""

from typing import Any

import numpy as np

from conjsym.runtime.charts import _LogKernel
from conjsym.runtime.cubature import _Grid, _Joint, _Marginal
from conjsym.runtime.importance import _Importance
from conjsym.runtime.multivariate import ArrayDistribution
from conjsym.runtime.quadrature import _Numerical
from conjsym.runtime.values import Real


class _NumericalVector(ArrayDistribution):
    def __init__(
        self, log_kernel: _LogKernel, low: float, size: int, concave: bool = False
    ) -> None:
        self.log_kernel, self.low, self.size = log_kernel, low, size

        def by_entries(*entries: Real) -> Any:
            return log_kernel(np.stack(np.broadcast_arrays(*entries), axis=-1))

        self.joint: Any
        if size == 1:
            self.joint = _Numerical(lambda entry: by_entries(entry), low, np.inf)._checked()
            self.entries = [self.joint]
        else:
            method = _Grid if size <= 3 else _Importance
            self.joint = _Joint(method, by_entries, [(low, np.inf)] * size, concave=concave)
            self.entries = [_Marginal(self.joint, i) for i in range(size)]
        self.log_total, self.error = self.joint.log_total, getattr(self.joint, "error", 0.0)

    def support(self) -> tuple[Real, Real]:
        return np.full(self.size, self.low), np.full(self.size, np.inf)

    def logpdf(self, x: Real) -> Real:
        return sum(self.log_kernel(np.asarray(x))) - self.log_total

    def mean(self) -> Real:
        return np.array([entry.mean() for entry in self.entries])

    def var(self) -> Real:
        return np.array([entry.var() for entry in self.entries])

    def ppf(self, q: Real) -> Real:
        return np.stack([entry.ppf(q) for entry in self.entries], axis=-1)

    def _centre(self) -> Real:
        return np.reshape(self.joint._centre(), self.size)

    def _draw(self, shape: Any, rng: Any) -> Real:
        draws = np.asarray(self.joint._draw(shape, rng))
        return draws[..., None] if self.size == 1 else np.moveaxis(draws, 0, -1)
