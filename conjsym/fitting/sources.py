"""Data files as SQL relations of text cells. DuckDB works out each file's layout."""

import codecs
import csv
import glob
import gzip
import io
import re
import shutil
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from conjsym.codegen.sql import quoted
from conjsym.fitting.encoding import encoding_of
from conjsym.language.expressions import suggestion

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_SAMPLE = 1 << 18  # bytes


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
    first_lines: str = ""
    lines_above: int = 0  # the header

    def cell(self, wanted: str) -> str:
        """The column with this header, whatever its case or padding."""
        exact = [header for header in self.headers if header.strip() == wanted]
        found = exact or [
            h for h in self.headers if h.strip().casefold() == wanted.strip().casefold()
        ]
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
        lines = re.split("\r\n|\r|\n", self.first_lines)[self.lines_above :]
        cells = next(filter(None, csv.reader(lines[:9], delimiter=self.delimiter[0])), [])
        return [cell.strip().casefold() for cell in cells].count(header.strip().casefold()) > 1

    @property
    def is_blank(self) -> str:
        cells = (
            f"COALESCE(TRIM(CAST({quoted(header)} AS VARCHAR)), '')" for header in self.headers
        )
        return f"({' || '.join(cells)}) = ''"


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def connect(scratch: Path) -> Any:
    try:
        import duckdb
    except ImportError:
        raise ValueError("`fit` needs DuckDB: install conjsym with its `all` extra") from None
    connection = duckdb.connect(
        config={"temp_directory": str(scratch), "autoinstall_known_extensions": False}
    )
    # DuckDB draws its bar on standard output, after two seconds.
    connection.execute(f"SET enable_progress_bar = {sys.stdout.isatty()}")
    return connection


def open_sources(
    connection: Any, names: Iterable[str], wanted: Sequence[str], layout: Layout, scratch: Path
) -> list[Source]:
    """`wanted` are the headers that the fit will ask for."""
    return [
        _open(connection, name, wanted, layout, scratch / f"source{i}")
        for i, name in enumerate(names)
    ]


def _open(connection: Any, name: str, wanted: Sequence[str], layout: Layout, copy: Path) -> Source:
    path = Path(name)
    if name != "-" and (not path.exists() or path.is_dir()):
        raise ValueError(f"there is no file {name}")
    if name == "-" or not path.is_file():  # a pipe, which may have to be read twice
        with copy.open("wb") as file:
            if name == "-":
                shutil.copyfileobj(sys.stdin.buffer, file)
            else:
                with path.open("rb") as pipe:
                    shutil.copyfileobj(pipe, file)
        name, path = "standard input" if name == "-" else name, copy
    elif path.suffix.lower() in _WORKBOOKS:
        copy.write_text(_sheet_text(path, layout, wanted), encoding="utf-8")
        path, layout = copy, replace(layout, delimiter=",", encoding="utf-8")
    with path.open("rb") as raw:
        is_parquet = raw.read(5) == b"PAR1\x15" or path.suffix.lower() == ".parquet"
    if is_parquet:
        relation = f"read_parquet({_place(path)}, hive_partitioning = false)"
        return Source(name, relation, _headers(connection, relation))
    path, first_lines = _as_utf8(name, path, layout.encoding, copy.with_suffix(".utf8"))
    if not first_lines.strip():
        raise ValueError(f"{name} is empty")
    skip = _header_line(first_lines, wanted) if layout.skip is None else layout.skip
    # With no comment character, a row whose key starts with # cannot vanish. The quote is fixed
    # because the first one may come after the rows that DuckDB samples.
    arguments = (
        f"{_place(path)}, all_varchar = true, header = true, comment = '', "
        f"""quote = '"', escape = '"'{"" if skip is None else f", skip = {skip}"}"""
    )
    if layout.delimiter:
        arguments += f", delim = {literal(layout.delimiter)}"
    # Errors are ignored only here, so that a ragged row is later named and misleads no guess.
    delimiter, skip, columns = connection.execute(
        f"SELECT Delimiter, SkipRows, Columns FROM sniff_csv({arguments}, ignore_errors = true)"
    ).fetchone()
    headers = [column["name"] for column in columns]
    types = ", ".join(f"{literal(header)}: 'VARCHAR'" for header in headers)
    # DuckDB forgives a surplus cell that is NULL, as in `1,234,`, so no cell is read as NULL.
    # In a lone column an empty line is a missing value, and only as NULL is it counted.
    null = "chr(1)" if len(headers) > 1 else "''"
    relation = (
        f"read_csv({_place(path)}, auto_detect = false, header = true, comment = '', "
        f"""quote = '"', escape = '"', skip = {skip}, delim = {literal(delimiter)}, """
        f"nullstr = {null}, columns = {{{types}}}, hive_partitioning = false)"
    )
    return Source(name, relation, headers, delimiter, first_lines, skip)


def _place(path: Path) -> str:
    return literal(glob.escape(str(path.resolve())))


def _headers(connection: Any, relation: str) -> list[str]:
    return [row[0] for row in connection.execute(f"DESCRIBE SELECT * FROM {relation}").fetchall()]


def _as_utf8(name: str, path: Path, encoding: str | None, copy: Path) -> tuple[Path, str]:
    """The file, or a copy of it that DuckDB can read; and its first lines."""
    opener: Any = gzip.open if path.suffix == ".gz" else open
    with opener(path, "rb") as file:
        head = file.read(_SAMPLE)
        if b"\0" not in head:  # so as not to end inside a character of UTF-8
            head += file.readline(_SAMPLE)
    encoding = encoding or encoding_of(head, name)
    try:
        first_lines = head.decode(encoding, "replace").removeprefix("\ufeff")
        one_ending = len(set(re.findall("\r\n|\r|\n", first_lines))) < 2
        # DuckDB takes a line of spaces for a row with too few cells.
        spaces = re.search(r"^ +\r?$", first_lines, re.MULTILINE)
        if codecs.lookup(encoding).name == "utf-8" and one_ending and not spaces:
            return path, first_lines
        with opener(path, "rt", encoding=encoding) as file, copy.open("w", encoding="utf-8") as out:
            out.writelines(line if line.strip(" \n") else "\n" for line in file)
    except (LookupError, UnicodeError):
        raise ValueError(f"{name} is not {encoding} text: name its --encoding") from None
    return copy, first_lines


def _header_line(first_lines: str, wanted: Sequence[str]) -> int | None:
    """The first line that names the wanted columns.

    Left alone, DuckDB takes a title padded with delimiters for the header, and passes over any
    rows above a second, wider header.
    """
    patterns = [
        re.compile(rf'(^|[,;|\t])[\s"]*{re.escape(header.strip())}[\s"]*($|[,;|\t])', re.IGNORECASE)
        for header in wanted
    ]
    lines = re.split("\r\n|\r|\n", first_lines)[:100]
    found = [i for i, line in enumerate(lines) if all(p.search(line) for p in patterns)]
    # A title may be the very word that heads a column.
    wide = (i for i in found if re.search(r"[^,;|\t][,;|\t]+[^,;|\t]", lines[i]))
    return next(wide, found[0] if found else None)


def _sheet_text(path: Path, layout: Layout, wanted: Sequence[str]) -> str:
    """As CSV: the sheet that is named, or else the only one with the wanted columns."""
    try:
        from python_calamine import CalamineError, CalamineWorkbook
    except ImportError:
        raise ValueError(
            "a workbook needs python-calamine: install conjsym with its `all` extra"
        ) from None
    try:
        book = CalamineWorkbook.from_path(path)
        names = book.sheet_names if layout.sheet is None else {layout.sheet} & set(book.sheet_names)
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        texts = [_as_csv(each.to_python(), layout.decimal or ".") for each in sheets]
    except CalamineError as error:
        raise ValueError(f"{path} could not be read as a workbook: {error}") from None
    filled = [text for text in texts if text]
    fitting = [
        text for text in filled if _header_line(text[:_SAMPLE], wanted) is not None
    ] or filled
    if len(fitting) != 1:
        raise ValueError(
            f"{path} has the sheets {book.sheet_names}: choose one that has rows with --sheet"
        )
    return fitting[0]


def _as_csv(rows: Iterable[Sequence[Any]], decimal: str) -> str:
    def spelt(number: float) -> str:
        return str(int(number)) if number.is_integer() else str(number).replace(".", decimal)

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [spelt(cell) if isinstance(cell, float) else cell for cell in row] for row in rows
    )
    return text.getvalue()
