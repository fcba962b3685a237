"""One run of `conjsym fit`."""

from functools import partial
from pathlib import Path
from typing import Any

from conjsym.algebra.arrays import rank_of
from conjsym.derivation import Derivation
from conjsym.fitting import posteriors, saved, tables
from conjsym.fitting.account import account_of
from conjsym.fitting.batches import batch_of, is_batch
from conjsym.fitting.names import held_values, keywords
from conjsym.fitting.options import Options, Outcome
from conjsym.fitting.origin import IMPROPER_BASES, Origin
from conjsym.fitting.reading.database import connect
from conjsym.fitting.reading.files import Reader
from conjsym.fitting.reading.sources import folded, open_sources
from conjsym.fitting.request import Reading, Request, headers_by_symbol
from conjsym.fitting.start import Start
from conjsym.fitting.summaries import summaries
from conjsym.language.model import Model


def fit(derivation: Derivation, options: Options) -> Outcome:
    check = partial(_check_start, options)
    origin = Origin(derivation, options.prior_words, options.prior_values, check)
    prior, model = origin.conjugate, origin.conjugate.model
    if options.forecast is not None and model.space[model.data[0]].array == "label":
        raise ValueError("leave out --forecast: each category's chance is its mean in the table")
    reading, result, evidence = (_from_totals if options.totals else _from_files)(origin, options)
    if not options.by and result.improper:
        raise ValueError(result.improper[()])
    # Counts in several columns take their names from the headers.
    names = reading.labels or options.columns.get(model.data[0].name, ())
    held = held_values(prior, result.after) if result.after else {}
    results = tables.Results(
        result,
        options.by,
        {name: held[symbol] for symbol, name in keywords(prior, held).items()},
        summaries(prior, result, options.level, options.forecast),
        options.level,
        {p.name: names for p in model.parameters if model.space[p].array == "simplex"},
        evidence,
    )
    account = account_of(origin.start, reading, options)
    if options.plot:
        _plot(result, options.plot)
    labels = reading.labels or _array_headers(model, options)
    text = saved.as_text(origin.start, result, options.by, labels) if options.save else None
    if options.format == "table":
        return Outcome(tables.as_text(results, account), [], text)
    if options.format == "csv":
        return Outcome(tables.as_csv(results), account, text)
    extra = {"skipped": reading.skipped, "blank": reading.blank} | (
        {"labels": reading.labels} if reading.labels else {}
    )
    return Outcome(tables.as_json(results, extra), account, text)


def _check_start(options: Options, start: Start) -> None:
    """A saved prior fixes the grouping, and the order of labels and columns."""
    if start.labels and options.labels and list(start.labels) != list(options.labels):
        raise ValueError(f"the saved prior has the labels {','.join(start.labels)}, in that order")
    if start.by is not None and [*map(folded, start.by)] != [*map(folded, options.by)]:
        raise ValueError(
            f"the saved prior is by {list(start.by)}, but this fit is by {list(options.by)}"
        )
    mine = [*map(folded, _array_headers(start.conjugate.model, options))]
    theirs = [*map(folded, start.labels)]
    if mine != theirs and sorted(mine) == sorted(theirs):
        raise ValueError(f"the saved prior has the columns {','.join(start.labels)}, in that order")


def _array_headers(model: Model, options: Options) -> list[str]:
    return [h for c in model.columns if rank_of(c) for h in options.columns.get(c.name, ())]


def _from_totals(origin: Origin, options: Options) -> tuple[Reading, posteriors.Fit, None]:
    start, summary = origin.start, origin.conjugate.summary
    try:
        statistics = start.module.Statistics(**options.totals, **start.knowns)
    except TypeError:
        raise ValueError(f"--totals takes {', '.join(map(str, summary.fields))}") from None
    if is_batch(statistics):
        raise ValueError("--totals takes the totals of one group, not a list of them")
    reading = Reading([()], batch_of(statistics), [round(getattr(statistics, summary.count.name))])
    reading.labels = options.labels or start.labels
    return reading, _update(start, reading), None


def _from_files(origin: Origin, options: Options) -> tuple[Reading, posteriors.Fit, Any]:
    model = origin.conjugate.model
    request = Request(
        headers_by_symbol(model.columns, options.columns),
        options.by,
        options.weights,
        options.layout.decimal,
        options.skip_bad,
        model,
        options.labels,
    )
    wants_evidence = options.format == "json" and origin.word not in IMPROPER_BASES
    with connect() as database:
        sources = open_sources(database, options.files, request.all_headers, options.layout)
        reader = Reader(database, sources, request, origin)
        reading = reader.read(wants_evidence)
        result = _update(origin.start, reading)
        if not wants_evidence or not result.before:
            return reading, result, None
        return reading, result, reader.log_evidence(result.keys, result.before)


def _update(start: Start, reading: Reading) -> posteriors.Fit:
    if start.base == "empirical":
        start.prior = posteriors.pooled_prior(start, reading)
    return posteriors.update(start, reading)


def _plot(result: posteriors.Fit, path: Path) -> None:
    from conjsym.pictures import plot

    plot(result.after[0]).savefig(path)
