"""Numerical values of expressions, without generating or running any code."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import mpmath
import sympy as sp
from sympy import Expr, Symbol

from conjsym.algebra import functions as fn
from conjsym.algebra.arrays import ArrayFunction, Dimension

Number = Any  # a float, a complex or one of mpmath's
Point = Mapping[Symbol, Number]

PRECISE = mpmath.mp.clone()
PRECISE.dps = 60
FAST = mpmath.fp
EXACTING = mpmath.mp.clone()  # for a second look, where terms may have cancelled
EXACTING.dps = 400

_SAME_NAME = {
    *("exp", "log", "sin", "cos", "tan", "cot", "sec", "csc", "asin", "acos", "atan", "atan2"),
    *("sinh", "cosh", "tanh", "coth", "sech", "csch", "asinh", "acosh", "atanh"),
    *("erf", "erfc", "sign"),
}
_OTHER_NAME = {
    fn.Gamma: "gamma",
    fn.LogGamma: "loggamma",
    fn.Factorial: "factorial",
    fn.Choose: "binomial",
    fn.Beta: "beta",
    fn.BesselI: "besseli",
    fn.BesselK: "besselk",
    fn.Zeta: "zeta",
    fn.Hyp1F1: "hyp1f1",
    fn.Hyp2F1: "hyp2f1",
}


def _student_cdf(c: Any, df: Number, z: Number) -> Number:
    tail = c.betainc(df / 2, 0.5, 0, df / (df + z * z), regularized=True) / 2
    return 1 - tail if z > 0 else tail


_FORMULAS: dict[Any, Any] = {
    sp.Abs: lambda c, z: abs(z),
    sp.floor: lambda c, z: c.floor(z),
    sp.ceiling: lambda c, z: c.ceil(z),
    fn.LogMixture: lambda c, *logs: c.log(sum(c.exp(x) for x in logs if not (x.imag or x != x))),
    sp.polygamma: lambda c, order, z: c.psi(int(order), z),
    fn.Greatest: lambda c, *z: max(z),
    fn.Least: lambda c, *z: min(z),
    fn.Harmonic: lambda c, n, s: c.harmonic(n) if s == 1 else c.zeta(s) - c.zeta(s, n + 1),
    fn.Exprel: lambda c, z: c.expm1(z) / z if z else 1,
    fn.VastPower: lambda c, base, exponent: c.power(base, exponent),
    fn.LogRising: lambda c, a, k: c.loggamma(a + k) - c.loggamma(a),
    fn.Excess: lambda c, total, part: total - part,
    fn.Ratio: lambda c, a, b: a / b if b else 0,
    fn.NormalProbability: lambda c, a, b: (
        c.ncdf(-a) - c.ncdf(-b) if a > 0 else c.ncdf(b) - c.ncdf(a)
    ),
    fn.StudentProbability: lambda c, df, a, b: _student_cdf(c, df, b) - _student_cdf(c, df, a),
    fn.GammaProbability: lambda c, k, a, b: c.gammainc(k, a, b, regularized=True),
    fn.BetaProbability: lambda c, p, q, a, b: c.betainc(p, q, a, b, regularized=True),
}


def value(expression: Expr, point: Point, context: Any = PRECISE) -> Number:
    """The value at a point, perhaps complex; NaN where there is none."""
    try:
        return _value(expression, point, context)
    except (ArithmeticError, ValueError, TypeError, mpmath.libmp.NoConvergence):
        return context.nan


def real_value(expression: Expr, point: Point, context: Any = PRECISE) -> Number:
    """The value at a point; NaN where it is not real."""
    result = value(expression, point, context)
    return context.nan if result.imag else result.real


def is_finite(number: Number) -> bool:
    return bool(abs(number) < math.inf)


def _value(e: Expr, point: Point, c: Any) -> Number:
    if e.is_Symbol:
        return c.convert(point.get(e, 1) if isinstance(e, Dimension) else point[e])
    if e.is_Rational:
        return c.mpf(e.p) / e.q
    if e.is_Add:
        return sum(_value(term, point, c) for term in e.args)
    if e.is_Mul:
        # A bracket that is 0 silences its factors, which may have no value there.
        if any(isinstance(f, fn.Bracket) and not _value(f, point, c) for f in e.args):
            return c.zero
        return math.prod(_value(factor, point, c) for factor in e.args)
    if e.is_Atom:
        constants = {sp.pi: c.pi, sp.E: c.e, sp.I: c.j, sp.oo: c.inf, -sp.oo: c.ninf}
        return +constants.get(e, c.nan)
    if isinstance(e, ArrayFunction):
        return _value(e.at_size_one(), point, c)
    if isinstance(e, fn.LogTotal):
        function, low, high = e.args
        bounds = real_value(low, point, FAST), real_value(high, point, FAST)
        discrete = isinstance(e, fn.LogSum)
        return c.convert(log_total(function.expr, function.variables[0], point, *bounds, discrete))
    arguments = [_value(argument, point, c) for argument in e.args]
    if e.is_Pow:
        _require_moderate(arguments[1])
        return c.power(*arguments)
    if isinstance(e, fn.Bracket):
        left, right = arguments
        return c.mpf(int(right > left) - int(right < left) in e.holds_for)
    if isinstance(e, fn.BesselI) and c.isint(arguments[0]):  # mpmath is slow at a negative one
        arguments[0] = abs(arguments[0])
    if e.func in _FORMULAS:
        own = PRECISE if c is FAST else c
        return c.convert(_FORMULAS[e.func](own, *map(own.convert, arguments)))
    if e.func is sp.log and arguments[0] == 0:
        return c.ninf
    if e.func is not sp.log:
        _require_moderate(*arguments)
    if e.func in _OTHER_NAME or type(e).__name__ in _SAME_NAME:
        name = _OTHER_NAME.get(e.func, type(e).__name__)
        # mpmath's floats have no asinh, acosh or atanh, and their besselk keeps only four digits.
        if c is FAST and (name in ("besselk", "hyp1f1", "hyp2f1") or not hasattr(c, name)):
            return c.convert(getattr(mpmath.mp, name)(*arguments))
        return getattr(c, name)(*arguments)
    raise ValueError(f"no numerical value for {type(e).__name__}")


def _require_moderate(*arguments: Number) -> None:
    """mpmath would spend unbounded time on a tower such as exp(exp(exp(9)))."""
    if any(1e300 < abs(argument) < math.inf for argument in arguments):
        raise OverflowError


def log_total(
    log_f: Expr, variable: Symbol, point: Point, low: float, high: float, discrete: bool
) -> float:
    """log of the integral or sum of exp(log_f), to about 1e-7, with a bounded amount of work.

    It is inf where the integrand seems not to decay, which proves nothing, and NaN where the work
    ran out.
    """
    fixed = {symbol: float(number) for symbol, number in point.items()}

    def at(x: float) -> float:
        return float(real_value(log_f, fixed | {variable: x}, FAST))

    return _log_sum(at, low, high) if discrete else _log_integral(at, low, high)


def _log_add(logs: list[float]) -> float:
    top = max(logs, default=-math.inf)
    return top + math.log(sum(math.exp(x - top) for x in logs)) if is_finite(top) else top


def _log_sum(at: Callable[[float], float], low: float, high: float, count: int = 400) -> float:
    if high - low < count:
        return _log_add([at(k) for k in range(math.ceil(low), math.floor(high) + 1)])
    start = low if is_finite(low) else high - count if is_finite(high) else -count // 2
    logs = [at(start + k) for k in range(count + 1)]
    if any(math.isnan(x) for x in logs[1:]):
        return math.nan
    logs[0] = -math.inf if math.isnan(logs[0]) else logs[0]
    ends = [logs[-1]] + [logs[0]] * (low < start)
    if max(ends) < _log_add(logs) - 60:
        return _log_add(logs)
    # Far from the start a summand is smooth, so the midpoint rule turns the rest into an integral.
    rests = [(low, start - 0.5)] * (low < start) + [(start + count + 0.5, high)] * (
        high > start + count
    )
    tails = [_log_integral(at, *rest) for rest in rests]
    return math.nan if any(map(math.isnan, tails)) else _log_add(logs + tails)


def _flat(outer: tuple[float, float], inner: tuple[float, float]) -> bool:
    """Whether the integrand, less the rule's own stretching, fails to fall between two nodes."""
    return outer[1] - inner[1] > math.log(math.cosh(outer[0]) / math.cosh(inner[0])) - 1e-9


def _log_integral(at: Callable[[float], float], low: float, high: float) -> float:
    """The double-exponential rule, halving its step until two results agree."""

    def node(t: float) -> float:
        v, log_slope = 2 * math.sinh(t), math.log(2 * math.cosh(t))
        if is_finite(low) and is_finite(high):
            x = low + (high - low) / (1 + math.exp(-v))
            log_slope += math.log((high - low) / 4) - 2 * math.log(math.cosh(v / 2))
        elif is_finite(low) or is_finite(high):
            x = low + math.exp(v) if is_finite(low) else high - math.exp(v)
            log_slope += v
        else:
            x, log_slope = math.sinh(v), log_slope + math.log(math.cosh(v))
        return at(x) + log_slope if low < x < high else math.nan

    if not low < high:
        return -math.inf
    logs, previous = {i / 4: node(i / 4) for i in range(-20, 21)}, math.nan
    for level in range(3, 9):
        known = sorted((t, x) for t, x in logs.items() if not math.isnan(x))
        if len(known) < 4:
            break
        total = _log_add([x for _, x in known]) - (level - 1) * math.log(2)
        ends = [(known[0], known[1]), (known[-1], known[-2])]
        if level > 4 and any(
            _flat(outer, inner) and outer[1] >= total - 9 for outer, inner in ends
        ):
            return math.inf
        if abs(total - previous) < 1e-7 and all(outer[1] < total - 14 for outer, _ in ends):
            return total
        if total == previous == -math.inf:
            return total
        step, previous = 2.0**-level, total
        alive = [t for t, x in known if x > total - 50] or [0]
        first, last = max(alive[0] - 4 * step, -5), min(alive[-1] + 4 * step, 5)
        wanted = (i * step for i in range(round(first / step), round(last / step) + 1))
        logs |= {t: node(t) for t in wanted if t not in logs}
    return math.nan
