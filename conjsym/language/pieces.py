"""Cut a density with brackets into pieces that have none."""

from collections.abc import Iterator
from dataclasses import dataclass

import sympy as sp
from sympy import Expr, Symbol

from conjsym import limits
from conjsym.algebra import functions as fn
from conjsym.algebra.expand import terms_in
from conjsym.algebra.region import EmptyRegion, solve_region
from conjsym.algebra.space import Space
from conjsym.errors import SpecError


@dataclass(frozen=True)
class Case:
    conditions: tuple[Expr, ...]
    density: Expr
    space: Space


def split_brackets(product: Expr) -> tuple[list[Expr], Expr]:
    """The brackets among the factors, and the rest."""
    factors = sp.Mul.make_args(product)
    brackets, others = sp.sift(factors, lambda f: isinstance(f, fn.Bracket), binary=True)
    return brackets, sp.Mul(*others)


def cases_of(
    density: Expr, space: Space, data: set[Symbol], columns: set[Symbol], parameters: set[Symbol]
) -> list[Case]:
    """One case for each way that the brackets on the row alone can fall."""
    cases = []
    pending = [Case((), density, space)]
    while pending:
        case = pending.pop()
        brackets = [
            b
            for b in sp.ordered(case.density.atoms(fn.Bracket))
            if b.free_symbols & columns and not b.free_symbols & parameters
        ]
        if not brackets:
            cases.append(case)
            continue
        # Point masses go first: a density beside one must not be evaluated at it.
        first = next((b for b in brackets if isinstance(b, fn.Equal)), brackets[0])
        pending += reversed(list(_branches(case, first, data)))
        if len(cases) > limits.PIECES:
            raise SpecError(f"the density has more than the limit of {limits.PIECES} pieces")
    return cases


def _branches(case: Case, bracket: Expr, data: set[Symbol]) -> Iterator[Case]:
    for holds, condition in ((1, bracket), (0, bracket.opposite)):
        verdict = case.space.decide(condition)
        try:
            space = (
                case.space
                if verdict
                else solve_region(case.space, [*case.space.conditions, condition])
            )
        except EmptyRegion:
            continue
        density = case.density.xreplace({bracket.opposite: 1 - holds})
        continuous = any(not case.space[s].discrete for s in bracket.free_symbols & data)
        if holds and continuous and isinstance(bracket, fn.Equal):
            mass = sp.Dummy()
            terms = terms_in(density.xreplace({bracket: mass}), [mass], space)
            density = sp.Add(*(c for function, c in terms.items() if function != 1))
        density = sp.sympify(density.xreplace({bracket: sp.Integer(holds)}), strict=True)
        pinned = {
            s: d.low for s, d in space.items() if d.low == d.high and s in bracket.free_symbols
        }
        conditions = [c for c in case.conditions if not c.free_symbols <= pinned.keys()]
        if pinned:
            conditions += [fn.Equal(symbol, value) for symbol, value in pinned.items()]
        if not verdict and not bracket.free_symbols <= pinned.keys():
            conditions.append(condition)
        yield Case(tuple(dict.fromkeys(conditions)), density.xreplace(pinned), space)


def shared_conditions(cases: list[Case]) -> list[Expr]:
    """The inequalities that hold in every case, which belong to the domain."""
    candidates = dict.fromkeys(
        weakened
        for case in cases
        for c in case.conditions
        for weakened in (c, fn.AtMost(*c.args), fn.AtMost(*c.args[::-1]))
        if not isinstance(weakened, fn.Equal | fn.Unequal)
    )
    return [c for c in candidates if all(case.space.decide(c) for case in cases)]


def moving_brackets(density: Expr, parameters: set[Symbol]) -> tuple[list[Expr], Expr]:
    """The brackets on parameters outside which the density is zero, and the density inside."""
    found = []
    for bracket in sp.ordered(density.atoms(fn.Less, fn.AtMost)):
        if bracket.free_symbols & parameters and density.xreplace({bracket: sp.S.Zero}) == 0:
            found.append(bracket)
            density = density.xreplace({bracket: sp.S.One})
    return found, density
