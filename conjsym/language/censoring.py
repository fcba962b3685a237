"""A right-censored row contributes the chance of exceeding its value."""

from dataclasses import replace

import sympy as sp
from sympy import Symbol

from conjsym.algebra import functions as fn
from conjsym.algebra.region import EmptyRegion, solve_region
from conjsym.algebra.space import Domain, Space, candidates
from conjsym.errors import Undecidable
from conjsym.language.mass import log_mass
from conjsym.language.model import Censoring, Model, Piece


def censor(model: Model, censoring: Censoring) -> Model:
    [time], flag, censored = model.data, censoring.flag, censoring.censored_value
    if model.space[time].low.has(*model.parameters):
        raise Undecidable(f"{time} is censored, and the lower end of its support is unknown")

    def flagged(space: Space, *values: int) -> Space:
        return space.with_domains({flag: Domain.of(*map(sp.Integer, values))})

    seen = [
        replace(
            p,
            conditions=(*p.conditions, fn.Equal(flag, 1 - censored)),
            space=flagged(p.space, 1 - censored),
        )
        for p in model.distribution
    ]
    unseen = [
        Piece(
            (*p.conditions, fn.Equal(flag, censored)),
            _log_survival(model, p, time),
            flagged(p.space, censored),
            p.moving,
        )
        for p in model.distribution
    ]
    return replace(
        model,
        pieces=(*seen, *unseen),
        space=flagged(model.space, 0, 1),
        row_space=flagged(model.row_space, 0, 1),
        censoring=censoring,
        conventions=(
            *model.conventions,
            (flag, f"is {censored} where the row is censored, so that its true value is greater"),
        ),
    )


def _log_survival(model: Model, within: Piece, time: Symbol) -> sp.Expr:
    later, tails = sp.Dummy("u", **time.assumptions0), []
    for piece in model.distribution:
        domain = piece.space[time]
        conditions = [*within.space.conditions, fn.Less(time, later)]
        conditions += [c.xreplace({time: later}) for c in piece.space.conditions]
        try:
            space = solve_region(within.space.with_domains({later: domain}), conditions)
        except EmptyRegion:
            continue
        if len(candidates(space[later].low, fn.Greatest)) > 1 and piece is within:
            space = space.with_domains(
                {later: replace(space[later], low=time + int(domain.integer))}
            )
        tails.append(Piece((), piece.log_density.xreplace({time: later}), space))
    return log_mass(tails, [later]) if tails else -sp.oo
