"""Statements, full conditionals and sums over plates, as they stand on the page."""

from collections.abc import Iterable

import sympy as sp
from sympy import Expr, Symbol

from conjsym.algebra import functions as fn
from conjsym.algebra.arrays import OneHot, Product
from conjsym.algebra.expand import gather
from conjsym.algebra.plates import Over, Route, SummedOut, place_of
from conjsym.algebra.space import Domain
from conjsym.hierarchy.analysis import Hierarchy
from conjsym.hierarchy.conditionals import Conditional, without_constants
from conjsym.integrals.total import exponentiate
from conjsym.language.network import Statement
from conjsym.report.document import Block, Call, Integral, Named, Relation, Times, define, shows
from conjsym.report.notation.laws import in_words, named
from conjsym.report.prose import Phrase, joined, phrase, say
from conjsym.report.tidy import tidied

REST = Symbol("rest")
_LOGARITHMS = sp.log, fn.LogGamma, fn.LogRising, SummedOut


def family_of(law: Conditional) -> str | None:
    if law.values == (0, 1) and not law.variable.categories:
        return "Bernoulli"
    if law.link:
        return named(law.link)[1].family
    return "Categorical" if law.variable.categories else None


class PlateNotation:
    """Counts, means, spreads and precisions keep their names. Other sums are written out."""

    def __init__(self, hierarchy: Hierarchy) -> None:
        self.hierarchy, self.network, self.sums = hierarchy, hierarchy.network, hierarchy.sums
        self.mentioned: dict[Symbol, Expr] = {}
        self._defined: set[Symbol] = set()

    def shown(self, e: Expr) -> Expr:
        written = {}
        for symbol in sp.ordered(e.free_symbols):
            if (value := self.sums.definitions.get(place_of(symbol).variable)) is None:
                continue
            is_sum = isinstance(value, Over) and value.kind == "sum" and value.function != 1
            if is_sum or isinstance(value, SummedOut):
                written[symbol] = self.shown(value)
            elif symbol not in self._defined:
                self.mentioned[symbol] = self.shown(value)
        return tidied(e.xreplace(written))

    def definitions(self) -> list[Block]:
        """Of the names that have been shown since the last time."""
        new, self.mentioned = self.mentioned, {}
        self._defined.update(new)
        counts = {s: v.route for s, v in new.items() if isinstance(v, Over) and v.function == 1}
        lines = [define(symbol, value) for symbol, value in new.items() if symbol not in counts]
        words = joined(_count(symbol, route) for symbol, route in counts.items())
        blocks: list[Block] = [say("where"), shows(*lines)] if lines else []
        return blocks + [
            say("{first} {words}.", first="and" if lines else "where", words=words)
        ] * bool(words)

    def product(self, logs: Expr) -> Expr:
        return _antilog(self.shown(logs))

    def product_over_plates(self, logs: Expr) -> Expr:
        """With each sum of logarithms over a plate as a product."""
        by_route: dict[Route | None, Expr] = {}
        for term in sp.Add.make_args(self.shown(logs)):
            route, totals = None, [f for f in sp.Mul.make_args(term) if isinstance(f, Over)]
            if len(totals) == 1 and totals[0].kind == "sum" and totals[0].has(*_LOGARITHMS):
                route, term = totals[0].route, term / totals[0] * totals[0].function
            by_route[route] = by_route.get(route, 0) + term
        single = by_route.pop(None, sp.S.Zero)
        products = [Over.of("prod", _antilog(e), route) for route, e in by_route.items() if route]
        return in_order([_antilog(single)] * (single != 0 or not products) + products)

    def members(self, names: Iterable[str]) -> list[Symbol]:
        return [self.network.variables[name].member for name in names]

    def factor(self, statement: Statement) -> Expr:
        """p(y[i] | theta[g[i]], sigma)."""
        if not statement.subjects:
            return sp.Mul(*statement.conditions)
        held = sp.Tuple(statement.log_density, *statement.conditions).free_symbols
        order = list(self.network.variables)
        stated = {v.name for v in self.network.having("observed", "unknown")} - {
            *statement.subjects
        }
        given = (s for s in held if place_of(s).variable in stated)
        given_in_order = sorted(given, key=lambda s: order.index(place_of(s).variable))
        return Call.of("p", self.members(statement.subjects), given_in_order)

    def statement(self, statement: Statement) -> Relation:
        model = statement.model
        if statement.density and not (model and model.censoring):
            family = statement.density.title().replace("_", "")
            arguments = tuple((name, tidied(value)) for name, value in statement.arguments)
            law = Named("Truncated" * statement.is_cut + family, arguments)
            return Relation("~", (*self.members(statement.subjects), law))
        density = self.product(statement.log_density) * sp.Mul(*statement.conditions)
        sign = ":=" if statement.log_total == 0 else "propto"
        return Relation(sign, (self.factor(statement), density))

    def kernel(self, law: Conditional) -> Expr:
        return self.product_over_plates(without_constants(law, self.sums))

    def proportional(self, law: Conditional, *earlier: Expr) -> Relation:
        own = law.variable.domain
        ends = law.domain.conditions(law.variable.member) if law.domain != own else []
        inside = [self.shown(end) for end in ends if end not in own.conditions(law.variable.member)]
        head = Call.of("p", [law.variable.member], [REST])
        return Relation("propto", (head, *earlier, self.kernel(law) * sp.Mul(*inside)))

    def conditional(self, law: Conditional) -> Relation:
        if not law.link:
            return self.proportional(law)
        variable, family = named(law.link)
        arguments = tuple((name, self.shown(sp.S(value))) for name, value in family.arguments)
        subject = Call.of("", [self.shown(variable)], [REST])
        return Relation("~", (subject, Named(family.family, arguments)))

    def why_unnamed(self, law: Conditional) -> Phrase:
        """Empty where it has a name."""
        member, kernel = law.variable.member, without_constants(law, self.sums)
        if law.link:
            return []
        if law.values:
            family = family_of(law)
            words = (
                "The law of {x} is {family}: each"
                if family
                else "{x} has finitely many values: each"
            )
            return phrase(
                words + " value is weighed by this product.",
                x=member,
                family=in_words(family) or "",
            )
        functions = gather(
            kernel, self.sums.holders(kernel, law.variable.name), self.sums.space(kernel)
        )
        return phrase(
            "The law of {x} has no name: the table has no integral whose exponent {has} {terms}.",
            has="combines" if len(functions) > 1 else "is a multiple of",
            x=member,
            terms=joined([self.shown(f) for f in sp.ordered(functions)] or [sp.S.Zero]),
        )


def _antilog(logs: Expr) -> Expr:
    logs = logs.replace(fn.LogRising, lambda a, k: fn.LogGamma(a + k) - fn.LogGamma(a))
    product = exponentiate(logs.replace(SummedOut, _log_of_sum))
    return product.replace(Product, _as_entry)


def _as_entry(entries: Expr) -> Expr:
    """The product of w^onehot(z[i]) is w[z[i]]."""
    vector, hot = entries.as_base_exp()
    if isinstance(hot, OneHot) and vector.is_Symbol and not place_of(vector).plate:
        if hot.args[0].is_Symbol:
            return Symbol(f"{vector}[{hot.args[0]}]", positive=True)
    return Product(entries)


def _log_of_sum(terms: Expr, variable: Symbol, low: Expr, high: Expr) -> Expr:
    return sp.log(Integral.of(exponentiate(terms), variable, Domain(low, high, integer=True)))


def over(kind: str, e: Expr, route: Route) -> Expr:
    return e if route.plate == route.target else Over.of(kind, e, route)


def in_order(factors: list[Expr]) -> Expr:
    return factors[0] if len(factors) == 1 else Times(*factors)


def _count(symbol: Symbol, route: Route) -> Phrase:
    words = phrase("{n} is the number of values of {i}", n=symbol, i=Symbol(route.plate))
    if not route.path:
        return words
    return words + phrase(
        " with {group}", group=Relation("=0", (route.group, Symbol(route.target)))
    )
