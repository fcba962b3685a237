"""Integrals over a positive vector whose kernel is a product over its entries."""

import sympy as sp
from sympy import Expr, S, Symbol, log

from conjsym.algebra import functions as fn
from conjsym.algebra.arrays import Bilinear, Diag, Identity, Lowest, Summed, rank_of, size_of
from conjsym.algebra.change import Change, Step
from conjsym.algebra.expand import Terms, split
from conjsym.algebra.space import Domain
from conjsym.integrals import families
from conjsym.integrals.family import Family
from conjsym.integrals.match import Match


def along(argument: Expr) -> object:
    """For the runtime: a number that every entry shares gains an axis."""
    return argument if rank_of(argument) else ("lift", argument)


def _in_each_entry(one: Family) -> Family:
    return Family(
        one.name,
        one.fields,
        f"{one.integral}, in each entry",
        log_kernel=lambda u, *arguments: Summed(one.log_kernel(u, *arguments)),
        log_total=lambda low, high, shape, rate: Summed(fn.LogGamma(shape) - shape * log(rate)),
        positive=lambda low, high, *arguments: [Lowest(a) if rank_of(a) else a for a in arguments],
        runtime=lambda low, high, *arguments: ("Entries", (one.name, *map(along, arguments))),
        mode=one.mode,
    )


GAMMAS, INVERSE_GAMMAS = map(_in_each_entry, (families.GAMMA, families.INVERSE_GAMMA))


def match_entries(terms: Terms, vector: Symbol, domain: Domain, jacobian: bool) -> Match | None:
    """v^exponent * exp(-rate * v^power) in each entry, which is a gamma in v^power."""
    by_function: dict[Expr, Expr] = {}
    for term, coefficient in terms.items():
        if (entries := _summand(term)) is None:
            return None
        function, partner = split(entries, {vector})
        by_function[function] = by_function.get(function, S.Zero) + coefficient * partner
    exponent = by_function.pop(log(vector), S.Zero)
    if len(by_function) != 1:
        return None
    [(function, slope)] = by_function.items()
    base, power = function.as_base_exp()
    if base != vector or not power.is_number or not rank_of(exponent + slope):
        return None
    size = abs(power)
    change = Change(vector, vector**size, (Step("power", size),) * (size != 1))
    shape = (exponent + (1 if jacobian else size)) / power
    arguments, constant = (sp.expand(shape), -slope), -size_of(vector) * log(size)
    return Match(GAMMAS if power > 0 else INVERSE_GAMMAS, arguments, change, domain, constant)


def _summand(term: Expr) -> Expr | None:
    if isinstance(term, Bilinear) and isinstance(matrix := term.args[1], Diag | Identity):
        return term.args[0] * term.args[2] * (matrix.args[0] if isinstance(matrix, Diag) else 1)
    return term.args[0] if isinstance(term, Summed) and rank_of(term.args[0]) == 1 else None
