"""Refusing numbers whose decimal mark is in doubt."""

import re
from collections.abc import Sequence

from conjsym.fitting.reading.cells import has_thousands, is_text
from conjsym.fitting.reading.database import Database
from conjsym.fitting.reading.source import Source


def require_clear_marks(database: Database, source: Source, headers: Sequence[str]) -> None:
    """Beside decimal commas or semicolons, 1.234 may be a thousand and more."""
    # This costs a pass, which files with no sign of a decimal comma are spared.
    headers = [h for h in headers if is_text(source.types.get(source.index(h)))]
    sample = (cell for row in source.first_rows for cell in row)
    is_suspect = source.delimiter == ";" or any(
        re.fullmatch(r"\s*[-+]?\d*,\d+\s*", c) for c in sample
    )
    if not (headers and is_suspect):
        return
    cells = [f"CAST({source.cell(header)} AS VARCHAR)" for header in headers]
    commas = " OR ".join(f"contains({cell}, ',')" for cell in cells)
    doubtful = [
        f"CASE WHEN contains({c}, '.') THEN {has_thousands(f'TRIM({c})', '.')} END" for c in cells
    ]
    examples = (f"CASE WHEN {d} THEN TRIM({c}) END" for c, d in zip(cells, doubtful, strict=True))
    [(has_commas, has_points, example)] = database.rows(
        f"SELECT bool_or({commas}), bool_or({' OR '.join(f'NOT {d}' for d in doubtful)}), "
        f"min(COALESCE({', '.join(examples)})) FROM {source.relation}"
    )
    if example and (has_commas or (source.delimiter == ";" and not has_points)):
        raise ValueError(
            f"{source.name} has {'decimal commas' if has_commas else 'semicolons'}, so the "
            f"point in {example!r} may mark thousands: give --decimal , or --decimal ."
        )
