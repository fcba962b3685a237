"""The rows of some sources, as numbers and keys."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from conjsym.fitting.reading import cells
from conjsym.fitting.reading.database import Database, literal
from conjsym.fitting.reading.decimal_marks import require_clear_marks
from conjsym.fitting.reading.keys import Key, as_known, in_order, plain
from conjsym.fitting.reading.source import Layout, Source
from conjsym.fitting.reading.sources import doubts_of, sources_of
from conjsym.fitting.reading.sum_rows import without_sums

_CHUNK = 1 << 20  # cells
SKIP_ADVICE = "--skip-bad leaves such rows out."


@dataclass(frozen=True)
class Term:
    """One number of a row: a cell's, that of the label in a cell, or with no header 1."""

    label: str
    header: str = ""
    of_labels: Mapping[str, float] | None = None
    may_be_empty: bool = False
    may_be_factor: bool = False


@dataclass
class Chunk:
    source: Source
    places: Any  # of the rows, in the source
    groups: Any  # places in the table's `keys`; -1 where a key is missing
    numbers: Any  # a column for each term; NaN where there is none
    is_good: Any
    is_blank: Any


@dataclass
class Tally:
    """Of the lines that were not used."""

    skipped: int = 0
    blank: int = 0
    lines_above: int = 0  # the headers
    doubts: Sequence[str] = ()


class Table:
    """Open it with some headers that it must have. Then say what to `take` of each row."""

    def __init__(
        self,
        database: Database,
        data: Sequence[Any],
        wanted: Sequence[str],
        layout: Layout,
        skip_bad: bool,
    ) -> None:
        self.database, self._layout, self.skip_bad = database, layout, skip_bad
        self.sources = [s for each in data for s in sources_of(database, each, wanted, layout)]
        self.tally = Tally(
            lines_above=sum(source.lines_above for source in self.sources),
            doubts=[*doubts_of(self.sources)],
        )
        self.keys: dict[Key, int] = {}  # in the order in which they were met
        self._first_met: dict[Key, tuple[Key, str]] = {}
        self._forgotten: set[tuple[str, str]] = set()
        self._spellings: dict[tuple[str, str], dict[str, str]] = {}

    def has(self, header: str) -> bool:
        return bool(self.sources[0].find(header))

    def type_of(self, header: str) -> Any:
        return self.sources[0].types.get(self.sources[0].index(header))

    def holds_labels(self, header: str) -> bool:
        """Text among numbers is more likely a bad cell than a label."""
        source, kind = self.sources[0], self.type_of(header)
        sample = source.sample(header) - source.missing(header, self._layout)
        if "dictionary" in str(kind) or not cells.is_text(kind):
            return "dictionary" in str(kind)
        are_whole = kind is not None and all(map(str.isdigit, sample))
        return bool(sample) and (
            are_whole or not (any(map(cells.is_amount, sample)) or all(map(cells.is_word, sample)))
        )

    def labels(self, header: str) -> list[str]:
        found = (label for s in self.sources for label in self._labels(s, header).values())
        found = (label for label in found if (header, label) not in self._forgotten)
        return [label for (label,) in in_order({(label,) for label in found if label})]

    def forget_labels_of_bad_rows(
        self, headers: Sequence[str], terms: Sequence[Term], by: Sequence[str]
    ) -> None:
        """A row that is left out must make no category. This costs a pass."""
        labels = {header: self.labels(header) for header in headers}
        coded = [Term("", h, {label: i for i, label in enumerate(labels[h])}) for h in labels]
        self.take([*coded, *(term for term in terms if term.header not in labels)], by)
        self._forgotten = {(header, label) for header in labels for label in labels[header]}
        for chunk in self.chunks():
            for header, codes in zip(labels, chunk.numbers[chunk.is_good].T, strict=False):
                self._forgotten -= {(header, labels[header][int(i)]) for i in np.unique(codes)}

    def _labels(self, source: Source, header: str) -> dict[str, str]:
        """By the way that each is spelt."""
        place = source.relation, source.cell(header)
        if place not in self._spellings:
            distinct = f"SELECT DISTINCT {place[1]} FROM {source.relation}"
            found = self.database.rows(f"SELECT {cells.as_text(place[1])} FROM ({distinct})")
            name = source.namer(header, self._layout)
            self._spellings[place] = {cell: name(cell) for (cell,) in found}
        return self._spellings[place]

    def take(self, terms: Sequence[Term], by: Sequence[str]) -> None:
        self.terms, self.by, layout = terms, by, self._layout
        read = list(dict.fromkeys(t.header for t in terms if t.header and t.of_labels is None))
        for i, source in enumerate(self.sources):
            if not layout.decimal:
                require_clear_marks(self.database, source, read)
            if not layout.keep_totals:
                numbers = {h: cells.as_number(source, h, layout.decimal) for h in read}
                self.sources[i], count = without_sums(self.database, source, numbers, self.skip_bad)
                self.tally.skipped += count

    def _number(self, source: Source, term: Term) -> str:
        if not term.header:
            return "1::DOUBLE"
        cell = source.cell(term.header)
        if term.of_labels is None:
            return cells.as_number(source, term.header, self._layout.decimal)
        labels = self._labels(source, term.header) or {"": ""}
        values = ", ".join(str(term.of_labels.get(label, "NULL")) for label in labels.values())
        code = f"enum_code(CAST({cells.as_text(cell)} AS ENUM({', '.join(map(literal, labels))})))"
        return f"CAST([{values}][1 + CAST({code} AS INTEGER)] AS DOUBLE)"

    def select(self, source: Source, names: Sequence[str], is_thorough: bool = True) -> str:
        """The keys k0.., each term under its name, and `blank`: if thorough, of every cell."""
        keys = {f"k{i}": source.cell(header) for i, header in enumerate(self.by)}
        numbers = dict(zip(names, (self._number(source, t) for t in self.terms), strict=True))
        read = [name for name, term in zip(names, self.terms, strict=True) if term.header]
        used = [*keys.values(), *(source.cell(term.header) for term in self.terms if term.header)]
        seen = [] if source.backend else source.cells if is_thorough else [*dict.fromkeys(used)]
        listed = ", ".join([*(f"{sql} AS {name}" for name, sql in (keys | numbers).items()), *seen])
        is_unread = f"COALESCE({', '.join(read) or 'NULL'}) IS NULL"
        blank = f"CASE WHEN {is_unread} THEN {cells.all_empty(seen) or 'false'} ELSE false END"
        rows = f"SELECT {listed or 1} FROM {source.relation}"
        return f"SELECT {', '.join([*keys, *names, blank])} AS blank FROM ({rows})"

    def groups(self, source: Source, keys: Sequence[Sequence[str | None]]) -> Any:
        """The places in `keys` of some cells of the columns `by`, a list for each."""
        names = (
            map(source.namer(h, self._layout), cells)
            for h, cells in zip(self.by, keys, strict=True)
        )
        found: Iterable[Key] = zip(*names, strict=True) if keys else [()]
        if len(self.sources) > 1:
            found = [key if key in self.keys else self._as_met(key, source) for key in found]
        return np.array(
            [self.keys.setdefault(k, len(self.keys)) if all(k) else -1 for k in found], int
        )

    def _as_met(self, key: Key, source: Source) -> Key:
        """Files of different kinds spell one value differently."""
        first, name = self._first_met.setdefault(plain(key), (key, source.relation))
        return key if name == source.relation else first

    def as_known(self, known: Iterable[Key]) -> list[Key]:
        """Its keys, spelt as an earlier table had them."""
        are_numbers = not all(cells.is_text(self.type_of(header)) for header in self.by)
        return as_known(list(self.keys), known, are_numbers)

    def chunks(self, names: Sequence[str] = (), test: str = "true") -> Iterator[Chunk]:
        """`test` is SQL that tells a good row, from the terms under these names."""
        names = names or [f"v{i}" for i in range(len(self.terms))]
        numbers = [f"COALESCE({name}, 'NaN')" for name in names]
        may_lack = [term.may_be_empty for term in self.terms]
        needed = np.logical_not(may_lack) if any(may_lack) else slice(None)
        keys = [cells.as_text(f"k{i}") for i in range(len(self.by))]
        listed = ", ".join(
            [f"CASE WHEN blank THEN 2 WHEN {test} THEN 0 ELSE 1 END::TINYINT", *keys, *numbers]
        )
        for source in self.sources:
            query, start = f"SELECT {listed} FROM ({self.select(source, names)})", 0
            for batch in self.database.batches(query, max(1, _CHUNK // (len(names) + 2))):
                state, *columns = batch.columns
                values = np.reshape(
                    [np.from_dlpack(c) for c in columns[len(keys) :]], (-1, len(batch))
                ).T
                groups, state = (
                    self._groups_of_rows(source, columns[: len(keys)], len(batch)),
                    np.from_dlpack(state),
                )
                is_good = (state == 0) & (groups >= 0) & np.isfinite(values[:, needed]).all(axis=1)
                yield Chunk(
                    source, range(start, start + len(batch)), groups, values, is_good, state == 2
                )
                start += len(batch)

    def _groups_of_rows(self, source: Source, columns: Sequence[Any], length: int) -> Any:
        codes = np.zeros(length, int)
        texts: list[Any] = []
        for encoded in (column.dictionary_encode() for column in columns):
            own, size = np.from_dlpack(encoded.indices), len(encoded.dictionary)
            pairs, codes = (
                np.unique(codes * size + own, return_inverse=True)
                if texts
                else (np.arange(size), own.astype(int))
            )
            texts = [
                *(each[pairs // size] for each in texts),
                np.array(encoded.dictionary.to_pylist(), object)[pairs % size],
            ]
        return self.groups(source, texts)[codes]

    def settle(self, chunk: Chunk, refusal: Any = lambda numbers: "") -> None:
        """Count the rows that are not good, or complain of the first."""
        bad = np.flatnonzero(~chunk.is_good & ~chunk.is_blank)
        if len(bad) and not self.skip_bad:
            numbers = chunk.numbers[bad[0]]
            raise ValueError(
                self._complaint(chunk.source, chunk.places[bad[0]], numbers, refusal(numbers))
            )
        self.tally.blank += int(chunk.is_blank.sum())
        self.tally.skipped += len(bad)

    def whole(self) -> "Rows":
        """Every good row at once."""
        chunks = []
        for chunk in self.chunks():
            self.settle(chunk)
            chunks.append(chunk)
        if not any(chunk.is_good.any() for chunk in chunks):
            raise ValueError("there are no rows")
        groups, numbers = (
            np.concatenate([getattr(c, part)[c.is_good] for c in chunks])
            for part in ("groups", "numbers")
        )
        return Rows(
            list(self.keys), groups, numbers, [(c.source, c.places, c.is_good) for c in chunks]
        )

    def _complaint(self, source: Source, row: int, numbers: Any, refusal: str) -> str:
        read = [
            (term, n)
            for term, n in zip(self.terms, numbers, strict=True)
            if term.header and not term.may_be_empty
        ]
        headers = [*self.by, *(term.header for term, _ in read)]
        listed = ", ".join(cells.as_text(source.cell(header)) for header in headers)
        [found] = self.database.rows(f"SELECT {listed} FROM {source.relation} LIMIT 1 OFFSET {row}")
        place, cell_of = source.place(row), dict(zip(headers, found, strict=True))
        lacking = [term for term, number in read if not math.isfinite(number)]
        named = [*self.by, *(term.header for term in lacking if term.of_labels is not None)]
        for header, cell in cell_of.items():
            if not cell.strip():
                return f"{place}: column {header!r} is missing its value. {SKIP_ADVICE}"
            if header in named and not source.namer(header, self._layout)(cell):
                return (
                    f"{place}: column {header!r} has {cell!r}, which marks a missing value. "
                    f"{SKIP_ADVICE} If it is a name, give --missing ''."
                )
        for term in lacking:
            cell = cell_of[term.header]
            if term.of_labels is not None:
                fault = f"is not among the labels {[*term.of_labels][:20]}."
            else:
                hint = " Say which mark is the decimal one with --decimal , or --decimal ."
                fault = "is not a number it can take." + hint * ("," in cell)
                fault += f" If it is a label, write factor({term.header})." * term.may_be_factor
            return f"{place}: column {term.header!r} has {cell!r}, which {fault} {SKIP_ADVICE}"
        values = ", ".join(
            f"column {h!r} has {c!r}" for h, c in cell_of.items() if h not in self.by
        )
        fault = refusal.partition(", but")[0]
        fault = f"which{fault[5:]}" if fault.startswith("row 0 ") else f"and {fault}"
        return f"{place}: {values}, {fault}; {SKIP_ADVICE}"


@dataclass
class Rows:
    keys: list[Key]
    groups: Any
    numbers: Any
    _origins: list[tuple[Source, range, Any]]

    def positions(self) -> Any:
        """Of the good rows among all."""
        return np.flatnonzero(np.concatenate([is_good for _, _, is_good in self._origins]))

    def place(self, row: int) -> str:
        """In words."""
        for source, places, is_good in self._origins:
            if row < is_good.sum():
                return source.place(places[np.flatnonzero(is_good)[row]])
            row -= is_good.sum()
        raise IndexError(row)
