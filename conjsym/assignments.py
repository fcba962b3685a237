"""Options of the form NAME=VALUE."""

import json
import re
from collections.abc import Callable, Container
from typing import Any


def assignments(given: list[str] | None, option: str) -> dict[str, list[str]]:
    """a=1,b=2 and x=3,5,2 alike: a piece with no = belongs to the name before it."""
    found: dict[str, list[str]] = {}
    for argument in given or []:
        name = ""
        for piece in _pieces(argument):
            head, equals, value = piece.partition("=") if "=" in piece else ("", "", piece)
            if equals and head.strip() in found:
                raise ValueError(f"{option} gives {head.strip()} twice")
            name = head.strip() if equals else name
            if not name:
                raise ValueError(f"{option} takes NAME=VALUE, not {argument!r}")
            found.setdefault(name, []).append(value.strip())
    return found


def one(name: str, values: list[str]) -> str:
    if len(values) > 1:
        raise ValueError(
            f"{name} takes one value, not {','.join(values)}: write decimals with a point, "
            "and an array as [1,2]"
        )
    return values[0]


def _pieces(argument: str) -> list[str]:
    """Cut at the commas that are not inside square brackets."""
    pieces = [""]
    for part in re.split("(,)", argument):
        if part == "," and pieces[-1].count("[") <= pieces[-1].count("]"):
            pieces.append("")
        else:
            pieces[-1] += part
    return pieces


def numbers(given: list[str] | None, option: str, labels: Container[str] = ()) -> dict[str, Any]:
    """Each name's number; or its array, if written as [1,2] or [[1,0],[0,1]]. Labels stay text."""
    found = {}
    for name, values in assignments(given, option).items():
        text = one(name, values)
        number: Callable[[str], Any] = json.loads if text.startswith("[") else float
        try:
            found[name] = text if name in labels else number(text)
        except ValueError:
            raise ValueError(f"{option} {name} takes a number, not {text!r}") from None
    return found
