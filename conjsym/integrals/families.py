"""The table of integrals over a real variable.

An entry is a Family, and below it the recognizer that finds it in a kernel. The first to fit wins.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import permutations

import sympy as sp
from sympy import Add, Expr, Mul, S, log, oo, pi

from conjsym.algebra import functions as fn
from conjsym.algebra.calculus import derivative
from conjsym.algebra.change import Change
from conjsym.algebra.expand import (
    rebuild,
    terms_in,
)
from conjsym.integrals.family import Family, every_argument, positive_part, runtime_class, share_of
from conjsym.integrals.kernel import Kernel, Recognizers, tidied
from conjsym.integrals.match import Match
from conjsym.integrals.squares import common_factor, complete_square

RECOGNIZERS = Recognizers()


def _exponential_total(low: Expr, high: Expr, rate: Expr) -> Expr:
    return log(high - low) - rate * low + log(fn.Exprel(-rate * (high - low)))


PARETO = Family(
    "Pareto",
    ("shape",),
    "the integral of a power",
    log_kernel=lambda u, shape: -(shape + 1) * log(u),
    log_total=lambda low, high, shape: -shape * log(low) - log(shape),
    positive=lambda low, high, shape: [shape, low],
    runtime=lambda low, high, shape: ("Pareto", shape, low, high),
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
    runtime=lambda low, high, shape: ("PowerLaw", shape, low, high),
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


@RECOGNIZERS.add
def _power_law(kernel: Kernel) -> Iterator[Match]:
    if kernel.others or len(kernel.logs) > 2:
        return
    for change in kernel.changes(kernel.logs):
        if c := kernel.coordinates(change, log(change.expression)):
            low, high = change.image(kernel.domain.low, kernel.domain.high)
            if low == 0 and high == 1:
                yield kernel.match(BETA, change, c[1], c[0] + 1, S.One)
            elif low == 0 and high != oo:
                yield kernel.match(POWER_FUNCTION, change, c[1], c[0] + 1)
            elif low != 0:
                family = PARETO if high == oo else BOUNDED_PARETO
                yield kernel.match(family, change, c[1], -c[0] - 1)


def _in_units_of(rate: Expr, bound: Expr) -> Expr:
    """A bound in units of 1/rate, for a positive rate."""
    return bound if bound in (oo, -oo) else rate * bound


def _reciprocal(bound: Expr) -> Expr:
    return oo if bound == 0 else 1 / bound


def _gamma_total(low: Expr, high: Expr, shape: Expr, rate: Expr) -> Expr:
    inside = fn.GammaProbability(shape, _in_units_of(rate, low), _in_units_of(rate, high))
    return fn.LogGamma(shape) - shape * log(rate) + log(inside)


GAMMA = Family(
    "Gamma",
    ("shape", "rate"),
    "Euler's gamma integral",
    log_kernel=lambda u, shape, rate: (shape - 1) * log(u) - rate * u,
    log_total=_gamma_total,
    positive=every_argument,
    runtime=runtime_class("Gamma"),
    guards=((0,), (1,)),
    support=(S.Zero, oo),
    mean=lambda low, high, shape, rate: shape / rate,
    mode=lambda low, high, shape, rate: positive_part(shape - 1) / rate,
)

INVERSE_GAMMA = Family(
    "InverseGamma",
    ("shape", "scale"),
    "Euler's gamma integral, in the reciprocal",
    log_kernel=lambda u, shape, scale: -(shape + 1) * log(u) - scale / u,
    log_total=lambda low, high, *rest: _gamma_total(_reciprocal(high), _reciprocal(low), *rest),
    positive=every_argument,
    runtime=lambda low, high, shape, scale: ("InverseGamma", shape, scale),
    guards=((1,), (0,)),
    support=(S.Zero, oo),
    mean=lambda low, high, shape, scale: scale / (shape - 1),
    mode=lambda low, high, shape, scale: scale / positive_part(shape + 1),
)


@RECOGNIZERS.add
def _gamma(kernel: Kernel) -> Iterator[Match]:
    if not 0 < len(kernel.others) <= 2 or len(kernel.logs) > 2:
        return
    for change in kernel.changes(kernel.others + kernel.logs):
        u = change.expression
        if not kernel.space.nonnegative(u) or not (c := kernel.coordinates(change, log(u), u)):
            continue
        if c[0] == 0 and change.image(kernel.domain.low, kernel.domain.high) != (0, oo):
            continue
        if u.is_Pow and kernel.space.sign(u.exp) == -1:
            [inverted] = kernel.changes([1 / u])
            if d := kernel.coordinates(inverted, -log(u), u):
                yield kernel.match(INVERSE_GAMMA, inverted, d[2], -d[0] - 1, -d[1])
        else:
            yield kernel.match(GAMMA, change, c[2], c[0] + 1, -c[1])


EXPONENTIAL = Family(
    "Exponential",
    ("rate",),
    "the integral of an exponential",
    log_kernel=lambda u, rate: -rate * u,
    log_total=lambda low, high, rate: -rate * low - log(rate),
    positive=every_argument,
    runtime=lambda low, high, rate: ("Exponential", rate, low, high),
    mean=lambda low, high, rate: low + 1 / rate,
    mode=lambda low, high, rate: low,
)

REFLECTED_EXPONENTIAL = Family(
    "ReflectedExponential",
    ("rate",),
    "the integral of an exponential",
    log_kernel=lambda u, rate: rate * u,
    log_total=lambda low, high, rate: rate * high - log(rate),
    positive=every_argument,
    runtime=lambda low, high, rate: ("Exponential", -rate, low, high),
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


@RECOGNIZERS.add
def _exponential(kernel: Kernel) -> Iterator[Match]:
    for change in kernel.changes(kernel.others[:1] or [kernel.variable]):
        if c := kernel.coordinates(change, change.expression):
            low, high = change.image(kernel.domain.low, kernel.domain.high)
            if low != -oo:
                family = EXPONENTIAL if high == oo else BOUNDED_EXPONENTIAL
                yield kernel.match(family, change, c[1], -c[0])
            elif high != oo:
                yield kernel.match(REFLECTED_EXPONENTIAL, change, c[1], c[0])


def _standardized(loc: Expr, scale: Expr, *bounds: Expr) -> list[Expr]:
    return [b if b in (oo, -oo) else (b - loc) / scale for b in bounds]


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
    runtime=lambda low, high, loc, precision: ("Normal", loc, precision**-S.Half),
    guards=((0, 1),),
    support=(-oo, oo),
    mean=lambda low, high, loc, precision: loc,
    mode=lambda low, high, loc, precision: loc,
)


@RECOGNIZERS.add
def _normal(kernel: Kernel) -> Iterator[Match]:
    functions = [f for f in kernel.terms if f != 1]
    for change in kernel.changes([f for g in functions for f in _square_roots(g)]):
        log_kernel = kernel.log_kernel - kernel.log_slope(change)
        if square := complete_square(-2 * log_kernel, change, kernel.space):
            weight, centre, rest = square
            yield kernel.match(NORMAL, change, -rest / 2, centre, weight)


def _square_roots(function: Expr) -> list[Expr]:
    base, exponent = function.as_base_exp()
    return [base ** (exponent / 2)] if exponent.as_coeff_Mul()[0] % 2 == 0 else []


BETA = Family(
    "Beta",
    ("a", "b"),
    "Euler's beta integral",
    log_kernel=lambda u, a, b: (a - 1) * log(u) + (b - 1) * log(1 - u),
    log_total=lambda low, high, a, b: log(fn.Beta(a, b)) + log(fn.BetaProbability(a, b, low, high)),
    positive=every_argument,
    runtime=runtime_class("Beta"),
    guards=((0,), (1,)),
    support=(S.Zero, S.One),
    mean=lambda low, high, a, b: a / (a + b),
    mode=lambda low, high, a, b: (
        positive_part(a - 1) / (positive_part(a - 1) + positive_part(b - 1))
    ),
)

BETA_PRIME = Family(
    "BetaPrime",
    ("a", "b"),
    "Euler's beta integral, in the odds",
    log_kernel=lambda u, a, b: (a - 1) * log(u) - (a + b) * log(1 + u),
    log_total=lambda low, high, a, b: BETA.log_total(share_of(low), share_of(high), a, b),
    positive=every_argument,
    runtime=runtime_class("BetaPrime"),
    guards=((0,), (1,)),
    support=(S.Zero, oo),
    mean=lambda low, high, a, b: a / (b - 1),
    mode=lambda low, high, a, b: positive_part(a - 1) / positive_part(b + 1),
)


@RECOGNIZERS.add
def _beta(kernel: Kernel) -> Iterator[Match]:
    """u^(a-1) (1-u)^(b-1), and u^(a-1) (1+u)^-(a+b) for odds."""
    if len(kernel.terms) > 5:
        return
    candidates = _shares_and_odds(kernel)
    changes = [c for c in kernel.changes(candidates) if kernel.space.nonnegative(c.expression)]
    found = []
    for change in changes:
        u = change.expression
        if kernel.space.nonnegative(1 - u):
            if c := kernel.coordinates(change, log(u), log(1 - u)):
                found.append(kernel.match(BETA, change, c[2], c[0] + 1, c[1] + 1))
        if c := kernel.coordinates(change, log(u), log(1 + u)):
            found.append(kernel.match(BETA_PRIME, change, c[2], c[0] + 1, -c[0] - c[1] - 1))
        if found and not found[-1].truncated and change.rising:
            break
    yield from sorted(found, key=lambda m: (m.truncated, not m.change.rising))


def _shares_and_odds(kernel: Kernel) -> list[Expr]:
    """Each u for which some logarithm of the kernel could be that of 1 - u or 1 + u."""
    alike = defaultdict(list)
    for argument in kernel.logs:
        alike[kernel.terms[log(argument)]].append(argument)
    # log(1 - t) + log(1 + t) may have been log(1 - t^2).
    products = [sp.expand(Mul(*group)) for group in alike.values() if len(group) == 2]
    candidates = []
    for argument in kernel.logs + products:
        terms = terms_in(argument, [kernel.variable], kernel.space)
        if len(terms) == 2 and S.One in terms:
            ratio = rebuild({f: c / terms[S.One] for f, c in terms.items() if f != 1})
            candidates += [-ratio, ratio, -1 / ratio]
    for first, second in permutations(kernel.logs if len(kernel.logs) == 2 else [], 2):
        slope = derivative(second, kernel.variable) / derivative(first, kernel.variable)
        slope = sp.cancel(slope) if slope.has(sp.Add) else slope
        if not slope.has(kernel.variable) and first.is_Add:
            gap = sp.expand(second - slope * first)
            candidates += [-slope * first / gap, slope * first / gap] if gap != 0 else []
    return candidates


STUDENT_T = Family(
    "StudentT",
    ("df", "loc", "scale"),
    "Student's integral",
    log_kernel=lambda u, df, loc, scale: -(df + 1) / 2 * log(1 + ((u - loc) / scale) ** 2 / df),
    log_total=lambda low, high, df, loc, scale: (
        log(scale)
        + log(df) / 2
        + log(fn.Beta(df / 2, S.Half))
        + log(fn.StudentProbability(df, *_standardized(loc, scale, low, high)))
    ),
    positive=lambda low, high, df, loc, scale: [df, scale**2],
    runtime=runtime_class("StudentT"),
    support=(-oo, oo),
    mean=lambda low, high, df, loc, scale: loc,
    mode=lambda low, high, df, loc, scale: loc,
)


@RECOGNIZERS.add
def _student_t(kernel: Kernel) -> Iterator[Match]:
    """A power of a quadratic, read before anything is multiplied out."""
    logs = {f for f in kernel.log_kernel.atoms(log) if f.has(kernel.variable)}
    for wide in sorted(logs & kernel.terms.keys(), key=sp.default_sort_key):
        others = (f for f in kernel.terms if not f.has(wide))
        if sum(f.has(kernel.variable) for f in others) > 2:  # more than a Jacobian can cancel
            continue
        functions = terms_in(wide.args[0], [kernel.variable], kernel.space)
        for change in kernel.changes([f for g in functions if g != 1 for f in _square_roots(g)]):
            rest = kernel.terms_of(
                kernel.log_kernel.xreplace({wide: S.Zero}) - kernel.log_slope(change)
            )
            square = complete_square(wide.args[0], change, kernel.space)
            if square and set(rest) <= {S.One}:
                weight, centre, floor = square
                power = kernel.terms[wide]
                df = tidied(-2 * power - 1)
                constant = rest.get(S.One, S.Zero) + power * log(floor)
                scale = sp.sqrt(floor / (weight * df))
                if not kernel.space.nonnegative(-floor * weight):
                    yield kernel.match(STUDENT_T, change, constant, df, centre, scale)


VON_MISES = Family(
    "VonMises",
    ("loc", "concentration"),
    "the integral that defines Bessel's function I",
    log_kernel=lambda u, loc, concentration: concentration * sp.cos(u - loc),
    log_total=lambda low, high, loc, concentration: log(2 * pi) + log(fn.BesselI(0, concentration)),
    positive=lambda low, high, loc, concentration: [],
    runtime=lambda low, high, loc, concentration: ("VonMises", loc, concentration, low),
    mean=lambda low, high, loc, concentration: loc,
    mode=lambda low, high, loc, concentration: loc,
    nonnegative=("concentration",),
)


@RECOGNIZERS.add
def _von_mises(kernel: Kernel) -> Iterator[Match]:
    angle = kernel.variable
    if kernel.domain.high - kernel.domain.low != 2 * sp.pi:
        return
    if set(kernel.terms) - {S.One} <= {sp.cos(angle), sp.sin(angle)}:
        x, y, constant = (kernel.terms.get(f, S.Zero) for f in (sp.cos(angle), sp.sin(angle), 1))
        shared = common_factor([*Add.make_args(x), *Add.make_args(y)])
        scale = Mul(*filter(kernel.space.positive, Mul.make_args(shared)))
        x, y = sp.expand_mul(x / scale), sp.expand_mul(y / scale)
        arguments = sp.atan2(y, x, evaluate=False), scale * sp.sqrt(x**2 + y**2)
        yield Match(VON_MISES, arguments, Change(angle, angle), kernel.domain, constant)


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


@RECOGNIZERS.add
def _generalized_inverse_gaussian(kernel: Kernel) -> Iterator[Match]:
    if len(kernel.others) not in (2, 3):
        return
    for change in sorted(kernel.changes(kernel.others), key=lambda c: not c.rising):
        u = change.expression
        if change.image(kernel.domain.low, kernel.domain.high) == (0, oo):
            if c := kernel.coordinates(change, log(u), u, 1 / u):
                family = GENERALIZED_INVERSE_GAUSSIAN
                yield kernel.match(family, change, c[3], c[0] + 1, -2 * c[1], -2 * c[2])
