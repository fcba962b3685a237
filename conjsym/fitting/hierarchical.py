"""`conjsym fit`, for a model that keeps its rows."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from conjsym.algebra.arrays import rank_of, size_of
from conjsym.codegen.plates import PlatedScope
from conjsym.derivation import Derivation
from conjsym.fitting import tables
from conjsym.fitting.account import counted, lookalikes, what_was_read
from conjsym.fitting.options import Options, Outcome
from conjsym.fitting.plates import Plates
from conjsym.fitting.reading.database import connect
from conjsym.fitting.reading.sources import open_sources
from conjsym.fitting.reading.whole import Rows, read_whole
from conjsym.runtime.sampling.expectations import where_they_exist

_MOST_SHOWN = 100  # members of one plate, in a table
_Summary = dict[str, Any]


def fit(derivation: Derivation, options: Options) -> Outcome:
    assert derivation.hierarchy is not None
    _refuse_other_options(options)
    scope = PlatedScope(derivation.hierarchy)
    plates = Plates(scope.network, options)
    with connect() as database:
        sources = open_sources(database, options.files, plates.wanted.all_headers, options.layout)
        rows = read_whole(database, sources, plates.wanted, derivation.load)
    values = plates.values(rows)
    posterior = _posterior(derivation.load(), scope, plates, values, rows)
    count = len(next(iter(values.values())))
    groups = [
        f", with {counted(len(plates.labels[v.picks]), 'group')} in {plates.headers[v.name][0]}"
        for v in plates.columns
        if v.picks in plates.labels
    ]
    account = what_was_read(counted(count, "row") + "".join(groups), rows, options)
    account += [line for labels in plates.labels.values() for line in lookalikes(labels)]
    account.append(posterior.method)
    summaries = dict(_summaries(posterior, scope, options))
    if options.plot:
        from conjsym.pictures import shrinkage

        labels = {scope.python(plate): each for plate, each in plates.labels.items()}
        shrinkage(posterior, labels=labels).savefig(options.plot)
    if options.format == "json":
        return Outcome(_as_json(posterior, summaries, plates, rows, count, scope), account)
    ends = tables.tails(options.level) if options.format == "table" else ("low", "high")
    header = ["parameter", "mean", "sd", *ends, "mc_error", "r_hat", "effective_draws"]
    if options.format == "csv":
        return Outcome(tables.csv_text([header, *_lines(summaries, plates, repr)]), account)
    for name in [name for name, each in summaries.items() if np.size(each["mean"]) > _MOST_SHOWN]:
        account.append(f"{name} has {summaries.pop(name)['mean'].size} entries: see --format csv.")
    lines = [header, *_lines(summaries, plates, "{:.4g}".format)]
    return Outcome(tables.aligned(account, lines, {0}), [])


def _refuse_other_options(options: Options) -> None:
    for is_given, option, reason in (
        (options.prior_words, "--prior", "its priors are in the model"),
        (options.totals, "--totals", "it needs the rows"),
        (options.save, "--save", "it has no posterior of fixed size. Keep the rows"),
        (options.weights, "--weights", "each row counts once"),
        (options.by, "--by", "groups go in the model, as in theta[g[i]] with --column g=HEADER"),
    ):
        if is_given:
            raise ValueError(f"this model takes no {option}: {reason}")


def _posterior(
    module: Any, scope: PlatedScope, plates: Plates, values: _Summary, rows: Rows
) -> Any:
    known, network = plates.options.prior_values, scope.network
    axes = [*network.plates, *map(str, network.sizes)]
    sizes = {axis: len(labels) for axis, labels in plates.labels.items() if axis in axes}
    sizes |= {axis: size for axis, size in known.items() if axis in axes}
    given = {name: value for name, value in known.items() if name not in axes} | values
    keywords = {scope.python(name): value for name, value in given.items()}
    keywords[scope.ours("sizes")] = {scope.python(axis): size for axis, size in sizes.items()}
    try:
        return module.Posterior(**keywords, **{scope.ours("rng"): 0})
    except (TypeError, ValueError) as error:
        words = re.sub(r'sizes=\{"(\w+)": 3\}', r"--known \1=3", str(error))
        words = words.replace("is missing: give it", "is missing: give it with --known,")
        found = re.search(r"but (\w+)\[(\d+)\] =", words)
        if found and any(v.name == found[1] and v.plate == plates.of_rows for v in plates.columns):
            words = f"{rows.place(int(found[2]))}: {words.replace(f'[{found[2]}] =', ' =')}"
        raise ValueError(words) from None


def _summaries(
    posterior: Any, scope: PlatedScope, options: Options
) -> Iterator[tuple[str, _Summary]]:
    answers = {
        "mean": posterior.mean(),
        "sd": posterior.variance(),
        "interval": posterior.interval(options.level),
        "monte_carlo_error": posterior.monte_carlo_error(),
    }
    if not posterior.independent:
        answers |= {"r_hat": posterior.r_hat(), "effective_draws": posterior.effective_draws()}
    for variable in scope.network.having("unknown", "let"):
        summary = {key: getattr(each, scope.python(variable.name)) for key, each in answers.items()}
        if not variable.categories:  # a label's mean means nothing
            yield variable.name, summary | {"sd": np.sqrt(summary["sd"])}
    if options.forecast is not None:
        observed = scope.network.having("observed")
        if len(observed) > 1 or observed[0].categories:
            raise ValueError("--forecast needs a model of one observed number")
        given = {scope.python(name): value for name, value in options.forecast.items()}
        if options.forecast.keys() - {v.name for v in scope.network.having("given") if not v.picks}:
            raise ValueError("--forecast is of a row of a new group, and takes only covariates")
        try:
            draws = posterior.predictive_sample(20_000, 0, **given)
        except TypeError as error:
            raise ValueError(
                f"--forecast takes the covariates, as --forecast t=2: {error}"
            ) from None
        ends = np.quantile(draws, [0.5 - options.level / 2, 0.5 + options.level / 2], axis=0)
        mean, variance = where_they_exist(draws)
        yield f"next {observed[0].name}", {"mean": mean, "sd": np.sqrt(variance), "interval": ends}


def _lines(
    summaries: Mapping[str, _Summary], plates: Plates, spell: Callable[[float], str]
) -> Iterator[list[str]]:
    for name, summary in summaries.items():
        nothing = np.full(np.shape(summary["mean"]), np.nan)
        errors = summary.get("monte_carlo_error", nothing)
        columns = [
            summary["mean"],
            summary["sd"],
            *summary["interval"],
            np.where(errors > 0, errors, np.nan),
        ]
        columns += [summary.get(key, nothing) for key in ("r_hat", "effective_draws")]
        axes = _labels_along(name, plates)
        for index in np.ndindex(nothing.shape):
            places = [
                axes[a][i] if a < len(axes) and axes[a] else str(i) for a, i in enumerate(index)
            ]
            numbers = (float(np.asarray(column)[index]) for column in columns)
            entry = f"{name}[{','.join(places)}]" if index else name
            yield [entry, *(spell(number) if number == number else "" for number in numbers)]


def _labels_along(name: str, plates: Plates) -> list[Sequence[str]]:
    """Of each axis of an unknown. A vector's entries take the headers of one of the same size."""
    if not (variable := plates.network.variables.get(name)):
        return []
    size = size_of(variable.symbol)
    alike = (v for v in plates.columns if rank_of(v.symbol) == 1 and size_of(v.symbol) == size)
    entries = plates.labels.get(str(size)) or next((plates.headers[v.name] for v in alike), ())
    members = [plates.labels.get(variable.plate, ())] * bool(variable.plate)
    return [*members, *[entries] * rank_of(variable.symbol)]


def _as_json(
    posterior: Any,
    summaries: Mapping[str, _Summary],
    plates: Plates,
    rows: Rows,
    count: int,
    scope: PlatedScope,
) -> str:
    has_evidence = posterior.independent and scope.hierarchy.is_proper
    plain = {
        name: {key: tables.for_json(value) for key, value in summary.items()}
        for name, summary in summaries.items()
    }
    whole = {
        "rows": count,
        "log_evidence": posterior.log_evidence() if has_evidence else None,
        "parameters": {name: each for name, each in plain.items() if " " not in name},
        **{"forecast": each for name, each in plain.items() if " " in name},  # noqa: B035
        "labels": plates.labels,
        "independent": posterior.independent,
        "method": posterior.method,
        "skipped": rows.skipped,
        "blank": rows.blank,
    }
    return json.dumps(whole, indent=2, ensure_ascii=False) + "\n"
