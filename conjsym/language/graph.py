"""A model as it was written: variables, and the factors of their joint density."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

import sympy as sp
from sympy import Expr, Symbol

from conjsym.algebra.space import Domain
from conjsym.errors import Edit, Span, SpecError
from conjsym.language.indices import Indices
from conjsym.language.named import Use
from conjsym.language.syntax import Node

Form = Literal["named", "density", "propto", "likelihood"]
FLAGS = ("censored", "left_censored", "event")  # the roles that say which rows are censored


@dataclass
class Factor:
    """One clause's density: of its subjects, given the other symbols in its formula."""

    node: Node
    subjects: list[Symbol]
    formula: Expr = sp.S.One
    uses: list[Use] = field(default_factory=list)  # the named densities in it


@dataclass
class PriorFactor(Factor):
    base: str = ""  # "natural" or "jeffreys", in place of a formula
    normalized: bool = True
    # The formula with a token in place of each named density, which shows a mixture's terms.
    outline: Expr = sp.S.One
    terms: list[Expr] = field(default_factory=list)  # the outline's, in the order written
    tokens: dict[Use, Symbol] = field(default_factory=dict)


@dataclass
class FactorGraph:
    """In plain real symbols, before any domain is solved. A factor is joined to those it holds."""

    text: str
    variables: dict[Symbol, Span] = field(default_factory=dict)  # each where it is first seen
    factors: list[Factor] = field(default_factory=list)
    form: Form = "named"
    roles: dict[Symbol, str] = field(default_factory=dict)
    arrays: dict[Symbol, str] = field(default_factory=dict)
    kinds: dict[Symbol, Domain] = field(default_factory=dict)
    conditions: dict[Expr, Node] = field(default_factory=dict)
    lets: dict[Symbol, Expr] = field(default_factory=dict)
    listed: list[Symbol] | None = None  # right of the bar, where the formula has a head
    indices: Indices = field(default_factory=Indices)  # which the formulas are without
    has_levels: bool = False

    @property
    def names(self) -> set[str]:
        return {symbol.name for symbol in self.variables}

    @property
    def likelihoods(self) -> list[Factor]:
        return [factor for factor in self.factors if not isinstance(factor, PriorFactor)]

    @property
    def priors(self) -> list[PriorFactor]:
        return [factor for factor in self.factors if isinstance(factor, PriorFactor)]

    @property
    def data(self) -> list[Symbol]:
        return [subject for factor in self.likelihoods for subject in factor.subjects]

    @property
    def formula(self) -> Expr:
        """The likelihood."""
        return sp.Mul(*(factor.formula for factor in self.likelihoods))

    @property
    def span(self) -> Span:
        return self.likelihoods[0].node.span

    @property
    def uses(self) -> list[Use]:
        return [use for factor in self.likelihoods for use in factor.uses]

    @property
    def all_uses(self) -> list[Use]:
        return [use for factor in self.factors for use in factor.uses]

    @property
    def in_likelihood(self) -> set[Symbol]:
        """The variables that its formula, its densities' arguments or its support hold."""
        data = self.data
        return set().union(
            *(factor.formula.free_symbols for factor in self.likelihoods),
            *(binding.value.free_symbols for use in self.uses for binding in use.bindings),
            *(c.free_symbols for c in self.conditions if c.has(*data)),
        )

    @property
    def parameters(self) -> list[Symbol]:
        unknown = self.in_likelihood.union(*(prior.subjects for prior in self.priors))
        unknown -= {*self.data, *self.roles, *self.lets}
        return [variable for variable in self.variables if variable in unknown]

    @property
    def has_all_priors(self) -> bool:
        """Whether every unknown has a prior that is a density or a formula."""
        stated = {subject for prior in self.priors if not prior.base for subject in prior.subjects}
        return stated.issuperset(self.parameters)

    def hyperparameters(self, prior: PriorFactor) -> list[Symbol]:
        """The variables of a prior that the likelihood does not hold."""
        others = self.in_likelihood | {*self.data, *self.lets, *prior.subjects}
        return [v for v in self.variables if v in prior.formula.free_symbols - others]

    @property
    def flags(self) -> list[Symbol]:
        return self.having(*FLAGS)

    def having(self, *roles: str) -> list[Symbol]:
        return [s for s in self.variables if self.roles.get(s) in roles]

    def fail(self, culprit: Symbol, message: str, hint: str = "", *mends: list[Edit]) -> SpecError:
        return SpecError(message, self.variables.get(culprit, self.span), hint, mends)

    def adding(self, clause: str) -> list[Edit]:
        return [((0, len(self.text)), with_clauses(self.text, clause))]

    def removing(self, name: Symbol) -> list[Edit]:
        """It from the head's list, and each clause that is about it alone."""
        clauses, edits = list(self.indices.mentions), []
        for before, clause in zip([None, *clauses], clauses, strict=False):
            names = [node for node in clause.walk() if node.kind in ("name", "NAME")]
            if before and {node.text for node in names} == {name.name}:
                edits.append(((before.span[1], clause.span[1]), ""))
            for listed in (
                node.parts for node in clause.walk() if node.kind in ("arguments", "names")
            ):
                for first, second in pairwise(listed):
                    if name.name == second.text:
                        edits.append(((first.span[1], second.span[1]), ""))
                    elif name.name == first.text and first is listed[0]:
                        edits.append(((first.span[0], second.span[0]), ""))
        return edits


def with_clauses(text: str, *clauses: str) -> str:
    text = text.strip().rstrip(";,.")
    return ("\n" if "\n" in text or "#" in text else "; ").join([text, *filter(None, clauses)])
