"""One sheet of a workbook, as CSV."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from conjsym.fitting.reading.delimited import header_of, lines_of
from conjsym.fitting.reading.source import MERGED, Layout

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def sheet_text(path: Path, sheet: str | None, decimal: str, wanted: Sequence[str]) -> str:
    """The sheet that is named, or else the only visible one with the wanted columns."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    can_merge = path.suffix.lower() != ".ods"
    try:
        book = CalamineWorkbook.from_path(path)
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        names = shown if sheet is None else {sheet} & set(book.sheet_names)
        sheets = (book.get_sheet_by_name(name, load_merged_cells=can_merge) for name in names)
        texts = [_as_csv(_cells(each, can_merge), decimal) for each in sheets]
    except CalamineError as error:
        raise ValueError(f"{path} could not be read as a workbook: {error}") from None
    filled = [text for text in texts if text]
    fitting = [t for t in filled if header_of(lines_of(t[: 1 << 18]), wanted, Layout(","))]
    if len(fitting or filled) != 1 or (not fitting and len(book.sheet_names) > 1 and not sheet):
        listed = [name + " (hidden)" * (name not in shown) for name in book.sheet_names]
        raise ValueError(f"{path} has the sheets {listed}: choose one that has rows with --sheet")
    return (fitting or filled)[0]


def _cells(sheet: Any, can_merge: bool) -> list[list[Any]]:
    """A cell that is merged down a column holds in each of its rows."""
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for (top, column), (bottom, _) in sheet.merged_cell_ranges if can_merge else ():
        for row in rows[top + 1 : bottom + 1] if column < len(rows[0] if rows else ()) else ():
            # As a key it is repeated. As a number it may be one observation or several.
            value = rows[top][column]
            row[column] = f"{MERGED}{value:.15g}" if isinstance(value, float) else value
    return rows


def _as_csv(rows: Sequence[Sequence[Any]], decimal: str) -> str:
    def spelt(cell: Any) -> Any:
        if not isinstance(cell, float):
            return cell
        return int(cell) if cell.is_integer() else str(cell).replace(".", decimal)

    text = io.StringIO()
    left = min(
        (next((i for i, c in enumerate(row) if c != ""), len(row)) for row in rows), default=0
    )
    csv.writer(text, lineterminator="\n").writerows(map(spelt, row[left:]) for row in rows)
    return text.getvalue()
