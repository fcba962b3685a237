"""The keys of groups, which are text."""

import re
import unicodedata
from collections.abc import Iterable

Key = tuple[str, ...]
_DECIMAL = re.compile(r"-?[0-9]{1,18}(\.[0-9]+)?")


def in_order(keys: Iterable[Key]) -> list[Key]:
    """By value in a column that has only numbers, and else as text."""
    listed = sorted(keys)
    are_numbers = [all(map(_DECIMAL.fullmatch, column)) for column in zip(*listed, strict=True)]
    if any(are_numbers):
        listed.sort(
            key=lambda key: [float(t) if n else t for t, n in zip(key, are_numbers, strict=True)]
        )
    return listed


def as_whole_number(text: str) -> str:
    """1.0 is how 1 comes out of a column that has had a missing value."""
    return re.sub(r"^(-?\d+)\.0$", r"\1", text)


def lookalikes(texts: Iterable[str]) -> list[str]:
    """Of the first two that differ only in case, in Unicode's spelling, or by a last `.0`."""
    seen: dict[str, str] = {}
    for text in texts:
        plain = (
            as_whole_number(text)
            if text.endswith(".0")
            else unicodedata.normalize("NFKC", text).casefold()
        )
        if (first := seen.setdefault(plain, text)) != text:
            return [f"{first!a} and {text!a} look alike, but are kept apart."]
    return []
