"""Which symbols are the data, in the ways that books say it."""

import re
from collections.abc import Sequence
from dataclasses import replace

from conjsym.language.densities import find_density
from conjsym.language.expressions import CONSTANTS, is_density_call
from conjsym.language.notation.aliases import argument_count, in_our_words, is_square
from conjsym.language.notation.spellings import GREEK
from conjsym.language.notation.symbols import is_greek
from conjsym.language.syntax import Node

_LIKE_DATA = re.compile(r"[xyXY](_?[\di])?|data|obs")
_LIKE_COUNTS = {"k", "n", "t"}
_LIKE_PARAMETERS = {*GREEK, "lam", "p", "q", "rate", "scale", "shape", "mean"}


def names_in(*nodes: Node) -> list[str]:
    return list(dict.fromkeys(n.text for node in nodes for n in node.walk() if n.kind == "name"))


def is_headed(clause: Node) -> bool:
    return clause.kind in ("equals", "propto") and clause.parts[0].kind == "call"


def with_plain_heads(clauses: Sequence[Node]) -> list[Node]:
    """Every statement of data as `x ~ name(...)`, `name(x|...)` or `p(x|...) = ...`."""
    taken = names_in(*clauses)
    clauses = [_mixture(c) if _is_mixture(c) else c for c in clauses]
    found = [_headed(c, clauses) if is_headed(c) else _named(c, taken) for c in clauses]
    return [
        replace(c, parts=(*c.parts[:-1], c.parts[-1].mapped(_barred)))
        if c.kind in ("bare", "equals", "propto")
        else c
        for c in found
    ]


def _barred(node: Node) -> Node:
    if not is_density_call(node):
        return node
    name, given = in_our_words(node.parts[0], node.parts[3])
    return replace(node, parts=(name, node.parts[1], replace(node.parts[2], text="|"), given))


def _named(clause: Node, taken: Sequence[str]) -> Node:
    call = clause.parts[-1]
    if call.kind != "call" or is_density_call(call) or clause.kind not in ("bare", "follows"):
        return clause
    name, given, *rest = call.parts
    count = argument_count(name.text)
    if clause.kind == "follows":
        return clause.made(
            "follows",
            _one_of_many(clause.parts[0]),
            call.made("call", *in_our_words(name, given), *rest),
        )
    if count is None or len(given.parts) not in (count, count + 1):
        return clause
    has_data = len(given.parts) > count
    if (
        not has_data
        and re.match("d[a-z]+$", name.text)
        and _LIKE_DATA.fullmatch(given.parts[0].text)
        and not find_density(name.text)
    ):
        raise call.fail(
            f"R has a default for an argument that {name.text} lacks here", "Give every argument."
        )
    unused = next(
        letter for letter in ("x", "y", "z", *(f"x{i}" for i in range(99))) if letter not in taken
    )
    subject = given.parts[0] if has_data else call.made("name", text=unused)
    name, given = in_our_words(name, replace(given, parts=given.parts[has_data:]), has_data)
    return clause.made(
        "bare",
        call.made(
            "call", name, subject.made("arguments", subject), call.made("BAR", text="|"), given
        ),
    )


def _is_mixture(clause: Node) -> bool:
    return clause.kind == "follows" and clause.parts[1].kind in ("sum", "product")


def _mixture(clause: Node) -> Node:
    """t ~ w*beta(2,8) + (1-w)*beta(1,1) is a formula, with t before the bar in each density."""
    subject, bar = (
        clause.made("arguments", *_one_of_many(clause.parts[0]).parts),
        clause.made("BAR", text="|"),
    )

    def barred(node: Node) -> Node:
        if node.kind in ("sum", "product"):
            return replace(node, parts=tuple(map(barred, node.parts)))
        if node.kind != "call" or argument_count(node.parts[0].text) != len(node.parts[1].parts):
            return node
        is_function = node.parts[0].text == "exp"  # as in a weight exp(a), where Exp is a density
        return (
            node if is_function else node.made("call", node.parts[0], subject, bar, node.parts[1])
        )

    formula, absent = barred(clause.parts[1]), clause.made("absent")
    head = clause.made("call", clause.made("NAME", text="p"), subject, absent, absent)
    return clause.made("equals", head, formula) if formula != clause.parts[1] else clause


def _one_of_many(subjects: Node) -> Node:
    """X1, ..., Xn is X."""
    if not any(each.kind == "range" for each in subjects.parts):
        return subjects
    names = [each for each in subjects.walk() if each.kind == "name"]
    stem = re.sub(r"_?\d+$", "", names[0].text) if names else ""
    if not stem or not all(each.text.startswith(stem) for each in names):
        raise subjects.fail("these should be copies of one symbol", "Write X1, ..., Xn.")
    return subjects.made("list", subjects.made("name", text=stem))


def _listed(node: Node) -> tuple[Node, ...]:
    """X = x lists x, and sigma^2 lists sigma."""
    values = (each.parts[1] if each.kind == "keyword" else each for each in node.parts)
    return tuple(each.parts[0] if is_square(each) else each for each in values)


def _headed(clause: Node, clauses: Sequence[Node]) -> Node:
    head, formula = clause.parts
    name, left, bar, right = head.parts
    first, second = _listed(left), _listed(right)
    if bar.kind == "absent":
        if not _is_the_likelihood(clause, clauses):
            return clause
        declared = names_in(
            *first, *(c for c in clauses if c.kind == "equals" and not is_headed(c))
        )
        declared += [
            n.text for c in clauses if c.kind in ("declare", "define") for n in c.parts[1].walk()
        ]
        others = (n for n in names_in(formula) if n not in (*declared, *CONSTANTS, "e"))
        second = tuple(head.made("name", text=other) for other in others)
    is_backward = name.text == "L" and bar.text != "|" and bar.text != "given"
    data, parameters = (second, first) if is_backward else (first, second)
    if name.text == "L" or clause.kind == "propto":
        _require_no_swap(head, data, parameters, clauses)
    listed = (
        left.made("arguments", *data),
        head.made("BAR", text="|"),
        head.made("arguments", *parameters),
    )
    return clause.made(clause.kind, head.made("call", name, *listed), formula)


def _is_the_likelihood(clause: Node, clauses: Sequence[Node]) -> bool:
    """Whether a head with no bar is of the data: it is the first, and all the rest are priors."""
    statements = [c for c in clauses if is_headed(c) or c.kind in ("bare", "follows")]
    held = set(names_in(clause.parts[1])) - set(names_in(clause.parts[0]))
    others = [c for c in statements if c is not clause]
    if clause is not statements[0] or any(node.kind == "indexed" for node in clause.walk()):
        return False
    return all(c.kind != "bare" and held >= set(names_in(c.parts[0])) for c in others)


def _require_no_swap(
    head: Node, data: Sequence[Node], parameters: Sequence[Node], clauses: Sequence[Node]
) -> None:
    left, right, name = names_in(*data), names_in(*parameters), head.parts[0].text
    if name != "L" and sum(is_headed(c) or c.kind in ("bare", "follows") for c in clauses) > 1:
        return  # it may be a prior, given other parameters
    is_data = [bool(_LIKE_DATA.fullmatch(each)) for each in right]
    are_counts = all(
        sure or each in _LIKE_COUNTS for each, sure in zip(right, is_data, strict=True)
    )
    are_parameters = all(
        (stem := re.sub(r"_?\d*$", "", each)) in _LIKE_PARAMETERS or is_greek(stem) for each in left
    )
    is_swapped = are_parameters and are_counts and (name == "L" or any(is_data))
    is_swapped |= (
        name == "L"
        and head.parts[2].text != "|"
        and all(is_data)
        and not any(map(_LIKE_DATA.fullmatch, left))
    )
    if left and right and is_swapped:
        ours, theirs = ", ".join(right), ", ".join(left)
        readings = [f"L({theirs}; {ours})"] * (name == "L") + [f"{name}({ours}|{theirs})"]
        raise head.ask(
            f"this makes {theirs} the data and {ours} unknown, which their names belie. "
            "If that is meant, rename them",
            *([(head.span, reading)] for reading in readings),
        )
