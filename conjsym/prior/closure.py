"""Whether the posterior stays in the family of the user's prior: algebraic conjugacy."""

from collections.abc import Sequence

import sympy as sp
from sympy import Expr, Symbol

from conjsym.algebra import functions as fn
from conjsym.algebra.evaluate import PRECISE, Number, Point, is_finite, value
from conjsym.algebra.linear import rank
from conjsym.algebra.region import solve_region
from conjsym.algebra.space import Domain
from conjsym.factorization.neyman import Factorization
from conjsym.integrals.table import match
from conjsym.language.model import Model
from conjsym.language.pieces import split_brackets
from conjsym.prior.chain import Chain

_STEP = PRECISE.mpf(10) ** -18


def closed_under_sampling(factorization: Factorization, chain: Chain) -> bool | None:
    """None unless every prior is a density of the user's. A mixture is closed if its parts are."""
    model = factorization.model
    if not model.priors or not all(prior.families for prior in model.priors):
        return None
    if model.has_arrays:
        return _same_families(model, chain)
    for prior in (prior for prior in model.priors if not prior.is_named):
        # Rows move the prior without end, which a bounded or periodic symbol cannot follow.
        waves = prior.log_density.atoms(sp.sin, sp.cos)
        for symbol in prior.symbols:
            bounded = not (model.space[symbol].high - model.space[symbol].low).has(sp.oo)
            circling = any(wave.has(symbol) and not wave.has(*model.parameters) for wave in waves)
            if circling or (
                bounded and len(prior.families) == 1 and not prior.log_density.has(sp.cos)
            ):
                return False
    families = [sp.S.One]
    for prior in model.priors:
        families = [family * part for family in families for part in prior.families]
    return all(_absorbs(family, factorization) for family in families)


def _same_families(model: Model, posterior: Chain) -> bool | None:
    """With arrays, numbers at size 1 cannot tell. Named priors of the posterior's families are."""
    if not all(prior.is_named for prior in model.priors):
        return None
    for link in posterior.links:
        prior = next((p for p in model.priors if link.variable in p.parameters), None)
        own = prior and match(prior.log_density, link.variable, model.parameter_space)
        unknown = set(model.parameters)
        if (
            not own
            or own.family.name != link.family.name
            or own.free_symbols & unknown != link.free_symbols & unknown
        ):
            return False
    return posterior.is_named


def _absorbs(family: Expr, factorization: Factorization) -> bool:
    """A row moves the log prior along each natural parameter and along phi.

    The family is closed if each of those is a direction in which its own symbols can move it.
    """
    model = factorization.model
    brackets, density = split_brackets(family)
    pinned = {b.args[0]: b.args[1] for b in brackets if isinstance(b, fn.Equal)}
    own = set(model.prior_symbols)
    free = sorted((s for s in family.free_symbols if s in own or s not in model.space), key=str)
    moving = [p for p in model.parameters if p not in pinned]
    if not moving:
        return True
    if not all(
        _bound_is_free(c, brackets, free, model)
        for e in factorization.extremes
        for c in e.conditions(sp.Dummy())
    ):
        return False
    domains = {
        s: Domain(sp.S.Zero) if s.is_positive else Domain() for s in free if s not in model.space
    }
    space = solve_region(
        {**domains, **model.parameter_space}, [*model.parameter_space.conditions, *brackets]
    )
    held = {s: x for s, x in space.points(1)[0].items() if s not in model.parameters}
    steps = [*(term.natural for term in factorization.all_terms), factorization.constant]
    points = space.points(len(free) + len(steps) + 6, seed=1, fixed=held)
    tangents = [[_slope(density, symbol, point) for point in points] for symbol in free]
    tangents.append([PRECISE.one] * len(points))
    wanted = [[value(step, point) for point in points] for step in steps]
    # A numerical phi has too few digits to compare, and no named family contains it.
    if factorization.constant.has(fn.LogTotal) or not all(
        is_finite(x) for row in tangents + wanted for x in row
    ):
        return False
    return rank(tangents + wanted, 1e-25) == rank(tangents, 1e-25)


def _slope(density: Expr, symbol: Symbol, point: Point) -> Number:
    here = PRECISE.convert(point[symbol])
    up, down = (value(density, {**point, symbol: here + step}) for step in (_STEP, -_STEP))
    return PRECISE.log(up / down) / (2 * _STEP) if down else PRECISE.nan


def _bound_is_free(
    needed: Expr, brackets: Sequence[Expr], free: Sequence[Symbol], model: Model
) -> bool:
    """Whether the prior has an adjustable bound on the side where the rows put one."""
    return any(
        bracket.has(*free) and model.space.sign(bracket.gap.diff(p) * needed.gap.diff(p)) == 1
        for bracket in brackets
        for p in model.parameters
    )
