"""Recognize a kernel in a vector or matrix as an entry of the table."""

from collections.abc import Callable

import sympy as sp
from sympy import Add, Expr, S, Symbol

from conjsym.algebra.arrays import (
    Bilinear,
    Direction,
    Inverse,
    LogDet,
    Norm,
    OneHot,
    Outer,
    Summed,
    rank_of,
    size_of,
)
from conjsym.algebra.expand import Terms, gather, split
from conjsym.algebra.functions import LogGamma
from conjsym.algebra.least_squares import (
    Anchored,
    CentreOf,
    Distance,
    LeftoverOf,
    Pooled,
    Residuals,
    Root,
    RootOf,
)
from conjsym.algebra.space import Space
from conjsym.integrals import array_families as table
from conjsym.integrals.families import Family
from conjsym.integrals.squares import common_factor

Found = tuple[Family, tuple[Expr, ...], Expr]  # with the constant that is left over


def match_array(log_kernel: Expr, variable: Symbol, space: Space) -> Found | None:
    terms = gather(log_kernel, [variable], space)
    constant = terms.pop(S.One, S.Zero)
    matcher = _MATCHERS.get(space[variable].array)
    found = matcher(terms, variable) if matcher and terms else None
    return found and (found[0], found[1], constant + found[2])


def _partner(terms: Terms, function: Expr) -> Expr | None:
    """A such that the terms add up to the inner product of A with the function."""
    parts = []
    for term, coefficient in terms.items():
        if isinstance(term, Bilinear) and term.args[1] == function:
            partner = Outer(term.args[0], term.args[2])
        elif isinstance(term, Summed) and function in sp.Mul.make_args(term.args[0]):
            partner = term.args[0] / function
        else:
            return None
        if partner.has(*function.free_symbols):
            return None
        parts.append(coefficient * partner)
    return Add(*parts) if any(map(rank_of, parts)) else None


def _dirichlet(terms: Terms, p: Symbol) -> Found | None:
    exponents = _partner(terms, sp.log(p))
    return None if exponents is None else (table.DIRICHLET, (exponents + 1,), S.Zero)


def _von_mises_fisher(terms: Terms, direction: Symbol) -> Found | None:
    pull = _partner(terms, direction)
    if pull is None:
        return None
    scale = sp.Mul(
        *(
            f
            for f in sp.Mul.make_args(common_factor(Add.make_args(pull)))
            if f.is_positive and not rank_of(f)
        )
    )
    pull = Add(*(term / scale for term in Add.make_args(pull)))
    return table.VON_MISES_FISHER, (Direction(pull), scale * Norm(pull)), S.Zero


def _wishart(terms: Terms, matrix: Symbol) -> Found | None:
    power, size = 2 * terms.pop(LogDet(matrix), S.Zero), size_of(matrix)
    doubled = {term: -2 * coefficient for term, coefficient in terms.items()}
    if (rate := _partner(doubled, matrix)) is not None:
        return table.WISHART, (sp.expand(power + size + 1), rate), S.Zero
    if (scale := _partner(doubled, Inverse(matrix))) is not None:
        return table.INVERSE_WISHART, (sp.expand(-power - size - 1), scale), S.Zero
    return None


def _centre(offset: Expr, vector: Symbol) -> Expr | None:
    """c, if the offset is vector - c or c - vector."""
    centres = (vector - offset, vector + offset)
    return next((centre for centre in centres if not centre.has(vector)), None)


def _normal(terms: Terms, vector: Symbol) -> Found | None:
    squares = []  # weight, matrix or None, centre or system
    for term, coefficient in terms.items():
        for weight in Add.make_args(-2 * coefficient):
            if isinstance(term, Residuals):
                squares.append((weight, None, term.args[0]))
            elif (
                isinstance(term, Distance) and (centre := _centre(term.args[1], vector)) is not None
            ):
                squares.append((weight, None, Anchored(term.args[0], centre)))
            elif (
                isinstance(term, Bilinear)
                and term.args[0] == term.args[2]
                and (centre := _centre(term.args[0], vector)) is not None
            ):
                squares.append((weight, term.args[1], centre))
            else:
                return None
    matrices = {matrix for _, matrix, _ in squares}
    one_matrix = len(matrices) == 1 and None not in matrices
    if one_matrix and not (_is_given(*matrices) and not _is_given(vector)):
        return _tied(squares)
    if not all(matrix is None or _is_given(matrix) for matrix in matrices):
        return None
    systems = [(w, s if m is None else Anchored(Root(m), s)) for w, m, s in squares]
    unknowns = {s for w, _ in systems for s in w.free_symbols if not _is_given(s)}
    weights = {split(w, unknowns)[0] for w, _ in systems}
    if len(weights) > 1 or not all(_is_given(system) for _, system in systems):
        return _tied(squares) if one_matrix else None
    [weight] = weights
    pooled = Pooled(*(part for w, system in systems for part in (w / weight, system)))
    leftover = (
        LeftoverOf(pooled) if len(systems) > 1 or not isinstance(systems[0][1], Anchored) else 0
    )
    return table.MULTI_NORMAL, (CentreOf(pooled), RootOf(pooled), weight), -weight * leftover / 2


def _is_given(e: Expr) -> bool:
    return not any(getattr(symbol, "is_unknown", False) for symbol in e.free_symbols)


def _tied(squares: list[tuple[Expr, Expr, Expr]]) -> Found:
    """Squares in one matrix pool as those of numbers do."""
    matrix, common = squares[0][1], common_factor([weight for weight, _, _ in squares])
    parts = [(weight / common, centre) for weight, _, centre in squares]
    count = Add(*(w for w, _ in parts))
    gaps = (
        w * v * Bilinear(a - b, matrix, a - b)
        for i, (w, a) in enumerate(parts)
        for v, b in parts[:i]
    )
    loc = Add(*(w * centre for w, centre in parts)) / count
    return table.TIED_NORMAL, (loc, common * count, matrix), -common * Add(*gaps) / count / 2


def _categorical(terms: Terms, label: Symbol) -> Found | None:
    hot = sp.Tuple(*terms).atoms(OneHot)
    logs = _partner(terms, hot.pop()) if len(hot) == 1 else None
    return None if logs is None else (table.CATEGORICAL, (sp.exp(logs),), S.Zero)


def _multinomial(terms: Terms, counts: Symbol) -> Found | None:
    orderings = (
        terms.pop(LogGamma(Summed(counts) + 1), 0),
        terms.pop(Summed(LogGamma(counts + 1)), 0),
    )
    logs = _partner(terms, counts) if orderings == (1, -1) else None
    return None if logs is None else (table.MULTINOMIAL, (sp.exp(logs),), S.Zero)


_MATCHERS: dict[str, Callable[[Terms, Symbol], Found | None]] = {
    "vector": _normal,
    "simplex": _dirichlet,
    "unit_vector": _von_mises_fisher,
    "matrix": _wishart,
    "label": _categorical,
    "count_vector": _multinomial,
}
