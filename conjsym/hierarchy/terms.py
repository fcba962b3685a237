"""The log of the joint density as a list of terms, each to be summed over its plate."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import takewhile

import sympy as sp
from sympy import Expr, S

from conjsym.algebra import functions as fn
from conjsym.algebra.expand import expand_logs, monomials
from conjsym.algebra.plates import Route, place_of
from conjsym.hierarchy.sums import Sums
from conjsym.language.network import Statement


@dataclass(frozen=True)
class Term:
    plate: str
    value: Expr
    statement: Statement | None = None  # none, for what an integral has left

    @property
    def condition(self) -> Expr | None:
        """The bracket, where the term only says that the density is 0 outside it."""
        is_log = isinstance(self.value, sp.log) and isinstance(self.value.args[0], fn.Bracket)
        return self.value.args[0] if is_log else None


def terms_of(statement: Statement, sums: Sums) -> list[Term]:
    """Those of data come reduced to statistics, as far as they go."""
    log_density = statement.log_density.replace(
        fn.LogGamma, lambda z: fn.LogGamma(min(z, sp.expand_mul(z), key=sp.count_ops))
    )
    parts = [_by_cases(part, sums) for part in pieces_of(log_density, sums)]
    pieces = _without_needless_cases(map(_with_one_power, pieces_of(sp.Add(*parts), sums)), sums)
    terms = [Term(statement.plate, piece, statement) for piece in pieces]
    has_unknowns = any(v.plate == statement.plate for v in sums.network.unknowns.values())
    for condition in filter(sums.unknowns, statement.conditions):
        is_repeated = any(place_of(symbol).plate for symbol in condition.free_symbols)
        terms.append(Term(statement.plate * is_repeated, sp.log(condition), statement))
    return terms if has_unknowns else reduced(terms, sums)


def pieces_of(e: Expr, sums: Sums) -> list[Expr]:
    """Its terms, with products multiplied out over any sum that holds an unknown."""
    unknown = set(filter(sums.unknowns, e.free_symbols))
    parts = monomials(e, unknown, sums.space(e), opens=lambda part: False)
    return [part for part in sp.Add.make_args(sp.Add(*parts)) if part != 0]


def _with_one_power(term: Expr) -> Expr:
    """(t/s)^k, where t^k/s^k would overflow."""
    is_steep = [f.is_Pow and not f.exp.is_number for f in sp.Mul.make_args(term)]
    return sp.powsimp(term, combine="base") if sum(is_steep) > 1 else term


def _without_needless_cases(terms: Iterable[Expr], sums: Sums) -> list[Expr]:
    """[d = 0]*f + [d = 1]*f is f."""
    kept: list[Expr] = []
    for term in terms:
        for flag in (f for f in sp.Mul.make_args(term) if isinstance(f, fn.Equal)):
            symbols = flag.free_symbols
            domain = sums.space(flag).get(symbol := min(symbols, key=str))
            if len(symbols) == 1 and domain and domain.values(2) == (0, 1):
                for other in (fn.Equal(symbol, value) for value in (0, 1)):
                    if other != flag and (twin := term / flag * other) in kept:
                        kept.remove(twin)
                        term /= flag
        kept.append(term)
    return kept


def _by_cases(term: Expr, sums: Sums) -> Expr:
    """log(a*[t <= k] + b*[t > k]) is [t <= k]*log(a) + [t > k]*log(b). So for a 0 or 1."""
    space = sums.space(term)
    insides = [log.args[0] for log in term.atoms(sp.log)]
    insides += [power.base for power in term.atoms(sp.Pow) if not power.exp.is_positive]
    mixed = sp.Tuple(*(total for e in insides for total in e.atoms(sp.Add)))
    binary = [s for s in mixed.free_symbols if s in space and space[s].values(2) == (0, 1)]
    for switch in sp.ordered([*mixed.atoms(fn.Bracket), *filter(sums.unknowns, binary)]):
        other = switch.opposite if isinstance(switch, fn.Bracket) else 1 - switch
        on, off = (
            expand_logs(term.xreplace({switch: way, other: 1 - way}), space)
            for way in (S.One, S.Zero)
        )
        if not sp.Tuple(on, off).has(sp.zoo, sp.nan, sp.oo, -sp.oo):
            return switch * _by_cases(on, sums) + other * _by_cases(off, sums)
    return term


def reduced(terms: Iterable[Term], sums: Sums) -> list[Term]:
    """Each term summed as far as it can be with its unknowns outside the sum."""
    gathered: dict[tuple[Route, int, Expr | None], list[Term]] = {}
    for term in terms:
        route = _route_of(term, sums)
        gathered.setdefault((route, id(term.statement), term.condition), []).append(term)
    return [
        replace(alike[0], plate=route.target, value=value)
        for (route, _, _), alike in gathered.items()
        for value in _summed(alike, route, sums)
    ]


def _summed(terms: list[Term], route: Route, sums: Sums) -> Iterator[Expr]:
    if route.plate == route.target:
        yield from (term.value for term in terms)
    else:
        yield from pieces_of(sums.over(sp.Add(*(term.value for term in terms)), route), sums)


def _route_of(term: Term, sums: Sums) -> Route:
    """The furthest that all its unknowns share, if that leaves none of them inside a sum."""
    stay, variables = Route(term.plate, (), term.plate), sums.network.variables
    places = [place_of(s) for s in term.value.free_symbols if sums.unknowns(s)]
    paths = [place.path for place in places if place.plate]
    steps = takewhile(lambda alike: len(set(alike)) == 1, zip(*paths, strict=False))
    path = tuple(alike[0] for alike in steps)
    while any(index in sums.network.unknowns for index in path):
        path = path[:-1]
    if term.condition or not term.plate or (paths and not path):
        return stay
    route = Route(term.plate, path, variables[path[-1]].picks if path else "")
    after = sums.over(term.value, route).free_symbols
    hidden = (s for s in after if place_of(s).variable in sums.definitions and sums.unknowns(s))
    return stay if any(hidden) else route
