"""How a module spells the members of plates, and the sums over them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

import sympy as sp
from sympy import Expr, Symbol

from conjsym.algebra.plates import Over, Place, SummedOut, place_of
from conjsym.codegen.names import python_names, yielding
from conjsym.codegen.outline import Function
from conjsym.codegen.printer import Printer
from conjsym.hierarchy.analysis import Hierarchy


class PlatedScope:
    """A variable is an array along its plate. `used` gathers the names that are printed."""

    def __init__(self, hierarchy: Hierarchy) -> None:
        self.hierarchy, self.network, self.sums = hierarchy, hierarchy.network, hierarchy.sums
        every = [*self.network.variables, *self.network.plates, *map(str, self.network.sizes)]
        spelt = python_names([Symbol(name) for name in every])
        self.names = {symbol.name: name for symbol, name in spelt.items()}
        for plate in set(self.network.plates) & {"np", "rt", "scipy"}:  # which have attributes too
            self.names[plate] = yielding(plate, every)
        self.used: dict[str, None] = {}
        self.statistics: set[str] = set()  # those that some method takes
        self._locals: set[str] = set()

    def ours(self, name: str) -> str:
        return yielding(name, [*self.names.values(), *self.sums.definitions])

    def python(self, name: str) -> str:
        return self.names.get(name, name)

    def use(self, name: str) -> str:
        if name not in self._locals:
            self.used[name] = None
        return self.python(name)

    def index(self, path: tuple[str, ...]) -> str:
        return self._member(Place(path[-1], "", path[:-1]))

    def _member(self, place: Place) -> str:
        name, _, path = place
        value = self.sums.definitions.get(name)
        is_inline = (
            value is not None and name not in self._locals and not self.sums.is_statistic(name)
        )
        whole = self.definition(value) if is_inline else self.use(name)
        if not path:
            return whole
        variables = self.network.variables
        is_plain = name in variables and variables[name].role == "given" and variables[name].picks
        if is_plain or all(variables[index].role == "given" for index in path):
            return f"{whole}[{self.index(path)}]"
        return f"rt.take({whole}, {self.index(path)})"

    def printer(self, uses: Iterable[Expr], members: Mapping[str, Symbol] | None = None) -> Printer:
        """`members` has the element for each symbol of a statement without its indices."""
        renamed = members or {}

        def place(symbol: Symbol) -> Place:
            return place_of(renamed.get(symbol.name, symbol))

        def bare(symbol: Symbol) -> str:
            return self.python(place(symbol).variable)

        return Printer(lambda s: self._member(place(s)), self.sums.space(*uses), bare, {})

    def show(self, e: Expr) -> str:
        return self.printer([e])(e)

    def function_of(self, name: str, body: Expr) -> str:
        outer = self._locals
        self._locals = outer | {name}
        source = f"lambda {self.python(name)}: {self.show(body)}"
        self._locals = outer
        return source

    def definition(self, value: Expr) -> str:
        """The source of what a symbol of `Sums` stands for."""
        if isinstance(value, SummedOut):
            terms, member, low, high = value.args
            name, plate, _ = place_of(member)
            parts = self.function_of(name, terms), self.show(low), self.show(high), self.use(plate)
            return f"rt.log_summed({', '.join(parts)})"
        if not isinstance(value, Over):
            return self.show(value)
        route, function = value.route, value.function
        plate = self.use(route.target or route.plate)
        if function == 1 and not route.path:
            return f"{plate}.size"
        options = [f"by={self.index(route.path)}"] if route.path else []
        options += [f"weight={self.show(value.weight)}"] if value.weight != 1 else []
        return f"{plate}.{value.kind}({', '.join([self.show(function), *options])})"

    def assignments(self, uses: Iterable[Expr], moving: str = "") -> list[str]:
        """Begin a method: name the sums that would be worked out twice, or at each `moving`."""
        self.used, self._locals = {}, set()
        counts = Counter(name for e in uses for name in self._sums_in(e))
        lines = []
        for name, value in self.sums.definitions.items():
            held = self.sums.unknowns(Symbol(name))
            is_short = isinstance(value, Over | SummedOut) and counts[name] == 1 and not moving
            if counts[name] and held and moving not in held and not is_short:
                lines.append(f"{name} = {self.definition(value)}")
                self._locals.add(name)
        return lines

    def _sums_in(self, e: Expr) -> Iterator[str]:
        for symbol in (part for part in sp.preorder_traversal(e) if part.is_Symbol):
            if (value := self.sums.definitions.get(name := place_of(symbol).variable)) is not None:
                yield name
                if not isinstance(value, SummedOut):  # what is inside holds the summed variable
                    yield from dict.fromkeys(self._sums_in(value))

    def method(self, name: str, returns: str, body: Iterable[object], doc: str = "") -> Function:
        """It takes all that was printed since `assignments`."""
        lines = [*map(str, body)]
        order = [*self.names, *self.sums.definitions]
        kinds = dict.fromkeys(self.network.plates, "rt.Plate")
        kinds |= {size.name: "int" for size in self.network.sizes}
        kinds |= {v.name: "rt.Codes" for v in self.network.variables.values() if v.picks}
        arguments = sorted(self.used, key=order.index)
        self.statistics.update(a for a in arguments if a in self.sums.definitions)
        typed = [f"{self.python(a)}: {kinds.get(a, 'Floats')}" for a in arguments]
        return Function(name, [self.ours("self"), *typed], returns, lines, doc)

    def known(self, *names: str) -> None:
        """These are local to the method."""
        self._locals.update(names)
