"""A fit as a table for people, as CSV, or as JSON."""

import csv
import io
import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from conjsym.fitting.posteriors import Fit
from conjsym.fitting.reading import Key
from conjsym.report.plain import printable

# A spreadsheet would take a key like these for a formula, a number, a date or a truth value.
_NOT_PLAINLY_TEXT = re.compile(r"^[\s=+\-@'.$(#]|\d|^(true|false)$", re.IGNORECASE)


@dataclass(frozen=True)
class Results:
    fit: Fit
    by: Sequence[str]
    summaries: Mapping[str, Mapping[str, Any]]
    level: float
    labels: Mapping[str, Sequence[str]]  # the names of a vector's entries
    log_evidence: Any = None

    def groups(self) -> Iterator[tuple[Key, int | None]]:
        """Each key in order, with its place in the batch unless it is improper."""
        places = {key: place for place, key in enumerate(self.fit.keys)}
        return ((key, places.get(key)) for key in sorted([*places, *self.fit.improper]))

    def lines(self) -> Iterator[list[Any]]:
        """Keys, rows, parameter, mean, sd, low, high, credibility and note."""
        entries = list(self._entries())
        for key, place in self.groups():
            lead = [*key, self.fit.rows.get(key, 0)]
            if place is None:
                yield [*lead, "", *[math.nan] * 5, self.fit.improper[key]]
                continue
            for name, columns in entries:
                yield [*lead, name, *columns[place], ""]

    def _entries(self) -> Iterator[tuple[str, list[list[float]]]]:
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
                yield (
                    f"{name}[{entry}]" if index else name,
                    np.transpose([c[:, *index] for c in columns]).tolist(),
                )


def as_text(results: Results, account: Sequence[str]) -> str:
    tail = f"{50 * (1 - results.level):g}%", f"{50 * (1 + results.level):g}%"
    header = [*results.by, "rows", "parameter", "mean", "sd", *tail, "credibility", ""]
    lines = [
        [
            ("" if cell != cell else f"{cell:.4g}")
            if isinstance(cell, float)
            else printable(str(cell)).replace("\n", " ")
            for cell in line
        ]
        for line in results.lines()
    ]
    used = [i for i in range(len(header)) if any(line[i] for line in lines)]
    widths = {i: max(len(line[i]) for line in [header, *lines]) for i in used}
    words = {*range(len(results.by)), len(results.by) + 1, len(header) - 1}
    table = (
        "  ".join(
            line[i].ljust(widths[i]) if i in words else line[i].rjust(widths[i]) for i in used
        ).rstrip()
        for line in [header, *lines]
    )
    return "\n".join([*map(printable, account), "", *table]) + "\n"


def as_csv(results: Results) -> str:
    def cell(value: Any, is_key: bool) -> Any:
        if isinstance(value, float):
            return "" if math.isnan(value) else value
        return f"'{value}" if is_key and _NOT_PLAINLY_TEXT.search(value) else value

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(
        [
            *(cell(key, key[:1] in "=+-@") for key in results.by),
            "rows",
            "parameter",
            "mean",
            "sd",
            "low",
            "high",
            "credibility",
            "note",
        ]
    )
    writer.writerows(
        [cell(value, i < len(results.by)) for i, value in enumerate(line)]
        for line in results.lines()
    )
    return text.getvalue()


def _plain(value: Any) -> Any:
    """JSON has no inf or nan: a moment that does not exist is null."""
    numbers = np.asarray(value, float)
    return np.where(np.isfinite(numbers), numbers, np.array(None)).tolist()


def as_json(results: Results, extra: Mapping[str, Any]) -> str:
    fit, groups = results.fit, []
    fields = (
        {
            name: _plain(value)
            for name, value in zip(fit.after._names, fit.after._values, strict=False)
        }
        if fit.after
        else {}
    )
    summaries = {
        name: {k: _plain(v) for k, v in summary.items()}
        for name, summary in results.summaries.items()
    }
    for key, place in results.groups():
        group: dict[str, Any] = {"key": key[0] if len(key) == 1 else list(key)} if key else {}
        group |= {
            "rows": fit.rows.get(key, 0),
            "posterior": None,
            "log_evidence": None,
            "parameters": None,
        }
        if place is None:
            group["improper"] = fit.improper[key]
        else:
            each = {
                name: {k: v[place] for k, v in summary.items()}
                for name, summary in summaries.items()
            }
            group["posterior"] = {name: values[place] for name, values in fields.items()}
            group["parameters"] = {name: value for name, value in each.items() if " " not in name}
            for name in each.keys() - group["parameters"].keys():
                group["forecast"] = each[name]
            group["log_evidence"] = (
                None if results.log_evidence is None else _plain(results.log_evidence[place])
            )
        groups.append(group)
    whole = {"rows": sum(fit.rows.values()), "groups": groups} if results.by else groups[0]
    return json.dumps({**whole, **extra}, indent=2, ensure_ascii=False) + "\n"
