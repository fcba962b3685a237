"""The DuckDB connection of one run."""

import glob
import re
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def pattern(path: Path) -> str:
    return literal(glob.escape(str(path.resolve())))


class Database:
    def __init__(self, connection: Any, scratch: Path) -> None:
        self._connection, self._scratch, self._numbers = connection, scratch, count()
        self._streams = ExitStack()

    def new_file(self) -> Path:
        return self._scratch / str(next(self._numbers))

    def view(self, frame: Any) -> str:
        name = f"frame{next(self._numbers)}"
        self._connection.register(name, frame)
        return name

    def schema(self, relation: str) -> Any:
        return self._connection.sql(f"FROM {relation} LIMIT 0").to_arrow_table().schema

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        """This ends any `batches`."""
        self._streams.close()
        return self._connection.execute(query).fetchall()

    def batches(self, query: str, length: int) -> Iterator[Any]:
        """In order, as Arrow's. DuckDB reads on while the caller works."""
        reader = self._streams.enter_context(self._connection.sql(query).to_arrow_reader(length))
        try:
            yield from reader
        except OSError as error:  # as Arrow passes on DuckDB's
            raise ValueError(_unreadable(str(error), self._scratch)) from None

    def columns_during(self, other_work: Callable[[], object], query: str) -> dict[str, Any]:
        """As NumPy's arrays. DuckDB lets go of the interpreter, so Python can work meanwhile."""
        with ThreadPoolExecutor(1) as pool:
            result = pool.submit(lambda: self._connection.execute(query).fetchnumpy())
            try:
                other_work()
                return result.result()
            finally:
                while not result.done():  # an interrupt is lost on a query that has not begun
                    self._connection.interrupt()
                    wait([result], 0.05)


@contextmanager
def connect() -> Iterator[Database]:
    if not all(map(find_spec, ("duckdb", "narwhals", "pyarrow", "python_calamine"))):
        raise ValueError("`fit` needs DuckDB and more: install conjsym with its `all` extra")
    import duckdb

    with TemporaryDirectory() as scratch:
        settings: Any = {"temp_directory": scratch, "autoinstall_known_extensions": False}
        with duckdb.connect(config=settings) as connection:
            # DuckDB draws its bar on standard output, after two seconds.
            connection.execute(f"SET enable_progress_bar = {sys.stdout.isatty()}")
            connection.execute("SET streaming_buffer_size = '64MB'")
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
