"""Variables that are repeated over a plate, and sums over a plate's members.

An element such as u[g[i]] is an ordinary symbol, whose name says how it is reached.
"""

from typing import NamedTuple

import sympy as sp
from sympy import Expr, Symbol
from sympy.core.symbol import Str

from conjsym.algebra.arrays import rank_of, size_of, symbol_like


class Place(NamedTuple):
    """u[h[g[i]]] is the variable u, from the plate i along the path g, h."""

    variable: str
    plate: str = ""
    path: tuple[str, ...] = ()

    def __str__(self) -> str:
        parts = [self.variable, *reversed(self.path), self.plate][: None if self.plate else 1]
        return "[".join(parts) + "]" * (len(parts) - 1)


def place_of(symbol: Symbol) -> Place:
    variable, *inner = symbol.name.rstrip("]").split("[")
    return Place(variable, inner[-1], tuple(reversed(inner[:-1]))) if inner else Place(variable)


def element(like: Expr, place: Place) -> Symbol:
    return symbol_like(like, str(place), **like.assumptions0)


class Route(NamedTuple):
    """From each member of a plate to its group. With no target, all are in one group."""

    plate: str
    path: tuple[str, ...] = ()
    target: str = ""

    def keeps(self, symbol: Symbol) -> bool:
        """Whether an element is the same throughout each group."""
        place = place_of(symbol)
        return not place.plate or (bool(self.target) and place.path[: len(self.path)] == self.path)

    def arrived(self, e: Expr) -> Expr:
        """An expression in such elements, as the group sees it."""
        places = {symbol: place_of(symbol) for symbol in e.free_symbols}
        return e.xreplace(
            {
                symbol: element(symbol, Place(variable, self.target, path[len(self.path) :]))
                for symbol, (variable, plate, path) in places.items()
                if plate
            }
        )

    @property
    def group(self) -> Symbol:
        """Of one member: g[i]."""
        return Symbol(str(Place(self.path[-1], self.plate, self.path[:-1])))


class Over(Expr):
    """For each group, the sum, prod, max or min of a function of its members.

    The kinds `mean` and `ss` take a weight too, and are the weighted mean and the squares about it.
    """

    is_commutative = is_open_ended = True

    @classmethod
    def of(cls, kind: str, function: Expr, route: Route, weight: Expr = sp.S.One) -> "Over":
        return cls(
            Str(kind), function, Str(" ".join([route.plate, *route.path, route.target])), weight
        )

    @property
    def kind(self) -> str:
        return self.args[0].name

    @property
    def function(self) -> Expr:
        return self.args[1]

    @property
    def route(self) -> Route:
        plate, *path, target = self.args[2].name.split(" ")
        return Route(plate, tuple(path), target)

    @property
    def weight(self) -> Expr:
        return self.args[3]

    @property
    def array_rank(self) -> int:
        return rank_of(self.function)

    @property
    def array_size(self) -> Expr | None:
        return size_of(self.function)

    def _sympystr(self, printer: sp.StrPrinter) -> str:
        route = self.route
        members = f"{route.plate}: {route.group} = {route.target}" if route.path else route.plate
        weight = f", weight = {printer._print(self.weight)}" * (self.weight != 1)
        return f"{self.kind}({printer._print(self.function)}, {members}{weight})"


class SummedOut(Expr):
    """log of the sum of exp(f) over a discrete variable's values: f, the variable, low, high."""

    is_commutative = True
    array_rank, array_size = 0, None

    def _sympystr(self, printer: sp.StrPrinter) -> str:
        function, variable, low, high = self.args
        parts = map(printer._print, (sp.exp(function, evaluate=False), variable, low, high))
        return "log(sum({}, {} = {}..{}))".format(*parts)
