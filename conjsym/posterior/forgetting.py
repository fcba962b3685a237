"""Forgetting: the posterior's kernel to a power, times the prior's to the rest of 1.

By Hölder's inequality such a blend of two proper kernels is proper.
"""

from dataclasses import dataclass, replace

import sympy as sp
from sympy import Expr, S, Symbol

from conjsym.algebra.arrays import symbol_like
from conjsym.algebra.change import change_to
from conjsym.algebra.space import POSITIVE_REALS
from conjsym.prior.chain import eliminate
from conjsym.prior.conjugate import ConjugatePrior
from conjsym.prior.symbols import Intermediate, Names
from conjsym.prior.textbook import coefficients

# Beyond this, working the blend out could cost the whole module its time limit.
_MOST_PARAMETERS = 5


@dataclass(frozen=True)
class Blend:
    kept: Symbol
    lost: Symbol  # 1 - kept
    targets: tuple[Symbol, ...]  # the fields of the prior to move toward
    values: tuple[Expr, ...]
    definitions: dict[Symbol, Expr]


def textbook_blend(prior: ConjugatePrior, names: Names) -> Blend | None:
    """The blend's hyperparameters, read off by integrating it in the family's own order."""
    integrand, parameters = prior.integrand, prior.model.parameters
    if len(parameters) > _MOST_PARAMETERS:
        return None
    kept, lost = (Intermediate(names.fresh(name), positive=True) for name in ("kept", "lost"))
    old = {
        f: symbol_like(f, names.fresh(f"old_{f}"), Intermediate, **f.assumptions0)
        for f in prior.fields
    }
    domains = {old[f]: d.substitute(old) for f, d in integrand.fixed.items() if f in old}
    fixed = integrand.fixed.with_domains(domains | dict.fromkeys([kept, lost], POSITIVE_REALS))
    kernel = kept * integrand.log_kernel + lost * integrand.log_kernel.xreplace(old)
    blended = replace(integrand, log_kernel=kernel, fixed=fixed, laws_only=True)
    chain = eliminate(blended, names, order=[link.variable for link in reversed(prior.chain.links)])
    space, found = blended.space(parameters), {}
    for link in prior.chain.links:
        new = chain.link(link.variable)
        if new is None or new.family is not link.family:
            return None
        for before, after in zip(link.arguments, new.arguments, strict=True):
            now = coefficients(after, parameters, space)
            for function, coefficient in coefficients(before, parameters, space).items():
                for field in coefficient.free_symbols & old.keys():
                    change = change_to(coefficient, field, space)
                    if change is None:
                        return None
                    value = change.invert(now.get(function, S.Zero))
                    found[field] = _with_weights_summed(value, kept, lost)
    if found.keys() != old.keys():
        return None
    return Blend(kept, lost, tuple(old.values()), tuple(found[f] for f in old), chain.definitions)


def _with_weights_summed(value: Expr, kept: Symbol, lost: Symbol) -> Expr:
    """Drop what cancels because kept + lost = 1, so that a tiny shape is not lost beside 1."""
    terms = sp.Add.make_args(sp.expand_mul(value, deep=False)) if value.is_Add else ()
    if not terms:
        return value
    bare, rest = sp.sift(terms, lambda term: term.free_symbols <= {kept, lost}, binary=True)
    return sp.Add(*rest, sp.expand(sp.Add(*bare).xreplace({lost: 1 - kept})))
