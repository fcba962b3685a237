"""The peak of the joint density, where it has a formula."""

from dataclasses import replace

import sympy as sp
from sympy import Expr, S, Symbol

from conjsym.algebra import functions as fn
from conjsym.algebra.change import Change, change_to
from conjsym.algebra.expand import expand_logs, gather
from conjsym.algebra.space import Space
from conjsym.integrals import families
from conjsym.integrals.match import Match
from conjsym.integrals.table import match
from conjsym.prior.chain import Chain, Integrand


def mode_of(integrand: Integrand, chain: Chain) -> dict[Symbol, Expr] | None:
    """The joint mode, each parameter in terms of those before it; None if it takes a search."""
    if not chain.is_named or chain.loose_links:
        return None
    log_kernel = integrand.log_kernel
    modes: dict[Symbol, Expr] = {}
    order = [link.variable for link in chain.links]
    space = integrand.space(order)
    for link in reversed(chain.links):
        variable = link.variable
        peak = match(log_kernel, variable, space, jacobian=False)
        if link.domain.array == "vector":  # its square is already complete
            rest = gather(log_kernel, [variable], space).get(S.One, S.Zero)
            peak = replace(link, constant=rest) if link.integrand == 0 else link
        if peak is None or peak.family.mode is None:
            return _at_a_bound(log_kernel, link, space) if len(order) == 1 else None
        low, high = peak.bounds
        u = peak.family.mode(low, high, *peak.arguments)
        if peak.truncated:
            u = fn.extreme(fn.Least, fn.extreme(fn.Greatest, u, low), high)
        steps = peak.change.inverse_steps
        modes[variable] = (
            Change(variable, variable, steps)(variable).xreplace({variable: u}) if steps else u
        )
        if link.free_symbols & set(order):
            if u.has(fn.Greatest, fn.Least):
                return None
            if peak.family is families.NORMAL or link.domain.array == "vector":
                log_kernel = peak.constant
            else:
                log_kernel = expand_logs(log_kernel.xreplace({variable: modes[variable]}), space)
    return dict(reversed(modes.items()))


def _at_a_bound(log_kernel: Expr, link: Match, space: Space) -> dict[Symbol, Expr] | None:
    """A kernel with one monotone term peaks at one end or the other."""
    terms = gather(log_kernel, [link.variable], space)
    terms.pop(S.One, None)
    change = change_to(next(iter(terms)), link.variable, space) if len(terms) == 1 else None
    if change is None or link.domain.high - link.domain.low == sp.oo:
        return None
    rising = fn.Less(0, next(iter(terms.values())) * (1 if change.rising else -1))
    return {link.variable: rising * link.domain.high + rising.opposite * link.domain.low}
