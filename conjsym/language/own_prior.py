"""The user's own prior: a density of the parameters, perhaps a mixture of several."""

from collections.abc import Callable

import sympy as sp
from sympy import Expr, Symbol

from conjsym.algebra import functions as fn
from conjsym.algebra.expand import is_zero, log_of
from conjsym.algebra.region import EmptyRegion, solve_region
from conjsym.algebra.space import Space
from conjsym.algebra.text import text
from conjsym.errors import SpecError
from conjsym.language import mass
from conjsym.language.graph import FactorGraph, PriorFactor
from conjsym.language.model import OwnPrior, Piece
from conjsym.language.pieces import split_brackets


def components_of(clause: PriorFactor) -> list[tuple[Expr | None, Expr]]:
    """Each term of the outline, with its weight if it is that times named densities or a point."""
    marks = {*clause.tokens.values(), *clause.outline.atoms(fn.Equal)}
    found: list[tuple[Expr | None, Expr]] = []
    for term in clause.terms or [clause.outline]:
        weight = sp.Mul(*(f for f in sp.Mul.make_args(term) if f not in marks))
        found.append(
            (None if weight.has(*clause.subjects, *marks) or weight == term else weight, term)
        )
    return found


def conditions_of(clause: PriorFactor) -> list[Expr]:
    """What the prior asks of its own symbols, and the support of a prior that is no mixture."""
    if clause.base:
        return []
    components = components_of(clause)
    if len(components) == 1:
        return split_brackets(clause.formula)[0]
    weights = [weight for weight, _ in components if weight is not None]
    if bad := [weight for weight in weights if weight.is_number and weight <= 0]:
        raise clause.node.fail(f"a mixture's weight must be positive, not {text(bad[0])}")
    return [fn.Less(0, weight) for weight in weights]


def at_point_masses(clauses: list[PriorFactor], conditions: list[Expr]) -> list[Expr]:
    """A point mass at a symbol must lie in the parameter's domain, like any other value."""
    atoms = [atom.args for clause in clauses for atom in clause.formula.atoms(fn.Equal)]
    return [
        c.xreplace({p: place})
        for p, place in atoms
        if not place.is_number
        for c in conditions
        if c.has(p)
    ]


def read_prior(
    clause: PriorFactor, graph: FactorGraph, final: Callable[[Expr], Expr], space: Space
) -> OwnPrior:
    parameters = tuple(map(final, clause.subjects))
    if clause.base:
        return OwnPrior(parameters, base=clause.base)
    components = components_of(clause)
    weights = [weight for weight, _ in components]
    written = {token: use.formula for use, token in clause.tokens.items()}
    freed = {
        token: use.with_free_arguments(graph.parameters).formula
        for use, token in clause.tokens.items()
    }
    terms = [final(term.xreplace(written)) for _, term in components]
    atoms = [bracket for term in terms for bracket in term.atoms(fn.Equal)]
    pieces = [_piece(term, atoms, parameters, space, clause) for term in terms]
    if clause.normalized and None not in weights and not is_zero(sp.Add(*weights) - 1):
        raise clause.node.fail(
            f"the mixture's weights add up to {text(sp.Add(*weights))}, not 1",
            "Write the last one as 1 minus the others, or write `propto` for `=`.",
        )
    if clause.normalized and None in weights:
        mass.check_mass(pieces, parameters, space, clause.node.span)
    logs = [piece.log_density + sp.log(piece.indicator) for piece in pieces]
    free = [final(term.xreplace(freed)) for _, term in components]
    # A lone density's support is the parameter's domain. A component's must be shown.
    supports = [
        sp.Mul(
            *t.atoms(fn.Equal) | {c for c in p.conditions if terms[1:] and c.opposite not in atoms}
        )
        for t, p in zip(terms, pieces, strict=True)
    ]
    return OwnPrior(
        parameters,
        density=sp.Add(*(split_brackets(t)[1] * s for t, s in zip(terms, supports, strict=True))),
        log_density=logs[0] if len(logs) == 1 else fn.LogMixture(*logs),
        symbols=tuple(map(final, graph.hyperparameters(clause))),
        conventions=tuple((final(e), w) for use in clause.uses for e, w in use.conventions),
        families=tuple(free),
        is_named=bool(clause.uses),
        is_normalized=clause.normalized,
    )


def _piece(
    term: Expr, atoms: list[Expr], parameters: tuple[Symbol, ...], space: Space, clause: PriorFactor
) -> Piece:
    brackets, density = split_brackets(term)
    # At a point mass only that mass counts: the density beside it is of another measure.
    if not term.has(fn.Equal) and not any(space[p].discrete for p in parameters):
        brackets += [atom.opposite for atom in atoms]
    try:
        own = solve_region(space, [*space.conditions, *brackets])
    except EmptyRegion:
        raise SpecError(
            "this part of the prior lies outside the parameter's domain", clause.node.span
        ) from None
    if not clause.uses:
        mass.check_nonnegative(density, own, clause.node.span)
    return Piece(tuple(b for b in brackets if not space.decide(b)), log_of(density, own), own)
