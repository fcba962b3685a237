"""A variable's law given everything else: the product of the terms that hold it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import sympy as sp
from sympy import Expr, S

from conjsym.algebra import functions as fn
from conjsym.algebra.arrays import Apply, Inverse, rank_of
from conjsym.algebra.change import Change
from conjsym.algebra.expand import gather, rebuild
from conjsym.algebra.plates import Route, place_of
from conjsym.algebra.region import solve_region
from conjsym.algebra.space import Domain, candidates
from conjsym.hierarchy.squares import as_square, precision_and_pull
from conjsym.hierarchy.sums import Sums
from conjsym.hierarchy.terms import Term
from conjsym.integrals.array_families import TIED_NORMAL
from conjsym.integrals.families import NORMAL
from conjsym.integrals.match import Match
from conjsym.integrals.table import match
from conjsym.language.network import Variable
from conjsym.prior.squares import is_free

_LISTED = 1000  # values


@dataclass(frozen=True)
class Conditional:
    variable: Variable
    terms: tuple[Term, ...]
    log_kernel: Expr  # for one member. Constants are kept, since an integral needs them.
    domain: Domain
    link: Match | None

    @property
    def values(self) -> tuple[Expr, Expr] | None:
        """The least and the greatest, where there are few enough whole ones to list."""
        own = self.variable.domain
        if self.variable.categories is not None:
            return S.Zero, self.variable.categories - 1
        is_few = own.integer and not own.array and own.high - own.low < _LISTED
        is_run = own.members is None or len(own.members) == own.high - own.low + 1
        return (own.low, own.high) if is_few and is_run else None


def route_to(variable: Variable, term: Term, sums: Sums) -> Route | None:
    """From a term to the member of the variable that it holds, if it holds just one."""
    paths = set()
    for name, _, path in map(place_of, sums.holders(term.value, variable.name)):
        if variable.plate and name != variable.name and variable.name not in path:
            return None
        paths.add(path[: path.index(variable.name)] if variable.name in path else path)
    if not variable.plate:
        return Route(term.plate)
    return Route(term.plate, paths.pop(), variable.plate) if len(paths) == 1 else None


def conditional_of(variable: Variable, terms: Sequence[Term], sums: Sums) -> Conditional | None:
    """None where the variable's members are not independent of each other."""
    own = tuple(term for term in terms if variable.name in sums.unknowns(term.value))
    by_route: dict[Route, list[Term]] = {}
    domain = variable.domain
    for term in own:
        if (route := route_to(variable, term, sums)) is None:
            return None
        if term.condition and (narrowed := _narrowed(domain, variable, term, route, sums)):
            domain = narrowed
        else:
            by_route.setdefault(route, []).append(term)

    def log_kernel(opened: bool) -> Expr:
        total = S.Zero
        for route, alike in by_route.items():
            e = sp.Add(*(term.value for term in alike))
            member = min(sums.holders(e, variable.name), key=str) if opened else None
            total += sums.over(e, route, member)
        return total

    member, link = variable.member, None
    if rank_of(member) == 1 and is_free(domain):
        link = _normal_vector(variable, by_route, sums)
    elif not variable.picks and sums.holders(kernel := log_kernel(True), variable.name) <= {member}:
        space = sums.space(kernel, domain.low, domain.high).with_domains({member: domain})
        link = match(kernel, member, space, divergent=True)
    if link and link.truncated and link.domain.discrete:
        link = None
    return Conditional(variable, own, (link and link.integrand) or log_kernel(False), domain, link)


def _narrowed(
    domain: Domain, variable: Variable, term: Term, route: Route, sums: Sums
) -> Domain | None:
    """By a condition, where that can be solved for the variable."""
    [member, *others] = sums.holders(term.value, variable.name)
    if others or place_of(member).variable != variable.name or domain.members or domain.array:
        return None
    around = sums.space(term.value)
    kinds = {s: around[s] for s in around if s != member} | {member: variable.domain}
    solved = solve_region(kinds, [term.condition])
    if any(c.has(member) for c in solved.conditions) or solved[member].members:
        return None
    for end, kind, word in (("low", fn.Greatest, "max"), ("high", fn.Least, "min")):
        for bound in (b for b in candidates(getattr(solved[member], end), kind) if b.free_symbols):
            if route.plate != route.target:
                is_shared = not route.target and all(map(route.keeps, bound.free_symbols))
                bound = bound if is_shared else sums.taken(word, bound, route)
            old = getattr(domain, end)
            may_be_empty = route.target not in ("", route.plate)
            is_beyond = (
                around.nonnegative((bound - old) * (1 if end == "low" else -1)) and not may_be_empty
            )
            domain = replace(domain, **{end: bound if is_beyond else fn.extreme(kind, old, bound)})
    return domain


def _normal_vector(
    variable: Variable, by_route: dict[Route, list[Term]], sums: Sums
) -> Match | None:
    parts = []
    for route, term in ((route, term) for route, terms in by_route.items() for term in terms):
        if (square := as_square(term, [variable.name], sums)) is None:
            return None
        parts.append(precision_and_pull(square, route, sums))
    precision, pull = (sp.Add(*(part[i] for part in parts)) for i in (0, 1))
    member, held = variable.member, sums.unknowns(precision)
    if precision.is_Add:
        precision = sums.named(precision, f"precision_{variable.name}", variable.plate, held)
    arguments = Apply(Inverse(precision), pull), S.One, precision
    return Match(TIED_NORMAL, arguments, Change(member, member), variable.domain) if parts else None


def with_named_precision(conditional: Conditional, sums: Sums) -> Conditional:
    """A normal law as it is taught: the precisions add, and the mean is a weighted one."""
    link, (name, plate, _) = conditional.link, place_of(member := conditional.variable.member)
    if not link or link.family is not NORMAL or link.change.steps:
        return conditional
    moving = sums.holders(link.integrand, name)
    slopes = [
        sp.diff(term, member) for term in sp.Add.make_args(link.integrand) if term.has(member)
    ]
    precision = sp.Add(*(-sp.diff(slope, member) for slope in slopes))
    if moving != {member} or not precision.is_Add or precision.has(member):
        return conditional
    pull = sp.Add(*(slope.xreplace({member: S.Zero}) for slope in slopes))
    short = sums.named(
        precision, f"precision_{name}", plate, sums.unknowns(precision), positive=True
    )
    return replace(conditional, link=replace(link, arguments=(pull / short, short)))


def without_constants(conditional: Conditional, sums: Sums) -> Expr:
    kernel = conditional.log_kernel
    parts = gather(kernel, sums.holders(kernel, conditional.variable.name), sums.space(kernel))
    parts.pop(S.One, None)
    return rebuild(parts)
