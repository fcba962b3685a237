"""The distribution of a row given the parameters, one observed symbol at a time."""

from dataclasses import dataclass, replace

import sympy as sp
from sympy import Expr, S, Symbol

from conjsym import limits
from conjsym.algebra import functions as fn
from conjsym.algebra.expand import gather, rebuild
from conjsym.algebra.space import Domain
from conjsym.errors import Undecidable
from conjsym.integrals.match import Match
from conjsym.integrals.table import match
from conjsym.language.mass import log_mass
from conjsym.language.model import Model, Piece
from conjsym.prior.chain import Numerical


@dataclass(frozen=True)
class Mixed:
    """One of several laws, each with its log weight up to a constant."""

    parts: tuple[tuple[Expr, Match | Numerical], ...]


def row_laws(model: Model) -> dict[Symbol, Mixed]:
    """Each observed symbol's law, given the parameters and the symbols before it."""
    laws, pieces = {}, list(model.distribution)
    data = [symbol for symbol in model.space if symbol in model.data]
    for datum in reversed(data):
        mine = [[c for c in piece.conditions if c.has(datum)] for piece in pieces]
        several = len(pieces) > 1
        needed = several or (datum != data[0] and not model.space[datum].array)
        totals = [log_mass([p], [datum]) if needed else _free_of(p, datum) for p in pieces]
        rest = [
            replace(p, conditions=tuple(c for c in p.conditions if c not in own), log_density=total)
            for p, own, total in zip(pieces, mine, totals, strict=True)
        ]
        values = model.space[datum].values(limits.FINITE_VALUES)
        if several and values:
            whole = sp.Add(*(piece.indicator * piece.log_density for piece in pieces))
            allowed = sp.Add(*(piece.indicator for piece in pieces))
            block = Numerical(
                {datum: Domain.of(*values)}, whole + sp.log(allowed if model.gaps else 1)
            )
            laws[datum] = Mixed(((S.Zero, block),))
        else:
            weights = [r.log_density + sp.log(r.indicator) for r in rest]
            laws[datum] = Mixed(
                tuple((w, _row_law(p, datum)) for w, p in zip(weights, pieces, strict=True))
            )
        pieces = rest
    return dict(reversed(laws.items()))


def _free_of(piece: Piece, datum: Symbol) -> Expr:
    return gather(piece.log_density, [datum], piece.space).get(S.One, S.Zero)


def _row_law(piece: Piece, datum: Symbol) -> Match | Numerical:
    space = piece.space
    holes = [
        c
        for c in space.conditions
        if c.has(datum) and (space[datum].discrete or not isinstance(c, fn.Unequal))
    ]
    found = None if holes else match(piece.log_density, datum, space)
    if found and not (
        found.truncated
        and (space[datum].discrete or not all(map(space.nonnegative, found.positive)))
    ):
        return found
    if space[datum].array:
        raise Undecidable(f"there is no sampler for {datum}")
    terms = gather(piece.log_density, [datum], space)
    terms.pop(S.One, None)
    return Numerical({datum: space[datum]}, rebuild(terms) + sp.log(sp.Mul(*holes)))
