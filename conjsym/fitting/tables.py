"""A fit as a table for people, as HTML, as CSV, or as JSON."""

import csv
import html
import io
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import numpy as np

from conjsym.fitting.reading.keys import Key, in_order
from conjsym.report.formats.plain import printable

Columns = dict[str, Any]  # each a list of texts, or an array of numbers

# A spreadsheet would take a key like these for a formula, a number, a date or a truth value.
_NOT_PLAINLY_TEXT = re.compile(r"^[\s=+\-@'.$(#]|\d|^(true|false)$", re.IGNORECASE)
_MOST_ENTRIES, _BRIEF = 100, 60  # of one hierarchy's quantity in a table; and lines in a notebook


@dataclass(frozen=True)
class Summaries:
    """Each quantity's mean, sd, interval and so on, with the groups on the first axis."""

    quantities: Mapping[str, Mapping[str, Any]]
    labels: Mapping[str, Sequence[Sequence[str]]]  # along each further axis of a quantity
    more: Mapping[str, str]  # the headers of the other figures that a quantity may have
    by: Sequence[str] = ()
    keys: Sequence[Key] = ((),)
    rows: Mapping[Key, int] | None = None
    improper: Mapping[Key, str] = field(default_factory=dict)

    def adding(self, quantities: Mapping[str, Mapping[str, Any]]) -> "Summaries":
        return replace(self, quantities={**self.quantities, **quantities})

    def entries(self, name: str) -> list[str]:
        shape, given = np.shape(self.quantities[name]["mean"])[1:], self.labels.get(name, ())
        axes = (
            given[a] if a < len(given) and len(given[a]) == n else map(str, range(n))
            for a, n in enumerate(shape)
        )
        return [",".join(index) for index in product(*axes)]

    def figures(self, name: str) -> Columns:
        """Each with a row for a group, and a column for an entry."""
        found = self.quantities[name]
        low, high = np.moveaxis(found["interval"], 1, 0)
        figures = {"mean": found["mean"], "sd": found["sd"], "low": low, "high": high}
        figures |= {header: found.get(key, np.nan * low) for key, header in self.more.items()}
        return {header: np.reshape(values, (len(low), -1)) for header, values in figures.items()}


def key_columns(by: Sequence[str], keys: Sequence[Key]) -> Columns:
    return {header: [key[i] for key in keys] for i, header in enumerate(by)}


def joined(keys: Columns, others: Columns) -> Columns:
    """A column of ours yields to a key's of the same name."""
    return keys | {name + "_" * (name in keys): values for name, values in others.items()}


def long_table(summaries: Summaries) -> Columns:
    """A line for each group and entry, and one for each improper group."""
    names = [f"{q}[{e}]" if e else q for q in summaries.quantities for e in summaries.entries(q)]
    parts = [summaries.figures(name) for name in summaries.quantities]
    starts = {key: place * len(names) for place, key in enumerate(summaries.keys)}
    ordered = in_order([*starts, *summaries.improper]) if summaries.improper else summaries.keys
    keys = [key for key in ordered for _ in range(len(names) if key in starts else 1)]
    places = [
        p
        for k in ordered
        for p in (range(starts[k], starts[k] + len(names)) if k in starts else [-1])
    ]
    columns: Columns = {}
    if summaries.rows is not None:
        columns["rows"] = np.array([summaries.rows.get(key, 0) for key in keys])
    columns["parameter"] = [names[place % len(names)] if place >= 0 else "" for place in places]
    for header in ("mean", "sd", "low", "high", *summaries.more.values()):
        values = np.hstack([part[header] for part in parts] or [[]])
        columns[header] = np.append(values, np.nan)[places]
    if summaries.rows is not None:
        columns["note"] = [summaries.improper.get(key, "") for key in keys]
    return joined(key_columns(summaries.by, keys), columns)


def panels(summaries: Summaries, name: str | None) -> dict[str, tuple[Any, ...]]:
    """For a picture: the labels of some lines, with their means, lows and highs."""
    if name not in (None, *summaries.quantities):
        raise ValueError(f"there is no {name!r}: choose from {', '.join(summaries.quantities)}")
    if not summaries.keys:
        raise ValueError("there is nothing to draw, since no group has a proper posterior")
    found = {}
    for quantity in [name] if name else summaries.quantities:
        entries, figures = summaries.entries(quantity), summaries.figures(quantity)
        lines = [
            ", ".join(filter(None, [*key, entry])) for key in summaries.keys for entry in entries
        ]
        found[quantity] = lines, *(figures[figure].ravel() for figure in ("mean", "low", "high"))
    return found


def _spelt(values: Any, spell: Any) -> list[str]:
    if isinstance(values, list):
        return values
    spell = str if values.dtype.kind == "i" else spell
    return [spell(number) if number == number else "" for number in values.tolist()]


def _shown(columns: Columns, level: float) -> list[tuple[str, list[str], bool]]:
    """Each column that has a value, with its header and whether it is of words."""
    headers = {"low": f"{50 * (1 - level):g}%", "high": f"{50 * (1 + level):g}%"}
    return [
        (
            "" if name == "note" else name if isinstance(values, list) else headers.get(name, name),
            cells,
            isinstance(values, list),
        )
        for name, values in columns.items()
        if any(cells := _spelt(values, "{:.4g}".format))
    ]


def _abridged(
    account: Sequence[str], summaries: Summaries, brief: bool
) -> tuple[list[str], Columns]:
    sizes = {name: np.size(each["mean"]) for name, each in summaries.quantities.items()}
    long = [name for name in sizes if summaries.rows is None and sizes[name] > _MOST_ENTRIES]
    notes = [f"{name} has {sizes[name]} entries: see --format csv, or summary()." for name in long]
    kept = {name: each for name, each in summaries.quantities.items() if name not in long}
    columns = long_table(replace(summaries, quantities=kept))
    if brief and (count := len(next(iter(columns.values())))) > _BRIEF:
        notes.append(f"These are the first {_BRIEF} of {count} lines: see summary().")
        columns = {name: values[:_BRIEF] for name, values in columns.items()}
    return [*account, *notes], columns


def _aligned(columns: Columns, level: float) -> Iterator[str]:
    padded = []
    for header, cells, is_words in _shown(columns, level):
        cells = [
            c if c.isprintable() else printable(c).replace("\n", " ") for c in (header, *cells)
        ]
        width, justify = max(map(len, cells)), str.ljust if is_words else str.rjust
        padded.append([justify(cell, width) for cell in cells])
    return ("  ".join(line).rstrip() for line in zip(*padded, strict=True))


def as_text(
    account: Sequence[str],
    summaries: Summaries,
    level: float,
    compared: Columns,
    brief: bool = False,
) -> str:
    account, columns = _abridged(account, summaries, brief)
    lines = [*map(printable, account)]
    for table in filter(None, [columns, compared]):
        lines += ["", *_aligned(table, level)]
    return "\n".join(lines) + "\n"


def as_html(account: Sequence[str], summaries: Summaries, level: float) -> str:
    account, columns = _abridged(account, summaries, brief=True)
    shown = _shown(columns, level)
    sides = ["left" if is_words else "right" for _, _, is_words in shown]

    def line(tag: str, cells: Sequence[str]) -> str:
        pairs = zip(sides, map(html.escape, cells), strict=True)
        return "".join(f'<{tag} style="text-align: {side}">{cell}</{tag}>' for side, cell in pairs)

    header, *body = zip(*([header, *cells] for header, cells, _ in shown), strict=True)
    rows = "</tr><tr>".join([line("th", header), *(line("td", cells) for cells in body)])
    content = f"<p>{html.escape(' '.join(account))}</p><table><tr>{rows}</tr></table>"
    # The class keeps a notebook from taking the text between two dollars for a formula.
    return f'<div class="tex2jax_ignore">{content}</div>'


def as_csv(columns: Columns) -> str:
    def as_plain_text(key: str) -> str:
        return f"'{key}" if _NOT_PLAINLY_TEXT.search(key) else key

    cells = [
        map(as_plain_text, values)
        if isinstance(values, list) and (name not in ("parameter", "note") or f"{name}_" in columns)
        else _spelt(values, repr)
        for name, values in columns.items()
    ]
    text = io.StringIO()
    header = [as_plain_text(name) if name[:1] in "=+-@" else name for name in columns]
    csv.writer(text, lineterminator="\n").writerows([header, *zip(*cells, strict=True)])
    return text.getvalue()


def as_json(whole: dict[str, Any], compared: Columns) -> str:
    figures = {name: values for name, values in compared.items() if not isinstance(values, list)}
    keys = zip(*(values for values in compared.values() if isinstance(values, list)), strict=True)
    arms = [
        {"key": key_of(key), **each} for key, each in zip(keys, by_member(figures), strict=True)
    ]
    groups = whole.get("groups", arms)
    for group, arm in zip((g for g in groups if "improper" not in g), arms, strict=False):
        group |= arm
    if not groups:
        return json.dumps(whole, indent=2, ensure_ascii=False) + "\n"
    # A line for each group: with `indent`, Python's encoder is several times slower.
    listed = ",\n    ".join(map(json.JSONEncoder(ensure_ascii=False).encode, groups))
    text = json.dumps(whole | {"groups": []}, indent=2, ensure_ascii=False)
    return text.replace('\n  "groups": []', f'\n  "groups": [\n    {listed}\n  ]', 1) + "\n"


def key_of(key: Key) -> str | list[str]:
    return key[0] if len(key) == 1 else list(key)


def by_member(nested: Any) -> Iterator[Any]:
    """From mappings that end in an array of all members, the same mappings for each member."""
    if isinstance(nested, Mapping):
        members = zip(*map(by_member, nested.values()), strict=True)
        return (dict(zip(nested, values, strict=True)) for values in members)
    # JSON has no inf or nan: a moment that does not exist is null.
    numbers = np.asarray(nested, float)
    return iter(np.where(np.isfinite(numbers), numbers, np.array(None)).tolist())
