"""Terms that are squares of something linear in some real unknowns, which are then normal."""

from collections.abc import Collection
from dataclasses import dataclass

import sympy as sp
from sympy import Expr, S, Symbol

from conjsym.algebra.arrays import Apply, Bilinear, Outer, Summed, rank_of
from conjsym.algebra.expand import gather, split
from conjsym.algebra.plates import Route, place_of
from conjsym.hierarchy.sums import Sums
from conjsym.hierarchy.terms import Term


@dataclass(frozen=True)
class Square:
    """-weight/2 times the squared length of response - (each slope times its unknown).

    With a matrix, that is a vector and the slopes are numbers. Without, a vector has a vector of
    slopes.
    """

    plate: str
    weight: Expr
    response: Expr
    slopes: dict[Symbol, Expr]
    matrix: Expr | None = None

    @property
    def value(self) -> Expr:
        """The weighted square itself."""
        is_inner = self.matrix is None
        fitted = (
            Summed(c * v) if rank_of(v) and is_inner else c * v for v, c in self.slopes.items()
        )
        gap = self.response - sp.Add(*fitted)
        gap = -gap if self.response == 0 else gap
        return self.weight * (gap**2 if self.matrix is None else Bilinear(gap, self.matrix, gap))

    @property
    def ingredients(self) -> sp.Tuple:
        return sp.Tuple(self.response, *self.slopes.values(), self.matrix or S.One)


def as_square(term: Term, names: Collection[str], sums: Sums) -> Square | None:
    members = {s for name in names for s in sums.holders(term.value, name)}
    square, weight = split(term.value, members)
    if any(place_of(member).variable not in names for member in members):
        return None
    if isinstance(square, Bilinear) and square.args[0] == square.args[2]:
        form, matrix = square.args[:2]
    elif square.is_Pow and square.exp == 2:
        form, matrix = square.base, None
    else:
        return None
    parts = gather(form, members, sums.space(form))
    response = -parts.pop(S.One, S.Zero)
    slopes: dict[Symbol, Expr] = {}
    for function, coefficient in parts.items():
        is_inner = isinstance(function, Summed) and matrix is None
        member, partner = split(function.args[0] if is_inner else function, members)
        slope = coefficient * partner
        if (
            member not in members
            or rank_of(slope) != is_inner
            or (rank_of(member) > 0) != (is_inner or matrix is not None)
        ):
            return None
        slopes[member] = slopes.get(member, S.Zero) + slope
    if matrix is not None and matrix.has(*members):
        return None
    if all(slope.could_extract_minus_sign() for slope in slopes.values()):
        response, slopes = -response, {member: -slope for member, slope in slopes.items()}
    return Square(term.plate, -2 * weight, response, slopes, matrix)


def precision_and_pull(square: Square, route: Route, sums: Sums) -> tuple[Expr, Expr]:
    """P and h of -v'Pv/2 + h'v, summed along the route, where a vector v is the only unknown."""
    [slope] = square.slopes.values()
    if square.matrix is None:
        parts = Outer(slope, slope), square.response * slope
    else:
        pull = Apply(square.matrix, square.response) if square.response != 0 else S.Zero
        if pull != 0 and all(map(route.keeps, square.matrix.free_symbols)):
            total = sums.over(square.weight * slope * square.response, route)
            precision = sums.over(square.weight * slope**2 * square.matrix, route)
            return precision, Apply(route.arrived(square.matrix), total)
        parts = slope**2 * square.matrix, slope * pull
    return sums.over(square.weight * parts[0], route), sums.over(square.weight * parts[1], route)
