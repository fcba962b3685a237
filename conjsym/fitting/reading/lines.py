"""A delimited file as lines of UTF-8 text, before DuckDB splits them into cells."""

import codecs
import gzip
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from conjsym.fitting.reading.encoding import encoding_of

SAMPLE = 1 << 18  # bytes
# DuckDB takes a line of spaces for a row with too few cells.
_SPACES = re.compile(r" (?<![^\n] ) *\r?$", re.MULTILINE)
_ENDING = re.compile("\r\n|\r|\n")
# DuckDB counts as one the lines that a quoted cell spans, as a wrapped header's does.
_LINE = re.compile(r'((?:(?<![^,;|\t\r\n])"(?:[^"]+|"")*+"|[^"\r\n]+|")*+)(?:\r\n|\r|\n|\Z)')


@dataclass(frozen=True)
class Text:
    path: Path  # of the file, or of a copy that DuckDB can read
    first_lines: list[str]
    last_lines: list[str]  # none for a long gzip file, whose end only a whole pass would reach


def as_utf8(name: str, path: Path, encoding: str | None, copy: Path) -> Text:
    try:
        return _as_utf8(name, path, encoding, copy)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{name} is not a whole gzip file: {error}") from None


def _as_utf8(name: str, path: Path, encoding: str | None, copy: Path) -> Text:
    opener: Any = gzip.open if path.suffix == ".gz" else open
    with opener(path, "rb") as file:
        head = file.read(SAMPLE)
        if b"\0" not in head:  # so as not to end inside a character of UTF-8
            head += file.readline(SAMPLE)
    encoding = encoding or encoding_of(head, name)
    try:
        start = head.decode(encoding, "replace").removeprefix("\ufeff")
        one_ending = len(set(_ENDING.findall(start))) < 2
        if codecs.lookup(encoding).name != "utf-8" or not one_ending or _SPACES.search(start):
            with (
                opener(path, "rt", encoding=encoding) as file,
                copy.open("w", encoding="utf-8") as out,
            ):
                while block := file.read(SAMPLE) + file.readline():
                    out.write(_SPACES.sub("", block))
            path = copy
    except (LookupError, UnicodeError):
        raise ValueError(f"{name} is not {encoding} text: name its --encoding") from None
    if not start.strip():
        raise ValueError(f"{name} is empty")
    first_lines = lines_of(start)
    return Text(path, first_lines, first_lines if len(head) < SAMPLE else _last_lines(path))


def _last_lines(path: Path) -> list[str]:
    if path.suffix == ".gz":
        return []
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - SAMPLE))
        return _ENDING.split(file.read().decode(errors="replace"))


def lines_of(text: str) -> list[str]:
    return _LINE.findall(text)


def header_line(lines: Sequence[str], wanted: Sequence[str]) -> int | None:
    """The first line that names the wanted columns.

    Left alone, DuckDB takes a title padded with delimiters for the header, and passes over any
    rows above a second, wider header.
    """
    patterns = [
        re.compile(rf'(^|[,;|\t])[\s"]*{re.escape(header.strip())}[\s"]*($|[,;|\t])', re.IGNORECASE)
        for header in wanted
    ]
    found = [i for i, line in enumerate(lines[:100]) if all(p.search(line) for p in patterns)]
    # A title may be the very word that heads a column.
    wide = (i for i in found if re.search(r"[^,;|\t][,;|\t]+[^,;|\t]", lines[i]))
    return next(wide, found[0] if found else None)
