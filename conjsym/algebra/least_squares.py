"""Sums of squares in a vector, kept as triangular factors so that pooling them loses no digits.

A *system* is a matrix [A b] that stands for |A v - b|^2.
"""

import sympy as sp
from sympy import Expr

from conjsym.algebra.arrays import (
    ArrayFunction,
    Bilinear,
    Inverse,
    LogDet,
    Lowest,
    size_of,
)


class Precision(sp.Symbol):
    """On a page, R'R in place of a triangular R. The functions of R turn into those of it."""

    reading_rank = 0


class Root(ArrayFunction):
    """The upper triangular R with R'R = M."""

    array_rank, spelt = 2, "root"

    def at_size_one(self) -> Expr:
        return sp.sqrt(self.args[0])


class Distance(ArrayFunction):
    """|R v|^2, for a triangular R."""

    spelt, is_nonnegative = "distance", True

    @classmethod
    def eval(cls, root: Expr, vector: Expr) -> Expr | None:
        return Bilinear(vector, root, vector) if isinstance(root, Precision) else None

    def at_size_one(self) -> Expr:
        return (self.args[0] * self.args[1]) ** 2


class Leverage(ArrayFunction):
    """v' (R'R)^-1 v, for a triangular R."""

    spelt, is_nonnegative = "leverage", True

    @classmethod
    def eval(cls, root: Expr, vector: Expr) -> Expr | None:
        return Bilinear(vector, Inverse(root), vector) if isinstance(root, Precision) else None

    def at_size_one(self) -> Expr:
        return (self.args[1] / self.args[0]) ** 2


class LogDiagonal(ArrayFunction):
    """log det R, for a triangular R."""

    spelt = "logdet"

    @classmethod
    def eval(cls, root: Expr) -> Expr | None:
        return LogDet(root) / 2 if isinstance(root, Precision) else None

    def at_size_one(self) -> Expr:
        return sp.log(self.args[0])


class FullRank(ArrayFunction):
    """Positive just if a triangular R is not singular."""

    spelt = "fullrank"

    @classmethod
    def eval(cls, root: Expr) -> Expr | None:
        return Lowest(root) if isinstance(root, Precision) else None


class System(ArrayFunction):
    array_rank = 2

    def at_size_one(self) -> Expr:
        return sp.nan


class Anchored(System):
    """The system |R (v - centre)|^2."""

    spelt = "anchored"


class Through(System):
    """The system |R (A v - centre)|^2: R, A, centre, and the size of v."""

    spelt = "through"

    @property
    def array_size(self) -> Expr:
        return self.args[3]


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
