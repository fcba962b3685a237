"""The distribution of a new observation, where it is a number and its family has a name."""

from contextlib import suppress
from dataclasses import replace

import sympy as sp
from sympy import Expr, Symbol

from conjsym.algebra.arrays import Summed
from conjsym.algebra.expand import expand_logs, gather, rebuild, split
from conjsym.algebra.least_squares import Leverage
from conjsym.algebra.region import solve_region
from conjsym.algebra.space import POSITIVE_REALS, Domain, Space
from conjsym.errors import Undecidable
from conjsym.integrals import array_families, families
from conjsym.integrals.match import Match
from conjsym.integrals.table import match
from conjsym.language.model import Model
from conjsym.prior.chain import Chain, Integrand, eliminate
from conjsym.prior.conjugate import ConjugatePrior
from conjsym.prior.symbols import Intermediate, Names


def predictive_of(prior: ConjugatePrior) -> Match | None:
    integrand, chain, names = prior.integrand, prior.chain, prior.fresh_names()
    if prior.model.has_arrays:
        return linear_predictive(integrand, chain, prior.model, names)
    if not (prior.textbook or chain.divergent or chain.blocks):
        proper = [*integrand.fixed.conditions, *chain.conditions]
        integrand = replace(integrand, fixed=solve_region(integrand.fixed, proper))
    return named_predictive(integrand, chain, prior.model, names)


def named_predictive(
    integrand: Integrand, chain: Chain, model: Model, names: Names
) -> Match | None:
    """The predictive as an entry of the table, where the prior times one row integrates to one."""
    if not _has_one_plain_row(chain, model) or _is_long(chain):
        return None
    [piece], [datum] = model.distribution, model.data
    rows = {s: d for s, d in model.row_space.items() if s in (*model.covariates, datum)}
    fixed = Space({**integrand.fixed, **rows}, integrand.fixed.conditions)
    joint = replace(integrand, log_kernel=integrand.log_kernel + piece.log_density, fixed=fixed)
    after = eliminate(joint, names, order=[link.variable for link in reversed(chain.links)])
    if after.blocks or after.definitions:
        return None
    return match(after.log_constant, datum, fixed)


def long_predictive(
    integrand: Integrand, chain: Chain, model: Model, names: Names
) -> tuple[Match, dict[Symbol, Expr]] | None:
    """The same for a long chain of normal links, with the values that it names on the way.

    The row is taken for one more parameter, so that none of those values holds it.
    """
    others = [link for link in chain.links if link.family is not families.NORMAL]
    if not _has_one_plain_row(chain, model) or len(others) > 1 or model.has_arrays:
        return None
    [piece], [datum] = model.distribution, model.data
    if not _is_long(chain) or model.row_space[datum].discrete:
        return None
    joint = replace(
        integrand,
        log_kernel=integrand.log_kernel + piece.log_density,
        parameters=(*integrand.parameters, datum),
        fixed=integrand.fixed.with_domains({s: model.row_space[s] for s in model.covariates}),
        kinds=integrand.kinds | {datum: model.row_space[datum]},
        laws_only=True,
    )
    order = [*(link.variable for link in reversed(chain.links)), datum]
    with suppress(Undecidable):
        after = eliminate(joint, names, order)
        if after.is_named and (link := after.link(datum)) and not link.free_symbols & set(order):
            return link, after.definitions
    return None


def _is_long(chain: Chain) -> bool:
    """Whether its formulas would grow too large unless their parts were named."""
    return len(chain.links) > 3 or sum(link.family is families.NORMAL for link in chain.links) > 2


def _has_one_plain_row(chain: Chain, model: Model) -> bool:
    if not chain.is_named or chain.divergent or any(link.truncated for link in chain.links):
        return False
    return len(model.data) == len(model.distribution) == 1 and not (
        model.distribution[0].moving or model.distribution[0].conditions
    )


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
