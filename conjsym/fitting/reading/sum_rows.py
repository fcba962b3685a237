"""Rows that add up the others, as spreadsheets have them, and that must not count as data."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

from conjsym.fitting.reading.cells import all_empty, as_text, trimmed
from conjsym.fitting.reading.database import Database, literal
from conjsym.fitting.reading.source import Source

_WORD = r"(?i)\b((sub)?totals?|totaal|totale|sum|summe|(ins)?gesamt\w*|overall)\b|^\W*all\W*$"
_agree = partial(math.isclose, rel_tol=0.01)  # a table may show fewer digits than it added up
_MANY = 4  # rows, whose sum another is most unlikely to be by chance


def without_sums(
    database: Database, source: Source, numbers: Mapping[str, str], skip_bad: bool
) -> tuple[Source, int]:
    """The source less such rows, and their number. A mark alone is no proof: the sum must fit."""
    for mark in dict.fromkeys(_marks(source)) if numbers else ():
        count, header = _added_up(database, source, mark, numbers)
        if header is None:
            continue
        if skip_bad:
            return replace(source, relation=f"(FROM {source.relation} WHERE NOT {mark})"), count
        [(row, cell)] = database.rows(
            f"SELECT place, cell FROM (SELECT row_number() OVER () - 1, {mark}, "
            f"{as_text(source.cell(header))}, {numbers[header]} FROM {source.relation}) "
            "AS t(place, marked, cell, number) "
            "WHERE marked ORDER BY abs(number) DESC, place DESC LIMIT 1"
        )
        raise ValueError(
            f"{source.place(row)} is a total: column {header!r} has {cell!r}, which is the sum of "
            "the other rows. --skip-bad leaves it out, and --keep-totals reads it as data."
        )
    return source, 0


def _marks(source: Source) -> Iterator[str]:
    """Tests for the marks that the first row or one of the last has. Each costs a pass."""
    first, last = (
        [r for r in rows if "".join(r).strip()]
        for rows in (source.first_rows[:100], source.last_rows)
    )
    for row in (*last[-3:][::-1], *first[:1]):
        for cell, text in zip(source.cells, row, strict=False):
            if re.search(_WORD, text):
                yield f"regexp_matches({as_text(cell)}, {literal(_WORD)})"  # with any subtotals
                yield f"({trimmed(cell)} = {literal(text.strip())})"
    if last and not last[-1][0].strip():
        yield f"({all_empty(source.cells[:1])} AND NOT ({all_empty(source.cells)}))"


def _added_up(
    database: Database, source: Source, mark: str, numbers: Mapping[str, str]
) -> tuple[int, str | None]:
    """How many rows are marked; and a column in which they are its total and any subtotals."""
    names = [f"v{i}" for i in range(len(numbers))]
    sums = (
        f"[arg_max({v}, abs({v})) FILTER (marked), sum({v}) FILTER (marked), "
        f"sum({v}) FILTER (NOT marked), avg({v}) FILTER (NOT marked), "
        f"count(*) FILTER (NOT marked AND {v} <> 0)]"
        for v in names
    )
    [(count, *columns)] = database.rows(
        f"SELECT count(*) FILTER (marked), {', '.join(sums)} FROM (SELECT {mark}, "
        f"{', '.join(numbers.values())} FROM {source.relation}) AS t(marked, {', '.join(names)})"
    )
    all_fit = all(
        None in (total, rest) or _agree(total, rest) or _agree(total, mean)
        for total, _, rest, mean, _ in columns
    )
    for header, (total, marked, rest, _, terms) in zip(numbers, columns, strict=True):
        is_sum = total and terms >= (2 if all_fit else _MANY) and _agree(total, rest)
        if is_sum and (count == 1 or _agree(marked, 2 * rest)):
            return count, header
    return count, None
