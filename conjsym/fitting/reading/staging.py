"""The files' rows in a temporary table, from which NumPy takes them a chunk at a time.

DuckDB streams a result only as Python objects, which are many times slower than arrays.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from conjsym.codegen.sql.totals import Aggregation
from conjsym.fitting.reading.cells import as_text, select_rows
from conjsym.fitting.reading.database import Database
from conjsym.fitting.reading.sources import Source
from conjsym.fitting.request import Wanted

_CHUNK = 1 << 21  # cells
GOOD, BAD, BLANK = range(3)


@dataclass(frozen=True)
class Chunk:
    places: Any  # of the rows, counted through all the files
    states: Any  # GOOD, unless SQL could tell otherwise
    text_codes: Any  # places in `Stage.texts`
    numbers: Any  # a column for each header; NaN where there is none, as for labels


class Stage:
    """`texts` lists each combination of keys and label that some row has."""

    def __init__(
        self,
        database: Database,
        sources: Sequence[Source],
        request: Wanted,
        aggregation: Aggregation | None,
        other_work: Callable[[], object],
    ) -> None:
        self._database, self._sources, self._request = database, sources, request
        self._text_headers = [*request.by, *filter(None, [request.label_header])]
        self._texts = [f"t{i}" for i in range(len(self._text_headers))]
        width = len(request.headers)
        self._numbers = aggregation.numbers if aggregation else [f"v{i}" for i in range(width)]
        self._verdict = aggregation.verdict if aggregation else "1"
        self._step = max(1, _CHUNK // (width + 2))
        database.spill_early(max(len(source.headers) for source in sources))
        self._sizes = []
        for i, source in enumerate(sources):
            command = "INSERT INTO staged" if i else "CREATE TEMP TABLE staged AS"
            count = database.columns_during(other_work, f"{command} {self._select(source)}")
            self._sizes.append(int(count["Count"][0]))
        self.texts = self._list_texts() if self._texts else [()]
        self._place = "staged.rowid"

    def _select(self, source: Source) -> str:
        cells = (as_text(source.cell(header)) for header in self._text_headers)
        texts = dict(zip(self._texts, cells, strict=True))
        rows = select_rows(source, self._request, texts, self._numbers, source.cells)
        kept = [*self._texts, *(f"COALESCE({n}, 'NaN') AS {n}_read" for n in self._numbers)]
        state = f"CASE WHEN blank THEN {BLANK} WHEN {self._verdict} = 0 THEN {BAD} ELSE {GOOD} END"
        return f"SELECT {', '.join(kept)}, CAST({state} AS TINYINT) AS state FROM ({rows})"

    def _list_texts(self) -> list[tuple[str, ...]]:
        listed, trimmed = ", ".join(self._texts), ", ".join(f"TRIM({t})" for t in self._texts)
        self._database.rows(f"CREATE TEMP TABLE texts AS SELECT DISTINCT {listed} FROM staged")
        return self._database.rows(f"SELECT {trimmed} FROM texts ORDER BY rowid")

    @property
    def is_long(self) -> bool:
        return sum(self._sizes) > self._step

    def sort_by_group(self) -> None:
        self._database.rows(
            "CREATE OR REPLACE TEMP TABLE staged AS SELECT rowid AS place, * FROM staged "
            f"ORDER BY {', '.join(self._texts[: len(self._request.by)])}, place"
        )
        self._place = "place"

    def chunks(self) -> Iterator[Chunk]:
        columns = [f"{name}_read" for name in self._numbers]
        code, join = "0", ""
        if self._texts:
            code, join = "texts.rowid", f"JOIN texts USING ({', '.join(self._texts)})"
        for start in range(0, sum(self._sizes), self._step):
            table = self._database.columns(
                f"SELECT {self._place} AS place, {code} AS code, {', '.join(['state', *columns])} "
                f"FROM staged {join} "
                f"WHERE staged.rowid >= {start} AND staged.rowid < {start + self._step}"
            )
            numbers = np.reshape([table[name] for name in columns], (-1, len(table["code"]))).T
            yield Chunk(table["place"], table["state"], table["code"], numbers)

    def locate(self, place: int) -> tuple[Source, int]:
        """The file that a row came from, and its place there."""
        index = int(np.searchsorted(np.cumsum(self._sizes), place, side="right"))
        return self._sources[index], place - sum(self._sizes[:index])
