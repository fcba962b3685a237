"""The determinants behind the natural base and Jeffreys', where the sizes are symbols."""

from collections.abc import Sequence

import sympy as sp
from sympy import Expr, S, Symbol, log

from conjsym.algebra.arrays import (
    Apply,
    ArrayFunction,
    Inverse,
    LogDet,
    Summed,
    rank_of,
    scalar_and_array,
    size_of,
)
from conjsym.algebra.expand import expand_logs
from conjsym.errors import Undecidable
from conjsym.factorization.neyman import Factorization, factorize
from conjsym.factorization.separation import separate
from conjsym.integrals import array_families, entrywise, families
from conjsym.integrals.match import Match
from conjsym.integrals.table import match
from conjsym.language.model import Model
from conjsym.prior.chain import eliminate, integrand_of
from conjsym.prior.regression import stack_coefficients
from conjsym.prior.summary import summarize
from conjsym.prior.symbols import Names


def log_jacobian(naturals: Sequence[Expr], parameters: Sequence[Symbol], model: Model) -> Expr:
    """Where each natural parameter brings in one more parameter, the determinant is a product."""
    left, total = set(parameters), S.Zero
    for natural in sorted(naturals, key=lambda e: len(e.free_symbols & left)):
        new = natural.free_symbols & left
        block = _log_block(natural, min(new, key=str), model) if len(new) == 1 else None
        if block is None:
            raise Undecidable("the Jacobian of the natural parameters has no closed form")
        left, total = left - new, total + block
    return total


def _log_block(natural: Expr, parameter: Symbol, model: Model) -> Expr | None:
    scalar, array = scalar_and_array(natural)
    size, kind = size_of(parameter), model.space[parameter].array
    if rank_of(natural) != rank_of(parameter) or (rank_of(natural) and scalar.has(parameter)):
        return None
    if isinstance(array, Apply) and array.args[1] == parameter and size_of(array) == size:
        return size * log(abs(scalar)) + LogDet(array.args[0])
    if kind == "matrix" and array in (parameter, Inverse(parameter)):
        inversion = 0 if array == parameter else -(size + 1) * LogDet(parameter)
        return size * (size + 1) / 2 * log(abs(scalar)) + inversion
    # Shares have one degree of freedom less, and so have their logarithms as natural parameters.
    is_free = kind != "unit_vector" and (kind != "simplex" or natural == log(parameter))
    if natural.has(ArrayFunction) or not is_free:
        return None
    each = expand_logs(log(abs(natural.diff(parameter))), model.space)
    return Summed(each) if rank_of(each) else each * (size or 1)


def log_information(model: Model, parameters: Sequence[Symbol]) -> Expr:
    """After many rows, the kernel's curvature at its peak is their number times the information.

    Its determinant is the product of those of the chain's links.
    """
    model = stack_coefficients(model)
    for whole, parts in model.stacks.items():
        named = [part in parameters for part in parts]
        if any(named) and not all(named):
            raise Undecidable("a base is derived for all of a regression's coefficients, or none")
        parameters = [whole if p in parts else p for p in parameters]
    factorization = factorize(model, separate(model).products)
    names = Names(model.space)
    summary, wanted = summarize(factorization, names), list(dict.fromkeys(parameters))
    given = {p: model.space[p] for p in model.parameters if p not in wanted}
    fixed = summary.space(model, some_rows=True).with_domains(given)
    chain = eliminate(integrand_of(summary.log_kernel, model.parameter_space, wanted, fixed), names)
    steady = {summary.count, *(s for s, f in summary.sums.items() if not f.has(*model.data))}
    random = {*summary.fields, *summary.definitions, *chain.definitions} - steady
    curvatures = [
        next(
            (value for held, value in _curvatures(link, factorization) if not held.has(*random)),
            None,
        )
        for link in chain.links
    ]
    if not chain.is_named or len(model.data) > 1 or None in curvatures:
        raise Undecidable("the determinant of Fisher's information has no closed form")
    slopes = (2 * log(link.change.slope) for link in chain.links)
    logs = (expand_logs(e, model.space) for e in (*curvatures, *slopes))
    return sp.Add(*(Summed(e) if rank_of(e) else e for e in logs))


def _curvatures(link: Match, factorization: Factorization) -> list[tuple[Expr, Expr]]:
    """Each log curvature at the peak, after the argument that must be free of the data for it."""
    model, u, family = factorization.model, link.change.expression, link.family
    first, last, size = link.arguments[0], link.arguments[-1], size_of(u)
    if family in (families.GAMMA, entrywise.GAMMAS):
        return [(first, -2 * log(u)), (last, -log(u))]
    if family in (families.INVERSE_GAMMA, entrywise.INVERSE_GAMMAS):
        return [(first, -2 * log(u))]
    if family in (array_families.WISHART, array_families.INVERSE_WISHART):
        return [(first, -(size + 1) * LogDet(u))]
    if family is array_families.MULTI_NORMAL:
        return [(last, size * log(last))]
    if family is array_families.TIED_NORMAL:
        return [(link.arguments[1], size * log(link.arguments[1]) + LogDet(last))]
    row = match(model.log_likelihood, model.data[0], model.space)
    has_given_total = row and row.family in (array_families.MULTINOMIAL, array_families.CATEGORICAL)
    return [(S.One, -log(u))] if family is array_families.DIRICHLET and has_given_total else []
