"""Searching for the peak of a joint density."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy

from conjsym.runtime.distributions.expectation import Pick, central, run_on_nodes
from conjsym.runtime.distributions.univariate import Distribution
from conjsym.runtime.quadrature.charts import from_line, to_line
from conjsym.runtime.values import Real, quietly


@quietly
def search_mode(
    chain: Callable[[Pick], Any], log_density: Callable[[Any], Real], over_nodes: bool = False
) -> Any:
    """Climb from the centre, or from the highest of the quadrature's nodes, which cover every peak.

    The climb is on the line, so it can end at a bound.
    """
    centre = np.nan_to_num(np.array(_recorded(chain, central)[1], float), posinf=20, neginf=-20)

    def place(line: Real) -> Any:
        coordinates = iter(line)

        def pick(distribution: Any) -> Real:
            low, high = np.array(distribution.support())
            v = np.reshape([next(coordinates) for _ in np.ravel(low)], np.shape(low))
            x = from_line(v, low, high)
            return np.round(x) if distribution.discrete else x[()]

        return chain(pick)

    def cost(line: Real) -> float:
        height = log_density(place(line))
        return np.inf if np.isnan(height) or np.abs(line - centre).max() > 60 else -height

    best = centre
    if over_nodes:
        level = 3 if len(centre) == 1 else 1 if len(centre) < 4 else 0
        point, lines = run_on_nodes(lambda pick: _recorded(chain, pick), level, 0)[0]
        heights, *lines = map(np.ravel, np.broadcast_arrays(log_density(point), *lines))
        nodes = np.transpose(lines)
        is_near = np.abs(nodes - centre).max(axis=1) < 60
        best = min(
            best, nodes[np.where(is_near, np.fmax(heights, -np.inf), -np.inf).argmax()], key=cost
        )
    for step in (0.3, 0.01):
        simplex = best + np.vstack([np.zeros(len(best)), step * np.eye(len(best))])
        options = {"initial_simplex": simplex, "xatol": 1e-14, "fatol": np.inf, "maxiter": 5000}
        best = scipy.optimize.minimize(cost, best, method="Nelder-Mead", options=options).x
    # A coordinate that has gone far, and would lose nothing by going on, is at its bound. So is
    # one that has gone down a funnel, until floats could no longer follow the others.
    is_in_funnel = cost(best + 1e-14 * (1 + np.abs(best))) > cost(best) + 1
    onward = np.sign(best - centre) * (np.abs(best - centre) > (6 if is_in_funnel else 18))
    stays = [
        not way.any() or np.inf > cost(best + way) > cost(best) + 1e-6 + 1e3 * is_in_funnel
        for way in np.diag(onward)
    ]
    return place(np.where(stays, best, onward * np.inf))


def _recorded(chain: Callable[[Pick], Any], pick: Pick) -> tuple[Any, list[Real]]:
    """The chain's result, and the coordinate on the line of each number that it picked."""
    lines: list[Real] = []

    def recording(distribution: Any) -> Real:
        point, (low, high) = pick(distribution), distribution.support()
        is_single = isinstance(distribution, Distribution)
        lines.extend([to_line(point, low, high)] if is_single else map(to_line, point, low, high))
        return point

    return chain(recording), lines
