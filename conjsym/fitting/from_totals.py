"""Statistics that are given, as options or as the lines of a table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sympy import Symbol

from conjsym.codegen.sql.totals import OUTSIDE
from conjsym.fitting.batches import batch_of, by_halves, is_batch
from conjsym.fitting.columns import Columns
from conjsym.fitting.reading.table import Table
from conjsym.fitting.reduced import Reduced
from conjsym.fitting.start import Start
from conjsym.prior.totals import Totals


def of_values(start: Start, given: Mapping[str, Any]) -> Reduced:
    totals = Totals(start.conjugate, given.__contains__)
    own = start.conjugate.summary.fields
    if given.keys() != {field.name for field in own}:  # a regression takes its root, or moments
        totals.require_all(given)
        given = totals({name: np.asarray(value, float) for name, value in given.items()})
    statistics, reduced = start.module.Statistics(**given, **start.knowns), Reduced()
    if is_batch(statistics):
        raise ValueError("--totals takes the totals of one group, not a list of them")
    reduced.add(np.zeros(1, int), batch_of(statistics), [given[own[0].name]])
    return reduced


def of_table(
    start: Start, table: Table, named: Mapping[str, Sequence[str]], by: Sequence[str]
) -> tuple[Reduced, Columns]:
    """Lines with one key add up. What the SQL query returns is such a table."""
    totals = Totals(start.conjugate, lambda name: name in named or table.has(name))
    totals.require_all(named)
    fields = {field.name: field for field in totals.fields}
    checked = [name for name in (OUTSIDE, *start.knowns) if table.has(name) and name not in by]
    symbols = [fields.get(name) or Symbol(name) for name in (*totals.used, *checked)]
    columns = Columns(symbols, named)
    columns.settle(table)
    table.take([replace(t, may_be_empty=i > 0) for i, t in enumerate(columns.of(symbols))], by)
    rows = table.whole()
    values = {
        symbol.name: column for symbol, column in columns.split(rows.numbers, symbols).items()
    }
    for row in np.flatnonzero(values.get(OUTSIDE, 0))[: 0 if table.skip_bad else 1]:
        raise ValueError(
            f"{rows.place(row)}: {OUTSIDE} is not 0. Mend those rows; "
            "--skip-bad goes on without them."
        )
    table.tally.skipped += int(np.sum(values.get(OUTSIDE, 0)))
    for (
        field,
        extreme,
    ) in start.conjugate.summary.extremes.items():  # NULL, where no row offered one
        is_none = np.isnan(values[field.name]) & (
            (extreme.indicator != 1) | (rows.numbers[:, 0] == 0)
        )
        values[field.name] = np.where(
            is_none, np.inf * (-1) ** extreme.greatest, values[field.name]
        )
    for name in (name for name in checked if name in start.knowns):
        differs = ~np.isclose(values[name], start.knowns[name], rtol=1e-9, atol=0)
        for row in np.nonzero(differs)[0][:1]:
            raise ValueError(
                f"{rows.place(row)}: its {name} is not this fit's, {start.knowns[name]}"
            )
    for name in totals.used:  # a line of no rows has no mean
        values[name] = np.where(
            np.isnan(values[name].T) & (rows.numbers[:, 0] == 0), 0, values[name].T
        ).T

    def statistics(lines: Any) -> Any:
        some = {name: column[lines] for name, column in values.items()}
        return start.module.Statistics(**totals(some), **start.knowns)

    reduced = Reduced()
    for lines, found in by_halves(statistics, np.arange(len(rows.groups))):
        try:
            reduced.add(rows.groups[lines], found or statistics(lines), rows.numbers[lines, 0])
        except ValueError as error:
            raise ValueError(f"{rows.place(lines[0])}: {error}") from None
    return reduced, columns
