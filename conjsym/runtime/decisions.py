"""Comparing two independent quantities. They take no seed, so none can tie them together.

The integrals are cut into panels at the quantiles of both, so that neither can hide between the
other's nodes, however much narrower it is.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy

from conjsym.runtime.distributions.expectation import expect, with_values
from conjsym.runtime.values import Real, quietly, where


def _joint_shape(first: Any, second: Any) -> tuple[int, ...]:
    mine, theirs = np.shape(first._centre()), np.shape(second._centre())
    try:
        return np.broadcast_shapes(mine, theirs)
    except ValueError:
        raise ValueError(f"cannot compare posteriors of the shapes {mine} and {theirs}") from None


def _over_draws(function: Callable[[Real, Real], Real], first: Any, second: Any) -> Real:
    """The mean over at least 400,000 pairs. One stream for both keeps them independent."""
    rng, shape = np.random.default_rng(0), _joint_shape(first, second)
    count = int(np.clip(2_000_000 // np.prod(shape), 1, 400_000))
    size = (count, *np.broadcast_shapes(first.batch, second.batch))
    rounds = range(0, 400_000, count)
    pairs = ([with_values(law._draw(size, rng)) for law in (first, second)] for _ in rounds)
    return sum(function(*pair).mean(axis=0) for pair in pairs) / len(rounds)


def _on_panels(function: Callable[[Real], Real], *knots: Real) -> Real:
    """The integral across all the knots, which lie along the first axis, by Gauss-Legendre."""
    batch = np.broadcast_shapes(*(part.shape[1:] for part in knots))
    edges = np.sort(np.concatenate([part + np.zeros(batch) for part in knots]), axis=0)
    middle, half = (edges[1:] + edges[:-1]) / 2, np.diff(edges, axis=0) / 2
    rule = zip(*np.polynomial.legendre.leggauss(10), strict=True)
    return sum(weight * (half * function(middle + node * half)).sum(0) for node, weight in rule)


def _log_odds_knots(reach: float, ndim: int) -> Real:
    steps = np.linspace(-reach, reach, 2 * round(3 * reach) + 1)
    return np.sinh(steps).reshape((-1,) + (1,) * ndim)


def _compared(
    of_laws: Callable[[Any, Any], Real], of_draws: Callable[..., Real], first: Any, second: Any
) -> Real:
    mine, theirs = first._by_entry(), second._by_entry()
    if not (mine and theirs):
        return _over_draws(of_draws, first, second)
    # Either comparison is linear in each law, so a mixture's is the average of its components'.
    return mine._over_components(lambda a: theirs._over_components(lambda b: of_laws(a, b)))


def chance_greater(first: Any, second: Any) -> Real:
    """P(first > second)."""
    return np.clip(_compared(_chance_of_one, np.greater, first, second), 0, 1)


@quietly
def _chance_of_one(first: Any, second: Any) -> Real:
    """The integral of first.sf over the log odds of the second's quantiles."""
    ndim = len(_joint_shape(first, second))
    if second.discrete:
        # The added 1 asks for absolute accuracy.
        return expect(lambda pick: 1 + first.sf(pick(second)), ndim) - 1
    # A Beta(0.001, 0.001) has most of its mass too near 0 or 1 for floats to tell draws apart.
    # Where both fall in one such gap, the second counts as the greater until `_won_in_gap`.
    low, high = 1e-290, 1 - 2.0**-40
    own = _log_odds_knots(4.1, ndim)
    marks = first.ppf(scipy.special.expit(own)), np.reshape([low, high], (2, *own.shape[1:]))
    crossed = (np.nan_to_num(scipy.special.logit(second.cdf(x))) for x in marks)

    def beaten(log_odds: Real) -> Real:
        share = scipy.special.expit(log_odds)
        x = second.ppf(share)
        x = np.select([(x >= 0) & (x < low), (x > high) & (x < 1)], [low, 1.0], x)
        return share * (1 - share) * first.sf(x)

    chance = _on_panels(beaten, own, *(np.clip(z, own[0], own[-1]) for z in crossed))
    at_zero = _won_in_gap(first, second, 0.0, low)
    return chance + at_zero + _won_in_gap(first, second, 1.0, high - 1)


def _won_in_gap(first: Any, second: Any, end: float, width: float) -> Real:
    """P(first > second, both beside the end), where each mass is a power of the distance."""
    near, far = (
        [np.abs(law.cdf(end + step) - law.cdf(end)) for law in (first, second)]
        for step in (width, 4 * width)
    )
    mine, theirs = np.log(far[0] / near[0]), np.log(far[1] / near[1])
    both = near[0] * near[1]
    return where(both > 1e-15, both * (mine if width > 0 else theirs) / (mine + theirs), 0.0)


@quietly
def expected_shortfall(first: Any, second: Any) -> Real:
    """E[max(second - first, 0)]: infinite with the first's lower tail or the second's upper one."""
    loss = _compared(_shortfall_of_one, lambda a, b: np.maximum(b - a, 0), first, second)
    return where((first.mean() > -np.inf) & (second.mean() < np.inf), loss, np.inf)


def _shortfall_of_one(first: Any, second: Any) -> Real:
    """The integral of P(first <= x < second) over x."""
    centre, ndim = second.ppf(0.5), len(_joint_shape(first, second))
    scale = np.abs(first.ppf(0.5) - centre) + second.ppf(0.75) - second.ppf(0.25)
    scale = where(scale > 1e-30, scale, 1.0)
    if first.discrete and second.discrete:
        return _shortfall_of_counts(first, second, centre, scale)
    knots = _log_odds_knots(6.3, ndim)
    tails = scipy.special.expit(knots[: len(knots) // 2 + 1])
    ends = [end(tails) for law in (first, second) for end in (law.ppf, law.isf)]

    def between(t: Real) -> Real:
        # In t, a tail that falls as a power of x falls exponentially.
        x = centre + scale * np.sinh(t)
        return first.cdf(x) * second.sf(x) * scale * np.cosh(t)

    stretched = (np.arcsinh((end - centre) / scale) for end in ends)
    return _on_panels(between, *(np.clip(np.nan_to_num(t), -340, 340) for t in stretched))


def _shortfall_of_counts(first: Any, second: Any, centre: Real, scale: Real) -> Real:
    """A difference of two sums. The added scale asks for accuracy relative to it."""
    ndim = len(_joint_shape(first, second))

    def gained(x: Real) -> Real:
        return (x - centre) * first.cdf(np.nextafter(x, -np.inf)) + scale

    def given_up(x: Real) -> Real:
        return (x - centre) * second.sf(x) + scale

    gain = expect(lambda pick: gained(pick(second)), ndim)
    return np.maximum(gain - expect(lambda pick: given_up(pick(first)), ndim), 0)
