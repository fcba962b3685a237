"""One file or frame as an SQL relation, whose columns are c0, c1 and so on."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from conjsym.language.expressions import suggestion

SAMPLED_ROWS = 1000
MERGED = "merged with "  # before the number in the cell above
_MISSING = {"NA", "N/A", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", r"\N"}
_SPREADSHEET_ERROR = re.compile(r"#(N/A|(REF|VALUE|DIV/0|NUM|NULL|SPILL|CALC)!|NAME\?)")


@dataclass(frozen=True)
class Layout:
    """What the user says of the files, where they leave it in doubt."""

    delimiter: str | None = None
    skip: int | None = None
    encoding: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    missing: str | None = None
    keep_totals: bool = False


@dataclass(frozen=True)
class Source:
    name: str
    relation: str
    headers: Sequence[str]
    first_rows: Sequence[Sequence[str]]
    last_rows: Sequence[Sequence[str]]  # none where only a whole pass would reach them
    delimiter: str = ""
    lines_above: int = 0  # the header
    types: Mapping[int, Any] = field(default_factory=dict)  # Arrow's, where the columns have any
    marks_missing: bool = False  # a missing value is NULL, so any text is a name
    has_merged_cells: bool = False
    backend: Any = None  # a frame's library

    def find(self, wanted: str) -> list[int]:
        """The columns with this header: as it is spelt, or else whatever its case."""
        exact = [i for i, header in enumerate(self.headers) if header.strip() == wanted.strip()]
        return exact or [i for i, h in enumerate(self.headers) if folded(h) == folded(wanted)]

    def index(self, wanted: str) -> int:
        found = self.find(wanted)
        if len(found) > 1:
            raise ValueError(f"{self.name} has more than one column called {wanted!r}: rename one")
        if not found:
            advice = [
                f"{self.name} has no column {wanted!r}; its columns were read as "
                f"{', '.join(map(repr, self.headers[:12]))}.",
                suggestion(wanted, self.headers),
                "A symbol's column is named with --column SYMBOL=HEADER.",
                "If those are not the headers, give --skip LINES or --delimiter."
                * bool(self.delimiter),
            ]
            raise ValueError(" ".join(filter(None, advice)))
        return found[0]

    def cell(self, wanted: str) -> str:
        return f"c{self.index(wanted)}"

    @property
    def cells(self) -> list[str]:
        return [f"c{i}" for i in range(len(self.headers))]

    def sample(self, header: str) -> set[str]:
        """The column's first values, apart from empty ones."""
        at = self.index(header)
        return {cell.strip() for row in self.first_rows for cell in row[at : at + 1]} - {""}

    def missing(self, header: str, layout: Layout) -> set[str]:
        if layout.missing is not None or self.marks_missing:
            return {layout.missing or ""}
        # Among codes such as EU and ZA, NA is one more.
        others = self.sample(header) - _MISSING
        are_codes = others and all(re.fullmatch("[A-Z]{2,}", other) for other in others)
        return _MISSING - {"NA"} if are_codes else _MISSING

    def namer(self, header: str, layout: Layout) -> Callable[[str | None], str]:
        """From a cell to the key or label that it holds, which is empty if that is missing."""
        missing = self.missing(header, layout)
        is_float = str(self.types.get(self.index(header))) in ("float", "double")

        def name(cell: str | None) -> str:
            text = (cell or "").removeprefix(MERGED * self.has_merged_cells).strip()
            if (
                text in missing
                or _SPREADSHEET_ERROR.fullmatch(text)
                or (is_float and text == "nan")
            ):
                return ""
            return text.removesuffix(".0") if is_float else text

        return name

    def place(self, row: int) -> str:
        """In words, of a row that is counted from 0."""
        return (
            f"{self.name}, row {row + 1} {'below the header' if self.delimiter else 'from the top'}"
        )


def folded(header: str) -> str:
    return header.strip().casefold()


def renamed(relation: str, width: int) -> str:
    """By place, since DuckDB's names ignore case and may be taken for ours."""
    return f"(FROM {relation} AS t({', '.join(f'c{i}' for i in range(width))}))"
