"""The keys of groups, which are text."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

Key = tuple[str, ...]
_DECIMAL = re.compile(r"-?[0-9]{1,18}(\.[0-9]+)?")
_ADDED = re.compile(r"^(?:(-?\d+)\.0|(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d:\d\d)(?:\.0+)?)$")


def in_order(keys: Iterable[Key]) -> list[Key]:
    """By value in a column that has only numbers, and else as text."""
    listed = sorted(keys)
    are_numbers = [all(map(_DECIMAL.fullmatch, column)) for column in zip(*listed, strict=True)]
    if any(are_numbers):
        listed.sort(
            key=lambda key: [float(t) if n else t for t, n in zip(key, are_numbers, strict=True)]
        )
    return listed


def plain(key: Key) -> Key:
    """Less what a program adds when it writes a value: 1.0, True, or a date's midnight."""
    return tuple(
        text.lower() if text.lower() in ("true", "false") else _ADDED.sub(_without_it, text)
        for text in key
    )


def _without_it(found: re.Match[str]) -> str:
    return found[1] or f"{found[2]} {found[3]}".removesuffix(" 00:00:00")


def as_known(keys: Sequence[Key], known: Iterable[Key], are_numbers: bool = False) -> list[Key]:
    """Each as it is spelt among the known, unless either side has both spellings.

    A column of numbers has also lost its leading zeros.
    """

    def bare(key: Key) -> Key:
        return tuple(t.lstrip("0") if are_numbers and t.isdigit() else t for t in plain(key))

    theirs = set(known)
    if theirs.issuperset(keys):
        return list(keys)
    twins = {bare(key): key for key in sorted(theirs.difference(keys))}
    return [k if k in theirs or not twins else twins.pop(bare(k), k) for k in keys]


def lookalikes(texts: Iterable[str]) -> list[str]:
    """Of the first two that differ only in case, in Unicode's spelling, or by a last `.0`."""
    seen: dict[str, str] = {}
    for text in texts:
        folded = _ADDED.sub(_without_it, unicodedata.normalize("NFKC", text)).casefold()
        if (first := seen.setdefault(folded, text)) != text:
            return [f"{first!a} and {text!a} look alike, but are kept apart."]
    return []
