"""What a model means, as a hash that a saved posterior is matched by.

It covers the domains, the likelihood, and the prior's kernel as a function of its fields. All are
compared as formulas, so two equal hashes are of one model, though one model may have two.
"""

import hashlib
from collections.abc import Mapping

import sympy as sp
from sympy import Expr, Symbol

from conjsym.algebra.arrays import rank_of
from conjsym.algebra.evaluate import PRECISE, value
from conjsym.algebra.expand import terms_in
from conjsym.algebra.space import Domain
from conjsym.codegen.scope import Scope
from conjsym.errors import Undecidable


def fingerprint(scope: Scope) -> str:
    """Of the model with its symbols' names, and then with only their places."""
    prior, written = scope.prior, scope.model.written
    symbols = [*written.columns, *written.parameters, *prior.held, *scope.sizes]
    kernel = prior.integrand
    definitions = scope.needed([kernel.log_kernel])
    formulas = [_opened(e, scope) for e in (written.log_likelihood, kernel.log_kernel)]
    roles = {"data": written.data, "covariate": written.covariates, "known": prior.knowns}
    domains = {s: written.space[s] for s in (*written.columns, *written.parameters, *prior.knowns)}

    def digest(names: dict[Symbol, str]) -> str:
        names |= dict.fromkeys(scope.model.stacks, "stack")
        facts = [f"{role} {names[s]}" for role, members in roles.items() for s in members]
        facts += [f"{names[s]} in {_domain(d, names)}" for s, d in domains.items()]
        facts += [f"prior's {names[p]} in {_domain(d, names)}" for p, d in kernel.kinds.items()]
        facts += [f"{names[s]} = {_form(e, names)}" for s, e in definitions.items()]
        conditions = (*written.space.conditions, *written.gaps, *kernel.bounds)
        facts += [_form(condition, names) for condition in conditions]
        for i, terms in enumerate(formulas):
            facts += [f"{i}: {_form(c, names)} {_form(f, names)}" for f, c in terms.items()]
        # A vector of numbers can be put in another order, but not one that holds a vector.
        stacks = [parts for parts in scope.model.stacks.values() if any(map(rank_of, parts))]
        facts += [" ".join(names[part] for part in parts) for parts in stacks]
        return hashlib.sha256("\n".join(sorted(facts)).encode()).hexdigest()[:16]

    every = [*symbols, *definitions]
    by_place = {symbol: f"<{i}>" for i, symbol in enumerate(every)}
    return f"{digest({symbol: scope.name(symbol) for symbol in every})}-{digest(by_place)}"


def _opened(e: Expr, scope: Scope) -> dict[Expr, Expr]:
    """Multiplied out, so that how it was bracketed makes no difference."""
    try:
        return terms_in(e, e.free_symbols, scope.space)
    except Undecidable:  # too many terms
        return {e: sp.S.One}


def _form(e: Expr, names: Mapping[Symbol, str]) -> str:
    """Text that does not depend on the order in which SymPy keeps or prints things."""
    if e.is_Symbol:
        return names.get(e, e.name)
    if e.is_Rational or (e.is_Atom and e.is_number):
        return str(e)
    if getattr(e, "is_number", False) and not e.has(sp.Lambda):
        return str(PRECISE.nstr(value(e, {}), 25))
    parts = [_form(part, names) for part in e.args]
    return f"{type(e).__name__}({', '.join(sorted(parts) if e.is_Add or e.is_Mul else parts)})"


def _domain(domain: Domain, names: Mapping[Symbol, str]) -> str:
    """An end point of an interval has no mass, so it may be in or out."""
    if values := domain.values(len(domain.members or ()) or 2):
        ends = (values[0], values[-1])
        if not (domain.integer and len(values) == ends[1] - ends[0] + 1):
            return " ".join(_form(member, names) for member in values)
    kind = domain.array or ("whole" if domain.integer else "angle" if domain.circular else "real")
    closed = (
        (domain.low_closed, domain.high_closed and domain.high != sp.oo) if domain.integer else ""
    )
    return f"{kind} {_form(domain.low, names)} {_form(domain.high, names)} {closed}"
