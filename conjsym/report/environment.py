"""The one Jinja environment."""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jinja2 import Environment


@cache
def environment() -> "Environment":
    import jinja2  # the plain report needs no template, and should not wait for this import

    return jinja2.Environment(
        loader=jinja2.PackageLoader("conjsym"),
        autoescape=False,  # each format escapes text itself, before it joins it to formulas
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
