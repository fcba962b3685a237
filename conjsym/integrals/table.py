"""Look a kernel up in the table of integrals."""

from dataclasses import replace

import sympy as sp
from sympy import Expr, S, Symbol

from conjsym.algebra import functions as fn
from conjsym.algebra.change import Change
from conjsym.algebra.expand import (
    gather,
    rebuild,
    terms_in,
)
from conjsym.algebra.space import Space
from conjsym.integrals import array_families, discrete_families, families
from conjsym.integrals.entrywise import match_entries
from conjsym.integrals.family import Family
from conjsym.integrals.kernel import Kernel
from conjsym.integrals.match import Match


def match(
    log_kernel: Expr, variable: Symbol, space: Space, jacobian: bool = True, divergent: bool = False
) -> Match | None:
    """The first entry of the table that fits. Its conditions are the caller's to check.

    Without the Jacobian the match is of the function, not the measure: its peak is the kernel's.
    With `divergent`, an entry fits even if its conditions are sure to fail.
    """
    domain = space[variable]
    if domain.members is not None:
        return None
    if domain.array:
        return _match_array(log_kernel, variable, space, jacobian)
    terms = terms_in(log_kernel, [variable], space)
    kernel = Kernel(log_kernel, variable, space, terms, jacobian and not domain.integer)
    part = discrete_families if domain.integer else families
    for recognize in part.RECOGNIZERS:
        for found in recognize(kernel):
            if divergent or not jacobian or not any(space.nonnegative(-e) for e in found.positive):
                return replace(found, integrand=log_kernel)
    return None


def _match_array(log_kernel: Expr, variable: Symbol, space: Space, jacobian: bool) -> Match | None:
    domain, same = space[variable], Change(variable, variable)
    terms = gather(log_kernel, [variable], space)
    constant = terms.pop(S.One, S.Zero)
    if not terms:
        return None
    if domain.array == "positive_vector":
        link = match_entries(terms, variable, domain, jacobian)
        return link and replace(link, constant=constant + link.constant, integrand=log_kernel)
    for recognize in array_families.RECOGNIZERS[domain.array]:
        if found := recognize(dict(terms), variable):  # a copy, from which it may take terms
            family, arguments, leftover = found
            return Match(family, arguments, same, domain, constant + leftover, log_kernel)
    return None


def unmatched(log_kernel: Expr, variable: Symbol, space: Space) -> Match:
    """A kernel that the table lacks, as a nameless family whose total is left to numerics."""
    terms = gather(log_kernel, [variable], space)
    constant, own = terms.pop(S.One, S.Zero), rebuild(terms)
    kind = fn.LogSum if space[variable].discrete else fn.LogIntegral
    family = Family(
        name="",
        fields=(),
        integral="no integral of the table",
        log_kernel=lambda u, *others: own.xreplace({variable: u}),
        log_total=lambda low, high, *others: kind(sp.Lambda(variable, own), low, high),
        positive=lambda *arguments: [],
        runtime=None,
    )
    others = tuple(sp.ordered(own.free_symbols - {variable}))
    return Match(family, others, Change(variable, variable), space[variable], constant, log_kernel)
