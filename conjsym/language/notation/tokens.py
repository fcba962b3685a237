"""Text to tokens, nested by their brackets. Nothing is ever evaluated as Python.

A sign's kind is its plain spelling. A pair of brackets is one token of the kind "()", "[]" or the
like, with what they hold as its parts.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from conjsym import limits
from conjsym.errors import Span, SpecError
from conjsym.language.densities import find_density
from conjsym.language.expressions import find_function, suggestion
from conjsym.language.notation import spellings
from conjsym.language.syntax import Node

_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ⁿˣʸᵏᵃᵇᵗᶿ"
_PATTERNS = {
    "blank": r"[^\S\r\n]+|(?:\#|//)[^\r\n]*|[\ufeff\u200b$]|\\[][(),;:! ]|\\(?:left|right)\."
    r"|\\(?:begin|end)\{(?!d?cases)[a-zA-Z*]+\}|\\(?:label|tag|hspace)\{[^{}]*\}"
    r"|\\(?:(?:left|right|middle)(?!\|)|[bB]igg?[lrm]?|\w+style|limits|nonumber|notag|rm|bf)"
    r"(?![a-zA-Z])",
    "line": r"[\r\n]",
    "follows": r"\\(?:overset|stackrel)\s*\{(?:[^{}]|\{[^{}]*\})*\}\s*(?:\{\s*\\sim\s*\}|\\sim)",
    "font": r"\\(?:text|math|operatorname|boldsymbol|bm|mbox)[a-z]*\*?\s*"
    r"(?:\{(?P<words>[^{}]*)\})?",
    "iid": r"i\.\s?i\.\s?d\.?",
    "number": r"(?<=frac)[0-9]|(?:[0-9]+(?:\.(?!\.)[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?",
    "raised": f"[{_RAISED}]+",
    "script": r"_(?=[{(\[\\])|(?<=[}\d])_",
    "name": rf"[^\W\d{_RAISED}](?:\\_|(?!_[{{\\])(?!(?<=\bI)_[(\[])[^\W{_RAISED}])*",
    "sign": r"\\(?:begin|end)\{d?cases\}|\\(?:left|right|middle)\||\\[a-zA-Z]+|\\."
    r"|\*\*|[<>=!:]=|\.{2,3}|.",
}
_TOKEN = re.compile("|".join(f"(?P<{kind}>{each})" for kind, each in _PATTERNS.items()))
_CLOSERS = {"(": ")", "[": "]", "{": "}", "cases": "end"}
_WORDS = {*spellings.GREEK, *spellings.CONJUNCTIONS, *spellings.INDEPENDENT}
_WORDS |= {"lam", "let", "in", "inf", "Pr", "sd", "var", "df", "loc", "cov"}


def tokens_of(text: str) -> list[Node]:
    if len(text) > limits.CHARACTERS:
        raise SpecError(f"the model is longer than the limit of {limits.CHARACTERS} characters")
    return _nested(_scanned(text, 0, len(text), is_latex(text)), text)


def is_latex(text: str) -> bool:
    return "\\" in re.sub(r"#[^\r\n]*", "", text)


def is_group(token: Node) -> bool:
    return token.kind in ("()", "[]", "{}", "(]", "[)", "cases")


def ends_a_value(token: Node) -> bool:
    return is_group(token) or token.kind in ("NAME", "NUMBER", "!", ">|")


def span_of(tokens: Sequence[Node]) -> Span:
    return tokens[0].span[0], tokens[-1].span[1]


def _scanned(text: str, start: int, end: int, is_tex: bool) -> Iterator[Node]:
    for found in _TOKEN.finditer(text, start, end):
        kind, span = found.lastgroup, found.span()
        # Python reads identifiers in this form, so two spellings of mu must be one symbol.
        plain = unicodedata.normalize("NFKC", found[0]).replace("\\_", "_")
        if kind == "font" and found["words"]:
            yield from _scanned(text, *found.span("words"), is_tex=False)
        elif kind == "name" and is_tex:
            yield from _tex_letters(plain, span)
        elif kind == "number":
            yield Node("NUMBER", span, plain.rstrip("."))
        elif kind in ("name", "iid"):
            yield Node("NAME", span, plain.replace(".", "").replace(" ", ""))
        elif kind == "raised":
            inner = (
                Node(each.kind, span, each.text) for each in _scanned(plain, 0, len(plain), False)
            )
            yield from (
                Node("superscript", span),
                Node("(", span, "("),
                *inner,
                Node(")", span, ")"),
            )
        elif kind in ("line", "follows", "script"):
            sign = {"line": "line", "follows": "~", "script": "_"}[kind]
            yield Node(sign, span, sign)
        elif kind == "sign":
            is_tie = (
                is_tex
                and plain == "~"
                and not re.match(r"\s*[^\s()]+\(", text[span[1] : span[1] + 60])
            )
            yield from [] if is_tie else [_sign(found[0], span)]


def _sign(written: str, span: Span) -> Node:
    if sign := spellings.SIGNS.get(written):
        return Node(sign, span, sign)
    if name := spellings.NAMES.get(written) or (find_function(written[1:]) and written[1:]):
        return Node("NAME", span, name)
    if not written.startswith("\\"):
        return Node("unknown", span, written)
    hint = suggestion(written, [*spellings.NAMES, *spellings.SIGNS])
    raise SpecError(f"the LaTeX command {written} is not part of a model", span, hint)


def _tex_letters(name: str, span: Span) -> Iterator[Node]:
    """To TeX, letters side by side are a product. A longer or a well-known word is kept whole."""
    for found in re.finditer(r"_|\d+|[^\W\d_]+\d*", name):
        word, start = found[0], span[0] + found.start()
        is_word = word in _WORDS or find_function(word) or find_density(word) or not word.isalpha()
        for offset, part in [(0, word)] if is_word or len(word) > 3 else enumerate(word):
            kind = "_" if part == "_" else "NUMBER" if part.isdecimal() else "NAME"
            yield Node(kind, (start + offset, min(start + offset + len(part), span[1])), part)


def _nested(tokens: Iterator[Node], text: str) -> list[Node]:
    levels: list[list[Node]] = [[]]
    for token in tokens:
        if token.kind in _CLOSERS:
            levels.append([token])
            if len(levels) > limits.NESTING + 1:
                raise too_deep(token.span)
        elif token.kind in _CLOSERS.values():
            opener, *inside = levels.pop() if len(levels) > 1 else [token]
            pair = "cases" if opener.kind == "cases" else opener.kind + token.kind
            is_interval = pair in ("(]", "[)") and any(each.kind == "," for each in inside)
            if _CLOSERS.get(opener.kind) != token.kind and not is_interval:
                written = text[slice(*token.span)]
                raise token.fail(
                    f"this '{written}' closes no bracket of its kind",
                    "Remove it, or open it earlier.",
                    [(token.span, "")],
                )
            group = Node(pair, span_of([opener, token]), "", tuple(_with_subscripts(inside)))
            levels[-1] += [group] * bool(inside or pair != "{}")
        elif len(levels) == 1 or token.kind not in ("line", "break"):
            levels[-1].append(token)
    if len(levels) > 1:
        opener = levels[-1][0]
        closer, end = _CLOSERS[opener.kind], len(text.rstrip())
        stops = [each.span[0] for each in levels[-1] if each.kind == ";"]
        mends = ([((at, at), closer)] for at in (*stops, end))
        raise opener.fail(f"this '{text[slice(*opener.span)]}' is never closed", "", *mends)
    return _with_subscripts(levels[0])


def _with_subscripts(tokens: list[Node]) -> list[Node]:
    """A subscript is part of a name, wherever it stands beside a power."""
    merged: list[Node] = []
    for token in tokens:
        inside = token.parts if token.kind == "{}" else (token,)
        is_plain = all(each.kind in ("NAME", "NUMBER", ",") for each in inside)
        kinds = [each.kind for each in merged[-4:]]
        at = (
            -2
            if kinds[-2:] == ["NAME", "_"]
            else -4
            if kinds[:2] + kinds[3:] == ["NAME", "^", "_"]
            else 0
        )
        if at and is_plain:
            words = [
                merged[at].text,
                "".join(each.text for each in inside).replace(",", "_").replace(".", "_"),
            ]
            merged[at] = Node("NAME", span_of([merged[at], token]), "_".join(words))
            merged.pop()
        else:
            merged.append(token)
    return merged


def too_deep(span: Span) -> SpecError:
    return SpecError(f"the formula is nested beyond the limit of {limits.NESTING} levels", span)
