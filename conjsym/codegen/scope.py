"""What every part of a module shares: how symbols are spelt, and how conditions are written."""

import ast
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass

import sympy as sp
from sympy import Expr, Symbol

from conjsym.algebra.arrays import Dimension, OneHot, Stacked, rank_of, size_of, symbol_like
from conjsym.algebra.least_squares import LeftoverOf, Pooled
from conjsym.algebra.space import Domain, Space
from conjsym.algebra.text import condition_text, domain_text
from conjsym.codegen.names import RESERVED, python_names, yielding
from conjsym.codegen.outline import Function
from conjsym.codegen.printer import Printer
from conjsym.prior.conjugate import ConjugatePrior
from conjsym.prior.symbols import Total

_ARRAY_TESTS: dict[str, list[str]] = {
    "vector": [],
    "positive_vector": ["rt.lowest({0}) > 0"],
    "count_vector": ["rt.is_counts({0})"],
    "simplex": ["rt.is_shares({0})"],
    "unit_vector": ["rt.is_unit({0})"],
    "matrix": ["rt.is_definite({0})"],
    "label": ["rt.is_label({0}, {1})"],
}


@dataclass(frozen=True)
class Check:
    test: str
    words: str
    uses: Expr  # what the test holds

    def __str__(self) -> str:
        return f'yield {self.test}, "{self.words}"'


class Scope:
    """`show` prints for the likelihood, where every symbol is an argument.

    The other printers are for methods: there a record's fields are its attributes.
    """

    def __init__(self, prior: ConjugatePrior) -> None:
        self.prior, self.model = prior, prior.model
        model = self.model
        self.names = python_names(model)
        self.definitions = dict(prior.definitions)
        self._has_one_system = len(prior.summary.scatters) == 1
        self.unused_names = prior.fresh_names()  # for whatever joins the definitions
        self.labels = {hot.args[0]: hot.args[1] for hot in model.log_likelihood.atoms(OneHot)}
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
        renamed = [f'name="{self.name(symbol)}"'] * (
            symbol in self.prior.held and self.attribute(symbol) != self.name(symbol)
        )
        return f"rt.{kind}({', '.join([*sizes, *renamed, *options])})"

    def constants(self) -> list[str]:
        """The last attributes of both records."""
        knowns = [f"{self.attribute(k)} = {self.field(k)}" for k in self.prior.knowns]
        return knowns + [f"{size} = rt.Size()" for size in self.sizes]

    def setup(self, uses: Iterable[Expr], show: Printer | None = None) -> list[str]:
        """Assignments of the intermediate values that these expressions need, in order."""
        show = show or self.show_prior
        wanted = set().union(*(e.free_symbols for e in uses))
        for symbol, value in reversed(self.definitions.items()):
            wanted |= value.free_symbols if symbol in wanted else set()
        return [f"{self.name(s)} = {show(e)}" for s, e in self.definitions.items() if s in wanted]

    def checks(self, conditions: Iterable[Expr], show: Printer) -> list[Check]:
        def words(c: Expr) -> str:
            return condition_text(c.replace(LeftoverOf, lambda _: Symbol("the residual")))

        return [Check(show.condition(c), words(c), c) for c in conditions if c != 1]

    def membership(self, domains: Mapping[Symbol, Domain], show: Printer) -> list[Check]:
        """Checks that each symbol is in its domain."""
        found = []
        for symbol, domain in domains.items():
            name, size = show(symbol), self.labels.get(symbol, sp.S.One)
            if domain.array:
                tests = [test.format(name, show(size)) for test in _ARRAY_TESTS[domain.array]]
            elif domain.members is not None and not _is_range(domain):
                tests = [f"np.isin({name}, {show.tuple(domain.members)})"]
            else:
                tests = [show.condition(c) for c in domain.conditions(symbol)]
                if domain.integer and domain.low.is_nonnegative:
                    tests = [
                        f"rt.is_count({name})",
                        *tests[domain.low == 0 and domain.low_closed :],
                    ]
                elif domain.integer:
                    tests.append(f"rt.is_whole({name})")
            if tests:
                uses = sp.Tuple(symbol, size, *(() if domain.array else (domain.low, domain.high)))
                found.append(Check(conjunction(tests), domain_text(symbol, domain), uses))
        return found


def _is_range(domain: Domain) -> bool:
    return domain.integer and len(domain.members or ()) == domain.high - domain.low + 1


def conjunction(tests: Sequence[str]) -> str:
    if len(tests) < 2:
        return "".join(tests)
    # Only a comparison binds more loosely than &.
    loose = (isinstance(ast.parse(test, mode="eval").body, ast.Compare) for test in tests)
    return " & ".join(
        f"({test})" if wrap else test for test, wrap in zip(tests, loose, strict=True)
    )
