"""SQL that reads cells as text or as numbers."""

from collections.abc import Iterable, Mapping, Sequence

from conjsym.fitting.reading.sources import Source
from conjsym.fitting.request import Wanted

_NO, _YES = ["false", "no", "f", "n"], ["true", "yes", "t", "y"]
_SPACES = " \u00a0\u202f"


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
    cell = source.cell(header)
    text = trimmed(cell)
    if not source.delimiter:
        spellings = [cell]
    elif decimal:
        grouping = "." if decimal == "," else ","
        grouped = has_thousands(text, grouping, f"([{decimal}][0-9]*)?")
        spellings = [
            f"CASE WHEN NOT contains({cell}, '{grouping}') THEN {_pointed(cell, decimal)} END",
            _pointed(
                f"CASE WHEN {grouped} THEN replace({text}, '{grouping}', '') "
                f"WHEN NOT contains({text}, '{grouping}') THEN {text} END",
                decimal,
            ),
        ]
    elif source.delimiter == ";":
        spellings = [_pointed(cell, ","), _pointed(text, ",")]
    else:
        clear = f"CASE WHEN NOT {has_thousands(text, ',')} THEN {_pointed(text, ',')} END"
        spellings = [cell, clear]
    if source.delimiter:
        spaced = has_thousands(text, _SPACES, f"([{decimal or '.,'}][0-9]*)?")
        joined = f"regexp_replace({text}, '[{_SPACES}]', '', 'g')"
        spellings.append(f"CASE WHEN {spaced} THEN {_pointed(joined, ',')} END")
    first, *others = (f"TRY_CAST({spelling} AS DOUBLE)" for spelling in spellings)
    word = f"CAST(list_position({_NO + _YES}, lower({text})) > {len(_NO)} AS DOUBLE)"
    # Outside a CASE, DuckDB would work out what the other spellings share for every row.
    rest = f"CASE WHEN {cell} IS NOT NULL THEN COALESCE({', '.join([word, *others])}) END"
    return f"COALESCE({first}, {rest})"


def _pointed(text: str, decimal: str) -> str:
    return text if decimal == "." else f"replace({text}, ',', '.')"


def select_rows(
    source: Source,
    request: Wanted,
    texts: Mapping[str, str],
    numbers: Sequence[str],
    cells: Sequence[str],
) -> str:
    """`texts` by name, each header's number under these names, and whether `cells` are `blank`."""
    read = (
        "NULL::DOUBLE" if h == request.label_header else as_number(source, h, request.decimal)
        for h in request.headers
    )
    # The cells are renamed, so that no header can be taken for one of our names.
    renamed = {f"c{i}": cell for i, cell in enumerate(cells)}
    named = {**texts, **dict(zip(numbers, read, strict=True)), **renamed}
    listed = ", ".join(f"{value} AS {name}" for name, value in named.items())
    blank = (
        f"CASE WHEN COALESCE({', '.join(numbers) or 'NULL'}) IS NULL THEN {all_empty(renamed)} END"
    )
    kept = ", ".join([*texts, *numbers])
    return f"SELECT {kept}, {blank} AS blank FROM (SELECT {listed} FROM {source.relation})"
