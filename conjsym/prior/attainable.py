"""Which rows are possible, and inequalities that their statistics satisfy."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, permutations

import sympy as sp
from sympy import Expr, S, Symbol, oo

from conjsym.algebra import functions as fn
from conjsym.algebra.arrays import Lowest, rank_of
from conjsym.algebra.calculus import derivative
from conjsym.algebra.change import change_to
from conjsym.algebra.space import Domain
from conjsym.factorization.neyman import Factorization
from conjsym.language.model import Model
from conjsym.prior.summary import Summary, range_of

_MOST_PAIRED = 6


def row_domains(model: Model) -> dict[Symbol, Domain]:
    """Angles in data may run from -pi or from 0."""
    domains = {
        column: domain for column, domain in model.row_space.items() if column in model.columns
    }
    for column, domain in domains.items():
        if domain.circular:
            low, high = min(domain.low, -sp.pi), max(domain.high, 2 * sp.pi)
            domains[column] = replace(domain, low=low, high=high, low_closed=True, high_closed=True)
    return domains


def vanishing_terms(factorization: Factorization) -> list[Expr]:
    """The terms of log h that are infinite at some row of the domain, where the density is 0."""
    model = factorization.model
    return [
        term
        for term in sp.Add.make_args(factorization.log_base)
        if any(
            log.has(*model.columns)
            and not rank_of(log)
            and not model.row_space.positive(log.args[0])
            for log in term.atoms(sp.log)
        )
    ]


def inequalities(summary: Summary, model: Model) -> list[tuple[Expr, Expr]]:
    """Pairs (smaller, larger), which hold wherever the count is positive."""
    found = [*_ranges(summary, model), *_extremes(summary)]
    if len(summary.sums) <= _MOST_PAIRED and not model.has_arrays:
        found += _pairs(summary, model)
    for column in model.columns:
        counts = [
            s for s, f in summary.sums.items() if isinstance(f, fn.Equal) and f.args[0] == column
        ]
        if len(counts) > 1:
            found.append((sp.Add(*counts), summary.count))
    return [(a, b) for a, b in dict.fromkeys(found) if not sp.Tuple(a, b).has(oo, -oo)]


def _ranges(summary: Summary, model: Model) -> Iterator[tuple[Expr, Expr]]:
    for symbol, function in summary.sums.items():
        if rank_of(function):
            if rank_of(function) == 1 and model.row_space.nonnegative(function):
                yield S.Zero, Lowest(symbol)
            continue
        low, high = range_of(function, model)
        yield from ((summary.count * low, symbol), (symbol, summary.count * high))
    means = [(s, u) for m in summary.moments if m.weight == 1 for u, s in m.means.items()]
    extremes = [(s, e.function) for s, e in summary.extremes.items() if e.indicator == 1]
    for symbol, function in means + extremes:
        low, high = range_of(function, model)
        yield from ((low, symbol), (symbol, high))


def _extremes(summary: Summary) -> Iterator[tuple[Expr, Expr]]:
    plain = {s: e for s, e in summary.extremes.items() if e.indicator == 1}
    for symbol, extreme in plain.items():
        others = [s for s, e in plain.items() if e.function == extreme.function and not e.greatest]
        if extreme.greatest:
            yield from ((least, symbol) for least in others)
        for total, function in summary.sums.items():
            if function == extreme.function:
                yield (total, summary.count * symbol)[:: 1 if extreme.greatest else -1]


def _pairs(summary: Summary, model: Model) -> Iterator[tuple[Expr, Expr]]:
    space, count = model.row_space, summary.count
    for (a, f), (b, g) in permutations(summary.sums.items(), 2):
        if space.sign(f) == space.sign(g) and space.nonnegative(g - f):
            yield a, b
        if isinstance(f, sp.sin) and g == sp.cos(f.args[0]):
            yield a**2 + b**2, count**2
    for (a, f), (b, g) in combinations(summary.sums.items(), 2):
        # Jensen's inequality, where one statistic is a convex or concave function of the other.
        columns = (f.free_symbols | g.free_symbols) & set(model.columns)
        change = change_to(f, columns.pop(), space) if len(columns) == 1 else None
        if change and change_to(g, change.variable, space):
            z = sp.Dummy(real=True)
            curve = g.xreplace({change.variable: change.invert(z)})
            bend = sp.factor(derivative(derivative(curve, z), z))
            if side := space.with_domains({z: Domain(*range_of(f, model))}).sign(bend):
                yield (count * curve.xreplace({z: a / count}), b)[::side]
