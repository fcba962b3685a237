"""A document in each format. Every format escapes plain text in its own way."""

import html
import re
from collections.abc import Callable
from dataclasses import dataclass

from conjsym.report import plain
from conjsym.report.breaking import display_rows
from conjsym.report.document import Code, Display, Document, Inline, Paragraph
from conjsym.report.environment import template
from conjsym.report.symbols import spelt_out, word_tex
from conjsym.report.tex import Typesetter

_LATEX_ESCAPES = {
    **{letter: f"\\{letter}" for letter in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\textquotedbl{}",
}


@dataclass(frozen=True)
class _Format:
    template: str
    text: Callable[[str], str]
    code: Callable[[str], str]
    math: Callable[[str], str]
    cell: Callable[[str], str] = str


def _markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>$|&~#])", r"\\\1", text)


def _fence(text: str, least: int = 3) -> str:
    return "`" * max(least, 1 + max(map(len, re.findall("`+", text)), default=0))


def _latex_text(text: str) -> str:
    return "".join(_LATEX_ESCAPES.get(letter, letter) for letter in text)


def _for_pdflatex(tex: str) -> str:
    """pdfLaTeX reads only Latin: Greek letters become commands, and the rest code points."""

    def spelt(found: re.Match[str]) -> str:
        letter = word_tex(spelt_out(found[0]))
        return (
            rf"\ensuremath{{{letter}}}"
            if letter.isascii() and "math" not in letter
            else f"[U+{ord(found[0]):04X}]"
        )

    return re.sub(r"[^\x00-\x7fÀ-ÖØ-öø-ÿ]", spelt, tex)


def _mathml(tex: str, display: str = "inline") -> str:
    from conjsym.report.mathml import mathml  # no other format need wait for the converter

    return mathml(tex, display)


_GITHUB = _Format(
    "markdown.md.j2", _markdown_text, lambda code: f"`{code}`", lambda tex: f"$`{tex.strip()}`$"
)
_LATEX = _Format(
    "latex.tex.j2",
    _latex_text,
    lambda code: rf"\texttt{{{_latex_text(code)}}}",
    lambda tex: f"${tex}$",
)
_FORMATS = {
    "markdown": _GITHUB,
    "notebook": _Format(
        _GITHUB.template, _GITHUB.text, _GITHUB.code, lambda tex: f"${tex.strip()}$"
    ),
    "latex": _LATEX,
    "fragment": _LATEX,
    "html": _Format(
        "page.html.j2",
        html.escape,
        lambda code: f"<code>{html.escape(code)}</code>",
        _mathml,
        lambda tex: _mathml(tex, "block") if tex else "",
    ),
}
NAMES = ("text", *_FORMATS)


def inline_markdown(document: Document, *parts: Inline) -> str:
    return _paragraph(Paragraph(parts), _GITHUB, Typesetter(document.symbols, document.columns))


def _paragraph(paragraph: Paragraph, style: _Format, typesetter: Typesetter) -> str:
    return "".join(
        style.text(part)
        if isinstance(part, str)
        else style.code(part.text)
        if isinstance(part, Code)
        else style.math(typesetter.inline(part))
        for part in paragraph.parts
    )


def render(document: Document, name: str, colour: bool = False) -> str:
    if name == "text":
        return plain.render(document, colour)
    if name not in _FORMATS:
        raise ValueError(f"there is no format {name!r}: choose from {', '.join(NAMES)}")
    style, typesetter = _FORMATS[name], Typesetter(document.symbols, document.columns)
    sections = []
    for section in document.sections:
        blocks: list[dict[str, object]] = []
        for block in section.blocks:
            if isinstance(block, Display):
                rows = display_rows(typesetter, block.lines)
                blocks.append(
                    {"rows": [(style.cell(left), style.cell(right)) for left, right in rows]}
                )
            else:
                blocks.append({"words": _paragraph(block, style, typesetter)})
        sections.append({"title": style.text(section.title), "blocks": blocks})
    source = plain.printable(document.source.strip().replace("\r\n", "\n"))
    text = template(style.template).render(
        format=name,
        title=style.text(document.title),
        source=source,
        escape=style.text,
        fence=_fence(source),
        sections=sections,
        numbered=document.numbered,
    )
    return _for_pdflatex(text) if style is _LATEX else text
