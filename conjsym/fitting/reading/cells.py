"""SQL that reads cells as text or as numbers."""

import re
from collections.abc import Iterable

from conjsym.fitting.reading.source import Source

_WORDS = {"false": 0, "no": 0, "true": 1, "yes": 1}
_LETTERS = {"f": 0, "n": 0, "t": 1, "y": 1}
_SPACES = " \u00a0\u202f"
_NUMBER = re.compile(rf"[-+]?[\d.,{_SPACES}]*\d[.,]?(e[-+]?\d+)?", re.IGNORECASE)
_OF_NUMBERS = re.compile(r"(dictionary<values=)?(u?int|(half)?float|double|decimal|bool|null)")


def is_text(kind: object) -> bool:
    """Of an Arrow type, or of None for a column that has none."""
    return kind is None or bool(re.match(r"(dictionary<values=|large_)*string", str(kind)))


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def is_amount(cell: str) -> bool:
    return is_number(cell.strip("%$€£¥ "))


def is_word(cell: str) -> bool:
    return cell.lower() in _WORDS | _LETTERS


def as_text(cell: str) -> str:
    return f"COALESCE(CAST({cell} AS VARCHAR), '')"


def trimmed(cell: str) -> str:
    return f"TRIM({as_text(cell)})"


def all_empty(cells: Iterable[str]) -> str:
    return " AND ".join(f"{trimmed(cell)} = ''" for cell in cells)


def has_thousands(text: str, mark: str, ending: str = "") -> str:
    """As 1,234 or 1.234 may have."""
    return f"regexp_matches({text}, '^[-+]?[1-9][0-9]{{0,2}}([{mark}][0-9]{{3}})+{ending}$')"


def as_number(source: Source, header: str, decimal: str | None) -> str:
    """A double, or NULL. The likeliest spelling is tried first, since it ends the search."""
    cell, kind = source.cell(header), source.types.get(source.index(header))
    if _OF_NUMBERS.match(str(kind)):
        return f"CAST({cell} AS DOUBLE)"
    if not is_text(kind):
        raise ValueError(
            f"{source.name}: column {header!r} holds values of the type {kind}, not numbers. "
            "Turn it into a number of days, seconds or whatever your unit is."
        )
    cell = f"CAST({cell} AS VARCHAR)"
    first, *others = (
        f"TRY_CAST({s} AS DOUBLE)" for s in _spellings(cell, source.delimiter, decimal)
    )
    # Among numbers, T may be a trace and N none or not known.
    numbers = set(filter(is_number, source.sample(header)))
    if words := _WORDS | _LETTERS if not numbers else _WORDS if numbers <= {"0", "1"} else {}:
        others.insert(0, f"{[*words.values()]}[list_position({[*words]}, lower({trimmed(cell)}))]")
    if any(map(is_word, source.sample(header))) and not numbers:
        return f"CAST({others[0]} AS DOUBLE)"
    # Outside a CASE, DuckDB would work out what the other spellings share for every row.
    return f"COALESCE({first}, CASE WHEN {cell} IS NOT NULL THEN COALESCE({', '.join(others)}) END)"


def _spellings(cell: str, delimiter: str, decimal: str | None) -> list[str]:
    text = trimmed(cell)
    spaced = has_thousands(text, _SPACES, f"([{decimal or '.,'}][0-9]*)?")
    joined = f"regexp_replace({text}, '[{_SPACES}]', '', 'g')"
    unspaced = f"CASE WHEN {spaced} THEN {_pointed(joined, ',')} END"
    if not decimal and delimiter == ";":
        return [_pointed(cell, ","), _pointed(text, ","), unspaced]
    if not decimal:
        return [
            cell,
            f"CASE WHEN NOT {has_thousands(text, ',')} THEN {_pointed(text, ',')} END",
            unspaced,
        ]
    grouping = "." if decimal == "," else ","
    grouped = has_thousands(text, grouping, f"([{decimal}][0-9]*)?")
    ungrouped = (
        f"CASE WHEN {grouped} THEN replace({text}, '{grouping}', '') "
        f"WHEN NOT contains({text}, '{grouping}') THEN {text} END"
    )
    plain = f"CASE WHEN NOT contains({cell}, '{grouping}') THEN {_pointed(cell, decimal)} END"
    return [plain, _pointed(ungrouped, decimal), unspaced]


def _pointed(text: str, decimal: str) -> str:
    return text if decimal == "." else f"replace({text}, ',', '.')"
