"""Turn "positive for every value of the parameters" into conditions on the hyperparameters."""

from collections.abc import Sequence
from contextlib import suppress

import sympy as sp
from sympy import Expr, S, Symbol, oo

from conjsym.algebra import functions as fn
from conjsym.algebra.change import change_to
from conjsym.algebra.expand import gather
from conjsym.algebra.region import EmptyRegion, solve_region
from conjsym.algebra.space import Space


def for_all(e: Expr, parameters: Sequence[Symbol], space: Space) -> list[Expr] | None:
    """Brackets, free of the parameters, under which e > 0 throughout. None if none are found."""
    if not e.has(*parameters):
        return [positive(e)]
    factors = sp.Mul.make_args(sp.factor_terms(e))
    fixed = sp.Mul(*(f for f in factors if not f.has(*parameters)))
    moving = sp.Mul(*(f for f in factors if f.has(*parameters)))
    if moving == 1:
        return [positive(e)]
    terms = gather(moving, parameters, space)
    constant = terms.pop(S.One, S.Zero)
    if len(terms) == 1 and (constant != 0 or not space.positive(moving)):
        [(function, slope)] = terms.items()
        if ends := _range(function, parameters, space):
            return _at_ends(fixed * constant, fixed * slope, *ends)
    if not space.nonnegative(moving):
        return None
    # A sum of terms that are not negative: its least is at least its constant part.
    coefficients = [constant] if constant != 0 and space.nonnegative(moving - constant) else []
    coefficients = coefficients or [sp.Add(*terms.values())] * all(map(space.nonnegative, terms))
    return [positive(fixed * c) for c in coefficients or [S.One]]


def _range(function: Expr, parameters: Sequence[Symbol], space: Space) -> tuple[Expr, Expr] | None:
    inside = [p for p in parameters if function.has(p)]
    change = change_to(function, inside[0], space) if len(inside) == 1 else None
    if change is None or space[change.variable].free_symbols & set(parameters):
        return None
    return change.image(space[change.variable].low, space[change.variable].high)


def _at_ends(constant: Expr, slope: Expr, low: Expr, high: Expr) -> list[Expr]:
    """A line is positive on an interval if it is in the middle, and not negative at the ends."""
    ends = [
        sp.sign(end) * slope if end in (oo, -oo) else constant + slope * end for end in (low, high)
    ]
    finite = [end for end in (low, high) if end not in (oo, -oo)]
    middle = (
        (low + high) / 2
        if len(finite) == 2
        else S.Zero
        if not finite
        else finite[0] + (1 if high == oo else -1)
    )
    return [*(positive(end, fn.AtMost) for end in ends), positive(constant + slope * middle)]


def positive(e: Expr, relation: type = fn.Less) -> Expr:
    """0 < e as people write it: count > 1, not count/2 - 1/2 > 0."""
    e = e.as_content_primitive(clear=True)[1]
    if e.is_Add:
        negative = [term for term in e.args if term.could_extract_minus_sign()]
        if len(negative) == len(e.args):
            shift, rest = (-e).as_coeff_Add()
            return relation(rest, -shift)
        shift, rest = e.as_coeff_Add()
        if shift > 0 and not negative:
            return relation(-shift, rest)
        return relation(-sp.Add(*negative), e - sp.Add(*negative))
    return relation(-e, 0) if e.could_extract_minus_sign() else relation(0, e)


def needed(conditions: Sequence[Expr], space: Space) -> list[Expr]:
    """The conditions that the space does not already guarantee, each without its sure factors."""
    kept = []
    for condition in conditions:
        if not space.decide(condition):
            if condition != 0 and 0 in condition.args:
                factors = sp.Mul.make_args(condition.gap)
                core = sp.Mul(*(f for f in factors if not space.positive(f)))
                core = (
                    core.base
                    if core.is_Pow and core.exp.is_positive and space.nonnegative(core.base)
                    else core
                )
                condition = positive(core, condition.func)
            kept.append(condition)
    kept = list(dict.fromkeys(kept))
    for condition in [c for c in kept if 0 not in kept and len(kept) < 12]:
        others = [c for c in kept if c != condition and c.free_symbols & condition.free_symbols]
        with suppress(EmptyRegion):
            if others and solve_region(space, others).decide(condition):
                kept.remove(condition)
    return kept
