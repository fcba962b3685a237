"""A document for the terminal."""

import re
import textwrap

from sympy import Expr

from conjsym.algebra.arrays import rank_of
from conjsym.algebra.text import TextPrinter, condition_text, domain_text
from conjsym.report.document import (
    Block,
    Code,
    Condition,
    Display,
    Document,
    Inline,
    Named,
    Relation,
    Times,
    Within,
)

WIDTH = 88
_SIGNS = {":=": "=", "=0": "=", "≈": "="}


class _Printer(TextPrinter):
    def _print_Call(self, call: Expr) -> str:
        head, arguments, given = call.args
        inside = self.stringify(arguments, ", ")
        if given:
            inside += f" | {self.stringify(given, ', ')}"
        return f"{head}({inside})" if head.name else inside

    def _print_InOrder(self, total: Expr) -> str:
        terms = (f"({self._print(t)})" if t.is_Add else self._print(t) for t in total.args)
        return " + ".join(terms).replace("+ -", "- ")

    def _print_Times(self, product: Times) -> str:
        return "*".join(
            f"({self._print(f)})" if wrap else self._print(f)
            for f, wrap in zip(product.args, product.bracketed, strict=True)
        )

    def _print_Figure(self, figure: Expr) -> str:
        nested = self._print_level > 1
        return f"({figure.name})" if nested and figure.name.startswith("-") else figure.name

    def _print_OverRows(self, over: Expr) -> str:
        return f"{over.args[0]}({self._print(over.args[1])})"

    def _print_Integral(self, integral: Expr) -> str:
        integrand, variable, low, high, whole = map(self._print, integral.args)
        if rank_of(integral.args[1]):
            return f"integral({integrand}, {variable})"
        return f"{'sum' if whole == '1' else 'integral'}({integrand}, {variable} = {low}..{high})"

    def _print_SumOverSet(self, total: Expr) -> str:
        summand, variable, values = total.args
        listed = self.stringify(values, ", ")
        return f"sum({self._print(summand)}, {self._print(variable)} in {{{listed}}})"


def inline_text(part: Inline) -> str:
    match part:
        case str():
            return part
        case Code():
            return f"`{part.text}`"
        case Within():
            return domain_text(part.symbol, part.domain)
        case Condition():
            return condition_text(part.bracket)
        case Named():
            arguments = (f"{name} = " * bool(name) + inline_text(e) for name, e in part.labelled)
            return f"{part.family}({', '.join(arguments)})"
        case Relation():
            return f" {_SIGNS.get(part.sign, part.sign)} ".join(map(inline_text, part.sides))
    return _Printer().doprint(part)


def printable(text: str) -> str:
    """Control characters in a comment must not reach the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else " " for c in text)


def _fill(text: str, indent: str, further: str, width: int) -> str:
    return textwrap.fill(
        text,
        width,
        initial_indent=indent,
        subsequent_indent=further,
        break_long_words=False,
        break_on_hyphens=False,
    ).replace("\0", " ")


def _block(block: Block, indent: str, width: int) -> str:
    if isinstance(block, Display):
        return "\n".join(_formula(inline_text(line), indent + "  ", width) for line in block.lines)
    words = (
        p if isinstance(p, str) else _unbroken(inline_text(p), width // 2) for p in block.parts
    )
    return _fill("".join(words), indent, indent, width)


def _unbroken(formula: str, longest: int) -> str:
    return formula.replace(" ", "\0") if len(formula) <= longest else formula


def _formula(formula: str, indent: str, width: int) -> str:
    lines = []
    while len(indent + formula) > width and (
        at := _best_break(formula[: width + 4], width - len(indent))
    ):
        lines.append(indent + formula[:at])
        formula = formula[at:].lstrip()
        if len(lines) == 1:
            indent += "    "
    return "\n".join([*lines, indent + formula])


def _best_break(formula: str, room: int) -> int | None:
    """Before a relation's sign, or else before the operator that is least deep in brackets."""

    def depth(at: int) -> int:
        return sum((c in "([") - (c in ")]") for c in formula[:at])

    def found(pattern: str) -> list[int]:
        return [m.start() for m in re.finditer(pattern, formula) if 0 < m.start() <= room][::-1]

    if signs := [at for at in found(r" (?:=|->|propto) ") if depth(at) == 0]:
        return signs[0]
    operators = [at for at in found(r" (?=[-+] )|(?<=,) |[*/]") if at > room // 3]
    return min(operators, key=lambda at: (depth(at), formula[at] != " "), default=None)


def render(document: Document, colour: bool = False, width: int = WIDTH) -> str:
    chunks = [printable(document.source.strip())] if document.numbered else []
    for number, section in enumerate(document.sections, 1):
        title = f"{number}. {section.title}" if document.numbered else section.title
        lines = [f"\033[1m{title}\033[0m" if colour else title]
        chunks.append("\n".join(lines + [_block(block, "  ", width) for block in section.blocks]))
    return "\n\n".join(chunks) + "\n"
