"""Functions of one number that are shown to be no exponential polynomial, in it or in its log.

One in the log is a finite sum of z^a log(z)^k. So it has the same terms at 0 as at infinity, it
grows like a power, and if it is analytic at 0 it is a polynomial.
"""

from contextlib import suppress

import sympy as sp
from sympy import Expr, oo

from conjsym.algebra import functions as fn
from conjsym.algebra.evaluate import Point, real_value
from conjsym.algebra.expand import split
from conjsym.refutation.slices import Z

ENTIRE = (sp.exp, sp.sin, sp.cos, sp.sinh, sp.cosh, sp.erf, sp.erfc)


def is_no_exponential_polynomial(function: Expr, point: Point, of_sum: bool) -> bool:
    """Of Z, which stands for a sum or else for a product. Other symbols are as at the point."""
    terms = [split(term, {Z})[0] for term in sp.Add.make_args(function) if term.has(Z)]
    [only, *others] = {term for term in terms if not term.is_polynomial(Z)} or {Z}
    if isinstance(only, sp.log) and not others:
        return _has_awkward_log(only.args[0], point, of_sum)
    return not of_sum and _outgrows_powers(function, point)


def _has_awkward_log(special: Expr, point: Point, of_sum: bool) -> bool:
    moving = [argument for argument in special.args if argument.has(Z)]
    if len(moving) != 1 or sp.diff(moving[0], Z).has(Z):
        return False
    if (
        not of_sum
        and moving[0].xreplace({Z: 0}) != 0
        and not isinstance(special, sp.erfc | fn.NormalProbability)
    ):
        return False
    is_tail = isinstance(special, fn.Probability) and moving[0] in special.args[-2:]
    is_tail = is_tail and bool(set(special.args[-2:]) & set(special.support))
    if isinstance(special, sp.erfc) or (is_tail and type(special) is fn.NormalProbability):
        return True  # its log is analytic, and at one end flattens faster than any exponential
    if of_sum or (moving[0] != special.args[-1] and not is_tail):
        return False
    fixed = [real_value(argument, point) for argument in special.args[:-1] if not argument.has(Z)]
    match special:
        case fn.GammaProbability():  # (shape - 1) log z at infinity, and no such term at 0
            return is_tail and fixed[0] != 1
        case fn.BesselK():  # -log(z)/2 at infinity, and -|order| log z at 0
            return bool(abs(abs(fixed[0]) - 0.5) > 1e-9)
        case fn.Hyp1F1():  # analytic at 0, and with (a - b) log z at infinity
            return bool(fixed[0] > 0 and fixed[1] > 0 and abs(fixed[0] - fixed[1]) > 1e-9)
    return False


def _outgrows_powers(function: Expr, point: Point) -> bool:
    """Whether it is entire, and faster than any polynomial along the real line."""
    parts = (part for part in sp.preorder_traversal(function) if part.has(Z))
    if not all(
        p.is_Atom
        or p.is_Add
        or p.is_Mul
        or isinstance(p, sp.exp)
        or (p.is_Pow and p.exp.is_Integer and p.exp > 0)
        for p in parts
    ):
        return False
    exact = function.xreplace({s: sp.Rational(str(x)) for s, x in point.items()})
    far = sp.Dummy(positive=True)
    for side in (1, -1):
        with suppress(NotImplementedError, ValueError, TypeError, sp.PoleError):
            if sp.limit(exact.xreplace({Z: side * far}) / sp.exp(sp.sqrt(far)), far, oo) in (
                oo,
                -oo,
            ):
                return True
    return False
