"""The squares in a log-density, taken whole so that their sums over rows can be centred."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

import sympy as sp
from sympy import Expr, S, Symbol

from conjsym.algebra.arrays import (
    Bilinear,
    Stacked,
    Summed,
    rank_of,
)
from conjsym.algebra.expand import gather, is_centred_square, rebuild, split
from conjsym.algebra.least_squares import OfRows, Residuals
from conjsym.algebra.space import Domain
from conjsym.language.model import Model


@dataclass(frozen=True)
class Square:
    """weight(row) * coefficient(parameters) * a square in a vector of the row."""

    weight: Expr
    coefficient: Expr
    vector: Expr
    centre: Expr  # of the vector; or the coefficients, where it is (covariates, response)
    matrix: Expr | None  # None for a regression

    def summed(self, total: Expr, mean: Expr, scatter: Expr) -> Expr:
        if self.matrix is None:
            return self.coefficient * Residuals(OfRows(total, mean, scatter), self.centre)
        offset = mean - self.centre
        around = total * Bilinear(offset, self.matrix, offset) + Summed(scatter * self.matrix)
        return sp.expand_mul(self.coefficient * around, deep=False)


@dataclass(frozen=True)
class Line:
    """weight(row) * coefficient(parameters) * (offset + the sum of slope * u(row))^2."""

    weight: Expr
    coefficient: Expr
    offset: Expr
    slopes: dict[Expr, Expr]


_Taken = TypeVar("_Taken", Square, Line)


def take_squares(
    model: Model, recognize: Callable[[Expr, Expr, Model], _Taken | None]
) -> tuple[list[_Taken], Model]:
    """The terms that are recognized, and the model's other terms."""
    squares, pieces = [], []
    for piece in model.pieces:
        terms = gather(piece.log_density, [*model.columns, *model.parameters], piece.space)
        for function in list(terms):
            if square := recognize(function * piece.indicator, terms[function], model):
                squares.append(square)
                del terms[function]
        pieces.append(replace(piece, log_density=rebuild(terms)))
    return squares, replace(model, pieces=tuple(pieces))


def as_line(function: Expr, coefficient: Expr, model: Model) -> Line | None:
    """A square in numbers, whose scale is unknown, so that its residual matters."""
    columns, parameters = set(model.columns), set(model.parameters)
    mixed = [f for f in sp.Mul.make_args(function) if f.has(*columns) and f.has(*parameters)]
    if len(mixed) != 1 or not is_centred_square(node := mixed[0]):
        return None
    weight, side = split(function / node, columns)
    pairs = [split(term, parameters) for term in node.base.args]
    if side == 1 or any(moving.has(*columns) for moving, _ in pairs):
        return None
    slopes: dict[Expr, Expr] = defaultdict(lambda: S.Zero)
    for moving in dict.fromkeys(moving for moving, _ in pairs):
        u, scale = split(sp.Add(*(row for other, row in pairs if other == moving)), columns)
        has_response = any(
            t.has(*model.data) for t in sp.Add.make_args(u) if t.as_coeff_Mul()[0] < 0
        )
        sign = -1 if u.is_Add and has_response else 1
        slopes[sign * u] += sign * scale * moving
    return Line(weight, coefficient * side, slopes.pop(S.One, S.Zero), dict(slopes))


def as_square(function: Expr, coefficient: Expr, model: Model) -> Square | None:
    """A square that mixes a row with array parameters."""
    columns, parameters = set(model.columns), set(model.parameters)
    mixed = [f for f in sp.Mul.make_args(function) if f.has(*columns) and f.has(*parameters)]
    if len(mixed) != 1:
        return None
    [node] = mixed
    weight, side = split(function / node, columns)
    if (
        isinstance(node, Bilinear)
        and node.args[0] == node.args[2]
        and not node.args[1].has(*columns)
    ):
        row, moving = node.args[0].as_independent(*parameters, as_Add=True)
        scale, centre = split(-moving, columns)
        if (
            moving != 0
            and not rank_of(scale)
            and 0 not in model.space.signs(scale)
            and not scale.has(*parameters)
        ):
            return Square(weight * scale**2, coefficient * side, row / scale, centre, node.args[1])
    if is_centred_square(node) and (terms := linear_terms(node.base, model)):
        response, design = terms
        if len(design) == 1 and rank_of(vector := next(iter(design))):
            sign = -1 if design[vector].could_extract_minus_sign() else 1
            row = Stacked(sign * design[vector], -sign * response)
            return Square(weight, coefficient * side, row, vector, None)
    return None


def linear_terms(form: Expr, model: Model) -> tuple[Expr, dict[Symbol, Expr]] | None:
    """A form that is linear in some parameters: its constant, and what multiplies each."""
    terms = gather(form, model.parameters, model.space)
    design: dict[Symbol, Expr] = {}
    constant = terms.pop(S.One, S.Zero)
    for function, coefficient in terms.items():
        inside = function.args[0] if isinstance(function, Summed) else function
        parameter, partner = split(inside, set(model.parameters))
        if parameter not in model.parameters or not is_free(model.space[parameter]):
            return None
        design[parameter] = design.get(parameter, S.Zero) + coefficient * partner
    return constant, design


def is_free(domain: Domain) -> bool:
    return domain in (Domain(), Domain(array="vector"))
