"""A fit as a table for people, as CSV, or as JSON."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from conjsym.fitting.posteriors import Fit
from conjsym.fitting.request import Key
from conjsym.report.formats.plain import printable

# A spreadsheet would take a key like these for a formula, a number, a date or a truth value.
_NOT_PLAINLY_TEXT = re.compile(r"^[\s=+\-@'.$(#]|\d|^(true|false)$", re.IGNORECASE)


@dataclass(frozen=True)
class Results:
    fit: Fit
    by: Sequence[str]
    hyperparameters: Mapping[str, Any]
    summaries: Mapping[str, Mapping[str, Any]]
    level: float
    labels: Mapping[str, Sequence[str]]  # the names of a vector's entries
    log_evidence: Any = None

    def groups(self) -> Iterator[tuple[Key, int | None]]:
        """Each key in order, with its place in the batch unless it is improper."""
        places = {key: place for place, key in enumerate(self.fit.keys)}
        return ((key, places.get(key)) for key in sorted([*places, *self.fit.improper]))

    def lines(
        self, spell_text: Callable[[str], str], spell_number: Callable[[float], str]
    ) -> Iterator[list[str]]:
        """Keys, rows, parameter, mean, sd, low, high, credibility and note."""

        def spelt(column: Any) -> list[str]:
            return [spell_number(n) if n == n else "" for n in column.tolist()]

        entries = [
            (name, list(zip(*map(spelt, columns), strict=True)))
            for name, columns in self._entries()
        ]
        for key, place in self.groups():
            lead = [*map(spell_text, key), str(self.fit.rows.get(key, 0))]
            if place is None:
                yield [*lead, *[""] * 6, self.fit.improper[key]]
                continue
            for name, numbers in entries:
                yield [*lead, name, *numbers[place], ""]

    def _entries(self) -> Iterator[tuple[str, list[Any]]]:
        for name, summary in self.summaries.items():
            mean = np.asarray(summary["mean"])
            columns = [
                mean,
                summary["sd"],
                *np.moveaxis(summary["interval"], 1, 0),
                summary.get("credibility", mean * np.nan),
            ]
            labels = self.labels.get(name, ())
            named = mean.shape[1:] == (len(labels),)
            for index in np.ndindex(mean.shape[1:]):
                entry = labels[index[0]] if named else ",".join(map(str, index))
                yield f"{name}[{entry}]" if index else name, [c[:, *index] for c in columns]


def as_text(results: Results, account: Sequence[str]) -> str:
    header = [
        *results.by,
        "rows",
        "parameter",
        "mean",
        "sd",
        *tails(results.level),
        "credibility",
        "",
    ]
    words = {*range(len(results.by)), len(results.by) + 1, len(header) - 1}
    return aligned(account, [header, *results.lines(str, "{:.4g}".format)], words)


def tails(level: float) -> tuple[str, str]:
    return f"{50 * (1 - level):g}%", f"{50 * (1 + level):g}%"


def aligned(account: Sequence[str], lines: Sequence[Sequence[str]], words: set[int]) -> str:
    """The columns of `words` stand to the left. One with only a header is left out."""

    def on_one_line(text: str) -> str:
        return text if text.isprintable() else printable(text).replace("\n", " ")

    columns = []
    for i, column in enumerate(zip(*lines, strict=True)):
        if any(column[1:]):
            cells = [*map(on_one_line, column)] if i in words else column
            width, justify = max(map(len, cells)), str.ljust if i in words else str.rjust
            columns.append([justify(cell, width) for cell in cells])
    table = ("  ".join(line).rstrip() for line in zip(*columns, strict=True))
    return "\n".join([*map(printable, account), "", *table]) + "\n"


def as_csv(results: Results) -> str:
    def as_plain_text(key: str) -> str:
        return f"'{key}" if _NOT_PLAINLY_TEXT.search(key) else key

    by = (as_plain_text(header) if header[:1] in "=+-@" else header for header in results.by)
    header = [*by, "rows", "parameter", "mean", "sd", "low", "high", "credibility", "note"]
    return csv_text([header, *results.lines(as_plain_text, repr)])


def csv_text(lines: Sequence[Sequence[str]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(lines)
    return text.getvalue()


def as_json(results: Results, extra: Mapping[str, Any]) -> str:
    groups = _json_groups(results)
    if not results.by:
        return json.dumps({**next(groups), **extra}, indent=2, ensure_ascii=False) + "\n"
    # A line for each group: with `indent`, Python's encoder is several times slower.
    listed = ",\n    ".join(map(json.JSONEncoder(ensure_ascii=False).encode, groups))
    whole = {"rows": sum(results.fit.rows.values()), "groups": [], **extra}
    text = json.dumps(whole, indent=2, ensure_ascii=False)
    return text.replace("[]", f"[\n    {listed}\n  ]", 1) + "\n"


def _json_groups(results: Results) -> Iterator[dict[str, Any]]:
    fit = results.fit
    parameters = {name: each for name, each in results.summaries.items() if " " not in name}
    evidence = results.log_evidence
    columns = {
        "posterior": results.hyperparameters,
        "log_evidence": np.full(len(fit.keys), np.nan) if evidence is None else evidence,
        "parameters": parameters,
    }
    for name in results.summaries.keys() - parameters:
        columns["forecast"] = results.summaries[name]
    members = _by_member(columns) if fit.keys else iter(())
    for key, place in results.groups():
        group: dict[str, Any] = {"key": key[0] if len(key) == 1 else list(key)} if key else {}
        group["rows"] = fit.rows.get(key, 0)
        if place is None:
            nothing = dict.fromkeys(["posterior", "log_evidence", "parameters"])
            yield group | nothing | {"improper": fit.improper[key]}
        else:
            yield group | next(members)


def _by_member(nested: Any) -> Iterator[Any]:
    """From mappings that end in an array of all members, the same mappings for each member."""
    if isinstance(nested, Mapping):
        members = zip(*map(_by_member, nested.values()), strict=True)
        return (dict(zip(nested, values, strict=True)) for values in members)
    return iter(for_json(nested))


def for_json(values: Any) -> Any:
    """JSON has no inf or nan: a moment that does not exist is null."""
    numbers = np.asarray(values, float)
    return np.where(np.isfinite(numbers), numbers, np.array(None)).tolist()
