"""A document as a template sees it: plain strings, and formulas in TeX."""

import html
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from conjsym.report.document import Block, Code, Display, Document, Inline
from conjsym.report.environment import environment
from conjsym.report.formats import escapes, templated_formats
from conjsym.report.formats.plain import printable
from conjsym.report.tex.breaking import display_rows
from conjsym.report.tex.typesetter import Typesetter

Macro = Callable[[str], str]


@dataclass(frozen=True)
class _Display:
    rows: list[tuple[str, str]]  # the TeX of each line, before its sign and from there on


@dataclass(frozen=True)
class _Paragraph:
    parts: tuple[Inline, ...]
    typesetter: Typesetter

    def written(self, text: Macro, code: Macro, math: Macro) -> str:
        pieces = []
        for part in self.parts:
            if isinstance(part, str):
                pieces.append(text(part))
            elif isinstance(part, Code):
                pieces.append(code(part.text))
            else:
                pieces.append(math(self.typesetter.inline(part)))
        return "".join(pieces)


def render(document: Document, name: str) -> str:
    formats = templated_formats()
    if name not in formats:
        raise ValueError(f"there is no format {name!r}: choose from text, {', '.join(formats)}")
    return environment().get_template(formats[name].template).render(_variables(document, name))


def inline_markdown(document: Document, *parts: Inline) -> str:
    """Some words and formulas alone, with the document's symbols."""
    variables = _variables(replace(document, sections=()), "markdown")
    macros: Any = (
        environment().get_template(templated_formats()["markdown"].template).make_module(variables)
    )
    paragraph = _Paragraph(parts, Typesetter(document.symbols, document.columns))
    return paragraph.written(macros.text, macros.code, macros.math)


def _variables(document: Document, name: str) -> dict[str, Any]:
    typesetter = Typesetter(document.symbols, document.columns)

    def typeset(block: Block) -> _Display | _Paragraph:
        if isinstance(block, Display):
            return _Display(display_rows(typesetter, block.lines))
        return _Paragraph(block.parts, typesetter)

    return {
        "format": name,
        "title": document.title,
        "source": printable(document.source.strip().replace("\r\n", "\n")),
        "numbered": document.numbered,
        "is_brief": document.is_brief,
        "sections": [
            {"title": section.title, "blocks": [typeset(block) for block in section.blocks]}
            for section in document.sections
        ],
        "backslashed": escapes.backslashed,
        "fence_for": escapes.fence_for,
        "latex_text": escapes.latex_text,
        "for_pdflatex": escapes.for_pdflatex,
        "html_text": html.escape,
        "mathml": _mathml,
    }


def _mathml(tex: str, display: str = "inline") -> str:
    from conjsym.report.formats.mathml import mathml  # no other format need wait for the converter

    return mathml(tex, display)
