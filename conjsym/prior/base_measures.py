"""Base measures that are derived from the likelihood: the natural one, and Jeffreys'."""

from dataclasses import replace

import sympy as sp
from sympy import Expr, S, Symbol

from conjsym.algebra.evaluate import real_value
from conjsym.algebra.expand import factor, gather, log_of, rebuild
from conjsym.algebra.space import Domain
from conjsym.algebra.text import listing
from conjsym.errors import SpecError, Undecidable
from conjsym.factorization.neyman import Factorization, factorize
from conjsym.factorization.separation import separate
from conjsym.integrals.total import closed_log_total, exponentiate
from conjsym.language.model import Model, OwnPrior
from conjsym.prior.array_bases import log_information, log_jacobian


def log_base(prior: OwnPrior, model: Model) -> Expr:
    """The log density of a prior, with constants dropped if it is a base measure."""
    if not prior.base:
        return prior.log_density
    # A censored row is not a draw from the model, so the information is that of a complete one.
    complete = replace(model, pieces=model.distribution or model.pieces, censoring=None)
    factorization = factorize(complete, separate(complete).products)
    if factorization.extremes:
        raise SpecError(
            f"a model whose support moves has no {prior.base} base",
            hint="Give a prior of your own, such as p(theta) propto 1/theta.",
        )
    if model.has_arrays and prior.base == "natural":
        naturals = _naturals(factorization, prior.parameters)
        log_density = log_jacobian(naturals, prior.parameters, model)
    elif model.has_arrays:
        log_density = log_information(complete, prior.parameters) / 2
    elif prior.base == "natural":
        log_density = _log_size(jacobian(factorization, prior.parameters), model)
    else:
        log_density = _log_size(_information(factorization, prior.parameters), model) / 2
    terms = gather(log_density, prior.parameters, model.space)
    terms.pop(S.One, None)
    if rebuild(terms).has(*model.columns):
        raise SpecError(
            "Jeffreys' prior for this model depends on the covariates' values",
            hint="Give a prior of your own.",
        )
    return rebuild(terms)


def jacobian(factorization: Factorization, parameters: tuple[Symbol, ...]) -> Expr:
    """det d eta / d theta, over the natural parameters that these parameters move."""
    naturals = sp.Matrix(_naturals(factorization, parameters))
    return naturals.jacobian(parameters).det(method="berkowitz")


def _naturals(factorization: Factorization, parameters: tuple[Symbol, ...]) -> list[Expr]:
    naturals = [term.natural for term in factorization.terms if term.natural.has(*parameters)]
    if len(naturals) != len(parameters):
        raise SpecError(
            f"there is no natural base for {listing([p.name for p in parameters])}: the model has "
            f"{len(naturals)} natural parameters in them, and needs one for each",
            hint="Name all the parameters together, or use jeffreys if the family is curved.",
        )
    return naturals


def _information(factorization: Factorization, parameters: tuple[Symbol, ...]) -> Expr:
    """det of Fisher's information, minus the expected second derivative of log p."""
    model = factorization.model
    means = _expected_statistics(factorization)
    matrix = sp.hessian(factorization.log_partition, parameters)
    for term, mean in zip(factorization.terms, means, strict=True):
        matrix -= mean * sp.hessian(term.natural, parameters)
    # One row of a regression cannot tell its coefficients apart, so as many rows are added up.
    copies = len(parameters) if model.covariates else 1
    rows = [{c: sp.Dummy(**c.assumptions0) for c in model.covariates} for _ in range(copies)]
    total = sum(
        (matrix.applyfunc(sp.cancel).xreplace(row) for row in rows), sp.zeros(len(parameters))
    )
    determinant = sp.factor(total.det(method="berkowitz"))
    if determinant.has(sp.Derivative, sp.Subs):
        raise Undecidable("Fisher's information has no closed form")
    moving = sp.Mul(*(f for f in sp.Mul.make_args(determinant) if f.has(*parameters)))
    return moving.xreplace({copy: c for row in rows for c, copy in row.items()})


def _expected_statistics(factorization: Factorization) -> list[Expr]:
    """E[S]: from the score's mean being 0 where that settles it, else by tilting the density."""
    model, terms = factorization.model, factorization.terms
    if len(terms) == len(model.parameters):
        slopes = sp.Matrix([term.natural for term in terms]).jacobian(model.parameters).T
        gradient = sp.Matrix([factorization.log_partition.diff(p) for p in model.parameters])
        return [sp.cancel(mean) for mean in slopes.LUsolve(gradient)]
    return [_mean(term.statistic, model) for term in terms]


def _mean(statistic: Expr, model: Model) -> Expr:
    if len(model.data) == 1 and model.distribution:
        [datum], tilt = model.data, sp.Dummy(real=True)
        if values := model.space[datum].values(50):
            weighted = (
                statistic * p.indicator * exponentiate(p.log_density) for p in model.distribution
            )
            each = sp.Add(*weighted)
            return sp.Add(*(each.xreplace({datum: value}) for value in values))
        piece = model.distribution[0]
        space = piece.space.with_domains({tilt: Domain(high=S.Zero)})
        total = closed_log_total(piece.log_density + tilt * statistic, datum, space)
        if total is not None and len(model.distribution) == 1:
            return sp.simplify(total.diff(tilt).xreplace({tilt: sp.S.Zero}))
    raise Undecidable("Fisher's information has no closed form")


def _log_size(determinant: Expr, model: Model) -> Expr:
    determinant, space = sp.factor(factor(sp.together(determinant))), model.space
    if determinant == 0:
        raise SpecError("the base measure is zero, since the parameters are not identifiable")
    signs = {
        real_value(determinant, point) > 0
        for point in space.points(20) + space.points(20, wide=True)
    }
    size = sp.Abs(determinant) if len(signs) > 1 else determinant if True in signs else -determinant
    return log_of(size, space)
