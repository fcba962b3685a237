"""Comparing two independent quantities. By quadrature, so no seed can tie them together."""

from typing import Any

import numpy as np

from conjsym.runtime.distribution import _expect
from conjsym.runtime.values import Real


def _batch_rank(*laws: Any) -> int:
    return max(np.ndim(law._centre()) for law in laws)


def _just_below(x: Real) -> Real:
    return np.nextafter(x, -np.inf)


def _chance_greater(first: Any, second: Any) -> Real:
    """P(first > second). The added 1 asks for absolute accuracy."""
    chance = _expect(lambda pick: 1 + first.sf(pick(second)), _batch_rank(first, second)) - 1
    return np.clip(chance, 0, 1)


def _shortfall(first: Any, second: Any) -> Real:
    """E[max(second - first, 0)], as the difference of two expectations with no corner in them."""
    centre, ndim = second.median(), _batch_rank(first, second)
    scale = np.abs(first.median() - centre) + second.isf(0.25) - second.ppf(0.25)

    def gained(x: Real) -> Real:
        return (x - centre) * first.cdf(_just_below(x)) + scale

    def given_up(x: Real) -> Real:
        return (x - centre) * second.sf(x) + scale

    gain = _expect(lambda pick: gained(pick(second)), ndim)
    return np.maximum(gain - _expect(lambda pick: given_up(pick(first)), ndim), 0)


def _share_kept(factor: Real) -> Real:
    if not np.all((factor >= 0) & (factor <= 1)):
        raise ValueError(f"a forgetting factor lies between 0 and 1, not {factor}")
    return factor
