"""Sums over rows of squares that hold arrays, kept as a mean and a centred scatter matrix."""

from dataclasses import dataclass, replace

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


def take_squares(model: Model) -> tuple[list[Square], Model]:
    """The squares that mix a row with array parameters, and the model's other terms."""
    squares, pieces = [], []
    for piece in model.pieces:
        terms = gather(piece.log_density, [*model.columns, *model.parameters], piece.space)
        for function in list(terms):
            if square := _as_square(function * piece.indicator, terms[function], model):
                squares.append(square)
                del terms[function]
        pieces.append(replace(piece, log_density=rebuild(terms)))
    return squares, replace(model, pieces=tuple(pieces))


def _as_square(function: Expr, coefficient: Expr, model: Model) -> Square | None:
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
        if parameter not in model.parameters or model.space[parameter] not in (
            Domain(),
            Domain(array="vector"),
        ):
            return None
        design[parameter] = design.get(parameter, S.Zero) + coefficient * partner
    return constant, design
