"""Searching for the peak of a joint density."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy

from conjsym.runtime.distributions.expectation import Pick
from conjsym.runtime.quadrature.charts import from_line, to_line
from conjsym.runtime.values import Real, quietly


@quietly
def search_mode(chain: Callable[[Pick], Any], log_density: Callable[[Any], Real]) -> Any:
    """Climb from the centre. The climb is on the line, so it can end at a bound."""
    start: list[float] = []

    def centre(distribution: Any) -> Real:
        point = distribution._centre()
        start.extend(np.ravel(to_line(np.array(point), *np.array(distribution.support()))))
        return point

    def place(line: Real, snap: float = np.inf) -> Any:
        coordinates = iter(
            np.where(np.abs(line - start) > snap, np.sign(line - start) * np.inf, line)
        )

        def pick(distribution: Any) -> Real:
            low, high = np.array(distribution.support())
            v = np.reshape([next(coordinates) for _ in np.ravel(low)], np.shape(low))
            x = from_line(v, low, high)
            return np.round(x) if distribution.discrete else x[()]

        return chain(pick)

    def cost(line: Real) -> float:
        height = log_density(place(line))
        return np.inf if np.isnan(height) or np.abs(line - start).max() > 60 else -height

    chain(centre)
    best = np.nan_to_num(start, posinf=20, neginf=-20)
    start[:] = best
    for step in (0.3, 0.01):
        simplex = best + np.vstack([np.zeros(len(best)), step * np.eye(len(best))])
        options = {"initial_simplex": simplex, "xatol": 1e-11, "fatol": np.inf, "maxiter": 5000}
        best = scipy.optimize.minimize(cost, best, method="Nelder-Mead", options=options).x
    return place(best, snap=18)
