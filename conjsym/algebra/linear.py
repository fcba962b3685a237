"""Linear relations among functions: found numerically, then confirmed symbolically."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import product

import sympy as sp
from sympy import Expr, S, Symbol

from conjsym import limits
from conjsym.algebra import functions as fn
from conjsym.algebra.arrays import Dimension, has_arrays
from conjsym.algebra.evaluate import PRECISE, Number, Point, is_finite, value
from conjsym.algebra.expand import Terms, expand_logs, is_zero, rebuild, terms_in
from conjsym.algebra.region import EmptyRegion, solve_region
from conjsym.algebra.space import Space
from conjsym.algebra.text import text
from conjsym.errors import Undecidable

_NEGLIGIBLE = 1e-42
# Among more functions than this, rounding alone can look like a relation.
_WELL_CONDITIONED = 8


class Span:
    """The span of the vectors added so far, by Gaussian elimination with pivoting."""

    def __init__(self, negligible: float = _NEGLIGIBLE) -> None:
        self._negligible = negligible
        self._rows: list[tuple[int, list[Number], dict[int, Number]]] = []

    @property
    def pivots(self) -> list[int]:
        return [pivot for pivot, _, _ in self._rows]

    def add(self, vector: Sequence[Number]) -> dict[int, Number] | None:
        """None if the vector is new; else its coefficients on the new vectors before it."""
        rest, size = list(vector), max(map(abs, vector), default=0)
        combination: dict[int, Number] = {}
        for pivot, row, made_of in self._rows:
            if multiple := rest[pivot] / row[pivot]:
                rest = [a - multiple * b if b else a for a, b in zip(rest, row, strict=True)]
                for index, weight in made_of.items():
                    combination[index] = combination.get(index, 0) + multiple * weight
        pivot = max(range(len(rest)), key=lambda i: abs(rest[i]), default=0)
        if not rest or abs(rest[pivot]) <= self._negligible * size:
            return {i: c for i, c in combination.items() if abs(c) > self._negligible**0.6}
        made_of = {i: -c for i, c in combination.items()} | {len(self._rows): PRECISE.one}
        self._rows.append((pivot, rest, made_of))
        return None


def rank(vectors: Sequence[Sequence[Number]], negligible: float = _NEGLIGIBLE) -> int:
    span = Span(negligible)
    return sum(span.add(vector) is None for vector in vectors)


def relations(
    functions: Sequence[Expr], space: Space, constants: Sequence[Symbol]
) -> dict[Expr, Terms]:
    """Each function that is, on the space, a combination of 1 and the independent ones before it.

    The coefficients may hold the constants.
    """
    # What holds at one size need not hold at another, so arrays are taken to be independent.
    functions = [function for function in functions if not has_arrays(function)]
    symbols = (
        sp.Tuple(*functions).free_symbols
        - set(constants)
        - {s for f in functions for s in f.atoms(Dimension)}
    )
    if _plainly_independent(functions, symbols, space):
        return {}
    points = _covering_points(functions, symbols, space, constants)
    table = [[value(f, point) for f in (S.One, *functions)] for point in points]
    usable = [i for i, row in enumerate(table) if all(map(is_finite, row))]
    span, basis, found = Span(), [], {}
    for column, function in enumerate((S.One, *functions)):
        combination = span.add([table[i][column] for i in usable])
        if combination is None:
            basis.append(function)
            continue
        involved = {basis[i]: c for i, c in combination.items()}
        at = [points[usable[pivot]] for pivot in span.pivots]
        relation = _exact(function, involved, at, space, constants)
        if relation is not None:
            found[function] = relation
        elif len(basis) <= _WELL_CONDITIONED:
            raise Undecidable(
                f"{text(function)} seems to be a combination of "
                f"{', '.join(map(text, involved)) or 'nothing'}, but the identity was not confirmed"
            )
    return found


def _plainly_independent(functions: Sequence[Expr], symbols: set[Symbol], space: Space) -> bool:
    """Distinct monomials and logs of distinct primitive lines, in symbols with endless values."""

    def plain(part: Expr) -> bool:
        if isinstance(part, sp.log):
            line = part.args[0]
            simple = all(t.as_coeff_Mul()[1] in (1, *symbols) for t in sp.Add.make_args(line))
            return simple and line.as_content_primitive()[0] == 1
        base, exponent = part.as_base_exp()
        return base in symbols and exponent.is_Rational

    endless = all(not space[s].discrete or space[s].high == sp.oo for s in symbols)
    return endless and all(plain(part) for f in functions for part in sp.Mul.make_args(f))


def _covering_points(
    functions: Sequence[Expr], symbols: set[Symbol], space: Space, constants: Sequence[Symbol]
) -> list[Point]:
    """Points with the constants held, on both sides of every break and at every finite value."""
    # Large constants are the generic ones: a binomial of one trial has x^2 = x.
    held = max(space.only(constants).points(6), key=lambda p: sum(p.values()), default={})
    count = len(functions) + 3
    finite = {s: v for s in space if s in symbols and (v := space[s].values(limits.FINITE_VALUES))}
    choices = list(product(*finite.values())) if len(finite) < 4 else [()]
    each = 1 if finite.keys() == symbols and len(finite) < 4 else count
    points: list[Point] = []
    for seed, choice in enumerate(choices[: 5 * limits.FINITE_VALUES]):
        pinned = {
            s: Fraction(v.p, v.q) if v.is_Rational else value(v, {})
            for s, v in zip(finite, choice, strict=False)
        }
        points += space.points(each, seed, held | pinned)
    whole = sp.Tuple(*functions)
    breaks = [*whole.atoms(fn.Bracket), *(fn.Less(0, e.args[0]) for e in whole.atoms(sp.Abs))]
    for bracket in sp.ordered(b for b in breaks if b.free_symbols - finite.keys() - held.keys()):
        for side in _sides(bracket, space):
            points += side[1].points(count, 1, held)
    return points


def _sides(bracket: Expr, space: Space) -> list[tuple[Expr, Space]]:
    sides = []
    for holds, condition in ((S.One, bracket), (S.Zero, bracket.opposite)):
        try:
            sides.append((holds, solve_region(space, [*space.conditions, condition])))
        except EmptyRegion:
            continue
    return sides


def _exact(
    function: Expr,
    found: dict[Expr, Number],
    points: list[Point],
    space: Space,
    constants: Sequence[Symbol],
) -> Terms | None:
    fractions = {
        f: Fraction(str(PRECISE.nstr(c.real, 40))).limit_denominator(10**6)
        for f, c in found.items()
    }
    if all(abs(PRECISE.convert(fractions[f]) - c) < 1e-25 for f, c in found.items()):
        relation = {f: sp.Rational(q.numerator, q.denominator) for f, q in fractions.items()}
        if vanishes(function - rebuild(relation), space):
            return relation
    if not 0 < len(found) <= 4:
        return None
    # Irrational coefficients, or ones that hold the constants: solve at the points exactly.
    exact = [
        {s: _as_exact(s, x, space) for s, x in p.items() if s not in constants} for p in points
    ]
    span = Span()
    exact = [
        e
        for e, p in zip(exact, points, strict=True)
        if span.add([value(f, p) for f in found]) is None
    ]
    matrix = sp.Matrix([[f.xreplace(point) for f in found] for point in exact])
    solution = matrix.LUsolve(sp.Matrix([function.xreplace(point) for point in exact]))
    relation = {f: sp.simplify(c) for f, c in zip(found, solution, strict=True)}
    return relation if vanishes(function - rebuild(relation), space) else None


def _as_exact(symbol: Symbol, number: Number, space: Space) -> Expr:
    if isinstance(number, Fraction):
        return sp.Rational(number.numerator, number.denominator)
    return min(space[symbol].members or (), key=lambda member: abs(value(member, {}) - number))


def vanishes(e: Expr, space: Space) -> bool:
    """Whether e is shown to be zero all over the space."""
    if is_zero(e):
        return True
    for symbol in (s for s in space if s in e.free_symbols):
        if values := space[symbol].values(limits.FINITE_VALUES):
            allowed = (
                v for v in values if all(c.xreplace({symbol: v}) != 0 for c in space.conditions)
            )
            return all(vanishes(e.xreplace({symbol: v}), space) for v in allowed)
    for bracket in sp.ordered(e.atoms(fn.Bracket)):
        return all(
            vanishes(e.xreplace({bracket: holds, bracket.opposite: 1 - holds}), side)
            for holds, side in _sides(bracket, space)
        )
    opened = terms_in(expand_logs(e, space), e.free_symbols, space)
    return not opened or sp.simplify(sp.expand_trig(rebuild(opened))) == 0
