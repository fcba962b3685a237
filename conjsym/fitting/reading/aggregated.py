"""The quick way to read: DuckDB takes the statistics in one pass, and keeps no row."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from conjsym.codegen.sql.totals import Aggregation
from conjsym.fitting.origin import Origin
from conjsym.fitting.reading.cells import as_text, select_rows, trimmed
from conjsym.fitting.reading.database import Database
from conjsym.fitting.reading.sources import Source
from conjsym.fitting.request import Reading, Request

_TOLERANCE = 1e-7  # for the worst relative error that a sum of squares could have


def read_aggregated(
    database: Database,
    sources: Sequence[Source],
    request: Request,
    origin: Origin,
    aggregation: Aggregation,
) -> Reading | None:
    """None if the rows themselves are needed: to name a bad one, or for more digits."""
    has_other_columns = any(set(s.cells) - set(map(s.cell, request.all_headers)) for s in sources)
    # Few files need each key trimmed or each column read, and the result shows which do.
    for thorough in (False, True):
        query = _query(sources, request, aggregation, thorough)
        table = database.columns_during(origin.prepare, query)
        parts = [table[f"trimmed {i}"] for i in range(len(request.by))]
        keys = list(zip(*parts, strict=True)) if parts else [()]
        counts, blank = table["good rows"], int(table["blank rows"].sum())
        kept = [i for i in np.flatnonzero(counts).tolist() if all(keys[i])]
        if len({keys[i] for i in kept}) == len(kept) and not (blank and has_other_columns):
            break
    kept.sort(key=keys.__getitem__)
    skipped = int(table["all rows"].sum() - counts[kept].sum()) - blank
    if not kept or (skipped and not request.skip_bad) or _may_lack_digits(origin, table):
        return None
    return Reading(
        [keys[i] for i in kept],
        _statistics(origin, table, kept),
        counts[kept].tolist(),
        int(table["censored rows"][kept].sum()),
        skipped=skipped,
        blank=blank,
    )


def _query(
    sources: Sequence[Source], request: Request, aggregation: Aggregation, thorough: bool
) -> str:
    def select(source: Source) -> str:
        key = trimmed if thorough else as_text
        keys = {f"k{i}": key(source.cell(header)) for i, header in enumerate(request.by)}
        cells = source.cells if thorough else [*map(source.cell, request.all_headers)]
        return select_rows(source, request, keys, aggregation.numbers, cells)

    model, censored = request.model, "FALSE"
    if model.censoring:
        flag = aggregation.numbers[model.columns.index(model.censoring.flag)]
        censored = f"ok > 0 AND {flag} = {model.censoring.censored_value}"
    counts = {"all": "TRUE", "good": "ok > 0", "blank": "blank", "censored": censored}
    extra = [f'COUNT(CASE WHEN {test} THEN 1 END) AS "{n} rows"' for n, test in counts.items()]
    extra += [f'TRIM(k{i}) AS "trimmed {i}"' for i in range(len(request.by))]
    return aggregation.over(" UNION ALL ".join(map(select, sources)), extra)


def _may_lack_digits(origin: Origin, table: dict[str, Any]) -> bool:
    """A running mean is rounded at every row. In sorted rows those errors add up."""
    for block in origin.conjugate.summary.moments:
        count = table[block.total.name]
        if block.residual:  # which the query has only as a difference
            xx, xy, yy = (table[symbol.name] for symbol in block.scatter.values())
            if np.any((count > 2) & (xy**2 > (1 - 1e-8) * xx * yy)):
                return True
        for (u, v), symbol in block.scatter.items():
            if u == v:
                drift = count * np.spacing(np.abs(table[block.means[u].name])) / 4
                sd = np.sqrt(table[symbol.name] / np.maximum(count, 1))
                if np.any((sd > 0) & (drift > _TOLERANCE * sd)):
                    return True
    return False


def _statistics(origin: Origin, table: dict[str, Any], kept: list[int]) -> Any:
    summary = origin.conjugate.summary.in_numbers
    totals = {field.name: table[field.name][kept] for field in summary.fields}
    for field, extreme in summary.extremes.items():  # NULL, where no row offered one
        totals[field.name] = np.ma.filled(totals[field.name], np.inf * (-1) ** extreme.greatest)
    return origin.start.module.Statistics(**totals, **origin.start.knowns)
