"""What every part of a module shares: how its symbols are spelt."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy

import sympy as sp
from sympy import Expr, Symbol

from conjsym.algebra.arrays import Apply, Dimension, OneHot, Stacked, rank_of, size_of, symbol_like
from conjsym.algebra.least_squares import Pooled
from conjsym.algebra.space import Space
from conjsym.codegen.names import RESERVED, python_names, yielding
from conjsym.codegen.outline import Function
from conjsym.codegen.printer import Printer
from conjsym.prior.conjugate import ConjugatePrior
from conjsym.prior.symbols import Total


class Scope:
    """`show` prints for the likelihood, where every symbol is an argument.

    The other printers are for methods: there a record's fields are its attributes.
    """

    def __init__(self, prior: ConjugatePrior) -> None:
        self.prior, self.model = prior, prior.model
        model = self.model
        self.names = python_names(model.symbols)
        self.definitions = dict(prior.definitions)
        self._has_one_system = len(prior.summary.scatters) == 1
        self.unused_names = prior.fresh_names()  # for whatever joins the definitions
        self.labels = {hot.args[0]: hot.args[1] for hot in model.log_likelihood.atoms(OneHot)}
        self.columns_of = {
            product.args[0]: size_of(product.args[1])
            for product in model.log_likelihood.atoms(Apply)
        }
        arrays = sp.Tuple(model.log_likelihood, *(size_of(s) for s in model.space if rank_of(s)))
        self.sizes = sorted(arrays.atoms(Dimension), key=str)
        # A regression's row of covariates is written out once.
        self.designs = {
            row: symbol_like(row, self.unused_names.fresh("design"))
            for row in sp.ordered(model.log_likelihood.atoms(Stacked))
        }
        self.space = Space({**prior.integrand.fixed, **model.space}, model.space.conditions)
        self.me, self.data = self.ours("self"), self.ours("data")
        self.show = self.printer({})
        held = [*prior.held, *self.sizes]
        self.show_prior = self.printer({self.data: prior.summary.fields, self.me: held})
        self.show_data = self.printer(
            {self.data: [*prior.summary.fields, *prior.knowns, *self.sizes]}
        )

    @property
    def lists_covariates_once(self) -> bool:
        """Many are a class of their own, and not in every signature."""
        return len(self.model.covariates) > 4

    def without_designs(self) -> "Scope":
        plain = copy(self)
        plain.designs = {}
        plain.show = plain.printer({})
        return plain

    def printer(self, attributes: Mapping[str, Iterable[Symbol]]) -> Printer:
        """One that writes these symbols as attributes of these objects."""
        owners = {symbol: owner for owner, symbols in attributes.items() for symbol in symbols}

        def name(s: Symbol) -> str:
            return f"{owners[s]}.{self.attribute(s)}" if s in owners else self.name(s)

        return Printer(name, self.space, self.name, self.designs)

    def name(self, symbol: Symbol) -> str:
        if self._has_one_system and isinstance(self.definitions.get(symbol), Pooled):
            return self.ours("system")  # no method has two
        return self.names.get(symbol, symbol.name)

    def each_name(self, symbols: Iterable[Symbol]) -> list[str]:
        return [self.name(symbol) for symbol in symbols]

    def attribute(self, symbol: Symbol) -> str:
        name = self.name(symbol)
        is_reserved = name in RESERVED and not isinstance(symbol, Total)
        return yielding(name, {*RESERVED, *self.names.values()}) if is_reserved else name

    def ours(self, name: str) -> str:
        return yielding(name, self.names.values())

    def arguments(self, uses: Iterable[Expr], among: Sequence[Symbol] | None = None) -> list[str]:
        """The names of the symbols that these expressions hold, in the model's order."""
        model, held = self.model, sp.Tuple(*uses).xreplace(self.designs).free_symbols
        every = [*model.columns, *self.designs.values(), *model.parameters]
        every += [*model.written.parameters, *model.knowns, *self.sizes]
        return self.each_name(
            s for s in dict.fromkeys(every if among is None else among) if s in held
        )

    def method(
        self,
        name: str,
        arguments: Iterable[str],
        returns: str,
        body: Iterable[object],
        doc: str = "",
    ) -> Function:
        """An argument with no annotation of its own is a number or an array."""
        typed = [each if ":" in each else f"{each}: Floats" for each in arguments]
        return Function(name, [self.me, *typed], returns, [*map(str, body)], doc)

    def function_of_row(self, e: Expr, source: str = "") -> str:
        return f"lambda {', '.join(self.arguments([e]))}: {source or self.show(e)}".replace(
            "lambda :", "lambda:"
        )

    def field(self, symbol: Symbol, kind: str = "", *options: str) -> str:
        """The declaration of its shape."""
        kind, sizes = kind or ("Number", "Vector", "Matrix")[rank_of(symbol)], []
        if rank_of(symbol):
            extra, size = size_of(symbol).as_coeff_Add()
            sizes = [f'"{size}"', *[f"extra={extra}"] * bool(extra)] if size != 0 else [str(extra)]
        if symbol in self.columns_of and self.model.space[symbol].array != "matrix":
            kind, sizes = "Rectangular", [*sizes, f'"{self.columns_of[symbol]}"']
        renamed = [f'name="{self.name(symbol)}"'] * (
            symbol in self.prior.held and self.attribute(symbol) != self.name(symbol)
        )
        return f"rt.{kind}({', '.join([*sizes, *renamed, *options])})"

    def constants(self) -> list[str]:
        """The last attributes of both records."""
        knowns = [f"{self.attribute(k)} = {self.field(k)}" for k in self.prior.knowns]
        return knowns + [f"{size} = rt.Size()" for size in self.sizes]

    def needed(self, uses: Iterable[Expr]) -> dict[Symbol, Expr]:
        """The intermediate values that these expressions need, in order."""
        wanted = set().union(*(e.free_symbols for e in uses))
        for symbol, value in reversed(self.definitions.items()):
            wanted |= value.free_symbols if symbol in wanted else set()
        return {s: e for s, e in self.definitions.items() if s in wanted}

    def setup(self, uses: Iterable[Expr], show: Printer | None = None) -> list[str]:
        """Assignments of those values."""
        show = show or self.show_prior
        return [f"{self.name(s)} = {show(e)}" for s, e in self.needed(uses).items()]
