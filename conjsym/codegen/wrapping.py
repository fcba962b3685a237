"""Break the long lines of generated code at brackets and operators, as a formatter would."""

import re
import textwrap
from collections.abc import Iterator

WIDTH = 100
_DELIMITERS = (
    " for ",
    ",",
    " (?:if|else) ",
    " and ",
    r" \| ",
    " & ",
    " [<>]=? ",
    " [-+] ",
    " [*/] ",
)
_STATEMENT = re.compile(r"(return |yield |if |[\w., ]+ = )(.*?)(:?)$")


def wrap(source: str) -> str:
    lines, in_docstring = [], False
    for line in source.splitlines():
        quotes = line.count('"""')
        # A list of imports is opened up wherever a linter's default width would want that.
        fixed = in_docstring or quotes or len(line) <= (88 if line.startswith("from ") else WIDTH)
        lines += [line] if fixed else _statement(line.lstrip(), line[: -len(line.lstrip())])
        in_docstring ^= quotes == 1
    return "\n".join(lines) + "\n"


def _outermost(code: str) -> str:
    """The code with everything inside brackets, strings and a lambda's head blanked out."""
    code = re.sub(
        r'"[^"]*"|\blambda\b[^:]*:|(?<= for )[\w, ]+(?= in )',
        lambda found: "_" * len(found[0]),
        code,
    )
    depth, kept = 0, []
    for letter in code:
        depth -= letter in ")]}"
        kept.append(letter if depth == 0 else "_")
        depth += letter in "([{"
    return "".join(kept)


def _pieces(code: str) -> list[str]:
    outer = _outermost(code)
    for delimiter in _DELIMITERS:
        cuts = [
            m.end() if delimiter == "," else m.start()
            for m in re.finditer(delimiter, outer.rstrip(","))
        ]
        if cuts:
            pieces = [code[a:b].strip() for a, b in zip([0, *cuts], [*cuts, None], strict=True)]
            return [*pieces[:-1], pieces[-1].rstrip(",") + ","] if delimiter == "," else pieces
    return [code]


def _statement(code: str, indent: str) -> list[str]:
    if code.startswith("from "):
        module, _, names = code.partition(" import ")
        return [f"{module} import (", *(f"    {name}," for name in names.split(", ")), ")"]
    found = _STATEMENT.match(code)
    if found and len(_pieces(found[2])) > 1:
        return [f"{indent}{found[1]}(", *_body(found[2], indent + "    "), f"{indent}){found[3]}"]
    return list(_open_bracket(code, indent))


def _body(code: str, indent: str) -> Iterator[str]:
    pieces = _pieces(code) if len(indent + code) > WIDTH else [code]
    entry = re.fullmatch(r'("\w+": )(.*?)(,?)', code)
    if len(pieces) == 1:
        yield from _open_bracket(code, indent)
    elif entry and "," not in _outermost(entry[2]):
        yield from (
            f"{indent}{entry[1]}(",
            *_body(entry[2], indent + "    "),
            f"{indent}){entry[3]}",
        )
    else:
        for piece in pieces:
            yield from _body(piece, indent)


def _open_bracket(code: str, indent: str) -> Iterator[str]:
    if len(indent + code) > WIDTH and (text := re.fullmatch(r'"([^"\\]*)"(,?)', code)):
        lines = textwrap.wrap(text[1], WIDTH - len(indent) - 6, drop_whitespace=False)
        yield from (
            f"{indent}(",
            *(f'{indent}    "{line}"' for line in lines),
            f"{indent}){text[2]}",
        )
        return
    spans = [m.span() for m in re.finditer(r"[(\[{]_+[)\]}]", _outermost(code))]
    if len(indent + code) <= WIDTH or not spans:
        yield indent + code
        return
    start, end = max(spans, key=lambda span: span[1] - span[0])
    yield indent + code[: start + 1]
    yield from _body(code[start + 1 : end - 1], indent + "    ")
    yield indent + code[end - 1 :]
