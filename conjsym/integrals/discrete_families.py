"""The table of sums over the integers.

An entry is a Family, and below it the recognizer that finds it in a kernel. The first to fit wins.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import sympy as sp
from sympy import Add, Expr, Mul, S, Symbol, log, oo

from conjsym.algebra import functions as fn
from conjsym.algebra.change import Change
from conjsym.algebra.expand import (
    Terms,
    factor,
)
from conjsym.algebra.space import Domain
from conjsym.integrals.family import Family, every_argument, runtime_class, share_of
from conjsym.integrals.kernel import Kernel, Recognizers
from conjsym.integrals.match import Match

RECOGNIZERS = Recognizers()

DISCRETE_UNIFORM = Family(
    "DiscreteUniform",
    (),
    "a count of the terms",
    log_kernel=lambda u: S.Zero,
    log_total=lambda low, high: log(high - low + 1),
    positive=every_argument,
    runtime=lambda low, high: ("DiscreteUniform", low, high),
)


@RECOGNIZERS.add
def _discrete_uniform(kernel: Kernel) -> Iterator[Match]:
    if kernel.terms.keys() <= {S.One} and not (kernel.domain.high - kernel.domain.low).has(oo):
        same = Change(kernel.variable, kernel.variable)
        yield kernel.match(DISCRETE_UNIFORM, same, kernel.terms.get(S.One, S.Zero))


def _poisson_total(low: Expr, high: Expr, rate: Expr) -> Expr:
    if high == oo:
        return rate if low == 0 else rate + log(fn.GammaProbability(low, 0, rate))
    at_most = [fn.GammaProbability(k + 1, rate, oo) if k != -1 else 0 for k in (high, low - 1)]
    return rate + log(at_most[0] - at_most[1])


def _negative_binomial_total(low: Expr, high: Expr, r: Expr, odds: Expr) -> Expr:
    def at_least(k: Expr) -> Expr:
        if k == 0:
            return S.One
        return S.Zero if k == oo else fn.BetaProbability(k, r, 0, share_of(odds))

    return fn.LogGamma(r) + r * log(1 + odds) + log(at_least(low) - at_least(high + 1))


def _binomial_total(low: Expr, high: Expr, n: Expr, odds: Expr) -> Expr:
    def at_least(k: Expr) -> Expr:
        if k == 0:
            return S.One
        return S.Zero if k == n + 1 else fn.BetaProbability(k, n - k + 1, 0, share_of(odds))

    return n * log(1 + odds) - fn.LogGamma(n + 1) + log(at_least(low) - at_least(high + 1))


POISSON = Family(
    "Poisson",
    ("rate",),
    "the exponential series",
    log_kernel=lambda u, rate: u * log(rate) - fn.LogGamma(u + 1),
    log_total=_poisson_total,
    positive=every_argument,
    runtime=runtime_class("Poisson"),
    support=(S.Zero, oo),
    mean=lambda low, high, rate: rate,
)

# The odds are those of a failure, so that a probability near 1 loses no digits.
NEGATIVE_BINOMIAL = Family(
    "NegativeBinomial",
    ("r", "odds"),
    "Newton's binomial series",
    log_kernel=lambda u, r, odds: fn.LogGamma(u + r) - fn.LogGamma(u + 1) + u * log(share_of(odds)),
    log_total=_negative_binomial_total,
    positive=every_argument,
    runtime=runtime_class("NegativeBinomial"),
    support=(S.Zero, oo),
    mean=lambda low, high, r, odds: r * odds,
)

BINOMIAL = Family(
    "Binomial",
    ("n", "odds"),
    "the binomial theorem's sum",
    log_kernel=lambda u, n, odds: u * log(odds) - fn.LogGamma(u + 1) - fn.LogGamma(n - u + 1),
    log_total=_binomial_total,
    positive=lambda low, high, n, odds: [odds],
    runtime=runtime_class("Binomial"),
    mean=lambda low, high, n, odds: n * share_of(odds),
)

BETA_BINOMIAL = Family(
    "BetaBinomial",
    ("n", "a", "b"),
    "Vandermonde's sum",
    log_kernel=lambda u, n, a, b: (
        fn.LogGamma(u + a) + fn.LogGamma(n - u + b) - fn.LogGamma(u + 1) - fn.LogGamma(n - u + 1)
    ),
    log_total=lambda low, high, n, a, b: (
        log(fn.Beta(a, b)) + fn.LogGamma(n + a + b) - fn.LogGamma(n + 1)
    ),
    positive=lambda low, high, n, a, b: [a, b],
    runtime=runtime_class("BetaBinomial"),
    mean=lambda low, high, n, a, b: n * a / (a + b),
)


@RECOGNIZERS.add
def _power_series(kernel: Kernel) -> Iterator[Match]:
    """base^k times a ratio of gamma functions."""
    k, terms = kernel.variable, dict(kernel.terms)
    constant, log_base = terms.pop(S.One, S.Zero), terms.pop(k, S.Zero)
    ratio = _gamma_ratio(terms, k, kernel.domain)
    if ratio is None or len(ratio.rising_below) != 1:
        return
    shift = ratio.rising_below[0] - 1  # the factorial below is that of k + shift
    [change] = kernel.changes([k + shift])
    base, constant = _exponentiate(log_base), constant - shift * log_base
    rising, falling = ratio.rising_above, ratio.falling_above
    ends = [end + shift - 1 for end in ratio.falling_below]
    if not kernel.space.nonnegative(k + shift):
        return
    if not ends and not falling and len(rising) < 2:
        if not rising:
            yield kernel.match(POISSON, change, constant, base)
        elif base != 1 and (kernel.domain.high == oo or kernel.space.positive(1 - base)):
            odds = factor(base / (1 - base)) if base.is_Add else sp.cancel(base / (1 - base))
            yield kernel.match(NEGATIVE_BINOMIAL, change, constant, rising[0] - shift, odds)
    elif len(ends) == 1 and kernel.space.nonnegative(ends[0] - k - shift):
        [n] = ends
        if not rising and not falling:
            found = kernel.match(BINOMIAL, change, constant, n, base)
            yield replace(found, natural_bounds=(S.Zero, n))
        elif len(rising) == len(falling) == 1 and base == 1:
            a, b = rising[0] - shift, falling[0] + shift - n
            found = kernel.match(BETA_BINOMIAL, change, constant, n, a, b)
            if found.bounds == (0, n):
                yield found


class _GammaRatio(NamedTuple):
    """The c of each factor gamma(c + k), which rises, or gamma(c - k), which falls."""

    rising_above: list[Expr]
    falling_above: list[Expr]
    rising_below: list[Expr]
    falling_below: list[Expr]


def _gamma_ratio(terms: Terms, k: Symbol, domain: Domain) -> _GammaRatio | None:
    above: dict[int, list[Expr]] = {1: [], -1: []}  # by the sign of k
    below: dict[int, list[Expr]] = {1: [], -1: []}
    for function, power in terms.items():
        if not isinstance(function, fn.LogGamma | log):
            return None
        slope = function.args[0].diff(k)
        offset = function.args[0] - slope * k
        if isinstance(function, fn.LogGamma) and slope in (1, -1) and power in (1, -1):
            (above if power == 1 else below)[int(slope)].append(offset)
        elif isinstance(function, log) and slope == power == 1:  # z = gamma(z + 1)/gamma(z)
            above[1].append(offset + 1)
            below[1].append(offset)
        else:
            return None
    for sign in (1, -1):
        for offset in [offset for offset in above[sign] if offset in below[sign]]:
            above[sign].remove(offset)
            below[sign].remove(offset)
    if (domain.low, domain.high) == (0, 1):  # 0! and 1! have been dropped
        below = {1: below[1] or [S.One], -1: below[-1] or [S(2)]}
    if not any([*above.values(), *below.values()]) and domain.low != -oo:  # a geometric series
        above[1] = below[1] = [1 - domain.low]
    return _GammaRatio(above[1], above[-1], below[1], below[-1])


def _exponentiate(logs: Expr) -> Expr:
    return Mul(*(sp.exp(term) for term in Add.make_args(sp.expand_mul(logs))))


ZETA = Family(
    "Zeta",
    ("exponent",),
    "the series that defines Hurwitz's zeta function",
    log_kernel=lambda u, exponent: -exponent * log(u),
    log_total=lambda low, high, exponent: log(fn.Zeta(exponent, low)),
    positive=lambda low, high, exponent: [exponent - 1],
    runtime=lambda low, high, exponent: ("Zeta", exponent, low),
    mode=lambda low, high, exponent: low,
)


@RECOGNIZERS.add
def _zeta(kernel: Kernel) -> Iterator[Match]:
    if kernel.domain.high != oo or len(kernel.logs) != 1:
        return
    for change in kernel.changes(kernel.logs):
        if change.slope == 1 and change.rising:
            if c := kernel.coordinates(change, log(change.expression)):
                yield kernel.match(ZETA, change, c[1], -c[0])
