"""A derivation's formulas in SymPy's own functions, for further work."""

from collections.abc import Callable, Iterable
from typing import Any

import sympy as sp
from sympy import Expr, S, Symbol

from conjsym.algebra import functions as fn
from conjsym.integrals.total import exponentiate
from conjsym.prior.conjugate import ConjugatePrior, coefficient_by_coefficient
from conjsym.report.document import InOrder, Integral, SumOverSet, Times
from conjsym.report.notation.prior import PriorNotation


def _student(df: Expr, low: Expr, high: Expr) -> Expr:
    t = sp.Dummy("t", real=True)
    density = (1 + t**2 / df) ** (-(df + 1) / 2) / (sp.sqrt(df) * sp.beta(df / 2, S.Half))
    return sp.Integral(density, (t, low, high))


def _log_total(kind: type) -> Callable[..., Expr]:
    return lambda f, low, high: sp.log(kind(exponentiate(f.expr), (*f.variables, low, high)))


def _indicator(relation: type) -> Callable[..., Expr]:
    return lambda left, right: sp.Piecewise((1, relation(left, right)), (0, True))


_STANDARD: dict[type, Callable[..., Expr]] = {
    fn.Less: _indicator(sp.Lt),
    fn.AtMost: _indicator(sp.Le),
    fn.Equal: _indicator(sp.Eq),
    fn.Unequal: _indicator(sp.Ne),
    fn.Greatest: sp.Max,
    fn.Least: sp.Min,
    fn.Gamma: sp.gamma,
    fn.Factorial: sp.factorial,
    fn.Choose: sp.binomial,
    fn.Beta: sp.beta,
    fn.LogGamma: sp.loggamma,
    fn.LogRising: lambda a, k: sp.loggamma(a + k) - sp.loggamma(a),
    fn.BesselI: sp.besseli,
    fn.BesselK: sp.besselk,
    fn.Zeta: sp.zeta,
    fn.Hyp1F1: lambda a, b, z: sp.hyper([a], [b], z),
    fn.Hyp2F1: lambda a, b, c, z: sp.hyper([a, b], [c], z),
    fn.Harmonic: sp.harmonic,
    fn.VastPower: lambda base, exponent: sp.Pow(base, exponent, evaluate=False),
    fn.Exprel: lambda z: (sp.exp(z) - 1) / z,
    fn.Ratio: lambda above, below: above / below,
    fn.Excess: lambda total, part: total - part,
    fn.NormalProbability: lambda a, b: (sp.erfc(a / sp.sqrt(2)) - sp.erfc(b / sp.sqrt(2))) / 2,
    fn.StudentProbability: _student,
    fn.GammaProbability: lambda k, a, b: (sp.uppergamma(k, a) - sp.uppergamma(k, b)) / sp.gamma(k),
    fn.BetaProbability: sp.betainc_regularized,
    fn.LogMixture: lambda *logs: sp.log(sp.Add(*map(sp.exp, logs))),
    fn.LogIntegral: _log_total(sp.Integral),
    fn.LogSum: _log_total(sp.Sum),
    InOrder: sp.Add,
    Times: sp.Mul,
    Integral: lambda f, u, low, high, whole: (sp.Sum if whole else sp.Integral)(f, (u, low, high)),
    SumOverSet: lambda f, u, values: sp.Add(*(f.subs(u, value) for value in values)),
}


class Formulas:
    """`own` are the user's symbols, which stand in the place of ours of the same names."""

    def __init__(self, prior: ConjugatePrior, own: Iterable[Symbol] = ()) -> None:
        self._own = {symbol.name.lstrip("\\"): symbol for symbol in own}
        if not prior.model.written.has_arrays:
            prior = coefficient_by_coefficient(prior)
        notation, factorization = PriorNotation(prior), prior.factorization
        normalizer = notation.normalizer_value
        for line in reversed(notation.centred_by_sums()):
            normalizer = normalizer.xreplace({line.sides[0]: line.sides[1]})
        kernel = notation.kernel * notation.product(prior.log_base)
        bounds = (c.xreplace(notation.imagined) for c in prior.summary.bounds)
        self.S = tuple(map(self._plain, notation.statistics))
        self.eta = tuple(self._plain(term.natural) for term in factorization.all_terms)
        self.phi = self._plain(-factorization.constant)
        self.kernel, self.K = self._plain(sp.Mul(kernel, *bounds)), self._plain(normalizer)
        symbols = map(self._plain, [*prior.model.space, *notation.index])
        self.symbols = {symbol.name: symbol for symbol in symbols}

    def _plain(self, e: Any) -> Any:
        if isinstance(e, Symbol) and not hasattr(e, "array_rank"):
            return self._own.get(e.name, Symbol(e.name, **e.assumptions0))
        return _STANDARD.get(type(e), e.func)(*map(self._plain, e.args)) if e.args else e
