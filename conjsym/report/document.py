"""A document, apart from any format. Plain strings in it are text, never markup."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import sympy as sp
from sympy import Expr, Symbol

from conjsym.algebra.arrays import rank_of, size_of
from conjsym.algebra.space import Domain
from conjsym.report.tidy import tidied


class Call(Expr):
    """A named function that is only displayed: p(x | theta), K(n, y)."""

    is_commutative = True

    @classmethod
    def of(cls, name: str | Expr, arguments: Iterable[Expr], given: Iterable[Expr] = ()) -> "Call":
        head = Symbol(name) if isinstance(name, str) else name
        return cls(head, sp.Tuple(*arguments), sp.Tuple(*given))


class OverRows(Expr):
    """The sum, product, max or min of a function over the rows: kind, function, row count."""

    is_commutative = is_open_ended = True

    @property
    def array_rank(self) -> int:
        return rank_of(self.args[1])

    @property
    def array_size(self) -> Expr | None:
        return size_of(self.args[1])

    @classmethod
    def of(cls, kind: str, function: Expr, count: Expr) -> "OverRows":
        return cls(sp.core.symbol.Str(kind), function, count)


class InOrder(Expr):
    """A sum whose terms, and the sums inside them, stay as they are given."""

    is_commutative = True


class Times(Expr):
    """A product whose factors stay apart, and in the order given."""

    is_commutative = True

    @property
    def bracketed(self) -> list[bool]:
        """For each factor, whether it needs brackets."""
        return [
            f.is_Add or (i > 0 and f.could_extract_minus_sign()) for i, f in enumerate(self.args)
        ]


class Figure(sp.Dummy):
    """A number put in for a symbol, named by its digits. No two are equal, so none merge."""


class Integral(Expr):
    """An integral or sum that is only displayed: integrand, variable, low, high, whole numbers?"""

    is_commutative = is_open_ended = True

    @classmethod
    def of(cls, integrand: Expr, variable: Symbol, domain: Domain) -> "Integral":
        members = domain.members
        if members and not (domain.integer and domain.high - domain.low == len(members) - 1):
            return SumOverSet(integrand, variable, sp.Tuple(*members))
        return cls(integrand, variable, domain.low, domain.high, sp.Integer(domain.discrete))


class SumOverSet(Integral):
    """A sum over values that are no run of whole numbers: summand, variable, values."""


@dataclass(frozen=True)
class Named:
    """A distribution by name: Gamma(shape = 2, rate = 1)."""

    family: str
    arguments: tuple[tuple[str, Expr], ...]

    @property
    def labelled(self) -> list[tuple[str, Expr]]:
        """With no label on an argument whose own name says it."""
        return [
            ("" if value.is_Symbol and value.name.rstrip("'") == name else name, value)
            for name, value in self.arguments
        ]

    def xreplace(self, values: Mapping[Expr, Expr]) -> "Named":
        return Named(self.family, tuple((name, e.xreplace(values)) for name, e in self.arguments))


@dataclass(frozen=True)
class Within:
    symbol: Symbol
    domain: Domain


@dataclass(frozen=True)
class Condition:
    bracket: Expr


@dataclass(frozen=True)
class Relation:
    """Sides joined by one sign.

    "=" claims an identity, ":=" defines its left side, "=0" states an equation to solve, and
    "≈" holds to the digits shown. The others are "~", "->" and "propto".
    """

    sign: str
    sides: tuple[Expr | Named, ...]

    def xreplace(self, values: Mapping[Expr, Expr]) -> "Relation":
        return Relation(self.sign, tuple(side.xreplace(values) for side in self.sides))


@dataclass(frozen=True)
class Code:
    text: str


Inline: TypeAlias = str | Expr | Relation | Within | Condition | Named | Code


@dataclass(frozen=True)
class Paragraph:
    parts: tuple[Inline, ...]


@dataclass(frozen=True)
class Display:
    """Formulas, each on a line of its own."""

    lines: tuple[Relation, ...]


Block = Paragraph | Display


@dataclass(frozen=True)
class Section:
    title: str
    blocks: tuple[Block, ...]
    rests_on: tuple[str, ...] = ()  # the titles of earlier sections


@dataclass(frozen=True)
class Document:
    title: str
    source: str  # the model as it was typed
    sections: tuple[Section, ...]
    numbered: bool = False
    symbols: tuple[Symbol, ...] = ()  # the user's
    columns: tuple[Symbol, ...] = ()  # those of them that differ from row to row
    is_brief: bool = False  # then it is set close, to fit one sheet


def shows(*lines: Relation) -> Display:
    return Display(lines)


def equal(*sides: Expr) -> Relation:
    """A chain of equalities, less any side that repeats the one before it."""
    sides = tuple(map(tidied, sides))
    kept = [side for i, side in enumerate(sides) if i == 0 or side != sides[i - 1]]
    return Relation("=", tuple(kept))


def define(name: Expr, *values: Expr) -> Relation:
    return Relation(":=", equal(name, *values).sides)


def formulas_of(blocks: Iterable[Block]) -> Iterator[Expr]:
    """Each side and argument of the displayed lines."""
    for line in (line for block in blocks if isinstance(block, Display) for line in block.lines):
        for side in line.sides:
            yield from (e for _, e in side.arguments) if isinstance(side, Named) else [side]
