"""From inequalities to a Space, by Fourier and Motzkin's elimination."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import sympy as sp
from sympy import Expr, Symbol, oo

from conjsym.algebra import functions as fn
from conjsym.algebra.change import change_to
from conjsym.algebra.space import Domain, Space, candidates


class EmptyRegion(Exception):
    """No point meets the conditions."""

    def __init__(self, symbol: Symbol | None) -> None:
        super().__init__(symbol)
        self.symbol = symbol


def solve_region(kinds: Mapping[Symbol, Domain], conditions: Iterable[Expr]) -> Space:
    """Narrow each symbol's domain, in terms of the symbols before it, to meet the conditions.

    What cannot be solved for a symbol stays among the space's further conditions.
    """
    pending = list(dict.fromkeys(part for c in conditions for part in _unfold(c)))
    space = Space(kinds)
    # Conditions on one symbol come first: they give the signs that solving the others needs.
    for _ in range(2):
        single = [c for c in pending if len(c.free_symbols) < 2]
        space, unsolved = _eliminate(space, single)
        pending = [c for c in pending if c not in single] + unsolved
    space, unsolved = _eliminate(space, pending)
    if any(space.decide(c) is False for c in unsolved):
        raise EmptyRegion(None)
    for symbol in space:
        space = _prune(space, symbol)
    return space.with_conditions(c for c in unsolved if not space.decide(c))


def _prune(space: Space, symbol: Symbol) -> Space:
    """Drop the bounds that others overtake, now that the earlier symbols' domains are final."""
    domain = space[symbol]
    for lower, bound, kind in ((True, domain.low, fn.Greatest), (False, domain.high, fn.Least)):
        if isinstance(bound, kind) and domain.members is None:
            closed = domain.low_closed if lower else domain.high_closed
            domain = replace(domain, low=-oo) if lower else replace(domain, high=oo)
            for candidate in bound.args:
                domain = _tighten(domain, candidate, lower, closed, space)
    return space if domain == space[symbol] else space.with_domains({symbol: domain})


def _unfold(condition: Expr) -> list[Expr]:
    """|a| < b is two conditions, and so are max(a, b) < c and a < min(b, c)."""
    if condition == 0:
        raise EmptyRegion(None)
    if not isinstance(condition, fn.Less | fn.AtMost):
        return [] if condition == 1 else [condition]
    left, right = condition.args
    if isinstance(condition, fn.AtMost) and left.is_integer and right.is_integer:
        shift, rounded = condition.gap.as_coeff_Add()
        if isinstance(rounded, sp.floor) or isinstance(-rounded, sp.ceiling):
            inner = rounded.args[0] if isinstance(rounded, sp.floor) else -(-rounded).args[0]
            return _unfold(fn.AtMost(0, shift + inner))
    lefts = (left.args[0], -left.args[0]) if isinstance(left, sp.Abs) else (left,)
    if left.is_Pow and left.exp == 2 and left.base.is_nonnegative is None:
        if not right.is_nonnegative:
            return [condition]
        lefts, right = (left.base, -left.base), sp.sqrt(right)
    lefts = tuple(part for each in lefts for part in candidates(each, fn.Greatest))
    parts = [condition.func(a, b) for a in lefts for b in candidates(right, fn.Least)]
    return parts if parts == [condition] else [c for part in parts for c in _unfold(part)]


def _eliminate(space: Space, conditions: list[Expr]) -> tuple[Space, list[Expr]]:
    unsolved = []
    for symbol in reversed(list(space)):
        mine = [c for c in conditions if symbol in c.free_symbols]
        if not mine:
            continue
        conditions = [c for c in conditions if c not in mine]
        domain = space[symbol]
        for condition in mine:
            narrowed = _narrow(domain, symbol, condition, space)
            if narrowed is None:
                unsolved.append(condition)
            domain = narrowed or domain
        if domain.members is None:
            room = fn.AtMost if domain.integer else fn.Less
            for low in candidates(domain.low, fn.Greatest):
                for high in candidates(domain.high, fn.Least):
                    verdict = low == -oo or high == oo or space.decide(room(low, high))
                    if verdict is False:
                        raise EmptyRegion(symbol)
                    if verdict is None:
                        conditions.append(room(low, high))
        space = space.with_domains({symbol: domain})
    return space, unsolved


def _narrow(domain: Domain, symbol: Symbol, condition: Expr, space: Space) -> Domain | None:
    if domain.members is not None:
        verdicts = [space.decide(condition.xreplace({symbol: m})) for m in domain.members]
        kept = [m for m, verdict in zip(domain.members, verdicts, strict=True) if verdict]
        if None not in verdicts and not kept:
            raise EmptyRegion(symbol)
        return None if None in verdicts else Domain.of(*kept)
    if len(condition.free_symbols) == 1 and condition.gap != symbol and space.decide(condition):
        return domain
    change = change_to(condition.gap, symbol, space)
    if change is None:
        return None
    bound = sp.S.Zero
    for step in change.inverse_steps:
        # sqrt(x) > c is x > c^2 only if c is a value that a square root takes.
        if step.kind in ("power", "log") and not space.nonnegative(bound):
            return None
        bound = step(bound)
    if bound.has(sp.I, sp.zoo, sp.nan):
        return None
    if isinstance(condition, fn.Equal):
        outside = any(space.decide(c) is False for c in domain.conditions(bound))
        if outside or (domain.integer and bound.is_integer is False):
            raise EmptyRegion(symbol)
        return Domain.of(bound)
    if isinstance(condition, fn.Unequal):
        if domain.integer and bound.is_integer is False:
            return domain
        if bound not in (domain.low, domain.high):
            return None
        return _tighten(domain, bound, bound == domain.low, False, space)
    return _tighten(domain, bound, change.rising, isinstance(condition, fn.AtMost), space)


def _tighten(domain: Domain, bound: Expr, lower: bool, closed: bool, space: Space) -> Domain:
    side = 1 if lower else -1
    if bound == -side * oo:
        return domain
    if domain.integer:
        inward = sp.ceiling(side * bound) if closed else sp.floor(side * bound) + 1
        bound, closed = side * inward, True
    kind = fn.Greatest if lower else fn.Least
    old, was_closed = (
        (domain.low, domain.low_closed) if lower else (domain.high, domain.high_closed)
    )
    rivals = [rival for rival in candidates(old, kind) if rival != -side * oo]
    if bound in rivals:
        bound, closed = old, closed and was_closed
    elif any(space.nonnegative(side * (rival - bound)) for rival in rivals):
        return domain
    else:
        rivals = [rival for rival in rivals if not space.nonnegative(side * (bound - rival))]
        bound = fn.extreme(kind, *rivals, bound)
    if lower:
        return replace(domain, low=bound, low_closed=closed)
    return replace(domain, high=bound, high_closed=closed)
