"""A file of delimited text: its header, its delimiter and its quoting. DuckDB splits the rest."""

import codecs
import csv
import gzip
import io
import re
import zlib
from collections.abc import Sequence
from itertools import islice, product
from pathlib import Path
from typing import Any

from conjsym.fitting.reading.database import Database, literal, pattern
from conjsym.fitting.reading.encoding import encoding_of
from conjsym.fitting.reading.source import SAMPLED_ROWS, Layout, Source, folded

_SAMPLE, _MOST_TITLE_LINES = 1 << 18, 100
# DuckDB takes a line of spaces for a row with too few cells.
_SPACES = re.compile(r" (?<![^\n] ) *\r?$", re.MULTILINE)
_ESCAPED_QUOTE = re.compile(r'\\"(?![,;|\t"]|\r?$)|\\""(?=[,;|\t]|\r?$)', re.MULTILINE)
Rows = list[list[str]]


def delimited(
    database: Database, name: str, path: Path, wanted: Sequence[str], layout: Layout
) -> Source:
    try:
        return _delimited(database, name, path, wanted, layout)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{name} is not a whole gzip file: {error}") from None
    except (LookupError, UnicodeError):
        raise ValueError(f"{name} is not all in one known encoding: name its --encoding") from None


def _delimited(
    database: Database, name: str, path: Path, wanted: Sequence[str], layout: Layout
) -> Source:
    opener: Any = gzip.open if path.suffix == ".gz" else open
    with opener(path, "rb") as file:
        head = file.read(_SAMPLE)
        if b"\0" not in head:  # so as not to end inside a character of UTF-8
            head += file.readline(_SAMPLE)
    encoding = layout.encoding or encoding_of(head, name)
    text = head.decode(encoding, "replace").removeprefix("\ufeff")
    if not text.strip() or "\0" in text:
        raise ValueError(
            f"{name} is {'not text: name its --encoding' if text.strip() else 'empty'}"
        )
    lines, escape = lines_of(text), "\\" if _ESCAPED_QUOTE.search(text) else '"'
    found = header_of(lines, wanted, layout) or _widest_line(lines, layout)
    skip, delimiter = found
    is_tidy = len(set(re.findall(r"\r\n?|\n", text))) < 2 and not _SPACES.search(text)
    if skip or not is_tidy or codecs.lookup(encoding).name != "utf-8":
        with opener(path, "rt", encoding=encoding) as file:
            path = database.new_file()
            with path.open("w", encoding="utf-8") as copy:
                copy.write("".join(islice(file, skip, skip + 1)))
                while block := file.read(_SAMPLE) + file.readline():
                    copy.write(_SPACES.sub("", block))
    header, *rows = _rows(lines[skip:], delimiter, escape) or [[""]]
    is_whole = len(head) < _SAMPLE
    headers, surplus = _with_shape_of(
        rows if is_whole else rows[:-1], header, lines[skip:], delimiter
    )
    # R quotes all text but a missing value, and DuckDB can tell the two apart.
    is_quoted = (
        len(headers) > 1
        and "".join(lines[skip : skip + 1]).startswith('"')
        and layout.missing is None
    )
    # DuckDB forgives a surplus cell that is NULL, as in `1,234,`, so no empty cell is read as NULL.
    # In a lone column an empty line is a missing value, and only as NULL is it counted.
    null = "'NA'" if is_quoted else "chr(1)" if len(headers) + surplus > 1 else "''"
    columns = ", ".join(f"c{i}: 'VARCHAR'" for i in range(len(headers) + surplus))
    # With no comment character, a row whose key starts with # cannot vanish.
    relation = (
        f"read_csv({pattern(path)}, auto_detect = false, header = true, comment = '', "
        f"""quote = '"', escape = '{escape}', delim = {literal(delimiter)}, nullstr = {null}, """
        f"allow_quoted_nulls = {not is_quoted}, columns = {{{columns}}}, hive_partitioning = false)"
    )
    if surplus:
        fault = f"error('a row has more cells than the header, and ends in ' || c{len(headers)})"
        relation = (
            f"(FROM {relation} WHERE CASE WHEN c{len(headers)} <> '' THEN {fault} ELSE true END)"
        )
    last = _rows(
        lines[max(skip + 1, len(lines) - 100) :] if is_whole else _last_lines(path),
        delimiter,
        escape,
    )
    return Source(name, relation, headers, rows, last, delimiter, skip, marks_missing=is_quoted)


def lines_of(text: str) -> list[str]:
    return list(io.StringIO(text, newline=None))


def _rows(
    lines: Sequence[str], delimiter: str, escape: str = '"', most: int = SAMPLED_ROWS
) -> Rows:
    # Python's reader takes a delimiter of one character, and cells of up to 128 kB.
    short = (line[:100_000].replace(delimiter, delimiter[0]) for line in lines)
    reader = csv.reader(short, delimiter=delimiter[0], escapechar=escape.strip('"') or None)
    try:
        return list(islice((row for row in reader if row[1:] or "".join(row).strip()), most))
    except csv.Error:  # a quote that never closes
        return []


def _last_lines(path: Path) -> list[str]:
    if path.suffix == ".gz":
        return []
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _SAMPLE))
        return lines_of(file.read().decode(errors="replace"))[-100:]


def _candidates(lines: Sequence[str], layout: Layout) -> list[tuple[int, str, list[str]]]:
    """Each of the first lines with each delimiter, and its cells."""
    first, given = layout.skip or 0, (layout.delimiter or "").replace("\\t", "\t")
    places = range(first, min(first + _MOST_TITLE_LINES, len(lines)))
    return [
        (i, delimiter, cells)
        for i, delimiter in product(places, [given] if given else ",;\t| ")
        if lines[i].strip() and (given or delimiter != " " or '" "' in lines[i])
        for cells in _rows(lines[i : i + 10], delimiter, most=1)
    ]


def header_of(
    lines: Sequence[str], wanted: Sequence[str], layout: Layout
) -> tuple[int, str] | None:
    """The first line that names the wanted columns, and its delimiter."""
    names = set(map(folded, wanted))
    found = [each for each in _candidates(lines, layout) if names <= set(map(folded, each[2]))]
    # A title may be the very word that heads a column.
    wide = (each for each in found if sum(bool(cell.strip()) for cell in each[2]) > 1)
    return next(wide, found[0])[:2] if found else None


def _widest_line(lines: Sequence[str], layout: Layout) -> tuple[int, str]:
    """So that a message can say what the columns seem to be."""
    found = _candidates(lines, layout) or [(0, ",", [])]
    return max(found, key=lambda each: sum(map(bool, each[2])))[:2]


def _with_shape_of(
    rows: Rows, header: list[str], lines: Sequence[str], delimiter: str
) -> tuple[list[str], bool]:
    """The headers, where every row has a cell more or less; and whether rows end in a delimiter."""
    gaps = {len(row) - len(header) for row in rows}
    if gaps == {-1} and not header[-1].strip():
        return header[:-1], False
    if gaps == {1} and not any(row[-1] for row in rows):
        return header, True
    # R's row names have no header. Between commas, an extra cell may be half of a decimal.
    are_names = len({row[0] for row in rows}) == len(rows) and (
        delimiter != "," or "".join(lines[1:2]).startswith('"')
    )
    return [""] * (gaps == {1} and are_names) + header, False
