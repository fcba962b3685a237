"""What goes without saying in a book: e, C(n, x), a constant's value, and the range of an index."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from conjsym.language.expressions import CONSTANTS, is_density_call
from conjsym.language.notation.aliases import is_square
from conjsym.language.notation.heads import is_headed, names_in
from conjsym.language.notation.spellings import LINKS
from conjsym.language.syntax import Node

_OF_TWO = {"C": "choose", "B": "beta", "comb": "choose", "binom": "choose"}


def as_definition(clause: Node) -> Node:
    """`m = a + b` and `log(m) = a + b` are a `let`. A number is left to `with_values`."""
    if clause.kind != "equals":
        return clause
    name, value = clause.parts
    if name.kind == "call" and name.parts[0].text in LINKS and len(name.parts[1].parts) == 1:
        name, value = name.parts[1].parts[0], value.call(LINKS[name.parts[0].text], value)
    if name.kind not in ("name", "indexed") or _is_number(value):
        return clause
    target = replace(name, kind="NAME") if name.kind == "name" else name
    return clause.made("define", clause.made("KEYWORD", text="let"), target, value)


def _is_number(node: Node) -> bool:
    return CONSTANTS.keys() >= set(names_in(node)) and all(n.kind != "indexed" for n in node.walk())


def with_values(clauses: Sequence[Node]) -> list[Node]:
    """After `sigma = 2`, that number stands wherever sigma did."""
    values, others = {}, []
    for clause in clauses:
        name, value = clause.parts[0], clause.parts[-1]
        if is_square(name):
            name, value = name.parts[0], value.call("sqrt", value)
        if clause.kind != "equals" or name.kind != "name" or not _is_number(value):
            others.append(clause)
        elif name.text in values:
            raise name.fail(f"{name.text} is given two values", "Keep one of the two.")
        else:
            values[name.text] = name, value
    used = names_in(*others)
    for name, _ in (pair for text, pair in values.items() if text not in used):
        raise name.fail(f"{name.text} does not appear in the density", "Remove it, or use it.")

    def without(node: Node) -> Node:
        return replace(node, parts=tuple(each for each in node.parts if each.text not in values))

    def put_in(node: Node) -> Node:
        is_set = node.kind == "name" and node.text in values
        return replace(values[node.text][1], span=node.span) if is_set else node

    found = []
    for clause in others:
        first, *rest = clause.parts
        if is_headed(clause):
            clause = replace(
                clause,
                parts=(replace(first, parts=(*first.parts[:3], without(first.parts[3]))), *rest),
            )
        elif clause.kind == "declare":
            clause = replace(clause, parts=(first, without(rest[0])))
        is_spent = clause.kind == "declare" and not clause.parts[1].parts
        is_spent |= clause.kind == "member" and values.keys() >= set(names_in(first)) > set()
        found += [] if is_spent else [clause.mapped(put_in)]
    return found


def with_functions(clauses: Sequence[Node]) -> list[Node]:
    """e is the constant where it has a symbol for a power, unless the model says what it is."""
    nodes = [node for clause in clauses for node in clause.walk()]
    spoken_of = (
        c.parts[0] if is_headed(c) or c.kind == "follows" else c
        for c in clauses
        if c.kind != "bare"
    )
    is_symbol = any(n.text == "e" for c in spoken_of for n in _outside_powers(c))
    has_power = any(_is_power_of_e(node) and names_in(node.parts[1]) for node in nodes)
    is_unlisted = any(
        is_headed(c) and is_density_call(c.parts[0]) and "e" in names_in(c) for c in clauses[:1]
    )
    is_constant = not is_symbol and (has_power or is_unlisted)

    def plain(node: Node) -> Node:
        if node.kind == "name" and node.text == "e" and is_constant:
            return node.call("exp", node.made("number", text="1"))
        if node.kind == "power" and [each.text for each in node.parts[0].walk() if each.text] == [
            "exp",
            "1",
        ]:
            return node.call("exp", node.parts[1])
        if node.kind != "call" or is_density_call(node):
            return node
        name, arguments = node.parts[0].text, node.parts[1].parts
        if name in _OF_TWO and len(arguments) == 2:
            return node.call(_OF_TWO[name], *arguments)
        if bessel := len(arguments) == 1 and re.fullmatch(r"([IK])_(?:(\d+)|(\w+))", name):
            order = node.made("number" if bessel[2] else "name", text=bessel[2] or bessel[3])
            return node.call(f"bessel{bessel[1].lower()}", order, *arguments)
        return node

    def of_clause(clause: Node) -> Node:
        is_call = clause.kind == "follows" and clause.parts[1].kind == "call"
        kept = 1 if is_headed(clause) else 0
        if is_call:
            return replace(
                clause,
                parts=(
                    clause.parts[0],
                    replace(
                        clause.parts[1], parts=tuple(p.mapped(plain) for p in clause.parts[1].parts)
                    ),
                ),
            )
        return replace(
            clause, parts=(*clause.parts[:kept], *(p.mapped(plain) for p in clause.parts[kept:]))
        )

    return list(map(of_clause, clauses))


def _is_power_of_e(node: Node) -> bool:
    return node.kind == "power" and node.parts[0].text == "e"


def _outside_powers(node: Node) -> Iterator[Node]:
    yield node
    for part in node.parts[_is_power_of_e(node) :]:
        yield from _outside_powers(part)


def without_index_ranges(clauses: Sequence[Node]) -> list[Node]:
    """`i = 1, ..., n` says only that there are rows."""

    def is_idle(clause: Node) -> bool:
        if clause.kind != "member" or clause.parts[1].kind != "range":
            return False
        if any(subject.kind != "name" for subject in clause.parts[0].parts):
            return False
        letters = set(names_in(clause.parts[0]))
        nodes = [node for other in clauses if other is not clause for node in other.walk()]
        indices = {n for node in nodes if node.kind == "indexed" for n in names_in(node.parts[1])}
        names = {node.text for node in nodes if node.kind == "name"}
        return letters <= indices | ({name[-1] for name in names if name[-2:-1] == "_"} - names)

    return [clause for clause in clauses if not is_idle(clause)]
