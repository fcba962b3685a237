"""Data files as SQL relations of text cells. DuckDB works out each file's layout."""

import csv
import glob
import shutil
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from conjsym.codegen.sql import quoted
from conjsym.language.expressions import suggestion

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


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
    headers: dict[str, str]  # each with its SQL type
    delimiter: str  # empty for Parquet, whose cells have types
    first_lines: str

    def cell(self, wanted: str) -> str:
        """The column with this header, whatever its case or padding."""
        exact = [header for header in self.headers if header.strip() == wanted]
        found = exact or [
            h for h in self.headers if h.strip().casefold() == wanted.strip().casefold()
        ]
        # DuckDB renames the second of two columns that share a header.
        twin = found and f"{found[0].strip()}_1".casefold() in (h.casefold() for h in self.headers)
        if len(found) > 1 or (twin and self.delimiter and self._repeats(found[0])):
            raise ValueError(f"{self.name} has more than one column called {wanted!r}: rename one")
        if not found:
            shown = ", ".join(repr(header) for header in list(self.headers)[:12])
            raise ValueError(
                f"{self.name} has no column {wanted!r}; its columns were read as {shown}. "
                f"{suggestion(wanted, self.headers)} Name the column with --column "
                f"{wanted}=HEADER. "
                "If those are not the headers, give --skip LINES or --delimiter.".replace("  ", " ")
            )
        return quoted(found[0])

    def _repeats(self, header: str) -> bool:
        return f"{header.strip()}_1".casefold() not in self.first_lines.casefold()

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
    connection: Any, names: Iterable[str], layout: Layout, scratch: Path
) -> list[Source]:
    return [
        _open(connection, name, layout, scratch / f"source{i}.csv") for i, name in enumerate(names)
    ]


def _open(connection: Any, name: str, layout: Layout, copy: Path) -> Source:
    path, options = (
        Path(name),
        {"delim": layout.delimiter, "skip": layout.skip, "encoding": layout.encoding},
    )
    if name == "-":  # it may have to be read twice
        with copy.open("wb") as file:
            shutil.copyfileobj(sys.stdin.buffer, file)
        name, path = "standard input", copy
    elif not path.is_file():
        raise ValueError(f"there is no file {name}")
    elif path.suffix.lower() in _WORKBOOKS:
        _write_sheet(path, layout.sheet, copy)
        path, options = copy, {"delim": ",", "skip": layout.skip}
    if path.stat().st_size == 0:
        raise ValueError(f"{name} is empty")
    place, delimiter, first_lines = literal(glob.escape(str(path.resolve()))), "", ""
    if path.suffix.lower() == ".parquet":
        relation = f"read_parquet({place}, hive_partitioning = false)"
    else:
        settings = "".join(
            f", {k} = {literal(str(v))}" for k, v in options.items() if v is not None
        )
        # No comment character, or a row whose key starts with # would vanish.
        arguments = f"{place}, all_varchar = true, header = true, comment = ''{settings}"
        relation = f"read_csv({arguments}, hive_partitioning = false)"
        [delimiter] = connection.execute(f"SELECT Delimiter FROM sniff_csv({arguments})").fetchone()
        with path.open(errors="replace") as file:
            first_lines = file.read(100_000)
    described = connection.execute(f"DESCRIBE SELECT * FROM {relation}").fetchall()
    return Source(name, relation, {row[0]: row[1] for row in described}, delimiter, first_lines)


def _write_sheet(path: Path, sheet: str | None, copy: Path) -> None:
    try:
        from python_calamine import CalamineError, CalamineWorkbook
    except ImportError:
        raise ValueError(
            "a workbook needs python-calamine: install conjsym with its `all` extra"
        ) from None
    try:
        book = CalamineWorkbook.from_path(path)
        filled = [name for name in book.sheet_names if book.get_sheet_by_name(name).height]
        if (sheet is None and len(filled) != 1) or (sheet is not None and sheet not in filled):
            raise ValueError(f"{path} has the sheets {filled}: choose one with --sheet")
        rows = book.get_sheet_by_name(sheet or filled[0]).to_python()
    except CalamineError as error:
        raise ValueError(f"{path} could not be read as a workbook: {error}") from None
    with copy.open("w", newline="", encoding="utf-8") as file:
        writer, started = csv.writer(file), False
        for row in rows:
            cells = [int(c) if isinstance(c, float) and c.is_integer() else c for c in row]
            # A title is written short, as in a text file, so that DuckDB can tell it from a header.
            started |= cells[-1] != ""
            writer.writerow(cells if started else [cell for cell in cells if cell != ""])
