"""A term that will not split, along one coordinate of the row and one of the parameters."""

from collections.abc import Iterator
from dataclasses import dataclass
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
PERIODIC = (sp.sin, sp.cos, sp.tan, sp.cot, sp.sec, sp.csc)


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
        return self.residual.replace(lambda e: isinstance(e, _ROUGH), self._branch)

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
    points = space.points(3)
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
