"""The DuckDB connection of one run."""

import re
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


class Database:
    def __init__(self, connection: Any, scratch: Path) -> None:
        self._connection, self.scratch = connection, scratch
        self._is_limited = False

    def _fetch(self, query: str, fetch: Callable[[Any], Any]) -> Any:
        from duckdb import OutOfMemoryException

        try:
            return fetch(self._connection.execute(query))
        except OutOfMemoryException:
            if not self._is_limited:
                raise
        # Our own limit was too low, as it can be for very long cells.
        self._is_limited = False
        self._connection.execute("RESET memory_limit")
        return self._fetch(query, fetch)

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        return self._fetch(query, lambda result: result.fetchall())

    def columns(self, query: str) -> dict[str, Any]:
        """As NumPy arrays, which are masked where they hold a NULL."""
        return self._fetch(query, lambda result: result.fetchnumpy())

    def columns_during(self, other_work: Callable[[], object], query: str) -> dict[str, Any]:
        """DuckDB lets go of the interpreter while it reads, so Python can work meanwhile."""
        with ThreadPoolExecutor(1) as pool:
            result = pool.submit(self.columns, query)
            try:
                other_work()
                return result.result()
            finally:
                while not result.done():  # an interrupt is lost on a query that has not begun
                    self._connection.interrupt()
                    wait([result], 0.05)

    def spill_early(self, width: int) -> None:
        """Send tables to disk long before they fill the memory. Rows have so many columns."""
        [(threads,)] = self.rows("SELECT current_setting('threads')")
        self.rows(f"SET memory_limit = '{_megabytes(threads, width)}MB'")
        self._is_limited = True


def _megabytes(threads: int, width: int) -> int:
    """Room for each thread to scan and write so many columns."""
    return 128 + threads * (96 + 2 * width)


@contextmanager
def connect() -> Iterator[Database]:
    try:
        import duckdb
    except ImportError:
        raise ValueError("`fit` needs DuckDB: install conjsym with its `all` extra") from None
    with TemporaryDirectory() as scratch:
        settings: Any = {"temp_directory": scratch, "autoinstall_known_extensions": False}
        with duckdb.connect(config=settings) as connection:
            # DuckDB draws its bar on standard output, after two seconds.
            connection.execute(f"SET enable_progress_bar = {sys.stdout.isatty()}")
            try:
                yield Database(connection, Path(scratch))
            except duckdb.Error as error:
                raise ValueError(_unreadable(str(error), Path(scratch))) from None


def _unreadable(error: str, scratch: Path) -> str:
    """DuckDB's account of the fault, without its advice on options that `fit` does not have."""
    cause = " ".join(error.split("\n\n")[0].split("Possible")[0].split())
    file = re.search(r"^\s*file = (.*)$", error, re.MULTILINE)
    name = Path(file[1]).name if file and scratch.name not in file[1] else "the data"
    return (
        f"{name} could not be read. {cause.removeprefix('Invalid Input Error: ').rstrip('.')}. "
        "Mend the file or, if its layout was misread, give --delimiter (';' for one column with "
        "decimal commas), --skip or --encoding."
    )
