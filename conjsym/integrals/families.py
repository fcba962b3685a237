"""The table: kernels in a variable u whose total is known. Nothing here knows a likelihood."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import sympy as sp
from sympy import Expr, S, log, oo, pi

from conjsym.algebra import functions as fn

Formula = Callable[..., Expr]


@dataclass(frozen=True)
class Family:
    """Every formula takes the arguments last, in the order of `fields`."""

    name: str
    fields: tuple[str, ...]
    integral: str  # what textbooks call its total
    log_kernel: Formula  # (u, ...)
    log_total: Formula  # (low, high, ...): the log of the kernel's integral between them
    positive: Callable[..., list[Expr]]  # (low, high, ...): what must be for the total to exist
    # (low, high, ...): the class in conjsym.runtime that has its moments, quantiles and sampler,
    # then that class's arguments. With none, they are worked out from the kernel.
    runtime: Callable[..., tuple[Any, ...]] | None
    support: tuple[Expr, Expr] | None = None  # None where the bounds are the family's own
    mean: Formula | None = None  # (low, high, ...), where it is not truncated
    mode: Formula | None = None  # (low, high, ...), before clipping to the bounds
    # For each of `positive`, the ends of the support whose convergence it is there for.
    guards: tuple[tuple[int, ...], ...] = ()
    fixed: tuple[str, ...] = ()  # arguments that are no hyperparameters
    nonnegative: tuple[str, ...] = ()  # fields that a user may not set below 0


def _plus(z: Expr) -> Expr:
    return fn.extreme(fn.Greatest, z, S.Zero)


def _times(rate: Expr, bound: Expr) -> Expr:
    """A bound in units of 1/rate, for a positive rate."""
    return bound if bound in (oo, -oo) else rate * bound


def _reciprocal(bound: Expr) -> Expr:
    return oo if bound == 0 else 1 / bound


def _share(odds: Expr) -> Expr:
    return S.One if odds == oo else odds / (1 + odds)


def _log_beta(a: Expr, b: Expr) -> Expr:
    return log(fn.Beta(a, b))


def _gamma_total(low: Expr, high: Expr, shape: Expr, rate: Expr) -> Expr:
    inside = fn.GammaProbability(shape, _times(rate, low), _times(rate, high))
    return fn.LogGamma(shape) - shape * log(rate) + log(inside)


def _exponential_total(low: Expr, high: Expr, rate: Expr) -> Expr:
    return log(high - low) - rate * low + log(fn.Exprel(-rate * (high - low)))


def _standardized(loc: Expr, scale: Expr, *bounds: Expr) -> list[Expr]:
    return [b if b in (oo, -oo) else (b - loc) / scale for b in bounds]


def _all(low: Expr, high: Expr, *arguments: Expr) -> list[Expr]:
    return list(arguments)


def _named(name: str) -> Callable[..., tuple[Any, ...]]:
    return lambda low, high, *arguments: (name, *arguments)


GAMMA = Family(
    "Gamma",
    ("shape", "rate"),
    "Euler's gamma integral",
    log_kernel=lambda u, shape, rate: (shape - 1) * log(u) - rate * u,
    log_total=_gamma_total,
    positive=_all,
    runtime=_named("_Gamma"),
    guards=((0,), (1,)),
    support=(S.Zero, oo),
    mean=lambda low, high, shape, rate: shape / rate,
    mode=lambda low, high, shape, rate: _plus(shape - 1) / rate,
)
INVERSE_GAMMA = Family(
    "InverseGamma",
    ("shape", "scale"),
    "Euler's gamma integral, in the reciprocal",
    log_kernel=lambda u, shape, scale: -(shape + 1) * log(u) - scale / u,
    log_total=lambda low, high, *rest: _gamma_total(_reciprocal(high), _reciprocal(low), *rest),
    positive=_all,
    runtime=lambda low, high, shape, scale: ("_GammaPower", ("_Gamma", shape, scale), -S.One),
    guards=((1,), (0,)),
    support=(S.Zero, oo),
    mean=lambda low, high, shape, scale: scale / (shape - 1),
    mode=lambda low, high, shape, scale: scale / _plus(shape + 1),
)
BETA = Family(
    "Beta",
    ("a", "b"),
    "Euler's beta integral",
    log_kernel=lambda u, a, b: (a - 1) * log(u) + (b - 1) * log(1 - u),
    log_total=lambda low, high, a, b: _log_beta(a, b) + log(fn.BetaProbability(a, b, low, high)),
    positive=_all,
    runtime=_named("_Beta"),
    guards=((0,), (1,)),
    support=(S.Zero, S.One),
    mean=lambda low, high, a, b: a / (a + b),
    mode=lambda low, high, a, b: _plus(a - 1) / (_plus(a - 1) + _plus(b - 1)),
)
BETA_PRIME = Family(
    "BetaPrime",
    ("a", "b"),
    "Euler's beta integral, in the odds",
    log_kernel=lambda u, a, b: (a - 1) * log(u) - (a + b) * log(1 + u),
    log_total=lambda low, high, a, b: BETA.log_total(_share(low), _share(high), a, b),
    positive=_all,
    runtime=_named("_BetaPrime"),
    guards=((0,), (1,)),
    support=(S.Zero, oo),
    mean=lambda low, high, a, b: a / (b - 1),
    mode=lambda low, high, a, b: _plus(a - 1) / _plus(b + 1),
)
NORMAL = Family(
    "Normal",
    ("loc", "precision"),
    "Gauss's integral",
    log_kernel=lambda u, loc, precision: -precision * (u - loc) ** 2 / 2,
    log_total=lambda low, high, loc, precision: (
        (log(2 * pi) - log(precision)) / 2
        + log(fn.NormalProbability(*_standardized(loc, precision**-S.Half, low, high)))
    ),
    positive=lambda low, high, loc, precision: [precision],
    runtime=lambda low, high, loc, precision: ("_Normal", loc, precision**-S.Half),
    guards=((0, 1),),
    support=(-oo, oo),
    mean=lambda low, high, loc, precision: loc,
    mode=lambda low, high, loc, precision: loc,
)
STUDENT_T = Family(
    "StudentT",
    ("df", "loc", "scale"),
    "Student's integral",
    log_kernel=lambda u, df, loc, scale: -(df + 1) / 2 * log(1 + ((u - loc) / scale) ** 2 / df),
    log_total=lambda low, high, df, loc, scale: (
        log(scale)
        + log(df) / 2
        + _log_beta(df / 2, S.Half)
        + log(fn.StudentProbability(df, *_standardized(loc, scale, low, high)))
    ),
    positive=lambda low, high, df, loc, scale: [df, scale**2],
    runtime=_named("_StudentT"),
    support=(-oo, oo),
    mean=lambda low, high, df, loc, scale: loc,
    mode=lambda low, high, df, loc, scale: loc,
)
VON_MISES = Family(
    "VonMises",
    ("loc", "concentration"),
    "the integral that defines Bessel's function I",
    log_kernel=lambda u, loc, concentration: concentration * sp.cos(u - loc),
    log_total=lambda low, high, loc, concentration: log(2 * pi) + log(fn.BesselI(0, concentration)),
    positive=lambda low, high, loc, concentration: [],
    runtime=lambda low, high, loc, concentration: ("_VonMises", loc, concentration, low),
    mean=lambda low, high, loc, concentration: loc,
    mode=lambda low, high, loc, concentration: loc,
    nonnegative=("concentration",),
)
GENERALIZED_INVERSE_GAUSSIAN = Family(
    "GeneralizedInverseGaussian",
    ("p", "a", "b"),
    "the integral that defines Bessel's function K",
    log_kernel=lambda u, p, a, b: (p - 1) * log(u) - (a * u + b / u) / 2,
    log_total=lambda low, high, p, a, b: (
        log(2) + p * (log(b) - log(a)) / 2 + log(fn.BesselK(p, sp.sqrt(a * b)))
    ),
    positive=lambda low, high, p, a, b: [a, b],
    runtime=None,
    support=(S.Zero, oo),
    mode=lambda low, high, p, a, b: (p - 1 + sp.sqrt((p - 1) ** 2 + a * b)) / a,
)
PARETO = Family(
    "Pareto",
    ("shape",),
    "the integral of a power",
    log_kernel=lambda u, shape: -(shape + 1) * log(u),
    log_total=lambda low, high, shape: -shape * log(low) - log(shape),
    positive=lambda low, high, shape: [shape, low],
    runtime=lambda low, high, shape: ("_PowerLaw", -shape, low, high),
    mean=lambda low, high, shape: shape * low / (shape - 1),
    mode=lambda low, high, shape: low,
)
POWER_FUNCTION = Family(
    "PowerFunction",
    ("shape",),
    "the integral of a power",
    log_kernel=lambda u, shape: (shape - 1) * log(u),
    log_total=lambda low, high, shape: shape * log(high) - log(shape),
    positive=lambda low, high, shape: [shape, high],
    runtime=lambda low, high, shape: ("_PowerLaw", shape, low, high),
    mean=lambda low, high, shape: shape * high / (shape + 1),
)
BOUNDED_PARETO = Family(
    "BoundedPareto",
    ("shape",),
    "the integral of a power",
    log_kernel=PARETO.log_kernel,
    log_total=lambda low, high, shape: _exponential_total(log(low), log(high), shape),
    positive=lambda low, high, shape: [low],
    runtime=PARETO.runtime,
)
EXPONENTIAL = Family(
    "Exponential",
    ("rate",),
    "the integral of an exponential",
    log_kernel=lambda u, rate: -rate * u,
    log_total=lambda low, high, rate: -rate * low - log(rate),
    positive=_all,
    runtime=lambda low, high, rate: ("_Exponential", rate, low, high),
    mean=lambda low, high, rate: low + 1 / rate,
    mode=lambda low, high, rate: low,
)
REFLECTED_EXPONENTIAL = Family(
    "ReflectedExponential",
    ("rate",),
    "the integral of an exponential",
    log_kernel=lambda u, rate: rate * u,
    log_total=lambda low, high, rate: rate * high - log(rate),
    positive=_all,
    runtime=lambda low, high, rate: ("_Exponential", -rate, low, high),
    mean=lambda low, high, rate: high - 1 / rate,
    mode=lambda low, high, rate: high,
)
BOUNDED_EXPONENTIAL = Family(
    "BoundedExponential",
    ("rate",),
    "the integral of an exponential",
    log_kernel=EXPONENTIAL.log_kernel,
    log_total=_exponential_total,
    positive=lambda low, high, rate: [],
    runtime=EXPONENTIAL.runtime,
)


def _poisson_total(low: Expr, high: Expr, rate: Expr) -> Expr:
    if high == oo:
        return rate if low == 0 else rate + log(fn.GammaProbability(low, 0, rate))
    at_most = [fn.GammaProbability(k + 1, rate, oo) if k != -1 else 0 for k in (high, low - 1)]
    return rate + log(at_most[0] - at_most[1])


def _negative_binomial_total(low: Expr, high: Expr, r: Expr, odds: Expr) -> Expr:
    at_least = [
        1 if k == 0 else 0 if k == oo else fn.BetaProbability(k, r, 0, _share(odds))
        for k in (low, high + 1)
    ]
    return fn.LogGamma(r) + r * log(1 + odds) + log(at_least[0] - at_least[1])


def _binomial_total(low: Expr, high: Expr, n: Expr, odds: Expr) -> Expr:
    at_least = [
        1 if k == 0 else 0 if k == n + 1 else fn.BetaProbability(k, n - k + 1, 0, _share(odds))
        for k in (low, high + 1)
    ]
    return n * log(1 + odds) - fn.LogGamma(n + 1) + log(at_least[0] - at_least[1])


POISSON = Family(
    "Poisson",
    ("rate",),
    "the exponential series",
    log_kernel=lambda u, rate: u * log(rate) - fn.LogGamma(u + 1),
    log_total=_poisson_total,
    positive=_all,
    runtime=_named("_Poisson"),
    support=(S.Zero, oo),
    mean=lambda low, high, rate: rate,
)
# The odds are those of a failure, so that a probability near 1 loses no digits.
NEGATIVE_BINOMIAL = Family(
    "NegativeBinomial",
    ("r", "odds"),
    "Newton's binomial series",
    log_kernel=lambda u, r, odds: fn.LogGamma(u + r) - fn.LogGamma(u + 1) + u * log(_share(odds)),
    log_total=_negative_binomial_total,
    positive=_all,
    runtime=_named("_NegativeBinomial"),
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
    runtime=_named("_Binomial"),
    mean=lambda low, high, n, odds: n * _share(odds),
)
BETA_BINOMIAL = Family(
    "BetaBinomial",
    ("n", "a", "b"),
    "Vandermonde's sum",
    log_kernel=lambda u, n, a, b: (
        fn.LogGamma(u + a) + fn.LogGamma(n - u + b) - fn.LogGamma(u + 1) - fn.LogGamma(n - u + 1)
    ),
    log_total=lambda low, high, n, a, b: (
        _log_beta(a, b) + fn.LogGamma(n + a + b) - fn.LogGamma(n + 1)
    ),
    positive=lambda low, high, n, a, b: [a, b],
    runtime=_named("_BetaBinomial"),
    mean=lambda low, high, n, a, b: n * a / (a + b),
)
DISCRETE_UNIFORM = Family(
    "DiscreteUniform",
    (),
    "a count of the terms",
    log_kernel=lambda u: S.Zero,
    log_total=lambda low, high: log(high - low + 1),
    positive=_all,
    runtime=lambda low, high: ("_Integers", low, high),
)
ZETA = Family(
    "Zeta",
    ("exponent",),
    "the series that defines Hurwitz's zeta function",
    log_kernel=lambda u, exponent: -exponent * log(u),
    log_total=lambda low, high, exponent: log(fn.Zeta(exponent, low)),
    positive=lambda low, high, exponent: [exponent - 1],
    runtime=lambda low, high, exponent: ("_Zeta", exponent, low),
    mode=lambda low, high, exponent: low,
)
