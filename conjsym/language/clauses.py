"""Sort a model's clauses by what they say, into its graph of factors."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise, product

import sympy as sp
from sympy import Expr, Symbol

from conjsym import limits
from conjsym.algebra.space import Domain
from conjsym.algebra.text import listing
from conjsym.errors import Edit, SpecError
from conjsym.language.densities import find_density
from conjsym.language.expressions import (
    CONSTANTS,
    Reader,
    compare,
    is_density_call,
    suggestion,
    symbol,
)
from conjsym.language.graph import FLAGS, Factor, FactorGraph, Form
from conjsym.language.indices import without_indices
from conjsym.language.levels import has_levels, priors_among
from conjsym.language.named import Use, read_use
from conjsym.language.notation.plain import written
from conjsym.language.notation.reading import Reading, parse
from conjsym.language.prior_clauses import read_prior_clause, require_acyclic
from conjsym.language.roles import assign_roles
from conjsym.language.syntax import Node

_ROLES = ("known", "covariate", *FLAGS)
_ARRAYS = ("vector", "positive_vector", "count_vector", "simplex", "unit_vector", "matrix")
_CENSORING = (
    "`censored c` is for a true value above the recorded one, and `left_censored c` for one at or "
    "below it. For an interval, write the row's likelihood, as in "
    "L(a, b | lam) = exp(-lam*a) - exp(-lam*b)."
)
_SUBSCRIPTED = re.compile(r"(\w+)_([ijk])")
_EXAMPLE = "Write poisson(x|lam), or a formula: p(x|t) = t*exp(-t*x); x > 0; t > 0."


def read_graph(text: str) -> FactorGraph:
    return graph_of(parse(text), text)


def graph_of(reading: Reading, text: str) -> FactorGraph:
    graph = _Clauses(reading, text).graph
    _require_no_index_in_a_name(graph, reading)
    assign_roles(graph)
    require_acyclic(graph.priors)
    if graph.indices.indexed:
        from conjsym.language.plating import plating_of  # only indices need wait for NetworkX

        plating_of(graph)
    return graph


class _Clauses:
    def __init__(self, reading: Reading, text: str) -> None:
        clauses, indices = without_indices(reading.clauses)
        self.graph = graph = FactorGraph(text, indices=indices)
        self._uses: list[Use] = []  # of the clause that is being read
        self._whole: list[Symbol] = []  # the ends of ranges, which are integers too
        bases = [c.parts[1] for c in clauses if c.kind == "follows" and c.parts[1].kind == "name"]
        names = [n for c in clauses for n in c.walk() if n.kind == "name" and n not in bases]
        claimed = {place.text for c in clauses for place in _places_of_symbols(c)} - {"inf", "∞"}
        self._bound = {name: value for name, value in CONSTANTS.items() if name not in claimed}
        self._plain, self._reader = Reader(self._bound), Reader(self._bound, self._density)
        for name in names:
            if name.text not in self._bound:
                graph.variables.setdefault(symbol(name.text), name.span)
        for mention in indices.all_mentions:
            for index in mention.place.path:
                graph.variables.setdefault(symbol(index), mention.node.span)
        if len(graph.variables) > limits.SYMBOLS:
            raise SpecError(f"the model has more than the limit of {limits.SYMBOLS} symbols")
        likelihoods = [c for c in clauses if c.kind in ("bare", "follows", "equals", "propto")]
        readers: dict[str, Callable[..., None]] = {
            "declare": self._declare,
            "define": self._define,
            "chain": self._chain,
            "member": self._member,
        }
        for clause in clauses:
            if clause not in likelihoods:
                readers[clause.kind](clause, *clause.parts)
        priors = priors_among(likelihoods, indices)
        graph.has_levels = has_levels(likelihoods, priors, indices)
        likelihoods = [clause for clause in likelihoods if clause not in priors]
        if not likelihoods:
            require_acyclic([read_prior_clause(clause, self._bound) for clause in priors])
            raise SpecError(
                "the model has no likelihood", clauses[0].span if clauses else None, _EXAMPLE
            )
        for clause in likelihoods:
            self._likelihood(clause, *clause.parts)
        graph.factors += [read_prior_clause(clause, self._bound) for clause in priors]
        for end in self._whole:
            graph.kinds.setdefault(end, Domain(integer=True))

    def _density(self, call: Node) -> Expr:
        name, subjects, _, arguments = call.parts
        return self._use(read_use(name, subjects.parts, arguments.parts, self._plain, call))

    def _use(self, use: Use) -> Expr:
        self._uses.append(use)
        return use.formula

    def _likelihood(self, clause: Node, left: Node, right: Node | None = None) -> None:
        graph, self._uses = self.graph, []
        if right is None:
            formula = self._reader.read(left)
        elif clause.kind == "follows":
            if right.kind != "call" or is_density_call(right):
                raise right.fail("expected a named density after ~", "Write x ~ poisson(lam).")
            name, arguments = right.parts[:2]
            formula = self._use(read_use(name, left.parts, arguments.parts, self._plain, clause))
        else:
            formula = self._reader.read(right)
        subjects = list(dict.fromkeys(use.subject for use in self._uses))
        if clause.kind in ("equals", "propto"):
            subjects = self._head(clause, left, subjects)
        elif not subjects:
            raise left.fail(
                "this formula does not say which symbol is the data",
                "Put a head before it, with the data left of the bar: p(x|theta) = ...",
                *_with_a_head(left, formula),
            )
        for subject in subjects:
            if subject in graph.data:
                raise clause.fail(f"{subject} already has a density", "Keep one of the two.")
        graph.factors.append(Factor(clause, subjects, formula, self._uses))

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
        if self.graph.data:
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
        self.graph.listed = listed[len(data.parts) :]
        is_density: Form = "density" if clause.kind == "equals" else "propto"
        self.graph.form = "likelihood" if name.text == "L" else is_density
        return listed[: len(data.parts)]

    def _declare(self, clause: Node, keyword: Node, names: Node) -> None:
        role = keyword.text.lower().removesuffix("s").replace("right_censored", "censored")
        if role not in _ROLES + _ARRAYS and "cens" in role and not suggestion(role, ["censored"]):
            raise keyword.fail(f"there is no declaration {keyword.text!r}", _CENSORING)
        if role not in _ROLES + _ARRAYS:
            raise keyword.fail(
                f"there is no declaration {keyword.text!r}",
                suggestion(role, _ROLES + _ARRAYS)
                or f"The declarations are {listing([*_ROLES, 'observed', *_ARRAYS])}.",
            )
        for name in names.parts:
            self.graph.variables.setdefault(symbol(name.text), name.span)
            declared = self.graph.roles if role in _ROLES else self.graph.arrays
            if declared.setdefault(symbol(name.text), role) != role:
                raise name.fail(f"{name.text} is declared in two ways", "Keep one of them.")

    def _define(self, clause: Node, keyword: Node, name: Node, value: Node) -> None:
        if keyword.text != "let":
            raise clause.fail(
                "only `let` gives a name to a formula",
                f"For a constant, write `known {name.text}` and give its value to Prior.",
            )
        if symbol(name.text) in self.graph.lets:
            raise name.fail(f"{name.text} is defined twice", "Keep one of the two.")
        self.graph.variables.setdefault(symbol(name.text), name.span)
        self.graph.lets[symbol(name.text)] = self._plain.read(value).xreplace(self.graph.lets)

    def _chain(self, clause: Node, *parts: Node) -> None:
        if any(len(middle.parts) > 1 for middle in parts[2:-1:2]):
            raise _one_chain_or_several(clause)
        for (left, right), operator in zip(pairwise(parts[::2]), parts[1::2], strict=True):
            for a, b in product(left.parts, right.parts):
                self._require(compare(self._plain.read(a), operator, self._plain.read(b)), clause)

    def _require(self, condition: Expr, clause: Node) -> None:
        if condition == 0:
            raise clause.fail("this condition can never hold")
        if condition != 1:
            self.graph.conditions |= dict.fromkeys(sp.Mul.make_args(condition), clause)

    def _member(self, clause: Node, subjects: Node, values: Node) -> None:
        for node in subjects.parts:
            subject = self._plain.read(node)
            if not subject.is_Symbol:
                raise node.fail("only a symbol has a domain", "Write x in 0.. or x in {0, 1}.")
            if subject in self.graph.kinds:
                raise node.fail(f"{subject} already has a domain", "Keep one of the two.")
            if values.kind == "members":
                members = tuple(dict.fromkeys(map(self._plain.read, values.parts)))
                if not all(m.is_number and m.is_real for m in members):
                    raise values.fail("a finite domain lists numbers", "Write x in {-1, 0, 1}.")
                self.graph.kinds[subject] = Domain.of(*sorted(members))
                continue
            self.graph.kinds[subject] = Domain(integer=True)
            for end, side in ((values.parts[0], 1), (values.parts[2], -1)):
                bound = -side * sp.oo if end.kind == "absent" else self._plain.read(end)
                if bound.is_number and not bound.is_Integer and bound != -side * sp.oo:
                    raise end.fail("a range runs over whole numbers", "For reals, write 0 < x < 1.")
                if bound != -side * sp.oo:
                    low, high = (bound, subject)[::side]
                    self._require(compare(low, end.made("COMPARISON", text="<="), high), clause)
                if bound.is_Symbol and bound not in self.graph.roles:
                    self._whole.append(bound)


def _with_a_head(node: Node, formula: Expr) -> Iterator[list[Edit]]:
    names = sorted(each.name for each in formula.free_symbols)
    for datum in (name for name in "xykt" if name in names):
        yield node.wrapped(f"p({datum}|{','.join(n for n in names if n != datum)}) = ")


def _require_no_index_in_a_name(graph: FactorGraph, reading: Reading) -> None:
    """a_i is one symbol, which in a prior is seldom what was meant."""
    is_textbook = graph.has_levels or reading.plain != graph.text
    subjects = (subject for prior in graph.priors for subject in prior.subjects)
    for subject in (s for s in subjects if is_textbook and _SUBSCRIPTED.fullmatch(s.name)):
        nodes = (node for clause in reading.clauses for node in clause.walk())
        found = (
            (node.span, _SUBSCRIPTED.fullmatch(node.text)) for node in nodes if node.kind == "name"
        )
        raise graph.fail(
            subject,
            f"{subject} is one symbol, the same in every row",
            "Put an index in square brackets, or else drop the subscript.",
            [(span, f"{match[1]}[{match[2]}]") for span, match in found if match],
        )


def _one_chain_or_several(clause: Node) -> SpecError:
    words = "this could be one chain or several"
    if len(clause.parts) != 5 or any(len(end.parts) > 1 for end in clause.parts[::4]):
        return clause.fail(words, "Separate conditions with ';'.")
    [low], (*others, last), [high] = ([*map(written, part.parts)] for part in clause.parts[::2])
    first, second = (sign.text for sign in clause.parts[1::2])
    each = "; ".join(f"{low} {first} {name} {second} {high}" for name in (*others, last))
    apart = f"{low} {first} {', '.join(others)}; {last} {second} {high}"
    return clause.ask(words, [(clause.span, each)], [(clause.span, apart)])


def _places_of_symbols(clause: Node) -> Sequence[Node]:
    """Where `pi` is the model's own symbol: in a head, given a domain, or as a probability."""
    if clause.kind == "chain" and len(clause.parts) == 5:
        return clause.parts[2].parts
    if clause.kind in ("equals", "propto") and is_density_call(clause.parts[0]):
        return clause.parts[0].parts[3].parts
    if clause.kind == "declare":
        return clause.parts[1].parts
    places: list[Node] = []
    for call in (node for node in clause.walk() if node.kind == "call"):
        density = find_density(call.parts[0].text)
        arguments = call.parts[3 if is_density_call(call) else 1].parts
        if density and density.arguments[-1].kind == "probability":
            places += arguments[-1:]
    return places
