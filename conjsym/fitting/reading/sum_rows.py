"""Rows that add up the others, as spreadsheets have them, and that must not count as data."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

from conjsym.fitting.reading.cells import all_empty, as_number, as_text
from conjsym.fitting.reading.database import Database, literal
from conjsym.fitting.reading.sources import Source
from conjsym.fitting.request import SKIP_ADVICE, Wanted

_WORD = r"(?i)\b((sub)?totals?|totaal|totale|sum|summe|(ins)?gesamt\w*|overall)\b|^\W*all\W*$"
_ROUNDING = 0.01  # a table may show fewer digits than it added up


def without_sums(database: Database, source: Source, request: Wanted) -> tuple[Source, int]:
    """The source less such rows, and their number. A mark alone is no proof: the sum must fit."""
    numbers = {
        header: as_number(source, header, request.decimal)
        for header in request.headers
        if header != request.label_header
    }
    for mark in _marks(source) if numbers else ():
        count, header = _added_up(database, source, mark, numbers)
        if header is None:
            continue
        if request.skip_bad:
            return replace(source, relation=f"(FROM {source.relation} WHERE NOT {mark})"), count
        [(row, cell)] = database.rows(
            f"SELECT place, cell FROM (SELECT row_number() OVER () - 1, {mark}, "
            f"{source.cell(header)}, {numbers[header]} FROM {source.relation}) "
            "AS t(place, marked, cell, number) "
            "WHERE marked ORDER BY abs(number) DESC, place DESC LIMIT 1"
        )
        raise ValueError(
            f"{source.place(row)} is a total: column {header!r} has {cell!r}, which is the "
            f"sum of the other rows. Delete it; {SKIP_ADVICE}"
        )
    return source, 0


def _marks(source: Source) -> Iterator[str]:
    """Tests for the marks that the first row or one of the last has. Each costs a pass."""
    if not source.delimiter:
        return
    top = [line for line in source.first_lines[:100] if re.search(r"\w", line)][1:2]
    bottom = [line for line in source.last_lines[-100:] if re.search(r"\w", line)][-3:]
    rows = [line.split(source.delimiter) for line in top + bottom if line != source.first_lines[0]]
    if any(re.search(_WORD, cell) for row in rows for cell in row):
        tests = (f"regexp_matches({as_text(cell)}, {literal(_WORD)})" for cell in source.cells)
        yield f"({' OR '.join(tests)})"
    if bottom and not bottom[-1].split(source.delimiter)[0].strip('" '):
        yield f"({all_empty(source.cells[:1])} AND NOT ({all_empty(source.cells)}))"


def _added_up(
    database: Database, source: Source, mark: str, numbers: Mapping[str, str]
) -> tuple[int, str | None]:
    """How many rows are marked; and a column in which they are its total and any subtotals."""
    names = [f"v{i}" for i in range(len(numbers))]
    sums = (
        f"[arg_max({v}, abs({v})) FILTER (marked), sum({v}) FILTER (marked), "
        f"sum({v}) FILTER (NOT marked), count(*) FILTER (NOT marked AND {v} <> 0)]"
        for v in names
    )
    [(count, *columns)] = database.rows(
        f"SELECT count(*) FILTER (marked), {', '.join(sums)} FROM (SELECT {mark}, "
        f"{', '.join(numbers.values())} FROM {source.relation}) AS t(marked, {', '.join(names)})"
    )
    agree = partial(math.isclose, rel_tol=_ROUNDING)
    for header, (total, marked, rest, terms) in zip(numbers, columns, strict=True):
        if total and terms >= 2 and agree(total, rest) and (count == 1 or agree(marked, 2 * rest)):
            return count, header
    return count, None
