"""Books take sigma^2 for one symbol, and its root to be positive."""

import re
from collections.abc import Sequence
from dataclasses import replace

from conjsym.language.notation.aliases import is_square
from conjsym.language.notation.heads import is_headed, names_in
from conjsym.language.syntax import Node

_SIGMA = re.compile(r"(sigma|σ|tau|τ)(_\w+)?")


def _root(node: Node) -> str:
    return node.parts[0].text if is_square(node) and _SIGMA.fullmatch(node.parts[0].text) else ""


def with_variances(clauses: Sequence[Node]) -> list[Node]:
    """A square with a prior becomes a symbol: sigma2. Any other sigma^2 > 0 says sigma > 0."""
    subjects = [n for c in clauses if c.kind == "follows" for n in c.parts[0].parts]
    subjects += [n for c in clauses[1:] if is_headed(c) for n in c.parts[0].parts[1].parts]
    squared = set(map(_root, subjects)) - {""}

    def renamed(node: Node) -> Node:
        if _root(node) in squared:
            return node.made("name", text=re.sub(r"^[^_]+", r"\g<0>2", _root(node)))
        if node.kind == "name" and node.text in squared:
            return node.call(
                "sqrt", renamed(node.made("power", node, node.made("number", text="2")))
            )
        return replace(node, parts=tuple(map(renamed, node.parts)))

    def bounded(clause: Node) -> Node:
        is_sign = clause.kind == "chain" and all(
            n.text in ("", "0", "inf")
            or _SIGMA.fullmatch(n.text)
            or n.text == "2"
            or n.kind == "COMPARISON"
            for n in clause.walk()
        )
        numbers = [
            n for side in clause.parts for n in side.parts if n.kind == "number" and n.text != "0"
        ]
        return (
            clause.mapped(lambda n: n.parts[0] if _root(n) else n)
            if is_sign and not numbers
            else clause
        )

    return [bounded(renamed(clause)) for clause in clauses]


def with_positive_roots(clauses: Sequence[Node]) -> list[Node]:
    """A formula that has sigma only as its square cannot tell it from -sigma."""
    bounded = names_in(*(c for c in clauses if c.kind in ("chain", "member", "declare", "follows")))
    found = list(clauses)
    for clause in filter(is_headed, clauses[:1]):
        nodes = list(clause.parts[1].walk())
        for name in (n for n in names_in(clause.parts[0].parts[3]) if n not in bounded):
            if 0 < sum(n.text == name for n in nodes) == sum(_root(n) == name for n in nodes):
                sides = (
                    clause.made("list", clause.made(kind, text=text))
                    for kind, text in (("name", name), ("number", "0"))
                )
                found.append(
                    clause.made(
                        "chain", next(sides), clause.made("COMPARISON", text=">"), next(sides)
                    )
                )
    return found
