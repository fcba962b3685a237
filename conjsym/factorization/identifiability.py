"""How many directions of the parameters the data can see."""

from dataclasses import dataclass

import sympy as sp
from sympy import Expr, Symbol

from conjsym.algebra.evaluate import PRECISE, Number, Point, is_finite, value
from conjsym.algebra.linear import Span
from conjsym.factorization.neyman import Factorization

_STEP = PRECISE.mpf(10) ** -20


@dataclass(frozen=True)
class Identifiability:
    curved: bool
    # Directions in which the parameters can move, at one point, without changing the likelihood.
    blind_directions: tuple[dict[Symbol, float], ...]
    visible: tuple[Expr, ...]  # the functions of them that the data do determine


def identifiability_of(factorization: Factorization) -> Identifiability:
    model = factorization.model
    functions = [term.natural for term in factorization.all_terms]
    functions += [limit for extreme in factorization.extremes for limit in extreme.limits]
    if not model.distribution:
        functions.append(factorization.constant)
    space = model.parameter_space
    # At size 1 an array may have nothing to identify. Its prior's conditions stand guard instead.
    smooth = [p for p in model.parameters if not space[p].members and not space[p].array]
    blind: list[dict[Symbol, float]] = []
    for point in space.points(3):
        blind = _blind_directions(functions, smooth, point)
        if not blind:
            break
    unseen = {parameter for direction in blind for parameter in direction}
    seen, visible = Span(1e-25), []
    for function in sorted(functions, key=sp.count_ops) if blind else []:
        slopes = [_slope(function, p, point) for p in smooth]
        if seen.add(slopes) is None and function.has(*unseen):
            visible.append(_core(function, unseen))
    curved = not factorization.extremes and len(factorization.terms) > len(smooth) - len(blind)
    return Identifiability(
        curved and bool(smooth) and not model.has_arrays,
        tuple(blind),
        tuple(dict.fromkeys(visible)),
    )


def _slope(function: Expr, parameter: Symbol, point: Point) -> Number:
    here = PRECISE.convert(point[parameter])
    up, down = (value(function, {**point, parameter: here + s}) for s in (_STEP, -_STEP))
    slope = (up - down) / (2 * _STEP) if function.has(parameter) else PRECISE.zero
    return slope if is_finite(slope) and abs(slope) > 1e-30 else PRECISE.zero


def _blind_directions(
    functions: list[Expr], parameters: list[Symbol], point: Point
) -> list[dict[Symbol, float]]:
    span, independent, blind = Span(1e-25), [], []
    for parameter in parameters:
        combination = span.add([_slope(function, parameter, point) for function in functions])
        if combination is None:
            independent.append(parameter)
        else:
            blind.append(
                {independent[i]: -float(c) for i, c in combination.items()} | {parameter: 1.0}
            )
    return blind


def _core(function: Expr, parameters: set[Symbol]) -> Expr:
    """The innermost part through which the parameters enter: a*b of log(a) + log(b)."""
    function = sp.factor_terms(sp.logcombine(function))
    while True:
        holders = [part for part in function.args if part.has(*parameters)]
        if len(holders) != 1:
            return function.func(*holders) if function.is_Add or function.is_Mul else function
        function = holders[0]
