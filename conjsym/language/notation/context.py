"""What each bar, bracket and gap in a clause is for, so that the grammar has one reading."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from conjsym.errors import SpecError
from conjsym.language.densities import find_density
from conjsym.language.expressions import find_function
from conjsym.language.notation.aliases import is_alias
from conjsym.language.notation.cutting import Clause, is_declaration
from conjsym.language.notation.spellings import COMPARISONS, INDICATORS, SETS
from conjsym.language.notation.symbols import Symbols, has_head
from conjsym.language.notation.tokens import ends_a_value, is_group, span_of, tokens_of
from conjsym.language.syntax import Node

_TERMINALS = {"+": "PLUS", "-": "MINUS", "*": "TIMES", "/": "DIVIDE", "..": "DOTS", "given": "BAR"}
_TERMINALS |= dict.fromkeys(COMPARISONS, "COMPARISON")
_OPENINGS = ("NAME", "NUMBER", "|<", "frac", "root", "binom", "I_")


class Context:
    """`doubts` are about names that were taken for functions, though they are symbols too."""

    def __init__(self, symbols: Symbols) -> None:
        self.symbols = symbols
        self.doubts: list[SpecError] = []

    def tagged(self, clause: Clause) -> Iterator[Node]:
        """The grammar's tokens."""
        if is_declaration(clause):
            yield replace(clause[0], kind="KEYWORD")
            clause = clause[1:]
        elif has_head(clause):
            yield from (clause[0], *self._bracketed(clause[1], "()"))
            clause = clause[2:]
        yield from self._run(_with_density_named(_with_arrow(clause)))

    def _run(self, tokens: Sequence[Node]) -> Iterator[Node]:
        tokens = _with_bars_settled(_with_indicators(_with_sets_spelt(tokens)))
        edge, raised_until = Node("edge", (0, 0)), -1
        for at, (before, token) in enumerate(zip([edge, *tokens], tokens, strict=False)):
            link = self._link(tokens, at) if at else ""
            if link in ("of", "BESIDE"):
                gap = "" if before.span[1] == token.span[0] else " "
                yield Node("of" if at == raised_until else link, token.span, gap)
            if token.kind in ("^", "superscript") and self._is_function(before):
                raised_until = at + 2
                yield replace(token, kind="^of")
            elif (
                token.kind == "NAME" and token.text == "sqrt" and _is_root(tokens[at + 1 : at + 3])
            ):
                yield replace(token, kind="root")
            elif is_group(token):
                yield from self._bracketed(token, _role(token, before, link))
            else:
                yield replace(token, kind=_TERMINALS.get(token.kind, token.kind))

    def _bracketed(self, group: Node, role: str) -> Iterator[Node]:
        (start, end), inside = group.span, list(group.parts)
        if role == "event":
            signs = {"=": "==", "and": ",", "in": "in"}
            inside = [
                t.made(signs[t.text], text=signs[t.text]) if t.text in signs else t for t in inside
            ]
        opener, closer = {"interval": ("FROM", "TO"), "event": "[]"}.get(role, role)
        yield Node(opener, (start, start + 1), group.kind[0])
        yield from self._run([t.made("given", text=";") if t.kind == ";" else t for t in inside])
        yield Node(closer, (end - 1, end), group.kind[1])

    def _is_function(self, token: Node) -> bool:
        return (
            token.kind == "NAME"
            and bool(find_function(token.text))
            and token.text not in self.symbols.used
        )

    def _link(self, tokens: Sequence[Node], at: int) -> str:
        """Between two values: "BESIDE" for a product, "of" as in log x, "call", or "index"."""
        name, token = tokens[at - 1], tokens[at]
        if not ends_a_value(name) or not (is_group(token) or token.kind in _OPENINGS):
            return ""
        if name.text == "sqrt" and _is_root(tokens[at : at + 2]):
            return ""
        if name.kind != "NAME" or not is_group(token) or _is_event(token):
            return "of" if self._is_function(name) else "BESIDE"
        kinds = [each.kind for each in _with_bars_settled(token.parts)]
        is_function, is_symbol = bool(find_function(name.text)), name.text in self.symbols.used
        if at > 1 and tokens[at - 2].kind == "~":
            return "call"
        if token.kind == "[]":
            is_letter = kinds == ["NAME"] and not (
                self._is_function(name) and self._is_value(token)
            )
            is_named = (
                is_function or is_alias(name.text) or find_density(name.text)
            ) and not is_symbol
            if (
                is_letter
                or kinds == ["NAME", "[]"]
                or not (is_named or name.text in self.symbols.listed)
            ):
                return "index"
        if {",", ";", "given", "="} & {*kinds} or (is_function and not is_symbol):
            return "call"
        if is_function:
            self.doubts.append(_symbol_or_function(name, token))
            return "call"
        return "BESIDE" if is_symbol or token.kind == "{}" else "call"

    def _is_value(self, bracket: Node) -> bool:
        return bracket.parts[0].text in self.symbols.listed


def _role(group: Node, before: Node, link: str) -> str:
    if before.kind == "I_" or (before.kind == "in" and group.kind != "{}" and "," in _kinds(group)):
        return "interval"
    if before.kind == "in" and group.kind == "{}":
        return "{}"
    if group.kind in ("(]", "[)"):
        raise group.fail("these brackets do not match, and only an interval's may differ")
    return "[]" if link == "index" else "event" if _is_event(group) else "()"


def _kinds(group: Node) -> set[str]:
    return {token.kind for token in group.parts}


def _is_event(group: Node) -> bool:
    is_equation = group.kind == "[]" and "=" in _kinds(group)
    return is_equation or bool(_kinds(group) & {*COMPARISONS, "in"})


def _is_root(following: Sequence[Node]) -> bool:
    return [token.kind for token in following] == ["[]", "{}"]


def _symbol_or_function(name: Node, bracket: Node) -> SpecError:
    other = next(
        n for n in (name.text.title(), name.text.upper(), name.text.lower()) if n != name.text
    )
    readings = [bracket.wrapped("*")]
    readings += [[(name.span, other)]] * (find_function(other) == find_function(name.text))
    return name.ask(f"{name.text} is one of the model's symbols, and is a function too", *readings)


def _with_bars_settled(tokens: Sequence[Node]) -> list[Node]:
    """A bar after a value closes any open absolute value. Else the odd one out is `given`."""
    found: list[Node] = []
    depth, left = 0, sum(token.kind == "|" for token in tokens)
    for token in tokens:
        if token.kind == "|":
            is_after_a_value = bool(found) and ends_a_value(found[-1])
            kind = (
                ">|"
                if is_after_a_value and depth
                else "given"
                if (left - depth) % 2 and (is_after_a_value or left == 1)
                else "|<"
            )
            depth, left = depth + (kind == "|<") - (kind == ">|"), left - 1
            token = replace(token, kind=kind)
        found.append(token)
    return found


def _with_indicators(tokens: Sequence[Node]) -> list[Node]:
    """I(x > 0), 1{x > 0} and I_{x > 0} are [x > 0]. A set in a subscript is left to the grammar."""
    found: list[Node] = []
    for token in tokens:
        marks = [each.text for each in found[-2:]]
        count = (
            1
            if marks[-1:] and marks[-1] in INDICATORS
            else 2 * (marks[1:] == ["_"] and marks[0] in INDICATORS)
        )
        before = [each.kind for each in found[-count - 2 : -count]]
        is_power = before[-1:] in (["^"], ["/"]) or before == ["^", "-"]
        if count and is_group(token) and not (is_power and marks[-1] == "1"):
            inner = token
            while len(inner.parts) == 1 and is_group(inner.parts[0]):
                inner = inner.parts[0]
            if _is_event(inner) or "=" in _kinds(inner):
                found[-count:] = [Node("[]", span_of([found[-count], token]), "", inner.parts)]
                continue
            if count == 2 and "," in _kinds(inner) and inner.kind != "{}":
                found[-2:] = [Node("I_", span_of(found[-2:])), inner]
                continue
        found.append(token)
    return found


def _with_sets_spelt(tokens: Sequence[Node]) -> Sequence[Node]:
    at = next((at + 1 for at, token in enumerate(tokens[:-1]) if token.kind == "in"), 0)
    if not at or tokens[at].kind != "NAME":
        return tokens
    written = "".join(each.text for token in tokens[at:] for each in token.walk())
    whole, name = Node("set", span_of(tokens[at:])), written.translate(dict.fromkeys(b"^_"))
    if name == "N":
        raise whole.ask(
            "books differ on whether this set holds 0", [(whole.span, "0..")], [(whole.span, "1..")]
        )
    if name not in SETS:
        return tokens
    return [
        *tokens[:at],
        *(t.mapped(lambda each: replace(each, span=whole.span)) for t in tokens_of(SETS[name])),
    ]


def _with_density_named(clause: Clause) -> Clause:
    """All between the ~ and its bracket is one name: Inv-Gamma, Negative Binomial, chi^2."""
    kinds = [token.kind for token in clause]
    if "~" not in kinds:
        return clause
    start = kinds.index("~") + 1
    start += 2 * (kinds[start : start + 1] in (["_"], ["^"]))  # where iid is a script
    words = clause[start:-1]
    name = "".join(
        each.text for token in words for each in token.walk() if each.kind in ("NAME", "NUMBER")
    )
    signs = [
        each.kind for token in words for each in token.walk() if each.kind in ("+", "-", "*", "/")
    ]
    is_one_name = not signs or (
        set(signs) == {"-"} and words[0].kind == "NAME" and len(words[0].text) > 1
    )
    if not (
        is_one_name and words and is_group(clause[-1]) and (is_alias(name) or find_density(name))
    ):
        return clause
    return [
        *clause[: kinds.index("~") + 1],
        Node("NAME", span_of(words), name),
        replace(clause[-1], kind="()"),
    ]


def _with_arrow(clause: Clause) -> Clause:
    """R's `m <- a + b`, which with a number, or with no space after it, is a comparison."""
    for at in (at for at in (1, 2) if [token.kind for token in clause[at : at + 2]] == ["<", "-"]):
        less, minus, *value = clause[at:]
        is_arrow = less.span[1] == minus.span[0] and value and minus.span[1] < value[0].span[0]
        if is_arrow and [token.kind for token in value] != ["NUMBER"]:
            return [*clause[:at], less.made("="), *value]
    return clause
