"""How many directions of the parameters the data can see."""

from dataclasses import dataclass

import sympy as sp
from sympy import Expr, Symbol

from conjsym.algebra.calculus import derivative
from conjsym.algebra.evaluate import PRECISE, Number, Point, is_finite, value
from conjsym.algebra.functions import LogTotal
from conjsym.algebra.linear import Span, vanishes
from conjsym.algebra.space import Space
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
    blind = [
        direction
        for direction in blind
        if _has_room(direction, space, point) and _is_blind(functions, [*direction], space, point)
    ]
    unseen = {parameter for direction in blind for parameter in direction}
    seen, visible = Span(1e-25), []
    for function in sorted(functions, key=sp.count_ops) if blind else []:
        slopes = _gradient(function, smooth, point)
        if seen.add(slopes) is None and function.has(*unseen):
            visible.append(_core(function, unseen))
    curved = not factorization.extremes and len(factorization.terms) > len(smooth) - len(blind)
    return Identifiability(
        curved and bool(smooth) and not model.has_arrays,
        tuple(blind),
        tuple(dict.fromkeys(visible)),
    )


def _gradient(function: Expr, parameters: list[Symbol], point: Point) -> list[Number]:
    """Scaled to a greatest entry of 1, so that no constant's size makes it look like 0."""
    slopes = []
    for parameter in parameters:
        here = PRECISE.convert(point[parameter])
        up, down = (value(function, {**point, parameter: here + s}) for s in (_STEP, -_STEP))
        moves = is_finite(up - down) and abs(up - down) > 1e-50 * abs(up)
        slopes.append(up - down if moves else PRECISE.zero)
    return [slope / (max(map(abs, slopes)) or 1) for slope in slopes]


def _blind_directions(
    functions: list[Expr], parameters: list[Symbol], point: Point
) -> list[dict[Symbol, float]]:
    span, independent, blind = Span(1e-25), [], []
    gradients = [_gradient(function, parameters, point) for function in functions]
    for column, parameter in enumerate(parameters):
        combination = span.add([gradient[column] for gradient in gradients])
        if combination is None:
            independent.append(parameter)
        else:
            blind.append(
                {independent[i]: -float(c) for i, c in combination.items()} | {parameter: 1.0}
            )
    return blind


def _has_room(direction: dict[Symbol, float], space: Space, point: Point) -> bool:
    """A whole number moves by 1 at least, and the others must be able to make up for that."""
    whole = [abs(step) for p, step in direction.items() if space[p].integer]
    if not whole:
        return True
    steps = {p: step / min(whole) for p, step in direction.items()}
    return all(abs(x - round(x)) < 1e-9 for p, x in steps.items() if space[p].integer) and any(
        space.contains({**start, **{p: start[p] + way * x for p, x in steps.items()}})
        for start in [point, *space.points(20, wide=True)]
        for way in (1, -1)
    )


def _is_blind(functions: list[Expr], parameters: list[Symbol], space: Space, point: Point) -> bool:
    """What a point suggested, proved: these columns of the Jacobian are dependent everywhere."""
    functions, span = [f for f in functions if f.has(*parameters)], Span(1e-25)
    rows = {f: [derivative(f, p) for p in parameters] for f in functions if not f.has(LogTotal)}
    basis = [f for f in rows if span.add(_gradient(f, parameters, point)) is None]
    minors = (sp.Matrix([*map(rows.get, basis), rows[f]]) for f in rows if f not in basis)
    return len(basis) == len(parameters) - 1 and all(
        vanishes(minor.det("berkowitz"), space) for minor in minors
    )


def _core(function: Expr, parameters: set[Symbol]) -> Expr:
    """The innermost part through which the parameters enter: a*b of log(a) + log(b)."""
    function = sp.factor_terms(sp.logcombine(function))
    while True:
        holders = [part for part in function.args if part.has(*parameters)]
        if len(holders) != 1:
            return function.func(*holders) if function.is_Add or function.is_Mul else function
        function = holders[0]
