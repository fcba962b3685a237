"""Array formulas as people write them, where the analyser keeps data and parameters apart."""

import sympy as sp
from sympy import Expr, Mul

from conjsym.algebra.arrays import Apply, Bilinear, Outer, Product, Summed


def tidied(e: Expr) -> Expr:
    if not e.has(Summed, Product):
        return e
    e = e.replace(lambda part: isinstance(part, Summed), _as_form)
    return e.replace(lambda part: part.is_Mul and part.has(Product), _one_product)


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
