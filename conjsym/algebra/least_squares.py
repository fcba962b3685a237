"""Sums of squares in a vector, kept as triangular factors so that pooling them loses no digits.

A *system* is a matrix [A b] that stands for |A v - b|^2.
"""

import sympy as sp
from sympy import Add, Expr, S

from conjsym.algebra.arrays import (
    Apply,
    ArrayFunction,
    Bilinear,
    Inverse,
    LogDet,
    Lowest,
    Summed,
    size_of,
)


class Root(ArrayFunction):
    """The upper triangular R with R'R = M."""

    array_rank, spelt = 2, "root"

    def at_size_one(self) -> Expr:
        return sp.sqrt(self.args[0])


class Distance(ArrayFunction):
    """|R v|^2, for a triangular R."""

    spelt, is_nonnegative = "distance", True

    def at_size_one(self) -> Expr:
        return (self.args[0] * self.args[1]) ** 2


class Leverage(ArrayFunction):
    """v' (R'R)^-1 v, for a triangular R."""

    spelt, is_nonnegative = "leverage", True

    def at_size_one(self) -> Expr:
        return (self.args[1] / self.args[0]) ** 2


class LogDiagonal(ArrayFunction):
    """log det R, for a triangular R."""

    spelt = "logdet"

    def at_size_one(self) -> Expr:
        return sp.log(self.args[0])


class FullRank(ArrayFunction):
    """Positive just if a triangular R is not singular."""

    spelt = "fullrank"


class System(ArrayFunction):
    array_rank = 2

    def at_size_one(self) -> Expr:
        return sp.nan


class Anchored(System):
    """The system |R (v - centre)|^2."""

    spelt = "anchored"


class OfRows(System):
    """The system whose rows have this total weight, mean and scatter."""

    spelt = "rows"

    @property
    def array_size(self) -> Expr:
        return size_of(self.args[1]) - 1


class Pooled(System):
    """The triangular system equal to a weighted sum of others: weight, system, weight, ..."""

    spelt = "pooled"

    @property
    def array_size(self) -> Expr | None:
        return size_of(self.args[1])


class Residuals(ArrayFunction):
    """A system's sum of squares at a vector."""

    spelt, is_nonnegative = "residuals", True


class RootOf(ArrayFunction):
    """Of a pooled system, which is |R (v - centre)|^2 + leftover: R."""

    array_rank, spelt = 2, "root"


class CentreOf(ArrayFunction):
    array_rank, spelt = 1, "centre"


class LeftoverOf(ArrayFunction):
    spelt, is_nonnegative = "leftover", True


def explicit(e: Expr, sums: dict[Expr, tuple[Expr, Expr, Expr]]) -> Expr:
    """e by the normal equations, as textbooks write it. `sums` has A'A, A'b and b'b of rows."""

    def normal_equations(system: Expr) -> tuple[Expr, ...]:
        if isinstance(system, Pooled):
            parts = [
                [w * part for part in normal_equations(s)]
                for w, s in zip(system.args[::2], system.args[1::2], strict=True)
            ]
            return tuple(Add(*column) for column in zip(*parts, strict=True))
        if isinstance(system, Anchored):
            matrix, centre = system.args[0].args[0], system.args[1]
            return matrix, Apply(matrix, centre), Bilinear(centre, matrix, centre)
        return sums[system]

    def rewrite(node: Expr) -> Expr:
        first = node.args[0]
        if isinstance(node, Distance | Leverage):
            matrix = first.args[0] if isinstance(node, Distance) else Inverse(first.args[0])
            return Bilinear(node.args[1], matrix, node.args[1])
        if isinstance(node, LogDiagonal | FullRank):
            return (
                LogDet(first.args[0]) * S.Half
                if isinstance(node, LogDiagonal)
                else Lowest(first.args[0])
            )
        gram, moment, square = normal_equations(first)
        if isinstance(node, Residuals):
            v = node.args[1]
            return Bilinear(v, gram, v) - 2 * Summed(moment * v) + square
        if isinstance(node, LeftoverOf):
            return square - Bilinear(moment, Inverse(gram), moment)
        return Root(gram) if isinstance(node, RootOf) else Apply(Inverse(gram), moment)

    kinds = (Distance, Leverage, LogDiagonal, FullRank, Residuals, RootOf, CentreOf, LeftoverOf)
    return e.replace(lambda node: isinstance(node, kinds), rewrite)
