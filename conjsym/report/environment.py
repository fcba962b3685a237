"""The one Jinja environment."""

import re
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jinja2 import Environment, Template


def template(name: str) -> "Template":
    return _environment().get_template(name)


@cache
def _environment() -> "Environment":
    import jinja2  # the plain report needs no template, and should not wait for this import

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("conjsym.templates", "."),
        autoescape=False,  # each format escapes text itself, before it joins it to formulas
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "commas": ", ".join,
        "typed": _typed,
        "quoted": _quoted,
        "packed": packed,
        "or_blank": _or_blank,
    }
    return environment


def _typed(names: list[str], annotation: str = "Real") -> str:
    return ", ".join(f"{name}: {annotation}" for name in names)


def _quoted(names: list[str]) -> list[str]:
    return [f'"{name}"' for name in names]


def _or_blank(names: list[str], code: list[str]) -> list[str]:
    """Targets to unpack into, with _ for each name that the code does not use."""
    words = re.findall(r"\w+", " ".join(code))
    return [name if name in words else "_" for name in names]


def packed(items: list[str]) -> str:
    """The source of a tuple."""
    return f"({', '.join(items)}{',' * (len(items) == 1)})"
