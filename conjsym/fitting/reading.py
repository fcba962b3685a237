"""From text cells to checked numbers, and from those to each group's statistics."""

import inspect
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

import numpy as np

from conjsym.algebra.arrays import rank_of
from conjsym.codegen.sql import OUTSIDE, Aggregation, NoSqlError
from conjsym.fitting.sources import Source, literal
from conjsym.priors.conjugate import ConjugatePrior

Key = tuple[str, ...]
_CHUNK = 100_000
_WORDS = {"true": 1, "yes": 1, "t": 1, "y": 1, "false": 0, "no": 0, "f": 0, "n": 0}
_GROUPED_BY = "^[-+]?[1-9][0-9]{{0,2}}([{}][0-9]{{3}})+$"  # as 1,234 or 1.234 may be


@dataclass(frozen=True)
class Request:
    columns: Mapping[str, Sequence[str]]  # the headers of each symbol: several, for an array
    by: Sequence[str]
    weights: str | None
    knowns: Mapping[str, Any]  # by the module's keywords
    decimal: str | None
    skip_bad: bool
    labels: Sequence[str] = ()
    categories: int = 0  # as many as the prior has, which the rows need not all show

    @property
    def headers(self) -> list[str]:
        """Of the columns that hold numbers."""
        named = [header for headers in self.columns.values() for header in headers]
        return [*named, *filter(None, [self.weights])]


@dataclass
class Reading:
    """What was read: each group's statistics, as one batch in the order of the keys."""

    keys: list[Key] = field(default_factory=list)
    statistics: Any = None
    rows: list[int] = field(default_factory=list)
    censored: int = 0
    skipped: int = 0
    blank: int = 0
    lines_above: int = 0  # the headers
    labels: Sequence[str] = ()


class Reader:
    def __init__(
        self,
        connection: Any,
        sources: list[Source],
        request: Request,
        prior: ConjugatePrior,
        module: ModuleType,
    ) -> None:
        self._connection, self._sources, self._request = connection, sources, request
        self._prior, self._module, self._model = prior, module, prior.model
        self._headers = request.headers
        self._label = next(
            (c for c in self._model.columns if self._model.space[c].array == "label"), None
        )
        self.labels = self._find_labels() if self._label is not None else []
        self._settle_decimal_marks()

    def _find_labels(self) -> list[str]:
        """Whole numbers are their own codes. Other labels are sorted, after any that are given."""
        [header] = self._request.columns[str(self._label)]
        queries = (
            f"SELECT TRIM(CAST({s.cell(header)} AS VARCHAR)) AS label FROM {s.relation}"
            for s in self._sources
        )
        found = self._connection.execute(
            f"SELECT DISTINCT label FROM ({' UNION ALL '.join(queries)}) WHERE label <> ''"
        )
        seen = sorted(label for (label,) in found.fetchall())
        count = self._request.categories
        # A negative code is in no list, and so is a bad row.
        is_coded = all(re.fullmatch("0|-?[1-9][0-9]{0,5}", label) for label in seen)
        if is_coded and not self._request.labels:
            return [str(code) for code in range(count or 1 + max([0, *map(int, seen)]))]
        labels = list(self._request.labels) or seen
        if count and count != len(labels):
            raise ValueError(
                f"the prior has {count} categories, but the labels are {labels[:20]}: list "
                "them all, in the prior's order, with --labels"
            )
        return labels

    def _settle_decimal_marks(self) -> None:
        """Beside decimal commas or semicolons, 1.234 may be a thousand and more."""
        for source in self._sources:
            # This costs a pass, which files with no sign of a decimal comma are spared.
            sign = r'"\s*[-+]?\d*,\d+\s*"' if source.delimiter == "," else r"\d,\d"
            if self._request.decimal or not (
                source.delimiter == ";" or re.search(sign, source.first_lines)
            ):
                continue
            cells = [f"TRIM({source.cell(header)})" for header in self._headers]
            commas = " OR ".join(f"contains({cell}, ',')" for cell in cells)
            dotted = (
                f"CASE WHEN regexp_matches({c}, '{_GROUPED_BY.format('.')}') THEN {c} END"
                for c in cells
            )
            points = " OR ".join(
                f"(contains({c}, '.') AND NOT regexp_matches({c}, '{_GROUPED_BY.format('.')}'))"
                for c in cells
            )
            has_commas, has_points, example = self._connection.execute(
                f"SELECT bool_or({commas}), bool_or({points}), "
                f"min(COALESCE({', '.join(dotted)})) FROM {source.relation}"
            ).fetchone()
            if example and (has_commas or (source.delimiter == ";" and not has_points)):
                raise ValueError(
                    f"{source.name} has {'decimal commas' if has_commas else 'semicolons'}, so the "
                    f"point in {example!r} may mark thousands: give --decimal , or --decimal ."
                )

    def _number(self, source: Source, header: str) -> str:
        """The cell as a double, or NULL."""
        cell = source.cell(header)
        text = f"TRIM(CAST({cell} AS VARCHAR))"
        if self._label is not None and [header] == list(self._request.columns[str(self._label)]):
            return (
                f"CAST(list_position([{', '.join(map(literal, self.labels))}], {text}) - 1 AS "
                "DOUBLE)"
            )
        words = " ".join(f"WHEN '{word}' THEN {value}" for word, value in _WORDS.items())
        options = [f"TRY_CAST({cell} AS DOUBLE)", f"CASE lower({text}) {words} END"]
        if source.delimiter and (decimal := self._request.decimal):
            grouping = "." if decimal == "," else ","
            grouped = (
                f"regexp_matches({text}, "
                f"'^[-+]?[1-9][0-9]{{0,2}}([{grouping}][0-9]{{3}})+([{decimal}][0-9]*)?$')"
            )
            plain = (
                f"CASE WHEN {grouped} THEN replace({text}, '{grouping}', '') WHEN NOT "
                f"contains({text}, '{grouping}') THEN {text} END"
            )
            options[0] = f"TRY_CAST(replace({plain}, ',', '.') AS DOUBLE)"
        elif source.delimiter:
            clear = (
                "TRUE"
                if source.delimiter == ";"
                else f"NOT regexp_matches({text}, '{_GROUPED_BY.format(',')}')"
            )
            options.append(
                f"CASE WHEN {clear} THEN TRY_CAST(replace({text}, ',', '.') AS DOUBLE) END"
            )
        return f"COALESCE({', '.join(options)})"

    def _select(self, source: Source, names: Sequence[str]) -> str:
        """Keys k0.., then the numbers. A missing key spoils its row as a missing number does."""
        keys = [
            f"NULLIF(TRIM(CAST({source.cell(key)} AS VARCHAR)), '')" for key in self._request.by
        ]
        listed = [f"{key} AS k{i}" for i, key in enumerate(keys)]
        listed += [
            f"{self._number(source, h)} AS {name}"
            for h, name in zip(self._headers, names, strict=True)
        ]
        return ", ".join(listed)

    def read(self) -> Reading:
        try:
            reading = self._by_query()
        except NoSqlError:
            reading = None
        # Bad rows are few and far between; telling them apart is left to the slower way.
        reading = reading or self._by_chunks()
        reading.lines_above = sum(source.lines_above for source in self._sources)
        return reading

    def _by_query(self) -> Reading | None:
        request, model = self._request, self._model
        names = [f"v{i}" for i in range(len(model.columns))] + ["w"] * bool(request.weights)
        knowns = dict(zip(map(str, self._prior.knowns), request.knowns.values(), strict=False))
        aggregation = Aggregation(self._prior, knowns, bool(request.weights))
        flag = (
            model.censoring
            and f"v{model.columns.index(model.censoring.flag)} = {model.censoring.censored_value}"
        )
        extra = [
            "COUNT(*) AS rows_read",
            f"COUNT(CASE WHEN {flag or 'FALSE'} THEN 1 END) AS rows_censored",
        ]
        rows = " UNION ALL ".join(
            f"SELECT {self._select(s, names)} FROM {s.relation}" for s in self._sources
        )
        keys = [f"key {i}" for i in range(len(request.by))]
        result = self._connection.execute(aggregation.over(rows, keys, extra))
        fields = [column[0] for column in result.description]
        found = result.fetchall()
        if not found or any(
            row[fields.index(OUTSIDE)] or None in row[: len(keys)] for row in found
        ):
            return None
        found.sort(key=lambda row: row[: len(keys)])
        table = dict(zip(fields, zip(*found, strict=True), strict=True))
        if not any(table["rows_read"]):
            return None
        empty = zip(self._prior.summary.fields, self._module.Statistics._empty, strict=True)
        totals = {s.name: [fill if x is None else x for x in table[s.name]] for s, fill in empty}
        statistics = self._module.Statistics(**totals, **request.knowns)
        return Reading(
            [row[: len(keys)] for row in found],
            statistics,
            list(table["rows_read"]),
            sum(table["rows_censored"]),
        )

    def chunks(self, reading: Reading) -> Iterator[tuple[list[Key], dict[str, Any]]]:
        """The good rows' keys, and their columns as the module takes them."""
        names, width = [f"v{i}" for i in range(len(self._headers))], len(self._request.by)
        for source in self._sources:
            query = (
                f"SELECT {self._select(source, names)}, {source.is_blank} FROM {source.relation}"
            )
            cursor, start = self._connection.cursor().execute(query), 0
            while rows := cursor.fetchmany(_CHUNK):
                numbers = np.array([row[width:] for row in rows], float)
                keys = [row[:width] for row in rows]
                blank = numbers[:, -1] == 1
                bad = ~blank & (~np.isfinite(numbers).all(axis=1) | [None in key for key in keys])
                bad[self._impossible(numbers, np.flatnonzero(~blank & ~bad))] = True
                if bad.any() and not self._request.skip_bad:
                    raise ValueError(
                        self._complaint(source, start + int(bad.argmax()), numbers[bad.argmax()])
                    )
                reading.blank, reading.skipped = (
                    reading.blank + int(blank.sum()),
                    reading.skipped + int(bad.sum()),
                )
                good = np.flatnonzero(~blank & ~bad)
                yield [keys[i] for i in good], self._arguments(numbers[good])
                start += len(rows)

    def _arguments(self, numbers: Any) -> dict[str, Any]:
        """By the names of statistics(): the columns in order, and last the weights."""
        keywords, at, arguments = self._module.statistics.__code__.co_varnames, 0, {}
        for keyword, column, headers in zip(
            keywords, self._model.columns, self._request.columns.values(), strict=False
        ):
            side = round(len(headers) ** 0.5)
            shape = [(), (len(headers),), (side, side)][rank_of(column)]
            arguments[keyword], at = (
                numbers[:, at : at + len(headers)].reshape(-1, *shape),
                at + len(headers),
            )
        return arguments | (
            {self._option("weights"): numbers[:, at]} if self._request.weights else {}
        )

    def _option(self, name: str) -> str:
        return name + "_" * any(
            symbol.name == name for symbol in (*self._model.columns, *self._prior.knowns)
        )

    def _statistics(self, arguments: Mapping[str, Any]) -> Any:
        statistics = self._module.statistics
        # A model's own Dirichlet prior has already fixed the number of categories.
        is_open = self.labels and "categories" in inspect.signature(statistics).parameters
        categories = {"categories": len(self.labels)} if is_open else {}
        return statistics(**arguments, **self._request.knowns, **categories)

    def _impossible(self, numbers: Any, rows: Any) -> list[int]:
        """The rows that the module refuses, found by halving; only the first, unless skipping."""
        try:
            self._statistics(self._arguments(numbers[rows]))
        except ValueError:
            if len(rows) < 2:
                self._statistics(self._arguments(numbers[:0]))  # a fault of the constants is raised
                return list(rows)
            first, second = np.array_split(rows, 2)
            found = self._impossible(numbers, first)
            return found + (
                self._impossible(numbers, second) if self._request.skip_bad or not found else []
            )
        return []

    def _complaint(self, source: Source, row: int, numbers: Any) -> str:
        headers = [*self._headers, *self._request.by]
        listed = ", ".join(f"CAST({source.cell(header)} AS VARCHAR)" for header in headers)
        cells = self._connection.execute(
            f"SELECT {listed} FROM {source.relation} LIMIT 1 OFFSET {row}"
        ).fetchone()
        place, advice = (
            f"{source.name}, row {row + 1} below the header",
            "--skip-bad leaves such rows out.",
        )
        for header, cell, number in zip(
            headers, cells, [*numbers[:-1], *[0] * len(headers)], strict=False
        ):
            if not (cell or "").strip():
                return f"{place}: column {header!r} is missing its value. {advice}"
            if not np.isfinite(number) and header in self._request.columns.get(
                str(self._label), ()
            ):
                return (
                    f"{place}: column {header!r} has {cell!r}, which is not among the labels "
                    f"{self.labels[:20]}. {advice}"
                )
            if not np.isfinite(number):
                hint = " Say which mark is the decimal one with --decimal , or --decimal ." * (
                    "," in cell
                )
                return (
                    f"{place}: column {header!r} has {cell!r}, which is not a number it can "
                    f"take.{hint} {advice}"
                )
        try:
            self._statistics(self._arguments(numbers[None]))
        except ValueError as error:
            values = ", ".join(
                f"column {h!r} has {c!r}" for h, c in zip(self._headers, cells, strict=False)
            )
            return (
                f"{place}: {values}, "
                f"which{str(error).removeprefix('row 0').partition(', but')[0]}; {advice}"
            )
        return place

    def _by_chunks(self) -> Reading:
        reading, flag = Reading(labels=self.labels), self._model.censoring
        totals: dict[Key, Any] = {}
        counts: dict[Key, int] = {}
        for keys, arguments in self.chunks(reading):
            order = {key: code for code, key in enumerate(dict.fromkeys(keys))}
            codes = np.array([order[key] for key in keys], int)
            parts = self._statistics(arguments | {self._option("groups"): codes}) if keys else []
            for key, part, count in zip(order, parts, np.bincount(codes).tolist(), strict=True):
                totals[key], counts[key] = (
                    totals[key] + part if key in totals else part,
                    counts.get(key, 0) + count,
                )
            if flag:
                flags = list(arguments.values())[self._model.columns.index(flag.flag)]
                reading.censored += int((flags == flag.censored_value).sum())
        if not totals:
            raise ValueError("there are no rows to fit")
        reading.keys = sorted(totals)
        reading.statistics = self._module.Statistics.concatenate(
            totals[key] for key in reading.keys
        )
        reading.rows = [counts[key] for key in reading.keys]
        return reading

    def log_evidence(self, keys: Sequence[Key], priors: Any) -> Any:
        """Each group's, chunk by chunk: each chunk's evidence given the chunks before it."""
        codes, total = {key: code for code, key in enumerate(keys)}, np.zeros(len(keys))
        for chunk_keys, arguments in self.chunks(Reading()):
            rows = [i for i, key in enumerate(chunk_keys) if key in codes]
            arguments = {name: column[rows] for name, column in arguments.items()}
            arguments[self._option("groups")] = np.array([codes[chunk_keys[i]] for i in rows], int)
            total += priors.log_evidence(**arguments)
            priors = priors.update(**arguments)
        return total
