"""The log density of the unknowns that remain, with every plate summed over."""

from collections.abc import Iterator
from dataclasses import dataclass

import sympy as sp
from sympy import Expr

from conjsym.algebra.expand import split
from conjsym.algebra.plates import Route, place_of
from conjsym.hierarchy.collapse import Collapse
from conjsym.hierarchy.steadiness import steady
from conjsym.hierarchy.sums import Sums


@dataclass(frozen=True)
class Marginal:
    """The integral over a normal block is left out, since that is done in numbers."""

    log_prior: Expr
    log_likelihood: Expr
    log_constant: Expr


def marginal_of(collapse: Collapse, sums: Sums) -> Marginal:
    single = {variable.name for variable in collapse.remaining if not variable.plate}
    by_plate: dict[tuple[bool, str], Expr] = {}
    for term in collapse.terms:
        key = bool(term.statement and single & {*term.statement.subjects}), term.plate
        by_plate[key] = by_plate.get(key, sp.S.Zero) + term.value
    for each in (each for each in sums.network.statements if each.log_total):
        by_plate[False, each.plate] = by_plate.get((False, each.plate), 0) - each.log_total
    prior: list[Expr] = []
    likelihood: list[Expr] = []
    constant = []
    for (is_prior, plate), total in by_plate.items():
        moving, fixed = sp.sift(steady(total, sums), lambda e: bool(sums.unknowns(e)), binary=True)
        (prior if is_prior else likelihood).extend(_summed(moving, plate, sums))
        constant.append(sums.over(sp.Add(*fixed), Route(plate)))
    return Marginal(sp.Add(*prior), sp.Add(*likelihood), _tidied(sp.Add(*constant)))


def _tidied(constant: Expr) -> Expr:
    """With one logarithm for all the numbers that multiply each sum."""
    numbers: dict[Expr, Expr] = {}
    for term in sp.Add.make_args(sp.expand_mul(constant)):
        number, rest = term.as_independent(*term.free_symbols, as_Add=False)
        numbers[rest] = numbers.get(rest, 0) + number
    return sp.Add(*(_with_one_logarithm(number) * rest for rest, number in numbers.items()))


def _with_one_logarithm(number: Expr) -> Expr:
    """Only where the coefficients are small, since they become powers."""
    coefficients = (term.as_coeff_Mul()[0] for term in sp.Add.make_args(number))
    is_small = all(c.is_Rational and abs(c.p) <= 4 and c.q <= 2 for c in coefficients)
    return min(number, sp.logcombine(number), key=lambda e: len(str(e))) if is_small else number


def _summed(terms: list[Expr], plate: str, sums: Sums) -> Iterator[Expr]:
    """Nothing that holds an unknown is multiplied out, so each function is worked out once."""
    for term in terms:
        inside, outside = split(term, {s for s in term.free_symbols if place_of(s).plate})
        if plate and sums.unknowns(inside):
            yield outside * sums.taken("sum", inside, Route(plate))
        else:
            yield sums.over(inside, Route(plate)) * outside
