"""A clause's tokens to its tree, in which each other spelling has given way to the plain one."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from importlib.resources import files
from itertools import pairwise

import lark

from conjsym import limits
from conjsym.errors import SpecError
from conjsym.language.notation.plain import written
from conjsym.language.notation.tokens import too_deep
from conjsym.language.syntax import Node

_HINTS = {
    "|": "A bar stands between the data and the parameters, or on both sides of an absolute value.",
    ";": "Inside brackets, only a head or a density has a semicolon: f(x; theta).",
    ",": "Write a decimal with a point. A vector is a symbol, not a list in brackets.",
    "=": "A clause has one equals sign. Compare with ==, and separate clauses with ';'.",
    ".": "Write a range with two dots (x in 0..), and a function with no prefix (exp, not np.exp).",
    "_": "A subscript is a letter or a number, and is part of a name. An index is written x[i].",
}


class _Ready(lark.lexer.Lexer):
    """The tokens are made beforehand."""

    def __init__(self, configuration: object) -> None:
        pass

    def lex(self, *state: object) -> Iterator[lark.Token]:
        return iter(())


@cache
def _parser() -> tuple[lark.Lark, dict[str, str]]:
    """With the terminal for each sign that the grammar spells out."""
    grammar = files(__package__).joinpath("grammar.lark").read_text(encoding="utf-8")
    parser = lark.Lark(
        grammar, start="clause", parser="lalr", lexer=_Ready, propagate_positions=True
    )
    return parser, {each.pattern.value: each.name for each in parser.terminals}


def tree_of(tokens: Iterable[Node], text: str) -> Node:
    (parser, terminals), end = _parser(), 0
    state = parser.parse_interactive()
    for token in tokens:
        (start, end), kind = token.span, terminals.get(token.kind, token.kind)
        try:
            state.feed_token(lark.Token(kind, token.text, start, 1, 1, 1, 1, end))
        except lark.UnexpectedToken:
            found = text[start:end]
            raise token.fail(f"unexpected {found!r}", _HINTS.get(found, "")) from None
    try:
        tree = state.feed_eof()  # type: ignore[no-untyped-call]
        return _node(tree, 0).mapped(_plain).mapped(_without_brackets)
    except lark.UnexpectedToken:
        raise SpecError(
            "the clause stops too early", (end, end + 1), "Finish it, as in x > 0."
        ) from None


def _node(tree: lark.Tree[lark.Token] | lark.Token | None, depth: int) -> Node:
    if tree is None:
        return Node("absent", (0, 0))
    if isinstance(tree, lark.Token):
        return Node(tree.type, (tree.start_pos or 0, tree.end_pos or 0), str(tree))
    span = tree.meta.start_pos, tree.meta.end_pos
    if depth > 4 * limits.NESTING:
        raise too_deep(span)
    parts = tuple(_node(child, depth + 1) for child in tree.children)
    if tree.data in ("name", "number"):
        return replace(parts[0], kind=str(tree.data))
    return Node(str(tree.data), span, parts=parts)


def _without_brackets(node: Node) -> Node:
    if node.kind == "applied":
        return node.call(node.parts[0].text, node.parts[1])
    return node.parts[0] if node.kind == "group" else node


def _plain(node: Node) -> Node:
    parts, times, one = node.parts, node.made("TIMES", text="*"), node.made("number", text="1")
    match node.kind:
        case "product":
            _require_one_reading(parts)
            return node.made("product", *(times if p.kind == "BESIDE" else p for p in parts))
        case "fraction":
            return node.made("product", parts[0], node.made("DIVIDE", text="/"), parts[2])
        case "root":
            return node.made("power", parts[2], _plain(node.made("fraction", one, one, parts[0])))
        case "choose":
            return node.call("choose", parts[0], parts[-1])
        case "absolute":
            return node.call("abs", *parts)
        case "raised_function":
            if any(each.kind == "signed" for each in parts[1].walk()):
                raise parts[1].fail(
                    "this could be an inverse or a reciprocal", "Write asin(x) or 1/sin(x)."
                )
            return node.made("power", node.call(parts[0].text, parts[2]), parts[1])
        case "indicator":
            factors = [each for event in parts for each in (times, event)][1:]
            return (
                node.made("product", *factors) if factors[1:] else replace(parts[0], span=node.span)
            )
        case "inside" | "within":
            subject, interval = parts if node.kind == "inside" else parts[::-2]
            return node.made("bracket", *_between(subject, interval))
        case "follows":
            return node.made("follows", parts[0], parts[-1])
        case "equals" if len(parts[1].parts) == 1 and parts[1].parts[0].kind != "range":
            return node.made("equals", parts[0], parts[1].parts[0])
        case "equals":
            return node.made(
                "member", node.made("list", parts[0]), _values(parts[1], parts[1].parts)
            )
        case "member" if parts[1].kind == "interval":
            return node.made("in_interval", *parts)
        case "member":
            listed = parts[1].parts[0] if parts[1].kind == "members" else parts[1]
            if (
                listed is parts[1]
                and [each.kind for each in listed.parts] != ["range"]
                and not listed.parts[1:]
            ):
                raise listed.fail(
                    "this is not a set", "Write x in 0.., x in {0, 1} or x in (0, 1)."
                )
            return node.made("member", parts[0], _values(parts[1], listed.parts))
    return node


def _between(subject: Node, interval: Node) -> list[Node]:
    opener, low, high, closer = interval.parts
    first, last = (
        end.made("COMPARISON", text="<" + "=" * (end.text in "[]")) for end in (opener, closer)
    )
    return [low, first, subject, last, high]


def as_chains(clause: Node) -> Iterator[Node]:
    """`a, b in (0, 1)` is a chain for each."""
    if clause.kind != "in_interval":
        yield clause
        return
    for subject in clause.parts[0].parts:
        sides = _between(subject, clause.parts[1])
        yield clause.made(
            "chain", *(s if i % 2 else s.made("list", s) for i, s in enumerate(sides))
        )


def _values(whole: Node, items: Sequence[Node]) -> Node:
    """A finite set; or 0, 1, ..., n as the range 0..n."""
    flat = [p for each in items for p in (each.parts if each.kind == "range" else [each])]
    flat = [each for each in flat if each.kind != "absent"]
    dots = [at for at, each in enumerate(flat) if each.kind == "DOTS"]
    if not dots:
        return whole.made("members", *flat)
    first, last = flat[: dots[0]], flat[dots[0] + 1 : dots[1] if dots[1:] else None]
    if dots[1:] and (first or flat[dots[1] + 1 :]):
        raise whole.fail("a list of values has dots in one place, or at both ends")
    if not all(_is_next(*pair) for run in (first, last) for pair in pairwise(run)):
        raise whole.fail(
            "dots stand for whole numbers that rise by 1",
            "List a finite set in full: x in {1, 3, 5}.",
        )
    absent = whole.made("absent")
    return whole.made(
        "range",
        first[0] if first else absent,
        flat[dots[0]],
        last[-1] if last and not dots[1:] else absent,
    )


def _is_next(first: Node, second: Node) -> bool:
    """Whether the second is 1 more, as written: 1 and 2, r and r + 1, or n - 1 and n."""
    (base, low), (other, high) = (_base_and_offset(each) for each in (first, second))
    return base == other and high == low + 1


def _base_and_offset(node: Node) -> tuple[str, float]:
    if node.kind == "number":
        return "", float(node.text)
    if node.kind == "signed" and node.parts[1].kind == "number":
        return "", float(written(node))
    if node.kind == "sum" and node.parts[-1].kind == "number":
        *rest, sign, number = node.parts
        base, offset = _base_and_offset(replace(node, parts=tuple(rest)) if rest[1:] else rest[0])
        return base, offset + float(sign.text + number.text)
    return written(node), 0.0


def _require_one_reading(parts: Sequence[Node]) -> None:
    """1/2x, log 2x and e^-tx: the factor with no sign may belong inside or outside."""
    for at in (at for at in range(1, len(parts), 2) if parts[at].kind == "BESIDE"):
        before, after = parts[at - 1], parts[at + 1]
        before = before.parts[1] if before.kind == "signed" else before
        last, is_tight = at + 1, not parts[at].text
        while (
            last + 1 < len(parts) and parts[last + 1].kind == "BESIDE" and not parts[last + 1].text
        ):
            last += 2
        if at > 1 and parts[at - 2].kind == "DIVIDE" and not _is_indicator(after):
            inside, whole = before, Node("product", (parts[0].span[0], before.span[1]))
        elif before.kind == "applied" and _may_go_under(before, after, is_tight):
            inside = whole = before.parts[1]
        elif (
            before.kind == "power"
            and is_tight
            and _is_open(before)
            and after.kind not in ("group", "bracket")
        ):
            inside, whole = before.parts[1], before
        else:
            continue
        both = Node("product", (inside.span[0], parts[last].span[1]))
        outside = [*whole.wrapped("(", ")"), ((after.span[0],) * 2, "*")]
        raise both.ask("this can be read in two ways", both.wrapped("(", ")"), outside)


def _may_go_under(applied: Node, factor: Node, is_tight: bool) -> bool:
    function, argument = applied.parts
    is_near = (
        is_tight or argument.kind == "number" or (function.text != "sqrt" and factor.kind == "name")
    )
    return is_near and factor.kind not in ("applied", "call", "bracket")


def _is_indicator(node: Node) -> bool:
    return node.kind == "bracket" or (node.kind == "product" and node.parts[0].kind == "bracket")


def _is_open(power: Node) -> bool:
    """Whether its exponent has no brackets, and is one that often has several factors."""
    base, exponent = power.parts
    inner = exponent.parts[1] if exponent.kind == "signed" else exponent
    return inner.kind != "group" and (exponent.kind == "signed" or base.text == "e")
