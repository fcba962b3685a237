"""Frames, and files whose cells have types."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from conjsym.fitting.reading.cells import as_text, is_text
from conjsym.fitting.reading.database import Database, literal, pattern
from conjsym.fitting.reading.source import SAMPLED_ROWS, Source, folded, renamed


def _source(
    database: Database, name: str, relation: str, headers: Sequence[str], last: str = ""
) -> Source:
    """`last` is a relation of the last rows."""
    relation = renamed(relation, len(headers))
    types = dict(enumerate(database.schema(relation).types))
    # Only text can say that a row is a total, or be a word for true or false.
    texts = ", ".join(as_text(f"c{i}") if is_text(kind) else "'0'" for i, kind in types.items())
    first = database.rows(f"SELECT {texts} FROM {relation} LIMIT {SAMPLED_ROWS}")
    ends = (
        first
        if len(first) < SAMPLED_ROWS
        else database.rows(f"SELECT {texts} FROM {renamed(last, len(headers))}")
        if last
        else []
    )
    return Source(name, relation, headers, first, ends, types=types, marks_missing=True)


def frame(database: Database, native: Any, wanted: Sequence[str]) -> Source:
    import narwhals as nw
    import pyarrow as pa

    native = pa.table(native) if isinstance(native, Mapping) else native
    try:
        whole = nw.from_native(native).lazy().collect()
    except TypeError:
        raise TypeError(f"the data are a frame or a path, not {type(native).__name__}") from None
    index = nw.maybe_get_index(whole)
    if index is not None and (any(index.names) or index.dtype.kind == "O"):
        with suppress(ValueError):  # unless it repeats a column
            whole = nw.from_native(whole.to_native().reset_index())
    if index is not None:  # DuckDB has no type for pandas's periods and bins
        native = whole.to_native()
        ranges = [c for c, t in native.dtypes.items() if re.search("interval|period", repr(t))]
        whole = nw.from_native(native.astype(dict.fromkeys(ranges, "string"))) if ranges else whole
    names, kinds = [*map(str, whole.columns)], list(whole.schema.values())
    kept = [
        i
        for i, kind in enumerate(kinds)
        if kind.is_numeric()
        or kind in (nw.String, nw.Categorical, nw.Enum)
        or folded(names[i]) in map(folded, wanted)
    ] or [0]
    whole = whole[:, kept]
    source = _source(
        database, "the frame", database.view(whole.to_native()), [names[i] for i in kept]
    )
    last = [["" if cell is None else str(cell) for cell in row] for row in whole.tail(3).rows()]
    source = replace(source, last_rows=source.last_rows or last)
    levels = {
        at: pa.dictionary(pa.int32(), source.types[at])
        for at, i in enumerate(kept)
        if kinds[i] in (nw.Categorical, nw.Enum) and not pa.types.is_dictionary(source.types[at])
    }
    return replace(source, types={**source.types, **levels}, backend=whole.implementation)


def feather(database: Database, name: str, path: Path, wanted: Sequence[str]) -> Source:
    from pyarrow.feather import read_table

    return replace(
        frame(database, read_table(path, memory_map=True), wanted), name=name, backend=None
    )


def parquet(
    database: Database, name: str, files: Sequence[Path], is_folder: bool = False
) -> Source:
    from pyarrow.parquet import read_schema

    relation = (
        f"read_parquet([{', '.join(map(pattern, files))}], union_by_name = true, "
        f"hive_partitioning = {is_folder}, hive_types_autocast = false)"
    )
    # DuckDB renames a column that repeats another's name, and takes a duration for its ticks.
    headers, schema = database.schema(relation).names, read_schema(files[0])
    [(count,)] = database.rows(f"SELECT count(*) FROM {relation}")
    last = f"(FROM {relation} OFFSET {max(count - 3, 0)})"
    source = _source(database, name, relation, [*schema.names, *headers[len(schema) :]], last)
    durations = {i: kind for i, kind in enumerate(schema.types) if "duration" in str(kind)}
    return replace(source, types={**source.types, **durations})


def json(database: Database, name: str, path: Path) -> Source:
    objects = f"read_json_objects({pattern(path)}, format = 'auto', hive_partitioning = false)"
    found = database.rows(f"SELECT json_keys(json) FROM {objects} LIMIT {SAMPLED_ROWS}")
    headers = list(dict.fromkeys(key for (keys,) in found for key in keys))
    if not headers:
        raise ValueError(f"{name} has no JSON objects, of which each would be a row")
    pointers = [literal("/" + header.replace("~", "~0").replace("/", "~1")) for header in headers]
    cells = ", ".join(f"cells[{i + 1}]" for i in range(len(headers)))
    rows = f"SELECT json_extract_string(json, [{', '.join(pointers)}]) AS cells FROM {objects}"
    return replace(_source(database, name, f"(SELECT {cells} FROM ({rows}))", headers), types={})
