"""A term that will not split, along one coordinate of the row and one of the parameters."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import product

import sympy as sp
from sympy import Expr, Symbol, oo

from conjsym.algebra import functions as fn
from conjsym.algebra.calculus import derivative
from conjsym.algebra.evaluate import Number, Point, is_finite, real_value, value
from conjsym.algebra.expand import monomials
from conjsym.algebra.linear import rank
from conjsym.algebra.space import Space
from conjsym.language.model import Model

_ROUGH = (sp.Abs, sp.sign, fn.Bracket, fn.Greatest, fn.Least)
Z = sp.Dummy("z")  # for the one combination through which two symbols enter
PERIODIC = (sp.sin, sp.cos, sp.tan, sp.cot, sp.sec, sp.csc)


class _Exp(sp.Function):
    """SymPy would turn exp(b*log(x)) back into x^b."""


@dataclass(frozen=True)
class Slice:
    """The residual near one point, as a function of two of its symbols."""

    residual: Expr
    space: Space
    point: Point
    variable: Symbol  # it is read as a function of this one,
    index: Symbol  # and this one runs through a family of such functions

    def couples(self, e: Expr) -> bool:
        return {self.variable, self.index} <= e.free_symbols

    def moved(self, symbol: Symbol, steps: int) -> Number:
        domain = self.space[symbol]
        whole_step = -1 if domain.low == -oo else 1
        step = whole_step if domain.integer else Fraction(1, 97)
        return self.point[symbol] + steps * step

    def at(self, e: Expr, variable: Number, index: Number) -> Number:
        return value(e, {**self.point, self.variable: variable, self.index: index})

    @property
    def smooth(self) -> Expr | None:
        """The analytic function that it is near the point, if that speaks for endless values.

        Over the integers a wave or a bracket can take only a few values, whatever it does between.
        """
        if self.residual.has(sp.floor, sp.ceiling):
            return None
        for whole in (s for s in (self.variable, self.index) if self.space[s].integer):
            waves = self.residual.atoms(*_ROUGH, *PERIODIC)
            waves |= {
                p
                for p in self.residual.atoms(sp.Pow)
                if not self.space.nonnegative(p.base) and p.exp.has(whole)
            }
            if any(wave.has(whole) for wave in waves):
                return None
        branch = self.residual.replace(lambda e: isinstance(e, _ROUGH), self._branch)
        for reciprocal, function in ((sp.sech, sp.cosh), (sp.csch, sp.sinh), (sp.sec, sp.cos)):
            branch = branch.replace(reciprocal, lambda z, function=function: 1 / function(z))
        return branch

    def combination_in(self, e: Expr) -> Expr | None:
        """The sum or product in which the two first meet. x^b is taken as exp(b*log(x))."""
        pair, parts = (
            {self.variable, self.index},
            sp.postorder_traversal(self._with_exponentials(e)),
        )
        meeting = next((part for part in parts if self.couples(part)), sp.S.One)
        if not (meeting.is_Add or meeting.is_Mul):
            return None
        return meeting.func(*(part for part in meeting.args if part.has(*pair)))

    def _with_exponentials(self, e: Expr) -> Expr:
        return e.replace(
            lambda p: (
                p.is_Pow
                and self.couples(p)
                and not self.couples(p.base)
                and self.space.positive(p.base)
            ),
            lambda p: _Exp(p.exp * sp.log(p.base)),
        )

    def in_terms_of(self, combination: Expr, e: Expr) -> Expr | None:
        """As a function of Z, if the two enter in no other way."""
        function = self._with_exponentials(e).subs(combination, Z).replace(_Exp, sp.exp)
        return None if function.has(self.variable, self.index) else function

    def through_one_combination(self) -> tuple[Expr, Expr] | None:
        """That combination, and the terms that hold both symbols as a function of it."""
        if (smooth := self.smooth) is None:
            return None
        terms = monomials(smooth, {self.variable, self.index}, self.space, opens=lambda part: False)
        coupled = sp.Add(*filter(self.couples, terms))
        combination = self.combination_in(coupled)
        function = combination and self.in_terms_of(combination, coupled)
        return (combination, function) if function else None

    def _branch(self, e: Expr) -> Expr:
        here = real_value(e, self.point)
        if isinstance(e, fn.Bracket | sp.sign):
            return sp.Integer(int(here))
        options = (e.args[0], -e.args[0]) if isinstance(e, sp.Abs) else e.args
        return min(options, key=lambda option: abs(real_value(option, self.point) - here))

    def looks_endless(self, smooth: Expr, size: int = 5) -> bool:
        """A guard against an identity in disguise: a few rows of values must be independent.

        The 1 gives them a scale, so that pure rounding does not pass.
        """
        variables, indices = (
            [self.moved(s, i) for i in range(size)] for s in (self.variable, self.index)
        )
        table = [[1 + self.at(smooth, v, w) for v in variables] for w in indices]
        return all(is_finite(x) for row in table for x in row) and rank(table, 1e-52) == size


def slices_of(model: Model, residual: Expr, space: Space) -> Iterator[Slice]:
    """At each of a few points, every pair of symbols that can take endless values, both ways."""
    # An end point has no mass, so it makes no difference whether a domain holds it.
    ends = {s: d for s, d in space.items() if not d.discrete and (d.low_closed or d.high_closed)}
    space = space.with_domains(
        {s: replace(d, low_closed=False, high_closed=False) for s, d in ends.items()}
    )
    # A term may vanish at one value of a flag, so each value has its turn.
    flags = [s for s in residual.free_symbols if s in space and space[s].values(2)]
    by_flags = {tuple(point[s] for s in flags): point for point in space.points(12 * bool(flags))}
    points = [*space.points(3), *list(by_flags.values())[:4]]
    columns, parameters = (
        [s for s in symbols if s in residual.free_symbols and _is_endless(s, model, space)]
        for symbols in (model.columns, model.parameters)
    )
    pairs = list(product(columns, parameters))
    pairs += [(parameter, column) for column, parameter in pairs]
    pairs.sort(key=lambda pair: space[pair[0]].integer)
    for point in points:
        for variable, index in pairs:
            yield Slice(residual, space, point, variable, index)


def _is_endless(symbol: Symbol, model: Model, space: Space) -> bool:
    domain = space[symbol]
    widest = (model.row_space if symbol in model.columns else model.parameter_space)[symbol]
    if domain.members is not None:
        return False
    unsolved = [c for c in space.conditions if c.has(symbol) and not isinstance(c, fn.Unequal)]
    if not widest.integer:
        return not any(isinstance(c, fn.Equal) for c in unsolved)
    if unsolved or oo not in (widest.high, -widest.low):
        return False
    if symbol in model.data:
        # A factor such as binomial(2, x) ends the support, whatever the domain says.
        terms = monomials(model.log_likelihood, set(model.columns), space, opens=lambda part: False)
        log_base = sp.Add(*(term for term in terms if not term.has(*model.parameters)))
        outward = 1 if widest.high == oo else -1
        for each in (f for f in log_base.atoms(fn.LogGamma, sp.log) if f.has(symbol)):
            inside = each.args[0]
            if isinstance(each, sp.log):  # an analytic function is not 0 from some count on
                lasts = not inside.has(*_ROUGH, *PERIODIC, sp.floor, sp.ceiling, fn.Choose)
            else:
                lasts = space.nonnegative(outward * derivative(inside, symbol))
            if not (lasts or space.positive(inside)):
                return False
    bounded = domain.high.is_finite and domain.low.is_finite
    return not bounded or bool(domain.free_symbols & set(model.parameters))
