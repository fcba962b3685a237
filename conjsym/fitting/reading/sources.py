"""Data files as SQL relations of text cells. DuckDB works out each file's layout."""

import csv
import glob
import shutil
import sys
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from conjsym.codegen.sql.printer import quoted
from conjsym.fitting.reading import workbooks
from conjsym.fitting.reading.database import Database, literal
from conjsym.fitting.reading.lines import Text, as_utf8, header_line
from conjsym.language.expressions import suggestion


@dataclass(frozen=True)
class Layout:
    """What the user says of the files where DuckDB's guess is wrong."""

    delimiter: str | None = None
    skip: int | None = None
    encoding: str | None = None
    decimal: str | None = None
    sheet: str | None = None


@dataclass(frozen=True)
class Source:
    name: str
    relation: str
    headers: list[str]
    delimiter: str = ""  # empty for Parquet, whose cells have types
    first_lines: Sequence[str] = ()  # from the header on
    last_lines: Sequence[str] = ()
    lines_above: int = 0  # the header

    def cell(self, wanted: str) -> str:
        """The column with this header, whatever its case or padding."""
        exact = [header for header in self.headers if header.strip() == wanted]
        found = exact or [header for header in self.headers if folded(header) == folded(wanted)]
        if len(found) > 1 or (found and self.delimiter and self._repeats(found[0])):
            raise ValueError(f"{self.name} has more than one column called {wanted!r}: rename one")
        if not found:
            shown = ", ".join(repr(header) for header in self.headers[:12])
            raise ValueError(
                f"{self.name} has no column {wanted!r}; its columns were read as {shown}. "
                f"{suggestion(wanted, self.headers)} A symbol's column is named with "
                "--column SYMBOL=HEADER. "
                "If those are not the headers, give --skip LINES or --delimiter.".replace("  ", " ")
            )
        return quoted(found[0])

    def _repeats(self, header: str) -> bool:
        """DuckDB renames the second of two columns that share a header, so read the line itself."""
        rows = csv.reader(self.first_lines[:9], delimiter=self.delimiter[0])
        return [*map(folded, next(filter(None, rows), []))].count(folded(header)) > 1

    @property
    def cells(self) -> list[str]:
        return [quoted(header) for header in self.headers]

    def place(self, row: int) -> str:
        """In words, of a row that is counted from 0."""
        return f"{self.name}, row {row + 1} below the header"


def folded(header: str) -> str:
    return header.strip().casefold()


def open_sources(
    database: Database, names: Iterable[str], wanted: Sequence[str], layout: Layout
) -> list[Source]:
    """`wanted` are the headers that the fit will ask for."""
    return [
        _open(database, name, wanted, layout, database.scratch / f"source{i}")
        for i, name in enumerate(names)
    ]


def _open(
    database: Database, name: str, wanted: Sequence[str], layout: Layout, copy: Path
) -> Source:
    path = Path(name)
    if name != "-" and (not path.exists() or path.is_dir()):
        raise ValueError(f"there is no file {name}")
    if name == "-" or not path.is_file():  # a pipe, which may have to be read twice
        stream = nullcontext(sys.stdin.buffer) if name == "-" else path.open("rb")
        with stream as pipe, copy.open("wb") as file:
            shutil.copyfileobj(pipe, file)
        name, path = "standard input" if name == "-" else name, copy
    elif path.suffix.lower() in workbooks.SUFFIXES:
        sheet = workbooks.sheet_text(path, layout.sheet, layout.decimal or ".", wanted)
        copy.write_text(sheet, encoding="utf-8")
        path, layout = copy, replace(layout, delimiter=",", encoding="utf-8")
    with path.open("rb") as raw:
        is_parquet = raw.read(5) == b"PAR1\x15" or path.suffix.lower() == ".parquet"
    if is_parquet:
        relation = f"read_parquet({_pattern(path)}, hive_partitioning = false)"
        return Source(name, relation, [r[0] for r in database.rows(f"DESCRIBE FROM {relation}")])
    text = as_utf8(name, path, layout.encoding, copy.with_suffix(".utf8"))
    return _delimited(database, name, text, wanted, layout)


def _delimited(
    database: Database, name: str, text: Text, wanted: Sequence[str], layout: Layout
) -> Source:
    # With no comment character, a row whose key starts with # cannot vanish. The quote is fixed
    # because the first one may come after the rows that DuckDB samples.
    fixed = f"""{_pattern(text.path)}, header = true, comment = '', quote = '"', escape = '"'"""
    skip = header_line(text.first_lines, wanted) if layout.skip is None else layout.skip
    given = "" if skip is None else f", skip = {skip}"
    if layout.delimiter:
        given += f", delim = {literal(layout.delimiter)}"
    # Errors are ignored only here, so that a ragged row is later named and misleads no guess.
    [(delimiter, skip, columns)] = database.rows(
        "SELECT Delimiter, SkipRows, Columns "
        f"FROM sniff_csv({fixed}{given}, all_varchar = true, ignore_errors = true)"
    )
    headers = [column["name"] for column in columns]
    types = ", ".join(f"{literal(header)}: 'VARCHAR'" for header in headers)
    # DuckDB forgives a surplus cell that is NULL, as in `1,234,`, so no cell is read as NULL.
    # In a lone column an empty line is a missing value, and only as NULL is it counted.
    null = "chr(1)" if len(headers) > 1 else "''"
    relation = (
        f"read_csv({fixed}, auto_detect = false, skip = {skip}, delim = {literal(delimiter)}, "
        f"nullstr = {null}, columns = {{{types}}}, hive_partitioning = false)"
    )
    lines = text.first_lines[skip:], text.last_lines
    return Source(name, relation, headers, delimiter, *lines, skip)


def _pattern(path: Path) -> str:
    return literal(glob.escape(str(path.resolve())))
