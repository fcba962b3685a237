"""One run of `conjsym fit`."""

import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from conjsym.algebra.arrays import rank_of
from conjsym.derivation import Derivation
from conjsym.fitting import posteriors, sources, starts, tables
from conjsym.fitting.reading import Reader, Reading, Request
from conjsym.language.model import Model


@dataclass(frozen=True)
class Options:
    files: Sequence[str]
    prior_words: Sequence[str]
    prior_values: Mapping[str, Any]
    totals: Mapping[str, Any]
    columns: Mapping[str, Sequence[str]]
    by: Sequence[str]
    weights: str | None
    labels: Sequence[str]
    layout: sources.Layout
    skip_bad: bool
    level: float
    forecast: Mapping[str, Any] | None
    format: str
    save: bool
    plot: Path | None


@dataclass(frozen=True)
class Outcome:
    report: str
    account: list[str]  # how the data was read
    saved: str | None


def fit(derivation: Derivation, options: Options) -> Outcome:
    if bool(options.files) == bool(options.totals) or (options.totals and options.by):
        raise ValueError("give data files (- for standard input), or else --totals without --by")
    if not 0 < options.level < 1:
        raise ValueError(f"--level lies between 0 and 1, as 0.95 does, not {options.level}")
    if options.plot and options.by:
        raise ValueError("--plot draws one posterior, so it cannot go with --by")
    if len(set(options.labels)) < len(options.labels):
        raise ValueError("--labels names a category twice")
    start = starts.from_options(derivation, options.prior_words, options.prior_values)
    if start.labels and options.labels and list(start.labels) != list(options.labels):
        raise ValueError(f"the saved prior has the labels {','.join(start.labels)}, in that order")
    if start.by is not None and _folded(start.by) != _folded(options.by):
        raise ValueError(
            f"the saved prior is by {list(start.by)}, but this fit is by {list(options.by)}"
        )
    model = start.derivation.model
    assert model is not None
    entries = [h for c in model.columns if rank_of(c) for h in options.columns.get(c.name, ())]
    mine, saved_order = _folded(entries), _folded(start.labels)
    if mine != saved_order and sorted(mine) == sorted(saved_order):
        raise ValueError(f"the saved prior has the columns {','.join(start.labels)}, in that order")
    with tempfile.TemporaryDirectory() as scratch:
        reading, result, evidence = (
            _from_totals(start, options)
            if options.totals
            else _from_files(start, options, Path(scratch))
        )
    if not options.by and result.improper:
        raise ValueError(result.improper[()])
    if options.forecast is not None and model.space[model.data[0]].array == "label":
        raise ValueError("leave out --forecast: each category's chance is its mean in the table")
    summaries = posteriors.summaries(start, result, options.level, options.forecast)
    # Counts in several columns take their names from the headers.
    names = reading.labels or options.columns.get(model.data[0].name, ())
    labels = {p.name: names for p in model.parameters if model.space[p].array == "simplex"}
    results = tables.Results(result, options.by, summaries, options.level, labels, evidence)
    account = _account(start, reading, options, model)
    extra = {"skipped": reading.skipped, "blank": reading.blank} | (
        {"labels": reading.labels} if reading.labels else {}
    )
    if options.plot:
        _plot(result, options.plot)
    saved = (
        starts.saved_text(
            start,
            options.by,
            dict(zip(result.keys, result.after or [], strict=True)),
            result.pending,
            reading.labels or entries,
        )
        if options.save
        else None
    )
    if options.format == "table":
        return Outcome(tables.as_text(results, account), [], saved)
    return Outcome(
        tables.as_json(results, extra) if options.format == "json" else tables.as_csv(results),
        account,
        saved,
    )


def _folded(headers: Sequence[str]) -> list[str]:
    return [header.strip().casefold() for header in headers]


def _from_totals(start: starts.Start, options: Options) -> tuple[Reading, posteriors.Fit, None]:
    kind = start.module.Statistics
    try:
        statistics = kind(**options.totals, **start.knowns)
    except TypeError:
        fields = [name for name in kind._names if name not in start.knowns]
        raise ValueError(f"--totals takes {', '.join(fields)}") from None
    reading = Reading([()], kind.concatenate([statistics]), [round(statistics._values[0])])
    reading.labels = options.labels or start.labels
    return reading, posteriors.update(start, reading), None


def _from_files(
    start: starts.Start, options: Options, scratch: Path
) -> tuple[Reading, posteriors.Fit, Any]:
    prior, connection = start.derivation.prior, sources.connect(scratch)
    assert prior is not None
    import duckdb

    try:
        request = Request(
            _headers(prior.model, options),
            options.by,
            options.weights,
            start.knowns,
            options.layout.decimal,
            options.skip_bad,
            options.labels or start.labels,
            _categories(start, prior.model),
        )
        wanted = [*request.headers, *options.by]
        opened = sources.open_sources(connection, options.files, wanted, options.layout, scratch)
        reader = Reader(connection, opened, request, prior, start.module)
        reading = reader.read()
        result = posteriors.update(start, reading)
        if options.format != "json" or not result.before:
            return reading, result, None
        return reading, result, reader.log_evidence(result.keys, result.before)
    except duckdb.Error as error:
        raise ValueError(_unreadable(str(error), scratch)) from None
    finally:
        connection.close()


def _categories(start: starts.Start, model: Model) -> int:
    """How many the prior has, or 0 if it leaves that to the rows."""
    places = [i for i, p in enumerate(model.parameters) if model.space[p].array == "simplex"]
    return len(start.prior.mean()[places[0]]) if start.prior and len(places) == 1 else 0


def _unreadable(error: str, scratch: Path) -> str:
    """DuckDB's account of the fault, without its advice on options that `fit` does not have."""
    cause = " ".join(error.split("\n\n")[0].split("Possible")[0].split())
    file = re.search(r"^\s*file = (.*)$", error, re.MULTILINE)
    name = Path(file[1]).name if file and scratch.name not in file[1] else "the data"
    return (
        f"{name} could not be read. {cause.removeprefix('Invalid Input Error: ').rstrip('.')}. "
        "Mend the file or, if its layout was misread, give --delimiter (';' for one column with "
        "decimal commas), --skip or --encoding."
    )


def _headers(model: Model, options: Options) -> dict[str, Sequence[str]]:
    names = [column.name for column in model.columns]
    if unknown := options.columns.keys() - set(names):
        raise ValueError(
            f"--column {min(unknown)}=... names no column of the model, which has "
            f"{', '.join(names)}"
        )
    headers: dict[str, Sequence[str]] = {}
    for column in model.columns:
        given = options.columns.get(column.name)
        if rank_of(column) and not given:
            raise ValueError(f"{column} is an array: name its columns, as --column {column}=A,B,C")
        if rank_of(column) == 2 and not (len(given or ()) ** 0.5).is_integer():
            raise ValueError(
                f"{column} is a square matrix: name a column for each entry, row by row"
            )
        headers[column.name] = (
            given if given and rank_of(column) else [",".join(given or [column.name])]
        )
    return headers


def _account(start: starts.Start, reading: Reading, options: Options, model: Model) -> list[str]:
    total = sum(reading.rows)
    said = f"{total} row{'s' * (total != 1)}" + f" in {len(reading.keys)} groups" * bool(options.by)
    if model.censoring and options.files:
        said += f": {total - reading.censored} failures, {reading.censored} censored"
    lines = [f"Read {said}."]
    if options.columns:
        lines[0] += (
            " "
            + "; ".join(
                f"{name} is {', '.join(headers)}" for name, headers in options.columns.items()
            )
            + "."
        )
    if reading.lines_above:
        count = reading.lines_above
        lines.append(f"Passed over {count} line{'s' * (count != 1)} above the header.")
    if reading.skipped or reading.blank:
        lines.append(f"Left out {reading.skipped} bad and {reading.blank} empty rows.")
    if start.base == "empirical":
        lines.append(f"The prior with the most evidence is {start.prior}.")
    return lines


def _plot(result: posteriors.Fit, path: Path) -> None:
    from conjsym.pictures import plot

    plot(result.after[0]).savefig(path)
