"""From data files to each group's statistics, by the quickest way that serves."""

from collections.abc import Sequence
from typing import Any

from conjsym.codegen.sql.printer import NoSqlError, SqlPrinter
from conjsym.codegen.sql.totals import Aggregation
from conjsym.fitting.origin import Origin
from conjsym.fitting.reading.aggregated import read_aggregated
from conjsym.fitting.reading.chunked import ChunkReader
from conjsym.fitting.reading.database import Database
from conjsym.fitting.reading.decimal_marks import require_clear_marks
from conjsym.fitting.reading.sources import Source
from conjsym.fitting.reading.staging import Stage
from conjsym.fitting.reading.sum_rows import without_sums
from conjsym.fitting.request import Key, Reading, Request


class Reader:
    def __init__(
        self, database: Database, sources: Sequence[Source], request: Request, origin: Origin
    ) -> None:
        self._database, self._sources = database, sources
        self._request, self._origin = request, origin
        self._chunks: ChunkReader | None = None

    def read(self, for_evidence: bool) -> Reading:
        """The evidence needs the rows themselves, which are kept only `for_evidence`."""
        database, request, origin = self._database, self._request, self._origin
        for source in () if request.decimal else self._sources:
            require_clear_marks(database, source, request.headers)
        sources, sums = zip(
            *(without_sums(database, source, request) for source in self._sources), strict=True
        )
        aggregation, reading = self._aggregation(), None
        if aggregation and aggregation.takes_one_pass and not for_evidence:
            reading = read_aggregated(database, sources, request, origin, aggregation)
        if reading is None:
            stage = Stage(database, sources, request, aggregation, origin.prepare)
            self._chunks = ChunkReader(database, stage, request, origin.start)
            reading = self._chunks.read(for_evidence)
        reading.skipped += sum(sums)
        reading.lines_above = sum(source.lines_above for source in sources)
        return reading

    def log_evidence(self, keys: Sequence[Key], priors: Any) -> Any:
        assert self._chunks is not None
        return self._chunks.log_evidence(keys, priors)

    def _aggregation(self) -> Aggregation | None:
        origin = self._origin
        if origin.conjugate.summary.scatters:  # a triangular root has more digits than SQL's sums
            return None
        # Only known constants make the query wait for the module.
        knowns = origin.start.knowns_by_symbol if origin.conjugate.knowns else {}
        keys = [f"key {i}" for i in range(len(self._request.by))]
        try:
            show = SqlPrinter(origin.conjugate, knowns, bool(self._request.weights), "duckdb")
            return Aggregation(show, keys, running_moments=True)
        except NoSqlError:
            return None
