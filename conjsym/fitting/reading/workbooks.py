"""One sheet of a workbook, as CSV."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from conjsym.fitting.reading.lines import SAMPLE, header_line, lines_of

SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")


def sheet_text(path: Path, sheet: str | None, decimal: str, wanted: Sequence[str]) -> str:
    """The sheet that is named, or else the only one with the wanted columns."""
    try:
        from python_calamine import CalamineError, CalamineWorkbook
    except ImportError:
        raise ValueError(
            "a workbook needs python-calamine: install conjsym with its `all` extra"
        ) from None
    try:
        book = CalamineWorkbook.from_path(path)
        names = book.sheet_names if sheet is None else {sheet} & set(book.sheet_names)
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        texts = [_as_csv(each.to_python(), decimal) for each in sheets]
    except CalamineError as error:
        raise ValueError(f"{path} could not be read as a workbook: {error}") from None
    filled = [text for text in texts if text]
    fitting = [
        text for text in filled if header_line(lines_of(text[:SAMPLE]), wanted) is not None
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
