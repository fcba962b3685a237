"""What to say of a bad row."""

import math
from collections.abc import Sequence

from conjsym.fitting.reading.cells import as_text
from conjsym.fitting.reading.database import Database
from conjsym.fitting.reading.sources import Source
from conjsym.fitting.request import SKIP_ADVICE, Wanted


def complaint(
    database: Database,
    source: Source,
    row: int,
    request: Wanted,
    labels: Sequence[str],
    numbers: Sequence[float],
    refusal: str,
) -> str:
    """`numbers` are the row's, as they were read, and `refusal` is what the module says of them."""
    headers = request.all_headers
    listed = ", ".join(as_text(source.cell(header)) for header in headers)
    [cells] = database.rows(f"SELECT {listed} FROM {source.relation} LIMIT 1 OFFSET {row}")
    place = source.place(row)
    for header, cell, number in zip(headers, cells, [*numbers, *[0] * len(headers)], strict=False):
        if not cell.strip():
            return f"{place}: column {header!r} is missing its value. {SKIP_ADVICE}"
        if math.isfinite(number):
            continue
        if header == request.label_header:
            fault = f"is not among the labels {labels[:20]}."
        else:
            hint = " Say which mark is the decimal one with --decimal , or --decimal ."
            fault = "is not a number it can take." + hint * ("," in cell)
        return f"{place}: column {header!r} has {cell!r}, which {fault} {SKIP_ADVICE}"
    values = ", ".join(map("column {!r} has {!r}".format, request.headers, cells))
    fault = refusal.partition(", but")[0]
    fault = f"which{fault[5:]}" if fault.startswith("row 0 ") else f"and {fault}"
    return f"{place}: {values}, {fault}; {SKIP_ADVICE}"
