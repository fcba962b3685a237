"""The quick way to the statistics: DuckDB takes them in one pass, and keeps no row."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import sympy as sp

from conjsym.codegen.sql.printer import NoSqlError, SqlPrinter
from conjsym.codegen.sql.totals import Aggregation
from conjsym.fitting.names import keywords
from conjsym.fitting.origin import Origin
from conjsym.fitting.reading.table import Table
from conjsym.fitting.reduced import Reduced

_TOLERANCE = 1e-7  # for the worst relative error that a sum of squares could have
_SWAMPED = 1e5  # times the evidence, a log likelihood would leave it under ten digits


def aggregation_of(origin: Origin, table: Table, is_weighted: bool) -> Aggregation | None:
    if origin.conjugate.summary.scatters:  # a triangular root has more digits than SQL's sums
        return None
    # Only known constants make the query wait for the module.
    knowns = origin.start.knowns_by_symbol if origin.conjugate.knowns else {}
    try:
        show = SqlPrinter(origin.conjugate, knowns, is_weighted, "duckdb")
        return Aggregation(show, [f"key {i}" for i in range(len(table.by))], running_moments=True)
    except NoSqlError:
        return None


def aggregated(
    table: Table, origin: Origin, aggregation: Aggregation, by_rows: Callable[..., Any] | None
) -> Reduced | None:
    """None if the rows themselves are needed: to name a bad one, or for more digits.

    `by_rows` is the slower way to the evidence, if that is wanted.
    """
    model, reduced = origin.conjugate.model, Reduced()
    extra = [f'CAST(k{i} AS VARCHAR) AS "text {i}"' for i in range(len(table.by))]
    counts = {"all": "TRUE", "good": "ok > 0", "blank": "blank"}
    if model.censoring:
        flag = aggregation.numbers[model.columns.index(model.censoring.flag)]
        counts["censored"] = f"ok > 0 AND {flag} = {model.censoring.censored_value}"
    extra += [f'COUNT(CASE WHEN {test} THEN 1 END) AS "{n} rows"' for n, test in counts.items()]
    point = _any_point(origin) if by_rows else {}
    if point:
        with suppress(NoSqlError):
            extra.append(f"{aggregation.exact_sum(model.log_likelihood.xreplace(point))} AS height")
    heights, skipped, blanks = [], 0, 0
    for source in table.sources:
        query = aggregation.over(
            table.select(source, aggregation.numbers, is_thorough=False), extra
        )
        found = table.database.columns_during(origin.prepare, query)
        groups = table.groups(source, [found[f"text {i}"].tolist() for i in range(len(table.by))])
        rows, blank = found["good rows"], int(found["blank rows"].sum())
        kept = np.flatnonzero((rows > 0) & (groups >= 0))
        skipped += int(found["all rows"].sum() - rows[kept].sum()) - blank
        # The other cells of a row that seems empty were not read.
        is_unsure = blank and len(source.headers) > len(
            {*table.by, *(t.header for t in table.terms)}
        )
        if is_unsure or (skipped and not table.skip_bad) or _may_lack_digits(origin, found):
            return None
        if len(kept):
            reduced.add(groups[kept], _statistics(origin, found, kept), rows[kept])
        reduced.censored += int(found.get("censored rows", 0 * rows)[kept].sum())
        heights.append((groups[kept], found.get("height", np.nan * rows)[kept]))
        blanks += blank
    table.tally.skipped += skipped
    table.tally.blank += blanks
    if by_rows:
        names = keywords(origin.conjugate, point)
        at = {names[symbol]: float(value) for symbol, value in point.items()}
        places, values = map(np.concatenate, zip(*heights, strict=True))
        totals = np.bincount(places, values, len(table.keys))
        reduced.evidence = partial(_evidence, at, totals, by_rows)
    return reduced


def _any_point(origin: Origin) -> dict[Any, Any]:
    """Bayes' rule gives the evidence at any value of the parameters that the rows allow."""
    model = origin.conjugate.model
    points = [] if origin.conjugate.summary.extremes else model.parameter_space.points(1)
    return {p: sp.Rational(float(point[p])) for point in points for p in model.parameters}


def _evidence(
    at: dict[str, float],
    heights: Any,
    by_rows: Callable[..., Any],
    groups: Any,
    before: Any,
    after: Any,
) -> Any:
    own = np.append(heights, 0)[groups]
    with suppress(ValueError, TypeError):
        logs = own, before.logpdf(**at), -after.logpdf(**at)
        if np.isfinite(logs).all() and np.all(np.abs(logs) < _SWAMPED * (1 + np.abs(sum(logs)))):
            return sum(logs)
    return by_rows(groups, before, after)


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


def _statistics(origin: Origin, table: dict[str, Any], kept: Any) -> Any:
    summary = origin.conjugate.summary.in_numbers
    totals = {field.name: table[field.name][kept] for field in summary.fields}
    for field, extreme in summary.extremes.items():  # NULL, where no row offered one
        totals[field.name] = np.ma.filled(totals[field.name], np.inf * (-1) ** extreme.greatest)
    return origin.start.module.Statistics(**totals, **origin.start.knowns)
