"""Sums over plates. Each gets a symbol, so that the algebra and the table see only symbols."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import sympy as sp
from sympy import Expr, S, Symbol

from conjsym.algebra.arrays import Bilinear, Dimension, Outer, Summed, rank_of, symbol_like
from conjsym.algebra.expand import is_centred_square, monomials, split
from conjsym.algebra.plates import Over, Place, Route, SummedOut, place_of
from conjsym.algebra.space import Space
from conjsym.language.network import Network
from conjsym.prior.symbols import Names, spelled


class Sums:
    """A sum that holds no unknown is a statistic: it is worked out once, and keeps its name."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.names = Names(
            map(Symbol, [*network.variables, *network.plates, *map(str, network.sizes)])
        )
        self.definitions: dict[str, Expr] = {}
        self._symbols: dict[Expr, Symbol] = {}
        self._held = {
            name: frozenset({name} & network.unknowns.keys()) for name in network.variables
        }

    def unknowns(self, e: Expr) -> frozenset[str]:
        """Those that it depends on, through indices and sums too."""
        places = (place_of(s) for s in e.free_symbols if not isinstance(s, Dimension))
        return frozenset().union(*(self._held[n] for p in places for n in (p.variable, *p.path)))

    def is_statistic(self, name: str) -> bool:
        return name in self.definitions and not self._held[name]

    def holders(self, e: Expr, name: str) -> set[Symbol]:
        return {symbol for symbol in e.free_symbols if name in self.unknowns(symbol)}

    def space(self, *expressions: Expr) -> Space:
        variables, symbols = self.network.variables, sp.Tuple(*expressions).free_symbols
        named = ((s, place_of(s).variable) for s in sorted(symbols, key=str))
        return Space({s: variables[name].domain for s, name in named if name in variables})

    def written_out(self, e: Expr, wholly: bool = False) -> Expr:
        """With each sum that is no statistic in place of its symbol, or else every sum."""
        sums = {s: place_of(s).variable for s in e.free_symbols}
        return e.xreplace(
            {
                symbol: self.written_out(self.definitions[name], wholly)
                for symbol, name in sums.items()
                if name in self.definitions and (wholly or self._held[name])
            }
        )

    def statistics(self, expressions: Iterable[Expr]) -> dict[Symbol, Expr]:
        """Those that the expressions need, each after any that it is made from."""
        needed = {place_of(s).variable for e in expressions for s in e.free_symbols}
        for name, value in reversed(self.definitions.items()):
            if name in needed:
                needed |= {place_of(s).variable for s in value.free_symbols}
        named = ((s, place_of(s).variable, value) for value, s in self._symbols.items())
        return {s: value for s, name, value in named if name in needed and not self._held[name]}

    def named(
        self, value: Expr, name: str, plate: str, held: Iterable[str], **facts: Any
    ) -> Symbol:
        if value not in self._symbols:
            others = ["N"] * (name == "n") + [f"{name}_by_{plate}"] * bool(plate)
            name = self.names.fresh(name, *others, *(f"{name}_{i}" for i in range(2, 99)))
            self.definitions[name], self._held[name] = value, frozenset(held)
            self._symbols[value] = symbol_like(value, str(Place(name, plate)), real=True, **facts)
        return self._symbols[value]

    def taken(self, kind: str, function: Expr, route: Route, weight: Expr = S.One) -> Symbol:
        """One sum, mean, spread or extreme, as it stands."""
        space = self.space(function)
        held = self.unknowns(function * weight).union(*(self._held[i] for i in route.path))
        plain = {s: Symbol(place_of(s).variable) for s in function.free_symbols}
        words = spelled(sp.Mul(*plain.values()) if rank_of(function) else function.xreplace(plain))
        name = f"{kind}_{words}" if words else f"{kind}_over_{route.plate}"
        if function == 1:
            is_of_rows = self.network.is_of_rows(route.plate)
            name = "count" if route.target else "n" if is_of_rows else route.plate.upper()
        facts = {}
        may_be_infinite = kind in ("max", "min") and route.target  # in an empty group
        if (
            rank_of(function) < 2
            and not may_be_infinite
            and (kind == "ss" or space.nonnegative(function))
        ):
            is_never_empty = not route.target and kind != "ss" and space.positive(function)
            facts = {"positive" if is_never_empty else "nonnegative": True}
        return self.named(Over.of(kind, function, route, weight), name, route.target, held, **facts)

    def summed_out(self, log_terms: Expr, member: Symbol, low: Expr, high: Expr) -> Symbol:
        name, plate, _ = place_of(member)
        value = SummedOut(log_terms, member, low, high)
        return self.named(value, f"without_{name}", plate, self.unknowns(log_terms) - {name})

    def over(self, e: Expr, route: Route, opened: Symbol | None = None) -> Expr:
        """The sum of e in each group, with all that the group's members share taken outside.

        Powers and exponentials that hold `opened` are multiplied out, to bring it outside too.
        """
        if route.plate == route.target:
            return e
        varying = {s for s in e.free_symbols if not route.keeps(s)}
        space, total = self.space(e), S.Zero
        shared: dict[Expr, Expr] = defaultdict(lambda: S.Zero)
        for term in monomials(e, varying | {opened} - {None}, space, opens=lambda part: False):
            if (centred := self._centred(term, route, varying)) is not None:
                total += centred
                continue
            for part in monomials(term, {opened}, space) if opened else [term]:
                inside, outside = self._apart(part, route, varying, opened)
                if (pair := self._array_apart(inside, varying, opened)) is not None:
                    total += route.arrived(outside) * Summed(
                        self.taken("sum", pair[0], route) * route.arrived(pair[1])
                    )
                else:
                    number, outside = outside.as_coeff_Mul()
                    shared[outside] += number * inside
        for outside, inside in shared.items():
            number, inside = (
                inside.as_content_primitive() if inside.is_Add else inside.as_coeff_Mul()
            )
            if inside.is_Add and all(term.could_extract_minus_sign() for term in inside.args):
                number, inside = -number, -inside
            total += number * route.arrived(outside) * self.taken("sum", inside, route)
        return total

    def _apart(
        self, term: Expr, route: Route, varying: set[Symbol], opened: Symbol | None
    ) -> tuple[Expr, Expr]:
        """The factors that vary and the others. Data under an unknown power are scaled, as t^k
        would overflow.
        """
        inside, outside = split(term, varying)
        for power in sp.Mul.make_args(inside) if opened else ():
            base, exponent = power.as_base_exp()
            sign = self.space(exponent).sign(exponent)
            is_data = base.is_positive and base.free_symbols and not self.unknowns(base)
            if is_data and sign and self.unknowns(exponent) and not exponent.has(*varying):
                unit = self.taken("max" if sign > 0 else "min", base, Route(route.plate))
                inside, outside = (
                    inside / power * (base / unit) ** exponent,
                    outside * unit**exponent,
                )
        return inside, outside

    def _centred(self, term: Expr, route: Route, varying: set[Symbol]) -> Expr | None:
        """The sum of w*(x - c)^2 is W*(mean - c)^2 + ss, which keeps its digits."""
        inside, outside = split(term, varying)
        squares = [f for f in sp.Mul.make_args(inside) if self.unknowns(f)]
        if len(squares) != 1 or not is_centred_square(squares[0]):
            return None
        weight, (shift, data) = inside / squares[0], squares[0].base.as_independent(*varying)
        is_by_unknown = any(self._held[index] for index in route.path)
        if is_by_unknown or self.unknowns(data) or not self.space(weight).nonnegative(weight):
            return None
        if data.could_extract_minus_sign():
            shift, data = -shift, -data
        mean, spread = (self.taken(kind, data, route, weight) for kind in ("mean", "ss"))
        around = self.taken("sum", weight, route) * (mean + route.arrived(shift)) ** 2
        return route.arrived(outside) * around + route.arrived(outside) * spread

    def _array_apart(
        self, product: Expr, varying: set[Symbol], opened: Symbol | None
    ) -> tuple[Expr, Expr] | None:
        """As the inner product of an array that varies with one that does not."""
        for factor in sp.Mul.make_args(product):
            if isinstance(factor, Summed):
                moving, still = split(factor.args[0], varying)
            elif isinstance(factor, Bilinear) and opened and factor.args[1].has(opened):
                moving, still = Outer(factor.args[0], factor.args[2]), factor.args[1]
            else:
                continue
            moving *= product / factor
            is_wanted = (
                not moving.has(opened)
                if opened and still.has(opened)
                else not self.unknowns(moving)
            )
            if still != 1 and not still.has(*varying) and is_wanted:
                return moving, still
        return None
