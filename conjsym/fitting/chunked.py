"""The way to the statistics that serves every model: the module takes the rows in chunks."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from conjsym.codegen.sql.totals import Aggregation
from conjsym.fitting.batches import Slots, batch_of
from conjsym.fitting.calls import ModuleCalls
from conjsym.fitting.reading.table import Chunk, Table
from conjsym.fitting.reduced import Reduced


class ChunkReader:
    """SQL's test of a row, where there is one, spares the search for the bad ones."""

    def __init__(self, table: Table, calls: ModuleCalls, aggregation: Aggregation | None) -> None:
        self._table, self._calls = table, calls
        self._test = (aggregation.numbers, f"{aggregation.verdict} > 0") if aggregation else ()
        self._kept, self._kept_chunks = table.database.new_file(), 0

    def read(self, for_evidence: bool) -> Reduced:
        """The evidence needs the good rows again, so they wait in a temporary file."""
        reduced, censoring = Reduced(evidence=self.evidence), self._calls.model.censoring
        with self._kept.open("wb") as file:
            for chunk in self._table.chunks(*self._test):
                groups, numbers = self._add_good_rows(chunk, reduced)
                if censoring:
                    flags = self._calls.columns(numbers)[censoring.flag]
                    reduced.censored += int((flags == censoring.censored_value).sum())
                if for_evidence:
                    np.save(file, groups)
                    np.save(file, numbers)
                    self._kept_chunks += 1
        return reduced

    def _good_rows(self) -> Iterator[tuple[Any, Any]]:
        if not self._kept_chunks:  # DuckDB took the statistics, and its test has the last word
            yield from (_good_of(chunk) for chunk in self._table.chunks(*self._test))
            return
        with self._kept.open("rb") as file:
            yield from ((np.load(file), np.load(file)) for _ in range(self._kept_chunks))

    def evidence(self, groups: Any, before: Any, after: Any) -> Any:
        """Of these groups: the sum of each chunk's, given the chunks before it."""
        total, place_of_group = np.zeros(len(groups)), np.full(len(self._table.keys) + 1, -1)
        place_of_group[groups] = np.arange(len(groups))
        latest, update = Slots(len(groups)), None
        latest.put(np.arange(len(groups)), before)
        for own, numbers in self._good_rows():
            places = place_of_group[own]
            if (places < 0).any():
                places, numbers = places[places >= 0], numbers[places >= 0]
            if not len(places):
                continue
            if update:  # put off, since the last chunk needs none
                latest.put(update[0], batch_of(update[1].update(**update[2])))
            present, arguments = self._calls.grouped(places, numbers)
            update = present, latest[present if len(present) > 1 else present[0]], arguments
            total[present] += update[1].log_evidence(**arguments)
        return total

    def _add_good_rows(self, chunk: Chunk, reduced: Reduced) -> tuple[Any, Any]:
        """Returns their groups and numbers."""

        def add() -> tuple[Any, Any]:
            groups, numbers = _good_of(chunk)
            if len(groups):
                present, arguments = self._calls.grouped(groups, numbers)
                reduced.add(
                    present,
                    batch_of(self._calls.statistics(arguments)),
                    np.bincount(groups)[present],
                )
            return groups, numbers

        try:
            added = add()
        except ValueError:
            chunk.is_good &= self._calls.plausible(chunk.numbers)
            impossible = self._calls.impossible(chunk.numbers, np.flatnonzero(chunk.is_good))
            chunk.is_good[list(islice(impossible, None if self._table.skip_bad else 1))] = False
            added = None
        self._table.settle(chunk, self._calls.refusal)
        return added or add()


def _good_of(chunk: Chunk) -> tuple[Any, Any]:
    good = slice(None) if chunk.is_good.all() else chunk.is_good
    return chunk.groups[good], chunk.numbers[good]
