"""A use of a named density: its generic formula, with the arguments bound."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache

import sympy as sp
from sympy import Expr, Symbol

from conjsym.algebra import arrays
from conjsym.algebra.text import ARRAY_WORDS
from conjsym.errors import SpecError
from conjsym.language.densities import DENSITIES, Argument, Density, find_density
from conjsym.language.expressions import CONSTANTS, DensityReader, Reader, suggestion
from conjsym.language.notation.aliases import LIKE_A_VARIANCE, factors_of, is_square
from conjsym.language.notation.reading import parse_formula
from conjsym.language.syntax import Node


@dataclass(frozen=True)
class Binding:
    argument: Argument
    value: Expr
    node: Node


@dataclass(frozen=True)
class Use:
    density: Density
    subject: Symbol
    bindings: tuple[Binding, ...]
    node: Node

    @property
    def formula(self) -> Expr:
        """The density, times the brackets of its support."""
        values = CONSTANTS | {b.argument.name: b.value for b in self.bindings} | {"x": self.subject}
        for binding in (b for b in self.bindings if b.argument.kind == "matrix"):
            values[binding.argument.name] = arrays.AsMatrix(binding.value, self.subject)
        try:
            for argument in (b.argument for b in self.bindings if b.argument.replaces):
                values[argument.replaces] = Reader(values).read(_tree(argument.formula))
            reader = DensityReader(values)
            formula = reader.read(_tree(self.density.formula))
            # A number stands for a vector of equal entries, as in dirichlet(1).
            formula = formula.replace(
                lambda e: isinstance(e, arrays.Summed) and not e.has(self.subject),
                lambda total: arrays.SummedAlong(total.args[0], self.subject),
            )
            return formula * reader.read(_tree(self.density.support or "1"))
        except SpecError as error:
            message = f"with these arguments, {error.message.replace('this', 'the density', 1)}"
            raise self.node.fail(message.replace("density number", "density")) from None

    def with_free_arguments(self, parameters: Iterable[Symbol]) -> "Use":
        """The family: each argument a new symbol, times any parameters that it was made of."""
        bindings = []
        for binding in self.bindings:
            free = sp.Dummy(
                binding.argument.name, real=True, positive=binding.argument.kind != "real" or None
            )
            if binding.argument.kind in ARRAY_WORDS:
                bindings.append(binding)
                continue
            moving = (
                binding.value.as_independent(*parameters)[1]
                if binding.value.has(*parameters)
                else 1
            )
            share = free / (1 + free) if binding.argument.kind == "probability" else free
            bindings.append(replace(binding, value=share * moving))
        return replace(self, bindings=tuple(bindings))

    @property
    def conventions(self) -> list[tuple[Expr, str]]:
        conventions = [(b.value, f"is {b.argument.meaning}") for b in self.bindings]
        if self.density.convention:
            conventions.append((self.subject, self.density.convention))
        return conventions


@cache
def _tree(formula: str) -> Node:
    return parse_formula(formula)


def read_use(
    name: Node, subjects: tuple[Node, ...], given: tuple[Node, ...], reader: Reader, whole: Node
) -> Use:
    density = find_density(name.text)
    if density is None:
        hint = suggestion(name.text, [each.name for each in DENSITIES])
        raise name.fail(
            f"there is no density {name.text!r}",
            hint or "`conjsym list` shows the names. For your own, write p(x|theta) = ...",
        )
    if len(subjects) != 1 or subjects[0].kind != "name" or not reader.read(subjects[0]).is_Symbol:
        place = subjects[0] if len(subjects) == 1 else whole
        raise place.fail(
            f"{density.name} describes one observed symbol",
            f"Write {density.signature}, with a name for the data.",
        )
    bindings = tuple(
        Binding(argument, _as_kind(reader.read(node), argument), node)
        for argument, node in _assign(density, given, whole)
    )
    use = Use(density, reader.read(subjects[0]), bindings, whole)
    for binding in bindings:
        if binding.value.has(use.subject):
            raise binding.node.fail(
                f"{use.subject} is the data, so it cannot be in its own density's arguments"
            )
        if binding.value in (sp.oo, -sp.oo):
            raise binding.node.fail("an argument must be finite")
        if binding.node in given and "standard deviation" in binding.argument.meaning:
            _refuse_variance(binding)
    return use


def _as_kind(value: Expr, argument: Argument) -> Expr:
    """Where a vector belongs, dot(A, b) is a matrix times a vector."""
    dots = (term for term in sp.Add.make_args(value) if isinstance(term, arrays.Dot))
    products = {dot: arrays.Apply(*dot.args) for dot in dots if argument.kind == "vector"}
    return (
        sp.Add(*(products.get(term, term) for term in value.args))
        if value.is_Add and products
        else products.get(value, value)
    )


def _assign(density: Density, given: tuple[Node, ...], whole: Node) -> list[tuple[Argument, Node]]:
    """Keywords claim their places, and the positional arguments fill the rest in order."""
    options = {n: a for a in density.arguments + density.keywords for n in (a.name, *a.synonyms)}
    claimed: dict[str, tuple[Argument, Node]] = {}
    for node in (node for node in given if node.kind == "keyword"):
        keyword, value = node.parts
        argument = options.get(keyword.text.lower())
        if argument is None:
            hint = f"{suggestion(keyword.text, options)} It takes {', '.join(options)}.".strip()
            raise keyword.fail(f"{density.name} has no keyword {keyword.text!r}", hint)
        place = argument.replaces or argument.name
        if place in claimed:
            raise node.fail(f"the {place} of {density.name} is given twice", "Keep one of them.")
        claimed[place] = argument, value
    if len(given) != len(density.arguments):
        count = len(density.arguments)
        raise whole.fail(
            f"{density.name} takes {count} argument{'s' * (count > 1)}, not {len(given)}",
            f"Write {density.signature}.",
        )
    positional = (node for node in given if node.kind != "keyword")
    return [claimed.get(a.name) or (a, next(positional)) for a in density.arguments]


def _refuse_variance(binding: Binding) -> None:
    """Textbooks write normal(mu, sigma^2) for the variance; software reads an sd there."""
    node = binding.node
    if any(is_square(f) or LIKE_A_VARIANCE.fullmatch(f.text) for f in factors_of(node)):
        raise node.ask(
            "this looks like a variance, but the place is the standard deviation's",
            node.wrapped("var="),
            node.wrapped("sd="),
        )
