"""A censored row contributes the chance of the tail in which its true value lies."""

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
    domain = model.space[time]
    end, bound = ("upper", domain.high) if censoring.is_left else ("lower", domain.low)
    if bound.has(*model.parameters):
        raise Undecidable(f"the {end} end of the support of the censored {time} is unknown")
    truth = "is no greater" if censoring.is_left else "is greater"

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
            _log_tail(model, p, time, censoring.is_left),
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
            (
                flag,
                f"is {censored} where the observation is censored, so that its true value {truth}",
            ),
        ),
    )


def _log_tail(model: Model, within: Piece, time: Symbol, is_left: bool) -> sp.Expr:
    true, tails = sp.Dummy("u", **time.assumptions0), []
    beyond = fn.AtMost(true, time) if is_left else fn.Less(time, true)
    for piece in model.distribution:
        domain = piece.space[time]
        conditions = [*within.space.conditions, beyond]
        conditions += [c.xreplace({time: true}) for c in piece.space.conditions]
        try:
            space = solve_region(within.space.with_domains({true: domain}), conditions)
        except EmptyRegion:
            continue
        tail = space[true]
        if piece is within:  # the recorded value is in this piece, so it is the nearer bound
            if is_left and len(candidates(tail.high, fn.Least)) > 1:
                tail = replace(tail, high=time)
            elif not is_left and len(candidates(tail.low, fn.Greatest)) > 1:
                tail = replace(tail, low=time + int(domain.integer))
        log_density = piece.log_density.xreplace({time: true})
        tails.append(Piece((), log_density, space.with_domains({true: tail})))
    return log_mass(tails, [true]) if tails else -sp.oo
