"""Neyman's factorization: log p = <S, eta> - phi + log h, with the fewest statistics."""

import math
from collections import defaultdict
from dataclasses import dataclass
from itertools import product

import sympy as sp
from sympy import Expr, S

from conjsym import limits
from conjsym.algebra import functions as fn
from conjsym.algebra.arrays import OneHot, Outer, Stacked, inner, rank_of, scalar_and_array, size_of
from conjsym.algebra.evaluate import is_finite, value
from conjsym.algebra.expand import Terms, collect, is_zero, rebuild
from conjsym.algebra.linear import relations
from conjsym.algebra.space import Space
from conjsym.errors import Undecidable
from conjsym.factorization.separation import Products
from conjsym.factorization.support import Extreme, extremes_of
from conjsym.language.model import Model


@dataclass(frozen=True)
class Term:
    statistic: Expr  # of one row
    natural: Expr  # what multiplies it

    @property
    def product(self) -> Expr:
        return inner(self.statistic, self.natural)

    @property
    def entries(self) -> Expr:
        """How many free numbers the statistic holds."""
        size = size_of(self.statistic)
        if rank_of(self.statistic) == 1:
            return size - int(isinstance(self.statistic, OneHot))
        # The square of an intercept's 1 only counts the rows.
        counts = not self.statistic.is_Mul and any(
            part.is_number for stack in self.statistic.atoms(Stacked) for part in stack.args
        )
        return size * (size + 1) / 2 - int(counts) if rank_of(self.statistic) else S.One


@dataclass(frozen=True)
class Factorization:
    model: Model
    terms: tuple[Term, ...]  # those that hold the data
    covariate_terms: tuple[Term, ...]  # the part of -phi that varies from row to row
    constant: Expr  # the rest of -phi
    log_base: Expr
    extremes: tuple[Extreme, ...]

    @property
    def all_terms(self) -> tuple[Term, ...]:
        return self.terms + self.covariate_terms

    @property
    def dimension(self) -> Expr:
        """A number, or a formula in the sizes of the model's arrays."""
        if self.model.stacks and not self.model.written.has_arrays:
            # Entries may repeat, as t*t^3 and t^2*t^2 do in a polynomial.
            entries = {f for term in self.all_terms for f in _entries(term.statistic)} - {S.One}
            related = relations([*sp.ordered(entries)], self.model.row_space, self.model.knowns)
            return sp.Integer(len(entries) - len(related) + len(self.extremes))
        # Where the sums count every possible row, they give the extremes as well.
        domains = [self.model.row_space[c].values(limits.FINITE_VALUES) for c in self.model.columns]
        counted = math.prod(len(d or ()) for d in domains) == len(self.all_terms) + 1
        entries = sp.Add(*(term.entries for term in self.all_terms))
        return entries + (0 if counted else len(self.extremes))

    @property
    def log_partition(self) -> Expr:
        return -sp.Add(self.constant, *(t.product for t in self.covariate_terms))

    @property
    def log_density(self) -> Expr:
        products = sp.Add(*(term.product for term in self.terms))
        return products - self.log_partition + self.log_base


def factorize(model: Model, products: Products) -> Factorization:
    products = {key: c for key, c in products.items() if not is_zero(c)}
    moving = {key: c for key, c in products.items() if S.One not in key}
    naturals = list(dict.fromkeys(parameter for _, parameter in moving))
    # A numerical total is known only to a few digits, too few to find a relation with.
    naturals = [f for f in sp.ordered(naturals) if not f.has(fn.LogTotal)]
    products = _rewrite(products, 1, relations(naturals, model.parameter_space, model.knowns))
    rows = sorted(
        {row for row, parameter in products if S.One not in (row, parameter)},
        key=lambda row: _preference(row, model),
    )
    products = _rewrite(products, 0, relations(rows, model.row_space, model.knowns))

    by_parameter: dict[Expr, Terms] = defaultdict(dict)
    for (row, parameter), coefficient in products.items():
        by_parameter[parameter][row] = coefficient
    # An array that holds only known constants is the other half of a term of h or of phi.
    log_base = rebuild(by_parameter.pop(S.One, {}))
    for side in [side for side in by_parameter if not side.has(*model.parameters)]:
        log_base += sp.Add(*(c * inner(row, side) for row, c in by_parameter.pop(side).items()))
    constant = {parameter: terms.pop(S.One, S.Zero) for parameter, terms in by_parameter.items()}
    observed = set(model.observed)
    rows.sort(key=lambda row: not row.free_symbols & observed)
    terms = [
        Term(
            rebuild(statistic),
            _tidy({f: t.get(pivot, S.Zero) for f, t in by_parameter.items()}, model),
        )
        for pivot, statistic in _echelon(list(by_parameter.values()), rows, model.row_space)
    ]
    data_terms, covariate_terms = sp.sift(terms, lambda t: t.statistic.has(*observed), binary=True)
    result = Factorization(
        model,
        tuple(data_terms),
        tuple(covariate_terms),
        _tidy(constant, model),
        log_base,
        extremes_of(model),
    )
    _confirm(result)
    return result


def _entries(statistic: Expr) -> list[Expr]:
    """The numbers in an array that is stacked from numbers, less their constant factors."""
    number, array = scalar_and_array(statistic)
    stacks = array.args if isinstance(array, Outer) else [array] * (array != 1)
    choices = product(*(stack.args for stack in stacks))
    return [sp.Mul(number, *choice).as_coeff_Mul()[1] for choice in choices]


def _preference(row: Expr, model: Model) -> tuple[object, ...]:
    """Of several related functions the first are kept: covariates' own, then the simplest."""
    baseline = [
        bracket
        for bracket in row.atoms(fn.Equal)
        if bracket.args[0] in model.row_space
        and bracket.args[1] == _baseline(bracket.args[0], model)
    ]
    return row.has(*model.observed), len(baseline), sp.count_ops(row), sp.default_sort_key(row)


def _baseline(symbol: Expr, model: Model) -> Expr:
    if model.censoring and symbol == model.censoring.flag:
        return sp.Integer(model.censoring.censored_value)
    return model.row_space[symbol].low


def _rewrite(products: Products, side: int, found: dict[Expr, Terms]) -> Products:
    rewritten: Products = defaultdict(lambda: S.Zero)
    for key, coefficient in products.items():
        # Only a product of two moving factors counts toward the dimension.
        relation = found.get(key[side]) if side == 1 or key[1] != 1 else None
        if relation is None:
            relation = {key[side]: S.One}
        for function, multiple in relation.items():
            rewritten[(key[0], function) if side else (function, key[1])] += coefficient * multiple
    return {key: c for key, c in rewritten.items() if not is_zero(c)}


def _echelon(vectors: list[Terms], order: list[Expr], space: Space) -> list[tuple[Expr, Terms]]:
    """A basis of the span, each member with a pivot: a 1 where the others have 0."""

    def reduce(vector: Terms, pivot: Expr, row: Terms) -> Terms:
        if pivot not in vector:
            return vector
        result = {
            f: vector.get(f, S.Zero) - vector[pivot] * row.get(f, S.Zero) for f in vector | row
        }
        return {f: c for f, c in result.items() if not is_zero(c)}

    basis: dict[Expr, Terms] = {}
    for vector in vectors:
        for pivot, row in basis.items():
            vector = reduce(vector, pivot, row)
        if vector:
            # Dividing by a known constant would fail where its value is 0.
            pivot = min(vector, key=lambda f: (0 in space.signs(vector[f]), order.index(f)))
            row = {f: S.One if f == pivot else c / vector[pivot] for f, c in vector.items()}
            basis = {p: reduce(other, pivot, row) for p, other in basis.items()} | {pivot: row}
    return sorted(basis.items(), key=lambda member: order.index(member[0]))


def _tidy(terms: Terms, model: Model) -> Expr:
    return rebuild(collect((c * f for f, c in terms.items() if c != 0), set(model.parameters)))


def _confirm(result: Factorization) -> None:
    """Every step was an identity; this guards against a slip in carrying them out."""
    totals = (result.log_density - result.model.log_likelihood).atoms(fn.LogTotal)
    totals |= result.log_density.atoms(fn.LogTotal)
    blind = dict.fromkeys(totals, S.One)
    for piece in result.model.pieces:
        sides = piece.log_density.xreplace(blind), result.log_density.xreplace(blind)
        for point in piece.space.points(2, seed=7):
            given, rebuilt = (value(side, point) for side in sides)
            if is_finite(given) and not abs(given - rebuilt) < 1e-30 * (1 + abs(given)):
                raise Undecidable("a factorization was found, but it failed its numerical check")
