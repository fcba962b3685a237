"""A Prior that starts at the user's own prior, and moves the user's fields where it can."""

from dataclasses import replace

import sympy as sp
from sympy import Expr, Symbol

from conjsym.algebra import functions as fn
from conjsym.algebra.change import change_to
from conjsym.algebra.region import solve_region
from conjsym.algebra.space import Space
from conjsym.language.model import Model
from conjsym.prior.propriety import needed
from conjsym.prior.summary import Summary
from conjsym.prior.textbook import Textbook


def starting_at_own_prior(
    textbook: Textbook, summary: Summary, model: Model, closed: bool | None
) -> Textbook | None:
    """None if the textbook's fields cannot stand for the prior's own: the statistics then do."""
    own = model.prior_symbols
    empty = dict.fromkeys(summary.fields, sp.S.Zero)
    empty |= {s: -sp.oo if extreme.greatest else sp.oo for s, extreme in summary.extremes.items()}
    initial = {field: _tidy(start.xreplace(empty)) for field, start in textbook.start.items()}
    if not own and not _is_proper(textbook, initial):
        # Over an improper base, as over a flat one, the fields are the user's to set.
        return None if model.has_proper_prior else textbook
    if own and not closed:
        return None
    if textbook.chain.loose_links and own:
        return None
    taken: dict[Symbol, Symbol] = {}
    for field, value in initial.items():
        symbols = list(value.free_symbols)
        if len(symbols) == 1 and symbols[0] in own and symbols[0] not in taken.values():
            taken[field] = symbols[0]
        elif symbols or not value.is_finite:
            return None
    changes = {
        field: change_to(initial[field], symbol, model.space) for field, symbol in taken.items()
    }
    inverses = {field: change for field, change in changes.items() if change is not None}
    if len(inverses) != len(own):
        return None
    for field, change in inverses.items():
        # An update may take a field anywhere in its family, so the user's symbol must reach there.
        mine, whole = model.space[change.variable], textbook.integrand.fixed[field]
        # A bound that the symbol itself sets moves with it.
        low, high = (
            whole.low.subs(change.variable, mine.low),
            whole.high.subs(change.variable, mine.high),
        )
        if change.image(mine.low, mine.high) != (low, high):
            return None
    values = {field: initial[field] for field in taken}

    def restated(formulas: dict[Symbol, Expr]) -> dict[Symbol, Expr]:
        new = {f: e.xreplace(values) for f, e in formulas.items()}
        return {taken.get(f, f): inverses[f].invert(e) if f in taken else e for f, e in new.items()}

    integrand, chain = textbook.integrand, textbook.chain
    links = tuple(link.substitute(values) for link in chain.links)
    fixed = Space({s: d.substitute(values) for s, d in integrand.fixed.items() if s not in taken})
    conditions = [c for symbol in own for c in model.space[symbol].conditions(symbol)]
    conditions += needed([c.xreplace(values) for c in chain.conditions], fixed)
    return Textbook(
        replace(
            integrand,
            log_kernel=integrand.log_kernel.xreplace(values),
            fixed=solve_region(fixed, conditions),
            kinds={p: domain.substitute(values) for p, domain in integrand.kinds.items()},
            bounds=tuple(bound.xreplace(values) for bound in integrand.bounds),
        ),
        replace(
            chain,
            links=links,
            log_constant=chain.log_constant.xreplace(values),
            log_constant_otherwise=chain.log_constant_otherwise.xreplace(values),
            conditions=tuple(conditions),
        ),
        restated(textbook.start),
        restated(textbook.update),
        {symbol: e.xreplace(values) for symbol, e in textbook.definitions.items()},
        defaults={field: value for field, value in initial.items() if field not in taken},
    )


def _tidy(value: Expr) -> Expr:
    value = value.replace(
        lambda e: isinstance(e, fn.Greatest | fn.Least), lambda e: fn.extreme(e.func, *e.args)
    )
    return sp.cancel(value) if value.is_Mul or value.is_Add else value


def _is_proper(textbook: Textbook, initial: dict[Symbol, Expr]) -> bool:
    if any(value.has(sp.nan, sp.zoo, sp.oo, -sp.oo) for value in initial.values()):
        return False
    return all(condition.xreplace(initial) != 0 for condition in textbook.chain.conditions)
