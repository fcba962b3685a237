"""Tell the clauses that give a prior from those that give the likelihood, and read them."""

from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from itertools import chain, repeat

import sympy as sp
from sympy import Expr

from conjsym.algebra import functions as fn
from conjsym.language.densities import find_density
from conjsym.language.expressions import Reader, is_density_call, suggestion, symbol
from conjsym.language.graph import PriorFactor
from conjsym.language.named import Use, read_use
from conjsym.language.syntax import Node

_BASES = ("natural", "jeffreys")


def _parts(clause: Node) -> Iterator[tuple[Node, tuple[Node, ...], tuple[Node, ...]]]:
    """Each density or head in a clause: its name, its subjects, and what they are given."""
    if clause.kind == "follows" and clause.parts[1].kind == "call":
        yield clause.parts[1].parts[0], clause.parts[0].parts, clause.parts[1].parts[1].parts
    for call in filter(is_density_call, clause.walk()):
        yield call.parts[0], call.parts[1].parts, call.parts[3].parts


def _unknowns(clause: Node) -> set[str]:
    """The names in a clause's arguments, other than a number of trials."""
    names = set()
    for name, _, given in _parts(clause):
        density = find_density(name.text)
        kinds = [argument.kind for argument in density.arguments] if density else []
        for node, kind in zip(given, chain(kinds, repeat("")), strict=False):
            if kind != "size":
                names |= {n.text for n in node.walk() if n.kind == "name"}
    return names


def subjects_of(clause: Node) -> set[str]:
    subjects = {node.text for _, nodes, _ in _parts(clause) for node in nodes}
    head = clause.parts[0]
    is_listed = clause.kind == "follows" or (clause.kind != "bare" and head.kind == "call")
    return {node.text for node in _listed_in_head(clause)} if is_listed else subjects


def is_prior(clause: Node, clauses: list[Node]) -> bool:
    others = [other for other in clauses if other is not clause]
    head = clause.parts[0]
    if clause.kind == "follows" and clause.parts[1].kind == "name":
        return True
    if not others:
        return False
    if clause.kind in ("equals", "propto") and head.kind == "call" and not is_density_call(head):
        return any(_unknowns(other) or other.kind == "bare" for other in others)
    subjects = {node.text for _, nodes, _ in _parts(clause) for node in nodes}
    if subjects & set().union(*map(_unknowns, others)):
        return True
    # Beside a likelihood with a bar, or with nothing to learn, `~` is meant as a prior.
    barred = any(other.kind == "bare" or is_density_call(other.parts[0]) for other in others)
    return clause.kind == "follows" and (barred or not _unknowns(clause))


def _terms(node: Node, reader: Reader) -> list[Expr]:
    """A mixture multiplied out on the syntax tree, since SymPy would sort its terms."""
    whole = reader.read(node)
    if node.kind not in ("sum", "product") or not whole.has(sp.Dummy, fn.Equal):
        return [whole]
    terms = _terms(node.parts[0], reader)
    for operator, part in zip(node.parts[1::2], node.parts[2::2], strict=True):
        if node.kind == "sum":
            terms += [term if operator.text == "+" else -term for term in _terms(part, reader)]
        else:
            factors = _terms(part, reader) if operator.text == "*" else [1 / reader.read(part)]
            terms = [term * factor for term in terms for factor in factors]
    return terms


def require_acyclic(priors: list[PriorFactor]) -> None:
    """Conditional priors make a joint one only if they can be drawn one after another."""
    given = {
        i: [j for j, other in enumerate(priors) if j != i and one.formula.has(*other.subjects)]
        for i, one in enumerate(priors)
    }
    try:
        TopologicalSorter(given).prepare()
    except CycleError as cycle:
        raise priors[cycle.args[1][0]].node.fail(
            "these priors are given in terms of each other, in a circle",
            "Make one of them free of the others, or write a joint prior with `propto`.",
        ) from None


def _listed_in_head(clause: Node) -> tuple[Node, ...]:
    if clause.kind == "bare":
        return ()
    head = clause.parts[0]
    return head.parts if clause.kind == "follows" else head.parts[1].parts


def read_prior_clause(clause: Node, bound: Mapping[str, Expr]) -> PriorFactor:
    head, plain = clause.parts[0], Reader(bound)
    prior = PriorFactor(clause, [], normalized=clause.kind != "propto")

    def token(use: Use) -> Expr:
        if use not in prior.tokens:
            prior.uses.append(use)
            prior.tokens[use] = sp.Dummy(positive=True)
        return prior.tokens[use]

    def density(call: Node) -> Expr:
        return token(read_use(call.parts[0], call.parts[1].parts, call.parts[3].parts, plain, call))

    right = clause.parts[-1]
    if clause.kind == "follows" and right.kind == "name":
        prior.base = right.text.lower()
        if prior.base not in _BASES:
            hint = (
                suggestion(right.text, _BASES)
                or "Write natural, jeffreys, or a density with its arguments."
            )
            raise right.fail(f"there is no base measure {right.text!r}", hint)
    elif clause.kind == "follows":
        if right.kind != "call" or is_density_call(right):
            raise right.fail(
                "expected one named density after ~",
                "Write a mixture as p(t) = w*beta(t|2,8) + (1-w)*beta(t|1,1).",
            )
        prior.outline = token(
            read_use(right.parts[0], head.parts, right.parts[1].parts, plain, clause)
        )
    else:
        prior.outline = Reader(bound, density).read(right)
        prior.terms = _terms(right, Reader(bound, density))
    named = _listed_in_head(clause)
    if any(node.kind != "name" for node in named):
        raise head.fail("a prior is given for parameters, by name")
    prior.subjects = [symbol(node.text) for node in named] or list(
        dict.fromkeys(use.subject for use in prior.uses)
    )
    prior.formula = prior.outline.xreplace(
        {token: use.formula for use, token in prior.tokens.items()}
    )
    return prior
