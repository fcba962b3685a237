"""A sum whose terms cancel near 0, such as cosh(x) - 1, with the series that takes its place."""

import math
from functools import lru_cache
from typing import NamedTuple

import sympy as sp
from sympy import Expr, S

from conjsym.algebra.calculus import derivative

_ANALYTIC = (sp.exp, sp.log, sp.sin, sp.cos, sp.tan, sp.sinh, sp.cosh, sp.tanh, sp.atan, sp.asinh)
_ORDER = 6


class Series(NamedTuple):
    variable: Expr
    reach: Expr  # within this of 0, it is closer than the sum as floats give it
    polynomial: Expr


@lru_cache(maxsize=256)
def series_near_zero(total: Expr) -> Series | None:
    functions = total.atoms(sp.Function)
    roots = {p for p in total.atoms(sp.Pow) if p.base.is_Add and p.exp.is_Rational and p.exp.q > 1}
    is_short_sum = total.is_Add and len(total.args) < 5
    if not is_short_sum or not all(isinstance(f, _ANALYTIC) for f in functions):
        return None
    insides = {f.args[0].as_coeff_Add()[1].as_coeff_Mul()[1] for f in functions | roots}
    variables = total.free_symbols if insides and len(total.free_symbols) == 1 else insides
    if len(variables) != 1:
        return None
    variable, z = min(variables), sp.Dummy(real=True)
    terms = [term.subs(variable, z) for term in total.args]
    if sp.Tuple(*terms).free_symbols != {z}:
        return None
    coefficients: dict[int, Expr] = {}
    cancels = False
    for order in range(_ORDER + 1):
        at_zero = [term.xreplace({z: S.Zero}) for term in terms]
        if not all(value.is_Rational for value in at_zero):
            return None
        if sum(at_zero) != 0:
            coefficients[order] = sum(at_zero) / math.factorial(order)
        cancels |= any(at_zero) and not coefficients
        if coefficients and not cancels:
            return None
        terms = [derivative(term, z) for term in terms]
    if len(coefficients) < 2:
        return None
    (lowest, leading), *others = coefficients.items()
    radius = min(float(abs(leading / c)) ** (1 / (order - lowest)) for order, c in others)
    polynomial = sp.Add(*(c * variable**order for order, c in coefficients.items()))
    return Series(variable, S(10) ** math.floor(math.log10(radius) - 2), polynomial)
