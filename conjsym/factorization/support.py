"""Where the support moves with the parameters, all rows are inside it if the extreme one is."""

from collections import defaultdict
from dataclasses import dataclass

import sympy as sp
from sympy import Expr, S

from conjsym.algebra import functions as fn
from conjsym.algebra.expand import Terms, monomials, rebuild, split, terms_in
from conjsym.algebra.space import Space
from conjsym.algebra.text import condition_text
from conjsym.errors import Undecidable
from conjsym.language.model import Model


@dataclass(frozen=True)
class Extreme:
    """The greatest (or least) value of a function, over the rows where the indicator is 1."""

    greatest: bool
    function: Expr
    indicator: Expr
    limits: tuple[Expr, ...]  # functions of the parameters that it cannot pass
    strict: frozenset[Expr]  # those that it cannot reach either, where that matters

    def conditions(self, statistic: Expr) -> list[Expr]:
        found = []
        for limit in self.limits:
            below = fn.Less if limit in self.strict else fn.AtMost
            found.append(below(statistic, limit) if self.greatest else below(limit, statistic))
        return found


def extremes_of(model: Model) -> tuple[Extreme, ...]:
    free = Space({**model.parameter_space, **model.row_space})
    holders: dict[Expr, list[Expr]] = defaultdict(list)
    for piece in model.pieces:
        for condition in piece.moving:
            holders[condition].append(piece.indicator)
    # Each condition as f(row) <= h(parameters), gathered by h up to scale and shift.
    alike: dict[tuple[Expr, Expr], list[tuple[Expr, Expr, Expr]]] = defaultdict(list)
    openings: dict[tuple[Expr, Expr], set[bool]] = defaultdict(set)
    for condition, indicators in holders.items():
        if not free.nonnegative(condition.gap) or isinstance(condition, fn.Equal):
            function, limit = _sides(condition, model, free)
            shift, moving = limit.as_independent(*model.parameters, as_Add=True)
            scale = abs(moving.as_content_primitive()[0])
            everywhere = len(indicators) == len(model.pieces)
            key = moving / scale, S.One if everywhere else sp.Add(*indicators)
            if any(model.space[p].discrete for p in model.parameters if limit.has(p)):
                openings[key].add(isinstance(condition, fn.Less))
            alike[key].append((function, limit, (function - shift) / scale))
    limits: dict[tuple[bool, Expr, Expr], list[Expr]] = defaultdict(list)
    strict = set()
    for (shared, indicator), group in alike.items():
        if len(openings[shared, indicator]) > 1:
            raise Undecidable("a whole-number parameter is bounded by both < and <=")
        function, limit, _ = group[0]
        if len(group) > 1:
            function, limit = _greatest([scaled for _, _, scaled in group], free), shared
        side = -1 if function.could_extract_minus_sign() else 1
        limits[side == 1, side * function, indicator].append(side * limit)
        if True in openings[shared, indicator]:
            strict.add(side * limit)
    found = [Extreme(*key, tuple(ends), frozenset(strict)) for key, ends in limits.items()]
    return tuple(sorted(found, key=lambda extreme: extreme.greatest))


def _greatest(functions: list[Expr], space: Space) -> Expr:
    kept = list(dict.fromkeys(functions))
    for function in list(kept):
        if any(other != function and space.nonnegative(other - function) for other in kept):
            kept.remove(function)
    if len(kept) == 2 and sp.expand(kept[0] + kept[1]) == 0:
        return sp.Abs(kept[0])
    return fn.extreme(fn.Greatest, *kept)


def _sides(condition: Expr, model: Model, space: Space) -> tuple[Expr, Expr]:
    """f and h such that the condition says f(row) <= h(parameters)."""
    columns, parameters = set(model.columns), set(model.parameters)
    if isinstance(condition, fn.Less | fn.AtMost):
        terms = monomials(condition.gap, columns | parameters, space)
        in_row = terms_in(sp.Add(*terms), columns, space)
        rest = in_row.pop(S.One, S.Zero)
        if not any(function.has(*parameters) for function in in_row):
            if not any(coefficient.has(*parameters) for coefficient in in_row.values()):
                scale = abs(rebuild(in_row).as_content_primitive()[0])
                return -rebuild(in_row) / scale, rest / scale
            if solved := _solve(in_row, rest, space):
                return solved
            in_parameters = terms_in(sp.Add(*terms), parameters, space)
            rest = in_parameters.pop(S.One, S.Zero)
            if solved := _solve(in_parameters, rest, space):
                if not split(solved[1], parameters)[0].has(*parameters):
                    return -solved[1], -solved[0]
    raise Undecidable(
        f"the support {condition_text(condition)} does not split into a row side and a "
        "parameter side, so no minimum or maximum stands for it"
    )


def _solve(terms: Terms, rest: Expr, space: Space) -> tuple[Expr, Expr] | None:
    """c*f + rest >= 0 as -sign(c)*f <= rest/|c|."""
    if len(terms) != 1:
        return None
    [(function, coefficient)] = terms.items()
    signs = space.signs(coefficient)
    if len(signs) != 1 or 0 in signs:
        return None
    [sign] = signs
    return -sign * function, rest / (sign * coefficient)
