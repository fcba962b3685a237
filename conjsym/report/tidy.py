"""Formulas as people write them, where the analyser keeps data and parameters apart."""

import sympy as sp
from sympy import Expr, Mul

from conjsym.algebra.arrays import Apply, Bilinear, Outer, Product, Summed


def tidied(e: Expr) -> Expr:
    e = e.replace(lambda part: part.is_Mul, _in_lowest_terms)
    if not e.has(Summed, Product):
        return e
    e = e.replace(lambda part: isinstance(part, Summed), _as_form)
    return e.replace(lambda part: part.is_Mul and part.has(Product), _one_product)


def _in_lowest_terms(product: Expr) -> Expr:
    """2*a/(4*b + 4*c) is a/(2*(b + c))."""
    for factor in product.args:
        if factor.is_Pow and factor.exp == -1 and factor.base.is_Add:
            content, rest = factor.base.primitive()
            if content.is_Integer and content > 1:
                return Mul(*(f for f in product.args if f is not factor), 1 / content, 1 / rest)
    return product


def _as_form(total: Expr) -> Expr:
    """tr(A v v') is v'Av, since every matrix here is symmetric; and (Av)'u is v'Au."""
    pair = Mul.make_args(total.args[0])
    if len(pair) != 2:
        return total
    if all(isinstance(m, Outer) and m.args[0] == m.args[1] for m in pair):
        return Summed(pair[0].args[0] * pair[1].args[0]) ** 2
    for one, other in (pair, pair[::-1]):
        if isinstance(one, Outer):
            return Bilinear(one.args[0], other, one.args[1])
        if isinstance(one, Apply):
            return Bilinear(one.args[1], one.args[0], other)
    return total


def _one_product(product: Expr) -> Expr:
    """prod(p^a)/prod(p) is prod(p^(a - 1))."""
    factors = set(product.args)
    for factor in product.args:
        if isinstance(factor, Product) and factor.args[0].is_Pow:
            base, power = factor.args[0].args
            if (divisor := 1 / Product(base)) in factors:
                return Mul(*factors - {factor, divisor}, Product(sp.Pow(base, power - 1)))
    return product
