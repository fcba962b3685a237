"""Sort a model's clauses by what they say, and give every symbol its role."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

import sympy as sp
from sympy import Expr, Symbol

from conjsym import limits
from conjsym.algebra import functions as fn
from conjsym.algebra.space import Domain
from conjsym.algebra.text import listing
from conjsym.errors import Span, SpecError
from conjsym.language.densities import find_density
from conjsym.language.expressions import (
    CONSTANTS,
    Reader,
    compare,
    is_density_call,
    suggestion,
    symbol,
)
from conjsym.language.named import Use, read_use
from conjsym.language.prior_clauses import PriorClause, is_prior, read_prior_clause
from conjsym.language.syntax import Node

Form = Literal["named", "density", "propto", "likelihood"]
_ROLES = ("known", "covariate", "censored", "event")
_ARRAYS = ("vector", "positive_vector", "count_vector", "simplex", "unit_vector", "matrix")
_EXAMPLE = "Write poisson(x|lam), or a formula: p(x|t) = t*exp(-t*x); x > 0; t > 0."


@dataclass
class Statement:
    """What the clauses say, in plain real symbols."""

    formula: Expr = sp.S.One
    form: Form = "named"
    span: Span = (0, 0)
    uses: list[Use] = field(default_factory=list)
    data: list[Symbol] = field(default_factory=list)
    parameters: list[Symbol] = field(default_factory=list)
    roles: dict[Symbol, str] = field(default_factory=dict)
    arrays: dict[Symbol, str] = field(default_factory=dict)
    kinds: dict[Symbol, Domain] = field(default_factory=dict)
    conditions: dict[Expr, Node] = field(default_factory=dict)
    lets: dict[Symbol, Expr] = field(default_factory=dict)
    first_seen: dict[Symbol, Span] = field(default_factory=dict)

    priors: list[PriorClause] = field(default_factory=list)

    @property
    def all_uses(self) -> list[Use]:
        return self.uses + [use for prior in self.priors for use in prior.uses]

    def having(self, *roles: str) -> list[Symbol]:
        return [s for s in self.first_seen if self.roles.get(s) in roles]

    def fail(self, culprit: Symbol, message: str, hint: str = "") -> SpecError:
        return SpecError(message, self.first_seen.get(culprit, self.span), hint)


def read_statement(clauses: list[Node]) -> Statement:
    return _Clauses(clauses).statement


class _Clauses:
    def __init__(self, clauses: list[Node]) -> None:
        self.statement = said = Statement()
        self._listed: list[Symbol] | None = None
        self._whole: list[Symbol] = []  # the ends of ranges, which are integers too
        bases = [c.parts[1] for c in clauses if c.kind == "follows" and c.parts[1].kind == "name"]
        names = [n for c in clauses for n in c.walk() if n.kind == "name" and n not in bases]
        claimed = {n.text for n in names if _claims(n, clauses)} - {"inf", "∞"}
        self._bound = {name: value for name, value in CONSTANTS.items() if name not in claimed}
        self._plain, self._reader = Reader(self._bound), Reader(self._bound, self._density)
        for name in names:
            if name.text not in self._bound:
                said.first_seen.setdefault(symbol(name.text), name.span)
        if len(said.first_seen) > limits.SYMBOLS:
            raise SpecError(f"the model has more than the limit of {limits.SYMBOLS} symbols")
        likelihoods = [c for c in clauses if c.kind in ("bare", "follows", "equals", "propto")]
        for clause in clauses:
            if clause not in likelihoods:
                getattr(self, f"_{clause.kind}")(clause, *clause.parts)
        priors = [clause for clause in likelihoods if is_prior(clause, likelihoods)]
        likelihoods = [clause for clause in likelihoods if clause not in priors]
        if not likelihoods:
            raise SpecError(
                "the model has no likelihood", clauses[0].span if clauses else None, _EXAMPLE
            )
        said.span = likelihoods[0].span
        for clause in likelihoods:
            self._likelihood(clause, *clause.parts)
        said.priors = [read_prior_clause(clause, self._bound) for clause in priors]
        self._assign_roles()

    def _density(self, call: Node) -> Expr:
        name, subjects, _, arguments = call.parts
        return self._use(read_use(name, subjects.parts, arguments.parts, self._plain, call))

    def _use(self, use: Use) -> Expr:
        self.statement.uses.append(use)
        return use.formula

    def _likelihood(self, clause: Node, left: Node, right: Node | None = None) -> None:
        said, before = self.statement, len(self.statement.uses)
        if right is None:
            formula = self._reader.read(left)
        elif clause.kind == "follows":
            if right.kind != "call" or is_density_call(right):
                raise right.fail("expected a named density after ~", "Write x ~ poisson(lam).")
            name, arguments = right.parts[:2]
            formula = self._use(read_use(name, left.parts, arguments.parts, self._plain, clause))
        else:
            formula = self._reader.read(right)
        subjects = list(dict.fromkeys(use.subject for use in said.uses[before:]))
        if clause.kind in ("equals", "propto"):
            subjects = self._head(clause, left, subjects)
        elif not subjects:
            raise left.fail(
                "this formula does not say which symbol is the data",
                "Put a head before it, with the data left of the bar: p(x|theta) = ...",
            )
        for subject in subjects:
            if subject in said.data:
                raise clause.fail(f"{subject} already has a density", "Keep one of the two.")
        said.data += subjects
        said.formula *= formula

    def _head(self, clause: Node, head: Node, subjects: list[Symbol]) -> list[Symbol]:
        if head.kind == "name":
            raise clause.fail(
                f"{head.text} cannot be set here",
                f"Write its value in the formula, or declare `known {head.text}`. A density needs "
                "a head such as p(x|theta), and a derived quantity needs `let`.",
            )
        if not is_density_call(head):
            raise head.fail(
                "a formula's head says which symbols are data and which are parameters",
                "Put the data left of a bar: p(x|theta) = ...",
            )
        if self.statement.data:
            raise clause.fail(
                "a formula must be the only likelihood", "Multiply the two in one clause."
            )
        name, data, _, given = head.parts
        if not data.parts:
            raise head.fail("the head names no data", "Write p(x|theta) = ...")
        listed: list[Symbol] = []
        for node in data.parts + given.parts:
            if node.kind != "name" or node.text in self._bound or symbol(node.text) in listed:
                raise node.fail("the head lists each symbol once, by name", "Write p(x|a,b) = ...")
            listed.append(symbol(node.text))
        if stray := [subject for subject in subjects if subject not in listed[: len(data.parts)]]:
            raise head.fail(f"{stray[0]} has a density but is not listed as data")
        self._listed = listed[len(data.parts) :]
        is_density: Form = "density" if clause.kind == "equals" else "propto"
        self.statement.form = "likelihood" if name.text == "L" else is_density
        return listed[: len(data.parts)]

    def _declare(self, clause: Node, keyword: Node, names: Node) -> None:
        role = keyword.text.lower().removesuffix("s")
        if role not in _ROLES + _ARRAYS:
            raise keyword.fail(
                f"there is no declaration {keyword.text!r}",
                suggestion(role, _ROLES + _ARRAYS)
                or f"The declarations are {listing(list(_ROLES + _ARRAYS))}.",
            )
        for name in names.parts:
            self.statement.first_seen.setdefault(symbol(name.text), name.span)
            declared = self.statement.roles if role in _ROLES else self.statement.arrays
            if declared.setdefault(symbol(name.text), role) != role:
                raise name.fail(f"{name.text} is declared in two ways", "Keep one of them.")

    def _define(self, clause: Node, keyword: Node, name: Node, value: Node) -> None:
        if keyword.text != "let":
            raise clause.fail(
                "only `let` gives a name to a formula",
                f"For a constant, write `known {name.text}` and give its value to Prior.",
            )
        if symbol(name.text) in self.statement.lets:
            raise name.fail(f"{name.text} is defined twice", "Keep one of the two.")
        self.statement.first_seen.setdefault(symbol(name.text), name.span)
        self.statement.lets[symbol(name.text)] = self._plain.read(value).xreplace(
            self.statement.lets
        )

    def _chain(self, clause: Node, *parts: Node) -> None:
        if any(len(middle.parts) > 1 for middle in parts[2:-1:2]):
            raise clause.fail("this could be one chain or several", "Separate conditions with ';'.")
        for (left, right), operator in zip(pairwise(parts[::2]), parts[1::2], strict=True):
            for a in left.parts:
                for b in right.parts:
                    self._require(
                        compare(self._plain.read(a), operator, self._plain.read(b)), clause
                    )

    def _require(self, condition: Expr, clause: Node) -> None:
        if condition == 0:
            raise clause.fail("this condition can never hold")
        if condition != 1:
            self.statement.conditions[condition] = clause

    def _member(self, clause: Node, subjects: Node, values: Node) -> None:
        for node in subjects.parts:
            subject = self._plain.read(node)
            if not subject.is_Symbol:
                raise node.fail("only a symbol has a domain", "Write x in 0.. or x in {0, 1}.")
            if subject in self.statement.kinds:
                raise node.fail(f"{subject} already has a domain", "Keep one of the two.")
            if values.kind == "members":
                members = tuple(dict.fromkeys(map(self._plain.read, values.parts)))
                if not all(m.is_number and m.is_real for m in members):
                    raise values.fail("a finite domain lists numbers", "Write x in {-1, 0, 1}.")
                self.statement.kinds[subject] = Domain.of(*sorted(members))
                continue
            self.statement.kinds[subject] = Domain(integer=True)
            for end, side in ((values.parts[0], 1), (values.parts[2], -1)):
                bound = -side * sp.oo if end.kind == "absent" else self._plain.read(end)
                if bound.is_number and not bound.is_Integer and bound != -side * sp.oo:
                    raise end.fail("a range runs over whole numbers", "For reals, write 0 < x < 1.")
                if bound != -side * sp.oo:
                    self._require(fn.AtMost(*(bound, subject)[::side]), clause)
                if bound.is_Symbol and bound not in self.statement.roles:
                    self._whole.append(bound)

    def _assign_roles(self) -> None:
        said = self.statement
        for bound in self._whole:
            said.kinds.setdefault(bound, Domain(integer=True))
        used = said.formula.free_symbols.union(
            *(b.value.free_symbols for use in said.uses for b in use.bindings),
            *(c.free_symbols for c in said.conditions if c.has(*said.data)),
        )
        for use in said.uses:
            for binding in (b for b in use.bindings if b.argument.kind == "size"):
                for size in binding.value.free_symbols - {*said.data, *(self._listed or [])}:
                    said.roles.setdefault(size, "covariate")
        # A prior's own symbols are constants of the model, whose values a Prior holds.
        own = (
            set().union(
                *(prior.formula.free_symbols - {*prior.parameters} for prior in said.priors)
            )
            - used
        )
        own -= {*said.data, *said.lets}
        for each in own:
            said.roles.setdefault(each, "known")
        self._check_priors(used - {*said.data, *said.roles})
        for each in said.first_seen:
            self._check_role(each, each in used | own)
        taken = {*said.data, *said.roles, *said.lets}
        said.parameters = [s for s in said.first_seen if s in used and s not in taken]
        for prior in said.priors:
            prior.symbols = [s for s in said.first_seen if s in own and prior.formula.has(s)]
            prior.unknowns = said.parameters
        sizes = [b for use in said.uses for b in use.bindings if b.argument.kind == "size"]
        if not said.parameters and any(b.value.has(*said.having("covariate")) for b in sizes):
            raise sizes[0].node.fail(
                f"the model has no unknown parameter: {sizes[0].argument.meaning} is read as "
                "observed",
                "Check the order of the arguments. To make it the unknown, list it in a head: "
                "p(x|N) = binomial(x|N, 0.3); N in 1..",
            )
        if not said.parameters:
            raise SpecError(
                "the model has no unknown parameter",
                said.span,
                "Leave a symbol in the density that is not declared known, as in poisson(x|lam).",
            )
        for name, value in said.lets.items():
            if not value.has(*said.parameters) or value.free_symbols - {
                *said.parameters,
                *said.having("known"),
            }:
                raise said.fail(
                    name, f"`let {name}` must be a function of the parameters and known constants"
                )

    def _check_priors(self, parameters: set[Symbol]) -> None:
        said, seen = self.statement, set()
        for prior in said.priors:
            for each in prior.parameters:
                if each not in parameters:
                    names = sorted(parameter.name for parameter in parameters)
                    hint = (
                        suggestion(each.name, names)
                        or "If it is observed, multiply the densities with *."
                    )
                    raise prior.node.fail(
                        f"{each} has a prior, but is not a parameter of the likelihood", hint
                    )
                if each in seen:
                    raise prior.node.fail(
                        f"{each} has two priors", "Keep one, or mix them: p(t) = w*... + (1-w)*..."
                    )
                seen.add(each)
            if rows := prior.formula.free_symbols & {*said.data, *said.having("covariate")}:
                raise prior.node.fail(
                    f"a prior cannot depend on {min(rows, key=str)}, which is observed"
                )

    def _check_role(self, each: Symbol, used: bool) -> None:
        said, role = self.statement, self.statement.roles.get(each)
        if each in said.data:
            if role or each in said.lets:
                raise said.fail(
                    each, f"{each} is the data, so it cannot be declared {role or 'by let'}"
                )
        elif each in said.lets or role in ("censored", "event"):
            if used:
                raise said.fail(
                    each,
                    f"{each} is declared by `{role or 'let'}`, so it cannot be in the density",
                    "Write the density without it.",
                )
        elif not used:
            others = [
                *(c.free_symbols for c in said.conditions if len(c.free_symbols) > 1),
                *(v.free_symbols for v in said.lets.values()),
            ]
            if not (role == "known" and any(each in symbols for symbols in others)):
                names = [s.name for s in said.formula.free_symbols]
                hint = suggestion(each.name, sorted(names)) or "Remove it, or use it."
                raise said.fail(each, f"{each} does not appear in the density", hint)
        elif role is None and self._listed is not None and each not in self._listed:
            hint = f"List it right of the bar, or declare `known {each}` or `covariate {each}`."
            hint = "For the constant, write exp(...). " * (each.name == "e") + hint
            if len(each.name) > 1 and {*map(symbol, each.name)} <= {*said.data, *self._listed}:
                hint = f"For a product, write {'*'.join(each.name)}."
            raise said.fail(each, f"{each} is not declared", hint)
        elif role is None and each.name == "e" and self._listed is None and said.formula.has(each):
            if any(
                power.base == each and not power.exp.is_number
                for power in said.formula.atoms(sp.Pow)
            ):
                raise said.fail(
                    each, "e is a symbol here, not the constant", "Write exp(...), or rename it."
                )


def _claims(name: Node, clauses: list[Node]) -> bool:
    """Whether `pi` is the model's own symbol: listed in a head, given a domain, or an argument."""
    if name.text not in CONSTANTS:
        return False
    for clause in clauses:
        if clause.kind == "chain" and len(clause.parts) == 5:
            places = clause.parts[2].parts
        elif clause.kind in ("equals", "propto") and is_density_call(clause.parts[0]):
            places = clause.parts[0].parts[3].parts
        elif clause.kind == "declare":
            places = clause.parts[1].parts
        else:
            calls = (n.parts for n in clause.walk() if n.kind == "call")
            places = tuple(
                arguments.parts[-1]
                for called, *_, arguments in (
                    [*c[:2]] if c[2].kind != "BAR" else [*c] for c in calls
                )
                if arguments.parts and (density := find_density(called.text))
                if density.arguments[-1].kind == "probability"
            )
        if any(place.text == name.text for place in places):
            return True
    return False
