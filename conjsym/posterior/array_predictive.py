"""The predictive of a vector or label, where the prior's links and the row's form settle it."""

from dataclasses import dataclass
from typing import Any

import sympy as sp
from sympy import Expr, S, Symbol

from conjsym.algebra import functions as fn
from conjsym.algebra.arrays import Inverse, OneHot, Outer, Summed, size_of
from conjsym.algebra.expand import gather
from conjsym.integrals import array_families as families
from conjsym.integrals.match import Match
from conjsym.prior.conjugate import ConjugatePrior


@dataclass(frozen=True)
class ArrayPredictive:
    family: str
    arguments: dict[str, Expr]  # as a textbook gives them
    runtime: tuple[Any, ...]  # a class of conjsym.runtime, and its arguments
    given_total: bool = False


def array_predictive(prior: ConjugatePrior) -> ArrayPredictive | None:
    model = prior.model
    if not (model.has_arrays and prior.chain.is_named and model.distribution):
        return None
    if len(model.columns) != 1 or any(link.change.steps for link in prior.chain.links):
        return None
    [x] = model.columns
    return _of_shares(prior, x) or _of_normal(prior, x)


def _of_shares(prior: ConjugatePrior, x: Symbol) -> ArrayPredictive | None:
    links, factorization = prior.chain.links, prior.factorization
    if [link.family for link in links] != [families.DIRICHLET] or len(factorization.terms) != 1:
        return None
    [term], [alpha] = factorization.terms, links[0].arguments
    if term.natural != sp.log(links[0].variable) or factorization.log_partition != 0:
        return None
    label = isinstance(term.statistic, OneHot) and term.statistic.args[0] == x
    if label and factorization.log_base == 0:
        runtime = "Categorical", alpha
        return ArrayPredictive("Categorical", {"p": alpha / Summed(alpha)}, runtime)
    orderings = fn.LogGamma(Summed(x) + 1) - Summed(fn.LogGamma(x + 1))
    if term.statistic == x and factorization.log_base == orderings:
        arguments = {"concentration": alpha}
        return ArrayPredictive(
            "DirichletMultinomial", arguments, ("DirichletMultinomial", alpha), given_total=True
        )
    return None


def _of_normal(prior: ConjugatePrior, x: Symbol) -> ArrayPredictive | None:
    """A normal row, whose mean is normal or known, and whose covariance is Wishart's or known."""
    model, form = prior.model, _normal_form(prior, x)
    if form is None or model.space[x].array != "vector":
        return None
    centre, precision = form
    if sum(f.has(x) for f in gather(model.log_likelihood, [x], model.space)) != 1:
        return None
    mean = prior.chain.link(centre) if centre.is_Symbol else None
    others = [link for link in prior.chain.links if link is not mean]
    if mean is None and centre.has(*model.parameters):
        return None
    if not others and mean and mean.family is families.MULTI_NORMAL:
        law = mean.family.runtime(*mean.bounds, *mean.arguments)  # type: ignore[misc]
        loc, root, weight = mean.arguments  # on a page, the root's symbol is the precision
        shown = {"loc": loc, "covariance": Inverse(root) / weight + Inverse(precision)}
        return ArrayPredictive(
            "MultivariateNormal", shown, (".with_noise", law, Inverse(precision))
        )
    if len(others) != 1 or not _is_wishart_precision(others[0], precision):
        return None
    if mean and (mean.family is not families.TIED_NORMAL or mean.arguments[2] != precision):
        return None
    df, spread = others[0].arguments
    df = df - size_of(x) + 1
    loc, count = mean.arguments[:2] if mean else (centre, S.One)
    weight = count * df / (count + 1) if mean else df
    return ArrayPredictive(
        "MultivariateT",
        {"df": df, "loc": loc, "shape": spread / weight},
        ("MultiStudent", df, ("MultiNormal.by_covariance", loc, spread, weight)),
    )


def _normal_form(prior: ConjugatePrior, x: Symbol) -> tuple[Expr, Expr] | None:
    """The centre and the precision, if the row enters the log density only by their square."""
    summary, terms = prior.summary, prior.factorization.terms
    if len(summary.scatters) == 1 and not summary.sums:
        square = summary.scatters[0].square
        plain = (square.weight, square.coefficient, square.vector) == (1, -S.Half, x)
        return (square.centre, square.matrix) if plain and square.matrix is not None else None
    if len(terms) == 1 and isinstance(outer := terms[0].statistic, Outer):
        centre = x - outer.args[0]
        if outer.args[0] == outer.args[1] and not centre.has(x):
            return centre, -2 * terms[0].natural
    return None


def _is_wishart_precision(link: Match, precision: Expr) -> bool:
    return (link.family, precision) in (
        (families.WISHART, link.variable),
        (families.INVERSE_WISHART, Inverse(link.variable)),
    )
