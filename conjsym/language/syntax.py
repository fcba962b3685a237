"""Text to syntax trees. Nothing is ever evaluated as Python."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import lark

from conjsym import limits
from conjsym.errors import Span, SpecError

_CLOSER = {"(": ")", "[": "]", "{": "}"}
_PLAIN = str.maketrans(
    {"−": "-", "–": "-", "×": "*", "·": "*", "⋅": "*", "≤": "<=", "≥": ">=", "≠": "!="}
)
_HINTS = {
    "|": "Write an absolute value as abs(x). A bar stands between the data and the parameters.",
    "{": "Group with round brackets: x^(a-1).",
    "\\": "Write plain text, not LaTeX: lambda^x * exp(-lambda).",
    ";": "Put a bar between the data and the parameters: p(x|theta).",
    ",": "Separate clauses with ';'. Write a domain as 0 < x < 1, x in {0, 1} or x in 0.., and a "
    "decimal with a point.",
    "=": "Inside square brackets, compare with ==. Fix a constant by writing its number.",
    ".": "Write a range with two dots (x in 0..), and a function with no prefix (exp, not np.exp).",
}


@dataclass(frozen=True)
class Node:
    """A rule of the grammar with its parts, or a token with its text."""

    kind: str
    span: Span
    text: str = ""
    parts: tuple["Node", ...] = ()

    def walk(self) -> Iterator["Node"]:
        yield self
        for part in self.parts:
            yield from part.walk()

    def fail(self, message: str, hint: str = "") -> SpecError:
        return SpecError(message, self.span, hint)


def parse(text: str) -> list[Node]:
    """The clauses of a model."""
    if len(text) > limits.CHARACTERS:
        raise SpecError(f"the model is longer than the limit of {limits.CHARACTERS} characters")
    return [parse_clause(clause, start) for start, clause in _clauses(text)]


def canonical(text: str) -> str:
    """The model less its comments and spacing. Saved priors are matched by it: never change it."""
    clauses = (
        re.sub(r"(?<!\w) | (?!\w)", "", " ".join(clause.split())) for _, clause in _clauses(text)
    )
    return ";".join(clauses)


def _clauses(text: str) -> Iterator[tuple[int, str]]:
    """Cut at ';' and at line ends, except inside brackets or beside an operator."""
    text = re.sub(r"#[^\r\n]*|[\ufeff\u200b]", lambda found: " " * len(found[0]), text)
    start, opened = 0, []
    for at, letter in enumerate(text + ";"):
        if letter in _CLOSER:
            opened.append(at)
            if len(opened) > limits.NESTING:
                raise _too_deep((at, at + 1))
        elif letter in _CLOSER.values():
            if not opened or _CLOSER[text[opened.pop()]] != letter:
                hint = "Remove it, or open it earlier. Write an interval as 0 <= x < 1."
                raise SpecError(
                    f"this '{letter}' closes no bracket of its kind", (at, at + 1), hint
                )
        elif letter in ";\r\n" and not opened:
            clause = text[start:at]
            continued = clause.rstrip().endswith(tuple("+-*/^=~,"))
            if letter == ";" or not (continued or text[at:].lstrip().startswith(tuple("+*/"))):
                if clause.strip():
                    yield start, clause
                start = at + 1
    if opened:
        bracket = text[opened[-1]]
        span = opened[-1], opened[-1] + 1
        raise SpecError(f"this '{bracket}' is never closed", span, f"Add a '{_CLOSER[bracket]}'.")


@cache
def _parser() -> lark.Lark:
    grammar = files("conjsym.language").joinpath("grammar.lark").read_text(encoding="utf-8")
    return lark.Lark(grammar, start="clause", parser="lalr", propagate_positions=True)


def parse_clause(clause: str, offset: int = 0) -> Node:
    try:
        return _node(_parser().parse(clause), offset, depth=0)
    except lark.UnexpectedInput as error:
        raise _explain(error, clause, offset) from None


def _node(tree: lark.Tree[lark.Token] | lark.Token | None, offset: int, depth: int) -> Node:
    if tree is None:
        return Node("absent", (offset, offset))
    if isinstance(tree, lark.Token):
        span = offset + (tree.start_pos or 0), offset + (tree.end_pos or 0)
        # Python reads identifiers in this form, so two spellings of mu must be one symbol.
        return Node(tree.type, span, unicodedata.normalize("NFKC", tree).translate(_PLAIN))
    span = offset + tree.meta.start_pos, offset + tree.meta.end_pos
    if depth > 3 * limits.NESTING:
        raise _too_deep(span)
    parts = tuple(_node(child, offset, depth + 1) for child in tree.children)
    if tree.data in ("name", "number"):
        return Node(str(tree.data), parts[0].span, parts[0].text)
    return Node(str(tree.data), span, parts=parts)


def _too_deep(span: Span) -> SpecError:
    return SpecError(f"the formula is nested beyond the limit of {limits.NESTING} levels", span)


def _explain(error: lark.UnexpectedInput, clause: str, offset: int) -> SpecError:
    token = getattr(error, "token", None)
    if token is not None and token.type == "$END":
        end = offset + len(clause.rstrip())
        return SpecError("the clause stops too early", (end, end + 1), "Finish it, as in x > 0.")
    at = error.pos_in_stream or 0
    found = str(token or clause[at])
    hint = _HINTS.get(found[0], "")
    after_value = re.search(r"[\w)\]!]\s*$", clause[:at])
    if found.lower() in ("for", "if", "where", "with", "and", "on", "when"):
        hint = "Give each condition a clause of its own: p(x|t) = t*exp(-t*x); x > 0; t > 0."
    elif not hint and after_value and re.match(r"[\w(\[]", found):
        hint = "Write * between factors, as in 2*x, and ; between clauses."
    return SpecError(f"unexpected {found!r}", (offset + at, offset + at + len(found)), hint)
