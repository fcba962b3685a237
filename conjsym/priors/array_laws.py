"""Laws that follow from a normal vector: its marginal, and the predictive of a regression."""

from dataclasses import replace

import sympy as sp
from sympy import Expr, S

from conjsym.algebra.arrays import Inverse, Summed, size_of
from conjsym.algebra.expand import expand_logs, gather, rebuild, split
from conjsym.algebra.least_squares import Leverage
from conjsym.algebra.space import POSITIVE_REALS, Domain, Space
from conjsym.integrals import array_families, families
from conjsym.integrals.match import Match
from conjsym.language.model import Model
from conjsym.priors.chain import Chain, Integrand
from conjsym.priors.laws import named_predictive
from conjsym.priors.symbols import Intermediate, Names


def student_t(link: Match, chain: Chain, model: Model) -> tuple[Expr, tuple[object, ...]] | None:
    """The df and the normal of the same scale, for a normal given a gamma or a Wishart."""
    given = [other for other in chain.links if other.variable in link.free_symbols]
    if len(given) != 1 or len(link.free_symbols & set(model.parameters)) != 1:
        return None
    [mixing] = given
    if mixing.truncated or mixing.free_symbols & set(model.parameters):
        return None
    u, (first, second) = mixing.change.expression, (*mixing.arguments, S.Zero, S.Zero)[:2]
    precisions = {
        families.GAMMA: u,
        families.INVERSE_GAMMA: 1 / u,
        array_families.WISHART: u,
        array_families.INVERSE_WISHART: Inverse(u),
    }
    if link.arguments[-1] != precisions.get(mixing.family):
        return None
    if link.family is array_families.MULTI_NORMAL:
        return 2 * first, ("_MultiNormal", *link.arguments[:2], first / second)
    df = first - size_of(second) + 1
    return df, ("_normal_by_covariance", link.arguments[0], second, link.arguments[1] * df)


def linear_predictive(
    integrand: Integrand, chain: Chain, model: Model, names: Names
) -> Match | None:
    """A dot product with a normal vector is a normal number, which makes the model a scalar one."""
    link = next((link for link in chain.links if link.family is array_families.MULTI_NORMAL), None)
    if (
        link is None
        or len(model.distribution) != 1
        or any(model.space[d].array for d in model.data)
    ):
        return None
    [piece], vector = model.distribution, link.variable
    products = {node for node in piece.log_density.atoms(Summed) if node.has(vector)}
    if len(products) != 1 or link.integrand != 0:
        return None
    [product] = products
    covariates, (loc, root, weight) = split(product.args[0], {vector})[1], link.arguments
    t, centre, leverage = (Intermediate(name, real=True) for name in ("t", "centre", "leverage"))
    fixed = integrand.fixed.with_domains({centre: Domain(), leverage: POSITIVE_REALS})
    scalar = replace(
        link,
        family=families.NORMAL,
        arguments=(centre, weight / leverage),
        change=replace(link.change, variable=t, expression=t),
        domain=Domain(),
    )
    links = tuple(scalar if each is link else each for each in chain.links)
    parameters = tuple(each.variable for each in links)
    kinds = {each.variable: each.domain for each in links}
    space = Space({**fixed, **kinds}, fixed.conditions)
    log_prior = expand_logs(sp.Add(*(each.log_kernel - each.log_total for each in links)), space)
    twin = Integrand(rebuild(gather(log_prior, parameters, space)), parameters, fixed, kinds, ())
    row = replace(piece, log_density=piece.log_density.xreplace({product: t}))
    found = named_predictive(
        twin, replace(chain, links=links), replace(model, distribution=(row,)), names
    )
    if found is None or any(kind.array for kind in kinds.values()):
        return None
    values = {centre: Summed(covariates * loc), leverage: Leverage(root, covariates)}
    # With the leverage cancelled from below the line, a row of zeros has a predictive too.
    is_scale = found.family is families.STUDENT_T
    arguments = (
        a if not a.has(leverage) else sp.sqrt(sp.factor(a**2)) if is_scale else sp.factor(a)
        for a in found.arguments
    )
    return replace(found, arguments=tuple(argument.xreplace(values) for argument in arguments))
