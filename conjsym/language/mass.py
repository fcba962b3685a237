"""A formula's total mass: checked where it is given as a density, computed for `propto`."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import sympy as sp
from sympy import Expr, Symbol, oo

from conjsym import limits
from conjsym.algebra import functions as fn
from conjsym.algebra.arrays import Dimension, Summed, at_size_one, has_arrays
from conjsym.algebra.evaluate import EXACTING, FAST, Point, real_value, value
from conjsym.algebra.expand import expand_logs, gather, is_zero, log_of, rebuild, terms_in
from conjsym.algebra.linear import vanishes
from conjsym.algebra.space import Domain, Space
from conjsym.algebra.text import condition_text, domain_text, listing, text
from conjsym.errors import MassError, Span, SpecError, Undecidable
from conjsym.integrals.table import match
from conjsym.integrals.total import closed_log_total, exponentiate, log_total
from conjsym.language.model import Piece

_TOLERANCE = 1e-5


def log_mass(pieces: Sequence[Piece], data: Sequence[Symbol]) -> Expr:
    """log of the total over the data, as a function of everything else."""
    totals = [_piece_total(piece, data) for piece in pieces]
    if len(totals) == 1:
        return totals[0]
    outer = [sp.Mul(*(c for c in piece.conditions if not c.has(*data))) for piece in pieces]
    total = sp.Add(*(where * exponentiate(t) for where, t in zip(outer, totals, strict=True)))
    space = pieces[0].space
    return log_of(total, space.only(s for s in space if s not in data))


def _piece_total(piece: Piece, data: Sequence[Symbol]) -> Expr:
    total, space = piece.log_density, piece.space
    for datum in [symbol for symbol in reversed(list(space)) if symbol in data]:
        if any(inner.has(datum) for inner in total.atoms(fn.LogTotal)):
            raise Undecidable("the total over the data is a multiple integral with no closed form")
        conditions = [c for c in space.conditions if c.has(datum)]
        domain = space[datum]
        holes = [c for c in conditions if isinstance(c, fn.Unequal) and datum in c.args]
        if len(holes) < len(conditions):
            other = next(c for c in conditions if c not in holes)
            raise Undecidable(
                f"the condition {condition_text(other)} could not be solved for {datum}"
            )
        if holes and domain.discrete and (values := domain.values(limits.FINITE_VALUES)):
            kept = [v for v in values if all(hole.xreplace({datum: v}) != 0 for hole in holes)]
            space, holes = space.with_domains({datum: Domain.of(*kept)}), []
        places = [sum(hole.args) - datum for hole in holes if domain.discrete]
        if all(p.is_integer and all(map(space.decide, domain.conditions(p))) for p in places):
            missing = [exponentiate(total.xreplace({datum: place})) for place in places]
            total = log_total(total, datum, space)
            total = sp.log(exponentiate(total) - sp.Add(*missing)) if missing else total
        else:
            total = log_total(total + sp.log(sp.Mul(*holes)), datum, space)
    return rebuild(terms_in(expand_logs(total, space), space, space))


def _where(point: Point, symbols: set[Symbol]) -> str:
    values = [f"{s} = {float(number):.3g}" for s, number in point.items() if s in symbols]
    return f" at {listing(values)}" if values else ""


def check_nonnegative(density: Expr, space: Space, span: Span) -> None:
    if space.nonnegative(density) and all(
        space.nonnegative(e.args[0])
        for e in density.atoms(sp.log, sp.Pow)
        if not (e.is_Pow and e.exp.is_integer)
    ):
        return
    for point in space.points(12) + space.points(150, wide=True):
        if real_value(density, point, FAST) >= 0:
            continue
        height = value(density, point)
        is_wrong = height.imag or height.real < -1e-40
        if is_wrong and abs(value(density, point, EXACTING) - height) < 1e-6 * abs(height):
            fault = "not a real number" if height.imag else "negative"
            raise MassError(
                f"the density is {fault}{_where(point, density.free_symbols)}",
                span,
                f"Narrow the domains, which were read as {_domains(space, density.free_symbols)}.",
            )


def _domains(space: Space, symbols: set[Symbol]) -> str:
    return "; ".join(domain_text(s, domain) for s, domain in space.items() if s in symbols)


def check_mass(pieces: Sequence[Piece], data: Sequence[Symbol], space: Space, span: Span) -> bool:
    """Refuse a mass that is shown not to be 1. Returns whether it was proved to be 1."""
    if has_arrays(sp.Tuple(*space)):
        return _check_array_mass(pieces, data, space, span)
    try:
        total = log_mass(pieces, data)
    except Undecidable:
        return False
    if total.has(fn.LogTotal):
        total = _term_by_term(pieces, data) or total
    others, numerical = space.only(s for s in space if s not in data), total.has(fn.LogTotal)
    # Quadrature is trusted only at moderate values, where the density has no hidden spike.
    for point in others.points(3) + others.points(0 if numerical else 60, seed=1, wide=True):
        found = float(real_value(total, point))
        if found == math.inf:
            if not numerical or _diverges(total, point):
                raise _divergence(pieces, data, space, point, span)
        elif abs(found) > _TOLERANCE and (found > -math.inf or not numerical):
            mass = "" if numerical else text(exponentiate(total))
            if not 0 < len(mass) < 60:
                mass = f"{math.exp(min(found, 700)):.6g}{_where(point, total.free_symbols)}"
            raise MassError(
                f"the formula's total mass is {mass}, not 1, over {_domains(space, set(data))}",
                span,
                "Check the domains (counts need x in 0..) and the constant, or write `propto` for "
                "`=`.",
            )
    return not numerical and (vanishes(total, others) or vanishes(exponentiate(total) - 1, others))


def _term_by_term(pieces: Sequence[Piece], data: Sequence[Symbol]) -> Expr | None:
    """The log mass of a sum, each of whose terms is in the table."""
    [piece, *more], datum = pieces, data[0]
    if more or len(data) > 1 or any(c.has(datum) for c in piece.space.conditions):
        return None
    total, space = sp.S.Zero, piece.space
    terms = gather(exponentiate(piece.log_density), [datum], space)
    for function, coefficient in terms.items():
        sign = space.sign(function) if len(terms) > 1 else None
        part = closed_log_total(log_of(sign * function, space), datum, space) if sign else None
        if part is None:
            return None
        total += sign * coefficient * exponentiate(part)
    return sp.log(total, evaluate=False)


def _diverges(total: Expr, point: Point) -> bool:
    """Whether, at this point, an integrand is shown to fall no faster than 1/x at some end."""
    exact = {s: sp.Rational(str(x)) for s, x in point.items()}
    distance = sp.Dummy(positive=True)
    for each in total.xreplace(exact).atoms(fn.LogTotal):
        function, low, high = each.args
        for end, side in ((low, -1), (high, 1)):
            if end.is_finite and isinstance(each, fn.LogSum):
                if value(function.expr, {function.variables[0]: int(end)}) == math.inf:
                    return True
                continue
            x, log_reach = (end - side / distance, -1) if end.is_finite else (side * distance, 1)
            near, far = (
                real_value(function(x) + log_reach * sp.log(distance), {distance: 10**k})
                for k in (15, 30)
            )
            if far < near - 0.1:  # it seems to fall, and a limit can take long
                continue
            height = function(x).replace(fn.LogGamma, sp.loggamma) + log_reach * sp.log(distance)
            with suppress(NotImplementedError, ValueError, TypeError, sp.PoleError):
                limit = sp.limit(height, distance, oo)
                if limit == oo or (limit.is_comparable and limit.is_finite):
                    return True
    return False


def _check_array_mass(
    pieces: Sequence[Piece], data: Sequence[Symbol], space: Space, span: Span
) -> bool:
    """By the table, for every size; failing that, by numbers at size 1, which confirms nothing."""
    with suppress(Undecidable):
        total = _with_whole_shares(log_mass(pieces, data), space)
        if is_zero(total):
            return True
        if not has_arrays(total) and any(
            abs(real_value(total, {**point, **dict.fromkeys(total.atoms(Dimension), 2)}))
            > _TOLERANCE
            for point in space.points(3)
        ):
            raise MassError(
                f"the formula's total mass is {text(exponentiate(total))}, not 1",
                span,
                "Check the constant, which may need size(x), or write `propto` for `=`.",
            )
    if all(domain.array not in ("simplex", "unit_vector", "label") for domain in space.values()):
        twins = {s: Symbol(s.name, **s.assumptions0) for s in space}

        def plain(own: Space) -> Space:
            domains = {twins[s]: replace(d.substitute(twins), array="") for s, d in own.items()}
            return Space({s: replace(d, low=at_size_one(d.low)) for s, d in domains.items()})

        scalar = [
            Piece(p.conditions, at_size_one(p.log_density).xreplace(twins), plain(p.space))
            for p in pieces
        ]
        check_mass(scalar, [twins[datum] for datum in data], plain(space), span)
    return False


def _with_whole_shares(total: Expr, space: Space) -> Expr:
    return total.xreplace({Summed(s): sp.S.One for s in space if space[s].array == "simplex"})


def normalize(
    pieces: Sequence[Piece], data: Sequence[Symbol], space: Space, span: Span
) -> tuple[list[Piece], Expr]:
    """The pieces divided by their total mass, and the log of that mass."""
    total = _with_whole_shares(log_mass(pieces, data), space)
    # The mass of a vector of counts depends on their total, which is given.
    others = space.only(s for s in space if s not in data or s in total.free_symbols)
    numerical = total.has(fn.LogTotal)
    if numerical and (unmet := _unmet_condition(pieces, data, others)):
        raise _divergence(pieces, data, space, unmet[1], span)
    for point in others.points(3 if numerical else 1) + others.points(6 * numerical, wide=True):
        found = float(real_value(total, point))
        if found == math.inf and (not numerical or _diverges(total, point)):
            raise _divergence(pieces, data, space, point, span)
        if found == -math.inf and not numerical:
            fault = f"no mass is left on this domain{_where(point, total.free_symbols)}"
            raise MassError(fault, span, "Widen the domain of the data.")
    return [replace(piece, log_density=piece.log_density - total) for piece in pieces], total


def _unmet_condition(
    pieces: Sequence[Piece], data: Sequence[Symbol], others: Space
) -> tuple[Expr, Point] | None:
    """A condition of the table's integral that fails at some allowed point."""
    for piece in pieces if len(data) == 1 else []:
        found = match(piece.log_density, data[0], piece.space, divergent=True)
        for needed in found.positive if found and not found.truncated else []:
            for point in others.points(60, wide=True):
                if real_value(needed, point) < 0:
                    return needed, point
    return None


def _divergence(
    pieces: Sequence[Piece], data: Sequence[Symbol], space: Space, point: Point, span: Span
) -> SpecError:
    unmet = _unmet_condition(pieces, data, space.only(s for s in space if s not in data))
    shift, moving = unmet[0].as_coeff_Add() if unmet else (0, oo)
    return MassError(
        f"the formula's total mass is infinite: it diverges over {_domains(space, set(data))}"
        + _where(point, set(space)),
        span,
        f"It converges only if {condition_text(fn.Less(-shift, moving))}."
        if unmet
        else "A symbol with no domain is real: declare each one's, as in x > 0; t > 0.",
    )
