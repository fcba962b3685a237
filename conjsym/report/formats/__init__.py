"""The formats of a report: plain text, and one for each template in templates/reports.

This file only lists them, so that `conjsym --help` can do so without SymPy or Jinja.
"""

import os
from typing import NamedTuple


class Format(NamedTuple):
    template: str
    extension: str  # empty for a variant of another format, which the command does not offer


def templated_formats() -> dict[str, Format]:
    """By name. The file markdown.md.j2 is the format markdown, with the extension .md."""
    folder = os.path.join(os.path.dirname(__file__), "..", "..", "templates", "reports")
    formats = {}
    for file in sorted(os.listdir(folder)):
        if file.endswith(".j2"):
            name, extension = os.path.splitext(file.removesuffix(".j2"))
            formats[name] = Format(f"reports/{file}", extension)
    return formats
