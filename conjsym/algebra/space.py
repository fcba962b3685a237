"""Where the symbols live, and the sign that an expression has there."""

import random
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import islice, product

import sympy as sp
from sympy import Expr, Symbol, oo

from conjsym.algebra import functions as fn
from conjsym.algebra.arrays import ArrayFunction, Bilinear, OneHot, Summed, rank_of
from conjsym.algebra.calculus import derivative
from conjsym.algebra.evaluate import FAST, PRECISE, Number, is_finite, real_value

Signs = frozenset[int]
POSITIVE, NEGATIVE, ZERO = frozenset({1}), frozenset({-1}), frozenset({0})
NONNEGATIVE, ANY = POSITIVE | ZERO, frozenset({-1, 0, 1})

_SAME_SIGN = (sp.sinh, sp.tanh, sp.atan, sp.asin, sp.asinh, sp.atanh, sp.erf, sp.sign)
_ALWAYS_POSITIVE = (sp.exp, sp.cosh, sp.sech, sp.erfc, fn.Exprel, fn.Probability, fn.VastPower)
# Each is positive where these functions of its arguments are.
_POSITIVE_WHERE: dict[type, Callable[..., tuple[Expr, ...]]] = {
    fn.Gamma: lambda z: (z,),
    fn.Factorial: lambda n: (n + 1,),
    fn.Choose: lambda n, k: (n + 1, k + 1, n - k + 1),
    fn.Beta: lambda a, b: (a, b),
    fn.BesselI: lambda order, z: () if order == 0 else (z,) if order.is_integer else (order + 1, z),
    fn.BesselK: lambda order, z: (z,),
    fn.Zeta: lambda s, start: (s - 1, start),
    fn.Harmonic: lambda n, s: (n,),
    fn.Hyp1F1: lambda a, b, z: (b, b - a, a),
    fn.Hyp2F1: lambda a, b, c, z: (b, c - b, 1 - z),  # by Euler's integral
}
_DEEPEST_PROOF = 6
_LONGEST_FORMULA = 120  # nodes


@dataclass(frozen=True)
class Domain:
    """An interval of reals or integers, or a finite set. Bounds may hold earlier symbols."""

    low: Expr = -oo
    high: Expr = oo
    low_closed: bool = False
    high_closed: bool = False
    integer: bool = False
    members: tuple[Expr, ...] | None = None
    circular: bool = False
    array: str = ""  # the kind of vector or matrix, of which this describes one entry

    @classmethod
    def of(cls, *members: Expr) -> "Domain":
        low, high = fn.extreme(fn.Least, *members), fn.extreme(fn.Greatest, *members)
        return cls(low, high, True, True, all(m.is_integer for m in members), members)

    @property
    def discrete(self) -> bool:
        return self.integer or self.members is not None

    @property
    def free_symbols(self) -> set[Symbol]:
        return self.low.free_symbols | self.high.free_symbols

    def values(self, at_most: int) -> tuple[Expr, ...] | None:
        """Every value, if there are so few."""
        if self.members is not None or self.array:
            return self.members
        if self.integer and self.low.is_Integer and self.high.is_Integer:
            if self.high - self.low < at_most:
                return tuple(map(sp.Integer, range(self.low, self.high + 1)))
        return None

    def conditions(self, symbol: Expr) -> list[Expr]:
        """The bounds, as brackets."""
        above, below = (fn.AtMost if c else fn.Less for c in (self.low_closed, self.high_closed))
        lows = [above(low, symbol) for low in candidates(self.low, fn.Greatest) if low != -oo]
        return lows + [
            below(symbol, high) for high in candidates(self.high, fn.Least) if high != oo
        ]

    def substitute(self, values: Mapping[Symbol, Expr]) -> "Domain":
        low = fn.extreme(fn.Greatest, self.low.xreplace(values))
        return replace(self, low=low, high=fn.extreme(fn.Least, self.high.xreplace(values)))


POSITIVE_REALS = Domain(sp.S.Zero)


def candidates(bound: Expr, kind: type[Expr]) -> tuple[Expr, ...]:
    return bound.args if isinstance(bound, kind) else (bound,)


class Space(Mapping[Symbol, Domain]):
    """Symbols in order, each with a domain given the ones before it, and further conditions."""

    def __init__(self, domains: Mapping[Symbol, Domain], conditions: Iterable[Expr] = ()) -> None:
        self._domains = dict(domains)
        self.conditions = tuple(conditions)
        self._signs: dict[Expr, Signs] = {}
        for condition in self.conditions:
            self._signs[condition.gap] = condition.holds_for

    def __getitem__(self, symbol: Symbol) -> Domain:
        return self._domains[symbol]

    def __iter__(self) -> Iterator[Symbol]:
        return iter(self._domains)

    def __len__(self) -> int:
        return len(self._domains)

    def with_domains(self, domains: Mapping[Symbol, Domain]) -> "Space":
        return Space(self._domains | dict(domains), self.conditions)

    def with_conditions(self, conditions: Iterable[Expr]) -> "Space":
        return Space(self._domains, [*self.conditions, *conditions])

    def only(self, symbols: Iterable[Symbol]) -> "Space":
        kept = {symbol: self[symbol] for symbol in symbols}
        return Space(kept, [c for c in self.conditions if c.free_symbols <= kept.keys()])

    def all_conditions(self) -> list[Expr]:
        bounds = [c for symbol, domain in self.items() for c in domain.conditions(symbol)]
        return [*bounds, *self.conditions]

    def positive(self, expression: Expr) -> bool:
        return self.signs(expression) == POSITIVE

    def nonnegative(self, expression: Expr) -> bool:
        return self.signs(expression) <= NONNEGATIVE

    def sign(self, expression: Expr) -> int | None:
        """1 or -1 if the expression never has the other sign; 0 if it is zero; else None."""
        signs = self.signs(expression) - ZERO
        return sum(signs) if len(signs) < 2 else None

    def decide(self, bracket: Expr) -> bool | None:
        """Whether a condition holds everywhere, nowhere, or (None) neither can be shown."""
        if bracket.is_number:
            return bool(bracket)
        signs = self.signs(bracket.gap)
        return True if signs <= bracket.holds_for else None if signs & bracket.holds_for else False

    def signs(self, expression: Expr, depth: int = 0) -> Signs:
        """The signs that the expression may take: a proved superset of those it does take."""
        if expression not in self._signs:
            self._signs[expression] = self._work_out(expression, depth)
        return self._signs[expression]

    def _work_out(self, e: Expr, depth: int) -> Signs:
        if e.is_Rational:
            return POSITIVE if e.p > 0 else NEGATIVE if e.p else ZERO
        if isinstance(e, _ALWAYS_POSITIVE):
            return POSITIVE
        if e.is_number:
            # What is small beside 1, or beside its own terms, may be the rounding of a zero.
            number, *terms = (real_value(part, {}) for part in (e, *sp.Add.make_args(e)))
            if abs(number) > 1e-40 * max(1, *map(abs, terms)) or abs(number) == PRECISE.inf:
                return frozenset({int(PRECISE.sign(number))})
            if not (e.is_Mul or e.is_Pow):
                return ANY
        if e.is_Symbol:
            return self._symbol_signs(e, depth)
        if e.func in _POSITIVE_WHERE:
            needs = _POSITIVE_WHERE[e.func](*e.args)
            return POSITIVE if all(self.signs(z, depth) <= NONNEGATIVE for z in needs) else ANY
        if isinstance(e, sp.polygamma) and e.args[0] == 1:
            return POSITIVE
        if isinstance(e, sp.floor | sp.ceiling):
            inner, side = self.signs(e.args[0], depth), 1 if isinstance(e, sp.ceiling) else -1
            return inner if inner == {side} else inner | ZERO
        if isinstance(e, fn.Bracket | fn.Excess):
            return NONNEGATIVE
        if isinstance(e, sp.log):
            return self.signs(e.args[0] - 1, depth)
        if isinstance(e, ArrayFunction):
            square = isinstance(e, Bilinear) and e.args[0] == e.args[2]
            if isinstance(e, Summed) and rank_of(e.args[0]) == 1:
                return signs if (signs := self.signs(e.args[0], depth)) <= NONNEGATIVE else ANY
            return NONNEGATIVE if square or e.is_nonnegative or isinstance(e, OneHot) else ANY
        if isinstance(e, fn.LogTotal):
            return ANY
        parts = [self.signs(argument, depth) for argument in e.args]
        if e.is_Mul or isinstance(e, fn.Ratio):
            signs = POSITIVE
            for part in parts:
                signs = frozenset(a * b for a, b in product(signs, part))
            return signs if e.is_Mul else signs | ZERO
        if e.is_Add:
            return self._sum_signs(e, parts, depth)
        if e.is_Pow:
            return _power_signs(e.exp, *parts)
        if isinstance(e, fn.Greatest | fn.Least):
            pick = max if isinstance(e, fn.Greatest) else min
            return frozenset(range(pick(map(min, parts)), pick(map(max, parts)) + 1))
        if isinstance(e, sp.Abs):
            return frozenset(map(abs, parts[0]))
        if isinstance(e, sp.sin | sp.cos):
            angle = e.args[0] + (sp.pi / 2 if isinstance(e, sp.cos) else 0)
            inside = self.signs(angle, depth) | self.signs(sp.pi - angle, depth)
            return inside if inside <= NONNEGATIVE else ANY
        return parts[0] if isinstance(e, _SAME_SIGN) else ANY

    def _symbol_signs(self, symbol: Symbol, depth: int) -> Signs:
        if symbol not in self:
            return POSITIVE if symbol.is_positive else NONNEGATIVE if symbol.is_nonnegative else ANY
        return self._between_ends(symbol, symbol, POSITIVE, depth)

    def _sum_signs(self, e: Expr, parts: list[Signs], depth: int) -> Signs:
        for strict in (POSITIVE, NEGATIVE):
            if all(part <= strict | ZERO for part in parts):
                return strict if strict in parts else frozenset().union(*parts)
        if -e in self._signs:
            return frozenset(-sign for sign in self._signs[-e])
        symbols = e.free_symbols
        variable = next((s for s in reversed(self._domains) if s in symbols), None)
        if variable is None or depth > _DEEPEST_PROOF:
            return ANY
        # The proof branches on each symbol, and every derivative makes the formula longer.
        if next(islice(sp.preorder_traversal(e), _LONGEST_FORMULA, None), None) is not None:
            return ANY
        if (members := self[variable].members) and len(members) < 10:
            each = (self.signs(e.xreplace({variable: m}), depth + 1) for m in members)
            return frozenset().union(*each)
        if waves := sorted(e.atoms(sp.sin, sp.cos), key=sp.default_sort_key):
            stand_ins = {wave: sp.Dummy(real=True) for wave in waves}
            unit = Domain(-sp.S.One, sp.S.One, True, True)
            space = self.with_domains(dict.fromkeys(stand_ins.values(), unit))
            return space.signs(e.xreplace(stand_ins), depth + 1)
        smooth = (sp.exp, sp.log, sp.sinh, sp.cosh, sp.tanh, sp.atan, sp.erf)
        if any(f.has(variable) and not isinstance(f, smooth) for f in e.atoms(sp.Function)):
            return ANY
        slope = derivative(e, variable)
        slope_signs = self.signs(slope, depth + 1)
        if not POSITIVE | NEGATIVE <= slope_signs:
            return self._between_ends(e, variable, slope_signs, depth + 1)
        if not slope.has(variable):
            return self._linear_signs(e, variable, depth + 1)
        if len(e.args) == 2 and e.is_polynomial() and sp.degree(e, variable) == 2:
            factored = sp.factor(e)  # a difference of squares
            return self.signs(factored, depth + 1) if factored.is_Mul else ANY
        return ANY

    def _between_ends(self, e: Expr, variable: Symbol, slope: Signs, depth: int) -> Signs:
        """A monotone function lies between its values at the ends of the domain."""
        domain, allowed, rising = self[variable], ANY, 1 if slope <= NONNEGATIVE else -1
        lows = dict.fromkeys([*candidates(domain.low, fn.Greatest), domain.low])
        highs = dict.fromkeys([*candidates(domain.high, fn.Least), domain.high])
        ends = [(low, domain.low_closed, rising) for low in lows]
        ends += [(high, domain.high_closed, -rising) for high in highs]
        for bound, closed, side in ends:
            at_end = self._signs_at(e, variable, bound, depth)
            if -side not in at_end:
                strict = 0 not in at_end or (not closed and 0 not in slope)
                allowed &= {side} if strict else {side, 0}
        return allowed or ANY

    def _linear_signs(self, e: Expr, variable: Symbol, depth: int) -> Signs:
        domain = self[variable]
        if domain.low == -oo or domain.high == oo:
            return ANY
        ends = [self._signs_at(e, variable, bound, depth) for bound in (domain.low, domain.high)]
        signs = ends[0] | ends[1]
        return ANY if POSITIVE | NEGATIVE <= signs else signs

    def _signs_at(self, e: Expr, variable: Symbol, bound: Expr, depth: int) -> Signs:
        limit = e.xreplace({variable: bound})
        if limit in (oo, -oo):
            return POSITIVE if limit == oo else NEGATIVE
        return ANY if limit.has(oo, -oo, sp.zoo, sp.nan) else self.signs(limit, depth)

    def points(
        self,
        count: int,
        seed: int = 0,
        fixed: Mapping[Symbol, Number] | None = None,
        wide: bool = False,
    ) -> list[dict[Symbol, Number]]:
        """Scattered rational points of the space, the same on every run; fewer if it is thin.

        They are moderate unless `wide`, which also goes near the ends and far out.
        """
        rng = random.Random(seed)
        points: list[dict[Symbol, Number]] = []
        for _ in range(30 * count):
            point = dict(fixed or {})
            for symbol, domain in self.items():
                if symbol not in point:
                    point[symbol] = _draw(domain, point, rng, wide)
                if point[symbol] is None:
                    break
            else:
                if not (fixed or self.conditions) or self.contains(point):
                    points.append(point)
            if len(points) == count:
                break
        return points

    def contains(self, point: Mapping[Symbol, Number]) -> bool:
        return all(real_value(condition, point) == 1 for condition in self.all_conditions())


def _power_signs(exponent: Expr, base: Signs, exponent_signs: Signs) -> Signs:
    if base <= NONNEGATIVE:
        return POSITIVE | (base if 1 in exponent_signs else frozenset())
    if exponent.is_Integer and (exponent > 0 or 0 not in base):
        return frozenset(sign ** abs(int(exponent)) for sign in base)
    # Across a pole nothing is monotone, so a derivative such as -1/x^2 must show no sign.
    return NONNEGATIVE if exponent.is_Rational and exponent.q == 2 and exponent > 0 else ANY


def _draw(domain: Domain, point: Mapping[Symbol, Number], rng: random.Random, wide: bool) -> Number:
    if domain.members is not None:
        return real_value(rng.choice(domain.members), point)
    low, high = (float(real_value(bound, point, FAST)) for bound in (domain.low, domain.high))
    if not (low <= high if domain.integer else low < high):
        return None
    if domain.integer:
        low = max(low, min(high, 0) - 12) if not is_finite(low) else low
        first, last = int(-(-low // 1)), int(min(high, max(low, 0) + 24) // 1)
        return Fraction(rng.randint(first, last)) if first <= last else None
    step = Fraction(rng.randint(40, 969), 1009)
    stretch = Fraction(rng.choice([1, 10, 100, 10_000, 1_000_000]), 1000) if wide else 1
    if is_finite(low) and is_finite(high):
        share = step * stretch / (step * stretch + 1 - step)
        return Fraction(low) + (Fraction(high) - Fraction(low)) * share
    if is_finite(low) or is_finite(high):
        reach = 3 * step * stretch
        return Fraction(low) + reach if is_finite(low) else Fraction(high) - reach
    return (4 * step - 2) * stretch
