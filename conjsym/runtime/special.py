"""Forms of common expressions that neither overflow nor cancel."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy

from conjsym.runtime.values import Real, everywhere, quietly, where


def ratio(numerator: Real, denominator: Real) -> Real:
    """A quotient that is 0 where the denominator is: the mean or slope of no rows."""
    if (nonzero := denominator != 0) is True or everywhere(nonzero):
        return numerator / denominator
    return np.multiply(numerator, nonzero) / (denominator + (denominator == 0))


def excess(total: Real, part: Real) -> Real:
    """total - part, or 0 where that is only rounding."""
    return where(total - part > 1e-13 * total, total - part, 0.0)


def _log1mexp(z: Real) -> Real:
    """log(1 - e^z), for z <= 0."""
    return where(z > -0.7, np.log(-np.expm1(z)), np.log1p(-np.exp(z)))


@quietly
def log_difference(larger: Real, smaller: Real) -> Real:
    """log(e^larger - e^smaller)."""
    return where(larger > -np.inf, larger + _log1mexp(smaller - larger), -np.inf)


@quietly
def log_mixture(*logs: Real) -> Real:
    """log of the sum of their exponentials. A component has no value outside its own support."""
    total: Real = -np.inf
    for term in logs:
        total = np.logaddexp(total, np.fmax(term, -np.inf))
    return total


@quietly
def log_exprel(z: Real) -> Real:
    """log((e^z - 1)/z)."""
    return np.maximum(z, 0) + np.log(scipy.special.exprel(-np.abs(z)))


@quietly
def log_erfc(z: Real) -> Real:
    far = np.log(2) + scipy.special.log_ndtr(-np.sqrt(2) * z)
    return where(np.abs(z) < 1, np.log1p(-scipy.special.erf(z)), far)


@quietly
def log_sech(z: Real) -> Real:
    far = np.log(2) - np.logaddexp(z, -z)
    return where(np.abs(z) < 1, -np.log1p(2 * np.sinh(z / 2) ** 2), far)


def _bessel_series(order: Real, z: Real, sign: int) -> Real:
    """log of Debye's expansion of I (sign 1) or K (sign -1), exact for a large order or z."""
    order = np.abs(order)
    radius = np.hypot(order, z)
    p2 = (order / radius) ** 2
    first, second = (3 - 5 * p2) / 24, (81 - 462 * p2 + 385 * p2**2) / 1152
    third = (30375 - 369603 * p2 + 765765 * p2**2 - 425425 * p2**3) / 414720
    series = np.log1p((sign * first + (second + sign * third / radius) / radius) / radius)
    exponent = radius + order * np.log(z / (order + radius))
    return sign * (exponent - np.log(np.pi) / 2) - np.log(2 * radius) / 2 + series


@quietly
def log_besseli(order: Real, z: Real) -> Real:
    scaled = np.log(scipy.special.i0e(z) if np.all(order == 0) else scipy.special.ive(order, z))
    usable = np.isfinite(scaled) | (z == 0)
    if everywhere(usable):
        return scaled + np.abs(z)
    return where(usable, scaled + np.abs(z), _bessel_series(order, z, 1))


@quietly
def log_besselk(order: Real, z: Real) -> Real:
    scaled = np.log(scipy.special.kve(order, z))
    return where(np.isfinite(scaled), scaled - z, _bessel_series(order, z, -1))


@quietly
def log_zeta(s: Real, start: Real) -> Real:
    """log of the sum of k^-s from k = start, by Euler and Maclaurin, scaled against underflow."""
    terms = 40
    head = sum(np.exp(-s * np.log1p(k / start)) for k in range(1, terms))
    end = start + terms
    bend = s / end * (1 / 12 - (s + 1) * (s + 2) / (720 * end**2))
    weight = np.exp(-s * np.log1p(terms / start))
    tail = where(weight > 0, weight * (end / np.subtract(s, 1) + 1 / 2 + bend), 0.0)
    return np.log1p(head + tail) - s * np.log(start)


def continued(function: Callable[..., Real], *point: Real) -> Real:
    """The function's value, or where that is 0/0, the limit that it has from both sides."""
    found = function(*point)
    if not np.isnan(found).any():
        return found
    steps = [(1 + i) * 1e-5 * where(x == 0, 1.0, x) for i, x in enumerate(point)]
    near, far = (
        [function(*(x + way * step for x, step in zip(point, steps, strict=True))) for way in ways]
        for ways in ((-1, 1), (-2, 2))
    )
    is_smooth = (
        np.abs(sum(far) - sum(near)) + np.abs(np.diff(far, axis=0) - 2 * np.diff(near, axis=0))[0]
        < 1e-3
    )
    return where(np.isnan(found) & is_smooth, (4 * sum(near) - sum(far)) / 6, found)


@quietly
def log_rising(a: Real, k: Real) -> Real:
    """log(gamma(a + k)/gamma(a)). For a large a it is by Stirling's series, which cannot cancel."""
    plain = scipy.special.gammaln(a + k) - scipy.special.gammaln(a)
    if everywhere(a < 1e4):
        return plain
    far = (a - 0.5) * np.log1p(k / a) + k * (np.log(a + k) - 1) - k / (12 * a * (a + k))
    return where((a < 1e4) | (a + k < 1e3), plain, far)


def log_ways(a: Real, count: Real) -> Real:
    """log(a (a + 1) ... (a + count - 1) / count!), in a form that does not cancel."""
    return -np.log(a + count) - scipy.special.betaln(a, count + 1)


def _deviance(k: Real, z: Real) -> Real:
    """k log(k/z) + z - k, which is tiny beside its terms where z is near k."""
    t = (z - k) / k
    series = t * t * (1 / 2 - t * (1 / 3 - t * (1 / 4 - t * (1 / 5 - t / 6))))
    return k * where(np.abs(t) < 1e-3, series, t - np.log(z / k))


@quietly
def log_poisson(k: Real, z: Real) -> Real:
    """log(z^k e^-z / k!), for any real k. For a large k it is by Stirling's series."""
    plain = scipy.special.xlogy(k, z) - z - scipy.special.gammaln(k + 1)
    if everywhere(k < 1e5):
        return plain
    return where(k < 1e5, plain, -_deviance(k, z) - np.log(2 * np.pi * k) / 2 - 1 / (12 * k))


def log_binomial(k: Real, rest: Real, share: Real, other: Real) -> Real:
    """Of k successes and `rest` failures, as two Poisson counts given their sum."""
    n = k + rest
    return log_poisson(k, n * share) + log_poisson(rest, n * other) - log_poisson(n, n)


@quietly
def gamma_tail(shape: Real, z: Real, upper: bool) -> Real:
    """SciPy's series fails far below the mean of a vast shape. Temme's expansion holds there."""
    found = (scipy.special.gammaincc if upper else scipy.special.gammainc)(shape, z)
    if everywhere(shape < 1e5):
        return found
    deviance, root = _deviance(shape, z), np.sqrt(shape)
    deviate = np.sqrt(2 * deviance)
    bend = 1 / deviate - root / (shape - z)
    below = scipy.special.ndtr(-deviate) - bend * np.exp(-deviance) / np.sqrt(2 * np.pi)
    return where((shape >= 1e5) & (z < shape - 4 * root), 1 - below if upper else below, found)


def beta_below(a: Real, b: Real, odds: Real) -> Real:
    """The cdf of Beta(a, b) at the point with these odds, which keeps its digits near 1."""
    low = scipy.special.betainc(a, b, odds / (1 + odds))
    return where(odds < 1, low, scipy.special.betaincc(b, a, 1 / (1 + odds)))


def beta_quantile(a: Real, b: Real, q: Real, from_above: bool = False) -> Real:
    """SciPy's inverse, without two of its faults.

    Since 1.17 it is wrong where one shape is exactly 1000 and the other is vast. Far into a tail
    it gives nan, where the first term of the series is exact.
    """
    a, b = (shape + 1.2e-13 * (shape == 1000) for shape in (a, b))
    found = (scipy.special.betainccinv if from_above else scipy.special.betaincinv)(a, b, q)
    if not np.isnan(found).any():
        return found
    near, far_out = b if from_above else a, np.greater(q, 0) & np.less(q, 1e-50)
    gap = np.exp((np.log(near * np.where(far_out, q, np.nan)) + scipy.special.betaln(a, b)) / near)
    return where(np.isnan(found), 1 - gap if from_above else gap, found)


def wrapped(angle: Real, low: Real) -> Real:
    return low + (angle - low) % (2 * np.pi)


def log_sum_exp(logs: Real, axis: Any = None) -> Real:
    top = np.maximum(logs.max(axis=axis, keepdims=True), -1e300)
    return np.log(np.exp(logs - top).sum(axis=axis)) + top.squeeze(axis)


def harmonic(n: Real, s: Real) -> Real:
    """The sum of k^-s from 1 to n: thirty terms, and then Euler and Maclaurin's formula."""
    n, s = np.broadcast_arrays(np.asarray(n, float), np.asarray(s, float))
    first = sum(np.where(k <= n, float(k) ** -s, 0.0) for k in range(1, 30))
    last, rising, ends = np.maximum(n, 30), s, 0.0
    for order, bernoulli in ((1, 1 / 12), (3, -1 / 720), (5, 1 / 30240), (7, -1 / 1209600)):
        ends += bernoulli * rising * (30.0 ** (-s - order) - last ** (-s - order))
        rising = rising * (s + order) * (s + order + 1)
    span = np.log(last / 30)
    integral = 30.0 ** (1 - s) * span * scipy.special.exprel((1 - s) * span)
    return first + np.where(n >= 30, integral + (30.0**-s + last**-s) / 2 + ends, 0.0)[()]
